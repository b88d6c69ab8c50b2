"""Many worlds as a `gymnasium.vector.VectorEnv`."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ...native.util.arguments import whole_number
from ..core.episodes import Step
from ..mdp.task import Task
from .base import EnvBase
from .sub_envs import SubEnvs

Info = dict[str, Any]


class VectorEnv(EnvBase, gymnasium.vector.VectorEnv[np.ndarray, np.ndarray, np.ndarray]):  # pyright: ignore[reportIncompatibleVariableOverride]
    """Equal to a `SyncVectorEnv` of single environments, bit for bit."""

    def __init__(
        self,
        task: str | Task,
        num_envs: int = 1,
        threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        disable_env_checker: bool | None = None,
        **options: Any,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        limit = None if max_episode_steps in (None, -1) else whole_number("max_episode_steps", max_episode_steps, 1)
        spaces = self._open(task, options, render_mode, self.num_envs, threads, limit, self.autoreset_mode)
        self.single_observation_space, self.single_action_space = spaces
        self.observation_space, self.action_space = (batch_space(space, self.num_envs) for space in spaces)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self._user_attributes: dict[str, list[Any]] = {}
        self._guarded = True

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        options = dict(options or {})
        worlds = np.flatnonzero(checked_mask(options.pop("reset_mask", None), self.num_envs))
        seeds = world_seeds(seed, self.num_envs)
        generators = {world: seeding.np_random(seeds[world]) for world in worlds.tolist() if seeds[world] is not None}
        self._episodes.reset(worlds, generators, options)
        return self._observe(), self._with_start_info({}, worlds)

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        step = self._episodes.step(self._checked(actions))
        info = self._with_start_info(self._info(step.table, ~step.was_reset), step.was_reset.nonzero()[0])
        info |= self._final_info(step) if step.final_observations else {}
        return self._observe(), step.rewards, step.terminated, step.truncated, info

    def render(self) -> Any:
        return self.call("render")

    def close_extras(self, **kwargs: Any) -> None:
        self._close()

    @property
    def np_random(self) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        return tuple(self._episodes.starts.generators)

    @property
    def np_random_seed(self) -> Any:
        return tuple(self._episodes.starts.seeds)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """An attribute's value or a method's result, for each world."""
        return tuple(self._worlds().call(name, args, kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """A list or a tuple has a value for each world, and so may an array of `command` or `target_height`."""
        is_listed = isinstance(values, list | tuple)
        if is_listed and len(values) != self.num_envs:
            raise ValueError(
                f"There are {len(values)} values of {name} for {self.num_envs} worlds. A list or a tuple has one for "
                "each; anything else, such as an array, can be one for all."
            )
        self._worlds().set(name, values, one_each=is_listed)

    def _worlds(self, indices: Iterable[int] | None = None) -> SubEnvs:
        return SubEnvs(self, self._episodes, self._user_attributes, indices)

    def _final_info(self, step: Step) -> Info:
        observations, ended = np.empty(self.num_envs, object), step.was_reset
        for world, observation in step.final_observations.items():
            observations[world] = observation
        final = {"final_obs": observations, "final_info": self._info(step.table, ended)}
        return final | {"_final_obs": ended.copy(), "_final_info": ended.copy()}

    def _info(self, table: np.ndarray, mask: np.ndarray) -> Info:
        """As Gymnasium gathers the infos of the worlds in the mask."""
        if not mask.any():
            return {}
        masks = mask[None].repeat(len(table), axis=0)
        info = self._episodes.info(table * masks)
        return info | dict(zip(_mask_names(*info), masks, strict=False))  # an array has several rows

    def _with_start_info(self, info: Info, worlds: np.ndarray) -> Info:
        for name, rows in self._episodes.start_info(worlds).items() if worlds.size else ():
            if name not in info:
                info[name], info[f"_{name}"] = np.zeros((self.num_envs, *rows.shape[1:])), np.zeros(self.num_envs, bool)
            info[name][worlds], info[f"_{name}"][worlds] = rows, True
        return info


@cache
def _mask_names(*names: str) -> list[str]:
    return [f"_{name}" for name in names]


def checked_mask(given: Any, worlds: int) -> np.ndarray:
    mask = np.ones(worlds, bool) if given is None else np.asarray(given)
    if mask.shape != (worlds,) or mask.dtype != bool:
        raise ValueError(f"reset_mask is {mask.dtype} of shape {mask.shape}, but must be {worlds} booleans.")
    return mask


def world_seeds(seed: Any, worlds: int) -> list[int | None]:
    if seed is None:
        return [None] * worlds
    if not np.ndim(seed):
        return [*range(first := whole_number("seed", seed, 0), first + worlds)]
    if len(seed) != worlds:
        raise ValueError(f"There are {len(seed)} seeds for {worlds} worlds. Give one, or one for each.")
    return [None if own is None else whole_number("seed", own, 0) for own in seed]


def _autoreset_mode(given: AutoresetMode | str) -> AutoresetMode:
    modes = {mode.value.lower(): mode for mode in AutoresetMode}
    name = str(getattr(given, "value", given)).replace("_", "").replace("-", "").lower()
    if name not in modes:
        raise ValueError(f"autoreset_mode is {given!r}, but must be 'next_step', 'same_step' or 'disabled'.")
    return modes[name]
