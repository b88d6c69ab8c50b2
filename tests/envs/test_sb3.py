"""`make_sb3` against stable-baselines3's own `make_vec_env`, which holds single environments in a `DummyVecEnv`."""

import copy
import csv
import json
import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import get_monitor_files
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecCheckNan,
    VecFrameStack,
    VecNormalize,
    VecVideoRecorder,
)

from surefoot.envs import make_sb3

from .common import assert_same

WALK, OPTIONS = "surefoot/Walk-v0", {"rig": "creature", "max_episode_steps": 4}


def both(**arguments):
    return [maker(WALK, **{"n_envs": 3, "env_kwargs": OPTIONS} | arguments) for maker in (make_sb3, make_vec_env)]


def rollout(envs, steps=9):
    """With actions from the space, so that its seed counts."""
    first = envs.reset()
    return first, [envs.step(np.array([envs.action_space.sample()] * envs.num_envs)) for _ in range(steps)]


def episodes_in(folder):
    rows = []
    for name in get_monitor_files(str(folder)):
        with open(name, encoding="utf-8") as file:  # noqa: PTH123
            assert json.loads(next(file)[1:])["env_id"] == WALK
            rows += [[float(row[key]) for key in ("r", "l", "velocity_error")] for row in csv.DictReader(file)]
    return sorted(rows)


@pytest.mark.parametrize("wrap", [lambda envs: envs, lambda envs: VecCheckNan(VecNormalize(VecFrameStack(envs, 2)))])
def test_the_same_arguments_give_the_same_steps(wrap):
    ours, theirs = (rollout(wrap(envs)) for envs in both(seed=3, start_index=2, vec_env_cls=DummyVecEnv))
    episodes = [[info.pop("episode", None) for step in steps for info in step[3]] for _, steps in (ours, theirs)]
    assert_same(ours, theirs)
    assert sum(map(bool, episodes[0])) >= 6
    for own, other in zip(*episodes, strict=True):
        assert (own and (own["l"], own["r"])) == (other and (other["l"], pytest.approx(other["r"], 1e-5)))  # float32


def test_without_a_seed_numpys_global_one_decides(monkeypatch):
    monkeypatch.setattr("numpy.random.randint", lambda *arguments, **options: 11)
    assert_same(*(envs.reset() for envs in both()))


def test_the_monitors_files_hold_the_same_episodes(tmp_path):
    for maker, folder in ((make_sb3, tmp_path / "ours"), (make_vec_env, tmp_path / "theirs")):
        for override in (True, True, False):
            monitor = {"info_keywords": ("velocity_error",), "override_existing": override}
            envs = maker(WALK, 3, 0, 5, str(folder), env_kwargs=OPTIONS, monitor_kwargs=monitor)
            rollout(envs)
            envs.close()
    assert [file.name for file in (tmp_path / "ours").iterdir()] == ["5.monitor.csv"]
    ours = episodes_in(tmp_path / "ours")
    assert len(ours) == 12
    np.testing.assert_allclose(ours, episodes_in(tmp_path / "theirs"), 1e-5)  # a VecMonitor adds in float32


def test_options_may_be_given_directly_and_the_callers_dict_is_left_alone():
    given = {"rig": "creature"}
    direct = make_sb3(WALK, num_envs=3, seed=1, env_kwargs=given, max_episode_steps=4, rig="creature")
    assert_same(*([step[0] for step in rollout(envs)[1]] for envs in (direct, make_sb3(WALK, 3, 1, **OPTIONS))))
    assert given == {"rig": "creature"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_envs": 2, "num_envs": 3}, "num_envs is given twice"),
        ({"env_kwargs": {"push": 1}, "push": 2}, "push is given twice"),
        ({"env_kwargs": {"psuh": 1}}, "no option 'psuh'"),
        ({"wrapper_class": copy.copy}, "VecEnvWrapper"),
        ({"wrapper_kwargs": {"skip": 4}}, "VecEnvWrapper"),
        ({"vec_env_cls": SubprocVecEnv}, "threads"),
        ({"vec_env_kwargs": {"start_method": "fork"}}, "threads"),
        ({"monitor_kwargs": {"allow_early_resets": False}}, "always allows"),
        ({"monitor_kwargs": {"reset_keywords": ("seed",)}}, "takes no keywords"),
        ({"monitor_kwargs": {"filename": "x"}}, "monitor_kwargs is 'filename'"),
        ({"monitor_kwargs": {"info_keywords": ("is_success",)}}, "info_keywords is 'is_success'"),
        ({"autoreset_mode": "next_step"}, "Leave autoreset_mode out"),
        ({"vectorization_mode": "sync"}, "vectorization_mode"),
        ({"seed": -1}, "seed is -1"),
        ({"env_id": "CartPole-v1"}, "surefoot/Stand-v0"),
        ({"env_id": dict}, "surefoot/Stand-v0"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_sb3(**{"env_id": WALK} | arguments)


@pytest.mark.parametrize("indices", [None, 1, -1, [2, 0], []])
def test_attributes_and_methods_answer_as_a_dummy_vec_envs(indices):
    def ask(envs):
        envs.reset()
        envs.set_attr("label", "all")
        envs.set_attr("label", ["a", "b"], indices)
        envs.set_attr("hook", len)
        envs.env_method("set_wrapper_attr", "command", [0.5, 0, 0], indices=indices)
        return [
            *(envs.get_attr(name) for name in ("label", "command")),
            *(envs.get_attr(name, indices) for name in ("phase", "render_mode", "np_random_seed", "hook")),
            [envs.has_attr(name) for name in ("label", "command", "render", "compute_reward", "push")],
            envs.env_method("hook", "four", indices=indices),
            envs.env_method("render", indices=indices),
            envs.reset_infos,
        ]

    assert_same(*map(ask, both(seed=0)))


@pytest.mark.parametrize("method", ["reset", "step", "close", "set_state"])
def test_a_method_of_the_whole_batch_is_not_run_for_one_world(method):
    with pytest.raises(ValueError, match="whole batch"):
        make_sb3(WALK, 2).env_method(method, indices=0)


def test_a_video_recorder_gets_the_same_frames_at_the_control_rate(tmp_path, monkeypatch):
    encoder = MagicMock()
    for name in ("moviepy", "moviepy.video.io.ImageSequenceClip"):
        monkeypatch.setitem(sys.modules, name, encoder)
    for envs in both(n_envs=2, seed=0, env_kwargs=OPTIONS | {"control_rate": 20}):
        rollout(VecVideoRecorder(envs, str(tmp_path), lambda step: step == 0, video_length=2), 3)
    ours, theirs = encoder.ImageSequenceClip.call_args_list
    assert np.shape(ours.args[0]) == (3, 720, 480, 3)
    assert ours.kwargs == theirs.kwargs == {"fps": 20}
    assert_same(ours.args, theirs.args)


@pytest.mark.filterwarnings("error::UserWarning")
def test_training_with_an_eval_callback_and_a_saved_normaliser_gives_no_warning(tmp_path):
    training, testing = (VecNormalize(make_sb3(WALK, 2, **OPTIONS), training=own) for own in (True, False))
    callback = EvalCallback(testing, n_eval_episodes=2, eval_freq=4, verbose=0)
    PPO("MlpPolicy", training, n_steps=4, batch_size=8, n_epochs=1, device="cpu").learn(8, callback)
    assert np.isfinite(callback.last_mean_reward)
    training.save(tmp_path / "normaliser")
    assert VecNormalize.load(tmp_path / "normaliser", make_sb3(WALK, 1, **OPTIONS)).layout == training.layout
