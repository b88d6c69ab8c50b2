"""All that follows the physics in a step: the task's variables, the terms, reports, terminations and blocks."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...native import Measurements, Simulator
from ..mdp.batch import FIELDS, Batch, Memory
from ..mdp.registry import Checked, call_changing
from ..mdp.task import BatchFunction
from ..util.tape import Tape
from .config import EnvConfig
from .observations import Values, observe


class Stage:
    """A function of a batch, recorded once. It returns named results, and may replace variables in the memory.

    What the `untraced` functions give is computed in numpy at each call, and is an input of the record.
    """

    def __init__(
        self,
        config: EnvConfig,
        example: Batch,
        untraced: list[Checked],
        function: Callable[[Batch, Values], Memory],
    ) -> None:
        self._untraced, self._read = untraced, list(example.memory)
        tape = Tape()
        traced: Any = [tape.load(index, values.shape[1:]) for index, values in enumerate(self._inputs(example))]
        before = dict(zip(self._read, traced[len(FIELDS) :], strict=False))
        known = dict(zip(untraced, traced[len(FIELDS) + len(before) :], strict=True))
        batch = Batch(config, Measurements(*traced[: len(FIELDS)]), dict(before))
        results = function(batch, functools.cache(lambda own: known[own] if own in known else own(batch)))
        changed = {name: values for name, values in batch.memory.items() if values is not before.get(name)}
        if deep := [name for name, values in changed.items() if len(values.shape) > 2]:
            raise ValueError(f"The variable {deep[0]!r} is traced, so it can have one or two axes, but it has more.")
        self._results, self._changed = list(results), list(changed)
        # Rows are what a network reads, and columns what the tape does.
        self._shapes = [
            (values.shape[1:], "C" if name in ("observations", "privileged") else "F")
            for name, values in (results | changed).items()
        ]
        self._program = tape.compile([*results.values(), *changed.values()])

    def __call__(self, batch: Batch) -> list[np.ndarray]:
        """The results, in order. The variables are replaced in the batch's memory."""
        memory, worlds = batch.memory, len(batch)
        outputs = [np.empty((worlds, *shape), np.float32, order) for shape, order in self._shapes]  # pyright: ignore
        self._program.run(outputs, self._inputs(batch), memory["key"], memory["steps"], batch.simulator)
        memory.update(zip(self._changed, outputs[len(self._results) :], strict=True))
        return outputs[: len(self._results)]

    def _inputs(self, batch: Batch) -> list[np.ndarray]:
        measured, memory = batch.measured, batch.memory
        inputs = [getattr(measured, name) for name in FIELDS] + [memory[name] for name in self._read]
        return inputs + [function(batch) for function in self._untraced]


class Evaluation:
    """What is traced runs as one program in C++. A user's own functions split it in two, and run between."""

    def __init__(self, config: EnvConfig, start: Batch) -> None:
        """`start` is an example, and gets the variables of an observation."""
        self._config = config
        reports, self._ends = {**config.reports, "diverged": diverged}, [*config.terminations.values(), diverged]
        self._numbers = [*config.terms.values(), *reports.values()]
        blocks = [*config.blocks.values(), *config.privileged.values()]
        self._start = Stage(config, start, _untraced(blocks), self._observe)
        self.observe_start(start)

        self.info_types: dict[str, type] = {f"reward_{name}": float for name in config.terms}
        self.info_types |= {name: type(own(start)[0].item()) for name, own in reports.items()}
        self._weights = np.vstack([config.weights, np.ones((len(reports), 1))])
        untraced = _untraced([*blocks, *self._numbers, *self._ends])
        is_whole = config.task.traced and not untraced
        self._first = None if is_whole else Stage(config, start, [], self._advance)
        self._last = Stage(config, start, untraced, self._advance_and_judge if is_whole else self._judge)

    def observe_start(self, batch: Batch) -> np.ndarray:
        """Also sets the variables that come with an observation."""
        return self._start(batch)[0]

    def __call__(
        self, simulator: Simulator, measured: Measurements, memory: Memory
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Updates `memory`. Returns a row for each of `info_types`, the terminations and the observations."""
        batch = Batch(self._config, measured, memory, simulator)
        if self._first:
            self._first(batch)
            if not self._config.task.traced:
                call_changing(batch.logic.post_physics_step, batch)
                batch = Batch(self._config, measured, memory, simulator)  # which has cached nothing
        rows, ended, observations = self._last(batch)
        return np.multiply(self._weights, rows.T, order="C"), ended > 0, observations

    def _advance(self, batch: Batch, _: Values) -> Memory:
        activation = batch.action_map.activations(batch.action, batch.activations)
        batch.memory.update(activation=activation, activation_change=activation - batch.activation)
        if self._config.task.traced:
            batch.logic.post_physics_step(batch)
        return {}

    def _judge(self, batch: Batch, value_of: Values) -> Memory:
        rows = np.stack([value_of(own) for own in self._numbers], axis=1)
        ended = functools.reduce(np.maximum, [abs(value_of(own)) for own in self._ends])
        return {"rows": rows, "ended": ended} | self._observe(batch, value_of)

    def _advance_and_judge(self, batch: Batch, value_of: Values) -> Memory:
        return self._advance(batch, value_of) | self._judge(batch, value_of)

    def _observe(self, batch: Batch, value_of: Values) -> Memory:
        observations, variables = observe(self._config, batch, value_of)
        batch.memory.update(variables)
        return {"observations": observations}


def diverged(batch: Batch) -> np.ndarray:
    return batch.diverged > 0


def _untraced(functions: list[BatchFunction]) -> list[Checked]:
    return list(dict.fromkeys(own for own in functions if isinstance(own, Checked)))
