"""A clip's nearest physical performance, and how far that is from the clip."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ...motion import Motion
from ...motion.detect.supports import Surface
from ...motion.robot.motion import RobotMotion
from ...motion.tracking.human import ORDER
from ...motion.tracking.trajectory import ReferenceTrajectory, build_trajectory
from ...native import Rig, Simulator
from ...native.extension import fitting
from ...native.model.proportions import Proportions, with_proportions
from .falls import LOST
from .ilqr import Optimiser
from .search import Effort, Run, search

VERSION = 2  # changes whenever the same clip, effort and seed would get another error

Clip = TypeVar("Clip", Motion, RobotMotion)


class Restart(NamedTuple):
    """The state in which the body takes up the clip again, before this row of the controls."""

    step: int
    qpos: np.ndarray
    qvel: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Performance(Generic[Clip]):
    """To replay it: `Simulator(rig, 1, dt=dt)`, `set(qpos, qvel)`, and `step(row[None], substeps)` for each row.

    After a fall, `set` each of the `restarts` at its step.
    """

    clip: Clip
    motion: Clip  # the performance, with the clip's frames, rate and coordinates
    falls: tuple[tuple[float, float], ...]  # the seconds from which, and until which, the body is down
    like: Rig  # the rig, unless that has other `proportions`
    qpos: np.ndarray  # (nq,): at the start
    qvel: np.ndarray  # (nv,)
    controls: np.ndarray  # (steps, nu): PD targets
    substeps: int
    restarts: tuple[Restart, ...] = ()
    supports: tuple[Surface, ...] = ()  # the steps and seats that are the rig's terrain
    largest_mm: float = math.inf  # the most that a distance counts for, if the body fell
    version: int = VERSION
    proportions: Proportions | None = field(default=None, kw_only=True)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(error_mm={self.error_mm:.1f}, fell={self.fell})"

    @cached_property
    def rig(self) -> Rig:
        return with_proportions(self.like, self.proportions) if self.proportions else self.like

    @property
    def dt(self) -> float:
        return self.like.dt

    @property
    def fell(self) -> bool:
        return bool(self.falls)

    @property
    def fell_at(self) -> float | None:
        """Seconds into the clip, of the first fall."""
        return self.falls[0][0] if self.falls else None

    @cached_property
    def errors_mm(self) -> np.ndarray:
        """(frames, joints): the distance from the clip's, of each of a person's 22 joints or of a robot's bodies."""
        distances = 1000 * np.linalg.norm(self.motion.positions - self.clip.positions, axis=-1)
        return np.minimum(distances, self.largest_mm) if self.falls else distances

    @property
    def error_mm(self) -> float:
        """The mean per-joint position error (MPJPE), in the world's frame and with no alignment."""
        return float(self.errors_mm.mean())


class Correction(Performance[Motion]):
    """Of a person's motion. `Performance` has its members."""


def correct_clip(clip: Motion, effort: Effort, seed: int, threads: int, supports: bool = False) -> Correction:
    """What is reported is a replay of the controls, and nothing of the search's."""
    reference = build_trajectory(clip, supports=supports)
    optimiser = Optimiser(reference, effort.longest, effort.staleness, seed, threads)
    runs = search(optimiser, effort)
    paths = [replay(optimiser.simulator, run, reference.substeps) for run in runs]
    return as_correction(clip, reference, runs, paths)


def replay(simulator: Simulator, run: Run, substeps: int) -> np.ndarray:
    """The bodies' positions at the start and after each physics step."""
    rig = simulator.rig
    simulator.set(run.state[: rig.nq], run.state[rig.nq : rig.nq + rig.nv])
    path = [simulator.body_positions[0]]
    for control in run.controls[:, None].repeat(simulator.num_worlds, axis=1).repeat(substeps, axis=0):
        path.append(simulator.step_and_measure(control).positions[0].copy())
    return np.array(path, float)


def as_correction(
    clip: Motion,
    reference: ReferenceTrajectory,
    runs: Sequence[Run],
    paths: Sequence[np.ndarray],
) -> Correction:
    """From each run's bodies at each physics step, in the reference's coordinates."""
    rig, origin, step = reference.like, reference.origin, reference.substeps * reference.like.dt
    times, positions = np.arange(len(clip.positions)) / clip.fps, np.empty(clip.positions.shape)
    starts, falls = [], []
    for run, path in zip(runs, paths, strict=True):
        qpos, qvel = run.state[: rig.nq].astype(float), run.state[rig.nq : rig.nq + rig.nv].astype(float)
        qpos[:3] += origin  # on level ground, no force depends on x or y
        starts.append(Restart(run.first, qpos, qvel))
        own = slice(*np.searchsorted(times, np.array([run.first, run.end + 1]) * step - 1e-9))
        positions[own] = fitting.interpolated(path, (times[own] - run.first * step) / rig.dt, False)
        if run.fall is not None:
            falls.append((min(run.fall * step, clip.duration), min(run.end * step, clip.duration)))
    controls, (_, qpos, qvel) = np.concatenate([run.controls for run in runs]), starts[0]
    return Correction(
        clip,
        clip.with_positions(positions.take(np.argsort(ORDER), axis=1) + origin),
        tuple(falls),
        rig,
        qpos,
        qvel,
        controls,
        reference.substeps,
        tuple(starts[1:]),
        reference.surfaces,
        1000 * LOST,
        proportions=reference.proportions,
    )
