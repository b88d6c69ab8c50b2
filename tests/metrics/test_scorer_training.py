import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats

from recipes.capture import Take
from recipes.scorer import corruptions, label
from surefoot.metrics import Scorer, score
from surefoot.metrics.scorer.training.batches import draw_batches
from surefoot.metrics.scorer.training.data import labelled
from surefoot.metrics.scorer.training.evaluation import baselines, evaluate
from surefoot.metrics.scorer.training.losses import bradley_terry, pearson_loss
from surefoot.metrics.scorer.training.trainer import Settings, predict, train

from .scorers import TINY, WALK, sliding_labels

DATA, HELD_OUT = labelled(sliding_labels("one", 6, 0)), labelled(sliding_labels("two", 6, 1))
QUICK = Settings(TINY, epochs=2, learning_rate=0.01)


def test_the_losses_are_the_papers():
    scores, labels = torch.tensor([1.0, 2, 4, 3]), torch.tensor([0.0, 1, 1, 5])
    assert pearson_loss(scores, labels).item() == pytest.approx(-stats.pearsonr(scores, labels)[0], abs=1e-5)
    assert bradley_terry(scores[1:2], scores[:1]).item() == pytest.approx(math.log(1 + 1 / math.e))


@pytest.mark.parametrize(("scores", "labels"), [([1, 1], [0, 2]), ([0, 2], [1, 1]), ([1, 1], [1, 1]), ([1], [2])])
def test_a_constant_batch_gives_no_nan(scores, labels):
    scores = torch.tensor(scores, dtype=torch.float32, requires_grad=True)
    loss = pearson_loss(scores, torch.tensor(labels, dtype=torch.float32))
    loss.backward()
    assert loss == 0 and scores.grad.isfinite().all()


def test_a_batch_is_of_one_class_unless_mixed():
    def classes(mixed):
        batches = draw_batches(DATA, 6, mixed, np.random.default_rng(1))
        assert sorted(map(tuple, np.concatenate(batches))) == sorted(DATA.pairs)
        return max(len({DATA.examples[index].kind for index in batch.flat}) for batch in batches)

    assert (classes(False), classes(True)) == (1, 2)


def test_a_clean_clip_is_preferred_whatever_its_error_and_else_the_lower_error():
    labels = [replace(one, error_mm=error) for one, error in zip(sliding_labels("", 1, 0), (30, 10, 11), strict=True)]
    assert labelled(labels).pairs == [(0, 1), (0, 2)]
    assert labelled(replace(one, tags={"group": "g"}) for one in labels).pairs == [(1, 0), (2, 0)]


def test_training_learns_the_error_of_clips_it_has_not_seen(tmp_path):
    list(train(DATA, tmp_path / "a.safetensors", replace(QUICK, epochs=25)))
    scorer = Scorer(tmp_path / "a.safetensors")
    assert stats.pearsonr(predict(scorer, HELD_OUT.examples), -HELD_OUT.errors)[0] > 0.8
    predicted = [score(example.motion, scorer=scorer).predicted_error_mm for example in HELD_OUT.examples]
    assert abs(predicted - HELD_OUT.errors).mean() < 0.6 * abs(HELD_OUT.errors - DATA.errors.mean()).mean()


def test_a_resumed_run_ends_as_an_unbroken_one_and_each_switch_changes_it(tmp_path):
    def version(**changes):
        epochs = list(train(DATA, tmp_path / "a.safetensors", replace(QUICK, **changes)))
        return len(epochs), Scorer(tmp_path / "a.safetensors").version

    _, unbroken = version()
    next(train(DATA, tmp_path / "a.safetensors", QUICK))
    with pytest.raises(ValueError, match="differs in its seed"):
        version(seed=1)
    assert version() == (1, unbroken)
    switches = ({"mse": True}, {"mixed": True}, {"physical_weight": 0}, {"frame_weight": 0})
    assert len({unbroken, *(version(**switch)[1] for switch in switches)}) == 5
    assert score(WALK, scorer=tmp_path / "a.safetensors").predicted_error_mm is None
    with pytest.raises(ValueError, match="Split by subject"):
        next(train(DATA, tmp_path / "a.safetensors", QUICK, DATA))


def test_evaluation_agrees_with_scipy_and_counts_ties_as_wrong():
    noisy = -DATA.errors + np.random.default_rng(0).normal(0, 10, len(DATA.errors))
    rows = evaluate({"noisy": noisy, "tied": 0 * noisy}, DATA, resamples=20)
    pooled, mean, a, b, tied = rows[:5]
    for name, oracle in (("plcc", stats.pearsonr), ("srocc", stats.spearmanr), ("krocc", stats.kendalltau)):
        assert pooled[f"{name}_low"] < pooled[name] == pytest.approx(oracle(noisy, -DATA.errors)[0])
        assert mean[name] == pytest.approx((a[name] + b[name]) / 2)
    own = [example.kind == "a" for example in DATA.examples]
    assert a["plcc"] == pytest.approx(stats.pearsonr(noisy[own], -DATA.errors[own])[0])
    assert (tied["accuracy"], tied["plcc"]) == (0, None)


def test_the_linear_fit_finds_an_error_that_is_a_rule_metric():
    data = labelled(replace(one, error_mm=3 + 2 * score(one.motion).skating_ratio) for one in sliding_labels("", 9, 0))
    scores = baselines(data)
    assert scores["Linear fit (cross-validated)"] == pytest.approx(-data.errors, abs=1e-4)
    assert {"Root AE", "Joint AE", "Root AVE", "Joint AVE", "PFC", "Penetrate", "Float", "Skate"} < scores.keys()


@pytest.mark.parametrize("fault", corruptions.SIZES)
def test_each_of_the_recipes_faults_changes_a_clip(fault):
    clip = WALK.resample(20)
    corrupted, _ = corruptions.corrupt(clip, fault, np.random.default_rng(0))
    assert (corrupted.fps, corrupted.floor) != (clip.fps, clip.floor) or abs(
        corrupted.positions - clip.positions
    ).max() > 5e-3


def test_the_recipe_repeats_itself_and_has_every_fault():
    takes = [Take("walk", "walk", "one", WALK)]
    few, many = (list(label.groups(takes, "train", count)) for count in (2, 80))
    assert all(np.array_equal(a[0].positions, b[0].positions) for a, b in zip(few, many, strict=False))
    names = {fault.__name__ for fault in corruptions.SIZES}
    assert {tags["fault"] for _, tags in many} == names | {"none", "several", "severe"}
