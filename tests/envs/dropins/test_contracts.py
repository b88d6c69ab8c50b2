"""The drop-ins keep the promises of every task, and can be trained on."""

import pickle
import shutil
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from surefoot.envs import RemoteEnv, make_sb3
from surefoot.envs.dropins import DROP_INS
from surefoot.envs.remote.server import Server

from ..common import ASSETS, MODES, assert_same, random_actions, run

every_task = pytest.mark.parametrize("task", DROP_INS)
SMALL = {"samples": 100, "threads": 1, "worlds": 4, "hidden": [4], "critic": [4]}


def make_vec(task, worlds=3, **options):
    return gym.make_vec(DROP_INS[task].id, worlds, **{"threads": 1, "max_episode_steps": 4} | options)


@every_task
@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized)")
def test_gymnasiums_checker_passes(task):
    check_env(gym.make(DROP_INS[task].id).unwrapped, skip_render_check=True)


@pytest.mark.parametrize(("task", "mode"), [(task, MODES[index % 2]) for index, task in enumerate(DROP_INS)])
def test_a_batch_has_the_bits_of_single_environments(task, mode):
    mode = gym.vector.AutoresetMode(mode)
    batch = make_vec(task, 9, threads=2, autoreset_mode=mode)
    singles = gym.make_vec(DROP_INS[task].id, 9, "sync", {"autoreset_mode": mode}, max_episode_steps=4)
    assert_same(batch.reset(seed=2), singles.reset(seed=2))
    actions = random_actions(batch, 14)
    assert_same(run(batch, actions[:2]), run(singles, actions[:2]))
    assert_same(*(envs.reset(options={"reset_mask": np.arange(9) % 2 == 0}) for envs in (batch, singles)))
    assert_same(run(batch, actions), run(singles, actions))


@pytest.mark.parametrize("task", ["Humanoid", "HalfCheetah"])
def test_a_state_and_a_pickle_go_on_exactly(task):
    envs, other = make_vec(task, integrator="implicitfast"), make_vec(task)
    envs.reset(seed=0)
    run(envs, (actions := random_actions(envs, 7)))
    other.set_state(envs.get_state())
    copied = pickle.loads(pickle.dumps(envs))
    assert_same(steps := run(envs, actions), run(other, actions))
    assert_same(steps, run(copied, actions))
    with pytest.raises(ValueError, match="differs from this one in: control rate"):
        make_vec(task, frame_skip=2).set_state(envs.get_state())


def test_it_is_stable_baselines3s_own_vec_env():
    from stable_baselines3.common.env_util import make_vec_env

    options = {"n_envs": 3, "seed": 1, "env_kwargs": {"healthy_z_range": (1.39, 2)}}
    ours, theirs = (make("surefoot/Humanoid-v5", **options) for make in (make_sb3, make_vec_env))
    assert_same(ours.reset(), theirs.reset())
    ended = 0
    for action in np.random.default_rng(0).uniform(-0.4, 0.4, (8, 3, 17)):
        step, wanted = ours.step(action), theirs.step(action)
        assert_same(step[:3], wanted[:3])
        ended += step[2].sum()
        np.testing.assert_equal(*([{**own, "episode": 0} for own in infos] for infos in (step[3], wanted[3])))
        np.testing.assert_equal(ours.unwrapped.reset_infos, theirs.reset_infos)
    assert ended
    assert ours.get_attr("frame_skip") == [5] * 3


@pytest.mark.parametrize("task", ["Humanoid", "InvertedPendulum"])
def test_a_server_gives_the_same_bits(task):
    local = make_vec(task)
    with Server(make_vec(task), {}) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            with closing(RemoteEnv(server.address)) as remote:
                assert (remote.observation_space, remote.action_space) == (local.observation_space, local.action_space)
                actions, some = 3 * random_actions(local, 7), {"reset_mask": np.array([True, False, False])}
                assert_same(
                    *(
                        [envs.reset(seed=0), envs.step(actions[0]), envs.reset(options=some), run(envs, actions)]
                        for envs in (remote, local)
                    )
                )
        finally:
            server.shutdown()


@every_task
def test_a_frame_has_the_size_that_was_asked_for(task):
    env = gym.make(DROP_INS[task].id, render_mode="rgb_array", width=64, height=48, camera_name="track")
    env.reset(seed=0)
    first = env.render()
    run(env, np.ones((5, *env.action_space.shape)))
    assert first.shape == (48, 64, 3)
    assert (env.render() != first).any()


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("Hopper", {"main_body": 1}, "has no option 'main_body'"),
        ("Hopper", {"healthy_z_range": (2, 1)}, "from low to high"),
        ("Hopper", {"frame_skip": 0}, "frame_skip is 0"),
        ("Hopper", {"ctrl_cost_weight": float("nan")}, "ctrl_cost_weight is nan"),
        ("Hopper", {"terminate_when_unhealthy": "no"}, "True or False"),
        ("Hopper", {"xml_file": "hoper.xml"}, "neither a file"),
        ("Ant", {"main_body": 14}, "must be 1 to 13"),
        ("Humanoid", {"xml_file": "hopper.xml"}, "needs at least 7"),
        ("InvertedDoublePendulum", {"xml_file": "swimmer.xml"}, "first site"),
    ],
)
def test_a_bad_argument_is_named(task, options, message):
    with pytest.raises(ValueError, match=message):
        make_vec(task, **options)


@pytest.mark.parametrize("name", ["frame_skip", "_ctrl_cost_weight", "ctrl_cost_weight", "command"])
def test_an_assignment_that_would_change_nothing_is_refused(name):
    with pytest.raises(ValueError, match=name):
        setattr(gym.make("surefoot/Hopper-v5").unwrapped, name, 1)


def test_a_world_that_diverges_ends_with_finite_numbers():
    envs = make_vec("HalfCheetah")
    envs.reset(seed=0, options={"qvel": np.outer([0, 1e9, 0], np.ones(9))})
    observations, rewards, terminated, *_ = envs.step(np.full((3, 6), 1e300))
    assert terminated.tolist() == [False, True, False]
    assert np.isfinite(observations).all() and np.isfinite(rewards).all()


def test_gymnasiums_mujoco_package_is_not_imported():
    program = """
import sys, gymnasium
env = gymnasium.make("surefoot.envs:surefoot/Humanoid-v5")
env.reset(), env.step(env.action_space.sample())
print({"gymnasium.envs.mujoco", "torch", "imageio"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.unsanitized
def test_a_policy_acts_in_the_tasks_own_range_wherever_it_goes(tmp_path):
    import onnxruntime

    from surefoot.learn import load_policy, train
    from surefoot.learn.runs.recordings import Recording

    train("invertedpendulum-v5", tmp_path / "run", **SMALL)
    policy = load_policy(tmp_path / "run")
    assert Recording.of(policy, 0, 0.2, {}).drift() == 0
    for mean, action in ((0.5, 1.5), (-7, -3)):
        policy.network.mean.weight.data[:], policy.network.mean.bias.data[:] = 0, mean
        policy.save(tmp_path / "a.safetensors"), policy.save(tmp_path / "a.onnx")
        assert load_policy(tmp_path / "a.safetensors").predict(np.zeros(4))[0] == [action]
        exported = onnxruntime.InferenceSession(tmp_path / "a.onnx")
        assert exported.run(None, {"observations": np.zeros((1, 4), np.float32)})[0] == [[action]]


@pytest.mark.unsanitized
def test_a_stored_file_is_not_taken_for_gymnasiums_of_the_same_name(tmp_path, monkeypatch):
    from surefoot.learn import load_policy, train

    monkeypatch.chdir(tmp_path)
    shutil.copy(ASSETS / "walker2d.xml", "hopper.xml")
    train("Hopper", "run", options={"xml_file": "./hopper.xml"}, **SMALL).save("a.safetensors")
    assert str(tmp_path).encode() not in Path("a.safetensors").read_bytes()
    assert load_policy("a.safetensors").make_envs().rig.nu == load_policy("run").make_envs().rig.nu == 6
    assert train("Hopper", "other", options={"xml_file": "hopper.xml"}, **SMALL).make_envs().rig.nu == 3
    Path("hopper.xml").unlink()
    assert load_policy("a.safetensors").make_envs().rig.nu == 6  # the run's copy
    shutil.rmtree("run")
    with pytest.raises(ValueError, match="was not found"):
        load_policy("a.safetensors").make_envs()
