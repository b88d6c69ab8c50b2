"""The mannequin: capsules on the 22 joints. The renderer, the browser's player and the GLB writer all draw it."""

from typing import NamedTuple

import numpy as np

from ...native.rotations import between
from .joints import INDEX, SIDES, Array, leg_length
from .proportions import ADULT_LEG


class Piece(NamedTuple):
    """A capsule on the line through two joints, which runs from 0 at the first to 1 at the second."""

    first: int
    second: int
    start: float
    end: float
    radius: float  # an adult's, in metres
    tint: float  # how much white is mixed in: the right side is paler, so that the legs can be told apart


_TRUNK = (
    ("left_hip", "right_hip", 0.15, 0.85, 0.092),
    ("pelvis", "spine2", 0.0, 1.0, 0.094),
    ("spine2", "neck", 0.0, 0.55, 0.1),
    ("left_shoulder", "right_shoulder", 0.08, 0.92, 0.056),
    ("spine3", "neck", 0.6, 1.0, 0.044),
    ("neck", "head", 0.0, 1.0, 0.042),
    ("neck", "head", 1.2, 1.45, 0.088),
)
_SIDE = (
    ("spine2", "shoulder", 0.18, 0.58, 0.082),
    ("hip", "knee", 0.05, 0.5, 0.07),
    ("hip", "knee", 0.5, 1.0, 0.058),
    ("knee", "ankle", 0.0, 0.5, 0.051),
    ("knee", "ankle", 0.5, 1.0, 0.04),
    ("ankle", "foot", 0.0, 1.1, 0.034),
    ("shoulder", "elbow", 0.0, 1.0, 0.044),
    ("elbow", "wrist", 0.0, 1.0, 0.034),
    ("elbow", "wrist", 1.12, 1.26, 0.038),
)
PIECES = tuple(
    Piece(
        INDEX.get(f"{side}_{first}") or INDEX[first],
        INDEX.get(f"{side}_{second}") or INDEX[second],
        start,
        end,
        radius,
        tint,
    )
    for side, rows, tint in (("", _TRUNK, 0.15), (SIDES[0], _SIDE, 0.0), (SIDES[1], _SIDE, 0.35))
    for first, second, start, end, radius in rows
)
_FIRST, _SECOND, _START, _END, _RADIUS, _TINT = (np.array(column) for column in zip(*PIECES, strict=True))


def body_scale(positions: Array) -> float:
    """A body's size beside an adult's, from one frame or many."""
    return leg_length(positions) / ADULT_LEG or 1.0


def capsules(joints: Array) -> tuple[Array, Array, Array]:
    """The start, end and radius of each of `PIECES`, on one frame's (22, 3) joints."""
    first, line = joints[_FIRST], joints[_SECOND] - joints[_FIRST]
    return first + _START[:, None] * line, first + _END[:, None] * line, body_scale(joints) * _RADIUS


def capsule_rotations(starts: Array, ends: Array) -> Array:
    """The quaternions that take +Z along each capsule."""
    return between((0.0, 0.0, 1.0), np.where((ends != starts).any(axis=1, keepdims=True), ends - starts, (0, 0, 1)))


def capsule_colours(colour: Array) -> Array:
    return colour + _TINT[:, None] * (1 - colour)
