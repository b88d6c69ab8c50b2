"""The usual alternative to a policy with a memory: an MLP that also sees the observation before."""

from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np

from surefoot.learn import Policy
from surefoot.learn.runs.env_factory import make_envs


class History(gym.vector.VectorEnv):
    """Each observation, then the one before it. An episode's first stands twice."""

    def __init__(self, envs: Any) -> None:
        self.envs, self.num_envs, self.metadata = envs, envs.num_envs, envs.metadata
        self.single_observation_space = gym.spaces.Box(-np.inf, np.inf, (2 * envs.single_observation_space.shape[0],))
        self.observation_space = gym.vector.utils.batch_space(self.single_observation_space, self.num_envs)
        self.single_action_space, self.action_space = envs.single_action_space, envs.action_space

    def reset(self, *, seed: int | None = None, options: None = None) -> tuple[np.ndarray, dict]:
        now, info = self.envs.reset(seed=seed)
        self._before, self._ended = now.copy(), np.zeros(self.num_envs, bool)
        return np.hstack([now, now]), info

    def step(self, actions: np.ndarray) -> tuple[Any, ...]:
        now, rewards, terminated, truncated, info = self.envs.step(actions)
        both = np.hstack([now, np.where(self._ended[:, None], now, self._before)])
        self._before, self._ended = now.copy(), terminated | truncated
        return both, rewards, terminated, truncated, info


def with_history(policy: Policy) -> Any:
    """For a judge, which plays one episode in the plain environment. Its state is the observation before."""

    def predict(now: np.ndarray, before: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        return policy.predict(np.hstack([now, now if before is None else before]))[0], now.copy()

    def plain_envs(worlds: int, **options: Any) -> Any:
        return make_envs(policy.env_id, worlds, None, policy.env_kwargs | options)

    return SimpleNamespace(predict=predict, make_envs=plain_envs)
