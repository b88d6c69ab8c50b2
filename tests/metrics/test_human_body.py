"""The search's body knows what a person can do, and the same tables measure a clip without it."""

import numpy as np
import pytest
from scipy.optimize import minimize

from surefoot.metrics import correct
from surefoot.motion import JOINT_NAMES, Motion, load
from surefoot.motion.body import bones, girths
from surefoot.motion.body.anatomy import JOINTS, Ball
from surefoot.motion.body.joints import INDEX, direction, length
from surefoot.motion.builtin import builtin_walk
from surefoot.motion.retargeting.angles import joint_angles, range_violations
from surefoot.motion.tracking.human import fit_human
from surefoot.motion.tracking.trajectory import build_trajectory
from surefoot.native import Rig, Simulator
from surefoot.native.kinematics import Coordinates, ForwardKinematics
from surefoot.native.search import Markers, follow_markers

WALK = builtin_walk(2).excerpt(0, 0.8).resample(30)
RIG = build_trajectory(WALK).rig
ORDER = [RIG.body_names.index(name) for name in JOINT_NAMES]


def mirrored_about(positions, first, middle, last):
    axis, bone = direction(positions[:, last] - positions[:, first]), positions[:, middle] - positions[:, first]
    positions[:, middle] = positions[:, first] + 2 * axis * np.vecdot(bone, axis)[..., None] - bone


def backward_knees(positions):
    mirrored_about(positions, [1, 2], [4, 5], [7, 8])


def backward_elbows(positions):
    positions[:, [20, 21]] = positions[:, [18, 19]] - 0.25 * direction(positions[-1, 0] - positions[0, 0])


def head_in_chest(positions):
    positions[:, 15] = 2 * positions[:, 12] - positions[:, 15]


def arm_through_trunk(positions):
    positions[:, [18, 20]] = positions[:, [16]] + direction(positions[:, [6]] - positions[:, [16]]) * [[0.28], [0.53]]


def long_arm(positions):
    positions[:, [18, 20]] += 0.7 * (positions[:, [18, 20]] - positions[:, [16]])


def backward_feet(positions):
    positions[:, [10, 11], :2] = 2 * positions[:, [7, 8], :2] - positions[:, [10, 11], :2]


def backward_chest(positions):
    positions[:, 12:, :2] = 2 * positions[:, 9:10, :2] - positions[:, 12:, :2]


def broken(fault):
    fault(positions := WALK.positions.copy())
    return WALK.with_positions(positions)


def violations(clip):
    """The largest that lasts, of each kind."""
    return {
        "range": np.quantile(range_violations(clip.positions, clip.fps).max(axis=1), 0.7),
        "overlap": np.quantile(girths.overlaps(clip.positions).max(axis=1), 0.7),
        "length": abs(bones.length_violations(clip.positions)).max(),
    }


def random_poses(count):
    ranges = np.array([joint.range for joint in RIG.joints[1:] for _ in range(joint.nv)])
    flat = np.random.default_rng(0).uniform(*ranges.T, (count, len(ranges)))
    return Coordinates(RIG).within_limits(Coordinates(RIG).unflatten(np.pad(flat, ((0, 0), (6, 0)))))


@pytest.mark.parametrize(
    ("fault", "kind", "joint"),
    [
        (backward_knees, "range", "left_knee"),
        (backward_elbows, "range", "left_wrist"),
        (head_in_chest, "range", "head"),
        (arm_through_trunk, "overlap", "left_elbow"),
        (long_arm, "length", "left_wrist"),
        (backward_feet, "range", "left_foot"),
        (backward_chest, "range", "left_shoulder"),
    ],
)
def test_what_no_person_can_do_is_measured_and_is_not_performed(fault, kind, joint):
    clip = broken(fault)
    assert violations(clip)[kind] > {"range": 0.2, "overlap": 0.05, "length": 0.1}[kind]
    fix = correct(clip, effort="fast")
    assert fix.errors_mm[:, INDEX[joint]].mean() > 30  # a sound walk's worst joint has under 15
    sim = Simulator(fix.rig, 1)
    sim.set(fix.qpos, fix.qvel)
    first = sim.overlaps()
    assert first["limits"].deepest < 1e-5 and first["self"].deepest < 0.01
    assert abs(bones.length_violations(fix.motion.positions)).max() < 0.01


@pytest.mark.parametrize("take", ["cmu_bvh/49_02.bvh", "cmu_amc/135_04.amc", "accad/Female1_B03_Walk1.bvh"])
def test_real_capture_keeps_to_the_tables(shared, take):
    assert max(violations(load(shared / f"motions/mocap/{take}.gz").resample(20)).values()) < 0.01


def test_a_sound_walk_keeps_to_the_tables_at_any_size():
    for size in (0.5, 1, 1.3):
        assert max(violations(WALK.with_positions(size * WALK.positions)).values()) < 1e-9


def test_joint_angles_are_the_rigs_own():
    qpos = random_poses(20)
    pose = ForwardKinematics(RIG, len(qpos)).pose(qpos)
    angles = joint_angles(pose.rotations[:, ORDER])
    found = np.hstack([angles[name] for name in RIG.body_names if name in angles])
    assert found == pytest.approx(pose.coordinates[:, 6:], abs=1e-9)


def test_overlaps_are_the_solvers():
    qpos = random_poses(200)
    sim = Simulator(RIG, len(qpos), precision="float64")
    sim.set(qpos)
    deepest = sim.overlaps()["self"].deepest
    assert (deepest > 0.02).sum() > 10
    assert girths.overlaps(sim.body_positions[:, ORDER]).max(axis=1) == pytest.approx(deepest, abs=1e-4)


def test_a_motor_has_no_torque_left_at_its_joints_top_speed():
    for name, hinges in JOINTS.items():
        for hinge in () if isinstance(hinges, Ball) else hinges:
            (joint,) = (own for own in RIG.joints if own.name == f"{name}_{hinge.name}")
            (motor,) = (own for own in RIG.actuators if own.joint == joint.name)
            assert motor.forcerange[1] == pytest.approx(joint.damping * hinge.speed)


def test_mujoco_opens_the_rig_with_its_limits_and_pairs():
    model = pytest.importorskip("mujoco").MjModel.from_xml_string(RIG.to_mjcf())
    assert (model.nv, model.npair, model.jnt_limited.sum()) == (RIG.nv, len(girths.PAIRS), len(RIG.joints) - 1)


def test_a_performance_is_fitted_again_as_it_is():
    performance = correct(broken(arm_through_trunk), effort="fast").motion
    rig, qpos, _ = fit_human(performance.positions, performance.fps)
    fitted = ForwardKinematics(rig, len(qpos)).pose(qpos).positions[:, ORDER]
    assert length(fitted - performance.positions).mean() < 0.003  # the cores give a little, and the bones are means


def test_inverse_kinematics_finds_the_minimum_that_scipy_does_on_another_rig():
    """With a knee at its limit, and markers off the bodies' origins."""
    rig, rng = Rig.load("humanoid"), np.random.default_rng(0)
    coordinates, kinematics = Coordinates(rig), ForwardKinematics(rig, 1)
    bodies, offsets = np.arange(22).repeat(3), rng.normal(0, 0.1, (66, 3))

    def points(qpos):
        pose = kinematics.pose(qpos[None])
        return pose.positions[0, bodies] + np.einsum("mij,mj->mi", pose.rotations[0, bodies], offsets)

    flat, knee = rng.normal(0, 0.15, rig.nv), rig.qvel_slices["left_knee"].start
    flat[knee] = -0.5
    targets = points(coordinates.unflatten(flat))
    markers = Markers(bodies, offsets, np.ones(66), np.tile(targets, (5, 1, 1)))
    qpos = follow_markers(kinematics, np.tile(rig.qpos0, (5, 1)), markers, np.zeros((5, 22, 3, 3)), np.zeros(22))[-1]

    def cost(flat):
        return np.square(points(coordinates.unflatten(flat)) - targets).sum()

    bounds = [joint.range if joint.nv == 1 else (None, None) for joint in rig.joints for _ in range(joint.nv)]
    found = coordinates.flatten(qpos)
    assert found[knee] == pytest.approx(bounds[knee][0])
    assert cost(found) == pytest.approx(
        minimize(cost, found, bounds=bounds, options={"maxiter": 20}).fun, rel=0.01
    )  # it stops at gains of 1%


def test_a_skeleton_with_bones_of_no_length_is_still_performed():
    positions = WALK.positions.copy()
    positions[:, [13, 14, 15]], positions[:, [10, 11]] = positions[:, [12]], positions[:, [7, 8]]
    assert correct(Motion.from_positions(positions, 30), effort="fast").error_mm < 100
