"""Finding the blocks, terms and terminations that were asked for, and checking what a user's own return."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .batch import Batch
from .imports import import_function
from .task import BatchFunction


def choose(kind: str, wanted: Iterable[Any], offered: Iterable[BatchFunction]) -> dict[str, BatchFunction]:
    """Each is the name of one on offer, a function of a `Batch`, or "module:function"."""
    known = {entry.__name__: entry for entry in offered}
    chosen: dict[str, BatchFunction] = {}
    for item in wanted:
        if isinstance(item, str) and item in known:
            name, entry = item, known[item]
        elif callable(function := import_function(item) if isinstance(item, str) and ":" in item else item):
            name = getattr(function, "__name__", type(function).__name__).strip("<>")
            entry = Checked(kind, name, function)
        else:
            raise ValueError(
                f"There is no {kind} {item!r}. Give a function of the batch, or one of: {', '.join(known)}."
            )
        if name in chosen:
            raise ValueError(f"Two {kind}s are named {name!r}. List each once, and give each function its own name.")
        chosen[name] = entry
    return chosen


@dataclass(frozen=True)
class Checked:
    kind: str
    name: str
    function: Any

    @property
    def sensed(self) -> bool:
        return getattr(self.function, "sensed", True)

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
