"""The batch core for a task that is declared as blocks and terms."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ...native import Rig
from ...native.util.arguments import rows_of
from ..engines import simulator_class
from ..mdp.batch import Batch
from ..mdp.registry import Checked
from .episodes import Episodes
from .evaluation import Evaluation
from .resets import ResetBuffer
from .stepping import TaskWorlds

LARGEST_COMMAND = 1e3  # m, m/s or rad/s


class TaskEpisodes(Episodes, TaskWorlds):
    def _build(self, worlds: int, threads: int | None) -> None:
        config = self.config
        simulator = simulator_class(config.settings.engine)(config.rig, worlds, config.physics_dt, threads)
        self.starts = self._buffer = starts = ResetBuffer(config, worlds)
        example = starts.example()
        self.layout, self.shared, self.clips = config.layout(example), config.logic.shared, config.logic.clips
        TaskWorlds.__init__(self, config, simulator, Evaluation(config, example), self.max_steps)
        self.memory = {name: values.copy("K") for name, values in example.memory.items()}
        starts.allocate(self._evaluation.observe_start, simulator)
        clamp = config.task.clamp
        self.spaces = Box(-clamp, clamp, (self.layout.size,), np.float32), Box(-1, 1, (config.rig.nu,), np.float32)

    def close(self) -> None:
        super().close()
        self._buffer.close()

    def _learn(self, ended: np.ndarray, failed: np.ndarray) -> None:
        self.config.logic.learn(self.memory, ended, failed)

    def rig_of(self, world: int) -> Rig:
        return self.config.logic.rig_of(self.memory, world) or self.config.rig

    def ghost(self) -> np.ndarray | None:
        return self.config.logic.ghost(self.memory)

    def steer(self, name: str, worlds: np.ndarray, values: Any) -> None:
        variable = self.memory[name]
        rows = rows_of(name, values, len(worlds), variable.shape[1:], LARGEST_COMMAND)
        if not self.begun:
            raise ValueError(f"{name} belongs to an episode, and reset() draws it anew. Set it after reset().")
        if name not in self._variables_read:
            raise ValueError(
                f"No block, term or termination of this {self.config.task.id} reads {name}, so it would change nothing."
            )
        variable[worlds] = rows

    @cached_property
    def _variables_read(self) -> set[str]:
        """No built-in function branches on a value, so one call shows what it reads. A user's own may read any."""
        config, memory = self.config, _WatchedMemory(self.memory)
        chosen = (*config.groups, config.terms, config.terminations, config.reports)
        functions = [function for group in chosen for function in group.values()]
        if not config.task.traced or any(isinstance(function, Checked) for function in functions):
            return set(memory)
        batch = Batch(config, self.simulator.measure(), memory)
        with np.errstate(all="ignore"):  # a world may have diverged
            for function in functions:
                function(batch)
        return memory.read


class _WatchedMemory(dict[str, np.ndarray]):
    def __init__(self, memory: Mapping[str, np.ndarray]) -> None:
        super().__init__(memory)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> np.ndarray:
        self.read.add(name)
        return super().__getitem__(name)
