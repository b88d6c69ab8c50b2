"""Finding the clips in arrays, lists and dicts, whether they come from a file or from memory."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...body.checks import as_array, check_rate
from ...body.joints import Array
from ...export.npz import VERSION_KEY, stored_fields
from ...motion import Motion
from ..clip import Clip, Options
from . import features, joint_arrays, motionpercept, npz, smpl
from .containers import read_container
from .files import damaged

SUFFIXES = (".npy", ".npz", ".pkl", ".pickle", ".pt", ".pth")
# Each has `read(array, options)`, which gives a clip if the array, frames first, is in its layout, and else None.
_LAYOUTS = (features, motionpercept, joint_arrays, smpl)
_MOTION_KEYS = ("motion", "motions", "posed_joints", "joints", "joints3d", "joints_3d", "keypoints3d", "positions")
_RATE_KEYS = ("mocap_framerate", "mocap_frame_rate", "fps", "frame_rate", "framerate")
_DEEPEST = 4
_MOST_ENTRIES = 2_000_000


def read(path: Path, options: Options) -> list[Clip]:
    return read_value(read_container(path), options)


def read_value(value: Any, options: Options) -> list[Clip]:
    if isinstance(value, Motion):
        value = stored_fields(value)
    with damaged("array"):
        clips = _Search(options).clips(value, 0)
    if not clips:
        raise ValueError(
            f"it holds {_describe(value)}, which is no motion that Surefoot knows. Those are (frames, joints, 3) "
            "positions of 21, 22, 24, 30 or 52 joints, (frames, 263 or 251) features, and SMPL's parameters."
        )
    return clips


def _describe(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"a dict with the keys {', '.join(key[:40] for key in list(value)[:12] if isinstance(key, str)) or '()'}"
    return f"an array of shape {tuple(value.shape)}" if hasattr(value, "shape") else f"a {type(value).__name__}"


def _is_numbers(value: Any) -> bool:
    return hasattr(value, "detach") or (isinstance(value, np.ndarray) and value.dtype.kind in "fiu")


class _Search:
    """Bounded in depth and in entries, since a small pickle can hold itself, or one list a million times over."""

    def __init__(self, options: Options) -> None:
        self.options, self.entries = options, 0

    def clips(self, value: Any, depth: int) -> list[Clip]:
        self.entries += 1
        if self.entries > _MOST_ENTRIES:
            raise ValueError(f"it has more than {_MOST_ENTRIES:,} entries. Split it.")
        if _is_numbers(value):
            return self._in_array(as_array(value))
        if depth > _DEEPEST:
            return []
        if isinstance(value, Mapping):
            return self._in_dict(value, depth)
        if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object and value.ndim):
            clips = [clip for item in value for clip in self.clips(item, depth + 1)]
            if clips or depth or not len(value) or isinstance(value[0], Mapping | str):
                return _numbered(clips)
            return self._in_array(as_array(value))  # one clip, as a list of frames
        return []

    def _in_array(self, array: Array) -> list[Clip]:
        for stack in _arrangements(array):
            for layout in _LAYOUTS:
                if first := layout.read(stack[0], self.options):
                    return [first, *filter(None, (layout.read(other, self.options) for other in stack[1:]))]
        return []

    def _in_dict(self, fields: Mapping[Any, Any], depth: int) -> list[Clip]:
        if VERSION_KEY in fields:
            return [npz.read(fields)]
        rate = next((key for key in _RATE_KEYS if fields.get(key) is not None), None)
        fps = check_rate(as_array(fields[rate]).ravel()[0]) if rate and self.options.get("fps") is None else None
        clips, fault = [], None
        try:
            clips = smpl.read_parameters(fields, fps, self.options)
        except ValueError as error:  # "pose" and "rotations" may mean something else, beside positions that will do
            fault = error
        for key in ("smpl_params_global", *_MOTION_KEYS):
            if not clips and key in fields:
                clips = self.clips(fields[key], depth + 1)
        if fault and not clips:
            raise fault
        if not clips:
            found = {key: self.clips(value, depth + 1) for key, value in fields.items()}
            clips = [_within(key, clip, len(inner)) for key, inner in found.items() for clip in inner]
        if fps:
            clips = [replace(clip, fps=fps, rate_source=f"from the file's {rate}") for clip in clips]
        return _annotated(clips, fields)


def _arrangements(array: Array) -> Iterator[Array]:
    """Each way to see an array as (clips, frames, ...). MDM and its descendants put frames last."""
    if array.ndim < 2 or (not array.size and len(array) > 1000):
        return
    yield array[None]
    if array.ndim >= 3 and len(array):
        yield array
    if array.ndim == 3:
        yield np.moveaxis(array, -1, 0)[None]
    if array.ndim == 4 and len(array):
        frames_first = np.moveaxis(array, -1, 1)
        yield frames_first[..., 0] if frames_first.shape[-1] == 1 else frames_first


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


def _annotated(clips: list[Clip], fields: Mapping[Any, Any]) -> list[Clip]:
    """Apply the prompts and true lengths that MDM stores beside a padded batch."""
    texts = next((fields[key] for key in ("text", "texts", "prompt", "caption") if key in fields), None)
    texts = [texts] * len(clips) if isinstance(texts, str) else texts
    if isinstance(texts, list | tuple | np.ndarray) and len(texts) == len(clips):
        pairs = zip(clips, texts, strict=True)
        clips = [replace(clip, prompt=str(text)) if isinstance(text, str) else clip for clip, text in pairs]
    if not clips or fields.get("lengths") is None:
        return clips
    lengths = as_array(fields["lengths"]).ravel()
    if len(lengths) != len(clips) or not (lengths >= 0).all():
        raise ValueError(f"it has {len(clips)} clips, but its lengths are {lengths[:12].tolist()}.")
    return [clip.cut(int(min(frames, clip.frames))) for clip, frames in zip(clips, lengths, strict=True)]
