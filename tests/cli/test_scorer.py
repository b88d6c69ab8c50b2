import json
from pathlib import Path

import numpy as np
import pytest
import torch

from surefoot.metrics import LabelSet, Scorer, faults, score
from surefoot.metrics.rating.ratings import Candidate, Rating, Ratings
from surefoot.metrics.scorer.network import Size, load_checkpoint
from surefoot.metrics.scorer.training.data import read_data
from surefoot.metrics.scorer.training.trainer import Settings, train
from surefoot.motion import load

from ..metrics.scorers import WALK, untrained

CLIPS = [faults.sliding(WALK.excerpt(0, 0.4), speed, np.random.default_rng(0)) for speed in (0, 0.5, 1)]
QUICK = ("--epochs", 1, "--width", 8, "--depth", 1, "-o", "a.safetensors")


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_the_published_scores_give_the_published_accuracy(run, shared):
    _, out, _ = run("evaluate-scorer", shared / "motionpercept/critic_score_val.npy", "--json")
    (row,) = lines(out)
    assert (row["accuracy"], f"{row['accuracy']:.2%}") == (4954 / 5823, "85.08%")
    assert row["accuracy_high"] - row["accuracy_low"] == pytest.approx(0.0183, rel=0.25)  # the binomial's


def test_a_scorer_leads_the_table_the_comparison_and_the_report(run, tab):
    untrained().save("a.safetensors")
    for index, clip in enumerate(CLIPS):
        clip.save(f"clips/{index}.npz")
    code, out, _ = run("score", "clips", "--scorer", "a.safetensors", "--json", "--report", "a.html")
    expected = [score(load(f"clips/{index}.npz"), scorer="a.safetensors").score for index in range(3)]
    assert (code, [row["score"] for row in lines(out)]) == (0, expected)
    assert run("score", "clips", "--scorer", "a.safetensors")[1].split()[:2] == ["Clip", "Score"]
    (summary,) = lines(run("compare", "clips", "--scorer", "a.safetensors", "--json")[1])
    assert summary["score"] == pytest.approx(np.mean(expected))
    tab.goto(Path("a.html").absolute().as_uri())
    assert tab.inner_text("#choices button").startswith(f"{np.argmin(expected)}.npz")
    assert tab.is_visible(".timeline canvas")
    assert "no such scorer" in run("score", "clips", "--scorer", "absent")[0]
    assert "not a scorer" in run("score", "clips", "--scorer", "a.html")[0]


def test_labels_and_ratings_train_a_scorer_that_says_how(run):
    LabelSet("a.labels", create=True).add([CLIPS[0].excerpt(0, 0.2)], effort="fast", threads=1)
    Ratings("b.ratings").add(Rating(Candidate(CLIPS[2], ""), Candidate(CLIPS[0], ""), "right", "first"))
    data = read_data([Path("a.labels"), Path("b.ratings")])
    assert data.examples[data.pairs[0][0]].motion.positions == pytest.approx(CLIPS[0].positions, abs=1e-6)
    assert run("train-scorer", "a.labels", "b.ratings", *QUICK)[0] == 0
    card = Scorer("a.safetensors").card
    assert card["command"].startswith("surefoot train-scorer a.labels b.ratings")
    assert [source["preferences"] for source in card["data"]] == ["rule-labelled", "rated"]
    assert "cannot be used" in run("train-scorer", "b.ratings", *QUICK, "--device", "abacus")[0]
    assert "no such" in run("train-scorer", "absent", *QUICK)[0]
    assert "not a MotionPercept folder" in run("train-scorer", ".", *QUICK)[0]
    assert "not a label set" in run("evaluate-scorer", "a.safetensors")[0]


def test_a_motionpercept_folder_trains_and_tests_both_networks(run):
    torch.manual_seed(0)
    motions = 0.02 * torch.randn(4, 2, 60, 25, 3)
    motions[:, :, 0, 24] = 0
    for folder in ("motion_dataset", "phys_annotation", "mapping"):
        Path("data", folder).mkdir(parents=True)
    for split in ("mdmtrain", "mdmval"):
        records = [{"motion_better": better, "motion_worse": worse} for better, worse in motions]
        torch.save(records, f"data/motion_dataset/mlist_{split}.pth")
        np.save(f"data/phys_annotation/{split}_mpjpe_norm.npy", np.linspace(1, -1, 8).reshape(4, 2))
        Path(f"data/mapping/{split}_category.json").write_text('{"walk": ["0", "1"], "run": [2, 3]}')
    data = read_data([Path("data")])
    assert all(data.errors[better] < data.errors[worse] for better, worse in data.pairs)
    assert run("train-scorer", "data", "--validate", "data", *QUICK)[0] == 0
    rows = lines(run("evaluate-scorer", "data", "--scorer", "a.safetensors", "--resamples", 2, "--json")[1])
    assert {row["class"] for row in rows if row["metric"] == "Scorer" and row["plcc"]} == {None, "walk", "run"}
    size = Size(width=8, depth=1, latent=4, hidden=4)
    list(train(data, Path("a.pth"), Settings(size, epochs=1)))
    assert load_checkpoint("a.pth", size)(motions[0]).isfinite().all()
