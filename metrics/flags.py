"""Clips whose physical error is neither good nor bad, told from the motion alone."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..motion import Motion
from ..motion.body.joints import Array, length
from ..motion.detect.floor import estimate_floor
from ..motion.detect.supports import find_surfaces, leans_on_something

STILL_RADIUS = 0.05  # m


def is_static(motion: Motion) -> bool:
    """Whether the body keeps one pose, wherever it drifts or turns, tremor aside.

    Every joint is within 5 cm of its place in that pose for nine tenths of the time, and never twice as far. A clip of
    under a second is allowed less.
    """
    poses = smoothed(motion, min(0.1, motion.duration / 10))
    poses -= poses.mean(axis=1, keepdims=True)
    left, _, right = np.linalg.svd(poses.mT @ poses[len(poses) // 2])  # Kabsch's alignment
    left[..., 2] *= np.linalg.det(left @ right)[:, None]
    poses = poses @ left @ right
    strays = length(poses - np.median(poses, axis=0)).max(axis=1)
    return bool(max(np.quantile(strays, 0.9), strays.max() / 2) < STILL_RADIUS * min(motion.duration, 1))


def needs_support(motion: Motion) -> bool:
    """Whether the body seems to step onto, sit on or lean on something absent. Being in the air is not enough."""
    seen = motion.positions, motion.fps, estimate_floor(motion.positions, motion.fps)
    return bool(find_surfaces(*seen)) or leans_on_something(*seen)


def smoothed(motion: Motion, seconds: float) -> Array:
    return gaussian_filter1d(motion.positions, seconds * motion.fps, axis=0, mode="nearest")
