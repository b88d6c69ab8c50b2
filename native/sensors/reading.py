"""Reading a batch's sensors by name."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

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


class Sensors:
    """Keeps what they have computed until a world changes."""

    def __init__(self, rig: RigDescription, batch: SolverBatch) -> None:
        self._rig, self._batch = rig, batch
        self._snapshot, self._revision = Snapshot(rig, batch), batch.revision

    def now(self) -> Snapshot:
        if self._revision != self._batch.revision:
            self._snapshot.forget()
            self._revision = self._batch.revision
        return self._snapshot

    def read(self, name: str) -> np.ndarray:
        if not isinstance(name, str) or name not in self._sensors:
            known = f"It has: {', '.join(self._sensors)}." if self._sensors else "Its file declares none in <sensor>."
            raise ValueError(f"The rig has no sensor named {name!r}. {known}")
        sensor = self._sensors[name]
        if reason := refusal(sensor):
            raise ValueError(reason)
        result = np.empty((self._batch.count, sensor.size), self._batch.layouts.state.number)
        result[:] = READERS[sensor.kind](self.now(), sensor)
        return result.clip(-sensor.cutoff, sensor.cutoff) if sensor.cutoff and sensor.kind not in UNCUT else result

    @cached_property
    def _sensors(self) -> dict[str, Sensor]:
        return {sensor.name: sensor for sensor in self._rig.sensors}
