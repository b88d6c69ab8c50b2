"""Convex meshes as the tables of `Hulls` in native/src/model/geometry.h."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import DTypeLike

from ..extension import GEOMETRY, Tables, record_types
from ..model.parts import Geom, Vector
from .shapes import in_shape_frame

FLAT_ANGLE = 0.005  # rad, within which a hull's triangles are one face
CACHE_LINE = 64
MAX_CORNERS = 1 << 22  # the solver holds their numbers in single precision

_PARTS: tuple[str, ...] = ("hulls", "hull_vertices", "hull_corners", "hull_faces", "sector_starts", "sector_vertices")
# For each table of one hull, the fields that count entries of another table.
_LINKS = {
    "hulls": {
        "first_vertex": "hull_vertices",
        "first_face": "hull_faces",
        "end_face": "hull_faces",
        "first_sector": "sector_starts",
    },
    "hull_vertices": {"first_corner": "hull_corners"},
    "hull_corners": {"face": "hull_faces", "next": "hull_vertices", "partners": "hull_vertices"},
    "hull_faces": {"vertices": "hull_vertices"},
    "sector_vertices": {"number": "hull_vertices"},
}


class Hulls:
    """Equal meshes share one hull."""

    def __init__(self) -> None:
        self._known: dict[tuple[Vector, ...], int] = {}

    def index(self, geom: Geom) -> int:
        """-1 for a geom that is no mesh."""
        return self._known.setdefault(geom.vertices, len(self._known)) if geom.kind == "mesh" else -1

    def tables(self, precision: str) -> Tables:
        if (count := sum(map(len, self._known))) > MAX_CORNERS // 6:
            raise ValueError(
                f"The different meshes have {count:,} vertices together, but at most {MAX_CORNERS // 6:,} are "
                "supported. Let geoms share their meshes."
            )
        types = {**record_types(precision), "sector_starts": np.intc}
        parts = {name: [np.zeros(0, types[name])] for name in _PARTS}
        ends = dict.fromkeys(_PARTS, 0)
        for vertices in self._known:
            own = {name: table.astype(types[name]) for name, table in _hull(vertices).items()}
            own["sector_starts"] += ends["sector_vertices"]
            for name, table in own.items():
                for field, target in _LINKS.get(name, {}).items():
                    table[field] += (table[field] >= 0) * ends[target]
                parts[name].append(table)
            ends = {name: end + len(own[name]) for name, end in ends.items()}
        return {name: np.concatenate(own, out=_aligned(ends[name], types[name])) for name, own in parts.items()}


def _aligned(count: int, kind: DTypeLike) -> np.ndarray:
    """An empty table that starts a cache line. A look-up mostly misses the cache, and should miss it once."""
    memory = np.empty(count * np.dtype(kind).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(count, kind, memory, -memory.ctypes.data % CACHE_LINE)


@lru_cache(256)
def _hull(vertices: tuple[Vector, ...]) -> Tables:
    """One hull's tables. Its last vertex only marks the end of the corners."""
    (points, origin), types = in_shape_frame(vertices), record_types("float64")
    normals, outlines, partners, polygons = _faces(points)
    used, owners = np.unique(np.concatenate(outlines), return_inverse=True)  # none from the middle of a face
    number = np.full(len(points) + 1, -1)
    number[used] = range(len(used))

    faces = np.zeros(len(normals), types["hull_faces"])
    faces["normal"], faces["offset"] = normals, (points @ normals.T).max(axis=0)
    faces["size"] = list(map(len, polygons))
    faces["vertices"] = number[[own + own[-1:] * (GEOMETRY["polygon_size"] - len(own)) for own in polygons]]

    corners, points = np.zeros(len(owners), types["hull_corners"]), points[used]
    corners["face"] = np.repeat(range(len(faces)), list(map(len, outlines)))
    corners["next"] = number[np.concatenate([own[1:] + own[:1] for own in outlines])]
    edges = points[corners["next"]] - points[owners]
    corners["normal"], corners["edge"] = normals[corners["face"]], edges / np.linalg.norm(edges, axis=1)[:, None]
    corners["partners"] = number[partners]

    table = np.zeros(len(points) + 1, types["hull_vertices"])
    table["position"][:-1], table["first_corner"][1:] = points, np.bincount(owners).cumsum()
    hull = np.zeros(1, types["hulls"])
    hull["end_face"], hull["sectors"] = len(faces), (sectors := math.ceil(math.sqrt(len(points) / 2)))
    hull["origin"] = origin
    parts = hull, table, corners[owners.argsort(kind="stable")], faces, *_cube_map(points, sectors)
    return dict(zip(_PARTS, parts, strict=True))


def _faces(points: np.ndarray) -> tuple[np.ndarray, list[list[int]], list[list[int]], list[list[int]]]:
    """Each face's normal, its outline, each corner's partners, and as much of each outline as the solver keeps.

    From the largest triangle down, each takes those that lie nearly in its plane. Outlines are anticlockwise.
    """
    from scipy.spatial import ConvexHull

    hull = ConvexHull(points)
    normals, (a, b, c) = hull.equations[:, :3], points[hull.simplices].swapaxes(0, 1)
    areas = (np.cross(b - a, c - a) * normals).sum(axis=1)
    triangles = np.where(areas[:, None] > 0, hull.simplices, hull.simplices[:, ::-1])
    together = normals @ normals.T > math.cos(FLAT_ANGLE)
    alone, left = (together.sum(axis=1) == 1).tolist(), np.ones(len(areas), bool)
    seeds, outlines, partners, polygons = [], [], [], []
    for seed in np.argsort(-abs(areas), kind="stable").tolist():
        if not left[seed]:
            continue
        if alone[seed] or (members := together[seed] & left).sum() == 1:
            i, j, k = outline = polygon = triangles[seed].tolist()
            partners += [[j, k, -1], [k, i, -1], [i, j, -1]]
            left[seed] = False
        else:
            own, side = np.unique(triangles[members]), b[seed] - a[seed]
            flat = points @ np.c_[side, np.cross(normals[seed], side)]
            outline = own[ConvexHull(flat[own]).vertices].tolist()
            partners += [_largest_quadrilateral(flat, outline[i:] + outline[:i]) for i in range(len(outline))]
            polygon = _thinned(flat, outline)
            left &= ~members
        seeds.append(seed)
        outlines.append(outline)
        polygons.append(polygon)
    return normals[seeds], outlines, partners, polygons


def _largest_quadrilateral(flat: np.ndarray, outline: list[int]) -> list[int]:
    """The three vertices that make it with the first."""
    if len(outline) <= 4:
        return [*outline, -1][1:4]
    x, y = (flat[outline] - flat[outline[0]]).T
    areas = np.outer(x, y) - np.outer(y, x)
    opposite = 2 + np.ptp(areas[2:-1], axis=1).argmax()
    return [outline[place] for place in (areas[opposite].argmin(), opposite, areas[opposite].argmax())]


def _thinned(flat: np.ndarray, outline: list[int]) -> list[int]:
    """Without the vertices that add least to its area."""
    outline = list(outline)
    while len(outline) > GEOMETRY["polygon_size"]:
        before, after = (flat[np.roll(outline, shift)] - flat[outline] for shift in (1, -1))
        del outline[(after[:, 0] * before[:, 1] - after[:, 1] * before[:, 0]).argmin()]
    return outline


def _cube_map(points: np.ndarray, sectors: int) -> tuple[np.ndarray, np.ndarray]:
    """A vertex is left out of a sector if another is farther at all four of its corners, and so all over it.

    The others that are tried are the farthest at those corners.
    """
    u, v = np.meshgrid(*[np.linspace(-1, 1, sectors + 1)] * 2, indexing="ij")
    sides = [np.stack([np.full_like(u, sign), u, v], axis=-1) for sign in (1, -1)]
    reaches = np.array([np.roll(side, axis, axis=-1) for axis in range(3) for side in sides]) @ points.T
    ends = slice(-1), slice(1, None)
    reaches = np.array([reaches[:, rows, columns].reshape(-1, len(points)) for rows in ends for columns in ends])
    kept = np.ones(reaches.shape[1:], bool)
    for rivals in reaches.argmax(axis=2):
        kept &= (reaches >= np.take_along_axis(reaches, rivals[None, :, None], axis=2)).any(axis=0)
    counts, members = kept.sum(axis=1), np.nonzero(kept)[1]
    repeats = np.ones(len(members), int)
    repeats[counts.cumsum() - 1] += -counts % 4
    members = np.repeat(members, repeats).reshape(-1, 4)
    table = np.zeros(len(members), record_types("float64")["sector_vertices"])
    table["x"], table["y"], table["z"], table["number"] = *points.T[:, members], members
    return np.r_[0, ((counts + 3) // 4).cumsum()], table
