"""What the readers guessed, said once for all the clips that share it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..columns import Row
from .tables import namer

MOST_NAMES, MOST_REMARKS = 3, 10
_MEASURED = re.compile(r"(-?\d+\.\d+)")  # such as a leg's length or a floor's height, which differ from clip to clip
_STATED = re.compile(
    r"Resampled from|(Rate|Unit|Up axis|Floor)[^,]*, (as given|as the (format|file) states|from the file's)"
)
_GUESSED = re.compile(r"\b(assumed|guessed)\b")


def assumptions(clips: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    """From each clip's name, or its set's, and its notes: a line for each note, with the clips that it is about.

    Notes that differ only in decimals are one, with ranges. Every guess comes first, and then the commonest of the
    other notes. What a file or the user stated is left out.
    """
    groups: dict[tuple[str, ...], list[tuple[str, list[str]]]] = defaultdict(list)
    total = 0
    for name, notes in clips:
        total += 1
        for note in dict.fromkeys(notes):
            if not _STATED.match(note):
                parts = _MEASURED.split(note)
                groups[tuple(parts[::2])].append((name, parts[1::2]))
    guesses = sorted(words for words in groups if _GUESSED.search("".join(words)))
    remarks = sorted(sorted(groups.keys() - set(guesses)), key=lambda words: -len(groups[words]))
    lines = [_line(words, groups[words], total) for words in (*guesses, *remarks[:MOST_REMARKS])]
    hidden = len(remarks) - MOST_REMARKS
    return lines + ([f"Rarer notes, which `surefoot info` shows: {hidden:,}."] if hidden > 0 else [])


def row_assumptions(rows: Sequence[Row]) -> list[str]:
    name = namer(rows)
    return assumptions((name(row), row["notes"]) for row in rows if row["status"] == "ok")


def _line(words: tuple[str, ...], clips: list[tuple[str, list[str]]], total: int) -> str:
    names, numbers = zip(*clips, strict=True)
    ends = [dict.fromkeys([min(values, key=float), max(values, key=float)]) for values in zip(*numbers, strict=True)]
    note = "".join(text + " to ".join(span) for text, span in zip(words, [*ends, ()], strict=True))
    if len(clips) == total:
        return note if total == 1 else f"{note} (all {total:,} clips)"
    names = list(dict.fromkeys(names))
    which = f": {', '.join(names)}" if len(names) <= MOST_NAMES else f", such as {names[0]}"
    return f"{note} ({len(clips):,} of {total:,} clips{which})"
