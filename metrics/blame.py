"""Where a clip's physical error lies, and what is wrong there."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..motion import JOINT_NAMES
from ..motion.body.joints import SIDES, Array, length, pair
from ..motion.detect.floor import estimate_floor
from .flags import smoothed
from .physical_error import Correction

NOTABLE_MM = 15.0  # real capture stays about here
CLEAR = 0.03  # m: a gap or a depth that the eye sees
SLIDE, SLIDE_SPEED = 0.05, 0.1  # m and m/s: more than a real foot's roll


@dataclass(frozen=True)
class Stretch:
    start: float  # s
    end: float
    error_mm: float
    kind: str
    fault: str

    def __str__(self) -> str:
        return f"{self.start:.1f} to {self.end:.1f} s: {self.fault}"


def error_by_frame(correction: Correction) -> Array:
    """(frames,) in mm."""
    return correction.errors_mm.mean(axis=1)


def error_by_joint(correction: Correction) -> dict[str, float]:
    """In mm, with the worst joint first."""
    errors = correction.errors_mm.mean(axis=0)
    return {JOINT_NAMES[joint]: float(errors[joint]) for joint in np.argsort(-errors)}


def worst_stretches(correction: Correction, most: int = 3) -> list[Stretch]:
    """The stretches about the error's highest peaks, by their share of it. What follows a fall is one stretch."""
    fps, errors = correction.clip.fps, error_by_frame(correction)
    curve = gaussian_filter1d(errors, 0.05 * fps, mode="nearest")
    stretches = []
    if correction.fell_at is not None:
        fall = min(int(correction.fell_at * fps), len(errors) - 1)
        stretches.append(
            Stretch(
                correction.fell_at, correction.clip.duration, float(errors[fall:].mean()), "fall", "the body has fallen"
            )
        )
        curve[fall:] = 0
    while len(stretches) < most and curve.max() > NOTABLE_MM:
        peak = int(curve.argmax())
        outside = np.flatnonzero(curve < curve[peak] / 2)
        first = int(outside[outside < peak].max(initial=-1)) + 1
        last = int(outside[outside > peak].min(initial=len(curve))) - 1
        frames = slice(first, last + 1)
        stretches.append(Stretch(first / fps, last / fps, float(errors[frames].mean()), *_fault(correction, frames)))
        curve[_hill(curve, first, last)] = 0
    return sorted(stretches, key=lambda one: one.error_mm * (one.end - one.start + 1 / fps), reverse=True)[:most]


def _hill(curve: Array, first: int, last: int) -> slice:
    """A stretch with the slopes that lead down from it, which are no second fault."""
    while first > 0 and curve[first - 1] <= curve[first]:
        first -= 1
    while last < len(curve) - 1 and curve[last + 1] <= curve[last]:
        last += 1
    return slice(first, last + 1)


def _fault(correction: Correction, frames: slice) -> tuple[str, str]:
    """The first of the usual causes that fits, or else the joint that is furthest off."""
    clip, performance = correction.clip.positions[frames], correction.motion.positions[frames]
    steady = smoothed(correction.clip, 0.05)[frames]
    deviations = clip - performance
    tremor = length(deviations - (steady - smoothed(correction.motion, 0.05)[frames])).mean()
    if tremor > 0.5 * length(deviations).mean():
        return "jitter", f"the joints shake by {100 * tremor:.1f} cm"
    gaps = clip[..., 2].min(axis=1) - performance[..., 2].min(axis=1)
    if (gap := float(np.quantile(gaps, 0.75))) > CLEAR:
        return "floating", f"the body floats {100 * max(gap, gaps.max()):.0f} cm above what its legs can do"
    floor = estimate_floor(correction.motion.positions, correction.motion.fps)
    if np.quantile(depths := floor - clip[..., 2].min(axis=1), 0.75) > CLEAR:
        return "sinking", f"the body sinks {100 * depths.max():.0f} cm into the floor"
    slides = _slides(smoothed(correction.clip, 0.02)[frames], floor)
    if slides.max() > SLIDE and slides.sum() > SLIDE_SPEED * len(clip) / correction.clip.fps:
        return "sliding", f"the {SIDES[slides.argmax()]} foot slides {100 * slides.max():.0f} cm"
    shift = length(np.median(deviations, axis=1))
    if shift.mean() > 0.8 * length(deviations).mean():
        return "balance", f"the body is {100 * shift.max():.0f} cm from where it could keep its balance"
    distances = length(deviations)
    joint = int(distances.mean(axis=0).argmax())
    name = JOINT_NAMES[joint].replace("_", " ")
    return "pose", f"the {name} is {100 * distances[:, joint].max():.0f} cm from where a body can bring it"


def _slides(positions: Array, floor: float) -> Array:
    """How far the left and the right foot travel on the floor. Of two feet down, the stiller bears the weight."""
    ankles, toes = pair(positions, "ankle"), pair(positions, "foot")
    down = (np.minimum(ankles[..., 2] - 0.05, toes[..., 2]) - floor < 0.05)[1:]
    moves = np.minimum(length(np.diff(ankles[..., :2], axis=0)), length(np.diff(toes[..., :2], axis=0)))
    bearing = moves <= np.where(down, moves, np.inf).min(axis=1, keepdims=True)
    return (moves * (down & bearing)).sum(axis=0)
