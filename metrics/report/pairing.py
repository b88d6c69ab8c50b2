"""Which clips of different sets answer the same prompt, and which class each clip is of."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...native.util.files import way_to
from ..columns import Row

_REPEAT = re.compile(r"(?<![^\W_])(rep|repeat|repetition|seed)[ _-]?\d+(?![^\W_])", re.IGNORECASE)
_SUFFIX = re.compile(r"\.\w+(\.gz)?$", re.IGNORECASE)
Tags = Mapping[Path, Mapping[str, str]]


def label_rows(sets: Sequence[tuple[str, Sequence[Row]]], tags: Tags) -> None:
    """Give the scored rows of each path a `name`, a `class`, and a `group`: their prompt, or else their name.

    A clip with no prompt takes that of the clip of its name in another set.
    """
    rows = [row for _, own in sets for row in own]
    by_set = [_places(path, own) for path, own in sets]
    if not _share_names(by_set) and _share_names(trimmed := list(map(_without_common_words, by_set))):
        by_set = trimmed
    places = [place for own in by_set for place in own]
    stated = [tags.get(Path(row["file"]).resolve(), {}) for row in rows]
    prompts = [own.get("group") or own.get("prompt") or row["prompt"] for row, own in zip(rows, stated, strict=True)]
    by_name = {name: prompt for (_, name), prompt in zip(places, prompts, strict=True) if prompt}
    for row, (folder, name), prompt, own in zip(rows, places, prompts, stated, strict=True):
        prompt = prompt or by_name.get(name)
        row["name"], row["group"] = name, _words(prompt or _REPEAT.sub("", name))
        row["class"] = own.get("class") or folder or _words(prompt or "") or None


def _places(path: str, rows: Sequence[Row]) -> list[tuple[str, str]]:
    """Each row's first subfolder within its set, and its name there, with no suffix."""
    if not rows:
        return []
    counts = Counter(row["file"] for row in rows)
    root = path if Path(path).is_dir() else os.path.commonpath([Path(file).parent for file in counts])
    places = []
    for row in rows:
        relative = Path(way_to(row["file"], root or "."))
        name = "" if Path(path).is_file() else _SUFFIX.sub("", relative.as_posix())
        folder = relative.parts[0] if len(relative.parts) > 1 else ""
        places.append((folder, name + (f"/{row['clip']}" if counts[row["file"]] > 1 else "")))
    return places


def _share_names(by_set: Sequence[list[tuple[str, str]]]) -> bool:
    return max(Counter(name for own in by_set for name in {_words(name) for _, name in own}).values(), default=0) > 1


def _without_common_words(places: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """So that ours_1 and ours_2 meet 1_theirs and 2_theirs."""
    names = [_words(name).split() for _, name in places]
    common = set.intersection(*map(set, names)) if len(names) > 1 else set()
    kept = (" ".join(word for word in name if word not in common or word.isdigit()) for name in names)
    return [(folder, name) for (folder, _), name in zip(places, kept, strict=True)]


def _words(text: str) -> str:
    """So that "A person walks." is a_person_walks."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
