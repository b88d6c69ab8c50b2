"""Numbers as text formats write them."""

import re

import numpy as np

from ...body.joints import Array

_JOINED_SIGN = re.compile(r"(?<=[0-9.])-")
_NOT_DECIMAL = re.compile(r"[^0-9.eE+\- ]")


def split_at_signs(words: list[str]) -> list[str]:
    """In columns of a fixed width, a minus sign can take the place of the space before it."""
    return _JOINED_SIGN.sub(" -", " ".join(words)).split()


def parse_numbers(words: list[str], count: int, place: str) -> Array:
    """Exactly `count` finite decimal numbers. Python alone would also take 1_0, and other scripts' digits."""
    words = words if len(words) == count else split_at_signs(words)
    if len(words) != count:
        wanted = "a number belongs" if count == 1 else f"{count} numbers belong"
        raise ValueError(f"{place} has {' '.join(words)[:60]!r} where {wanted}.")
    if (numbers := _parse(words)) is None:
        word = next(word for word in words if _parse([word]) is None)
        raise ValueError(f"{place} has {word[:60]!r} where a number belongs.")
    return numbers


def _parse(words: list[str]) -> Array | None:
    try:
        numbers = np.array(words, dtype=float)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() and not _NOT_DECIMAL.search(" ".join(words)) else None


def plain_rows(rows: bytes, width: int) -> bytes:
    """Rows of `width` numbers, with blanks for semicolons and separating commas, and points for decimal commas."""
    rows = rows.replace(b";", b" ").lstrip(b" \t\r\n,")
    first = re.split(rb"[\r\n]", rows, maxsplit=1)[0]
    if b"." not in rows and len(split_at_signs([first.decode("latin-1")])) == width:
        return rows.replace(b",", b".")
    return rows.replace(b",", b" ") if first.count(b",") >= width - 1 else rows
