"""Arrays of joint positions. They say nothing of themselves, so the number of joints and the bones decide the order."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...body.joints import INDEX, SIDES, Array
from ...body.proportions import LIMB_JOINTS, has_human_proportions, has_rigid_limbs, proportion_error
from ..clip import Clip, Options
from ..storing import moving
from .smpl import could_be_axis_angle


class Layout(NamedTuple):
    source: str
    fps: float
    joints: dict[str, int]


def _sides(names: str, left: Iterable[int], right: Iterable[int]) -> dict[str, int]:
    columns = zip(SIDES, (left, right), strict=True)
    return {f"{side}_{name}": at for side, indices in columns for name, at in zip(names.split(), indices, strict=True)}


_ARM, _LEG = "shoulder elbow wrist", "hip knee ankle"
_KIT = {"pelvis": 0, "spine1": 1, "spine3": 2, "neck": 3, "head": 4}
_KIT |= _sides(f"{_ARM} {_LEG} foot", [8, 9, 10, 16, 17, 18, 20], [5, 6, 7, 11, 12, 13, 15])
_KIMODO = {"pelvis": 0, "spine1": 1, "spine2": 2, "spine3": 3, "neck": 4, "head": 6}
_KIMODO |= _sides(f"collar {_ARM} {_LEG} foot", [10, 11, 12, 13, 22, 23, 24, 25], [16, 17, 18, 19, 26, 27, 28, 29])
_COCO = _sides(f"{_ARM} {_LEG}", range(5, 17, 2), range(6, 17, 2))
_BODY_25 = _sides(f"{_ARM} {_LEG} foot", [5, 6, 7, 12, 13, 14, 19], [2, 3, 4, 9, 10, 11, 22])
_PHC = {"pelvis": 0, "spine1": 9, "spine2": 10, "spine3": 11, "neck": 12, "head": 13}
_PHC |= _sides(f"{_LEG} foot collar {_ARM}", [1, 2, 3, 4, 14, 15, 16, 17], [5, 6, 7, 8, 19, 20, 21, 22])
# Its users differ in which leg comes first, and in whether the thorax is at the neck's base or in the chest.
_HUMAN36M = [
    {"pelvis": 0, "spine2": 7, **trunk, **_sides(_LEG, *legs), **_sides(_ARM, [11, 12, 13], [14, 15, 16])}
    for legs in (([4, 5, 6], [1, 2, 3]), ([1, 2, 3], [4, 5, 6]))
    for trunk in ({"neck": 8, "head": 9}, {"spine3": 8, "neck": 9, "head": 10})
]

# The usual order for a number of joints. It is taken unless its bones are no person's.
LAYOUTS = {
    21: Layout("KIT-ML", 12.5, _KIT),
    22: Layout("HumanML3D", 20.0, INDEX),
    24: Layout("SMPL", 20.0, INDEX),
    30: Layout("Kimodo", 30.0, _KIMODO),
    45: Layout("SMPL", 30.0, INDEX),  # with the face and finger points that the smplx package adds
    52: Layout("SMPL-H", 20.0, INDEX),
    55: Layout("SMPL-X", 30.0, INDEX),
    127: Layout("SMPL-X", 30.0, INDEX),
}
# Orders that the bones must vouch for.
_OTHER_LAYOUTS = {
    17: [*(Layout("Human3.6M", 30.0, joints) for joints in _HUMAN36M), Layout("COCO", 30.0, _COCO)],
    24: [Layout("PHC", 30.0, _PHC)],
    25: [Layout("OpenPose", 30.0, _BODY_25)],
    49: [Layout("SPIN", 30.0, _BODY_25)],
}
_LARGEST_ERROR = 0.3


def read(array: Array, options: Options) -> Clip | None:
    if array.ndim == 2 and array.shape[1] in (51, 66, 72, 156, 165) and len(array):
        array = array.reshape(len(array), -1, 3)
        if array.shape[1] > 22 and not are_positions(array):
            return None  # they may be rotations
    if array.ndim == 3 and array.shape[2] == 4:
        return _with_confidences(array, options)
    if array.ndim != 3 or array.shape[2] != 3:
        return None
    if layout := _choose_layout(array):
        note = f"Joint order: assumed to be {layout.source}'s, for the positions of {array.shape[1]} joints."
        source = f"assumed, as is usual for arrays of {array.shape[1]} joints"
        return Clip(array, layout.fps, source, layout.joints, notes=(note,), store=moving(array))
    if options.get("joints") is None:
        return None
    return Clip(array, 30.0, "assumed: an array does not store it", store=moving(array))


def _with_confidences(array: Array, options: Options) -> Clip | None:
    """Pose estimators give each joint a fourth number, from 0 to 1. Quaternions have four too, but make no body."""
    points, confidences = array[..., :3], array[..., 3]
    if not (confidences.size and 0 <= confidences.min() <= confidences.max() <= 1):
        return None
    whole = points[(confidences[:, confidences.any(axis=0)] > 0).all(axis=1)]
    layout = _choose_layout(whole) if len(whole) else None
    if not layout or not proportion_error(whole, layout.joints) < _LARGEST_ERROR:
        return None
    if len(lost := np.argwhere(confidences[:, list(layout.joints.values())] == 0)):
        raise ValueError(
            f"its {list(layout.joints)[lost[0, 1]]} has a confidence of 0 in frame {lost[0, 0]}, so it was not found "
            "there. Fill such gaps in, or cut those frames."
        )
    clip = read(points, options)
    return clip and replace(clip, notes=(*clip.notes, "Each joint's fourth number was assumed to be a confidence."))


def are_positions(array: Array) -> bool:
    """Whether (frames, joints, 3) values, in SMPL's order, are positions rather than axis-angle rotations."""
    body = array[:, : len(INDEX)]
    return has_human_proportions(body) and (has_rigid_limbs(body, INDEX) or not could_be_axis_angle(body))


def _choose_layout(points: Array) -> Layout | None:
    usual = LAYOUTS.get(points.shape[1])
    if points.shape[1] not in _OTHER_LAYOUTS:
        return usual
    points = points[np.isfinite(points).all(axis=(1, 2))]  # so that a NaN is refused for what it is
    others = [one for one in _OTHER_LAYOUTS[points.shape[1]] if has_rigid_limbs(points, one.joints)]
    if not others:
        return usual
    best = min([usual, *others] if usual else others, key=lambda layout: proportion_error(points, layout.joints))
    return best if proportion_error(points, best.joints) < _LARGEST_ERROR else usual


def named_layout(names: Iterable[str]) -> dict[str, int] | None:
    """The columns of the joints that a file names as `left_knee`, `L_Knee` or `LKnee`, if all the limbs are there."""
    spelt = {re.sub(r"[^a-z0-9]", "", str(name).lower()): column for column, name in enumerate(names)}
    found = {}
    for joint in INDEX:
        side, _, part = joint.rpartition("_")
        spellings = (side + part, side[:1] + part, part + side, part + side[:1])
        if columns := [spelt[spelling] for spelling in spellings if spelling in spelt]:
            found[joint] = columns[0]
    return found if found.keys() >= set(LIMB_JOINTS) else None
