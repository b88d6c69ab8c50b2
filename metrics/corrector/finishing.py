"""From a correction to the clip that is handed back: on its own skeleton, no jerkier than it was, and never fallen."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded

from ...motion import Motion
from ...motion.body.joints import Array, length
from ...motion.rewriting.posing import posed
from ..rules import JERK_RATE, jerk
from .correction import Correction, Performance

USUAL_JERK = 100.0  # m/s^3: a brisk real walk's
NEAR_MM, PHYSICAL_MM = 5.0, 10.0  # the most that the output should be from a performance, and its own error
_SMOOTHING_MM = 2.5  # the most that is given up to be as smooth as a clip that is smoother than a walk
_ROUNDS = 4
_MARGIN = 0.97  # of the limit, for what writing adds
_LOST_MM = 60.0  # an error from which the body that fell did not recover
_FADE = 0.3  # s


class Finished(NamedTuple):
    motion: Motion
    performed: Array  # the simulated positions that it follows
    unphysical: tuple[float, float] | None = None  # the first and last second that are the input's own, after a fall
    error_mm: float | None = None  # its own physical error, if it was simulated again

    @property
    def distance_mm(self) -> float:
        return 1000 * float(length(self.motion.positions - self.performed).mean())


def finish(
    correction: Correction,
    simulate: Callable[[Motion], Correction] | None = None,
    as_written: Callable[[Motion], Motion] = lambda motion: motion,
) -> Finished:
    """The performance of a poor clip may be too rough to survive smoothing, so with `simulate` it is checked.

    If it fails, the check's own performance, which is calmer, takes its place. The best of a few rounds is kept.
    """
    clip, (performed, unphysical) = correction.clip, _without_fall(correction)
    finished = Finished(_fitted(clip, performed, as_written), performed, unphysical)
    if not simulate or unphysical or correction.error_mm < PHYSICAL_MM:
        return finished
    rounds = []
    while len(rounds) < _ROUNDS:
        check = simulate(finished.motion)
        rounds.append(finished._replace(error_mm=check.error_mm))
        if check.fell or _shortfall(rounds[-1]) < 0.9:  # a margin, since a check of the written file is another draw
            break
        finished = Finished(_fitted(clip, check.motion.positions, as_written), check.motion.positions)
    return min(rounds, key=_shortfall)


def _shortfall(finished: Finished) -> float:
    return max((finished.error_mm or 0) / PHYSICAL_MM, finished.distance_mm / NEAR_MM)


def _fitted(clip: Motion, positions: Array, as_written: Callable[[Motion], Motion]) -> Motion:
    limit = _MARGIN * (jerk(clip) or 0)
    if 1000 * length(_smoothed(clip.with_positions(positions), limit) - positions).mean() > _SMOOTHING_MM:
        limit = max(limit, _MARGIN * USUAL_JERK)  # a footfall is a jolt, which an over-smooth clip lacks
    aim = limit
    motion = clip
    for _ in range(4):  # a skeleton cannot follow every smoothed position, and may bring some jerk back
        motion = posed(clip, _smoothed(clip.with_positions(positions), aim))
        if (reached := jerk(as_written(motion)) or 0) <= limit * 1.01:
            break
        aim *= _MARGIN * limit / reached
    return motion


def share_of_input(correction: Performance[Any]) -> Array:
    """For each frame. A body on the floor is no version of the clip. So the performance fades into the clip before it
    is lost, and out of it again after the restart."""
    times = np.arange(len(correction.errors_mm)) / correction.clip.fps
    share = np.zeros(len(times))
    for start, end in correction.falls:
        lost = times[(times <= start) & (correction.errors_mm.mean(axis=1) < _LOST_MM)].max(initial=0)
        share = np.maximum(share, np.clip(np.minimum(times - lost, end - times) / _FADE + 1, 0, 1))
    return share**3 * (10 - 15 * share + 6 * share**2)  # the minimum-jerk step


def unphysical_span(correction: Performance[Any]) -> tuple[float, float] | None:
    """The first and last second that have some of the input."""
    own = np.flatnonzero(share_of_input(correction)) / correction.clip.fps
    return (float(own[0]), float(own[-1])) if correction.fell else None


def _without_fall(correction: Correction) -> tuple[Array, tuple[float, float] | None]:
    performed, share = correction.motion.positions, share_of_input(correction)[:, None, None]
    return performed + share * (correction.clip.positions - performed), unphysical_span(correction)


def _smoothed(motion: Motion, limit: float) -> Array:
    """The nearest positions with so little jerk, by a Whittaker smoother whose weight is found by bisection."""
    if (jerk(motion) or 0) <= limit:
        return motion.positions
    frames = len(motion.positions)
    third: Any = sum(weight * sparse.eye_array(frames - 3, frames, k=at) for at, weight in enumerate((-1, 3, -3, 1)))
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
