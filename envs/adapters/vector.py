"""Many worlds as a `gymnasium.vector.VectorEnv`."""

from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ..mdp.actions import checked_actions
from ..util.options import whole
from .base import EnvBase

Info = dict[str, Any]
STEERABLE = ("command", "target_height")


class VectorEnv(EnvBase, gymnasium.vector.VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """Equal to a `SyncVectorEnv` of single environments, bit for bit."""

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        disable_env_checker: bool | None = None,
        **options: Any,
    ) -> None:
        self.num_envs = whole(1)("num_envs", num_envs)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        limit = None if max_episode_steps in (None, -1) else whole(1)("max_episode_steps", max_episode_steps)
        spaces = self._open(task, self.num_envs, threads, limit, render_mode, options)
        self.single_observation_space, self.single_action_space = spaces
        self.observation_space, self.action_space = (batch_space(space, self.num_envs) for space in spaces)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self._attributes: dict[str, list[Any]] = {}

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        options = dict(options or {})
        worlds = np.flatnonzero(checked_mask(options.pop("reset_mask", None), self.num_envs))
        seeds = world_seeds(seed, self.num_envs)
        generators = {world: seeding.np_random(seeds[world]) for world in worlds.tolist() if seeds[world] is not None}
        self._episodes.reset(worlds, generators, options)
        self._show()
        return self._episodes.observations.copy(), {}

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        episodes, mode = self._episodes, self.autoreset_mode
        actions = checked_actions(actions, (self.num_envs, self.rig.nu))
        restarting = episodes.finished
        if mode == AutoresetMode.DISABLED and restarting.any():
            raise ResetNeeded(
                f"World {restarting.argmax()} has ended, and autoreset is disabled. "
                'Call reset(options={"reset_mask": terminated | truncated}) first.'
            )
        rewards, terminated, truncated, table = episodes.step(actions)
        final: Info = {}
        if mode == AutoresetMode.SAME_STEP:
            restarting = episodes.finished.copy()
        worlds = np.flatnonzero(restarting)
        if worlds.size:
            if mode == AutoresetMode.SAME_STEP:
                final = self._final_info(table, restarting)
            else:
                rewards[worlds] = terminated[worlds] = truncated[worlds] = 0
            episodes.reset(worlds)
        self._show()
        return episodes.observations.copy(), rewards, terminated, truncated, self._info(table, ~restarting) | final

    def render(self) -> Any:
        frames = self._pictures.draw(range(self.num_envs)) if self.render_mode == "rgb_array" else None
        return tuple(frames or [None] * self.num_envs)

    def close_extras(self, **kwargs: Any) -> None:
        self._shut()

    @property
    def np_random(self) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        return tuple(self._episodes.starts.generators)

    @property
    def np_random_seed(self) -> Any:
        return tuple(self._episodes.starts.seeds)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """An attribute's value or a method's result, for each world. A method of the whole batch is called once."""
        if name in self._attributes:
            return tuple(value(*args, **kwargs) if callable(value) else value for value in self._attributes[name])
        if name in self._episodes.memory:
            return tuple(self._episodes.memory[name].copy())
        value: Any = getattr(self, f"single_{name}" if name.endswith("_space") and "single" not in name else name)
        result: Any = value(*args, **kwargs) if callable(value) else value
        return result if name in ("render", "np_random", "np_random_seed") else (result,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """A list or a tuple has a value for each world. Setting `command` or `target_height` steers the episodes."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"There are {len(values)} values of {name} for {self.num_envs} worlds. Give one for each.")
        self._assign(name, range(self.num_envs), values)

    def _assign(self, name: str, worlds: Iterable[int], values: Sequence[Any]) -> None:
        if name in STEERABLE:
            variable, rows = self._episodes.memory[name], np.asarray(values, np.float32)
            if rows.shape[1:] != variable.shape[1:] or not np.isfinite(rows).all():
                raise ValueError(f"A world's {name} must be finite and of shape {variable.shape[1:]}.")
            variable[list(worlds)] = rows
        elif name in self._episodes.memory or hasattr(self, name):
            raise ValueError(
                f"{name} is fixed when the environment is made. Only {' and '.join(STEERABLE)} can be set."
            )
        else:
            stored = self._attributes.setdefault(name, [None] * self.num_envs)
            for world, value in zip(worlds, values, strict=True):
                stored[world] = value

    def _final_info(self, table: np.ndarray, ended: np.ndarray) -> Info:
        observations = np.empty(self.num_envs, object)
        for world in np.flatnonzero(ended).tolist():
            observations[world] = self._episodes.observations[world].copy()
        final = {"final_obs": observations, "final_info": self._info(table, ended)}
        return final | {"_final_obs": ended.copy(), "_final_info": ended.copy()}

    def _info(self, table: np.ndarray, mask: np.ndarray) -> Info:
        """As Gymnasium gathers the infos of the worlds in the mask."""
        if not mask.any():
            return {}
        masks = mask[None].repeat(len(table), axis=0)
        info = self._episodes.info(table * masks)
        return info | {f"_{name}": row for name, row in zip(info, masks, strict=True)}


def checked_mask(given: Any, worlds: int) -> np.ndarray:
    mask = np.ones(worlds, bool) if given is None else np.asarray(given)
    if mask.shape != (worlds,) or mask.dtype != bool:
        raise ValueError(f"reset_mask is {mask.dtype} of shape {mask.shape}, but must be {worlds} booleans.")
    return mask


def world_seeds(seed: Any, worlds: int) -> list[int | None]:
    if seed is None:
        return [None] * worlds
    if not np.ndim(seed):
        return [*range(first := whole(0)("seed", seed), first + worlds)]
    if len(seed) != worlds:
        raise ValueError(f"There are {len(seed)} seeds for {worlds} worlds. Give one, or one for each.")
    return [None if own is None else whole(0)("seed", own) for own in seed]


def _autoreset_mode(given: AutoresetMode | str) -> AutoresetMode:
    modes = {mode.value.lower(): mode for mode in AutoresetMode}
    name = str(getattr(given, "value", given)).replace("_", "").replace("-", "").lower()
    if name not in modes:
        raise ValueError(f"autoreset_mode is {given!r}, but must be 'next_step', 'same_step' or 'disabled'.")
    return modes[name]
