"""A model that is wrong, too large or beyond the solver gets one line that names the cause, and leaves no trace."""

import math
import struct
from dataclasses import replace

import mujoco
import pytest

from surefoot.native import Rig, Simulator
from surefoot.native.model.parts import Connect, Coupling, Geom, HeightField, Option, Pair, Site, Softness
from surefoot.native.model.sensors import Sensor

from .rigs import chain, idle, mjcf
from .test_robot_files import ARM, WALKER, edited

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def refusal(tmp_path, monkeypatch, capfd):
    """The message for a file with this content."""

    def refusal(content):
        monkeypatch.chdir(tmp_path)
        (path := tmp_path / "model.xml").write_bytes(content.encode() if isinstance(content, str) else content)
        files, _ = set(tmp_path.iterdir()), capfd.readouterr()
        with pytest.raises(ValueError, match=r"^model\.xml: [^\n]*\Z") as error:
            Rig.load(path)
        assert capfd.readouterr() == ("", "") and set(tmp_path.iterdir()) == files
        return error

    return refusal


SIZE = 'size="1 1 1 1"'
KNEE, MOTOR, TENDON = '<joint name="knee"', '<motor name="knee"', '<fixed name="stretch"'
SPATIAL = '<tendon><spatial name="cord" range="0 1"><site site="tip"/><site site="imu"/></spatial>'
CLOTH = '<flexcomp name="cloth" type="grid" count="3 3 1" dim="2" rigid="true"></flexcomp>'


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        *(('"implicitfast"', f'"{own}"', f'"{own}".*integrator="implicitfast"') for own in ("implicit", "discrete")),
        ("<option", '<option noslip_iterations="2"', "noslip_iterations"),
        *(("<flag", f'<flag {flag}="enable"', flag) for flag in ("override", "diagexact", "speculative")),
        ("</worldbody>", '<body name="ball"><freejoint/><geom size="1"/></body></worldbody>', "'ball' is a second"),
        ("</worldbody>", f"{CLOTH}</worldbody>", "'cloth' is a soft body"),
        ("<site", '<geom name="wall" type="plane" size="1 1 1"/><site', "'wall' is a second plane"),
        ('name="belly"', 'name="belly" surfacevel="1 0 0 0 0 0"', "'belly'.*surfacevel"),
        ('name="belly"', 'name="belly" adhesion="1"', "'belly'.*adhesion"),
        ('name="belly"', 'name="belly" fluidshape="ellipsoid"', "'belly'.*fluidshape"),
        ('name="scrape"', 'name="scrape" adhesion="1"', "'scrape'.*adhesion"),
        ('name="scrape"', 'name="scrape" solreffriction="0.1 1"', "'scrape'.*solreffriction"),
        ("<exclude", '<exclude body1="stairs" body2="foot"/><exclude', "'stairs'.*contype"),
        (' active="false"', "", "'hanger' is a weld"),
        ("<weld", '<tendon name="tie" tendon1="stretch"/><weld', "'tie' is a tendon"),
        (KNEE, f'{KNEE} stiffness="1 2"', "'knee'.*polynomial stiffness"),
        (KNEE, f'{KNEE} damping="1 0 2"', "'knee'.*polynomial damping"),
        (KNEE, f'{KNEE} springyield="1"', "'knee'.*springyield"),
        ('<joint name="hip"', '<joint name="hip" actuatorgravcomp="true"', "'hip'.*actuatorgravcomp"),
        ('<freejoint name="root"/>', '<joint name="root" type="free"/>', "'root' is free and has stiffness"),
        *(
            (TENDON, f'{TENDON} {own}="1"', f"'stretch'.*{own}")
            for own in ("stiffness", "damping", "frictionloss", "armature")
        ),
        ("<tendon>", SPATIAL, "'cord' acts.*range"),
        (f'{MOTOR} joint="knee"', f'{MOTOR} tendon="stretch"', "'knee'.*tendon"),
        (f'{MOTOR} joint="knee"', f'{MOTOR} site="imu"', "'knee'.*site"),
        (f'{MOTOR} joint="knee"', f'{MOTOR} joint="root"', "'knee' drives a free joint"),
        (f'{MOTOR} joint="knee"', f'{MOTOR} jointinparent="rod"', "'knee'.*jointinparent"),
        (MOTOR, f'{MOTOR} delay="0.01" nsample="8"', "'knee'.*delay"),
        (MOTOR, f'{MOTOR} damping="0 1"', "'knee'.*polynomial damping"),
        (MOTOR, '<general name="knee" gaintype="affine" gainprm="1 2"', "'knee'.*affine gain"),
        ('dyntype="filterexact"', 'dyntype="integrator"', "'rod'.*integrator"),
        ('dyntype="filterexact"', 'dyntype="filter" actearly="true"', "'rod'.*actearly"),
        ("</actuator>", '<muscle name="calf" joint="hip" lengthrange="0 1"/></actuator>', "'calf'.*muscle"),
        ("</actuator>", '<adhesion name="cup" body="foot" ctrlrange="0 1"/></actuator>', "'cup'.*body"),
        ("</actuator>", '<pid name="servo" joint="hip" kp="1" ki="1"/></actuator>', "'servo'.*pid"),
    ],
    ids=lambda text: text[-30:],
)
def test_physics_that_we_lack_is_refused_by_name(refusal, old, new, named):
    text = edited(old, new).partition("<keyframe>")[0] + "</mujoco>"
    refusal(text).match(named)
    with pytest.raises(ValueError, match=r"not supported|a rig is one tree|only one plane"):
        Rig.from_mujoco(mujoco.MjModel.from_xml_string(text))


def test_another_integrator_or_contact_model_may_stand_in_for_one_that_we_lack():
    text = edited('"implicitfast"', '"implicit" noslip_iterations="2"')
    assert Rig.from_mjcf(text, integrator="implicitfast", contact_model="rigid") == Rig.from_mjcf(WALKER).replace(
        contact_model="rigid"
    )


def test_a_model_edited_past_what_mjcf_can_say_is_refused():
    model = mujoco.MjModel.from_xml_string(WALKER)
    model.dof_damping[-1] = 3
    with pytest.raises(ValueError, match=r"'rod'.*dof_damping"):
        Rig.from_mujoco(model)
    with pytest.raises(ValueError, match=r"MjSpec.*MjModel"):
        Rig.from_mujoco(mujoco.MjSpec())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "well-formed"),
        (bytes(range(256)), "well-formed"),
        (edited("</mujoco>", ""), "well-formed"),
        ("<sdf/>", "<sdf>"),
        ("<mujoco/>", "no body"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><mujoco/>', "DOCTYPE"),
        (edited('"ellipsoid"', '"Ellipsoid"'), "invalid keyword: 'Ellipsoid'; Element 'geom', line 31"),
        (edited("<option", '<option gravty="0"'), "gravty.*line 4"),
        (edited(KNEE, '<joint name="hip"'), "repeated name 'hip'"),
        (edited('joint="hip" kp', 'joint="hop" kp'), "hop"),
        (edited('size="0.2 0.1 0.06"', 'size="0.2"'), "positive.*'belly', line 31"),
        (edited('pos="0.15 0 -0.05"', 'pos="0,15 0 0"'), "'pos'.*line 33"),
        (edited('pos="0.15 0 -0.05"', 'pos="nan 0 0"'), "finite|MuJoCo refuses"),
        (edited("<freejoint", '<plugin plugin="mujoco.elasticity.cable"/><freejoint'), "plugin 'mujoco.elasticity"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and len(value) < 100 else "",
)
def test_a_file_that_is_no_model_is_refused_with_the_reason(refusal, content, message):
    refusal(content).match(message)


def test_a_mistake_in_an_included_file_is_located_there(refusal, tmp_path):
    (tmp_path / "arm.xml").write_text('<!-- one\ntwo -->\n<mujoco>\n<body><geom sise="1"/></body></mujoco>')
    refusal(mjcf('<include file="arm.xml"/>')).match(r"sise.*line 4 of arm\.xml")


def test_mujocos_warnings_are_not_printed_and_its_handler_is_put_back(tmp_path, monkeypatch, capfd, recwarn):
    monkeypatch.chdir(tmp_path)
    before = mujoco.get_mju_user_warning()
    assert Rig.from_mjcf(mjcf(ARM, '<compiler settotalmass="3"/>')).mass == 3  # which it calls deprecated
    assert capfd.readouterr() == ("", "") and not any(tmp_path.iterdir()) and not recwarn
    assert mujoco.get_mju_user_warning() is before


def test_what_only_reserves_memory_or_is_drawn_is_never_made():
    rest = '<size memory="900G" nkey="1000000000" nuserdata="2000000000"/><custom><numeric name="n" size="2000000000"/>'
    rest += '</custom><asset><texture name="t" type="2d" builtin="flat" width="99999" height="99999"/></asset>'
    rest += '<compiler><lengthrange mode="all" inttotal="1e9"/></compiler><actuator><motor joint="j"/></actuator>'
    assert Rig.from_mjcf(mjcf(ARM, rest)).nu == 1


def test_a_chain_deeper_than_mujocos_parser_goes_loads_saves_and_steps():
    rig = Rig.from_mjcf(chain(520))
    assert Rig.from_mjcf(rig.to_mjcf()) == rig
    sim = Simulator(rig, 1, precision="float64")
    sim.step(idle(sim))
    assert not sim.diverged.any()


def copies(count, inner):
    return f'<replicate count="{count}">{inner}</replicate>'


def doubling(times):
    twice = '<attach body="b{0}" prefix="l{0}"/><attach body="b{0}" prefix="r{0}"/>'
    return '<body name="b0"/>' + "".join(f'<body name="b{i + 1}">{twice.format(i)}</body>' for i in range(times))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: chain(1025), "1025 body elements, but at most 1024"),
        (lambda: mjcf("<frame>" * 200_000 + "</frame>" * 200_000), "nested too deep"),
        (lambda: mjcf("<site/>" * 600_000), "elements, but at most"),
        (lambda: mjcf(copies(10**9, "<site/>")), "1,000,000,000 copies"),
        (lambda: mjcf(copies(1000, copies(1000, copies(1000, '<geom size="1"/>')))), "1000000 geom elements"),
        (lambda: mjcf(copies(1000, '<body><freejoint/><geom size="1"/></body>')), "6000 degrees of freedom"),
        (
            lambda: mjcf(copies(999, '<site name="s"/>'), "<sensor>" + '<gyro site="s"/>' * 999 + "</sensor>"),
            "copies of",
        ),
        (lambda: mjcf(doubling(40)), "elements, but at most"),
        (lambda: mjcf(ARM, '<asset><model name="again" file="model.xml"/></asset>'), "128 files"),
        (lambda: mjcf(ARM + '<composite type="cable" count="999999 1 1"/>'), "composite"),
        (
            lambda: mjcf(ARM, '<asset><hfield name="h" nrow="40000" ncol="40000" size="1 1 1 1"/></asset>'),
            "1,600,000,000",
        ),
        (lambda: mjcf(ARM, '<asset><mesh name="m" builtin="supersphere" params="9999 1 1"/></asset>'), "params"),
        (lambda: mjcf(ARM, '<sensor><contact num="2000000000"/></sensor>'), "num"),
    ],
)
def test_a_model_past_a_limit_is_refused_before_it_is_compiled(refusal, monkeypatch, make, message):
    monkeypatch.delattr(mujoco, "MjSpec")
    refusal(make()).match(message)


@pytest.mark.parametrize(
    ("kind", "name", "header", "size", "message"),
    [
        ("mesh", "big.stl", b"", 65 << 20, "big.stl is past the limit of 64 MiB"),
        ("hfield", "big.png", b"\x89PNG" + bytes(12) + struct.pack(">II", 30_000, 30_000), 99, "900,000,000 points"),
        ("hfield", "big.bin", struct.pack("<II", 30_000, 30_000), 99, "900,000,000 points"),
    ],
    ids=["stl", "png", "bin"],
)
def test_an_asset_past_a_limit_is_refused_unread(refusal, tmp_path, kind, name, header, size, message):
    with (tmp_path / name).open("wb") as file:
        file.write(header)
        file.truncate(size)
    asset = f'<asset><{kind} file="{name}" {"" if kind == "mesh" else SIZE}/></asset>'
    refusal(mjcf(f'{ARM}<geom type="{kind}" {kind}="big"/>', asset)).match(message)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (path := tmp_path / "big.xml").open("wb") as file:
        file.truncate(129 << 20)
    with pytest.raises(ValueError, match="128 MiB"):
        Rig.load(path)


def test_too_many_pairs_of_geoms_are_refused():
    with pytest.raises(ValueError, match="pairs of geoms"):
        Simulator(Rig.from_mjcf(mjcf("<body>" + '<body><joint/><geom size="1"/></body>' * 600 + "</body>")), 1)


def changed_body(rig, **changes):
    return rig.replace(bodies=(rig.bodies[0], replace(rig.bodies[1], **changes), *rig.bodies[2:]))


def with_field(rig, field):
    return rig.replace(terrain=(Geom("hills", "hfield", (1, 1, 1, 1), field=field),))


def changed_joint(rig, **changes):
    return changed_body(rig, joints=(replace(rig.bodies[1].joints[0], **changes),))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rig: rig.replace(bodies=()), "no body"),
        (lambda rig: rig.replace(gravity=(0, 0, math.nan)), "gravity"),
        (lambda rig: rig.replace(excludes=(("pelvis", "wing"),)), "wing"),
        (lambda rig: rig.replace(keyframes=(("sit", (0.0,)),)), "sit"),
        (lambda rig: rig.with_actuators("steam"), "steam"),
        (lambda rig: changed_body(rig, parent=5), "depth-first"),
        (lambda rig: changed_body(rig, pos=(math.inf, 0, 0)), "loin.*not finite"),
        (lambda rig: changed_body(rig, quat=(2, 0, 0, 0)), "loin.*length"),
        (lambda rig: changed_body(rig, geoms=(Geom("wall", "plane", ()),)), "plane, but a body's geom"),
        (lambda rig: changed_joint(rig, kind="screw"), "screw"),
        (lambda rig: changed_joint(rig, kind="hinge", range=(0, math.inf)), "loin.*not finite"),
        (lambda rig: rig.replace(integrator="Verlet"), "'Verlet', but must be 'Euler'"),
        (lambda rig: rig.replace(option=Option(cone="round")), "cone is 'round'"),
        (lambda rig: rig.replace(option=Option(impratio=0)), "impratio"),
        (lambda rig: rig.replace(magnetic=(0, 1)), "three numbers"),
        (lambda rig: rig.replace(key_ctrl=(("sit", (0.0,)),)), "sit"),
        (lambda rig: changed_body(rig, gravcomp=math.nan), "loin.*not finite"),
        (lambda rig: changed_body(rig, sites=(Site("imu", "box"),)), "'imu'.*3 positive"),
        (lambda rig: changed_joint(rig, frictionloss=-1), "loin.*frictionloss"),
        (lambda rig: changed_joint(rig, forcerange=(-1, 1)), "loin.*no hinge"),
        (lambda rig: changed_joint(rig, friction_softness=Softness(solimp=(0.9,))), "five in solimp"),
        (lambda rig: rig.replace(terrain=(replace(rig.ground, name="wall"),)), "'wall'.*terrain must be"),
        (lambda rig: rig.replace(terrain=(Geom("ground", "sphere", (1,)),)), "More than one geom"),
        (lambda rig: rig.replace(terrain=(Geom("ball", "sphere", (1,), condim=2),)), "'ball' has condim 2"),
        (lambda rig: rig.replace(terrain=(Geom("rock", "mesh", ()),)), "'rock' has 0 vertices"),
        (lambda rig: rig.replace(terrain=(Geom("rock", "mesh", (), vertices=((0, 0, 1),) * 4),)), "'rock' is flat"),
        (lambda rig: rig.replace(terrain=(Geom("hills", "hfield", (1, 1, 1, 1)),)), "'hills'.*a field"),
        (lambda rig: with_field(rig, HeightField(2, 2, bytes(12))), "'hills'.*a float32 for each"),
        (lambda rig: with_field(rig, HeightField(2, 2, struct.pack("<4f", 0, 1, 2, 0))), "'hills'.*0 to 1"),
        (lambda rig: rig.replace(pairs=(Pair("ground", "wing"),)), "'wing', which does not exist"),
        (lambda rig: rig.replace(pairs=(Pair("ground", "ground"),)), "cannot move apart"),
        (lambda rig: rig.replace(equalities=(Connect("tie", "loin", "wing", (0, 0, 0), (0, 0, 0)),)), "'tie'.*'wing'"),
        (lambda rig: rig.replace(equalities=(Coupling("tie", "loin"),)), "'tie'.*no hinge"),
        (lambda rig: rig.replace(sensors=(Sensor("s", "gyro", 3, ("site", "imu")),)), "'s'.*does not exist"),
        (lambda rig: rig.replace(sensors=(Sensor("s", "gyro", 3, ("body", "loin")),)), "'s'.*takes site"),
        (lambda rig: rig.replace(sensors=(Sensor("s", "subtreecom", 4, ("body", "loin")),)), "'s'.*gives 3"),
        (lambda rig: rig.replace(sensors=(Sensor("s", "sonar", 1),)), "'sonar'"),
        (lambda rig: Rig.load(rig, fixed_base=True), "URDF"),
    ],
)
def test_a_rig_made_in_code_is_checked_too(change, message):
    with pytest.raises(ValueError, match=message):
        change(Rig.load("creature"))
