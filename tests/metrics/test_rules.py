import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surefoot.metrics import rules
from surefoot.motion import Motion

from .poses import WALK, moving, standing

TIMES = np.arange(41)[:, None, None] / 30


@pytest.mark.parametrize(
    ("lowest", "floor", "depth", "height"),
    [(-0.03, None, 25, 0), (0.105, None, 0, 100), (0.004, None, 0, 0), (1.0, 1.03, 25, 0)],
)
def test_depth_and_height_are_from_the_files_floor_less_5_mm(lowest, floor, depth, height):
    motion = moving(lowest=lowest, floor=floor)
    assert (rules.penetration_mm(motion), rules.floating_mm(motion)) == pytest.approx((depth, height))


def test_depth_is_a_mean_over_all_frames():
    positions = standing(40)
    positions[:10, :, 2] -= 0.045
    assert rules.penetration_mm(Motion.from_positions(positions, 20)) == pytest.approx(10)


def test_skate_is_the_move_a_frame_of_a_joint_on_the_floor():
    assert rules.skating_mm(moving((0.3, 0.4, 0))) == pytest.approx(25)
    assert rules.skating_mm(moving((0.3, 0.4, 0), lowest=0.006)) == 0
    assert rules.skating_mm(moving((0.3, 0.4, 0), lowest=2, floor=2)) == pytest.approx(25)


@pytest.mark.parametrize(("speed", "lowest", "share"), [(1, 0.04, 1), (1, 0.06, 0), (0.49, 0, 0), (0.7, 0, 38 / 40)])
def test_the_skating_ratio_counts_low_and_fast_toes(speed, lowest, share):
    # At 0.7 m/s, the 5-frame mean is 0.42 in the first and the last frame, as it is padded with zeros.
    assert rules.skating_ratio(moving((speed, 0, 0), lowest)) == share


def test_one_fast_frame_is_not_skating():
    positions = standing()
    positions[20:, :, 0] += 0.1  # 2 m/s, and so 0.4 m/s in the mean
    assert rules.skating_ratio(Motion.from_positions(positions, 20)) == 0


@pytest.mark.parametrize("fps", [30, 120])
def test_pfc_of_a_steady_acceleration_is_the_product_of_the_feets_moves(fps):
    times = np.arange(fps + 1)[:, None, None] / fps
    positions = standing(fps + 1) + times * (0.6, 0, 0)
    positions[:, :1] += times**2 * (0, 1, 0)
    assert rules.pfc(Motion.from_positions(positions, fps)) == pytest.approx(10_000 * 0.02**2)
    positions[:, 10] = positions[0, 10]  # one planted toe explains any acceleration
    assert rules.pfc(Motion.from_positions(positions, fps)) == pytest.approx(0)


def test_pfc_is_undefined_for_a_glide_a_free_fall_and_an_instant():
    assert rules.pfc(moving((1, 0, 0))) is None
    assert rules.pfc(Motion.from_positions(standing() + TIMES**2 * (0, 0, -4.9), 30)) is None
    assert rules.pfc(Motion.from_positions(WALK.positions[:4], 240)) is None


def test_the_jerk_of_a_cubic_is_six_times_its_coefficient():
    assert rules.jerk(Motion.from_positions(standing() + TIMES**3 * (3, 4, 0), 30)) == pytest.approx(30)
    assert rules.jerk(WALK.resample(20)) == pytest.approx(rules.jerk(WALK))
    assert rules.jerk(WALK.excerpt(0, 0.1)) is None


def test_ae_and_ave_against_gliding_references():
    references = [moving((1, 0, 0)), moving((0, 3, 0))]  # over 2 s, whose mean is 1 s
    assert rules.average_error(moving(), references) == pytest.approx((2, 2))
    assert rules.average_variance_error(moving(), references) == pytest.approx([5 * np.linspace(0, 2, 41).var()] * 2)
    arm = standing()
    arm[:, 20, 2] += 0.22
    assert rules.average_error(Motion.from_positions(arm, 20), [moving()]) == pytest.approx((0, 0.01))
    with pytest.raises(ValueError, match="empty"):
        rules.average_error(WALK, [])


def test_ae_ignores_a_references_place_heading_rate_and_length():
    elsewhere = WALK.with_positions(WALK.positions @ Rotation.from_rotvec((0, 0, 2)).as_matrix() + (5, 3, 0))
    assert rules.average_error(WALK.excerpt(0, 1).resample(20), [elsewhere]) == pytest.approx((0, 0), abs=1e-9)
