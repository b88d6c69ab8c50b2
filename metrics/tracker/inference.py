"""Many clips performed by a policy in one batch."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...envs.mdp.imports import ALLOW, is_allowed
from ...envs.tasks.track import TRACK
from ...envs.util.options import listed
from ...learn.devices import torch_threads
from ...learn.runs.policy import Policy, load_policy, policy_file
from ...motion import Motion
from ...motion.tracking.performer import SUBSTEPS
from ...motion.tracking.trajectory import build_trajectory
from ..corrector.correction import Correction, as_correction
from ..corrector.falls import has_fallen
from ..corrector.search import Run
from .worlds import TrackingTask, TrackingWorlds

SHIPPED = "track-humanoid"
MOST_WORLDS, MOST_STEPS = 256, 200_000  # in a batch; the steps are summed over its worlds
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
    references = [build_trajectory(clip, batched=True) for clip in clips]
    worlds = TrackingWorlds(task, references, threads=threads)
    worlds.reset(np.zeros(len(clips), int))
    starts, positions, controls = worlds.simulator.get_state(), [*worlds.substep_positions], []
    lengths = np.array([reference.steps for reference in references])
    actions = np.zeros((len(clips), task.config.rig.nu), np.float32)
    for step in range(lengths.max()):
        running = np.flatnonzero(lengths > step)[-1] + 1  # with the longest clips first, no more than need be
        actions[:running] = act(worlds.observations[:running])
        worlds.advance(actions.copy())
        controls.append(worlds.controls)
        positions += worlds.substep_positions
    performed = zip(clips, references, starts, np.stack(controls, axis=1), np.stack(positions, axis=1), strict=True)
    corrections = []
    for clip, reference, start, own, bodies in performed:
        path = bodies[: SUBSTEPS * reference.steps + 1]
        fallen = np.flatnonzero(has_fallen(reference, 0, path[::SUBSTEPS, :, 2]))
        run = Run(0, start, own[: reference.steps], int(fallen[0]) if len(fallen) else None)
        corrections.append(as_correction(clip, reference, [run], [path]))
    return corrections


def actor_of(policy: Policy) -> Actor:
    """For one episode in each world. Later calls may leave out the last worlds."""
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
    return policy, task
