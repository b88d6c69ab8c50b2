"""Where the 22 joints lie on a source's skeleton, including those that it lacks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...native.rotations import inverse, rotate
from .joints import ADULT_OFFSETS, INDEX, JOINT_NAMES, SIDES, Array, direction, leg_length, pair, spread
from .proportions import ADULT_LEG
from .skeleton import Skeleton

_BLOCK = 4096  # frames
SPINE = {"pelvis": 0.0, "spine1": 0.23, "spine2": 0.48, "spine3": 0.6, "neck": 1.0}  # fractions of the way up


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Each joint is a weighted mean of the source's, plus an offset in the frame of the one with most weight.

    A point between a joint and its child is fixed to that joint's bone, so bones stay as rigid as the source's.
    """

    weights: Array  # (22, source joints)
    offsets: Array  # (22, 3)

    def place(self, positions_world: Array, rotations_world: Array | None = None) -> Array:
        """The (frames, 22, 3) positions, from the source's positions and rotations in the world."""
        positions = np.ascontiguousarray(
            np.tensordot(self.weights, positions_world.transpose(1, 2, 0), 1).transpose(2, 0, 1)
        )
        if rotations_world is not None:
            for joint in np.flatnonzero(self.offsets.any(axis=1)):
                positions[:, joint] += rotate(rotations_world[:, self.weights[joint].argmax()], self.offsets[joint])
        return positions

    def follow(self, skeleton: Skeleton) -> Array:
        """The positions in every frame, found a block at a time so that a long clip's work stays in the cache."""
        positions = np.empty((len(skeleton.rotations), len(JOINT_NAMES), 3))
        for start in range(0, len(positions), _BLOCK):
            block = slice(start, start + _BLOCK)
            positions[block] = self.place(*skeleton.cut(block).world())
        return positions

    def transformed(self, axes: Array, scale: float) -> "Landmarks":
        return replace(self, offsets=self.offsets @ axes.T * scale)


def check_complete(found: Mapping[str, int], skeleton: Skeleton | None = None) -> None:
    """Refuse a body that lacks more than `complete` can add."""
    optional = ("spine", "collar", "foot", "head") if skeleton else ("spine", "collar")
    if missing := [name for name in JOINT_NAMES if name not in found and not any(part in name for part in optional)]:
        raise not_humanoid(missing)


def not_humanoid(missing: list[str]) -> ValueError:
    return ValueError(f"it is not a humanoid: {', '.join(missing)} not found. If it is one, name them with joints=.")


def complete(
    found: Mapping[str, int], source_joints: int, skeleton: Skeleton | None = None, left_handed: bool = False
) -> Landmarks:
    """Add the spine joints and collars that `found` lacks and, given rotations, the toes and the head."""
    weights = np.zeros((len(JOINT_NAMES), source_joints))
    weights[[INDEX[name] for name in found], list(found.values())] = 1
    known = [name for name in SPINE if name in found]
    for name in SPINE.keys() - known:
        fractions = [np.interp(SPINE[name], [SPINE[other] for other in known], row) for row in np.eye(len(known))]
        weights[INDEX[name]] = fractions @ weights[[INDEX[other] for other in known]]
    for side in SIDES:
        if f"{side}_collar" not in found:
            weights[INDEX[f"{side}_collar"]] = (weights[INDEX["spine3"]] + weights[INDEX[f"{side}_shoulder"]]) / 2
    anchors = {"left_foot": "left_ankle", "right_foot": "right_ankle", "head": "neck"}
    missing = {name: anchor for name, anchor in anchors.items() if name not in found}
    for name, anchor in missing.items():
        weights[INDEX[name]] = weights[INDEX[anchor]]
    landmarks = Landmarks(weights, np.zeros((len(JOINT_NAMES), 3)))
    if skeleton and missing:
        positions, rotations_world = _neutral_poses(landmarks, skeleton)
        for name, anchor in missing.items():
            bone = _adult_bone(positions, name, left_handed)
            local = rotate(inverse(rotations_world[:, found[anchor]]), bone)
            size = np.linalg.norm(ADULT_OFFSETS[INDEX[name]]) * leg_length(positions) / ADULT_LEG
            landmarks.offsets[INDEX[name]] = size * direction(local.mean(axis=0))
    return landmarks


def _neutral_poses(landmarks: Landmarks, skeleton: Skeleton) -> tuple[Array, Array]:
    """The rest pose if it is a standing one; else the clip's poses, whose mean is the next best thing."""
    positions_world, rotations_world = skeleton.at_rest().world()
    rest = landmarks.place(positions_world)[0]
    trunk = direction(rest[INDEX["neck"]] - rest[INDEX["pelvis"]])
    if (direction(pair(rest, "hip") - pair(rest, "ankle")) @ trunk).min() < 0.9:
        positions_world, rotations_world = skeleton.cut(spread(len(skeleton.rotations))).world()
    return landmarks.place(positions_world), rotations_world


def _adult_bone(positions: Array, name: str, left_handed: bool) -> Array:
    """The bone that ends at a toe or the head, were it held as a standing adult holds it."""
    side = name.split("_")[0]
    top, bottom = ("neck", "spine3") if name == "head" else (f"{side}_knee", f"{side}_ankle")
    up = direction(positions[:, INDEX[top]] - positions[:, INDEX[bottom]])
    forward = direction(np.cross(positions[:, INDEX["left_hip"]] - positions[:, INDEX["right_hip"]], up))
    _, rise, reach = ADULT_OFFSETS[INDEX[name]]
    return rise * up + reach * (-forward if left_handed else forward)
