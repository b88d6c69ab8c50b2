"""How fast what stands on the ground slides over it."""

from collections.abc import Sequence

import numpy as np

from ...native import Measurements, Rig
from ...native.body.links import spheres_of


class Slip:
    """It follows the material at each body's lowest point, so a foot that rolls, or a shin that turns, has none."""

    def __init__(self, rigs: Sequence[Rig]) -> None:
        """A rig for each world. They differ only in their proportions."""
        places = {identity: place for place, identity in enumerate(dict.fromkeys(map(id, rigs)))}
        self._rig_of = np.array([places[id(rig)] for rig in rigs])
        self._spheres = [
            np.array(own) for own in zip(*map(_spheres, {id(rig): rig for rig in rigs}.values()), strict=True)
        ]

    def __call__(self, measured: Measurements) -> tuple[np.ndarray, np.ndarray]:
        """For each world, the sums over its bodies of load times level speed, and of load."""
        loads = measured.ground_forces[..., 2].clip(0).astype(float)
        speeds = np.zeros_like(loads)
        for body in np.flatnonzero(loads.any(axis=0)).tolist():
            worlds = np.flatnonzero(loads[:, body])
            spheres = self._spheres[body][self._rig_of[worlds]]
            points = spheres[..., :3] @ measured.rotations[worlds, body].swapaxes(1, 2)
            points[..., 2] -= spheres[..., 3]
            lowest = points[np.arange(len(worlds)), points[..., 2].argmin(axis=1)]
            velocities = measured.velocities[worlds, body] + np.cross(measured.angular_velocities[worlds, body], lowest)
            speeds[worlds, body] = np.linalg.norm(velocities[:, :2], axis=1)
        return (loads * speeds).sum(axis=1), loads.sum(axis=1)


def _spheres(rig: Rig) -> list[np.ndarray]:
    """For each body, those of its geoms that collide."""
    paired = {name for pair in rig.pairs for name in (pair.first, pair.second)}
    solid = [[own for own in body.geoms if own.contype or own.conaffinity or own.name in paired] for body in rig.bodies]
    return [np.vstack([np.zeros((0, 4)), *map(spheres_of, geoms)]) for geoms in solid]
