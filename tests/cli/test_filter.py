"""`surefoot filter` lists the clips to keep, and gives a reason for every other."""

import csv
from pathlib import Path

import numpy as np
import pytest

from surefoot.metrics import faults

from ..metrics.poses import SHORT, WALK, corrupted
from .test_score import FAST, lines

SLIDING = corrupted(faults.sliding, 1.5, WALK.resample(20))


@pytest.fixture
def data(run):
    SHORT.save("data/good é.npz")
    corrupted(faults.gliding, 0, SHORT).save("data/still.npz")
    np.save("data/two.npy", np.stack([WALK.resample(20).positions, SLIDING.positions]))
    Path("data/broken.bvh").write_text("HIERARCHY")


def test_every_clip_is_kept_or_has_a_reason(run, data):
    code, out, _ = run("filter", "data", "-o", "kept.txt")
    assert (code, Path("kept.txt").read_text("utf-8")) == (0, "data/good é.npz\ndata/two.npy#0\n")
    reasons = dict(line.split("\t") for line in out.splitlines())
    assert list(reasons) == ["data/broken.bvh", "data/still.npz", "data/two.npy#1"]
    assert all(word in reason for word, reason in zip(("MOTION", "static", "not >= 75"), reasons.values(), strict=True))
    assert run("filter", "data", "-o", "all.csv", "--dropped", "dropped.txt")[1] == ""
    rows = list(csv.DictReader(Path("all.csv").read_text("utf-8").splitlines()))
    assert [row["reason"] for row in rows if row["kept"] == "False"] == list(reasons.values())
    assert Path("dropped.txt").read_text("utf-8") == out


def test_conditions_and_flags_are_obeyed(run, data):
    line = "filter", "data", "-o", "kept.txt", "--min-score", 0, "--keep", "static", "--where", "Seconds < 1"
    assert run(*line)[0] == 0 and Path("kept.txt").read_text("utf-8").splitlines() == [
        "data/good é.npz",
        "data/still.npz",
    ]
    (row,) = lines(run("filter", "data/good é.npz", "-o", "kept.txt", "--max-error", 0.01, *FAST, "--json")[1])
    assert row["reason"].startswith("physical_error_mm is") and not Path("kept.txt").read_bytes()


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("--where jolt<3", "no column"),
        ("--where score=3", "is not like"),
        ("absent", "no such"),
        ("--dropped kept.txt", "both"),
    ],
)
def test_bad_options_write_nothing(run, data, more, words):
    assert words in run("filter", "data", "-o", "kept.txt", *more.split())[0] and not Path("kept.txt").exists()
