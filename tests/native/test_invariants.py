"""What holds for any rig, state and torque."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.excitation import random_controls
from surefoot.native.rotations import multiply, to_matrix

from .rigs import INTEGRATORS, any_physics, energy, generators, kinetic_energy, random_states, rigs, run, unit

WEIGHTLESS = (0.0, 0.0, 0.0)


def started(sim, rng, **sizes):
    sim.set(*random_states(sim.rig, rng, sim.num_worlds, **sizes))
    return sim


@given(rig=any_physics(rigs(floating=True), equalities=False, integrator="momentum"), rng=generators())
def test_momentum_in_flight_changes_by_gravity_alone(simulator, rounding, rig, rng):
    sim = started(simulator(rig.replace(ground=None), 4), rng)
    start = sim.measure()
    for ctrl in random_controls(rig, (10, 4), rng):
        now = sim.step_and_measure(ctrl, 20)
    assert_allclose(now.centre_velocity - start.centre_velocity, np.tile(rig.gravity, (4, 1)) * 0.4, atol=rounding)
    assert_allclose(now.angular_momentum, start.angular_momentum, atol=20 * rounding)  # of up to 10 kg m^2/s


def drifts(rig, states, ctrl, error, longest=5e-4):
    """The error over 0.1 s, at a step, at half of it and at a quarter."""
    errors = []
    for dt in (longest, longest / 2, longest / 4):
        sim = Simulator(rig, len(ctrl), dt, 1, "float64")
        sim.set(*states)
        start = error(sim)
        run(sim, 0.1, ctrl)
        errors.append(np.linalg.norm(error(sim) - start))
    return np.array(errors)


def momentum(sim):
    now = sim.measure()
    return np.hstack([sim.rig.mass * now.centre_velocity, now.angular_momentum])


class TestWithoutTheMomentumCorrection:
    """A wrong force between two bodies would leave a drift that no shorter step removes."""

    @pytest.mark.parametrize("integrator", ["Euler", "implicitfast"])
    @given(rig=any_physics(rigs(floating=True, contacts=False), equalities=False), rng=generators())
    def test_the_drift_halves_with_the_step(self, integrator, rig, rng):
        states, ctrl = random_states(rig, rng, 4), random_controls(rig, (4,), rng)
        errors = drifts(rig.replace(gravity=WEIGHTLESS, integrator=integrator), states, ctrl, momentum)
        assert errors[-1] > 1e-9  # the correction is really off
        assert_allclose(errors[:-1] / errors[1:], 2, rtol=0.2)  # with a wrong force, the ratio would go to 1

    @pytest.mark.parametrize("name", ["humanoid", "creature"])
    @pytest.mark.parametrize("contact_model", ["soft", "rigid"])
    def test_limits_and_self_contacts_add_no_momentum(self, name, contact_model):
        rig = Rig.load(name).replace(gravity=WEIGHTLESS, ground=None, integrator="Euler", contact_model=contact_model)
        rng = np.random.default_rng(0)
        states, ctrl = random_states(rig, rng, 8), np.sign(random_controls(rig, (8,), rng))
        errors = drifts(rig, states, ctrl, momentum)
        assert_allclose(errors[:-1] / errors[1:], 2, rtol=0.2)


@pytest.mark.parametrize("integrator", INTEGRATORS)
@given(
    rig=any_physics(rigs(contacts=False, passive=False, actuated=False), equalities=False, dissipative=False),
    rng=generators(),
)
def test_the_energy_drift_of_an_unpowered_rig_falls_at_the_integrators_order(integrator, rig, rng):
    rig, states = rig.replace(integrator=integrator), random_states(rig, rng, 4, speed=3 if integrator == "RK4" else 1)
    if integrator == "RK4":  # at shorter steps its drift is lost in rounding
        errors = drifts(rig, states, np.zeros((4, 0)), energy, longest=0.00125)
        assert errors[0] / errors[2] > 128 or errors[1] < 1e-10  # 256 for the fourth order, and 64 for the third
    else:
        errors = drifts(rig, states, np.zeros((4, 0)), energy)
        assert_allclose(errors[:-1] / errors[1:], 2, rtol=0.05)


@given(rig=any_physics(rigs(floating=True, passive=False, actuated=False), equalities=False), rng=generators())
def test_the_ground_and_the_limits_give_no_energy(simulator, rig, rng):
    apart = [replace(body, geoms=tuple(replace(geom, conaffinity=0) for geom in body.geoms)) for body in rig.bodies]
    dt = 0.0005 if rig.integrator in ("Euler", "implicitfast") else None  # a spinning limb gains energy under those
    sim = simulator(rig.replace(bodies=tuple(apart)), 4, dt)  # overlaps at the start would hold energy
    qpos, qvel = random_states(rig, rng, 4, spread=0.05)
    qpos[:, 2] = 1.2
    sim.set(qpos, qvel)
    start = energy(sim)
    for _ in range(10):
        run(sim, 0.1)
        assert (energy(sim) < start + 1e-3 * (start + kinetic_energy(sim))).all()  # Euler's own error, h w / 2
    assert (energy(sim) < 0.7 * start).all()


@given(rig=any_physics(rigs(), equalities=False), rng=generators())
def test_quaternions_stay_of_unit_length(simulator, precision, rig, rng):
    sim = started(simulator(rig, 4), rng, speed=10)
    run(sim, 0.5, random_controls(rig, (4,), rng))
    # Under the soft law a start that is jammed into itself may diverge, which is a documented limit.
    assert not (sim.diverged.all() if rig.contact_model == "soft" else sim.diverged.any())
    for joint in (joint for joint in rig.joints if joint.nq > 1):
        lengths = np.linalg.norm(sim.qpos[:, rig.qpos_slices[joint.name]][:, -4:], axis=1)
        assert_allclose(lengths, 1, atol=4 * np.finfo(precision).eps)


@given(rig=any_physics(rigs(floating=True)), rng=generators())
def test_friction_stays_inside_its_cone(simulator, rounding, rig, rng):
    sim, scales = started(simulator(rig, 4), rng), rng.uniform(0, 1.5, 4)
    sim.set_scales(friction=scales)
    run(sim, 0.25)
    forces = np.array([sim.step_and_measure(ctrl, 10).ground_forces for ctrl in random_controls(rig, (20, 4), rng)])
    coefficients = [max(geom.friction for geom in (rig.ground, *body.geoms)) for body in rig.bodies]
    assert forces[..., 2].max() > 0 and forces[..., 2].min() >= 0
    assert (
        np.hypot(forces[..., 0], forces[..., 1]) <= np.outer(scales, coefficients) * forces[..., 2] * (1 + rounding)
    ).all()


@given(rig=any_physics(rigs(floating=True), equalities=False), rng=generators())
def test_moving_and_turning_the_whole_world_changes_nothing(rig, rng):
    """A soft contact's friction rows follow the world's axes, as in MuJoCo, so such a world is only moved."""
    turn, shift = unit(rng, 4) if rig.contact_model == "rigid" else np.eye(4)[0], rng.normal(size=3) * 100
    rotation = to_matrix(turn)
    ground = replace(rig.ground, pos=tuple(shift), quat=tuple(turn))
    qpos, qvel = random_states(rig, rng, 4)
    moved_qpos = np.hstack([qpos[:, :3] @ rotation.T + shift, multiply(turn, qpos[:, 3:7]), qpos[:, 7:]])
    moved = rig.replace(ground=ground, gravity=tuple(rotation @ rig.gravity))
    here, there = (Simulator(each, 4, threads=1, precision="float64") for each in (rig, moved))
    here.set(qpos, qvel)
    there.set(moved_qpos, np.hstack([qvel[:, :3] @ rotation.T, qvel[:, 3:]]))
    ctrl = random_controls(rig, (4,), rng)
    ours, theirs = here.step_and_measure(ctrl, 25), there.step_and_measure(ctrl, 25)
    assert_allclose((theirs.positions - shift) @ rotation, ours.positions, atol=1e-7)  # impacts magnify rounding


@given(rig=any_physics(rigs(floating=True)), rng=generators())
def test_single_precision_is_as_good_a_hundred_kilometres_away(rig, rng):
    qpos, qvel = random_states(rig, rng, 1)
    qpos[:, :2] = 0
    far = np.float32(1e5 * unit(rng, 2))
    sim = Simulator(rig, 2, threads=1)
    sim.set([qpos[0], np.r_[far, qpos[0, 2:]]], qvel)
    run(sim, 0.5, np.repeat(random_controls(rig, (1,), rng), 2, axis=0))
    assert np.array_equal(*sim.qvel) and np.array_equal(*sim.qpos[:, 2:])
    assert_allclose(sim.qpos[1, :2] - far, sim.qpos[0, :2], atol=2**-7)  # the spacing of floats out there
