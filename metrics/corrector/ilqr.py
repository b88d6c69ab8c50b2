"""Iterative LQR (Tassa, Erez and Todorov 2012) over one window of a script."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import sposv  # pyright: ignore[reportAttributeAccessIssue]

from ...motion.tracking.performer import SUBSTEPS
from ...motion.tracking.trajectory import ReferenceTrajectory
from ...native.rollout import TrajectoryRollout
from .cost import FOLLOWING, Cost, Priorities

STEP_LENGTHS = np.array([1, 0.7, 0.45, 0.28, 0.15, 0.07, 0.025, 0], np.float32)  # tried side by side, one to a lane
DAMPING_CHANGES = (0.4, 0.7, 2, 3, 4, 6, 8, 10)  # after each of those has won
LEAST_DAMPING, MOST_DAMPING = 0.01, 10.0  # added to the controls' Hessian
NUDGES = (0.001, 0.02, 0.003)  # of a position, a speed and a control, for finite differences
START_DAMPING = (0.3, 0.05)  # of a change to the first position and speed


@dataclass(frozen=True, eq=False)
class Plan:
    """A rollout from step `first`, with the feedback that holds a body to it."""

    first: int
    states: np.ndarray  # (steps + 1, ...)
    controls: np.ndarray  # (steps, nu)
    gains: np.ndarray  # (steps, nu, nq + nv)
    cost: float
    misses: np.ndarray  # (steps + 1, bodies, 3): from the clip's joints to the body's

    @property
    def end(self) -> int:
        return self.first + len(self.controls)

    def error(self, step: int) -> float:
        return float(np.linalg.norm(self.misses[step], axis=-1).mean())


class Optimiser:
    def __init__(
        self, script: ReferenceTrajectory, horizon: int, seed: int, threads: int, priorities: Priorities = FOLLOWING
    ) -> None:
        rig = script.rig
        self.script, self.rng = script, np.random.default_rng(seed)
        self.rollout = TrajectoryRollout(rig, SUBSTEPS, len(STEP_LENGTHS), threads)
        self.cost = Cost(script, horizon, len(STEP_LENGTHS), priorities)
        self.nudges = np.repeat(np.array(NUDGES, np.float32), (rig.nv, rig.nv, rig.nu))
        self.damping = LEAST_DAMPING

    def opening(self, step: int = 0, state: np.ndarray | None = None) -> Plan:
        """A plan of no steps. The state is by default the clip's pose and velocity."""
        script, nu = self.script, self.script.rig.nu
        states = self.rollout.start(script.qpos[step], script.qvel[step])[:1] if state is None else state[None]
        return Plan(step, states, np.zeros((0, nu)), np.zeros((0, nu, self.rollout.size)), 0, np.zeros((1, 1, 3)))

    def extend(self, plan: Plan, first: int, end: int) -> Plan:
        """The plan from step `first`, carried on to `end` by the best of some guesses."""
        skipped, known = first - plan.first, plan.end - first
        kept = np.repeat(plan.controls[skipped:, None], len(STEP_LENGTHS), 1)
        offered = np.concatenate([kept, self.guesses(plan, first, end)])
        gains = np.zeros((end - first, *plan.gains.shape[1:]), np.float32)
        gains[:known] = plan.gains[skipped:]
        nominal = plan.states[np.minimum(np.arange(first, end), plan.end) - plan.first]
        return self._best(first, plan.states[skipped], offered, gains, nominal)[0]

    def guesses(self, plan: Plan, first: int, end: int) -> np.ndarray:
        """(steps, lanes, nu) from the plan's end: the base controller, and some of the plan's latest offsets."""
        base = self.script.controls
        offsets = plan.controls[first - plan.first :] - base[first : plan.end]
        usual = offsets.mean(axis=0) if len(offsets) else np.zeros(base.shape[1])
        return base[plan.end : end, None] + STEP_LENGTHS[:, None] * usual

    def improve(self, plan: Plan) -> Plan:
        """One iteration. At the clip's start, the first state is free too."""
        signs = self.rng.choice(np.array([-1, 1], np.float32), (len(plan.controls), len(self.nudges)))
        effects = self.rollout.linearise(plan.states, plan.controls, signs * self.nudges)
        gradient, hessian = self.cost.expand(plan.first, plan.states, plan.controls)
        offsets = self.cost.weights["offsets"] ** 2
        while (solved := _backward(effects, gradient, hessian, offsets + self.damping)) is None:
            if self.damping >= MOST_DAMPING:
                return plan
            self.damping *= 10
        laws, slope, curvature = solved
        starts = self._starts(plan.states[0], slope, curvature) if plan.first == 0 else plan.states[0]
        offered = plan.controls[:, None] + STEP_LENGTHS[:, None] * laws[:, None, :, -1]
        gains = self.rollout.state_gains(laws[..., :-1], plan.states[:-1])
        better, length = self._best(plan.first, starts, offered, gains, plan.states)
        self.damping = min(max(self.damping * DAMPING_CHANGES[length], LEAST_DAMPING), MOST_DAMPING)
        return better

    def _starts(self, state: np.ndarray, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        nq, nv = self.script.rig.nq, self.script.rig.nv
        damped = curvature + np.diag(np.repeat(START_DAMPING, nv) ** 2)
        changes = STEP_LENGTHS[:, None] * -np.linalg.solve(damped, slope).clip(-3, 3)
        qpos = self.rollout.coordinates.advance(np.tile(state[:nq], (len(changes), 1)), changes[:, :nv])
        return self.rollout.start(qpos, state[nq : nq + nv] + changes[:, nv:])

    def _best(
        self, first: int, starts: np.ndarray, offered: np.ndarray, gains: np.ndarray, nominal: np.ndarray
    ) -> tuple[Plan, int]:
        states, controls = self.rollout.roll_out(starts, offered, gains, nominal)
        costs, misses = self.cost.evaluate(first, states, controls)
        best = int(np.argmin(np.where(self.rollout.diverged, np.inf, costs)))
        return Plan(first, states[:, best].copy(), controls[:, best].copy(), gains, costs[best], misses[:, best]), best


@np.errstate(all="ignore")  # a wild rollout's numbers may overflow; the result is checked
def _backward(
    effects: np.ndarray, gradient: np.ndarray, hessian: np.ndarray, control_curvature: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The Riccati recursion. None if a step's problem is not convex.

    Returns each step's law (feedback, with the change of control as a last column), and the first value function.
    """
    steps, both, size = effects.shape
    slope, curvature = gradient[-1, :size], hessian[-1]
    laws = np.empty((steps, both - size, size + 1), np.float32)
    coupling = np.empty((both - size, size + 1), np.float32)
    ridge = np.float32(control_curvature) * np.eye(both - size, dtype=np.float32)
    for step in reversed(range(steps)):
        effect = effects[step]
        first, carried = gradient[step] + effect @ slope, effect @ curvature
        second = carried[size:] @ effect.T
        coupling[:, :size], coupling[:, size] = second[:, :size], first[size:]
        _, laws[step], failed = sposv(second[:, size:] + ridge, -coupling)
        if failed:
            return None
        gained = coupling[:, :size].T @ laws[step]
        slope, curvature = first[:size] + gained[:, size], carried[:size] @ effect[:size].T
        curvature += gained[:, :size]
        curvature = (curvature + curvature.T) * np.float32(0.5) + hessian[step]
    return (laws, slope, curvature) if np.isfinite(laws).all() and np.isfinite(curvature).all() else None
