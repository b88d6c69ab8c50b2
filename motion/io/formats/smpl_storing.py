"""Writing a changed clip into SMPL parameters, in the representation that each key already has."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....native.rotations import inverse, multiply, rotate, to_matrix, to_rotation_vector
from ...body.joints import Array, length
from ...body.skeleton import Skeleton
from ..storing import Change, editing
from .smpl import to_quaternions


@dataclass(frozen=True, eq=False)
class ParameterStore:
    """The arrays of one clip, or of a batch whose clips follow one another."""

    skeleton: Skeleton  # as it was read
    poses: Any
    joints: int  # in a frame of `poses`: 21 or 23 are the body without its root
    translation: Any
    total: int  # frames
    first: int = 0  # of this clip's
    scale: float = 1.0  # metres in the translation's unit
    root: Any = None  # the root's rotations, if they have a key of their own
    model_rotation: Any = None  # about the model's origin

    def __call__(self, change: Change) -> None:
        rows, old, new = self.first + change.rows, self.skeleton.rotations[change.rows], change.rotations
        whole, move = self.joints not in (21, 23), change.moves[:, 0]
        with editing(self.poses, self.total, self.joints, -1) as poses:
            _rewrite(poses[:, int(whole) :][:, :21], rows, old[:, 1:], new[:, 1:])
            if self.model_rotation is not None:
                move = move + self._turn_model(rows, multiply(new[:, :1], inverse(old[:, :1])))
            else:
                self._turn_root(poses[:, :1] if whole else None, rows, old[:, :1], new[:, :1])
        with editing(self.translation, self.total, 3) as translation:
            translation[rows] += move / self.scale

    def _turn_root(self, in_poses: Array | None, rows: np.ndarray, old: Array, new: Array) -> None:
        """Where there are two places for the root, one may hold zeros or a camera's values, and stays as it is."""
        if self.root is None:
            assert in_poses is not None
            _rewrite(in_poses, rows, old, new)
            return
        with editing(self.root, self.total, 1, -1) as root:
            places = [root] if in_poses is None else [root, in_poses]
            errors = [np.abs(_like(values[rows], old, old) - values[rows]).max() for values in places]
            for values, error in zip(places, errors, strict=True):
                if error < min(errors) + 0.01:
                    _rewrite(values, rows, old, new)

    def _turn_model(self, rows: np.ndarray, turn: Array) -> Array:
        """Gives the move that keeps the pelvis where it was."""
        with editing(self.model_rotation, self.total, 1, -1) as values:
            old = to_quaternions(values[rows])
            _rewrite(values, rows, old, multiply(turn, old))
        pelvis = rotate(old, self.skeleton.offsets[0])
        return (pelvis - rotate(turn, pelvis))[:, 0]


def _rewrite(values: Array, rows: np.ndarray, old: Array, new: Array) -> None:
    """A joint that did not turn keeps its very numbers."""
    turned = np.abs(new - old).max(axis=(0, 2)) > 1e-9
    values[rows] = np.where(turned[:, None], _like(values[rows], old, new), values[rows])


def _like(values: Array, old: Array, new: Array) -> Array:
    """The quaternions `new`, represented as `values` represent `old`."""
    if values.shape[-1] == 3:
        short = to_rotation_vector(new)
        long = short * (1 - 2 * math.pi / np.maximum(length(short), 1e-9))[..., None]  # the other way round
        return np.where((length(long - values) < length(short - values))[..., None], long, short)

    def forms(rotations: Array) -> list[Array]:
        """Whole matrices; or two rows, two columns, or two columns interleaved."""
        matrices = to_matrix(rotations)
        six = matrices[..., :2, :], matrices.swapaxes(-1, -2)[..., :2, :], matrices[..., :2]
        return [form.reshape(values.shape) for form in (six if values.shape[-1] == 6 else [matrices])]

    return forms(new)[int(np.argmin([np.abs(form - values).sum() for form in forms(old)]))]
