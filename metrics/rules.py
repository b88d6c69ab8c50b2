"""The columns that papers print. As there, they use the file's own floor."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation

from ..motion import Motion
from ..motion.body.joints import Array, length, pair

TOLERANCE = 0.005  # m about the floor (PhysDiff, CLoSD)
TOE_HEIGHT, TOE_SPEED = 0.05, 0.5  # m and m/s (GMD)
PFC_RATE = 30.0  # frames a second (EDGE)
JERK_RATE = 20.0  # at 120 frames a second, a capture's noise would outweigh any generator's
NO_ACCELERATION = 1e-3  # m/s^2: above what rounding a steady glide to float32 leaves


def penetration_mm(motion: Motion) -> float:
    """The lowest joint's depth below the floor, less 5 mm, on average over all frames."""
    return 1000 * float(np.maximum(-_heights(motion).min(axis=1) - TOLERANCE, 0).mean())


def floating_mm(motion: Motion) -> float:
    """The lowest joint's height above the floor, less 5 mm, on average over all frames. A real jump counts."""
    return 1000 * float(np.maximum(_heights(motion).min(axis=1) - TOLERANCE, 0).mean())


def skating_mm(motion: Motion) -> float:
    """The lowest joint's level move to the next frame, where it is at or under 5 mm in both, and else zero."""
    heights = _heights(motion)
    frames, lowest = np.arange(len(heights) - 1), heights[:-1].argmin(axis=1)
    touching = np.maximum(heights[frames, lowest], heights[frames + 1, lowest]) <= TOLERANCE
    moves = length(motion.positions[frames + 1, lowest, :2] - motion.positions[frames, lowest, :2])
    return 1000 * float((moves * touching).mean())


def skating_ratio(motion: Motion) -> float:
    """The share of frames in which a toe is under 5 cm and faster than 0.5 m/s, at once and in a 5-frame mean."""
    toes = pair(motion.positions, "foot")
    low = toes[..., 2] - (motion.floor or 0.0) < TOE_HEIGHT
    speeds = length(np.diff(toes[..., :2], axis=0)) * motion.fps
    fast = np.minimum(speeds, uniform_filter1d(speeds, 5, axis=0, mode="constant")) > TOE_SPEED
    return float((low[:-1] & low[1:] & fast).any(axis=1).mean())


def pfc(motion: Motion) -> float | None:
    """Physical foot contact: the root's acceleration while both feet move. None if the root never accelerates."""
    positions = _at_rate(motion, PFC_RATE)
    acceleration = np.diff(positions[:, 0], 2, axis=0) * PFC_RATE**2
    pushes = length(np.maximum(acceleration, (-np.inf, -np.inf, 0)))  # falling needs no foot
    if pushes.max(initial=0) < NO_ACCELERATION:
        return None
    moves = length(np.diff(positions[1:, :, :2], axis=0))[..., None]
    feet = np.minimum(pair(moves, "ankle"), pair(moves, "foot")).prod(axis=(1, 2))
    return 10_000 * float((pushes / pushes.max() * feet).mean())


def jerk(motion: Motion) -> float | None:
    """The mean size of the joints' third differences at 20 fps, in m/s^3. None if the clip is under 0.15 s."""
    sizes = length(np.diff(_at_rate(motion, JERK_RATE), 3, axis=0))
    return float(sizes.mean()) * JERK_RATE**3 if sizes.size else None


def average_error(motion: Motion, references: Sequence[Motion]) -> tuple[float, float]:
    """Root and Joint AE, in metres: the mean distance to each reference, frame by frame."""
    return _root_and_joints([length(ours - theirs).mean(axis=0) for ours, theirs in _aligned(motion, references)])


def average_variance_error(motion: Motion, references: Sequence[Motion]) -> tuple[float, float]:
    """Root and Joint AVE, in m^2: the mean distance between a joint's variances over time and each reference's."""
    return _root_and_joints([length(ours.var(0) - theirs.var(0)) for ours, theirs in _aligned(motion, references)])


def _heights(motion: Motion) -> Array:
    return motion.positions[..., 2] - (motion.floor or 0.0)


def _at_rate(motion: Motion, fps: float) -> Array:
    """By a cubic spline: the corners of a linear one would be accelerations."""
    if math.isclose(fps, motion.fps, rel_tol=1e-4):
        return motion.positions
    spline = make_interp_spline(np.arange(len(motion.positions)) / motion.fps, motion.positions)
    return spline(np.arange(math.floor(motion.duration * fps + 1e-6) + 1) / fps)


def _aligned(motion: Motion, references: Sequence[Motion]) -> Iterator[tuple[Array, Array]]:
    """The clip and each reference, at the clip's rate, from one place and heading, for as long as both last."""
    if not references:
        raise ValueError("the reference set is empty. Give at least one real clip.")
    ours = _from_origin(motion.positions)
    for reference in references:
        theirs = _from_origin(_at_rate(reference, motion.fps))
        yield ours[: len(theirs)], theirs[: len(ours)]


def _from_origin(positions: Array) -> Array:
    left, right = pair(positions[0], "hip")
    turn = Rotation.from_rotvec((0, 0, math.atan2(left[1] - right[1], left[0] - right[0])))
    return (positions - positions[0, 0]) @ turn.as_matrix()


def _root_and_joints(by_reference: list[Array]) -> tuple[float, float]:
    by_joint = np.mean(by_reference, axis=0)
    return float(by_joint[0]), float(by_joint.mean())
