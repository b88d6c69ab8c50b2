"""The length of a file's unit, and which way is up."""

import math

import numpy as np

from .body import ADULT_LEG
from .joints import INDEX, Array, direction, length, pair, spread

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048, "cmu": 0.0254 / 0.45}
_SPELLINGS = {"met": "m", "centimet": "cm", "millimet": "mm", "inch": "in", "foot": "ft", "feet": "ft"}
_ADULT_LEGS = (0.62, 1.08)  # metres. Narrower than the ratio of any two units that are guessed, so one fits at most
_ANY_LEGS = (0.2, 3.0)  # children and giants are believed where the file states its unit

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


def parse_unit(unit: str | float) -> float:
    """Metres in a unit that is given by its name or its length."""
    text = str(unit).strip().lower()
    text = next((short for start, short in _SPELLINGS.items() if text.startswith(start)), text)
    try:
        metres = UNITS.get(text) or float(text)
    except ValueError:
        metres = math.nan
    if not 1e-9 < metres < 1e9:
        raise ValueError(f"unit is {unit!r}, but it must be one of {', '.join(UNITS)}, or a length in metres.")
    return metres


def parse_up(up: str) -> str:
    axis = str(up).strip().lower().removeprefix("+")
    if axis not in AXES:
        raise ValueError(f"up is {up!r}, but it must be one of {', '.join(AXES)}.")
    return axis


def describe_unit(metres: float) -> str:
    names = [name for name, size in UNITS.items() if math.isclose(size, metres) and name != "cmu"]
    return names[0] if names else f"{metres:.4g} m"


def choose_unit(leg: float, stated: float | None) -> tuple[float, str]:
    """Metres in the unit of a body whose thigh and shank measure `leg`, and a note that says how that is known."""
    if stated and _ANY_LEGS[0] <= leg * stated <= _ANY_LEGS[1]:
        return stated, f"Unit: {describe_unit(stated)}, as the format states."
    doubt = f" The file's own unit would make it {leg * stated:.3g} m." if stated else ""
    for metres in (UNITS[name] for name in ("m", "cm", "mm", "in", "cmu")):
        if _ADULT_LEGS[0] <= leg * metres <= _ADULT_LEGS[1]:
            reason = f"guessed because it makes the leg {leg * metres:.2f} m long.{doubt}"
            return metres, f"Unit: {describe_unit(metres)}, {reason} Overrule it with unit=."
    reason = f"guessed to make the leg an adult's {ADULT_LEG:.2f} m, which no usual unit does.{doubt}"
    return ADULT_LEG / leg, f"Unit: {describe_unit(ADULT_LEG / leg)}, {reason} Overrule it with unit=."


def guess_up(positions: Array, usual: str) -> tuple[str, str]:
    """The up axis of positions in metres, and a note that gives the reason.

    The body's long axis is not enough, since people lie down and stand on their hands. The floor tells more: the
    lowest joint stays at one height, and that height is mostly zero.
    """
    positions = positions[spread(len(positions))]
    long_axis = direction(positions[:, INDEX["neck"]] - pair(positions, "ankle").mean(axis=1)).mean(axis=0)
    ups = np.array([axes[2] for axes in AXES.values()])
    heights = (positions @ ups.T).transpose(2, 0, 1)  # (axis, frames, joints)
    lowest = heights.min(axis=2)
    levels = np.sort(lowest, axis=1)[:, len(positions) // 10]
    upright = dict(zip(AXES, ups @ long_axis, strict=True))
    grounded = dict(zip(AXES, np.mean(lowest < levels[:, None] + 0.1, axis=1), strict=True))
    at_zero = dict(zip(AXES, (levels > -0.08) & (levels < 0.15) & (heights[..., 0].min(axis=1) > 0.03), strict=True))
    touching = dict(zip(AXES, heights < levels[:, None, None] + 0.15, strict=True))
    standing = max(AXES, key=lambda up: upright[up])
    others = [up for up in dict.fromkeys((usual, "y", "z")) if up != standing]
    lying = [up for up in others if grounded[up] > 0.9 and not _slides(positions, touching[up])]
    on_floor = [up for up in lying if at_zero[up]]
    stands_on_floor = at_zero[standing] and grounded[standing] > 0.5

    if on_floor and not stands_on_floor and not (standing == usual and _travels_on_foot(positions, standing)):
        up, reason = on_floor[0], "the body rests on a floor at height 0, though it is not upright"
    elif standing != usual and usual in lying and at_zero[usual] == stands_on_floor and upright[standing] > 0.5:
        if not _travels_on_foot(positions, standing):
            raise ValueError(
                f"the up axis is ambiguous: the body may be lying down with {usual.upper()} up, or standing with "
                f"{standing.upper()} up. Say which with up={usual!r} or up={standing!r}."
            )
        up, reason = standing, "the body steps along it"
    elif upright[standing] > 0.7 and (stands_on_floor or standing == usual):
        up, reason = standing, "the body stands along it"
    else:
        up = max(AXES, key=lambda up: upright[up] + grounded[up] * (0.5 + at_zero[up]) + 0.4 * (up == usual))
        reason = "it best fits the body's posture and a level floor"
    return up, f"Up axis: {up.upper()}, guessed because {reason}. Overrule it with up=."


def _slides(positions: Array, touching: np.ndarray) -> bool:
    """Whether the joints that would touch the floor all through the clip wander, as a resting body's do not."""
    always = touching.all(axis=0)
    return bool(always.any() and length(np.ptp(positions[:, always], axis=0)).min() > 0.5)


def _travels_on_foot(positions: Array, up: str) -> bool:
    """Whether the body goes somewhere while its feet stay at one level."""
    feet = (pair(positions, "ankle") @ AXES[up][2]).min(axis=1)
    return bool(np.linalg.norm(np.ptp(positions[:, 0] @ AXES[up][:2].T, axis=0)) > 0.5 and feet.std() < 0.08)
