"""The cross-entropy method, with a whole population in one batch."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...motion import Motion
from ...native.util.arguments import whole_number
from .controller import BALANCERS, Parameters, untrained
from .move import Move
from .population import Population, Solver, random_nudges
from .reference import ReferenceClip

ELITE = 0.2
GROWTH = 0.25  # the share of the generations over which a trial grows to the whole clip
GOOD = 0.8
LUCK = 0.8  # the share of a mirrored pair's mean reward that is put down to its start
PATIENCE, PROGRESS = 80, 0.015  # a search ends after so many generations with no such gain in reward
STEADYING = 0.12  # the mean leans towards its last start, so what is kept is a running average of it
CHECK_EVERY, CHECK_WORLDS = 10, 8
MAX_GENERATIONS = 100_000


@dataclass(frozen=True)
class Plan:
    population: int
    generations: int  # at most
    memory: float  # the share of its variance that a generation keeps


ASSISTED, LOOP, ONCE = Plan(64, 20, 0.6), Plan(96, 200, 0.95), Plan(96, 440, 0.94)
CYCLES = 3  # of a loop, in a trial


def train_move(
    motion: Motion,
    *,
    assist: bool = True,
    controller: str | None = None,
    solver: Solver = "xpbd",
    generations: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Move:
    """`controller` is "simple" or "balance". By default it is the first with the assist, and the second without."""
    search = Search(motion, assist, controller, solver, generations, seed, threads)
    for _ in search.run():
        pass
    return search.best


class Search:
    """Without the assist each mirrored pair has a new start, and the mean is tried on fixed ones now and then."""

    def __init__(
        self,
        motion: Motion,
        assist: bool = True,
        controller: str | None = None,
        solver: Solver = "xpbd",
        generations: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        track = ReferenceClip.of(motion)
        self.plan = ASSISTED if assist else LOOP if track.loop else ONCE
        if generations is not None:
            self.plan = replace(self.plan, generations=whole_number("generations", generations, 1, MAX_GENERATIONS))
        first = untrained(track, controller or ("simple" if assist else "balance"))
        self.untrained = self.best = Move(track, first, assist, solver)
        self.rewards: list[float] = []
        """For each generation so far, its best reward."""
        self._rng = np.random.default_rng([seed, 0])
        self._stage = Population(track, self.plan.population, assist, solver, threads)
        self._examiner = Population(track, CHECK_WORLDS, assist, solver)
        self._exam = random_nudges(track, CHECK_WORLDS, self._rng) * (np.arange(CHECK_WORLDS) > 0)[:, None]
        self._mean, self._spread = _flatten(first), _flatten(_spreads(track, first, assist))
        self._steady = self._mean
        self._record = self._milestone = -math.inf
        self._milestone_at = 0

    def run(self) -> Iterator[None]:
        """Yields after each generation."""
        count = round(ELITE * self.plan.population)
        weights = np.log(count + 0.5) - np.log(np.arange(1, count + 1))
        weights = (weights / weights.sum()).astype(np.float32)
        for generation in range(self.plan.generations):
            # Mirrored pairs. The first is the mean itself.
            noise = self._rng.standard_normal((len(self._mean), self.plan.population // 2), np.float32)
            steps, reached = self._horizon(generation)
            noise[:, 0] = noise[~reached] = 0
            noise = np.hstack([noise, -noise]) * self._spread[:, None]
            samples = self._mean[:, None] + noise
            rewards = self._try(samples, steps)
            luck = 0 if self.best.assist else LUCK * np.tile(rewards.reshape(2, -1).mean(axis=0), 2)
            elite = np.argsort(luck - rewards, kind="stable")[:count]
            self.rewards.append(float(rewards.max()))
            self._mean = self._mean + noise[:, elite] @ weights
            self._steady = self._steady + max(STEADYING, 1 / (generation + 1)) * (self._mean - self._steady)
            found = np.square(noise[:, elite] - noise[:, elite] @ weights[:, None]) @ weights
            self._spread = np.sqrt(self._spread**2 + (1 - self.plan.memory) * (found - self._spread**2) * reached)
            if self.best.assist:
                self._keep(samples[:, elite[0]], self.rewards[-1])
            elif (self.plan.generations - 1 - generation) % CHECK_EVERY == 0:
                self._keep(self._steady, self._examine())
            yield
            if self._record > self._milestone + PROGRESS or generation < GROWTH * self.plan.generations:
                self._milestone, self._milestone_at = self._record, generation
            elif generation >= self._milestone_at + PATIENCE and not self._promising:
                return

    @property
    def _promising(self) -> bool:
        """With knots, a poor move still gains after a long pause."""
        return self.best.controller == "balance" and self._record < GOOD

    def _horizon(self, generation: int) -> tuple[int, np.ndarray]:
        """How many steps to try, and which parameters act within them.

        An unassisted clip is learned from its start onwards. Tried whole, a roll learns to stay on its feet.
        """
        track, steps, reached = self.best.track, self.best.steps, np.ones(len(self._mean), bool)
        if track.loop:
            return min(steps, CYCLES * track.frames), reached
        if not self.best.assist:
            steps = min(steps, math.ceil(steps * (0.25 + 0.75 * generation / (GROWTH * self.plan.generations))))
        if (knots := self._unflatten(reached).get("knots")) is not None:
            knots[math.ceil(steps / track.frames * (len(knots) - 1)) + 1 :] = False  # a view of `reached`
        return steps, reached

    def _try(self, samples: np.ndarray, steps: int) -> np.ndarray:
        track, frame, nudges = self.best.track, 0, 0.0
        if not self.best.assist:
            frame = int(self._rng.integers(track.frames)) * track.loop
            nudges = np.tile(random_nudges(track, self.plan.population // 2, self._rng), (2, 1))
            nudges *= 1.6 if track.loop else 1  # it must recover from its own stumbles too
        self._stage.start(self._unflatten(samples), frame, nudges)
        return _mean_reward(self._stage, steps, True)

    def _examine(self) -> float:
        """A loop is tried from four phases, each for a part of its length."""
        track, rewards = self.best.track, []
        frames = [track.frames * quarter // 4 for quarter in range(4)] if track.loop else [0]
        for frame in frames:
            self._examiner.start(self._unflatten(np.tile(self._steady[:, None], CHECK_WORLDS)), frame, self._exam)
            rewards.append(_mean_reward(self._examiner, self.best.steps // (3 if track.loop else 1), False))
        return float(np.mean(rewards))

    def _keep(self, sample: np.ndarray, reward: float) -> None:
        if reward > self._record:
            self._record, self.best = reward, replace(self.best, parameters=self._unflatten(sample.copy()))

    def _unflatten(self, flat: np.ndarray) -> Parameters:
        like = self.untrained.parameters
        parts = np.split(flat, np.cumsum([values.size for values in like.values()])[:-1])
        return {name: part.reshape(like[name].shape + flat.shape[1:]) for name, part in zip(like, parts, strict=True)}


def _mean_reward(stage: Population, steps: int, impatient: bool) -> np.ndarray:
    """If `impatient`, an unassisted loop ends once nearly all are down: the trial grows as the population learns."""
    for _ in range(steps):
        stage.step()
        if impatient and stage.track.loop and not stage.assist and stage.down.mean() > 0.9:
            break
    return stage.judge().reward.mean(axis=0)


def _flatten(parameters: Parameters) -> np.ndarray:
    return np.concatenate([values.ravel() for values in parameters.values()]).astype(np.float32)


def _spreads(track: ReferenceClip, like: Parameters, assist: bool) -> Parameters:
    """The first standard deviations. The head and arms do little for balance, and knees bend about one axis."""
    names = [name.removeprefix("left_").removeprefix("right_") for name in track.rig.body_names[1:]]
    weights = np.array([1.0 if name in BALANCERS else 0.3 for name in names])[:, None]
    joints = weights * [0.3, 0.3, 0.3, 0.04, 0.2, 0.04, 0.15, 0.2, 0.2, 0.015, 0.015]
    if "knots" not in like:
        return {"joints": joints}
    axes = np.array([(0, 1, 0) if name == "lower_leg" else (0.6, 1, 0.4) for name in names])
    balance = np.broadcast_to([0.15, 0.012, 0.25, 0.06], like["balance"].shape).copy()
    balance[:, BALANCERS.index("lower_leg"), ::2] = balance[:, :, 2, 2:] = 0
    return {
        "joints": joints / 3,
        "knots": np.broadcast_to((0.05 if track.loop else 0.09) * weights * axes, like["knots"].shape),
        "balance": balance,
    }
