"""A solid body for a motion's 22 joints. The renderer and the browser's player both build it from `PIECES`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..motion.body.joints import INDEX, JOINT_NAMES, SIDES, leg_length, length
from ..motion.body.proportions import ADULT_LEG
from ..native.rotations import between, to_matrix
from .figure import PALETTE, Colour, Figure, check_colour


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


def body_scale(positions: np.ndarray) -> float:
    """A body's size beside an adult's, from one frame or many."""
    return leg_length(positions) / ADULT_LEG or 1.0


def motion_figure(positions: ArrayLike, *, ghost: bool = False, colour: Colour | None = None) -> Figure:
    """A mannequin on one frame of `Motion.positions`."""
    joints = np.asarray(positions, float)
    if joints.shape != (len(JOINT_NAMES), 3):
        raise ValueError(f"positions has shape {joints.shape}, but one frame of a motion is (22, 3).")
    line = joints[_SECOND] - joints[_FIRST]
    lengths, scale = length(line), body_scale(joints)
    paint = check_colour(PALETTE[ghost] if colour is None else colour)
    # Generated bones stretch from frame to frame: the nearest power of two keeps the camera's distance steady.
    stature = 1.8 * float(np.exp2(np.round(np.log2(scale))))
    return Figure(
        centres=joints[_FIRST] + line * ((_START + _END) / 2)[:, None],
        rotations=to_matrix(between((0.0, 0.0, 1.0), np.where(lengths[:, None] > 0, line, (0, 0, 1)))),
        half_sides=np.outer(lengths * (_END - _START) / 2, (0, 0, 1)),
        radii=scale * _RADIUS,
        colours=paint + _TINT[:, None] * (1 - paint),
        ghost=ghost,
        size=(stature / 2, stature),
    )
