import csv
import json
from pathlib import Path

import numpy as np
import pytest

from surefoot.metrics import faults
from surefoot.motion import load

from ..metrics.poses import SHORT, WALK

FAST = ("--effort", "fast", "--threads", 1)


def lines(text):
    return [json.loads(line, parse_constant=pytest.fail) for line in text.splitlines()]


@pytest.fixture
def clips(run):
    SHORT.save("good/my wälk.npz")
    WALK.excerpt(0.5, 0.8).save("good/other.npz")
    faults.gliding(SHORT, 0, np.random.default_rng(0)).save("still_ones/frozen.npz")


BAD = {
    "absent.npy": (None, "no such file"),
    "shape.npy": (np.ones((30, 7, 5)), "(30, 7, 5)"),
    "nan.npy": (WALK.positions * np.nan, "NaN"),
    **{f"{frames}.npy": (WALK.positions[:frames], "too short") for frames in (0, 1, 3)},
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_gets_one_line_and_changes_no_other_row(run, clips, name):
    values, words = BAD[name]
    if values is not None:
        np.save(name, values)
    code, out, err = run("score", name)
    assert (code, out, err.count("\n"), err.count(name)) == (1, "", 1, 1)
    assert words in err
    code, out, _ = run("score", "good", name, "--json")
    *good, bad = lines(out)
    assert (code, good) == (1, lines(run("score", "good", "--json")[1]))
    assert (bad["file"], bad["score"], bad.keys()) == (name, None, good[0].keys())
    assert words in bad["status"]


def test_a_bad_file_in_a_folder_is_no_failure_of_the_job(run, clips):
    Path("good/broken.bvh").write_text("HIERARCHY")
    code, out, err = run("score", "good", "still*/*.npz")
    assert (code, len(out.splitlines()), err.count("\n")) == (0, 4, 1)
    assert out.endswith("static\n")


def test_the_csv_and_the_json_hold_the_same_simulated_rows(run, clips):
    code, out, _ = run("score", "good", "--simulate", *FAST, "--json", "-o", "out/a.CSV", "--report", "out/a.html")
    with Path("out/a.CSV").open(encoding="utf-8", newline="") as file:
        table = [(row["file"], float(row["physical_error_mm"])) for row in csv.DictReader(file)]
    assert (code, table) == (0, [(row["file"], row["physical_error_mm"]) for row in lines(out)])
    assert Path("out/a.html").read_text("utf-8").count('"The simulated body"') == 2
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.CSV", "a.html"]


def test_outputs_are_checked_before_any_work(run, clips):
    assert "must end in" in run("score", "good", "-o", "a.xlsx")[0]
    assert "cannot write" in run("score", "good", "--report", "good/other.npz/a.html")[0]
    assert "would be overwritten" in run("correct", "good/other.npz", "-o", "./good/other.npz")[0]
    assert "would be overwritten" in run("label", "good", "-o", "good/other.npz")[0]


def test_compare_gives_a_row_to_each_folder(run, clips):
    code, out, _ = run("compare", "still_ones", "--real", "good", "--json", "-o", "table.tex")
    real, still = lines(out)
    assert (code, real["name"], real["clips"], real["static"], still["static"]) == (0, "Real capture", 2, 0, 1)
    assert real["jerk"] == pytest.approx(np.mean([row["jerk"] for row in lines(run("score", "good", "--json")[1])]))
    assert real["jerk_low"] < real["jerk"] < real["jerk_high"]
    assert "\nstill\\_ones & 1 & " in Path("table.tex").read_text("utf-8")
    assert run("compare", "good", "--format", "markdown")[1].splitlines()[2].startswith("| good | 2 |")
    assert "no such file" in run("compare", "good", "absent")[0]
    assert run("compare", "good", "--columns", "Static, jerk")[1].split()[:4] == ["Set", "Clips", "Static", "Jerk"]
    assert "no column 'jolt'" in run("compare", "good", "--columns", "jolt")[0]


@pytest.mark.parametrize("out", ["fixed.npz", "fixed.glb"])
def test_correct_writes_the_motion_whose_error_it_prints(run, clips, out):
    code, printed, _ = run("correct", "good/other.npz", "-o", out, *FAST, "--json")
    distance = 1000 * np.linalg.norm(load(out).positions - load("good/other.npz").positions, axis=-1).mean()
    assert (code, distance) == (0, pytest.approx(lines(printed)[0]["physical_error_mm"], abs=0.1))


def test_a_linked_folder_is_scored_once_and_a_loop_of_links_ends(run, clips):
    Path("good/linked").symlink_to("../still_ones")
    Path("still_ones/back").symlink_to("../good")
    code, out, _ = run("score", "good", "still_ones/frozen.npz", "--json")
    assert (code, sorted(Path(row["file"]).name for row in lines(out))) == (
        0,
        ["frozen.npz", "my wälk.npz", "other.npz"],
    )


def test_the_demo_scores_the_sliding_walk_worse(run):
    SHORT.save("demo/walk.npz")
    code, out, _ = run("demo", "--effort", "fast", "--json", "-o", "demo", "--force")
    speed, walk, sliding = lines(out)
    assert (code, walk["fell"]) == (0, False)
    assert speed["steps_per_second"] > 0
    assert sliding["physical_error_mm"] > walk["physical_error_mm"]
    assert "data:image/gif;base64,R0lGOD" in Path("demo/report.html").read_text("utf-8")
