"""A clip's anatomical joint angles, from the positions of its joints alone."""

from functools import cache

import numpy as np

from ...native.extension import fitting
from ..body.anatomy import JOINTS, Ball, middle_of
from ..body.joints import INDEX, PARENTS, Array, length
from .segments import segment_rotations

_ENDS = np.cumsum([3 if isinstance(joint, Ball) else len(joint) for joint in JOINTS.values()])


def joint_angles(frames: Array) -> dict[str, Array]:
    """From anatomical `segment_rotations`: (frames, hinges) radians, or a ball's rotation vector from its middle."""
    return dict(zip(JOINTS, np.split(angles_of(frames, tuple(JOINTS)), _ENDS[:-1], axis=1), strict=True))


def angles_of(frames: Array, names: tuple[str, ...]) -> Array:
    """The same, of these joints, side by side."""
    return fitting.joint_angles(frames, _table(names))


@cache
def _table(names: tuple[str, ...]) -> np.ndarray:
    table = np.zeros(len(names), fitting.anatomical_joint)
    for row, name in zip(table, names, strict=True):
        row["parent"], row["child"], joint = PARENTS[INDEX[name]], INDEX[name], JOINTS[name]
        if isinstance(joint, Ball):
            row["middle"] = middle_of(joint)
        else:
            row["hinges"], row["axes"][: len(joint)] = len(joint), [hinge.axis for hinge in joint]
    return table


def range_violations(positions: Array, fps: float) -> Array:
    """(frames, 22): the radians by which each joint is past its range."""
    past = np.zeros(positions.shape[:2])
    for name, angles in joint_angles(segment_rotations(positions, fps, anatomical=True)).items():
        joint = JOINTS[name]
        if isinstance(joint, Ball):
            past[:, INDEX[name]] = np.maximum(length(angles) - np.radians(joint.degrees), 0)
        else:
            past[:, INDEX[name]] = length(angles - angles.clip(*np.radians([hinge.degrees for hinge in joint]).T))
    return past
