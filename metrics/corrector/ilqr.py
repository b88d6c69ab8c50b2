"""iLQR, the iterative linear-quadratic regulator (Tassa, Erez and Todorov 2012), over one horizon of a reference."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import get_lapack_funcs

from ...motion.tracking.performer import SUBSTEPS
from ...motion.tracking.trajectory import ReferenceTrajectory
from ...native.rollout import TrajectoryRollout
from .cost import TRACKING, Cost, CostWeights

STEP_LENGTHS = np.array([1, 0.7, 0.45, 0.28, 0.15, 0.07, 0.025, 0], np.float32)  # the line search, one to a lane
REGULARISATION_FACTORS = (0.4, 0.7, 2, 3, 4, 6, 8, 10)  # for each step length, when it wins
MIN_REGULARISATION, MAX_REGULARISATION = 0.01, 10.0  # added to the controls' Hessian
PERTURBATIONS = (0.001, 0.02, 0.003)  # of a position, a speed and a control, for finite differences
START_REGULARISATION = (0.3, 0.05)  # of a change to the first position and speed


@dataclass(frozen=True, eq=False)
class Plan:
    """A rollout from step `first`, with the feedback that holds a body to it."""

    first: int
    states: np.ndarray  # (steps + 1, ...)
    controls: np.ndarray  # (steps, nu)
    gains: np.ndarray  # (steps, nu, nq + nv)
    cost: float
    deviations: np.ndarray  # (steps + 1, bodies, 3): from the clip's joints to the body's

    @property
    def end(self) -> int:
        return self.first + len(self.controls)

    def error(self, step: int) -> float:
        return float(np.linalg.norm(self.deviations[step], axis=-1).mean())


class Optimiser:
    def __init__(
        self, reference: ReferenceTrajectory, horizon: int, seed: int, threads: int, weights: CostWeights = TRACKING
    ) -> None:
        rig = reference.rig
        self.reference, self.rng = reference, np.random.default_rng(seed)
        self.rollout = TrajectoryRollout(rig, SUBSTEPS, len(STEP_LENGTHS), threads)
        self.cost = Cost(reference, horizon, len(STEP_LENGTHS), weights)
        self.perturbations = np.repeat(np.array(PERTURBATIONS, np.float32), (rig.nv, rig.nv, rig.nu))
        self.regularisation = MIN_REGULARISATION

    def initial_plan(self, step: int = 0, state: np.ndarray | None = None) -> Plan:
        """A plan of no steps. The state is by default the clip's pose and velocity."""
        reference, nu = self.reference, self.reference.rig.nu
        states = self.rollout.start(reference.qpos[step], reference.qvel[step])[:1] if state is None else state[None]
        return Plan(step, states, np.zeros((0, nu)), np.zeros((0, nu, self.rollout.size)), 0, np.zeros((1, 1, 3)))

    def extend(self, plan: Plan, first: int, end: int) -> Plan:
        """The plan from step `first`, carried on to `end` by the best of the warm starts."""
        skipped, known = first - plan.first, plan.end - first
        kept = np.repeat(plan.controls[skipped:, None], len(STEP_LENGTHS), 1)
        candidates = np.concatenate([kept, self.warm_starts(plan, first, end)])
        gains = np.zeros((end - first, *plan.gains.shape[1:]), np.float32)
        gains[:known] = plan.gains[skipped:]
        nominal = plan.states[np.minimum(np.arange(first, end), plan.end) - plan.first]
        return self._best_rollout(first, plan.states[skipped], candidates, gains, nominal)[0]

    def warm_starts(self, plan: Plan, first: int, end: int) -> np.ndarray:
        """(steps, lanes, nu) from the plan's end: the base controller, and some of the plan's latest offsets."""
        base = self.reference.controls
        offsets = plan.controls[first - plan.first :] - base[first : plan.end]
        mean_offset = offsets.mean(axis=0) if len(offsets) else np.zeros(base.shape[1])
        return base[plan.end : end, None] + STEP_LENGTHS[:, None] * mean_offset

    def iterate(self, plan: Plan) -> Plan:
        """Linearisation, backward pass and line search. At the clip's start, the first state is free too."""
        signs = self.rng.choice(np.array([-1, 1], np.float32), (len(plan.controls), len(self.perturbations)))
        jacobians = self.rollout.linearise(plan.states, plan.controls, signs * self.perturbations)
        gradient, hessian = self.cost.quadratise(plan.first, plan.states, plan.controls)
        offsets = self.cost.weights["offsets"] ** 2
        while (solved := backward_pass(jacobians, gradient, hessian, offsets + self.regularisation)) is None:
            if self.regularisation >= MAX_REGULARISATION:
                return plan
            self.regularisation *= 10
        policy, value_gradient, value_hessian = solved
        starts = self._starts(plan.states[0], value_gradient, value_hessian) if plan.first == 0 else plan.states[0]
        candidates = plan.controls[:, None] + STEP_LENGTHS[:, None] * policy[:, None, :, -1]
        gains = self.rollout.state_gains(policy[..., :-1], plan.states[:-1])
        better, length = self._best_rollout(plan.first, starts, candidates, gains, plan.states)
        self.regularisation = min(
            max(self.regularisation * REGULARISATION_FACTORS[length], MIN_REGULARISATION), MAX_REGULARISATION
        )
        return better

    def _starts(self, state: np.ndarray, value_gradient: np.ndarray, value_hessian: np.ndarray) -> np.ndarray:
        nq, nv = self.reference.rig.nq, self.reference.rig.nv
        regularised = value_hessian + np.diag(np.repeat(START_REGULARISATION, nv) ** 2)
        changes = STEP_LENGTHS[:, None] * -np.linalg.solve(regularised, value_gradient).clip(-3, 3)
        qpos = self.rollout.coordinates.advance(np.tile(state[:nq], (len(changes), 1)), changes[:, :nv])
        return self.rollout.start(qpos, state[nq : nq + nv] + changes[:, nv:])

    def _best_rollout(
        self, first: int, starts: np.ndarray, candidates: np.ndarray, gains: np.ndarray, nominal: np.ndarray
    ) -> tuple[Plan, int]:
        states, controls = self.rollout.roll_out(starts, candidates, gains, nominal)
        costs, deviations = self.cost.evaluate(first, states, controls)
        best = int(np.argmin(np.where(self.rollout.diverged, np.inf, costs)))
        return Plan(
            first, states[:, best].copy(), controls[:, best].copy(), gains, costs[best], deviations[:, best]
        ), best


@np.errstate(all="ignore")  # a wild rollout's numbers may overflow; the result is checked
def backward_pass(
    jacobians: np.ndarray, gradient: np.ndarray, hessian: np.ndarray, control_hessian: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The Riccati recursion. None if a step's problem is not convex.

    Returns each step's feedback gains K, with the feedforward k as a last column, and the first value function's V_x
    and V_xx. `jacobians` is [A B] transposed, as `TrajectoryRollout.linearise` gives it. With the cost's terms l:

        Q_z = l_z + [A B]' V_x      Q_u. = B' V_xx [A B] + [0 l_uu]      [K k] = -Q_uu^-1 [Q_ux Q_u]
        V_x = Q_x + Q_ux' k         V_xx = l_xx + A' V_xx A + Q_ux' K
    """
    steps, both, size = jacobians.shape
    solve_positive: Any = get_lapack_funcs("posv", (jacobians,))
    v_x, v_xx = gradient[-1, :size], hessian[-1]
    policy = np.empty((steps, both - size, size + 1), jacobians.dtype)
    coupling = np.empty((both - size, size + 1), jacobians.dtype)  # [Q_ux Q_u]
    l_uu = control_hessian * np.eye(both - size, dtype=jacobians.dtype)
    for step in reversed(range(steps)):
        jacobian = jacobians[step]
        q_z, carried = gradient[step] + jacobian @ v_x, jacobian @ v_xx
        q_uz = carried[size:] @ jacobian.T
        coupling[:, :size], coupling[:, size] = q_uz[:, :size], q_z[size:]
        _, policy[step], failed = solve_positive(q_uz[:, size:] + l_uu, -coupling)
        if failed:
            return None
        gained = coupling[:, :size].T @ policy[step]
        v_x, v_xx = q_z[:size] + gained[:, size], carried[:size] @ jacobian[:size].T
        v_xx += gained[:, :size]
        v_xx = (v_xx + v_xx.T) * 0.5 + hessian[step]
    return (policy, v_x, v_xx) if np.isfinite(policy).all() and np.isfinite(v_xx).all() else None
