"""The flags, and the supports that one of them finds."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surefoot.metrics import correct, faults, score
from surefoot.metrics.flags import is_static, needs_support
from surefoot.motion import Motion, load
from surefoot.native import Simulator

from .poses import WALK, corrupted, moving, standing

STILL = moving()
UPPER = [joint for joint in range(22) if joint not in (4, 5, 7, 8, 10, 11)]


def sitting(frames=41):
    positions = standing(frames)
    positions[:, UPPER] += (-0.38, 0, -0.38)
    return positions


def test_a_frozen_pose_is_static_even_if_it_trembles_drifts_or_turns():
    frozen = corrupted(faults.gliding, 0)
    turns = Rotation.from_euler("z", np.linspace(0, 4, len(frozen.positions))[:, None]).as_matrix()
    turning = frozen.with_positions(frozen.positions @ turns)
    assert all(map(is_static, (frozen, corrupted(faults.jitter, 0.005, frozen), corrupted(faults.gliding, 1), turning)))


def test_a_walk_and_one_brief_wave_are_not_static():
    waving = standing(200)
    waving[100:112, 20] += (0.2, 0, 0.2)
    assert not any(map(is_static, (WALK, WALK.excerpt(0, 0.05), Motion.from_positions(waving, 20))))


def test_a_collapsed_generator_is_static_and_a_working_one_is_not(shared):
    for folder, static in (("v2_pca", True), ("beataware_pca", False)):
        files = sorted((shared / "motions/generated/mdm_audio" / folder).rglob("*.npy"))
        assert {is_static(load(file)) for file in files} == {static}


def test_floating_leaning_and_jumping_are_not_excused():
    clips = [WALK, moving(lowest=0.3, floor=0), corrupted(faults.floating, 0.3), corrupted(faults.leaning, 25, STILL)]
    for clip in (STILL, WALK):
        times = np.arange(len(clip.positions))[:, None, None] / clip.fps
        for rising in (0.01, 0.3, 1):  # s
            clips.append(clip.with_positions(clip.positions + np.clip((times - 0.6) / rising, 0, 1) * (0, 0, 0.3)))
    assert not any(map(needs_support, clips))


def test_a_stair_needs_support_but_a_raised_leg_does_not():
    positions = standing(80, 0.015)
    positions[20:, [4, 7, 10]] += (0.3, 0, 0.2)
    assert not needs_support(Motion.from_positions(positions, 20))
    positions[50:] = standing(30, 0.015) + np.array((0.3, 0, 0.2))
    assert needs_support(Motion.from_positions(positions, 20))


@pytest.mark.parametrize(("gravity", "needs"), [(9.81, True), (2.0, False)])
def test_a_jump_onto_a_box_needs_support_if_its_flight_is_a_free_fall(gravity, needs):
    speed = np.sqrt(2 * gravity * 0.45)
    times = np.clip(np.arange(200) / 50 - 1, 0, (speed + np.sqrt(2 * gravity * 0.15)) / gravity)[:, None, None]
    positions = standing(200, 0.015) + times * (1, 0, speed) - times**2 * (0, 0, gravity / 2)
    assert needs_support(Motion.from_positions(positions, 50)) == needs


def test_a_chair_needs_support_but_a_squat_does_not():
    positions = sitting()
    assert needs_support(Motion.from_positions(positions, 20))
    positions[:, [*UPPER, 4, 5]] += (0.25, 0, 0)
    assert not needs_support(Motion.from_positions(positions, 20))


def test_a_back_against_a_wall_and_hands_on_one_need_support():
    back = standing()
    back[:, UPPER] -= (0.35, 0, 0.07)
    hands = standing()
    hands[:, [18, 19, 20, 21]] = hands[:, [16, 17, 16, 17]] + np.array([0.27, 0.27, 0.52, 0.52])[:, None] * (1, 0, 0)
    hands = hands @ Rotation.from_euler("y", -20, degrees=True).as_matrix()
    assert needs_support(Motion.from_positions(back, 20)) and needs_support(Motion.from_positions(hands, 20))


@pytest.mark.parametrize(("take", "needs"), [("14_21", True), ("14_31", True), ("127_33", True), ("14_09", False)])
def test_real_stairs_stools_and_vaults_need_support_and_jumps_do_not(shared, take, needs):
    assert needs_support(load(shared / f"motions/mocap/cmu_amc/{take}.amc.gz")) == needs


def test_a_seat_is_simulated_only_on_request_and_replays():
    clip = Motion.from_positions(sitting(25) + np.array([3, -2, 0]), 20)
    alone, seated = score(clip, True, "fast"), score(clip, effort="fast", supports=True)
    assert (alone.supports, alone.needs_support, seated.needs_support) == (None, True, True)
    assert len(seated.supports) == 1 and "a seat" in json.dumps(seated.as_dict()["supports"])
    assert 3 * seated.physical_error_mm < alone.physical_error_mm
    fix = seated.correction
    sim = Simulator(fix.rig, 1)
    sim.set(fix.qpos, fix.qvel)
    for row in fix.controls:
        sim.step(row[None], fix.substeps)
    assert sim.qpos[0, :3] == pytest.approx(fix.motion.positions[-1, 0], abs=1e-5)


def test_sitting_in_the_air_over_a_stated_floor_earns_no_seat():
    clip = Motion.from_positions(sitting(13) + np.array([0, 0, 0.3]), 20, floor=0)
    assert not correct(clip, effort="fast", supports=True).supports


def test_real_stairs_are_climbed_on_their_own_steps(shared):
    fix = correct(load(shared / "motions/mocap/cmu_amc/14_21.amc.gz").excerpt(0.5, 5), effort="fast", supports=True)
    assert not fix.fell and fix.error_mm < 10
    heights = np.unique(np.round([step.centre[2] - fix.rig.ground.pos[2] for step in fix.supports], 1))
    assert heights == pytest.approx([0.2, 0.4, 0.6])


def test_the_tracker_refuses_supports():
    with pytest.raises(ValueError, match="only flat ground"):
        correct(WALK, method="policy", supports=True)
