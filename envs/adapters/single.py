"""One world as a `gymnasium.Env`."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from ...native.util.arguments import whole_number
from ..mdp.task import Task
from .base import EnvBase
from .rendering import RENDER_MODES

WORLD = np.zeros(1, int)


class Env(EnvBase, gymnasium.Env[np.ndarray, np.ndarray]):  # pyright: ignore[reportIncompatibleVariableOverride]
    """It has no time limit, which `gymnasium.make` adds, and one world needs no thread of its own."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 30}  # noqa: RUF012

    def __init__(
        self, task: str | Task, render_mode: str | None = None, threads: int | None = None, **options: Any
    ) -> None:
        self.observation_space, self.action_space = self._open(task, options, render_mode, 1, threads)
        self._guarded = True

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """A wrapper asks without `force`, and would keep for itself an option that is not refused here."""
        self._check_assignment(name)
        return super().set_wrapper_attr(name, value, force=force)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=None if seed is None else whole_number("seed", seed, 0))
        is_new = self.np_random is not self._episodes.starts.generators[0]
        self._episodes.reset(WORLD, {0: (self.np_random, self.np_random_seed)} if is_new else None, options)
        return self._observe()[0], _of_one(self._episodes.start_info(WORLD))

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        step = self._episodes.step(self._checked(action))
        info = _of_one(self._episodes.info(step.table))
        return self._observe()[0], step.rewards.item(), step.terminated.item(), step.truncated.item(), info

    def render(self) -> Any:
        return self._renderer.draw([0])[0] if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self._close()

    def set_state(self, state: Mapping[str, Any]) -> np.ndarray:
        observation, starts = super().set_state(state)[0], self._episodes.starts
        self._np_random, self._np_random_seed = starts.generators[0], starts.seeds[0]
        return observation


def _of_one(info: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return {name: rows.item() if rows.ndim == 1 else rows[0] for name, rows in info.items()}
