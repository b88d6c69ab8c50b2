"""The soft contact model and MuJoCo's integrators, against MuJoCo and against closed forms."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from surefoot.native import Rig, Simulator
from surefoot.native.compile.tables import without_free_joint
from surefoot.native.compile.weights import inverse_weights
from surefoot.native.diagnostics.excitation import random_controls
from surefoot.native.model.parts import Connect

from .peers import compiled, forward
from .rigs import GYM_FOLDER, PLANE, G, any_physics, generators, idle, random_states, rigs, run, soft_rig

NINE = "ant half_cheetah hopper humanoid humanoidstandup inverted_pendulum inverted_double_pendulum swimmer walker2d_v5"
BALL = '<body pos="0 0 0.1"><freejoint/><geom size="0.1" mass="2" {}/></body>'


def rounded(rig, rng):
    """Spheres and capsules, whose contacts have one place in any engine. Some bodies' weight is carried."""

    def geom(own):
        return replace(own, kind="capsule", size=own.size[:2]) if own.kind == "box" else own

    bodies = [
        replace(own, geoms=tuple(map(geom, own.geoms)), gravcomp=float(rng.choice([0, 0, 0.7]))) for own in rig.bodies
    ]
    return rig.replace(bodies=tuple(bodies))


def exact(model):
    model.opt.solver, model.opt.iterations, model.opt.tolerance = mujoco.mjtSolver.mjSOL_NEWTON, 200, 1e-14
    return model


def relative(ours, theirs):
    return np.linalg.norm(ours - theirs, axis=-1) / np.linalg.norm(theirs, axis=-1)


@given(rig=rigs())
def test_the_inverse_weights_are_the_compilers(rig):
    model, (of_bodies, of_dofs) = compiled(rig), inverse_weights(without_free_joint(rig))
    assert_allclose(of_bodies, model.body_invweight0[1:, 0], rtol=1e-8)
    assert_allclose(of_dofs, model.dof_invweight0, rtol=1e-8)


@given(rig=any_physics(rigs(), contact_model="soft", integrator="Euler"), rng=generators())
def test_the_converged_constraint_forces_are_mujocos(rig, rng):
    """Limits, both cones at every condim, dry friction and equalities, deep in overlap."""
    rig = rounded(rig, rng)
    if any(
        [own.kind for own in body.joints] == ["ball", "slide"] for body in rig.bodies
    ):  # MuJoCo's J' v differs there
        rig = rig.replace(equalities=tuple(own for own in rig.equalities if not isinstance(own, Connect)))
    model, sim = exact(compiled(rig)), Simulator(rig, 6, threads=1, precision="float64")
    qpos, qvel = random_states(rig, rng, 6)
    qpos[:, 2:3] -= 0.25 * rig.floating
    inputs = rng.uniform(-0.7, 0.7, (6, rig.nu))
    sim.set(qpos, qvel, activations=inputs)
    theirs = [forward(model, *state, state[-1]) for state in zip(qpos, qvel, inputs, strict=True)]
    errors = relative(sim.batch.dynamics(("qacc",))["qacc"], [own.qacc for own in theirs])
    jammed = [abs(own.efc_force).max(initial=0) > 100 * rig.mass * G for own in theirs]  # a documented limit
    assert np.where(jammed, 0, errors).max() < 1e-3  # sweeps stop at a change of 1e-7, or after 10,000


@pytest.mark.parametrize("integrator", ["Euler", "implicitfast", "RK4"])
@given(rig=rigs(contacts=False), rng=generators())
def test_without_constraints_each_integrator_is_mujocos(integrator, rig, rng):
    """A ball's servo turns about one of its axes: implicitfast keeps only the diagonal of its damping."""
    actuators = tuple(replace(own, gear=(own.gear[0], 0.0, 0.0)) for own in rig.actuators)
    bodies = [
        replace(
            body,
            joints=tuple(replace(own, forcerange=(-1.0, 1.5)) if own.kind == "hinge" else own for own in body.joints),
        )
        for body in rounded(rig, rng).bodies
    ]
    rig = rig.replace(bodies=tuple(bodies), actuators=actuators, contact_model="soft", integrator=integrator)
    if rng.random() < 0.5:
        rig = rig.replace(air_density=300.0, viscosity=0.5, wind=(0.5, 0.0, 0.2))
    model, sim = compiled(rig), Simulator(rig, 1, threads=1, precision="float64")
    sim.set(*random_states(rig, rng, 1, speed=3))
    data = forward(model, sim.qpos[0], sim.qvel[0])
    for ctrl in random_controls(rig, (5, 1), rng):
        data.ctrl = ctrl[0]
        sim.step(ctrl, 4), mujoco.mj_step(model, data, 4)
    assert_allclose(np.r_[sim.qpos[0], sim.qvel[0]], np.r_[data.qpos, data.qvel], atol=1e-9)


def test_implicitfast_takes_a_lone_bodys_gyroscopic_forces_as_mujoco_does():
    box = '<body><freejoint/><geom type="box" size="0.05 0.1 0.2" pos="0.1 0.2 0" euler="10 20 30"/></body>'
    rig, qvel = soft_rig(box, integrator="implicitfast"), [1, 0, 0, 30, 20, -10]
    model, sim = compiled(rig), Simulator(rig, 1, precision="float64")
    sim.set(rig.qpos0, qvel)
    data = forward(model, rig.qpos0, qvel)
    run(sim, 0.2), mujoco.mj_step(model, data, 100)
    assert_allclose(sim.qvel[0], data.qvel, atol=1e-9)


@pytest.mark.filterwarnings("ignore:.*settotalmass")
@pytest.mark.parametrize("name", NINE.split())
def test_gymnasiums_models_follow_mujoco_for_five_steps_in_single_precision(name):
    path, rng = GYM_FOLDER / f"{name}.xml", np.random.default_rng(0)
    rig, model = Rig.load(path), exact(mujoco.MjModel.from_xml_path(str(path)))
    data, states, controls = mujoco.MjData(model), [], random_controls(rig, (64,), rng)
    for ctrl in controls:
        data.ctrl = ctrl
        states.append((data.qpos.copy(), data.qvel.copy()))
        mujoco.mj_step(model, data, 5)
    qpos, qvel = map(np.array, zip(*states, strict=True))
    sim = Simulator(rig, 63, threads=1)
    sim.set(qpos[:-1], qvel[:-1])
    sim.step(controls[:-1], 5)
    assert np.median(relative(sim.qvel, qvel[1:])) < 1e-3


@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
@pytest.mark.parametrize("integrator", ["Euler", "RK4", "momentum"])
def test_a_ball_rests_at_the_depth_that_its_solref_gives(simulator, cone, integrator):
    """g (1 - d) timeconst^2 dampratio^2, whatever its mass."""
    surface = 'priority="1" condim="1" solref="0.05 1.2" solimp="0.8 0.8"'
    sim = simulator(soft_rig(PLANE + BALL.format(surface), cone=cone).replace(integrator=integrator), 1)
    run(sim, 3)
    assert 0.1 - sim.qpos[0, 2] == pytest.approx(G * 0.2 * 0.05**2 * 1.2**2, rel=1e-3)
    assert sim.ground_forces[0, 0, 2] == pytest.approx(2 * G, rel=1e-4)


@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
@pytest.mark.parametrize(("condim", "start"), [(4, [0, 0, 0, 0, 0, 20]), (6, [2, 0, 0, 0, 20, 0])])
def test_a_ball_stops_spinning_and_rolling_as_in_mujoco(simulator, cone, condim, start):
    rig = soft_rig(PLANE + BALL.format(f'condim="{condim}" friction="1 0.01 0.01"'), cone=cone)
    model, sim = exact(compiled(rig)), simulator(rig, 1)
    sim.set(rig.qpos0, start)
    data = forward(model, rig.qpos0, start)
    run(sim, 0.4), mujoco.mj_step(model, data, 200)
    lost = 20 - np.linalg.norm([sim.qvel[0, 3:], data.qvel[3:]], axis=1)
    assert lost[1] > 2 and lost[0] == pytest.approx(lost[1], rel=0.05)  # it hops, so the last contact may differ


@pytest.mark.parametrize("contact_model", ["soft", "rigid"])
def test_dry_friction_takes_its_torque_from_a_turning_joint(simulator, contact_model):
    wheel = '<body><joint frictionloss="0.3"/><inertial pos="0 0 0" mass="1" diaginertia="0.5 0.5 0.5"/></body>'
    sim = simulator(soft_rig(wheel).replace(contact_model=contact_model), 2)
    sim.set([0], [[1], [-1]])
    run(sim, 1)
    assert_allclose(sim.qvel[:, 0], [0.4, -0.4], atol=1e-4)
    run(sim, 1)
    assert abs(sim.qvel).max() < 1e-6


@pytest.mark.parametrize("contact_model", ["soft", "rigid"])
@pytest.mark.parametrize("integrator", ["Euler", "momentum"])
def test_a_free_body_hangs_from_a_connect_to_the_world(simulator, contact_model, integrator):
    """The momentum correction must count that force as one from outside."""
    hook = Connect("hook", "ball", "world", (0.0, 0.0, 0.3), (0.0, 0.0, 0.4))
    rig = soft_rig(BALL.format("").replace("<body", '<body name="ball"'))
    sim = simulator(rig.replace(equalities=(hook,), contact_model=contact_model, integrator=integrator), 1)
    run(sim, 1)
    assert 0 < 0.1 - sim.qpos[0, 2] < G * 0.1 * 0.02**2 * 1.2  # the depth at the softest impedance, and a little
    assert abs(sim.step_and_measure(idle(sim)).qvel).max() < 1e-4


def test_spinning_friction_is_an_outside_torque_for_the_momentum_correction(simulator):
    """At the cone's edge the torque is its coefficient times the weight, and the ball's inertia is 0.008."""
    rig = soft_rig(PLANE + BALL.format('condim="4" friction="1 0.005"')).replace(integrator="momentum")
    sim = simulator(rig, 1)
    sim.set(rig.qpos0, [0, 0, 0, 0, 0, 20])
    run(sim, 1)
    assert 20 - sim.qvel[0, 5] == pytest.approx(0.005 * 2 * G / 0.008, rel=0.02)


@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
def test_a_pairs_two_sliding_frictions_are_mujocos(cone):
    pair = '<contact><pair geom1="floor" geom2="ball" friction="0.9 0.2"/></contact>'
    rig = soft_rig(PLANE.replace("<geom", '<geom name="floor"') + BALL.format('name="ball"'), pair, cone=cone)
    qpos, qvel = [0, 0, 0.099, 1, 0, 0, 0], [1, 2, 0, 0, 0, 0]
    sim = Simulator(rig, 1, precision="float64")
    sim.set(qpos, qvel)
    assert relative(sim.batch.dynamics(("qacc",))["qacc"][0], forward(exact(compiled(rig)), qpos, qvel).qacc) < 1e-4


@pytest.mark.parametrize("contact_model", ["soft", "rigid"])
def test_under_its_dry_friction_a_joint_creeps_at_the_speed_that_the_soft_law_gives(simulator, contact_model):
    """The force is b v / R, with b = 2 / (0.95 * 0.02) and R = (1 - 0.9) / 0.9 / mass."""
    slider = '<body><joint type="slide" frictionloss="100"/><geom size="0.1" mass="3"/></body>'
    sim = simulator(soft_rig(slider).replace(contact_model=contact_model), 1)
    run(sim, 0.5)
    assert sim.qvel[0, 0] == pytest.approx(-G / 9 * 0.95 * 0.02 / 2, rel=1e-4)


@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
def test_warm_starts_take_a_steady_creep_far_past_the_sweeps_tolerance(cone):
    box = '<body pos="0 0 0.1"><freejoint/><geom type="box" size="0.3 0.2 0.1"/></body>'
    rig = soft_rig(PLANE + box, cone=cone, gravity="1 2 -9")
    model, sim = exact(compiled(rig)), Simulator(rig, 1, precision="float64")
    data = mujoco.MjData(model)
    run(sim, 1), mujoco.mj_step(model, data, 500)
    assert relative(sim.qvel[0], data.qvel) < 1e-4
