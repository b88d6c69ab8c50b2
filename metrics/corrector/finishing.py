"""From a correction to the clip that is handed back: on its own skeleton, no jerkier than it was, and never fallen."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded

from ...motion import Motion
from ...motion.body.joints import Array
from ...motion.rewriting.posing import posed
from ..rules import JERK_RATE, jerk
from .correction import Correction

USUAL_JERK = 100.0  # m/s^3: a brisk real walk's
_MARGIN = 0.97  # of the limit, for what writing adds
_LOST_MM = 60.0  # an error from which the body that fell did not recover
_FADE = 0.3  # s


class Finished(NamedTuple):
    motion: Motion
    unphysical: tuple[float, float] | None  # the seconds that are the input's own, since the body fell there


def finish(correction: Correction) -> Finished:
    clip, (positions, unphysical) = correction.clip, _without_fall(correction)
    limit = aim = _MARGIN * max(jerk(clip) or 0, USUAL_JERK)
    for _ in range(4):  # a skeleton cannot follow every smoothed position, and may bring some jerk back
        motion = posed(clip, _smoothed(clip.with_positions(positions), aim))
        if (reached := jerk(motion) or 0) <= limit:
            break
        aim *= _MARGIN * limit / reached
    return Finished(motion, unphysical)


def _without_fall(correction: Correction) -> tuple[Array, tuple[float, float] | None]:
    """A body on the floor is no version of the clip, so the performance fades into the clip before it is lost."""
    clip, performed = correction.clip, correction.motion.positions
    if correction.fell_at is None:
        return performed, None
    times = np.arange(len(performed)) / clip.fps
    lost = times[(times <= correction.fell_at) & (correction.errors_mm.mean(axis=1) < _LOST_MM)].max(initial=0)
    share = np.clip((times - lost) / _FADE + 1, 0, 1)[:, None, None]
    share = share**3 * (10 - 15 * share + 6 * share**2)  # the minimum-jerk step
    return performed + share * (clip.positions - performed), (max(float(lost) - _FADE, 0.0), clip.duration)


def _smoothed(motion: Motion, limit: float) -> Array:
    """The nearest positions with so little jerk, by a Whittaker smoother whose weight is found by bisection."""
    if (jerk(motion) or 0) <= limit:
        return motion.positions
    frames = len(motion.positions)
    third = sparse.diags_array([-1.0, 3.0, -3.0, 1.0], offsets=range(4), shape=(frames - 3, frames))
    roughness = third.T @ third * (motion.fps / JERK_RATE) ** 6
    bands = np.array([np.pad(roughness.diagonal(offset), (offset, 0)) for offset in (3, 2, 1, 0)])

    def smoothed(log_weight: float) -> Array:
        matrix = 10**log_weight * bands + np.array([0, 0, 0, 1])[:, None]
        return solveh_banded(matrix, motion.positions.reshape(frames, -1)).reshape(motion.positions.shape)

    light, heavy = -6.0, 2.0
    for _ in range(12):
        middle = (light + heavy) / 2
        enough = (jerk(motion.with_positions(smoothed(middle))) or 0) <= limit
        light, heavy = (light, middle) if enough else (middle, heavy)
    return smoothed(heavy)
