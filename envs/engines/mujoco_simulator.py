"""A `Simulator` that MuJoCo steps."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ...native import Rig, Simulator
from .mujoco_batch import MujocoBatch
from .mujoco_model import translate


class MujocoSimulator(Simulator):
    """Its rows of state are a `Simulator`'s, so that worlds pass between the two.

    Steps, contact forces and sensors are MuJoCo's, in double precision; `precision` is that of the state between calls.
    `notes` has a sentence for each thing in the rig that MuJoCo has no twin of.
    """

    def __init__(
        self,
        rig: Rig,
        num_worlds: int,
        dt: float | None = None,
        threads: int | None = None,
        precision: Literal["float32", "float64"] = "float32",
    ) -> None:
        super().__init__(rig, num_worlds, dt, threads, precision)
        self.use_file(None)

    def use_file(self, file: Path | None) -> None:
        """Collide the whole meshes of the file that the rig came from, in place of their simplified hulls."""
        translation, state = translate(self.rig, self.dt, file), self.get_state()
        threads = min(self.threads, self.num_worlds)
        self.batch = self._mujoco = MujocoBatch(self.batch, self._parameters, threads, translation)
        self._file, self.notes = file, translation.notes
        self.set_state(state)

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.rig, self.num_worlds, self.dt, self.threads, self._dtype.name
        return type(self), arguments, (self._file, self.get_state())

    def __setstate__(self, state: tuple[Path | None, np.ndarray]) -> None:
        self.use_file(state[0])
        self.set_state(state[1])

    def sensor(self, name: str) -> np.ndarray:
        super().sensor(name)  # refuses what the rig cannot read
        return self._mujoco.sensor(name)

    def profile(self, ctrl: ArrayLike, substeps: int = 1) -> dict[str, float]:
        raise ValueError('profile times the phases of Surefoot\'s solver. Use engine="surefoot".')
