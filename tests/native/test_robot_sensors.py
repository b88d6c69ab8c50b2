"""The sensors that published robots declare, against MuJoCo's."""

import numpy as np
import pytest

from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.excitation import random_controls, with_floor
from surefoot.native.diagnostics.reference import Reference, compile_file

from .peers import forward

pytestmark = pytest.mark.unsanitized

FILES = [
    "dmc_humanoid_cmu/humanoid_CMU.xml",
    "menagerie_agility_cassie/scene.xml",
    "menagerie_apptronik_apollo/scene.xml",
    "menagerie_google_barkour_vb/scene_mjx.xml",
    "menagerie_unitree_g1/scene_mjx.xml",
    "mjlab161_g1/g1.xml",
    "playground_g1/scene_mjx_feetonly_flat_terrain.xml",
    "playground_g1/scene_mjx_feetonly_rough_terrain.xml",
    "playground_go1/scene_mjx_fullcollisions_flat_terrain.xml",
    "playground_t1/scene_mjx_feetonly_flat_terrain.xml",
    "unitree_go2/scene.xml",
]


def largest_error(path, prepare):
    """Over the sensors, as a share of the largest number that any of its kind reads, or of 1."""
    sim = Simulator(rig := with_floor(Rig.load(path)), 1, threads=1, precision="float64")
    model, ctrl = Reference(compile_file(path, rig), rig.dt).model, prepare(sim)
    model.opt.tolerance = 1e-14
    data = forward(model, sim.qpos[0], sim.qvel[0], ctrl[0], sim.activations[0])
    theirs = {own: data.sensor(index).data for index, own in enumerate(rig.sensors)}
    scales = {
        own.kind: max(1, *(abs(theirs[other]).max() for other in theirs if other.kind == own.kind)) for own in theirs
    }
    return max((abs(sim.sensor(own.name)[0] - theirs[own]).max() / scales[own.kind], own.name) for own in theirs)


def in_flight(sim):
    rig, rng = sim.rig, np.random.default_rng(0)
    sim.set(np.r_[0, 0, 5, 0.5, -0.5, 0.5, 0.5, rig.home[7:]], rng.normal(size=rig.nv))
    sim.step(ctrl := random_controls(rig, (1,), rng, 0.3).astype(float))
    return ctrl


def at_rest(sim):
    """On its feet if its keyframe's controls hold it there, and otherwise fallen."""
    rig = sim.rig
    ctrl = rig.keyframe(rig.keyframes[0][0]).ctrl[None] if rig.keyframes else np.zeros((1, rig.nu))
    sim.set(rig.home)
    sim.step(ctrl, round(5 / sim.dt))
    return ctrl


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("prepare", "promised"), [(in_flight, 1e-6), (at_rest, 0.03)], ids=["in flight", "at rest"])
def test_every_declared_sensor_reads_as_in_mujoco(shared, name, prepare, promised):
    error, sensor = largest_error(shared / "robots" / name, prepare)
    assert error < promised, sensor
