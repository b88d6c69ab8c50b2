"""What a human body is like, whatever its size and its coordinates."""

from collections.abc import Mapping

import numpy as np

from .joints import ADULT_OFFSETS, INDEX, PARENTS, SIDES, Array, direction, leg_length, length, pair, spread

_LIMB_BONES = [INDEX[f"{side}_{joint}"] for joint in ("knee", "ankle", "elbow", "wrist") for side in SIDES]
_SHORT_BONES = [joint for joint in range(1, len(PARENTS)) if joint not in _LIMB_BONES]
ADULT_LEG = float(length(ADULT_OFFSETS[_LIMB_BONES[:4]]).sum() / 2)
_LIMBS = (("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist"))
LIMB_JOINTS = tuple(f"{side}_{joint}" for limb in _LIMBS for joint in limb for side in SIDES)


def has_human_proportions(positions: Array) -> bool:
    """Whether 22 points are a body's joints in the right order. Loose enough for a cartoon, or a poor generator."""
    positions = positions[spread(len(positions))]
    bones = length(positions - positions[:, PARENTS]) * ADULT_LEG / max(leg_length(positions), 1e-30)
    typical = np.median(bones, axis=0)
    limbs = typical[_LIMB_BONES] / length(ADULT_OFFSETS[_LIMB_BONES])
    return bool(limbs.min() > 0.4 and limbs.max() < 2.5 and typical[_SHORT_BONES].mean() < 0.3)


def _limbs(points: Array, found: Mapping[str, int]) -> Array:
    """As (some frames, leg or arm, joint along it, side, 3)."""
    return points[spread(len(points))][:, [found[name] for name in LIMB_JOINTS]].reshape(-1, 2, 3, 2, 3)


def has_rigid_limbs(points: Array, found: Mapping[str, int]) -> bool:
    """Whether the limbs' bones keep their lengths, and the left match the right, to within an estimator's error."""
    if not len(points):
        return False
    bones = length(np.diff(_limbs(points, found), axis=2))
    typical = np.median(bones, axis=(0, 3), keepdims=True)
    return bool((np.mean(np.abs(bones - typical), axis=(0, 3), keepdims=True) < 0.15 * typical).all())


def proportion_error(points: Array, found: Mapping[str, int]) -> float:
    """How unlike an adult's the joints are in this order: the mean log ratio of the limbs' bones, and more for a trunk
    that is too long or wide, shoulders that face away from the hips, or a neck that is not between the shoulders."""
    limbs = _limbs(points, found)
    bones = np.median(length(np.diff(limbs, axis=2)), axis=0).ravel()
    leg = max(bones[:4].sum() / 2, 1e-30)
    error = np.abs(np.log(np.maximum(bones * ADULT_LEG / leg, 1e-30) / length(ADULT_OFFSETS[_LIMB_BONES]))).mean()
    centres, widths = limbs[:, :, 0].mean(axis=2), limbs[:, :, 0, 0] - limbs[:, :, 0, 1]
    spans = np.median(length(np.stack([centres[:, 1] - centres[:, 0], widths[:, 0], widths[:, 1]])), axis=1) / leg
    error += np.abs(spans - np.clip(spans, (0.45, 0.08, 0.2), (0.9, 0.45, 0.65))).sum()  # trunk, hips, shoulders
    error += 0.2 * (np.sum(widths[:, 0] * widths[:, 1]) < 0)
    if "neck" in found:
        error += 0.3 * np.median(length(points[spread(len(points)), found["neck"]] - centres[:, 1])) / leg
    return float(error)


def bends(points: Array, found: Mapping[str, int]) -> tuple[float, float]:
    """The mean sines of the knees' flexion and of the angle from shank to toes (0 where there are none).

    Both are positive for a person whose left and right are rightly labelled, in right-handed axes.
    """
    left = direction(points[:, found["left_hip"]] - points[:, found["right_hip"]])

    def bend(*joints: str) -> float:
        legs = [[found[name] for joint in joints if (name := f"{side}_{joint}") in found] for side in SIDES]
        if min(map(len, legs)) < len(joints):
            return 0.0
        bones = direction(np.diff(points[:, legs], axis=2))
        return float(np.mean(np.cross(bones[:, :, 0], bones[:, :, 1]) @ left[:, :, None]))

    return bend("hip", "knee", "ankle"), -bend("knee", "ankle", "foot")


def is_mirror_image(points: Array, found: Mapping[str, int]) -> bool:
    """Knees and feet must agree: one of them the wrong way round is a fault of the motion, and is left to be seen."""
    knees, feet = bends(points, found)
    return knees < 0.02 and feet < -0.3 if feet else knees < -0.15


def calibration_frames(positions: Array) -> int:
    """How many frames at the start are a T-pose or an A-pose that the body jumps from, and a filter's smear of that."""
    start = positions[:13]
    steps = length(np.diff(start, axis=0)).mean(axis=1) / leg_length(start)
    sudden = steps > 0.02 + 3 * np.median(steps[len(steps) // 2 :])
    if not sudden[0] or (steps[0] < 1.25 * steps[1] and steps[1] < 4 * steps[2]):
        return 0
    limbs = np.array([pair(start[0], joint) for joint in ("hip", "knee", "ankle", "shoulder", "elbow", "wrist")])
    bones = direction(np.diff(limbs.reshape(2, 3, 2, 3), axis=1))  # (leg or arm, upper or lower, side, 3)
    arms = bones[1] @ direction(limbs[3, 0] - limbs[3, 1]) * (1, -1)  # how far each bone points outwards
    straight = (np.sum(bones[:, 0] * bones[:, 1], axis=-1) > [[0.75], [0.9]]).all()  # retargeting may bend the knees
    return int(sudden.argmin()) if straight and arms.min() > 0.5 and np.ptp(arms, axis=1).max() < 0.1 else 0


def closes_a_loop(positions: Array) -> bool:
    """Whether a body that moves ends in the very pose that it began in."""
    poses = positions[spread(len(positions))]
    poses = poses - poses[:, :1]
    change = length(poses - poses[0]).mean(axis=1)
    return bool(change[-1] < min(0.002, 0.05 * change.max()))
