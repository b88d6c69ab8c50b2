"""A robot's nearest performance, and the blame in its own terms."""

from functools import cache

import mujoco
import numpy as np
import pytest

from surefoot.metrics import correct, score_robot
from surefoot.motion.builtin import builtin_walk
from surefoot.motion.robot import RobotMotion, load_robot, load_robot_motion
from surefoot.native import Simulator

from ...envs.body.robots import dog
from ...motion.robot.robots import COLUMN, JOINT, humanoid, robot_walk

TIMES = np.arange(len(robot_walk().qpos)) / 30


@cache
def walked():
    return correct(builtin_walk().resample(30), rig=humanoid(), threads=1)


def changed(column, values):
    qpos = walked().finished.qpos.copy()
    qpos[:, column] += values
    return walked().finished.with_qpos(qpos)


def test_a_walk_is_performed_within_the_robots_limits_and_replays():
    fix, robot = walked(), humanoid()
    assert fix.performed and fix.error_mm < 10 and fix.travel == pytest.approx(1, abs=0.03)
    assert (fix.rig.dt, fix.rig.contact_model, fix.rig.mass) == (0.004, "soft", robot.rig.mass)
    assert (abs(fix.torques) <= robot.torque_limits).all() and robot.torque_limits[3] == 140
    simulator, path = Simulator(fix.rig, 1, dt=fix.dt), [fix.qpos]
    simulator.set(fix.qpos, fix.qvel)
    for row in fix.controls.repeat(fix.substeps, axis=0):
        simulator.step(row[None])
        path.append(simulator.qpos[0])
    assert np.array(path)[::25][: len(TIMES[::3])] == pytest.approx(fix.motion.qpos[::3], abs=1e-5)


def test_mujoco_replays_its_start():
    fix = walked()
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(fix.rig.to_mjcf()))
    data.qpos[:], data.qvel[:] = fix.qpos, fix.qvel
    for data.ctrl[:] in fix.controls.repeat(fix.substeps, axis=0)[:100]:
        mujoco.mj_step(model, data)
    assert data.qpos[:3] == pytest.approx(fix.motion.qpos[12, :3], abs=0.005)


def test_the_output_scores_well_and_a_slide_does_not():
    again, sliding = score_robot([walked().finished, changed(1, 0.5 * TIMES)], True, threads=2)
    assert again.physical_error_mm < 5 and again.performed and not again.blame
    assert sliding.physical_error_mm > 2 * again.physical_error_mm and "sliding" in sliding.faults
    assert sliding.foot_slip == pytest.approx(0.5, abs=0.1)
    assert again.physical_error_mm == correct(walked().finished, threads=1).error_mm


def test_a_weak_joint_is_blamed_for_its_torque():
    reaching = changed(COLUMN["left_shoulder_pitch"], -1.3)  # which takes about 4 N m
    assert "torque" not in score_robot(reaching, True, "fast", threads=1).faults
    result = score_robot(reaching, True, "fast", rig=humanoid(left_shoulder_pitch=2), threads=1)
    assert (result.limits[0]["joint"], result.limits[0]["kind"]) == (JOINT["left_shoulder_pitch"], "torque")
    assert result.limits[0]["limit"] == 2 and "runs out of torque" in result.blame[0]


@pytest.mark.parametrize(
    ("kind", "change"), [("range", 2.5 * np.exp(-(((TIMES - 0.6) / 0.15) ** 2))), ("speed", 1.5 * (TIMES > 0.6))]
)
def test_a_joint_past_its_range_or_speed_is_blamed_with_its_time(kind, change):
    (limit,) = score_robot(changed(COLUMN["right_wrist"], change)).limits
    assert (limit["joint"], limit["kind"]) == (JOINT["right_wrist"], kind)
    assert 0.45 < limit["start"] <= 0.6 <= limit["end"] < 0.75
    assert (limit["peak"], limit["limit"]) == pytest.approx((2.5, 1.6) if kind == "range" else (45, 30), rel=0.03)


def test_a_urdf_states_its_top_speeds(shared):
    robot = load_robot(next((shared / "robots/urdf_g1_custom_collision").rglob("*.urdf")))
    assert robot.top_speeds[robot.joint_names.index("left_knee_joint")] == 20


def test_a_robot_that_cannot_stand_falls_and_the_output_does_not():
    weak = humanoid(**{f"{side}_{part}": 1 for side in ("left", "right") for part in ("knee", "hip_pitch")})
    result = score_robot(walked().finished, True, "fast", rig=weak, threads=1)
    assert result.fell and not result.performed and {"torque", "fall"} <= set(result.faults)
    assert result.correction.motion.qpos[:, 2].min() < 0.45 < result.correction.finished.qpos[:, 2].min()


def test_obstacles_stay_unless_the_clip_passes_through_them():
    standing = np.tile(humanoid().standing, (10, 1)) + np.pad([0, 0, 0.2], (0, 27))
    scene = humanoid(world='<geom type="plane" size="0 0 1"/><geom type="box" size="0.5 0.5 0.2"/>')
    on_top, through = correct(
        [RobotMotion.from_qpos(scene, standing, 30), robot_walk().excerpt(0, 0.3)], 0, "fast", rig=scene
    )
    assert on_top.rig.terrain and on_top.error_mm < 10
    assert not through.rig.terrain and through.performed and "obstacles" in through.motion.notes[-1]


def test_a_quadrupeds_own_clip_is_corrected():
    robot = load_robot(dog())
    qpos = np.tile(robot.standing, (20, 1))
    qpos[:, 2] += 0.1
    fix = correct(RobotMotion.from_qpos(robot, qpos, 30), effort="fast", threads=1)
    assert len(robot.soles) == 4 and not fix.fell and fix.motion.measure("clearances")[0][10:].min() < 0.01


def test_g1_dances(shared):
    dance = load_robot_motion(
        shared / "robots/motions/lafan1_g1_dance.csv", shared / "robots/menagerie_unitree_g1/scene_mjx.xml"
    )
    fix = correct(dance.excerpt(20, 22), threads=1)
    assert fix.performed and fix.error_mm < 15
