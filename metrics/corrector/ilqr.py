"""iLQR, the iterative linear-quadratic regulator (Tassa, Erez and Todorov 2012), over one horizon of a reference."""

from dataclasses import dataclass

import numpy as np

from ...motion.tracking.trajectory import ReferenceTrajectory
from ...native import Rig, Simulator
from ...native.kinematics import Coordinates
from ...native.search import TrajectorySearch
from .cost import PERSON, Tuning, targets_of

STEP_LENGTHS = np.array([1, 0.7, 0.45, 0.28, 0.15, 0.07, 0.025, 0], np.float32)  # the line search, one to a lane
REGULARISATION_FACTORS = (0.4, 0.7, 2, 3, 4, 6, 8, 10)  # for each step length, when it wins
MIN_REGULARISATION, MAX_REGULARISATION = 0.01, 10.0  # added to the controls' Hessian
PERTURBATIONS = (0.0003, 0.006, 0.001)  # of a position, a speed and a control, for finite differences
START_REGULARISATION = (0.3, 0.05)  # of a change to the first position and speed
START_OVERLAP = 0.005  # m: how far the first pose may be moved into itself
SHORT_STEP = 3  # the first of the step lengths that show the Jacobians to be misleading


@dataclass(frozen=True, eq=False)
class Plan:
    """A rollout from step `first`, with the feedback that holds a body to it."""

    first: int
    states: np.ndarray  # (steps + 1, ...)
    controls: np.ndarray  # (steps, nu)
    policies: np.ndarray  # (steps, ...), as `TrajectorySearch` has them
    cost: float
    residuals: np.ndarray  # (steps + 1, ...)
    deviations: np.ndarray  # (steps + 1, bodies, 3): from the reference's bodies to the rollout's

    @property
    def end(self) -> int:
        return self.first + len(self.controls)

    def error(self, step: int) -> float:
        return float(np.linalg.norm(self.deviations[step], axis=-1).mean())


class Optimiser:
    """Finite differences cost most, so a step keeps its Jacobian until its contacts change, or it has moved.

    `staleness` is how far a body may move, in metres. The Jacobians are those of the `smooth` rig, if one is given.
    """

    def __init__(
        self,
        reference: ReferenceTrajectory,
        horizon: int,
        staleness: float,
        seed: int,
        threads: int,
        smooth: Rig | None = None,
        tuning: Tuning = PERSON,
    ) -> None:
        rig, targets, self.tuning = reference.rig, targets_of(reference, tuning), tuning
        self.reference, self.staleness, self.rng = reference, staleness, np.random.default_rng(seed)
        self.simulator, self.coordinates = Simulator(rig, len(STEP_LENGTHS), threads=threads), Coordinates(rig)
        self.search = TrajectorySearch(self.simulator, targets, reference.substeps, horizon)
        self.search.weigh(tuning.tracking)
        if smooth:
            self.search.differentiate_on(Simulator(smooth, len(STEP_LENGTHS), threads=threads))
        self.misled = False  # whether the last iteration did badly on old Jacobians
        self.perturbations = np.repeat(np.array(PERTURBATIONS, np.float32), (rig.nv, rig.nv, rig.nu))
        self._linearised_at = np.zeros((horizon, len(rig.bodies), 3), np.float32)  # deviations, for step % horizon
        self._linearised_contacts = np.zeros(horizon)
        self._linearised_steps = np.full(horizon, -1)

    def initial_plan(self, step: int = 0, state: np.ndarray | None = None) -> Plan:
        """A plan of no steps. The state is by default the reference's pose and velocity, and is then free to change."""
        rig = self.reference.rig
        self.regularisation, self._free_step = MIN_REGULARISATION, step if state is None else None
        states = self._fresh(*np.split(self.search.targets.states[step], [rig.nq]))[:1]
        nothing = np.zeros((0, rig.nu)), np.zeros((0, *self.search.shape))
        return Plan(step, states if state is None else state[None], *nothing, 0, np.zeros((1, 0)), np.zeros((1, 1, 3)))

    def extend(self, plan: Plan, first: int, end: int) -> Plan:
        """The plan from step `first`, carried on to `end` by the best of the warm starts."""
        skipped, known = first - plan.first, plan.end - first
        kept = np.repeat(plan.controls[skipped:, None], len(STEP_LENGTHS), 1)
        candidates = np.concatenate([kept, self.warm_starts(plan, first, end)])
        policies = np.zeros((end - first, *self.search.shape), np.float32)
        policies[:known] = plan.policies[skipped:]
        nominal = plan.states[np.minimum(np.arange(first, end), plan.end) - plan.first]
        return self._best_rollout(first, plan.states[skipped], candidates, policies, nominal)[0]

    def warm_starts(self, plan: Plan, first: int, end: int) -> np.ndarray:
        """(steps, lanes, nu) from the plan's end: the base controller, and some of the plan's latest offsets."""
        base = self.reference.controls
        offsets = plan.controls[first - plan.first :] - base[first : plan.end]
        mean_offset = offsets.mean(axis=0) if len(offsets) else np.zeros(base.shape[1])
        return base[plan.end : end, None] + STEP_LENGTHS[:, None] * mean_offset

    def iterate(self, plan: Plan) -> Plan:
        """Linearisation, backward pass and line search."""
        fresh = self._linearise(plan)
        costs = self.search.quadratise(plan.first, plan.states, plan.residuals)
        while (solved := self.search.backward_pass(plan.first, costs, plan.controls, self.regularisation)) is None:
            if self.regularisation >= MAX_REGULARISATION:
                return plan
            self.regularisation *= 10
        policies, value = solved
        starts = self._starts(plan.states[0], value) if plan.first == self._free_step else plan.states[0]
        candidates = plan.controls[:, None] + STEP_LENGTHS[:, None] * policies[:, :1, : plan.controls.shape[1]]
        better, length = self._best_rollout(plan.first, starts, candidates, policies, plan.states[:-1])
        self.misled = length >= SHORT_STEP and not fresh
        if length >= SHORT_STEP:
            self._linearised_steps[:] = -1
        self.regularisation = min(
            max(self.regularisation * REGULARISATION_FACTORS[length], MIN_REGULARISATION), MAX_REGULARISATION
        )
        return better

    def _linearise(self, plan: Plan) -> bool:
        """Whether every step's Jacobian is new."""
        steps = np.arange(plan.first, plan.end)
        places = steps % len(self._linearised_steps)
        moved = abs(plan.deviations[:-1] - self._linearised_at[places]).max(axis=(1, 2))
        contacts = self.search.contacts(plan.states[1:])
        changed = (self._linearised_steps[places] != steps) | (self._linearised_contacts[places] != contacts)
        stale = changed | (moved > self.staleness)
        signs = np.where(self.rng.random((stale.sum(), len(self.perturbations))) < 0.5, -1, 1)
        self.search.linearise(steps[stale], plan.states[:-1][stale], plan.controls[stale], signs * self.perturbations)
        self._linearised_steps[places], self._linearised_contacts[places] = steps, contacts
        self._linearised_at[places[stale]] = plan.deviations[:-1][stale]
        return bool(stale.all())

    def _starts(self, state: np.ndarray, value: np.ndarray) -> np.ndarray:
        """A regularised Newton step, within the joints' limits. A pose that would overlap itself keeps its angles."""
        nq, nv = self.reference.rig.nq, self.reference.rig.nv
        own = slice(1, 1 + 2 * nv)
        regularised = value[own, own] + np.diag(np.repeat(START_REGULARISATION, nv) ** 2)
        changes = STEP_LENGTHS[:, None] * -np.linalg.solve(regularised, value[0, own]).clip(-3, 3)
        qpos = self.coordinates.advance(np.tile(state[:nq], (len(changes), 1)), changes[:, :nv])
        qpos[:-1], qvel = self.coordinates.within_limits(qpos[:-1]), state[nq : nq + nv] + changes[:, nv:]
        self.simulator.set(qpos)
        depths = self.simulator.overlaps()["self"].deepest
        qpos[depths > max(depths[-1], START_OVERLAP), 7:] = state[7:nq]
        return self._fresh(qpos, qvel)

    def _fresh(self, qpos: np.ndarray, qvel: np.ndarray) -> np.ndarray:
        self.simulator.set(qpos, qvel)
        return self.simulator.get_state()

    def _best_rollout(
        self, first: int, starts: np.ndarray, candidates: np.ndarray, policies: np.ndarray, nominal: np.ndarray
    ) -> tuple[Plan, int]:
        costs = self.search.roll_out(first, starts, candidates, policies, nominal)
        best = len(costs) - 1 - int(costs[::-1].argmin())  # among equals, the shortest step
        states, controls, residuals = self.search.rollout(best)
        deviations = residuals[:, : 3 * len(self.reference.rig.bodies)].reshape(len(states), -1, 3)
        return Plan(first, states, controls, policies, float(costs[best]), residuals, deviations), best
