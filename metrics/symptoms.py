"""The faults that an eye sees in a clip, found from its joints and its floor alone.

Real motion shows some of them too, as a sprinter leans. `blame` names only those that cost physical error.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter, minimum_filter1d

from ..motion import JOINT_NAMES, Motion
from ..motion.body.joints import INDEX, SIDES, Array, length
from ..motion.detect.supports import overhang, runs
from .flags import smoothed

CLEAR = 0.03  # m: a gap or a depth that the eye sees
SOLE = 0.015  # m under a toe's joint
DOWN = 0.05  # m: a toe this near the floor may be on it. An ankle is as much higher
SLIDE, SLIDE_SPEED = 0.05, 0.12  # m and m/s: more than a real foot's roll
STEP = 0.4  # s: a body can make up for a slide at each step
TREMOR = 0.01  # m
POP = 0.08  # m in one frame, beyond what the frames about it move
LEAN = 0.08  # m from the joints on the floor: past a heel's or a toe's reach
PLAIN = 0.1  # m: a size that real capture seldom reaches, except in leaning
GRAVITY = 9.81
FEET = tuple((INDEX[f"{side}_ankle"], INDEX[f"{side}_foot"]) for side in SIDES)
PARTS = {
    **{f"{side} foot": foot for side, foot in zip(SIDES, FEET, strict=True)},
    **{f"{side} hand": (INDEX[f"{side}_wrist"],) for side in SIDES},
    **{f"{side} leg": (INDEX[f"{side}_knee"], *foot) for side, foot in zip(SIDES, FEET, strict=True)},
    **{f"{side} arm": tuple(INDEX[f"{side}_{name}"] for name in ("shoulder", "elbow", "wrist")) for side in SIDES},
    "head": (INDEX["neck"], INDEX["head"]),
    "feet": (*FEET[0], *FEET[1]),
    "legs": (INDEX["left_knee"], INDEX["right_knee"], *FEET[0], *FEET[1]),
    "body": tuple(range(len(JOINT_NAMES))),
}


@dataclass(frozen=True)
class Symptom:
    kind: str
    frames: slice
    joints: tuple[int, ...]
    size: float  # m: for weighing it against other symptoms, and against the error
    words: str


def symptoms(clip: Motion, floor: float) -> list[Symptom]:
    steady = smoothed(clip, 0.03) - (0, 0, floor)
    tremors = list(_jitter(clip))
    pops = [pop for pop in _popping(clip) if not any(_holds(tremor.frames, pop.frames) for tremor in tremors)]
    found = [*_floating(steady, clip.fps), *_sinking(steady), *_leaning(steady, clip.fps)]
    return [*tremors, *pops, *found, *_sliding(clip.positions - (0, 0, floor), clip.fps)]


def plain_faults(clip: Motion) -> list[str]:
    """The kinds of the symptoms that need no simulation to confirm them."""
    return [one.kind for one in symptoms(clip, clip.floor_height) if one.size > PLAIN and one.kind != "leaning"]


def _floating(positions: Array, fps: float) -> Iterator[Symptom]:
    """Off the floor, and not in free fall: gravity would bend the body's path by g t² / 8 in t seconds."""
    lowest, centre = positions[..., 2].min(axis=1) - SOLE, positions[..., 2].mean(axis=1)
    for frames in runs(lowest > CLEAR, 0.2 * fps):
        path = centre[frames]
        bend = (path - np.linspace(path[0], path[-1], len(path))).max()
        if bend < 0.6 * GRAVITY * ((len(path) - 1) / fps) ** 2 / 8:
            size = float(lowest[frames].max())
            words = f"the body floats {_cm(size)} above the floor"
            yield Symptom("floating", _above_half(lowest, frames), PARTS["feet"], size, words)


def _sinking(positions: Array) -> Iterator[Symptom]:
    depths = -positions[..., 2]
    for frames in runs(depths.max(axis=1) > CLEAR, 1):
        deepest = depths[frames].max(axis=0)
        joints, size = _worst(deepest), float(deepest.max())
        words = f"{subject(joints, 'sink')} {_cm(size)} into the floor"
        yield Symptom("sinking", _above_half(depths.max(axis=1), frames), joints, size, words)


def _sliding(positions: Array, fps: float) -> Iterator[Symptom]:
    """No ankle or toe on the floor comes to rest, as a runner's does at each step. A pop or a tremor is no slide."""
    feet = positions[:, FEET]
    down = (np.minimum(feet[..., 0, 2] - DOWN, feet[..., 1, 2]) < DOWN)[1:]
    grounded = down.max(axis=1)
    steps = median_filter(np.diff(feet[..., :2], axis=0), size=3, axes=0, mode="mirror")
    moves = np.where(down[..., None], length(steps), np.inf)
    least = moves.min(axis=(1, 2))
    bearing = down & (moves.min(axis=2) <= 1.5 * least[:, None])
    pivots = steps.reshape(-1, 4, 2)[np.arange(len(steps)), moves.reshape(-1, 4).argmin(axis=1)]
    slips = length(gaussian_filter1d(pivots * grounded[:, None], 0.1 * fps, axis=0))
    resting = least < np.maximum(SLIDE_SPEED / fps, 0.12 * length(np.diff(positions[:, 0, :2], axis=0)))
    for run in runs(_bridged(~resting & grounded, 0.15 * fps) & ~resting, 0.25 * fps):
        distance, by_foot = float(slips[run].sum()), slips[run] @ bearing[run]
        if distance > SLIDE:
            joints = tuple(
                sorted(joint for side in np.flatnonzero(by_foot >= by_foot.max() / 4) for joint in FEET[side])
            )
            size = float(np.convolve(slips[run], np.ones(math.ceil(STEP * fps))).max())
            words = f"{subject(joints, 'slide')} {_cm(distance)}"
            yield Symptom("sliding", slice(run.start, run.stop + 1), joints, size, words)


def _leaning(positions: Array, fps: float) -> Iterator[Symptom]:
    """The weight stays to one side of what bears it. A walker's passes from side to side."""
    beyond = overhang(positions)
    grounded = np.isfinite(beyond[:, 0])
    lean = gaussian_filter1d(np.where(grounded[:, None], beyond, 0), 0.2 * fps, axis=0).max(axis=1)
    for frames in runs((lean > LEAN) & grounded, 0.3 * fps):
        size = float(lean[frames].max())
        words = f"the body leans {_cm(size)} past what it rests on"
        yield Symptom(
            "leaning", _above_half(lean, frames), (INDEX["pelvis"], INDEX["spine2"], INDEX["neck"]), size, words
        )


def _jitter(clip: Motion) -> Iterator[Symptom]:
    """What smoothing takes away, when it is done twice over so that a swing's own curvature is spared."""
    rough = clip.positions
    for _ in range(2):
        rough = rough - gaussian_filter1d(rough, 0.05 * clip.fps, axis=0, mode="nearest")
    speeds = length(np.gradient(smoothed(clip, 0.05), axis=0)) * clip.fps
    excess = length(rough) / (TREMOR * (1 + speeds / 2))  # a limb at 2 m/s hides twice the tremor
    lasting = median_filter(excess, size=2 * round(0.2 * clip.fps) + 1, axes=0)  # one jolt is no tremor
    for frames in runs(_bridged(lasting.max(axis=1) > 1, 0.3 * clip.fps), 0.3 * clip.fps):
        sizes = length(rough[frames]).mean(axis=0)
        joints = _worst(sizes)
        width = 2 * float(sizes[list(joints)].mean())  # from side to side
        words = f"{subject(joints, 'shake')} by {_cm(width)}"
        yield Symptom("jitter", frames, joints, 4 * width, words)  # a body can follow none of it


def _popping(clip: Motion) -> Iterator[Symptom]:
    """A step from one frame to the next that is far longer than the steps about it."""
    steps = np.diff(clip.positions, axis=0)
    usual = median_filter(steps, size=5, axes=0, mode="mirror")
    excess = length(steps - usual)
    excess *= excess > 2 * length(usual)
    for run in runs(excess.max(axis=1) > POP, 1):
        sizes = excess[run].max(axis=0)
        joints = _worst(sizes)
        size = float(np.median(sizes[list(joints)]))
        words = f"{subject(joints, 'jump')} {_cm(size)} in one frame"
        yield Symptom("popping", slice(run.start, run.stop + 1), joints, size, words)


def _worst(sizes: Array) -> tuple[int, ...]:
    return tuple(map(int, np.flatnonzero(sizes > sizes.max() / 2)))


def subject(joints: Sequence[int], verb: str) -> str:
    """The smallest part that has all these joints, and the verb to agree with it."""
    part = next(name for name, members in PARTS.items() if set(joints) <= set(members))
    return f"the {part} {verb}" + ("" if part in ("feet", "legs") else "s")


def _cm(metres: float) -> str:
    return f"{100 * metres:.0f} cm"


def _above_half(values: Array, frames: slice) -> slice:
    high = frames.start + np.flatnonzero(values[frames] >= values[frames].max() / 2)
    return slice(int(high[0]), int(high[-1]) + 1)


def _bridged(mask: np.ndarray, frames: float) -> np.ndarray:
    """With the gaps of up to so many frames filled."""
    size = 2 * round(frames / 2) + 1
    return minimum_filter1d(maximum_filter1d(np.pad(mask, size), size), size)[size:-size]


def _holds(outer: slice, inner: slice) -> bool:
    return outer.start - 2 <= inner.start and inner.stop <= outer.stop + 2
