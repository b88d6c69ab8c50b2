"""What version 1 stored means today what it meant then.

Each recording was made by the policy of its name. The paths in these files were cut or replaced.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from safetensors import safe_open

from surefoot.learn import load_policy, train
from surefoot.learn.runs.migration import options_from_version_1
from surefoot.learn.runs.policy import SHIPPED
from surefoot.learn.runs.recordings import Recording
from surefoot.native import Rig

from ..stored import STORED

pytestmark = pytest.mark.unsanitized
# A file with the built-in step and ground, which got PD servos and twice its step; servos whose home is off the middle.
NAMES = ["lookalike_1", "servos_1"]
ROUNDING = 1e-4  # in qpos after six steps, between processors


@pytest.fixture(autouse=True)
def beside_the_rigs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in NAMES:
        shutil.copy(STORED / f"{name}.xml", tmp_path)


def moves_as_recorded(policy, name, **options):
    again, stored = Recording.of(policy, 0, 0.2, options), Recording.load(STORED / f"{name}.npz")
    np.testing.assert_allclose(again.poses, stored.poses, atol=ROUNDING)
    assert again.drift() == 0


@pytest.mark.parametrize("name", NAMES)
def test_a_policy_and_a_recording_keep_their_actions_and_their_step(name):
    policy = load_policy(STORED / f"{name}.safetensors")
    assert gym.make_vec(policy.env_id, **policy.env_kwargs).layout.hash == policy.layout_hash
    moves_as_recorded(policy, name)
    policy.save("again.safetensors")
    moves_as_recorded(load_policy("again.safetensors"), name)
    assert Recording.load(STORED / f"{name}.npz").drift() < ROUNDING
    with pytest.raises(ValueError, match="in: actions"):
        policy.check(gym.make_vec(policy.env_id, rig=f"{name}.xml"))


@pytest.mark.parametrize("name", NAMES)
def test_a_policy_whose_rig_has_moved_is_migrated_when_it_is_shown_the_file(name):
    shutil.copy(STORED / f"{name}.safetensors", "old.safetensors")
    Path(f"{name}.xml").rename("moved.xml")
    load_policy("old.safetensors").save("again.safetensors")
    moves_as_recorded(load_policy("again.safetensors"), name, rig="moved.xml")


def test_gym_humanoid_keeps_the_physics_that_it_had():
    policy = load_policy(STORED / "gym_humanoid_1.safetensors")
    assert policy.env_kwargs == {"contact_model": "rigid", "integrator": "momentum"}
    again, stored = Recording.of(policy, 0, 0.3, {}), Recording.load(STORED / "gym_humanoid_1.npz")
    np.testing.assert_allclose(again.poses, stored.poses, atol=ROUNDING)
    assert stored.drift() < ROUNDING


def test_a_policy_is_exported_without_the_paths_that_it_held():
    assert b"/data/robots/servos_1.xml" in (STORED / "servos_1.safetensors").read_bytes()
    load_policy(STORED / "servos_1.safetensors").save("again.safetensors")
    assert b"/data" not in Path("again.safetensors").read_bytes()
    assert """--env 'rig="servos_1.xml"' """ in load_policy("again.safetensors").training["command"]


def test_the_files_of_version_2_open():
    policy = load_policy(shutil.copytree(STORED / "run_2", "run"))
    assert policy.env_kwargs == {"rig": str(Path("servos_1.xml").absolute())}
    assert policy.make_envs().layout.hash == policy.layout_hash
    assert Recording.load(STORED / "episode_2.npz").poses.shape == (7, 1, 19)
    assert train("Stand", "run", samples=100).training["updates"] == 2


def test_a_migrated_policy_notices_another_rig():
    rig = Rig.load("servos_1.xml")
    root = replace(rig.bodies[0], inertial=replace(rig.bodies[0].inertial, mass=4.0))
    with pytest.raises(ValueError, match="in: rig"):
        load_policy(STORED / "servos_1.safetensors").make_envs(rig=rig.replace(bodies=(root, *rig.bodies[1:])))


@pytest.mark.parametrize("name", NAMES)
def test_a_run_goes_on_with_the_meaning_that_it_had(name):
    shutil.copytree(STORED / f"run_{name}", "run")
    before = load_policy("run")
    after = train("Stand", "run", samples=100)
    assert (after.layout_hash, after.training["updates"]) == (before.layout_hash, 2)
    assert train("Stand", "run", samples=150).layout_hash == before.layout_hash


@pytest.mark.parametrize("file", sorted(SHIPPED.glob("*.safetensors")), ids=lambda file: file.stem)
def test_the_built_in_tasks_have_the_hashes_that_the_shipped_files_hold(file):
    with safe_open(file, "np") as stored:
        assert load_policy(file).make_envs().layout.hash == json.loads(stored.metadata()["layout_hash"])


@pytest.mark.parametrize(
    ("task", "idle", "rest"),
    [
        ("Stand", {"stiffness": 5}, {"actions": "torque"}),
        ("Stand", {"stiffness": 5}, {"rig": str(STORED / "servos_1.xml"), "actions": "pd"}),
        ("GymHumanoid", {"stiffness": 5}, {}),
        ("Imitate", {"read": {"fps": 20}}, {}),
    ],
)
def test_an_option_that_does_nothing_is_refused_and_version_1_loses_it(task, idle, rest):
    env_id = f"surefoot/{task}-v0"
    with pytest.raises(ValueError, match=f"{next(iter(idle))} is for .* Leave it out"):
        gym.make_vec(env_id, 1, **idle, **rest)
    assert options_from_version_1(env_id, idle | rest) == options_from_version_1(env_id, rest)


def test_version_1_keeps_a_stiffness_that_made_servos():
    assert options_from_version_1("surefoot/Stand-v0", {"stiffness": 5}) == {"stiffness": 5}
