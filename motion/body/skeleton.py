"""A file's own joints and how they move."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...native.rotations import inverse, multiply, rotate
from . import quaternions
from .joints import Array

END = "_End"  # ends the name of an end site: the tip of a bone, with no joint
MOST_JOINTS = 2_000
MOST_POSES = 30_000_000  # frames times joints: two hours of a 31-joint capture at 120 frames a second


def check_size(frames: float, joints: int) -> None:
    """Refuse a clip before memory is set aside for it."""
    if joints > MOST_JOINTS:
        raise ValueError(f"it has {joints:,} joints, and the limit is {MOST_JOINTS:,}.")
    if not frames * joints <= MOST_POSES:
        raise ValueError(f"it has {frames:,.0f} frames of {joints} joints; the limit is {MOST_POSES // joints:,}.")


def neighbours(frames: Array, count: int) -> tuple[np.ndarray, np.ndarray, Array]:
    """The whole frames before and after fractional `frames`, and how far each lies towards the later one."""
    before = np.clip(np.floor(frames).astype(np.intp), 0, count - 1)
    return before, np.minimum(before + 1, count - 1), np.clip(frames - before, 0, 1)


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Parents come before their children, and -1 is the world. Each quantity is in the frame of the joint's parent."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    offsets: Array  # (joints, 3), at rest
    rotations: Array  # (frames, joints, 4), wxyz
    translations: dict[int, Array]  # (frames, 3) in place of the offset, for the joints that translate
    rest_rotations: Array | None = None  # (joints, 4), where they are not the identity

    @classmethod
    def from_world(
        cls, names: Sequence[str], parents: Sequence[int], positions_world: Array, rotations_world: Array
    ) -> "Skeleton":
        """From positions and rotations in the world, whose first frame is the rest pose and not part of the clip."""
        parent_index = np.array(parents)
        to_local = np.where(
            (parent_index < 0)[:, None], quaternions.IDENTITY, inverse(rotations_world[:, parent_index])
        )
        values = rotate(
            to_local, positions_world - np.where((parent_index < 0)[:, None], 0, positions_world[:, parent_index])
        )
        rotations = multiply(to_local, rotations_world)
        translates = np.abs(values - values[0]).max(axis=(0, 2)) > 1e-6 * np.ptp(positions_world[0], axis=0).max()
        translations = {int(joint): values[1:, joint] for joint in np.flatnonzero(translates)}
        return cls(tuple(names), tuple(parents), values[0], rotations[1:], translations, rotations[0])

    def shift(self, joint: int) -> Array:
        """A joint's place in its parent's frame: (frames, 3) if it translates, and else (3,)."""
        return self.translations[joint] if joint in self.translations else self.offsets[joint]

    def world(self) -> tuple[Array, Array]:
        """Forward kinematics: each joint's position (frames, joints, 3) and rotation (frames, joints, 4)."""
        frames, joints = self.rotations.shape[:2]
        positions_world, rotations_world = (np.empty((joints, size, frames)).transpose(2, 0, 1) for size in (3, 4))
        for joint, parent in enumerate(self.parents):
            translation, rotation = self.shift(joint), self.rotations[:, joint]
            if parent < 0:
                positions_world[:, joint], rotations_world[:, joint] = translation, rotation
                continue
            np.add(
                positions_world[:, parent],
                rotate(rotations_world[:, parent], translation),
                out=positions_world[:, joint],
            )
            multiply(rotations_world[:, parent], rotation, out=rotations_world[:, joint])
        return positions_world, rotations_world

    def at_rest(self) -> "Skeleton":
        """One frame, of the rest pose."""
        rest = quaternions.IDENTITY if self.rest_rotations is None else self.rest_rotations
        return replace(self, rotations=np.broadcast_to(rest, (1, len(self.names), 4)), translations={})

    def cut(self, frames: slice | np.ndarray) -> "Skeleton":
        translations = {joint: values[frames] for joint, values in self.translations.items()}
        return replace(self, rotations=self.rotations[frames], translations=translations)

    def sample(self, frames: Array) -> "Skeleton":
        """The poses at fractional frame numbers."""
        before, after, fraction = neighbours(frames, len(self.rotations))
        rotations = quaternions.slerp(self.rotations[before], self.rotations[after], fraction[:, None, None])
        translations = {
            joint: values[before] + fraction[:, None] * (values[after] - values[before])
            for joint, values in self.translations.items()
        }
        return replace(self, rotations=rotations, translations=translations)

    def transformed(self, axes: Array, scale: float) -> "Skeleton":
        """The same movement in other coordinates. `axes` is orthogonal, and may be a reflection."""
        change = np.eye(4)
        change[1:, 1:] = axes * np.sign(np.linalg.det(axes))  # a rotation's axis is a pseudovector
        return replace(
            self,
            offsets=self.offsets @ axes.T * scale,
            rotations=(change @ self.rotations.transpose(1, 2, 0)).transpose(2, 0, 1),
            translations={joint: values @ axes.T * scale for joint, values in self.translations.items()},
            rest_rotations=None if self.rest_rotations is None else self.rest_rotations @ change.T,
        )
