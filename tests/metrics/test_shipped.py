"""The shipped scorer and tracker, on the built-in walk. Neither was trained on it."""

import numpy as np
import pytest

from examples.clean_up_by_gradient import clean_up
from recipes.scorer import broken
from surefoot.metrics import Scorer, correct, faults, score
from surefoot.metrics.scorer import SHIPPED
from surefoot.motion.builtin import builtin_walk

from .poses import corrupted

WALK = builtin_walk(3)


@pytest.mark.parametrize(
    ("fault", "sizes"),
    [
        (faults.sliding, (0.3, 1.0)),
        (faults.floating, (0.1, 0.3)),
        (faults.leaning, (8, 20)),
        (faults.jitter, (0.005, 0.02)),
        (faults.gliding, (0.3, 1.0)),
    ],
)
def test_a_larger_fault_scores_lower(fault, sizes):
    clean, small, large = (own.score for own in score([WALK, *(corrupted(fault, size, WALK) for size in sizes)]))
    assert clean > small > large


@pytest.mark.parametrize("fault", broken.KNOWN)
def test_a_broken_walk_scores_under_50_and_is_blamed_with_no_simulation(fault):
    result = score(fault(WALK))
    assert result.score < 50 and result.blame


def test_climbing_the_gradient_makes_a_clip_more_physical_and_no_rougher():
    poor = corrupted(faults.sliding, 0.4, WALK.excerpt(0, 1.5).resample(20))
    before, after = score([poor, clean_up(poor, Scorer(), steps=100)], simulate=True, effort="fast")
    assert after.physical_error_mm < before.physical_error_mm and after.jerk < 1.5 * before.jerk


def test_a_frozen_walk_does_not_beat_the_walk():
    frozen = WALK.with_positions(WALK.positions[:1].repeat(len(WALK.positions), axis=0))
    assert score(frozen).score < score(WALK).score


def test_the_frame_rate_hardly_moves_the_score():
    assert np.ptp([score(WALK.resample(fps)).score for fps in (20, 30, 120)]) < 2


def test_the_scorer_is_small_and_says_where_its_preferences_came_from():
    assert SHIPPED.stat().st_size < 5e6
    assert {source["preferences"] for source in Scorer().card["data"]} == {"rule-labelled"}


def test_the_tracker_performs_a_walk_and_not_a_glide():
    walked, glided = correct([WALK, corrupted(faults.gliding, 1.0, WALK)], method="policy")
    assert not walked.fell
    assert walked.error_mm < 70
    assert glided.error_mm > 3 * walked.error_mm


def test_choosing_a_method_simulates():
    assert score(WALK, method="policy").physical_error_mm == correct(WALK, method="policy").error_mm
