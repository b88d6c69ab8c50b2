"""Which bodies a rig stands on, and where they touch the ground."""

from typing import Any

import numpy as np

from ..compile.collision_pairs import Surfaces
from ..rig import Rig
from ..util.arguments import listed
from .links import link_of, spheres_of

LOW = 0.2  # of the root's height: a limb that reaches under this is a leg
LYING = 0.1  # of the distance to the farthest body: a root with less clearance is not held up
SOLE = 0.04  # of the root's height: a leg's bodies within this of its lowest point are its foot
TREAD = 0.015  # of the root's height: a foot's points within this of its lowest bear load


class LeglessError(ValueError):
    """No limb holds the root up."""


def treading_spheres(rig: Rig) -> list[np.ndarray]:
    """For each body, the `spheres_of` its shapes that collide with the ground or the terrain."""
    surfaces, statics = Surfaces(rig, rig.dt), [*filter(None, [rig.ground]), *rig.terrain]
    statics = list({surfaces.material(static): static for static in statics}.values())
    treading = [
        [geom for geom in body.geoms if any(surfaces.collide(geom, own) for own in statics)] for body in rig.bodies
    ]
    return [np.vstack([np.empty((0, 4)), *map(spheres_of, geoms)]) for geoms in treading]


def tread_of(spheres: np.ndarray, height: float) -> np.ndarray:
    """(points, 3): the bottoms of the lowest of these spheres, which are in a level frame."""
    bottoms = spheres[:, :3] - spheres[:, 3:] * [0, 0, 1]
    return bottoms[bottoms[:, 2] <= bottoms[:, 2].min() + TREAD * height]


def middle_of(tread: np.ndarray) -> np.ndarray:
    return np.append((tread.min(axis=0) + tread.max(axis=0))[:2] / 2, tread[:, 2].min())


def low_bodies(rig: Rig, clearances: np.ndarray, height: float) -> list[int]:
    return [index for index, body in enumerate(rig.bodies) if body.geoms and clearances[index] < LOW * height]


def find_soles(
    rig: Rig, positions: np.ndarray, clearances: np.ndarray, named: Any, welds: bool = True
) -> list[list[int]]:
    """For each foot its bodies, in a pose whose lowest point is at height 0. The last one stands for the foot.

    With `welds`, bodies that are welded together are one foot, for which the lowest stands.
    """
    if named is not None:
        if not listed(named) or any(name not in rig.body_names for name in listed(named)):
            raise ValueError(f"feet is {named!r}, but must name some of the bodies: {', '.join(rig.body_names)}.")
        return [[rig.body_names.index(name)] for name in listed(named)]
    height, reach = positions[0, 2], np.linalg.norm(positions - positions[0], axis=1).max()
    low = low_bodies(rig, clearances, height)
    if not low or 0 in low or clearances[0] < LYING * reach:
        raise LeglessError(
            f"The rig {rig.name!r} rests on its root, so its feet cannot be found. "
            "Give it a first keyframe in which it stands, or name them with feet=."
        )
    links, legs = link_of(rig) if welds else np.arange(len(rig.bodies)), {}
    for index in sorted(low, key=lambda own: (links[own], -clearances[own].round(4))):
        top = next(own for own in path_to(rig, index) if own in low)
        legs.setdefault(links[top] or top, []).append(index)
    return [[i for i in leg if clearances[i] <= clearances[leg].min() + SOLE * height] for leg in legs.values()]


def path_to(rig: Rig, body: int) -> list[int]:
    """The bodies from the root to this one."""
    path = [body]
    while (body := rig.bodies[body].parent) >= 0:
        path.append(body)
    return path[::-1]
