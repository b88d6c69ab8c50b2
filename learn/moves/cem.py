"""The cross-entropy method (CEM), with a whole population in one batch."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...motion import Motion
from ...native.util.arguments import whole_number
from .controller import BALANCE_JOINTS, Parameters, untrained
from .move import Move
from .population import Population, Solver, random_perturbations
from .reference import ReferenceClip

ELITE_FRACTION = 0.2
CURRICULUM = 0.25  # the share of the generations over which an episode grows to the whole clip
GOOD_REWARD = 0.8
BASELINE = 0.8  # the share of an antithetic pair's mean reward that is subtracted, as due to its start
PATIENCE, MIN_GAIN = 80, 0.015  # a search ends after so many generations with no such gain in reward
AVERAGING = 0.12  # the mean leans towards its last start, so what is kept is a running average of it
VALIDATE_EVERY, VALIDATION_WORLDS = 10, 8
MAX_GENERATIONS = 100_000


@dataclass(frozen=True)
class Hyperparameters:
    population: int
    generations: int  # at most
    smoothing: float  # the share of its variance that a generation keeps


ASSISTED, LOOP, ONCE = Hyperparameters(64, 20, 0.6), Hyperparameters(96, 200, 0.95), Hyperparameters(96, 440, 0.94)
CYCLES = 3  # of a loop, in an episode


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
    """Without the assist each antithetic pair has a new start, and the mean is validated on fixed ones now and then."""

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
        clip = ReferenceClip.of(motion)
        self.settings = ASSISTED if assist else LOOP if clip.loop else ONCE
        if generations is not None:
            self.settings = replace(
                self.settings, generations=whole_number("generations", generations, 1, MAX_GENERATIONS)
            )
        first = untrained(clip, controller or ("simple" if assist else "balance"))
        self.untrained = self.best = Move(clip, first, assist, solver)
        self.rewards: list[float] = []
        """For each generation so far, its best reward."""
        self._rng = np.random.default_rng([whole_number("seed", seed, 0), 0])
        self._population = Population(clip, self.settings.population, assist, solver, threads)
        self._validation = Population(clip, VALIDATION_WORLDS, assist, solver)
        self._validation_perturbations = (
            random_perturbations(clip, VALIDATION_WORLDS, self._rng) * (np.arange(VALIDATION_WORLDS) > 0)[:, None]
        )
        self._mean, self._std = _flatten(first), _flatten(_initial_stds(clip, first, assist))
        self._averaged = self._mean
        self._best_reward = self._milestone = -math.inf
        self._milestone_at = 0

    def run(self) -> Iterator[None]:
        """Yields after each generation."""
        count = round(ELITE_FRACTION * self.settings.population)
        weights = np.log(count + 0.5) - np.log(np.arange(1, count + 1))
        weights = (weights / weights.sum()).astype(np.float32)
        for generation in range(self.settings.generations):
            # Antithetic pairs. The first is the mean itself.
            noise = self._rng.standard_normal((len(self._mean), self.settings.population // 2), np.float32)
            steps, reached = self._horizon(generation)
            noise[:, 0] = noise[~reached] = 0
            noise = np.hstack([noise, -noise]) * self._std[:, None]
            samples = self._mean[:, None] + noise
            rewards = self._sample_rewards(samples, steps)
            baseline = 0 if self.best.assist else BASELINE * np.tile(rewards.reshape(2, -1).mean(axis=0), 2)
            elite = np.argsort(baseline - rewards, kind="stable")[:count]
            self.rewards.append(float(rewards.max()))
            self._mean = self._mean + noise[:, elite] @ weights
            self._averaged = self._averaged + max(AVERAGING, 1 / (generation + 1)) * (self._mean - self._averaged)
            found = np.square(noise[:, elite] - noise[:, elite] @ weights[:, None]) @ weights
            self._std = np.sqrt(self._std**2 + (1 - self.settings.smoothing) * (found - self._std**2) * reached)
            if self.best.assist:
                self._keep(samples[:, elite[0]], self.rewards[-1])
            elif (self.settings.generations - 1 - generation) % VALIDATE_EVERY == 0:
                self._keep(self._averaged, self._validate())
            yield
            if self._best_reward > self._milestone + MIN_GAIN or generation < CURRICULUM * self.settings.generations:
                self._milestone, self._milestone_at = self._best_reward, generation
            elif generation >= self._milestone_at + PATIENCE and not self._still_improving:
                return

    @property
    def _still_improving(self) -> bool:
        """With knots, a poor move still gains after a long pause."""
        return self.best.controller == "balance" and self._best_reward < GOOD_REWARD

    def _horizon(self, generation: int) -> tuple[int, np.ndarray]:
        """How many steps to try, and which parameters act within them.

        An unassisted clip is learned from its start onwards. Tried whole, a roll learns to stay on its feet.
        """
        clip, steps, reached = self.best.clip, self.best.steps, np.ones(len(self._mean), bool)
        if clip.loop:
            return min(steps, CYCLES * clip.frames), reached
        if not self.best.assist:
            steps = min(steps, math.ceil(steps * (0.25 + 0.75 * generation / (CURRICULUM * self.settings.generations))))
        if (knots := self._unflatten(reached).get("knots")) is not None:
            knots[math.ceil(steps / clip.frames * (len(knots) - 1)) + 1 :] = False  # a view of `reached`
        return steps, reached

    def _sample_rewards(self, samples: np.ndarray, steps: int) -> np.ndarray:
        clip, frame, perturbations = self.best.clip, 0, 0.0
        if not self.best.assist:
            frame = int(self._rng.integers(clip.frames)) * clip.loop
            perturbations = np.tile(random_perturbations(clip, self.settings.population // 2, self._rng), (2, 1))
            perturbations *= 1.6 if clip.loop else 1  # it must recover from its own stumbles too
        self._population.start(self._unflatten(samples), frame, perturbations)
        return _mean_reward(self._population, steps, True)

    def _validate(self) -> float:
        """A loop is tried from four phases, each for a part of its length."""
        clip, rewards = self.best.clip, []
        frames = [clip.frames * quarter // 4 for quarter in range(4)] if clip.loop else [0]
        for frame in frames:
            self._validation.start(
                self._unflatten(np.tile(self._averaged[:, None], VALIDATION_WORLDS)),
                frame,
                self._validation_perturbations,
            )
            rewards.append(_mean_reward(self._validation, self.best.steps // (3 if clip.loop else 1), False))
        return float(np.mean(rewards))

    def _keep(self, sample: np.ndarray, reward: float) -> None:
        if reward > self._best_reward:
            self._best_reward, self.best = reward, replace(self.best, parameters=self._unflatten(sample.copy()))

    def _unflatten(self, flat: np.ndarray) -> Parameters:
        like = self.untrained.parameters
        parts = np.split(flat, np.cumsum([values.size for values in like.values()])[:-1])
        return {name: part.reshape(like[name].shape + flat.shape[1:]) for name, part in zip(like, parts, strict=True)}


def _mean_reward(population: Population, steps: int, early_termination: bool) -> np.ndarray:
    """Early termination ends an unassisted loop once nearly all are down, so episodes grow as the population learns."""
    for _ in range(steps):
        population.step()
        if early_termination and population.clip.loop and not population.assist and population.down.mean() > 0.9:
            break
    return population.evaluate().reward.mean(axis=0)


def _flatten(parameters: Parameters) -> np.ndarray:
    return np.concatenate([values.ravel() for values in parameters.values()]).astype(np.float32)


def _initial_stds(clip: ReferenceClip, like: Parameters, assist: bool) -> Parameters:
    """The first standard deviations. The head and arms do little for balance, and knees bend about one axis."""
    names = [name.removeprefix("left_").removeprefix("right_") for name in clip.rig.body_names[1:]]
    weights = np.array([1.0 if name in BALANCE_JOINTS else 0.3 for name in names])[:, None]
    joints = weights * [0.3, 0.3, 0.3, 0.04, 0.2, 0.04, 0.15, 0.2, 0.2, 0.015, 0.015]
    if "knots" not in like:
        return {"joints": joints}
    axes = np.array([(0, 1, 0) if name == "lower_leg" else (0.6, 1, 0.4) for name in names])
    balance = np.broadcast_to([0.15, 0.012, 0.25, 0.06], like["balance"].shape).copy()
    balance[:, BALANCE_JOINTS.index("lower_leg"), ::2] = balance[:, :, 2, 2:] = 0
    return {
        "joints": joints / 3,
        "knots": np.broadcast_to((0.05 if clip.loop else 0.09) * weights * axes, like["knots"].shape),
        "balance": balance,
    }
