from types import SimpleNamespace

import numpy as np
import pytest

from surefoot.metrics import faults
from surefoot.metrics.blame import error_by_frame, error_by_joint, worst_stretches
from surefoot.metrics.flags import is_static, needs_support
from surefoot.motion import Motion, load

from .poses import WALK, corrupted, moving, standing

STILL = moving(lowest=0.015)


def fixed(clip, performance=WALK, fell_at=None):
    """What a perfect corrector would give for a corrupted copy of `performance`."""
    errors = 1000 * np.linalg.norm(clip.positions - performance.positions, axis=-1)
    return SimpleNamespace(clip=clip, motion=performance, errors_mm=errors, fell_at=fell_at)


def test_a_clip_that_was_followed_has_no_blame():
    assert worst_stretches(fixed(WALK)) == []


def test_a_bump_is_found_where_it_is():
    correction = fixed(corrupted(faults.floating, 0.2))
    (stretch,) = worst_stretches(correction)
    assert (stretch.start + stretch.end) / 2 == pytest.approx(error_by_frame(correction).argmax() / WALK.fps, abs=0.02)
    assert stretch.end - stretch.start == pytest.approx(0.2 * WALK.duration, abs=0.06)  # its width at half height
    assert "floats 20 cm" in str(stretch)


@pytest.mark.parametrize(
    ("fault", "size", "words"),
    [(faults.sinking, 0.115, "sinks 10 cm"), (faults.jitter, 0.02, "shake"), (faults.sliding, 0.5, "foot slides")],
)
def test_each_fault_gets_its_own_words(fault, size, words):
    assert words in worst_stretches(fixed(corrupted(fault, size)))[0].fault


def test_a_steady_drift_is_one_stretch():
    assert len(worst_stretches(fixed(corrupted(faults.sliding, 0.5)))) == 1


def test_the_joint_to_blame_is_named():
    positions = STILL.positions.copy()
    positions[10:30, 21, 2] += 0.5
    correction = fixed(STILL.with_positions(positions), STILL)
    assert next(iter(error_by_joint(correction).items())) == ("right_wrist", pytest.approx(500 * 20 / 41))
    assert "the right wrist is 50 cm" in worst_stretches(correction)[0].fault


def test_what_follows_a_fall_is_blamed_on_the_fall():
    positions = WALK.positions.copy()
    positions[90:, :, 2] = 0.1
    correction = fixed(WALK, WALK.with_positions(positions), fell_at=1.2)
    assert list(map(str, worst_stretches(correction))) == ["1.2 to 2.2 s: the body has fallen"]


def test_a_frozen_pose_is_static_even_if_it_trembles():
    frozen = corrupted(faults.gliding, 0)
    assert is_static(frozen)
    assert is_static(corrupted(faults.jitter, 0.005, frozen))
    assert not any(map(is_static, (WALK, WALK.excerpt(0, 0.05), corrupted(faults.gliding, 0.2))))


def test_floating_leaning_and_jumping_are_not_excused():
    hover = STILL.with_positions(STILL.positions + np.clip(np.arange(41) / 10 - 1, 0, 0.4)[:, None, None] * (0, 0, 1))
    high = moving(lowest=0.3, floor=0)
    clips = [WALK, hover, high, corrupted(faults.floating, 0.3), corrupted(faults.leaning, 25, STILL)]
    assert not any(map(needs_support, clips))


def test_a_stair_needs_support_but_a_raised_leg_does_not():
    positions = standing(80, 0.015)
    positions[20:, [4, 7, 10]] += (0.3, 0, 0.2)
    assert not needs_support(Motion.from_positions(positions, 20))
    positions[50:] = standing(30, 0.015) + np.array((0.3, 0, 0.2))
    assert needs_support(Motion.from_positions(positions, 20))


def test_a_chair_needs_support_but_a_squat_does_not():
    positions = standing()
    upper = [joint for joint in range(22) if joint not in (4, 5, 7, 8, 10, 11)]
    positions[:, upper] += (-0.38, 0, -0.38)
    assert needs_support(Motion.from_positions(positions, 20))
    positions[:, [*upper, 4, 5]] += (0.25, 0, 0)
    assert not needs_support(Motion.from_positions(positions, 20))


@pytest.mark.parametrize(("take", "needs"), [("14_21", True), ("14_31", True), ("01_01", False)])
def test_real_stairs_and_stools_need_support_and_jumps_do_not(shared, take, needs):
    assert needs_support(load(shared / f"motions/mocap/cmu_amc/{take}.amc.gz")) == needs
