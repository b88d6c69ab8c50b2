"""A run knows what made it; what it shares holds no path, and opening that imports nothing unasked."""

import json
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import trimesh
from PIL import Image

from surefoot.learn import load_policy, train
from surefoot.learn.runs.copies import in_run
from surefoot.learn.runs.inputs import input_files
from surefoot.learn.runs.recordings import Recording
from surefoot.motion.builtin import builtin_walk

from ..stored import STORED
from .common import TINY

pytestmark = pytest.mark.unsanitized
TERM = "def lofty(batch):\n    return batch.height\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working folder, with clips, a rig and a module in it."""
    monkeypatch.chdir(tmp_path)
    builtin_walk().excerpt(0, 0.7).save("data/clips/walk.npz")
    builtin_walk().excerpt(0.2, 0.9).save("data/clips/later.npz")
    shutil.copy(STORED / "stool_1.xml", "data/stool.xml")
    Path("data/scene.xml").write_text('<mujoco><!-- --- --><include file="stool.xml"/></mujoco>')
    Path("my_terms.py").write_text("import my_constants\n" + TERM)
    Path("my_constants.py").write_text("")
    yield
    for module in ("my_terms", "my_constants", "elsewhere"):
        sys.modules.pop(module, None)


def edit(file):
    if file.endswith(".npz"):
        builtin_walk().excerpt(0.1, 0.8).save(file)
    else:
        Path(file).write_text(Path(file).read_text() + "\n")


@pytest.mark.parametrize(
    ("task", "options", "change", "message"),
    [
        ("Imitate", {"motion": "data/clips/walk.npz"}, lambda: edit("data/clips/walk.npz"), "walk.npz has changed"),
        ("Imitate", {"motion": "data/clips"}, lambda: edit("data/clips/third.npz"), "third.npz is new"),
        ("Imitate", {"motion": ["data/*/*.npz"]}, Path("data/clips/later.npz").unlink, "later.npz is missing"),
        ("Stand", {"rig": "data/scene.xml"}, lambda: edit("data/stool.xml"), "stool.xml has changed"),
        ("Stand", {"reward": {"my_terms:lofty": 1}}, lambda: edit("my_terms.py"), "my_terms.py has changed"),
        ("Stand", {"observe": "my_terms:lofty"}, lambda: edit("my_constants.py"), "my_constants.py has changed"),
    ],
)
def test_a_run_goes_on_only_with_the_files_that_it_had(task, options, change, message):
    train(task, "run", samples=1, options=options, **TINY)
    assert train(task, "run", samples=100).training["updates"] == 2
    change()
    with pytest.raises(ValueError, match=f"began, {message}\\. "):
        train(task, "run", samples=200, options=options)
    with pytest.raises(ValueError, match=message) if ".py" in message else nullcontext():  # the rest it has copies of
        train(task, "run", samples=200)


def test_a_rigs_inputs_are_the_files_that_decide_how_it_moves():
    for name in ("rock", "paint"):
        trimesh.creation.box().export(f"data/clips/{name}.stl")
    Image.new("L", (4, 4)).save("data/clips/hills.png")
    Path("data/rough.xml").write_text("""<mujoco><compiler assetdir="clips"/>
        <asset><mesh file="rock.stl"/><mesh file="paint.stl"/><hfield file="hills.png" size="5 5 0.1 1"/>
        <model file="stool.xml"/></asset><worldbody><geom type="hfield" hfield="hills"/>
        <geom type="mesh" mesh="rock" pos="3 0 0"/><geom type="mesh" mesh="paint" contype="0" conaffinity="0"/>
        <body><attach model="stool" body="seat" prefix="a"/></body></worldbody></mujoco>""")
    found = {file.name for file in input_files({"rig": "data/rough.xml"})}
    assert found == {"rough.xml", "stool.xml", "rock.stl", "hills.png"}
    Path("data/arm.urdf").write_text("""<robot name="arm"><link name="base"><collision>
        <geometry><mesh filename="clips/rock.stl"/></geometry></collision></link></robot>""")
    assert [file.name for file in input_files({"rig": "data/arm.urdf"})] == ["arm.urdf", "rock.stl"]


def test_a_clips_companions_are_inputs_too():
    Path("a.gltf").write_text(json.dumps({"buffers": [{"uri": "a%20b.bin"}, {"uri": "data:,"}]}))
    for name in ("a b.bin", "01_01.amc", "01.asf", "Mean.npy"):
        Path(name).touch()
    found = input_files({"motion": ["a.gltf", "01_01.amc"], "read": {"mean": "Mean.npy", "up": "z"}})
    assert {file.name for file in found} == {"a.gltf", "a b.bin", "01_01.amc", "01.asf", "Mean.npy"}


def test_a_run_with_too_many_clips_to_hold_goes_on_after_it_or_they_have_moved(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(in_run, "MOST_CLIP_BYTES", 100)
    train("Imitate", "data/run", samples=1, options={"motion": "data/clips/walk.npz"}, **TINY)
    moved = Path(shutil.move("data", tmp_path_factory.mktemp("moved")))
    monkeypatch.chdir(tmp_path_factory.mktemp("empty"))
    assert load_policy(moved / "run").env_kwargs == {"motion": str(moved / "clips/walk.npz")}
    assert train("Imitate", moved / "run", samples=100).training["updates"] == 2
    clip = shutil.move(moved / "clips/walk.npz", tmp_path_factory.mktemp("clip"))
    assert train("Imitate", moved / "run", samples=150, options={"motion": clip}).training["updates"] == 3


@pytest.mark.parametrize("motion", ["data/clips/walk.npz", "data/clips", "data/clips/*.npz"])
def test_what_is_shared_holds_no_path_and_finds_its_files_by_their_contents(motion, run, tmp_path):
    train("Imitate", "run", samples=1, options={"motion": tmp_path / motion}, **TINY)
    clips = gym.make_vec("surefoot/Imitate-v0", motion=tmp_path / motion).clips
    assert run("export", "run", "-o", "out/a.safetensors")[0] == run("export", "run", "-o", "out/a.onnx")[0] == 0
    assert run("replay", "run", "--seconds", 0.1, "-o", "out/a.npz")[0] == 0
    stored = [file.read_bytes() for file in (*Path("out").iterdir(), *Path("run").rglob("*")) if file.is_file()]
    with np.load("out/a.npz") as recording:
        assert not any(tmp_path.name.encode() in own for own in (*stored, recording["described"].item().encode()))
    edit("walk.npz")  # nearer, and of the same name
    assert load_policy("out/a.safetensors").make_envs().clips == clips
    assert Recording.load(Path("out/a.npz")).drift() == 0


def test_a_file_that_is_not_found_or_has_changed_is_named(run):
    train("Imitate", "run", samples=1, options={"motion": "data/clips/walk.npz"}, **TINY).save("a.safetensors")
    assert run("replay", "a.safetensors", "--seconds", 0.1, "-o", "a.npz")[0] == 0
    Path("data/clips/walk.npz").rename("renamed.npz")
    assert run("replay", "a.npz", "--check")[0] == 0  # with the run's copy
    shutil.rmtree("run")
    assert "'walk.npz', which the stored options name, was not found" in run("replay", "a.safetensors", "--check")[0]
    assert run("replay", "a.safetensors", "--seconds", 0.1, "--env", "motion=renamed.npz", "--check")[0] == 0
    edit("walk.npz")
    assert "walk.npz has changed" in run("replay", "a.npz", "--check")[0]


def test_no_command_writes_over_a_clip_or_a_checkpoint_that_it_reads(run):
    train("Imitate", "run", samples=1, options={"motion": "data/clips/walk.npz"}, **TINY)
    for command in (
        "replay run -o run/.clips/0/walk.npz",
        "replay imitate-walk --env motion=data/clips -o data/clips/later.npz",
        "export run -o run/checkpoints/000000000000.safetensors",
    ):
        assert "would be overwritten" in run(*command.split())[0]


@pytest.fixture
def elsewhere(tmp_path_factory, monkeypatch):
    """A module that can be imported, but is not in the working folder."""
    folder = tmp_path_factory.mktemp("installed")
    (folder / "elsewhere.py").write_text(TERM)
    monkeypatch.syspath_prepend(folder)


@pytest.mark.parametrize("options", [{"reward": {"elsewhere:lofty": 1}}, {"terminate": ["elsewhere:lofty"]}])
def test_a_stored_name_imports_a_module_from_elsewhere_only_when_allowed(options, elsewhere, run, monkeypatch):
    trained = train("Stand", "run", samples=1, options=options, **TINY)
    trained.save("a.safetensors")
    Recording.of(trained, 0, 0.1, {}).save(Path("a.npz"))
    del sys.modules["elsewhere"]
    Path("elsewhere.py").write_text(TERM)  # which is not the one that would be imported
    commands = "replay a.safetensors --check", "replay run --check", "replay a.npz --check", "train Stand -o run"
    for command in (*commands, "watch run"):
        assert "SUREFOOT_ALLOW_IMPORT=elsewhere" in run(*command.split())[0]
    policy = load_policy("a.safetensors")
    with pytest.raises(ValueError, match="not a file in the working folder"):
        gym.make_vec(policy.env_id, **policy.env_kwargs)
    with pytest.raises(ValueError, match="not a file in the working folder"):
        train("Stand", "other", options=policy.env_kwargs)
    assert "elsewhere" not in sys.modules
    assert train("Stand", "run", options=options).training["updates"] == 1  # the caller has named it
    monkeypatch.setenv("SUREFOOT_ALLOW_IMPORT", "other,elsewhere")
    assert [run(*command.split())[0] for command in commands] == [0] * 4


def test_a_stored_task_cannot_name_a_module_either(elsewhere):
    policy = load_policy("stand-creature")
    policy.env_id = "elsewhere:Stand-v0"
    policy.save("a.safetensors")
    with pytest.raises(ValueError, match="SUREFOOT_ALLOW_IMPORT=elsewhere"):
        load_policy("a.safetensors")
