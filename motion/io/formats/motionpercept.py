"""The tensors of MDM and MotionPercept: SMPL's 24 rotations, then the pelvis's position in a 25th slot."""

from dataclasses import replace

import numpy as np

from ...body.checks import check_finite, check_frames
from ...body.joints import INDEX, Array, pair
from ...detect.axes import parse_up
from ...detect.floor import estimate_floor
from ..clip import Clip, Options
from . import smpl
from .smpl_storing import ParameterStore

_FPS = 20.0


def read(array: Array, options: Options) -> Clip | None:
    if array.ndim != 3 or array.shape[1:] not in ((25, 3), (25, 6)) or options.get("joints") is not None:
        return None
    check_finite(array)
    if array.shape[2] == 3 and not _is_axis_angle(array):
        return None
    check_frames(len(array))
    parameters = smpl.Parameters(smpl.to_quaternions(array[:, :24], usually_rows=True), array[:, 24, :3])
    skeleton, notes = smpl.animate(parameters, [smpl.PELVIS], options)
    notes = ("Read as 24 SMPL rotations and the pelvis's position.", *smpl.representation_notes(array.shape[2]), *notes)
    # MDM's export of fitted joints keeps their floor. Action-to-motion data starts the pelvis at the origin instead.
    floorless = bool(array[0, 24, 1] < 0.05 or skeleton.cut(slice(1)).world()[0][..., 1].min() < -0.5)
    if floorless and options.get("floor") is None and parse_up(options.get("up") or "y") == "y":
        floor = estimate_floor(skeleton.world()[0][..., [2, 0, 1]], _FPS)
        skeleton = replace(skeleton, translations={0: skeleton.shift(0) - (0, floor, 0)})
        notes += ("The format has no floor, so the clip was raised onto one that was guessed from its feet.",)
    store = ParameterStore(skeleton, array[:, :24], 24, array[:, 24, :3], len(array))
    source = "assumed, as in MDM and MotionPercept"
    return Clip(skeleton, _FPS, source, INDEX, unit=1.0, up="y", notes=notes, store=store)


def _is_axis_angle(array: Array) -> bool:
    """Rather than 25 joints' positions: it starts at the origin, or has knees that hinge about X."""
    x, y, z = np.abs(pair(array, "knee")).sum(axis=(0, 1))
    return (not array[:1, 24].any() or x >= y + z) and smpl.could_be_axis_angle(array)
