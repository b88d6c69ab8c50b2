"""Batched quaternion arithmetic, wxyz in the last axis.

These run in inner loops and at import, where scipy's `Rotation` is too slow.
"""

import numpy as np
from numpy.typing import ArrayLike


def multiply(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    aw, ax, ay, az = np.moveaxis(np.asarray(a), -1, 0)
    bw, bx, by, bz = np.moveaxis(np.asarray(b), -1, 0)
    return np.stack(
        [
            aw * bw - ax * bx - ay * by - az * bz,
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
        ],
        axis=-1,
    )


def inverse(quaternion: ArrayLike) -> np.ndarray:
    quaternion = np.asarray(quaternion)
    return np.concatenate([quaternion[..., :1], -quaternion[..., 1:]], axis=-1)


def to_matrix(quaternion: ArrayLike) -> np.ndarray:
    w, x, y, z = np.moveaxis(np.asarray(quaternion), -1, 0)
    entries = [
        *(1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        *(2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        *(2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    ]
    return np.stack(entries, axis=-1).reshape(*np.shape(w), 3, 3)


def to_quaternion(matrix: ArrayLike) -> np.ndarray:
    """Each row of `outer` is the quaternion times one of its own entries; the largest is the most exact."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(np.asarray(matrix), (-2, -1), (0, 1))
    outer = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    best = np.take_along_axis(outer, outer.diagonal().argmax(-1)[None, None], axis=0)[0]
    return np.moveaxis(best / np.linalg.norm(best, axis=0), 0, -1)


def from_rotation_vector(vector: ArrayLike) -> np.ndarray:
    half = np.asarray(vector) / 2
    angle = np.linalg.norm(half, axis=-1, keepdims=True)
    return np.concatenate([np.cos(angle), half * np.sinc(angle / np.pi)], axis=-1)


def to_rotation_vector(quaternion: ArrayLike) -> np.ndarray:
    """Of the shorter of the two rotations."""
    quaternion = np.asarray(quaternion)
    cosine, vector = quaternion[..., :1], quaternion[..., 1:]
    sine = np.maximum(np.linalg.norm(vector, axis=-1, keepdims=True), 1e-20)
    return vector * (np.copysign(2, cosine) * np.arctan2(sine, np.abs(cosine)) / sine)


def between(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The shortest turn from one direction to another. Opposite directions turn about x, or y if they lie along x."""
    start, end = (v / np.linalg.norm(v, axis=-1, keepdims=True) for v in (np.asarray(first), np.asarray(second)))
    axis, cosine = np.cross(start, end), np.sum(start * end, axis=-1, keepdims=True)
    sine = np.linalg.norm(axis, axis=-1, keepdims=True)
    spare = np.cross(np.cross(start, np.where(np.abs(start[..., :1]) < 0.9, (1.0, 0, 0), (0, 1.0, 0))), start)
    axis = np.where(sine < 1e-10, spare, axis)
    return from_rotation_vector(axis / np.linalg.norm(axis, axis=-1, keepdims=True) * np.arctan2(sine, cosine))
