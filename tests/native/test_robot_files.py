"""What real robots' files hold, read as MuJoCo means it. MuJoCo judges, by stepping what we write of it."""

import copy
import math
import pickle
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pytest

from surefoot.native import Rig
from surefoot.native.model.actuation import peak_force
from surefoot.native.model.parts import Connect, Coupling, Option, Pair, Softness
from surefoot.native.model.sensors import KINDS, Sensor

from .peers import assert_written_faithfully
from .rigs import PLANE, make_rig, mjcf

pytestmark = pytest.mark.unsanitized

WALKER = Path(__file__).with_name("walker.xml").read_text()
ARM = '<body name="arm"><joint name="j"/><geom size="0.1"/></body>'


def edited(*changes):
    text = WALKER
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def test_the_walker_has_the_values_that_its_file_states():
    rig = Rig.from_mjcf(WALKER)
    geoms, (_, hip, knee, _) = {geom.name: geom for geom in rig.geoms}, rig.joints
    assert (rig.contact_model, rig.integrator, rig.magnetic) == ("soft", "implicitfast", (0.1, 0.2, -0.4))
    assert rig.option == Option("elliptic", 10, eulerdamp=False)
    assert [(geom.name, geom.kind) for geom in rig.terrain] == [
        *[("hills", "hfield"), ("step", "box"), ("post", "cylinder"), ("rock", "mesh")]
    ]
    assert geoms["post"].pos == pytest.approx((0.3 - 0.3 * math.sin(0.3), 0.3 * math.cos(0.3), 0.1))
    assert (4 * geoms["hills"].field.heights).tolist() == [[0, 0, 1, 2], [1, 4, 2, 0], [0, 1, 2, 3]]
    assert (geoms["foot"].condim, geoms["foot"].spin_friction, geoms["foot"].roll_friction) == (6, 0.02, 0.01)
    assert (geoms["belly"].rgba, geoms["rod"].group, rig.bodies[0].gravcomp) == ((0.9, 0.2, 0.1, 1), 3, 0.3)
    assert (hip.forcerange, knee.frictionloss, knee.friction_softness.solref) == ((-4, 3), 0.2, (0.03, 0.9))
    assert (hip.damping, hip.armature) == pytest.approx((0.1 + 4 * 0.05, 0.01 + 4 * 0.002))
    assert rig.pairs[0] == Pair("floor", "rod", 4, (0.5, 0.6, 0.01, 0.002, 0.003), Softness((0.01, 0.8)), "scrape")
    assert rig.equalities == (
        Connect("loop", "rod", "shin", (0.27, 0, -0.29), (-0.02, 0, -0.1), Softness((0.05, 1))),
        Coupling("gears", "knee", "hip", (0.1, -2, 0.3, 0, 0)),
    )
    assert pickle.loads(pickle.dumps(rig)) == rig


FLAGS = "constraint equality frictionloss limit contact spring damper gravity clampctrl filterparent actuation refsafe"
FLAGS += " multiccd warmstart midphase island autoreset sensor"


@pytest.mark.parametrize(
    "changes",
    [
        (),
        *(("<flag", f'<flag {flag}="disable"') for flag in FLAGS.split()),
        *(("<flag", f'<flag {flag}="enable"') for flag in ("energy", "fwdinv", "sleep", "primalnoslip")),
        ("<flag", '<flag spring="disable" damper="disable"'),
        *(('"implicitfast"', f'"{integrator}"', ' eulerdamp="disable"', "") for integrator in ("Euler", "RK4")),
        ('cone="elliptic"', 'fricmix="geometric" solmix="series"'),
        ('cone="elliptic"', 'fricmix="min"', 'margin="0.01"', 'solreffriction="0.1 1"'),
        *(("<option", f'<option actuatorgroupdisable="{groups}"') for groups in ("0", "2 5")),
        ('<connect name="loop" site1="tip" site2="heel"', '<connect body1="rod" body2="shin" anchor="0.2 0 -0.2"'),
        ('<connect name="loop" site1="tip" site2="heel"', '<connect body1="rod" anchor="0.2 0 -0.2"'),
        ('site1="tip" site2="heel"', 'site1="hook" site2="heel"'),
        (' joint2="hip"', ""),
        ("<exclude", '<exclude body1="stairs" body2="rod"/><pair geom1="step" geom2="floor"/><exclude'),
        ('<motor name="knee" joint=', '<motor name="knee" nsample="3" jointinparent='),
        ('<motor name="knee"', '<general name="knee" gaintype="affine" gainprm="2" actearly="true"'),
        ('<joint name="knee"', '<joint name="knee" actuatorgravcomp="true" springdamper="0.1 1"'),
        ('name="belly"', 'name="belly" shellinertia="true" solmix="3"'),
        ('density="1.2"', "", 'name="belly"', 'name="belly" fluidshape="ellipsoid"'),
        ('<geom name="floor"', '<geom type="plane" size="1 1 1" contype="0" conaffinity="0"/><geom name="floor"'),
        (
            '<geom name="floor"',
            '<replicate count="3" offset="0.1 0 0"><geom size=".08"/></replicate><geom name="floor"',
        ),
        ("<compiler", '<size nkey="9" memory="8M"/><compiler settotalmass="30" alignfree="true"'),
    ],
    ids=lambda changes: changes[-1][-45:] if changes else "",
)
def test_mujoco_steps_what_we_write_as_it_steps_the_original(changes):
    rig, model = Rig.from_mjcf(text := edited(*changes)), mujoco.MjModel.from_xml_string(text)
    assert_written_faithfully(rig, model, 1e-6)  # a sensor on a mesh's frame, which is in single precision
    assert sorted(Rig.from_mujoco(model).keyframes) == sorted(rig.keyframes)


def test_a_model_that_a_program_has_edited_is_read_as_it_is_now():
    model = mujoco.MjModel.from_xml_string(WALKER)
    model.body("shin").mass *= 2
    model.qpos0[2], model.geom("floor").friction[0], model.opt.timestep = 0.7, 0.3, 0.001
    model.hfield_data[:] = np.linspace(-0.5, 1.5, 12)
    model.geom("hills").pos[0] = 0.1
    mujoco.mj_setConst(model, mujoco.MjData(model))
    rig = Rig.from_mujoco(copy.copy(model))
    assert (rig.qpos0[2], rig.ground.friction, rig.dt, rig.bodies[2].inertial.mass) == (
        *(0.7, 0.3, 0.001, model.body("shin").mass[0]),
    )
    hills = rig.terrain[0]
    heights = hills.pos[2] + hills.size[2] * hills.field.heights.ravel()
    assert heights == pytest.approx(0.1 * model.hfield_data, abs=1e-7)


def test_keyframes_have_their_speeds_and_controls_and_home_is_the_first_pose():
    rig = Rig.from_mjcf(WALKER)
    push, crouch = rig.keyframe("push"), rig.keyframe("crouch")
    assert (push.ctrl.tolist(), push.activations.tolist()) == ([0.1, 0.2, 0.3], [0, 0, 0.4])
    assert np.array_equal(push.qpos, rig.qpos0) and np.array_equal(crouch.qpos, rig.home) and rig.home[2] == 0.45
    assert (crouch.qvel[0], push.qvel.tolist(), crouch.ctrl.tolist()) == (1, [0] * rig.nv, [0] * 3)
    with pytest.raises(ValueError, match="'sit', but must be 'crouch' or 'push'"):
        rig.keyframe("sit")


def test_sensors_name_the_rigs_parts_or_say_why_they_cannot():
    rig = Rig.from_mjcf(WALKER)
    sensors = {sensor.name: sensor for sensor in rig.sensors}
    assert sensors["acceleration"] == Sensor("acceleration", "accelerometer", 3, ("site", "imu"), cutoff=5000)
    assert (sensors["eye"].object, sensors["torque"].kind) == (("site", "camera:eye"), "jointactuatorfrc")
    assert (sensors["footfall"].object, sensors["footfall"].data) == (("xbody", "thigh"), ["found", "force"])
    assert (sensors["stumble"].object, sensors["stumble"].size) == (("geom", "step"), 4)
    assert {own.name: own.kind for own in rig.sensors if own.unreadable} == {"stretch": "tendonpos", "late": "jointpos"}


def test_every_kind_of_sensor_is_kept_and_written():
    needs = {"site": 'site="imu"', "joint": 'joint="hip"', "actuator": 'actuator="hip"', "body": 'body="shin"', "-": ""}
    special = {"distance": 'body1="shin" geom2="step" cutoff="1"', "contact": 'site="sole" data="found pos"'}
    special |= {"normal": special["distance"], "fromto": 'site1="imu" geom2="step" cutoff="1"'}
    special |= {
        "ballquat": 'joint="rod"',
        "ballangvel": 'joint="rod"',
        "rangefinder": 'site="origin" data="dir origin"',
    }
    special |= {"insidesite": 'site="sole" objtype="geom" objname="foot" enclosed="true"'}
    special |= {kind: 'objtype="body" objname="shin"' for kind in KINDS if kind.startswith("frame")}
    others = {"user": 'dim="2"', "camprojection": 'site="imu" camera="eye"', "tendonvel": 'tendon="stretch"'}
    own = {kind: special[kind] if kind in special else needs[min(types)] for kind, (_, types, _) in KINDS.items()}
    del own["e_potential"]  # which counts the static bodies, as a constant
    added = "".join(f"<{kind} {attributes}/>" for kind, attributes in (own | others).items())
    text = edited("<sensor>", f"<sensor>{added}", 'name="eye"', 'name="eye" resolution="64 48"')
    rig = Rig.from_mjcf(text)
    assert [(sensor.kind, bool(sensor.unreadable)) for sensor in rig.sensors[: len(own | others)]] == [
        (kind, kind in others) for kind in own | others
    ]
    assert_written_faithfully(rig, mujoco.MjModel.from_xml_string(text), 1e-6)


def test_the_one_static_body_that_holds_all_the_terrain_is_the_world_to_a_sensor():
    terrain = f'<body name="terrain">{PLANE}<geom size="1" pos="5 0 0"/></body>'
    rig = make_rig(terrain + ARM, '<sensor><contact body1="arm" body2="terrain"/></sensor>')
    assert rig.sensors[0].reference == ("body", "world")


def test_a_plugins_sensor_is_kept_without_running_the_plugin():
    plugin = 'plugin="no.such.plugin"'
    rig = make_rig(ARM, f'<extension><plugin {plugin}/></extension><sensor><plugin name="skin" {plugin}/></sensor>')
    assert (rig.sensors[0].name, rig.sensors[0].kind, rig.sensors[0].unreadable) == (
        "skin",
        "plugin",
        "no plugin is run",
    )


def test_a_changed_rig_drops_what_was_declared_for_its_old_parts():
    rig = Rig.from_mjcf(WALKER)
    limp = rig.replace(actuators=())
    assert limp.keyframe("push").ctrl.size == 0 and limp.keyframe("crouch").qvel[0] == 1
    assert "no actuator 'hip'" in limp.sensors[7].unreadable and limp.sensors[:7] == rig.sensors[:7]
    stronger = rig.replace(actuators=tuple(replace(own, gain=2 * own.gain) for own in rig.actuators))
    assert stronger.key_ctrl == rig.key_ctrl and rig.replace(keyframes=()).key_ctrl == ()
    assert_written_faithfully(limp)


def test_a_joints_force_range_bounds_its_actuators():
    body = '<body><joint name="j" actuatorfrcrange="-6 6"/><geom size="1"/></body>'
    rig = make_rig(body, '<actuator><position joint="j" kp="50" gear="2"/></actuator>')
    assert peak_force(rig.actuators[0], rig.joints[0]) == 3
    assert rig.with_actuators("torque").actuators[0].gear[0] == 6
    assert rig.with_actuators("torque").with_actuators("pd").actuators[0].forcerange == (-6, 6)


def test_many_static_shapes_are_terrain_in_their_order():
    boxes = "".join(f'<geom type="box" size="0.1 0.2 0.3" pos="{x} 0.1 0" euler="0 0 {x}"/>' for x in range(2500))
    rig = Rig.from_mjcf(mjcf(boxes + PLANE + ARM))
    assert rig == Rig.from_mujoco(mujoco.MjModel.from_xml_string(mjcf(boxes + PLANE + ARM))).replace(name="rig")
    assert [geom.pos[0] for geom in rig.terrain] == list(range(2500))
    assert_written_faithfully(rig)


def test_a_model_attaches_another_from_its_own_folder(tmp_path):
    (tmp_path / "robot").mkdir()
    (tmp_path / "robot/walker.xml").write_text(mjcf(ARM.replace("<geom", '<include file="hand.xml"/><geom')))
    (tmp_path / "robot/hand.xml").write_text('<mujoco><geom name="hand" size="0.2"/></mujoco>')
    asset = '<asset><model name="robot" file="robot/walker.xml"/></asset>'
    attach = '<frame pos="0 0 1"><attach model="robot" body="arm" prefix="left/"/></frame>'
    (path := tmp_path / "scene.xml").write_text(f"<mujoco>{asset}<worldbody>{attach}</worldbody></mujoco>")
    rig = Rig.load(path)
    assert (rig.body_names, rig.geoms[0].name, rig.qpos0.size, rig.bodies[0].pos) == (
        ["left/arm"],
        "left/hand",
        1,
        (0, 0, 1),
    )


def with_only_physical_meshes(path):
    """MuJoCo's own model of a published file, some of whose decorative meshes and textures are absent."""
    spec = mujoco.MjSpec.from_file(str(path))
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    for geom in spec.geoms:
        weighs = not geom.parent.explicitinertial and (geom.density if np.isnan(geom.mass) else geom.mass)
        if geom.meshname and not (geom.contype or geom.conaffinity or weighs or geom.name in paired):
            spec.delete(geom)
    used = {geom.meshname for geom in spec.geoms}
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for asset in [*spec.textures, *(mesh for mesh in spec.meshes if mesh.name not in used)]:
        spec.delete(asset)
    return spec.compile()


def test_every_published_scene_loads_and_is_written_faithfully(shared):
    paths = sorted((shared / "robots").glob("*/scene*.xml"))
    paths += [path for path in (shared / "robots").glob("*/*.xml") if not any(path.parent.glob("scene*"))]
    assert len(paths) > 20
    for path in paths:
        rig = Rig.load(path)
        assert not any(sensor.unreadable for sensor in rig.sensors), path
        assert max(rig.hull_errors.values(), default=0) < 0.007, path
        has_hulls = any(geom.kind == "mesh" for geom in rig.geoms)  # which the tests of meshes judge
        assert_written_faithfully(rig, None if has_hulls else with_only_physical_meshes(path), 1e-6)
