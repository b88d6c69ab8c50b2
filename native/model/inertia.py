"""Masses and inertias of solid shapes, and of bodies made of them."""

import math
from collections.abc import Sequence

import numpy as np

from ..rotations import to_matrix, to_quaternion
from .parts import Geom, Inertial, Vector


def volume(geom: Geom) -> float:
    if geom.kind in ("box", "ellipsoid"):
        return (8 if geom.kind == "box" else 4 / 3 * math.pi) * math.prod(geom.size)
    radius, half_length = (*geom.size, 0.0)[:2]
    return math.pi * radius**2 * (4 / 3 * radius * (geom.kind != "cylinder") + 2 * half_length)


def solid(geom: Geom, mass: float) -> Inertial:
    if geom.kind in ("box", "ellipsoid"):
        x, y, z = (mass * half**2 / (3 if geom.kind == "box" else 5) for half in geom.size)
        return Inertial(mass, geom.pos, geom.quat, (y + z, x + z, x + y))
    radius, half = (*geom.size, 0.0)[:2]
    caps = mass * 2 * radius / (2 * radius + 3 * half) * (geom.kind != "cylinder")
    tube = mass - caps
    across = tube * (radius**2 / 4 + half**2 / 3) + caps * (0.4 * radius**2 + half**2 + 0.75 * radius * half)
    return Inertial(mass, geom.pos, geom.quat, (across, across, (tube / 2 + 0.4 * caps) * radius**2))


def tensor(inertial: Inertial) -> np.ndarray:
    """The inertia about the centre of mass, in the body's frame."""
    axes = to_matrix(inertial.quat)
    return axes * inertial.moments @ axes.T


def from_tensor(mass: float, centre: Vector, inertia: np.ndarray) -> Inertial:
    if not inertia[np.triu_indices(3, 1)].any():
        return Inertial(mass, centre, moments=tuple(inertia.diagonal().tolist()))
    moments, axes = np.linalg.eigh(inertia)
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    return Inertial(mass, centre, tuple(to_quaternion(axes).tolist()), tuple(moments.tolist()))


def combine(parts: Sequence[Inertial]) -> Inertial:
    parts = [part for part in parts if part.mass > 0]
    if len(parts) <= 1:
        return parts[0] if parts else Inertial()
    masses, centres = np.array([part.mass for part in parts]), np.array([part.pos for part in parts])
    centre = masses @ centres / masses.sum()
    spread = (centres - centre).T * masses @ (centres - centre)
    inertia = sum(map(tensor, parts)) + np.trace(spread) * np.eye(3) - spread
    return from_tensor(float(masses.sum()), tuple(centre.tolist()), inertia)


def scaled(inertial: Inertial, factor: float) -> Inertial:
    return Inertial(inertial.mass * factor, inertial.pos, inertial.quat, tuple(i * factor for i in inertial.moments))
