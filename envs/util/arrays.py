"""Arithmetic on arrays that have the worlds last, as `Measurements` has them in memory: `batch.positions.T`."""

import functools

import numpy as np


def total(values: np.ndarray) -> np.ndarray:
    """The sum over every axis but the worlds', in an order that gives the same bits for any number of worlds."""
    values = values.reshape(-1, values.shape[-1])
    if values.shape[1] == 1:  # numpy would add a lone column pairwise
        return np.add.accumulate(values)[-1]
    return np.add.reduce(np.ascontiguousarray(values))


def mean(values: np.ndarray) -> np.ndarray:
    return total(values) * (values.shape[-1] / values.size)


def squared_length(vectors: np.ndarray) -> np.ndarray:
    """Of vectors whose components are on the first axis."""
    return functools.reduce(np.add, vectors * vectors)


def closeness(squared_error: np.ndarray, tolerance: float) -> np.ndarray:
    """1 without an error and 1/2 at the tolerance. Unlike a Gaussian, it still has a slope far away."""
    return tolerance**2 / (tolerance**2 + squared_error)


def near(squared_error: np.ndarray, tolerance: float) -> np.ndarray:
    """As `closeness`, but with a slope further out: a learner that has sprawled to keep its feet is drawn back."""
    return (closeness(squared_error, tolerance / 2.5) + closeness(squared_error, 2.5 * tolerance)) / 2


def ramp(error: np.ndarray, most: float) -> np.ndarray:
    """From 1 evenly to 0. Where a reward flattens out, a biped settles for dragging its feet or for running off."""
    return np.maximum(1 - error / most, 0)


def side_by_side(*parts: np.ndarray) -> np.ndarray:
    """A block, (worlds, numbers), from parts that have the worlds last."""
    return np.concatenate([part.reshape(-1, part.shape[-1]) for part in parts]).T


def six_d(quaternions: np.ndarray) -> np.ndarray:
    """The first two columns of each rotation's matrix: (4, ...) to (6, ...)."""
    w, x, y, z = quaternions * np.float32(2**0.5)
    xy, wz, rest = x * y, w * z, 1 - z * z
    return np.stack([rest - y * y, xy + wz, x * z - w * y, xy - wz, rest - x * x, y * z + w * x])


def within_bounds(values: np.ndarray, bound: float) -> np.ndarray:
    return np.minimum(np.maximum(values, -bound), bound)


def column(values: object) -> np.ndarray:
    """Constants that broadcast over the worlds."""
    return np.asarray(values, np.float32)[..., None]
