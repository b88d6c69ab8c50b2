"""A floating rig's legs in one pose that faces +x: their hips, knees, ankles and treads."""

from typing import Any, NamedTuple

import numpy as np

from ...native import Rig
from ...native.body.feet import find_soles, middle_of, path_to, tread_of, treading_spheres
from ...native.body.links import Links
from ...native.kinematics import Coordinates

ALONG = 0.8  # the cosine within which a joint's axis counts as along one of the body's
ANKLE = 0.25  # of a leg's length: a joint this near to the sole is of the ankle


class Leg(NamedTuple):
    """Joints are indices in `qvel`, of those that are driven."""

    sole: list[int]  # bodies
    dofs: np.ndarray
    ankles: np.ndarray
    hip: int | None  # the first that swings it forward
    knee: int | None  # None for a leg that sprawls, as an insect's does
    bend: float  # rad from straight; positive if the knee points forward
    tread: np.ndarray  # (points, 3)
    middle: np.ndarray  # of the tread; of a round foot its centre, under which it stays as it rolls


class Posture(Links):
    """With its lowest point at height 0. Without `soles`, the feet are found from this pose."""

    def __init__(self, rig: Rig, qpos: np.ndarray, soles: list[list[int]] | None = None, named: Any = None) -> None:
        self.treading = treading_spheres(rig)
        first = Links(rig, qpos)
        bottoms = [first.placed(body, own) @ [0, 0, 1, -1] for body, own in enumerate(self.treading)]
        lowest = np.array([own.min(initial=np.inf) for own in bottoms])
        self.qpos = qpos - lowest.min() * (np.arange(rig.nq) == 2)
        super().__init__(rig, self.qpos)
        self.clearances, self.height = lowest - lowest.min(), float(self.qpos[2])
        self.centre = self.inertia(self.below[0])[1]
        self.soles = soles or find_soles(rig, self.positions, self.clearances, named)
        self.driven = np.zeros(rig.nv, bool)
        for actuator in rig.actuators:
            self.driven[rig.qvel_slices[actuator.joint]] = True
        self.feet_below = self.below[:, [sole[-1] for sole in self.soles]].sum(axis=1)[self.dof_bodies]
        """For each degree of freedom, how many feet it moves."""
        self.legs = [self._leg(sole) for sole in self.soles]

    def changed(self, change: np.ndarray) -> "Posture":
        return Posture(self.rig, Coordinates(self.rig).advance(self.qpos, change), self.soles)

    def _leg(self, sole: list[int]) -> Leg:
        rig, anchors = self.rig, self.dof_anchors
        spheres = np.vstack([self.placed(body, self.treading[body]) for body in sole])
        tread = tread_of(spheres, self.height)
        middle = middle_of(tread) + np.array([0, 0, spheres[(spheres[:, 2] - spheres[:, 3]).argmin(), 3]])
        above = np.isin(self.dof_bodies, path_to(rig, sole[-1])[1:])
        dofs = np.flatnonzero(above & self.driven & (self.feet_below == 1))
        distances = np.linalg.norm(anchors - middle, axis=1)
        ankles = dofs[distances[dofs] < ANKLE * distances[dofs].max(initial=0)]
        pitching = [dof for dof in dofs.tolist() if abs(self.dof_axes[dof, 1]) > ALONG]
        hinges = {rig.qvel_slices[joint.name].start for joint in rig.joints if joint.kind == "hinge"}
        knees = [dof for dof in pitching[1:] if dof in hinges and dof not in ankles]
        if not knees:
            return Leg(sole, dofs, ankles, None, None, 0.0, tread, middle)
        hip = pitching[0]
        knee = min(knees, key=lambda dof: abs(np.linalg.norm(anchors[dof] - anchors[hip]) - distances[dof]))
        end = next((anchors[dof] for dof in pitching if dof in ankles), middle)
        (thigh_x, _, thigh_z), (shank_x, _, shank_z) = anchors[knee] - anchors[hip], end - anchors[knee]
        bend = np.arctan2(thigh_z * shank_x - thigh_x * shank_z, thigh_x * shank_x + thigh_z * shank_z)
        return Leg(sole, dofs, ankles, hip, knee, float(bend), tread, middle)

    def room(self, margin: float = 0.0) -> np.ndarray:
        """(2, nv): how far each hinge may turn either way, short of its limits by a margin or a tenth of its range."""
        room = np.tile([[-np.inf], [np.inf]], self.rig.nv)
        for joint in self.rig.joints:
            if joint.nv == 1:
                (low, high), now = joint.range, self.qpos[self.rig.qpos_slices[joint.name].start]
                short = min(margin, 0.1 * (high - low))
                room[:, self.rig.qvel_slices[joint.name].start] = low + short - now, high - short - now
        return room

    def standing_loads(self) -> np.ndarray:
        """(nv,): the torques that hold this pose, with the least upward forces on the soles that balance it."""
        points = np.array([middle_of(leg.tread) for leg in self.legs])
        lifted = np.array([self.jacobian(leg.sole[-1], at)[:, 2] for leg, at in zip(self.legs, points, strict=True)])
        levers = np.vstack([np.ones(len(points)), (points - points.mean(axis=0))[:, :2].T / self.height])
        wanted = np.append(1, (self.centre - points.mean(axis=0))[:2] / self.height)
        shares = np.linalg.lstsq(levers, wanted, rcond=0.02)[0]
        weighed = self.mass_matrix()[2]  # the root's rise moves every body alike
        return -self.rig.gravity[2] * (weighed - self.rig.mass * shares @ lifted)
