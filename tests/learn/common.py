from typing import ClassVar

import gymnasium as gym
import numpy as np

from surefoot.envs.body.symmetry import SignedPermutation
from surefoot.envs.core.mirror import Mirror

TINY = {"worlds": 8, "steps": 8, "hidden": [16], "critic": [16], "minibatch": 32}
TINY_FLAGS = [*(word for name, value in TINY.items() for word in ("--set", f"{name}={value}")), "--threads", "1"]


class Cue(gym.vector.VectorEnv):
    """Four steps, each rewarded for an action near a cue of ±0.5. With `hide`, only the first shows the cue."""

    metadata: ClassVar = {}

    def __init__(self, worlds, hide=False):
        self.num_envs, self.hide = worlds, hide
        self.single_observation_space = self.single_action_space = gym.spaces.Box(-1, 1, (1,))
        self.observation_space = self.action_space = gym.spaces.Box(-1, 1, (worlds, 1))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.cues = 0, self.np_random.choice(np.float32([-0.5, 0.5]), (self.num_envs, 1))
        return self.cues.copy(), {}

    def step(self, actions):
        never = np.zeros(self.num_envs, bool)
        if self.steps == 4:
            return self.reset()[0], np.zeros(self.num_envs), never, never, {}
        self.steps += 1
        return self.cues * (not self.hide), 1 - 2 * abs(actions - self.cues)[:, 0], never | (self.steps == 4), never, {}


def random_mirror(rng, **sizes):
    """Signed permutations that are their own inverses, with pairs, and single numbers of both signs."""
    groups = {}
    for name, size in sizes.items():
        index, sign, order = np.arange(size), rng.choice([-1.0, 1.0], size), rng.permutation(size)
        left, right = order[: size // 3], order[size // 3 : size // 3 * 2]
        index[left], index[right], sign[right] = right, left, sign[left]
        groups[name] = SignedPermutation(index, sign)
    return Mirror(**groups)
