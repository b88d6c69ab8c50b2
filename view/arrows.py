"""Arrows for velocities and pushes, as figures to draw beside a body."""

import numpy as np
from numpy.typing import ArrayLike

from ..native.rotations import from_rotation_vector, to_matrix
from .figure import Colour, Figure
from .geometry.surfaces import Polyhedron

HEAD_LENGTH, HEAD_RADIUS = 6.0, 2.6  # in the shaft's radii
ARC_PIECES = 8
_RIM = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_CONE = Polyhedron([*np.column_stack([np.cos(_RIM), np.sin(_RIM), -np.ones_like(_RIM)]), (0, 0, 1)])


def arrow(points: ArrayLike, radius: float, colour: Colour) -> Figure:
    """A shaft through the points, with a head after the last. A short arrow has a smaller head."""
    points = np.asarray(points, float)
    pieces = np.diff(points, axis=0)
    lengths, (x, y, z) = np.linalg.norm(pieces, axis=1), pieces.T
    tilt, bearing = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
    rotations = to_matrix(from_rotation_vector((tilt * np.array([-np.sin(bearing), np.cos(bearing), 0 * tilt])).T))
    head = np.clip(lengths.sum() / HEAD_LENGTH, radius / 100, radius) * np.array([*[HEAD_RADIUS] * 2, HEAD_LENGTH / 2])
    return Figure(
        np.vstack([points[:-1] + pieces / 2, points[-1] + head[2] * rotations[-1, :, 2]]),
        rotations[[*range(len(pieces)), -1]],
        np.vstack([np.outer(lengths / 2, (0, 0, 1)), head]),
        np.array([*[radius] * len(pieces), 0]),
        np.tile(colour, (len(points), 1)),
        surfaces=np.array([*[None] * len(pieces), _CONE]),
    )


def velocity_arrows(
    origin: ArrayLike, heading: ArrayLike, velocity: ArrayLike, size: float, colour: Colour
) -> list[Figure]:
    """For (forward, left, turn): a straight arrow of half `size` for each m/s, and behind it one second's turn."""
    (cosine, sine), (forward, left, turn) = np.asarray(heading), np.asarray(velocity)
    axes, angles = (
        np.array([(cosine, sine, 0), (-sine, cosine, 0)]),
        np.linspace(0, np.clip(turn, -3, 3), ARC_PIECES + 1),
    )
    straight, arc = [(0, 0), (forward / 2, left / 2)], -0.25 * np.column_stack([np.cos(angles), np.sin(angles)])
    return [
        arrow(np.asarray(origin) + size * (own @ axes), size * width, colour)
        for own, width in ((straight, 0.012), (arc, 0.007))
    ]


def push_arrow(body: Figure, point: np.ndarray, direction: np.ndarray, length: float, colour: Colour) -> Figure:
    """Aimed at a point within the body, along a unit vector. Its tip stops at the shapes that are in its way."""
    offsets, radius = body.centres - point, 0.016 * max(body.size)
    behind = -offsets @ direction
    in_way = np.linalg.norm(offsets + np.outer(behind, direction), axis=1) < body.bounding_radii / 2
    extents = (abs(direction @ body.rotations) * body.half_sides).sum(axis=1) + body.radii
    gap = (behind + extents)[in_way].max(initial=0) + HEAD_LENGTH * radius
    return arrow(point - np.outer([gap + length, gap], direction), radius, colour)
