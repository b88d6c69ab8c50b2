"""What is collected, and what an update makes of it. Every array but `state` has the frames first, then the worlds."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor


@dataclass
class Rollout:
    observations: np.ndarray  # with one frame more than there were steps
    critic_observations: np.ndarray  # the same array, unless the critic is privileged
    starts: np.ndarray  # likewise; where a frame is its episode's first
    state: Tensor  # before the first frame
    means: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray  # under the policy that acted
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    valid: np.ndarray  # where the action was carried out
    report: dict[str, float] = field(default_factory=dict)
    simulator_seconds: float = 0.0


class Samples(NamedTuple):
    """Arrays, or tensors. The anchor is the policy from which the update starts."""

    observations: Any
    critic_observations: Any
    starts: Any
    actions: Any
    valid: Any
    log_probs: Any  # under the policy that acted
    advantages: Any  # this and the next are normalised
    returns: Any
    means: Any  # this and the next are the anchor's
    values: Any
