"""From files to the tagged clips that a label set takes."""

import csv
from pathlib import Path
from typing import Any

from ..motion import Motion
from ..motion.io.loading import read_clips
from .jobs.labels import excerpts
from .scoring import Row, row_of

TAGS = ("group", "class", "subject")


def tagged_clips(
    file: Path, clip: str | None, options: dict[str, Any], seconds: float | None
) -> tuple[list[tuple[Motion, dict[str, Any]]], list[Row]]:
    """A file's clips or their excerpts, with the usual tags, and a row for each clip that is refused."""
    source = f"{file.resolve().parent.name}/{file.name}"  # the same from wherever the job is resumed
    found, refused = [], []
    for name, motion in read_clips(file, clip, options):
        if not isinstance(motion, Motion):
            refused.append(row_of(str(file), name, motion))
            continue
        tags = {"file": source, "class": motion.prompt or "", "subject": source}
        try:
            for start, part in [(0.0, motion)] if seconds is None else excerpts(motion, seconds):
                found.append((part, tags | {"group": f"{source}: {name} at {start:g} s", "start": start}))
        except ValueError as error:
            refused.append(row_of(str(file), name, error))
    return found, refused


def read_tags(table: Path, files: list[Path]) -> dict[Path, dict[str, str]]:
    """Each file's tags. Files are named from the table's folder."""
    tags: dict[Path, dict[str, str]] = {}
    spellings: dict[tuple[str, str], str] = {}
    for record in _records(table):
        words = {tag: " ".join(record[tag].split()) for tag in TAGS if record.get(tag)}
        own = {tag: spellings.setdefault((tag, text.casefold()), text) for tag, text in words.items()}
        if tags.setdefault((table.parent / record["file"]).resolve(), own) != own:
            raise ValueError(f"{table} has two rows for {record['file']}, and they differ. Keep one.")
    if absent := [file for file in files if file.resolve() not in tags]:
        raise ValueError(f"{table} has no row for {absent[0]}. Name every file, from the table's folder.")
    return tags


def _records(table: Path) -> list[dict[str, str]]:
    """The rows that name a file, below the first heading."""
    lines = table.read_text("utf-8-sig", errors="replace").splitlines(keepends=True)
    for delimiter in ",\t;":
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter)]
        for place, row in enumerate(rows):
            heading = [{"category": "class"}.get(cell.lower(), cell.lower()) for cell in row]
            if "file" in heading and not set(TAGS).isdisjoint(heading):
                records = (dict(zip(heading, row, strict=False)) for row in rows[place + 1 :])
                return [record for record in records if record.get("file")]
    raise ValueError(f"{table} needs a heading with the column file, and one of {', '.join(TAGS)}.")
