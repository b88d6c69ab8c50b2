"""What the single and the vector environment have in common."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ...native import Rig, Simulator
from ..core.config import EnvConfig
from ..core.episodes import Episodes
from ..core.layout import Layout
from ..tasks import TASKS
from ..util.options import one_of
from .rendering import RENDER_MODES, EnvRenderer


class EnvBase:
    def _open(
        self, task: str, worlds: int, threads: int | None, limit: int | None, mode: str | None, options: dict[str, Any]
    ) -> tuple[Box, Box]:
        """Returns one world's observation and action spaces."""
        self.render_mode = one_of(None, *RENDER_MODES)("render_mode", mode)
        config = EnvConfig(TASKS[one_of(*TASKS)("task", task)], options)
        self._episodes = Episodes(config, worlds, threads, limit)
        self._pictures = EnvRenderer(self._episodes)
        self.metadata = {"render_modes": list(RENDER_MODES), "render_fps": round(1 / config.dt)}
        clamp = config.task.clamp
        return Box(-clamp, clamp, (self.layout.size,), np.float32), Box(-1, 1, (config.rig.nu,), np.float32)

    def _shut(self) -> None:
        self._pictures.close()
        self._episodes.close()

    def _show(self) -> None:
        if self.render_mode == "human":
            self._pictures.show()

    @property
    def layout(self) -> Layout:
        return self._episodes.layout

    @property
    def rig(self) -> Rig:
        """As it is simulated, with the chosen actuators."""
        return self._episodes.config.rig

    def rig_of(self, world: int = 0) -> Rig:
        """The body of a world's present episode. In Track, each clip has its own."""
        return self._episodes.config.logic.rig_of(self._episodes.memory, world)

    @property
    def dt(self) -> float:
        """The seconds in one step."""
        return self._episodes.config.dt

    @property
    def clips(self) -> list[str]:
        """The names of the clips that the task follows."""
        return list(self._episodes.config.logic.clips)

    @property
    def simulator(self) -> Simulator:
        """The worlds themselves. What is changed here lasts until the episode ends."""
        return self._episodes.simulator

    def get_state(self) -> dict[str, Any]:
        """All that is needed to continue exactly, here or in a new environment with the same options."""
        return self._episodes.get_state()

    def set_state(self, state: Mapping[str, Any]) -> np.ndarray:
        """Returns the observation that was current then."""
        self._episodes.set_state(state)
        return self._episodes.observations.copy()
