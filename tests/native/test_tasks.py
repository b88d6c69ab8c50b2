"""What tasks need of a simulator: variety, pushes, air, and safety from a world that goes wrong."""

import math
from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.excitation import lay_down, place_on_ground, random_controls
from surefoot.native.model.actuation import peak_force
from surefoot.native.model.inertia import scaled

from .peers import compiled, forward
from .rigs import PLANE, G, generators, idle, make_rig, random_states, rigs, run


def rescaled(rig, masses, friction, strengths):
    def rough(geom):
        return replace(geom, friction=geom.friction * friction)

    def strong(actuator, by):
        changes = {name: getattr(actuator, name) * by for name in ("gain", "bias", "kp", "kv")}
        return replace(actuator, **changes, forcerange=tuple(end * by for end in actuator.forcerange))

    bodies = [
        replace(body, inertial=scaled(body.inertial, mass), geoms=tuple(map(rough, body.geoms)))
        for body, mass in zip(rig.bodies, masses, strict=True)
    ]
    actuators = tuple(map(strong, rig.actuators, strengths))
    return rig.replace(bodies=tuple(bodies), actuators=actuators, ground=rough(rig.ground))


@given(rig=rigs(), rng=generators())
def test_a_scaled_world_moves_as_a_rig_built_that_way(rig, rng):
    masses, strengths, friction = (rng.uniform(0.5, 2, size) for size in (len(rig.bodies), rig.nu, None))
    sims = [Simulator(each, 2, precision="float64") for each in (rig, rig, rescaled(rig, masses, friction, strengths))]
    sims[0].set_scales(mass=[masses], friction=friction, strength=[strengths], worlds=1)
    (qpos, qvel), ctrl = random_states(rig, rng, 2), random_controls(rig, (2,), rng)
    qpos[:, 2:3] -= 0.3 * rig.floating
    for sim in sims:
        sim.set(qpos, qvel)
        sim.step(ctrl, 20)
    varied, plain, built = (sim.qvel for sim in sims)
    assert np.array_equal(varied[0], plain[0])
    assert_allclose(varied[1], built[1], atol=1e-7)  # impacts magnify rounding


@given(rig=rigs(), rng=generators())
def test_gains_and_centres_of_mass_act_as_in_a_mujoco_model_that_is_edited(rig, rng):
    sim, model = Simulator(rig, 2, precision="float64"), compiled(rig)
    (stiffness, damping), mass = rng.uniform(0.5, 2, (2, rig.nu)), rng.uniform(0.5, 2, len(rig.bodies))
    shift, ctrl = rng.normal(size=(len(rig.bodies), 3)) * 0.02, random_controls(rig, (2,), rng)
    sim.set(*random_states(rig, rng, 2))
    plain = sim.accelerations(ctrl)
    sim.set_scales(centre_shift=shift, stiffness=[stiffness], worlds=1)
    sim.set_scales(mass=[mass], damping=[damping], worlds=1)
    aim = [s if own.kp else d if own.kv else 1 for own, s, d in zip(rig.actuators, stiffness, damping, strict=True)]
    model.actuator_gainprm[:, 0] *= aim
    model.actuator_biasprm[:, :3] *= np.transpose([aim, stiffness, damping])
    model.body_ipos[1:] += shift
    model.body_sameframe[:] = model.body_simple[:] = model.dof_simplenum[:] = 0
    model.body_mass[1:] *= mass
    model.body_inertia[1:] *= mass[:, None]
    theirs = forward(model, sim.qpos[1], sim.qvel[1], ctrl[1]).qacc_smooth
    restored = Simulator(rig, 2, precision="float64")
    restored.set_state(sim.get_state())
    assert_allclose(restored.accelerations(ctrl), [plain[0], theirs], atol=1e-9 * abs(theirs).max())


@pytest.mark.parametrize(("solver", "integrator"), [("aba", "momentum"), ("aba", "RK4"), ("xpbd", "momentum")])
def test_a_delayed_world_moves_as_one_stepped_in_two_calls(solver, integrator):
    rig = Rig.load("ragdoll").replace(integrator=integrator)
    (before, ctrl), delays = np.random.default_rng(0).uniform(-0.1, 0.1, (2, 11, rig.nu)), np.arange(11) % 5
    sim = Simulator(rig, 11, solver=solver)
    now = sim.step_and_measure(ctrl, 4, before=before, delay=delays)
    for world, delay in enumerate(delays):
        alone = Simulator(rig, 1, solver=solver)
        for step in range(4):
            alone.step((before if step < delay else ctrl)[[world]])
        assert np.array_equal(alone.qvel[0], now.qvel[world])


@given(rig=rigs(), rng=generators())
def test_pushes_accelerate_as_mujocos_applied_forces(rig, rng):
    sim, model = Simulator(rig, 2, precision="float64"), compiled(rig)
    sim.set(*random_states(rig, rng, 2))
    unpushed, wrenches = sim.accelerations(idle(sim)), rng.normal(size=(len(rig.bodies), 6)) * 10
    sim.set_pushes(wrenches[:, :3], wrenches[:, 3:], worlds=[False, True])
    theirs = forward(model, sim.qpos[1], sim.qvel[1], pushes=wrenches).qacc_smooth
    assert_allclose(sim.accelerations(idle(sim)), [unpushed[0], theirs], atol=1e-9 * abs(theirs).max())
    sim.set_pushes()
    assert np.array_equal(sim.accelerations(idle(sim)), unpushed)


def test_a_push_changes_the_momentum_by_its_impulse(simulator, rounding):
    sim = simulator(Rig.load("creature").replace(ground=None, gravity=(0, 0, 0)), 2)
    forces, torques = np.zeros((2, 2, 41, 3))
    forces[0, 8], torques[1, 8] = (30, -20, 10), (1, 2, -3)
    sim.set_pushes(forces, torques)
    now = sim.step_and_measure(idle(sim), 120)
    assert_allclose(now.centre_velocity, forces[:, 8] * 0.5 / sim.rig.mass, atol=rounding)
    assert_allclose(now.angular_momentum[1], torques[1, 8] * 0.5, atol=rounding)


def test_a_plate_falls_through_air_at_its_terminal_speed_and_drifts_with_the_wind(simulator):
    plate = '<body><freejoint/><geom type="box" size="0.5 0.5 0.25" mass="0.1"/></body>'
    still, windy = (
        simulator(make_rig(plate, density=1.2, **air), 1) for air in ({}, {"wind": "2 0 0", "viscosity": 0.02})
    )
    run(still, 5)
    run(windy, 10)
    assert still.qvel[0, 2] == pytest.approx(-math.sqrt(2 * 0.1 * G / 1.2), rel=1e-4)
    assert windy.qvel[0, 0] == pytest.approx(2, rel=1e-3)


def test_each_body_reports_its_own_share_of_the_weight(simulator):
    foot = '<body pos="{} 0 0"><geom size="0.1" mass="{}"/></body>'
    feet = foot.format(-1, 1) + foot.format(1, 3)
    sim = simulator(make_rig(f'{PLANE}<body pos="0 0 0.1"><freejoint/>{feet}</body>'), 1)
    run(sim, 1)
    assert_allclose(sim.ground_forces[0, :, 2], [0, G, 3 * G], rtol=1e-3)


def test_a_muscle_follows_its_control_with_a_lag(simulator, rounding):
    sim = simulator(Rig.load("creature"), 1)
    now = sim.step_and_measure(np.full((1, 62), 5), 12)  # clipped to 1
    lag = sim.rig.actuators[0].timeconst
    assert_allclose(now.activations, 1 - math.exp(-12 * sim.dt / lag), atol=rounding)
    assert_allclose(now.actuator_forces, 1 - math.exp(-11 * sim.dt / lag), atol=rounding)


def test_a_saturated_servo_gives_its_limit_and_settles_on_its_target(simulator):
    servo = '<actuator><position joint="j" kp="1e4" kv="300" forcerange="-2 2"/></actuator>'
    sim = simulator(make_rig('<body><joint name="j"/><geom size="0.1"/></body>', servo), 1)
    forces = [sim.step_and_measure([[1.0]]).actuator_forces[0, 0] for _ in range(2000)]
    assert forces[0] == pytest.approx(2, rel=0.01)
    assert max(map(abs, forces)) < 2.02
    assert sim.qpos[0, 0] == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("speed", [1e30, 1e5, 2e4])
def test_a_diverged_world_is_flagged_stays_finite_and_leaves_the_others_alone(simulator, speed):
    rig, rng = Rig.load("creature"), np.random.default_rng(0)
    sim, control = simulator(rig, 4), simulator(rig, 4)
    lay_down(sim, rng, 0.5, seconds=0.3)
    control.set_state(sim.get_state())
    sim.set(pose := sim.qpos[2], np.r_[np.zeros(10), speed, speed, np.zeros(rig.nv - 12)], worlds=2)
    for ctrl in random_controls(rig, (3, 4), rng):
        now = sim.step_and_measure(ctrl, 10)
        control.step(ctrl, 10)
        assert all(np.isfinite(part).all() for part in (*astuple(now), sim.get_state(), sim.accelerations(ctrl)))
    assert sim.diverged.tolist() == [False, False, True, False] == now.diverged.astype(bool).tolist()
    assert_allclose(sim.qpos[2], pose, atol=1e-6)
    assert not sim.qvel[2].any() and not sim.ground_forces[2].any()
    assert sim.get_state([0, 1, 3]).tobytes() == control.get_state([0, 1, 3]).tobytes()
    sim.set(rig.home, worlds=sim.diverged)
    run(sim, 0.05)
    assert not sim.diverged.any() and sim.qvel[2].any()


def test_too_many_contacts_keep_the_deepest_and_are_counted(simulator):
    depths = [1, 4, 2, 5, 3]
    feet = "".join(
        f'<body pos="{i} {i % 2} {-depth / 1000}"><geom size="0.1"/></body>' for i, depth in enumerate(depths)
    )
    sim = simulator(make_rig(f'{PLANE}<body pos="0 0 0.1"><freejoint/>{feet}</body>'), 2, max_contacts=2)
    sim.set([0, 0, 1, 1, 0, 0, 0], worlds=1)
    now = sim.step_and_measure(idle(sim))
    assert (now.ground_forces[0, 1:, 2] > 0).tolist() == [depth > 3 for depth in depths]
    assert sim.dropped_contacts.tolist() == [3, 0]
    sim.set(sim.qpos)
    assert not sim.dropped_contacts.any()


def test_what_is_returned_is_the_callers_own(simulator):
    sim = simulator(Rig.load("humanoid"), 3)
    kept = [sim.qpos, sim.body_positions, sim.get_state(), sim.measure().qvel]
    copies = [array.copy() for array in kept]
    run(sim, 0.1)
    assert all(map(np.array_equal, kept, copies))
    state = sim.get_state()
    for array in (sim.qpos, sim.qvel, sim.get_state(), sim.measure().qpos):
        array[:] = 7
    assert np.array_equal(sim.get_state(), state)


def test_the_creature_is_as_documented():
    rig = Rig.load("creature")
    kinds = [joint.kind for joint in rig.joints]
    assert (len(rig.bodies), rig.nv, rig.nu, kinds.count("ball"), kinds.count("hinge")) == (41, 68, 62, 11, 29)
    assert all(actuator.filter != "none" for actuator in rig.actuators)


@pytest.mark.parametrize("name", ["humanoid", "creature"])
def test_a_built_in_rig_starts_on_the_ground_clear_of_itself_and_falls_if_it_does_nothing(name):
    sim = Simulator(Rig.load(name), 1)
    assert abs(sim.measure().clearances.min()) < 1e-3
    place_on_ground(sim, sim.rig.home)
    assert sim.overlaps()["self"].number == sim.overlaps()["limits"].number == 0
    run(sim, 5)
    assert sim.qpos[0, 2] < 0.6 * sim.rig.qpos0[2]


@pytest.mark.parametrize("drive", ["torque", "muscle", "pd"])
def test_another_drive_keeps_each_joints_strength(drive):
    def torques(rig):
        return [peak_force(actuator) * np.linalg.norm(actuator.gear) for actuator in rig.actuators]

    rig = Rig.load("humanoid")
    assert_allclose(torques(rig.with_actuators("pd").with_actuators(drive)), torques(rig))
