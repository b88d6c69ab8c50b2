"""A rig and its terrain as placed copies of meshes, with few enough triangles for a phone."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...native import Rig
from ...view.figure import Figure
from ...view.geometry.surfaces import grid_faces, make_mesh
from ...view.instances import Instances, instances_of
from ...view.rigs import local_shapes
from ...view.web.live_shapes import BRIGHTEST
from .arrays import pack_array

FINE_TRIANGLES, COARSE_TRIANGLES = 100_000, 8_000  # of the robot: the second are for its shadow, and for a slow machine
TERRAIN_TRIANGLES = 1_200_000  # of which only the nearest are drawn
PIXELS = 400  # across the robot, at the finest
HALVINGS = 12  # of that number, at most: a box has 12 triangles at any size
SQUARE = make_mesh([(-1, -1, 0), (1, -1, 0), (-1, 1, 0), (1, 1, 0)], np.zeros((4, 3)), grid_faces(2, 2))
FLOOR = Instances([SQUARE], np.zeros((1, 3)), np.eye(3)[None], np.ones((1, 3)), np.array([(0.75, 0.77, 0.8, 1)]))


def pack_shapes(rig: Rig, root_height: float) -> dict[str, Any]:
    """A shape's pose is in its body's frame, or in the world's if its body is -1."""
    robot, owners = local_shapes(rig)
    pixel = max(robot.size) / PIXELS
    bodies = [robot.select(owners == body) for body in range(len(rig.bodies))]
    arrays: dict[str, int] = {}  # each one once: a height field's patches share their faces
    scene: dict[str, Any] = {"floor": _pack(FLOOR._replace(positions=np.array([(0, 0, robot.floor)])), -1, arrays)[0]}
    for name, triangles in (("fine", FINE_TRIANGLES), ("coarse", COARSE_TRIANGLES)):
        groups = _within(triangles, bodies, pixel)
        scene[name] = [shape for body, group in enumerate(groups) for shape in _pack(group, body, arrays)]
    (terrain,) = _within(TERRAIN_TRIANGLES, [robot.terrain or robot.select([])], 8 * pixel)
    terrain.colours[:, :3] *= BRIGHTEST / terrain.colours[:, :3].max(axis=1, keepdims=True).clip(BRIGHTEST)
    terrain.scales[:, :2] *= 1.0002  # or rounding would leave pinholes between a height field's patches
    scene["terrain"], size = _pack(terrain, -1, arrays), max(robot.size)
    headroom = max(robot.size[1] - root_height, 0.1 * size) + 0.05 * size
    return scene | {"arrays": list(arrays), "size": size, "headroom": headroom}


def _pack(group: Instances, body: int, arrays: dict[str, int]) -> list[dict[str, Any]]:
    def index_of(values: np.ndarray) -> int:
        return arrays.setdefault(pack_array(values, values.dtype), len(arrays))

    def directions(normals: np.ndarray) -> np.ndarray:
        return normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)

    return [
        {
            "body": body,
            "vertices": index_of(_quantised(mesh.vertices, np.int16)),
            "normals": None if body < 0 else index_of(_quantised(directions(mesh.normals), np.int8)),
            "faces": index_of(mesh.faces.astype(np.uint32)),
            "position": position.tolist(),
            "rotation": rotation.ravel().tolist(),
            "scale": scale.tolist(),
            "colour": colour.astype(float).round(3).tolist(),
        }
        for mesh, position, rotation, scale, colour in zip(*group, strict=True)
        if len(mesh.faces)
    ]


def _quantised(vectors: np.ndarray, kind: type[np.signedinteger]) -> np.ndarray:
    """With a fourth number, since graphics cards read rows of whole words."""
    return np.pad(np.iinfo(kind).max * vectors.clip(-1, 1), ((0, 0), (0, 1))).round().astype(kind)


def _within(triangles: int, figures: Sequence[Figure], pixel: float) -> list[Instances]:
    groups = []
    for halving in range(HALVINGS):
        groups = [instances_of([figure], pixel * 2**halving) for figure in figures]
        if sum(len(mesh.faces) for group in groups for mesh in group.meshes) <= triangles:
            break
    return groups
