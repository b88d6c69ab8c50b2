import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from surefoot.cli.app import app
from surefoot.metrics import faults, score, scoring_job
from surefoot.metrics.blame import blame
from surefoot.metrics.corrector.correction import VERSION
from surefoot.metrics.jobs.journal import Journal
from surefoot.metrics.report import page
from surefoot.metrics.report.page import real_capture, write_report
from surefoot.metrics.scoring import COLUMNS, row_of

from ..view.test_player import blue, legend, orange, pixels
from .poses import SHORT, WALK, corrupted, moving

MARKUP = "</script><img src=x onerror=\"document.title='ran'\">&amp;"


@pytest.fixture
def show(tab, tmp_path):
    def show(shown, more=(), **options):
        write_report(tmp_path / "report.html", [*(row for row, _, _ in shown), *more], shown, **options)
        tab.goto((tmp_path / "report.html").as_uri())

    return show


def simulated(name, clip, performance):
    """What a perfect corrector would give for a corrupted copy of `performance`."""
    stretches, error = blame(clip, performance, ()), np.linalg.norm(clip.positions - performance.positions, axis=-1)
    words = {"blame": tuple(map(str, stretches)), "faults": tuple(stretch.kind for stretch in stretches)}
    result = replace(score(clip), physical_error_mm=1000 * error.mean(), corrector_version=VERSION, method="search")
    return row_of(name, "0", replace(result, **words)), clip, performance


def column(tab, index):
    return tab.locator(f"tbody td:nth-child({index})").all_text_contents()


def names(tab):
    return tab.locator("tbody button").all_text_contents()


def marked(picture):
    """The rows of the red rings' pixels."""
    return np.nonzero((picture[..., 0] > 190) & (picture[..., 1] < 40) & (picture[..., 3] == 255))[0]


def test_every_measure_has_its_meaning_unit_direction_and_real_range(tab, show):
    shown = simulated("walk", WALK, WALK)
    show([shown])
    real = real_capture(shown[0])
    for one in (one for one in COLUMNS if one.kind == "measure" and one.name in real):
        card = tab.locator("#distributions figure", has=tab.get_by_text(one.title, exact=True)).inner_text()
        assert one.unit and one.unit in card and one.meaning in card
        assert one.higher_is_better is None or ("Higher" if one.higher_is_better else "Lower") + " is better" in card
        assert float(card.partition("Real capture: ")[2].split()[-1]) == pytest.approx(real[one.name]["high"], abs=0.5)
    assert all(one.meaning in tab.inner_text("#flags") for one in COLUMNS if one.name in ("static", "needs_support"))


def test_real_capture_was_measured_with_this_scorer_and_corrector_and_is_not_claimed_for_others():
    row = simulated("walk", SHORT, SHORT)[0]
    assert {"score", "physical_error_mm", "jerk"} <= real_capture(row).keys(), "run recipes.real_capture"
    assert not {"score", "physical_error_mm"} & real_capture(row | {"scorer_version": "", "method": "policy"}).keys()


def test_ten_thousand_rows_sort_filter_and_turn(tab, show):
    base = score(SHORT)
    errors = np.random.default_rng(0).permutation(10_000)
    scores = (replace(base, score=100 - error / 100, physical_error_mm=error) for error in errors.astype(float))
    rows = [row_of(f"clip{index}.npy", "0", result) for index, result in enumerate(scores)]
    show([], [*rows, row_of("broken.npy", None, ValueError("frame 3 holds NaN"))])
    assert column(tab, 4) == [f"{error}.0" for error in range(9999, 9899, -1)]
    assert "median: 4999.5" in tab.inner_text("#distributions")
    tab.click("th:nth-child(4)")
    tab.get_by_role("button", name="Next").last.click()
    assert column(tab, 4) == [f"{error}.0" for error in range(100, 200)]
    tab.fill("#filter", "nan")
    assert column(tab, 1) == ["broken.npyframe 3 holds NaN"]
    assert tab.inner_text("#problem") == "Not scored: frame 3 holds NaN"


@pytest.fixture
def hundred(tmp_path, monkeypatch):
    """One file of clips that slide ever faster, and are told apart by their lengths."""
    monkeypatch.chdir(tmp_path)
    clips = [corrupted(faults.sliding, index / 50, WALK.resample(20)).positions for index in range(100)]
    lengths = 8 + np.arange(100) % 30
    np.savez("my clips.npz", motion=np.stack(clips), lengths=lengths)
    return (lengths - 1) / 20


def run(*arguments):
    result = CliRunner().invoke(app, [*arguments], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_any_row_of_a_hundred_plays(tab, hundred):
    run("score", "my clips.npz", "--report", "a.html", "--threads", "1")
    tab.goto(Path("a.html").absolute().as_uri())
    for place in (29, 99):
        tab.locator("tbody button").nth(place).click()
        assert tab.inner_text("#chosen") == names(tab)[place]
        assert tab.evaluate("player.duration") == pytest.approx(hundred[int(names(tab)[place].split()[-1])])
        tab.wait_for_function("() => player.time > 0")


def test_of_too_many_the_worst_by_each_column_play_and_the_rest_say_how(tab, hundred, monkeypatch):
    monkeypatch.setattr(page, "WORST_SHOWN", 12)
    run("score", "my clips.npz", "--report", "a.html", "--threads", "1")
    tab.goto(Path("a.html").absolute().as_uri())
    for title in ("Jerk (m/s³)", "PFC", "Float (mm)", "Score"):
        tab.select_option("#order", label=title)
        assert tab.locator("#player figure").is_visible()
    tab.locator("tbody button").nth(50).click()
    assert tab.locator("#player figure").is_hidden()
    (row,) = run(*shlex.split(tab.inner_text("#commands").splitlines()[1])[1:], "--json").splitlines()
    assert f"my clips.npz: {json.loads(row)['clip']}" == tab.inner_text("#chosen")


def test_a_resumed_job_has_its_corrections_without_simulating_again(tmp_path, monkeypatch):
    def corrections():
        settings = {"effort": "fast", "method": "search", "tracker": None, "seed": 0}
        job = scoring_job.ScoringJob(settings, journal=Journal(tmp_path / "progress"), shown=1)
        job.run([tmp_path / "a.npz"])
        monkeypatch.setattr(scoring_job, "correct", lambda clips, **_: clips and pytest.fail("simulated again"))
        return [corrected.positions.tobytes() for _, _, corrected in job.worst()]

    SHORT.save(tmp_path / "a.npz")
    (first,) = corrections()
    assert corrections() == [first]


def test_a_report_of_no_good_clip_says_why(tab, show):
    show([], [row_of("broken.npy", None, ValueError("frame 3 holds NaN"))])
    assert (tab.inner_text("#chosen"), tab.inner_text("#problem")) == ("broken.npy", "Not scored: frame 3 holds NaN")


def test_the_chosen_column_decides_which_clip_is_worst(tab, show):
    still = moving(lowest=0.015)
    far = simulated("far", still, still.with_positions(still.positions + np.array([0.5, 0, 0])))
    show([simulated("shaky", corrupted(faults.jitter, 0.03), WALK), far])
    assert (tab.inner_text("#chosen"), names(tab)) == ("far", ["far", "shaky"])
    tab.select_option("#order", label="Score")
    assert (tab.inner_text("#chosen"), names(tab)) == ("shaky", ["shaky", "far"])
    tab.click("th:nth-child(4)")
    assert tab.inner_text("#chosen") == "far"


def test_clips_are_filtered_by_fault_and_flag_with_no_simulation(tab, show):
    still = moving(lowest=0.015, floor=0.0)
    clips = {"slides": corrupted(faults.sliding, 0.5), "floats": corrupted(faults.floating, 0.15), "walks": WALK}
    clips |= {"sinks": corrupted(faults.sinking, 0.1, still), "stands": still}
    shown = [(row_of(name, "0", score(clip)), clip, None) for name, clip in clips.items()]
    show(shown, [row_of("unplayed", "0", score(corrupted(faults.sliding, 0.7)))])
    wanted = {"Foot sliding": ["unplayed", "slides"], "Floating": ["floats"], "Ground penetration": ["sinks"]}
    for tag, found in (wanted | {"Static": ["sinks", "stands"]}).items():  # a frozen pose, wherever it drifts
        tab.select_option("#fault", label=f"{tag} ({len(found)})")
        assert (names(tab), tab.inner_text("#chosen")) == (found, found[0])


def test_a_click_on_a_long_clips_blame_goes_there_on_the_clips_clock_and_marks_the_joints(tab, show):
    times = np.arange(1201)[:, None, None] / 20
    still = moving(lowest=0.015, floor=0.0).with_positions(np.repeat(moving(lowest=0.015).positions[:1], 1201, 0))
    lift = sum(peak * np.exp(-(((times - middle) / 0.6) ** 2)) for middle, peak in ((50, 0.3), (25, -0.12)))
    show([simulated("long", still.with_positions(still.positions + lift * (0, 0, 1)), still)])
    for button, words in zip(tab.locator("#blame button").all(), ("floats 30 cm", "feet sink 10 cm"), strict=True):
        button.click()
        start, _, end, *_ = button.inner_text().split()
        assert words in button.inner_text() and abs(float(start) - (49.5 if "floats" in words else 24.6)) < 0.15
        clock, _, whole, _ = tab.inner_text("output").split()
        assert float(start) - 0.05 <= float(clock) <= float(end) + 0.05 and whole == "60.00"
        assert "of the clip's 60.0 s" in tab.inner_text("#excerpt")
        picture = pixels(tab)
        assert marked(picture).min() > np.nonzero(blue(picture))[0].mean()  # at the feet, and nowhere higher
        tab.get_by_label("Time").fill("0")
        assert marked(pixels(tab)).size == 0


def test_the_clip_and_the_simulated_body_keep_their_colours_in_every_view(tab, show):
    show([simulated("slide", corrupted(faults.sliding, 0.5), WALK)])
    tab.get_by_label("Time").fill("60")
    colours, clip, beside = legend(tab), pixels(tab), pixels(tab, index=1)
    assert list(colours) == ["The clip", "The simulated body"]
    assert blue(clip).sum() > 3000 > orange(clip).sum() and orange(beside).sum() > 3000
    tab.get_by_label("Overlay").check()
    assert legend(tab) == colours and blue(pixels(tab)).sum() > 3000


def test_names_stay_text_and_a_narrow_window_needs_no_sideways_scroll(tab, show):
    tab.set_viewport_size({"width": 360, "height": 700})
    show(
        [
            simulated(
                MARKUP.replace("/", "") * 3,
                replace(corrupted(faults.floating, 0.2), prompt=MARKUP, notes=(MARKUP,)),
                WALK,
            )
        ],
        title=MARKUP,
    )
    assert (tab.title(), tab.locator("img").count()) == (MARKUP, 0)
    assert tab.inner_text("#chosen") == names(tab)[0] == MARKUP.replace("/", "") * 3
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
