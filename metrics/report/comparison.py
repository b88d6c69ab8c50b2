"""Sets of clips side by side: each column's mean, with a bootstrap interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import bootstrap

from ..scoring import COLUMNS, Column, Row, shown_columns
from .assumptions import row_assumptions

RESAMPLES = 2000
CONFIDENCE = 0.95
SIMULATED = ("physical_error_mm", "fell")
PROVENANCE = ("scorer_version", "corrector_version", "method", "effort", "seed", "tracker_version")


def summarise(name: str, rows: Sequence[Row], seed: int = 0, skip_flagged: bool = False) -> dict[str, Any]:
    """A set's counts, each flag's share, and each measure's mean with its interval's `_low` and `_high` ends."""
    scored = [row for row in rows if row["status"] == "ok"]
    counted = [row for row in scored if not (skip_flagged and (row["static"] or row["needs_support"]))]
    summary: dict[str, Any] = {"name": name, "clips": len(counted), "unscored": len(rows) - len(scored)}
    for column in COLUMNS:
        if column.kind == "fact":
            continue
        among = scored if column.kind == "flag" else counted
        values = np.sort([row[column.name] for row in among if row[column.name] is not None])
        summary[column.name] = float(values.mean()) if len(values) else None
        if column.kind == "measure":
            summary[f"{column.name}_low"], summary[f"{column.name}_high"] = _interval(values, seed)
    summary |= {name: scored[0][name] if scored else None for name in PROVENANCE}
    return summary | {"assumptions": row_assumptions(rows)}


def only_columns(summary: dict[str, Any], columns: Sequence[Column]) -> dict[str, Any]:
    """The summary with these measures and flags alone, in their order. With none, it keeps all."""
    if not columns:
        return summary
    names = [column.name + end for column in columns for end in ("", "_low", "_high")]
    return {
        key: summary[key] for key in ("name", "clips", "unscored", *names, *PROVENANCE, "assumptions") if key in summary
    }


def named_columns(names: str, simulated: bool) -> list[Column]:
    """From names with commas or spaces between them."""
    known = {column.name: column for column in COLUMNS if column.kind != "fact"}
    wanted = names.lower().replace(",", " ").split()
    if unknown := [name for name in wanted if name not in known]:
        raise ValueError(f"There is no column {unknown[0]!r}. Choose among: {', '.join(known)}.")
    if not simulated and (empty := [name for name in wanted if name in SIMULATED]):
        raise ValueError(f"The column {empty[0]} comes from a simulation. Add --simulate, or leave it out.")
    return [known[name] for name in wanted]


def comparison_cells(summaries: Sequence[dict[str, Any]], columns: Sequence[Column] = ()) -> list[list[str]]:
    """A heading and a line for each set. By default, of every column that was measured."""
    columns = columns or shown_columns(summaries)
    lines = [[one["name"], str(one["clips"]), *(_cell(one, column) for column in columns)] for one in summaries]
    return [["Set", "Clips", *(column.title for column in columns)], *lines]


def _interval(values: np.ndarray, seed: int) -> tuple[float | None, float | None]:
    if len(values) < 2:
        return None, None
    settings: dict[str, Any] = {"n_resamples": RESAMPLES, "confidence_level": CONFIDENCE, "batch": 100}
    settings |= {"method": "percentile", "random_state": np.random.default_rng(seed)}
    low, high = bootstrap((values,), np.mean, **settings).confidence_interval
    return float(low), float(high)


def _cell(summary: dict[str, Any], column: Column) -> str:
    mean, low, high = (summary.get(column.name + end) for end in ("", "_low", "_high"))
    if mean is None:
        return "-"
    if column.kind == "flag":
        return f"{mean:.0%}"
    form = f".{column.digits}f"
    return f"{mean:{form}}" if low is None else f"{mean:{form}} [{low:{form}}, {high:{form}}]"
