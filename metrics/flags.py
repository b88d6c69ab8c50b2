"""Clips whose physical error is neither good nor bad, told from the motion alone."""

import numpy as np
from scipy.ndimage import find_objects, gaussian_filter1d, label

from ..motion import Motion
from ..motion.body.joints import INDEX, Array, direction, length, pair
from ..motion.detect.floor import estimate_floor

STILL_RADIUS = 0.05  # m
RESTING_SPEED = 0.2  # m/s
TOUCHING = 0.12  # m: a joint this near the floor may bear weight
STEP_HEIGHT = 0.12  # m: a low stair
OVERHANG = 0.1  # m from the joints on the floor: past a heel's or a toe's reach
_AROUND = np.stack([np.cos(np.arange(16) * np.pi / 8), np.sin(np.arange(16) * np.pi / 8)])


def is_static(motion: Motion) -> bool:
    """Whether every joint, tremor aside, stays within 5 cm of one place; or less, in a clip of under a second."""
    positions = smoothed(motion, min(0.1, motion.duration / 10))
    return bool(length(positions - np.median(positions, axis=0)).max() < STILL_RADIUS * min(motion.duration, 1))


def needs_support(motion: Motion) -> bool:
    """Whether the body seems to step onto, or sit on, something absent. Being in the air is not enough."""
    positions = smoothed(motion, 0.04) - (0, 0, estimate_floor(motion.positions, motion.fps))
    resting = length(np.gradient(positions, axis=0)) * motion.fps < RESTING_SPEED
    return _steps_up(positions, resting, motion.fps) or _sits(positions, resting, motion.fps)


def smoothed(motion: Motion, seconds: float) -> Array:
    return gaussian_filter1d(motion.positions, seconds * motion.fps, axis=0, mode="nearest")


def overhang(positions: Array) -> Array:
    """(frames, 16): how far the weight is beyond the joints on the floor at 0, each way round. In the air, infinite.

    The largest is the distance from their convex hull.
    """
    centre = positions[..., :2].mean(axis=1, keepdims=True)  # the joints' mean is near the centre of mass
    return np.where(positions[..., 2:] < TOUCHING, (centre - positions[..., :2]) @ _AROUND, np.inf).min(axis=1)


def _steps_up(positions: Array, resting: np.ndarray, fps: float) -> bool:
    """A foot rests above the floor, while the rest of the body goes from far below it to level with it, or back.

    A floating clip lifts both feet together, and a raised leg never takes the weight.
    """
    lowest = positions[..., 2].min(axis=1)
    for toes in (INDEX["left_foot"], INDEX["right_foot"]):
        for frames in runs(resting[:, toes], max(0.3 * fps, 2)):
            height, low = positions[frames, toes, 2], lowest[frames]
            above = height - low
            if np.ptp(height) < 0.05 and above.max() > STEP_HEIGHT and (low[above < 0.02] > STEP_HEIGHT).any():
                return True
    return False


def _sits(positions: Array, resting: np.ndarray, fps: float) -> bool:
    """The pelvis rests off the floor with the thighs raised, and the body's weight hangs outside what bears it."""
    thighs = direction(pair(positions, "knee") - pair(positions, "hip"))
    seated = resting[:, 0] & (positions[:, 0, 2] > 0.25) & (thighs[..., 2] > -0.7).all(axis=1)
    seated[seated] = overhang(positions[seated]).max(axis=1) > OVERHANG
    return bool(runs(seated, max(0.5 * fps, 2)))


def runs(mask: np.ndarray, fewest: float) -> list[slice]:
    return [frames for (frames,) in find_objects(label(mask)[0]) if frames.stop - frames.start >= fewest]  # pyright: ignore[reportIndexIssue]
