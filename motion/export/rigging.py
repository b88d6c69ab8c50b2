"""A skeleton for a motion that has only positions, so that it can be written for tools that want rotations."""

import numpy as np

from ...native.rotations import between, inverse, multiply, rotate
from ..body import quaternions
from ..body.data import MotionData
from ..body.joints import ADULT_OFFSETS, INDEX, JOINT_NAMES, PARENTS, Array, length
from ..body.landmarks import Landmarks, complete
from ..body.skeleton import Skeleton
from ..detect.axes import AXES

_TOLERANCE = 1e-4  # metres by which a bone may stretch before its joint is given a translation
_TRUNK = {"pelvis": ("hip", "spine1"), "spine3": ("shoulder", "neck")}  # what lies across each, and what above


def skeleton_from_positions(positions: Array) -> Skeleton:
    """The 22 joints, at rest in a T-pose, that pass through (frames, 22, 3) positions with Y up.

    Joints translate as far as bones change length, so nothing is lost. A tool that ignores that still gets the pose.
    """
    rotations_world = np.empty((len(positions), len(JOINT_NAMES), 4))
    for joint, (name, parent) in enumerate(zip(JOINT_NAMES, PARENTS, strict=True)):
        if name in _TRUNK:
            across, above = _TRUNK[name]
            left = positions[:, INDEX[f"left_{across}"]] - positions[:, INDEX[f"right_{across}"]]
            up = positions[:, INDEX[above]] - positions[:, joint]
            rest = quaternions.from_two_axes(np.eye(3)[:1], ADULT_OFFSETS[[INDEX[above]]])
            rotations_world[:, joint] = multiply(quaternions.from_two_axes(left, up), inverse(rest))
        elif joint in PARENTS:
            child = PARENTS.index(joint)
            untwisted = rotate(rotations_world[:, parent], ADULT_OFFSETS[child])
            swing = between(untwisted, positions[:, child] - positions[:, joint])
            rotations_world[:, joint] = multiply(swing, rotations_world[:, parent])
        else:
            rotations_world[:, joint] = rotations_world[:, parent]
    to_local = inverse(rotations_world[:, PARENTS])
    to_local[:, 0] = quaternions.IDENTITY
    local = rotate(to_local, positions - positions[:, PARENTS])
    local[:, 0] = 0
    offsets = np.median(local, axis=0)
    sliding = np.flatnonzero(length(local - offsets).max(axis=0) > _TOLERANCE)
    translations = {0: positions[:, 0]} | {int(joint): local[:, joint] for joint in sliding}
    offsets[0, 1] = -offsets[[INDEX[f"left_{joint}"] for joint in ("hip", "knee", "ankle", "foot")], 1].sum()
    return Skeleton(JOINT_NAMES, PARENTS, offsets, multiply(to_local, rotations_world), translations)


def export_skeleton(motion: MotionData) -> tuple[Skeleton, Landmarks]:
    """The source's skeleton, or else one of ours, in metres with Y up; and where the 22 joints are on it."""
    y_up = AXES["y"].T
    if motion.skeleton and motion._landmarks:
        return motion.skeleton.transformed(y_up, 1), motion._landmarks.transformed(y_up, 1)
    return skeleton_from_positions(motion.positions @ y_up.T), complete(INDEX, len(INDEX))
