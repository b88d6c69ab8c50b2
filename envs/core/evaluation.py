"""All that follows the physics in a step: the task's variables, the terms, reports, terminations and blocks."""

import functools
from typing import Any

import numpy as np

from ...native import Measurements, Simulator
from ..mdp.batch import FIELDS, Batch, Memory
from ..mdp.registry import Checked
from ..util import rng
from ..util.tape import Tape
from .config import EnvConfig
from .layout import Layout


class Evaluation:
    """The built-in blocks and terms run as one recorded program, and then a user's own as they are."""

    def __init__(self, config: EnvConfig, example: Batch, layout: Layout) -> None:
        self._config, self._size, self._variables = config, layout.size, list(example.memory)
        reports, terminations = (*config.task.reports, diverged), (*config.terminations.values(), diverged)
        self.info_types: dict[str, type] = {f"reward_{name}": float for name in config.terms}
        self.info_types |= {own.__name__: type(own(example)[0].item()) for own in reports}
        self._weights = np.vstack([config.weights, np.ones((len(reports), 1))])
        numbers = [*config.terms.values(), *reports]
        self._own_terms = [(row, own) for row, own in enumerate(numbers) if isinstance(own, Checked)]
        self._own_blocks = [(layout[own.name], own) for own in config.blocks.values() if isinstance(own, Checked)]
        self._own_terminations = [own for own in terminations if isinstance(own, Checked)]
        self._noise = np.zeros(layout.size, np.float32)  # each number's deviation
        for name, block in config.blocks.items():
            self._noise[layout[name]] = config.settings.observation_noise * getattr(block, "sensed", True)

        tape, inputs = Tape(), self._inputs(example.measured, example.memory)
        traced: Any = [tape.load(index, values.shape[1:]) for index, values in enumerate(inputs)]
        before = dict(zip(self._variables, traced[len(FIELDS) :], strict=True))
        measured = Measurements(*traced[: len(FIELDS)])
        self._start_program = tape.compile([self._trace_blocks(Batch(config, measured, before), layout)])
        batch = Batch(config, measured, dict(before))
        _advance(batch)
        self._updated = [name for name in self._variables if batch.memory[name] is not before[name]]
        rows = [np.zeros(1) if isinstance(own, Checked) else own(batch) for own in numbers]
        rows.append(functools.reduce(np.maximum, [own(batch) for own in terminations if not isinstance(own, Checked)]))
        updates = [batch.memory[name] for name in self._updated]
        self._program = tape.compile([np.concatenate(rows), self._trace_blocks(batch, layout), *updates])

    def _trace_blocks(self, batch: Batch, layout: Layout) -> np.ndarray:
        columns = [
            np.zeros((1, place.stop - place.start)) if isinstance(own, Checked) else own(batch)
            for own, place in zip(self._config.blocks.values(), layout.values(), strict=True)
        ]
        return np.concatenate(columns, axis=1)

    def observe_start(self, batch: Batch) -> np.ndarray:
        observations = np.empty((len(batch), self._size), np.float32)
        self._start_program.run([observations], self._inputs(batch.measured, batch.memory), len(batch))
        return self._complete(observations, batch)

    def __call__(
        self, simulator: Simulator, measured: Measurements, memory: Memory
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Updates `memory`. Returns a row for each of `info_types`, the terminations and the observations."""
        worlds = len(measured.qpos)
        rows = np.empty((len(self._weights) + 1, worlds), np.float32)
        observations = np.empty((worlds, self._size), np.float32)
        updates = [np.empty_like(memory[name]) for name in self._updated]
        self._program.run([rows.T, observations, *updates], self._inputs(measured, memory), worlds, simulator)
        memory.update(zip(self._updated, updates, strict=True))
        terminated, batch = rows[-1] > 0, Batch(self._config, measured, memory)
        for row, term in self._own_terms:
            rows[row] = term(batch)
        for termination in self._own_terminations:
            terminated |= termination(batch) != 0
        return self._weights * rows[:-1], terminated, self._complete(observations, batch)

    def _complete(self, observations: np.ndarray, batch: Batch) -> np.ndarray:
        """Adds a user's blocks and the noise, and clamps."""
        for place, block in self._own_blocks:
            observations[:, place] = block(batch)
        if self._config.settings.observation_noise:
            observations += self._noise * rng.normal(batch.key, batch.steps, rng.Purpose.NOISE, self._size).T
        return observations.clip(-self._config.task.clamp, self._config.task.clamp, out=observations)

    def _inputs(self, measured: Measurements, memory: Memory) -> list[np.ndarray]:
        return [getattr(measured, name) for name in FIELDS] + [memory[name] for name in self._variables]


def diverged(batch: Batch) -> np.ndarray:
    return batch.diverged > 0


def _advance(batch: Batch) -> None:
    activation = batch.action_map.activations(batch.action, batch.activations)
    batch.memory.update(activation=activation, activation_change=activation - batch.activation)
    batch.logic.post_physics_step(batch)
