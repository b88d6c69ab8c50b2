"""A rig in a pose, with its floor and terrain, as a figure."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ..native import Rig
from ..native.model.parts import ZERO, Geom
from ..native.rotations import to_matrix
from .appearance import Shape, body_shapes, terrain_shapes
from .figure import Colour, Figure, check_colour
from .geometry.height_fields import patches
from .geometry.surfaces import Polyhedron, Surface, ball, cylinder

SLOPE_REACH = 4096.0  # m: a sloping ground is drawn as a slab of this half side


def rig_figure(
    rig: Rig, positions: ArrayLike, rotations: ArrayLike, *, ghost: bool = False, colour: Colour | None = None
) -> Figure:
    """A rig as one world's `Measurements.positions` and `.rotations` place it, in its own colours or in one."""
    positions, rotations, count = np.asarray(positions, float), np.asarray(rotations, float), len(rig.bodies)
    if positions.shape != (count, 3) or rotations.shape != (count, 3, 3):
        raise ValueError(
            f"positions and rotations have shapes {positions.shape} and {rotations.shape}, "
            f"but one world of this rig takes {(count, 3)} and {(count, 3, 3)}."
        )
    local, owners = local_shapes(rig)
    colours = local.colours if colour is None else np.tile(check_colour(colour), (len(owners), 1))
    return replace(_placed(local, positions[owners], rotations[owners]), colours=colours, ghost=ghost)


def terrain_figure(geoms: Sequence[Geom]) -> Figure:
    """Of static shapes in the world's frame."""
    return _figure([Shape(geom) for geom in geoms])


def _placed(local: Figure, positions: np.ndarray, rotations: np.ndarray) -> Figure:
    centres = positions + np.einsum("sij,sj->si", rotations, local.centres)
    return replace(local, centres=centres, rotations=rotations @ local.rotations)


def local_shapes(rig: Rig) -> tuple[Figure, np.ndarray]:
    """Every shape in its body's frame, and the index of that body."""
    return _local_shapes(id(rig), rig)  # equal rigs may differ in their visuals


@lru_cache(maxsize=16)
def _local_shapes(_identity: int, rig: Rig) -> tuple[Figure, np.ndarray]:
    positions, rotations = _rest_pose(rig)
    shapes = body_shapes(rig, positions)
    owners = np.repeat(np.arange(len(shapes)), [len(own) for own in shapes])
    local = _figure([shape for own in shapes for shape in own])
    rest = _placed(local, positions[owners], rotations[owners])
    low, high = (rest.centres - rest.reach).min(axis=0), (rest.centres + rest.reach).max(axis=0)
    x, y, z = (high - low).tolist()
    floor, terrain = _surroundings(rig, float(low[2]))
    width = max(x, y, 0.8 * (x + y))  # a broad body needs room for its near feet, which are low in the picture
    return replace(local, size=(width, z), floor=floor, terrain=terrain), owners


def _surroundings(rig: Rig, lowest: float) -> tuple[float, Figure | None]:
    """The floor's height and the terrain. Where the rig has no level plane, the floor is put where it hides nothing."""
    shapes, planes = terrain_shapes(rig), [own.geom for own in rig.visuals if own.geom.kind == "plane"]
    plane = rig.ground or next((own for own in planes if _is_level(own)), None)
    if plane and not _is_level(plane):
        centre = tuple((plane.pos - to_matrix(plane.quat)[:, 2]).tolist())
        shapes.append(Shape(Geom("", "box", (SLOPE_REACH, SLOPE_REACH, 1.0), centre, plane.quat, rgba=(1, 1, 1, 1))))
    terrain = _figure(shapes) if shapes else None
    if plane and _is_level(plane):
        return plane.pos[2], terrain
    floor = 0.0 if rig.floating else min(0.0, lowest)
    return min(floor, float((terrain.centres - terrain.reach)[:, 2].min())) if terrain else floor, terrain


def _is_level(plane: Geom) -> bool:
    return to_matrix(plane.quat)[2, 2] > 1 - 1e-9


def _figure(shapes: Sequence[Shape]) -> Figure:
    hull = cache(Polyhedron)

    def pieces(geom: Geom, mesh: Polyhedron | None) -> Iterator[tuple[Surface | None, ArrayLike, ArrayLike, float]]:
        """Each one's surface, centre in the geom's frame, half sides and radius."""
        if geom.kind in ("mesh", "hfield"):
            for own in patches(geom) if geom.field else [mesh or hull(geom.vertices)]:
                yield own, own.centre, own.half_sides, 0.0
        elif geom.kind in ("sphere", "capsule"):
            yield None, ZERO, (0.0, 0.0, sum(geom.size[1:])), geom.size[0]
        elif geom.kind == "cylinder":
            yield cylinder, ZERO, (geom.size[0], *geom.size), 0.0
        else:
            yield ball if geom.kind == "ellipsoid" else None, ZERO, geom.size, 0.0

    rows = [(*piece, geom.pos, geom.quat, geom.rgba) for geom, mesh in shapes for piece in pieces(geom, mesh)]
    surfaces, offsets, half_sides, radii, positions, quats, colours = map(np.array, zip(*rows, strict=True))
    rotations, colours = to_matrix(quats.astype(float)), colours.clip(0, 1).astype(float)
    centres = positions + np.einsum("sij,sj->si", rotations, offsets)
    return Figure(centres, rotations, half_sides, radii, colours[:, :3], surfaces=surfaces, opacities=colours[:, 3])


def _rest_pose(rig: Rig) -> tuple[np.ndarray, np.ndarray]:
    positions = np.array([body.pos for body in rig.bodies], float)
    rotations = to_matrix([body.quat for body in rig.bodies])
    for index, body in enumerate(rig.bodies):
        if body.parent >= 0:
            positions[index] = positions[body.parent] + rotations[body.parent] @ positions[index]
            rotations[index] = rotations[body.parent] @ rotations[index]
    return positions, rotations
