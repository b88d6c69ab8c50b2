"""A clip's nearest physical performance, and how far that is from the clip."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import make_interp_spline

from ...motion import JOINT_NAMES, Motion
from ...motion.tracking.performer import SUBSTEPS
from ...motion.tracking.trajectory import ReferenceTrajectory, start_of
from ...native import Rig, Simulator
from .falls import has_fallen

VERSION = 2  # changes whenever the same clip, effort and seed would get another error


@dataclass(frozen=True, eq=False, repr=False)
class Correction:
    """To replay it: `Simulator(rig, 1, dt=dt)`, `set(qpos, qvel)`, and `step(row[None], substeps)` for each row."""

    clip: Motion
    motion: Motion  # the performance, with the clip's frames, rate and coordinates
    fell_at: float | None  # seconds into the clip
    rig: Rig
    qpos: np.ndarray  # (nq,): at the start
    qvel: np.ndarray  # (nv,)
    controls: np.ndarray  # (steps, nu): PD targets
    substeps: int
    version: int = VERSION

    def __repr__(self) -> str:
        return f"Correction(error_mm={self.error_mm:.1f}, fell={self.fell})"

    @property
    def dt(self) -> float:
        return self.rig.dt

    @property
    def fell(self) -> bool:
        return self.fell_at is not None

    @cached_property
    def errors_mm(self) -> np.ndarray:
        """(frames, 22): each joint's distance from the clip's."""
        return 1000 * np.linalg.norm(self.motion.positions - self.clip.positions, axis=-1)

    @property
    def error_mm(self) -> float:
        """The mean per-joint position error (MPJPE), in the world's frame and with no alignment."""
        return float(self.errors_mm.mean())


def perform(clip: Motion, reference: ReferenceTrajectory, start: np.ndarray, controls: np.ndarray) -> Correction:
    """Play the controls on a plain simulator. What is reported is this replay, and nothing of the search's."""
    rig = reference.rig
    sim = Simulator(rig, 1)
    sim.set(start[: rig.nq], start[rig.nq : rig.nq + rig.nv])
    bodies = np.empty((SUBSTEPS * len(controls) + 1, len(rig.bodies), 3))
    bodies[0] = sim.body_positions[0]
    for step, control in enumerate(controls.repeat(SUBSTEPS, axis=0), start=1):
        bodies[step] = sim.step_and_measure(control[None]).positions[0]
    return as_correction(clip, reference, start, controls, bodies)


def as_correction(
    clip: Motion, reference: ReferenceTrajectory, start: np.ndarray, controls: np.ndarray, bodies: np.ndarray
) -> Correction:
    """From the bodies' positions at each physics step, in the reference's coordinates."""
    rig, origin = reference.rig, start_of(clip)
    qpos, qvel = start[: rig.nq].astype(float), start[rig.nq : rig.nq + rig.nv].astype(float)
    qpos[:3] += origin  # on level ground, no force depends on x or y
    fallen = np.flatnonzero(has_fallen(reference, 0, bodies[::SUBSTEPS, :, 2]))
    fell_at = min(float(fallen[0] * SUBSTEPS * rig.dt), clip.duration) if len(fallen) else None
    joints = bodies[:, [rig.body_names.index(name) for name in JOINT_NAMES]] + origin
    spline = make_interp_spline(np.arange(len(joints)) * rig.dt, joints)
    positions = spline(np.arange(len(clip.positions)) / clip.fps)
    return Correction(clip, clip.with_positions(positions), fell_at, rig, qpos, qvel, controls, SUBSTEPS)
