"""The state after every physics step within a control step.

A servo's torque jumps when its target does, and has decayed by the control step's end. Samples taken only there would
miss its peaks and much of its work.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...native import Simulator
from ...native.extension import Delay, SolverBatch


class Trace(NamedTuple):
    """Each is (worlds, steps, size)."""

    qpos: np.ndarray
    qvel: np.ndarray
    actuator_force: np.ndarray


def traced(simulator: Simulator) -> Any:
    """The simulator's batch, whose `trace` is from now on that of the last call that stepped. No result changes."""
    batch: Any = simulator.batch
    if not hasattr(batch, "trace"):
        simulator.batch = batch = TracingBatch(batch)  # pyright: ignore[reportAttributeAccessIssue]
    return batch


class TracingBatch:
    """Stands in for a `SolverBatch`, and takes its steps one at a time."""

    trace: Trace | None = None

    def __init__(self, batch: SolverBatch) -> None:
        self._batch = batch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def step(self, ctrl: ArrayLike, substeps: int, delay: Delay = None) -> None:
        self._each(substeps, lambda step: self._batch.step(ctrl, 1, delay and (delay[0], 1 * (delay[1] > step))))

    def step_and_measure(self, ctrl: ArrayLike, substeps: int, delay: Delay = None) -> dict[str, np.ndarray]:
        self.step(ctrl, substeps, delay)
        return self._batch.measure()

    def dynamics(self, fields: tuple[str, ...], ctrl: Any = None, substeps: int = 0) -> dict[str, np.ndarray]:
        if not substeps:
            return self._batch.dynamics(fields, ctrl)
        return self._each(substeps, lambda _: self._batch.dynamics(fields, ctrl, 1))

    def _each(self, substeps: int, advance: Any) -> Any:
        """Returns what the last step did."""
        batch, rows, result = self._batch, [], None
        for step in range(substeps):
            result = advance(step)
            rows.append([batch.read_state(batch.all, name) for name in Trace._fields])
        self.trace = Trace(*(np.stack(own, axis=1) for own in zip(*rows, strict=True)))
        return result
