"""The examples and the manual run as they are."""

import re
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from surefoot.envs import register

from .common import run, still

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("gymnasium_loop.py --steps 25", r"[1-9]\d* falls"),
        ("custom_term.py --steps 10", r"earned 0\.[1-9]"),
        ("sb3_stand.py --minutes 0.001 --worlds 4", r"640 samples.*times as long"),
        ("sb3_drop_in.py --samples 500 --worlds 4", r"In surefoot/Hopper-v5: \d"),
        ("cleanrl_ppo.py --samples 2000 --worlds 8", r"1,920 samples: return \d"),
    ],
)
def test_an_example_runs(command, expected, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", arguments := command.split())
    runpy.run_path(str(ROOT / "examples" / arguments[0]), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out, re.DOTALL)


@pytest.mark.parametrize("page", ["environments.md", "velocity.md"])
def test_the_manuals_tables_are_current(page):
    manual = (ROOT / "docs" / page).read_text("utf-8")
    with_tables = runpy.run_path(str(ROOT / "docs/environment_tables.py"))["with_tables"]
    assert with_tables(manual) == manual, "Run: python docs/environment_tables.py"
    assert with_tables(manual.replace("| `gyro` |", "| `limbs` |")) == manual


def test_the_jump_is_symmetric_and_its_plan_is_a_free_flight_to_the_asked_height(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    envs = gym.make_vec(register("jump_task:Jump"), 4, gust=0, terminate=[])
    rise = envs.reset(seed=0)[0][:, envs.layout["objective"]][:, 0]
    planned = np.array([step[0][:, envs.layout["objective"]] for step in run(envs, [still(envs)] * 99)])
    np.testing.assert_allclose(planned[..., 3].max(axis=0), rise, atol=1e-3)  # the peak falls between two steps
    np.testing.assert_allclose(np.diff(planned[51:60, :, 4], axis=0), -9.81 * envs.dt, atol=1e-5)
    assert envs.mirror is not None
