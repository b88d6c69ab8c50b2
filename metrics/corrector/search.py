"""Planning a little ahead, keeping the start of the plan, and going back where that turns out badly."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...motion import Motion
from ...motion.tracking.trajectory import ReferenceTrajectory, build_trajectory
from .correction import Correction, perform
from .cost import SCRAMBLING
from .falls import has_fallen
from .ilqr import Optimiser, Plan

KEEP = 6  # control steps of each plan


@dataclass(frozen=True)
class Effort:
    horizon: int  # control steps
    fewest: int  # iterations for each plan
    most: int
    progress: float  # the share of the cost that an iteration must save to earn another
    far_horizon: int  # after going back; 0 never to go back, nor to try again


EFFORTS = {
    "fast": Effort(15, 1, 2, 0.25, 0),
    "normal": Effort(18, 2, 7, 0.05, 33),
    "thorough": Effort(27, 3, 14, 0.02, 42),
}
SMALL_COST = 0.0001  # for each step: a saving below this is not worth an iteration
STRIDE = 6  # the most steps by which a plan grows at once
GO_BACK = 2  # plans
GROWTH, WORRYING = 2.0, 0.06  # an error grows if it doubles along a plan, and passes this many metres


def nearest(clip: Motion, effort: Effort, seed: int, threads: int) -> Correction:
    """A fall is more often the search's failure than the clip's, so it earns a second try with freer feet."""
    script = build_trajectory(clip)
    fix = perform(clip, script, *search(script, effort, seed, threads))
    if not (fix.fell and effort.far_horizon):
        return fix
    again = perform(clip, script, *search(script, effort, seed, threads, partial(Optimiser, priorities=SCRAMBLING)))
    return min(fix, again, key=lambda own: own.error_mm)


def search(
    script: ReferenceTrajectory, effort: Effort, seed: int, threads: int, make: Callable[..., Optimiser] = Optimiser
) -> tuple[np.ndarray, np.ndarray]:
    """The first state, and the controls. After a fall that it cannot avoid, those are the base controller's."""
    optimiser = make(script, max(effort.horizon, effort.far_horizon), seed, threads)
    plan = optimiser.opening()
    start, controls = plan.states[0], script.controls.copy()
    recent: deque[Plan] = deque(maxlen=GO_BACK)
    first, careful_until = 0, -2 * KEEP  # up to that step, plans look far ahead
    while first < script.steps:
        horizon = effort.far_horizon if first <= careful_until else effort.horizon
        plan = plan_ahead(optimiser, plan, first, horizon, effort)
        if effort.far_horizon and plan.error(-1) > max(WORRYING, GROWTH * plan.error(0)):
            goes_back, careful_until = first > careful_until + KEEP, max(careful_until, first + KEEP)
            if goes_back:
                plan = recent[0] if recent else plan
                first = plan.first
                recent.clear()
                continue
        recent.append(plan)
        start = plan.states[0] if first == 0 else start
        controls[first : first + KEEP] = plan.controls[:KEEP]
        heights = (script.positions[first : first + KEEP + 1] + plan.misses[: KEEP + 1])[..., 2]
        first += KEEP
        if has_fallen(script, plan.first, heights).any():
            controls[first:] = script.controls[first:]
            break
    return start, controls


def plan_ahead(optimiser: Optimiser, plan: Plan, first: int, horizon: int, effort: Effort) -> Plan:
    """From where `plan` has the body at step `first`."""
    end = min(max(first + horizon, plan.end), optimiser.script.steps)
    while plan.end + STRIDE < end:  # the base controller alone soon falls, and a fall is a poor place to start
        plan = optimiser.improve(optimiser.extend(plan, first, plan.end + STRIDE))
    plan = optimiser.extend(plan, first, end)
    for iteration in range(1, effort.most + 1):
        before, plan = plan.cost, optimiser.improve(plan)
        enough = max(effort.progress * before, SMALL_COST * len(plan.controls))
        if iteration >= effort.fewest and before - plan.cost < enough and plan.error(-1) < 2 * WORRYING:
            break
    return plan
