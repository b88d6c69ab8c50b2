"""Inputs on which a solver is easily wrong without a word, under either contact model."""

import numpy as np
import pytest

from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.excitation import place_on_ground, random_controls

from .rigs import INTEGRATORS, PLANE, idle, kinetic_energy, run, soft_rig

every_contact_model = pytest.mark.parametrize("contact_model", ["soft", "rigid"])
every_integrator = pytest.mark.parametrize("integrator", INTEGRATORS)


def alone(rig, contact_model, integrator, **options):
    return Simulator(rig.replace(contact_model=contact_model, integrator=integrator), 1, threads=1, **options)


@every_contact_model
@every_integrator
@pytest.mark.parametrize("reach", [0.0, 0.02, 0.06])
def test_an_overlap_that_the_joints_can_hardly_open_stays_bounded(contact_model, integrator, reach):
    """MuJoCo reaches 32 rad/s on such a rig. With R from the row's own diagonal alone it would be 14,000."""
    capsule = '<geom type="capsule" size="0.03" fromto="0 0 0 0.2 0 0"/>'
    second = f'<body pos="{reach} 0 0.001"><joint axis="0 0 1"/>{capsule}</body>'
    first = f'<body pos="0.03 0 0"><joint axis="0 1 0"/><geom size="0.02" contype="0" conaffinity="0"/>{second}</body>'
    sim = alone(soft_rig(f'<body><freejoint/><geom size="0.1"/>{first}</body>'), contact_model, integrator)
    fastest = max(abs(sim.step_and_measure(idle(sim)).qvel[0, 3:]).max() for _ in range(1000))
    assert not sim.diverged.any() and fastest < 100


@pytest.mark.unsanitized
@every_contact_model
@pytest.mark.parametrize("integrator", ["Euler", "momentum"])
def test_a_long_chain_on_the_floor_keeps_its_contacts_and_comes_to_rest(contact_model, integrator):
    capsule = '<geom type="capsule" size="0.02" fromto="0 0 0 0.1 0 0"/>'
    links = f'<body pos="0.1 0 0"><joint type="ball"/>{capsule}' * 39 + "</body>" * 39
    sim = alone(soft_rig(f'{PLANE}<body pos="0 0 0.05"><freejoint/>{capsule}{links}</body>'), contact_model, integrator)
    run(sim, 4)
    assert not sim.dropped_contacts.any() and abs(sim.qvel).max() < 0.05
    assert sim.ground_forces[0, :, 2].sum() == pytest.approx(sim.rig.mass * 9.81, rel=0.01)


@every_contact_model
def test_a_box_that_tumbles_on_a_fixed_ball_keeps_its_energy_under_rk4(contact_model):
    box = '<body><joint type="ball"/><geom type="box" size="0.05 0.1 0.2"/></body>'
    sim = alone(soft_rig(box, gravity="0 0 0"), contact_model, "RK4")
    sim.set(sim.rig.qpos0, [3, 20, 1])
    before = kinetic_energy(sim)
    run(sim, 20)
    assert kinetic_energy(sim) == pytest.approx(before, rel=1e-3)  # 10,000 steps of float32 rounding


@pytest.mark.unsanitized
@every_contact_model
@every_integrator
def test_a_hinge_that_has_turned_for_ten_minutes_still_moves_slowly(contact_model, integrator):
    """At 60,000 rad, floats are 0.004 apart, and a slow step is 0.0008."""
    sim = alone(soft_rig('<body><joint/><geom size="0.1"/></body>'), contact_model, integrator)
    sim.set([0], [100])
    run(sim, 600)
    assert sim.qpos[0, 0] == pytest.approx(60_000, rel=2e-7)  # the rounding of the step itself
    start = sim.qpos[0, 0]
    sim.set([start], [0.4])
    run(sim, 1)
    assert sim.qpos[0, 0] - start == pytest.approx(0.4, abs=0.002)
    angle = float(start) + 0.4
    assert sim.measure().rotations[0, 0, :2, 0] == pytest.approx([np.cos(angle), np.sin(angle)], abs=1e-4)


@every_contact_model
@every_integrator
@pytest.mark.parametrize("limited", ["servo", "joint"])
def test_a_landing_does_not_take_a_servo_past_its_force_range(contact_model, integrator, limited):
    """10 kg on a leg. The servo's force is read from what it does to the load, and not from the solver's word."""
    of_joint = 'actuatorfrcrange="-20 20"' if limited == "joint" else ""
    foot = f'<body pos="0 0 -0.5"><joint name="leg" type="slide" {of_joint}/>'
    load = '<body pos="0 0 0.7"><joint type="slide"/><geom size="0.1" mass="10" contype="0" conaffinity="0"/>'
    forcerange = 'forcerange="-20 20"' if limited == "servo" else ""
    servo = f'<actuator><position joint="leg" kp="2000" kv="200" {forcerange}/></actuator>'
    rig = soft_rig(f'{PLANE}{load}{foot}<geom size="0.05" mass="1"/></body></body>', servo)
    sim = alone(rig, contact_model, integrator, precision="float64")
    speeds = [sim.step_and_measure([[0]]).qvel[0, 0] for _ in range(150)]
    forces = 10 * (np.diff(speeds) / sim.dt + 9.81)
    assert np.median(forces[-20:]) == pytest.approx(20, rel=0.02)
    if (contact_model, integrator) != ("soft", "implicitfast"):  # which, as in MuJoCo, clamps before its implicit part
        assert abs(forces).max() < 20 * (1 + 1e-4)


@pytest.mark.parametrize(("name", "solver"), [("humanoid", "aba"), ("ragdoll", "aba"), ("ragdoll", "xpbd")])
def test_no_servo_of_a_thrashing_body_reports_more_than_its_range(name, solver):
    rig, rng = Rig.load(name).with_actuators("pd"), np.random.default_rng(0)
    sim = Simulator(rig, 8, threads=1, solver=solver)
    place_on_ground(sim, rig.home, 0.5)
    limits = np.array([own.forcerange[1] for own in rig.actuators])
    controls = np.repeat(random_controls(rig, (20, 8), rng), 10, axis=0)
    shares = np.array([abs(sim.step_and_measure(ctrl).actuator_forces) / limits for ctrl in controls])
    assert 0.99 < shares.max() < 1 + 1e-4
