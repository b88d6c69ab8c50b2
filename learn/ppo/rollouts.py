"""Collecting experience.

The environments reset on the step after an episode's end. So an episode's last observation is a frame like any other,
which the critic values, with the right memory, when time has run out. That frame's action is ignored, and is no sample.
"""

import time
from collections import defaultdict, deque
from dataclasses import dataclass

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor
from torch.distributions import Normal

from .networks import Network

RECENT = 100  # the least episodes in the logged means


@dataclass
class Rollout:
    """Every array but `state` has the frames first, then the worlds."""

    observations: Tensor  # with one frame more than there were steps
    starts: Tensor  # likewise; where a frame is its episode's first
    state: Tensor  # before the first frame
    means: Tensor
    actions: Tensor
    log_probs: Tensor  # under the policy that acted
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    valid: np.ndarray  # where the action was carried out
    report: dict[str, float]
    simulator_seconds: float


def log_probability(actions: Tensor, means: Tensor, log_std: Tensor) -> Tensor:
    return Normal(means, log_std.exp(), validate_args=False).log_prob(actions).sum(-1)


class Collector:
    def __init__(self, envs: VectorEnv, network: Network, steps: int, seed: int) -> None:
        """`network` is this collector's own, so that another may learn meanwhile."""
        self.envs, self.network, self.steps = envs, network, steps
        worlds, device = envs.num_envs, network.log_std.device
        self._generator = torch.Generator(device).manual_seed(seed)
        self._observations, _ = envs.reset(seed=seed)
        self._state = network.blank_state(worlds)
        self._starts, self._ended = np.ones(worlds, bool), np.zeros(worlds, bool)
        self._returns, self._lengths = np.zeros((2, worlds))
        self._episodes: deque[tuple[float, float, bool]] = deque(maxlen=max(RECENT, worlds))

    @torch.no_grad()
    def collect(self) -> Rollout:
        network, steps, worlds, state = self.network, self.steps, self.envs.num_envs, self._state
        observations = state.new_empty(steps + 1, *self._observations.shape)
        starts = state.new_empty(steps + 1, worlds, dtype=torch.bool)
        means = state.new_empty(steps, worlds, len(network.log_std))
        actions = torch.empty_like(means).normal_(generator=self._generator) * network.log_std.exp()
        rewards, (terminated, truncated, valid) = np.empty((steps, worlds)), np.empty((3, steps, worlds), bool)
        sums, simulating = defaultdict(float), 0.0
        for step in range(steps + 1):
            observations[step] = torch.as_tensor(self._observations, dtype=torch.float32)
            starts[step] = torch.as_tensor(self._starts)
            if step == steps:
                break
            means[step], self._state = network.act(observations[step], self._state, starts[step])
            actions[step] += means[step]
            controls, began = network.to_bounds(actions[step]).cpu().numpy(), time.perf_counter()
            self._observations, rewards[step], terminated[step], truncated[step], info = self.envs.step(controls)
            simulating += time.perf_counter() - began
            valid[step] = ~self._ended
            self._starts, self._ended = self._ended, terminated[step] | truncated[step]
            self._count(rewards[step], valid[step], terminated[step])
            for name, values in info.items():
                if isinstance(values, np.ndarray) and values.dtype.kind == "f" and values.shape == (worlds,):
                    sums[name] += float(values @ valid[step])
        if not (np.isfinite(rewards).all() and observations.sum().isfinite()):
            raise ValueError("The environment gave a reward or an observation that is not finite. Check your own ones.")
        recent = np.mean(self._episodes or [[np.nan] * 3], axis=0).tolist()
        report: dict[str, float] = dict(zip(("return", "length", "survival"), recent, strict=True))
        report |= {name: total / valid.sum() for name, total in sums.items()}
        log_probs = log_probability(actions, means, network.log_std)
        outcomes = rewards, terminated, truncated, valid
        return Rollout(observations, starts, state, means, actions, log_probs, *outcomes, report, simulating)

    def _count(self, rewards: np.ndarray, valid: np.ndarray, terminated: np.ndarray) -> None:
        self._returns += rewards * valid
        self._lengths += valid
        if (ended := self._ended).any():
            self._episodes.extend(zip(self._returns[ended], self._lengths[ended], ~terminated[ended], strict=True))
            self._returns[ended] = self._lengths[ended] = 0
