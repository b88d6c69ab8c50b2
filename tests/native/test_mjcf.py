"""MJCF in and out, against MuJoCo's compiler."""

import re
import subprocess
import sys
from pathlib import Path

import mujoco
import numpy as np
import pytest
from hypothesis import given

from surefoot.motion import retarget
from surefoot.motion.builtin import builtin_walk
from surefoot.native import Rig

from .peers import assert_compiled_alike, assert_same_accelerations, assert_written_faithfully, compiled
from .rigs import GYM, GYM_FOLDER, NAMED, mjcf, random_states, rigs

pytestmark = pytest.mark.unsanitized

SAMPLE = Path(__file__).with_name("sample.xml").read_text()
OTHER_GYM = ("swimmer", "inverted_pendulum", "inverted_double_pendulum", "humanoidstandup", "walker2d_v5")


def edited(old, new):
    assert old in SAMPLE
    return SAMPLE.replace(old, new, 1)


def assert_read_as_by_mujoco(text):
    rig, model = Rig.from_mjcf(text), mujoco.MjModel.from_xml_string(text)
    assert_compiled_alike(rig, model)
    assert_written_faithfully(rig, model)


@pytest.mark.parametrize(
    "path",
    [*GYM.values(), *(GYM_FOLDER / f"{name}.xml" for name in OTHER_GYM)],
    ids=lambda path: path.stem,
)
def test_gymnasiums_models_load_unchanged(path):
    rig, model = Rig.load(path), mujoco.MjModel.from_xml_path(str(path))
    assert_compiled_alike(rig, model)
    assert_written_faithfully(rig, model)
    assert (rig.contact_model, rig.integrator) == ("soft", ("Euler", "RK4")[model.opt.integrator])
    assert Rig.from_mujoco(model).replace(name=rig.name) == rig


@pytest.mark.parametrize("name", NAMED)
def test_mujoco_loads_what_we_write(name):
    assert_written_faithfully(rig := Rig.load(NAMED[name]))
    assert_compiled_alike(rig, compiled(rig))


@given(rig=rigs())
def test_any_rig_is_written_and_read_back_equal(rig):
    assert_written_faithfully(rig)
    assert_compiled_alike(rig, compiled(rig))


@pytest.mark.parametrize("name", ["humanoid", "ragdoll"])
def test_a_fitted_rig_is_written_and_read_back_equal(name):
    assert_written_faithfully(retarget(builtin_walk().resample(5), name).rig)


@pytest.mark.parametrize("integrator", ["Euler", "implicitfast", "RK4", "momentum"])
@pytest.mark.parametrize("contact_model", ["soft", "rigid"])
def test_the_integrator_and_contact_model_are_written_and_may_have_any_case(integrator, contact_model):
    rig = Rig.load("ragdoll").replace(integrator=integrator.swapcase(), contact_model=contact_model.upper())
    assert (rig.integrator, rig.contact_model) == (integrator, contact_model)
    assert rig == Rig.load("ragdoll", integrator=integrator.lower(), contact_model=contact_model.title())
    assert rig == Rig.from_mjcf(rig.to_mjcf()) == Rig.from_mujoco(compiled(rig))


def test_only_files_pay_for_importing_mujoco(tmp_path):
    program = """
import sys
from surefoot.cli import main
from surefoot.motion.builtin import builtin_walk
from surefoot.native import Rig, Simulator
for name in ("humanoid", "creature", "ragdoll"):
    Simulator(Rig.load(name), 1).rig.to_mjcf()
builtin_walk().resample(10).save("walk.bvh")
for words in (["--help"], ["score", "walk.bvh"], ["convert", "walk.bvh", "-o", "walk.npz"]):
    sys.argv[1:] = words
    try:
        main()
    except SystemExit as exit:
        assert not exit.code, words
assert "mujoco" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)


def test_the_sample_moves_as_in_mujoco():
    rig, model, rng = Rig.from_mjcf(SAMPLE), mujoco.MjModel.from_xml_string(SAMPLE), np.random.default_rng(0)
    assert_same_accelerations(rig, model, rng, random_states(rig, rng, 10))
    assert np.array_equal(rig.home, model.key("rest").qpos)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ('angle="degree"', 'angle="radian"'),
        *(('eulerseq="zYx"', f'eulerseq="{sequence}"') for sequence in ("xyz", "XYZ", "zxz", "Yxy")),
        ("<compiler", '<compiler inertiafromgeom="true"'),
        ("<compiler", '<compiler inertiagrouprange="0 1" boundmass="1" boundinertia="0.002"'),
        ("</mujoco>", '<compiler angle="radian"/><option timestep="0.001"/></mujoco>'),
        ("</mujoco>", '<default><joint damping="3"/></default></mujoco>'),
        *(('energy="enable"', f'{flag}="disable"') for flag in ("gravity", "contact")),
        *(('zaxis="1 1 0"', f'zaxis="{axis}"') for axis in ("0 0 -1", "0 0 3", "0 -1 0")),
        ('fromto="0 0 0 0.1 0 -0.3"', 'fromto="0 0 0 0 0 0.3"'),
        ('<freejoint name="root"/>', '<joint name="root" type="free"/>'),
        ('<joint damping="0.2"', '<joint frictionloss="0" damping="0.2"'),
        ("<geom/>", '<geom class="limb" size=".03" pos="+1e-2 0\t0\n"/>'),
        ('<motor ctrlrange="-1 1"/>', '<position kp="7" kv="2" timeconst="0.1"/>'),
        ('<motor ctrlrange="-1 1"/>', '<general gainprm="2" biastype="affine" biasprm="1 -2 -3" gear="4"/>'),
        ("<!-- A little", "<!------ A little -- "),
    ],
)
def test_the_sample_and_its_variants_compile_as_in_mujoco(old, new):
    assert_read_as_by_mujoco(edited(old, new))


@pytest.mark.parametrize(
    "compiler", ['settotalmass="7"', 'balanceinertia="true"', 'boundmass="0.1" boundinertia="0.1"']
)
@pytest.mark.parametrize("joints", ["<joint/>", '<joint type="slide"/><joint type="ball"/>', ""])
def test_fixed_roots_and_corrected_masses_compile_as_in_mujoco(compiler, joints):
    moments = "1 1 3" if "balance" in compiler else "1 2 2"
    child = f'<body><joint/><inertial pos="0 1 0" mass="1" diaginertia="{moments}"/><body pos="1 2 3"/></body>'
    assert_read_as_by_mujoco(mjcf(f'<body>{joints}<geom size="1"/>{child}</body>', f"<compiler {compiler}/>"))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: f"\n\n{text}\n\n".encode(),
        lambda text: f"<!-- Copyright \xa9 -->\n{text}".encode("latin-1"),
        lambda text: text.replace("utf-8", "utf-16").encode("utf-16"),
        lambda text: text.replace('"', "'").encode(),
        lambda text: text.replace('" pos=', '"pos=').encode(),
        lambda text: text.replace("<mujoco", "<!DOCTYPE mujoco><mujoco").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, save):
    (path := tmp_path / "r\xf6bot 1.XML").write_bytes(save(SAMPLE))
    assert Rig.load(path) == Rig.load(str(path)) == Rig.from_mjcf(SAMPLE) == Rig.from_mjcf("\ufeff" + SAMPLE)


def test_names_are_made_for_unnamed_parts_and_any_name_survives_writing():
    text = mjcf('<body><joint/><geom size="1"/><body name="body_1"/><body name="&lt;a&gt; &amp; &quot;\xe9"/></body>')
    rig = Rig.from_mjcf(text)
    assert rig.body_names == ["body_2", "body_1", '<a> & "\xe9']
    assert_written_faithfully(rig)


def test_includes_nest_and_are_found_as_by_mujoco(tmp_path):
    (tmp_path / "parts").mkdir()
    actuators, leg = (
        re.search(pattern, SAMPLE, re.DOTALL)[0] for pattern in ("<actuator>.*</actuator>", '<joint name="hip".*?/>')
    )
    files = {
        "scene.xml": '<mujoco model="sample"><include file="parts/robot.xml"/></mujoco>',
        "parts/robot.xml": SAMPLE.replace(actuators, '<include file="motors.xml"/>').replace(
            leg, '<include file="parts/hip.xml"/>'
        ),
        "parts/motors.xml": f"<mujoco>{actuators}</mujoco>",
        "parts/hip.xml": f"<mujocoinclude>{leg}</mujocoinclude>",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    rig = Rig.load(tmp_path / "scene.xml")
    assert rig == Rig.from_mjcf(SAMPLE)
    assert_compiled_alike(rig, mujoco.MjModel.from_xml_path(str(tmp_path / "scene.xml")))


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("0.xml", "more than once"),
        ("gone.xml", "gone.xml"),
        ("x" * 5000, "does not exist"),
        (".", "does not exist"),
        ("1.xml", "128 files"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_include_is_refused(tmp_path, target, message):
    for index in range(130):
        (tmp_path / f"{index}.xml").write_text(
            f'<mujoco><include file="{f"{index + 1}.xml" if index else target}"/></mujoco>'
        )
    with pytest.raises(ValueError, match=message):
        Rig.load(tmp_path / "0.xml")


@pytest.mark.parametrize(
    "source", ["hummanoid", ".", "", None, 3, "<mujoco/>" * 1000], ids=lambda value: str(value)[:12]
)
def test_what_is_no_file_is_refused_with_the_built_in_names(source):
    with pytest.raises(ValueError, match="humanoid, creature"):
        Rig.load(source)
