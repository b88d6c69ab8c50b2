"""Collecting experience.

The environments reset on the step after an episode's end. So an episode's last observation is a frame like any other,
which the critic values, with the right memory, when time has run out. That frame's action is ignored, and is no sample.
"""

import time
from collections import defaultdict
from typing import Any

import numpy as np

from .experience import Rollout
from .hyperparameters import Hyperparameters
from .native_backend import backend_for
from .networks import Network

RECENT = 100  # the least episodes in the logged means
NOT_FINITE = "The environment gave a reward or an observation that is not finite. Check your own ones."


class Collector:
    def __init__(
        self, envs: Any, network: Network, hyper: Hyperparameters, passes: Any, seed: int, samples: int = 0
    ) -> None:
        """`samples` counts those that the run has had before."""
        self.envs, self.network, self._hyper, self._samples = envs, network, hyper, samples
        self._passes, self._backend, worlds = passes, backend_for(network, hyper, passes), envs.num_envs
        self._generator = np.random.default_rng(seed)
        self._observations, _ = envs.reset(seed=seed)
        self._state = network.blank_state(worlds)
        self._starts, self._ended = np.ones(worlds, bool), np.zeros(worlds, bool)
        self._running = np.zeros((2, worlds))  # each world's return and length so far
        self._episodes = np.empty((3, 0))  # the latest returns, lengths and survivals

    def collect(self) -> Rollout:
        steps = self._hyper.steps_after(self._samples)
        rollout, sums = self._blank(steps), defaultdict(float)
        for step, seed in enumerate(self._generator.integers(2**63, size=steps).tolist()):
            self._record(rollout, step)
            controls, self._state = self._backend.act(rollout, step, self._state, seed)
            began = time.perf_counter()
            self._observations, rewards, terminated, truncated, info = self.envs.step(controls)
            rollout.simulator_seconds += time.perf_counter() - began
            rollout.rewards[step], rollout.terminated[step], rollout.truncated[step] = rewards, terminated, truncated
            rollout.valid[step] = valid = ~self._ended
            self._starts, self._ended = self._ended, rollout.terminated[step] | rollout.truncated[step]
            weights = valid.astype(np.float32)
            for name, values in info.items():
                if isinstance(values, np.ndarray) and values.dtype.kind == "f" and values.shape == weights.shape:
                    sums[name] += float(values.dot(weights))
        self._record(rollout, steps)
        if not np.isfinite(rollout.rewards).all():
            raise ValueError(NOT_FINITE)
        count = int(np.count_nonzero(rollout.valid))
        self._samples += count
        rollout.report = self._recent_episodes(rollout) | {name: total / count for name, total in sums.items()}
        return rollout

    def _blank(self, steps: int) -> Rollout:
        shape, worlds = self.network.shape, self.envs.num_envs
        seen = np.empty((steps + 1, worlds, shape["inputs"]), np.float32)
        privileged = np.empty((steps + 1, worlds, shape["privileged"]), np.float32) if "privileged" in shape else seen
        means, actions = np.empty((2, steps, worlds, shape["actions"]), np.float32)
        log_probs, rewards = np.empty((2, steps, worlds), np.float32)
        terminated, truncated, valid = np.empty((3, steps, worlds), bool)
        starts = np.empty((steps + 1, worlds), bool)
        outcomes = rewards, terminated, truncated, valid
        return Rollout(seen, privileged, starts, self._state, means, actions, log_probs, *outcomes)

    def _record(self, rollout: Rollout, frame: int) -> None:
        rollout.starts[frame] = self._starts
        groups = [(self._observations, rollout.observations)]
        if self.network.privileged:
            groups.append((self.envs.unwrapped.observe("critic"), rollout.critic_observations))
        for values, frames in groups:
            if not self._passes.copy_finite(np.ascontiguousarray(values, np.float32), frames[frame]):
                raise ValueError(NOT_FINITE)

    def _recent_episodes(self, rollout: Rollout) -> dict[str, float]:
        returns, lengths = self._running
        finished = [self._episodes]
        for rewards, valid, failed, timed_out in zip(
            rollout.rewards, rollout.valid, rollout.terminated, rollout.truncated, strict=True
        ):
            returns += rewards * valid
            lengths += valid
            if (ended := (failed | timed_out).nonzero()[0]).size:
                finished.append(np.array([returns[ended], lengths[ended], ~failed[ended]]))
                returns[ended] = lengths[ended] = 0
        self._episodes = np.concatenate(finished, 1)[:, -max(RECENT, len(returns)) :]
        means = self._episodes.mean(1).tolist() if self._episodes.size else [np.nan] * 3
        return dict(zip(("return", "length", "survival"), means, strict=True))
