"""MotionPercept's and action-to-motion tensors: SMPL's 24 rotations, then the root's translation in a 25th slot."""

import numpy as np

from ...body.checks import check_finite
from ...body.joints import INDEX, Array
from ..clip import Clip, Options
from . import smpl


def read(array: Array, options: Options) -> Clip | None:
    if array.ndim != 3 or array.shape[1:] not in ((25, 3), (25, 6)) or options.get("joints") is not None:
        return None
    check_finite(array)
    knees = np.abs(array[:, [INDEX["left_knee"], INDEX["right_knee"]]]).sum(axis=(0, 1))
    if array.shape[2] == 3 and array[:1, 24].any() and knees[0] < knees[1] + knees[2]:
        return None  # it neither starts at the origin nor has knees that hinge about X: perhaps 25 joints' positions
    rotations = smpl.to_quaternions(array[:, :24])
    skeleton, note = smpl.animate(rotations, array[:, 24, :3], None, options)
    notes = ("Read as MotionPercept's 24 SMPL rotations and a translation.", note)
    return Clip(skeleton, 20.0, "as in MotionPercept", INDEX, unit=1.0, up="y", notes=notes)
