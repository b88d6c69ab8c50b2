"""Geoms as the solver sees them: the box and the capsule around each, and the tables of convex hulls."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..extension import GEOMETRY
from ..model.parts import ZERO, Geom, Vector
from ..rotations import to_matrix
from .softness import Record

FLAT_ANGLE = 0.005  # rad, within which a hull's triangles are one face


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


class Hulls:
    """`Hulls` of native/src/model/geometry.h. Equal meshes share one."""

    def __init__(self) -> None:
        self.tables: dict[str, list[Record]] = {"hulls": [], "hull_vertices": [], "hull_corners": [], "hull_faces": []}
        self._known: dict[tuple[Vector, ...], int] = {}

    def index(self, geom: Geom) -> int:
        """-1 for a geom that is no mesh."""
        if geom.kind != "mesh":
            return -1
        if geom.vertices not in self._known:
            self._known[geom.vertices] = len(self._known)
            self._add(*_polyhedron(geom.vertices))
        return self._known[geom.vertices]

    def _add(self, points: np.ndarray, faces: list["_Face"]) -> None:
        hulls, vertices, corners, polygons = self.tables.values()
        hull = {"first_vertex": len(vertices), "first_face": len(polygons)}
        used = sorted({vertex for face in faces for vertex in face.outline})  # none from the middle of a face
        number = {vertex: len(vertices) + place for place, vertex in enumerate(used)} | {-1: -1}
        around: dict[int, list[Record]] = {vertex: [] for vertex in used}
        for face in faces:
            for vertex, following, partners in zip(
                face.outline, [*face.outline[1:], face.outline[0]], face.partners, strict=True
            ):
                corner = {"next": number[following], "partners": [number[own] for own in partners]}
                around[vertex].append(corner | {"face": len(polygons)})
            padded = face.polygon + face.polygon[-1:] * (GEOMETRY["polygon_size"] - len(face.polygon))
            record = {"normal": face.normal, "offset": face.offset, "size": len(face.polygon)}
            polygons.append(record | {"vertices": [number[own] for own in padded]})
        for vertex, own in around.items():
            vertices.append(
                {"position": points[vertex], "first_corner": len(corners), "end_corner": len(corners) + len(own)}
            )
            corners += own
        hulls.append(hull | {"end_vertex": len(vertices), "end_face": len(polygons)})


class _Face(NamedTuple):
    normal: np.ndarray
    offset: float
    outline: list[int]  # anticlockwise from outside
    polygon: list[int]  # as much of that as the solver keeps
    partners: list[list[int]]  # for each vertex of the outline, the rest of its largest quadrilateral


@lru_cache(256)
def _polyhedron(vertices: tuple[Vector, ...]) -> tuple[np.ndarray, list[_Face]]:
    frame = _frame("mesh", (), vertices)
    x, z = np.eye(3)[[frame.x, frame.z]]
    points = np.subtract(vertices, frame.centre) @ np.c_[x, np.cross(z, x), z]
    return points, list(_faces(points))


def _faces(points: np.ndarray) -> Iterator[_Face]:
    """From the largest triangle down, each takes those that lie nearly in its plane."""
    from scipy.spatial import ConvexHull

    hull = ConvexHull(points)
    normals, (a, b, c) = hull.equations[:, :3], points[hull.simplices].swapaxes(0, 1)
    areas = (np.cross(b - a, c - a) * normals).sum(axis=1)
    offsets, together = (points @ normals.T).max(axis=0), normals @ normals.T > math.cos(FLAT_ANGLE)
    left = np.ones(len(areas), bool)
    for seed in np.argsort(-abs(areas), kind="stable"):
        if not left[seed]:
            continue
        members = together[seed] & left
        left &= ~members
        if members.sum() == 1:
            i, j, k = outline = hull.simplices[seed, :: 1 if areas[seed] > 0 else -1].tolist()
            yield _Face(normals[seed], offsets[seed], outline, outline, [[j, k, -1], [k, i, -1], [i, j, -1]])
            continue
        own, side = np.unique(hull.simplices[members]), b[seed] - a[seed]
        flat = points @ np.c_[side, np.cross(normals[seed], side)]
        outline = own[ConvexHull(flat[own]).vertices]
        partners = [_largest_quadrilateral(flat, np.roll(outline, -place)) for place in range(len(outline))]
        yield _Face(normals[seed], offsets[seed], outline.tolist(), _thinned(flat, outline), partners)


def _largest_quadrilateral(flat: np.ndarray, outline: np.ndarray) -> list[int]:
    """The three vertices that make it with the first."""
    if len(outline) == 3:
        return [*outline[1:].tolist(), -1]
    x, y = (flat[outline] - flat[outline[0]]).T
    areas = np.outer(x, y) - np.outer(y, x)
    opposite = 2 + np.ptp(areas[2:-1], axis=1).argmax()
    return outline[[areas[opposite].argmin(), opposite, areas[opposite].argmax()]].tolist()


def _thinned(flat: np.ndarray, outline: np.ndarray) -> list[int]:
    """Without the vertices that add least to its area."""
    while len(outline) > GEOMETRY["polygon_size"]:
        before, after = (flat[np.roll(outline, shift)] - flat[outline] for shift in (1, -1))
        outline = np.delete(outline, (after[:, 0] * before[:, 1] - after[:, 1] * before[:, 0]).argmin())
    return outline.tolist()
