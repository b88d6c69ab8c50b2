"""The ways in which files state and interpolate rotations, as (..., 4) wxyz quaternions."""

import numpy as np

from ...native.rotations import cross, to_quaternion
from .joints import Array, direction

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])


def from_euler(axes: str, radians: Array) -> Array:
    """Turns by (..., len(axes)) angles about `axes` such as "zxy", each carrying the next one along."""
    zero = np.zeros(radians.shape[:-1])
    parts = [zero + 1, zero, zero, zero]
    for turn, axis in enumerate(axes):
        half = radians[..., turn] / 2
        cos, sin = np.cos(half), np.sin(half)
        i, j, k = (1 + ("xyz".index(axis) + step) % 3 for step in range(3))
        if turn == 0:
            parts[0], parts[i] = cos, sin
        else:
            parts[0], parts[i] = parts[0] * cos - parts[i] * sin, parts[i] * cos + parts[0] * sin
            parts[j], parts[k] = parts[j] * cos + parts[k] * sin, parts[k] * cos - parts[j] * sin
    return np.moveaxis(np.array(parts), 0, -1)


def from_two_axes(x: Array, y: Array) -> Array:
    """The rotations that take the X axis to `x`, and the Y axis as near to `y` as they then can."""
    x, z = direction(x), direction(cross(x, y))
    matrices = np.stack([x, cross(z, x), z], axis=-1)
    matrices[~(np.linalg.det(matrices) > 0.5)] = np.eye(3)  # parallel axes name no rotation
    return to_quaternion(matrices)


def slerp(start: Array, end: Array, share: Array) -> Array:
    """Turn at a steady rate, the short way round. `share` broadcasts against (..., 1)."""
    cos = np.sum(start * end, axis=-1, keepdims=True)
    turns = np.arccos(np.minimum(np.abs(cos), 1)) / np.pi
    early, late = (1 - share) * np.sinc((1 - share) * turns), share * np.sinc(share * turns)
    return direction(early * start + np.where(cos < 0, -late, late) * end)
