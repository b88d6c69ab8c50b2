"""A batch whose sensors can be read by name."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..extension import SolverBatch
from ..model.description import RigDescription
from ..model.sensors import Sensor
from . import contacts, frames, joints, subtrees
from .snapshot import Snapshot

# Each gives (worlds, size), or what broadcasts to that.
READERS: dict[str, Callable[[Snapshot, Sensor], np.ndarray]] = {
    **frames.READERS,
    **joints.READERS,
    **subtrees.READERS,
    **contacts.READERS,
}
UNCUT = ("contact", "framequat", "ballquat", "framexaxis", "frameyaxis", "framezaxis")  # `cutoff` leaves these alone


def refusal(sensor: Sensor) -> str:
    """Why it cannot be read, or nothing."""
    if sensor.unreadable:
        reason = sensor.unreadable
    elif sensor.kind not in READERS:
        reason = "that kind is not supported"
    elif sensor.kind == "insidesite" and sensor.parameters[0]:
        reason = 'enclosed="true" is not supported'
    else:
        return ""
    return f"The {sensor.kind} sensor {sensor.name!r} cannot be read: {reason}."


def _changing(method: Callable[..., Any]) -> Callable[..., Any]:
    def forgetting(self: "SensedBatch", *arguments: Any, **options: Any) -> Any:
        if self._was_read:
            self._forget()
        return method(self, *arguments, **options)

    return forgetting


class SensedBatch(SolverBatch):
    """Keeps what its sensors have computed until a world changes."""

    def __init__(self, rig: RigDescription, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._rig, self._snapshot, self._was_read = rig, Snapshot(rig, self), False

    write_state = _changing(SolverBatch.write_state)
    write_parameters = _changing(SolverBatch.write_parameters)
    copy = _changing(SolverBatch.copy)
    step = _changing(SolverBatch.step)
    step_and_measure = _changing(SolverBatch.step_and_measure)
    profile = _changing(SolverBatch.profile)

    def dynamics(
        self, fields: tuple[str, ...], ctrl: ArrayLike | None = None, substeps: int = 0
    ) -> dict[str, np.ndarray]:
        if substeps:
            self._forget()
        return super().dynamics(fields, ctrl, substeps)

    def now(self) -> Snapshot:
        self._was_read = True
        return self._snapshot

    def _forget(self) -> None:
        self._snapshot.forget()
        self._was_read = False

    def sensor(self, name: str) -> np.ndarray:
        if not isinstance(name, str) or name not in self._sensors:
            known = f"It has: {', '.join(self._sensors)}." if self._sensors else "Its file declares none in <sensor>."
            raise ValueError(f"The rig has no sensor named {name!r}. {known}")
        sensor = self._sensors[name]
        if reason := refusal(sensor):
            raise ValueError(reason)
        result = np.empty((self.count, sensor.size), self.layouts.state.number)
        result[:] = READERS[sensor.kind](self.now(), sensor)
        return result.clip(-sensor.cutoff, sensor.cutoff) if sensor.cutoff and sensor.kind not in UNCUT else result

    @cached_property
    def _sensors(self) -> dict[str, Sensor]:
        return {sensor.name: sensor for sensor in self._rig.sensors}
