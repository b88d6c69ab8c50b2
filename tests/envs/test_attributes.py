"""An assignment to an environment is applied or refused, by every way of making one."""

import gymnasium as gym
import numpy as np
import pytest

from surefoot.envs import make_sb3

from .common import assert_same, make, make_vec, still

WALK = {"rig": "creature", "command_interval": 0}
COMMANDS = np.array([[1, 0, 0], [0, 0.25, 0], [0, 0, 0.5]], np.float32)
MAKERS = {
    "single": lambda: make("Walk", **WALK),
    "vector": lambda: make_vec("Walk", 3, **WALK),
    "sync": lambda: gym.make_vec("surefoot/Walk-v0", 3, vectorization_mode="sync", **WALK),
    "sb3": lambda: make_sb3("surefoot/Walk-v0", 3, **WALK),
}
WAYS = {
    "single: set_wrapper_attr": lambda env, *given: env.set_wrapper_attr(*given),
    "single: assignment": lambda env, *given: setattr(env.unwrapped, *given),
    "vector: set_attr": lambda envs, *given: envs.set_attr(*given),
    "vector: assignment": setattr,
    "vector: call": lambda envs, *given: envs.call("set_wrapper_attr", *given),
    "sync: set_attr": lambda envs, *given: envs.set_attr(*given),
    "sb3: set_attr": lambda envs, *given: envs.set_attr(*given),
    "sb3: assignment": setattr,
    "sb3: inner assignment": lambda envs, *given: setattr(envs.unwrapped, *given),
    "sb3: env_method": lambda envs, *given: envs.env_method("set_wrapper_attr", *given),
}


def running(way):
    env = MAKERS[way.split(":")[0]]()
    env.reset()
    return env


def observed_objective(env):
    """The command is its first three numbers, and the target height its last."""
    actions = np.zeros((3, *env.action_space.shape)) if hasattr(env, "step_async") else still(env)
    return np.atleast_2d(env.step(actions)[0])[:, make("Walk", **WALK).unwrapped.layout["objective"]]


@pytest.mark.parametrize("way", WAYS)
def test_a_command_and_a_target_height_reach_the_observation(way):
    WAYS[way](env := running(way), "command", COMMANDS[1])
    WAYS[way](env, "target_height", 0.25)
    objective = observed_objective(env)
    assert (objective[:, :3] == COMMANDS[1]).all()
    assert (objective[:, -1] == 0.25).all()


@pytest.mark.parametrize("way", [way for way in WAYS if way.startswith(("vector", "sb3"))])
def test_an_array_with_a_row_for_each_world_gives_each_its_own(way):
    WAYS[way](envs := running(way), "command", COMMANDS)
    WAYS[way](envs, "target_height", np.array([0.25, 0.5, 0.75]))
    assert_same(observed_objective(envs)[:, [0, 1, 2, -1]], np.c_[COMMANDS, np.float32([0.25, 0.5, 0.75])])


@pytest.mark.parametrize("way", WAYS)
def test_an_option_a_misspelling_or_a_bad_value_is_refused_and_changes_nothing(way):
    WAYS[way](env := running(way), "command", COMMANDS[0])
    options = (
        "push",
        "friction",
        "forward",
        "rig",
        "dt",
        "motion",
        "max_episode_steps",
        "num_envs",
        "gravity",
        "phase",
    )
    for name in options:
        with pytest.raises(ValueError, match=f"{name} is fixed"):
            WAYS[way](env, name, 0.5)
    for name, meant in {"comand": "command", "Commands": "command", "psuh": "push", "_friction": "friction"}.items():
        with pytest.raises(ValueError, match=f"Was {meant} meant"):
            WAYS[way](env, name, 0.5)
    for value in (np.zeros(2), np.zeros((4, 3)), np.full(3, np.nan), np.full(3, 1e30), "fast", None):
        with pytest.raises(ValueError, match="command"):
            WAYS[way](env, "command", value)
    assert (observed_objective(env)[:, :3] == COMMANDS[0]).all()


def test_a_command_that_would_be_lost_is_refused():
    envs = make_vec("Walk")
    with pytest.raises(ValueError, match="after reset"):
        envs.set_attr("command", COMMANDS[0])
    envs.reset()
    with pytest.raises(ValueError, match="read-only"):
        envs.command[0] = 1


@pytest.mark.parametrize(("task", "name"), [("Stand", "command"), ("GymHumanoid", "target_height")])
def test_a_variable_can_be_set_only_if_something_reads_it(task, name):
    unread, read = make_vec(task), make_vec(task, reward={lambda batch: getattr(batch, name).T.reshape(-1, 4)[0]: 1})
    for envs in (unread, read):
        envs.reset()
    value = np.full_like(getattr(read, name), 0.5)
    with pytest.raises(ValueError, match="would change nothing"):
        unread.set_attr(name, value)
    read.set_attr(name, value)
    assert read.step(still(read))[1].tolist() == [0.5] * 4


def test_attributes_and_methods_answer_as_a_sync_vector_envs():
    def ask(envs):
        envs.reset(seed=5)
        envs.set_attr("label", ["a", "b", "c"])
        envs.set_attr("doubled", lambda number: 2 * number)
        envs.set_attr("command", list(COMMANDS))
        names = ("label", "command", "phase", "np_random_seed", "dt", "render_mode", "render")
        return [
            *map(envs.get_attr, names),
            envs.call("doubled", 4),
            envs.call("get_wrapper_attr", "label"),
            *(envs.call("has_wrapper_attr", name) for name in ("command", "label", "nothing")),
            envs.call("set_wrapper_attr", "nothing", 1, force=False),
            [space == envs.single_action_space for space in envs.get_attr("action_space")],
        ]

    assert_same(ask(MAKERS["vector"]()), ask(MAKERS["sync"]()))


def test_each_world_answers_with_its_own_rig():
    envs = make_vec("Track", 8, mirror=True)
    envs.reset(seed=0)
    assert len(set(envs.get_attr("clip"))) == 2
    assert all(rig is envs.rig_of(world) for world, rig in enumerate(envs.call("rig_of")))


def test_the_render_mode_can_be_changed_and_the_users_own_names_are_free():
    for env in (MAKERS["single"]().unwrapped, MAKERS["vector"](), MAKERS["sb3"]()):
        env.reset()
        env.render_mode = None
        env.render_mode, env.name, env.reward_range, env.action_space = "rgb_array", "mine", (0, 1), env.action_space
        assert np.ptp(env.render()) > 0
        assert env.name == "mine"
        with pytest.raises(ValueError, match="render_mode is 'rgb'"):
            env.render_mode = "rgb"
