"""The SMPL family's body: its rotations in each representation, and where a translation puts its pelvis."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....native.rotations import from_rotation_vector, inverse, multiply, rotate
from ...body import quaternions
from ...body.checks import as_array
from ...body.joints import ADULT_OFFSETS, INDEX, JOINT_NAMES, PARENTS, STATURE, Array, length, pair, spread
from ...body.skeleton import Skeleton
from ..clip import Options
from .body_model import rest_joints

BODY_JOINTS = len(JOINT_NAMES)
JOINT_COUNTS = (22, 24, 52, 55)
REST_JOINTS = "rest_joints"  # the key under which parameters that were written here keep their body's proportions
_TRUNK = [INDEX[name] for name in ("spine1", "spine2", "spine3", "neck", "left_collar", "right_collar")]
_ON_THE_FLOOR = 0.05  # m: under half of the 0.12 m between any two origins


class Origin(NamedTuple):
    """The point of the body whose position a file's translation gives."""

    name: str
    rest_pelvis: tuple[float, float, float]  # from that point, in the rest pose


SMPL = Origin("SMPL's origin", (-0.002, -0.223, 0.028))  # near the lower end of the breastbone; SMPL-H's too
SMPL_X = Origin("SMPL-X's origin", (0.003, -0.351, 0.012))
PELVIS = Origin("the pelvis", (0, 0, 0))


@dataclass(frozen=True, eq=False)
class Parameters:
    """One clip's."""

    rotations: Array  # (frames, 22, 4)
    translation: Array  # (frames, 3), in metres
    betas: Any = None
    model_rotation: Array | None = None  # (frames, 4): about the model's origin, whereas the root's is about the pelvis
    rest_joints: Any = None  # (22, 3)


def to_quaternions(rotations: Array, *, usually_rows: bool = False) -> Array:
    """From (frames, joints, n): axis-angle for n = 3, matrices for 9, and two of a matrix's rows or columns for 6."""
    rotations = rotations[:, :BODY_JOINTS]
    if rotations.shape[-1] == 3:
        return from_rotation_vector(rotations)
    x, y = rotations[..., :3], rotations[..., 3:6]
    if (empty := ~rotations.any(axis=-1)).any():
        raise ValueError(f"frame {np.argwhere(empty)[0, 0]} has matrices of zeros, which are not rotations.")
    if rotations.shape[-1] == 9:
        return inverse(quaternions.from_two_axes(x, y))
    interleaved = rotations[..., 0::2], rotations[..., 1::2]
    if _orthonormality_error(*interleaved) < _orthonormality_error(x, y):  # SPIN's layout: two columns
        return quaternions.from_two_axes(*interleaved)
    columns = quaternions.from_two_axes(x, y)
    return columns if _flexion(columns) > (0.1 if usually_rows else 0) else inverse(columns)


def _flexion(rotations: Array) -> float:
    """The mean sine of the knees' and elbows' flexion. Rows that are read as columns make it negative."""
    sines = 2 * rotations[..., :1] * rotations[..., 1:]
    return float(np.mean([pair(sines, "knee")[..., 0], pair(sines, "elbow")[..., 1] * (-1, 1)]))


def _orthonormality_error(x: Array, y: Array) -> float:
    return float(np.mean(np.abs(length(x) - 1) + np.abs(length(y) - 1) + np.abs(np.sum(x * y, axis=-1))))


def is_6d(array: Array) -> bool:
    """Whether (frames, joints, 6) values are nearly pairs of orthonormal axes, as a network's output is too."""
    six = array[spread(len(array)), :BODY_JOINTS]
    pairs = (six[..., :3], six[..., 3:]), (six[..., 0::2], six[..., 1::2])
    return bool(six.size) and min(_orthonormality_error(*axes) for axes in pairs) < 0.5


def could_be_axis_angle(vectors: Array) -> bool:
    """No trunk holds each of its joints at 50 degrees, whereas its joints' positions are that large."""
    return not len(vectors) or not length(np.median(vectors[spread(len(vectors))][:, _TRUNK], axis=0)).mean() > 0.9


def representation_notes(size: int) -> tuple[str, ...]:
    """What is guessed of rotations that take `size` numbers each."""
    return ("6D rotations: whether they hold rows or columns was guessed from their values.",) * (size == 6)


def animate(parameters: Parameters, origins: Sequence[Origin], options: Options) -> tuple[Skeleton, tuple[str, ...]]:
    """The skeleton, and notes. Of several `origins`, the first is taken unless only another puts the feet at Y = 0."""
    if model := options.get("body_model"):
        offsets = offsets_of(rest_joints(Path(model), parameters.betas))
        notes = (f"Proportions: from {Path(model).name}.",)
    elif np.shape(parameters.rest_joints) == ADULT_OFFSETS.shape:
        offsets = offsets_of(as_array(parameters.rest_joints))
        notes = (f"Proportions: from the file's {REST_JOINTS}.",)
    else:
        offsets = ADULT_OFFSETS
        notes = (f"Proportions: assumed to be an average adult's, {STATURE} m tall. Give SMPL's own with body_model=.",)

    def about(origin: Origin) -> Skeleton:
        pelvis = (
            offsets[0]
            if offsets is not ADULT_OFFSETS and origin != PELVIS
            else np.array(origin.rest_pelvis, dtype=float)
        )
        rotations, moved = parameters.rotations, pelvis
        if (turn := parameters.model_rotation) is not None:
            rotations = np.concatenate([multiply(turn, rotations[:, 0])[:, None], rotations[:, 1:]], axis=1)
            moved = rotate(turn, pelvis)
        at_rest = np.vstack([pelvis, offsets[1:]])
        return Skeleton(JOINT_NAMES, PARENTS, at_rest, rotations, {0: parameters.translation + moved})

    if len(origins) == 1:
        return about(origins[0]), notes
    origin = next((origin for origin in origins if abs(lowest_level(about(origin))) < _ON_THE_FLOOR), origins[0])
    return about(origin), (*notes, f"Translation: guessed to be that of {origin.name}.")


def offsets_of(rest: Array) -> Array:
    """From each joint's parent, and the pelvis's from the origin."""
    return np.vstack([rest[0], rest[1:] - rest[list(PARENTS[1:])]])


def lowest_level(skeleton: Skeleton) -> float:
    """The Y at which the lowest joint rests."""
    points = skeleton.cut(spread(len(skeleton.rotations))).world()[0]
    return float(np.quantile(points[..., 1].min(axis=1), 0.15))
