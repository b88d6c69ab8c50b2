from dataclasses import replace

import mujoco
import numpy as np
import pytest

from surefoot.envs.body.anatomy import Anatomy
from surefoot.envs.body.legged import legged
from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.reference import compile_file

from ..common import ASSETS
from .robots import STANDING, biped_text, dog, dog_text

BARE = 'armature="0" damping="0"'
SERVO = '<position joint="{}" kp="500" kv="40" forcerange="-25 25" ctrlrange="-0.1 0.1" gear="2"/>'


def gains_of(rig):
    return np.array([(own.kp, own.kv, own.forcerange[1]) for own in rig.actuators]).T


def at_home(robot):
    simulator = Simulator(robot.rig, 1, threads=1, precision="float64")
    simulator.set(robot.rig.home)
    return simulator, simulator.measure(), Anatomy(robot.rig, robot.feet)


def angles(rig, *names):
    return [rig.home[rig.qpos_slices[name].start] for name in names]


def drive(model, rig, targets, seconds, lift=0.0):
    """As a user does: each torque before each of MuJoCo's steps, on the file's own model. Returns every `qvel`."""
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
    data, (kp, kd, limits), speeds = mujoco.MjData(model), gains_of(rig), []
    data.qpos[:] = rig.home + lift * (np.arange(rig.nq) == 2)
    for _ in range(round(seconds / model.opt.timestep)):
        data.qfrc_applied[6:] = np.clip(kp * (targets - data.qpos[7:]) - kd * data.qvel[6:], -limits, limits)
        mujoco.mj_step(model, data)
        speeds.append(data.qvel.copy())
    return data.qpos, np.array(speeds)


def test_a_standing_keyframe_is_kept():
    np.testing.assert_allclose(legged(dog()).rig.home[7:], dog().home[7:])


@pytest.mark.parametrize(
    ("key", "reason"),
    [
        (STANDING.replace("1 0 0 0", "0.7 0 0.7 0"), "it is not upright"),
        (STANDING.replace("0.8 -1.6", "1.35 -2.7"), "more than its feet is on the ground|its legs are folded"),
        (STANDING.replace("0.8 -1.6", "1.2 -2.4", 1), "a foot is off the ground"),
        (STANDING.replace("0.8 -1.6", "1.9 -0.9"), "more than its feet|its weight is not over its feet"),
    ],
)
def test_a_keyframe_that_does_not_stand_well_is_passed_over(key, reason):
    assert any(f"in the keyframe 'first' {own}" in legged(dog(key=key)).report for own in reason.split("|"))


@pytest.mark.parametrize(
    ("text", "knee", "way"),
    [
        (dog_text(key=None), "a_knee", -1),
        (dog_text(key=None, knee="0 2.7"), "d_knee", 1),
        (dog_text(key=None, knee="-3 3"), "a_knee", -1),
        (dog_text(key=None, knee="-3 3"), "c_knee", 1),
        (biped_text(), "l_knee", 1),
        (biped_text(knee="-2.5 0"), "l_knee", -1),
        (biped_text(quat="0 0 0 1"), "r_knee", 1),
    ],
)
def test_a_found_stance_stands_symmetrically_on_knees_that_are_bent_their_own_way(text, knee, way):
    robot = legged(Rig.from_mjcf(text))
    simulator, now, anatomy = at_home(robot)
    assert 0.5 < way * angles(robot.rig, knee)[0] < 1.6
    feet = anatomy.foot_positions(now)[..., 0]
    np.testing.assert_allclose(feet[2], 0, atol=1e-3)
    np.testing.assert_allclose(feet[0].mean(), now.centre_of_mass[0, 0], atol=5e-3)
    np.testing.assert_allclose(now.rotations[0, 0], np.eye(3), atol=1e-9)
    assert anatomy.symmetry
    assert not simulator.overlaps()["self"].number.any()


def test_a_lopsided_keyframe_is_evened_out():
    rig = Rig.from_mjcf(biped_text())
    qpos = legged(rig, home={"l_shoulder": -1.2, "r_shoulder": -0.8}).rig.home
    robot = legged(rig.replace(keyframes=(("waving", tuple(qpos.tolist())),)))
    assert "in the keyframe 'waving' its two sides differ" in robot.report
    assert angles(robot.rig, "l_shoulder", "r_shoulder") == pytest.approx([-1, -1])


def test_legs_that_are_drawn_level_get_the_same_stance():
    usual = legged(dog(key=None)).rig.home
    level = (
        dog_text(key=None, knee="-2.7 0")
        .replace('range="-1.5 3"', 'range="-3 1.5"')
        .replace('euler="0 0', 'euler="0 1.5')
    )
    np.testing.assert_allclose(
        legged(Rig.from_mjcf(level)).rig.home[7:], usual[7:] - np.tile([0, 1.5, 0], 4), atol=0.01
    )


@pytest.mark.parametrize("drawn", ["0 0 0", "0 0.4 0"], ids=["flat", "on tiptoe"])
def test_a_bipeds_soles_are_flat_and_its_arms_hang(drawn):
    robot = legged(Rig.from_mjcf(biped_text().replace('_foot" ', f'_foot" euler="{drawn}" ')))
    _, now, anatomy = at_home(robot)
    np.testing.assert_allclose(now.rotations[0, anatomy.feet, 2, 2], 1, atol=1e-4)
    np.testing.assert_allclose(anatomy.foot_offsets, [[0.03, 0, -0.05]] * 2, atol=1e-3)
    assert angles(robot.rig, "l_shoulder")[0] < -1


def test_a_round_foot_touches_below_its_centre_and_a_marker_stands_for_it():
    robot = legged(dog(), feet="*_foot")
    assert robot.feet == ("a_calf", "b_calf", "c_calf", "d_calf")
    simulator, now, anatomy = at_home(robot)
    markers = now.positions[0, [robot.rig.body_names.index(f"{leg}_foot") for leg in "abcd"]]
    np.testing.assert_allclose(anatomy.foot_positions(now).T[0], markers - [0, 0, 0.022], atol=1e-6)
    simulator.set(robot.rig.home, np.linspace(-1, 1, robot.rig.nv))
    before = simulator.measure()
    moved = Simulator(robot.rig, 1, 1e-6, 1, "float64")
    moved.set(before.qpos, before.qvel)
    moved.step(robot.rig.home[None, 7:])
    differenced = (anatomy.foot_positions(moved.measure()) - anatomy.foot_positions(before)) / 1e-6
    np.testing.assert_allclose(anatomy.foot_velocities(before), differenced, atol=1e-2)  # a step's acceleration


@pytest.mark.parametrize(
    ("actuator", "limit"), [('<motor joint="{}" gear="-5" ctrlrange="-4 4"/>', 20), (SERVO, 50), ("", None)]
)
def test_the_servos_are_the_users_formula_on_the_unedited_file(actuator, limit):
    text = dog_text(actuator=actuator)
    rig = legged(Rig.from_mjcf(text)).rig
    kp, kd, limits = gains_of(rig)
    assert [own.joint for own in rig.actuators] == [own.name for own in rig.joints[1:]]
    assert (limits == limit).all() if limit else (limits > 15).all()
    assert 20 <= kp.min() <= kp.max() <= 50
    assert 0.5 <= kd.min() <= kd.max() <= 1.5
    targets = rig.home[7:] + np.tile([0.2, 0.9, 0.3], 4)  # the pitch saturates at first
    simulator = Simulator(rig, 1, threads=1, precision="float64")
    simulator.set(rig.home + (np.arange(rig.nq) == 2))
    simulator.step(targets[None], 20)
    expected, _ = drive(mujoco.MjModel.from_xml_string(text), rig, targets, 20 * rig.dt, lift=1)
    np.testing.assert_allclose(simulator.qpos[0], expected, atol=1e-6)  # rounding


def settles_in_the_air(model, robot):
    model.opt.gravity[:] = 0
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
    targets = robot.rig.home[7:] + robot.reach * np.random.default_rng(0).uniform(-1, 1, robot.rig.nu)
    speeds = drive(model, robot.rig, targets, 0.6)[1]
    return abs(np.diff(speeds[-10:], 2, axis=0)).max() < 0.05  # an unstable servo reverses by radians a second


@pytest.mark.parametrize("step", [0.002, 0.005])
@pytest.mark.parametrize("text", [dog_text(joint=BARE), biped_text()], ids=["dog", "biped"])
def test_light_joints_are_stable_at_the_files_step_and_a_users_gains_that_are_not_are_reported(text, step):
    text = text.replace("<worldbody>", f'<option timestep="{step}"/><worldbody>')
    rig, model = Rig.from_mjcf(text), mujoco.MjModel.from_xml_string(text)
    found, given = legged(rig), legged(rig, kd=5)
    assert settles_in_the_air(model, found)
    assert not settles_in_the_air(model, given)
    assert ("unstable" in found.report, "unstable" in given.report) == (False, True)


def test_a_fixed_root_is_freed_and_given_a_floor():
    text = dog_text(key=None).replace("<freejoint/>", "").replace('<geom type="plane" size="0 0 1"/>', "")
    robot, usual = legged(Rig.from_mjcf(text)), legged(dog(key=None))
    np.testing.assert_allclose(robot.rig.home, usual.rig.home, atol=1e-6)
    simulator = at_home(robot)[0]
    simulator.step(robot.rig.home[None, 7:], 500)
    assert 0.8 < simulator.qpos[0, 2] / robot.rig.home[2] < 1


def test_each_guess_can_be_overruled():
    robot = legged(dog(), kp={"*": 30, "a_knee": 45}, kd=[0.6] * 12, torque_limits=9, home={"*_roll": 0}, reach=0.4)
    assert gains_of(robot.rig).tolist() == [[30, 30, 45] + [30] * 9, [0.6] * 12, [9] * 12]
    assert robot.reach.tolist() == [0.4] * 12
    assert angles(robot.rig, "d_roll", "d_knee") == [0, -1.6]
    lying = dog(key=STANDING.replace("0.8 -1.6", "1.35 -2.7"))
    for home in ("first", lying.home, lying.home[7:].tolist()):
        assert angles(legged(lying, home=home).rig, "a_knee") == [-2.7]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kp": {"*elbow": 3}}, "matches none of: a_roll"),
        ({"kp": -1}, "kp is -1"),
        ({"kd": [1, 2]}, "kd has 2 numbers"),
        ({"torque_limits": {"a_knee": "much"}}, "must be a number"),
        ({"home": {"a_knee": 0}}, "its range is -2.7 to -0.8"),
        ({"home": "sitting"}, "'first'"),
        ({"feet": "toe"}, "matches none of: trunk"),
        ({"feet": []}, "must name some"),
    ],
)
def test_a_wrong_value_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        legged(dog(), **options)


def test_a_rig_that_cannot_walk_is_refused():
    with pytest.raises(ValueError, match="needs a free joint"):
        legged(Rig.load(ASSETS / "walker2d.xml"))
    ghostly = [replace(b, geoms=tuple(replace(g, contype=0, conaffinity=0) for g in b.geoms)) for b in dog().bodies]
    with pytest.raises(ValueError, match="collides with a floor"):
        legged(dog().replace(bodies=tuple(ghostly)))


@pytest.mark.parametrize(
    ("name", "feet"),
    [("urdf_go2/urdf/go2.urdf", 4), ("menagerie_anybotics_anymal_c/scene.xml", 4), ("mjlab161_g1/g1.xml", 2)],
)
def test_published_robots_without_a_stance_get_one_and_stable_gains(shared, name, feet):
    robot = legged(Rig.load(path := shared / "robots" / name))
    assert len(Anatomy(robot.rig).feet) == feet
    model = compile_file(path, robot.rig)
    assert drive(model, robot.rig, robot.rig.home[7:], 0.4)[0][2] > 0.8 * robot.rig.home[2]
    assert settles_in_the_air(model, robot)
