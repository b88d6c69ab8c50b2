"""How files state and interpolate rotations, as wxyz quaternions. The arithmetic is `native.rotations`."""

from functools import reduce

import numpy as np

from ...native.rotations import (
    cross,
    frame_along,
    from_rotation_vector,
    inverse,
    multiply,
    to_quaternion,
    to_rotation_vector,
)
from .joints import Array

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])


def from_euler(axes: str, radians: Array) -> Array:
    """Intrinsic Euler angles, (..., len(axes)), about `axes` such as "zxy"."""
    # Component-major, as a skeleton's rotations are: numpy's sine is fastest on contiguous numbers.
    factors = np.zeros((max(len(axes), 1), 4, *radians.shape[:-1]))
    factors[:, 0] = 1
    for index, axis in enumerate(axes):
        half = radians[..., index] / 2
        factors[index, 0], factors[index, 1 + "xyz".index(axis)] = np.cos(half), np.sin(half)
    return reduce(multiply, np.moveaxis(factors, 1, -1))


def from_two_axes(x: Array, y: Array) -> Array:
    """The rotations that take the X axis to `x`, and the Y axis as near to `y` as they then can."""
    spans_a_plane = cross(x, y).any(axis=-1, keepdims=True)  # parallel axes name no rotation
    return np.where(spans_a_plane, to_quaternion(frame_along(x, y)), IDENTITY)


def slerp(start: Array, end: Array, fraction: Array) -> Array:
    """Between unit quaternions at a steady rate, the short way round. `fraction` broadcasts against (..., 1)."""
    return multiply(start, from_rotation_vector(fraction * to_rotation_vector(multiply(inverse(start), end))))
