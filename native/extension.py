"""The one module that talks to the C++ extension. It is internal: arguments are checked by its callers.

The extension states the layout of every table as a numpy structured type, so nothing here counts columns.
"""

import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _search, _tape
from . import _fitting as fitting
from ._core import MoveController, MovePerformer, MoveSearch
from ._numbers import read_rows

__all__ = [
    "GEOMETRY",
    "GEOM_KINDS",
    "INTEGRATORS",
    "JOINT_KINDS",
    "PRECISIONS",
    "SEARCHES",
    "TAPE_OPERATIONS",
    "Delay",
    "Layouts",
    "MoveController",
    "MovePerformer",
    "MoveSearch",
    "SolverBatch",
    "Tables",
    "copy_rows",
    "fitting",
    "instruction_set",
    "instruction_sets",
    "layouts_of",
    "learning",
    "rasteriser",
    "read_rows",
    "record_types",
    "run_tape",
]

Tables = dict[str, np.ndarray]
Delay = tuple[ArrayLike, np.ndarray] | None  # earlier controls, and for how many substeps each world keeps them

JOINT_KINDS, GEOM_KINDS, TAPE_OPERATIONS = _core.joint_kinds, _core.geom_kinds, _tape.operations
INTEGRATORS = _core.integrators
GEOMETRY = _core.geometry
PRECISIONS = {"float32": _core.Batch32, "float64": _core.Batch64}
SEARCHES = {"float32": _search.Search32, "float64": _search.Search64}
instruction_sets, copy_rows = _core.instruction_sets, _tape.copy_rows


def instruction_set() -> str:
    """The widest that this processor has, unless the environment variable SUREFOOT_SIMD names another."""
    available = instruction_sets()
    name = os.environ.get("SUREFOOT_SIMD", "").lower() or available[0]
    if name not in available:
        raise ValueError(f"SUREFOOT_SIMD is {name!r}, but this processor has: {', '.join(available)}.")
    return name


def rasteriser() -> Any:
    """The renderer's module, which only a program that draws loads."""
    from . import _raster

    return _raster


def learning() -> Any:
    """The trainer's module, which only a program that trains loads."""
    from . import _learning

    return _learning


def record_types(precision: str) -> Mapping[str, np.dtype]:
    """The type of each of the model's tables."""
    return PRECISIONS[precision].record_types


class RowLayout:
    """A row of numbers that a structured type divides into named fields."""

    def __init__(self, record: np.dtype, precision: str) -> None:
        self.record, self.number = record, np.dtype(precision)
        self.size = record.itemsize // self.number.itemsize
        self.columns: dict[str, slice] = {}
        self._views: list[tuple[str, Any, tuple[int, ...]]] = []  # each with its shape, if indexing does not give that
        for name, (field, offset, *_) in (record.fields or {}).items():
            self.columns[name] = slice(
                offset // self.number.itemsize, (offset + field.itemsize) // self.number.itemsize
            )
            own = self.columns[name] if field.shape else self.columns[name].start
            self._views.append((name, (slice(None), own), field.shape if len(field.shape) > 1 else ()))

    def split(self, table: np.ndarray, worlds: int) -> dict[str, np.ndarray]:
        """Views, with the worlds first, of an output table, which has them last."""
        rows = table.T[:worlds]
        return {
            name: rows[index].reshape(worlds, *shape) if shape else rows[index] for name, index, shape in self._views
        }


class Layouts(NamedTuple):
    state: RowLayout
    parameters: RowLayout
    measurements: RowLayout
    overlaps: RowLayout
    dynamics: RowLayout


def layouts_of(tables: Tables, precision: str) -> Layouts:
    records = PRECISIONS[precision].layouts(tables)
    return Layouts(**{name: RowLayout(record, precision) for name, record in records.items()})


class SolverBatch:
    """The worlds of one compiled model. `worlds` is always an array of indices."""

    def __init__(self, tables: Tables, layouts: Layouts, parameters: np.ndarray, count: int, threads: int) -> None:
        """Every world starts with these `parameters`, one record, and a state of zeros."""
        self.tables, self.layouts, self.count, self.all = tables, layouts, count, np.arange(count)
        self.revision = 0  # counts the calls that may have changed a world
        number = layouts.state.number
        self._core = PRECISIONS[number.name](
            tables, parameters.reshape(1).view(number), count, threads, instruction_set()
        )

    @property
    def varied(self) -> bool:
        """Whether the worlds have parameters of their own."""
        return self._core.varied

    def read_state(self, worlds: np.ndarray, field: str | None = None) -> np.ndarray:
        own = self.layouts.state.columns[field] if field else slice(0, self.layouts.state.size)
        return self._core.read(True, own.start, own.stop - own.start, worlds)

    def write_state(self, worlds: np.ndarray, rows: np.ndarray) -> None:
        """A state begins with `qpos`, `qvel` and the activations. What the rows leave out becomes zero."""
        self.revision += 1
        self._core.write(True, 0, self.layouts.state.size, worlds, rows)

    def write_qpos(self, worlds: np.ndarray, rows: np.ndarray) -> None:
        """The rest of the state stays."""
        self.revision += 1
        self._core.write(True, 0, rows.shape[1], worlds, rows)

    def clear_state(self, worlds: np.ndarray, field: str) -> None:
        own = self.layouts.state.columns[field]
        self.revision += 1
        self._core.write(True, own.start, own.stop - own.start, worlds, np.zeros((len(worlds), 0)))

    def read_parameters(self, worlds: np.ndarray, field: str | None = None) -> np.ndarray:
        own = self.layouts.parameters.columns[field] if field else slice(0, self.layouts.parameters.size)
        return self._core.read(False, own.start, own.stop - own.start, worlds)

    def write_parameters(self, worlds: np.ndarray, values: np.ndarray, field: str | None = None, item: int = 0) -> None:
        """Whole rows, or records of one field from its `item` on. `values` has a row for each world."""
        layout = self.layouts.parameters
        rows = values.view(layout.number) if values.dtype.names else values
        rows = rows.reshape(len(worlds), -1 if len(worlds) else 0)
        first = (
            layout.columns[field].start + item * layout.record[field].base.itemsize // layout.number.itemsize
            if field
            else 0
        )
        self.revision += 1
        self._core.write(False, first, rows.shape[1], worlds, rows)
        self._core.pushed |= field == "push" if field else bool(rows[:, layout.columns["push"]].any())

    def copy(self, sources: np.ndarray, targets: np.ndarray) -> None:
        """No target may also be a source."""
        self.revision += 1
        self._core.copy(sources, targets)

    def step(self, ctrl: ArrayLike, substeps: int, delay: Delay = None) -> None:
        self.revision += 1
        self._core.step(ctrl, substeps, False, delay)

    def step_and_measure(self, ctrl: ArrayLike, substeps: int, delay: Delay = None) -> dict[str, np.ndarray]:
        self.revision += 1
        return self.layouts.measurements.split(self._core.step(ctrl, substeps, True, delay), self.count)

    def measure(self, count: int | None = None) -> dict[str, np.ndarray]:
        """Of the first `count` worlds, or of all."""
        count = self.count if count is None else count
        return self.layouts.measurements.split(self._core.measure(count), count)

    def dynamics(
        self, fields: tuple[str, ...], ctrl: ArrayLike | None = None, substeps: int = 0
    ) -> dict[str, np.ndarray]:
        """Fields of MuJoCo's mjData, of those in `layouts.dynamics`: as `mj_forward` would give them now.

        With `substeps` it steps, and gives them as `mj_step` leaves them: `qpos` and `qvel` are new, and the rest is
        of the last step's last forward pass.
        """
        mask, layout = _choose_fields(self.layouts.dynamics, fields)
        self.revision += substeps > 0
        return layout.split(self._core.dynamics(mask, ctrl, substeps), self.count)

    def overlaps(self) -> dict[str, np.ndarray]:
        return self.layouts.overlaps.split(self._core.overlaps(), self.count)

    def ground_heights(self, points: np.ndarray) -> np.ndarray:
        """(worlds, count), for points of shape (worlds, count, 3)."""
        return self._core.ground_heights(points)

    def accelerations(self, ctrl: ArrayLike) -> np.ndarray:
        return self._core.accelerations(ctrl).T[: self.count]

    def axes(self, count: int) -> np.ndarray:
        """(count, 6, nv): each joint speed's twist, about the root."""
        return self._core.axes()[:, :count].reshape(-1, 6, count).transpose(2, 1, 0)

    def profile(self, ctrl: ArrayLike, substeps: int) -> dict[str, float]:
        self.revision += 1
        return self._core.profile(ctrl, substeps)

    def capsule(self) -> Any:
        """For the search, which runs in these worlds and leaves them in any state."""
        self.revision += 1
        return self._core.capsule()

    def share_threads(self, other: "SolverBatch") -> None:
        """From now on it runs on the other's threads. The two must never be in use at once."""
        self._core.share_threads(other._core)

    def thread_pool(self) -> Any:
        return self._core.pool()


@lru_cache(64)
def _choose_fields(whole: RowLayout, fields: tuple[str, ...]) -> tuple[int, RowLayout]:
    names = list(whole.columns)
    record = np.dtype([(name, whole.record[name]) for name in names if name in fields])
    return sum(1 << names.index(name) for name in set(fields)), RowLayout(record, whole.number.name)


def run_tape(
    program: np.ndarray,
    registers: int,
    arrays: list[np.ndarray],
    keys: np.ndarray,
    steps: np.ndarray,
    host: SolverBatch | None,
) -> None:
    """Runs recorded arithmetic for every world, on the threads of `host`. Its random numbers follow from the rest."""
    _tape.run(program, registers, arrays, keys, steps, host and host.thread_pool())
