"""Figures as copies of three meshes, which a browser draws in three calls however many shapes there are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...native.rotations import to_quaternion
from ..figure import Figure
from ..render.shapes import CORNERS, FACES

_SIDES = 24


class Copies(NamedTuple):
    positions: np.ndarray  # (copies, 3)
    quaternions: np.ndarray  # (copies, 4)
    scales: np.ndarray  # (copies, 3)
    colours: np.ndarray  # (copies, 3), from 0 to 1


def unit_mesh(kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and outward triangles of a "ball", an open "tube" along z or a "cube", each reaching from -1 to 1."""
    if kind == "cube":
        return CORNERS, _triangles(np.array(FACES))
    latitudes = np.linspace(-np.pi / 2, np.pi / 2, 13)
    radii, heights = (np.cos(latitudes), np.sin(latitudes)) if kind == "ball" else (np.ones(2), np.array([-1.0, 1.0]))
    rings = np.outer(radii, np.exp(2j * np.pi * np.arange(_SIDES) / _SIDES)).ravel()
    here = np.arange(len(rings) - _SIDES)
    beside = here - here % _SIDES + (here + 1) % _SIDES
    quads = np.column_stack([here, beside, beside + _SIDES, here + _SIDES])
    return np.column_stack([rings.real, rings.imag, heights.repeat(_SIDES)]), _triangles(quads)


def mesh_copies(figures: Sequence[Figure]) -> dict[str, Copies]:
    """The copies of each kind of mesh that is needed. A capsule is a tube with a ball at each end."""
    parts: dict[str, list[Copies]] = {}
    for figure in figures:
        turns, ends = to_quaternion(figure.rotations), figure.rotations[:, :, 2] * figure.half_sides[:, 2:]
        balls, rounded = figure.radii[:, None].repeat(3, axis=1), figure.radii > 0
        long = rounded & (figure.half_sides[:, 2] > 0)
        for kind, chosen, positions, scales in (
            ("ball", rounded, figure.centres + ends, balls),
            ("ball", long, figure.centres - ends, balls),
            ("tube", long, figure.centres, balls * (1, 1, 0) + figure.half_sides),
            ("cube", ~rounded, figure.centres, figure.half_sides),
        ):
            if chosen.any():
                copies = Copies(positions[chosen], turns[chosen], scales[chosen], figure.colours[chosen])
                parts.setdefault(kind, []).append(copies)
    return {kind: Copies(*map(np.concatenate, zip(*each, strict=True))) for kind, each in parts.items()}


def _triangles(quads: np.ndarray) -> np.ndarray:
    return quads[:, (0, 1, 2, 0, 2, 3)].reshape(-1, 3)
