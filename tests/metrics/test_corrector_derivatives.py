"""The corrector's derivatives in double precision, against MuJoCo, central differences and a dense solve."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from surefoot.metrics import faults
from surefoot.metrics.corrector import cost as terms
from surefoot.metrics.corrector.cost import RECOVERY, TRACKING, Cost
from surefoot.metrics.corrector.ilqr import STEP_LENGTHS, Optimiser, backward_pass
from surefoot.motion.tracking.inverse_dynamics import PENDULUM_FREQUENCY
from surefoot.motion.tracking.performer import SUBSTEPS
from surefoot.motion.tracking.trajectory import build_trajectory
from surefoot.native import Simulator
from surefoot.native.rollout import TrajectoryRollout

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
    firmness = np.interp(np.linalg.norm(slips, axis=1), (0, 0.3), (terms.LEAST_STANCE_WEIGHT, 1))
    change = difference(reference_state(step), state)
    return {
        "positions": errors,
        "posture": errors - (*mean[:2], 0),
        "com_velocity": com_velocity,
        "capture_point": (capture_point[:2] - terms.LEAN_FRACTION * support.lean[step])
        * (terms.TERMINAL_SCALE if terminal else 1),
        "stance_foot": (stance * firmness)[:, None] * (feet @ qvel - REFERENCE.velocities[step, FEET] + slips),
        "angles": change[6:NV],
        "speeds": change[NV + 3 :],
    }


def state_cost(weights, *arguments):
    values = residuals(*arguments)
    distances = np.linalg.norm(values.pop("positions"), axis=1)
    huber = weights.huber_delta * (np.hypot(weights.huber_delta, distances) - weights.huber_delta)
    return huber.sum() + sum(np.sum((weights.terms[name] * values[name]) ** 2) / 2 for name in values)


def rollout_near(first):
    """Centimetres from the reference, so that the Huber loss bends."""
    rng = np.random.default_rng(first)
    sizes = np.repeat((0.05, 0.5), NV)
    states = np.array([moved(reference_state(first + t), rng.normal(0, sizes)) for t in range(STEPS + 1)])
    return states, REFERENCE.controls[first : first + STEPS] + rng.normal(0, 0.1, (STEPS, NU))


def is_terminal(first, t):
    """The horizon's end stands for what follows, and nothing follows the clip's end."""
    return t == STEPS and first + STEPS < REFERENCE.steps


WINDOWS = pytest.mark.parametrize(("first", "weights"), [(5, TRACKING), (REFERENCE.steps - STEPS, RECOVERY)])
SINGLE = 1e-6  # the reference and the kinematic Jacobians are stored with single precision's 7 digits


@WINDOWS
def test_the_cost_is_the_sum_of_its_terms(first, weights):
    states, controls = rollout_near(first)
    assert abs(REFERENCE.support.slips[first]).max() > 0.05 and abs(REFERENCE.support.lean[first]).max() > 0.01
    expected = sum(state_cost(weights, first + t, state, is_terminal(first, t)) for t, state in enumerate(states))
    expected += np.sum((weights.terms["offsets"] * (controls - REFERENCE.controls[first : first + STEPS])) ** 2) / 2
    total, _ = Cost(REFERENCE, STEPS, 1, weights, "float64").evaluate(first, states[:, None], controls[:, None])
    assert total == pytest.approx([expected], rel=SINGLE)


@WINDOWS
@pytest.mark.parametrize("at_rest", [True, False])
def test_the_gradient_is_the_costs(first, weights, at_rest):
    """It leaves out how a pose changes the velocities that its speeds give. At rest, that is nothing."""
    states, controls = rollout_near(first)
    states[:, NQ:] *= not at_rest
    gradient, _ = Cost(REFERENCE, STEPS, 1, weights, "float64").quadratise(first, states, controls)
    for t, state in enumerate(states):
        fixed = None if at_rest else kinematics(state[:NQ])[1:]

        def cost(change, t=t, state=state, fixed=fixed):
            return np.array([state_cost(weights, first + t, moved(state, change), is_terminal(first, t), fixed)])

        expected = central_differences(cost, 2 * NV, 1e-6)[0]
        assert_allclose(gradient[t, : 2 * NV], expected, atol=SINGLE * abs(expected).max())
    offsets = controls - REFERENCE.controls[first : first + STEPS]
    assert_allclose(gradient[:, 2 * NV :], np.r_[weights.terms["offsets"] ** 2 * offsets, np.zeros((1, NU))])


@WINDOWS
def test_the_hessian_is_the_gauss_newton_sum(first, weights):
    """J' W J for each term, with the Huber loss's weights as in iteratively reweighted least squares."""
    states, controls = rollout_near(first)
    _, hessian = Cost(REFERENCE, STEPS, 1, weights, "float64").quadratise(first, states, controls)
    for t, state in enumerate(states):
        arguments = is_terminal(first, t), kinematics(state[:NQ])[1:]
        distances = np.linalg.norm(residuals(first + t, state, *arguments)["positions"], axis=1, keepdims=True)
        scales = weights.terms | {"positions": np.hypot(1, distances / weights.huber_delta) ** -0.5}

        def weighted(change, t=t, state=state, arguments=arguments, scales=scales):
            values = residuals(first + t, moved(state, change), *arguments) | {"angles": change[6:NV]}
            return np.concatenate([(scales[name] * values[name]).ravel() for name in values])

        jacobian = central_differences(weighted, 2 * NV, 1e-6)
        expected = jacobian.T @ jacobian
        scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))  # so that the smallest terms count too
        # A lever arm of 5 cm is a difference of two of a metre, in single precision, and is then squared.
        assert_allclose(hessian[t] / scale, expected / scale, atol=2 * 20 * np.finfo(np.float32).eps)


@pytest.mark.parametrize("height", [0, 1], ids=["on the ground", "in the air"])
def test_the_dynamics_jacobians_are_those_of_a_plain_simulators_step(height):
    simulator, control = Simulator(RIG, 1, precision="float64"), REFERENCE.controls[5].astype(float)
    start = moved(reference_state(5), (height - REFERENCE.clearance[5]) * np.eye(2 * NV)[2] - np.eye(2 * NV)[NV + 2])
    simulator.set(start[:NQ], start[NQ:])  # coming down at 1 m/s
    simulator.step(control[None])
    state = simulator.get_state()[0]  # with a warm start
    assert simulator.step_and_measure(control[None], SUBSTEPS).ground_forces.any() == (height == 0)

    def step(change):
        simulator.set_state(moved(state, change[: 2 * NV])[None])
        simulator.step(control[None] + change[2 * NV :], SUBSTEPS)
        return simulator.get_state()[0]

    following = step(np.zeros(2 * NV + NU))
    expected = central_differences(lambda change: difference(following, step(change)), 2 * NV + NU, 1e-8)
    perturbations = 1e-8 * np.random.default_rng(0).choice((-1, 1), (1, 2 * NV + NU))
    rollout = TrajectoryRollout(RIG, SUBSTEPS, 1, 1, precision="float64")
    (jacobian,) = rollout.linearise(np.array([state, following]), control[None], perturbations)
    # One-sided differences err by about their step, and by rounding over it: 1e-8 each, times the step's stiffness.
    assert_allclose(jacobian.T, expected, atol=1e-6 * abs(expected).max())


def test_the_backward_pass_solves_the_linear_quadratic_problem():
    """Against one dense solve for all the controls, from each of several starts."""
    rng, steps, size, controls, control_hessian = np.random.default_rng(0), 4, 5, 2, 0.3
    jacobians, gradient = (
        rng.normal(0, 0.5, (steps, size + controls, size)),
        rng.normal(size=(steps + 1, size + controls)),
    )
    roots = rng.normal(size=(steps + 1, size, size))
    hessian, gradient[-1, size:] = roots @ roots.mT, 0
    policy, value_gradient, value_hessian = backward_pass(jacobians, gradient, hessian, control_hessian)

    unknowns = np.eye(size + steps * controls)  # the first state, and then the controls
    state, rows = unknowns[:size], []
    for jacobian, control in zip(jacobians, np.split(unknowns[size:], steps), strict=True):
        rows.append(np.r_[state, control])
        state = jacobian.T @ rows[-1]
    path = np.concatenate([*rows, state, np.zeros((controls, len(unknowns)))])
    linear = path.T @ gradient.ravel()
    quadratic = path.T @ block_diag(*(block_diag(own, control_hessian * np.eye(controls)) for own in hessian)) @ path
    for start in np.r_[np.zeros((1, size)), np.eye(size)]:
        best = np.linalg.solve(quadratic[size:, size:], -linear[size:] - quadratic[size:, :size] @ start)
        visited = (path @ np.r_[start, best]).reshape(steps + 1, -1)[:-1, :size]
        assert_allclose(np.einsum("tux,tx->tu", policy, np.c_[visited, np.ones(steps)]).ravel(), best, atol=1e-10)
        slope = (linear + quadratic @ np.r_[start, best])[:size]
        assert_allclose(value_gradient + value_hessian @ start, slope, atol=1e-10)


def test_the_backward_pass_refuses_a_problem_with_no_minimum():
    assert backward_pass(np.ones((1, 2, 1)), np.zeros((2, 2)), -np.ones((2, 1, 1)), 0.5) is None


def test_the_first_state_takes_a_regularised_newton_step():
    optimiser, rng = Optimiser(REFERENCE, STEPS, 0, 1), np.random.default_rng(0)
    state, wanted = optimiser.initial_plan().states[0], rng.normal(0, 0.05, 2 * NV)
    starts = optimiser._starts(state, -1e6 * wanted, 1e6 * np.eye(2 * NV))  # a bowl too steep to feel the regulariser
    changes = [difference(state, start.astype(float)) for start in starts]
    assert_allclose(changes, np.outer(STEP_LENGTHS, wanted), atol=10 * SINGLE)  # of speeds up to 10
