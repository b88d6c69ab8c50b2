"""Many clips performed by a policy in one batch."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...envs.core.config import EnvConfig
from ...envs.tasks.track import TRACK
from ...learn.devices import torch_threads
from ...learn.runs.policy import Policy, load_policy, policy_file
from ...motion import Motion
from ...motion.tracking.performer import SUBSTEPS
from ...motion.tracking.trajectory import ReferenceTrajectory, build_trajectory
from ..corrector.correction import Correction, as_correction
from .worlds import TrackingWorlds, track_config

SHIPPED = "track-humanoid"
MOST_WORLDS, MOST_STEPS = 256, 200_000  # in a batch; the steps are summed over its worlds
ROWS = 16  # BLAS rounds a row in the same way only among whole groups of rows
Actor = Callable[[np.ndarray], np.ndarray]


def track(clips: Sequence[Motion], tracker: str | os.PathLike[str] | None, threads: int) -> list[Correction]:
    file = policy_file(tracker or SHIPPED)
    policy, config = _open(file, file.stat().st_mtime_ns)
    left, done = sorted(range(len(clips)), key=lambda index: -clips[index].duration), {}
    with torch_threads(1):
        while left:
            count = int(np.clip(MOST_STEPS * config.dt / clips[left[0]].duration, 1, MOST_WORLDS))
            chosen, left = left[:count], left[count:]
            done |= zip(chosen, perform_all(config, [clips[i] for i in chosen], actor_of(policy), threads), strict=True)
    return [done[index] for index in range(len(clips))]


def perform_all(config: EnvConfig, clips: Sequence[Motion], act: Actor, threads: int = 1) -> list[Correction]:
    """The batch is a plain simulator, so a simulator of one clip's rig repeats that clip's bits."""
    scripts: list[ReferenceTrajectory] = [build_trajectory(clip, batched=True) for clip in clips]
    stage = TrackingWorlds(config, scripts, threads=threads)
    stage.begin(np.zeros(len(clips), int))
    starts, positions, controls = stage.simulator.get_state(), [stage.positions[None]], []
    lengths, actions = np.array([script.steps for script in scripts]), np.zeros((len(clips), config.rig.nu), np.float32)
    for step in range(lengths.max()):
        going = np.flatnonzero(lengths > step)[-1] + 1  # with the longest clips first, these are no more than need be
        actions[:going] = act(stage.observe()[:going])
        applied, reached = stage.step(actions)
        controls.append(applied)
        positions.append(reached)
    controls, positions = np.stack(controls, axis=1), np.concatenate(positions).swapaxes(0, 1)
    return [
        as_correction(clip, script, start, own[: script.steps].copy(), bodies[: SUBSTEPS * script.steps + 1])
        for clip, script, start, own, bodies in zip(clips, scripts, starts, controls, positions, strict=True)
    ]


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
def _open(file: Path, modified: int) -> tuple[Policy, EnvConfig]:
    policy = load_policy(file)
    if policy.env_id != TRACK.id:
        raise ValueError(f"{file} is a policy for {policy.env_id}, but a tracker comes from `surefoot train Track`.")
    policy.make_envs(1, 1, motion=None, mirror=False).close()  # refuses another layout
    return policy, track_config(policy.env_kwargs)
