"""Testing scores beside the baselines: by class and pooled, with intervals from resampling whole groups."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ... import rules
from .data import CLEAN, Data, Example
from .statistics import STATISTICS, Figures, agreement

RULES = {
    "PFC": rules.pfc,
    "Penetrate": rules.penetration_mm,
    "Float": rules.floating_mm,
    "Skate": rules.skating_mm,
    "Skate ratio": rules.skating_ratio,
    "Jerk": rules.jerk,
}
AGAINST_REAL = ("Root AE", "Joint AE", "Root AVE", "Joint AVE")
MAX_REFERENCES = 8
FOLDS = 5
POOLED, CLASS_MEAN, CLASS = "pooled", "mean of classes", "class"


def baselines(data: Data, real: Sequence[Example] = ()) -> dict[str, np.ndarray]:
    """Each baseline's scores, higher being better. AE and AVE need `real` clips, or clean ones in the data."""
    values = {name: np.array([rule(one.motion) for one in data.examples], float) for name, rule in RULES.items()}
    if real := real or [example for example in data.examples if example.fault == CLEAN]:
        values |= dict(zip(AGAINST_REAL, np.transpose([_against(one, real) for one in data.examples]), strict=True))
    scores = {name: -value for name, value in values.items()}
    return scores | _linear_fits(np.column_stack(list(values.values())), data)


def evaluate(scores: Mapping[str, np.ndarray], data: Data, resamples: int = 200, seed: int = 0) -> list[dict[str, Any]]:
    """A row for each metric and scope, with each statistic and its 95% interval's `_low` and `_high` ends."""
    errors, pairs, rng = data.errors, np.array(data.pairs, int).reshape(-1, 2), np.random.default_rng(seed)
    names, kinds = np.unique([example.kind for example in data.examples], return_inverse=True)
    groups = _groups(data)
    count = groups.max() + 1
    draws = [np.ones(count, int), *rng.multinomial(count, np.full(count, 1 / count), resamples)]
    found: dict[tuple[str, str, str | None], list[Figures]] = defaultdict(list)
    for times in draws:
        clips = np.repeat(np.arange(len(errors)), times[groups])
        drawn = np.repeat(pairs, times[groups[pairs[:, 0]]], axis=0)
        for metric, values in scores.items():
            found[metric, POOLED, None].append(_agreement(values, errors, clips, drawn))
            if len(names) > 1:
                by_class = [
                    _agreement(values, errors, clips[kinds[clips] == kind], drawn[kinds[drawn[:, 0]] == kind])
                    for kind in range(len(names))
                ]
                defined = {name: _defined(by_class, name) for name in STATISTICS}
                means = {name: float(np.mean(some)) if some else None for name, some in defined.items()}
                found[metric, CLASS_MEAN, None].append(means)
                for name, figures in zip(names, by_class, strict=True):
                    found[metric, CLASS, str(name)].append(figures)
    return [{"metric": key[0], "scope": key[1], "class": key[2]} | _with_intervals(*found[key]) for key in found]


def evaluation_cells(rows: Sequence[dict[str, Any]]) -> list[list[str]]:
    def cell(row: dict[str, Any], name: str) -> str:
        form = ".2%" if name == "accuracy" else ".3f"
        value, low, high = (row[name + end] for end in ("", "_low", "_high"))
        return "-" if value is None else f"{value:{form}}" + ("" if low is None else f" [{low:{form}}, {high:{form}}]")

    def title(row: dict[str, Any]) -> str:
        return f"{row['metric']}, {row['scope']} {row['class'] or ''}".strip()

    lines = [[title(row), *(cell(row, name) for name in STATISTICS)] for row in rows]
    return [["Metric", "Accuracy", "PLCC", "SROCC", "KROCC"], *lines]


def _agreement(scores: np.ndarray, errors: np.ndarray, clips: np.ndarray, pairs: np.ndarray) -> Figures:
    return agreement(scores[clips], errors[clips], scores[pairs])


def _defined(figures: Sequence[Figures], name: str) -> list[float]:
    return [value for one in figures if (value := one[name]) is not None]


def _with_intervals(whole: Figures, *resampled: Figures) -> Figures:
    row: Figures = {}
    for name in STATISTICS:
        values = _defined(resampled, name)
        low, high = np.quantile(values, [0.025, 0.975]).tolist() if len(values) > 1 else (None, None)
        row |= {name: whole[name], f"{name}_low": low, f"{name}_high": high}
    return row


def _groups(data: Data) -> np.ndarray:
    return np.unique([example.group for example in data.examples], return_inverse=True)[1]


def _against(example: Example, real: Sequence[Example]) -> tuple[float, ...]:
    """Against real clips of its class, or of any if it has none; never against its own group."""
    others = [one for one in real if one.group != example.group]
    chosen = [one.motion for one in ([one for one in others if one.kind == example.kind] or others)[:MAX_REFERENCES]]
    if not chosen:
        return (np.nan,) * len(AGAINST_REAL)
    return *rules.average_error(example.motion, chosen), *rules.average_variance_error(example.motion, chosen)


def _linear_fits(values: np.ndarray, data: Data) -> dict[str, np.ndarray]:
    """Least squares on the errors: fitted to the other groups, and, as the most that a line can do, to all of them."""
    labels, folds = -data.errors, _groups(data) % FOLDS
    known = np.isfinite(labels)
    if len(set(folds[known])) < 2:
        return {}
    masked = np.ma.masked_invalid(values)
    inputs = np.column_stack([(masked - masked.mean(axis=0)).filled(0), np.ones(len(labels))])

    def fitted(rows: np.ndarray) -> np.ndarray:
        return inputs @ np.linalg.lstsq(inputs[rows], labels[rows])[0]

    held_out = np.choose(folds, [fitted(known & (folds != fold)) for fold in range(FOLDS)])
    return {"Linear fit (cross-validated)": held_out, "Linear fit (to these labels)": fitted(known)}
