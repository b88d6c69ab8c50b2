"""A rig's links in one pose. A link is a body that has a joint, with the bodies that are welded to it."""

import itertools

import numpy as np

from ..kinematics import ForwardKinematics
from ..model.inertia import tensor
from ..model.parts import Geom
from ..rig import Rig
from ..rotations import normalise, rotate

_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_DIRECTIONS = normalise(np.array([way for way in itertools.product((-1.0, 0.0, 1.0), repeat=3) if any(way)]))
_RIMS = np.array([(np.cos(turn), np.sin(turn), end) for turn in np.arange(32) * np.pi / 16 for end in (-1, 1)])


def spheres_of(geom: Geom) -> np.ndarray:
    """Rows of a centre in the body's frame and a radius, whose convex hull is the geom, or nearly."""
    radius, half_length = (*geom.size, 0.0, 0.0)[:2]
    if geom.kind in ("sphere", "capsule"):
        centres = np.unique([(0, 0, -half_length), (0, 0, half_length)], axis=0)
    elif geom.kind == "cylinder":
        centres, radius = _RIMS * (radius, radius, half_length), 0.0
    elif geom.kind == "mesh":
        centres = np.array(geom.vertices)
    else:
        centres, radius = (_CORNERS if geom.kind == "box" else _DIRECTIONS) * geom.size, 0.0
    return np.column_stack([geom.pos + rotate(geom.quat, centres), np.full(len(centres), radius)])


def link_of(rig: Rig) -> np.ndarray:
    """For each body, the first body of its link."""
    links: list[int] = []
    for index, body in enumerate(rig.bodies):
        links.append(index if body.joints or body.parent < 0 else links[body.parent])
    return np.array(links)


class Links:
    """In the world's frame. An array has a row for each body or, if its name says so, each degree of freedom."""

    def __init__(self, rig: Rig, qpos: np.ndarray) -> None:
        self.rig, self.link = rig, link_of(rig)
        moved = ForwardKinematics(rig, rig.nv).pose(np.tile(qpos, (rig.nv, 1)), np.eye(rig.nv))
        self.positions, self.rotations = moved.positions[0], moved.rotations[0]
        self.spins, self.velocities = moved.angular_velocities, moved.velocities
        """(nv, bodies, 3): at a unit speed of each degree of freedom."""
        self.body_masses = np.array([body.inertial.mass for body in rig.bodies])
        self.body_centres = self.positions + np.einsum(
            "bij,bj->bi", self.rotations, [b.inertial.pos for b in rig.bodies]
        )
        self.body_inertias = self.rotations @ [tensor(body.inertial) for body in rig.bodies] @ self.rotations.mT
        joints = [(index, joint) for index, body in enumerate(rig.bodies) for joint in body.joints]
        self.dof_bodies = np.array([index for index, joint in joints for _ in range(joint.nv)])
        self.dof_axes = self.spins[np.arange(rig.nv), self.dof_bodies]
        anchors = [self.positions[i] + self.rotations[i] @ joint.pos for i, joint in joints for _ in range(joint.nv)]
        self.dof_anchors = np.array(anchors)
        self.below = np.eye(len(rig.bodies), dtype=bool)
        """Whether the column's body is in the subtree of the row's."""
        for index, body in reversed(list(enumerate(rig.bodies))[1:]):
            self.below[body.parent] |= self.below[index]
        self.size = float(
            np.linalg.norm(np.vstack([self.positions, self.body_centres]) - self.positions[0], axis=1).max()
        )

    def inertia(self, members: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Of the bodies in this mask together: their mass, its centre, and their inertia about that."""
        masses, centres = self.body_masses[members], self.body_centres[members]
        centre = np.average(centres if masses.any() else self.positions[members], 0, masses if masses.any() else None)
        second_moment = (centres - centre).T * masses @ (centres - centre)
        inertia = self.body_inertias[members].sum(axis=0) + np.trace(second_moment) * np.eye(3) - second_moment
        return float(masses.sum()), centre, inertia

    def placed(self, body: int, spheres: np.ndarray) -> np.ndarray:
        """Rows of `spheres_of`, in the world's frame."""
        return np.column_stack([self.positions[body] + spheres[:, :3] @ self.rotations[body].T, spheres[:, 3]])

    def jacobian(self, body: int, point: np.ndarray) -> np.ndarray:
        """(nv, 3): the velocity of the body's point that is at this place."""
        return self.velocities[:, body] + np.cross(self.spins[:, body], point - self.positions[body])

    def mass_matrix(self) -> np.ndarray:
        moving = self.velocities + np.cross(self.spins, self.body_centres - self.positions)
        momenta = self.body_masses[:, None] * moving, np.einsum("bij,dbj->dbi", self.body_inertias, self.spins)
        matrix = np.tensordot(moving, momenta[0], ((1, 2), (1, 2))) + np.tensordot(
            self.spins, momenta[1], ((1, 2), (1, 2))
        )
        return matrix + np.diag([joint.armature for joint in self.rig.joints for _ in range(joint.nv)])

    def twists(self, body: int, dofs: slice) -> np.ndarray:
        """(dofs, 2, 3): the body's spin, and the velocity of its point at the root's origin, in the rig's sizes."""
        return np.stack([self.spins[:, body], self.jacobian(body, self.positions[0]) / self.size], axis=1)[dofs]
