"""The search as a teacher: what it would do in the states that a student meets."""

from collections.abc import Iterator

import numpy as np

from ...envs.core.config import EnvConfig
from ...motion.tracking.trajectory import ReferenceTrajectory
from ..corrector.ilqr import STEP_LENGTHS, Optimiser, Plan
from ..corrector.search import Effort, plan_ahead
from .inference import Actor
from .worlds import TrackingWorlds

EFFORT = Effort(horizon=18, fewest=2, most=3, progress=0.15, far_horizon=0)
QUESTIONS = 3  # about each script
TAUGHT = 10  # the steps of a plan that are taught: its end is short-sighted
NOISE = 0.05  # rad; on the controls, so that the student also sees how a plan recovers (Laskey et al., 2017)
LONGEST_TRIAL = 45  # steps that the student takes before it asks
LOST = 0.12  # m; of the joints on average. From further, the search seldom finds a way back
Lesson = tuple[np.ndarray, np.ndarray]  # observations and actions, a row for each


def demonstrations(
    config: EnvConfig, script: ReferenceTrajectory, student: Actor | None, rng: np.random.Generator
) -> Iterator[Lesson]:
    """Without a student, the search goes on from its own plans (behaviour cloning). With one, it is DAgger."""
    optimiser = Optimiser(script, EFFORT.horizon, int(rng.integers(2**32)), threads=1)
    stage = TrackingWorlds(config, [script], TAUGHT * len(STEP_LENGTHS))
    if script.steps < TAUGHT:
        return
    if student:
        plans = (
            _answer(optimiser, optimiser.opening(*place), place[0]) for place in _trials(config, script, student, rng)
        )
    else:
        plans = _demonstration(optimiser, rng)
    for plan in plans:
        if plan.error(-1) < LOST:
            yield _lesson(optimiser, plan, stage, config.action_map.span, rng)


def _answer(optimiser: Optimiser, plan: Plan, first: int) -> Plan:
    return plan_ahead(optimiser, plan, first, EFFORT.horizon, EFFORT)


def _demonstration(optimiser: Optimiser, rng: np.random.Generator) -> Iterator[Plan]:
    steps = optimiser.script.steps
    first = int(rng.integers(max(steps - QUESTIONS * TAUGHT, 0) + 1))
    plan = optimiser.opening(first)
    for step in range(first, steps - TAUGHT + 1, TAUGHT)[:QUESTIONS]:
        yield (plan := _answer(optimiser, plan, step))


def _trials(
    config: EnvConfig, script: ReferenceTrajectory, student: Actor, rng: np.random.Generator
) -> list[tuple[int, np.ndarray]]:
    """For each question, a step and a state that the student reached before it was lost."""
    stage, last = TrackingWorlds(config, [script], QUESTIONS), script.steps - TAUGHT
    stage.begin(rng.integers(last + 1, size=QUESTIONS))
    visited: list[list[tuple[int, np.ndarray]]] = [[] for _ in range(QUESTIONS)]
    going = np.ones(QUESTIONS, bool)
    for _ in range(LONGEST_TRIAL):
        frames, states = stage.memory["frame"], stage.simulator.get_state()
        for world in np.flatnonzero(going):
            visited[world].append((int(frames[world]), states[world]))
        stage.step(student(stage.observe()))
        misses = stage.positions - script.positions[np.minimum(frames, script.steps)]
        going &= (frames <= last) & (np.linalg.norm(misses, axis=-1).mean(axis=1) < LOST / 2)
        if not going.any():
            break
    return [own[rng.integers(len(own) // 2, len(own))] for own in visited]


def _lesson(
    optimiser: Optimiser, plan: Plan, stage: TrackingWorlds, span: np.ndarray, rng: np.random.Generator
) -> Lesson:
    """Disturbed rollouts of the plan. Its feedback gives the right control in each state that they reach."""
    shape = (TAUGHT, len(STEP_LENGTHS), len(span))
    noise = (NOISE * np.linspace(0, 2, shape[1])[:, None] * rng.standard_normal(shape)).astype(np.float32)
    offered = plan.controls[:TAUGHT, None] + noise
    states, applied = optimiser.rollout.roll_out(plan.states[0], offered, plan.gains, plan.states)
    frames = plan.first + np.arange(TAUGHT)
    stage.begin(frames.repeat(shape[1]), states[:-1].reshape(-1, states.shape[-1]))
    actions = (applied - noise - optimiser.script.controls[frames, None]) / span
    sound = np.tile(~optimiser.rollout.diverged, TAUGHT)
    return stage.observe()[sound], actions.reshape(-1, len(span))[sound].clip(-1, 1)
