"""`Simulator.sensor`, against MuJoCo's `sensordata` after `mj_forward`."""

import itertools
import pickle
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from surefoot.native import Rig, Simulator
from surefoot.native.extension import GEOMETRY, SolverBatch
from surefoot.native.sensors.reading import READERS

from .peers import forward
from .rigs import G, idle, mjcf, random_states, run

FLOOR = '<geom name="floor" type="plane" size="0 0 1"/>'
ARM = """
<site name="beacon" pos="1 2 3" euler="10 20 30" type="ellipsoid" size="1.5 3 2"/>
<body name="trunk" pos="0 0 2" euler="0 0 200">{root}
  <geom name="hull" type="box" size=".2 .1 .05" pos=".02 0 0" euler="5 10 0" contype="0"/>
  <site name="imu" pos=".1 .05 .02" euler="30 -60 190"/><camera name="eye" pos=".2 0 0" euler="0 80 0"/>
  <body name="upper" pos=".2 0 0" euler="0 30 0">
    <joint name="shoulder" type="ball" pos=".01 .02 0" range="0 {reach}" damping=".1" margin=".02"/>
    <geom type="capsule" size=".03" fromto="0 0 0 .3 0 .05" contype="0"/>
    <body name="lower" pos=".3 0 .05">
      <joint name="elbow" axis="0 1 1" ref="10" range="-{reach} {reach}" armature=".01" actuatorfrcrange="-2 2"/>
      <joint name="reach" type="slide" axis="1 0 0" stiffness="50"/>
      <geom name="rod" type="capsule" size=".02" fromto="0 0 0 .2 .1 0" contype="0"/>
      <site name="wrist" pos=".1 0 .01" euler="0 45 10"/>
      <body name="tip" pos=".2 .1 0"><site name="tip" pos="0 0 .1"/></body>
    </body>
  </body>
  <body name="tail" pos="-.2 0 0"><joint name="wag"/><geom size=".05" pos="-.1 0 0" contype="0"/></body>
</body>"""
ACTUATORS = """<actuator>
  <motor name="twist" joint="shoulder" gear=".3 -.2 .5" ctrlrange="-1 1"/>
  <position name="servo" joint="elbow" kp="5" kv=".1" gear="2" ctrlrange=".2 1" forcerange="-3 3"/>
  <general name="muscle" joint="reach" dyntype="filterexact" dynprm=".05" gainprm="4"/>
</actuator>"""
FRAMES = [("site", "wrist"), ("body", "lower"), ("xbody", "upper"), ("geom", "rod"), ("camera", "eye")]
FRAMES += [("site", "beacon"), ("xbody", "tip")]


def arm_sensors():
    for site, kind in itertools.product(
        ("imu", "wrist", "tip"), ("accelerometer", "velocimeter", "gyro", "magnetometer", "force", "torque")
    ):
        yield f'{kind} site="{site}"'
    yield from (f'{kind} site="beacon"' for kind in ("accelerometer", "gyro", "magnetometer"))
    yield from (f'{kind} site="wrist" cutoff="0.3"' for kind in ("accelerometer", "gyro", "force"))
    for index, (type_, name) in enumerate(FRAMES):
        own, (other_type, other) = f'objtype="{type_}" objname="{name}"', FRAMES[index - 3]
        yield from (f"frame{kind} {own}" for kind in ("linacc", "angacc"))
        yield from [f'insidesite site="beacon" {own}'] * (type_ != "camera")
        for kind in ("pos", "quat", "xaxis", "yaxis", "zaxis", "linvel", "angvel"):
            yield from (f"frame{kind} {own}", f'frame{kind} {own} reftype="{other_type}" refname="{other}"')
    for kind in ("pos", "vel", "actuatorfrc"):
        yield from (f'joint{kind} joint="{joint}"' for joint in ("elbow", "reach", "wag"))
    for kind in ("pos", "vel", "frc"):
        yield from (f'jointlimit{kind} joint="{joint}"' for joint in ("elbow", "shoulder"))
        yield from (f'actuator{kind} actuator="{name}"' for name in ("twist", "servo", "muscle"))
    yield from (f'{kind} joint="shoulder"' for kind in ("ballquat", "ballangvel"))
    for kind in ("com", "linvel", "angmom"):
        yield from (f'subtree{kind} body="{body}"' for body in ("world", "trunk", "upper", "tail", "tip"))


def declared(sensors):
    """Each is named after its own text."""
    return "<sensor>" + "".join(f"""<{own} name='{own}'/>""" for own in sensors) + "</sensor>"


def arm(root="<freejoint/>", reach=170, **options):
    return mjcf(ARM.format(root=root, reach=reach), ACTUATORS + declared(arm_sensors()), tolerance=1e-14, **options)


def readings(sim):
    return np.hstack([sim.sensor(own.name) for own in sim.rig.sensors])


def assert_as_in_mujoco(sim, model, ctrl, tolerance, pushes=0):
    """To `tolerance` of the reading's largest number, or of 1. Returns MuJoCo's readings."""
    datas = [forward(model, *own, pushes) for own in zip(sim.qpos, sim.qvel, ctrl, sim.activations, strict=True)]
    theirs = {own.name: np.array([data.sensor(own.name).data for data in datas]) for own in sim.rig.sensors}
    for name, wanted in theirs.items():
        scale = np.maximum(abs(wanted).max(axis=1, keepdims=True), 1)
        assert sim.sensor(name).shape == wanted.shape
        assert_allclose(sim.sensor(name) / scale, wanted / scale, rtol=0, atol=tolerance, err_msg=name)
    return theirs


def moving(text, count=12, **options):
    sim, rng = Simulator(rig := Rig.from_mjcf(text), count, threads=1, **options), np.random.default_rng(0)
    sim.set(*random_states(rig, rng, count))
    sim.step(ctrl := rng.uniform(-1.5, 1.5, (count, rig.nu)), 3)
    return sim, ctrl


@pytest.mark.parametrize("integrator", ["Euler", "implicitfast", "RK4"])
@pytest.mark.parametrize("root", ["<freejoint/>", "", '<joint type="slide" axis="1 0 1"/><joint axis="1 0 0"/>'])
def test_every_kind_is_mujocos_to_rounding_without_contacts(root, integrator):
    text = arm(root, integrator=integrator, magnetic="0.1 -0.4 0.3")
    sim, ctrl = moving(text, precision="float64")
    assert {own.kind for own in sim.rig.sensors} == set(READERS) - {"touch", "contact"}
    assert_as_in_mujoco(sim, mujoco.MjModel.from_xml_string(text), ctrl, 1e-9)


def test_a_fresh_worlds_control_is_zero_within_its_range():
    sim = Simulator(Rig.from_mjcf(arm()), 1, precision="float64")
    assert_as_in_mujoco(sim, mujoco.MjModel.from_xml_string(arm()), idle(sim), 1e-9)


def test_joints_past_their_limits():
    """The solve stops at a relative change of 1e-6."""
    sim, ctrl = moving(text := arm(reach=15), precision="float64")
    theirs = assert_as_in_mujoco(sim, mujoco.MjModel.from_xml_string(text), ctrl, 1e-5)
    assert all(values.any() for name, values in theirs.items() if name.startswith("jointlimit"))


def test_pushes_and_scaled_masses_count():
    sim, ctrl = moving(text := arm(), precision="float64")
    readings(sim)
    model, rng = mujoco.MjModel.from_xml_string(text), np.random.default_rng(1)
    scales, pushes = rng.uniform(0.5, 2, 5), rng.normal(size=(5, 6))
    sim.set_scales(mass=np.tile(scales, (12, 1)))
    sim.set_pushes(pushes[:, :3], pushes[:, 3:])
    model.body_mass[1:] *= scales
    model.body_inertia[1:] *= scales[:, None]
    mujoco.mj_setConst(model, mujoco.MjData(model))
    assert_as_in_mujoco(sim, model, ctrl, 1e-9, pushes)


def test_a_world_with_proportions_of_its_own_reads_as_a_simulator_of_them():
    rig = Rig.from_mjcf(arm())
    lower = rig.bodies[2]
    lower = replace(
        lower, inertial=replace(lower.inertial, pos=(0.2, 0, 0)), geoms=(replace(*lower.geoms, pos=(0, 1, 0)),)
    )
    other = rig.replace(bodies=(*rig.bodies[:2], lower, *rig.bodies[3:]))
    mixed = Simulator(rig, 2)
    mixed.set_rigs([rig, other])
    assert np.array_equal(readings(mixed), np.vstack([readings(Simulator(own, 1)) for own in (rig, other)]))


STOOL = """
<body name="seat" pos="0 0 .3"><freejoint/><geom name="top" size=".08" pos=".02 .01 0"/>
  <site name="imu" euler="0 20 0"/>
  <body name="a" pos=".2 0 -.1"><joint name="a" axis="0 1 0" stiffness="80" damping="1"/>
    <geom name="a" size=".04" pos=".05 0 -.15" condim="6" friction="1 .05 .02"/>
    <site name="sphere" size=".05" pos=".05 0 -.15"/><site name="above" size=".02" pos=".05 0 -.1"/>
    <site name="below" type="cylinder" size=".03 .01" pos=".05 0 -.3" euler="20 0 0"/>
    <body name="toe" pos=".1 0 -.1"><joint axis="0 0 1" springref="90" stiffness="2" damping=".1"/>
      <geom name="toe" size=".02" pos="0 -.1 .05"/><site name="toe" type="box" size=".2 .2 .2"/>
    </body>
  </body>
  <body name="b" pos="-.15 .2 -.1"><joint axis="1 0 0" stiffness="80" damping="1"/>
    <geom name="b" type="capsule" size=".03" fromto="0 0 0 0 .03 -.16"/>
    <site name="box" type="box" size=".04 .02 .03" pos="0 .03 -.17" euler="0 0 40"/>
    <site name="capsule" type="capsule" size=".02 .05" pos="0 .03 -.13"/>
    <site name="aside" type="ellipsoid" size=".01 .02 .1" pos="0 -.02 -.2"/>
  </body>
  <body name="c" pos="-.15 -.2 -.1"><joint axis="1 0 0" stiffness="80" damping="1"/>
    <geom name="c" size=".04" pos="0 -.02 -.15"/>
    <site name="ellipsoid" type="ellipsoid" size=".02 .03 .06" pos="0 -.02 -.15"/>
  </body>
  <geom name="stop" type="capsule" size=".02" fromto=".4 -.01 -.13 .45 0 -.2" mass=".01"/>
</body>"""
SITES = ("sphere", "above", "below", "toe", "box", "capsule", "aside", "ellipsoid")
MATCHES = ["", 'geom1="a"', 'geom2="a"', 'geom1="floor" geom2="b"', 'geom1="b" geom2="floor"', 'body1="toe"']
MATCHES += ['body1="world"', 'body1="seat" body2="toe"', 'subtree1="a"', 'subtree1="seat" subtree2="seat"']
MATCHES += [
    'subtree1="a" subtree2="world"',
    'site="sphere"',
    'site="toe" body2="world"',
    'site="capsule"',
    'site="aside"',
]


def stool_sensors():
    yield from (f'touch site="{site}"' for site in SITES)
    yield 'touch site="sphere" cutoff="2"'
    yield from (
        f'{kind} site="{site}"' for kind in ("force", "torque", "accelerometer") for site in ("imu", "box", "toe")
    )
    for match, (reduce, num) in itertools.product(
        MATCHES, [("none", 5), ("mindist", 2), ("maxforce", 1), ("netforce", 1)]
    ):
        data = "found force torque dist pos normal tangent" + " linvel angvel" * (reduce != "netforce")
        yield f'contact {match} data="{data}" reduce="{reduce}" num="{num}"'


def stool(**options):
    return mjcf(FLOOR + STOOL, declared(stool_sensors()), tolerance=1e-14, **options)


def standing(text, count=6, seconds=1.0, **options):
    sim, rng = Simulator(rig := Rig.from_mjcf(text), count, threads=1, **options), np.random.default_rng(0)
    sim.set(rig.qpos0, rng.normal(size=(count, rig.nv)) * 0.5)
    run(sim, seconds)
    return sim


@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
@pytest.mark.parametrize("seconds", [0.08, 1.0], ids=["landing", "at rest"])
def test_contact_sensors_are_mujocos(cone, seconds):
    """A thirtieth of the 3% that is promised: both engines solve the same convex problem."""
    sim = standing(text := stool(cone=cone), seconds=seconds, precision="float64")
    theirs = assert_as_in_mujoco(sim, mujoco.MjModel.from_xml_string(text), idle(sim), 1e-3)
    silent = {name for name, values in theirs.items() if not values.any()}
    assert seconds < 1 or silent == {name for name in theirs if '"aside"' in name or '"above"' in name}


@pytest.mark.parametrize("tiles", [3, 40])
def test_a_contact_names_the_obstacle_that_it_touches(monkeypatch, tiles):
    """A ball rests on each of a row of tiles, and on the floor. With 40 tiles, the keys' features begin again."""
    monkeypatch.setattr("surefoot.native.compile.terrain.EXACT_KEYS", 50 * GEOMETRY["pair_features"])
    row = "".join(
        f'<geom name="{index}" type="{("box", "cylinder")[index % 2]}" size=".3 .3 .3" pos="{index} 0 0" '
        f'friction="{1 + index % 3 // 2}"/>'
        for index in range(tiles)
    )
    ghost = '<geom name="ghost" size="1" contype="0" conaffinity="0"/>'
    names = [*map(str, range(tiles)), "floor", "ghost"]
    sensors = declared(f'contact geom1="{name}" data="found force normal"' for name in names)
    text = mjcf(FLOOR + ghost + row + '<body><freejoint/><geom size=".1"/></body>', sensors)
    sim = Simulator(Rig.from_mjcf(text), tiles + 1, precision="float64")
    sim.set([[index, 0, 0.099 + 0.3 * (index < tiles), 1, 0, 0, 0] for index in range(tiles + 1)])
    assert np.array_equal(readings(sim)[:, ::7], np.eye(tiles + 1, tiles + 2))
    assert_as_in_mujoco(sim, mujoco.MjModel.from_xml_string(text), idle(sim), 1e-4)


@pytest.mark.parametrize("contact_model", ["soft", "rigid"])
def test_at_rest_the_feet_carry_the_weight(contact_model, precision):
    sim = Simulator(Rig.from_mjcf(stool(), contact_model=contact_model), 1, precision=precision)
    run(sim, 4)
    feet = sum(sim.sensor(f'touch site="{site}"') for site in ("sphere", "box", "ellipsoid"))
    assert feet[0, 0] == pytest.approx(sim.rig.mass * G, rel=0.01)
    assert np.linalg.norm(sim.sensor('accelerometer site="imu"')) == pytest.approx(G, rel=0.01)


@pytest.mark.parametrize(
    "make",
    [lambda **options: moving(arm(reach=15), **options)[0], lambda **options: standing(stool(), 12, 0.1, **options)],
    ids=["arm", "stool"],
)
def test_reading_changes_nothing_and_a_world_reads_the_same_alone(make, precision):
    sim, unread = make(precision=precision), make(precision=precision)
    together, alone = readings(sim), Simulator(sim.rig, 1, precision=precision)
    assert together.dtype == precision
    alone.set_state(sim.get_state(7))
    assert np.array_equal(readings(alone)[0], together[7])
    sim.sensor(sim.rig.sensors[0].name)[:] = 5
    assert np.array_equal(readings(sim), together) and np.array_equal(
        readings(pickle.loads(pickle.dumps(sim))), together
    )
    run(sim, 0.02), run(unread, 0.02)
    assert sim.get_state().tobytes() == unread.get_state().tobytes()


CHANGES = {
    "step": lambda sim: sim.step(idle(sim)),
    "step_and_measure": lambda sim: sim.step_and_measure(idle(sim)),
    "profile": lambda sim: sim.profile(idle(sim)),
    "dynamics": lambda sim: sim.batch.dynamics(("qpos",), idle(sim), 1),
    "set": lambda sim: sim.set(sim.rig.qpos0, worlds=1),
    "set_state": lambda sim: sim.set_state(sim.get_state(0)),
    "copy_worlds": lambda sim: sim.copy_worlds(0),
    "set_scales": lambda sim: sim.set_scales(strength=0.5),
    "set_push": lambda sim: sim.set_push(1, np.ones(6)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_no_reading_outlives_a_change(change):
    (sim, _), (unread, _), name = moving(arm()), moving(arm()), 'accelerometer site="wrist"'
    before = sim.sensor(name)
    CHANGES[change](sim), CHANGES[change](unread)
    assert np.array_equal(sim.sensor(name), unread.sensor(name)) and not np.array_equal(sim.sensor(name), before)


def test_sensors_share_one_pass_and_only_forces_need_a_solve(monkeypatch):
    sim, calls = standing(stool()), []
    readings(sim)
    for name in ("measure", "dynamics"):
        method = getattr(SolverBatch, name)
        monkeypatch.setattr(SolverBatch, name, lambda *given, own=method: calls.append(own.__name__) or own(*given))
    sim.step(idle(sim))
    assert calls == []
    readings(sim)
    assert sorted(calls) == ["dynamics", "measure"]
    sim, _ = moving(arm())
    calls.clear()
    for own in sim.rig.sensors:
        if not own.kind.endswith(("acc", "frc", "accelerometer", "force", "torque")):
            sim.sensor(own.name)
    assert calls == ["measure"]


@pytest.mark.parametrize(
    ("sensor", "reason"),
    [
        ('rangefinder site="imu"', "rangefinder sensor 'odd' cannot be read: that kind is not supported"),
        ("clock", "clock sensor 'odd' cannot be read"),
        ('user dim="2"', "user sensor 'odd' cannot be read"),
        ('gyro site="imu" delay="0.01" nsample="8"', "it has a delay"),
        ('force site="beacon"', "on the world"),
    ],
)
def test_an_unsupported_sensor_loads_and_is_refused_when_read(sensor, reason):
    sensors = f'<sensor><{sensor} name="odd"/><gyro name="gyro" site="imu"/></sensor>'
    sim = Simulator(Rig.from_mjcf(mjcf(ARM.format(root="<freejoint/>", reach=90), sensors)), 2)
    assert sim.sensor("gyro").shape == (2, 3)
    with pytest.raises(ValueError, match=reason):
        sim.sensor("odd")
    with pytest.raises(ValueError, match=r"no sensor named 'Gyro'\. It has: odd, gyro\."):
        sim.sensor("Gyro")


def test_xpbd_reads_motion_but_not_forces():
    ball = '<body pos="0 0 1"><freejoint/><geom size=".1"/><site name="s"/></body>'
    sensors = '<sensor><gyro name="gyro" site="s"/><touch name="touch" site="s"/></sensor>'
    sim = Simulator(Rig.from_mjcf(mjcf(FLOOR + ball, sensors)), 1, solver="xpbd")
    sim.set(sim.rig.qpos0, [0, 0, 0, 1, 2, 3])
    assert_allclose(sim.sensor("gyro"), [[1, 2, 3]], rtol=1e-6)
    with pytest.raises(ValueError, match="aba"):
        sim.sensor("touch")
