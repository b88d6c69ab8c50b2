import re
from types import SimpleNamespace

import numpy as np
import pytest

from surefoot.metrics import correct, faults
from surefoot.metrics.blame import error_by_frame, error_by_joint, worst_stretches
from surefoot.metrics.symptoms import plain_faults, symptoms
from surefoot.motion import JOINT_NAMES, load

from .poses import WALK, corrupted, moving

STILL = moving(lowest=0.015)


def fixed(clip, performance=WALK, falls=()):
    """What a perfect corrector would give for a corrupted copy of `performance`."""
    errors = 1000 * np.linalg.norm(clip.positions - performance.positions, axis=-1)
    return SimpleNamespace(clip=clip, motion=performance, errors_mm=errors, falls=falls)


def test_a_clip_that_was_followed_has_no_blame():
    assert worst_stretches(fixed(WALK)) == []


def test_a_bump_is_found_where_it_is():
    correction = fixed(corrupted(faults.floating, 0.2))
    (stretch,) = worst_stretches(correction)
    assert (stretch.start + stretch.end) / 2 == pytest.approx(error_by_frame(correction).argmax() / WALK.fps, abs=0.02)
    assert stretch.end - stretch.start == pytest.approx(0.2 * WALK.duration, abs=0.06)  # its width at half height
    gap = correction.clip.positions[..., 2].min(axis=1).max() - 0.015 - WALK.floor_height  # under the lowest toe
    assert stretch.fault == f"the body floats {100 * gap:.0f} cm above the floor"


@pytest.mark.parametrize(
    ("fault", "size", "kind", "words"),
    [
        (faults.sinking, 0.115, "sinking", r"sinks? (9|10) cm into the floor"),  # the toes are 1.5 to 2.5 cm up
        (faults.jitter, 0.02, "jitter", "the body shakes by [34] cm"),
        (faults.sliding, 0.5, "sliding", r"0.0 to 2.2 s: the feet slide 1(09|10|11) cm"),
        (faults.leaning, 20, "leaning", "the body leans"),
    ],
)
def test_each_fault_gets_its_own_words(fault, size, kind, words):
    stretch = worst_stretches(fixed(corrupted(fault, size)))[0]
    assert stretch.kind == kind and re.search(words, str(stretch))


def shifted(shifts, joints=slice(None)):
    """The walk at 30 fps, with these joints moved sideways by a function of the time."""
    walk = WALK.resample(30)
    positions = walk.positions.copy()
    positions[:, joints, 1] += shifts(np.arange(len(positions))[:, None] / 30)
    return walk.with_positions(positions)


@pytest.mark.parametrize(
    ("clip", "times", "words", "joints"),
    [
        (shifted(lambda t: 0.8 * np.clip(t - 1, 0, 0.5)), (1, 1.5), "the feet slide", "ankle|foot"),
        (shifted(lambda t: 0.3 * (t > 1.21)), (1.2, 1.23), "the body jumps 30 cm in one frame", "."),
        (shifted(lambda t: 0.2 * np.sin(45 * t), [18, 20]), (0, 2.2), "the left arm shakes", "left_(elbow|wrist)"),
    ],
    ids=["slide", "pop", "arm"],
)
def test_a_stretch_is_where_the_fault_shows_and_not_where_the_corrector_strays(clip, times, words, joints):
    stretch = worst_stretches(correct(clip, effort="fast", threads=1))[0]
    assert (stretch.start, stretch.end) == pytest.approx(times, abs=0.1)  # what the filters blur
    assert stretch.fault.startswith(words)
    assert stretch.joints == tuple(i for i, name in enumerate(JOINT_NAMES) if re.search(joints, name))


def test_free_fall_is_no_floating_but_the_same_height_held_is():
    flight = np.clip(np.arange(41) / 20 - 0.5, 0, 0.6)
    for heights, kinds in (
        (9.81 / 2 * flight * (0.6 - flight), []),
        (0.44 * np.sin(np.linspace(0, np.pi, 41)), ["floating"]),
    ):
        clip = STILL.with_positions(STILL.positions + heights[:, None, None] * (0, 0, 1))
        assert [symptom.kind for symptom in symptoms(clip, 0.0)] == kinds


@pytest.mark.parametrize("clip", [WALK, STILL, WALK.excerpt(0, 0.05), WALK.resample(12.5), WALK.resample(240)])
def test_good_motion_has_no_plain_fault_at_any_rate_or_length(clip):
    assert plain_faults(clip) == []


@pytest.mark.parametrize("take", ["cmu_amc/09_01.amc", "cmu_bvh/35_22.bvh", "cmu_amc/16_43.amc"])
def test_a_real_runner_neither_slides_nor_shakes(shared, take):
    assert plain_faults(load(shared / f"motions/mocap/{take}.gz")) == []


def test_a_steady_drift_is_one_stretch():
    assert len(worst_stretches(fixed(corrupted(faults.sliding, 0.5)))) == 1


def test_the_joint_to_blame_is_named():
    positions = STILL.positions.copy()
    positions[:, 21, 2] += 0.5 * np.sin(np.linspace(0, np.pi, 41)) ** 2
    correction = fixed(STILL.with_positions(positions), STILL)
    assert next(iter(error_by_joint(correction).items())) == ("right_wrist", pytest.approx(500 * 20 / 41))
    assert "the right wrist is 50 cm" in worst_stretches(correction)[0].fault


def test_what_follows_a_fall_is_blamed_on_the_fall():
    positions = WALK.positions.copy()
    positions[90:, :, 2] = 0.1
    correction = fixed(WALK, WALK.with_positions(positions), falls=[(1.2, WALK.duration)])
    assert list(map(str, worst_stretches(correction))) == ["1.2 to 2.2 s: the simulated body has fallen"]
