"""Corrupting a motion by a known fault of a known size. Each function is pure, and `rng` draws where and which way.

A corrupted copy keeps the clip's stated floor, or its lack of one.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from ..motion import Motion
from ..motion.body.joints import Array, pair

BUMP_SHARE = 0.4  # of the clip: a whole clip raised would only stand on a higher floor
JITTER_RATE = 20.0  # Hz
UP = np.array([0.0, 0.0, 1.0])


def sliding(motion: Motion, speed: float, rng: np.random.Generator) -> Motion:
    """Drift to the body's left or right at `speed` m/s."""
    sideways = rng.choice((-1, 1)) * _left(motion.positions)
    return motion.with_positions(motion.positions + speed * _times(motion) * sideways)


def floating(motion: Motion, peak: float, rng: np.random.Generator) -> Motion:
    """Rise by `peak` metres and come down again, smoothly, over 40% of the clip."""
    start = rng.uniform(0.1, 0.9 - BUMP_SHARE)
    phase = np.clip((_times(motion) / motion.duration - start) / BUMP_SHARE, 0, 1)
    return motion.with_positions(motion.positions + peak * np.sin(np.pi * phase) ** 2 * UP)


def sinking(motion: Motion, peak: float, rng: np.random.Generator) -> Motion:
    """Sink by `peak` metres and come up again, smoothly, over 40% of the clip."""
    return floating(motion, -peak, rng)


def leaning(motion: Motion, degrees: float, rng: np.random.Generator) -> Motion:
    """Tilt the whole body, in one direction throughout, about the point on the floor under its pelvis."""
    angle = rng.uniform(0, 2 * np.pi)
    tilt = Rotation.from_rotvec([degrees * math.cos(angle), degrees * math.sin(angle), 0], degrees=True)
    pivots = motion.positions[:, :1] * (1, 1, 0) + motion.floor_height * UP
    return motion.with_positions(pivots + (motion.positions - pivots) @ tilt.as_matrix().T)


def jitter(motion: Motion, deviation: float, rng: np.random.Generator) -> Motion:
    """Shake each joint by white noise of `deviation` metres an axis, drawn at 20 Hz whatever the clip's rate."""
    count = math.ceil(motion.duration * JITTER_RATE) + 2
    noise = CubicSpline(np.arange(count) / JITTER_RATE, rng.standard_normal((count, *motion.positions.shape[1:])))
    return motion.with_positions(motion.positions + deviation * noise(_times(motion).ravel()))


def gliding(motion: Motion, speed: float, rng: np.random.Generator) -> Motion:
    """Freeze one of the clip's poses, and move it the way it faces at `speed` m/s."""
    pose = motion.positions[rng.integers(len(motion.positions))][None]
    return motion.with_positions(pose + speed * _times(motion) * np.cross(_left(pose), UP))


FAULTS: dict[str, Callable[[Motion, float, np.random.Generator], Motion]] = {
    fault.__name__: fault for fault in (sliding, floating, sinking, leaning, jitter, gliding)
}


def _times(motion: Motion) -> Array:
    """(frames, 1, 1), in seconds."""
    return np.arange(len(motion.positions), dtype=np.float64)[:, None, None] / motion.fps


def _left(positions: Array) -> Array:
    """The level unit vector from the right hip to the left, on average."""
    left, right = pair(positions, "hip").mean(axis=0)
    angle = math.atan2(left[1] - right[1], left[0] - right[0])
    return np.array([math.cos(angle), math.sin(angle), 0.0])
