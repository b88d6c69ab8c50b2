"""What rigs of one structure may differ in, as arrays: so many bodies can be fitted at once, with no `Rig` for each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from .description import RigDescription
from .parts import SIZES, Inertial, Vector

Described = TypeVar("Described", bound=RigDescription)


class Proportions(NamedTuple):
    """Of one rig, or of many along a first axis. The geoms are the bodies', in order."""

    offsets: np.ndarray  # (bodies, 3): `Body.pos`
    masses: np.ndarray  # (bodies,)
    centres: np.ndarray  # (bodies, 3)
    principal_axes: np.ndarray  # (bodies, 4)
    moments: np.ndarray  # (bodies, 3)
    geom_positions: np.ndarray  # (geoms, 3)
    geom_quaternions: np.ndarray  # (geoms, 4)
    geom_sizes: np.ndarray  # (geoms, 3), filled up with zeros
    ground: np.ndarray  # (): its height

    @staticmethod
    def stacked(each: Sequence["Proportions"]) -> "Proportions":
        return Proportions(*map(np.array, zip(*each, strict=True)))

    def unstacked(self) -> list["Proportions"]:
        return [Proportions._make(values[index, ...] for values in self) for index in range(len(self.ground))]


@lru_cache(64)
def proportions_of(rig: RigDescription) -> Proportions:
    inertials, geoms = [body.inertial for body in rig.bodies], [geom for body in rig.bodies for geom in body.geoms]
    return Proportions(
        np.array([body.pos for body in rig.bodies]),
        np.array([own.mass for own in inertials]),
        np.array([own.pos for own in inertials]),
        np.array([own.quat for own in inertials]),
        np.array([own.moments for own in inertials]),
        np.array([geom.pos for geom in geoms]).reshape(-1, 3),
        np.array([geom.quat for geom in geoms]).reshape(-1, 4),
        np.array([(*geom.size, 0.0, 0.0, 0.0)[:3] for geom in geoms]).reshape(-1, 3),
        np.array(rig.ground_normal @ rig.ground.pos if rig.ground else 0.0),
    )


def with_proportions(rig: Described, own: Proportions) -> Described:
    """Its ground must be level."""
    geoms = zip(*map(_vectors, (own.geom_positions, own.geom_quaternions, own.geom_sizes)), strict=True)
    inertials = map(Inertial, own.masses.tolist(), *map(_vectors, (own.centres, own.principal_axes, own.moments)))
    bodies = []
    for body, offset, inertial in zip(rig.bodies, _vectors(own.offsets), inertials, strict=True):
        placed = zip(body.geoms, geoms, strict=False)
        shapes = tuple(replace(geom, pos=p, quat=q, size=size[: SIZES[geom.kind]]) for geom, (p, q, size) in placed)
        bodies.append(replace(body, pos=offset, inertial=inertial, geoms=shapes))
    ground = rig.ground and replace(rig.ground, pos=(0.0, 0.0, float(own.ground)))
    return rig.replace(bodies=tuple(bodies), ground=ground)


def _vectors(rows: np.ndarray) -> list[Vector]:
    return list(map(tuple, rows.tolist()))
