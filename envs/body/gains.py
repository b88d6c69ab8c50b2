"""Gains for a legged robot's servos, from its weight, its stance, its inertia and its torque limits.

Stiffnesses are in units of m g h, the weight times the root's height, which is what it takes to hold the body up as an
inverted pendulum. The shares are near what labs use on robots from 12 to 80 kg.
"""

from typing import NamedTuple

import numpy as np

from ...native.body.links import Links
from ...native.body.servos import Drive
from ...native.kinematics import Coordinates
from .legs import Posture
from .overrides import overruled
from .symmetry import symmetry_of

LEG, ANKLE, LEAST = 0.4, 0.1, 0.02  # of m g h, for a radian
SAG = 0.13  # rad, under the standing load
SATURATION = 0.25  # rad: no servo reaches its torque limit at a smaller error
DAMPING, ANKLE_DAMPING = 0.025, 0.05  # s; kd over kp
FREQUENCY, DAMPING_RATIO = 10.0, 0.4  # the least, in rad/s, of a joint in the air; a large armature makes them count
NEAR = 1.8  # a file's gain is kept if it is within this factor of the guess
REACH = (0.25, 0.5)  # rad
EXPLICIT = 0.5  # of a joint's apparent inertia: the most that kd dt, or 2 kp dt², may be
POSES = 8


class Gains(NamedTuple):
    """A number for each drive. As a user's values, NaN stands for none."""

    kp: np.ndarray
    kd: np.ndarray
    torque_limits: np.ndarray
    reach: np.ndarray


def find_gains(posture: Posture, drives: list[Drive], given: Gains, implicit: bool = False) -> tuple[Gains, list[str]]:
    """Also returns a remark on each thing that decided them. Servos that are `implicit` are stable at any gains."""
    axes = np.zeros((len(drives), posture.rig.nv))
    for row, drive in zip(axes, drives, strict=True):
        row[posture.rig.qvel_slices[drive.joint.name]] = drive.direction[: drive.joint.nv]
    dofs = abs(axes).argmax(axis=1)
    stated, own_kp, own_kd = np.array([(drive.limit, drive.kp, drive.kd) for drive in drives]).T
    ankles = np.isin(dofs, np.concatenate([leg.ankles for leg in posture.legs]))

    symmetry = symmetry_of(posture.rig, posture.qpos)
    partners = symmetry.actuators.index if symmetry else np.arange(len(drives))

    explicit = _ExplicitServos(posture, axes, partners)
    springs, dampers = np.array([(drive.joint.stiffness, drive.joint.damping) for drive in drives]).T
    needed = np.maximum.reduce([_stiffnesses(posture)[dofs], FREQUENCY**2 * explicit.inertias, springs])
    needed = np.maximum(needed, needed[partners])
    limits = overruled(np.where(np.isfinite(stated), stated, _rounded(needed)), given.torque_limits)
    kp = np.minimum(needed, limits / np.where(ankles, 2 * SATURATION, SATURATION))
    kp = overruled(np.where(kept := _is_near(own_kp, kp), own_kp, _rounded(kp)), given.kp)
    settling = 2 * DAMPING_RATIO * np.sqrt(kp * explicit.inertias) - dampers
    kd = np.maximum(kp * np.where(ankles, ANKLE_DAMPING, DAMPING), settling)
    kd = overruled(np.where(_is_near(own_kd, kd), own_kd, _rounded(kd)), given.kd)
    stable_kp, stable_kd = (kp, kd) if implicit else explicit.stable(kp, kd, given)
    reach = overruled(_rounded((limits / stable_kp / 4).clip(*REACH)), given.reach)

    remarks = {
        "have no torque limit in the file, and get one from their loads": np.isinf(stated)
        & np.isnan(given.torque_limits),
        "keep the file's kp": kept & (stable_kp == own_kp),
        "have a kp in the file that is far from what their loads call for": (own_kp > 0) & ~kept & np.isnan(given.kp),
        f"are so light that their gains are lowered, to be stable at steps of {1000 * posture.rig.dt:g} ms": (
            stable_kp < kp
        )
        | (stable_kd < kd),
    }
    said = [f"{which.sum()} of {len(drives)} joints {remark}." for remark, which in remarks.items() if which.any()]
    if explicit.worst_mode(stable_kp, stable_kd)[0] >= 2:
        said.append("These gains are unstable where a torque is computed once for each of the file's time steps.")
    return Gains(stable_kp, stable_kd, limits, reach), said


def _stiffnesses(posture: Posture) -> np.ndarray:
    """For each degree of freedom. The legs' share one, but for the ankles. Any other can hold its limb out level."""
    gravity, loads = -posture.rig.gravity[2], abs(posture.standing_loads())
    unit, stiffnesses = posture.rig.mass * gravity * posture.height, np.zeros(posture.rig.nv)
    ankles = np.concatenate([leg.ankles for leg in posture.legs])
    bearing = np.setdiff1d(np.flatnonzero(posture.driven & (posture.feet_below > 0)), ankles)
    leg = max(LEG * unit, loads[bearing].max(initial=0) / SAG)
    for dof, (body, anchor) in enumerate(zip(posture.dof_bodies, posture.dof_anchors, strict=True)):
        limb = posture.below[body]
        moment = gravity * posture.body_masses[limb] @ np.linalg.norm(posture.body_centres[limb] - anchor, axis=1)
        stiffnesses[dof] = np.clip(moment / SAG, LEAST * unit, 2 * leg)
    stiffnesses[bearing], stiffnesses[ankles] = leg, ANKLE * unit
    return stiffnesses


def _is_near(own: np.ndarray, guess: np.ndarray) -> np.ndarray:
    return (own * NEAR >= guess) & (own <= NEAR * guess)


def _rounded(values: np.ndarray) -> np.ndarray:
    """To two digits, which are easy to copy."""
    return np.array([float(f"{value:.2g}") for value in values])


class _ExplicitServos:
    """Servos whose torques are computed before each step of length h, in the air, where the limbs are lightest.

    Semi-implicit Euler is stable while the eigenvalues of M⁻¹ (h kd + h² kp / 2) are under 2. A joint's own damping c
    adds h c / 2 to M if the step takes it implicitly, and else counts as kd does.
    """

    def __init__(self, posture: Posture, axes: np.ndarray, partners: np.ndarray) -> None:
        rig, self._axes, self._partners, self._step = posture.rig, axes, partners, posture.rig.dt
        implicit = rig.integrator in ("implicitfast", "momentum") or (
            rig.integrator == "Euler" and rig.option.eulerdamp
        )
        damping = rig.dt * np.diag([joint.damping for joint in rig.joints for _ in range(joint.nv)])
        self._own = 0 * damping if implicit else damping
        back, forth = posture.room().clip(-1, 1) * posture.driven
        changes = np.random.default_rng(0).uniform(back, forth, (POSES, rig.nv))
        poses = [posture.qpos, *Coordinates(rig).advance(np.tile(posture.qpos, (POSES, 1)), changes)]
        masses = np.array([Links(rig, qpos).mass_matrix() for qpos in poses]) + (damping - self._own) / 2
        self._roots = np.linalg.inv(np.linalg.cholesky(masses))  # M⁻¹ = rootsᵀ roots
        inertias = 1 / ((self._roots @ axes.T) ** 2).sum(axis=1).max(axis=0)
        self.inertias = np.minimum(inertias, inertias[partners])
        """What each servo feels, in the pose in which that is least."""

    def worst_mode(self, kp: np.ndarray, kd: np.ndarray) -> tuple[float, np.ndarray]:
        """The largest eigenvalue in any pose, and each servo's part of it."""
        step, driven = self._step, self._roots @ self._axes.T
        loads = step * kd + step**2 * kp / 2
        values, modes = np.linalg.eigh(driven * loads @ driven.mT + self._roots @ self._own @ self._roots.mT)
        pose = values[:, -1].argmax()
        return values[pose, -1], loads * (modes[pose, :, -1] @ driven[pose]) ** 2

    def stable(self, kp: np.ndarray, kd: np.ndarray, given: Gains) -> tuple[np.ndarray, np.ndarray]:
        """Lowered, but for a user's, until the servos take no more than half of the margin that the file leaves."""
        step, bound = self._step, 1 + min(self.worst_mode(0 * kp, 0 * kd)[0], 1.8) / 2
        allowed = EXPLICIT * self.inertias
        free = np.isnan(given.kp) & np.isnan(given.kd)
        for _ in range(100):
            allowed = np.minimum(allowed, allowed[self._partners])
            lowered_kp = overruled(np.minimum(kp, _rounded(allowed / step**2 / 2)), given.kp)
            lowered_kd = overruled(np.minimum(kd, _rounded(allowed / step)), given.kd)
            value, parts = self.worst_mode(lowered_kp, lowered_kd)
            if value <= bound or not free[parts.argmax()] or parts.sum() < 0.1:
                break
            allowed[parts > parts.max() / 2] *= 0.9
        return lowered_kp, lowered_kd  # pyright: ignore[reportPossiblyUnboundVariable]
