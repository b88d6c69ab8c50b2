"""One control step of a task in many worlds: pushes, physics, rewards, terminations and observations."""

from typing import NamedTuple

import numpy as np
from gymnasium.error import ClosedEnvironmentError

from ...native import Measurements, Simulator
from ..mdp.batch import Batch, Memory
from ..mdp.events import apply_pushes
from ..mdp.randomisation import delayed
from ..mdp.registry import call_changing
from ..util.arrays import total
from .config import EnvConfig
from .evaluation import Evaluation

NEVER = 2**62


class Transition(NamedTuple):
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    table: np.ndarray  # (keys, worlds), for `Worlds.info`


class Worlds:
    """Worlds that step a task. A subclass starts them: it fills the simulator, `memory` and `observations`."""

    memory: Memory
    observations: np.ndarray
    info_types: dict[str, type]
    max_steps: int | None
    _simulator: Simulator | None

    @property
    def simulator(self) -> Simulator:
        if self._simulator is None:
            raise ClosedEnvironmentError("This environment is closed. Make a new one.")
        return self._simulator

    def close(self) -> None:
        self._simulator = None

    def advance(self, actions: np.ndarray) -> Transition:
        """Step every world, ended or not, with actions that have been checked. All that is returned is new."""
        raise NotImplementedError

    def info(self, table: np.ndarray) -> dict[str, np.ndarray]:
        """The table's rows by name, each of its own type."""
        info = dict(zip(self.info_types, table, strict=True))
        return info | {name: info[name].astype(kind) for name, kind in self.info_types.items() if kind is not float}


class TaskWorlds(Worlds):
    """Of a task that is declared as blocks and terms."""

    def __init__(self, config: EnvConfig, simulator: Simulator, evaluation: Evaluation, max_steps: int | None) -> None:
        self.config, self.max_steps, self._simulator = config, max_steps, simulator
        self._evaluation, self.info_types = evaluation, evaluation.info_types
        self._spans = np.tile(config.action_map.span, (simulator.num_worlds, 1))  # numpy broadcasts short rows slowly

    def advance(self, actions: np.ndarray) -> Transition:
        config, logic, memory, simulator = self.config, self.config.logic, self.memory, self.simulator
        if config.settings.push[1]:
            apply_pushes(config, simulator, memory)
        for event in config.task.events:
            call_changing(event, Batch(config, None, memory, simulator))
        memory["steps"] += 1
        truncated = (memory["steps"] >= (self.max_steps or NEVER)) | logic.pre_physics_step(memory)
        memory["action"] = actions
        measured = self._simulate(self._spans * actions + logic.control_centre(memory))
        table, terminated, self.observations = self._evaluation(simulator, measured, memory)
        return Transition(total(table[: len(config.terms)]), terminated, truncated, table)

    def _simulate(self, controls: np.ndarray) -> Measurements:
        memory, substeps = self.memory, self.config.substeps
        if "control_bias" in memory:
            controls -= memory["control_bias"]
        if "past_controls" not in memory:
            return self.simulator.step_and_measure(controls, substeps)
        controls, before, delay = delayed(controls, memory, substeps)
        return self.simulator.step_and_measure(controls, substeps, before=before, delay=delay)
