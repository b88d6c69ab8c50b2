"""Which way is up in a file."""

from typing import NamedTuple

import numpy as np

from ..body.joints import INDEX, Array, direction, length, pair, spread

_EXTREMES = [INDEX[name] for name in ("pelvis", "head", "left_ankle", "right_ankle")]
_LYING, _CRAWLING = 0.3, 0.7  # metres that those reach above the floor, at most
_RECUMBENT = 0.4  # metres by which a lying body's head, pelvis and feet differ in height
_ON_FLOOR, _ON_FURNITURE = 0.25, 0.75  # metres: the highest that a lying pelvis is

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
    steps: bool  # whether its feet take turns to rest and pass each other, as those of a body that slides do not
    lies_at: float | None  # the pelvis's lowest height, if it stays about level with the head and the ankles


def _view(positions: Array, axes: Array) -> _View:
    positions = (positions.reshape(-1, 3) @ axes.T).reshape(positions.shape)
    heights, ankles = positions[..., 2], pair(positions, "ankle")
    lowest = heights.min(axis=1)
    level = float(np.sort(lowest)[len(lowest) // 10])
    grounded = float(np.mean(lowest < level + 0.1))
    touching = (heights < level + 0.15).all(axis=0)
    slides = touching.any() and length(np.ptp(positions[:, touching], axis=0)).min() > 0.5
    path = positions[:, 0, :2] - positions[0, 0, :2]
    stride = (ankles[:, 0, :2] - ankles[:, 1, :2]) @ direction(path[length(path).argmax()])
    planted = length(np.diff(ankles, axis=0)).min(axis=1).sum() < 0.7 * length(np.diff(path, axis=0)).sum()
    extremes = heights[:, _EXTREMES]
    long_axis = np.column_stack([extremes[:, :2], extremes[:, 2:].mean(axis=1)])
    recumbent = np.ptp(heights[:, 0]) < _RECUMBENT and np.median(np.ptp(long_axis, axis=1)) < _RECUMBENT
    return _View(
        upright=float(direction(positions[:, INDEX["neck"]] - ankles.mean(axis=1))[:, 2].mean()),
        grounded=grounded,
        at_zero=bool(-0.08 < level < 0.15 and heights[:, 0].min() > 0.03),
        height=float(np.sort(extremes.max(axis=1))[-1 - len(lowest) // 10]) - level,
        at_rest=grounded > 0.9 and not slides,
        walks=bool(length(np.ptp(path, axis=0)) > 0.5 and ankles[..., 2].min(axis=1).std() < 0.08),
        steps=bool(length(path).max() > 0.2 and np.ptp(stride) > 0.3 and planted),
        lies_at=float(heights[:, 0].min()) if recumbent else None,
    )


def guess_up(positions: Array, usual: str | None) -> str:
    """The up axis of positions in metres. `usual` is that of their format, if it has one.

    The body's long axis is not enough, since people lie down and stand on their hands. The floor tells more: the
    lowest joint stays at one height, and that height is mostly zero.
    """
    views = {up: _view(positions[spread(len(positions), 100)], axes) for up, axes in AXES.items()}
    common = [usual] if usual else ["y", "z"]
    up = _likeliest(views, common[0], is_still=np.ptp(positions[:, 0], axis=0).max() < 0.05)
    up = _unless_lying(views, up, common)
    if rival := next((axis for axis in common if axis != up[-1] and _is_rival(views[axis], views[up], up)), None):
        raise _ambiguous(rival, up)
    return up


def _is_rival(other: _View, chosen: _View, up: str) -> bool:
    """Whether another axis has a steady floor, as in a crawl or a roll, while the chosen one has little to show."""
    if other.grounded < 0.95 or (chosen.at_zero and chosen.grounded > 0.5) or (chosen.steps and chosen.walks):
        return False
    if other.at_zero and other.height < _CRAWLING and other.upright > 0.15:
        return True
    if chosen.upright < 0.5:
        return other.grounded > chosen.grounded or other.lies_at is None
    return chosen.grounded < 0.8 and (chosen.upright < 0.8 or up not in ("y", "z"))


def _unless_lying(views: dict[str, _View], up: str, common: list[str]) -> str:
    """Seen from the side, someone who stands is as flat as someone who lies. Steps or a floor at 0 must show which."""
    view = views[up]
    heights = {axis: height for axis in common if (height := views[axis].lies_at) is not None and axis != up[-1]}
    on_floor = [axis for axis, height in heights.items() if 0.03 < height < _ON_FLOOR]
    if view.upright < 0.5:  # it was not stood up, but it may be lying on either of two floors
        if on_floor and view.lies_at is not None and (up not in common or len(common) > 1):
            if up in common and view.at_zero:
                raise _ambiguous(up, on_floor[0], "lying down")
            return on_floor[0]
        return up
    has_floor = view.at_zero and view.grounded > 0.5
    if not heights or (view.steps and view.upright > 0.85) or (has_floor and up in ("y", "z")):
        return up
    if len(on_floor) == 1 and not has_floor and up not in ("y", "z"):
        return on_floor[0]
    raised = [axis for axis, height in heights.items() if 0.03 < height < _ON_FURNITURE]
    if raised or (up not in common and not has_floor and common[0] in heights and up != f"-{common[0]}"):
        raise _ambiguous((on_floor or raised or common)[0], up)
    return up


def _likeliest(views: dict[str, _View], usual: str, *, is_still: bool) -> str:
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
        return not straight or (view.height < _LYING and is_still)

    resting = [up for up in (usual, "y", "z") if could_rest(up) and views[up].at_zero]
    low = views[usual].height < (_LYING if stand.upright > 0.96 or stands_at_zero else _CRAWLING)
    unsure = low and views[usual].grounded > 0.7 and views[usual].at_zero == stands_at_zero
    if resting and not stands_at_zero and (standing != usual or straight):
        return resting[0]
    if standing != usual and unsure and straight and not (stand.walks and stand.upright > 0.96):
        raise _ambiguous(usual, standing)
    if straight and (stand.grounded > 0.5 or standing == usual):
        return standing
    fit = {up: view.upright + view.grounded * (0.5 + (view.at_zero and up in "yz")) for up, view in views.items()}
    fit[usual] += 0.4
    up = max(fit, key=fit.__getitem__)
    if up != usual and fit[up] < fit[usual] + 0.35:
        raise _ambiguous(usual, up)
    return up


def _ambiguous(usual: str, other: str, posture: str = "standing") -> ValueError:
    more = "".join(f", or up={up!r} if it lies with {up.upper()} up" for up in "yz" if up not in (usual, other))
    return ValueError(
        f"the up axis is ambiguous: the body may be lying down with {usual.upper()} up, or {posture} with "
        f"{other.upper()} up. Say which with up={usual!r} or up={other!r}{more}."
    )
