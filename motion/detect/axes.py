"""Which way is up in a file."""

from typing import NamedTuple

import numpy as np

from ..body.joints import INDEX, Array, direction, length, pair, spread

_EXTREMES = [INDEX[name] for name in ("pelvis", "head", "left_ankle", "right_ankle")]
_LYING, _CRAWLING = 0.3, 0.7  # metres that those reach above the floor, at most

# Rotations that take each up axis to +Z.
AXES = {
    up: np.array(rows, dtype=float)
    for up, rows in {
        "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
        "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
        "x": [[0, 0, -1], [0, 1, 0], [1, 0, 0]],
        "-y": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
        "-z": [[1, 0, 0], [0, -1, 0], [0, 0, -1]],
        "-x": [[0, 0, 1], [0, 1, 0], [-1, 0, 0]],
    }.items()
}


def parse_up(up: str) -> str:
    axis = str(up).strip().lower().removeprefix("+")
    if axis not in AXES:
        raise ValueError(f"up is {up!r}, but it must be one of {', '.join(AXES)}.")
    return axis


class _View(NamedTuple):
    """How a clip looks if one axis is taken to be up."""

    upright: float  # the mean cosine between the axis and the line from ankles to neck
    grounded: float  # the share of frames in which the lowest joint is at one level, the floor's
    at_zero: bool  # whether that level is zero
    height: float  # of the highest of pelvis, head and ankles above it, in nearly every frame
    at_rest: bool  # whether the body stays on that floor, in one place
    walks: bool  # whether it goes somewhere while its feet stay at one level


def _view(positions: Array, axes: Array) -> _View:
    positions = (positions.reshape(-1, 3) @ axes.T).reshape(positions.shape)
    heights, ankles = positions[..., 2], pair(positions, "ankle")
    lowest = heights.min(axis=1)
    level = float(np.sort(lowest)[len(lowest) // 10])
    grounded = float(np.mean(lowest < level + 0.1))
    touching = (heights < level + 0.15).all(axis=0)
    slides = touching.any() and length(np.ptp(positions[:, touching], axis=0)).min() > 0.5
    return _View(
        upright=float(direction(positions[:, INDEX["neck"]] - ankles.mean(axis=1))[:, 2].mean()),
        grounded=grounded,
        at_zero=bool(-0.08 < level < 0.15 and heights[:, 0].min() > 0.03),
        height=float(np.sort(heights[:, _EXTREMES].max(axis=1))[-1 - len(lowest) // 10]) - level,
        at_rest=grounded > 0.9 and not slides,
        walks=bool(length(np.ptp(positions[:, 0, :2], axis=0)) > 0.5 and ankles[..., 2].min(axis=1).std() < 0.08),
    )


def guess_up(positions: Array, usual: str) -> tuple[str, str]:
    """The up axis of positions in metres, and a note that gives the reason.

    The body's long axis is not enough, since people lie down and stand on their hands. The floor tells more: the
    lowest joint stays at one height, and that height is mostly zero.
    """
    views = {up: _view(positions[spread(len(positions), 100)], axes) for up, axes in AXES.items()}
    standing = max(views, key=lambda up: views[up].upright)
    stand = views[standing]
    stands_at_zero = stand.at_zero and stand.grounded > 0.5
    straight = stand.upright > 0.85

    def could_rest(up: str) -> bool:
        """The usual axis needs less evidence than another: a crawl will do, or a handstand."""
        view = views[up]
        if up == standing or not view.at_rest or (straight and stand.walks and view.height > _LYING):
            return False
        if up == usual:
            return view.height < _CRAWLING or view.upright < -0.5 or not straight
        return not straight or (view.height < _LYING and np.ptp(positions[:, 0], axis=0).max() < 0.05)

    resting = [up for up in (usual, "y", "z") if could_rest(up) and views[up].at_zero]
    low = views[usual].height < (_LYING if stand.upright > 0.96 or stands_at_zero else _CRAWLING)
    unsure = low and views[usual].grounded > 0.7 and views[usual].at_zero == stands_at_zero
    if resting and not stands_at_zero and (standing != usual or straight):
        up, reason = resting[0], "the body rests on a floor at height 0, though it is not upright"
    elif standing != usual and unsure and straight and not (stand.walks and stand.upright > 0.96):
        raise _ambiguous(usual, standing)
    elif straight and (stand.grounded > 0.5 or standing == usual):
        up, reason = standing, "the body stands along it"
    else:
        fit = {up: view.upright + view.grounded * (0.5 + (view.at_zero and up in "yz")) for up, view in views.items()}
        fit[usual] += 0.4
        up = max(fit, key=fit.__getitem__)
        if up != usual and fit[up] < fit[usual] + 0.35:
            raise _ambiguous(usual, up)
        reason = "it best fits the body's posture and a level floor, though that is unsure"
    return up, f"Up axis: {up.upper()}, guessed because {reason}. Overrule it with up=."


def _ambiguous(usual: str, other: str) -> ValueError:
    return ValueError(
        f"the up axis is ambiguous: the body may be lying down with {usual.upper()} up, or standing with "
        f"{other.upper()} up. Say which with up={usual!r} or up={other!r}."
    )
