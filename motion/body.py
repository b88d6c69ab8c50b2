"""What a human body is like, whatever its size and its coordinates."""

from collections.abc import Mapping

import numpy as np

from .joints import ADULT_OFFSETS, INDEX, PARENTS, SIDES, Array, direction, leg_length, length, pair, spread

_LIMB_BONES = [INDEX[f"{side}_{joint}"] for joint in ("knee", "ankle", "elbow", "wrist") for side in SIDES]
_SHORT_BONES = [joint for joint in range(1, len(PARENTS)) if joint not in _LIMB_BONES]
ADULT_LEG = float(length(ADULT_OFFSETS[_LIMB_BONES[:4]]).sum() / 2)


def has_human_proportions(positions: Array) -> bool:
    """Whether 22 points are a body's joints in the right order. Loose enough for a cartoon, or a poor generator."""
    positions = positions[spread(len(positions))]
    bones = length(positions - positions[:, PARENTS]) * ADULT_LEG / max(leg_length(positions), 1e-30)
    typical = np.median(bones, axis=0)
    limbs = typical[_LIMB_BONES] / length(ADULT_OFFSETS[_LIMB_BONES])
    return bool(limbs.min() > 0.4 and limbs.max() < 2.5 and typical[_SHORT_BONES].mean() < 0.3)


def handedness(points: Array, found: Mapping[str, int]) -> float:
    """Positive when knees bend backwards and toes point forwards, as left and right are labelled; else negative.

    It is the mean sine of the knees' flexion, plus that of the angle from shank to foot where there are toes.
    """
    left = direction(points[:, found["left_hip"]] - points[:, found["right_hip"]])

    def bend(*joints: str) -> float:
        legs = [[found[name] for joint in joints if (name := f"{side}_{joint}") in found] for side in SIDES]
        if min(map(len, legs)) < len(joints):
            return 0.0
        bones = direction(np.diff(points[:, legs], axis=2))
        return float(np.mean(np.cross(bones[:, :, 0], bones[:, :, 1]) @ left[:, :, None]))

    knees, feet = bend("hip", "knee", "ankle"), -bend("knee", "ankle", "foot")
    return 0.0 if min(knees, feet) < -0.1 and max(knees, feet) > 0.1 else knees + feet


def starts_with_calibration(positions: Array) -> bool:
    """Whether the first frame is a T-pose or an A-pose from which the body jumps to the clip proper."""
    start = positions[:7]
    steps = length(np.diff(start, axis=0)).mean(axis=1) / leg_length(start)
    if len(steps) < 2 or steps[0] < 0.02 + 4 * np.median(steps[1:]):
        return False
    limbs = np.array([pair(start[0], joint) for joint in ("hip", "knee", "ankle", "shoulder", "elbow", "wrist")])
    bones = direction(np.diff(limbs.reshape(2, 3, 2, 3), axis=1))  # (leg or arm, upper or lower, side, 3)
    outwards = bones @ direction(limbs[0, 0] - limbs[0, 1])
    straight = np.sum(bones[:, 0] * bones[:, 1], axis=-1).min() > 0.9
    return bool(straight and np.abs(outwards.sum(axis=-1)).max() < 0.2 and outwards[1, 0, 0] > 0.5)


def closes_a_loop(positions: Array) -> bool:
    """Whether a body that moves ends in the very pose that it began in."""
    poses = positions[spread(len(positions))]
    poses = poses - poses[:, :1]
    change = length(poses - poses[0]).mean(axis=1)
    return bool(change[-1] < min(0.002, 0.05 * change.max()))
