"""Shapes on the live page. A browser gets each mesh once, and then only where its copies are."""

import itertools
from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from ...native.rotations import to_quaternion
from ..figure import Figure
from ..geometry.surfaces import Mesh
from ..instances import Instances, instances_of

if TYPE_CHECKING:
    import viser

TERRAIN_REACH = 6  # around the followed point, in the camera's distances
TERRAIN_PIXELS = 800  # across that reach: it bounds the triangles of a fine height field
BRIGHTEST = 0.7  # whiter terrain would not show its relief


class ShapeGroup:
    """A node of the page's scene, with one batch of copies for each mesh and opacity."""

    def __init__(self, scene: "viser.SceneApi", name: str, is_terrain: bool) -> None:
        self._scene, self._name, self._is_terrain = scene, name, is_terrain
        self.frame = scene.add_frame(name, show_axes=False)
        self._batches: dict[tuple[int, float], tuple[Mesh, viser.BatchedMeshHandle]] = {}
        self._serials = itertools.count()

    def replace(self, shapes: Instances, origin: np.ndarray) -> None:
        """`origin` is the node's place in the world. The browser's numbers are in single precision."""
        wanted = defaultdict(list)
        for index, (mesh, opacity) in enumerate(zip(shapes.meshes, shapes.colours[:, 3].tolist(), strict=True)):
            wanted[id(mesh), round(opacity, 2)].append(index)
        for key, (_, batch) in list(self._batches.items()):
            if len(wanted.get(key, ())) != len(batch.batched_positions):
                self._batches.pop(key)[1].remove()
        poses = [own.astype(np.float32) for own in (to_quaternion(shapes.rotations), shapes.positions - origin)]
        colours = (255 * shapes.colours[:, :3] ** 2.2).round().astype(np.uint8)  # copies' colours are linear, not sRGB
        for key, indices in wanted.items():
            values: list[np.ndarray] = [own[indices] for own in (*poses, shapes.scales.astype(np.float32), colours)]
            if key in self._batches:
                batch = self._batches[key][1]
                batch.batched_wxyzs, batch.batched_positions, batch.batched_scales, batch.batched_colors = values
            else:
                mesh = shapes.meshes[indices[0]]
                self._batches[key] = mesh, self._add(mesh, key[1], *values)

    def _add(self, mesh: Mesh, opacity: float, *values: np.ndarray) -> "viser.BatchedMeshHandle":
        quaternions, positions, scales, colours = values
        return self._scene.add_batched_meshes_simple(
            f"{self._name}/{next(self._serials)}", mesh.vertices, mesh.faces, quaternions, positions,
            batched_scales=scales, batched_colors=colours, lod="off", opacity=opacity if opacity < 1 else None,
            flat_shading=self._is_terrain or not (mesh.closed and mesh.normals.any()),
            side="front" if mesh.closed else "double",
            cast_shadow=opacity >= 1, receive_shadow=self._is_terrain,
        )  # fmt: skip


class NearbyTerrain:
    """The terrain around the followed point, which is sent anew only when that point has gone some way."""

    def __init__(self, scene: "viser.SceneApi") -> None:
        self._group = ShapeGroup(scene, "/terrain", is_terrain=True)
        self._terrain: Figure | None = None
        self._anchor = np.zeros(3)

    def follow(self, terrain: Figure | None, point: np.ndarray, distance: float) -> None:
        reach = TERRAIN_REACH * distance
        if terrain is not self._terrain or (terrain and np.linalg.norm(point - self._anchor) > reach / 4):
            self._terrain, self._anchor, near = terrain, point, []
            if terrain:
                near = [
                    terrain.select(np.linalg.norm(terrain.centres - point, axis=1) - terrain.bounding_radii < reach)
                ]
            shapes = instances_of(near, reach / TERRAIN_PIXELS)
            shapes.colours[:, :3] *= BRIGHTEST / shapes.colours[:, :3].max(axis=1, keepdims=True).clip(BRIGHTEST)
            self._group.replace(shapes, point)
        if terrain:
            self._group.frame.position = self._anchor - point
