"""Finding the clips in arrays, lists and dicts, whether they come from a file or from memory."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...body.checks import FEWEST_FRAMES, as_array
from ...body.joints import Array
from ...export.npz import VERSION_KEY, stored_fields
from ...motion import Motion
from ..clip import Clip, Options
from . import annotations, features, joint_arrays, keys, motionpercept, npz, parameters, smpl, tracked_people
from .arrangements import arrangements
from .containers import read_container
from .files import damaged
from .keys import Fields
from .robot_files import NEEDS_RIG, holds_robot_motion

SUFFIXES = (".npy", ".npz", ".pkl", ".pickle", ".pt", ".pth")
# Each has `read(array, options)`, which gives a clip if the array, frames first, is in its layout, and else None.
_LAYOUTS = (features, joint_arrays, motionpercept, parameters)
_FEWEST_NUMBERS = 36  # in a frame: the positions of the limbs' joints
_DEEPEST = 4
MOST_ENTRIES = 2_000_000


def read(path: Path, options: Options) -> list[Clip]:
    return read_value(read_container(path), options)


def read_value(value: Any, options: Options) -> list[Clip]:
    if isinstance(value, Motion):
        value = stored_fields(value)
    if holds_robot_motion(value):
        raise ValueError(NEEDS_RIG)
    with damaged("array"):
        clips = _Search(options).clips(value, 0)
    if not clips:
        raise ValueError(
            f"it holds {_describe(value)}, which is no motion that Surefoot knows. Those are (frames, joints, 3) "
            "positions of 21, 22, 24, 30 or 52 joints, or of 17 in Human3.6M's order or in COCO's; (frames, 263, 251 "
            "or 272) features; and SMPL's parameters. For positions in another order, name the columns with joints=."
        )
    return clips


def _describe(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"a dict with the keys {', '.join(key[:40] for key in list(value)[:12] if isinstance(key, str)) or '()'}"
    return f"an array of shape {tuple(value.shape)}" if hasattr(value, "shape") else f"a {type(value).__name__}"


class _Search:
    """Bounded in depth and in entries, since a small pickle can hold itself, or one list a million times over."""

    def __init__(self, options: Options) -> None:
        self.options, self.entries = options, 0

    def _count(self, entries: int) -> None:
        self.entries += entries
        if self.entries > MOST_ENTRIES:
            raise ValueError(f"it has more than {MOST_ENTRIES:,} entries. Split it.")

    def clips(self, value: Any, depth: int) -> list[Clip]:
        self._count(1)
        if keys.is_numbers(value):
            return self._in_array(as_array(value))
        if depth > _DEEPEST:
            return []
        if isinstance(value, Mapping):
            return self._in_frames(list(value.values()), depth, by_name=True) or self._in_dict(value, depth)
        if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object and value.ndim):
            return self._in_frames(list(value), depth) or self._in_list(list(value), depth)
        return []

    def _in_array(self, array: Array) -> list[Clip]:
        for stack in arrangements(array):
            for layout in _LAYOUTS:
                if len(stack) and (first := layout.read(stack[0], self.options)):
                    clips = [first, *(layout.read(other, self.options) for other in stack[1:])]
                    if None in clips:
                        raise ValueError(f"its clip {clips.index(None)} is not in the layout of its first clip.")
                    return list(filter(None, clips))
        return []

    def _in_list(self, items: Sequence[Any], depth: int) -> list[Clip]:
        """Clips, or else the frames of one clip."""
        if not items or isinstance(items[0], int | float):
            return []
        clips, shape = [clip for item in items for clip in self.clips(item, depth + 1)], keys.shape_of(items)
        if clips or math.prod(shape[1:]) < _FEWEST_NUMBERS or (depth and len(items) < FEWEST_FRAMES):
            return _numbered(clips)
        if depth and any(keys.shape_of(item) != shape[1:] for item in items):
            return []
        self._count(math.prod(shape) // 100)
        return self._in_array(as_array(items))

    def _in_frames(self, frames: Sequence[Any], depth: int, *, by_name: bool = False) -> list[Clip]:
        if by_name and not (frames and isinstance(frames[0], Mapping) and "tid" in frames[0]):
            return []
        self._count(len(frames))
        return self._in_entries(tracked_people.tracks(frames), depth)

    def _in_entries(self, entries: Mapping[Any, Any], depth: int) -> list[Clip]:
        found = {key: self.clips(value, depth + 1) for key, value in entries.items()}
        return [_within(key, clip, len(inner)) for key, inner in found.items() for clip in inner]

    def _in_dict(self, entries: Mapping[Any, Any], depth: int) -> list[Clip]:
        if VERSION_KEY in entries:
            return [npz.read(entries)]
        fields = {key.lower(): value for key, value in entries.items() if isinstance(key, str)}
        if keys.is_robot(fields):
            return annotations.apply(self._person_in_robot(fields), fields, self.options)
        clips, fault = self._positions_as_poses(fields), None
        try:
            fps = annotations.stated_rate(fields, self.options)
            clips = clips or parameters.read_fields(_frames_first(fields), fps, self.options)
        except ValueError as error:  # "pose" and "rotations" may mean something else, beside positions that will do
            fault = error
        if not clips:
            for key in keys.MOTION:
                if not clips and key in fields:
                    clips = annotations.named_positions(fields[key], fields) or self.clips(fields[key], depth + 1)
            if fault and not clips:
                raise fault
            clips = annotations.with_translation(clips or self._in_entries(entries, depth), fields)
        return annotations.apply(clips, fields, self.options)

    def _person_in_robot(self, fields: Fields) -> list[Clip]:
        """The motion that the robot's was retargeted from."""
        if fields.get("smpl_joints") is None:
            raise ValueError(
                "this is a robot's motion, whose links are not a person's joints, and it has no smpl_joints. Open the "
                "human motion that it was retargeted from."
            )
        note = "This is a robot's motion: only its smpl_joints, the person whom it follows, were read."
        clips = self._in_array(as_array(fields["smpl_joints"]))
        source = "assumed, as in PHC"
        return [replace(clip, fps=30.0, rate_source=source, usual_up="z", notes=(note, *clip.notes)) for clip in clips]

    def _positions_as_poses(self, fields: Fields) -> list[Clip]:
        """Joint positions under a key that usually holds rotations, such as EDGE's `full_pose`."""
        key = keys.first(fields, ("full_pose", *keys.POSE))
        if not key or ("smpl_poses" in fields and self.options.get("body_model")):
            return []
        shape = keys.shape_of(fields[key])
        shape = (shape[0], shape[1] // 3, 3) if shape[1:] in ((66,), (72,)) else shape
        if len(shape) not in (3, 4) or 0 in shape or shape[-1] != 3 or shape[-2] not in (17, *smpl.JOINT_COUNTS):
            return []
        array = as_array(fields[key]).reshape(shape)
        if shape[-2] != 17 and not joint_arrays.are_positions(array.reshape(-1, *shape[-2:])):
            return []
        note = f"The values of {key} were guessed to be joint positions, not rotations, since they make a body."
        clips = [replace(clip, notes=(note, *clip.notes)) for clip in self._in_array(array)]
        if key == "full_pose":
            source = "assumed, as in EDGE"
            return [replace(clip, fps=30.0, rate_source=source, usual_up="z", floorless=True) for clip in clips]
        return annotations.with_translation(clips, fields)


def _frames_first(fields: Fields) -> Fields:
    """MDM's export has its `thetas` as (24, 6, frames), and its `root_translation` as (3, frames)."""
    if keys.shape_of(fields.get("thetas"))[:-1] != (24, 6):
        return fields
    if "motion" in fields:  # the two together, in a layout that says more
        return {}
    turned = [key for key in ("thetas", "root_translation") if key in fields]
    return {**fields, **{key: np.moveaxis(as_array(fields[key]), -1, 0) for key in turned}}


def _within(key: Any, clip: Clip, siblings: int) -> Clip:
    return replace(
        clip, name=f"{key}/{clip.name}" if siblings > 1 and clip.name else str(key) if siblings == 1 else None
    )


def _numbered(clips: list[Clip]) -> list[Clip]:
    """Names that a list repeats, as in MotionPercept's pairs, would not tell its clips apart."""
    names = [clip.name for clip in clips]
    if None in names or len(set(names)) == len(names):
        return clips
    group = len(set(names))
    return [replace(clip, name=f"{index // group}/{clip.name}") for index, clip in enumerate(clips)]
