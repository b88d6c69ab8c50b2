"""Comparing scored sets: their summaries, over all and by class, and the tests of the first against the others."""

from collections.abc import Sequence
from dataclasses import dataclass

from .columns import Column, Row
from .report import differences
from .report.comparison import COMPARED, counted, measured_columns, summarise
from .report.differences import Comparison, Contrast
from .report.pairing import Tags, label_rows
from .report.set_columns import DISTANCES, References, movement
from .scoring_job import ScoringJob, bare


@dataclass(frozen=True)
class ScoredSet:
    name: str
    path: str
    job: ScoringJob  # which has run
    is_real: bool = False

    @property
    def scored(self) -> list[Row]:
        return counted(self.job.rows, False)


def compare_sets(
    sets: Sequence[ScoredSet], columns: Sequence[Column], tags: Tags, seed: int, skip_flagged: bool, by_class: bool
) -> Comparison:
    """With no `columns`, the summaries hold all, and those that were measured are tested."""
    label_rows([(one.path, one.scored) for one in sets], tags)
    notes = _add_columns(sets)
    rows = [row for one in sets for row in one.scored]
    shown, classes = columns or measured_columns(rows), sorted({row["class"] for row in rows} - {None})
    if by_class and not classes:
        raise ValueError("--by-class needs classes, and these clips have no prompts or subfolders. Give --tags.")
    summaries, contrasts = [], []
    for kind in [None, *classes * by_class]:
        first = None
        for one in sets:
            own = one.job.rows if kind is None else [row for row in one.scored if row["class"] == kind]
            if not own:
                continue
            summary = summarise(one.name, own, seed, skip_flagged, columns or COMPARED)
            summaries.append(summary := {"name": one.name, "class": kind} | summary if by_class else summary)
            if one.is_real or not (kept := counted(own, skip_flagged)):
                continue
            if one is next(other for other in sets if not other.is_real):
                first = summary, kept
            elif first:
                contrasts.append(Contrast.between(first[0], summary, (first[1], kept), seed))
    tested = [column for column in shown if column.kind == "measure" or column.name == "fell"]
    differences.run_tests(contrasts, tested, seed)
    for summary in summaries if contrasts else ():
        contrast = next((contrast for contrast in contrasts if contrast.other is summary), None)
        summary |= differences.record_of(contrast, tested)
        summary["findings"] = differences.findings(contrast, seed) if contrast else []
    return Comparison(summaries, shown, contrasts, notes if set(shown) & set(DISTANCES) else [])


def _add_columns(sets: Sequence[ScoredSet]) -> list[str]:
    """Reads each clip again. Real capture, if there is any, is the first set."""
    references = None
    for one in sets:
        rows, real = one.job.rows, []
        indices = [index for index, row in enumerate(rows) if row["status"] == "ok"]
        for index, motion in one.job.track(one.job.motions(indices), "Measuring", len(indices)):
            rows[index] |= movement(motion) | (references.distances(rows[index], motion) if references else {})
            real += [(rows[index], bare(motion))] if one.is_real else []
        if real:
            references = References(real, [row for other in sets[1:] for row in other.scored])
    return [references.describe()] if references else []
