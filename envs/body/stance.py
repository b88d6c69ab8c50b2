"""The home pose of a legged robot: the first of its file's poses in which it stands well, or else a found one."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...native import Rig, Simulator, rotations
from ...native.body.feet import SOLE, LeglessError, middle_of
from ...native.kinematics import Coordinates
from .crouching import crouch, hanging, lower_arms
from .legs import Posture
from .symmetry import ANGLE, symmetry_of

AS_DRAWN = "the pose as drawn"
TILT = 0.3  # rad from the root's attitude as drawn
LEAST_BEND, MOST_BEND = 0.32, 2.2  # rad, of a knee
OFF_CENTRE = 0.05  # of the root's height: how far outside the soles the centre of mass may be
OVERLAP = 0.005  # of the root's height
CLEARLY = 0.85  # a direction with less than this share of the best one's crosswise axes is not forward
ARM_SPREADS = (0.2, 0.35, 0.5, 0.8)  # rad from hanging straight down


class Stance(NamedTuple):
    posture: Posture
    origin: str
    """Where it comes from, and why no earlier pose was taken."""


class Stances:
    """The poses of a floating rig with actuators, each turned to face +x."""

    def __init__(self, rig: Rig, feet: Any) -> None:
        self.rig, self._simulator = rig, Simulator(rig, 1, threads=1, precision="float64")
        self._up = rotations.to_matrix(rig.qpos0[3:7])[2]  # in the root's frame
        coordinates = Coordinates(rig)
        self._poses = {f"the keyframe {name!r}": np.array(qpos) for name, qpos in rig.keyframes}
        self._poses[AS_DRAWN] = coordinates.within_limits(rig.qpos0)
        self._reference = self._find_feet(feet)
        self._forward = self._find_forward()
        self._symmetry = symmetry_of(rig, self.posture(self._poses[AS_DRAWN]).qpos)

    def posture(self, qpos: np.ndarray) -> Posture:
        qpos = qpos.astype(float)
        qpos[3:7] /= np.linalg.norm(qpos[3:7])
        x, y, _ = rotations.rotate(qpos[3:7], self._forward)
        qpos[3:7] = rotations.multiply(rotations.from_rotation_vector([0, 0, -np.arctan2(y, x)]), qpos[3:7])
        return Posture(self.rig, qpos, self._reference.soles)

    def choose(self) -> Stance:
        reasons, starts = [], []
        for name, qpos in self._poses.items():
            posture = self.posture(qpos)
            fault = self.fault(posture)
            starts += [] if fault else [(name, posture)]
            if not (fault := fault or self._drawback(posture)):
                return Stance(posture, "; ".join([name, *reasons]))
            reasons.append(f"in {name} {fault}")
        name, start = next(iter(starts), (AS_DRAWN, self.posture(self._reference.qpos)))
        posture = self._find(start, keep_arms=name != AS_DRAWN)
        if self.fault(posture):
            other = self._find(self.posture(hanging(self.rig, start.qpos)), keep_arms=False)
            posture = posture if self.fault(other) else other
        found = f"the best that was found, though {fault}" if (fault := self.fault(posture)) else "found"
        return Stance(posture, "; ".join([found, *reasons]))

    def will_do(self, qpos: np.ndarray) -> bool:
        """It stands, and not sideways. A biped's knees may be straight, as a person's are."""
        posture = self.posture(qpos)
        along = abs(rotations.rotate(qpos[3:7] / np.linalg.norm(qpos[3:7]), self._forward)[0]) > 0.5
        return along and not self.fault(posture) and (len(posture.legs) <= 2 or not self._locked(posture))

    def fault(self, posture: Posture) -> str | None:
        """Why the rig does not stand in this pose."""
        height, legs = posture.height, posture.legs
        treads = np.vstack([leg.tread for leg in legs])[:, :2]
        outside = np.maximum(treads.min(axis=0) - posture.centre[:2], posture.centre[:2] - treads.max(axis=0))
        others = np.setdiff1d(
            np.arange(len(self.rig.bodies)), [body for leg in legs for body in self._lower_leg(leg.sole)]
        )
        room = posture.room()
        faults = {
            "it is not upright": not self._is_upright(posture.qpos),
            "more than its feet is on the ground": posture.clearances[others].min(initial=np.inf) < SOLE * height,
            "a foot is off the ground": any(leg.tread[:, 2].min() > SOLE * height for leg in legs),
            "its legs are folded": any(abs(leg.bend) > MOST_BEND for leg in legs),
            "its weight is not over its feet": outside.max() > OFF_CENTRE * height,
            "a joint is past its limit": max(room[0].max(), -room[1].min()) > ANGLE,
            "it overlaps itself": self._overlap(posture) > OVERLAP * height,
        }
        return next((fault for fault, found in faults.items() if found), None)

    def _drawback(self, posture: Posture) -> str | None:
        """Why it is a poor pose to learn from, though the rig stands."""
        return self._locked(posture) or (
            "its two sides differ" if abs(self._asymmetry(posture)).max() > ANGLE else None
        )

    def _locked(self, posture: Posture) -> str | None:
        room = abs(posture.room()).min(axis=0)
        if any(leg.knee is not None and abs(leg.bend) < LEAST_BEND for leg in posture.legs):
            return "its knees are straight"
        if any(room[leg.dofs].min(initial=1) < ANGLE for leg in posture.legs):
            return "a leg's joint is at its limit"
        return None

    def _asymmetry(self, posture: Posture) -> np.ndarray:
        """The change of the joints that makes the pose symmetric, if the rig can be."""
        if (symmetry := self._symmetry) is None:
            return np.zeros(self.rig.nv)
        change = Coordinates(self.rig).difference(posture.qpos, symmetry.qpos(posture.qpos)) / 2
        return change * posture.driven

    def _find(self, start: Posture, keep_arms: bool) -> Posture:
        """With the arms as near to the body as they stay clear of it."""
        tried = []
        for arms in self._arm_poses(start.changed(self._asymmetry(start)), keep_arms):
            posture = crouch(arms)
            tried.append(posture.changed(self._asymmetry(posture)))
            if not self._overlap(tried[-1]):
                return tried[-1]
        return min(tried, key=self._overlap)

    def _arm_poses(self, start: Posture, keep: bool) -> Iterator[Posture]:
        if keep or len(start.legs) > 2:
            yield start
        if len(start.legs) <= 2:
            yield from (lower_arms(start, spread) for spread in ARM_SPREADS)

    def _overlap(self, posture: Posture) -> float:
        self._simulator.set(posture.qpos)
        return float(self._simulator.overlaps()["self"].deepest[0])

    def _lower_leg(self, sole: list[int]) -> np.ndarray:
        """The bodies from the shank down."""
        reference = self._reference
        knee = next(leg.knee for leg in reference.legs if leg.sole == sole)
        top = reference.link[sole[0]] if knee is None else reference.dof_bodies[knee]
        return np.flatnonzero(reference.below[top])

    def _is_upright(self, qpos: np.ndarray) -> bool:
        return bool(rotations.rotate(qpos[3:7] / np.linalg.norm(qpos[3:7]), self._up)[2] > np.cos(TILT))

    def _find_feet(self, named: Any) -> Posture:
        """From the upright pose that has the most of them."""
        rig, drawn = self.rig, self._poses[AS_DRAWN]
        found = []
        for qpos in (drawn, *filter(self._is_upright, self._poses.values())):
            with contextlib.suppress(LeglessError):
                found.append(Posture(rig, qpos, named=named))
        return max(found, key=lambda own: len(own.legs)) if found else Posture(rig, hanging(rig, drawn), named=named)

    def _find_forward(self) -> np.ndarray:
        """In the root's frame: its x, or else the world's, unless more of the legs' axes lie across another direction.

        Of that one's two ways, forward is where the toes point.
        """
        reference = self._reference
        axes, root = reference.dof_axes[np.concatenate([leg.dofs for leg in reference.legs])], reference.rotations[0]
        heels = [reference.positions[reference.link[leg.sole[0]]] for leg in reference.legs]
        toes = sum(middle_of(leg.tread) - heel for leg, heel in zip(reference.legs, heels, strict=True))
        ways = [rotations.normalise(root[:, 0] * [1, 1, 0])] * int(abs(root[2, 0]) < 0.5) + [np.array([1.0, 0, 0])]
        ways += [left if np.dot(toes, left) >= 0 else -left for left in np.cross([0, 0, 1], ways)]
        across = np.sum((np.cross([0, 0, 1], ways) @ axes.T) ** 2, axis=1)
        return ways[np.argmax(across >= CLEARLY * across.max())] @ root
