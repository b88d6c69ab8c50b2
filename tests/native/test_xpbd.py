"""The XPBD solver: closed forms, the other solver as a reference, and the same promises of determinism."""

import math
import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.excitation import place_on_ground, random_controls
from surefoot.native.rotations import from_rotation_vector

from .rigs import G, energy, idle, kinetic_energy, make_rig, random_rig, random_states, run
from .test_determinism import outcome, outcomes_by_width, snapshot, task
from .test_known_answers import BALL, CUBE, free_body, on_slope, trace

RAGDOLL = Rig.load("ragdoll")


@pytest.fixture
def xpbd(precision):
    return partial(Simulator, solver="xpbd", precision=precision, threads=1)


def random_tree(seed, **kinds):
    """A random rig cut down to one hinge or ball a body, with no armature or self-collision."""
    rig, bodies = random_rig(np.random.default_rng(seed), **kinds), []
    for body in rig.bodies:
        turning = [joint for joint in body.joints if joint.kind != "slide"]
        if not turning:
            break
        geoms = tuple(replace(geom, conaffinity=0) for geom in body.geoms)
        bodies.append(replace(body, joints=(replace(turning[0], armature=0.0),), geoms=geoms))
    names = {body.joints[0].name for body in bodies}
    actuators = tuple(actuator for actuator in rig.actuators if actuator.joint in names)
    return (
        rig.replace(bodies=tuple(bodies), actuators=actuators) if len(bodies) > 1 else random_tree(seed + 100, **kinds)
    )


def test_free_fall_drops_by_the_sum_of_its_substeps(xpbd, rounding):
    sim = xpbd(free_body(BALL), 1, dt=1 / 15, xpbd_substeps=4)
    run(sim, 2)
    assert_allclose(-sim.qpos[0, 2], G / 60**2 * 120 * 121 / 2, rtol=rounding / 10)


@pytest.mark.parametrize(("k", "c"), [(50, 2), (9e3, 0), (0, 1e4)])
def test_a_spring_and_damper_are_implicit(xpbd, k, c):
    joint = f'<joint axis="0 0 1" stiffness="{k}" damping="{c}"/>'
    rig = make_rig(f'<body>{joint}<inertial pos="0 0 0" mass="1" diaginertia="2 2 2"/></body>')
    sim, (h, m, x, v) = xpbd(rig, 1, dt=0.01, xpbd_substeps=1), (0.01, 2, 0.03, -1.0)
    sim.set([x], [v])
    for _ in range(20):
        v = (v - h * k * x / m) / (1 + h * c / m + h * h * k / m)
        x += h * v
        sim.step(idle(sim))
        assert_allclose([sim.qpos[0, 0], sim.qvel[0, 0]], [x, v], atol=1e-5)


@pytest.mark.parametrize("joint", ['axis="0 1 0"', 'type="ball"'])
@pytest.mark.parametrize(("degrees", "period"), [(1, 2.006105), (90, 2.367842)])
def test_a_pendulum_keeps_its_period(xpbd, joint, degrees, period):
    rod = '<inertial pos="0 0 -0.5" mass="1" diaginertia="0.25 0.25 0.1"/>'  # swings as a bob at 1 m does
    sim, angle = (
        xpbd(make_rig(f"<body><joint {joint}/>{rod}</body>"), 1, dt=0.004, xpbd_substeps=16),
        math.radians(degrees),
    )
    sim.set([angle] if sim.rig.nq == 1 else from_rotation_vector([0, angle, 0]))
    swing = trace(sim, 800, lambda: sim.qpos[0, 0 if sim.rig.nq == 1 else 2])
    steps = np.flatnonzero((swing[:-1] > 0) & (swing[1:] <= 0))
    first, second = sim.dt * (steps + swing[steps] / (swing[steps] - swing[steps + 1]))
    assert second - first == pytest.approx(period, rel=2e-5 * degrees)  # a wide swing loses a little


def test_a_hinge_counts_its_whole_turns(xpbd):
    sim = xpbd(make_rig('<body><joint axis="0 0 1" ref="20"/><geom size="0.1"/></body>'), 1)
    sim.set([7.0], [10.0])
    run(sim, 2)
    assert sim.qpos[0, 0] == pytest.approx(27, abs=1e-3)


def test_a_free_top_precesses_at_half_its_spin(xpbd):
    sim = xpbd(free_body('<inertial pos="0 0 0" mass="1" diaginertia="0.04 0.04 0.02"/>'), 1, dt=4e-4)
    sim.set(sim.rig.qpos0, [0, 0, 0, 1, 0, 4])
    run(sim, 1)
    assert_allclose(sim.qvel[0, 3:], [math.cos(2), -math.sin(2), 4], atol=1.5e-3)  # first order: h w^2 t / 2


@pytest.mark.parametrize("spin", [(0.1, 5, 0.1), (5, 0.5, 0.5), (0.5, 0.5, 5), (20, 30, 10)])
def test_a_tumbling_box_keeps_its_momentum_and_gains_no_energy(xpbd, rounding, spin):
    sim = xpbd(free_body('<geom type="box" size="0.05 0.2 0.45" pos="0.1 0.2 0"/>'), 1, dt=0.002)
    sim.set(sim.rig.qpos0, [-2, 2, 8, *spin])
    start, turning = sim.measure(), []
    for tenth in range(21):
        now, t = sim.measure(), tenth / 10
        fall = np.array([0, 0, -G * t * (t + sim.dt / 4) / 2])
        assert_allclose(now.centre_of_mass, start.centre_of_mass + start.centre_velocity * t + fall, atol=20 * rounding)
        assert abs(now.angular_momentum - start.angular_momentum).max() < 4 * rounding * abs(now.angular_momentum).max()
        turning.append(kinetic_energy(sim)[0] - sim.rig.mass * np.square(now.centre_velocity, dtype=float).sum() / 2)
        run(sim, 0.1)
    assert max(turning) <= turning[0] * (1 + 8 * rounding)


def test_a_ragdoll_flailing_a_kilometre_up_changes_its_momentum_by_gravity_alone(xpbd, rounding):
    sim, rng = xpbd(RAGDOLL, 4), np.random.default_rng(0)
    sim.set(RAGDOLL.qpos0 + 1000 * np.eye(RAGDOLL.nq)[2], np.r_[1, -2, 3, 1, 1, -1, np.zeros(RAGDOLL.nv - 6)])
    start = sim.measure()
    for _ in range(60):
        now = sim.step_and_measure(random_controls(RAGDOLL, (4,), rng), 4)
    assert_allclose(now.centre_velocity - start.centre_velocity, [[0, 0, -G * 2]] * 4, atol=5 * rounding)
    assert_allclose(now.angular_momentum, start.angular_momentum, atol=30 * rounding)  # of 20 kg m^2/s


@pytest.mark.parametrize("seed", range(12))
def test_it_converges_on_the_other_solver(seed):
    """Both are of first order, so their difference shrinks with the step: motors, springs and pushes included."""
    rig, rng, gaps = random_tree(seed, contacts=False), np.random.default_rng(seed), []
    states, ctrl = random_states(rig, rng, 2), random_controls(rig, (2,), rng)
    pushes = rng.normal(size=(2, len(rig.bodies), 3))
    for dt in (4e-4, 1e-4):
        ends = []
        for solver in ("aba", "xpbd"):
            sim = Simulator(rig, 2, dt, 1, "float64", solver)
            sim.set(*states)
            sim.set_pushes(*pushes)
            run(sim, 0.2, ctrl)
            ends.append(sim.measure())
        gaps.append(
            max(abs(getattr(ends[0], name) - getattr(ends[1], name)).max() for name in ("positions", "rotations"))
        )
    assert gaps[1] < min(0.4 * gaps[0], 0.02)


def test_no_tree_of_light_links_gains_energy():
    for seed in range(40):
        rig = random_tree(seed, contacts=False, actuated=False, passive=False).replace(gravity=(0, 0, 0))
        sim = Simulator(rig, 4, 1e-3, 1, "float64", "xpbd")
        sim.set(*random_states(rig, np.random.default_rng(0), 4))
        before = kinetic_energy(sim)
        run(sim, 1)
        assert not sim.diverged.any() and (kinetic_energy(sim) < 1.01 * before).all(), seed


def test_an_unpowered_ragdoll_in_flight_loses_half_the_energy_at_half_the_step():
    rig, drifts = RAGDOLL.replace(gravity=(0, 0, 0), ground=None, actuators=()), []
    bodies = [replace(body, joints=(replace(body.joints[0], damping=0.0),)) for body in rig.bodies]
    for substeps in (8, 16):
        sim = Simulator(rig.replace(bodies=tuple(bodies)), 1, None, 1, "float64", "xpbd", xpbd_substeps=substeps)
        sim.set(rig.qpos0, np.random.default_rng(0).normal(size=rig.nv))
        before = energy(sim)
        run(sim, 0.4)
        drifts.append((before - energy(sim))[0] / before[0])
    assert 0 < drifts[1] < 0.01 and drifts[0] / drifts[1] == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize("substeps", [1, 8, 32])
def test_a_motors_stiffness_does_not_depend_on_the_substeps(xpbd, substeps):
    """A light link between the world and a heavy arm: the case in which one sweep is furthest from converging."""
    arm = '<body><joint name="far" type="ball"/><inertial pos="0.5 0 0" mass="10" diaginertia="0.3 0.3 0.3"/></body>'
    link = (
        f'<body><joint name="near" type="ball"/><inertial pos="0 0 0" mass="1" diaginertia=".02 .02 .02"/>{arm}</body>'
    )
    servos = "".join(f'<position joint="{joint}" gear="0 1 0" kp="1000" kv="80"/>' for joint in ("near", "far"))
    sim = xpbd(make_rig(link, f"<actuator>{servos}</actuator>"), 1, dt=1 / 120, xpbd_substeps=substeps)
    run(sim, 6)
    now = sim.measure()
    angles = now.coordinates[0, [1, 4]]
    torque = 10 * G * 0.5 * math.cos(angles.sum())
    assert_allclose(1000 * angles, torque, rtol=1e-3)
    assert_allclose(now.actuator_forces, -torque, rtol=1e-3)


@pytest.mark.parametrize(
    "joint", ['axis="0 1 0" range="-30 30"', 'axis="0 -1 0" range="-30 60"', 'type="ball" range="0 30"']
)
def test_an_arm_falls_to_its_limit(xpbd, joint):
    sim = xpbd(make_rig(f'<body><joint {joint}/><geom type="capsule" size="0.1" fromto="0 0 0 0.4 0 0"/></body>'), 1)
    run(sim, 1)
    assert abs(sim.measure().coordinates).max() == pytest.approx(math.radians(30), abs=1e-3)


@pytest.mark.parametrize("degrees", [0, 17, 45, 200])
def test_a_launched_cube_stops_straight_and_flat(xpbd, degrees):
    rig, heading = on_slope(CUBE, heading=math.radians(degrees))
    sim = xpbd(rig, 1)
    sim.set(rig.qpos0, [*heading, 0, 0, 0])
    speeds = trace(sim, 400, lambda: sim.qvel[0, :3] @ heading)
    assert sim.qpos[0, :3] @ heading == pytest.approx(0.12742, abs=3e-4)
    assert (np.argmax(speeds < 1e-3) + 1) * sim.dt == pytest.approx(0.25484, abs=2 * sim.dt)
    assert abs(np.cross(sim.qpos[0, :3], heading)[2]) < 1e-4 and abs(sim.qpos[0, 4:]).max() < 1e-3


def test_a_cube_slips_when_a_rising_push_passes_its_friction(xpbd):
    sim, speeds = xpbd(on_slope(CUBE)[0], 1), []
    run(sim, 0.3)
    for step in range(1, 301):
        sim.set_push(0, [0, 0, 0, 20 * step * sim.dt, 0, 0])
        sim.step(idle(sim))
        speeds.append(sim.qvel[0, 0])
    assert max(map(abs, speeds[:190])) < 1e-3
    assert 0.3 - math.sqrt(speeds[-1] / 10) == pytest.approx(0.1962, abs=2 * sim.dt)  # v = 10 (t - t0)^2


@pytest.mark.parametrize("heading", [0, 0.7])
@pytest.mark.parametrize(("geom", "degrees", "acceleration"), [(CUBE, 21.5, 0), (CUBE, 30, 1.5067), (BALL, 30, 3.5036)])
def test_a_body_on_a_slope_holds_slides_or_rolls(xpbd, geom, degrees, acceleration, heading):
    rig, downhill = on_slope(geom, degrees, heading)
    sim = xpbd(rig, 1)
    run(sim, 0.5)
    before = sim.qvel[0, :3]
    run(sim, 0.5)
    assert_allclose((sim.qvel[0, :3] - before) / 0.5, acceleration * downhill, atol=2e-3 * acceleration + 1e-3)
    assert acceleration or abs(sim.qpos[0, :3] - rig.qpos0[:3]).max() < 1e-3  # it slips as it settles


def test_a_ball_launched_without_spin_settles_at_five_sevenths(xpbd):
    sim = xpbd(on_slope(BALL)[0], 1)
    sim.set(sim.rig.qpos0, [0.6, 0.8, 0, 0, 0, 0])
    run(sim, 0.5)
    assert_allclose(sim.qvel[0, :2], np.array([0.6, 0.8]) * 5 / 7, rtol=1e-3)


def test_a_body_that_starts_in_the_ground_is_not_thrown(xpbd):
    sim = xpbd(on_slope(BALL)[0], 1)
    sim.set([0, 0, 0.08, 1, 0, 0, 0])
    assert trace(sim, 500, lambda: sim.qpos[0, 2]).max() < 0.16  # undone in one substep, 2 cm would throw it 300 m


def test_a_standing_ragdoll_is_carried_by_its_weight_and_its_feet_do_not_creep(xpbd):
    sim = xpbd(RAGDOLL, 1)
    place_on_ground(sim, RAGDOLL.qpos0)
    run(sim, 6)
    before = sim.measure()
    run(sim, 20)
    after, feet = sim.measure(), before.ground_forces[0, :, 2] > 0
    assert feet.sum() == 2 and after.clearances.min() > -0.002
    assert_allclose(after.ground_forces[0].sum(0), [0, 0, RAGDOLL.mass * G], atol=1e-3 * RAGDOLL.mass * G)
    assert_allclose(after.positions[0, feet], before.positions[0, feet], atol=1e-4)


@pytest.mark.parametrize("seed", [None, *range(5)])
def test_a_worlds_bits_depend_on_no_batch_thread_width_or_grouping(xpbd, seed):
    rig, rng = RAGDOLL if seed is None else random_tree(seed), np.random.default_rng(seed or 0)
    (qpos, qvel), controls = task(rig, rng, 21)
    together, some = outcome(xpbd(rig, 21, threads=3), (qpos, qvel), controls), [20, 3, 11]
    singly = np.repeat(controls[:, some], 10, axis=0)
    assert outcome(xpbd(rig, 3), (qpos[some], qvel[some]), singly, 1) == [together[world] for world in some]
    first, *others = outcomes_by_width(xpbd, rig, rng)
    assert others and all(other == first for other in others)


def test_a_saved_state_continues_exactly_and_a_restart_touches_no_neighbour(xpbd):
    sim, (states, controls) = xpbd(RAGDOLL, 5, xpbd_substeps=3), task(RAGDOLL, np.random.default_rng(0), 5)
    sim.set_scales(mass=np.linspace(0.8, 1.2, 5), friction=0.5)
    outcome(sim, states, controls)
    twin, fresh = pickle.loads(pickle.dumps(sim)), pickle.loads(pickle.dumps(sim))
    twin.set(RAGDOLL.home, worlds=0)
    fresh.set(RAGDOLL.home)
    for each in (sim, twin, fresh):
        each.step(controls[0], 20)
    assert snapshot(twin) == snapshot(fresh)[:1] + snapshot(sim)[1:]


def test_a_diverged_world_is_flagged_and_rests_and_the_others_go_on(xpbd):
    sim, calm = xpbd(RAGDOLL, 3), xpbd(RAGDOLL, 3)
    sim.set_push(5, np.outer([0, 1e15, 0], np.eye(6)[3]))
    calm.set_push(5, np.zeros(6))
    for each in (sim, calm, sim, calm):
        each.step(idle(each), 5)
    assert sim.diverged.tolist() == [False, True, False] and not sim.qvel[1].any()
    assert_allclose(sim.qpos[1], RAGDOLL.qpos0, atol=1e-6)
    assert snapshot(sim)[::2] == snapshot(calm)[::2]
    with pytest.raises(ValueError, match="one of 13 bodies"):
        sim.set_push(13, np.zeros(6))


@pytest.mark.parametrize(
    ("body", "options", "named"),
    [
        ('<joint name="rail" type="slide"/>', {}, "slide joint 'rail'"),
        ('<joint name="geared" armature="0.1"/>', {}, "armature of the joint 'geared'"),
        ('<joint/><joint axis="1 0 0"/>', {}, "'top', which has 2 joints"),
        ('<joint name="root" type="free" damping="1"/>', {}, "damping of the free joint 'root'"),
        ('<joint name="rigid" stiffness="1e12"/>', {}, "'rigid' is too stiff"),
        ("<joint/>", {"density": 1.2}, "the air's density"),
        ("<freejoint/>" + f"<body><joint/>{BALL}" * 2 + "</body>" * 2, {}, "self-collision"),
    ],
)
def test_what_it_cannot_simulate_is_refused_by_name(body, options, named):
    with pytest.raises(ValueError, match=named):
        Simulator(make_rig(f'<body name="top">{BALL}{body}</body>', **options), 1, solver="xpbd")
