"""What a clip rests on besides the floor: steps, seats, and things leant on.

Each must be reached from the floor as a person would reach it, so that a body that hovers earns none.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import find_objects, gaussian_filter1d, label

from ..body.joints import INDEX, SIDES, Array, direction, length, pair

RESTING_SPEED, PLANTED_SPEED = 0.2, 0.4  # m/s: of the trunk or a hand, and of a foot
TOUCHING = 0.12  # m: a joint this near the floor may bear weight
LOWEST_STEP, HIGHEST_STEP = 0.1, 0.8  # m
LEVEL = 0.05  # m: two footholds that differ by less are on one surface
OVERHANG = 0.1  # m from the joints on the floor: past a heel's or a toe's reach
UNDER_TOE, UNDER_ANKLE, UNDER_HIP = 0.015, 0.05, 0.08  # m to the skin
THICKNESS = 0.05  # m, of a tread or a seat
_AROUND = np.stack([np.cos(np.arange(16) * np.pi / 8), np.sin(np.arange(16) * np.pi / 8)])


class Surface(NamedTuple):
    """A level rectangle, `THICKNESS` thick."""

    kind: Literal["step", "seat"]
    centre: tuple[float, float, float]  # of its top
    heading: float  # rad: of its length
    half_sides: tuple[float, float]
    joint: str  # that rests on it
    seconds: tuple[float, float]  # from when, and until when

    def describe(self, floor: float) -> str:
        first, last = self.seconds
        return f"{first:.1f} to {last:.1f} s: a {self.kind} {100 * (self.centre[2] - floor):.0f} cm high"

    def covers(self, points: Array, margin: float = 0.0) -> np.ndarray:
        """Which points are over it, in it or under it."""
        cosine, sine = np.cos(self.heading), np.sin(self.heading)
        own = (points[..., :2] - self.centre[:2]) @ [[cosine, -sine], [sine, cosine]]
        return (abs(own) - self.half_sides).max(axis=-1) < margin


class _Foothold(NamedTuple):
    side: int
    frames: slice
    height: float


def find_surfaces(positions: Array, fps: float, floor: float) -> list[Surface]:
    steady = _steady(positions, fps, floor)
    found = [_tread(steady, fps, own) for own in _steps(steady, fps)] + list(_seats(steady, fps))
    return [own._replace(centre=(*own.centre[:2], own.centre[2] + floor)) for own in found]


def leans_on_something(positions: Array, fps: float, floor: float) -> bool:
    """The weight rests outside the feet: towards hands that are held still, or behind them under an upright trunk.

    A whole body that is tilted has neither.
    """
    steady = _steady(positions, fps, floor)
    beyond, resting = overhang(steady), _speeds(steady, fps) < RESTING_SPEED
    leaning = resting[:, 0] & np.isfinite(beyond[:, 0]) & (beyond.max(axis=1) > OVERHANG)
    way, wrists = _AROUND.T[beyond.argmax(axis=1)], pair(steady, "wrist")
    reach = np.vecdot(wrists[..., :2] - steady[..., :2].mean(axis=1, keepdims=True), way[:, None])
    held = (reach > 0.2) & (_speeds(wrists, fps) < RESTING_SPEED / 2)
    placed = length(np.ptp(wrists - steady[:, :1], axis=0)) > 0.25  # one hand must have been put there
    trunk, legs = (
        direction((pair(steady, upper) - pair(steady, lower)).mean(axis=1))
        for upper, lower in (("shoulder", "hip"), ("hip", "ankle"))
    )
    propped = np.vecdot(legs[:, :2], way) > np.vecdot(trunk[:, :2], way).clip(0) + 0.25
    return bool(runs(leaning & (held.all(axis=1) | (held & placed).any(axis=1) | propped), max(fps, 2)))


def overhang(positions: Array) -> Array:
    """(frames, 16): how far the weight is beyond the joints on the floor at 0, each way round. In the air, infinite.

    The largest is the distance from their convex hull.
    """
    centre = positions[..., :2].mean(axis=1, keepdims=True)  # the joints' mean is near the centre of mass
    beyond, touching = np.full((len(positions), _AROUND.shape[1]), np.inf), positions[..., 2] < TOUCHING
    for joint in np.flatnonzero(touching.any(axis=0)):  # all at once would take 0.6 GB for an hour
        own = (centre[:, 0] - positions[:, joint, :2]) @ _AROUND
        np.minimum(beyond, own, out=beyond, where=touching[:, joint, None])
    return beyond


def runs(mask: np.ndarray, fewest: float) -> list[slice]:
    return [frames for (frames,) in find_objects(label(mask)[0]) if frames.stop - frames.start >= fewest]  # pyright: ignore[reportIndexIssue]


def _steady(positions: Array, fps: float, floor: float) -> Array:
    return gaussian_filter1d(positions, 0.03 * fps, axis=0, mode="nearest") - (0, 0, floor)


def _speeds(points: Array, fps: float) -> Array:
    return length(np.gradient(points, axis=0)) * fps


def _steps(positions: Array, fps: float) -> list[_Foothold]:
    """The raised footholds that take the weight, and that a chain of steps or jumps joins to the floor."""
    toes, ankles = pair(positions, "foot"), pair(positions, "ankle")
    soles = np.minimum(toes[..., 2] - UNDER_TOE, ankles[..., 2] - UNDER_ANKLE)
    planted = np.minimum(_speeds(toes, fps), _speeds(ankles, fps)) < PLANTED_SPEED
    others = np.delete(positions[..., 2], [INDEX[f"{s}_{joint}"] for s in SIDES for joint in ("ankle", "foot")], axis=1)
    heights = positions[..., 2].mean(axis=1)
    falling = gaussian_filter1d(np.gradient(np.gradient(heights)), 0.03 * fps, mode="nearest") * fps**2 < -5
    reached, raised = [], []
    for side in range(2):
        # It bears the body when the other foot is not standing lower, and nothing else is near the floor or below it.
        relieved = ~planted[:, 1 - side] | (soles[:, 1 - side] > soles[:, side] - LEVEL)
        bearing = relieved & (soles[:, 1 - side] > LOWEST_STEP) & (others.min(axis=1) > soles[:, side] + TOUCHING)
        bearing &= ~falling  # a foot also comes to rest at the top of a jump
        for frames in runs(planted[:, side], max(0.08 * fps, 2)):
            low, height, high = np.quantile(soles[frames, side], (0.2, 0.5, 0.8))
            if height < LOWEST_STEP:
                reached.append(_Foothold(side, frames, 0.0))
            elif high - low < LEVEL * 0.7 and bearing[frames].any():
                raised.append(_Foothold(side, frames, float(height)))
    on_floor = len(reached)
    for old in reached:  # it grows
        for new in [own for own in raised if _gap(old, own) < fps]:
            level = abs(new.height - old.height) < LEVEL
            if level or _steps_between(old, new, soles, fps) or _jumps_between(old, new, heights, fps):
                raised.remove(new)
                reached.append(new._replace(height=old.height) if level else new)
    return reached[on_floor:]


def _gap(one: _Foothold, other: _Foothold) -> int:
    """In frames; negative where they overlap."""
    return max(one.frames.start, other.frames.start) - min(one.frames.stop, other.frames.stop)


def _steps_between(old: _Foothold, new: _Foothold, soles: Array, fps: float) -> bool:
    """While the weight passes, one foot is a step above the other. A body that floats lifts both together."""
    if old.side == new.side or _gap(old, new) > 0.2 * fps or abs(new.height - old.height) > HIGHEST_STEP:
        return False
    ends = [max(old.frames.start, new.frames.start), min(old.frames.stop, new.frames.stop) - 1]
    rises = (soles[ends, new.side] - soles[ends, old.side]) * np.sign(new.height - old.height)
    return bool(rises.min() > 0.5 * abs(new.height - old.height))


def _jumps_between(old: _Foothold, new: _Foothold, heights: Array, fps: float) -> bool:
    """The body is in free fall between them."""
    first = min(old.frames.stop, new.frames.stop)
    flight = heights[first : first + _gap(old, new)] if _gap(old, new) > 0 else ()
    if len(flight) < max(0.12 * fps, 4) or abs(new.height - old.height) > HIGHEST_STEP:
        return False
    times = np.arange(len(flight)) / fps
    middle = slice(len(flight) // 6, len(flight) - len(flight) // 6)  # a foot moves before it leaves
    curve = np.polyfit(times[middle], flight[middle], 2)
    misfit, rising = flight - np.polyval(curve, times), np.polyval(np.polyder(curve), times[[0, -1]])
    thrown = -13 < 2 * curve[0] < -6 and abs(misfit[middle]).max() < 0.01
    thrown &= misfit.min() > -0.05 and misfit.max() < 0.2  # at its ends, the legs hold the body above the parabola
    return bool(thrown and rising[0] > -1 and rising[1] < 1)  # m/s: it lands on the way down, or nearly


def _tread(positions: Array, fps: float, hold: _Foothold) -> Surface:
    """Under the whole foot, or under as much of its front as leaves the legs' paths clear."""
    ankle, toe = (np.median(pair(positions[hold.frames], name)[:, hold.side, :2], axis=0) for name in ("ankle", "foot"))
    forward, seconds = direction(toe - ankle), (hold.frames.start / fps, (hold.frames.stop - 1) / fps)
    knees, ankles, toes = (pair(positions, name) for name in ("knee", "ankle", "foot"))
    legs = np.stack([knees, (knees + ankles) / 2, (knees + 3 * ankles) / 4, ankles, toes])
    beside = legs[abs(legs[..., 2] - (hold.height - THICKNESS)) < THICKNESS * 0.7]
    whole, heading, treads = float(length(toe - ankle)) + 0.12, float(np.arctan2(forward[1], forward[0])), []
    for half in (whole / 2, whole * 0.375, whole / 4):
        x, y = (toe + (0.05 - half) * forward).tolist()
        treads.append(Surface("step", (x, y, hold.height), heading, (half, 0.06), f"{SIDES[hold.side]}_ankle", seconds))
    return next((own for own in treads if not own.covers(beside, 0.04).any()), treads[-1])


def _seats(positions: Array, fps: float) -> Iterator[Surface]:
    """The hips rest off the floor with the thighs raised and a foot below, and the weight outside what bears it."""
    hips, thighs = pair(positions, "hip"), direction(pair(positions, "knee") - pair(positions, "hip"))
    middle, resting = hips.mean(axis=1), _speeds(hips.mean(axis=1), fps) < RESTING_SPEED
    hanging = pair(positions, "ankle")[..., 2].min(axis=1) < middle[:, 2] - 2 * UNDER_HIP
    seated = resting & hanging & (middle[:, 2] > 0.22) & (thighs[..., 2] > -0.8).all(axis=1)
    outside, grounded = overhang(positions).max(axis=1) > OVERHANG, positions[..., 2].min(axis=1) < TOUCHING
    for frames in runs(seated, max(0.5 * fps, 2)):
        steady = np.ptp(np.quantile(middle[frames, 2], (0.1, 0.9))) < LEVEL
        near = slice(max(frames.start - round(0.5 * fps), 0), frames.stop + round(0.5 * fps))
        if steady and outside[frames].sum() >= 0.5 * fps and grounded[near].any():
            left = np.median(hips[frames, 0] - hips[frames, 1], axis=0)
            heading = float(np.arctan2(-left[0], left[1]))
            x, y, z = np.median(middle[frames], axis=0).tolist()
            centre = (x - 0.06 * np.cos(heading), y - 0.06 * np.sin(heading), z - UNDER_HIP)
            yield Surface(
                "seat", centre, heading, (0.12, 0.18), "pelvis", (frames.start / fps, (frames.stop - 1) / fps)
            )
