"""MuJoCo as an engine: beside closed forms, our solver, MuJoCo's own reading of a file, and Gymnasium."""

import pickle
from dataclasses import fields

import gymnasium as gym
import mujoco
import numpy as np
import pytest

from surefoot.envs.dropins import DROP_INS
from surefoot.envs.engines.mujoco_simulator import MujocoSimulator
from surefoot.envs.engines.tracing import traced
from surefoot.envs.terrain import make_terrain
from surefoot.native import Measurements, Rig, Simulator
from surefoot.native.diagnostics.reference import compile_file

ARM = """
<mujoco>
  <option integrator="implicitfast"/>
  <worldbody>
    <body pos="0 0 1"><freejoint/><geom size="0.1"/><site name="imu"/>
      <body pos="0.3 0 0"><joint name="a" axis="0 1 0" damping="0.1"/><geom size="0.05" pos="0.1 0 0"/>
        <body pos="0.3 0 0"><joint name="b" type="ball" armature="0.01"/><geom size="0.05" pos="0.1 0 0"/></body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="a" kp="20" kv="0.5" forcerange="-8 8" ctrlrange="-0.7 0.7"/>
    <motor joint="b" gear="0.3 0 0"/>
    <general joint="b" gear="0 0.3 0" dyntype="filterexact" dynprm="0.03"/>
    <velocity joint="b" gear="0 0 1" kv="0.2"/>
  </actuator>
  <sensor><accelerometer name="accelerometer" site="imu"/></sensor>
</mujoco>"""
STACK = """
<mujoco>
  <option cone="elliptic"><flag filterparent="disable"/></option>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" friction="0.4"/>
    <body pos="0 0 0.05"><freejoint/><geom name="sled" type="box" size="0.5 0.5 0.05" mass="3" friction="0.4"/>
      <body pos="0 0 0.1"><joint type="slide"/><geom size="0.05" mass="1" condim="1" priority="1"/></body>
    </body>
  </worldbody>
  <contact>{}</contact>
</mujoco>"""


def varied(simulator, rng):
    count, rig = simulator.num_worlds, simulator.rig
    bodies = len(rig.bodies)
    scales = {name: rng.uniform(0.5, 1.5, (count, rig.nu)) for name in ("strength", "stiffness", "damping")}
    shifts = rng.normal(0, 0.02, (count, bodies, 3))
    simulator.set_scales(mass=rng.uniform(0.5, 1.5, (count, bodies)), centre_shift=shifts, **scales)
    simulator.set_pushes(*rng.normal(0, 0.1, (2, count, bodies, 3)))
    simulator.set(rig.qpos0, rng.normal(size=(count, rig.nv)))
    return simulator


def test_in_the_air_it_is_our_solver_with_every_scale_push_and_delay():
    rng, rig = np.random.default_rng(0), Rig.from_mjcf(ARM)
    ours, theirs = varied(Simulator(rig, 6, precision="float64"), rng), MujocoSimulator(rig, 6, precision="float64")
    theirs.set_state(ours.get_state())
    traced(ours)
    for _ in range(3):
        before, controls = rng.normal(size=(2, 6, rig.nu))
        a, b = (own.step_and_measure(controls, 5, before=before, delay=np.arange(6)) for own in (ours, theirs))
        for field in fields(Measurements):  # both are in double precision, and nothing is solved by iteration
            np.testing.assert_allclose(getattr(b, field.name), getattr(a, field.name), atol=1e-8, err_msg=field.name)
        for one, other in zip(ours.batch.trace, theirs.batch.trace, strict=True):
            np.testing.assert_allclose(one, other, atol=1e-8)
        ours.set_scales(strength=2, worlds=1), theirs.set_scales(strength=2, worlds=1)
    np.testing.assert_allclose(theirs.sensor("accelerometer"), ours.sensor("accelerometer"), atol=1e-8)


def test_at_rest_the_ground_carries_all_and_a_body_carries_what_lies_on_it():
    simulator = MujocoSimulator(Rig.from_mjcf(STACK.format("")), 2)
    simulator.set_scales(mass=[1, 2])
    now, weight = simulator.step_and_measure(np.zeros((2, 0)), 400), 9.81 * np.array([[1], [2]])
    np.testing.assert_allclose(now.ground_forces[..., 2], weight * [4, 0], atol=1e-3)
    np.testing.assert_allclose(now.self_forces[..., 2], weight * [-1, 1], atol=1e-3)
    simulator.set(simulator.qpos[0], worlds=0)
    assert simulator.ground_forces.any(axis=(1, 2)).tolist() == [False, True]


@pytest.mark.parametrize("pair", ["", '<pair geom1="floor" geom2="sled" friction="0.4 0.4"/>'])
def test_a_sled_stops_where_its_own_friction_says(pair):
    rig, scales = Rig.from_mjcf(STACK.format(pair)), np.array([0.25, 0.5, 1])
    simulator = MujocoSimulator(rig, 3)
    simulator.set_scales(friction=scales)
    simulator.set(rig.qpos0, np.eye(rig.nv)[0])
    simulator.step(np.zeros((3, 0)), 700)
    # v^2 / (2 mu g). A soft contact lifts a sliding body, which lands a little late.
    np.testing.assert_allclose(simulator.qpos[:, 0], 1 / (2 * 0.4 * scales * 9.81), rtol=0.05)


def test_a_world_depends_on_its_own_rows_alone():
    rig, rng = Rig.load("creature"), np.random.default_rng(1)
    many, alone = varied(MujocoSimulator(rig, 5, threads=2), rng), MujocoSimulator(rig, 1, threads=1)
    controls = rng.uniform(-1, 1, (5, rig.nu))
    many.step(controls, 20)
    alone.set_state(many.get_state(3))
    copy = pickle.loads(pickle.dumps(many))
    many.step(controls, 20), copy.step(controls, 20), alone.step(controls[3:4], 20)
    assert many.get_state().tobytes() == copy.get_state().tobytes()
    assert many.get_state(3).tobytes() == alone.get_state().tobytes()
    assert len(many.notes) == 3 and type(copy) is MujocoSimulator


def test_a_diverged_world_rests_until_it_is_set_and_leaves_no_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rig = Rig.from_mjcf(ARM)
    simulator, controls = MujocoSimulator(rig, 2, threads=2), np.array([[0, 0, 0, 0], [0, 1e9, 0, 0]])
    for _ in range(2):
        now = simulator.step_and_measure(controls, 10)
        assert now.diverged.tolist() == [0, 1] and (now.qpos[1] == rig.qpos0).all() and not now.qvel[1].any()
    simulator.set(rig.qpos0)
    simulator.step(0 * controls, 10)
    assert not simulator.diverged.any() and not list(tmp_path.iterdir())


def test_bodies_of_other_proportions_are_refused():
    rig = Rig.from_mjcf(ARM)
    simulator = MujocoSimulator(rig, 1)
    simulator.set_rigs([Rig.from_mjcf(ARM.replace('size="0.1"', 'size="0.11"'))])
    with pytest.raises(ValueError, match="own proportions"):
        simulator.step(np.zeros((1, rig.nu)))


@pytest.mark.parametrize("task", DROP_INS)
def test_a_drop_in_on_mujoco_is_gymnasiums_task(task):
    pytest.importorskip("imageio")
    ours, theirs = gym.make(DROP_INS[task].id, engine="mujoco", precision="float64"), gym.make(f"{task}-v5")
    option = theirs.unwrapped.model.opt
    option.solver, option.iterations = mujoco.mjtSolver.mjSOL_NEWTON, 100
    ours.reset(seed=1), theirs.reset(seed=1), ours.action_space.seed(1)
    for _ in range(12):
        action = ours.action_space.sample()
        a, b = ours.step(action), theirs.step(action)
        # Gymnasium's solver stops at 1e-8.
        assert np.linalg.norm(a[0] - b[0]) < 1e-5 * np.linalg.norm(b[0])
        assert a[1] == pytest.approx(b[1], abs=1e-4) and a[2] == b[2]


@pytest.mark.parametrize(
    "file",
    [
        "unitree_go2/scene.xml",
        "menagerie_unitree_g1/scene_mjx.xml",
        "menagerie_agility_cassie/scene.xml",
        "menagerie_google_barkour_vb/scene.xml",
    ],
)
def test_its_model_moves_as_mujocos_own_of_the_file_does(shared, file):
    rig = Rig.load(path := shared / "robots" / file)
    simulator, model = MujocoSimulator(rig, 1, precision="float64"), compile_file(path, rig)
    model.opt.solver, model.opt.iterations, model.opt.ls_iterations = mujoco.mjtSolver.mjSOL_NEWTON, 100, 50
    model.opt.tolerance = 1e-10
    simulator.use_file(path)
    assert not simulator.notes
    data = mujoco.MjData(model)
    data.qpos, data.ctrl = rig.home, np.random.default_rng(0).uniform(-0.3, 0.3, rig.nu)
    mujoco.mj_step(model, data, round(0.5 / rig.dt))
    simulator.set(data.qpos, data.qvel)
    simulator.step(data.ctrl[None], 10), mujoco.mj_step(model, data, 10)
    assert data.ncon and np.linalg.norm(simulator.qvel - data.qvel) < 1e-5 * np.linalg.norm(data.qvel)


@pytest.mark.parametrize("kind", ["rough", "slopes", "stairs"])
def test_both_engines_meet_the_terrain_alike(kind, monkeypatch):
    """Our solver is run to convergence, so that what is left is the contacts'. They differ at a few seams."""
    monkeypatch.setattr("surefoot.native.compile.tables.TOLERANCE", 1e-4)
    terrain, rng, count = make_terrain(kind, levels=1, columns=2), np.random.default_rng(0), 64
    rig = terrain.under(Rig.load("creature", contact_model="soft", integrator="implicitfast"))
    ours, theirs, qpos = Simulator(rig, count), MujocoSimulator(rig, count), np.tile(rig.home, (count, 1))
    qpos[:, :2] = rng.uniform((-4, -4), (4, 12), (count, 2))
    qpos[:, 2] += ours.ground_heights(qpos[:, None, :2])[:, 0] + 0.2
    ours.set(qpos)
    ours.step(controls := rng.uniform(-0.2, 0.2, (count, rig.nu)), 90)
    theirs.set_state(ours.get_state())
    a, b = ours.step_and_measure(controls, 5), theirs.step_and_measure(controls, 5)
    assert b.ground_forces.any(axis=(1, 2)).mean() > 0.8
    errors = np.linalg.norm(a.qvel - b.qvel, axis=1) / np.linalg.norm(b.qvel, axis=1)
    assert np.percentile(errors, 90) < 0.01
