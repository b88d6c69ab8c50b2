"""Masses and inertias of solid shapes."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ..rotations import to_matrix
from .parts import Geom, Inertial

Number = TypeVar("Number", float, np.ndarray)


def volume(geom: Geom) -> float:
    if geom.kind in ("box", "ellipsoid"):
        return (8 if geom.kind == "box" else 4 / 3 * math.pi) * math.prod(geom.size)
    radius, half_length = (*geom.size, 0.0)[:2]
    return math.pi * radius**2 * (4 / 3 * radius * (geom.kind != "cylinder") + 2 * half_length)


def solid(geom: Geom, mass: float) -> Inertial:
    return Inertial(mass, geom.pos, geom.quat, principal_moments(geom.kind, geom.size, mass))


def principal_moments(kind: str, size: Sequence[Number], mass: Number) -> tuple[Number, ...]:
    """Of one solid, or of many if the numbers are arrays."""
    if kind in ("box", "ellipsoid"):
        x, y, z = (mass * half**2 / (3 if kind == "box" else 5) for half in size)
        return y + z, x + z, x + y
    radius, half = size[0], size[1] if len(size) > 1 else 0.0
    caps = mass * 2 * radius / (2 * radius + 3 * half) * (kind != "cylinder")
    tube = mass - caps
    across = tube * (radius**2 / 4 + half**2 / 3) + caps * (0.4 * radius**2 + half**2 + 0.75 * radius * half)
    return across, across, (tube / 2 + 0.4 * caps) * radius**2


def tensor(inertial: Inertial) -> np.ndarray:
    """The inertia about the centre of mass, in the body's frame."""
    axes = to_matrix(inertial.quat)
    return axes * inertial.moments @ axes.T


def scaled(inertial: Inertial, factor: float) -> Inertial:
    return Inertial(inertial.mass * factor, inertial.pos, inertial.quat, tuple(i * factor for i in inertial.moments))
