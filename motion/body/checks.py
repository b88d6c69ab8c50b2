"""What any clip's numbers must be like."""

from typing import Any

import numpy as np

from ...native.util.arguments import real_number
from .joints import Array

FEWEST_FRAMES = 4  # a jerk is a third difference
_MOST_LISTED = 5_000_000
LARGEST = 1e12  # in any unit; squares and sums of such numbers cannot overflow


class TooShortError(ValueError):
    """A clip has too few frames to be a motion."""


def check_frames(frames: int) -> None:
    if frames < FEWEST_FRAMES:
        count = "1 frame" if frames == 1 else f"{frames} frames"
        raise TooShortError(f"too short: the clip has {count}, and the minimum is {FEWEST_FRAMES}.")


def check_finite(values: np.ndarray) -> None:
    """Refuse an array, frames first, that holds anything but ordinary numbers."""
    if values.size and not max(values.max(), -values.min()) < LARGEST:
        where = tuple(np.argwhere(~(np.abs(values) < LARGEST))[0])
        what = f"{values[where]:g}, which is too large" if np.isfinite(values[where]) else "NaN or infinity"
        raise ValueError(f"frame {where[0]} holds {what}. Mend it, or cut it out.")


def check_rate(fps: float) -> float:
    return real_number("the frame rate", float(fps), 0.001, 100_000)


def as_array(values: Any) -> Array:
    """Numbers in any container, a tensor on any device included, as float64."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().double().numpy()
    if isinstance(values, list | tuple):
        _check_nesting(values)
    array = np.asarray(values)
    if array.dtype.kind not in "fiu":
        raise ValueError(f"an array of real numbers was expected, but it holds {array.dtype.name} values.")
    return array.astype(np.float64, copy=False)


def _check_nesting(values: Any) -> None:
    """A few bytes of pickle can hold one list a billion times over, so walk no further than an array could reach."""
    level, count = [values], 0
    while level:
        count += sum(item.size if isinstance(item, np.ndarray) else len(item) for item in level)
        if count > _MOST_LISTED:
            raise ValueError(f"its lists hold more than {_MOST_LISTED:,} entries. Save them as an array.")
        lists = (item for item in level if not isinstance(item, np.ndarray))
        level = [inner for item in lists for inner in item if isinstance(inner, list | tuple | np.ndarray)]
