"""The layout hash covers what a policy depends on, and nothing else."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surefoot.native import Rig
from surefoot.native.model.parts import Geom, Inertial, Softness

from ..stored import STORED
from .common import ASSETS, make


@pytest.mark.parametrize(
    ("options", "differences"),
    [
        ({"observe": ["joints", "root"]}, {"block root", "block joints"}),
        ({"actions": "torque"}, {"actions"}),
        ({"action_scale": 0.5}, {"actions"}),
        ({"stiffness": 3}, {"actions"}),
        ({"control_rate": 60}, {"control rate"}),
        ({"rig": Rig.load("humanoid").replace(gravity=(0, 0, -1.6))}, {"rig"}),
        ({"rig": Rig.load("humanoid"), "reward": {"alive": 1}, "push": 1, "drop": 1, "mass": (0.9, 1.1)}, set()),
    ],
)
def test_the_hash_covers_what_a_policy_depends_on_and_no_more(options, differences):
    usual, other = (make(**{"observe": ["root", "joints"]} | own).unwrapped.layout for own in ({}, options))
    assert set(usual.differences(other.parts)) == differences
    assert (usual.hash != other.hash) == bool(differences)


def test_the_hash_depends_on_an_inertia_and_not_on_the_choice_of_its_principal_axes():
    def hashed(quat, moments):
        root, *others = (rig := Rig.load("humanoid")).bodies
        root = replace(root, inertial=replace(root.inertial, quat=quat, moments=moments))
        return make(rig=rig.replace(bodies=(root, *others))).unwrapped.layout.hash

    plain = hashed((1, 0, 0, 0), (0.0500125, 0.06, 0.07))
    assert hashed((0.5**0.5, 0, 0, 0.5**0.5), (0.06, 0.0500125, 0.07)) == plain
    assert hashed((1, 0, 0, 0), (0.06, 0.0500125, 0.07)) != plain


def with_leg(rig, **changes):
    return rig.replace(bodies=(*rig.bodies[:3], replace(rig.bodies[3], **changes), *rig.bodies[4:]))


def with_joint(rig, **changes):
    return with_leg(rig, joints=(replace(rig.bodies[3].joints[0], **changes),))


def with_geom(rig, **changes):
    return with_leg(rig, geoms=(replace(rig.bodies[3].geoms[0], **changes),))


def with_motor(rig, **changes):
    return rig.replace(actuators=(replace(rig.actuators[0], **changes), *rig.actuators[1:]))


def heavier(rig, factor):
    return with_leg(rig, inertial=replace(rig.bodies[3].inertial, mass=factor * rig.bodies[3].inertial.mass))


def upside_down(rig):
    turn = Rotation.from_quat(rig.bodies[3].geoms[0].quat, scalar_first=True) * Rotation.from_euler("x", np.pi)
    return with_geom(rig, quat=tuple(turn.as_quat(scalar_first=True).tolist()))


def with_decoration(rig):
    return with_leg(rig, geoms=(*rig.bodies[3].geoms, Geom("lamp", "sphere", (0.01,), contype=0, conaffinity=0)))


def renamed(rig):
    text = rig.to_mjcf()
    for own in (*rig.bodies, *rig.joints, *rig.actuators):
        text = text.replace(f'"{own.name}"', f'"other {own.name}"')
    return Rig.from_mjcf(text)


CHANGES = {
    "names": (renamed, set()),
    "colour": (lambda rig: with_geom(rig, name="shin", rgba=(1.0, 0.0, 0.0, 1.0)), set()),
    "decoration": (with_decoration, set()),
    "contact": (lambda rig: with_geom(rig, friction=0.3, softness=Softness((0.01, 1.0))), set()),
    "ground": (lambda rig: rig.replace(ground=None), set()),
    "last bits": (lambda rig: heavier(with_joint(rig, damping=1 + 1e-12), 1 - 1e-12), set()),
    "a capsule's other end": (upside_down, set()),
    "gear in the gain": (lambda rig: with_motor(rig, gear=(-1.0, 0.0, 0.0), gain=-150.0), set()),
    "gear in the range": (lambda rig: with_motor(rig, gear=(500.0, 0.0, 0.0), ctrlrange=(-0.3, 0.3)), set()),
    "mass": (lambda rig: heavier(rig, 1.001), {"rig"}),
    "damping": (lambda rig: with_joint(rig, damping=2.0), {"rig"}),
    "axis": (lambda rig: with_joint(rig, axis=(-0.6, 0.8, 0.0)), {"rig"}),
    "range": (lambda rig: with_joint(rig, range=(0.5, 1.0)), {"rig"}),
    "girth": (lambda rig: with_geom(rig, size=(0.07, rig.bodies[3].geoms[0].size[1])), {"rig"}),
    "gain": (lambda rig: with_motor(rig, gain=1.01), {"actions"}),
    "direction": (lambda rig: with_motor(rig, gain=-1.0), {"actions"}),
    "order of actuators": (lambda rig: rig.replace(actuators=rig.actuators[::-1]), {"actions"}),
}


@pytest.mark.parametrize(("change", "differences"), CHANGES.values(), ids=CHANGES)
def test_a_rig_counts_by_its_physics(change, differences):
    rig = Rig.load(ASSETS / "ant.xml")
    usual, other = (make(rig=own).unwrapped.layout for own in (rig, change(rig)))
    assert set(usual.differences(other.parts)) == differences


def test_the_order_of_a_bodys_joints_counts():
    rig = Rig.load(ASSETS / "humanoid.xml")
    assert len(rig.bodies[3].joints) == 3
    usual, other = (make(rig=own).unwrapped.layout for own in (rig, with_leg(rig, joints=rig.bodies[3].joints[::-1])))
    assert "rig" in usual.differences(other.parts)


@pytest.mark.parametrize("name", ["humanoid", "ant", "half_cheetah", "hopper", "walker2d_v5"])
def test_the_numbers_of_mujocos_compiler_give_the_same_hash(name):
    model = pytest.importorskip("mujoco").MjModel.from_xml_path(str(ASSETS / f"{name}.xml"))

    def compiled(index, body):
        theirs = model.body(index)
        inertial = Inertial(theirs.mass[0], *(tuple(own) for own in (theirs.ipos, theirs.iquat, theirs.inertia)))
        shapes = (model.geom(theirs.geomadr[0] + own) for own in range(theirs.geomnum[0]))
        geoms = [
            replace(ours, pos=tuple(own.pos), quat=tuple(own.quat), size=tuple(own.size[: len(ours.size)]))
            for ours, own in zip(body.geoms, shapes, strict=True)
        ]
        return replace(body, pos=tuple(theirs.pos), quat=tuple(theirs.quat), inertial=inertial, geoms=tuple(geoms))

    rig = Rig.load(ASSETS / f"{name}.xml")
    other = rig.replace(bodies=tuple(compiled(index, body) for index, body in enumerate(rig.bodies, 1)))
    assert make(rig=other).unwrapped.layout.differences(make(rig=rig).unwrapped.layout.parts) == []


def test_a_mesh_and_a_joints_force_range_count():
    def stool(height=0.1, limit=""):
        mesh = f'<asset><mesh name="m" vertex="0 0 0 .1 0 0 0 .1 0 0 0 {height}"/></asset><worldbody>'
        arm = f'<body><joint name="arm" {limit}/><geom type="mesh" mesh="m"/><inertial pos="0 0 0" mass="1" '
        arm += 'diaginertia="1 1 1"/></body><body name="front"'
        text = (STORED / "stool_1.xml").read_text().replace("<worldbody>", mesh).replace('<body name="front"', arm)
        text = text.replace("</actuator>", '<motor joint="arm" ctrlrange="-8 8"/></actuator>')
        env = make(rig=Rig.from_mjcf(text), reward={"torque": 1}).unwrapped
        env.reset(seed=0)
        return env.layout, env.step(np.eye(7)[6])[1]

    (plain, _), (limited, cost) = stool(), stool(limit='actuatorfrcrange="-2 2"')
    assert plain.differences(stool(height=0.2)[0].parts) == ["rig"]
    assert plain.differences(limited.parts) == ["actions"]
    assert cost == pytest.approx(1 / 7)  # one of seven motors is at the most that it can give
