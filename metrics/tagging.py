"""From files, and a table of their tags, to the entries that a label set takes."""

import csv
import io
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import Any

from ..motion import Motion
from ..motion.io.loading import read_clips
from ..native.util.files import way_to
from .columns import Row
from .jobs.labelling import Entry
from .jobs.labels import excerpts
from .jobs.provenance import motion_digest
from .jobs.store import key_of
from .scoring import row_of

TAGS = ("group", "class", "subject", "fault")  # those that training gives a meaning


def tagged_clips(
    file: Path, clip: str | None, options: dict[str, Any], seconds: float | None, folder: Path
) -> tuple[list[Entry], list[Row]]:
    """A file's clips or their excerpts, with the default tags, and a row for each clip that is refused.

    The file is identified from `folder`, the label set's, so that the two may move together.
    """
    source = f"{file.resolve().parent.name}/{file.name}"  # the same from wherever the job is resumed
    place = way_to(file.resolve(), folder.resolve())
    found, refused = [], []
    for name, motion in read_clips(file, clip, options):
        if not isinstance(motion, Motion):
            refused.append(row_of(str(file), name, motion))
            continue
        tags = {"file": source, "class": motion.prompt or "", "subject": source}
        origin = key_of(place, name), key_of(motion_digest(motion), seconds)
        take = key_of(data=motion.positions.astype("<f4").tobytes())[:8]  # ours/test/0.npy is not theirs/test/0.npy
        try:
            for start, part in [(0.0, motion)] if seconds is None else excerpts(motion, seconds):
                group = f"{source}: {name} at {start:g} s ({take})"
                found.append(Entry(part, tags | {"group": group, "start": start}, origin))
        except ValueError as error:
            refused.append(row_of(str(file), name, error))
    return found, refused


def read_tags(table: Path, files: list[Path]) -> dict[Path, dict[str, str]]:
    """The tags of each of `files`, by its resolved path: every column but `file`, which is named from the table."""
    rows: dict[Path, dict[str, str]] = {}
    spellings: dict[tuple[str, str], str] = {}
    for record in _records(table):
        name = record.pop("file")
        own = {tag: " ".join(text.split()) for tag, text in record.items() if text}
        for tag in own.keys() & TAGS:
            own[tag] = spellings.setdefault((tag, _folded(own[tag])), own[tag].lower() if tag == "fault" else own[tag])
        if rows.setdefault((table.parent / name.replace("\\", "/")).resolve(), own) != own:
            raise ValueError(f"{table} has two rows for {name}, and they differ. Keep one.")
    named, respelled = {file.resolve() for file in files}, defaultdict(list)  # rows in another letter case
    for path, own in rows.items():
        if path not in named:
            respelled[_folded(str(path))].append(own)
    tags = {}
    for file in files:
        matches = [rows[path]] if (path := file.resolve()) in rows else respelled[_folded(str(path))]
        if not matches:
            raise ValueError(f"{table} has no row for {file}. Name every file, from the table's folder.")
        if any(own != matches[0] for own in matches):
            raise ValueError(f"{table} has two rows for {file}, and they differ. Keep one.")
        tags[path] = matches[0]
    return tags


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _records(table: Path) -> list[dict[str, str]]:
    """The rows that name a file, below the heading."""
    heading, rows = _heading_and_rows(table)
    if "class" not in heading:
        heading = ["class" if name == "category" else name for name in heading]
    if twice := [name for name in heading if name and heading.count(name) > 1]:
        raise ValueError(f"{table} has two columns named {twice[0]}. Keep one, or rename one.")
    records = []
    for row in rows:
        record = {name: cell for name, cell in zip(heading, row, strict=False) if name}
        if not record.get("file"):
            continue
        # pandas and R write their row numbers as a first column with no name.
        if stray := [cell for i, cell in enumerate(row) if i and cell and not any(heading[i : i + 1])]:
            raise ValueError(
                f"{table} has {stray[0]!r} under no heading, in the row of {record['file']}. "
                "Name its column, or put quotes around a value that holds the separator."
            )
        records.append(record)
    return records


def _heading_and_rows(table: Path) -> tuple[list[str], list[list[str]]]:
    """The heading is the row with a cell `file` that names the most of our tags, and so is not a title."""
    try:
        text = table.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{table} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as CSV UTF-8).") from error
    if "\0" in text:
        raise ValueError(f"{table} holds NUL bytes, as UTF-16 does. Save it as UTF-8.")
    candidates = []
    for delimiter in ",\t;|":
        try:
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            rows = [[cell.strip() for cell in row] for row in reader]
        except csv.Error as error:
            raise ValueError(f"{table} is not a CSV table: {error}.") from error
        for place, row in enumerate(rows):
            names = [" ".join(cell.lower().split()) for cell in row]
            if "file" in names and len(set(names) - {""}) > 1:
                candidates.append((names, rows, place))
    if not candidates:
        raise ValueError(f"{table} needs a heading with the column file and a tag's, such as {', '.join(TAGS)}.")
    names, rows, place = max(candidates, key=lambda candidate: len(set(candidate[0]) & {*TAGS, "category"}))
    return names, rows[place + 1 :]
