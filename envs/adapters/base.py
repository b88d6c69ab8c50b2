"""What the single and the vector environment have in common."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode

from ...native import Rig, Simulator
from ...native.util.arguments import choice
from ..core.config import EnvConfig
from ..core.layout import Layout
from ..core.mirror import Mirror, find_mirror
from ..core.task_episodes import TaskEpisodes
from ..dropins import DROP_INS
from ..dropins.config import DropInConfig
from ..dropins.episodes import DropInEpisodes
from ..mdp.actions import checked_actions
from ..mdp.task import Task
from ..tasks import TASKS, find_task
from .attributes import GuardedAttributes
from .rendering import RENDER_MODES, EnvRenderer


class EnvBase(GuardedAttributes):
    """Each of an episode's variables, such as `command`, can be read as an attribute."""

    action_space: Any

    def _open(
        self,
        task: Any,
        options: Mapping[str, Any],
        render_mode: str | None,
        worlds: int,
        threads: int | None,
        max_steps: int | None = None,
        autoreset: AutoresetMode | None = None,
    ) -> tuple[Box, Box]:
        """Returns one world's observation and action spaces."""
        self.render_mode = render_mode
        if isinstance(task, Task) or ":" in str(task) or choice("task", task, [*TASKS, *DROP_INS]) in TASKS:
            config, kind = EnvConfig(find_task(task), options), TaskEpisodes
        else:
            config, kind = DropInConfig(DROP_INS[task], options), DropInEpisodes
        self._episodes = kind(config, worlds, threads, max_steps, autoreset)
        self._renderer = EnvRenderer(self._episodes)
        self.metadata = {"render_modes": list(RENDER_MODES), "render_fps": round(1 / config.dt)}
        return self._episodes.spaces

    def _close(self) -> None:
        self._renderer.close()
        self._episodes.close()

    def _checked(self, actions: Any) -> np.ndarray:
        return checked_actions(actions, self.action_space.shape, self._episodes.clips_actions)

    def _observe(self) -> np.ndarray:
        """The caller's copy of the observations. This also updates the live page."""
        if self._render_mode == "human":
            self._renderer.show()
        return self._episodes.observations.copy()

    def _variables(self) -> Collection[str]:
        return self._episodes.memory

    def _constants(self) -> Collection[str]:
        return self._episodes.constants

    def _steer(self, name: str, values: Any) -> None:
        self._episodes.steer(name, np.arange(len(self._episodes.finished)), values)

    def __getattr__(self, name: str) -> Any:
        if self._guarded and name in self._constants():
            return self._episodes.constants[name]
        if not (self._guarded and name in self._variables()):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")
        values = self._episodes.memory[name].copy()
        values.flags.writeable = False  # a write into the copy would be lost
        return values if hasattr(self, "num_envs") else values[0]

    @property
    def render_mode(self) -> Any:
        return self._render_mode

    @render_mode.setter
    def render_mode(self, mode: Any) -> None:
        self._render_mode = choice("render_mode", mode, (None, *RENDER_MODES))

    @property
    def layout(self) -> Layout:
        return self._episodes.layout

    @cached_property
    def mirror(self) -> Mirror | None:
        """How left and right are exchanged in `actions` and `observations`. None if rig or task favours a side."""
        config = self._episodes.config
        return find_mirror(config) if isinstance(config, EnvConfig) else None

    @property
    def rig(self) -> Rig:
        """As it is simulated, with the chosen actuators."""
        return self._episodes.config.rig

    def rig_of(self, world: int = 0) -> Rig:
        """The body of a world's present episode. In Track, each clip has its own."""
        return self._episodes.rig_of(world)

    @property
    def dt(self) -> float:
        """The seconds in one step."""
        return self._episodes.config.dt

    @property
    def clips(self) -> list[str]:
        """The names of the clips that the task follows."""
        return list(self._episodes.clips)

    @property
    def simulator(self) -> Simulator:
        """The worlds themselves. What is changed here lasts until the episode ends."""
        return self._episodes.simulator

    @property
    def summary(self) -> str:
        """What was chosen for the robot, if anything was."""
        return self._episodes.config.summary

    def observe(self, group: str = "actor") -> np.ndarray:
        """The present observation of the "actor" or the "critic"."""
        episodes = self._episodes
        episodes.running_simulator()
        choice("group", group, ("actor", "critic") if self.layout.critic else ("actor",))
        rows = episodes.observations if group == "actor" else episodes.memory["privileged"]
        return rows.copy() if hasattr(self, "num_envs") else rows[0].copy()

    def get_state(self) -> dict[str, Any]:
        """All that is needed to continue exactly, here or in a new environment with the same options."""
        return self._episodes.get_state()

    def set_state(self, state: Mapping[str, Any]) -> np.ndarray:
        """Returns the observation that was current then."""
        self._episodes.set_state(state)
        return self._episodes.observations.copy()
