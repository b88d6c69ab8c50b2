"""A user's values in place of guesses, by position or by the names of joints and bodies."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from ...native.util.arguments import real_number
from ..util.options import listed


def matching(option: str, pattern: Any, names: Sequence[str]) -> list[int]:
    """The indices of a name, or of all that a glob pattern matches."""
    found = [index for index, name in enumerate(names) if name == pattern]
    found = found or [index for index, name in enumerate(names) if fnmatchcase(name, str(pattern))]
    if not found:
        raise ValueError(f"{option} names {pattern!r}, which matches none of: {', '.join(dict.fromkeys(names))}.")
    return found


def per_joint(option: str, given: Any, names: Sequence[str], least: float, most: float) -> np.ndarray:
    """From a number, a list, or a mapping in which a later pattern wins. NaN stands where nothing is given."""
    values = np.full(len(names), np.nan)
    if isinstance(given, Mapping):
        for pattern, value in given.items():
            values[matching(option, pattern, names)] = real_number(f"{option}[{pattern!r}]", value, least, most)
    elif given is not None:
        if np.ndim(given) and len(given) != len(names):
            raise ValueError(
                f"{option} has {len(given)} numbers, but takes one, or one for each of: {', '.join(names)}."
            )
        values[:] = [real_number(option, value, least, most) for value in listed(given)]
    return values


def overruled(guesses: np.ndarray, given: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(given), guesses, given)
