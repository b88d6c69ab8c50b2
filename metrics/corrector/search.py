"""Model-predictive control: plan over a receding horizon, commit to the plan's start, and backtrack if errors grow."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from ...motion import Motion
from ...motion.tracking.trajectory import ReferenceTrajectory, build_trajectory
from .correction import Correction, perform
from .cost import RECOVERY, TRACKING, CostWeights
from .falls import has_fallen
from .ilqr import Optimiser, Plan

COMMITTED_STEPS = 6  # control steps of each plan


@dataclass(frozen=True)
class Effort:
    horizon: int  # control steps
    min_iterations: int  # iterations for each plan
    max_iterations: int
    progress: float  # the share of the cost that an iteration must save to earn another
    far_horizon: int  # after backtracking; 0 never to backtrack, nor to retry after a fall


EFFORTS = {
    "fast": Effort(15, 1, 2, 0.25, 0),
    "normal": Effort(18, 2, 7, 0.05, 33),
    "thorough": Effort(27, 3, 14, 0.02, 42),
}
SMALL_COST = 0.0001  # for each step: a saving below this is not worth an iteration
MAX_EXTENSION = 6  # the most steps by which a plan grows at once
BACKTRACK_PLANS = 2
ERROR_GROWTH, LARGE_ERROR = 2.0, 0.06  # an error grows if it doubles along a plan, and passes this many metres


def correct_clip(clip: Motion, effort: Effort, seed: int, threads: int) -> Correction:
    """A fall is more often the search's failure than the clip's, so it earns a retry with freer feet."""
    reference = build_trajectory(clip)
    correction = perform(clip, reference, *search(reference, effort, seed, threads))
    if not (correction.fell and effort.far_horizon):
        return correction
    retry = perform(clip, reference, *search(reference, effort, seed, threads, RECOVERY))
    return min(correction, retry, key=lambda correction: correction.error_mm)


def search(
    reference: ReferenceTrajectory, effort: Effort, seed: int, threads: int, weights: CostWeights = TRACKING
) -> tuple[np.ndarray, np.ndarray]:
    """The first state, and the controls. After a fall that it cannot avoid, those are the base controller's."""
    optimiser = Optimiser(reference, max(effort.horizon, effort.far_horizon), seed, threads, weights)
    plan = optimiser.initial_plan()
    start, controls = plan.states[0], reference.controls.copy()
    recent: deque[Plan] = deque(maxlen=BACKTRACK_PLANS)
    first, far_until = 0, -2 * COMMITTED_STEPS  # up to that step, plans look far ahead
    while first < reference.steps:
        horizon = effort.far_horizon if first <= far_until else effort.horizon
        plan = plan_ahead(optimiser, plan, first, horizon, effort)
        if effort.far_horizon and plan.error(-1) > max(LARGE_ERROR, ERROR_GROWTH * plan.error(0)):
            backtracks, far_until = first > far_until + COMMITTED_STEPS, max(far_until, first + COMMITTED_STEPS)
            if backtracks:
                plan = recent[0] if recent else plan
                first = plan.first
                recent.clear()
                continue
        recent.append(plan)
        start = plan.states[0] if first == 0 else start
        controls[first : first + COMMITTED_STEPS] = plan.controls[:COMMITTED_STEPS]
        heights = (reference.positions[first : first + COMMITTED_STEPS + 1] + plan.deviations[: COMMITTED_STEPS + 1])[
            ..., 2
        ]
        first += COMMITTED_STEPS
        if has_fallen(reference, plan.first, heights).any():
            controls[first:] = reference.controls[first:]
            break
    return start, controls


def plan_ahead(optimiser: Optimiser, plan: Plan, first: int, horizon: int, effort: Effort) -> Plan:
    """From where `plan` has the body at step `first`."""
    end = min(max(first + horizon, plan.end), optimiser.reference.steps)
    while plan.end + MAX_EXTENSION < end:  # the base controller alone soon falls, and a fall is a poor place to start
        plan = optimiser.iterate(optimiser.extend(plan, first, plan.end + MAX_EXTENSION))
    plan = optimiser.extend(plan, first, end)
    for iteration in range(1, effort.max_iterations + 1):
        before, plan = plan.cost, optimiser.iterate(plan)
        enough = max(effort.progress * before, SMALL_COST * len(plan.controls))
        if iteration >= effort.min_iterations and before - plan.cost < enough and plan.error(-1) < 2 * LARGE_ERROR:
            break
    return plan
