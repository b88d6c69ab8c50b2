"""Seconds to open a report of 10,000 clips in chromium, until its worst clip plays, and to sort and search it.

python benchmarks/report.py [CLIPS]

The report is of the heaviest kind: simulated, with every clip that plays at its longest. Its numbers are one walk's,
spread at random. The peer is the same numbers as one plain HTML table.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from surefoot.metrics import faults, score
from surefoot.metrics.report.exhibits import LONGEST_SHOWN, RATE
from surefoot.metrics.report.page import WORST_SHOWN, write_report
from surefoot.metrics.report.tables import score_cells
from surefoot.metrics.scoring import COLUMNS, row_of, worst_first
from surefoot.motion.builtin import builtin_walk

DRAWN = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def write_pages(folder: Path, count: int) -> None:
    rng, walk = np.random.default_rng(0), builtin_walk(20).excerpt(0, LONGEST_SHOWN).resample(RATE)
    clip = faults.floating(walk, 0.2, rng)
    base = replace(score(clip), physical_error_mm=40.0, blame=("9.0 to 13.0 s: the body floats 20 cm above the floor",))
    names = [column.name for column in COLUMNS if column.kind == "measure" and getattr(base, column.name) is not None]
    scores = (replace(base, **{name: getattr(base, name) * rng.random() for name in names}) for _ in range(count))
    rows = [row_of(f"samples/{index:06}.npy", "0", result) for index, result in enumerate(scores)]
    write_report(folder / "report.html", rows, [(rows[index], clip, walk) for index in worst_first(rows)[:WORST_SHOWN]])
    lines = "".join(f"<tr><td>{'<td>'.join(line)}" for line in score_cells(rows))
    (folder / "table.html").write_text(f"<!doctype html><table>{lines}</table>", "utf-8")


def timed(tab: Page, act: Callable[[], object]) -> tuple[float, float]:
    """The time that passes, and the processor time of the tab's process, which other programs do not lengthen."""
    tools = tab.context.new_cdp_session(tab)
    tools.send("Performance.enable")

    def clocks() -> np.ndarray:
        metrics = {metric["name"]: metric["value"] for metric in tools.send("Performance.getMetrics")["metrics"]}
        return np.array([time.perf_counter(), metrics["ProcessTime"]])

    start = clocks()
    act()
    tab.evaluate(DRAWN)
    return tuple(clocks() - start)


def measure(browser: Browser, folder: Path) -> dict[str, tuple[float, float]]:
    with browser.new_page() as tab:
        seconds = {"plain table": timed(tab, lambda: tab.goto((folder / "table.html").as_uri()))}
    with browser.new_page() as tab:
        seconds["open"] = timed(tab, lambda: tab.goto((folder / "report.html").as_uri()))
        if not tab.evaluate("player.playing && player.duration"):
            raise SystemExit("The report's worst clip does not play.")
        seconds["sort"] = timed(tab, lambda: tab.select_option("#order", label="PFC"))
        seconds["search"] = timed(tab, lambda: tab.fill("#filter", "77"))
    return seconds


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        write_pages(folder := Path(name), count)
        with playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser:
            rounds = [measure(browser, folder) for _ in range(3)]
        print(f"{count:,} clips, {(folder / 'report.html').stat().st_size / 1e6:.0f} MB; medians of {len(rounds)}")
    medians = {step: np.median([seconds[step] for seconds in rounds], axis=0) for step in rounds[0]}
    for step, (passed, busy) in medians.items():
        share = busy / medians["plain table"][1]
        print(f"{step:12} {passed:5.2f} s, {busy:5.2f} s of processor time: {share:4.2f} x the plain table's")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
