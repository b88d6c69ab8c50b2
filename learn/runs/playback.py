"""A policy at work in a vector environment."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .policy import Policy


class Played(NamedTuple):
    actions: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    info: dict[str, Any]
    running: np.ndarray
    """The worlds for which this step was part of their first episode."""


def play(policy: Policy, envs: Any, observations: np.ndarray) -> Iterator[Played]:
    """Deterministic steps from the observations that `reset` gave, until every world has ended one episode."""
    state, running = None, np.ones(len(observations), bool)
    while running.any():
        actions, state = policy.predict(observations, state)
        observations, rewards, terminated, truncated, info = envs.step(actions)
        yield Played(actions, rewards, terminated, truncated, info, running)
        running = running & ~(terminated | truncated)
