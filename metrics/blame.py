"""Where a clip's physical error lies, and what is to be seen there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..motion import JOINT_NAMES, Motion
from ..motion.body.joints import Array, length
from .physical_error import Correction
from .symptoms import Symptom, symptoms

NOTABLE_MM = 15.0  # real capture stays about here
REACH = 0.6  # s: the corrector plans this far ahead, so it strays before a fault and recovers after it
SETTLED = 0.15  # s after a restart, over which smoothing still spreads the fall's error
MOST = 3
FAULTS = {
    "sliding": "Foot sliding",
    "floating": "Floating",
    "sinking": "Ground penetration",
    "jitter": "Jitter",
    "popping": "Popping",
    "leaning": "Leaning",
    "anatomy": "Impossible anatomy",
    "fall": "Fell",
    "tracking": "Hard to follow",
}
"""The kinds of a stretch, each with its title."""


@dataclass(frozen=True)
class Stretch:
    start: float  # s
    end: float
    kind: str  # of FAULTS
    fault: str  # in words
    joints: tuple[int, ...] = ()  # those at fault

    def __str__(self) -> str:
        return f"{' to '.join(dict.fromkeys([f'{self.start:.1f}', f'{self.end:.1f}']))} s: {self.fault}"


def error_by_frame(correction: Correction) -> Array:
    """(frames,) in mm."""
    return correction.errors_mm.mean(axis=1)


def error_by_joint(correction: Correction) -> dict[str, float]:
    """In mm, with the worst joint first."""
    errors = correction.errors_mm.mean(axis=0)
    return {JOINT_NAMES[joint]: float(errors[joint]) for joint in np.argsort(-errors)}


def worst_stretches(correction: Correction) -> list[Stretch]:
    return blame(correction.clip, correction.motion, correction.falls)


def with_anatomy(simulated: list[Stretch], measured: list[Stretch]) -> list[Stretch]:
    """A simulation shows a joint past its range only as one that is hard to follow. The scorer's measures name it."""
    named = [stretch for stretch in measured if stretch.kind == "anatomy"][:1]
    vague = [own for own in simulated for other in named if own.start <= other.end and other.start <= own.end]
    return [*named, *(own for own in simulated if own.kind != "tracking" or own not in vague)][:MOST]


def blame(clip: Motion, performance: Motion, falls: Sequence[Sequence[float]]) -> list[Stretch]:
    """The faults that lie at the error's highest peaks, by their share of it. Each of the `falls` is one stretch."""
    deviations = clip.positions - performance.positions
    curve = gaussian_filter1d(1000 * length(deviations).mean(axis=1), 0.05 * clip.fps, mode="nearest")
    shares: dict[Stretch, float] = {}
    down = np.zeros(len(curve) + 1, bool)
    for start, end in falls:
        frames = slice(min(int(start * clip.fps), len(curve) - 1), min(int((end + SETTLED) * clip.fps) + 1, len(curve)))
        shares[Stretch(start, end, "fall", "the simulated body has fallen")] = curve[frames].sum()
        curve[frames], down[frames] = 0, True
    seen = symptoms(clip, performance.floor_height) if curve.max() > NOTABLE_MM else []
    while curve.max() > NOTABLE_MM:
        frames = _peak(curve)
        cause = _cause(seen, frames, curve[frames].mean() / 1000, clip.fps)
        hill = _hill(curve, frames)
        if cause or not down[hill.start : hill.stop + 1].any():  # or else it is a fall's beginning
            cause = cause or _tracking(deviations, frames)
            times = (cause.frames.start / clip.fps, (cause.frames.stop - 1) / clip.fps)
            stretch = Stretch(*times, cause.kind, cause.words, cause.joints)
            shares[stretch] = shares.get(stretch, 0) + curve[frames].sum()
        curve[hill] = 0
    return sorted(shares, key=shares.__getitem__, reverse=True)[:MOST]


def _peak(curve: Array) -> slice:
    """The highest, taken to half its height."""
    peak = int(curve.argmax())
    outside = np.flatnonzero(curve < curve[peak] / 2)
    return slice(int(outside[outside < peak].max(initial=-1)) + 1, int(outside[outside > peak].min(initial=len(curve))))


def _hill(curve: Array, frames: slice) -> slice:
    """A peak with the slopes that lead down from it, which are no second fault."""
    first, last = frames.start, frames.stop - 1
    while first > 0 and 0 < curve[first - 1] <= curve[first]:
        first -= 1
    while last < len(curve) - 1 and 0 < curve[last + 1] <= curve[last]:
        last += 1
    return slice(first, last + 1)


def _cause(seen: list[Symptom], frames: slice, error: float, fps: float) -> Symptom | None:
    """The largest symptom within reach, where one further off counts for less. It must be of the error's order."""

    def weight(symptom: Symptom) -> float:
        gap = max(symptom.frames.start - frames.stop, frames.start - symptom.frames.stop, 0) / fps
        return symptom.size * (1 - gap / 2 / REACH) * (gap < REACH)

    largest = max(seen, key=weight, default=None)
    return largest if largest and weight(largest) > error / 5 else None


def _tracking(deviations: Array, frames: slice) -> Symptom:
    """With no symptom, all that shows is where the two bodies part: as wholes, or at one joint."""
    distances, shift = length(deviations[frames]), length(np.median(deviations[frames], axis=1))
    if shift.mean() > 0.8 * distances.mean():
        joint, part, size, other = 0, "body", float(shift.max()), "one"
    else:
        joint = int(distances.mean(axis=0).argmax())
        part, size, other = JOINT_NAMES[joint].replace("_", " "), float(distances[:, joint].max()), "body's"
    words = f"the {part} is {100 * size:.0f} cm from the simulated {other}"
    return Symptom("tracking", frames, (joint,), size, words)
