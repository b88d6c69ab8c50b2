"""Finding the floor under a body."""

import numpy as np

from ..body.joints import JOINT_NAMES, Array, length

# How far a joint's centre is from the floor that its flesh rests on, in metres.
_CLEARANCE = np.array([0.015 if "foot" in name else 0.05 if "ankle" in name else 0.03 for name in JOINT_NAMES])
_PLANTED_SPEED = 0.5  # m/s


def estimate_floor(positions: Array, fps: float) -> float:
    """The level at which the body's lowest point rests. A low quantile, so that neither a stair nor a dip decides."""
    frames = np.arange(len(positions) - 1)
    heights = positions[:-1, :, 2] - _CLEARANCE
    lowest = heights.argmin(axis=1)
    planted = length(positions[frames + 1, lowest] - positions[frames, lowest]) * fps < _PLANTED_SPEED
    levels = heights[frames, lowest]
    return float(np.quantile(levels[planted] if planted.mean() > 0.2 else levels, 0.15))
