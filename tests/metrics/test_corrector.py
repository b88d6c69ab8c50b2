from functools import partial

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surefoot.metrics import correct, faults
from surefoot.metrics.corrector.falls import DOWN, LOST
from surefoot.metrics.corrector.finishing import finish
from surefoot.motion import JOINT_NAMES, Motion, load
from surefoot.motion.builtin import builtin_walk
from surefoot.native import Simulator

from .poses import corrupted

WALK = builtin_walk(2).excerpt(0, 1.2)
SHORT = WALK.excerpt(0, 0.5)
corrupt = partial(corrupted, motion=WALK)


def replay(correction):
    sim = Simulator(correction.rig, 1, dt=correction.dt)
    sim.set(correction.qpos, correction.qvel)
    return [
        sim.measure(),
        *(sim.step_and_measure(row[None]) for row in correction.controls.repeat(correction.substeps, axis=0)),
    ]


@pytest.fixture(scope="module")
def walked():
    return correct(WALK, effort="fast")


@pytest.fixture(scope="module")
def glided():
    return correct(corrupt(faults.gliding, 0.5))


def test_a_walk_is_performed_closely_in_the_clips_frames(walked):
    assert not walked.fell
    assert walked.error_mm < 6
    assert (walked.motion.positions.shape, walked.motion.fps) == (WALK.positions.shape, WALK.fps)
    distances = np.linalg.norm(walked.motion.positions - WALK.positions, axis=-1)
    assert walked.error_mm == pytest.approx(1000 * distances.mean())


def test_the_controls_replay_on_a_plain_simulator_far_from_the_origin():
    clip = SHORT.with_positions(SHORT.positions + np.array([300, -40, 2.5]))
    correction = correct(clip, effort="fast")
    sim = Simulator(correction.rig, 1, dt=correction.dt)
    sim.set(correction.qpos, correction.qvel)
    for row in correction.controls:
        sim.step(row[None], correction.substeps)
    assert correction.error_mm < 6
    assert sim.qpos[0, :3] == pytest.approx(correction.motion.positions[-1, 0], abs=1e-4)


def test_only_gravity_and_the_ground_move_the_centre_of_mass(glided):
    steps = replay(glided)
    gained = np.diff([step.centre_velocity[0] for step in steps], axis=0) / glided.dt
    supplied = np.array([step.ground_forces[0].sum(axis=0) for step in steps[1:]]) / glided.rig.mass + (0, 0, -9.81)
    assert gained == pytest.approx(supplied, abs=1e-3)
    assert all(motor.joint != "root" for motor in glided.rig.actuators)


def test_the_performer_keeps_to_human_torques(glided):
    rig, steps = glided.rig, replay(glided)
    shares = np.array([abs(step.actuator_forces[0]) for step in steps]) / [m.forcerange[1] for m in rig.actuators]
    assert max(motor.forcerange[1] for motor in rig.actuators) < 330
    assert shares.max() < 1.1  # a limit holds at a step's start, and implicit damping can pass it in a footfall


def test_a_glide_is_not_followed_by_shuffling(walked, glided):
    """Feet that stood would travel nothing, and feet that shuffled as far as the clip's. The line is drawn between."""
    ankles = [JOINT_NAMES.index(f"{side}_ankle") for side in ("left", "right")]
    paths = np.linalg.norm(np.diff(glided.motion.positions[:, ankles, :2], axis=0), axis=-1).sum(axis=0)
    assert paths.mean() < 0.8 * 0.5 * WALK.duration
    assert glided.error_mm > 5 * walked.error_mm


@pytest.mark.parametrize(
    ("fault", "sizes"),
    [
        (faults.sliding, (0.3, 1)),
        (faults.floating, (0.1, 0.4)),
        (faults.leaning, (8, 20)),
        (faults.jitter, (0.005, 0.02)),
    ],
    ids=["sliding", "floating", "leaning", "jitter"],
)
def test_a_larger_fault_costs_more(walked, fault, sizes):
    small, large = correct([corrupt(fault, size) for size in sizes], effort="fast")
    assert walked.error_mm < small.error_mm < large.error_mm


def test_height_over_a_stated_floor_costs_but_another_floor_does_not():
    raised = WALK.positions + np.array([0, 0, 0.1])
    stated, unstated = correct([Motion.from_positions(raised, 60, floor=floor) for floor in (0, None)], effort="fast")
    assert unstated.error_mm < 6
    assert stated.error_mm > 3 * unstated.error_mm  # not 100 mm: the body makes up most of it on tiptoe


def test_turning_mirroring_and_resampling_change_little(walked):
    turned = WALK.with_positions(WALK.positions @ Rotation.from_euler("z", 2).as_matrix())
    for correction in correct([turned, WALK.mirrored(), WALK.resample(30), WALK.resample(120)], effort="fast"):
        assert correction.error_mm == pytest.approx(walked.error_mm, abs=1)


def test_a_seed_gives_the_same_bits_alone_in_a_list_and_on_any_threads():
    alone = correct(SHORT, seed=3, effort="fast", threads=2)
    listed = correct([SHORT.mirrored(), SHORT], seed=3, effort="fast", threads=2)[1]
    assert alone.motion.positions.tobytes() == listed.motion.positions.tobytes()
    assert alone.controls.tobytes() == listed.controls.tobytes()
    assert alone.controls.tobytes() != correct(SHORT, seed=4, effort="fast").controls.tobytes()


def test_a_body_that_cannot_stay_up_falls_and_its_runs_replay_from_their_restarts():
    plank = corrupted(faults.leaning, 50, corrupted(faults.gliding, 3.0))
    correction = correct(plank, effort="fast")
    assert 0 < correction.fell_at < plank.duration
    assert 100 < correction.error_mm <= 1000 * LOST
    sim, restarts = Simulator(correction.rig, 1), {step: state for step, *state in correction.restarts}
    assert restarts
    for step, row in enumerate(correction.controls[: int(plank.duration * 30)]):
        if state := restarts.get(step) or (step == 0 and (correction.qpos, correction.qvel)):
            sim.set(*state)
        assert sim.qpos[0, :3] == pytest.approx(correction.motion.positions[round(step * plank.fps / 30), 0], abs=1e-4)
        sim.step(row[None], correction.substeps)


@pytest.mark.parametrize("leap", [(100, 0, 0), (0, -3, 0)])
def test_a_fall_costs_a_bounded_amount_and_the_clip_is_taken_up_again(leap):
    walk = builtin_walk(5).excerpt(0, 4).resample(20)
    clip = walk.with_positions(walk.positions + (np.arange(len(walk.positions)) >= 30)[:, None, None] * leap)
    correction = correct(clip, effort="fast")
    ((fell, restarted),) = correction.falls
    assert (fell, restarted - fell) == pytest.approx((1.5, DOWN), abs=0.05)
    assert correction.errors_mm[:15].mean() < 10 and correction.errors_mm[45:].mean() < 10
    assert correction.errors_mm.max() == 1000 * LOST
    finished = finish(correction)
    assert 0.5 < finished.unphysical[0] < fell < restarted < finished.unphysical[1] < 2.5
    assert finished.performed[-20:] == pytest.approx(correction.motion.positions[-20:])


@pytest.mark.parametrize("fps", [12.5, 120, 1000])
def test_the_shortest_clip_is_performed_at_any_rate(fps):
    clip = Motion.from_positions(WALK.resample(fps).positions[:4], fps)
    correction = correct(clip, effort="fast")
    assert correction.motion.positions.shape == (4, 22, 3)
    assert correction.error_mm < 10


def test_noise_and_leaps_give_a_large_finite_error():
    noise = SHORT.with_positions(np.random.default_rng(0).normal(0, 0.3, SHORT.positions.shape))
    leap = SHORT.with_positions(SHORT.positions + (np.arange(len(SHORT.positions)) > 15)[:, None, None] * [50, 0, 0])
    assert all(100 < correction.error_mm < np.inf for correction in correct([noise, leap], effort="fast"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((WALK.positions,), "takes a Motion"),
        ((WALK, 0, "hard"), "'fast' or 'normal' or 'thorough'"),
        ((WALK, -1), "seed is -1"),
        ((WALK.with_positions(WALK.positions * 100),), "Check its unit"),
        ((WALK.with_positions(WALK.positions * 0),), "Check its unit"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        correct(*arguments)


def test_an_empty_list_gives_an_empty_list():
    assert correct([]) == []


@pytest.mark.parametrize("take", ["07_01", "35_01", "16_15"])
def test_a_real_walk_is_performed_and_sliding_raises_its_error(shared, take):
    walk = load(shared / f"motions/mocap/cmu_bvh/{take}.bvh.gz").excerpt(0, 1.5)
    clean, slid = correct([walk, corrupted(faults.sliding, 0.5, walk)], effort="fast")
    assert not clean.fell
    assert clean.error_mm < 10
    assert slid.error_mm > 1.5 * clean.error_mm
