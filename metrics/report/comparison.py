"""Sets of clips side by side: each column's mean with a bootstrap interval, and its median."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import bootstrap

from ..columns import Column, Row
from ..scoring import COLUMNS
from .assumptions import row_assumptions
from .set_columns import DISTANCES, MOVEMENT

RESAMPLES = 2000
CONFIDENCE = 0.95
SIMULATED = ("physical_error_mm", "fell")
PROVENANCE = ("scorer_version", "corrector_version", "method", "effort", "seed", "tracker_version")
COMPARED = (
    *(column for column in COLUMNS if column.kind == "measure"),
    *DISTANCES,
    *MOVEMENT,
    *(column for column in COLUMNS if column.kind == "flag"),
)
MARKS = {"worse": "†", "better": "‡"}
Summary = dict[str, Any]


def is_ranked(column: Column) -> bool:
    """Whether one end of it is the better."""
    return column.name == "fell" if column.kind == "flag" else column not in MOVEMENT


def counted(rows: Sequence[Row], skip_flagged: bool) -> list[Row]:
    scored = [row for row in rows if row["status"] == "ok"]
    return [row for row in scored if not (skip_flagged and (row["static"] or row["needs_support"]))]


def summarise(
    name: str, rows: Sequence[Row], seed: int = 0, skip_flagged: bool = False, columns: Sequence[Column] = COMPARED
) -> Summary:
    """A set's counts, each flag's share, and each measure's mean, its interval's `_low` and `_high`, and `_median`."""
    scored, kept, medians = counted(rows, False), counted(rows, skip_flagged), {}
    summary: Summary = {"name": name, "clips": len(kept), "unscored": len(rows) - len(scored)}
    for column in columns:
        among = scored if column.kind == "flag" else kept
        values = np.sort([row[column.name] for row in among if row.get(column.name) is not None])
        summary[column.name] = float(values.mean()) if len(values) else None
        if column.kind == "measure":
            summary[f"{column.name}_low"], summary[f"{column.name}_high"] = _interval(values, seed)
            medians[f"{column.name}_median"] = float(np.median(values)) if len(values) else None
    summary |= medians | {name: scored[0][name] if scored else None for name in PROVENANCE}
    return summary | {"assumptions": row_assumptions(rows)}


def named_columns(names: str, simulated: bool, with_real: bool) -> list[Column]:
    """From names with commas or spaces between them."""
    known = {column.name: column for column in COMPARED}
    wanted = dict.fromkeys(names.lower().replace(",", " ").split())
    if unknown := [name for name in wanted if name not in known]:
        raise ValueError(f"There is no column {unknown[0]!r}. Choose among: {', '.join(known)}.")
    if not simulated and (empty := [name for name in wanted if name in SIMULATED]):
        raise ValueError(f"The column {empty[0]} comes from a simulation. Add --simulate, or leave it out.")
    if not with_real and (empty := [name for name in wanted if known[name] in DISTANCES]):
        raise ValueError(f"The column {empty[0]} is a distance from real clips. Add --real, or leave it out.")
    return [known[name] for name in wanted]


def measured_columns(rows: Sequence[Row]) -> list[Column]:
    return [column for column in COMPARED if any(row.get(column.name) is not None for row in rows)]


def comparison_cells(summaries: Sequence[Summary], columns: Sequence[Column] = ()) -> list[list[str]]:
    """A heading and a line for each set. By default, of every column that was measured."""
    columns = columns or measured_columns(summaries)
    lines = [[title_of(one), str(one["clips"]), *(_cell(one, column) for column in columns)] for one in summaries]
    return [["Set", "Clips", *map(heading_of, columns)], *lines]


def title_of(summary: Summary) -> str:
    return f"{summary['class']}: {summary['name']}" if summary.get("class") else summary["name"]


def heading_of(column: Column) -> str:
    return column.title + (" ↑" if column.higher_is_better else " ↓") * is_ranked(column)


def with_interval(column: Column, value: float | None, low: float | None, high: float | None, sign: str = "") -> str:
    if value is None:
        return "-"
    form = f"{sign}z.0%" if column.kind == "flag" else f"{sign}z.{column.digits}f"
    return f"{value:{form}}" if low is None else f"{value:{form}} [{low:{form}}, {high:{form}}]"


def _interval(values: np.ndarray, seed: int) -> tuple[float | None, float | None]:
    if len(values) < 2:
        return None, None
    settings: dict[str, Any] = {"n_resamples": RESAMPLES, "confidence_level": CONFIDENCE, "batch": 100}
    settings |= {"method": "percentile", "random_state": np.random.default_rng(seed)}
    low, high = bootstrap((values,), np.mean, **settings).confidence_interval
    return float(low), float(high)


def _cell(summary: Summary, column: Column) -> str:
    mean, low, high = (summary.get(column.name + end) for end in ("", "_low", "_high"))
    return with_interval(column, mean, low, high) + MARKS.get(summary.get(f"{column.name}_verdict", ""), "")
