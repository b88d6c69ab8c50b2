"""What Gymnasium and stable-baselines3 assume. CI runs this file with the oldest supported Gymnasium too."""

import copy
import json
import subprocess
import sys
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from surefoot.envs import TASKS, make_sb3

from .common import ALL_BLOCKS, ALL_RANDOMISATION, MODES, assert_same, make, make_vec, random_actions, run, still

WORLDS = 3
CASES = {
    "Stand": {"observe": ALL_BLOCKS, "height": (0.8, 0.9), **ALL_RANDOMISATION},
    "Walk": {"rig": "creature", "command_interval": 0.1},
    "Velocity": {"command_interval": 0.1, "push_interval": 0.1, "terrain": "mixed", "curriculum": False},
    "Imitate": {"mirror": True},
    "GymHumanoid": {},
    "Track": {"focus": 0},  # with a focus, worlds learn from one another which clips fail
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("task", TASKS)
def test_both_checkers_pass_without_a_warning(task):
    from stable_baselines3.common.env_checker import check_env as check_sb3

    check_env(make(task).unwrapped, skip_render_check=task != "Imitate")
    check_sb3(make(task))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("task", TASKS)
def test_the_vector_env_equals_a_sync_vector_env_of_single_envs(task, mode):
    options = {"max_episode_steps": 9, **CASES[task]}
    ours = make_vec(task, WORLDS, autoreset_mode=mode, **options)
    theirs = gym.vector.SyncVectorEnv([lambda: make(task, **options)] * WORLDS, autoreset_mode=AutoresetMode(mode))
    seeds = st.none() | st.integers(0, 99) | st.lists(st.none() | st.integers(0, 99), min_size=WORLDS, max_size=WORLDS)

    class Twins(RuleBasedStateMachine):
        @initialize(seed=st.integers(0, 2**40))
        def begin(self, seed):
            self.reset(seed)

        @rule(seed=seeds)
        def reset(self, seed):
            assert_same(ours.reset(seed=seed), theirs.reset(seed=seed))

        @rule(seed=seeds, mask=st.lists(st.booleans(), min_size=WORLDS, max_size=WORLDS).filter(any))
        def reset_some(self, seed, mask):
            assert_same(*(envs.reset(seed=seed, options={"reset_mask": np.array(mask)}) for envs in (ours, theirs)))

        @rule(seed=st.integers(0, 99), steps=st.sampled_from([11, 4, 1]))
        def step(self, seed, steps):
            for actions in random_actions(ours, steps, seed):
                assert_same(result := ours.step(actions), theirs.step(actions))
                if mode == "Disabled" and (ended := result[2] | result[3]).any():
                    self.reset_some(None, ended)

    run_state_machine_as_test(Twins, settings=settings(max_examples=4, stateful_step_count=8, phases=[Phase.generate]))


@pytest.mark.parametrize("given", ["SameStep", "same_step", AutoresetMode.SAME_STEP])
def test_the_autoreset_mode_is_stored_as_the_enum_in_this_instance_alone(given):
    first, second = make_vec("GymHumanoid", autoreset_mode=given), make_vec("GymHumanoid")
    assert first.metadata["autoreset_mode"] is first.autoreset_mode is AutoresetMode.SAME_STEP
    assert second.metadata["autoreset_mode"] is second.autoreset_mode is AutoresetMode.NEXT_STEP


@pytest.mark.parametrize(("limit", "truncations"), [(None, 0), (-1, 0), (3, 3)])
def test_the_vector_env_counts_its_own_steps(limit, truncations):
    envs = make_vec("GymHumanoid", 1, max_episode_steps=limit, disable_env_checker=True)
    envs.reset(seed=np.int64(0))
    assert sum(result[3][0] for result in run(envs, [still(envs)] * 11)) == truncations


def test_gymnasiums_vector_wrappers_work():
    wrappers = gym.wrappers.vector
    envs = wrappers.RecordEpisodeStatistics(make_vec(max_episode_steps=3))
    envs = wrappers.DictInfoToList(wrappers.NormalizeReward(wrappers.NormalizeObservation(envs)))
    envs.reset(seed=0)
    *_, infos = run(envs, [still(envs)] * 7)[-1]
    assert [info["episode"]["l"] for info in infos] == [3] * 4
    assert "reward_height" in infos[0]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("mode", MODES)
def test_gymnasiums_vector_wrappers_give_what_they_give_on_a_sync_vector_env(mode):
    def results(envs):
        wrappers = gym.wrappers.vector
        envs = wrappers.ClipReward(wrappers.RescaleAction(envs, np.float32(-2), np.float32(2)), -0.5, 0.5)
        envs = wrappers.RecordEpisodeStatistics(envs)
        envs = wrappers.NormalizeReward(wrappers.NormalizeObservation(envs) if mode == "NextStep" else envs)
        yield envs.reset(seed=0)
        for actions in random_actions(envs, 8):
            *arrays, info = envs.step(actions)
            info.get("episode", {}).pop("t", None)
            yield copy.deepcopy((arrays, info))  # RecordEpisodeStatistics later writes into its mask
            if mode == "Disabled" and (ended := arrays[2] | arrays[3]).any():
                yield envs.reset(options={"reset_mask": ended})

    options = {"rig": "creature", "max_episode_steps": 3}
    theirs = gym.vector.SyncVectorEnv([lambda: make(**options)] * WORLDS, autoreset_mode=AutoresetMode(mode))
    assert_same(list(results(make_vec("Stand", WORLDS, autoreset_mode=mode, **options))), list(results(theirs)))


def test_the_reset_mask_stays_in_the_callers_dict():
    envs, options = make_vec(), {"reset_mask": np.array([True, False, False, True])}
    before, _ = envs.reset(seed=0)
    after, _ = envs.reset(options=options)
    assert ((before != after).any(axis=1) == options["reset_mask"]).all()


def test_attributes_are_read_and_set_for_each_world():
    envs = make_vec("Walk", 2, command_interval=0)
    envs.reset(seed=5)
    assert envs.get_attr("np_random_seed") == (5, 6)
    assert envs.get_attr("action_space") == (envs.single_action_space,) * 2
    envs.set_attr("label", ["a", "b"])
    assert envs.call("label") == ("a", "b")
    envs.set_attr("command", [[1, 0, 0], [0, 0, 0.5]])
    assert envs.step(still(envs))[0][:, envs.layout["objective"]][:, :3].tolist() == [[1, 0, 0], [0, 0, 0.5]]
    with pytest.raises(AttributeError):
        envs.get_attr("nothing")
    with pytest.raises(ValueError, match="dt is fixed"):
        envs.set_attr("dt", 0.1)


def test_a_spec_survives_json():
    env = make("Walk", forward=[0.5, 1], observe=["root"], reward={"surefoot.envs.mdp.terms:upright": 1})
    twin = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert json.loads(env.spec.to_json())["kwargs"]["forward"] == [0.5, 1]
    assert_same(env.reset(seed=1), twin.reset(seed=1))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_workers_may_fork_after_threads_have_run():
    envs = make_vec("GymHumanoid", 32, threads=2)
    expected = envs.reset(seed=0)[0][:2], envs.step(still(envs))[0][:2]
    forked = gym.make_vec("surefoot.envs:surefoot/GymHumanoid-v0", 2, vectorization_mode="async")
    assert_same((forked.reset(seed=0)[0], forked.step(still(forked))[0]), expected)
    forked.close()


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_a_single_env_starts_no_thread_and_closing_ends_a_batchs():
    def threads():
        return {task.name for task in Path("/proc/self/task").iterdir()}

    before = threads()
    for env, expected in ((make(threads=4), 0), (make_vec(worlds=32, threads=3), 2)):
        env.reset()
        env.step(still(env))
        assert len(threads() - before) == expected
    env.close()
    threading.Event().wait(0.05)  # the kernel lists a joined thread a moment longer
    assert not threads() - before


def test_importing_and_stepping_load_no_heavy_package():
    program = """
import sys, gymnasium
for task in ("Walk", "GymHumanoid"):
    env = gymnasium.make(f"surefoot.envs:surefoot/{task}-v0", render_mode="rgb_array")
    env.reset(), env.step(env.action_space.sample())
    print({"torch", "stable_baselines3", "mujoco", "scipy", "PIL", "viser"} & set(sys.modules))
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert loaded == ["set()", "{'mujoco'}"]  # only a model file needs the compiler


def test_the_sb3_adapter_equals_a_dummy_vec_env_of_single_envs():
    from stable_baselines3.common.vec_env import DummyVecEnv

    options = {"rig": "creature", "max_episode_steps": 12}
    ours = make_sb3("surefoot/Stand-v0", WORLDS, seed=3, **options).venv
    theirs = DummyVecEnv([lambda: make(**options)] * WORLDS)
    theirs.seed(3)
    assert_same(ours.reset(), theirs.reset())
    kinds = set()
    for actions in random_actions(ours.envs, 80):
        assert_same(result := ours.step(actions), theirs.step(actions))
        kinds |= {info["TimeLimit.truncated"] for info in result[3] if "terminal_observation" in info}
    assert kinds == {False, True}
    for envs in (ours, theirs):
        envs.set_options([{}, {"qvel": np.ones(68)}, {}])
    assert_same(ours.reset(), theirs.reset())


def test_the_sb3_adapter_answers_what_sb3_asks():
    from stable_baselines3.common.monitor import Monitor

    envs = make_sb3("surefoot/Walk-v0", 2, max_episode_steps=1, render_mode="rgb_array")
    envs.reset()
    *_, infos = envs.step(np.zeros((2, 40)))
    assert [info["episode"]["l"] for info in infos] == [1, 1]
    assert envs.env_is_wrapped(Monitor) == [False, False]
    assert not envs.has_attr("compute_reward")
    assert envs.get_attr("render_mode", 1) == ["rgb_array"]
    envs.set_attr("target_height", 0.5, indices=1)
    assert envs.get_attr("target_height")[1] == 0.5 != envs.get_attr("target_height")[0]
    assert envs.render().shape == (720, 480, 3)
    assert envs.layout == make("Walk").unwrapped.layout
