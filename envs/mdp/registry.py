"""Finding the blocks, terms and terminations that were asked for, and checking what a user's own return."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .batch import Batch
from .imports import import_function
from .task import BatchFunction, name_of


def on_offer(kind: str, functions: Iterable[BatchFunction], traced: bool) -> dict[str, BatchFunction]:
    named = {name_of(own): own for own in functions}
    return {
        name: own if traced and getattr(own, "traced", True) else Checked(kind, name, own)
        for name, own in named.items()
    }


def choose(kind: str, wanted: Iterable[Any], known: Mapping[str, BatchFunction]) -> dict[str, BatchFunction]:
    """Each is the name of one that is known, a function of a `Batch`, or "module:function"."""
    chosen: dict[str, BatchFunction] = {}
    for item in wanted:
        if isinstance(item, str) and item in known:
            name, entry = item, known[item]
        elif callable(function := import_function(item) if isinstance(item, str) and ":" in item else item):
            name = name_of(function)
            entry = Checked(kind, name, function)
        else:
            raise ValueError(
                f"There is no {kind} {item!r}. Give a function of the batch, or one of: {', '.join(known)}."
            )
        if name in chosen:
            raise ValueError(f"Two {kind}s are named {name!r}. List each once, and give each function its own name.")
        chosen[name] = entry
    return chosen


@dataclass(frozen=True, eq=False)
class Checked:
    """A function that is not traced."""

    kind: str
    name: str
    function: Any

    def __getattr__(self, mark: str) -> Any:
        if mark not in ("sensed", "sensor_noise", "sensor_scale", "mirror"):
            raise AttributeError(mark)
        return getattr(self.function, mark)

    def __call__(self, batch: Batch) -> np.ndarray:
        values, worlds = np.asarray(self.function(batch)), len(batch)
        is_block = self.kind == "block"
        if values.dtype.kind not in "fiub" or (values.shape[:1] if is_block else values.shape) != (worlds,):
            wanted = f"({worlds}, ...)" if is_block else f"({worlds},)"
            raise ValueError(
                f"The {self.kind} {self.name!r} gave {values.dtype} of shape {values.shape}, "
                f"but {worlds} worlds need numbers of shape {wanted}."
            )
        if not np.isfinite(values).all():
            raise ValueError(f"The {self.kind} {self.name!r} gave NaN or infinity, but must give finite numbers.")
        return values.reshape(worlds, -1) if is_block else values


def call_changing(function: Callable[[Batch], None], batch: Batch) -> None:
    """Calls one that may replace variables. Each keeps its shape and type, and shares its numbers with no other."""
    memory, before = batch.memory, dict(batch.memory)
    function(batch)
    for name, values in memory.items():
        if values is not (old := before.get(name)):
            if old is None or np.shape(values) != old.shape:
                wanted = "no start has it" if old is None else f"it starts with shape {old.shape}"
                raise ValueError(
                    f"{name_of(function)} gave the variable {name!r} shape {np.shape(values)}, but {wanted}."
                )
            if not np.can_cast(np.asarray(values).dtype, old.dtype, "same_kind"):
                raise ValueError(
                    f"{name_of(function)} gave the variable {name!r} numbers that {old.dtype} cannot hold."
                )
            memory[name] = np.array(values, old.dtype)
