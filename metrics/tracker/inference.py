"""Many clips performed by a policy in one batch."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...envs.core.mirror import find_mirror
from ...envs.mdp.imports import ALLOW, is_allowed
from ...envs.tasks.track import TRACK
from ...envs.util.options import listed
from ...learn.devices import torch_threads
from ...learn.ppo.native_backend import native_actor
from ...learn.ppo.symmetry import Equivariance
from ...learn.runs.policy import Policy, load_policy, policy_file
from ...motion import Motion
from ...motion.tracking.batched import batched_trajectories
from ...motion.tracking.performer import CONTROL_RATE, SUBSTEPS
from ...motion.tracking.trajectory import ReferenceTrajectory
from ..corrector.correction import Correction, as_correction
from ..corrector.falls import DOWN, end_of_run, first_failure
from ..corrector.search import Run
from .worlds import TrackingTask, TrackingWorlds

SHIPPED = "track-humanoid"
MOST_WORLDS, MOST_STEPS = 256, 200_000  # in a batch; the steps are summed over its worlds
DOWN_STEPS = round(DOWN * CONTROL_RATE)
ROWS = 16  # BLAS rounds a row in the same way only among whole groups of rows
Actor = Callable[[np.ndarray], np.ndarray]


def track(clips: Sequence[Motion], tracker: str | os.PathLike[str] | None, threads: int) -> list[Correction]:
    file = policy_file(tracker or SHIPPED)
    policy, task = _open(file, file.stat().st_mtime_ns)
    left, done = sorted(range(len(clips)), key=lambda index: -clips[index].duration), {}
    with torch_threads(1):
        while left:
            count = int(np.clip(MOST_STEPS * task.config.dt / clips[left[0]].duration, 1, MOST_WORLDS))
            chosen, left = left[:count], left[count:]
            done |= zip(chosen, perform_all(task, [clips[i] for i in chosen], actor_of(policy), threads), strict=True)
    return [done[index] for index in range(len(clips))]


def perform_all(task: TrackingTask, clips: Sequence[Motion], act: Actor, threads: int = 1) -> list[Correction]:
    """The batch is a plain simulator, so a simulator of one clip's rig repeats that clip's bits."""
    references = batched_trajectories(clips, task.body)
    worlds = TrackingWorlds(task, references, threads=threads)
    worlds.reset(np.zeros(len(clips), int))
    lengths = np.array([reference.steps for reference in references])
    actions = np.zeros((len(clips), task.config.rig.nu), np.float32)
    controls = np.empty((lengths.max(), *actions.shape), np.float32)
    positions = np.empty((SUBSTEPS * lengths.max(), *worlds.substep_positions[0].shape), np.float32)
    attempts = [_Attempts(own, controls[:, index], positions[:, index]) for index, own in enumerate(references)]
    starting = np.arange(len(clips))
    for step in range(lengths.max()):
        if len(starting):
            for world, state in zip(starting, worlds.simulator.get_state(starting), strict=True):
                attempts[world].begin(step, state, worlds.substep_positions[-1][world])
        running = np.flatnonzero(lengths > step)[-1] + 1  # with the longest clips first, no more than need be
        actions[:running] = act(worlds.observations[:running])
        worlds.advance(actions.copy())
        controls[step], positions[SUBSTEPS * step : SUBSTEPS * (step + 1)] = worlds.controls, worlds.substep_positions
        if len(starting := np.flatnonzero([own.ends_at(step + 1) for own in attempts[:running]])):
            worlds.restart(starting)
    return [as_correction(clip, own.reference, own.runs, own.paths) for clip, own in zip(clips, attempts, strict=True)]


class _Attempts:
    """One clip's runs. As in the search, one ends a little after a fall. `controls` and `positions` fill as it goes."""

    def __init__(self, reference: ReferenceTrajectory, controls: np.ndarray, positions: np.ndarray) -> None:
        self.reference, self._controls, self._positions = reference, controls, positions
        self.runs: list[Run] = []
        self.paths: list[np.ndarray] = []

    def begin(self, step: int, state: np.ndarray, positions: np.ndarray) -> None:
        self._first, self._state, self._start, self._fall = step, state, positions, None
        self._judged, self._next = step, min(step + DOWN_STEPS, self.reference.steps)

    def ends_at(self, step: int) -> bool:
        """Whether a run has ended here, and another is to begin. It is enough to look once in the time of a fall."""
        if step != self._next:
            return False
        steps = self.reference.steps
        if self._fall is None:
            reached = self._positions[SUBSTEPS * (self._judged + 1) - 1 : SUBSTEPS * step : SUBSTEPS]
            deviations = reached - self.reference.positions[self._judged + 1 : step + 1]
            self._fall, self._judged = first_failure(self.reference, self._judged + 1, deviations), step
        self._next = min(step + DOWN_STEPS, steps) if self._fall is None else end_of_run(self.reference, self._fall)
        if step < self._next:
            return False
        self.runs.append(Run(self._first, self._state, self._controls[self._first : step], self._fall))
        self.paths.append(
            np.concatenate([self._start[None], self._positions[SUBSTEPS * self._first : SUBSTEPS * step]])
        )
        return step < steps


def actor_of(policy: Policy) -> Actor:
    """For one episode in each world. Later calls may leave out the last worlds."""
    if not policy.network.memory and policy.network.log_std.is_cpu:
        means = native_actor(policy.network)
        return lambda observations: np.maximum(np.minimum(means(observations), 1), -1)
    state = None

    def act(observations: np.ndarray) -> np.ndarray:
        nonlocal state
        rows = np.concatenate([observations, np.zeros((-len(observations) % ROWS, observations.shape[1]), np.float32)])
        actions, state = policy.predict(rows, None if state is None else state[: len(rows)])
        return actions[: len(observations)]

    return act


@lru_cache(4)
def _open(file: Path, modified: int) -> tuple[Policy, TrackingTask]:
    policy = load_policy(file)
    if policy.env_id != TRACK.id:
        raise ValueError(f"{file} is a policy for {policy.env_id}, but a tracker comes from `surefoot train Track`.")
    for block in map(str, listed(policy.env_kwargs.get("observe"))):
        module, is_imported, _ = block.partition(":")
        if is_imported and not is_allowed(module):
            raise ValueError(
                f"{file} observes {block!r}, and importing {module!r} would run its code. "
                f"If you trust it, allow it with the environment variable {ALLOW}={module}"
            )
    task = TrackingTask(policy.env_kwargs)
    policy.check(task)
    if not policy.network.memory and (mirror := find_mirror(task.config)):
        symmetry = Equivariance(mirror)
        if symmetry.holds_for(policy.network):  # then half of its weights are enough, and those fit in a core's cache
            policy.network = symmetry.tied(policy.network)
    return policy, task
