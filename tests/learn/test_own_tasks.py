"""A task in the working folder is trained, resumed, shown and exported by its "module:name"."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

from surefoot.envs.adapters.steering import Steering
from surefoot.learn import load_policy, train

from ..envs.body.robots import dog_text
from .common import TINY, TINY_FLAGS

pytestmark = pytest.mark.unsanitized
MODULE = """
from surefoot.envs import Task, TaskLogic

class Logic(TaskLogic):
    def start(self, draws):
        start = super().start(draws)
        start.memory["command"] = draws * (0.7, 0, -0.2)
        return start

def lofty(batch):
    return batch.height

Jump = Task("Jump", Logic, observe=["gyro", "command"], reward={lofty: 1}, defaults={"actions": "targets"})
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my_tasks.py").write_text(MODULE)
    Path("dog.xml").write_text(dog_text())
    yield
    sys.modules.pop("my_tasks", None)


def test_every_command_takes_a_run_of_ones_own_task(run):
    code, out, errors = run("train", "my_tasks:Jump", "--rig", "dog.xml", "--samples", 1, *TINY_FLAGS)
    envs = load_policy("runs/jump").make_envs()
    assert (code, out) == (0, "runs/jump\n") and envs.summary and envs.summary in errors
    assert Steering(envs).ranges.tolist() == [[0, 0, -0.2], [0.7, 0, 0]]
    for command in (
        "train my_tasks.py:Jump --samples 100",
        "train --config runs/jump/config.yaml",
        "export runs/jump -o a.safetensors",
        "export runs/jump --controller -o a.onnx",
        "replay a.safetensors --seconds 0.1 -o a.npz",
        "replay a.npz --check",
        "evaluate runs/jump --episodes 2 --env max_episode_steps=3",
    ):
        assert run(*command.split())[0] == 0
    assert load_policy("a.safetensors").training["updates"] == 2
    Path("my_tasks.py").write_text(MODULE.replace("0.7", "0.8"))
    assert "my_tasks.py has changed" in run("train", "-o", "runs/jump")[0]


def test_a_stored_tasks_module_is_imported_only_from_the_working_folder(run, monkeypatch):
    train("my_tasks:Jump", "run", samples=1, options={"rig": "dog.xml"}, **TINY)
    assert run("replay", "run", "--seconds", 0.1, "-o", "a.npz")[0] == 0
    del sys.modules["my_tasks"]
    Path("elsewhere").mkdir()
    Path("my_tasks.py").rename("elsewhere/my_tasks.py")
    assert load_policy("run").predict(np.zeros(6))[0].shape == (12,)
    commands = "replay run --check", "replay a.npz --check", "train -o run", "train --config run/config.yaml"
    for command in commands:
        assert re.search(r"'my_tasks' is not a file in the working|my_tasks\.py is missing", run(*command.split())[0])
    monkeypatch.syspath_prepend(Path("elsewhere").absolute())
    assert all("SUREFOOT_ALLOW_IMPORT=my_tasks" in run(*command.split())[0] for command in commands)
    assert "my_tasks" not in sys.modules


@pytest.mark.parametrize(
    ("task", "message"), [("my_tasks:Leap", "cannot be imported"), ("my_tasks:lofty", "not a task")]
)
def test_a_wrong_name_is_one_line_and_writes_nothing(task, message, run):
    assert message in run("train", task)[0] and not Path("runs").exists()
