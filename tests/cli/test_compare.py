"""`surefoot compare` says which generator is better, and what to doubt."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from surefoot.metrics import faults, rules, score
from surefoot.motion import load

from ..metrics.poses import WALK, corrupted
from .test_score import lines

CLIPS = [replace(WALK, prompt=None).excerpt(0.1 * index, 0.1 * index + 0.7).resample(20) for index in range(8)]


@pytest.fixture
def sets(run):
    for index, clip in enumerate(CLIPS):
        name = f"{'early' if index < 6 else 'late'}/{index}.npz"
        clip.save(f"ours/{name}")
        corrupted(faults.sliding, 0.8 + 0.05 * index, clip).save(f"the_rest/{name}")


def test_clips_are_paired_and_the_better_set_is_named(run, sets):
    ours, theirs = lines(run("compare", "ours", "the_rest", "--columns", "score,movement", "--json", "-o", "a.csv")[1])
    scores = [[score(load(file)).score for file in sorted(Path(own).rglob("*.npz"))] for own in ("ours", "the_rest")]
    assert (theirs["paired"], theirs["prompts"], theirs["score_win_rate"], theirs["score_verdict"]) == (
        True,
        8,
        1,
        "worse",
    )
    assert theirs["score_p"] == theirs["score_p_holm"] == 2 / 2**8  # a clean sweep, and one comparison
    assert (theirs["score_difference"], ours["score_median"]) == pytest.approx(
        (np.mean(np.subtract(*scores)), np.median(scores[0]))
    )
    assert 0 < theirs["score_difference_low"] < theirs["score_difference"] < theirs["score_difference_high"]
    assert theirs["movement_difference"] == pytest.approx(0, abs=1e-6) and theirs["movement_p"] is None
    assert [list(row) for row in csv.DictReader(Path("a.csv").read_text("utf-8").splitlines())] == [list(theirs)] * 2
    assert "ours is significantly better in Score." in run("compare", "the_rest", "ours", "--columns", "score")[1]


def test_latex_has_one_tabular_with_the_claim_and_escapes_every_name(run, sets):
    run("compare", "the_rest", "ours", "--columns", "score", "-o", "a.tex", "--differences", "b.tex")
    for name in ("a.tex", "b.tex"):
        text = "\n".join(line for line in Path(name).read_text("utf-8").splitlines() if not line.startswith("%"))
        assert text.isascii() and text.count(r"\begin{tabular}") == 1 and "the_rest" not in text
        assert r"$^\ddagger$ \\" in text and "Holm's correction for 1 comparison." in text
    assert "$-$" in text


def test_a_statue_that_wins_is_said_to_move_less(run, sets):
    for index, clip in enumerate(CLIPS):
        corrupted(faults.gliding, 0, clip).save(f"statues/{'early' if index < 6 else 'late'}/{index}.npz")
    out = run("compare", "statues", "the_rest", "--columns", "skating_ratio")[1]
    assert "statues is significantly better" in out and "statues moves 100% less" in out and "merely" in out


def test_ae_and_ave_are_against_the_real_clip_of_the_same_name(run, sets):
    real, ours, theirs = lines(run("compare", "ours", "the_rest", "--real", "ours", "--json")[1])
    pairs = [(load(file), [load(Path("ours", *file.parts[1:]))]) for file in Path("the_rest").rglob("*.npz")]
    expected = np.mean([[*rules.average_error(*pair), *rules.average_variance_error(*pair)] for pair in pairs], axis=0)
    assert [theirs[name] for name in ("root_ae", "joint_ae", "root_ave", "joint_ave")] == pytest.approx(expected)
    assert (real["joint_ae"], ours["joint_ae"]) == (None, 0)
    assert "Add --real" in run("compare", "ours", "--columns", "joint_ae")[0]


def test_classes_come_from_subfolders_or_tags_and_join_the_correction(run, sets):
    rows = lines(run("compare", "ours", "the_rest", "--by-class", "--columns", "score", "--json")[1])
    assert [(row["class"], row["clips"]) for row in rows[1::2]] == [(None, 8), ("early", 6), ("late", 2)]
    assert [row["score_p_holm"] for row in rows[1::2]] == [3 * 2 / 2**8, 2 * 2 / 2**6, 2 / 2**2]
    Path("tags.csv").write_text(
        "file,class,prompt\n" + "".join(f"{file},walk,{int(file.stem) // 2}\n" for file in Path().rglob("*.npz"))
    )
    last = lines(run("compare", "ours", "the_rest", "--by-class", "--tags", "tags.csv", "--json")[1])[-1]
    assert (last["class"], last["prompts"]) == ("walk", 4) and "fewer than 6 prompts" in last["findings"][1]
    assert "needs classes" in run("compare", "ours/late", "--by-class")[0]
