"""Where a humanoid rig has the 22 joints. Its bodies' names are used if they are ours, and else its shape."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...native import Rig
from ...native.kinematics import ForwardKinematics
from ...native.rotations import to_matrix, within
from ..body.joints import INDEX, JOINT_NAMES, SIDES, Array, direction, length
from .segments import FLAT_PITCH, segment_rotations

BodyPoint = tuple[int, Array]  # a body, and a point in the world at qpos0


@dataclass(frozen=True, eq=False)
class RigJoints:
    """All at `qpos0`."""

    bodies: np.ndarray  # (22,): the body that carries each joint
    offsets: Array  # (22, 3): within that body
    real: np.ndarray  # (22,): false for a joint that the rig lacks, and that is only placed by proportion
    positions: Array  # (22, 3)
    frames: Array  # (22, 3, 3): of the segments
    segments: np.ndarray  # (bodies,): the segment that each body follows; -1 for one between two joints of a group
    body_rotations: Array  # (bodies, 3, 3)

    def locate(self, body_positions: np.ndarray, body_rotations: np.ndarray) -> Array:
        if not self.offsets.any():
            return body_positions[..., self.bodies, :]
        turned = np.einsum("...jab,jb->...ja", body_rotations[..., self.bodies, :, :], self.offsets)
        return body_positions[..., self.bodies, :] + turned


def joint_positions(rig: Rig, body_positions: np.ndarray, body_rotations: np.ndarray) -> Array:
    """(..., 22, 3), from (..., bodies, 3) and (..., bodies, 3, 3)."""
    return rig_joints(rig).locate(body_positions, body_rotations)


@lru_cache(32)
def rig_joints(rig: Rig) -> RigJoints:
    if not rig.floating:
        raise ValueError(f"The rig {rig.name!r} cannot follow a motion: its root has no free joint.")
    pose = ForwardKinematics(rig, 1).pose(rig.qpos0[None])
    origins, rotations, names = pose.positions[0], pose.rotations[0], rig.body_names
    if sorted(names) == sorted(JOINT_NAMES) and np.allclose(rotations, np.eye(3)):  # ours, whatever its proportions
        bodies, frames = np.array([names.index(name) for name in JOINT_NAMES]), np.tile(np.eye(3), (22, 1, 1))
        return RigJoints(
            bodies, np.zeros((22, 3)), np.ones(22, bool), origins[bodies], frames, bodies.argsort(), rotations
        )
    places, segments = _LimbFinder(rig, origins, rotations).find()
    real = np.array([name in places for name in JOINT_NAMES])
    _add_missing(places, segments)
    bodies, points = (np.array([places[name][part] for name in JOINT_NAMES]) for part in (0, 1))
    offsets = within(rotations[bodies], points - origins[bodies])
    return RigJoints(bodies, offsets, real, points, segment_rotations(points[None], 30)[0], segments, rotations)


class _LimbFinder:
    def __init__(self, rig: Rig, origins: Array, rotations: Array) -> None:
        self.rig, self.paths = rig, []
        self.anchors, self.ends = {}, {}  # where a body's joints are, and the points that its geoms reach to
        for index, body in enumerate(rig.bodies):
            self.paths.append([*(self.paths[body.parent] if index else []), index])
            if index and body.joints:
                self.anchors[index] = origins[index] + rotations[index] @ body.joints[0].pos
            reach = [np.zeros(3)] if not body.geoms else []
            for geom in body.geoms:
                half = np.zeros(3) if geom.kind == "sphere" else np.eye(3)[2] * geom.size[1]
                half = np.eye(3)[np.argmax(geom.size)] * max(geom.size) if geom.kind == "box" else half
                reach += [geom.pos + sign * to_matrix(geom.quat) @ half for sign in (1, -1)]
            self.ends[index] = origins[index] + np.array(reach) @ rotations[index].T
        self.leaves = sorted(set(range(len(rig.bodies))) - {body.parent for body in rig.bodies})
        self.segments = np.full(len(rig.bodies), -1)
        self.places: dict[str, BodyPoint] = {}

    def find(self) -> tuple[dict[str, BodyPoint], np.ndarray]:
        by_height = sorted(self.leaves, key=lambda leaf: self.ends[leaf][:, 2].min())
        pelvis, legs = self._limb_pair(by_height, "legs")
        taken = {body for leg in legs for body in leg}
        others = [leaf for leaf in self.leaves if not taken.intersection(self.paths[leaf])]
        chest, arms = self._limb_pair(sorted(others, key=lambda leaf: -self._reach(leaf)), "arms")
        starts = [np.array([self._waypoints(limb)[0][1] for limb in limbs]) for limbs in (legs, arms)]
        if direction(starts[1].mean(axis=0) - starts[0].mean(axis=0))[2] < 0.7:
            raise self._refusal("no upright trunk, with shoulders above its hips")
        for limbs, joints in ((legs, ("hip", "knee", "ankle")), (arms, ("shoulder", "elbow", "wrist"))):
            for side, limb in zip(SIDES, self._left_first(limbs), strict=True):
                self._name_limb(limb, side, joints)
        shared = len(set(self.paths[pelvis]) & set(self.paths[chest]))
        trunk = [*self.paths[pelvis][: shared - 1 : -1], *self.paths[chest][shared - 1 :]]
        for body, fraction in zip(trunk, np.linspace(0, 3, len(trunk)).round().astype(int), strict=True):
            self.segments[body] = INDEX[("pelvis", "spine1", "spine2", "spine3")[fraction]]
        for leaf in others:
            if chest in self.paths[leaf][:-1] and not any(arm[0] in self.paths[leaf] for arm in arms):
                self.segments[leaf] = INDEX["neck"]
        self.places["_pelvis"], self.places["_chest"] = (pelvis, np.zeros(3)), (chest, np.zeros(3))
        return self.places, self.segments

    def _refusal(self, lack: str) -> ValueError:
        return ValueError(f"The rig {self.rig.name!r} is not a humanoid: at qpos0 it has {lack}.")

    def _reach(self, leaf: int) -> float:
        """How far a branch strays from the body's vertical axis, plus its length: arms do both more than a head."""
        waypoints = np.array([point for _, point in self._waypoints(self.paths[leaf][-3:])])
        return float(
            length(waypoints[-1, :2] - self.ends[0].mean(axis=0)[:2]) + length(np.diff(waypoints, axis=0)).sum() / 4
        )

    def _waypoints(self, limb: list[int]) -> list[BodyPoint]:
        """The joints along a limb, a group at one place counting once, and then its tip."""
        waypoints: list[BodyPoint] = []
        for body in filter(self.anchors.__contains__, limb):
            if waypoints and length(self.anchors[body] - waypoints[-1][1]) < 0.02:
                waypoints.pop()
            waypoints.append((body, self.anchors[body]))
        ends = self.ends[limb[-1]]
        return [*waypoints, (limb[-1], ends[length(ends - waypoints[-1][1]).argmax()] if waypoints else ends[0])]

    def _limb_pair(self, leaves: list[int], kind: str) -> tuple[int, list[list[int]]]:
        """The first leaf's limb, the first other that parts from it at the trunk, and the body that holds both."""
        size = length(np.ptp(np.concatenate(list(self.ends.values())), axis=0))
        for other in leaves[1:]:
            shared = len(set(self.paths[leaves[0]]) & set(self.paths[other]))
            limbs = [self.paths[leaves[0]][shared:], self.paths[other][shared:]]
            spans = [
                length(np.diff([point for _, point in self._waypoints(limb)], axis=0).reshape(-1, 3)) for limb in limbs
            ]
            lengths = [span.sum() for span in spans]
            if min(map(len, spans)) >= 2 and min(lengths) > max(0.7 * max(lengths), 0.15 * size):
                return self.paths[other][shared - 1], limbs
        raise self._refusal(f"no two {kind} with two joints each")

    def _left_first(self, limbs: list[list[int]]) -> list[list[int]]:
        """By name, or else for a body that faces +x."""

        def leftness(limb: list[int]) -> tuple[int, float]:
            names = " ".join(self.rig.bodies[body].name.lower() for body in limb)
            return names.count("left") - names.count("right"), self.ends[limb[-1]][:, 1].mean()

        return sorted(limbs, key=leftness, reverse=True)

    def _name_limb(self, limb: list[int], side: str, joints: tuple[str, ...]) -> None:
        waypoints = self._waypoints(limb)
        spans = length(np.diff([point for _, point in waypoints], axis=0))
        first = int(np.minimum(spans[:-1], spans[1:]).argmax())  # the two long bones
        for joint, (body, point) in zip(joints, waypoints[first:], strict=False):
            self.places[f"{side}_{joint}"] = (body, point)
            if body in self.anchors and point is self.anchors[body]:
                self.segments[body] = INDEX[f"{side}_{joint}"]


def _add_missing(places: dict[str, BodyPoint], segments: np.ndarray) -> None:
    def middle(joint: str) -> Array:
        return (places[f"left_{joint}"][1] + places[f"right_{joint}"][1]) / 2

    pelvis, chest = places["_pelvis"][0], places["_chest"][0]
    hips, up = middle("hip"), middle("shoulder") - middle("hip")
    forward = direction(np.cross(places["left_hip"][1] - places["right_hip"][1], up))
    fractions = {"pelvis": 0.15, "spine1": 0.35, "spine2": 0.59, "spine3": 0.72, "neck": 1.11, "head": 1.28}
    for name, fraction in fractions.items():
        holders = np.flatnonzero(segments == INDEX["neck" if name == "head" else name])
        places[name] = (holders[0] if len(holders) else pelvis if fraction < 0.5 else chest, hips + fraction * up)
    places["head"] = (places["head"][0], places["head"][1] + 0.037 * length(up) * forward)
    for side in SIDES:
        shoulder, (foot, ankle) = places[f"{side}_shoulder"][1], places[f"{side}_ankle"]
        places[f"{side}_collar"] = (chest, hips + 0.945 * up + 0.39 * (shoulder - middle("shoulder")))
        toes = forward * np.cos(FLAT_PITCH) - np.array([0, 0, np.sin(FLAT_PITCH)])
        places[f"{side}_foot"] = (foot, ankle + 0.17 * length(ankle - places[f"{side}_hip"][1]) * toes)
