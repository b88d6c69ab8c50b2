"""How a changed clip goes back into the arrays that it was read from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ..body.checks import as_array
from ..body.joints import Array


class Change(NamedTuple):
    """In the file's own units and axes. A skeleton's values are in each parent's frame, and points' in the world's."""

    rows: np.ndarray  # the frames' numbers in the source
    moves: Array  # (rows, joints, 3): how far each joint or point moves
    rotations: Array  # (rows, joints, 4): a skeleton's new rotations, or how the body turns at each point


Store = Callable[[Change], None]
"""Writes in place, and so needs a source whose arrays are writable and float64: a reader's are then views of them."""


def moving(points: Array) -> Store:
    """The store of (frames, joints, 3) positions."""

    def store(change: Change) -> None:
        points[change.rows] += change.moves

    return store


@contextmanager
def editing(source: Any, *shape: int) -> Iterator[Array]:
    """An array, or a list of them, as one array of this shape. What is done to that is done to the source."""
    values = as_array(source).reshape(shape)
    yield values
    _assign(source, values)


def _assign(target: Any, values: Array) -> None:
    if isinstance(target, np.ndarray):
        target[...] = values.reshape(target.shape)
    else:
        for item, own in zip(target, values.reshape(len(target), -1), strict=True):
            _assign(item, own)
