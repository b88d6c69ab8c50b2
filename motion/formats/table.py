"""Lines of numbers."""

import numpy as np

from ..joints import Array


def read_table(data: bytes, start: int, width: int) -> Array:
    """The (rows, width) numbers from byte `start` on. Blank lines are passed over."""
    lines = [line for line in data[start:].splitlines() if line.strip()]
    if not lines:
        return np.empty((0, width))
    table = np.loadtxt(lines, ndmin=2, comments=None)
    if table.shape[1] != width:
        raise ValueError(f"a frame has {table.shape[1]} numbers, but there are {width} channels.")
    return np.asfortranarray(table)
