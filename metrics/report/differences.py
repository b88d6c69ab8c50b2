"""Is the first set better than each of the others? The tests of a comparison, as records, a table and words."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..blame import FAULTS
from ..columns import Column, Row
from . import significance
from .comparison import MARKS, Summary, heading_of, is_ranked, title_of, with_interval
from .significance import FEWEST_PAIRS, LEVEL, Difference

LESS_MOVEMENT = 0.85  # of the loser's
Groups = dict[str, list[Row]]


@dataclass
class Contrast:
    """The first set against another, over all their clips or those of one class."""

    first: Summary
    other: Summary
    groups: list[Groups]  # the clips that are tested, of each
    is_paired: bool
    results: dict[Column, Difference] = field(default_factory=dict)
    corrected: dict[Column, float] = field(default_factory=dict)

    @classmethod
    def between(cls, first: Summary, other: Summary, rows: Sequence[Sequence[Row]], seed: int) -> "Contrast":
        """Paired if they share at least half of the smaller one's prompts. With only one prompt, names count."""
        groups: list[Groups] = [defaultdict(list), defaultdict(list)]
        one_prompt = len({row["group"] for own in rows for row in own}) == 1
        for side, own in enumerate(rows):
            for row in own:
                groups[side][row["name" if one_prompt else "group"]].append(row)
        is_paired = len(groups[0].keys() & groups[1].keys()) >= max(2, min(map(len, groups)) / 2)
        return cls(
            first, other, significance.balanced(groups[0], groups[1], is_paired, np.random.default_rng(seed)), is_paired
        )

    def test(self, column: Column, seed: int, resamples: int, groups: Sequence[Groups] = ()) -> Difference | None:
        ours, theirs = (_values(own, column.name) for own in groups or self.groups)
        if not (ours.keys() & theirs.keys() if self.is_paired else ours and theirs):
            return None
        test = significance.paired if self.is_paired else significance.unpaired
        return test(ours, theirs, np.random.default_rng(seed), resamples)

    def verdict(self, column: Column) -> str | None:
        """Of the other set, where the difference is significant."""
        if self.corrected.get(column, 1) > LEVEL:
            return None
        return "worse" if (self.results[column].difference > 0) == column.higher_is_better else "better"

    def win_rate(self, column: Column) -> float | None:
        above = self.results[column].above
        return (above if column.higher_is_better else 1 - above) if is_ranked(column) else None


@dataclass(frozen=True)
class Comparison:
    summaries: list[Summary]  # of each set, and then of each set's part of each class
    columns: Sequence[Column]
    contrasts: list[Contrast]
    notes: list[str]  # on how it was made


def _values(groups: Groups, name: str) -> dict[str, list[float]]:
    values = {key: [float(row[name]) for row in rows if row.get(name) is not None] for key, rows in groups.items()}
    return {key: own for key, own in values.items() if own}


def run_tests(contrasts: Sequence[Contrast], columns: Sequence[Column], seed: int) -> None:
    """Every ranked column of every contrast is one family, corrected together."""
    resamples = max(significance.RESAMPLES, 200 * len(contrasts) * len(columns))  # or no corrected p could be small
    for contrast in contrasts:
        results = {column: contrast.test(column, seed, resamples) for column in columns}
        contrast.results = {column: result for column, result in results.items() if result}
    family = [
        (contrast, column, result.p)
        for contrast in contrasts
        for column, result in contrast.results.items()
        if is_ranked(column) and result.p is not None
    ]
    for (contrast, column, _), p in zip(family, significance.holm([p for _, _, p in family]), strict=True):
        contrast.corrected[column] = p


def record_of(contrast: Contrast | None, columns: Sequence[Column]) -> Summary:
    """What a contrast adds to the other set's summary. With none, the same keys."""
    record: Summary = {
        "compared_with": contrast and contrast.first["name"],
        "paired": contrast and contrast.is_paired,
        "prompts": contrast and len(contrast.groups[1]),
    }
    for column in columns:
        values = [None] * 7
        if contrast and (result := contrast.results.get(column)):
            p = result.p if is_ranked(column) else None
            values = [
                *result[:3],
                p,
                contrast.corrected.get(column),
                contrast.win_rate(column),
                contrast.verdict(column),
            ]
        ends = "difference", "difference_low", "difference_high", "p", "p_holm", "win_rate", "verdict"
        record |= {f"{column.name}_{end}": value for end, value in zip(ends, values, strict=True)}
    return record


def difference_cells(contrasts: Sequence[Contrast]) -> list[list[str]]:
    name = contrasts[0].first["name"]
    cells = [[f"{name} against", "Column", f"Median: {name}", "Median: other", "Difference", "Wins", "p (Holm)"]]
    for contrast in contrasts:
        for column, result in contrast.results.items():
            medians = (own.get(f"{column.name}_median") for own in (contrast.first, contrast.other))
            wins, p = contrast.win_rate(column), contrast.corrected.get(column)
            line = [title_of(contrast.other), heading_of(column)]
            line += [with_interval(column, median, None, None) for median in medians]
            line += [with_interval(column, *result[:3], sign="+"), "-" if wins is None else f"{wins:.0%}"]
            cells.append([*line, "-" if p is None else _p(p) + MARKS.get(contrast.verdict(column) or "", "")])
    return cells


def _p(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def legend(contrasts: Sequence[Contrast]) -> str:
    tests, name = sum(len(contrast.corrected) for contrast in contrasts), contrasts[0].first["name"]
    marks = f"{MARKS['worse']} Worse, {MARKS['better']} better than {name}"
    return (
        f"{marks}: permutation test, p < {LEVEL:g} after Holm's correction for {tests} comparison{'s' * (tests != 1)}."
    )


def findings(contrast: Contrast, seed: int) -> list[str]:
    """In words: what was tested, who wins where, and what should make one doubt it."""
    ours, theirs = contrast.first["name"], contrast.other["name"]
    prompts, clips = [len(own) for own in contrast.groups], [sum(map(len, own.values())) for own in contrast.groups]
    how = f"paired on {prompts[0]:,}" if contrast.is_paired else f"not paired, with {prompts[0]:,} and {prompts[1]:,}"
    lines = [f"{ours} against {title_of(contrast.other)}, {how} prompts or names."]
    if left := contrast.first["clips"] + contrast.other["clips"] - sum(clips):
        lines[0] += f" Clips with no counterpart, left out of the tests: {left:,}."
    if not contrast.is_paired:
        lines[0] += " A difference may be that of the prompts."
    for side, (winner, verdict) in enumerate(((ours, "worse"), (theirs, "better"))):
        if won := [column for column in contrast.results if contrast.verdict(column) == verdict]:
            lines.append(f"{winner} is significantly better in {', '.join(column.title for column in won)}.")
            lines += _on_movement(contrast, side, won, seed) + _on_faults(contrast, side)
    if len(lines) == 1:
        few = f" With fewer than {FEWEST_PAIRS} prompts a test can hardly tell, however many clips each has."
        lines.append("No difference is significant." + few * (min(prompts) < FEWEST_PAIRS))
        for side, sign in enumerate((1, -1)):
            ranked = [column for column in contrast.results if is_ranked(column)][:1]
            if ranked and sign * ((contrast.win_rate(ranked[0]) or 0) - 0.5) > 0:
                lines += _on_movement(contrast, side, ranked, seed)
    return lines


def _on_movement(contrast: Contrast, side: int, won: list[Column], seed: int) -> list[str]:
    """Whether the winner moves less, and whether it still wins on the clips that move alike."""
    speeds = [{key: np.mean(own) for key, own in _values(groups, "movement").items()} for groups in contrast.groups]
    means = [float(np.mean(list(own.values()))) for own in speeds]
    if not means[side] < LESS_MOVEMENT * means[1 - side]:
        return []
    winner = (contrast.first, contrast.other)[side]["name"]
    less, more = means[side], means[1 - side]
    fact = f"{winner} moves {1 - less / more:.0%} less ({less:.2f} against {more:.2f} m/s)"
    # The winner's calmest prompts and the loser's liveliest are left out, until the winner moves as much.
    order = [sorted(own, key=own.__getitem__, reverse=at != side) for at, own in enumerate(speeds)]
    if contrast.is_paired:
        order = [sorted(speeds[0], key=lambda key: speeds[side][key] - speeds[1 - side][key])] * 2
    for share in np.arange(1, 20) / 20:
        kept = [keys[int(share * len(keys)) :] for keys in order]
        alike = [np.mean([own[key] for key in keys]) for own, keys in zip(speeds, kept, strict=True)]
        if alike[side] >= 0.95 * alike[1 - side]:
            groups = [{key: own[key] for key in keys} for own, keys in zip(contrast.groups, kept, strict=True)]
            result = contrast.test(won[0], seed, significance.RESAMPLES, groups)
            if result and (result.p or 1) <= LEVEL and result.difference * contrast.results[won[0]].difference > 0:
                return [f"{fact}, but still wins in {won[0].title} among the clips that move alike."]
            break
    return [f"But {fact}, and standing still is physical: it may lead merely because it moves less."]


def _on_faults(contrast: Contrast, side: int) -> list[str]:
    """The fault that is blamed most often in the loser's clips, beyond the winner's."""
    rows = [[row for own in groups.values() for row in own] for groups in contrast.groups]
    counts = [Counter(fault for row in own for fault in set(row["faults"])) for own in rows]
    excess = {
        fault: count / len(rows[1 - side]) - counts[side][fault] / len(rows[side])
        for fault, count in counts[1 - side].items()
    }
    if not excess or excess[fault := max(sorted(excess), key=excess.__getitem__)] <= 0:
        return []
    shares = [f"{counts[at][fault]:,} of {len(rows[at]):,}" for at in (1 - side, side)]
    loser = (contrast.other, contrast.first)[side]["name"]
    return [f"The fault that sets {loser} apart is {FAULTS[fault]!r}: in {shares[0]} clips, against {shares[1]}."]
