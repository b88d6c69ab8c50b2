"""Checks of what callers pass. Each returns the value, or says what came and what was wanted."""

import math
import numbers
from collections.abc import Collection
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

Choice = TypeVar("Choice")
LARGEST = 3e38  # that single precision holds


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if not isinstance(value, int | numbers.Integral) or not least <= int(value) <= most:
        bounds = f"from {least} to {most}" if most < math.inf else f"of at least {least}"
        raise ValueError(f"{name} is {value!r}, but must be a whole number {bounds}.")
    return int(value)


def real_number(name: str, value: Any, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not least <= float(value) <= most:
        raise ValueError(f"{name} is {value!r}, but must be a number from {least:g} to {most:g}.")
    return float(value)


def choice(name: str, value: Any, choices: Collection[Choice]) -> Choice:
    if value not in list(choices):
        raise ValueError(f"{name} is {value!r}, but must be {' or '.join(map(repr, choices))}.")
    return value


def rows_of(name: str, values: ArrayLike, worlds: int, shape: tuple[int, ...], largest: float = LARGEST) -> np.ndarray:
    """Finite numbers of this shape for each world, from a row for each or one for all."""
    array, wanted = np.asarray(values), (worlds, *shape)
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must be an array of numbers, of shape {wanted}.")
    if array.shape not in (wanted, shape, (1, *shape)):
        raise ValueError(f"{name} has shape {array.shape}, but {worlds} worlds of this rig take {wanted}.")
    if array.shape != wanted:
        array = np.broadcast_to(array, wanted)
    if array.dtype == np.float16:  # in which the bound itself would be infinite
        array = array.astype(np.float32)
    if not (good := abs(array) <= largest).all():
        place = tuple(np.argwhere(~good)[0])
        raise ValueError(f"{name} has {array[place]} in row {place[0]}, but must be finite and within {largest:g}.")
    return array


def scales_of(name: str, values: ArrayLike, worlds: int, parts: int, least: float) -> np.ndarray:
    """(worlds, parts), from that or from one number for each world or for all."""
    shape = (parts,) if np.ndim(values) == 2 else ()
    scales = rows_of(name, values, worlds, shape, 1e6)
    if (scales < least).any():
        raise ValueError(f"{name} has the scale {scales.min()}, but must be at least {least}.")
    return np.broadcast_to(scales if shape else scales[:, None], (worlds, parts))


def listed(value: Any) -> list[Any]:
    """One item stands for a list of it."""
    return list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
