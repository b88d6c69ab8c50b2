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


def initial_guess(rig: Rig, joints: RigJoints, frames: Array) -> tuple[Array, Array]:
    """The qpos that best matches the segments' rotations joint by joint, and the bodies' target rotations."""
    coordinates = Coordinates(rig)
    from_rest = multiply(to_quaternion(frames), inverse(to_quaternion(joints.frames)))
    flat = np.tile(coordinates.flatten(rig.qpos0), (len(frames), 1))
    rests, parents = np.array([body.quat for body in rig.bodies]), [body.parent for body in rig.bodies]
    targets_world = multiply(from_rest[:, joints.segments], to_quaternion(joints.body_rotations))
    for index in np.flatnonzero(joints.segments < 0):
        targets_world[:, index] = multiply(targets_world[:, parents[index]], rests[index]) if index else IDENTITY
    unbent = multiply(targets_world[:, parents], rests)
    unbent[:, 0] = IDENTITY
    rotation_vectors = to_rotation_vector(multiply(inverse(unbent), targets_world))
    for index, body in enumerate(rig.bodies):
        for joint in body.joints:
            dofs = rig.qvel_slices[joint.name]
            if joint.kind == "hinge":
                flat[:, dofs.start] += rotation_vectors[:, index] @ joint.axis
            elif joint.kind != "slide":
                flat[:, dofs.stop - 3 : dofs.stop] = rotation_vectors[:, index]
    return coordinates.within_limits(coordinates.unflatten(flat)), targets_world


def solve(
    rig: Rig, joints: RigJoints, frames: Array, targets: Array, weights: Array, rotation_weights: Array, iterations: int
) -> Array:
    """Inverse kinematics by damped least squares, on the joints' distances from `targets` and angles from `frames`.

    The weights are for each of the 22, the angles' in metres a radian. A joint stays within its limit.
    """
    coordinates, kinematics = Coordinates(rig), ForwardKinematics(rig, min(len(frames), CHUNK))
    oriented = np.flatnonzero(joints.segments >= 0)
    scales = np.concatenate([weights, rotation_weights[joints.segments[oriented]]])[:, None]
    solved = []
    for first in range(0, len(frames), CHUNK):
        wanted = targets[first : first + CHUNK]
        qpos, targets_world = initial_guess(rig, joints, frames[first : first + CHUNK])
        pose = kinematics.pose(qpos)
        qpos[:, :3] += weights / weights.sum() @ (wanted - joints.locate(pose.positions, pose.rotations))
        for _ in range(iterations):
            pose = kinematics.pose(qpos)
            points = joints.locate(pose.positions, pose.rotations)
            angles = to_rotation_vector(
                multiply(targets_world[:, oriented], inverse(to_quaternion(pose.rotations[:, oriented])))
            )
            errors = (np.concatenate([wanted - points, angles], axis=1) * scales).reshape(len(qpos), -1, 1)
            jacobian = kinematics.jacobians(joints.bodies, points, oriented, np.float32)
            jacobian *= scales[..., None].astype(np.float32)
            jacobian = jacobian.reshape(len(qpos), -1, rig.nv)
            gradient = jacobian.swapaxes(1, 2) @ errors.astype(np.float32)
            normal = jacobian.swapaxes(1, 2) @ jacobian
            np.einsum("fii->fi", normal)[:] += np.where(_at_limits(rig, qpos, gradient[..., 0]), 1e3, DAMPING**2)
            change = np.linalg.solve(normal, gradient)[..., 0]
            change /= np.maximum(np.abs(change).max(axis=1, keepdims=True) / 0.7, 1)
            qpos = coordinates.within_limits(coordinates.advance(qpos, change))
        solved.append(qpos)
    return np.concatenate(solved)


def _at_limits(rig: Rig, qpos: Array, gradient: np.ndarray) -> np.ndarray:
    """The active set: hinges that the gradient pushes against their limits."""
    at_limits = np.zeros(gradient.shape, bool)
    for joint in rig.joints:
        if joint.nv == 1:
            value, dof = qpos[:, rig.qpos_slices[joint.name].start], rig.qvel_slices[joint.name].start
            at_limits[:, dof] = np.where(gradient[:, dof] < 0, value <= joint.range[0], value >= joint.range[1])
    return at_limits
