"""One world in a person's hands: its command, how it really moves, and the pushes on it."""

from typing import Any

import numpy as np

from ...native import Measurements
from ..core.resets import initial_memory
from ..core.task_episodes import TaskEpisodes
from ..mdp.batch import FIELDS, Batch
from ..mdp.events import PUSH_SECONDS
from ..util.rng import episode_keys

DRAWN_STARTS = 16384  # enough to find a range's ends to two decimals


class Steering:
    """`ranges` is (2, 3): the least and the greatest command that the task draws. Without a command it is None."""

    def __init__(self, envs: Any) -> None:
        self._episodes = episodes = envs.unwrapped._episodes
        self._pushing = 0
        self.ranges: np.ndarray | None = None
        if isinstance(episodes, TaskEpisodes) and "command" in episodes._variables_read:
            drawn = self._drawn_commands()
            if drawn.shape[1:] == (3,) and drawn.any():
                self.ranges = np.array([drawn.min(axis=0), drawn.max(axis=0)], float).round(2) + 0.0

    def _drawn_commands(self) -> np.ndarray:
        """Those of many starts, each of which is taken to be measured as this world is."""
        config, measured = self._episodes.config, self._episodes.simulator.measure()
        draws = np.random.default_rng(0).random((DRAWN_STARTS, config.logic.draws))
        memory = initial_memory(config, episode_keys(draws)) | config.logic.start(draws).memory
        copies = (np.broadcast_to(own := getattr(measured, name), (len(draws), *own.shape[1:])) for name in FIELDS)
        config.logic.begin(Batch(config, Measurements(*copies), memory))
        return memory["command"]

    def hold(self, command: np.ndarray) -> np.ndarray:
        """Put this command in place of any that the task has drawn. Returns the observations, which have it too."""
        episodes, memory = self._episodes, self._episodes.memory
        if (memory["command"] != command.astype(memory["command"].dtype)).any():
            episodes.steer("command", np.arange(1), command)
            as_first = episodes._evaluation.observe_start(batch := self.batch())
            earlier = episodes.layout.get("history")
            if earlier and memory["steps"][0]:
                as_first[:, earlier] = episodes.observations[:, earlier]
            if earlier:
                batch.memory["history"] = as_first[:, : earlier.stop - earlier.start].copy("F")
            episodes.observations = as_first
            memory.update(batch.memory)
        return episodes.observations.copy()

    def batch(self) -> Batch:
        episodes = self._episodes
        return Batch(episodes.config, episodes.simulator.measure(), dict(episodes.memory), episodes.simulator)

    def push(self, velocity: np.ndarray) -> None:
        """Give the body this much more velocity, through a force on its root that lasts as a task's pushes do."""
        config = self._episodes.config
        self._pushing = max(1, round(PUSH_SECONDS / config.dt))
        forces = np.zeros((1, len(config.rig.bodies), 3))
        forces[0, 0] = velocity * config.rig.mass / (self._pushing * config.dt)
        self._episodes.simulator.set_pushes(forces)

    def after_step(self) -> np.ndarray:
        """Returns the forces (bodies, 3) that pushed during the step, and ends a push whose time is up."""
        simulator = self._episodes.simulator
        forces = np.zeros((len(self._episodes.config.rig.bodies), 3))
        if simulator.batch.varied:
            record = simulator.batch.layouts.parameters.record["push"].base
            forces[:] = simulator.batch.read_parameters(np.arange(1), "push").view(record)["linear"][0]
        if self._pushing == 1:
            simulator.set_pushes()
        self._pushing = max(0, self._pushing - 1)
        return forces
