"""A clip's metrics. Each column is declared here alone: the table, CSV, JSON, comparison and report follow."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, TypeAlias, overload

from ..motion import Motion
from ..motion.body.joints import Array
from . import rules
from .blame import Stretch, with_anatomy, worst_stretches
from .columns import Column, Row, fact, flag, measure, part, plain
from .flags import is_static, needs_support
from .jobs.provenance import provenance
from .jobs.workers import reason
from .physical_error import Correction, EffortName, Method, Tracker, correct
from .scorer import weights_file

if TYPE_CHECKING:
    from .scorer.module import Scorer

ScorerSource: TypeAlias = "Scorer | str | os.PathLike[str] | None"
FAR_FLOOR = 0.1  # m


@dataclass(frozen=True, kw_only=True)
class Score:
    """How physical a clip is. What was not measured, or is undefined for this clip, is None."""

    score: float = measure(
        "Score",
        "How physical the clip looks to a network that learned from simulations, from 0 to 100",
        "points",
        higher_is_better=True,
    )
    predicted_error_mm: float | None = measure(
        "Predicted (mm)", "The physical error that the network expects, with no simulation", "mm"
    )
    physical_error_mm: float | None = measure(
        "Error (mm)", "The mean distance between the clip's joints and a simulated body's that follows it (MPJPE)", "mm"
    )
    penetration_mm: float = measure(
        "Penetrate (mm)", "How deep the lowest joint is under the file's floor, on average", "mm", fault="sinking"
    )
    floating_mm: float = measure(
        "Float (mm)", "How high the lowest joint is over the file's floor, on average", "mm", fault="floating"
    )
    skating_mm: float = measure(
        "Skate (mm)", "How far the lowest joint slides while it is on the file's floor", "mm a frame", digits=2
    )
    skating_ratio: float = measure(
        "Skate ratio",
        "How often a toe slides fast along the file's floor",
        "share of frames",
        digits=3,
        fault="sliding",
    )
    pfc: float | None = measure(
        "PFC", "Physical foot contact: how much the body accelerates with no foot planted", "no unit", digits=2
    )
    jerk: float | None = measure(
        "Jerk (m/s³)", "How abruptly the joints' acceleration changes, on average", "m/s³", digits=0, fault="jitter"
    )
    fell: bool | None = flag("Fell", "The simulated body fell while following the clip")
    static: bool = flag("Static", "The clip hardly moves, so a low error says little")
    needs_support: bool = flag("Needs support", "The clip seems to rest on something absent, such as a chair")
    fell_at: float | None = fact()
    falls: tuple[tuple[float, float], ...] = fact(())
    supports: tuple[str, ...] | None = fact()
    blame: tuple[str, ...] = fact(())
    seconds: float = fact()
    fps: float = fact()
    prompt: str | None = fact()
    notes: tuple[str, ...] = fact(())
    score_by_second: tuple[float, ...] = fact(())
    scorer_version: str = fact()
    corrector_version: int | None = fact()
    method: str | None = fact()
    effort: str | None = fact()
    seed: int | None = fact()
    tracker_version: str | None = fact()
    faults: tuple[str, ...] = fact(())
    physics_score: float | None = part("Physics")
    contact_score: float | None = part("Contact")
    anatomy_score: float | None = part("Anatomy")
    smoothness_score: float | None = part("Smoothness")
    style_score: float | None = part("Style")
    correction: Correction | None = field(default=None, repr=False, compare=False)
    curve: Array | None = field(default=None, repr=False, compare=False)
    """The score of each frame."""
    costs_mm: Mapping[str, Array] = field(default_factory=dict, repr=False, compare=False)
    """What each part of the score costs, as (frames, 22)."""

    def as_dict(self) -> dict[str, Any]:
        """Every column, as plain JSON data with no NaN."""
        return {column.name: plain(getattr(self, column.name)) for column in COLUMNS}


COLUMNS = tuple(Column(item.name, **item.metadata) for item in fields(Score) if item.metadata)


@overload
def score(
    motion: Motion,
    simulate: bool = ...,
    effort: EffortName = ...,
    seed: int = ...,
    *,
    method: Method = ...,
    tracker: Tracker = ...,
    supports: bool = ...,
    threads: int | None = ...,
    scorer: ScorerSource = ...,
) -> Score: ...
@overload
def score(
    motion: Sequence[Motion],
    simulate: bool = ...,
    effort: EffortName = ...,
    seed: int = ...,
    *,
    method: Method = ...,
    tracker: Tracker = ...,
    supports: bool = ...,
    threads: int | None = ...,
    scorer: ScorerSource = ...,
) -> list[Score]: ...
def score(
    motion: Motion | Sequence[Motion],
    simulate: bool = False,
    effort: EffortName = "normal",
    seed: int = 0,
    *,
    method: Method = "search",
    tracker: Tracker = None,
    supports: bool = False,
    threads: int | None = None,
    scorer: ScorerSource = None,
) -> Score | list[Score]:
    """Measure a clip, or each of a list. `simulate` adds the physical error, by running `correct`.

    Choosing a `method` or `supports` simulates too.
    `scorer`, a `Scorer` or its file, takes the place of the shipped one.
    """
    clips: list[Any] = list(motion) if isinstance(motion, list | tuple) else [motion]
    for clip in clips:
        if not isinstance(clip, Motion):
            raise ValueError(f"score takes a Motion or a list of them, not {type(clip).__name__}. Use motion.load.")
    learned = open_scorer(scorer)
    physical: list[dict[str, Any]] = [{}] * len(clips)
    if simulate or method != "search" or tracker is not None or supports:
        corrections = correct(clips, seed, effort, method=method, tracker=tracker, supports=supports, threads=threads)
        made = provenance(method, effort, seed, tracker, supports)
        physical = [made | _physical(correction) for correction in corrections]
    version = learned.version
    scores = []
    for clip, more in zip(clips, physical, strict=True):
        columns = learned.columns(clip)
        blamed = _blamed(columns.pop("stretches"), more.get("correction"))
        scores.append(Score(**_kinematic(clip), **columns, **blamed, scorer_version=version, **more))
    return scores[0] if isinstance(motion, Motion) else scores


def open_scorer(source: ScorerSource) -> "Scorer":
    from .scorer.module import stored_scorer  # loads torch

    return stored_scorer(weights_file(source)) if isinstance(source, str | os.PathLike | None) else source


def row_of(file: str, clip: str | None, result: Score | Exception) -> Row:
    if isinstance(result, Score):
        return {"file": file, "clip": clip, "status": "ok", **result.as_dict()}
    return {"file": file, "clip": clip, "status": reason(result), **Score().as_dict()}


def shown_columns(rows: Sequence[Row]) -> list[Column]:
    """The measures and flags that any of the rows has."""
    shown = (column for column in COLUMNS if column.kind in ("measure", "flag"))
    return [column for column in shown if any(row[column.name] is not None for row in rows)]


def parts_line(row: Row) -> list[str]:
    """The parts of a row's score in words, or no line if it has none."""
    parts = [column for column in COLUMNS if column.kind == "part" and row.get(column.name) is not None]
    listed = ", ".join(f"{column.title.lower()} {row[column.name]:.0f}" for column in parts)
    return [f"The score's parts: {listed}."] if parts else []


def worst_first(rows: Sequence[Row]) -> list[int]:
    """The indices of the scored rows: the worst by each measure, then the second worst by each, and so on."""
    scored = [index for index, row in enumerate(rows) if row["score"] is not None]
    rankings = []
    for column in (column for column in COLUMNS if column.kind == "measure"):
        values = {index: rows[index][column.name] for index in scored if rows[index][column.name] is not None}
        rankings.append(sorted(values, key=values.__getitem__, reverse=not column.higher_is_better))
    return list(dict.fromkeys(index for place in zip_longest(*rankings) for index in place if index is not None))


def _kinematic(clip: Motion) -> dict[str, Any]:
    measures = (rules.penetration_mm, rules.floating_mm, rules.skating_mm, rules.skating_ratio, rules.pfc, rules.jerk)
    values = {rule.__name__: rule(clip) for rule in measures}
    values |= {"static": is_static(clip), "needs_support": needs_support(clip)}
    notes = clip.notes
    if clip.floor is None and abs(height := clip.floor_height) > FAR_FLOOR:
        notes += (f"The rule metrics take the floor at 0, but the feet rest at {height:.2f} m. floor= moves it.",)
    return values | {"seconds": clip.duration, "fps": clip.fps, "prompt": clip.prompt, "notes": notes}


def _physical(correction: Correction) -> dict[str, Any]:
    floor = correction.rig.ground.pos[2] if correction.rig.ground else 0.0
    supports = tuple(own.describe(floor) for own in sorted(correction.supports, key=lambda own: own.seconds))
    return ({"supports": supports} if supports else {}) | {
        "physical_error_mm": correction.error_mm,
        "fell": correction.fell,
        "fell_at": correction.fell_at,
        "falls": correction.falls,
        "correction": correction,
        "corrector_version": correction.version,
    }


def _blamed(measured: list[Stretch], correction: Correction | None) -> dict[str, Any]:
    stretches = measured if correction is None else with_anatomy(worst_stretches(correction), measured)
    return {"blame": tuple(map(str, stretches)), "faults": tuple(stretch.kind for stretch in stretches)}
