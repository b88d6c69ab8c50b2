"""The corrector's derivatives in double precision, against MuJoCo, central differences and a dense solve."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from surefoot.metrics import faults
from surefoot.metrics.corrector import cost as terms
from surefoot.metrics.corrector.cost import RECOVERY, TRACKING, targets_of
from surefoot.metrics.corrector.ilqr import STEP_LENGTHS, Optimiser
from surefoot.motion.tracking.performer import SUBSTEPS
from surefoot.motion.tracking.trajectory import build_trajectory
from surefoot.native import Rig, Simulator
from surefoot.native.kinematics import ForwardKinematics
from surefoot.native.search import TrajectorySearch

from .poses import WALK, corrupted

mujoco = pytest.importorskip("mujoco")

# It slides and leans, so that the slips and the lean are not zero.
REFERENCE = build_trajectory(corrupted(faults.leaning, 10, corrupted(faults.sliding, 0.4, WALK.excerpt(0, 0.8))))
RIG = REFERENCE.rig
NQ, NV, NU = RIG.nq, RIG.nv, RIG.nu
MODEL = mujoco.MjModel.from_xml_string(RIG.to_mjcf())
DATA = mujoco.MjData(MODEL)
FEET = [RIG.body_names.index(f"{side}_{part}") for side in ("left", "right") for part in ("ankle", "foot")]
STEPS = 2
PENDULUM_FREQUENCY = np.sqrt(9.81 / REFERENCE.layout.height)


def search_with(weights, rig=RIG):
    search = TrajectorySearch(Simulator(rig, 3, precision="float64"), targets_of(REFERENCE), SUBSTEPS, STEPS)
    search.weigh(weights)
    return search


def moved(state, change):
    """`change` has a number for each position and then for each speed."""
    result = state.astype(float)
    mujoco.mj_integratePos(MODEL, result[:NQ], change[:NV], 1)
    result[NQ : NQ + NV] += change[NV:]
    return result


def difference(start, end):
    change = np.empty(NV)
    mujoco.mj_differentiatePos(MODEL, change, 1, start[:NQ].astype(float), end[:NQ])
    return np.r_[change, end[NQ : NQ + NV] - start[NQ : NQ + NV]]


def reference_state(step):
    return np.r_[REFERENCE.qpos[step], REFERENCE.qvel[step]].astype(float)


def central_differences(function, size, step):
    """(outputs, size), about zero."""
    return np.column_stack([function(change) - function(-change) for change in step * np.eye(size)]) / (2 * step)


def kinematics(qpos):
    """The joints' positions, and the Jacobians of the feet and of the centre of mass."""
    DATA.qpos = qpos
    mujoco.mj_kinematics(MODEL, DATA)
    mujoco.mj_comPos(MODEL, DATA)
    feet, centre = np.zeros((len(FEET), 3, NV)), np.zeros((3, NV))
    for jacobian, body in zip(feet, FEET, strict=True):
        mujoco.mj_jacBody(MODEL, DATA, jacobian, None, body + 1)
    mujoco.mj_jacSubtreeCom(MODEL, DATA, centre, 1)
    return DATA.xpos[1:].copy(), feet, centre


def residuals(step, state, terminal, velocities_at=None):
    """Unweighted. The velocities are those that the state's speeds give in the pose `velocities_at`."""
    qvel, support = state[NQ:], REFERENCE.support
    joints, *jacobians = kinematics(state[:NQ])
    feet, centre = jacobians if velocities_at is None else velocities_at
    errors = joints - REFERENCE.positions[step]
    mean = np.average(errors, axis=0, weights=MODEL.body_mass[1:])
    com_velocity = centre @ qvel - REFERENCE.centre_velocity[step]
    capture_point = mean + com_velocity / PENDULUM_FREQUENCY - errors[FEET].mean(axis=0)
    slips, stance = support.slips[step, [0, 0, 1, 1]], support.stance[step, [0, 0, 1, 1]]
    firmness = np.interp(np.linalg.norm(slips, axis=1), (0, 0.3), (terms.PERSON.least_stance, 1))
    change = difference(reference_state(step), state)
    lean = support.lean[step] * min(terms.LARGEST_LEAN / np.linalg.norm(support.lean[step]), 1)
    return {
        "positions": errors,
        "posture": errors - (*mean[:2], 0),
        "com_velocity": com_velocity,
        "capture_point": (capture_point[:2] - terms.LEAN_FRACTION * lean) * (TRACKING.terminal if terminal else 1),
        "stance_foot": (stance * firmness)[:, None] * (feet @ qvel - REFERENCE.velocities[step, FEET] + slips),
        "angles": change[6:NV],
        "speeds": change[NV + 3 :],
    }


def state_cost(weights, *arguments):
    values = residuals(*arguments)
    distances = np.linalg.norm(values.pop("positions"), axis=1)
    huber = weights.huber_delta * (np.hypot(weights.huber_delta, distances) - weights.huber_delta)
    return huber.sum() + sum(np.sum((getattr(weights, name) * values[name]) ** 2) / 2 for name in values)


def rollout_near(first, weights, at_rest=False):
    """Centimetres from the reference, so that the Huber loss bends. The quadratic forms, states, controls and cost."""
    rng, search = np.random.default_rng(first), search_with(weights)
    start = moved(reference_state(first), rng.normal(0, np.repeat((0.05, 0.5), NV)))
    search.simulator.set(start[:NQ], start[NQ:] * (not at_rest))
    starts = search.simulator.get_state()
    controls = REFERENCE.controls[first : first + STEPS, None] + rng.normal(0, 0.1, (STEPS, 3, NU))
    costs = search.roll_out(first, starts, controls, np.zeros((STEPS, *search.shape)), starts[:STEPS])
    states, applied, residuals = search.rollout(1)
    return search.quadratise(first, states, residuals), states[:, : NQ + NV], applied, costs[1]


def is_terminal(first, t):
    """The horizon's end stands for what follows, and nothing follows the clip's end."""
    return t == STEPS and first + STEPS < REFERENCE.steps


WINDOWS = pytest.mark.parametrize(("first", "weights"), [(5, TRACKING), (REFERENCE.steps - STEPS, RECOVERY)])
SINGLE = 1e-6  # the reference is stored with single precision's 7 digits


@WINDOWS
def test_the_cost_is_the_sum_of_its_terms(first, weights):
    _, states, controls, total = rollout_near(first, weights)
    assert abs(REFERENCE.support.slips[first]).max() > 0.05 and abs(REFERENCE.support.lean[first]).max() > 0.01
    expected = sum(state_cost(weights, first + t, state, is_terminal(first, t)) for t, state in enumerate(states))
    expected += np.sum((weights.offsets * (controls - REFERENCE.controls[first : first + STEPS])) ** 2) / 2
    assert total == pytest.approx(expected, rel=SINGLE)


@WINDOWS
@pytest.mark.parametrize("at_rest", [True, False])
def test_the_gradient_is_the_costs(first, weights, at_rest):
    """It leaves out how a pose changes the velocities that its speeds give. At rest, that is nothing."""
    forms, states, *_ = rollout_near(first, weights, at_rest)
    for t, state in enumerate(states[: 1 if at_rest else None]):
        fixed = None if at_rest else kinematics(state[:NQ])[1:]

        def cost(change, t=t, state=state, fixed=fixed):
            return np.array([state_cost(weights, first + t, moved(state, change), is_terminal(first, t), fixed)])

        expected = central_differences(cost, 2 * NV, 1e-6)[0]
        assert_allclose(forms[t, 0, 1 : 1 + 2 * NV], expected, atol=SINGLE * abs(expected).max())


@WINDOWS
def test_the_hessian_is_the_gauss_newton_sum(first, weights):
    """J' W J for each term, with the Huber loss's weights as in iteratively reweighted least squares."""
    forms, states, *_ = rollout_near(first, weights)
    for t, state in enumerate(states):
        arguments = is_terminal(first, t), kinematics(state[:NQ])[1:]
        distances = np.linalg.norm(residuals(first + t, state, *arguments)["positions"], axis=1, keepdims=True)
        scales = weights._asdict() | {"positions": np.hypot(1, distances / weights.huber_delta) ** -0.5}

        def weighted(change, t=t, state=state, arguments=arguments, scales=scales):
            values = residuals(first + t, moved(state, change), *arguments) | {"angles": change[6:NV]}
            return np.concatenate([(scales[name] * values[name]).ravel() for name in values])

        jacobian = central_differences(weighted, 2 * NV, 1e-6)
        expected = jacobian.T @ jacobian
        scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))  # so that the smallest terms count too
        found = forms[t, 1 : 1 + 2 * NV, 1 : 1 + 2 * NV]
        assert_allclose(np.triu(found / scale), np.triu(expected / scale), atol=SINGLE)


@pytest.mark.parametrize(("height", "ramp"), [(0.01, False), (0.01, True), (1, False)], ids=["floor", "terrain", "air"])
def test_the_dynamics_jacobians_are_those_of_a_plain_simulators_step(height, ramp):
    """On a slope, they depend on x and y too."""
    place = (*map(float, REFERENCE.qpos[5, :2]), REFERENCE.ground - 0.49)
    slope = replace(RIG.ground, name="slope", kind="box", size=(2, 2, 0.5), pos=place, quat=(0.99995, 0, 0.0099998, 0))
    rig = RIG.replace(terrain=(slope,) * ramp)
    simulator, control = Simulator(rig, 1, precision="float64"), REFERENCE.controls[5].astype(float)
    start = moved(reference_state(5), (height - REFERENCE.clearance[5]) * np.eye(2 * NV)[2] - np.eye(2 * NV)[NV + 2])
    simulator.set(start[:NQ], start[NQ:])  # coming down at 1 m/s
    simulator.step(control[None])
    state = simulator.get_state()[0]  # with a warm start
    assert simulator.step_and_measure(control[None], SUBSTEPS).ground_forces.any() == (height < 1)

    def step(change):
        simulator.set_state(moved(state, change[: 2 * NV])[None])
        simulator.step(control[None] + change[2 * NV :], SUBSTEPS)
        return simulator.get_state()[0]

    following = step(np.zeros(2 * NV + NU))
    expected = central_differences(lambda change: difference(following, step(change)), 2 * NV + NU, 1e-8)
    perturbations = 2e-9 * np.random.default_rng(0).choice((-1, 1), (1, 2 * NV + NU))
    search = search_with(TRACKING, rig)
    search.linearise(np.array([1]), state[None], control[None], perturbations)
    jacobian = search.jacobians[1, 1 : 1 + 2 * NV][:, np.r_[search.shape[1] + 1 + np.arange(2 * NV), :NU]]
    # One-sided differences err by about their step, and by rounding over it: 1e-7 together, times the step's stiffness.
    assert_allclose(jacobian, expected, atol=1e-6 * abs(expected).max())


def test_feedback_acts_on_the_change_from_the_nominal_state():
    rng, search = np.random.default_rng(0), search_with(TRACKING)
    nominal, changes = reference_state(3), rng.normal(0, 0.1, (3, 2 * NV))
    starts = np.array([moved(nominal, change) for change in changes])
    search.simulator.set(starts[:, :NQ], starts[:, NQ:])
    states, policy = search.simulator.get_state(), rng.normal(0, 0.1, (1, *search.shape))
    path = np.pad(nominal, (0, states.shape[1] - len(nominal)))[None]
    search.roll_out(3, states, np.zeros((1, 3, NU)), policy, path)
    applied = [search.rollout(world)[1][0] for world in range(3)]
    assert_allclose(applied, changes @ policy[0, 1 : 1 + 2 * NV, :NU], atol=SINGLE)


def test_the_backward_pass_solves_the_linear_quadratic_problem():
    """Against one dense solve for all the controls, from each of several starts."""
    rng, steps, size, controls, search = np.random.default_rng(0), STEPS, 2 * NV, NU, search_with(TRACKING)
    jacobians, gradient = rng.normal(0, 0.1, (steps, size + NU, size)), rng.normal(size=(steps + 1, size + NU))
    roots = rng.normal(0, 0.1, (steps + 1, size, size))
    hessian, gradient[-1, size:], control_hessian = roots @ roots.mT, 0, 0.3 + TRACKING.offsets**2
    (x, u), own = search.shape, slice(1, 1 + size)
    search.jacobians[:], forms = 0, np.zeros((steps + 1, x, x))
    search.jacobians[:, 0, u] = 1
    search.jacobians[:, own, np.r_[u + 1 + np.arange(size), :NU]] = jacobians.mT
    forms[:, 0, own], forms[:, own, own] = gradient[:, :size], np.triu(hessian)
    applied = REFERENCE.controls[:steps] + gradient[:-1, size:] / TRACKING.offsets**2
    policy, value = search.backward_pass(0, forms, applied, 0.3)

    unknowns = np.eye(size + steps * controls)  # the first state, and then the controls
    state, rows = unknowns[:size], []
    for jacobian, control in zip(jacobians, np.split(unknowns[size:], steps), strict=True):
        rows.append(np.r_[state, control])
        state = jacobian.T @ rows[-1]
    path = np.concatenate([*rows, state, np.zeros((controls, len(unknowns)))])
    linear = path.T @ gradient.ravel()
    quadratic = path.T @ block_diag(*(block_diag(own, control_hessian * np.eye(controls)) for own in hessian)) @ path
    for start in np.r_[np.zeros((1, size)), rng.normal(size=(3, size))]:
        best = np.linalg.solve(quadratic[size:, size:], -linear[size:] - quadratic[size:, :size] @ start)
        visited = (path @ np.r_[start, best]).reshape(steps + 1, -1)[:-1, :size]
        found = np.einsum("txu,tx->tu", policy[:, : 1 + size, :NU], np.c_[np.ones(steps), visited])
        assert_allclose(found.ravel(), best, atol=1e-10)
        slope = (linear + quadratic @ np.r_[start, best])[:size]
        assert_allclose(value[0, own] + value[own, own] @ start, slope, atol=1e-10)


def test_the_backward_pass_refuses_a_problem_with_no_minimum():
    search = search_with(TRACKING)
    search.jacobians[:] = 1
    forms = -np.tile(np.eye(search.shape[0]), (2, 1, 1))
    assert search.backward_pass(0, forms, REFERENCE.controls[:1], 0.5) is None


def test_the_first_state_takes_a_regularised_newton_step_within_the_limits():
    optimiser, rng = Optimiser(REFERENCE, STEPS, 0, 0, 1), np.random.default_rng(0)
    state, wanted = optimiser.initial_plan().states[0], rng.normal(0, 0.005, 2 * NV)
    knee = RIG.qvel_slices["left_knee_flexion"].start
    wanted[knee], value = -3, 1e6 * np.eye(1 + 2 * NV)  # a bowl too steep to feel the regulariser
    value[0, 1:] = -1e6 * wanted
    changes = [difference(state, start.astype(float)) for start in optimiser._starts(state, value)]
    expected, lowest = np.outer(STEP_LENGTHS, wanted), MODEL.joint("left_knee_flexion").range[0]
    expected[:, knee] = expected[:, knee].clip(lowest - state[RIG.qpos_slices["left_knee_flexion"].start])
    assert_allclose(changes, expected, atol=10 * SINGLE)  # of speeds up to 10


def test_kinematic_jacobians_have_the_precision_of_their_poses():
    rig = Rig.load("humanoid")
    for precision in ("float32", "float64"):
        forward = ForwardKinematics(rig, 1, precision)
        assert forward.jacobians([1], forward.pose(rig.qpos0[None]).positions[:, 1:2], []).dtype == precision
    forward = ForwardKinematics(RIG, 1)
    qpos = moved(reference_state(3), np.zeros(2 * NV))[:NQ]
    found = forward.jacobians(FEET, forward.pose(qpos[None]).positions[:, FEET], [])[0]
    assert_allclose(found, kinematics(qpos)[1], atol=1e-12)
