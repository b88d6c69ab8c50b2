"""Opening a motion, whatever holds it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ..body.checks import FEWEST_FRAMES, TooShortError
from ..motion import Motion
from .assembly import assemble
from .clip import Clip, Options
from .formats import read_file
from .formats.values import read_value


def load(source: Any, *, clip: str | int | None = None, **options: Unpack[Options]) -> Motion:
    """Read one clip from a file, or from an array, a tensor or a dict. `motion.notes` says what was guessed.

    Args:
        clip: the name or index of one clip among several; the first by default.
        fps: the true frame rate. It retimes the clip; `Motion.resample` keeps the speed.
        up: the source's up axis: "x", "y", "z", "-x", "-y" or "-z".
        unit: the source's unit: "m", "cm", "mm", "in", "ft", "cmu", or its length in metres.
        floor: the floor's height in metres.
        joints: {one of JOINT_NAMES: the source's name or column} for any of the joints, a list of all 22,
            or a JSON file of either.
        mean, std: the statistics that normalised features were made with, as arrays or .npy files.
        asf: an AMC file's skeleton, if it is not beside that file.
        body_model: an SMPL, SMPL-H or SMPL-X model file, in place of average proportions.
    """
    if isinstance(source, Motion) and all(value is None for value in options.values()):
        return source
    options = with_joints(options)
    clips = _read(source, options)
    with naming(source):
        chosen = choose(clips, clip)
        motion = assemble(chosen, options)
    if clip is not None or len(clips) == 1:
        return motion
    note = f"This is clip {chosen.name} of {len(clips)}. Choose another with clip=, or read all with load_all."
    return replace(motion, notes=(*motion.notes, note))


def load_all(source: Any, **options: Unpack[Options]) -> list[Motion]:
    """Read every clip, with the options of `load`. Among several, mere poses are left out, and the notes say so."""
    results = list(load_each(source, **options))
    motions = [result for _, result in results if isinstance(result, Motion)]
    for _, result in results:
        if isinstance(result, ValueError) and not (motions and isinstance(result, TooShortError)):
            raise result
    if short := [name for name, result in results if isinstance(result, ValueError)]:
        note = f"Left out as too short: clip {', '.join(short)}."
        return [replace(motion, notes=(*motion.notes, note)) for motion in motions]
    return motions


def load_each(source: Any, **options: Unpack[Options]) -> Iterator[tuple[str, Motion | ValueError]]:
    """Each clip's name, with its motion or the reason why it has none. Raises only if the whole file is unreadable."""
    options = with_joints(options)
    clips = _read(source, options)
    for clip in clips:
        try:
            with naming(source, clip.name if len(clips) > 1 else None):
                result = assemble(clip, options)
        except ValueError as error:
            result = error
        yield str(clip.name), result


def read_clips(file: Path, clip: str | None, options: dict[str, Any]) -> list[tuple[str | None, Motion | Exception]]:
    """As `load_each`, for every clip or for one. It never raises."""
    try:
        if clip is None:
            return list(load_each(file, **options))
        motion = load(file, clip=clip, **options)
        return [(motion.name, motion)]
    except Exception as error:
        return [(clip, error)]


def _read(source: Any, options: Options) -> list[Clip]:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"{', '.join(sorted(unknown))} is not among the options: {', '.join(Options.__annotations__)}.")
    with naming(source):
        clips = read_file(Path(source), options) if _is_path(source) else read_value(source, options)
        return named(clips)


def named(clips: list[Clip]) -> list[Clip]:
    if not clips:
        raise ValueError("it holds no clips.")
    return [replace(clip, name=clip.name or str(index)) for index, clip in enumerate(clips)]


def with_joints(options: Options) -> Options:
    if not isinstance(path := options.get("joints"), str | os.PathLike):
        return options
    try:
        joints = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON: {error}.") from error
    if not isinstance(joints, dict | list):
        raise ValueError(f'{path} must hold an object, such as {{"left_knee": "Bone7"}}, or a list of 22 names.')
    return {**options, "joints": joints}


def choose(clips: list[Clip], wanted: str | int | None) -> Clip:
    if wanted is None:
        return next((clip for clip in clips if clip.frames >= FEWEST_FRAMES), clips[0])
    names = [str(clip.name) for clip in clips]
    matches = [] if isinstance(wanted, int) else [clip for clip in clips if clip.name == wanted]
    matches += [clip for index, clip in enumerate(clips) if str(index) == str(wanted)]
    matches += [clip for clip in clips if str(clip.name).lower() == str(wanted).lower()]
    if not matches:
        raise ValueError(f"it has no clip {wanted!r}. Its {len(names)} clips are {', '.join(names[:60])}.")
    return matches[0]


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


@contextmanager
def naming(source: Any, clip: str | None = None) -> Iterator[None]:
    """Say in an error which file and clip it is about. Overflow needs no warning, since what it leaves is refused."""
    where = [os.fspath(source)] if _is_path(source) else []
    where += [f"clip {clip}"] if clip else []
    try:
        with np.errstate(all="ignore"):
            yield
    except ValueError as error:
        if not where or isinstance(error, OSError):
            raise
        kind = TooShortError if isinstance(error, TooShortError) else ValueError
        raise kind(f"{', '.join(where)}: {error}") from error
