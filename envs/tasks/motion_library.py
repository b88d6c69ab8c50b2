"""Clips as flat float32 tables: 110 to 200 MB for an hour of the humanoid at 30 frames a second."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from ...native import Rig
from ...native.model.proportions import Proportions

if TYPE_CHECKING:
    from ...motion import Motion

Fitted = TypeVar("Fitted")


class Clip(NamedTuple):
    name: str
    loop: bool
    rig: Rig
    tables: dict[str, np.ndarray]  # with a row for each frame
    proportions: Proportions | None = None  # its own, in place of the rig's


class Library:
    """A place in it is a clip and a frame. A loop's frames go on for ever; any other clip holds its last."""

    def __init__(self, clips: list[Clip]) -> None:
        """The clips' tables are moved here one at a time, so that they and their copies never all exist together."""
        self.names, self.rigs = [clip.name for clip in clips], [clip.rig for clip in clips]
        self.proportions = [clip.proportions for clip in clips if clip.proportions]
        self.loops = np.array([clip.loop for clip in clips])
        self._has_loops = self.loops.any()
        self.lasts = np.array([len(clip.tables["qpos"]) - 1 for clip in clips])
        self.firsts = np.cumsum(self.lasts + 1) - (self.lasts + 1)
        self.tables = {key: np.concatenate([clip.tables.pop(key) for clip in clips]) for key in list(clips[0].tables)}
        roots = self.tables["positions"][:, 0]
        self._travels = (roots[self.firsts + self.lasts] - roots[self.firsts]) * np.array([1, 1, 0], np.float32)

    def locate(self, clips: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tables' rows, and how far (..., 3) each has been carried on by whole loops."""
        lasts = self.lasts[clips]
        if not self._has_loops:
            return self.firsts[clips] + np.minimum(frames, lasts), np.zeros((*frames.shape, 3), np.float32)
        cycles = frames // lasts * self.loops[clips]
        rows = self.firsts[clips] + np.minimum(frames - cycles * lasts, lasts)
        return rows, self._travels.take(clips, axis=0) * cycles[..., None].astype(np.float32)

    def read(self, table: str, rows: np.ndarray) -> np.ndarray:
        return self.tables[table].take(rows, axis=0)


class Performer(NamedTuple):
    """How its clips are read from a source with the readers' options, and how one is mirrored."""

    load: Callable[[Any, Mapping[str, Any]], Iterable[Any]]
    mirrored: Callable[[Any], Any]


def _person_clips(source: Any, read: Mapping[str, Any]) -> list["Motion"]:
    from ...motion import Motion, load_all  # the readers are slow to import

    return [source] if isinstance(source, Motion) else load_all(source, **read)


PERSON = Performer(_person_clips, lambda motion: motion.mirrored())


def gather(
    sources: Any,
    read: Mapping[str, Any],
    mirror: bool,
    fit: Callable[[str, Any], Iterable[Fitted]],
    performer: Performer = PERSON,
) -> Iterator[Fitted]:
    """What `fit` makes of each named clip. Among several files, one that cannot be used is left out with a warning."""
    items, problems = _items(sources, performer is not PERSON), []
    for item in items:
        name = ""
        try:
            for motion in performer.load(item, read):
                name = f"{item}:{motion.name}" if isinstance(item, os.PathLike) else motion.name
                yield from fit(name, motion)
                if mirror:
                    yield from fit(f"{name} (mirrored)", performer.mirrored(motion))
        except ValueError as error:
            problems.append(ValueError(f"{name}: {error}") if name else error)
    if len(problems) == len(items):
        raise problems[0]
    for problem in problems:
        warnings.warn(f"Left out of the clips: {problem}", stacklevel=1)


def markers_of(rig: Rig) -> np.ndarray:
    """The bodies at the limbs' ends and hinges."""
    parents = {body.parent for body in rig.bodies}
    kinds = ([joint.kind for joint in body.joints] for body in rig.bodies)
    return np.array([index for index, own in enumerate(kinds) if index not in parents or own == ["hinge"]])


def _items(sources: Any, robots: bool) -> list[Any]:
    """Each file, motion or array."""
    from ...motion import find_motions
    from ...motion.builtin import builtin_walk

    if sources is None:
        return [builtin_walk()]
    items: list[Any] = []
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        items += find_motions(source, robots=robots) if isinstance(source, str | os.PathLike) else [source]
    if not items:
        raise ValueError("motion is empty. Give a file, a folder or a Motion, or leave it out for the built-in walk.")
    return items
