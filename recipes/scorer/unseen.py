"""Plainly broken motion of kinds that neither trained nor tuned the scorer. Tuning on them would spend the test."""

import numpy as np
from scipy.spatial.transform import Rotation

from surefoot.motion import PARENTS, Motion
from surefoot.motion.body.joints import Array, direction

from .broken import Break, joints_of, moved

UP = np.array([0.0, 0.0, 1.0])
DEPTH_FIRST = (0, 1, 4, 7, 10, 2, 5, 8, 11, 3, 6, 9, 12, 15, 13, 16, 18, 20, 14, 17, 19, 21)


def misordered(motion: Motion) -> Motion:
    """The joints are written limb by limb, as a BVH file lists them, and read in SMPL's order."""
    return motion.with_positions(motion.positions[:, DEPTH_FIRST])


def tethered(motion: Motion) -> Motion:
    """A lost wrist stays at one point of the floor, 1 m to the side of the start, and the arm stretches to it."""
    at = joints_of(motion)
    anchor = at["pelvis"][0] * (1, 1, 0) - _left(motion)[0] + motion.floor_height * UP
    wrist = np.broadcast_to(anchor, at["right_wrist"].shape)
    return moved(motion, {"right_wrist": wrist, "right_elbow": (at["right_shoulder"] + wrist) / 2})


def long_way_round(motion: Motion) -> Motion:
    """Once a second a hip's angle wraps, and the leg turns a full circle, past the head, in 0.3 s."""
    at, share = joints_of(motion), np.clip((_times(motion) % 1 - 0.4) / 0.3, 0, 1)
    turns = Rotation.from_rotvec(np.pi * (1 - np.cos(np.pi * share)) * _left(motion))
    hip, leg = at["right_hip"], ("right_knee", "right_ankle", "right_foot")
    return moved(motion, {name: hip + turns.apply(at[name] - hip) for name in leg})


def quantised(motion: Motion) -> Motion:
    """Every coordinate is stored with too few bits, and snaps to a grid of 25 cm."""
    origin = motion.floor_height * UP
    return motion.with_positions(origin + 0.25 * np.round((motion.positions - origin) / 0.25))


def depth_flipping(motion: Motion) -> Motion:
    """Every 0.4 s the pose snaps to its mirror image in depth, as seen by one camera that looks at it obliquely."""
    left = _left(motion)[0]
    sight = direction(left + np.cross(left, UP))
    depths = (motion.positions - motion.positions[:, :1]) @ sight
    flipped = np.floor(_times(motion) / 0.4) % 2
    return motion.with_positions(motion.positions - 2 * (flipped * depths)[..., None] * sight)


def diverging(motion: Motion) -> Motion:
    """A decoder's error builds up in every joint's rotation, to 100 degrees each, and the body slowly knots itself."""
    axes = direction(np.sin(np.arange(len(PARENTS))[:, None] * (1.7, 2.9, 4.3) + (0, 1, 2)))
    angles = np.radians(100) * _times(motion) / motion.duration
    positions, turns = motion.positions.copy(), [Rotation.identity(len(angles))]
    for joint, parent in enumerate(PARENTS[1:], start=1):
        bone = motion.positions[:, joint] - motion.positions[:, parent]
        positions[:, joint] = positions[:, parent] + turns[parent].apply(bone)
        turns.append(turns[parent] * Rotation.from_rotvec(angles * axes[joint]))
    return motion.with_positions(positions)


def dangling(motion: Motion) -> Motion:
    """The root's pivot is at the head, and the body swings from it like a bell, 50 degrees to each side every 2 s."""
    head, axis = joints_of(motion)["head"][:, None], np.cross(_left(motion)[0], UP)
    turns = Rotation.from_rotvec(np.radians(50) * np.sin(np.pi * _times(motion)) * axis)
    return motion.with_positions(head + (motion.positions - head) @ turns.as_matrix().mT)


def cross_faded(motion: Motion) -> Motion:
    """Positions are blended to a copy that faces backwards, and back, so the body twice shrinks to a pole."""
    offsets = (motion.positions - motion.positions[:, :1]) * (1, 1, 0)
    weights = np.sin(np.pi * _times(motion) / motion.duration)[..., None] ** 2
    return motion.with_positions(motion.positions - 2 * weights * offsets)


UNSEEN: tuple[Break, ...] = (
    misordered, tethered, long_way_round, quantised, depth_flipping, diverging, dangling, cross_faded,
)  # fmt: skip


def _times(motion: Motion) -> Array:
    """(frames, 1), in seconds."""
    return np.arange(len(motion.positions), dtype=np.float64)[:, None] / motion.fps


def _left(motion: Motion) -> Array:
    """(frames, 3): level unit vectors from the right hip to the left."""
    at = joints_of(motion)
    return direction((at["left_hip"] - at["right_hip"]) * (1, 1, 0))
