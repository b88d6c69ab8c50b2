"""Whole evaluations, beside a second implementation that takes one episode at a time."""

import json

import numpy as np
import pytest

from surefoot.learn import evaluate, load_policy, train
from surefoot.learn.evaluation import judging
from surefoot.learn.evaluation.tally import Tally
from surefoot.native import Simulator
from surefoot.native.rotations import to_matrix

from ...cli.conftest import run  # noqa: F401
from ..common import TINY


def one_episode(policy, seed, options):
    """Its survival and its sums. A second simulator repeats each control step, a physics step at a time."""
    envs = policy.make_envs(1, 1, **options)
    rig, observations, sums = envs.rig, envs.reset(seed=[seed])[0], np.zeros(6)
    again = Simulator(rig, 1, envs.simulator.dt, 1)
    while True:
        command, state, start = envs.command[0], envs.simulator.get_state(), envs.simulator.measure().centre_of_mass
        actions = policy.predict(observations)[0]
        observations, reward, failed, over, _ = envs.step(actions)
        again.set_state(state)
        work, action_map = 0, envs._episodes.config.action_map
        for _ in range(round(envs.dt / again.dt)):
            now = again.step_and_measure(action_map.centre + action_map.span * actions.clip(-1, 1))
            for force, own in zip(now.actuator_forces[0], rig.actuators, strict=True):
                speeds = now.qvel[0, rig.qvel_slices[own.joint]]
                work += abs(force * (speeds @ own.gear[: len(speeds)])) * again.dt
        assert (now.qpos == envs.simulator.qpos).all()
        axes = to_matrix(now.qpos[0, 3:7])
        velocity = complex(*now.qvel[0, :2]) * np.exp(-2j * np.arctan2(now.qpos[0, 6], now.qpos[0, 3]))
        errors = abs(velocity - complex(*command[:2])), abs((axes @ now.qvel[0, 3:6])[2] - command[2])
        moving, distance = np.hypot(*command[:2]) >= 0.1, np.linalg.norm((now.centre_of_mass - start)[0, :2])
        sums += 1, reward[0], *errors, moving * work, moving * distance * rig.mass * 9.81
        if failed[0] or over[0]:
            return not failed[0], *sums


def test_the_figures_are_those_of_each_worlds_first_episode():
    policy = load_policy("walk-humanoid")
    predict = policy.predict  # a matrix product rounds by its number of rows, and a fall magnifies that
    policy.predict = lambda rows, *_: (np.array([predict(row)[0] for row in rows]), None)
    options = {"max_episode_steps": 50, "forward": (-8, 8), "command_interval": 0.8, "standing": 0.4}  # some fall
    seeds = np.random.SeedSequence(3).generate_state(6, np.uint64).tolist()
    lasted, steps, total, linear, angular, work, hauled = np.sum([one_episode(policy, s, options) for s in seeds], 0)
    assert 0 < lasted < 6
    expected = {"survival": lasted / 6, "return": total / 6, "episode_seconds": steps / 6 / 30}
    expected |= {"tracking_error": linear / steps, "angular_tracking_error": angular / steps}
    expected |= {"cost_of_transport": work / hauled}
    figures = evaluate(policy, episodes=6, seed=3, options=options, threads=1)
    assert {name: figures[name] for name in expected} == pytest.approx(expected, rel=1e-4)  # single precision
    assert all(figures[f"{name}_low"] < figures[name] < figures[f"{name}_high"] for name in expected)


@pytest.mark.parametrize(
    ("name", "present", "absent"),
    [
        ("stand-creature", ["foot_slip"], ["tracking_error", "cost_of_transport", "pose_error"]),
        ("imitate-walk", ["pose_error", "cost_of_transport"], ["tracking_error"]),
        ("gym-humanoid", ["cost_of_transport", "torque_peak"], ["angular_tracking_error"]),
    ],
)
def test_a_measure_without_meaning_is_left_out_in_both_engines(name, present, absent):
    both = evaluate(name, engine="mujoco", episodes=3, options={"max_episode_steps": 75}, threads=1)
    for figures in (both["surefoot"], both["mujoco"]):
        assert set(present) <= set(figures) and not set(absent) & set(figures)
    assert both["return"] == both["mujoco"]["return"] != both["surefoot"]["return"]


def test_the_engines_agree_on_a_drop_in_and_tracing_changes_no_result(tmp_path):
    policy = train("Hopper", tmp_path, samples=64, threads=1, **TINY)
    both = evaluate(policy, engine="mujoco", episodes=4, threads=1)
    for name in ("return", "episode_seconds", "foot_slip", "torque_peak", "joint_peak"):
        assert both["surefoot"][name] == pytest.approx(both["mujoco"][name], rel=0.03)  # as `surefoot check` allows
    envs, total, running = policy.make_envs(4, 1), np.zeros(4), np.ones(4, bool)
    observations = envs.reset(seed=np.random.SeedSequence(0).generate_state(4, np.uint64).tolist())[0]
    while running.any():
        observations, rewards, failed, over, _ = envs.step(policy.predict(observations)[0])
        total, running = total + running * rewards, running & ~(failed | over)
    assert both["surefoot"]["return"] == pytest.approx(total.mean(), rel=1e-12)


def test_a_curriculum_is_judged_on_all_levels_from_the_same_starts_in_both_engines(tmp_path, monkeypatch):
    starts = []
    monkeypatch.setattr(judging, "Tally", lambda envs: starts.append(envs.simulator.qpos) or Tally(envs))
    options = {"terrain": "stairs", "curriculum": True, "max_episode_steps": 10}
    train("Velocity", tmp_path, samples=64, threads=1, options=options, **TINY)
    both = evaluate(tmp_path, engine="mujoco", episodes=60, threads=1)
    assert (starts[0] == starts[1]).all() and set(np.rint(starts[0][:, 0] / 8)) == set(range(10))
    for name in ("return", "tracking_error", "angular_tracking_error", "torque_peak"):
        assert both["surefoot"][name] == pytest.approx(both["mujoco"][name], rel=0.03)


def test_the_command_prints_strict_json_or_a_column_for_each_engine(run):  # noqa: F811
    line = "evaluate", "walk-creature", "--episodes", 1, "--set", "max_episode_steps=5", "--env", "forward=1"
    code, printed, _ = run(*line, "--json")
    figures = json.loads(printed, parse_constant=pytest.fail)
    assert code == 0 and (figures["survival"], figures["return_low"], figures["engine"]) == (1, None, "surefoot")
    table = run(*line, "--engine", "MuJoCo")[1].splitlines()
    assert table[1].split() == ["Surefoot", "MuJoCo"] and 'no "momentum" integrator' in "".join(table)
    assert table[3].split()[:2] == ["Return", f"{figures['return']:.1f}"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("walk-creature --engine bullet", "engine is 'bullet'"),
        ("walk-creature --set engine=mujoco", "--engine"),
        ("walk-creature --set max_episode_steps=-1", "may never end"),
        ("walk-creature --episodes 99999999", "episodes is"),
        ("nowhere", "no run's folder"),
    ],
)
def test_bad_arguments_are_refused(run, arguments, message):  # noqa: F811
    code, printed, _ = run("evaluate", *arguments.split())
    assert message in code and not printed
