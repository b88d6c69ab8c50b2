"""The report: one HTML file that needs no network."""

import json
import os
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from ...motion import Motion
from ...native.util.files import replacing
from ...view.web.page import render_page
from ..blame import FAULTS
from ..columns import Column, Row
from ..scoring import ScorerSource, shown_columns
from .assumptions import row_assumptions
from .exhibits import exhibit
from .problems import without_folders
from .tables import namer

WORST_SHOWN = 200
_REAL_CAPTURE = files(__name__.rpartition(".")[0]) / "real_capture.json"
_DEPENDS_ON = {
    "score": ("scorer_version",),
    "predicted_error_mm": ("scorer_version",),
    "physical_error_mm": ("corrector_version", "method"),
}


@dataclass(frozen=True)
class Section:
    """Something else to show, above the clips."""

    heading: str
    text: str
    image: str = ""  # a data: URL


def write_report(
    path: str | os.PathLike[str],
    rows: Sequence[Row],
    worst: Iterable[tuple[Row, Motion, Motion | None]],
    title: str = "How physical these motions are",
    sections: Sequence[Section] = (),
    scorer: ScorerSource = None,
) -> None:
    """`worst` holds those of `rows` that are to play, each with its clip and perhaps the corrected clip."""
    exhibits = {id(row): exhibit(row, clip, corrected, scorer) for row, clip, corrected in worst}
    real = next((real_capture(row) for row in rows if row["status"] == "ok"), {})
    write_page(path, title, rows, exhibits, shown_columns(rows), real, FAULTS, sections)


def write_page(
    path: str | os.PathLike[str],
    title: str,
    rows: Sequence[Row],
    exhibits: dict[int, dict[str, Any]],
    columns: list[Column],
    real: dict[str, dict[str, float]],
    faults: dict[str, str],
    sections: Sequence[Section] = (),
    rig: str | None = None,
) -> None:
    """`exhibits` are by their rows' `id`. With a `rig`, the clips are that robot's."""
    name, clips = namer(rows), Counter(row["file"] for row in rows)
    scored = [row for row in rows if row["status"] == "ok"]
    lines = [_line(row, columns, real) | {"name": name(row)} for row in rows]
    for row, line in zip(rows, lines, strict=True):
        if id(row) in exhibits:
            line["faults"] += exhibits[id(row)].pop("faults")
        elif line["scored"]:
            line["arguments"] = _arguments(row, name(row | {"clip": None}), clips[row["file"]] > 1)
            line["arguments"] += f" --rig {shlex.quote(rig)}" if rig else ""
    data = {"columns": [asdict(column) | {"real": real.get(column.name)} for column in columns], "rows": lines}
    page = render_page(
        __name__,
        "web/report.html",
        title,
        sections=sections,
        data=data | {"faults": list(faults.items())},
        rig=rig,
        exhibits={index: exhibits[id(row)] for index, row in enumerate(rows) if id(row) in exhibits},
        scored=scored,
        assumed=row_assumptions(rows),
        unscored=len(rows) - len(scored),
        simulated=next((row for row in scored if row["corrector_version"] is not None), None),
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")


def real_capture(row: Row) -> dict[str, dict[str, float]]:
    """Each column's `low`, `median` and `high`, unless the row's scorer or corrector has another scale."""
    measured = json.loads(_REAL_CAPTURE.read_text("utf-8"))
    return {
        name: figures
        for name, figures in measured["columns"].items()
        if all(row[fact] == measured[fact] for fact in _DEPENDS_ON.get(name, ()))
    }


def _line(row: Row, columns: list[Column], real: dict[str, dict[str, float]]) -> dict[str, Any]:
    """A clip has a fault if its blame names it, or if that fault's rule metric is above real capture's."""
    values = [row[column.name] for column in columns]
    shown = [
        one.fault for one in columns if one.fault and round(row[one.name] or 0, one.digits) > real[one.name]["high"]
    ]
    scored = row["status"] == "ok"
    remark = "; ".join(row["blame"][:1]) if scored else without_folders(row["status"], row["file"])
    line = {"prompt": row["prompt"] or "", "remark": remark, "values": values, "scored": scored}
    return line | {"faults": [*row["faults"], *shown]}


def _arguments(row: Row, short_name: str, one_of_many: bool) -> str:
    """What names the clip on a command line: its file as it was typed, unless that would give away an absolute path."""
    file = short_name if PurePath(row["file"]).is_absolute() else row["file"]
    return shlex.join([f"./{file}" if file.startswith("-") else file, *[f"--clip={row['clip']}"] * one_of_many])
