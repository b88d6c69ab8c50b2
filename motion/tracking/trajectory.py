"""A clip's reference trajectory, and the base controller: PD targets with a feedforward from inverse dynamics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...native import Rig
from ...native.extension import fitting
from ...native.kinematics import Coordinates, ForwardKinematics
from ...native.model.proportions import Proportions, with_proportions
from ...native.rig import checked
from ..body.joints import SIDES, length
from ..detect.supports import Surface, find_surfaces
from ..motion import Motion
from ..retargeting.reference import resting_height
from .human import ORDER, SOLE, SOLES, fit_human
from .inverse_dynamics import Support, find_support
from .performer import CONTROL_RATE, PHYSICS_RATE, SUBSTEPS, floor_at
from .props import as_terrain, settle

SMOOTHING = 0.02  # s
CENTRE_HEIGHT = 0.9  # m
TELEPORT, SPRINT = 0.5, 12.0  # m in one frame, beyond what this many m/s cover
SOLE_RANGE = (-0.02, 0.015)  # by how much a sole may be thinner or thicker than ours, to meet a stated floor


class BodyLayout(NamedTuple):
    """All that the search knows of a rig's build."""

    feet: tuple[tuple[int, ...], ...]  # each foot's bodies
    trunk: tuple[int, ...]  # the bodies at its ends
    height: float  # m: of the centre of mass, when it stands


@dataclass(frozen=True, eq=False)
class ReferenceTrajectory:
    """A row for each control step and for the end. Bodies are in the rig's order."""

    like: Rig  # the rig, unless that has other `proportions`
    positions: np.ndarray  # (steps + 1, bodies, 3): the clip's joints
    qpos: np.ndarray
    qvel: np.ndarray
    velocities: np.ndarray  # (steps + 1, bodies, 3)
    centre: np.ndarray  # (steps + 1, 3): of mass
    centre_velocity: np.ndarray  # (steps + 1, 3)
    clearance: np.ndarray  # (steps + 1,): of the lowest point
    support: Support
    controls: np.ndarray  # (steps, nu): the base controller's PD targets
    substeps: int  # of the rig's `dt`, in a control step
    layout: BodyLayout
    origin: np.ndarray  # (3,): in the clip's coordinates
    surfaces: tuple[Surface, ...] = ()
    proportions: Proportions | None = None

    @cached_property
    def rig(self) -> Rig:
        return with_proportions(self.like, self.proportions) if self.proportions else self.like

    @property
    def ground(self) -> float:
        assert self.like.ground
        return float(self.proportions.ground) if self.proportions else self.like.ground.pos[2]

    @property
    def steps(self) -> int:
        return len(self.controls)


class Smoothed(NamedTuple):
    """A clip at the physics rate, for a whole number of control steps. It starts over the origin, and never leaps."""

    positions: np.ndarray
    origin: np.ndarray  # (3,): in the clip's coordinates
    leaps: np.ndarray  # (steps + 1, 3): what was taken out
    floor: float | None  # the clip's own

    def ground(self, level: float) -> float:
        """`level` is where the soles rest."""
        return level if self.floor is None else self.floor + min(max(level - self.floor, SOLE_RANGE[0]), SOLE_RANGE[1])


def build_trajectory(motion: Motion, supports: bool = False) -> ReferenceTrajectory:
    """In the clip's coordinates, but starting over the origin: the search works in float32.

    With `supports`, the steps and seats that the clip implies are the rig's terrain.
    """
    surfaces = find_surfaces(motion.positions, motion.fps, motion.floor_height) if supports else []
    clip = smoothed(motion, centred=not surfaces)  # moved terrain would round otherwise in a replay
    human, qpos, level = fit_human(clip.positions, PHYSICS_RATE)
    if surfaces:
        surfaces, level = settle(human, qpos, PHYSICS_RATE, surfaces, motion.floor_height)
    ground = floor_at(clip.ground(level), SOLE)
    rig = checked(human.replace(ground=ground, terrain=as_terrain(surfaces, ground)))
    kinematics = ForwardKinematics(rig, len(clip.leaps))
    return BaseController(rig).trajectory(clip, qpos, kinematics, surfaces)


class BaseController:
    """For the clips of a human rig, or of others that differ from it only in their proportions."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.coordinates, self._layout = rig, Coordinates(rig), _layout(rig)
        damping = {joint.name: joint.damping for joint in rig.joints}
        motors = [(own.kp, own.forcerange[1], (own.kv + damping[own.joint]) / own.kp) for own in rig.actuators]
        self._gains, self._limits, self._lead = np.array(motors).T

    def trajectory(
        self, clip: Smoothed, qpos: np.ndarray, kinematics: ForwardKinematics, surfaces: Sequence[Surface] = ()
    ) -> ReferenceTrajectory:
        """`qpos` is at the physics rate. A resized `kinematics` has its ground at 0, and the clip's is found here."""
        # The integrator's velocity is the one that led to a pose, so these are backward differences.
        qvel = self.coordinates.difference(qpos[:-1], qpos[1:]) * PHYSICS_RATE
        # At these targets the motors, and the joints' own damping, do nothing to a body that follows the poses.
        targets = self.coordinates.flatten(qpos[1:])[:, 6:] + self._lead * qvel[:, 6:]
        qpos, qvel = qpos[::SUBSTEPS].copy(), np.concatenate([qvel[:1], qvel[SUBSTEPS - 1 :: SUBSTEPS]])
        measured, proportions, lift = kinematics.pose(qpos, qvel), None, 0.0
        if kinematics.is_resized:
            lift = clip.ground(resting_height(measured.clearances, SOLES))
            proportions = kinematics.proportions._replace(ground=np.array(lift))
        support = find_support(kinematics, CONTROL_RATE, surfaces, ground=lift if proportions else None)
        torques = ((support.torques[:-1, 6:] + support.torques[1:, 6:]) / 2).clip(-self._limits, self._limits)
        controls = targets.reshape(-1, SUBSTEPS, self.rig.nu).sum(axis=1) / SUBSTEPS + torques / self._gains
        qpos[:, :3] += clip.leaps
        return ReferenceTrajectory(
            self.rig,
            (clip.positions[::SUBSTEPS].take(ORDER, axis=1) + clip.leaps[:, None]).astype(np.float32),
            qpos.astype(np.float32),
            qvel.astype(np.float32),
            measured.velocities.astype(np.float32),
            (measured.centre_of_mass + clip.leaps).astype(np.float32),
            measured.centre_velocity.astype(np.float32),
            measured.clearances.min(axis=1) + clip.leaps[:, 2] - lift,
            Support(*(values.astype(np.float32) for values in support)),
            controls.astype(np.float32),
            SUBSTEPS,
            self._layout,
            clip.origin,
            tuple(surfaces),
            proportions,
        )


def _layout(rig: Rig) -> BodyLayout:
    place = rig.body_names.index
    feet = tuple((place(f"{side}_ankle"), place(f"{side}_foot")) for side in SIDES)
    return BodyLayout(feet, (place("pelvis"), place("neck")), CENTRE_HEIGHT)


def _teleports(motion: Motion) -> np.ndarray:
    """(frames, 3): the sum so far of the pelvis's steps that no body could take. Smoothed, they would ring for long."""
    steps = motion.positions[:, 0] - np.concatenate([motion.positions[:1, 0], motion.positions[:-1, 0]])
    return np.cumsum(steps * (length(steps) > TELEPORT + SPRINT / motion.fps)[:, None], axis=0)


def smoothed(motion: Motion, centred: bool = True) -> Smoothed:
    """Its ends keep their velocity."""
    steps = max(math.ceil(motion.duration * CONTROL_RATE - 1e-6), 3)
    fine = math.ceil(max(motion.fps / PHYSICS_RATE - 1e-3, 1))  # smoothing comes before any frame is left out
    frames = np.arange(steps * SUBSTEPS * fine + 1) * (motion.fps / (PHYSICS_RATE * fine))
    origin, leaps = motion.positions[0, 0] * (1, 1, 0) * centred, _teleports(motion)
    positions = fitting.interpolated(motion.positions - (origin + leaps)[:, None], frames, True)
    positions = fitting.smoothed(positions, SMOOTHING * PHYSICS_RATE * fine)[::fine]
    nearest = np.minimum(np.rint(np.arange(steps + 1) * motion.fps / CONTROL_RATE).astype(int), len(leaps) - 1)
    return Smoothed(positions, origin, leaps[nearest], motion.floor)
