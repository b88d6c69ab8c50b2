"""The mannequin on a motion's 22 joints, as a figure to render."""

import numpy as np
from numpy.typing import ArrayLike

from ..motion.body.joints import JOINT_NAMES, length
from ..motion.body.mannequin import PIECES, body_scale, capsule_colours, capsule_rotations, capsules
from ..native.rotations import to_matrix
from .figure import PALETTE, Colour, Figure, check_colour

__all__ = ["PIECES", "body_scale", "motion_figure"]


def motion_figure(positions: ArrayLike, *, ghost: bool = False, colour: Colour | None = None) -> Figure:
    """A mannequin on one frame of `Motion.positions`."""
    joints = np.asarray(positions, float)
    if joints.shape != (len(JOINT_NAMES), 3):
        raise ValueError(f"positions has shape {joints.shape}, but one frame of a motion is (22, 3).")
    starts, ends, radii = capsules(joints)
    # Generated bones stretch from frame to frame: the nearest power of two keeps the camera's distance steady.
    stature = 1.8 * float(np.exp2(np.round(np.log2(body_scale(joints)))))
    return Figure(
        centres=(starts + ends) / 2,
        rotations=to_matrix(capsule_rotations(starts, ends)),
        half_sides=np.outer(length(ends - starts) / 2, (0, 0, 1)),
        radii=radii,
        colours=capsule_colours(check_colour(PALETTE[ghost] if colour is None else colour)),
        ghost=ghost,
        size=(stature / 2, stature),
    )
