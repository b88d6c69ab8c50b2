from dataclasses import replace

import numpy as np

from surefoot.metrics import faults, score
from surefoot.metrics.report.page import write_report
from surefoot.metrics.scoring import row_of

from .poses import WALK

MARKUP = "</script><img src=x onerror=\"document.title='ran'\">&amp;"


def column(tab, index):
    return tab.locator(f"tbody td:nth-child({index})").all_text_contents()


def test_ten_thousand_rows_sort_filter_and_turn(tab, tmp_path):
    base = score(WALK)
    errors = np.random.default_rng(0).permutation(10_000)
    scores = (replace(base, score=100 - error / 100, physical_error_mm=error) for error in errors.astype(float))
    rows = [row_of(f"clip{index}.npy", "0", result) for index, result in enumerate(scores)]
    rows.append(row_of("broken.npy", None, ValueError("frame 3 holds NaN")))
    write_report(tmp_path / "report.html", rows, [])
    tab.goto((tmp_path / "report.html").as_uri())
    assert column(tab, 4) == [f"{error}.0" for error in range(9999, 9899, -1)]
    assert "median 4999.5" in tab.inner_text("#distributions")
    tab.click("th:nth-child(4)", click_count=2)
    tab.click("#next")
    assert column(tab, 4) == [f"{error}.0" for error in range(100, 200)]
    tab.fill("#filter", "nan")
    assert column(tab, 1) == ["broken.npyframe 3 holds NaN"]


def test_the_worst_clips_play_beside_their_corrections_and_names_stay_text(tab, tmp_path):
    clips = [replace(faults.floating(WALK, 0.2, np.random.default_rng(0)), prompt=MARKUP), WALK.excerpt(0, 1)]
    scores = [replace(score(clip), physical_error_mm=9.0 - i, blame=(f"fault {i}",)) for i, clip in enumerate(clips)]
    rows = [row_of(f"{i}{MARKUP}", "0", result) for i, result in enumerate(scores)]
    write_report(tmp_path / "report.html", rows, zip(rows, clips, (WALK, clips[1]), strict=True), MARKUP)
    tab.goto((tmp_path / "report.html").as_uri())
    tab.wait_for_function("() => player.time > 0")
    assert tab.locator("#player figure canvas").count() == 2
    assert tab.locator("#player .timeline canvas").is_visible()
    assert (tab.title(), tab.locator("img").count()) == (MARKUP, 0)
    assert column(tab, 1)[0] == f"0{MARKUP}{MARKUP}fault 0"
    tab.locator("tbody button").nth(1).click()
    assert (tab.inner_text("#blame"), tab.evaluate("player.duration")) == ("fault 1", 1)
