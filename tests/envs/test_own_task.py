"""A task of one's own, from public names alone."""

from dataclasses import dataclass, replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from surefoot.envs import TASKS, Options, Task, TaskLogic, make_sb3, option, register

from .common import assert_same, random_actions, run, still


@dataclass
class HoverOptions(Options):
    thrust: float = option(1.0, "In weights.")
    unused: float = 0.0  # a plain field is an option too


class Hover(TaskLogic):
    def start(self, draws):
        variables = {"peak": np.zeros(len(draws), np.float32), "goal": (1 + draws[:, 0]).astype(np.float32)}
        return super().start(draws)._replace(clearance=np.ones(len(draws)), memory=variables)

    def post_physics_step(self, batch):
        goal = np.where(batch.every(0.1), 1 + batch.uniform("goal")[:, 0], batch.goal)
        batch.memory.update(peak=np.maximum(batch.peak, batch.height), goal=goal)

    def objective(self, batch):
        return np.stack([batch.goal, batch.peak], axis=1)


def thrust(batch):
    wrenches = np.zeros((len(batch), 6))
    wrenches[:, 5] = batch.logic.options.thrust * batch.anatomy.weight
    batch.simulator.set_push(0, wrenches)


def at_goal(batch):
    return np.exp(-abs(batch.height - batch.goal))


def escaped(batch):
    return batch.peak > 2


HOVER = Task(
    "Hover",
    Hover,
    HoverOptions,
    observe=("gravity", "objective"),
    reward={at_goal: 2.0, "torque": -0.1},
    terminate=(escaped,),
    events=(thrust,),
    defaults=TASKS["Velocity"].defaults | {"randomise": False, "history": 1},
    max_episode_steps=50,
)


def test_its_starts_variables_events_blocks_terms_and_ends_all_count():
    envs = gym.make_vec(register(HOVER), 4, thrust=2.0)
    envs.reset(seed=0)
    start, goals = envs.simulator.measure().centre_of_mass[:, 2], [envs.goal]
    for _ in range(10):
        observations, _, terminated, _, info = envs.step(still(envs))
        goals.append(envs.goal)
    rise = envs.simulator.measure().centre_of_mass[:, 2] - start
    np.testing.assert_allclose(rise, 9.81 * 0.2**2 / 2, rtol=0.03)  # a step of 5 ms adds 1 part in 40
    assert (np.diff(goals, axis=0) != 0).all(axis=1).nonzero()[0].tolist() == [4, 9]
    height = envs.simulator.qpos[:, 2]
    np.testing.assert_array_equal(observations[:, envs.layout["objective"]].T, [envs.goal, height])
    np.testing.assert_allclose(info["reward_at_goal"], 2 * np.exp(-abs(height - envs.goal)), rtol=1e-6)
    assert not terminated.any() and np.any([step[2] for step in run(envs, [still(envs)] * 12)], axis=0).all()


def test_it_serves_every_adapter_and_continues_from_a_state():
    env_id = register(f"{__name__}:HOVER")
    check_env(gym.make(env_id).unwrapped, skip_render_check=True)
    assert make_sb3(env_id, 2).reset().shape == (2, 5)
    ours, theirs = gym.make_vec(env_id, 3, thrust=3), gym.make_vec(env_id, 3, "sync", thrust=3)
    assert_same(ours.reset(seed=1), theirs.reset(seed=1))
    actions, state = random_actions(ours, 40), ours.get_state()
    assert_same(steps := run(ours, actions), run(theirs, actions))
    ours.set_state(state)
    assert_same(run(ours, actions), steps)


def test_tracing_it_changes_nothing():
    plain, traced = (gym.make_vec(register(replace(HOVER, traced=own)), 70, thrust=3) for own in (False, True))
    plain.reset(seed=0), traced.reset(seed=0)
    for actions in random_actions(plain, 30):
        for ours, theirs in zip(plain.step(actions)[:4], traced.step(actions)[:4], strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-7)  # the exponentials come from two libraries


def test_an_untraced_function_is_called_at_every_step():
    level = [0.0]
    envs = gym.make_vec(register(replace(HOVER, reward={lambda batch: np.full(len(batch), level[0]): 1})), 2)
    envs.reset(seed=0)
    level[0] = 3.0
    assert envs.step(still(envs))[1].tolist() == [3, 3]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (lambda batch: {"new": batch.height}, "'new'.*no start has it"),
        (lambda batch: {"peak": batch.qpos}, "'peak'.*starts with shape"),
        (lambda batch: {"steps": batch.height}, "'steps'.*int64 cannot hold"),
    ],
)
def test_a_variable_keeps_its_shape_and_type(variables, message):
    envs = gym.make_vec(register(replace(HOVER, events=[lambda batch: batch.memory.update(variables(batch))])), 2)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        envs.step(still(envs))


@pytest.mark.parametrize(
    ("variables", "message"), [({"peak": 0.0}, "needs an array of 2 rows"), ({"height": np.zeros(2)}, "taken")]
)
def test_a_start_with_a_bad_variable_is_refused(variables, message):
    class Bad(TaskLogic):
        def start(self, draws):
            return super().start(draws)._replace(memory=variables)

    with pytest.raises(ValueError, match=message):
        gym.make_vec(register(replace(HOVER, logic=Bad)), 2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: register(replace(HOVER, name="Walk")), "as a built-in one is"),
        (lambda: register("math:pi"), "is not a task"),
        (lambda: replace(HOVER, name="my task"), "one word"),
        (lambda: replace(HOVER, observe=[lambda _: 0, lambda _: 1]), "Two of Hover's blocks"),
    ],
)
def test_a_bad_declaration_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
