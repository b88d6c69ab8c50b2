"""Many worlds as a stable-baselines3 `VecEnv`. Importing this loads torch."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from ..mdp.actions import checked_actions
from .vector import VectorEnv


class SB3Env(VecEnv):
    """`envs` is the Gymnasium face of the same episodes, with their `layout`, `simulator` and state."""

    def __init__(self, envs: VectorEnv) -> None:
        self.envs, self.spec, self.layout = envs, envs.spec, envs.layout
        self._actions: Any = None
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata["render_fps"] = envs.metadata["render_fps"]

    def reset(self) -> np.ndarray:
        special = np.array([bool(options) for options in self._options])
        together = ~special | (not self.envs._episodes.begun)  # the first reset must be of every world
        observations, _ = self.envs.reset(seed=self._seeds, options={"reset_mask": together})
        for world in np.flatnonzero(special).tolist():
            alone = {**self._options[world], "reset_mask": np.arange(self.num_envs) == world}
            observations, _ = self.envs.reset(seed=self._seeds, options=alone)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = checked_actions(actions, (self.num_envs, self.envs.rig.nu))

    def step_wait(self) -> VecEnvStepReturn:
        episodes = self.envs._episodes
        rewards, terminated, truncated, table = episodes.step(self._actions)
        values = episodes.info(table) | {"TimeLimit.truncated": truncated & ~terminated}
        rows = zip(*(own.tolist() for own in values.values()), strict=True)
        infos: list[dict[str, Any]] = [dict(zip(values, row, strict=True)) for row in rows]
        ended = np.flatnonzero(episodes.finished)
        for world in ended.tolist():
            infos[world]["terminal_observation"] = episodes.observations[world].copy()
        episodes.reset(ended)
        self.envs._show()
        return episodes.observations.copy(), rewards.astype(np.float32), terminated | truncated, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.envs.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if callable(method := getattr(self.envs, attr_name, None)):
            return [method for _ in self._get_indices(indices)]
        return self.env_method(attr_name, indices=indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        worlds = list(self._get_indices(indices))
        self.envs._assign(attr_name, worlds, [value] * len(worlds))

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        results = self.envs.call(method_name, *args, **kwargs)
        return [results[world] for world in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
