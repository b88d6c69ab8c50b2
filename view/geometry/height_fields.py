"""A height field in square patches, so that only those in view cost anything."""

import math

import numpy as np

from ...native.model.parts import Geom
from .surfaces import THINNEST, Mesh, grid_faces, make_mesh

PATCH_CELLS = 32
CELL_PIXELS = 2  # rows and columns are skipped until a cell is this wide


class Patch:
    """The surface of part of a height field, with a wall down to the base where the field ends.

    `centre` and `half_sides` are those of the box around it, in the geom's frame.
    """

    def __init__(self, heights: np.ndarray, size: tuple[float, ...], row: int, column: int) -> None:
        self._heights, (x, y, self._top, self._base) = heights, size
        self._first, self._ends = (row, column), (len(heights) - 1, heights.shape[1] - 1)
        self._corner, self._spacing = np.array([-x, -y]), (2 * x / self._ends[1], 2 * y / self._ends[0])
        own = heights[row : row + PATCH_CELLS + 1, column : column + PATCH_CELLS + 1]
        walled = any(not 0 < first < end - PATCH_CELLS for first, end in zip(self._first, self._ends, strict=True))
        low = np.array([*self._place(row, column), -self._base if walled else self._top * float(own.min())])
        high = np.array([*self._place(row + len(own) - 1, column + own.shape[1] - 1), self._top * float(own.max())])
        self.centre, self.half_sides = (low + high) / 2, np.maximum((high - low) / 2, THINNEST)
        self._levels: dict[int, Mesh] = {}

    def __call__(self, pixel: float, _radius: float) -> Mesh:
        """All of a field's patches skip alike, so no crack opens between them."""
        stride = min(2 ** max(math.ceil(math.log2(CELL_PIXELS * pixel / max(self._spacing))), 0), PATCH_CELLS)
        if stride not in self._levels:
            self._levels[stride] = self._mesh(stride)
        return self._levels[stride]

    def _place(self, rows: np.ndarray | int, columns: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        return self._corner[0] + columns * self._spacing[0], self._corner[1] + rows * self._spacing[1]

    def _mesh(self, stride: int) -> Mesh:
        lines = [_lines(first, end, stride) for first, end in zip(self._first, self._ends, strict=True)]
        wanted = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, 2)

        def points(places: np.ndarray) -> np.ndarray:
            rows, columns = places.clip(0, self._ends).T
            return np.column_stack([*self._place(rows, columns), self._top * self._heights[rows, columns]])

        along_y, along_x = (points(wanted + step) - points(wanted - step) for step in stride * np.eye(2, dtype=int))
        vertices = points(wanted)
        vertices[((wanted < 0) | (wanted > self._ends)).any(axis=1), 2] = -self._base
        normals = np.cross(along_x, along_y) * self.half_sides
        return make_mesh((vertices - self.centre) / self.half_sides, normals, grid_faces(*map(len, lines)))


def _lines(first: int, end: int, stride: int) -> list[int]:
    """A patch's rows or columns. One beyond the field's is the foot of a wall."""
    last = min(first + PATCH_CELLS, end)
    return [-1] * (first == 0) + [*range(first, last, stride), last] + [end + 1] * (last == end)


def patches(geom: Geom) -> list[Patch]:
    assert geom.field
    heights = geom.field.heights
    rows, columns = (range(0, count - 1, PATCH_CELLS) for count in heights.shape)
    return [Patch(heights, geom.size, row, column) for row in rows for column in columns]
