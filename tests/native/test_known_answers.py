"""Physics whose answer is known in closed form."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ellipk

from surefoot.native import Rig
from surefoot.native.diagnostics.excitation import place_on_ground, random_controls
from surefoot.native.rotations import from_rotation_vector, to_matrix

from .rigs import G, energy, idle, kinetic_energy, make_rig, run, words

CUBE = '<geom type="box" size="0.1 0.1 0.1" mass="1" friction="0.4"/>'
BALL = '<geom size="0.1" mass="1" friction="0.4"/>'


def free_body(contents, **options):
    return make_rig(f"<body><freejoint/>{contents}</body>", **options)


def on_slope(geom, degrees=0.0, heading=0.0):
    """A body 0.1 m in radius on a plane, and the direction down that plane."""
    tilt = from_rotation_vector(math.radians(degrees) * np.array([-math.sin(heading), math.cos(heading), 0]))
    plane = f'<geom type="plane" size="0 0 1" quat="{words(tilt)}" friction="0.4"/>'
    body = f'<body pos="{words(0.1 * to_matrix(tilt)[:, 2])}" quat="{words(tilt)}"><freejoint/>{geom}</body>'
    return make_rig(plane + body, timestep=0.001), to_matrix(tilt) @ (math.cos(heading), math.sin(heading), 0)


def trace(sim, steps, read):
    values = []
    for _ in range(steps):
        sim.step(idle(sim))
        values.append(read())
    return np.array(values, float)


def test_free_fall_drops_by_the_sum_of_its_steps(simulator, rounding):
    sim = simulator(free_body(BALL), 1, dt=1 / 60)
    run(sim, 2)
    assert_allclose(-sim.qpos[0, 2], G / 60**2 * 120 * 121 / 2, rtol=rounding / 10)


@pytest.mark.parametrize("servo", [False, True])
@pytest.mark.parametrize(("k", "c"), [(50, 2), (1e7, 0), (0, 1e5)])
def test_a_spring_and_damper_are_implicit(simulator, rounding, servo, k, c):
    passive = "" if servo else f'stiffness="{k}" damping="{c}"'
    actuator = f'<actuator><position joint="j" kp="{k}" kv="{c}"/></actuator>' * servo
    body = f'<body><joint name="j" type="slide" axis="1 0 0" {passive}/><geom size="0.1" mass="2"/></body>'
    sim, (h, m, x, v) = simulator(make_rig(body, actuator), 1, dt=0.01), (0.01, 2, 0.3, -1.0)
    sim.set([x], [v])
    for _ in range(20):
        v = (v - h * k * x / m) / (1 + h * c / m + h * h * k / m)
        x += h * v
        sim.step(idle(sim))
        assert_allclose([sim.qpos[0, 0], sim.qvel[0, 0]], [x, v], atol=rounding)


@pytest.mark.parametrize("joint", ['axis="0 1 0"', 'type="ball"'])
@pytest.mark.parametrize(("degrees", "period"), [(0.1, 2.006067), (90, 2.367842)])
def test_a_pendulum_keeps_its_period(simulator, joint, degrees, period):
    angle = math.radians(degrees)
    assert 4 * ellipk(math.sin(angle / 2) ** 2) / math.sqrt(G) == pytest.approx(period, abs=1e-6)
    bob = '<inertial pos="0 0 -1" mass="1" diaginertia="1e-6 1e-6 1e-6"/>'
    sim = simulator(make_rig(f"<body><joint {joint}/>{bob}</body>"), 1, dt=0.002)
    sim.set([angle] if sim.rig.nq == 1 else from_rotation_vector([0, angle, 0]))
    swing = trace(sim, 1600, lambda: sim.qpos[0, 0 if sim.rig.nq == 1 else 2])
    steps = np.flatnonzero((swing[:-1] > 0) & (swing[1:] <= 0))
    first, second = sim.dt * (steps + swing[steps] / (swing[steps] - swing[steps + 1]))
    assert second - first == pytest.approx(period, rel=1e-5)  # the integrator's error is (h w)^2 / 24 = 2e-6


def test_a_free_top_precesses_at_half_its_spin(simulator):
    sim = simulator(free_body('<inertial pos="0 0 0" mass="1" diaginertia="0.04 0.04 0.02"/>'), 1, dt=1e-4)
    sim.set(sim.rig.qpos0, [0, 0, 0, 1, 0, 4])
    run(sim, 1)
    # The error is of first order: h w^2 t / 2, or 8e-4. In single precision, 10,000 roundings add half as much.
    assert_allclose(sim.qvel[0, 3:], [math.cos(2), -math.sin(2), 4], atol=1.5e-3)


@pytest.mark.parametrize("spin", [(0.1, 5, 0.1), (5, 0.5, 0.5), (0.5, 0.5, 5), (20, 30, 10)])
def test_a_tumbling_box_keeps_its_momentum_and_gains_no_energy(simulator, rounding, spin):
    sim = simulator(free_body('<geom type="box" size="0.05 0.2 0.45" pos="0.1 0.2 0"/>'), 1, dt=0.001)
    sim.set(sim.rig.qpos0, [-2, 2, 8, *spin])
    start, turning = sim.measure(), []
    for tenth in range(21):
        now, t = sim.measure(), tenth / 10
        fall = np.array([0, 0, -G * t * (t + sim.dt) / 2])
        assert_allclose(now.centre_of_mass, start.centre_of_mass + start.centre_velocity * t + fall, atol=20 * rounding)
        # Rounding is not random from step to step: it gathers at about one unit in the last place a step.
        assert abs(now.angular_momentum - start.angular_momentum).max() < 4 * rounding * abs(now.angular_momentum).max()
        turning.append(kinetic_energy(sim)[0] - sim.rig.mass * np.square(now.centre_velocity, dtype=float).sum() / 2)
        run(sim, 0.1)
    assert max(turning) <= turning[0] * (1 + 8 * rounding)


@pytest.mark.parametrize("name", ["humanoid", "creature"])
def test_a_rig_flailing_a_kilometre_up_changes_its_momentum_by_gravity_alone(simulator, rounding, name):
    rig, rng = Rig.load(name), np.random.default_rng(0)
    sim = simulator(rig, 4)
    sim.set(rig.qpos0 + 1000 * np.eye(rig.nq)[2], np.r_[1, -2, 3, 1, 1, -1, np.zeros(rig.nv - 6)])
    start, touched = sim.measure(), False
    for _ in range(60):
        now = sim.step_and_measure(np.sign(random_controls(rig, (4,), rng)), 8)
        touched |= now.self_forces.any()
    assert touched and not sim.diverged.any()
    assert_allclose(now.centre_velocity - start.centre_velocity, [[0, 0, -G * 480 * sim.dt]] * 4, atol=5 * rounding)
    assert_allclose(now.angular_momentum, start.angular_momentum, atol=30 * rounding)  # of 20 kg m^2/s


@pytest.mark.parametrize("degrees", [0, 17, 45, 200])
def test_a_launched_cube_stops_straight_and_flat(simulator, degrees):
    rig, heading = on_slope(CUBE, heading=math.radians(degrees))
    sim = simulator(rig, 1)
    run(sim, 0.3)
    sim_start = sim.qpos[0]
    sim.set(sim_start, [*heading, 0, 0, 0])
    speeds = trace(sim, 400, lambda: sim.qvel[0, :3] @ heading)
    travel = sim.qpos[0, :3] - sim_start[:3]
    # Euler's steps fall short by h v / 2. The cube leans 0.1 degrees on its soft corners, and rights itself.
    assert travel @ heading == pytest.approx(0.12742 - sim.dt / 2, abs=2e-4)
    assert (np.argmax(speeds < 1e-3) + 1) * sim.dt == pytest.approx(0.25484, abs=2 * sim.dt)
    assert abs(np.cross(travel, heading)[2]) < 2e-5
    assert abs(sim.qpos[0, 4:]).max() < 1e-3


def test_a_cube_slips_when_a_rising_push_passes_its_friction(simulator):
    sim = simulator(on_slope(CUBE)[0], 1)
    run(sim, 0.3)
    speeds = []
    for step in range(1, 301):
        sim.set_pushes([[20 * step * sim.dt, 0, 0]], [[0, -2 * step * sim.dt, 0]])  # at the height of its base
        sim.step(idle(sim))
        speeds.append(sim.qvel[0, 0])
    assert max(map(abs, speeds[:194])) < 1e-4
    assert 0.3 - math.sqrt(speeds[-1] / 10) == pytest.approx(0.1962, abs=sim.dt)  # v = 10 (t - t0)^2


@pytest.mark.parametrize("heading", [0, 0.7])
@pytest.mark.parametrize(
    ("geom", "degrees", "acceleration"),
    [(CUBE, 21.7, 0), (CUBE, 21.9, 0.01818), (CUBE, 30, 1.5067), (BALL, 30, 3.5036)],
)
def test_a_body_on_a_slope_holds_slides_or_rolls(simulator, geom, degrees, acceleration, heading):
    rig, downhill = on_slope(geom, degrees, heading)
    sim = simulator(rig, 1)
    run(sim, 1.5 if acceleration == 0 else 0.5)
    before = sim.qvel[0, :3]
    run(sim, 0.5)
    # A ball sunk by 0.1 mm rolls on a radius 0.1% smaller.
    assert_allclose((sim.qvel[0, :3] - before) / 0.5, acceleration * downhill, atol=1e-3 * acceleration + 1e-4)
    assert acceleration or abs(sim.qvel).max() < 1e-4


def test_a_ball_launched_without_spin_settles_at_five_sevenths(simulator):
    sim = simulator(on_slope(BALL)[0], 1)
    sim.set(sim.rig.qpos0, [0.6, 0.8, 0, 0, 0, 0])
    run(sim, 0.5)
    assert_allclose(sim.qvel[0, :2], np.array([0.6, 0.8]) * 5 / 7, rtol=1e-3)


@pytest.mark.parametrize("name", ["humanoid", "creature"])
def test_a_standing_rig_is_carried_by_its_weight_and_its_feet_do_not_creep(simulator, name):
    rig = Rig.load(name).with_actuators("pd")
    sim = simulator(rig, 1)
    sim.set_scales(strength=8)  # stiff enough to stand with no control of its balance
    place_on_ground(sim, rig.qpos0)
    run(sim, 6)
    before = sim.measure()
    run(sim, 5)
    after, feet = sim.measure(), before.ground_forces[0, :, 2] > 0
    assert after.positions[0, 0, 2] > 0.95 * rig.qpos0[2]
    assert_allclose(after.ground_forces[0].sum(0), [0, 0, rig.mass * G], atol=1e-3 * rig.mass * G)
    assert_allclose(after.positions[0, feet], before.positions[0, feet], atol=1e-4)


@pytest.mark.parametrize("geom", [CUBE, BALL, '<geom type="capsule" size="0.1 0.3" euler="0 90 0"/>'])
def test_a_body_at_rest_neither_jitters_nor_creeps(simulator, geom):
    sim = simulator(on_slope(geom)[0], 1, dt=1 / 240)
    run(sim, 2)
    rested, start = sim.qpos, energy(sim)
    assert abs(trace(sim, 200, lambda: sim.qvel)).max() < 1e-5
    run(sim, 60)
    assert_allclose(sim.qpos, rested, atol=1e-5)
    assert 0 < 0.1 - sim.qpos[0, 2] < 5e-4
    assert energy(sim) <= start + 1e-5
