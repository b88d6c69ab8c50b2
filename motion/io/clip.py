"""What a reader is told, and what it gives back."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from ..body.joints import Array
from ..body.skeleton import Skeleton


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
    """One clip in its file's own units and axes. None stands for what the file does not say."""

    body: Skeleton | Array  # an array is (frames, joints, 3) positions
    fps: float
    rate_source: str  # completes "30 frames a second, ..."
    layout: Mapping[str, int] | None = None  # which joint is which, where the format fixes it
    unit: float | None = None  # metres
    unit_applied: bool = False  # the reader has given the user's unit a meaning of its own
    up: str | None = None
    usual_up: str = "y"
    floor: float | None = None
    name: str | None = None
    prompt: str | None = None
    loop: bool | None = None
    notes: tuple[str, ...] = ()
    finished: bool = False  # it is a Motion that was saved: nothing is to be checked against a body, or guessed

    @property
    def frames(self) -> int:
        return len(self.body.rotations if isinstance(self.body, Skeleton) else self.body)

    def cut(self, frames: int) -> "Clip":
        """The first `frames` frames."""
        return replace(
            self, body=self.body.cut(slice(frames)) if isinstance(self.body, Skeleton) else self.body[:frames]
        )
