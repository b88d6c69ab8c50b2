from pathlib import Path

import gymnasium as gym
import numpy as np

from surefoot.envs import TASKS

ASSETS = Path(gym.__file__).parent / "envs/mujoco/assets"
MODES = ("NextStep", "SameStep", "Disabled")
ALL_BLOCKS = ["root", "bodies", "joints", "activations", "contacts", "feet", "airborne", "objective", "action"]
ALL_RANDOMISATION = {
    "push": (0.2, 1.0),
    "push_interval": (0.1, 0.2),
    "observation_noise": 0.01,
    "mass": (0.8, 1.2),
    "friction": (0.5, 1.2),
    "strength": (0.8, 1.2),
}


def all_randomisation(task):
    return {name: value for name, value in ALL_RANDOMISATION.items() if name not in TASKS[task].fixed}


def make(task="Stand", **options):
    return gym.make(TASKS[task].id, **options)


def make_vec(task="Stand", worlds=4, **options):
    return gym.make_vec(TASKS[task].id, worlds, **{"threads": 1} | options)


def random_actions(env, steps, seed=0):
    return np.random.default_rng(seed).normal(0, 0.7, (steps, *env.action_space.shape)).astype(np.float32)


def still(env):
    return np.zeros(env.action_space.shape, np.float32)


def run(env, actions):
    return [env.step(action) for action in actions]


def assert_same(first, second):
    """In structure, types and every value."""
    assert type(first) is type(second)
    if isinstance(first, dict):
        assert first.keys() == second.keys()
        assert_same(list(first.values()), [second[key] for key in first])
    elif isinstance(first, list | tuple) or getattr(first, "dtype", None) == np.dtype(object):
        for own, other in zip(first, second, strict=True):
            assert_same(own, other)
    else:
        np.testing.assert_array_equal(first, second, strict=True)
