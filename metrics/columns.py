"""How a field of a score is declared as a column."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

Row = dict[str, Any]
"""`file`, `clip`, `status` and every column, as plain JSON data."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["measure", "flag", "part", "fact"]  # measures are averaged and flags counted; the rest is passed on
    title: str = ""
    meaning: str = ""
    unit: str = ""
    digits: int = 1
    higher_is_better: bool = False
    fault: str = ""  # the kind of fault, of `blame.FAULTS`, that a bad value shows


def measure(title: str, meaning: str, unit: str = "", **more: Any) -> Any:
    return field(default=None, metadata={"kind": "measure", "title": title, "meaning": meaning, "unit": unit, **more})


def flag(title: str, meaning: str) -> Any:
    return field(default=None, metadata={"kind": "flag", "title": title, "meaning": meaning})


def part(title: str) -> Any:
    return field(default=None, metadata={"kind": "part", "title": title, "higher_is_better": True})


def fact(default: Any = None) -> Any:
    return field(default=default, metadata={"kind": "fact"})


def plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return [plain(item) for item in value] if isinstance(value, tuple) else value
