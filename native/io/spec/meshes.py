"""Mesh files, read when they are wanted."""

import logging
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...model.parts import IDENTITY, ZERO, Vector
from ...model.visuals import Triangles
from ...rotations import inverse, rotate
from .limits import check_mesh_files

FARTHEST = 1 << 30  # as MuJoCo asks of an STL
logging.getLogger("collada").addHandler(logging.NullHandler())  # or it prints what it passes over


@dataclass(frozen=True)
class MeshFile:
    """MJCF's mesh asset. Calling it gives its triangles, or None if they cannot be had."""

    path: Path
    scale: Vector = (1.0, 1.0, 1.0)
    refpos: Vector = ZERO
    refquat: Vector = IDENTITY

    def __call__(self) -> Triangles | None:
        try:
            vertices, faces = read_triangles(self.path)
        except (ValueError, OSError):
            return None
        turn = inverse(np.divide(self.refquat, np.linalg.norm(self.refquat)))
        vertices = (rotate(turn, vertices - self.refpos) * self.scale).astype(np.float32)
        return Triangles(vertices, faces[:, ::-1] if np.prod(self.scale) < 0 else faces)


@dataclass(frozen=True, eq=False)
class MeshInMemory:
    triangles: Triangles

    def __call__(self) -> Triangles:
        return self.triangles


def read_triangles(path: Path) -> Triangles:
    """All that is in an STL, OBJ, DAE, PLY or GLB file, in the file's frame. COLLADA's unit counts, as in ROS."""
    if not path.is_file():
        raise ValueError(f"The mesh {path.name} is not a file.")
    check_mesh_files([path])
    import trimesh

    try:
        with warnings.catch_warnings(action="ignore"):
            scene = trimesh.load_scene(path, skip_materials=True, process=False)  # processing drops bad vertices
        parts = [(scene.graph[node][0], scene.geometry[scene.graph[node][1]]) for node in scene.graph.nodes_geometry]
        metres = trimesh.units.unit_conversion(scene.units, "m") if path.suffix.lower() == ".dae" and scene.units else 1
        vertices = [metres * trimesh.transform_points(mesh.vertices, pose) for pose, mesh in parts]
        starts = np.cumsum([0, *map(len, vertices)])
        faces = np.concatenate([mesh.faces + start for (_, mesh), start in zip(parts, starts, strict=False)])
    except Exception as error:  # each of its readers fails in its own way
        raise ValueError(f"The mesh {path.name} cannot be read: {' '.join(str(error).split())[:200]}.") from None
    points = np.concatenate(vertices)
    if not (len(faces) and 0 <= faces.min() <= faces.max() < len(points) and (abs(points) < FARTHEST).all()):
        raise ValueError(
            f"The mesh {path.name} is damaged: it has no triangles, or vertices that are absent or absurd."
        )
    points = np.ascontiguousarray(points, float) + 0.0  # so that -0 and 0 have the same bytes
    _, firsts, merged = np.unique(points.view("V24").ravel(), return_index=True, return_inverse=True)
    return Triangles(points[firsts], merged[faces].astype(np.int32))
