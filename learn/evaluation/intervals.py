"""95% confidence intervals. Episodes are independent of each other, but the steps within one are not."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

CONFIDENCE = 0.95
Figures = dict[str, float | None]


def proportion(name: str, happened: np.ndarray) -> Figures:
    """With Wilson's interval."""
    low, high = stats.binomtest(int(happened.sum()), len(happened)).proportion_ci(CONFIDENCE, "wilson")
    return _figures(name, float(happened.mean()), float(low), float(high))


def ratio(name: str, above: np.ndarray, below: ArrayLike = 1, least: float = 0, most: float = math.inf) -> Figures:
    """The ratio of two sums over the episodes, or nothing if it has no value. By default it is the mean of `above`.

    The interval is Student's on the residuals `above - ratio * below` (the delta method), within `least` and `most`.
    """
    below = np.broadcast_to(below, above.shape)
    if not below.sum() > 0 or not math.isfinite(value := float(above.sum() / below.sum())):
        return {}
    if np.count_nonzero(below) < 2:
        return _figures(name, value, None, None)
    error = stats.sem(above - value * below) / below.mean()
    reach = float(stats.t.ppf((1 + CONFIDENCE) / 2, np.count_nonzero(below) - 1) * error)
    return _figures(name, value, max(value - reach, least), min(value + reach, most))


def _figures(name: str, value: float, low: float | None, high: float | None) -> Figures:
    return {name: value, f"{name}_low": low, f"{name}_high": high}
