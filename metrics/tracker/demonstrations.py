"""The search as the teacher in distillation: the actions that it would take in the states that a student visits."""

from collections.abc import Iterator

import numpy as np

from ...motion.tracking.trajectory import ReferenceTrajectory
from ..corrector.ilqr import STEP_LENGTHS, Optimiser, Plan
from ..corrector.search import Effort, plan_ahead
from .inference import Actor
from .worlds import TrackingTask, TrackingWorlds

EFFORT = Effort(horizon=18, min_iterations=2, max_iterations=3, progress=0.15, far_horizon=0, staleness=0.01)
QUERIES = 3  # to the teacher, for each reference
LABELLED_STEPS = 10  # of a plan: its end is short-sighted
NOISE = 0.05  # rad; on the controls, so that the student also sees how a plan recovers (DART: Laskey et al., 2017)
STUDENT_STEPS = 45  # the most before a query
LARGEST_ERROR = 0.12  # m; of the joints on average. From further, the search seldom finds a way back
Demonstration = tuple[np.ndarray, np.ndarray]  # observations and actions, a row for each


def demonstrations(
    task: TrackingTask, reference: ReferenceTrajectory, student: Actor | None, rng: np.random.Generator
) -> Iterator[Demonstration]:
    """Without a student, the search goes on from its own plans (behaviour cloning). With one, it is DAgger."""
    optimiser = Optimiser(reference, EFFORT.horizon, EFFORT.staleness, int(rng.integers(2**32)), threads=1)
    if reference.steps < LABELLED_STEPS:
        return
    worlds = TrackingWorlds(task, [reference], LABELLED_STEPS * len(STEP_LENGTHS))
    if student:
        visited = _student_states(task, reference, student, rng)
        plans = (_optimise(optimiser, optimiser.initial_plan(step, state), step) for step, state in visited)
    else:
        plans = _teacher_plans(optimiser, reference.steps, rng)
    for plan in plans:
        if plan.error(-1) < LARGEST_ERROR:
            yield _label(optimiser, plan, reference, worlds, rng)


def _optimise(optimiser: Optimiser, plan: Plan, first: int) -> Plan:
    return plan_ahead(optimiser, plan, first, EFFORT.horizon, EFFORT)


def _teacher_plans(optimiser: Optimiser, steps: int, rng: np.random.Generator) -> Iterator[Plan]:
    first = int(rng.integers(max(steps - QUERIES * LABELLED_STEPS, 0) + 1))
    plan = optimiser.initial_plan(first)
    for step in range(first, steps - LABELLED_STEPS + 1, LABELLED_STEPS)[:QUERIES]:
        yield (plan := _optimise(optimiser, plan, step))


def _student_states(
    task: TrackingTask, reference: ReferenceTrajectory, student: Actor, rng: np.random.Generator
) -> list[tuple[int, np.ndarray]]:
    """For each query, a step and a state that the student reached before it strayed."""
    worlds, last = TrackingWorlds(task, [reference], QUERIES), reference.steps - LABELLED_STEPS
    worlds.reset(rng.integers(last + 1, size=QUERIES))
    visited: list[list[tuple[int, np.ndarray]]] = [[] for _ in range(QUERIES)]
    tracking = np.ones(QUERIES, bool)
    for _ in range(STUDENT_STEPS):
        states = worlds.simulator.get_state()
        for world in np.flatnonzero(tracking):
            visited[world].append((int(worlds.memory["frame"][world]), states[world]))
        worlds.advance(student(worlds.observations))
        frames = worlds.memory["frame"]
        errors = worlds.substep_positions[-1] - reference.positions[np.minimum(frames, reference.steps)]
        tracking &= (frames <= last) & (np.linalg.norm(errors, axis=-1).mean(axis=1) < LARGEST_ERROR / 2)
        if not tracking.any():
            break
    return [own[rng.integers(len(own) // 2, len(own))] for own in visited]


def _label(
    optimiser: Optimiser, plan: Plan, reference: ReferenceTrajectory, worlds: TrackingWorlds, rng: np.random.Generator
) -> Demonstration:
    """Disturbed rollouts of the plan. Its feedback gains give the right control in each state that they reach."""
    span = worlds.config.action_map.span
    shape = (LABELLED_STEPS, len(STEP_LENGTHS), len(span))
    noise = (NOISE * np.linspace(0, 2, shape[1])[:, None] * rng.standard_normal(shape)).astype(np.float32)
    disturbed = plan.controls[:LABELLED_STEPS, None] + noise
    search, rows = optimiser.search, slice(LABELLED_STEPS)
    costs = search.roll_out(plan.first, plan.states[0], disturbed, plan.policies[rows], plan.states[rows])
    states, applied, _ = (np.stack(own, axis=1) for own in zip(*map(search.rollout, range(shape[1])), strict=True))
    frames = plan.first + np.arange(LABELLED_STEPS)
    worlds.reset(frames.repeat(shape[1]), states[:-1].reshape(-1, states.shape[-1]))
    actions = (applied - noise - reference.controls[frames, None]) / span
    valid = np.tile(np.isfinite(costs), LABELLED_STEPS)
    return worlds.observations[valid], actions.reshape(-1, len(span))[valid].clip(-1, 1)
