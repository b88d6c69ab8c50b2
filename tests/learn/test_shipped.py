"""The shipped policies still do their jobs in today's environments."""

import numpy as np
import pytest

from surefoot.learn import load_policy
from surefoot.learn.runs.playback import play
from surefoot.learn.runs.policy import SHIPPED

NAMES = sorted(path.stem for path in SHIPPED.glob("*.safetensors"))


def played(name, worlds=16, **options):
    policy = load_policy(name)
    envs = policy.make_envs(worlds, 1, **options)
    steps = list(play(policy, envs, envs.reset(seed=7)[0]))
    lasted = 1 - np.any([step.terminated & step.running for step in steps], axis=0).mean()
    return lasted, lambda key: np.mean(np.concatenate([step.info[key][step.running] for step in steps]))


@pytest.mark.parametrize("name", ["stand-creature", "stand-humanoid"])
def test_it_stands_at_its_height(name):
    lasted, mean = played(name, max_episode_steps=300)
    assert lasted > 0.8
    assert mean("reward_height") > 0.9 * 0.3


@pytest.mark.parametrize("name", ["walk-creature", "walk-humanoid"])
def test_it_walks_on_command_and_in_step(name):
    lasted, mean = played(name, max_episode_steps=300)
    assert lasted > 0.8
    assert mean("velocity_error") < 0.25
    assert mean("reward_gait") > 0.85 * 0.3  # feet that never leave the ground earn 0.58 of it


def test_it_imitates_the_walk():
    lasted, mean = played("imitate-walk", max_episode_steps=150)
    assert lasted == 1
    assert mean("joint_error") < 0.03


def test_it_runs_in_gym_humanoid():
    lasted, mean = played("gym-humanoid")
    assert lasted > 0.6
    assert mean("x_velocity") > 1


@pytest.mark.parametrize("name", NAMES)
def test_it_is_small_and_says_how_it_was_made(name):
    policy = load_policy(name)
    assert (SHIPPED / f"{name}.safetensors").stat().st_size < 5e6
    assert policy.training["command"].startswith(f"surefoot train {policy.env_id} ")
    assert policy.training["data"]
    assert '"/' not in "".join(policy.metadata().values())  # no path of the machine that trained it
