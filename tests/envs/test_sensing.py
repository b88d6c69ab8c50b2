"""A robot's sensors, the history, the critic's group and the randomisation that an episode draws."""

import mujoco
import numpy as np
import pytest

from surefoot.envs import TASKS, sensor
from surefoot.envs.util import rng
from surefoot.envs.util.tape import Tape

from .common import make, make_vec, random_actions, run, still

FRAME = 48  # of the default quadruped


def exact(worlds=4, **options):
    return make_vec("Velocity", worlds, **{"randomise": False} | options)


def test_the_sensors_read_what_mujoco_says_of_the_state():
    envs = exact()
    envs.reset(seed=0)
    actions = 0.5 * random_actions(envs, 12)
    observations, home = run(envs, actions)[-1][0], envs.rig.home
    for row, qpos, qvel in zip(observations, envs.simulator.qpos, envs.simulator.qvel, strict=True):
        axes = np.zeros(9)
        mujoco.mju_quat2Mat(axes, qpos[3:7].astype(float))
        expected = {
            "gyro": 0.2 * qvel[3:6],  # a free joint's angular velocity is in its own frame
            "gravity": axes.reshape(3, 3).T @ [0, 0, -1],
            "joint_positions": qpos[7:] - home[7:],
            "joint_velocities": 0.1 * qvel[6:],
        }
        for name, values in expected.items():
            np.testing.assert_allclose(row[envs.layout[name]], values, atol=2e-6)  # single precision
    np.testing.assert_array_equal(observations[:, envs.layout["action"]], actions[-1].clip(-1, 1))
    np.testing.assert_array_equal(observations[:, envs.layout["command"]], envs.command)


def test_the_actor_cannot_tell_where_it_is_how_it_faces_or_how_fast_it_travels():
    envs = exact(2, forward=0.5, sideways=0, turn=0)
    qpos, qvel = np.tile(envs.rig.home, (2, 1)), np.zeros((2, envs.rig.nv))
    qpos[1, :7], qvel[1, :3] = [3, -2, 1, 0.6, 0, 0, 0.8], [1, 2, 3]
    first, second = envs.reset(seed=0, options={"qpos": qpos, "qvel": qvel})[0]
    np.testing.assert_allclose(first, second, atol=1e-6)
    assert np.ptp(envs.observe("critic")[:, envs.layout.critic["motion"]], axis=0).max() > 0.5


def test_the_history_is_the_earlier_frames_and_begins_as_the_first():
    envs = make_vec("Velocity", 3, history=4, max_episode_steps=5)
    seen = [envs.reset(seed=0)[0], *(step[0] for step in run(envs, 0.2 * random_actions(envs, 8)))]
    frames = np.array(seen).reshape(9, 3, 4, FRAME)
    for step, first in enumerate([0] * 6 + [6] * 3):
        for age in range(4):
            np.testing.assert_array_equal(frames[step, :, age], frames[max(step - age, first), :, 0])


@pytest.mark.parametrize(("given", "gyro", "gravity"), [(1, 0.2, 0.05), (2, 0.4, 0.1), ({"gyro": 0}, 0, 0.05)])
def test_each_sensor_has_its_own_uniform_noise_and_the_critic_has_none(given, gyro, gravity):
    envs = exact(500, sensor_noise=given)
    envs.reset(seed=0)
    errors = envs.step(still(envs))[0][:, :FRAME] - envs.observe("critic")[:, :FRAME]
    most = {"gyro": 0.2 * gyro, "gravity": gravity, "command": 0, "action": 0, "clock": 0}
    for name, bound in most.items():
        own = errors[:, envs.layout[name]]
        assert abs(own).max() <= bound + 1e-6
        assert own.std() == pytest.approx(bound / 3**0.5, rel=0.05)  # four standard errors of 1,500 draws
    assert abs(np.corrcoef(errors[:, 3:6].T, errors[:, 9:12].T) - np.eye(6)).max() < 0.2


def test_any_task_takes_groups_with_blocks_of_ones_own():
    @sensor(noise=0.5, scale=2)
    def altimeter(batch):
        return batch.height

    options = {"observe": ["gyro", altimeter], "privileged": [altimeter, "contacts"], "history": 2, "sensor_noise": 1}
    envs = make_vec("Walk", 64, append_privileged=True, autoreset_mode="same_step", max_episode_steps=2, **options)
    envs.reset(seed=0)
    observations = envs.step(still(envs))[0]
    height = envs.simulator.qpos[:, 2]
    assert [*envs.layout] == ["gyro", "altimeter", "history", "privileged"]
    np.testing.assert_array_equal(observations[:, envs.layout["privileged"]], envs.observe("critic"))
    np.testing.assert_allclose(envs.observe("critic")[:, 0], 2 * height, rtol=1e-6)
    assert 0.8 < abs(observations[:, 3] - 2 * height).max() <= 1
    assert np.stack(envs.step(still(envs))[4]["final_obs"]).shape == observations.shape


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensor_noise": {"lidar": 1}}, "sensor_noise names 'lidar'"),
        ({"append_privileged": True}, "needs a critic's group"),
        ({"history": 0}, "history"),
        ({"kp": 30}, 'kp is for actions="targets"'),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        make("Stand", **options)


def test_a_task_without_a_critic_has_no_such_group():
    env = make("Stand").unwrapped
    np.testing.assert_array_equal(env.reset(seed=0)[0], env.observe())
    with pytest.raises(ValueError, match="critic"):
        env.observe("critic")


def test_the_tape_draws_the_same_random_numbers_as_numpy():
    keys, steps = np.random.default_rng(0).integers(2**63, size=70).astype(np.uint64) * 2, np.arange(70) * 999
    tape = Tape()
    traced = tape.load(0, ())
    program = tape.compile([np.concatenate([rng.named(traced, traced, name, 5) for name in "ab"]).T])
    program.run([drawn := np.zeros((70, 10), np.float32)], [], keys, steps)
    np.testing.assert_array_equal(drawn.T, np.concatenate([rng.named(keys, steps, name, 5) for name in "ab"]))


@pytest.mark.parametrize("substeps", [0, 1, 4, 6, 9])
def test_a_delay_is_the_same_targets_so_much_later(substeps):
    envs, twin = exact(1, delay=0.005 * substeps, terminate=[]), exact(1, terminate=[])
    envs.reset(seed=3), twin.reset(seed=3)
    actions, action_map = 0.3 * random_actions(envs, 6), envs._episodes.config.action_map
    run(envs, actions)
    targets = action_map.centre + action_map.span * actions.clip(-1, 1).repeat(4, axis=0)
    for ctrl in [*[action_map.centre[None]] * substeps, *targets][:24]:
        twin.simulator.step(ctrl)
    np.testing.assert_array_equal(envs.simulator.qpos, twin.simulator.qpos)


def test_a_servo_believes_its_biased_encoder():
    """Without weight it settles where its reading is the target, which is off the true home by the bias."""
    rig = exact(1).rig.replace(gravity=(0, 0, -1e-6))
    envs = exact(8, rig=rig, home=rig.home, encoder_bias=0.05, kp=30, kd=1, terminate=[])
    envs.reset(seed=0, options={"qpos": rig.home + np.eye(rig.nq)[2] * 5, "qvel": np.zeros(rig.nv)})
    observations = run(envs, [still(envs)] * 60)[-1][0]
    assert 0.04 < abs(envs.encoder_bias).max() <= 0.05
    np.testing.assert_allclose(observations[:, envs.layout["joint_positions"]], 0, atol=1e-4)
    np.testing.assert_allclose(envs.simulator.qpos[:, 7:] - rig.home[7:], -envs.encoder_bias[:, 6:], atol=1e-4)


@pytest.mark.parametrize(
    "name", ["mass", "friction", "strength", "gains", "centre_shift", "encoder_bias", "delay", "push"]
)
def test_each_part_of_the_randomisation_is_on_in_velocity_and_changes_the_motion(name):
    usual = getattr(make_vec("Velocity")._episodes.config.settings, name)
    finals = []
    for options in ({}, {name: usual}):
        envs = exact(8, push_interval=0.1, **options)
        envs.reset(seed=0)
        run(envs, random_actions(envs, 12))
        finals.append(envs.simulator.qpos)
    assert abs(finals[0] - finals[1]).max() > 1e-3


def test_other_tasks_take_the_usual_randomisation_on_request():
    assert "mass" in TASKS["Track"].fixed
    settings = make_vec("Track", 1, randomise=True, delay=0)._episodes.config.settings
    assert (settings.mass, settings.delay) == ((1, 1), (0, 0)) and settings.friction[0] < 1 < settings.friction[1]
