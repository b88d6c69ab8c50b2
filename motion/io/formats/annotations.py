"""What a dict's other keys say about the clips in it: their rate, axes, joints, path, lengths and prompts."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....native.rotations import to_matrix
from ...body.checks import FEWEST_FRAMES, as_array, check_rate
from ...body.joints import Array
from ...body.skeleton import Skeleton
from ...detect.axes import parse_up
from ...detect.units import parse_unit
from ..clip import NO_TRANSLATION, Clip, Options
from ..storing import Change, Store, editing, moving
from . import keys
from .joint_arrays import named_layout
from .keys import Fields
from .tracked_people import timed

_STATED = "from the file's"


def stated_rate(fields: Fields, options: Options) -> float | None:
    """None too if the user overrules it, since then a senseless one does no harm."""
    if options.get("fps") is not None or not (key := _rate_key(fields)):
        return None
    return check_rate(as_array(fields[key]).ravel()[0] if key in keys.RATE else round(1 / _step(fields, key), 3))


def _rate_key(fields: Fields) -> str | None:
    """A step of 1 or more is in frames or milliseconds, and one of 0 or less is no clock's."""
    timed_keys = (key for key in (*keys.FRAME_TIME, *keys.TIMES) if 0 < _step(fields, key) < 1)
    return keys.first(fields, keys.RATE) or next(timed_keys, None)


def _step(fields: Fields, key: str) -> float:
    """The seconds from one frame to the next that a key gives, or else 0."""
    value = fields.get(key)
    shape = keys.squeezed(keys.shape_of(value))
    if key in keys.FRAME_TIME:
        is_number = not shape and (isinstance(value, float | np.floating) or keys.is_numbers(value))
        return float(as_array(value).item()) if is_number else 0
    if len(shape) != 1 or shape[0] < FEWEST_FRAMES or not (steps := np.diff(as_array(value).ravel())).min() > 0:
        return 0
    return float(steps[steps < 1.5 * np.quantile(steps, 0.5, method="lower")].mean())  # not those over skipped frames


def apply(clips: list[Clip], fields: Fields, options: Options) -> list[Clip]:
    """Where dicts are nested, what the innermost says holds."""
    clips = [_with_coordinates(_with_rate(clip, fields, options), fields, options) for clip in clips]
    clips = [_with_rotations(clip, fields, index, len(clips)) for index, clip in enumerate(clips)]
    clips = _with_prompts(clips, fields)
    if clips and (key := keys.first(fields, ("lengths", "length"))) and (key == "lengths" or "motion" in fields):
        lengths = as_array(fields[key]).ravel()
        if len(lengths) != len(clips) or not (lengths >= 0).all():
            raise ValueError(f"it has {len(clips)} clips, but its lengths are {lengths[:12].tolist()}.")
        clips = [clip.cut(slice(int(min(frames, clip.frames)))) for clip, frames in zip(clips, lengths, strict=True)]
    if len(clips) != 1:
        return clips
    if (exists := _per_frame(fields, ("exist_frames",), clips[0])) is not None:  # GLAMR's tracks span the whole video
        return timed(clips[0].cut(np.flatnonzero(exists)), np.flatnonzero(exists).astype(float))
    numbers = _per_frame(fields, keys.FRAME_NUMBERS, clips[0])
    key = keys.first(fields, keys.TIMES)
    if numbers is None and key and _per_frame(fields, (key,), clips[0]) is not None and (step := _step(fields, key)):
        numbers = np.cumsum([0, *np.round(np.diff(as_array(fields[key]).ravel()) / step).clip(1)])
    return clips if numbers is None else timed(clips[0], numbers)


def _per_frame(fields: Fields, names: tuple[str, ...], clip: Clip) -> Array | None:
    value = keys.value_of(fields, *names)
    value = value * 1 if hasattr(value, "dtype") and "bool" in str(value.dtype) else value
    return as_array(value).ravel() if keys.squeezed(keys.shape_of(value)) == (clip.frames,) else None


def _with_rate(clip: Clip, fields: Fields, options: Options) -> Clip:
    if clip.finished or clip.rate_source.startswith(_STATED):
        return clip
    if fps := stated_rate(fields, options):
        return replace(clip, fps=fps, rate_source=f"{_STATED} {_rate_key(fields)}")
    if "keypoints3d_optim" in fields:
        return replace(clip, fps=60.0, rate_source="assumed, as in AIST++")
    return clip


def _with_coordinates(clip: Clip, fields: Fields, options: Options) -> Clip:
    if not clip.up and options.get("up") is None and (up := _text(fields, "up_axis", "up")):
        clip = replace(clip, up=parse_up(up))
    if not clip.usual_up and keys.first(fields, ("mocap_framerate", "mocap_frame_rate")):
        clip = replace(clip, usual_up="y" if "expressions" in fields else "z")  # BEAT's; AMASS's and InterHuman's
    if isinstance(clip.body, Skeleton) or clip.finished:
        return clip
    if not clip.unit and options.get("unit") is None and (unit := _text(fields, "unit", "units")):
        clip = replace(clip, unit=parse_unit(unit))
    return clip


def _text(fields: Fields, *names: str) -> str | None:
    value = keys.value_of(fields, *names)
    return value if isinstance(value, str) else None


def named_positions(value: Any, fields: Fields) -> list[Clip]:
    """(frames, joints, 3) positions, if the dict names their joints."""
    names = fields.get("joint_names")
    shape = keys.shape_of(value)
    if not isinstance(names, list | tuple | np.ndarray) or shape[-2:] != (len(names), 3) or len(shape) not in (3, 4):
        return []
    if 0 in shape or not (layout := named_layout(names)):
        return []
    notes = ("Joint order: from the file's joint_names.",)
    stack = as_array(value).reshape(-1, *shape[-3:])
    source = "assumed: the file does not store it"
    return [Clip(points, 30.0, source, layout, notes=notes, store=moving(points)) for points in stack]


def _with_rotations(clip: Clip, fields: Fields, index: int, clips: int) -> Clip:
    """Kimodo keeps each joint's rotation in the world beside its position, and a change must reach both."""
    matrices, inner = fields.get("global_rot_mats"), clip.store
    if not inner or isinstance(clip.body, Skeleton) or keys.shape_of(matrices)[-4:] != (*clip.body.shape, 3):
        return clip

    def store(change: Change) -> None:
        inner(change)
        with editing(matrices, clips, clip.frames, -1, 3, 3) as values:
            values[index, change.rows] = to_matrix(change.rotations) @ values[index, change.rows]

    return replace(clip, store=store)


def _with_prompts(clips: list[Clip], fields: Fields) -> list[Clip]:
    texts = keys.value_of(fields, "text", "texts", "prompt", "caption")
    texts = [texts] * len(clips) if isinstance(texts, str) else texts
    if not isinstance(texts, list | tuple | np.ndarray) or len(texts) != len(clips):
        return clips
    pairs = zip(clips, texts, strict=True)
    return [replace(clip, prompt=str(text)) if isinstance(text, str) else clip for clip, text in pairs]


def with_translation(clips: list[Clip], fields: Fields) -> list[Clip]:
    """Add the translation that is saved beside clips that stay on the spot, such as root-relative positions."""
    if not clips or not clips[0].frames or any(clip.frames != clips[0].frames for clip in clips):
        return clips
    frames, travel = (len(clips), clips[0].frames), max(_extent(clip.root_path) for clip in clips)
    key = keys.first(fields, keys.TRANSLATION + keys.WORLD_TRANSLATION)
    translation = keys.transforms(fields, frames).get(key or "")
    if translation is None or translation.size != 3 * len(clips) * clips[0].frames:
        notes = () if travel > 1e-6 else keys.check_unused(fields, frames, [], root_is_complete=False)
        return [replace(clip, notes=(*clip.notes, *notes)) for clip in clips]
    # An estimator's root-relative pelvis wavers a little with the body's shape.
    size = 1.0 if isinstance(body := clips[0].body, Skeleton) else _extent(body[0])
    if not travel < min(0.02 * size, 0.1 * max(map(_extent, translation.reshape(*frames, 3)))):
        return clips  # they have it already
    notes = keys.check_unused(fields, frames, [key], root_is_complete=True)
    notes += (f"The pelvis stays in one place, so {key} was assumed to be its translation, in the same unit.",)
    return [
        replace(
            clip.moved(path),
            notes=(*(note for note in clip.notes if note != NO_TRANSLATION), *notes),
            store=clip.store and _with_path(clip.store, path),
        )
        for clip, path in zip(clips, translation.reshape(*frames, 3), strict=True)
    ]


def _with_path(inner: Store, path: Array) -> Store:
    """The first joint's move goes to the translation, so that the positions stay relative to it."""

    def store(change: Change) -> None:
        path[change.rows] += change.moves[:, 0]
        inner(change._replace(moves=change.moves - change.moves[:, :1]))

    return store


def _extent(points: Array) -> float:
    return float(np.ptp(points, axis=0).max())
