"""The length of a file's unit."""

import math

from ..body.proportions import ADULT_LEG

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048, "cmu": 0.0254 / 0.45}
_SPELLINGS = {"met": "m", "centimet": "cm", "millimet": "mm", "inch": "in", "foot": "ft", "feet": "ft"}
_ADULT_LEGS = (0.62, 1.08)  # metres. Narrower than the ratio of any two units that are guessed, so one fits at most
_ANY_LEGS = (0.2, 3.0)  # children and giants are believed where the file states its unit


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


def describe_unit(metres: float) -> str:
    names = [name for name, size in UNITS.items() if math.isclose(size, metres) and name != "cmu"]
    return names[0] if names else f"{metres:.4g} m"


def choose_unit(leg: float, stated: float | None) -> tuple[float, list[str]]:
    """Metres in the unit of a body whose thigh and shank measure `leg`, and notes that say how that is known."""
    if stated and _ANY_LEGS[0] <= leg * stated <= _ANY_LEGS[1]:
        return stated, [f"Unit: {describe_unit(stated)}, as the format states."]
    doubt = [f"The file's own unit would make the leg {leg * stated:.3g} m long."] if stated else []
    for metres in (UNITS[name] for name in ("m", "cm", "mm", "in", "cmu")):
        if _ADULT_LEGS[0] <= leg * metres <= _ADULT_LEGS[1]:
            return metres, [
                f"Unit: {describe_unit(metres)}, guessed from the leg's length. Overrule it with unit=.",
                *doubt,
            ]
    guess = (
        f"Unit: guessed to make the leg an adult's {ADULT_LEG:.2f} m, which no usual unit does. Overrule it with unit=."
    )
    return ADULT_LEG / leg, [guess, f"That makes the file's unit {describe_unit(ADULT_LEG / leg)}.", *doubt]
