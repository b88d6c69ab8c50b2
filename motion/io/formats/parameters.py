"""SMPL, SMPL-H and SMPL-X parameters, under the keys and in the rows that data sets and estimators save them in."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ....native.rotations import inverse, multiply, rotate
from ...body.checks import as_array, check_finite, check_frames
from ...body.joints import INDEX, Array, length
from ...detect.units import describe_unit, parse_unit
from ..clip import NO_TRANSLATION, Clip, Options
from . import keys, smpl
from .keys import Fields
from .smpl import BODY_JOINTS, JOINT_COUNTS, PELVIS, REST_JOINTS, SMPL, SMPL_X, Origin
from .smpl_storing import ParameterStore

_FASTEST = 15.0  # m/s, beyond any sprinter
_HAND_PCA_WIDTHS = (78, 87)  # EasyMocap's SMPL-H and SMPL-X: the body's 66 numbers, then 6 coefficients a hand
_OF_SMPL_X = ("jaw_pose", "pose_jaw", "pose_eye", "leye_pose", "expression", "expressions", "smplx_body_pose")


@dataclass(frozen=True)
class _Dialect:
    """What a producer's files leave unsaid."""

    name: str = "SMPL"
    fps: float | None = None
    usual_up: str | None = None
    origins: tuple[Origin, ...] | None = None  # None leaves it to the body model
    floorless: bool = False
    rows: bool = False  # its 6D rotations are PyTorch3D's
    redundant: tuple[str, ...] = ()  # keys that the parameters already account for


_MOTION_X = _Dialect("Motion-X", 30, origins=(SMPL_X,), floorless=True)
_FINEDANCE = _Dialect("FineDance", 30, origins=(SMPL_X,), floorless=True, rows=True)
# By a row's width: the dialect, and the columns of each key. FineDance's 319 begin with four foot contacts.
_ROWS = {
    322: (_MOTION_X, {"poses": slice(66), "trans": slice(309, 312), "betas": slice(312, None)}),
    315: (_FINEDANCE, {"trans": slice(3), "poses": slice(3, None)}),
    319: (_FINEDANCE, {"trans": slice(4, 7), "poses": slice(7, None)}),
}


def read(array: Array, options: Options) -> Clip | None:
    """A bare array of poses."""
    if array.ndim == 2 and array.shape[1] in (72, 156, 165, *_HAND_PCA_WIDTHS):
        fits = smpl.could_be_axis_angle(array.reshape(len(array), array.shape[1] // 3, 3))
    elif array.ndim == 2:
        fits = array.shape[1] in _ROWS
    else:
        fits = array.shape[1] in JOINT_COUNTS and array.shape[2:] in ((3, 3), (6,))
    return read_fields({"poses": array}, None, options)[0] if fits else None


def read_fields(fields: Fields, fps: float | None, options: Options) -> list[Clip]:
    """The clip, or the batch of clips, that a dict of parameters describes; none if it is another kind of dict."""
    pose_key, root_key, body_key = (keys.first(fields, names) for names in (keys.POSE, keys.ROOT, keys.BODY))
    if root_key and body_key and (pose_key != "pose_world" or root_key.endswith("_world")):
        pose_key = body_key
    if not pose_key:
        return []
    poses, dialect = as_array(fields[pose_key]), None
    if poses.ndim > 1 and poses.shape[-1] in _ROWS:
        dialect, columns = _ROWS[poses.shape[-1]]
        parts = {key: poses[..., part] for key, part in columns.items()}
        pose_key, poses, fields = "poses", parts["poses"], {**fields, **parts}
    rotations, frames, joints, notes = _read_rotations(poses, fields, root_key, pose_key, dialect)
    dialect = dialect or _dialect(fields, pose_key, rotations)

    world = any(key.endswith("_world") for key in (pose_key, root_key or ""))
    order = keys.WORLD_TRANSLATION + keys.TRANSLATION if world else keys.TRANSLATION + keys.WORLD_TRANSLATION
    translation_key = keys.first(fields, order)
    translation = as_array(fields[translation_key]) if translation_key else np.zeros((len(rotations), 3))
    if translation.size != 3 * len(rotations):
        raise ValueError(f"it has {len(rotations)} poses, but translations of shape {translation.shape}.")
    turn = _root_rotations(fields, "rh", frames) if keys.first(fields, ["rh"]) else None

    known = {key: value for key, value in fields.items() if not key.startswith((REST_JOINTS, *dialect.redundant))}
    complete = translation.any() and (turn is not None or _turns(rotations[:, 0]))
    notes += keys.check_unused(known, frames, (root_key, translation_key, "rh"), root_is_complete=bool(complete))
    origins = dialect.origins or _origins(fields, pose_key, translation_key, joints)
    floorless = dialect.floorless or translation_key in (None, *keys.CAMERA_TRANSLATION, *keys.WORLD_TRANSLATION)
    if translation_key in keys.CAMERA_TRANSLATION:
        notes += ("Its coordinates are a camera's, which is assumed to be level and still.",)
    source = f"assumed, as in {dialect.name}" if dialect.fps else "assumed: the file does not store it"
    rate = dialect.fps or 30.0

    counts = (21, 23, *JOINT_COUNTS, *(width // 3 for width in _HAND_PCA_WIDTHS))
    store = partial(
        ParameterStore,
        poses=fields[pose_key],
        joints=_by_joint(poses, pose_key, frames, counts).shape[1],
        root=fields.get(root_key or ""),
        translation=fields.get(translation_key or ""),
        model_rotation=fields.get("rh"),
        total=len(rotations),
    )
    clips, count = [], math.prod(frames[:-1])
    for index in range(count):
        rows = slice(index * frames[-1], (index + 1) * frames[-1])
        scale, unit = _translation_unit(translation.reshape(-1, 3)[rows], fields, fps or rate, options)
        parameters = smpl.Parameters(
            rotations[rows],
            translation.reshape(-1, 3)[rows] * scale,
            _betas(fields, index, count),
            None if turn is None else turn[rows],
            fields.get(REST_JOINTS),
        )
        # Only AIST++ scales its translation, and it is SMPL's.
        choices = (SMPL,) if scale != 1 and translation_key == "smpl_trans" else origins
        skeleton, assumed = smpl.animate(parameters, choices if translation_key else choices[:1], options)
        said = (f"Read as {dialect.name}'s parameters.", *notes, *assumed, unit if translation_key else NO_TRANSLATION)
        clip = Clip(skeleton, rate, source, INDEX, unit_applied=True, floorless=floorless, notes=said)
        own = store(skeleton, scale=scale, first=rows.start) if translation_key else None
        clips.append(replace(clip, usual_up=dialect.usual_up, store=own))
    return clips


def _dialect(fields: Fields, pose_key: str, rotations: Array) -> _Dialect:
    if "smpl_scaling" in fields:
        return _Dialect("AIST++", 60, "y", (SMPL,), floorless=True)
    if pose_key == "smpl_poses" and "smpl_trans" in fields:  # AIST++'s keys, which EDGE uses with Z up
        _, along_y, along_z = np.abs(rotate(rotations[:, 0], (0, 1, 0)).mean(axis=0))
        if "full_pose" in fields or along_z > along_y:
            return _Dialect("EDGE", 30, "z", (PELVIS,), floorless=True)
        return _Dialect(origins=(SMPL, PELVIS))
    if "root_rot" in fields and pose_key == "pose" and keys.shape_of(fields["root_rot"])[-2:] == (3, 3):
        return _Dialect("MotionGPT", 20, "y", (PELVIS,), redundant=("root_rot",))  # the heading of its features
    if "smpl_orient_world" in fields:
        redundant = ("smpl_orient_", "root_trans_", "traj_", "person", "infilled", "base_")  # its optimiser's state
        return _Dialect("GLAMR", 30, "z", (PELVIS,), floorless=True, redundant=redundant)
    if "rh" in fields:
        return _Dialect("EasyMocap", usual_up="z")
    return _Dialect()


def _origins(fields: Fields, pose_key: str, translation_key: str | None, joints: int) -> tuple[Origin, ...]:
    """What the translation may be the position of, the likeliest first."""
    if translation_key in ("root_translation", "root_trans_offset", "root_trans_world"):
        return (PELVIS,)
    model = keys.value_of(fields, "surface_model_type", "model_type", "model")
    named = model.decode("latin-1") if isinstance(model, bytes) else model if isinstance(model, str) else ""
    named = named.lower().replace("-", "")
    whole = keys.shape_of(fields.get("poses"))
    if named.startswith("smpl"):
        origins = (SMPL_X if named.startswith("smplx") else SMPL,)
    elif joints == 55 or whole[-1:] == (165,) or keys.first(fields, _OF_SMPL_X):
        origins = (SMPL_X,)
    elif joints != BODY_JOINTS or whole[-1:] == (156,):
        origins = (SMPL,)
    else:  # the body alone, of either model. GVHMR's is SMPL-X's; HuMoR's and SLAHMR's pose_body is SMPL-H's
        origins = (SMPL_X, SMPL) if pose_key == "body_pose" else (SMPL, SMPL_X)
    return (PELVIS, *origins) if translation_key == "root_trans" else origins


def _read_rotations(
    poses: Array, fields: Fields, root_key: str | None, pose_key: str, dialect: _Dialect | None
) -> tuple[Array, tuple[int, ...], int, tuple[str, ...]]:
    """(all frames, 22, 4) quaternions, the (frames,) or (clips, frames), the model's number of joints, and notes."""
    joints = None
    if poses.ndim and poses.shape[-1] in _HAND_PCA_WIDTHS:
        joints, poses = 55 if poses.shape[-1] == 87 else 52, poses[..., :66]
    counts = (21, 23, *JOINT_COUNTS) if root_key else JOINT_COUNTS
    frames = _leading_shape(poses, counts)
    check_frames(frames[-1])
    values = _by_joint(poses, pose_key, frames, counts)
    body_only = values.shape[1] in (21, 23)
    if root_key and body_only:
        root = _by_joint(as_array(fields[root_key]), root_key, frames, (1,))
        if root.shape[2] == values.shape[2]:  # together, so that the body shows which kind of 6D the root's is
            values, root_key = np.concatenate([root, values], axis=1), None
        else:
            values = np.concatenate([values[:, :1], values], axis=1)  # a place for the root
    check_finite(values)
    rotations = smpl.to_quaternions(values, usually_rows=bool(dialect and dialect.rows))
    if root_key and pose_key != "pose_world":
        given = _root_rotations(fields, root_key, frames)
        if body_only or root_key.endswith("_world") or not _turns(rotations[:, 0]):
            rotations[:, 0] = given
        elif _turns(given) and _turns(multiply(inverse(given), rotations[:, 0])):
            raise ValueError(f"its {pose_key} and its {root_key} give the root different rotations. Remove one.")
    return rotations, frames, joints or values.shape[1], smpl.representation_notes(values.shape[2])


def _turns(rotations: Array) -> bool:
    """Whether any quaternion is further from the identity than half-precision rounding would put it."""
    return bool(np.abs(rotations[..., 1:]).max(initial=0) > 2e-3)


def _root_rotations(fields: Fields, key: str, frames: tuple[int, ...]) -> Array:
    """As (all frames, 4)."""
    values = _by_joint(as_array(fields[key]), key, frames, (1,))
    check_finite(values)
    if values.shape[2] == 6:
        raise ValueError(f"its {key} is 6D, which alone does not show rows from columns. Save it as axis-angle.")
    return smpl.to_quaternions(values)[:, 0]


def _pose_shapes(counts: tuple[int, ...]) -> dict[tuple[int, ...], int]:
    """Every shape that one frame of that many joints is saved in, and the numbers that it spends on a joint."""
    forms = {(3, 3): 9, (3,): 3, (6,): 6, (9,): 9}
    shapes = {(count, *form): size for form, size in forms.items() for count in counts}
    return shapes | {(count * size,): size for size in (9, 6, 3) for count in counts}


def _leading_shape(array: Array, counts: tuple[int, ...]) -> tuple[int, ...]:
    """The (frames,) or (clips, frames) that come before the pose. A batch of single frames is one clip."""
    for leading in (1, 2, 0):
        if array.shape[leading:] in _pose_shapes(counts):
            return array.shape[:1] if array.shape[1:leading] == (1,) else array.shape[:leading] or (1,)
    raise ValueError(
        f"its poses have shape {array.shape}, but SMPL takes (frames, joints x 3, 6 or 9) for "
        f"{', '.join(map(str, counts))} joints."
    )


def _by_joint(array: Array, key: str, frames: tuple[int, ...], counts: tuple[int, ...]) -> Array:
    """As (all frames, joints, 3, 6 or 9)."""
    total = math.prod(frames)
    width = array.size // total if total else 3 * counts[0]
    size = _pose_shapes(counts).get(array.shape[len(frames) :]) or _pose_shapes(counts).get((width,))
    if not size or array.size != total * width:
        raise ValueError(f"its {key} has shape {array.shape}, but its poses are for {frames} frames.")
    return array.reshape(total, width // size, size)


def _betas(fields: Fields, index: int, clips: int) -> Any:
    """One clip's, where a batch has each clip's own."""
    betas = keys.value_of(fields, *keys.BETAS)
    return betas[index] if clips > 1 and keys.shape_of(betas)[:-1][:1] == (clips,) else betas


def _translation_unit(translation: Array, fields: Fields, fps: float, options: Options) -> tuple[float, str]:
    """The body is in metres whatever the file does, so a unit applies to the translation alone."""
    if (unit := options.get("unit")) is not None:
        return parse_unit(unit), f"Unit of the translation: {describe_unit(parse_unit(unit))}, as given."
    if "smpl_scaling" in fields:
        scaling = float(as_array(fields["smpl_scaling"]).ravel()[0])
        if not scaling > 0:
            raise ValueError(f"its smpl_scaling is {scaling:g}. Give the translation's unit with unit=.")
        return 1 / scaling, f"The translation was divided by the file's smpl_scaling, {scaling:.4g}."
    speed = np.quantile(length(np.diff(translation, axis=0)), 0.75) * (options.get("fps") or fps)
    if not speed > _FASTEST:
        return 1.0, "Unit of the translation: m, assumed, as is usual for SMPL."
    scale = 0.01 if speed < 40 * _FASTEST else 0.001
    return scale, (
        f"Probable unit mismatch: in metres the translation would move the body at over {_FASTEST:g} m/s, so it was "
        f"guessed to be in {describe_unit(scale)}. Is smpl_scaling missing? Give the true unit with unit=."
    )
