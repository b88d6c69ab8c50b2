"""Which shapes stand for a rig and its terrain: those that MuJoCo's viewer draws, and stand-ins for absent meshes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..native import Rig
from ..native.model.parts import ZERO, Geom
from ..native.model.visuals import Visual
from ..native.rotations import from_rotation_vector
from .geometry.surfaces import Polyhedron

DRAWN_GROUPS = 3  # MuJoCo's viewer begins with the groups below this
BONE_RADIUS = 0.02  # of the skeleton's extent


class Shape(NamedTuple):
    geom: Geom
    mesh: Polyhedron | None = None  # from its file; without it, a mesh geom is drawn as its hull


class _Drawn(NamedTuple):
    shapes: list[Shape]
    lacks_mesh: bool


def body_shapes(rig: Rig, rest: np.ndarray) -> list[list[Shape]]:
    """For each body. `rest` has the bodies' positions in any pose.

    A body that lacks a mesh file shows its collision shapes, or bones if it has none. So does a body with nothing
    to draw, where the rig lacks some mesh or most of it would be unseen.
    """
    visuals, meshes = _by_body(rig.visuals), _meshes(rig.visuals)
    drawn = [_drawn(body.geoms, visuals[body.name], meshes) for body in rig.bodies]
    unseen = sum(bool(body.geoms) and not own.shapes for body, own in zip(rig.bodies, drawn, strict=True))
    sparse = unseen >= sum(bool(own.shapes) for own in drawn) or any(own.lacks_mesh for own in drawn)
    radius = BONE_RADIUS * (float(np.ptp(rest, axis=0).max()) or 1.0)
    shapes = []
    for index, (body, own) in enumerate(zip(rig.bodies, drawn, strict=True)):
        extra = []
        if own.lacks_mesh or (sparse and not own.shapes):
            extra = _stand_ins(body.geoms, own.shapes) if body.geoms else _bones(rig, index, radius)
        shapes.append(own.shapes + extra)
    return shapes


def terrain_shapes(rig: Rig) -> list[Shape]:
    """Terrain in a hidden group is shown if a mesh is absent or nothing else is. A wall of no opacity never is."""
    visuals = [own for own in rig.visuals if own.body == "world" and own.geom.kind != "plane"]
    shapes, lacks_mesh = _drawn(rig.terrain, visuals, _meshes(rig.visuals))
    if lacks_mesh or not shapes:
        return shapes + _stand_ins([geom for geom in rig.terrain if geom.rgba[3] > 0], shapes)
    return shapes


def lacking_meshes(rig: Rig) -> Rig:
    """For a rig whose visuals are lost: it is drawn as if each body, and the world, had a mesh that is absent."""
    return rig.replace(visuals=tuple(Visual(name, Geom("", "mesh", ())) for name in ("world", *rig.body_names)))


def _drawn(geoms: Sequence[Geom], visuals: Sequence[Visual], meshes: dict[Callable, Polyhedron | None]) -> _Drawn:
    shapes = [Shape(own.geom, own.triangles and meshes[own.triangles]) for own in visuals]
    present = [own for own in shapes if own.mesh or own.geom.kind != "mesh"]
    named = {own.geom.name for own in present}
    plain = [Shape(geom) for geom in geoms if geom.group < DRAWN_GROUPS and geom.rgba[3] > 0 and geom.name not in named]
    return _Drawn(present + plain, len(present) < len(shapes))


def _stand_ins(geoms: Sequence[Geom], shown: list[Shape]) -> list[Shape]:
    """Opaque: a maker's transparency is meant for seeing the meshes within them."""
    named = {own.geom.name for own in shown}
    return [Shape(replace(geom, rgba=(*geom.rgba[:3], 1.0))) for geom in geoms if geom.name not in named]


def _bones(rig: Rig, index: int, radius: float) -> list[Shape]:
    """Capsules from a body's origin to its children's, or else to its centre of mass."""
    ends, inertial = [body.pos for body in rig.bodies if body.parent == index], rig.bodies[index].inertial
    bones = []
    for x, y, z in ends or [inertial.pos if inertial.mass else ZERO]:
        tilt, bearing = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
        quat = tuple(from_rotation_vector(tilt * np.array([-np.sin(bearing), np.cos(bearing), 0])).tolist())
        size = (radius, float(np.linalg.norm((x, y, z))) / 2)
        bones.append(Shape(Geom("", "capsule", size, (x / 2, y / 2, z / 2), quat)))
    return bones


def _by_body(visuals: Sequence[Visual]) -> dict[str, list[Visual]]:
    grouped = defaultdict(list)
    for visual in visuals:
        grouped[visual.body].append(visual)
    return grouped


@lru_cache(maxsize=4)
def _meshes(visuals: tuple[Visual, ...]) -> dict[Callable, Polyhedron | None]:
    """Each file is read once, for all the rigs that were made from one."""
    readers = dict.fromkeys(visual.triangles for visual in visuals if visual.triangles)
    return {read: (triangles := read()) and Polyhedron(*triangles) for read in readers}
