"""A person's motion on a robot whose names say nothing."""

import numpy as np
import pytest

from surefoot.metrics.robot.rules import Rules
from surefoot.motion.body.joints import INDEX, direction, leg_length
from surefoot.motion.builtin import builtin_walk
from surefoot.motion.robot import load_robot, retarget_to_robot
from surefoot.motion.robot.limbs import find_limbs
from surefoot.native import Rig

from ...envs.body.robots import dog
from .robots import COLUMN, JOINT, humanoid, humanoid_text, robot_walk

WALK = builtin_walk().resample(30)


@pytest.mark.parametrize("yaw", [0, 2.0])
def test_knees_and_elbows_are_found_by_shape_whichever_way_the_robot_faces(yaw):
    limbs = find_limbs(robot := humanoid(yaw=yaw))
    hinges = [robot.joint_names[limb.hinge - 6] for limb in (*limbs.legs, *limbs.arms)]
    assert hinges == [JOINT[f"{side}_{part}"] for part in ("knee", "elbow") for side in ("left", "right")]
    assert limbs.axes[:, 0] == pytest.approx([np.cos(yaw), np.sin(yaw), 0], abs=1e-6)
    assert (limbs.legs[0].sign, limbs.arms[0].sign, limbs.arms[0].straight) == pytest.approx((1, -1, np.pi / 2))
    assert retarget_to_robot(WALK, robot).positions == pytest.approx(robot_walk().positions, abs=0.005)


def test_a_walk_keeps_its_frames_its_scaled_path_and_its_arms():
    clip, rules = robot_walk(), Rules(robot_walk())
    assert (len(clip.qpos), clip.fps) == (len(WALK.positions), 30)
    scale = find_limbs(clip.robot).legs[0].bones.sum() / leg_length(WALK.positions)
    assert np.ptp(clip.qpos[:, 0]) == pytest.approx(scale * np.ptp(WALK.positions[:, 0, 0]), rel=0.03)
    assert not rules.past_limits.any() and rules.overlaps.max() < 0.005 and rules.depths.max() < 0.005
    assert abs(rules.clearances.min(axis=1)).mean() < 0.003 and rules.slips.mean() < 0.03
    elbow, wrist = (clip.rig.body_names.index("b" + JOINT[f"left_{part}"]) for part in ("elbow", "wrist"))
    ours = direction(clip.positions[:, wrist] - clip.positions[:, elbow])
    theirs = direction(WALK.positions[:, INDEX["left_wrist"]] - WALK.positions[:, INDEX["left_elbow"]])
    assert abs(ours[:, 0] - theirs[:, 0]).max() < 0.15 and not clip.qpos[:, COLUMN["left_wrist"]].any()


def test_a_foot_that_creeps_in_the_capture_is_planted():
    creep = np.outer(np.arange(len(WALK.positions)) / 30, (0, 0.15, 0))[:, None]
    assert Rules(retarget_to_robot(WALK.with_positions(WALK.positions + creep), humanoid())).slips.mean() < 0.05


@pytest.mark.parametrize(
    ("world", "note"), [("", "no floor"), ('<geom type="box" size="9 9 0.5" pos="0 0 -0.2"/>', "no plane")]
)
def test_a_file_without_a_plane_gets_a_floor(world, note):
    clip = retarget_to_robot(WALK, humanoid(world=world))
    assert note in " ".join(clip.notes) and clip.qpos == pytest.approx(robot_walk().qpos, abs=1e-4)


def test_a_file_that_leaves_its_contacts_to_a_scene_stands_on_its_shapes():
    text = humanoid_text(world="").replace("<geom solref", '<geom contype="0" conaffinity="0" solref')
    rules = Rules(retarget_to_robot(WALK, Rig.from_mjcf(text)))
    assert "meet the floor alone" in " ".join(rules.clip.notes) and abs(rules.clearances.min(axis=1)).mean() < 0.003


def test_what_cannot_take_a_persons_motion_says_why():
    with pytest.raises(ValueError, match="stands on 4 feet"):
        retarget_to_robot(WALK, dog())
    with pytest.raises(ValueError, match="ball joint"):
        retarget_to_robot(WALK, "humanoid")
    with pytest.raises(ValueError, match="no motor drives"):
        one = f'</worldbody><actuator><motor joint="{JOINT["waist"]}"/></actuator>'
        retarget_to_robot(WALK, Rig.from_mjcf(humanoid_text().replace("</worldbody>", one)))


@pytest.mark.parametrize(
    ("scene", "elbow"),
    [
        ("menagerie_unitree_g1/scene_mjx.xml", "left_elbow_joint"),
        ("menagerie_unitree_h1/scene.xml", "left_elbow"),
        ("menagerie_booster_t1/t1.xml", "Left_Elbow_Yaw"),
    ],
)
def test_published_robots_walk(shared, scene, elbow):
    robot = load_robot(shared / "robots" / scene)
    rules = Rules(retarget_to_robot(WALK, robot))
    assert robot.joint_names[find_limbs(robot).arms[0].hinge - 6] == elbow
    assert not rules.past_limits.any() and rules.overlaps.max() < 0.02 and rules.slips.mean() < 0.05
