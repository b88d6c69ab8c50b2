"""A clip's anatomical joint angles, from the positions of its joints alone."""

import numpy as np

from ...native.rotations import inverse, multiply, to_quaternion, to_rotation_vector
from ..body.anatomy import JOINTS, Ball, Hinge, middle_of
from ..body.joints import INDEX, PARENTS, Array, length
from .segments import segment_rotations


def joint_angles(frames: Array) -> dict[str, Array]:
    """From anatomical `segment_rotations`: (frames, hinges) radians, or a ball's rotation vector from its middle."""
    angles = {}
    for name, joint in JOINTS.items():
        turns = frames[:, PARENTS[INDEX[name]]].mT @ frames[:, INDEX[name]]
        if isinstance(joint, Ball):
            angles[name] = to_rotation_vector(multiply(inverse(middle_of(joint)), to_quaternion(turns)))
        else:
            angles[name] = _hinge_angles(turns, joint)
    return angles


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


def _hinge_angles(turns: Array, hinges: tuple[Hinge, ...]) -> Array:
    """Tait-Bryan angles about the hinges' axes. Where there are two, they aim the bone, which lies along the third."""
    first = np.array(hinges[0].axis)
    second = np.array(hinges[1].axis) if len(hinges) > 1 else np.roll(first, 1)
    basis = np.array([first, second, np.cross(first, second)], float)
    own = basis @ turns @ basis.T  # a turn about x, then y, then z
    if len(hinges) == 1:
        return np.arctan2(own[:, 2, 1:2], own[:, 1, 1:2])
    angles = [np.arctan2(-own[:, 1, 2], own[:, 2, 2]), np.arcsin(own[:, 0, 2].clip(-1, 1))]
    if len(hinges) == 3:
        angles.append(np.arctan2(-own[:, 0, 1], own[:, 0, 0]) * (basis[2] @ hinges[2].axis))
    return np.stack(angles, axis=1)
