"""A comparison's tests: against scipy's, and how often they claim a difference where there is none."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from surefoot.metrics.report import differences, significance
from surefoot.metrics.report.comparison import COMPARED
from surefoot.metrics.report.differences import Contrast
from surefoot.metrics.report.pairing import label_rows
from surefoot.metrics.report.significance import LEVEL, holm, paired, unpaired

SCORE, JERK = (next(column for column in COMPARED if column.name == name) for name in ("score", "jerk"))


def singles(values, prefix=""):
    return {f"{prefix}{index}": [value] for index, value in enumerate(values)}


def test_the_paired_test_is_scipys_and_its_interval_holds_what_it_does_not_reject():
    rng = np.random.default_rng(0)
    ours, theirs = rng.normal(1, 1, 11), rng.normal(0, 1, 11)
    result = paired(singles(ours), singles(theirs), rng)
    assert result.p == pytest.approx(
        stats.permutation_test((ours - theirs,), np.mean, permutation_type="samples").pvalue
    )
    assert (result.difference, result.above) == pytest.approx(((ours - theirs).mean(), (ours > theirs).mean()))
    for end, outwards in ((result.low, -1e-6), (result.high, 1e-6)):
        beyond, within = (paired(singles(ours - end - step), singles(theirs), rng).p for step in (outwards, -outwards))
        assert beyond <= LEVEL < within


def test_the_unpaired_interval_is_welchs_and_its_win_rate_mann_whitneys():
    rng = np.random.default_rng(0)
    ours, theirs = rng.normal(0.5, 1, 30), rng.normal(0, 2, 45)
    result, welch = unpaired(singles(ours), singles(theirs), rng), stats.ttest_ind(ours, theirs, equal_var=False)
    assert (result.low, result.high) == pytest.approx(tuple(welch.confidence_interval()))
    assert result.p == pytest.approx(welch.pvalue, abs=0.03)  # three times the noise of 9,999 resamples
    assert result.above == pytest.approx(np.mean([a > b for a, b in product(ours, theirs)]))


def test_holms_correction():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_equal_sets_do_not_differ():
    same = singles([3.0] * 8)
    assert [test(same, same, np.random.default_rng(0)).p for test in (paired, unpaired)] == [1, 1]


def generate(rng, hardness, repeats, prefix, worse=1.0):
    """Errors as a generator's are: prompts differ far more than its clips, and now and then the body falls."""
    noise = rng.lognormal(0, 0.6, (len(hardness), repeats, 2)) * np.where(
        rng.random((len(hardness), repeats, 1)) < 0.03, 20, 1
    )
    return [
        {"group": f"{prefix}{prompt}", "name": str(one), "jerk": worse * level * one, "score": -level * other}
        for prompt, level in enumerate(hardness)
        for one, other in noise[prompt]
    ]


def claims(seed, prompts, repeats, shared, worse=1.0):
    rng = np.random.default_rng(seed)
    hardness = [rng.lognormal(2, 0.7, count) for count in prompts]
    ours = generate(rng, hardness[0], repeats[0], "")
    theirs = generate(rng, hardness[1 - shared], repeats[1], "" if shared else "other ", worse)
    contrast = Contrast.between({}, {}, (ours, theirs), seed)
    assert contrast.is_paired == (shared and prompts[0] > 1)
    differences.run_tests([contrast], [SCORE, JERK], seed)
    return any(map(contrast.verdict, (SCORE, JERK)))


@pytest.mark.parametrize(
    ("prompts", "repeats", "shared"),
    [
        ((12, 12), (1, 1), True),
        ((8, 8), (5, 5), True),
        ((12, 12), (1, 5), True),
        ((1, 1), (10, 20), True),
        ((10, 10), (5, 5), False),
        ((6, 30), (1, 8), False),
    ],
)
def test_two_samples_of_one_generator_differ_no_more_often_than_the_level(monkeypatch, prompts, repeats, shared):
    monkeypatch.setattr(significance, "RESAMPLES", 399)
    trials = 400
    false = sum(claims(seed, prompts, repeats, shared) for seed in range(trials))
    print(f"{false} false claims in {trials}")
    assert false <= stats.binom.ppf(0.99, trials, LEVEL)


def test_a_real_difference_is_found():
    assert sum(claims(seed, (60, 60), (2, 2), True, worse=3) for seed in range(10)) >= 8


def rows(folder, *names, prompt=None):
    return folder, [{"file": f"{folder}/{name}", "clip": "0", "prompt": prompt} for name in names]


def test_clips_pair_by_prompt_or_by_name_whatever_the_suffix_or_the_repetition():
    sets = [
        rows("a", "x.npy", prompt="A person  walks."),
        rows("b", "a_person_walks.bvh.gz", "y_rep00.npy", "y_rep01.npy"),
        rows("c", "x.npz", "y.npy"),
    ]
    label_rows(sets, {})
    walks = "a person walks"
    assert [row["group"] for _, own in sets for row in own] == [walks, walks, "y", "y", walks, "y"]


def test_names_pair_without_the_words_that_a_whole_set_has():
    label_rows(sets := [rows("a", "ours_1.npy", "ours_2.npy"), rows("b", "2-raw.bvh", "1-raw.bvh")], {})
    assert [row["group"] for _, own in sets for row in own] == ["1", "2", "2", "1"]


@pytest.mark.parametrize(("lead", "words"), [(0, "merely because it moves less"), (8, "still wins")])
def test_a_winner_that_moves_less_is_called_so(lead, words):
    rng = np.random.default_rng(0)
    sets = [
        [
            {"group": f"{name}{index}", "movement": speed, "score": 90 - 40 * speed + gain + rng.normal(), "faults": []}
            for index, speed in enumerate(rng.uniform(0, fastest, 60))
        ]
        for name, fastest, gain in (("a", 0.6, lead), ("b", 1, 0))
    ]
    contrast = Contrast.between({"name": "a", "clips": 60}, {"name": "b", "clips": 60}, sets, 0)
    differences.run_tests([contrast], [SCORE], 0)
    assert contrast.verdict(SCORE) == "worse" and words in differences.findings(contrast, 0)[2]
