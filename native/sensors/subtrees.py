"""Sensors of a body together with its descendants."""

import numpy as np

from ..model.sensors import Sensor
from ..rotations import cross, within
from .frames import along
from .parts import object_name
from .snapshot import Snapshot

TENSOR = (("xx", "xy", "xz"), ("xy", "yy", "yz"), ("xz", "yz", "zz"))


def _subtree(now: Snapshot, sensor: Sensor) -> np.ndarray:
    subtree, state = now.parts.subtree(object_name(sensor)), now.kinematics
    bodies = slice(max(subtree.start, 0), subtree.stop)
    inertias, axes, spins = (
        own[:, bodies] for own in (now.parameters["inertia"], state.rotations, state.angular_velocities)
    )
    masses, arms = inertias["mass"][..., None].astype(float), along(axes, inertias["centre"])
    centres, velocities = state.positions[:, bodies] + arms, state.velocities[:, bodies] + cross(spins, arms)
    total = _sum(masses)
    shares = masses / np.where(total > 0, total, 1)[:, None]
    centre, velocity = np.where(total > 0, _sum(shares * centres), centres[:, 0]), _sum(shares * velocities)
    if sensor.kind != "subtreeangmom":
        return centre if sensor.kind == "subtreecom" else velocity
    tensors = np.stack([np.stack([inertias["about_centre"][entry] for entry in row], -1) for row in TENSOR], -1)
    orbital = masses * cross(centres - centre[:, None], velocities - velocity[:, None])
    return _sum(along(axes, within(tensors, within(axes, spins))) + orbital)


def _sum(values: np.ndarray) -> np.ndarray:
    """Over the bodies, in their order: numpy's `sum` rounds by the batch's shape."""
    return values.cumsum(axis=1)[:, -1]


READERS = dict.fromkeys(("subtreecom", "subtreelinvel", "subtreeangmom"), _subtree)
