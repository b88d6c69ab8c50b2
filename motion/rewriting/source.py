"""A file whose clips can be replaced in its own layout: the same keys, shapes, types, units and axes."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ...native.rotations import rotate
from ..body.joints import INDEX, Array, length
from ..body.skeleton import Skeleton
from ..io.assembly import Placement, assemble_placed
from ..io.clip import Clip, Options
from ..io.formats import bvh, json_files, keys, values
from ..io.formats.containers import read_container
from ..io.formats.files import damaged, decode, read_bytes, suffix_of
from ..io.loading import named, naming, with_joints
from ..io.storing import Change
from ..motion import Motion
from .posing import posed, segment_turns

SUFFIXES = (*bvh.SUFFIXES, *json_files.SUFFIXES, *values.SUFFIXES)
_SAME_CLIP = 0.15  # m: the most by which two bodies that make the same movement differ, on average


class UnwritableError(ValueError):
    """A layout is read, but cannot be written."""

    def __init__(self, path: Path, kind: str) -> None:
        super().__init__(f"{path}: {kind} is read, but not written. Write GLB, which keeps its skeleton: --as glb.")


def check_writable(path: Path) -> None:
    """As far as its name tells."""
    if (suffix := suffix_of(path)) not in SUFFIXES:
        raise UnwritableError(path, "DeepMimic's format" if suffix == ".txt" else f"the {suffix} format")


class SourceFile:
    """Open one only after `load` has read it. `put` changes a copy in memory, which `content` gives."""

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self._options, suffix = path, with_joints(options), suffix_of(path)
        check_writable(path)
        self._put: dict[int, tuple[Motion, Motion, Placement]] = {}
        self._original: Any = None
        self._text = None
        if suffix in bvh.SUFFIXES:
            clip, self._text = bvh.parse(read_bytes(path), self._options)
            self._clips = named([clip])
        else:
            self._original = json.loads(decode(read_bytes(path))) if suffix == ".json" else read_container(path)
            with naming(path), damaged("array"):
                self._value, self._clips = _editable(self._original, itertools.count()), []
            with suppress(ValueError):  # DeepMimic's JSON
                self._clips = named(values.read_value(self._value, self._options))
        if not self._clips or not all(clip.store for clip in self._clips):
            raise UnwritableError(path, "its layout")

    def put(self, index: int, motion: Motion) -> None:
        """Replace a clip, once. `motion` has its frames and coordinates, and its skeleton if it has one."""
        with naming(self.path):
            before, placement = assemble_placed(self._clips[index], self._options)
        self._put[index] = before, motion, placement
        others = list(self._other_forms(index, before))
        _store(self._clips[index], placement, before, motion)
        for clip, twin, own in others:
            _store(clip, own, twin, posed(twin, twin.positions + motion.positions - before.positions))

    def read_back(self) -> Iterator[Motion]:
        """Each clip that was put, as the layout now holds it. Some hold no starting place, and that is not counted."""
        clips = (
            bvh.parse(self._text(), self._options)[:1] if self._text else values.read_value(self._value, self._options)
        )
        for index, (before, wanted, placement) in self._put.items():
            motion = assemble_placed(clips[index], self._options | {"up": placement.up})[0]
            if np.array_equal(motion.positions, before.positions):  # its reader had copied the numbers
                raise UnwritableError(self.path, "its layout")
            positions = motion.positions[-len(before.positions) :]
            yield motion.with_positions(positions + (wanted.positions - positions).mean(axis=(0, 1)))

    def content(self) -> Any:
        """A text file's bytes, or else arrays, lists and dicts."""
        return self._text() if self._text else _restored(self._value, self._original)

    def stale_keys(self) -> list[str]:
        """Those with a value for each frame that was not changed, and so may not fit the new motion."""
        if not isinstance(self._original, Mapping):
            return []
        frames = {clip.frames for clip in self._clips}
        arrays = {key: own for key, own in self._value.items() if isinstance(own, np.ndarray) and own.ndim > 1}
        by_frame = [key for key, own in arrays.items() if frames & set(own.shape[:2])]
        unchanged = [str(key) for key in by_frame if np.array_equal(arrays[key], self._original[key])]
        return [key for key in unchanged if key.lower() not in keys.BETAS]

    def _other_forms(self, index: int, motion: Motion) -> Iterator[tuple[Clip, Motion, Placement]]:
        """The same clip as a dict also holds it, such as joint positions beside SMPL parameters."""
        if not isinstance(self._original, Mapping):
            return
        is_positions = {key: str(key).lower() in ("full_pose", *keys.MOTION) for key in self._value}
        if isinstance(self._clips[index].body, Skeleton):
            forms = [value for key, value in self._value.items() if is_positions[key]]
        else:
            forms = [{key: value for key, value in self._value.items() if not is_positions[key]}]
        for form in forms:
            with suppress(ValueError, IndexError):
                clip = values.read_value(form, self._options)[index]
                twin, placement = assemble_placed(clip, self._options)
                differs = isinstance(clip.body, Skeleton) != isinstance(self._clips[index].body, Skeleton)
                if clip.store and differs and length(twin.positions - motion.positions).mean() < _SAME_CLIP:
                    yield clip, twin, placement


def _store(clip: Clip, placement: Placement, before: Motion, after: Motion) -> None:
    assert clip.store
    back = placement.axes.T, 1 / placement.scale
    if before.skeleton and after.skeleton:
        old, new = before.skeleton.transformed(*back), after.skeleton.transformed(*back)
        moves, rotations = np.zeros((*new.rotations.shape[:2], 3)), new.rotations
        for joint in new.translations:
            moves[:, joint] = new.shift(joint) - old.shift(joint)
    else:
        assert not isinstance(clip.body, Skeleton)
        old, new = (motion.positions @ placement.axes for motion in (before, after))
        moves, rotations = _point_changes(clip.body * placement.scale, placement.found, old, new)
        moves /= placement.scale
    rows = clip.source_rows[-len(moves) :]  # a calibration pose before them stays
    stated = rows % 1 == 0
    clip.store(Change(rows[stated].astype(int), moves[stated], rotations[stated]))


def _point_changes(points: Array, found: Mapping[str, int], old: Array, new: Array) -> tuple[Array, Array]:
    """A point that is none of the 22 joints, such as a finger's, is carried by the joint that is nearest to it."""
    carriers = np.array([length(old - point[:, None]).mean(axis=0).argmin() for point in points.swapaxes(0, 1)])
    carriers[list(found.values())] = [INDEX[name] for name in found]
    turns = segment_turns(old, new)[:, carriers]
    return new[:, carriers] + rotate(turns, points - old[:, carriers]) - points, turns


def _is_listed_array(value: Any) -> bool:
    """Nested lists of one shape, with no array in them."""
    shape, first = keys.shape_of(value), value
    for _ in shape:
        first = first[0] if isinstance(first, list) else None
    if type(first) not in (int, float) or math.prod(shape) < 3:
        return False
    with suppress(ValueError):
        return np.asarray(value).dtype.kind in "fi"
    return False


def _editable(value: Any, entries: Iterator[int]) -> Any:
    """A copy whose numbers are float64 arrays, which readers take as they are."""
    if next(entries) > values.MOST_ENTRIES:
        raise ValueError(f"it has more than {values.MOST_ENTRIES:,} entries. Split it.")
    if _is_listed_array(value) or (isinstance(value, np.ndarray) and value.dtype.kind in "fiu"):
        return np.array(value, np.float64, order="C")
    if isinstance(value, Mapping):
        return {key: _editable(item, entries) for key, item in value.items()}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object and value.ndim):
        return [_editable(item, entries) for item in value]
    return value


def _restored(edited: Any, original: Any) -> Any:
    """With the original's types. Whole numbers that were changed can no longer be whole."""
    if isinstance(original, Mapping):
        return {key: _restored(edited[key], item) for key, item in original.items()}
    if isinstance(edited, list):
        items = [_restored(*pair) for pair in zip(edited, original, strict=True)]
        if not isinstance(original, np.ndarray):
            return type(original)(items)
        return np.array(items, object) if original.ndim > 1 else np.fromiter(items, object, len(items))
    if edited is original or np.array_equal(edited, original):
        return original
    if isinstance(original, list):
        return edited.tolist()
    return edited.astype(original.dtype if original.dtype.kind == "f" else np.float32).view(type(original))
