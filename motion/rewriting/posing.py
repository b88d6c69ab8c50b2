"""Posing a source's own skeleton so that its 22 joints reach other positions, by damped least squares."""

from dataclasses import replace

import numpy as np

from ...native.rotations import between, cross, from_rotation_vector, inverse, multiply, rotate
from ..body import quaternions
from ..body.joints import INDEX, JOINT_NAMES, PARENTS, SIDES, Array, length, pair
from ..body.landmarks import Landmarks
from ..body.skeleton import Skeleton
from ..motion import Motion

_ITERATIONS = 6
_DAMPING = 0.02  # m: a joint turns by a radian only to gain well over this
_SLIDE = 0.05  # m: a joint that slides this far costs as much as one that turns by a radian
_CLOSE = 0.002  # m, on average
_BLOCK = 512  # frames
_ACROSS = {"pelvis": "hip", "spine3": "shoulder"}


def posed(motion: Motion, positions: Array) -> Motion:
    """The clip with its joints as near to `positions` as its skeleton allows. One with no skeleton takes them all.

    Fingers, and whatever else carries none of the 22 joints, keep their rotations. So do the joints between two of
    the 22, such as a second neck joint, unless the fit is poor without them.
    """
    skeleton, landmarks = motion.skeleton, motion._landmarks
    if not skeleton or not landmarks:
        return motion.with_positions(positions)
    skeleton = _turned(skeleton, landmarks, segment_turns(motion.positions, positions))
    for between_too in (False, True):
        skeleton = fit_skeleton(skeleton, landmarks, positions, between_too=between_too)
        reached = landmarks.follow(skeleton)
        if length(reached - positions).mean() < _CLOSE:
            break
    return replace(motion, positions=reached, skeleton=skeleton)


def segment_turns(before: Array, after: Array) -> Array:
    """(frames, 22, 4): how the segment that starts at each joint turns in the world, with no twist of its own."""
    turns = np.empty((len(before), len(JOINT_NAMES), 4))
    for joint, (name, parent) in enumerate(zip(JOINT_NAMES, PARENTS, strict=True)):
        if name in _ACROSS:
            old, new = (_trunk_rotation(positions, name) for positions in (before, after))
            turns[:, joint] = multiply(new, inverse(old))
        elif joint in PARENTS:
            old, new = (positions[:, PARENTS.index(joint)] - positions[:, joint] for positions in (before, after))
            turns[:, joint] = multiply(between(rotate(turns[:, parent], old), new), turns[:, parent])
            turns[:, joint] = np.where(length(old)[:, None] > 0.02, turns[:, joint], turns[:, parent])  # no direction
        else:
            turns[:, joint] = turns[:, parent]
    return turns


def _trunk_rotation(positions: Array, name: str) -> Array:
    across = pair(positions, _ACROSS[name])
    return quaternions.from_two_axes(across[:, 0] - across[:, 1], positions[:, INDEX["neck"]] - positions[:, 0])


def fit_skeleton(skeleton: Skeleton, landmarks: Landmarks, targets: Array, *, between_too: bool = False) -> Skeleton:
    """From poses that are near, so that what positions do not show, such as a limb's twist, stays as it is."""
    turning, sliding = _free_joints(skeleton, landmarks, between_too)
    frames = len(targets)
    moving = {
        joint: np.broadcast_to(skeleton.shift(joint), (frames, 3)) for joint in {*sliding, *skeleton.translations}
    }
    skeleton = replace(
        skeleton, rotations=skeleton.rotations.copy(), translations={joint: own.copy() for joint, own in moving.items()}
    )
    for start in range(0, frames, _BLOCK):
        block = slice(start, start + _BLOCK)
        for _ in range(_ITERATIONS):
            _improve(skeleton.cut(block), landmarks, targets[block], turning, sliding)
    return skeleton


def _subtrees(skeleton: Skeleton) -> np.ndarray:
    """(joints, joints): whether the second is the first, or lies below it."""
    below = np.eye(len(skeleton.parents), dtype=bool)
    for joint, parent in reversed(list(enumerate(skeleton.parents))):
        if parent >= 0:
            below[parent] |= below[joint]
    return below


def _free_joints(skeleton: Skeleton, landmarks: Landmarks, between_too: bool) -> tuple[list[int], list[int]]:
    """Those that may turn, and those that may slide: first the one that carries the body, then any that did slide."""
    below, used = _subtrees(skeleton), landmarks.weights.max(axis=0) > 0
    ancestors = np.flatnonzero(below[:, used].all(axis=1))
    base = ancestors[-1]
    carries = below[:, used].sum(axis=1) > used
    carries[landmarks.weights[landmarks.offsets.any(axis=1)].argmax(axis=1)] = True
    in_limb = np.zeros_like(used)
    for side in SIDES:
        in_limb |= below[landmarks.weights[[INDEX[f"{side}_hip"], INDEX[f"{side}_shoulder"]]].argmax(axis=1)].any(0)
    turns = carries & below[base] & (used | (between_too & ~in_limb))
    turns[base] = True
    mover = max((joint for joint in ancestors if joint in skeleton.translations), default=base)
    slides = [joint for joint, path in skeleton.translations.items() if np.ptp(path, axis=0).max() > 1e-4]
    slides = [joint for joint in slides if used[joint] and joint not in ancestors]
    return np.flatnonzero(turns).tolist(), [int(mover), *slides]


def _parent_rotations(skeleton: Skeleton, rotations_world: Array, joints: list[int]) -> Array:
    parents = np.array(skeleton.parents)[joints]
    return np.where((parents < 0)[:, None], quaternions.IDENTITY, rotations_world[:, parents])


def _turn(skeleton: Skeleton, rotations_world: Array, joints: list[int], turns_world: Array) -> None:
    parents = _parent_rotations(skeleton, rotations_world, joints)
    skeleton.rotations[:, joints] = multiply(inverse(parents), multiply(turns_world, rotations_world[:, joints]))


def _turned(skeleton: Skeleton, landmarks: Landmarks, turns: Array) -> Skeleton:
    """Each free joint turns in the world as its segment does."""
    turning, _ = _free_joints(skeleton, landmarks, False)
    own = {joint: turns[:, landmarks.weights[:, joint].argmax()] for joint in turning}
    inherited = {-1: np.broadcast_to(quaternions.IDENTITY, (len(turns), 4))}
    for joint, parent in enumerate(skeleton.parents):
        inherited[joint] = own.get(joint, inherited[parent])
    relative = [multiply(inverse(inherited[skeleton.parents[joint]]), own[joint]) for joint in turning]
    skeleton = replace(skeleton, rotations=skeleton.rotations.copy())
    _turn(skeleton, skeleton.world()[1], turning, np.stack(relative, axis=1))
    return skeleton


def _improve(skeleton: Skeleton, landmarks: Landmarks, targets: Array, turning: list[int], sliding: list[int]) -> None:
    """One step, in place: J^T (J J^T + damping^2)^-1 times the error, for turns and slides in the world's axes."""
    positions_world, rotations_world = skeleton.world()
    points, below, frames = landmarks.place(positions_world, rotations_world), _subtrees(skeleton), len(targets)
    carried = below[turning][:, None] * landmarks.weights  # (turning, 22, joints)
    levers = (carried.reshape(-1, len(below)) @ positions_world).reshape(frames, len(turning), -1, 3)
    levers += carried.sum(axis=2)[..., None] * (
        (points - landmarks.place(positions_world))[:, None] - positions_world[:, turning, None]
    )
    by_turn = cross(np.eye(3)[:, None], levers[:, :, None])  # (frames, turning, axis, 22, 3)
    scales = np.array([10.0, *[_SLIDE] * (len(sliding) - 1)])[:, None]  # moving the whole body is nearly free
    by_slide = np.einsum("sl,ab->salb", scales * (below[sliding] @ landmarks.weights.T), np.eye(3))
    transposed = np.concatenate([by_turn, np.broadcast_to(by_slide, (frames, *by_slide.shape))], axis=1)
    transposed = transposed.reshape(frames, -1, points[0].size)
    normal = transposed.swapaxes(1, 2) @ transposed + _DAMPING**2 * np.eye(points[0].size)
    step = (transposed @ np.linalg.solve(normal, (targets - points).reshape(frames, -1, 1))).reshape(frames, -1, 3)
    _turn(skeleton, rotations_world, turning, from_rotation_vector(step[:, : len(turning)]))
    slides = rotate(inverse(_parent_rotations(skeleton, rotations_world, sliding)), scales * step[:, len(turning) :])
    for place, joint in enumerate(sliding):
        skeleton.translations[joint] += slides[:, place]
