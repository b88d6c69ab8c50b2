import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from surefoot.metrics import Score, correct, score
from surefoot.metrics.report import tables
from surefoot.metrics.report.comparison import comparison_cells, summarise
from surefoot.metrics.scoring import COLUMNS, row_of

from .poses import SHORT, WALK, moving


def rows(name, values, **more):
    return [row_of("a", "0", Score(**{name: value}, **more)) for value in values]


def test_a_list_gives_a_list_and_nothing_is_simulated_unasked():
    walk, glide = score([WALK, moving((1, 0, 0))])
    assert walk == score(WALK)
    assert (walk.physical_error_mm, walk.fell, walk.static, walk.prompt) == (None, None, False, WALK.prompt)
    assert glide.skating_ratio == 1 > walk.skating_ratio
    assert score([]) == []
    with pytest.raises(ValueError, match="not ndarray"):
        score(WALK.positions)


def test_the_physical_error_is_the_correctors():
    result, fix = score(SHORT, simulate=True, effort="fast", seed=3), correct(SHORT, 3, "fast")
    assert (result.physical_error_mm, result.fell, result.corrector_version) == (fix.error_mm, fix.fell, fix.version)


def test_a_floor_far_from_the_feet_is_noted():
    assert "rest at -0.90 m" in score(moving(lowest=-0.885)).notes[-1]
    assert score(moving(lowest=-0.885, floor=-0.9)).notes == score(WALK).notes == ()


def test_json_has_null_for_what_is_undefined():
    line = tables.as_json_lines(rows("jerk", [float("nan")]))
    assert json.loads(line)["jerk"] is None


def test_every_column_is_documented():
    manual = (Path(__file__).parents[2] / "docs/scoring.md").read_text("utf-8")
    assert [column.name for column in COLUMNS if f"`{column.name}`" not in manual] == []


def test_an_interval_is_that_of_the_mean():
    values = np.random.default_rng(0).normal(50, 10, 400)
    summary = summarise("a", rows("jerk", values))
    half = 1.96 * values.std() / 20
    ends = (summary["jerk_low"], summary["jerk_high"])
    assert ends == pytest.approx(
        (values.mean() - half, values.mean() + half), abs=0.1
    )  # three times a quantile's noise
    assert summary == summarise("a", rows("jerk", values[::-1]))


def test_flagged_clips_are_counted_and_may_be_left_out_of_the_means():
    both = [*rows("jerk", [0.0], static=True), *rows("jerk", [8.0], static=False), row_of("b", None, ValueError("bad"))]
    assert (summarise("a", both)["jerk"], summarise("a", both)["unscored"]) == (4, 1)
    assert comparison_cells([summarise("a", both, skip_flagged=True)])[1] == ["a", "1", "8", "50%"]


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "-2+3", " +x", "\t=1"])
def test_a_csv_cell_is_no_formula(text):
    written = tables.as_csv([{"prompt": text, "other": 'a,"b"\nc', "number": -1.5}])
    assert list(csv.reader(io.StringIO(written)))[1] == [f"'{text}", 'a,"b"\nc', "-1.5"]


def test_names_stay_text_in_latex_markdown_and_a_terminal():
    cells = [["Set", "m/s³"], ["[a_b] 5% & \\input{x}$#~^|\n\x1b", "3%"]]
    assert tables.as_latex(cells).splitlines()[2:5] == [
        r"Set & m/s$^3$ \\",
        r"\hline",
        r"{[}a\_b] 5\% \& \textbackslash{}input\{x\}\$\#\textasciitilde{}\textasciicircum{}\textbar{}   & 3\% \\",
    ]
    assert tables.as_markdown(cells).splitlines()[2] == r"| \[a\_b\] 5% \& \\input{x}\$#\~^\|   | 3% |"
    assert "\x1b" not in tables.as_text(cells)
