"""Declaring keyword options, so that their checks and their manual come from one place."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

from ...native.util.arguments import choice, listed, real_number, whole_number

Check = Callable[[str, Any], Any]
Span = tuple[float, float]


def option(default: Any, doc: str, check: Check | None = None) -> Any:
    """An option whose default is None may be left so, unchecked."""
    return field(default=default, metadata={"doc": doc, "check": check})


@dataclass
class Options:
    def __post_init__(self) -> None:
        for own in fields(self):
            value, check = getattr(self, own.name), own.metadata.get("check")
            if check and not (value is None and own.default is None):
                setattr(self, own.name, check(own.name, value))


def number(least: float, most: float) -> Check:
    return partial(real_number, least=least, most=most)


def whole(least: int, most: float = math.inf) -> Check:
    return partial(whole_number, least=least, most=most)


def span(least: float, most: float) -> Check:
    """A number, or the ends of a range from which one is drawn."""

    def check(name: str, value: Any) -> Span:
        ends = [real_number(name, end, least, most) for end in listed(value)]
        if len(ends) not in (1, 2) or ends[0] > ends[-1]:
            raise ValueError(f"{name} is {value!r}, but must be a number, or a range from low to high.")
        return ends[0], ends[-1]

    return check


def one_of(*choices: Any) -> Check:
    return partial(choice, choices=choices)


def word_of(*words: str) -> Check:
    """In any letter case."""
    spelt = {word.lower(): word for word in words}
    return lambda name, value: choice(name, spelt.get(str(value).lower(), value), words)
