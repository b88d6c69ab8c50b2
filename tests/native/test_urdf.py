"""URDF files, as makers publish them."""

import math
import xml.etree.ElementTree as ET
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh

from surefoot.native import Rig
from surefoot.native.model.parts import UNLIMITED, Coupling

from .peers import assert_written_faithfully, compiled, forward
from .test_meshes import in_body

pytestmark = pytest.mark.unsanitized

WALKER = Path(__file__).with_name("walker.urdf").read_text()
TOE = '<sphere radius="0.02"/>'
JOINED = '<link name="{0}"/><joint name="held" type="{1}"><parent link="{0}"/><child link="base"/></joint></robot>'


@pytest.fixture
def load(tmp_path):
    def load(*changes, **options):
        text = WALKER
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new, 1)
        (path := tmp_path / "walker-main/urdf/walker.urdf").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return Rig.load(path, **options)

    return load


def save_box(path, sides=(0.1, 0.2, 0.3), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.creation.box(sides).export(path, **options)


def sides(geom):
    return np.ptp(in_body(geom), axis=0)


def lowest(rig):
    model = compiled(rig)
    data = forward(model, rig.home)
    return min(
        mujoco.mj_geomDistance(model, data, 0, geom, 10, None)
        for geom in range(1, model.ngeom)
        if model.geom_contype[geom]
    )


def test_a_robot_floats_on_a_floor_with_a_motor_for_each_joint(load):
    rig = load()
    assert rig.floating and rig.body_names == ["base", "thigh", "shin", "foot"] and rig.mass == pytest.approx(5.6)
    assert (rig.qpos0[2], lowest(rig)) == pytest.approx((0.47, 0))
    assert [(own.joint, own.gear[0], own.ctrlrange) for own in rig.actuators] == [
        ("hip", 1, (-20, 20)),
        ("knee", 1, (-12, 12)),
    ]
    hip, knee = rig.joints[1:]
    assert (hip.range, hip.damping, hip.frictionloss, knee.range) == ((-1, 1), 0.1, 0.2, UNLIMITED)
    assert [(geom.kind, geom.size) for geom in rig.geoms] == [
        *[("plane", ()), ("box", (0.2, 0.1, 0.05)), ("cylinder", (0.03, 0.1)), ("sphere", (0.02,))]
    ]
    assert (rig.visuals[0].geom.rgba, rig.visuals[0].triangles(), rig.geoms[1].group) == ((0.9, 0.2, 0.1, 1), None, 3)
    assert_written_faithfully(rig)


@pytest.mark.parametrize("fixed_base", [None, False, True])
@pytest.mark.parametrize(("link", "joint"), [("", ""), ("world", "floating"), ("odom", "floating"), ("world", "fixed")])
def test_the_base_is_held_as_asked_or_else_as_the_file_says(load, link, joint, fixed_base):
    rig = load("</robot>", JOINED.format(link, joint) if link else "</robot>", fixed_base=fixed_base)
    floats = joint != "fixed" if fixed_base is None else not fixed_base
    assert (rig.floating, rig.nv, rig.nu, rig.body_names[0]) == (floats, 2 + 6 * floats, 2, "base")
    assert lowest(rig) == pytest.approx(0)


def test_a_joint_that_mimics_another_is_coupled_and_has_no_motor(load):
    rig = load('<limit effort="12"', '<mimic joint="hip" multiplier="-2" offset="0.1"/><limit effort="12"')
    (mimic,) = rig.equalities
    assert mimic == Coupling(mimic.name, "knee", "hip", (0.1, -2, 0, 0, 0))
    assert [own.joint for own in rig.actuators] == ["hip"] and rig.home[-1] == 0.1


def test_home_is_within_the_limits_and_on_the_floor(load):
    rig = load('lower="-1"', 'lower="0.5"')
    assert (*rig.home[[2, 7]], lowest(rig)) == pytest.approx((0.07 + 0.4 * math.cos(0.5), 0.5, 0))


def test_limits_that_say_nothing_are_no_limits(load):
    rig = load('lower="-1" upper="1" effort="20"', 'lower="-1e16" upper="1e16" effort="0"')
    assert rig.joints[1].range == rig.joints[1].forcerange == rig.actuators[0].ctrlrange == UNLIMITED


@pytest.mark.parametrize(
    ("name", "block"),
    [
        ("package://walker_description/meshes/toe.stl", ""),
        ("package://walker-main/meshes/toe.stl", ""),
        ("package:///walker-main/meshes/toe.stl", 'meshdir="../meshes"'),
        ("../meshes/toe.stl", ""),
        ("..\\meshes\\toe.stl", ""),
        ("../meshes/toe.stl", 'meshdir="../meshes" discardvisual="false"'),
        ("meshes/toe.stl", 'meshdir="meshes"'),
        ("toe.stl", 'meshdir="../meshes"'),
        ("C:/Users/maker/toe.stl", 'meshdir="../meshes" strippath="true"'),
        ("file://{}/walker-main/meshes/toe.stl", ""),
    ],
)
def test_a_meshs_path_is_resolved(load, tmp_path, name, block):
    save_box(tmp_path / "walker-main/meshes/toe.stl")
    mesh = f'<mesh filename="{name.format(tmp_path)}" scale="1 1 2"/>'
    rig = load(TOE, mesh, "<link", f'<mujoco><compiler {block}/><option timestep="0.001"/></mujoco><link')
    assert (*sides(rig.geoms[-1]), lowest(rig), rig.dt) == pytest.approx((0.1, 0.2, 0.6, 0, 0.001), abs=1e-6)


def test_a_package_is_found_on_ross_path(load, tmp_path, monkeypatch):
    save_box(tmp_path / "install/share/feet/toe.stl")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    assert load(TOE, '<mesh filename="package://feet/toe.stl"/>').geoms[-1].kind == "mesh"


@pytest.mark.parametrize(
    ("suffix", "kind"), [("STL", "stl_ascii"), ("obj", "obj"), ("dae", "dae"), ("glb", "glb"), ("ply", "ply")]
)
def test_a_collision_mesh_of_any_usual_format_is_kept(load, tmp_path, capfd, suffix, kind):
    save_box(tmp_path / f"walker-main/urdf/toe.{suffix}", file_type=kind)
    assert sides(load(TOE, f'<mesh filename="toe.{suffix}"/>').geoms[-1]) == pytest.approx((0.1, 0.2, 0.3), abs=1e-6)
    assert capfd.readouterr() == ("", "")


def test_colladas_unit_and_nodes_count(load, tmp_path):
    save_box(path := tmp_path / "walker-main/urdf/toe.dae", (100, 200, 300))
    text = path.read_text().replace("<up_axis>", '<unit name="mm" meter="0.001"/><up_axis>')
    path.write_text(text.replace("<instance_geometry", "<rotate>0 0 1 90</rotate><instance_geometry"))
    assert sides(load(TOE, '<mesh filename="toe.dae"/>').geoms[-1]) == pytest.approx((0.2, 0.1, 0.3), abs=1e-6)


@pytest.mark.parametrize(("corner", "index"), [(1, 9), (1e30, 3), (math.nan, 3)])
def test_a_damaged_mesh_is_refused_in_silence(load, tmp_path, capfd, corner, index):
    header = "ply\nformat ascii 1.0\nelement vertex 4\n" + "".join(f"property float {axis}\n" for axis in "xyz")
    header += "element face 2\nproperty list uchar int vertex_indices\nend_header\n"
    (tmp_path / "toe.ply").write_text(f"{header}0 0 0\n1 0 0\n0 1 0\n0 0 {corner}\n3 0 1 2\n3 0 1 {index}\n")
    with pytest.raises(ValueError, match=r"toe\.ply"):
        load(TOE, '<mesh filename="../../toe.ply"/>')
    assert capfd.readouterr() == ("", "")


def test_meshes_of_one_name_in_two_folders_stay_apart(load, tmp_path):
    for side, folder in enumerate(("left", "right"), 1):
        save_box(tmp_path / f"walker-main/urdf/{folder}/part.stl", (side, 1, 1))
    rig = load(
        '<box size="0.4 0.2 0.1"/>', '<mesh filename="left/part.stl"/>', TOE, '<mesh filename="right/part.stl"/>'
    )
    assert [sides(geom)[0] for geom in rig.geoms if geom.kind == "mesh"] == pytest.approx([1, 2])


def test_a_welded_links_placeholder_inertia_is_mended_with_a_note(load):
    rig = load('izz="1e-5" ixy="0" ixz="0" iyz="0"', 'izz="1e-5" ixy="1e-5" ixz="1e-5" iyz="1e-5"')
    assert len(rig.notes) == 1 and "'foot'" in rig.notes[0] and not load().notes
    assert max(rig.bodies[-1].inertial.moments) == pytest.approx(3e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ((TOE, '<mesh filename="package://feet/gone.stl"/>'), r"gone\.stl.*'toe' collides"),
        ((TOE, '<mesh filename="walker.urdf"/>'), r"walker\.urdf cannot be read"),
        ((TOE, TOE * 2), "'foot' has 2 shapes"),
        ((TOE, "<cone/>"), "geometry.*line 37"),
        ((TOE, '<sphere radius="${toe}"/>'), "xacro"),
        (("</robot>", '<link name="stray"/></robot>'), "has 2.*'base', 'stray'"),
        (('<child link="foot"/>', '<child link="foot"/><mimic joint="elbow"/>', '"fixed"', '"continuous"'), "elbow"),
        (('izz="0.001"', 'izz="0.1"'), r"A \+ B >= C.*thigh"),
        (('izz="1e-5"', 'izz="1"'), r"A \+ B >= C.*foot"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(load, changes, message):
    with pytest.raises(ValueError, match=rf"^walker\.urdf: .*{message}"):
        load(*changes)


def test_every_published_urdf_keeps_its_collision_shapes_and_its_mass(shared):
    paths = sorted((shared / "robots").glob("urdf_*/**/*.urdf"))
    assert paths
    for path in paths:
        rig, root = Rig.load(path), ET.parse(path)
        assert sum(geom.contype for geom in rig.geoms[1:]) == len(root.findall("link/collision"))
        for body in rig.bodies:
            stated = root.find(f"link[@name='{body.name}']/inertial/mass")
            if stated is not None:
                assert body.inertial.mass == float(stated.get("value"))
            elif body.inertial.mass:
                assert any(repr(body.name) in note for note in rig.notes)
        assert rig.floating and rig.nu == rig.nv - 6 and lowest(rig) == pytest.approx(0, abs=1e-6)
        assert_written_faithfully(rig)
