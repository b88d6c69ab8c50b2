"""A run holds its rig, its clips and its options, so it works where nothing else of its first machine is."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import mujoco
import pytest
import trimesh
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from surefoot.learn import load_policy, train
from surefoot.learn.runs.copies import model
from surefoot.learn.runs.copies.in_run import plan_copies
from surefoot.learn.runs.options_file import KEYS, read_options_file
from surefoot.motion import find_motions
from surefoot.motion.builtin import builtin_walk
from surefoot.native import Rig

from ..stored import STORED
from .common import TINY, TINY_FLAGS
from .test_training import same_weights

pytestmark = pytest.mark.unsanitized
SCENE, URDF = "maker/scenes/scene.xml", "maker/stool/urdf/stool.urdf"


@pytest.fixture(autouse=True)
def maker(tmp_path, monkeypatch):
    """Models that name their files in every way, with two meshes of one name, and a path in a comment."""
    monkeypatch.chdir(tmp_path)
    for index, name in enumerate(("art/rock.stl", "stool/meshes/rock.stl", "stool/meshes/paint.obj")):
        Path("maker", name).parent.mkdir(parents=True, exist_ok=True)
        trimesh.creation.box([0.1 + 0.1 * index] * 3).export(f"maker/{name}")
    for name in ("hills", "wood"):
        Image.radial_gradient("L").resize((8, 8)).save(f"maker/art/{name}.png")
    for name in (SCENE, URDF):
        Path(name).parent.mkdir()
    shutil.copy(STORED / "stool_1.xml", "maker/stool/stool.xml")
    Path(SCENE).write_text(f"""<mujoco><!-- made in {tmp_path} --><include file="../stool/stool.xml"/>
        <compiler meshdir="{tmp_path}/maker/art" texturedir="../art"/>
        <asset><mesh file="rock.stl"/><mesh name="other" file="{tmp_path}/maker/stool/meshes/rock.stl"/>
        <mesh file="../stool/meshes/paint.obj"/><hfield file="hills.png" size="1 1 0.1 1"/>
        <texture type="2d" file="wood.png"/></asset><worldbody><geom type="hfield" hfield="hills" pos="5 0 0"/>
        <geom type="mesh" mesh="rock" pos="3 0 0"/><geom type="mesh" mesh="other" pos="0 3 0"/>
        <geom type="mesh" mesh="paint" contype="0" conaffinity="0"/></worldbody></mujoco>""")
    Path(URDF).write_text(f"""<robot name="stool"><link name="seat">
        <visual><geometry><mesh filename="file://{tmp_path}/maker/stool/meshes/paint.obj"/></geometry></visual>
        <collision><geometry><mesh filename="package://stool/meshes/rock.stl"/></geometry></collision></link>
        <link name="leg"><collision><geometry><mesh filename="../../art/rock.stl"/></geometry></collision></link>
        <joint name="hip" type="revolute"><parent link="seat"/><child link="leg"/><origin xyz="0 0 -0.3"/>
        <limit lower="-1" upper="1" effort="50"/></joint>
        <gazebo><plugin filename="{tmp_path}/a.so"/></gazebo></robot>""")


def drawn(rig):
    return [
        None if (mesh := own.triangles()) is None else mesh.vertices.tobytes() for own in rig.visuals if own.triangles
    ]


def copy_of(path):
    (copies := plan_copies({"rig": str(Path(path).absolute())}, Path("run"))).write()
    return copies.options["rig"]


@pytest.mark.parametrize("source", [SCENE, URDF])
def test_a_moved_run_works_without_its_robots_files(source, run, tmp_path, tmp_path_factory, monkeypatch):
    rig, command = Rig.load(source), ("train", "Stand", "--rig", tmp_path / source, *TINY_FLAGS)
    meshes = drawn(rig)
    assert run(*command, "-o", "run", "--samples", 1)[0] == 0
    assert run("export", "run", "-o", "run/a.safetensors")[0] == 0
    assert not any(tmp_path.name.encode() in own.read_bytes() for own in Path("run").rglob("*") if own.is_file())
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    shutil.move(tmp_path / "run", "moved")
    shutil.rmtree(tmp_path / "maker")
    copy = Rig.load(load_policy("moved").env_kwargs["rig"])
    assert copy == rig and drawn(copy) == meshes and all(meshes)
    assert run("replay", "moved", "--seconds", 0.1, "-o", "a.npz")[0] == run("replay", "a.npz", "--check")[0] == 0
    assert run("train", "-o", "moved", "--samples", 100)[0] == 0
    assert "was not found. Going on with" in run(*command, "-o", "moved", "--samples", 150)[2]
    assert load_policy("moved").training["updates"] == 3

    Path("moved/a.safetensors").rename("alone.safetensors")
    shutil.rmtree("moved")
    load_policy("alone.safetensors").save("again.safetensors")
    assert Rig.load(load_policy("again.safetensors").env_kwargs["rig"]) == rig
    assert run("replay", "again.safetensors", "--seconds", 0.1, "--check")[0] == 0


def test_mujoco_opens_the_copy_with_its_textures_and_attached_models():
    Path("outer.xml").write_text(f"""<mujoco><asset><model name="inner" file="{SCENE}"/></asset>
        <worldbody><frame><attach model="inner" body="seat" prefix="a"/></frame></worldbody></mujoco>""")
    for source in (SCENE, "outer.xml"):
        original, copy = (mujoco.MjModel.from_xml_path(own) for own in (source, copy_of(source)))
        assert copy.tex_data.tolist() == original.tex_data.tolist() and copy.names == original.names
        assert copy.ntex or source != SCENE


def test_the_copy_of_a_public_robot_is_the_same_rig(shared):
    for source in ("unitree_go2/scene_terrain.xml", "menagerie_boston_dynamics_spot/scene.xml", "urdf_go2/**/*.urdf"):
        (path,) = (shared / "robots").glob(source)
        assert Rig.load(copy_of(path)) == Rig.load(path)


def test_only_meshes_and_textures_within_the_limit_are_copied_to_be_drawn(monkeypatch):
    Path("maker/art/wood.png").rename("maker/art/secret.txt")
    Path(SCENE).write_text(Path(SCENE).read_text().replace("wood.png", "secret.txt"))
    needed = {"scene.xml", "assets/rock.stl", "assets/2/rock.stl", "assets/hills.png"}
    assert model.model_contents(Path(SCENE).absolute()).keys() == needed | {"assets/paint.obj"}
    monkeypatch.setattr(model, "MOST_DECORATION", 10)
    assert model.model_contents(Path(SCENE).absolute()).keys() == needed


def test_a_change_to_the_copy_is_refused_and_the_original_mends_it():
    train("Stand", "run", samples=1, options={"rig": SCENE}, **TINY)
    shutil.copy("run/rig/assets/rock.stl", "run/rig/assets/2/rock.stl")
    with pytest.raises(ValueError, match=r"rock\.stl has changed"):
        train("Stand", "run", samples=100)
    train("Stand", "run", samples=100, options={"rig": SCENE})
    assert train("Stand", "run", samples=150).training["updates"] == 3


def test_a_rig_that_was_made_in_python_is_held_too():
    stool = Rig.load(SCENE)
    heavy = replace(stool.bodies[0], inertial=replace(stool.bodies[0].inertial, mass=9.0))
    rig = stool.replace(bodies=(heavy, *stool.bodies[1:]))
    train("Stand", "run", samples=1, options={"rig": rig}, **TINY)
    assert Rig.load("run/rig/rig.xml") == rig
    assert train("Stand", "run", samples=100, options={"rig": rig}).training["updates"] == 2
    with pytest.raises(ValueError, match=r"rig\.xml has changed"):
        train("Stand", "run", options={"rig": stool})


@pytest.mark.parametrize("motion", ["data", "data/*/*.npz", ["data/b/walk.npz", "data/a/walk.npz"]])
def test_a_run_holds_its_clips_in_their_order_and_no_search_finds_them_twice(motion):
    builtin_walk().excerpt(0, 0.7).save("data/a/walk.npz")
    builtin_walk().excerpt(0, 0.9).save("data/b/walk.npz")
    clips = [own.read_bytes() for own in find_motions(motion)]
    train("Imitate", "data/run", samples=1, options={"motion": motion}, **TINY)
    assert len([own for own in find_motions("data") if own.suffix == ".npz"]) == 2
    train("Imitate", "data/run", samples=100, options={"motion": motion})
    shutil.move("data/run", "moved")
    shutil.rmtree("data")
    held = train("Imitate", "moved", samples=150).env_kwargs["motion"]
    assert [own.read_bytes() for own in find_motions(held)] == clips


def test_a_runs_own_file_of_options_repeats_it_even_from_another_policys_weights(run):
    first = train("Stand", "first", samples=1, options={"rig": SCENE}, **TINY)
    options, own = {"rig": SCENE, "push": [0, 1e-5]}, {"episode_steps": None, "learning_rate": 1e-5, **TINY}
    second = train("Stand", "second", samples=100, seed=4, start=first, options=options, threads=1, **own)
    shutil.rmtree("maker"), shutil.rmtree("first")
    for folder in ("third", "second"):
        assert run("train", "--config", "second/config.yaml", "-o", folder, "--threads", 1)[0] == 0
        assert same_weights(second, load_policy(folder))
    assert Path("third/config.yaml").read_bytes() == Path("second/config.yaml").read_bytes()
    assert run("train", "Stand", "--rig", "second/rig/scene.xml", "-o", "third")[0] == 0


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "Task: stand\nout: run\nrig: scenes/scene.xml\nminutes: 1e-6\nenv: {push: 1, push-interval: 2}\n"),
        ("a.toml", 'task="Stand"\nout="run"\nminutes=1e-6\n[env]\nrig="scenes/scene.xml"\npush=1\npush_interval=2\n'),
    ],
)
def test_the_command_line_overrules_a_file_whose_paths_are_from_its_folder(name, text, run):
    Path("maker", name).write_text(text, "utf-8-sig", newline="\r\n")
    assert run("train", "--config", f"maker/{name}", "--samples", "1e2", "--env", "push=0.5", *TINY_FLAGS)[0] == 0
    policy = load_policy("maker/run")
    assert policy.env_kwargs == {
        "rig": str(Path("maker/run/rig/scene.xml").absolute()),
        "push": 0.5,
        "push_interval": 2,
    }
    assert policy.training["updates"] == 2


LAUGHS = "env:\n  a0: &a0 [1]\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must map options"),
        ("task: Stand\npush: 1", "no option 'push'. A task's options go under env"),
        ("task: Stand\nseed: many", "seed is 'many', but must be a number"),
        ("task: Stand\nenv: [push]", "must be a table"),
        ("task: Stand\ntask: Walk", "duplicate key"),
        ("task: Stand\nrig: a\nenv: {rig: b}", "rig is given twice"),
        ("task: [Stand\nseed: 1", "line 2"),
        ("task: Stand\nformat: 2", "its format is 2"),
        ("task: Stand\nrig: nowhere.xml", "nowhere.xml' is neither"),
        ("task: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("task: Stand\nenv: {observe: 'this:s'}", "SUREFOOT_ALLOW_IMPORT=this"),
        pytest.param(LAUGHS, "too many values", id="aliases"),
    ],
)
def test_a_bad_file_of_options_is_one_line(text, message, run):
    Path("a.yaml").write_text(text)
    assert re.search(message, run("train", "--config", "a.yaml")[0]) and not Path("runs").exists()


WORDS = [
    *KEYS,
    "read",
    "asf",
    "format",
    ": ",
    " = ",
    "\n",
    "\n  ",
    "- ",
    "[",
    "]",
    "{",
    "}",
    ",",
    '"',
    "1",
    ".inf",
    "~",
]


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(["a.yaml", "a.toml"]), st.lists(st.sampled_from([*WORDS, "&a ", "*a", "? ", "2020-01-01", "\0"]))
)
def test_any_text_is_read_or_refused(name, words):
    Path(name).write_text("".join(words))
    try:
        assert read_options_file(Path(name)).keys() <= KEYS.keys()
    except ValueError as error:
        assert str(error).startswith(name)


def test_the_stored_files_of_version_3_open(run):
    shutil.copytree(STORED / "run_3", "run")
    assert run("train", "--config", "run/config.yaml", "-o", "run", "--samples", 100)[0] == 0
    assert load_policy("run").training["updates"] == 2
    shutil.rmtree("run")
    policy = load_policy(shutil.copy(STORED / "servos_3.safetensors", "a.safetensors"))
    assert policy.make_envs().layout.hash == policy.layout_hash


def test_an_older_run_takes_in_its_rig_as_it_goes_on():
    shutil.copytree(STORED / "run_2", "run")
    shutil.copy(STORED / "servos_1.xml", ".")
    train("Stand", "run", samples=100)
    Path("servos_1.xml").unlink()
    assert train("Stand", "run", samples=150).training["updates"] == 3
