"""One world as a `gymnasium.Env`."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from ..mdp.actions import checked_actions
from ..util.options import whole
from .base import EnvBase
from .rendering import RENDER_MODES

WORLD = np.zeros(1, int)


class Env(EnvBase, gymnasium.Env[np.ndarray, np.ndarray]):
    """It has no time limit, which `gymnasium.make` adds, and starts no threads, whatever `threads` says."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 30}  # noqa: RUF012

    def __init__(self, task: str, render_mode: str | None = None, threads: int | None = None, **options: Any) -> None:
        self.observation_space, self.action_space = self._open(task, 1, 1, None, render_mode, options)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=None if seed is None else whole(0)("seed", seed))
        is_new = self.np_random is not self._episodes.starts.generators[0]
        self._episodes.reset(WORLD, {0: (self.np_random, self.np_random_seed)} if is_new else None, options)
        self._show()
        return self._episodes.observations[0].copy(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated, table = self._episodes.step(checked_actions(action, (self.rig.nu,)))
        info = {name: row.item() for name, row in self._episodes.info(table).items()}
        self._show()
        observation = self._episodes.observations[0].copy()
        return observation, reward.item(), terminated.item(), truncated.item(), info

    def render(self) -> Any:
        return self._pictures.draw([0])[0] if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self._shut()

    def set_state(self, state: Mapping[str, Any]) -> np.ndarray:
        observation, starts = super().set_state(state)[0], self._episodes.starts
        self._np_random, self._np_random_seed = starts.generators[0], starts.seeds[0]
        return observation
