"""Tables as text. Whatever a file's name or a prompt holds, it stays text."""

import csv
import io
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import Any

from rich.cells import cell_len

from ..columns import Column, Row
from ..scoring import shown_columns

Cells = Sequence[Sequence[str]]
"""A heading and lines. The first cell of a line names it, and the others are numbers."""

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "²": "$^2$",
    "³": "$^3$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "[": "{[}",  # at the start of a line, these two would be read as options of the line break before
    "*": "{*}",
}


def score_cells(rows: Sequence[Row], columns: Sequence[Column] | None = None) -> list[list[str]]:
    """The scored clips, each with its measures and the flags that it raised."""
    name, rows = namer(rows), [row for row in rows if row["status"] == "ok"]
    columns = shown_columns(rows) if columns is None else columns
    measures = [column for column in columns if column.kind == "measure"]
    flags = [column for column in columns if column.kind == "flag"]
    cells = [["Clip", *(column.title for column in measures), "Flags"]]
    for row in rows:
        numbers = ["-" if row[one.name] is None else f"{row[one.name]:.{one.digits}f}" for one in measures]
        cells.append([name(row), *numbers, ", ".join(flag.title.lower() for flag in flags if row[flag.name])])
    return cells


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """A name for each path that may be shared: without the folder that all have in common, and never absolute.

    Of an absolute path, only the last folders are kept: one, or as many as tell the paths apart.
    """
    parts = {path: PurePath(path).parts for path in paths}
    shared = len(os.path.commonprefix([own[:-1] for own in parts.values()]))  # noqa: RUF071
    kept = parts
    for depth in range(2, max(map(len, parts.values()), default=0) + 3):
        kept = {
            path: own[shared or 1 :][-depth:] if PurePath(path).is_absolute() else own[shared:]
            for path, own in parts.items()
        }
        if len(set(kept.values())) == len(set(parts.values())):
            break
    return {path: "/".join(own) or path for path, own in kept.items()}


def namer(rows: Sequence[Row]) -> Callable[[Row], str]:
    """Names a row by its file's short name, and by its clip if need be."""
    counts = Counter(row["file"] for row in rows)
    files = short_names(counts) | short_names(row["file"] for row in rows if row["status"] == "ok")

    def name(row: Row) -> str:
        alone = row["clip"] is None or (row["clip"] == "0" and counts[row["file"]] == 1)
        return files[row["file"]] + ("" if alone else f": {row['clip']}")

    return name


def one_line(text: str) -> str:
    """Without line breaks, a terminal's control codes, or bytes of a file's name that are not UTF-8."""
    return "".join(character if character.isprintable() else " " for character in text)


def as_text(cells: Cells, assumed: Sequence[str] = (), legend: str = "") -> str:
    cells = [[one_line(cell) for cell in line] for line in cells]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def pad(cell: str, column: int) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return gap + cell if column else cell + gap

    table = "".join("  ".join(pad(cell, i) for i, cell in enumerate(line)).rstrip() + "\n" for line in cells)
    table += f"{one_line(legend)}\n" if legend else ""
    return table + (f"\n{list_assumptions(assumed)}" if assumed else "")


def list_assumptions(assumed: Sequence[str], bullet: str = "  ") -> str:
    return "How the files were read:\n" + "".join(f"{bullet}{one_line(line)}\n" for line in assumed) if assumed else ""


def escaped(text: str) -> str:
    """For Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", one_line(text))


def as_markdown(cells: Cells, assumed: Sequence[str] = (), legend: str = "") -> str:
    heading, lines = list(map(escaped, cells[0])), [[escaped(name), *rest] for name, *rest in cells[1:]]
    rule = [":--", *["--:"] * (len(heading) - 1)]
    table = "".join(f"| {' | '.join(line)} |\n" for line in (heading, rule, *lines))
    table += f"\n{escaped(legend)}\n" if legend else ""
    return table + (f"\n{list_assumptions(list(map(escaped, assumed)), '- ')}" if assumed else "")


def as_latex(cells: Cells, assumed: Sequence[str] = (), legend: str = "") -> str:
    """A tabular that needs no package. What was assumed comes before it, as comments."""
    escapes, width = str.maketrans(_LATEX), len(cells[0])

    def cell(text: str, column: int) -> str:
        text = one_line(text).translate(escapes)
        return re.sub(r"(?<![\w.])-(?=\d)", "$-$", text) if column else text

    heading, *lines = (" & ".join(cell(text, at) for at, text in enumerate(line)) + r" \\" for line in cells)
    start = r"\begin{tabular}{l" + "r" * (width - 1) + "}"
    comments = [f"% {line}" for line in list_assumptions(assumed).splitlines()]
    foot = [rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {cell(legend, 0)}}} \\"] if legend else []
    lines = [*comments, start, r"\hline", heading, r"\hline", *lines, r"\hline", *foot, r"\end{tabular}", ""]
    return "\n".join(lines)


def as_csv(records: Sequence[dict[str, Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([*records[:1], *(map(_csv_cell, record.values()) for record in records)])
    return text.getvalue()


def as_json_lines(records: Sequence[dict[str, Any]]) -> str:
    return "".join(json.dumps(record, allow_nan=False) + "\n" for record in records)


def as_json(records: Sequence[dict[str, Any]]) -> str:
    return json.dumps(records, allow_nan=False, indent=1) + "\n"


RECORDS = {".csv": as_csv, ".jsonl": as_json_lines, ".json": as_json}


def _csv_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, so an apostrophe goes before it."""
    value = " | ".join(map(str, value)) if isinstance(value, list) else value
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
