"""What a reader is told, and what it gives back."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

import numpy as np

from ..body.joints import Array
from ..body.skeleton import Skeleton
from .storing import Store

NO_TRANSLATION = "The file has no translation, so the pelvis is assumed to stay in one place."


class Options(TypedDict, total=False):
    """What a user may say about a file; `load` describes each. None is the same as leaving one out."""

    fps: float | None
    up: str | None
    unit: str | float | None
    floor: float | None
    joints: Mapping[str, str | int] | Sequence[str | int] | os.PathLike[str] | None
    mean: Any
    std: Any
    asf: str | os.PathLike[str] | None
    body_model: str | os.PathLike[str] | None


@dataclass(frozen=True, eq=False)
class Clip:
    """One clip in its file's own units and axes. None stands for what the file does not say.

    A note on a guess has the word "assumed" or "guessed", and no figure of this one clip: clips that share a guess
    share its words.
    """

    body: Skeleton | Array  # an array is (frames, joints, 3) positions
    fps: float
    rate_source: str  # completes "30 frames a second, ..."
    layout: Mapping[str, int] | None = None  # which joint is which, where the format fixes it
    unit: float | None = None  # metres
    unit_applied: bool = False  # the reader has given the user's unit a meaning of its own
    up: str | None = None
    usual_up: str | None = None  # what its producer mostly uses
    floor: float | None = None
    floorless: bool = False  # the format has no floor at height 0, so the level of the feet stands for it
    name: str | None = None
    prompt: str | None = None
    loop: bool | None = None
    notes: tuple[str, ...] = ()
    finished: bool = False  # it is a Motion that was saved: nothing is to be checked against a body, or guessed
    store: Store | None = None  # puts a change back into the source, if its layout can be written
    rows: Array | None = None  # the frames' numbers in the source, if it was cut; between two, a frame was guessed

    @property
    def frames(self) -> int:
        return len(self.body.rotations if isinstance(self.body, Skeleton) else self.body)

    @property
    def root_path(self) -> Array:
        """(frames, 3): the first joint's positions, or else the hips' where the layout has no pelvis."""
        if isinstance(self.body, Skeleton):
            return np.broadcast_to(self.body.shift(0), (self.frames, 3))
        layout = self.layout or {"pelvis": 0}
        names = ["pelvis"] if "pelvis" in layout else ["left_hip", "right_hip"]
        return self.body[:, [layout[name] for name in names]].mean(axis=1)

    @property
    def source_rows(self) -> Array:
        return np.arange(self.frames, dtype=float) if self.rows is None else self.rows

    def cut(self, frames: slice | np.ndarray) -> "Clip":
        body = self.body.cut(frames) if isinstance(self.body, Skeleton) else self.body[frames]
        return replace(self, body=body, rows=self.source_rows[frames])

    def moved(self, translation: Array) -> "Clip":
        """With a (frames, 3) translation added."""
        if not isinstance(self.body, Skeleton):
            return replace(self, body=self.body + translation[:, None])
        translations = {**self.body.translations, 0: self.root_path + translation}
        return replace(self, body=replace(self.body, translations=translations))
