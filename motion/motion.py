"""One clip of human motion: what every reader gives, and everything else takes."""

import math
import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..native.util.arguments import real_number
from . import export
from .body.checks import LARGEST, as_array, check_finite, check_frames, check_rate
from .body.data import MotionData
from .body.joints import JOINT_NAMES, MIRROR, PARENTS, Array, direction, length
from .body.skeleton import check_size, neighbours
from .detect.floor import estimate_floor


@dataclass(frozen=True, eq=False, repr=False)
class Motion(MotionData):
    """The positions of 22 joints over time. Make one with `load` or `Motion.from_positions`."""

    def __post_init__(self) -> None:
        if self.positions.shape[1:] != (len(JOINT_NAMES), 3):
            raise ValueError(f"positions has shape {self.positions.shape}, but a motion takes (frames, 22, 3).")
        check_frames(len(self.positions))
        check_finite(self.positions)
        check_rate(self.fps)
        if self.floor is not None:
            real_number("floor", float(self.floor), -LARGEST, LARGEST)

    @classmethod
    def from_positions(cls, positions: Any, fps: float, *, floor: float | None = None) -> "Motion":
        """From (frames, 22, 3) positions in metres with Z up. Nothing is guessed: `load` takes other arrays."""
        return cls(as_array(positions).copy(), float(fps), floor=floor)

    def __repr__(self) -> str:
        return f"Motion(name={self.name!r}, frames={len(self.positions)}, fps={self.fps:g})"

    @property
    def duration(self) -> float:
        """Seconds from the first frame to the last."""
        return (len(self.positions) - 1) / self.fps

    @cached_property
    def floor_height(self) -> float:
        """The stated floor, or else the level on which the feet rest."""
        return estimate_floor(self.positions, self.fps) if self.floor is None else self.floor

    @property
    def source_joints(self) -> dict[str, str]:
        """The name in `skeleton` of each of the 22 joints that it has."""
        if not self.skeleton or not self._landmarks:
            return {}
        rows = zip(JOINT_NAMES, self._landmarks.weights, self._landmarks.offsets, strict=True)
        return {
            name: self.skeleton.names[row.argmax()] for name, row, offset in rows if row.max() == 1 and not offset.any()
        }

    def with_positions(self, positions: Any) -> "Motion":
        """The same clip with other positions, and so without its source's skeleton."""
        return replace(self, positions=as_array(positions).copy(), skeleton=None, _landmarks=None)

    def mirrored(self) -> "Motion":
        """The clip as seen in a mirror at X = 0: what the left side did, the right does."""
        return self.with_positions(self.positions[:, MIRROR] * (-1, 1, 1))

    def excerpt(self, start: float = 0.0, end: float | None = None) -> "Motion":
        """The frames from `start` to `end` seconds, both included."""
        end = self.duration if end is None else min(end, self.duration)
        if not 0 <= start <= end:
            raise ValueError(f"an excerpt from {start:g} s to {end:g} s is not within the clip's {self.duration:g} s.")
        frames = slice(math.ceil(start * self.fps - 1e-6), math.floor(end * self.fps + 1e-6) + 1)
        positions = self.positions[frames].copy()
        loop = self.loop and len(positions) == len(self.positions)
        return replace(self, positions=positions, loop=loop, skeleton=self.skeleton and self.skeleton.cut(frames))

    def resample(self, fps: float) -> "Motion":
        """The same movement at the same speed, sampled `fps` times a second. Bones turn, and keep their lengths."""
        fps = check_rate(fps)
        if fps == self.fps:
            return self
        count = math.floor(self.duration * fps + 1e-6) + 1
        check_size(count, len(self.skeleton.names if self.skeleton else JOINT_NAMES))
        frames = np.arange(count, dtype=np.float64) * (self.fps / fps)
        skeleton = self.skeleton and self.skeleton.sample(frames)
        if skeleton and self._landmarks:
            positions = self._landmarks.follow(skeleton)
        else:
            positions = _sample_bones(self.positions, frames)
        notes = (*self.notes, f"Resampled from {self.fps:g} to {fps:g} frames a second.")
        return replace(self, positions=positions, fps=fps, notes=notes, skeleton=skeleton)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .bvh, .glb or .npz file."""
        export.save(self, path)


def _sample_bones(positions: Array, frames: Array) -> Array:
    """Each bone's direction and length apart, since a straight line between poses would shorten it.

    The curve is Catmull-Rom's: straight pieces would turn a low rate's acceleration into a jolt at each of its frames.
    """
    before, after, fraction = neighbours(frames, len(positions))
    t = fraction[:, None, None]

    def blend(values: Array) -> Array:
        slopes, change = np.gradient(values, axis=0), values[after] - values[before]
        bend = (1 - t) * (slopes[before] - change) - t * (slopes[after] - change)
        return values[before] + t * (change + (1 - t) * bend)

    bones = positions[:, 1:] - positions[:, PARENTS[1:]]
    bones = direction(blend(direction(bones))) * blend(length(bones)[..., None])
    sampled = blend(positions)
    for joint, parent in enumerate(PARENTS[1:], start=1):
        sampled[:, joint] = sampled[:, parent] + bones[:, joint - 1]
    return sampled
