"""A skeleton for a motion that has only positions, so that it can be written for tools that want rotations."""

import numpy as np

from ...native.rotations import between, inverse, multiply, rotate
from ..body import quaternions
from ..body.data import MotionData
from ..body.joints import ADULT_OFFSETS, INDEX, JOINT_NAMES, PARENTS, Array, length
from ..body.landmarks import Landmarks, complete
from ..body.skeleton import Skeleton
from ..detect.axes import AXES

_TOLERANCE = 1e-4  # metres by which a bone may stretch before its joint is made to slide
_TRUNK = {"pelvis": ("hip", "spine1"), "spine3": ("shoulder", "neck")}  # what lies across each, and what above


def pose_skeleton(positions: Array) -> Skeleton:
    """The 22 joints, at rest in a T-pose, that pass through (frames, 22, 3) positions with Y up.

    Joints slide as far as bones change length, so nothing is lost; a tool that ignores sliding still gets the pose.
    """
    turns = np.empty((len(positions), len(JOINT_NAMES), 4))
    for joint, (name, parent) in enumerate(zip(JOINT_NAMES, PARENTS, strict=True)):
        if name in _TRUNK:
            across, above = _TRUNK[name]
            left = positions[:, INDEX[f"left_{across}"]] - positions[:, INDEX[f"right_{across}"]]
            up = positions[:, INDEX[above]] - positions[:, joint]
            rest = quaternions.from_two_axes(np.eye(3)[:1], ADULT_OFFSETS[[INDEX[above]]])
            turns[:, joint] = multiply(quaternions.from_two_axes(left, up), inverse(rest))
        elif joint in PARENTS:
            child = PARENTS.index(joint)
            carried = rotate(turns[:, parent], ADULT_OFFSETS[child])
            swing = between(carried, positions[:, child] - positions[:, joint])
            turns[:, joint] = multiply(swing, turns[:, parent])
        else:
            turns[:, joint] = turns[:, parent]
    undo = inverse(turns[:, PARENTS])
    undo[:, 0] = quaternions.IDENTITY
    shifts = rotate(undo, positions - positions[:, PARENTS])
    shifts[:, 0] = 0
    offsets = np.median(shifts, axis=0)
    sliding = np.flatnonzero(length(shifts - offsets).max(axis=0) > _TOLERANCE)
    translations = {0: positions[:, 0]} | {int(joint): shifts[:, joint] for joint in sliding}
    offsets[0, 1] = -offsets[[INDEX[f"left_{joint}"] for joint in ("hip", "knee", "ankle", "foot")], 1].sum()
    return Skeleton(JOINT_NAMES, PARENTS, offsets, multiply(undo, turns), translations)


def rigged(motion: MotionData) -> tuple[Skeleton, Landmarks]:
    """The source's skeleton, or else one of ours, in metres with Y up; and where the 22 joints are on it."""
    y_up = AXES["y"].T
    if motion.skeleton and motion._landmarks:
        return motion.skeleton.transformed(y_up, 1), motion._landmarks.transformed(y_up, 1)
    return pose_skeleton(motion.positions @ y_up.T), complete(INDEX, len(INDEX))
