"""Figures as placed copies of meshes, which is what the rasteriser and a browser both draw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .figure import GHOST_OPACITY, Figure
from .geometry.surfaces import Mesh, ball, cube, cylinder


class Instances(NamedTuple):
    meshes: list[Mesh]
    positions: np.ndarray  # (instances, 3)
    rotations: np.ndarray  # (instances, 3, 3)
    scales: np.ndarray  # (instances, 3)
    colours: np.ndarray  # (instances, 4): red, green, blue and opacity, from 0 to 1

    @property
    def opaque(self) -> np.ndarray:
        return self.colours[:, 3] >= 1

    def select(self, chosen: np.ndarray) -> "Instances":
        indices = np.flatnonzero(chosen)
        return Instances([self.meshes[index] for index in indices.tolist()], *(own[indices] for own in self[1:]))

    def transforms(self, origin: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """(instances, 3, 4): from each mesh's frame into the one whose axes are the rows of `axes`."""
        return axes @ np.dstack([self.rotations * self.scales[:, None], self.positions - origin])


def instances_of(figures: Sequence[Figure], pixel: float) -> Instances:
    """As fine as pixels of this side, in metres, can show. A capsule is a cylinder with a ball at each end."""
    surfaces, parts = [], [(np.zeros((0, 3)), np.zeros((0, 3, 3)), np.zeros((0, 3)), np.zeros((0, 4)))]
    for figure in figures:
        count, rounded = len(figure.radii), figure.radii > 0
        opacities = np.ones(count) if figure.opacities is None else figure.opacities
        colours = np.column_stack([figure.colours, opacities * (GHOST_OPACITY if figure.ghost else 1)])
        ends, balls = figure.rotations[:, :, 2] * figure.half_sides[:, 2:], figure.radii[:, None].repeat(3, axis=1)
        long = rounded & (figure.half_sides[:, 2] > 0)
        for surface, chosen, positions, scales in (
            (ball, rounded, figure.centres + ends, balls),
            (ball, long, figure.centres - ends, balls),
            (cylinder, long, figure.centres, balls * (1, 1, 0) + figure.half_sides * (0, 0, 1)),
            (None, ~rounded, figure.centres, figure.half_sides),
        ):
            given = [surface] * chosen.sum() if surface or figure.surfaces is None else figure.surfaces[chosen]
            surfaces += [own or cube for own in given]
            parts.append((positions[chosen], figure.rotations[chosen], scales[chosen], colours[chosen]))
    positions, rotations, scales, colours = map(np.concatenate, zip(*parts, strict=True))
    radii = scales[:, :2].max(axis=1).tolist()
    meshes = [surface(pixel, radius) for surface, radius in zip(surfaces, radii, strict=True)]
    return Instances(meshes, positions, rotations, scales, colours.astype(np.float32))
