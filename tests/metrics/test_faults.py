import numpy as np
import pytest

from surefoot.metrics import faults
from surefoot.motion.builtin import builtin_walk

WALK = builtin_walk(2)  # along +x


def shift(fault, size, motion=WALK, seed=0):
    return fault(motion, size, np.random.default_rng(seed)).positions - motion.positions


@pytest.mark.parametrize("fault", faults.FAULTS.values())
def test_a_fault_follows_its_seed_and_leaves_the_clip_alone(fault):
    before = WALK.positions.copy()
    assert np.array_equal(shift(fault, 0.1), shift(fault, 0.1))
    assert any(not np.array_equal(shift(fault, 0.1), shift(fault, 0.1, seed=seed)) for seed in range(1, 5))
    assert np.array_equal(WALK.positions, before)


def test_sliding_is_sideways_at_its_speed():
    assert abs(shift(faults.sliding, 0.5)[-1]) == pytest.approx(np.tile((0, 1.1, 0), (22, 1)), abs=0.002)


def test_a_bump_has_its_peak_and_its_share_of_the_clip():
    rise = shift(faults.floating, 0.2)[:, 0, 2]
    assert rise.max() == pytest.approx(0.2, abs=0.001)
    assert (rise > 1e-9).mean() == pytest.approx(0.4, abs=0.02)
    assert shift(faults.sinking, 0.2)[:, 0, 2] == pytest.approx(-rise)


def test_leaning_tilts_the_line_from_the_floor_to_the_pelvis():
    height = WALK.positions[:, 0, 2] - WALK.floor_height
    assert np.linalg.norm(shift(faults.leaning, 30)[:, 0, :2], axis=1) == pytest.approx(height / 2)


def test_jitter_is_the_same_at_any_rate():
    slow = shift(faults.jitter, 0.01, WALK.resample(20))
    assert slow.std() == pytest.approx(0.01, rel=0.05)
    assert shift(faults.jitter, 0.01)[::3] == pytest.approx(slow)


def test_gliding_moves_one_pose_forward():
    steps = np.diff(faults.gliding(WALK, 0.5, np.random.default_rng(0)).positions, axis=0) * WALK.fps
    assert steps == pytest.approx(np.broadcast_to(steps[0, 0], steps.shape))
    assert steps[0, 0] == pytest.approx((0.5, 0, 0), abs=0.04)
