"""SMPL, SMPL-H and SMPL-X parameters, under the names that data sets and video estimators give them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ....native.rotations import from_rotation_vector, inverse
from ...body import quaternions
from ...body.checks import as_array, check_finite, check_frames
from ...body.joints import ADULT_OFFSETS, INDEX, JOINT_NAMES, PARENTS, STATURE, Array, length
from ...body.skeleton import Skeleton
from ...detect.units import describe_unit, parse_unit
from ..clip import Clip, Options
from .body_model import rest_joints

_BODY = len(JOINT_NAMES)
_JOINT_COUNTS = (22, 24, 52, 55)
_POSE_KEYS = ("pose_world", "poses", "smpl_poses", "pose", "pose_aa", "fullpose", "full_pose", "thetas", "rotations")
_ROOT_KEYS = ("global_orient", "root_orient", "root_pose", "smplx_root_pose")
_BODY_KEYS = ("body_pose", "pose_body", "smplx_body_pose")
_TRAVEL_KEYS = ("trans_world", "trans", "transl", "smpl_trans", "trans_orig", "translation", "root_translation", "Th")
_PELVIS = np.array([0, -0.135 * STATURE, 0])  # the models' origin is near the lower end of the breastbone
_FASTEST = 15.0  # m/s, beyond any sprinter


def read(array: Array, options: Options) -> Clip | None:
    """A bare array of poses."""
    flat = array.ndim == 2 and array.shape[1] in (72, 156, 165)
    if flat or (array.shape[2:] in ((3, 3), (6,)) and array.shape[1] in _JOINT_COUNTS):
        return read_parameters({"poses": array}, None, options)[0]
    return None


def read_parameters(fields: Mapping[Any, Any], fps: float | None, options: Options) -> list[Clip]:
    """The clip, or the batch of clips, that a dict of parameters describes; none if it is another kind of dict."""

    def first(keys: tuple[str, ...]) -> Array | None:
        return next((as_array(fields[key]) for key in keys if fields.get(key) is not None), None)

    poses, root, body, travel = (first(keys) for keys in (_POSE_KEYS, _ROOT_KEYS, _BODY_KEYS, _TRAVEL_KEYS))
    if root is not None and body is not None:
        frames = _leading(body, (21, 23))
        rotations = np.concatenate([_rotations(root, frames, (1,)), _rotations(body, frames, (21, 23))], axis=1)
    elif poses is not None:
        frames = _leading(poses, _JOINT_COUNTS)
        rotations = _rotations(poses, frames, _JOINT_COUNTS)
    else:
        return []
    if travel is not None and travel.size != 3 * len(rotations):
        raise ValueError(f"it has {len(rotations)} poses, but translations of shape {travel.shape}.")
    check_frames(frames[-1])
    check_finite(rotations)
    rotations = to_quaternions(rotations).reshape(int(np.prod(frames[:-1])), frames[-1], _BODY, 4)
    travels = [None] * len(rotations) if travel is None else travel.reshape(*rotations.shape[:2], 3)
    return [_clip(*clip, fields, fps, options) for clip in zip(rotations, travels, strict=True)]


def _pose_shapes(counts: tuple[int, ...]) -> dict[tuple[int, ...], int]:
    """Every shape that one frame of that many joints is saved in, and the numbers that it spends on a joint."""
    forms = {(3, 3): 9, (3,): 3, (6,): 6, (9,): 9}
    shapes = {(count, *form): size for form, size in forms.items() for count in counts}
    return shapes | {(count * size,): size for size in (9, 6, 3) for count in counts}


def _leading(array: Array, counts: tuple[int, ...]) -> tuple[int, ...]:
    """The (frames,) or (clips, frames) that come before the pose in an array's shape."""
    for leading in (1, 2, 0):
        if array.shape[leading:] in _pose_shapes(counts):
            return array.shape[:leading] or (1,)
    raise ValueError(
        f"its poses have shape {array.shape}, but SMPL takes (frames, joints x 3, 6 or 9) for "
        f"{', '.join(map(str, counts))} joints."
    )


def _rotations(array: Array, frames: tuple[int, ...], counts: tuple[int, ...]) -> Array:
    """As (all frames, joints, 3, 6 or 9)."""
    total = int(np.prod(frames))
    width = array.size // total if total else 3 * counts[0]
    size = _pose_shapes(counts).get(array.shape[len(frames) :]) or _pose_shapes(counts).get((width,))
    if not size or array.size != total * width:
        raise ValueError(f"its root rotations have shape {array.shape}, but its poses are for {frames} frames.")
    return array.reshape(total, width // size, size)


def to_quaternions(rotations: Array) -> Array:
    """From (frames, joints, n): axis-angle for n = 3, matrices for 9, and two of a matrix's rows or columns for 6."""
    rotations = rotations[:, :_BODY]
    if rotations.shape[-1] == 3:
        return from_rotation_vector(rotations)
    x, y = rotations[..., :3], rotations[..., 3:6]
    if (empty := ~rotations.any(axis=-1)).any():
        raise ValueError(f"frame {np.argwhere(empty)[0, 0]} has matrices of zeros, which are not rotations.")
    if rotations.shape[-1] == 9:
        return inverse(quaternions.from_two_axes(x, y))
    across = rotations[..., 0::2], rotations[..., 1::2]
    if _skew(*across) < _skew(x, y):  # SPIN's layout: two columns, interleaved
        return quaternions.from_two_axes(*across)
    columns = quaternions.from_two_axes(x, y)
    knees = columns[:, [INDEX["left_knee"], INDEX["right_knee"]]]
    are_columns = np.sum(knees[..., 0] * knees[..., 1]) > 0  # read wrongly, knees would bend forwards
    return columns if are_columns else inverse(columns)


def _skew(x: Array, y: Array) -> float:
    """How far two axes are from being unit vectors at right angles."""
    return float(np.sum(np.abs(length(x) - 1) + np.abs(length(y) - 1) + np.abs(np.sum(x * y, axis=-1))))


def animate(rotations: Array, travel: Array, betas: Any, options: Options) -> tuple[Skeleton, str]:
    """The skeleton, and a note of where its proportions are from. The pelvis is at `travel` plus its place at rest."""
    if model := options.get("body_model"):
        rest = rest_joints(Path(model), betas)
        offsets = np.vstack([rest[0], rest[1:] - rest[list(PARENTS[1:])]])
        note = f"Proportions: from {Path(model).name}."
    else:
        offsets = np.vstack([_PELVIS, ADULT_OFFSETS[1:]])
        note = f"Proportions: assumed to be an average adult's, {STATURE} m tall. Give SMPL's own with body_model=."
    return Skeleton(JOINT_NAMES, PARENTS, offsets, rotations, {0: travel + offsets[0]}), note


def _clip(
    rotations: Array, travel: Array | None, fields: Mapping[Any, Any], fps: float | None, options: Options
) -> Clip:
    usual, source = 30.0, "assumed: the file does not store it"
    if "smpl_scaling" in fields:
        usual, source = 60.0, "assumed, as in AIST++"
    elif "root_rot" in fields:
        usual, source = 20.0, "assumed, as in MotionGPT's output"
    if travel is None:
        travel, note = np.zeros((len(rotations), 3)), "The file has no translation, so the pelvis stays in one place."
    else:
        scale, note = _travel_unit(travel, fields, options.get("fps") or fps or usual, options)
        travel = travel * scale
    skeleton, proportions = animate(rotations, travel, fields.get("betas"), options)
    amass = "mocap_framerate" in fields or "mocap_frame_rate" in fields
    notes = ("Read as SMPL's parameters.", proportions, note)
    return Clip(skeleton, usual, source, INDEX, unit_applied=True, usual_up="z" if amass else "y", notes=notes)


def _travel_unit(travel: Array, fields: Mapping[Any, Any], fps: float, options: Options) -> tuple[float, str]:
    """The body is in metres whatever the file does, so a unit applies to the translation alone."""
    if (unit := options.get("unit")) is not None:
        return parse_unit(unit), f"Unit of the translation: {describe_unit(parse_unit(unit))}, as given."
    if "smpl_scaling" in fields:
        scaling = float(as_array(fields["smpl_scaling"]).ravel()[0])
        if not scaling > 0:
            raise ValueError(f"its smpl_scaling is {scaling:g}. Give the translation's unit with unit=.")
        return 1 / scaling, f"The translation was divided by the file's smpl_scaling, {scaling:.4g}."
    speed = np.quantile(length(np.diff(travel, axis=0)), 0.75) * fps
    if not speed > _FASTEST:
        return 1.0, "Unit of the translation: m, as is usual for SMPL."
    scale = 0.01 if speed < 40 * _FASTEST else 0.001
    return scale, (
        f"Probable unit mismatch: in metres the translation would move the body at {speed:.0f} m/s, so it was taken "
        f"to be in {describe_unit(scale)}. Is smpl_scaling missing? Give the true unit with unit=."
    )
