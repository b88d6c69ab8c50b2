from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.motion import JOINT_NAMES, PARENTS, Motion, retarget
from surefoot.motion.builtin import builtin_walk
from surefoot.motion.retargeting.rig_joints import joint_positions
from surefoot.native import Rig
from surefoot.native.kinematics import Coordinates, ForwardKinematics

ASSETS = Path(gymnasium.__file__).parent / "envs/mujoco/assets"
WALK = builtin_walk()
ANKLES, LIMBS = [7, 8], [4, 5, 7, 8, 18, 19, 20, 21]


def joints_of(reference):
    pose = ForwardKinematics(reference.rig, len(reference.qpos)).pose(reference.qpos)
    return joint_positions(reference.rig, pose.positions, pose.rotations)


def bone_lengths(positions):
    return np.linalg.norm(positions - positions[:, [0, *PARENTS[1:]]], axis=-1).mean(axis=0)


def with_bones_scaled(motion, scales):
    positions = motion.positions.copy()
    for joint, parent in enumerate(PARENTS[1:], start=1):
        positions[:, joint] = positions[:, parent] + scales[joint] * (
            motion.positions[:, joint] - motion.positions[:, parent]
        )
    return motion.with_positions(positions)


@given(seed=st.integers(0, 1000))
def test_any_pose_of_the_humanoid_is_recovered_from_its_joints(seed):
    rig, rng = Rig.load("humanoid"), np.random.default_rng(seed)
    coordinates = Coordinates(rig)
    change = rng.uniform(-0.3, 0.3, rig.nv) + np.outer(np.linspace(0, 1, 12), rng.uniform(-0.3, 0.3, rig.nv))
    change[:, [rig.qvel_slices[joint.name].start for joint in rig.joints if joint.kind == "hinge"]] += 0.9
    pose = ForwardKinematics(rig, 12).pose(coordinates.advance(np.tile(rig.home, (12, 1)), change))
    motion = Motion.from_positions(joint_positions(rig, pose.positions, pose.rotations), 30)
    reference = retarget(motion, proportions="clip")
    misses = np.linalg.norm(joints_of(reference) + np.array([0, 0, reference.ground]) - motion.positions, axis=-1)
    assert misses.mean() < 0.003


@pytest.mark.parametrize("rig", ["humanoid", ASSETS / "humanoid.xml"], ids=["ours", "gymnasium's"])
def test_with_the_clips_proportions_the_rig_gets_its_limbs(rig):
    scales = np.random.default_rng(0).uniform(0.85, 1.15, 22)
    clip = with_bones_scaled(WALK, scales)
    fitted = joints_of(retarget(clip, rig, proportions="clip"))
    assert bone_lengths(fitted)[LIMBS] == pytest.approx(bone_lengths(clip.positions)[LIMBS], rel=0.02)


@pytest.mark.parametrize("rig", ["humanoid", ASSETS / "humanoid.xml"], ids=["ours", "gymnasium's"])
@pytest.mark.parametrize("size", [0.7, 1.2])
def test_with_the_rigs_proportions_planted_feet_stay_planted_on_the_ground(rig, size):
    clip = WALK.with_positions(WALK.positions * size + np.array([3, 4, 5]))
    reference = retarget(clip, rig)
    assert reference.rig == Rig.load(rig)
    planted = np.linalg.norm(np.diff(clip.positions[:, ANKLES], axis=0), axis=-1) < 1e-5
    speeds = np.linalg.norm(np.diff(joints_of(reference)[:, ANKLES], axis=0), axis=-1) * reference.fps
    assert planted.sum() > 20
    assert speeds[planted].max() < 0.03
    lowest = ForwardKinematics(reference.rig, len(reference.qpos)).pose(reference.qpos).clearances.min(axis=1)
    assert abs(np.median(lowest)) < 0.01


def test_the_built_in_walk_rolls_on_the_ground_and_closes_its_loop():
    reference = retarget(WALK)
    lowest = ForwardKinematics(reference.rig, len(reference.qpos)).pose(reference.qpos).clearances.min(axis=1)
    assert abs(lowest).max() < 0.005
    assert reference.qpos[-1, 2:] == pytest.approx(reference.qpos[0, 2:], abs=0.02)
    assert reference.qvel[:, 0].mean() == pytest.approx(1.3 / 1.1, rel=0.01)


def test_a_loop_on_the_spot_gets_its_travel_from_its_feet():
    on_the_spot = WALK.with_positions(
        WALK.positions - np.linspace(0, 1.3, len(WALK.positions))[:, None, None] * [1, 0, 0]
    )
    for options, travel in (({}, 1.3), ({"travel": False}, 0)):
        qpos = retarget(on_the_spot, **options).qpos
        assert qpos[-1, :2] - qpos[0, :2] == pytest.approx([travel, 0], abs=0.04)
    assert np.ptp(retarget(replace(on_the_spot, loop=False)).qpos[:, 0]) < 0.05


def test_a_loop_still_closes_at_another_rate():
    qpos = retarget(WALK, fps=23).qpos
    assert qpos[-1, 2:] == pytest.approx(qpos[0, 2:], abs=0.03)


def test_gymnasiums_humanoid_is_read_by_its_shape_with_left_on_the_left():
    rig = Rig.load(ASSETS / "humanoid.xml")
    pose = ForwardKinematics(rig, 1).pose(rig.qpos0[None])
    at = dict(zip(JOINT_NAMES, joint_positions(rig, pose.positions[0], pose.rotations[0]), strict=True))
    for joint, body in (("left_hip", "left_thigh"), ("right_elbow", "right_lower_arm")):
        assert at[joint] == pytest.approx(pose.positions[0, rig.body_names.index(body)])


@pytest.mark.parametrize(
    ("rig", "message"),
    [
        ("creature", "not a humanoid"),
        (ASSETS / "ant.xml", "not a humanoid"),
        (ASSETS / "walker2d.xml", "no free joint"),
    ],
    ids=["creature", "ant", "walker2d"],
)
def test_a_rig_that_is_no_humanoid_is_refused(rig, message):
    with pytest.raises(ValueError, match=message):
        retarget(WALK, rig)
