"""The 22 joints of a `Motion`, in SMPL's order, and where they lie on an average adult."""

import numpy as np
from numpy.typing import NDArray

from ...native.rotations import normalise

Array = NDArray[np.float64]

JOINT_NAMES = (
    "pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2", "left_ankle", "right_ankle",
    "spine3", "left_foot", "right_foot", "neck", "left_collar", "right_collar", "head", "left_shoulder",
    "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist",
)  # fmt: skip
PARENTS = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19)
MIRROR = (0, 2, 1, 3, 5, 4, 6, 8, 7, 9, 11, 10, 12, 14, 13, 15, 17, 16, 19, 18, 21, 20)
INDEX = {name: index for index, name in enumerate(JOINT_NAMES)}
SIDES = ("left", "right")

STATURE = 1.68
# From each joint's parent, as (left, up, forward) in statures, in a T-pose. Thigh, shank, arm, forearm and the trunk's
# 0.35 from hip to neck are the means of de Leva's (1996) men and women; the shoulders' 0.21 and the ankle's 0.039 above
# the sole follow Drillis and Contini (1966). The rest divides those spans as a spine and a foot do.
_PROPORTIONS = {
    "pelvis": (0, 0, 0),
    "hip": (0.045, -0.05, 0),
    "knee": (0.01, -0.227, 0),
    "ankle": (0, -0.248, -0.02),
    "foot": (0.015, -0.03, 0.075),
    "spine1": (0, 0.07, -0.015),
    "spine2": (0, 0.075, 0),
    "spine3": (0, 0.035, 0.01),
    "neck": (0, 0.12, -0.02),
    "head": (0, 0.05, 0.025),
    "collar": (0.045, 0.07, -0.015),
    "shoulder": (0.06, 0.02, -0.005),
    "elbow": (0.16, 0, -0.01),
    "wrist": (0.153, 0, 0),
}
ADULT_OFFSETS = STATURE * np.array(
    [np.multiply(_PROPORTIONS[name.split("_")[-1]], (-1 if "right" in name else 1, 1, 1)) for name in JOINT_NAMES]
)


def pair(positions: Array, joint: str) -> Array:
    """The left and the right `joint` of (..., 22, 3) positions, as (..., 2, 3)."""
    return positions[..., [INDEX[f"{side}_{joint}"] for side in SIDES], :]


def leg_length(positions: Array) -> float:
    """Thigh plus shank: the measure of a body's size that every skeleton agrees on."""
    hip, knee, ankle = (pair(positions, joint) for joint in ("hip", "knee", "ankle"))
    return float(median(np.ravel(length(knee - hip) + length(ankle - knee))))


def median(values: Array) -> Array:
    """Along the first axis. `np.median` takes ten times as long over a short clip."""
    ordered = np.sort(values, axis=0)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def length(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def direction(vectors: Array) -> Array:
    """Unit vectors, and zero for zero."""
    if np.shape(vectors)[-1] == 3:
        return normalise(vectors)
    return vectors / np.maximum(length(vectors), 1e-30)[..., None]


def spread(frames: int, most: int = 200) -> NDArray[np.intp]:
    """Up to `most` frame numbers, evenly spaced: enough to judge a clip of any length by."""
    return np.arange(frames) if frames <= most else np.linspace(0, frames - 1, most).round().astype(np.intp)
