"""What the keys of a dict of motion data mean, in lower case, and the check that none that matters is dropped."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ...body.checks import as_array
from ...body.joints import Array

Fields = Mapping[str, Any]

# In each list the world's values come before a camera's.
POSE = ("pose_world", "poses", "smpl_poses", "pose", "pose_aa", "fullpose", "full_pose", "thetas", "smpl_thetas")
POSE += ("pred_rotmat", "rotations")
ROOT = ("smpl_orient_world", "poses_root_world", "global_orient_world", "global_orient", "root_orient", "root_pose")
ROOT += ("smplx_root_pose", "poses_root", "poses_root_cam")
BODY = ("body_pose", "pose_body", "smplx_body_pose", "poses_body", "smpl_pose")
WORLD_TRANSLATION = ("root_trans_world", "trans_world")
CAMERA_TRANSLATION = ("pred_trans", "cam_trans", "trans_cam", "pred_cam_t_full", "pred_cam_t")
TRANSLATION = ("trans", "transl", "smpl_trans", "trans_orig", "translation", "th", "root_translation")
TRANSLATION += ("root_trans_offset", "root_trans", *CAMERA_TRANSLATION)
BETAS = ("betas", "beta", "shapes", "smpl_beta", "pred_shape")
# Clips in any layout, which stand for the whole dict.
MOTION = ("smpl_params_global", "person_data", "motion", "motions", "posed_joints", "joints", "joints3d", "joints_3d")
MOTION += ("keypoints3d_optim", "keypoints3d", "positions", "smpl_joints")
RATE = ("mocap_framerate", "mocap_frame_rate", "fps", "frame_rate", "framerate", "mocap_fps", "motion_fps")
FRAME_TIME = ("frame_time", "frametime", "frame_duration", "dt")
TIMES = ("timestamps", "timestamp", "times", "time")
FRAME_NUMBERS = ("frame_ids", "frame_id", "frame")

_OF_A_ROBOT = ("dof", "dof_pos", "dof_positions", "body_pos_w")
_OF_A_PERSON = ("trans", "trans_orig", "pose_quat", "pose_quat_global", "gender", *BETAS)
_OTHER_THINGS = re.compile(r"cam|^k(_|$)|intrins|jaw|eye|hand|obj|bbox|contact|conf|vel|acc|beta|shape|expr")
_TRANSFORM = re.compile(r"rot|orient|quat|trans|pos(?!e)|offset|heading|traj|^[rt]h?$")
_TRANSFORM_SHAPES = ((3,), (4,), (6,), (9,), (3, 3), (3, 4), (4, 4))


def first(fields: Fields, keys: Collection[str]) -> str | None:
    return next((key for key in keys if fields.get(key) is not None), None)


def value_of(fields: Fields, *keys: str) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def is_numbers(value: Any) -> bool:
    return hasattr(value, "detach") or (isinstance(value, np.ndarray) and value.dtype.kind in "fiu")


def shape_of(value: Any) -> tuple[int, ...]:
    """Of an array, a tensor or nested lists of numbers, judged by their first items. It is empty for anything else."""
    outer = []
    while isinstance(value, list | tuple) and value and len(outer) < 5:
        outer.append(len(value))
        value = value[0]
    if hasattr(value, "detach") or (isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fiu"):
        return (*outer, *np.shape(value))
    return tuple(outer) if type(value) in (int, float) else ()


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def is_robot(fields: Fields) -> bool:
    """PHC and its descendants save a robot's links under the keys of a person's joints: by link, each on a hinge."""
    if first(fields, _OF_A_ROBOT):
        return first(fields, {*POSE, *BODY, *MOTION} - {"pose_aa", "smpl_joints", "positions", "rotations"}) is None
    if "root_trans_offset" not in fields or "pose_aa" not in fields or first(fields, _OF_A_PERSON):
        return False
    poses = as_array(fields["pose_aa"])
    if poses.ndim != 2 or not poses.size or poses.shape[1] % 3:
        return poses.ndim > 2
    axes_in_use = poses.reshape(len(poses), -1, 3)[:, 1:].any(axis=0).sum(axis=1)
    return bool((axes_in_use <= 1).all())


def transforms(fields: Fields, frames: tuple[int, ...]) -> dict[str, Array]:
    """The values that are shaped as one rotation or translation for each of `frames`."""
    shapes = {squeezed(frames) + shape for shape in _TRANSFORM_SHAPES}
    arrays = {key: as_array(value) for key, value in fields.items() if squeezed(shape_of(value)) in shapes}
    return {key: array for key, array in arrays.items() if array.any()}


def check_unused(
    fields: Fields, frames: tuple[int, ...], used: Collection[str | None], *, root_is_complete: bool
) -> tuple[str, ...]:
    """Refuse an unknown key that may turn or move the body, and give a note that names the other unused ones.

    Where the root has no rotation or no translation yet, any key of the right shape may be it. Otherwise its name must
    say so too. Known keys are alternatives to the one in use, and so are those of a second, prefixed set of parameters.
    """
    unused = [key for key in transforms(fields, frames) if key not in used]
    known = {*ROOT, *TRANSLATION, *WORLD_TRANSLATION}
    prefixes = tuple(key.removesuffix(body) for key in fields for body in BODY if key.endswith(f"_{body}"))
    for key in unused:
        unknown = key not in known and not _OTHER_THINGS.search(key) and not key.startswith(prefixes)
        if unknown and (_TRANSFORM.search(key) or not root_is_complete):
            raise ValueError(
                f"its key {key[:40]!r} holds a rotation or a translation for each frame, and its meaning is unknown. "
                "If it is the root's, save it as 'global_orient' or 'trans'; otherwise remove it."
            )
    return (f"Keys that were not used: {', '.join(key[:60] for key in unused[:12])}.",) if unused else ()
