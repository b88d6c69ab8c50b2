"""The report: one HTML file that needs no network."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from ...motion import Motion
from ...motion.body.checks import FEWEST_FRAMES
from ...motion.body.joints import length
from ...native.util.files import replacing
from ...view.web.player import pack_panel, player_script
from ..scoring import Column, Row, ScorerSource, open_scorer, shown_columns, worst_first
from .assumptions import row_assumptions
from .tables import namer

WORST_SHOWN = 12
LONGEST_SHOWN = 20.0  # s
_FILES = files(__name__.rpartition(".")[0])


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
    """`worst` holds the rows to play, each with its clip and perhaps the corrected clip."""
    name = namer(rows)
    exhibits = [{"name": name(row), **_exhibit(row, clip, corrected, scorer)} for row, clip, corrected in worst]
    columns, ranked = shown_columns(rows), sorted(worst_first(rows), key=lambda index: rows[index]["score"])
    order = [*ranked, *sorted(set(range(len(rows))).difference(ranked))]
    data = {
        "columns": [asdict(column) for column in columns],
        "rows": [{"name": name(rows[index]), **_line(rows[index], columns)} for index in order],
        "exhibits": exhibits,
    }
    scored = [row for row in rows if row["status"] == "ok"]
    template = jinja2.Template((_FILES / "page.html").read_text("utf-8"), autoescape=True)
    page = template.render(
        title=title,
        sections=sections,
        data=data,
        scored=scored,
        assumed=row_assumptions(rows),
        unscored=len(rows) - len(scored),
        simulated=next((row for row in scored if row["corrector_version"] is not None), None),
        flags=[(column, sum(bool(row[column.name]) for row in scored)) for column in columns if column.kind == "flag"],
        player=player_script(),
        script=Markup((_FILES / "page.js").read_text("utf-8")),
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")


def _line(row: Row, columns: list[Column]) -> dict[str, Any]:
    values = [None if row[column.name] is None else round(row[column.name], 5) for column in columns]
    remark = "; ".join(row["blame"][:1]) if row["status"] == "ok" else _without_folders(row["status"], row["file"])
    return {"prompt": row["prompt"] or "", "remark": remark, "values": values}


def _without_folders(problem: str, file: str) -> str:
    """An error may name the file, a skeleton beside it or any other by its absolute path, and the page gets shared."""
    for folder in sorted({str(Path(file).absolute().parent), str(Path(file).resolve().parent)}, key=len, reverse=True):
        problem = problem.replace(" ".join(folder.split()) + os.sep, "")
    return re.sub(r"""(?<![^\s'"(])/(?:[^/\s]+/)+""", "", problem)


def _exhibit(row: Row, clip: Motion, corrected: Motion | None, scorer: ScorerSource) -> dict[str, Any]:
    """Of a long clip, only the part about its largest error or lowest score."""
    if corrected is None:
        values, title = open_scorer(scorer).columns(clip)["curve"], "Score"
        peak = values.argmin()
    else:
        values, title = 1000 * length(corrected.positions - clip.positions).mean(axis=1), "Error (mm)"
        peak = values.argmax() if row["fell_at"] is None else round(row["fell_at"] * clip.fps)
    count = max(round(LONGEST_SHOWN * clip.fps) + 1, FEWEST_FRAMES)
    first = int(np.clip(peak - count // 2, 0, max(len(clip.positions) - count, 0)))
    frames = slice(first, first + count)
    floor = (clip if corrected is None else corrected).floor_height

    def cut(motion: Motion) -> Motion:
        return replace(motion.with_positions(motion.positions[frames]), floor=floor)

    label = f"The clip, from {first / clip.fps:.1f} s" if count < len(clip.positions) else "The clip"
    panels = [pack_panel(cut(clip), label, curve=values[frames], curve_label=title, max_fps=30)]
    if corrected is not None:
        shot = (cut(corrected), cut(clip))
        panels.append(pack_panel(shot, "What a simulated body can do", prompt="The ghost is the clip.", max_fps=30))
    return {"blame": row["blame"], "notes": row["notes"], "panels": panels}
