"""Meshes that reach from -1 to 1 along each axis, with as many triangles as a picture can show."""

import bisect
import itertools
import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

THINNEST = 1e-6  # m: the least half side, so that a flat mesh can be scaled
_SIDES = (12, 16, 24, 32, 48, 64, 96, 128)


class Mesh(NamedTuple):
    vertices: np.ndarray  # (n, 3) float32
    normals: np.ndarray  # (n, 3) float32, of any length. Where they are zero, the faces are shaded flat
    faces: np.ndarray  # (m, 3) int32, anticlockwise from outside
    closed: bool  # if not, faces are drawn from both sides


Surface = Callable[[float, float], Mesh]
"""Takes the side of a pixel and the shape's larger half side along x and y, both in metres."""


def make_mesh(vertices: ArrayLike, normals: ArrayLike, faces: ArrayLike, closed: bool = True) -> Mesh:
    vertices, normals = (np.ascontiguousarray(own, np.float32) for own in (vertices, normals))
    return Mesh(vertices, normals, np.ascontiguousarray(faces, np.int32), closed)


@cache
def grid_faces(rows: int, columns: int) -> np.ndarray:
    """Two triangles for each cell of a grid of vertices, which meet on the diagonal that a height field's do."""
    first = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)[:-1, :-1].ravel()
    return (first[:, None] + np.array([0, 1, columns + 1, 0, columns + 1, columns], np.int32)).reshape(-1, 3)


_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
_QUADS = np.array(((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)))
_CUBE = make_mesh(_CORNERS, 0 * _CORNERS, _QUADS[:, (0, 1, 2, 0, 2, 3)].reshape(-1, 3))


def cube(_pixel: float, _radius: float) -> Mesh:
    return _CUBE


def ball(pixel: float, radius: float) -> Mesh:
    return _ball(_sides(pixel, radius))


def cylinder(pixel: float, radius: float) -> Mesh:
    return _cylinder(_sides(pixel, radius))


def _sides(pixel: float, radius: float) -> int:
    """A polygon of n sides is at most r pi^2 / 2 n^2 inside its circle. That is kept to a seventh of a pixel."""
    least = math.pi * math.sqrt(3.5 * radius / pixel)
    return _SIDES[bisect.bisect_left(_SIDES, least, hi=len(_SIDES) - 1)]


@cache
def _ball(sides: int) -> Mesh:
    latitudes = np.linspace(-np.pi / 2, np.pi / 2, sides // 2 + 1)
    points = _revolved(np.cos(latitudes), np.sin(latitudes), sides)
    return make_mesh(points, points, grid_faces(len(latitudes), sides + 1))


@cache
def _cylinder(sides: int) -> Mesh:
    """Each rim is there twice, since a browser smooths across any vertex that faces share."""
    points = _revolved(np.array([0, 1, 1, 1, 1, 0]), np.repeat([-1, 1], 3), sides)
    return make_mesh(points, points * (1, 1, 0), grid_faces(6, sides + 1).reshape(5, -1, 3)[::2].reshape(-1, 3))


def _revolved(radii: np.ndarray, heights: np.ndarray, sides: int) -> np.ndarray:
    angles = 2 * np.pi * (np.arange(sides + 1) % sides) / sides
    x, y = (np.outer(radii, wave(angles)).ravel() for wave in (np.cos, np.sin))
    return np.column_stack([x, y, heights.repeat(sides + 1)])


class Polyhedron:
    """The surface of any triangles. `centre` and `half_sides` are those of the box around them."""

    def __init__(self, vertices: ArrayLike, faces: np.ndarray | None = None) -> None:
        """Without faces, the vertices' convex hull."""
        self._vertices, self._faces = np.asarray(vertices, np.float32), faces
        low, high = self._vertices.min(axis=0).astype(float), self._vertices.max(axis=0).astype(float)
        self.centre, self.half_sides = (low + high) / 2, np.maximum((high - low) / 2, THINNEST)
        self._size = float(self.half_sides.max())
        self._levels: dict[int, Mesh] = {}

    def __call__(self, pixel: float, _radius: float) -> Mesh:
        level = min(max(math.ceil(math.log2(1.5 * self._size / pixel)), 2), 16) if self._faces is not None else 0
        if level not in self._levels:
            self._levels[level] = self._simplified(self._size / 2**level) if level else self._hull()
        return self._levels[level]

    def _hull(self) -> Mesh:
        from scipy.spatial import ConvexHull

        points = (self._vertices - self.centre) / self.half_sides
        hull = ConvexHull(points, qhull_options="QJ")  # which takes a flat one too
        a, b, c = points[hull.simplices].swapaxes(0, 1)
        outward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1, keepdims=True) > 0
        return make_mesh(points, 0 * points, np.where(outward, hull.simplices, hull.simplices[:, ::-1]))

    def _simplified(self, cell: float) -> Mesh:
        """The vertices in each cell of a grid become one, at their mean (Rossignac and Borrel, 1993)."""
        points = self._vertices - self.centre
        cells = ((points + self._size) / cell).astype(np.int64)
        _, merged, counts = np.unique(cells @ (1, 1 << 20, 1 << 40), return_inverse=True, return_counts=True)
        points = _sums(merged, points, len(counts)) / counts[:, None] / self.half_sides
        faces = merged[self._faces]
        faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
        a, b, c = points[faces].swapaxes(0, 1)
        normals = _sums(faces.ravel(), np.cross(b - a, c - a).repeat(3, axis=0), len(points))
        return make_mesh(points, normals, faces, closed=False)  # files have holes, and faces that are inside out


def _sums(groups: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(groups, column, count) for column in vectors.T])
