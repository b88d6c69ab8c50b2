"""The few operations on (..., 4) wxyz quaternions that reading a file spends its time in.

Results are laid out component by component in memory, which makes them several times as fast as scipy's `Rotation`;
conversions that are not in that path use scipy, imported late because it is slow to load.
"""

import numpy as np

from .joints import Array, direction

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])


def _join(*components: Array) -> Array:
    stacked = np.array(components)
    return stacked.transpose(*range(1, stacked.ndim), 0)


def multiply(first: Array, second: Array) -> Array:
    a, b, c, d = (first[..., i] for i in range(4))
    w, x, y, z = (second[..., i] for i in range(4))
    return _join(
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )


def inverse(rotations: Array) -> Array:
    return rotations * (1, -1, -1, -1)


def rotate(rotations: Array, vectors: Array) -> Array:
    """v + w t + u x t, where u is the vector part and t = 2 u x v."""
    w, x, y, z = (rotations[..., i] for i in range(4))
    a, b, c = (vectors[..., i] for i in range(3))
    p, q, r = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return _join(a + w * p + y * r - z * q, b + w * q + z * p - x * r, c + w * r + x * q - y * p)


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
    return _join(*parts)


def from_rotation_vectors(vectors: Array) -> Array:
    angle = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.concatenate([np.cos(angle / 2), vectors * np.sinc(angle / (2 * np.pi)) / 2], axis=-1)


def from_two_axes(x: Array, y: Array) -> Array:
    """The rotations that take the X axis to `x`, and the Y axis as near to `y` as they then can."""
    from scipy.spatial.transform import Rotation

    x, z = direction(x), direction(np.cross(x, y))
    matrices = np.stack([x, np.cross(z, x), z], axis=-1)
    matrices[~(np.linalg.det(matrices) > 0.5)] = np.eye(3)  # parallel axes name no rotation
    return Rotation.from_matrix(matrices.reshape(-1, 3, 3)).as_quat(scalar_first=True).reshape(*x.shape[:-1], 4)


def between(start: Array, end: Array) -> Array:
    """The smallest rotations that turn the directions `start` to `end`."""
    start, end = np.broadcast_arrays(direction(start), direction(end))
    w = 1 + np.sum(start * end, axis=-1, keepdims=True)
    any_normal = np.cross(start, np.eye(3)[np.abs(start).argmin(axis=-1)])
    return direction(np.concatenate([w, np.where(w < 1e-12, any_normal, np.cross(start, end))], axis=-1))


def slerp(start: Array, end: Array, share: Array) -> Array:
    """Turn at a steady rate, the short way round. `share` broadcasts against (..., 1)."""
    cos = np.sum(start * end, axis=-1, keepdims=True)
    turns = np.arccos(np.minimum(np.abs(cos), 1)) / np.pi
    early, late = (1 - share) * np.sinc((1 - share) * turns), share * np.sinc(share * turns)
    return direction(early * start + np.where(cos < 0, -late, late) * end)
