"""Geoms as the solver sees them: the box and the capsule around each."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..model.parts import ZERO, Geom, Vector
from ..model.proportions import Proportions
from ..rotations import to_matrix


class _Frame(NamedTuple):
    """The box around a shape, in its geom's frame. Its z is the axis of the capsule around it."""

    centre: Vector
    x: int
    z: int
    half: Vector
    radius: float


def shapes_of(geoms: Sequence[Geom]) -> dict[str, np.ndarray]:
    """The fields of `Shape` in native/src/model/state.h, with a row for each geom."""
    frames = (_frame(geom.kind, geom.size, geom.vertices) for geom in geoms)
    centre, x, z, half, radius = map(np.array, zip(*frames, strict=True))
    axes, rows = to_matrix(np.array([geom.quat for geom in geoms])), np.arange(len(geoms))
    return {
        "centre": np.array([geom.pos for geom in geoms]) + np.einsum("nij,nj->ni", axes, centre),
        "side": axes[rows, :, x],
        "axis": axes[rows, :, z],
        "half_x": half[:, 0],
        "half_y": half[:, 1],
        "half_length": half[:, 2],
        "radius": radius,
    }


def resized_shapes(boxes: np.ndarray, proportions: Proportions) -> dict[str, np.ndarray]:
    """The same, where the geoms are the `boxes` of this mask, spheres and capsules."""
    sizes, axes = proportions.geom_sizes, to_matrix(proportions.geom_quaternions)
    order = np.argsort(sizes * boxes[:, None], stable=True)
    x, y, z = np.moveaxis(np.sort(sizes), -1, 0)
    axes = np.take_along_axis(axes, order[..., None, :], axis=-1)
    return {
        "centre": proportions.geom_positions,
        "side": axes[..., 0],
        "axis": axes[..., 2],
        "half_x": x * boxes,
        "half_y": y * boxes,
        "half_length": np.where(boxes, z, sizes[..., 1]),
        "radius": np.where(boxes, np.hypot(x, y), sizes[..., 0]),
    }


def in_shape_frame(vertices: tuple[Vector, ...]) -> tuple[np.ndarray, np.ndarray]:
    """A mesh's vertices and its geom's origin, in the frame of the box around it."""
    frame = _frame("mesh", (), vertices)
    x, z = np.eye(3)[[frame.x, frame.z]]
    points = np.subtract([*vertices, ZERO], frame.centre) @ np.c_[x, np.cross(z, x), z]
    return points[:-1], points[-1]


@lru_cache(4096)
def _frame(kind: str, size: Vector, vertices: tuple[Vector, ...]) -> _Frame:
    if kind in ("sphere", "capsule", "cylinder"):
        width = size[0] if kind == "cylinder" else 0.0
        return _Frame(ZERO, 0, 2, (width, width, (*size, 0.0)[1]), size[0])
    if kind == "hfield":
        return _Frame((0.0, 0.0, (size[2] - size[3]) / 2), 0, 2, (*size[:2], (size[2] + size[3]) / 2), 0.0)
    if kind == "mesh":
        low, high = np.min(vertices, axis=0), np.max(vertices, axis=0)
        centre, box = (low + high) / 2, _frame("box", tuple((high - low) / 2), ())
        radius = np.linalg.norm(np.delete(vertices - centre, box.z, axis=1), axis=1).max()
        return box._replace(centre=tuple(centre), radius=float(radius))
    x, y, z = sorted(range(3), key=size.__getitem__)
    return _Frame(ZERO, x, z, (size[x], size[y], size[z]), math.hypot(size[x], size[y]) if kind == "box" else size[y])
