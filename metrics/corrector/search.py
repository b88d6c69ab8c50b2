"""Model-predictive control: plan over a receding horizon, commit to the plan's start, and backtrack if errors grow.

Nothing here is particular to a human body.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .falls import end_of_run, first_failure
from .ilqr import Optimiser, Plan

COMMITTED_STEPS = 6  # control steps of each plan


@dataclass(frozen=True)
class Effort:
    horizon: int  # control steps
    min_iterations: int  # iterations for each plan
    max_iterations: int
    progress: float  # the share of the cost that an iteration must save to earn another
    far_horizon: int  # after backtracking; 0 never to backtrack, nor to retry before a fall
    staleness: float  # m: how far a body may move before its step is linearised anew

    @property
    def longest(self) -> int:
        return max(self.horizon, self.far_horizon)


EFFORTS = {
    "fast": Effort(15, 1, 4, 0.25, 0, 0.08),
    "normal": Effort(18, 2, 7, 0.05, 33, 0.05),
    "thorough": Effort(27, 3, 14, 0.02, 42, 0.01),
}
SMALL_COST = 0.0001  # for each step: a saving below this is not worth an iteration
MAX_EXTENSION = 6  # the most steps by which a plan grows at once
BACKTRACK_PLANS, RETRY_PLANS = 2, 6  # how far the search goes back when an error grows, and when the body falls
ERROR_GROWTH, LARGE_ERROR = 2.0, 0.06  # an error grows if it doubles along a plan, and passes this many metres


class Run(NamedTuple):
    """An unbroken simulation, from step `first` to the reference's end or to a little after a fall."""

    first: int
    state: np.ndarray
    controls: np.ndarray
    fall: int | None  # the step

    @property
    def end(self) -> int:
        return self.first + len(self.controls)


def search(optimiser: Optimiser, effort: Effort) -> list[Run]:
    """After a fall, the next run starts from the reference's own pose."""
    runs = [_run_from(optimiser, 0, effort)]
    while runs[-1].end < optimiser.reference.steps:
        runs.append(_run_from(optimiser, runs[-1].end, effort))
    return runs


def _run_from(optimiser: Optimiser, begin: int, effort: Effort) -> Run:
    reference, plan = optimiser.reference, optimiser.initial_plan(begin)
    start, controls, fall = plan.states[0], reference.controls.copy(), None
    recent: deque[Plan] = deque(maxlen=RETRY_PLANS)
    first = begin
    far_until = careful_until = begin - 2 * COMMITTED_STEPS  # up to these, plans look far ahead, and have freer feet
    while first < reference.steps and fall is None:
        optimiser.search.weigh(optimiser.tuning.recovery if first <= careful_until else optimiser.tuning.tracking)
        plan = plan_ahead(optimiser, plan, first, effort.far_horizon if first <= far_until else effort.horizon, effort)
        fall = first_failure(reference, first, plan.deviations[: COMMITTED_STEPS + 1])
        fall = first if fall is None and math.isinf(plan.cost) else fall
        back = 0
        if effort.far_horizon and plan.error(-1) > max(LARGE_ERROR, ERROR_GROWTH * plan.error(0)):
            back = BACKTRACK_PLANS * (first > far_until + COMMITTED_STEPS)
            far_until = max(far_until, first + COMMITTED_STEPS)
        if effort.far_horizon and fall is not None and first > careful_until and recent:
            back, careful_until = RETRY_PLANS, first + 3 * COMMITTED_STEPS  # more often our failure than the clip's
        if back:
            for _ in range(min(back, len(recent))):
                plan = recent.pop()
            first, fall = plan.first, None
            continue
        recent.append(plan)
        start = plan.states[0] if first == begin else start
        controls[first : first + COMMITTED_STEPS] = plan.controls[:COMMITTED_STEPS]
        first += COMMITTED_STEPS
    if fall is None:
        return Run(begin, start, controls[begin:], None)
    controls[fall:] = reference.controls[fall:]
    return Run(begin, start, controls[begin : end_of_run(reference, fall)], fall)


def plan_ahead(optimiser: Optimiser, plan: Plan, first: int, horizon: int, effort: Effort) -> Plan:
    """From where `plan` has the body at step `first`."""
    end = min(max(first + horizon, plan.end), optimiser.reference.steps)
    while plan.end + MAX_EXTENSION < end:  # the base controller alone soon falls, and a fall is a poor place to start
        plan = optimiser.iterate(optimiser.extend(plan, first, plan.end + MAX_EXTENSION))
    plan = optimiser.extend(plan, first, end)
    for iteration in range(1, effort.max_iterations + 1):
        before, plan = plan.cost, optimiser.iterate(plan)
        enough = max(effort.progress * before, SMALL_COST * len(plan.controls))
        settled = before - plan.cost < enough and not optimiser.misled
        if iteration >= effort.min_iterations and settled and plan.error(-1) < 2 * LARGE_ERROR:
            break
    return plan
