"""Observation blocks, and the layout that names them."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from .common import ALL_BLOCKS, make, make_vec, random_actions, run, still


def tumbling(env, yaw=0.0, shift=(0, 0, 0)):
    """The start of one fall, turned about the vertical and moved."""
    rig, rng, turn = env.rig, np.random.default_rng(0), Rotation.from_euler("z", yaw)
    qpos, qvel = rig.home + rng.uniform(-0.2, 0.2, rig.nq), rng.normal(size=rig.nv)
    qpos[:3] = np.add((0, 0, 2), shift)
    qpos[3:7] = (turn * Rotation.from_euler("y", 0.6)).as_quat(scalar_first=True)
    qvel[:3] = turn.apply(qvel[:3])
    return env.reset(seed=0, options={"qpos": qpos, "qvel": qvel})[0]


@pytest.mark.parametrize("rig", ["humanoid", "creature"])
def test_no_block_depends_on_place_or_heading(rig):
    env = make("Walk", rig=rig, observe=ALL_BLOCKS).unwrapped
    np.testing.assert_allclose(tumbling(env, 2.5, (3, -4, 0)), tumbling(env), atol=1e-5)


def test_blocks_hold_what_the_manual_says():
    env = make(observe=ALL_BLOCKS).unwrapped
    observation = tumbling(env)  # its heading is +x
    measured, blocks = env.simulator.measure(), {name: observation[own] for name, own in env.layout.items()}
    positions, rotations = measured.positions[0], measured.rotations[0]
    parts = [positions - positions[0], rotations[..., 0], rotations[..., 1]]
    bodies = np.hstack([*parts, 0.5 * measured.velocities[0], 0.2 * measured.angular_velocities[0]])
    np.testing.assert_allclose(blocks["bodies"].reshape(22, 15), bodies, atol=1e-6)
    np.testing.assert_allclose(blocks["root"], [2, *bodies[0, 3:]], atol=1e-6)

    balls = [measured.qpos[0, env.rig.qpos_slices[joint.name]] for joint in env.rig.joints if joint.kind == "ball"]
    hinges = [env.rig.qpos_slices[joint.name].start for joint in env.rig.joints if joint.kind == "hinge"]
    columns = Rotation.from_quat(balls, scalar_first=True).as_matrix().swapaxes(1, 2)[:, :2].ravel()
    joints = [*columns, *(measured.qpos[0] - env.rig.home)[hinges], *0.1 * measured.qvel[0, 6:]]
    np.testing.assert_allclose(blocks["joints"], joints, atol=1e-6)
    ankles = positions[[env.rig.body_names.index(f"{side}_ankle") for side in ("left", "right")]]
    np.testing.assert_allclose(blocks["feet"], [*(ankles - measured.centre_of_mass).ravel(), 0, 0], atol=1e-6)


def test_the_loads_of_a_stand_add_up_to_its_weight():
    env = make(observe=["contacts", "feet"], disturbance=0, drop=0).unwrapped
    env.reset(seed=0)
    observation = run(env, [still(env)] * 10)[-1][0]
    assert np.sum(observation[env.layout["contacts"]] ** 2) == pytest.approx(1, abs=0.03)
    assert np.sum(observation[-2:] ** 2) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("rig", ["humanoid", "creature"])
@pytest.mark.parametrize("drop", [0, 3])
def test_height_and_speed_do_not_saturate_in_a_stand_or_a_drop(rig, drop):
    envs = make_vec(rig=rig, observe=["root", "airborne", "objective", "bodies"], drop=drop, terminate=[])
    observations = np.array([envs.reset(seed=0)[0], *(result[0] for result in run(envs, [still(envs)] * 45))])
    bodies = observations[..., envs.layout["bodies"]].reshape(46, 4, -1, 15)
    assert abs(observations[..., : envs.layout["bodies"].start]).max() < 10
    assert abs(bodies[..., :12]).max() < 10
    assert observations[..., 0].max() > drop
    assert observations[..., 9].min() / 0.5 < -0.9 * np.sqrt(2 * 9.81 * drop)


def test_the_time_to_impact_comes_true():
    env = make(observe="airborne", drop=3, disturbance=0)
    clearance, seconds, flag = env.reset(seed=0)[0]
    assert (clearance, seconds, flag) == pytest.approx((3, np.sqrt(2 * 3 / 9.81), 1), abs=1e-5)
    flags = [result[0][2] for result in run(env, [still(env)] * 30)]
    assert flags.index(0) + 1 == np.ceil(30 * seconds)


def test_values_are_clamped_at_ten():
    assert make(drop=50).reset(seed=0)[0].max() == 10


def test_a_muscles_activation_lags_behind_its_action():
    env = make(rig="creature", observe=["activations", "action"])
    env.reset(seed=0)
    action = random_actions(env, 1)[0].clip(-1, 1)
    activations, last = np.split(env.step(action)[0], 2)
    np.testing.assert_allclose(activations, action * -np.expm1(-1 / 30 / 0.04), atol=1e-6)
    assert (last == action).all()


def test_the_creature_with_every_block_has_about_a_thousand_numbers():
    layout = make(rig="creature", observe=ALL_BLOCKS).unwrapped.layout
    assert 900 < layout.size < 1100
    assert list(layout) == ALL_BLOCKS
    assert np.concatenate([np.arange(layout.size)[own] for own in layout.values()]).tolist() == [*range(layout.size)]
