"""The poses of a rig that bring its 22 joints nearest to targets, for many frames at once."""

import numpy as np

from ...native import Rig
from ...native.kinematics import Coordinates, ForwardKinematics
from ...native.rotations import inverse, multiply, to_quaternion, to_rotation_vector
from ..body.joints import Array
from ..body.quaternions import IDENTITY
from .rig_joints import RigJoints

CHUNK = 256
DAMPING = 0.01  # m/rad


def first_guess(rig: Rig, joints: RigJoints, frames: Array) -> tuple[Array, Array]:
    """Each joint turned as its segments are, as nearly as its axes allow. Returns qpos, and the bodies' aims."""
    coordinates = Coordinates(rig)
    turns = multiply(to_quaternion(frames), inverse(to_quaternion(joints.frames)))
    flat = np.tile(coordinates.flatten(rig.qpos0), (len(frames), 1))
    rests, parents = np.array([body.quat for body in rig.bodies]), [body.parent for body in rig.bodies]
    aims = multiply(turns[:, joints.segments], to_quaternion(joints.body_rotations))
    for index in np.flatnonzero(joints.segments < 0):
        aims[:, index] = multiply(aims[:, parents[index]], rests[index]) if index else IDENTITY
    held = multiply(aims[:, parents], rests)
    held[:, 0] = IDENTITY
    bends = to_rotation_vector(multiply(inverse(held), aims))
    for index, body in enumerate(rig.bodies):
        for joint in body.joints:
            dofs = rig.qvel_slices[joint.name]
            if joint.kind == "hinge":
                flat[:, dofs.start] += bends[:, index] @ joint.axis
            elif joint.kind != "slide":
                flat[:, dofs.stop - 3 : dofs.stop] = bends[:, index]
    return coordinates.within_limits(coordinates.unflatten(flat)), aims


def solve(
    rig: Rig, joints: RigJoints, frames: Array, targets: Array, weights: Array, turn_weights: Array, iterations: int
) -> Array:
    """Gauss-Newton on the joints' distances from `targets`, and on the segments' angles from `frames`.

    The weights are for each of the 22, the angles' in metres a radian. A joint stays within its limit.
    """
    coordinates, kinematics = Coordinates(rig), ForwardKinematics(rig, min(len(frames), CHUNK))
    turning = np.flatnonzero(joints.segments >= 0)
    scales = np.concatenate([weights, turn_weights[joints.segments[turning]]])[:, None]
    solved = []
    for first in range(0, len(frames), CHUNK):
        wanted = targets[first : first + CHUNK]
        qpos, aims = first_guess(rig, joints, frames[first : first + CHUNK])
        pose = kinematics.pose(qpos)
        qpos[:, :3] += weights / weights.sum() @ (wanted - joints.locate(pose.positions, pose.rotations))
        for _ in range(iterations):
            pose = kinematics.pose(qpos)
            points = joints.locate(pose.positions, pose.rotations)
            angles = to_rotation_vector(multiply(aims[:, turning], inverse(to_quaternion(pose.rotations[:, turning]))))
            errors = (np.concatenate([wanted - points, angles], axis=1) * scales).reshape(len(qpos), -1, 1)
            jacobian = kinematics.jacobians(joints.bodies, points, turning)
            jacobian *= scales[..., None].astype(np.float32)
            jacobian = jacobian.reshape(len(qpos), -1, rig.nv)
            gradient = jacobian.swapaxes(1, 2) @ errors.astype(np.float32)
            normal = jacobian.swapaxes(1, 2) @ jacobian
            np.einsum("fii->fi", normal)[:] += np.where(_pinned(rig, qpos, gradient[..., 0]), 1e3, DAMPING**2)
            change = np.linalg.solve(normal, gradient)[..., 0]
            change /= np.maximum(np.abs(change).max(axis=1, keepdims=True) / 0.7, 1)
            qpos = coordinates.within_limits(coordinates.advance(qpos, change))
        solved.append(qpos)
    return np.concatenate(solved)


def _pinned(rig: Rig, qpos: Array, pull: np.ndarray) -> np.ndarray:
    """The hinges that are being pulled against their limits. The other joints must make up for them."""
    pinned = np.zeros(pull.shape, bool)
    for joint in rig.joints:
        if joint.nv == 1:
            value, dof = qpos[:, rig.qpos_slices[joint.name].start], rig.qvel_slices[joint.name].start
            pinned[:, dof] = np.where(pull[:, dof] < 0, value <= joint.range[0], value >= joint.range[1])
    return pinned
