"""Clips fitted to a rig, as flat float32 tables: about 110 MB for an hour of the humanoid at 30 frames a second."""

import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..motion import Motion, find_motions, load_all
from ..motion.builtin import builtin_walk
from ..motion.retargeting import Reference, retarget
from ..native.kinematics import Poser
from .actions import Drive
from .anatomy import Anatomy

POSED_AT_ONCE = 256


class Clip(NamedTuple):
    name: str
    loop: bool
    tables: dict[str, np.ndarray]


class Library:
    """A place in it is a clip and a frame. A loop's frames go on for ever; any other clip holds its last."""

    def __init__(self, anatomy: Anatomy, drive: Drive, dt: float, sources: Any, **options: Any) -> None:
        self._anatomy, self._drive, self._dt = anatomy, drive, dt
        bodies = anatomy.rig.bodies
        parents = {body.parent for body in bodies}
        self.markers = np.array(
            [i for i, body in enumerate(bodies) if i not in parents or [own.kind for own in body.joints] == ["hinge"]]
        )
        """The bodies at the limbs' ends and hinges."""
        clips = list(self._clips(sources, **options))
        self.names = [clip.name for clip in clips]
        self.loops = np.array([clip.loop for clip in clips])
        self.lasts = np.array([len(clip.tables["qpos"]) - 1 for clip in clips])
        self._firsts = np.cumsum(self.lasts + 1) - (self.lasts + 1)
        # One table at a time, so that the clips and their copies never all exist together.
        self.tables = {key: np.concatenate([clip.tables.pop(key) for clip in clips]) for key in list(clips[0].tables)}
        roots = self.tables["positions"][:, 0]
        self._travels = (roots[self._firsts + self.lasts] - roots[self._firsts]) * np.array([1, 1, 0], np.float32)

    def locate(self, clips: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tables' rows, and how far (..., 3) each has been carried on by whole loops."""
        lasts = self.lasts[clips]
        cycles = frames // lasts * self.loops[clips]
        rows = self._firsts[clips] + np.minimum(frames - cycles * lasts, lasts)
        return rows, self._travels.take(clips, axis=0) * cycles[..., None].astype(np.float32)

    def read(self, table: str, rows: np.ndarray) -> np.ndarray:
        return self.tables[table].take(rows, axis=0)

    def _clips(self, sources: Any, read: Mapping[str, Any], loop: bool | None, mirror: bool) -> Iterator[Clip]:
        """Among several files, those that cannot be used are left out with a warning."""
        items, problems = _items(sources), []
        poser = Poser(self._anatomy.rig, POSED_AT_ONCE)
        for item in items:
            try:
                for motion in [item] if isinstance(item, Motion) else load_all(item, **read):
                    name = f"{item}:{motion.name}" if isinstance(item, os.PathLike) else motion.name
                    motion = motion if loop is None else replace(motion, loop=loop)
                    yield self._clip(name, motion, poser)
                    if mirror:
                        yield self._clip(f"{name} (mirrored)", motion.mirrored(), poser)
            except ValueError as error:
                problems.append(error)
        if len(problems) == len(items):
            raise problems[0]
        for problem in problems:
            warnings.warn(f"Left out of the clips: {problem}", stacklevel=1)

    def _clip(self, name: str, motion: Motion, poser: Poser) -> Clip:
        try:
            reference = retarget(motion, self._anatomy.rig, fps=1 / self._dt)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
        chunks = [self._tables(reference, first, poser) for first in range(0, len(reference.qpos), POSED_AT_ONCE)]
        tables = {key: np.concatenate([chunk[key] for chunk in chunks]) for key in chunks[0]}
        return Clip(name, reference.loop, tables)

    def _tables(self, reference: Reference, first: int, poser: Poser) -> dict[str, np.ndarray]:
        qpos, qvel = (values[first : first + POSED_AT_ONCE] for values in (reference.qpos, reference.qvel))
        qpos = qpos.copy()
        qpos[:, :2] -= reference.qpos[0, :2]  # float32 is coarse far from the origin
        posed = poser.pose(qpos, qvel)
        positions, axes = posed.positions, posed.rotations
        home = np.eye(3) if self._anatomy.root_axes is None else self._anatomy.root_axes
        root = [positions[:, 0], posed.velocities[:, 0], axes[:, 0] @ home[0], axes[:, 0] @ home[1]]
        # A target is held through the step that leads to its frame, so it aims at that step's middle.
        targets = self._drive.following(posed.coordinates - qvel * self._dt / 2, qvel)
        tables = {
            "qpos": qpos,
            "qvel": qvel,
            "positions": positions,
            "preview": np.hstack([np.stack(root, axis=1), positions[:, self.markers] - positions[:, :1]]),
            "controls": np.where(self._drive.servos, targets, self._drive.centre),
            "depth": np.maximum(-posed.clearances.min(axis=1), 0),
        }
        return {key: np.array(values, np.float32, order="C") for key, values in tables.items()}


def _items(sources: Any) -> list[Any]:
    """Each file, motion or array."""
    if sources is None:
        return [builtin_walk()]
    items: list[Any] = []
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        items += find_motions(source) if isinstance(source, str | os.PathLike) else [source]
    if not items:
        raise ValueError("motion is empty. Give a file, a folder or a Motion, or leave it out for the built-in walk.")
    return items
