"""Faults that users of other environments have met."""

import copy
import pickle
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest

from surefoot.envs import TASKS, make_sb3
from surefoot.envs.tasks.robot_imitation import SENSED_BLOCKS
from surefoot.native import Rig

from .common import (
    ALL_BLOCKS,
    ALL_RANDOMISATION,
    MODES,
    all_randomisation,
    assert_same,
    make,
    make_vec,
    random_actions,
    run,
    still,
)

every_task = pytest.mark.parametrize("task", TASKS)


@pytest.mark.filterwarnings("error")
@every_task
def test_a_diverged_world_terminates_and_leaves_the_others_alone(task):
    envs, control = (make_vec(task, observe=ALL_BLOCKS, terminate=[]) for _ in range(2))
    for each in (envs, control):
        each.reset(seed=0)
    qvel = envs.simulator.qvel[2]
    qvel[10] = 1e30
    envs.simulator.set(envs.simulator.qpos[2], qvel, worlds=2)
    actions = random_actions(envs, 4)
    results, expected = run(envs, actions), run(control, actions)
    assert results[0][2].tolist() == results[0][4]["diverged"].tolist() == [False, False, True, False]
    assert not results[-1][4]["diverged"].any()
    for (*arrays, info), (*others, _) in zip(results, expected, strict=True):
        assert all(np.isfinite(array).all() for array in (*arrays, *info.values()))
        assert_same([array[[0, 1, 3]] for array in arrays], [array[[0, 1, 3]] for array in others])


@pytest.mark.filterwarnings("error")
@every_task
def test_a_start_that_will_diverge_is_observed_as_finite(task):
    env = make(task, observe=ALL_BLOCKS)
    observation, _ = env.reset(seed=0, options={"qvel": np.full(env.unwrapped.rig.nv, 1e30)})
    assert observation in env.observation_space
    assert env.step(still(env))[4]["diverged"]


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_action_that_is_not_finite_is_refused_by_its_row_and_advances_nothing(value):
    envs = make_vec(**ALL_RANDOMISATION)
    envs.reset(seed=0)
    before, actions = envs.get_state(), still(envs)
    actions[2, 5] = value
    with pytest.raises(ValueError, match="in row 2"):
        envs.step(actions)
    assert_same(envs.get_state(), before)


@every_task
@pytest.mark.parametrize("maker", [make, make_vec])
def test_a_saved_state_continues_exactly_here_and_in_a_new_env(task, maker):
    options = {"max_episode_steps": 20} if maker is make_vec else {}
    options |= all_randomisation(task) | ({"focus": 0.5, "mirror": True} if task == "Imitate" else {})
    options |= {"terrain": "stairs", "action_scale": 12} if task == "Velocity" else {}  # wild enough to fall
    env, new = (maker(task, **options).unwrapped for _ in range(2))
    env.reset(seed=0)
    observation = run(env, [still(env)] * 12)[-1][0]
    assert env.simulator.ground_forces.any()
    state, actions = env.get_state(), random_actions(env, 50)
    expected = run(env, actions), env.reset()
    assert any(np.any(result[2] | result[3]) for result in expected[0])
    for each in (env, new):
        assert_same(each.set_state(state), observation)
        assert_same((run(each, actions), each.reset()), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"worlds": 5}, "4 worlds"), ({"observe": ["root"]}, "block joints"), ({"mass": 2}, "randomisation")],
)
def test_the_state_of_another_env_is_refused(options, message):
    envs = make_vec()
    envs.reset()
    with pytest.raises(ValueError, match=message):
        make_vec(**options).set_state(envs.get_state())


@every_task
def test_a_seed_leaves_nothing_of_the_past_at_any_thread_count(task):
    options = all_randomisation(task) | ({"focus": 0.9, "mirror": True} if task == "Imitate" else {})
    used, new = (make_vec(task, 17, threads=threads, **options) for threads in (2, 1))
    used.reset(seed=1)
    run(used, actions := random_actions(used, 200))
    assert_same(*((envs.reset(seed=1), run(envs, actions[:30])) for envs in (used, new)))


@pytest.mark.parametrize("mode", MODES[:2])
def test_what_a_step_returns_belongs_to_the_caller(mode):
    def overwrite(value):
        if isinstance(value, dict | tuple) or getattr(value, "dtype", None) == np.dtype(object):
            for item in value.values() if isinstance(value, dict) else value:
                overwrite(item)
        elif value is not None:
            value[...] = 1

    keeper, overwriter = (make_vec("Walk", autoreset_mode=mode, max_episode_steps=3) for _ in range(2))
    kept = [keeper.reset(seed=0)]
    copies = copy.deepcopy(kept)
    overwrite(overwriter.reset(seed=0))
    for actions in random_actions(keeper, 8):
        kept.append(keeper.step(actions))
        copies.append(copy.deepcopy(kept[-1]))
        assert_same(result := overwriter.step(own := actions.copy()), kept[-1])
        assert_same(own, actions)
        overwrite((result, own))
    keeper.close()
    assert_same(kept, copies)


@every_task
@pytest.mark.parametrize("maker", [make, make_vec])
def test_copies_continue_identically_and_independently(task, maker):
    env = maker(task, render_mode="rgb_array", **all_randomisation(task))
    env.reset(seed=0)
    run(env, actions := random_actions(env, 20))
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = run(env, actions), env.reset()
    for each in copies:
        assert_same((run(each, actions), each.reset()), expected)


@every_task
def test_after_a_same_step_reset_every_block_describes_the_new_episode(task):
    blocks = ALL_BLOCKS + [block.__name__ for block in TASKS[task].blocks if block not in SENSED_BLOCKS]
    envs, unused = (make_vec(task, observe=blocks, autoreset_mode="same_step", max_episode_steps=6) for _ in range(2))
    envs.reset(seed=0)
    unused.reset(seed=0)
    observations, *_, truncated, _ = run(envs, 0.2 * random_actions(envs, 6))[-1]
    assert truncated.all()
    assert_same(observations, unused.reset()[0])
    assert not observations[:, envs.layout["action"]].any()


@pytest.mark.parametrize("mode", [*MODES, "sb3"])
def test_a_time_out_gives_the_true_last_observation_and_is_not_a_fall(mode):
    unlimited = make_vec()
    unlimited.reset(seed=0)
    last = run(unlimited, actions := 0.1 * random_actions(unlimited, 2))[-1][0]
    if mode == "sb3":
        envs = make_sb3("surefoot/Stand-v0", 4, seed=0, max_episode_steps=2)
        envs.reset()
        *_, done, infos = run(envs, actions)[-1]
        observations, truncated = (
            [info[key] for info in infos] for key in ("terminal_observation", "TimeLimit.truncated")
        )
        terminated = ~done
    else:
        envs = make_vec(autoreset_mode=mode, max_episode_steps=2)
        envs.reset(seed=0)
        observations, _, terminated, truncated, info = run(envs, actions)[-1]
        observations = info["final_obs"] if mode == "SameStep" else observations
    assert all(truncated)
    assert not terminated.any()
    assert_same(np.stack(observations), last)


def test_without_autoreset_an_ended_world_must_be_reset():
    envs = make_vec(autoreset_mode="disabled", max_episode_steps=1)
    envs.reset()
    envs.step(still(envs))
    envs.reset(options={"reset_mask": np.array([True, True, False, True])})
    with pytest.raises(gym.error.ResetNeeded, match="World 2"):
        envs.step(still(envs))


@pytest.mark.parametrize("maker", [make, make_vec])
def test_misuse_gets_an_error_that_says_what_was_expected(maker):
    env = maker().unwrapped
    with pytest.raises(gym.error.ResetNeeded, match="reset"):
        env.step(still(env))
    env.reset()
    for shape in {(), (40,), (5, 40), (40, 4), (1, 40)} - {env.action_space.shape}:
        with pytest.raises(ValueError, match=r"40 motors take \((4, )?40"):
            env.step(np.zeros(shape))
    for actions in (None, np.full(env.action_space.shape, "a")):
        with pytest.raises(ValueError, match="array of numbers"):
            env.step(actions)
    for arguments, message in (({"seed": -1}, "at least 0"), ({"options": {"qpso": 0}}, "qpos, qvel")):
        with pytest.raises(ValueError, match=message):
            env.reset(**arguments)
    env.close()
    env.close()
    for call in (env.reset, lambda: env.step(still(env))):
        with pytest.raises(gym.error.ClosedEnvironmentError, match="closed"):
            call()


def test_the_actions_type_order_and_excess_do_not_matter():
    envs = make_vec(observe=ALL_BLOCKS)
    actions = random_actions(envs, 1)[0]
    huge = np.where(abs(actions) > 1, 1e300 * actions.astype(float), actions)
    forms = [
        actions.astype(float),
        np.asfortranarray(actions),
        actions.repeat(2, axis=1)[:, ::2],
        actions.tolist(),
        huge,
    ]
    expected = envs.reset(seed=0), envs.step(actions.clip(-1, 1))
    for form in forms:
        assert_same((envs.reset(seed=0), envs.step(form)), expected)


@every_task
def test_world_i_is_a_single_env_seeded_i(task):
    envs, env = make_vec(task, 8, **all_randomisation(task)), make(task, **all_randomisation(task))
    observations, _ = envs.reset(seed=0)
    assert_same(observations, np.array([env.reset(seed=seed)[0] for seed in range(8)]))
    assert len(np.unique(observations, axis=0)) == 8


def test_all_that_is_documented_as_random_varies():
    envs = make_vec("Walk", 8, height=(0.8, 0.9))
    envs.reset(seed=0)
    simulator, variables = envs.simulator, map(envs.get_attr, ("command", "phase", "target_height"))
    for values in (simulator.qvel, simulator.qpos[:, 2:7], simulator.measure().clearances.min(axis=1), *variables):
        assert np.ptp(values, axis=0).min() > 0


@pytest.mark.parametrize(("task", "bonus"), [("Stand", "alive"), ("Walk", "alive"), ("GymHumanoid", "survive")])
def test_a_fallen_pose_earns_the_same_with_termination_on_and_off(task, bonus):
    results = []
    for options in ({}, {"terminate": []}):
        env = make(task, **options)
        lying = env.unwrapped.rig.home
        lying[2:7] = 0.2, 0.5**0.5, 0, 0.5**0.5, 0
        env.reset(seed=0, options={"qpos": lying})
        results.append(env.step(still(env)))
    (_, reward, terminated, _, info), (_, other_reward, other_terminated, _, _) = results
    assert (terminated, other_terminated) == (True, False)
    in_order = np.cumsum([info[f"reward_{name}"] for name in TASKS[task].reward])  # `sum` rounds otherwise from 3.12
    assert reward == other_reward == in_order[-1]
    assert info[f"reward_{bonus}"] == 0


def test_one_mjcf_in_degrees_and_in_radians_is_one_environment(tmp_path):
    template = """<mujoco model="hopper"><compiler angle="{}"/>
      <default><joint axis="0 1 0" damping="1"/>
        <default class="stiff"><joint range="-{half} {half}"/></default></default>
      <worldbody><body name="top" pos="0 0 1"><freejoint/><geom size=".1"/>
        <body name="leg"><joint name="hip" class="stiff"/><geom type="capsule" fromto="0 0 0 0 0 -.4" size=".03"/>
          <body name="foot" pos="0 0 -.4"><joint name="ankle"/><geom type="box" size=".1 .1 .02"/></body>
      </body></body></worldbody>
      <actuator><motor joint="hip"/><position joint="ankle" kp="10"/></actuator>{}</mujoco>"""
    paths = [tmp_path / name for name in ("degrees.xml", "radians.xml", "welded.xml")]
    paths[0].write_text(template.format("degree", "", half=45))
    paths[1].write_text(template.format("radian", "", half=np.pi / 4))
    paths[2].write_text(template.format("degree", '<equality><weld body1="top"/></equality>', half=45))
    first, second = (make(rig=str(path)).unwrapped for path in paths[:2])
    assert first.layout == second.layout == make(rig=Rig.load(paths[0])).unwrapped.layout
    actions = random_actions(first, 10)
    assert_same(*((env.reset(seed=0), run(env, actions)) for env in (first, second)))
    with pytest.raises(ValueError, match=r"equality|weld"):
        make(rig=paths[2])


def test_steps_keep_no_memory():
    envs = make_vec("Walk", 16, autoreset_mode="same_step", max_episode_steps=5, **ALL_RANDOMISATION)
    envs.reset(seed=0)
    actions, sizes = random_actions(envs, 50), []
    tracemalloc.start()
    for _ in range(4):
        run(envs, actions)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[1] < 100 * 300  # less than one small array a step
