"""MuJoCo's `invweight0`: how easily each body and joint moves in the pose as drawn. The soft law's R scales with it."""

import numpy as np

from ..model.inertia import tensor
from ..model.parts import Body
from ..rotations import to_matrix


def inverse_weights(bodies: tuple[Body, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each body's mean inverse mass at its centre, and each degree of freedom's entry of the inverse mass matrix.

    The bodies are the solver's, in which a free joint is three slides and a ball.
    """
    count = sum(joint.nv for body in bodies for joint in body.joints)
    twists = np.zeros((len(bodies) + 1, 6, count))  # of each body about the origin, then of the world
    frames = [(np.zeros(3), np.eye(3))] * (len(bodies) + 1)
    linear, angular = np.empty((2, len(bodies), 3, count))
    dof = 0
    for index, body in enumerate(bodies):
        position, rotation = frames[body.parent]
        position, rotation = frames[index] = position + rotation @ body.pos, rotation @ to_matrix(body.quat)
        twists[index] = twists[body.parent]
        for joint in body.joints:
            for axis in rotation.T if joint.kind == "ball" else [rotation @ joint.axis]:
                turning = np.r_[axis, np.cross(position + rotation @ joint.pos, axis)]
                twists[index, :, dof] = np.r_[0, 0, 0, axis] if joint.kind == "slide" else turning
                dof += 1
        centre = position + rotation @ body.inertial.pos
        linear[index] = twists[index, 3:] + np.cross(twists[index, :3].T, centre).T
        angular[index] = rotation.T @ twists[index, :3]

    masses = np.array([body.inertial.mass for body in bodies])[:, None, None]
    tensors = np.array([tensor(body.inertial) for body in bodies])
    joints = [joint for body in bodies for joint in body.joints]
    matrix = np.diag([joint.armature for joint in joints for _ in range(joint.nv)]).astype(float)
    for jacobians, momenta in ((linear, masses * linear), (angular, tensors @ angular)):
        matrix += jacobians.reshape(-1, count).T @ momenta.reshape(-1, count)
    inverse = np.linalg.inv(matrix)

    of_bodies = (linear @ inverse * linear).sum(axis=(1, 2)) / 3
    turning = (angular @ inverse * angular).sum(axis=(1, 2)) / 3
    names = np.unique([f"{joint.name} {joint.kind}" for joint in joints for _ in range(joint.nv)], return_inverse=True)[
        1
    ]
    of_dofs = (np.bincount(names, inverse.diagonal()) / np.bincount(names))[names]  # a ball's three share their mean
    return np.where(of_bodies < 1e-15, turning, of_bodies), of_dofs
