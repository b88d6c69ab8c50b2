"""The cross-entropy method (CEM): its settings, and a search to follow. native/src/moves/search.h runs it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

import numpy as np

from ...motion import Motion
from ...native.extension import MoveSearch, Tables
from ...native.simulator import MAX_THREADS
from ...native.util.arguments import whole_number
from ...native.util.cores import available_cores
from .controller import BALANCE_JOINTS, Parameters, first_guess, flatten, shapes, unflatten, untrained
from .move import LONGEST_LOOP, Move
from .performer import SPEED_STD, Solver, controller_of
from .reference import ReferenceClip

ELITE_FRACTION = 0.2
CYCLES = 3  # of a loop, in an episode
TRAVEL = 0.5  # m: a clip that goes no further is on the spot
MAX_GENERATIONS = 100_000


@dataclass(frozen=True)
class Hyperparameters:
    population: int
    generations: int  # at most
    starts: int  # how many perturbed starts a generation has
    smoothing: float  # the share of its variance that a generation keeps
    averaging: float = 0.12  # the weight of each generation's mean in the running average that is kept
    baseline: float = 0.8  # the share of an antithetic pair's mean reward that is subtracted, as due to its start
    validate_every: int = 10
    validation_starts: int = 8  # with too few, a fragile move wins by luck
    patience: int = 80  # a search ends after so many generations with next to no gain,
    good_reward: float = 0.75  # if it has this reward
    curriculum: float = 0.0  # the share of the generations over which an episode grows to the whole clip
    spread: float = 1.0  # scales the first standard deviations
    perturbation: float = 1.0  # scales those of a start's speeds
    heading_std: float = 0.0  # of a start, in radians


# Tried whole, a roll learns to stay on its feet. A loop must recover from its own stumbles too.
ONCE = Hyperparameters(96, 440, 48, 0.94, validation_starts=32, curriculum=0.25)
ON_THE_SPOT = replace(ONCE, spread=0.6)
LOOP = Hyperparameters(96, 200, 48, 0.95, perturbation=1.6, heading_std=0.15)
ASSISTED_ON_THE_SPOT = Hyperparameters(32, 24, 1, 0.85, averaging=0.5, baseline=0, validate_every=4, perturbation=0.3)
ASSISTED_ONCE = replace(ASSISTED_ON_THE_SPOT, smoothing=0.8, curriculum=1 / 3, spread=0.8, perturbation=0.7)
ASSISTED_LOOP = Hyperparameters(
    32, 48, 16, 0.85, averaging=0.3, validate_every=6, patience=6, spread=0.5, perturbation=0.7, heading_std=0.15
)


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
    """`controller` is "simple" or "balance". The default is the first only with the assist, for a clip on the spot."""
    search = Search(ReferenceClip.of(motion), assist, controller, solver, generations, seed, threads)
    for _ in search.run():
        pass
    return search.best


class Search:
    def __init__(
        self,
        clip: ReferenceClip,
        assist: bool = True,
        controller: str | None = None,
        solver: Solver = "xpbd",
        generations: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        travels = clip.loop or np.hypot(*(clip.poses[-1, :2] - clip.poses[0, :2])) > TRAVEL
        if assist:
            self.settings = ASSISTED_LOOP if clip.loop else ASSISTED_ONCE if travels else ASSISTED_ON_THE_SPOT
        else:
            self.settings = LOOP if clip.loop else ONCE if travels else ON_THE_SPOT
        if generations is not None:
            self.settings = replace(
                self.settings, generations=whole_number("generations", generations, 1, MAX_GENERATIONS)
            )
        kind = controller or ("simple" if assist and not travels else "balance")
        self.untrained = self.best = Move(clip, untrained(clip, kind), assist, solver)
        self.rewards: list[float] = []
        """The best validated reward, untrained and then after each generation so far."""
        self.tables = _tables(self.untrained, self.settings, whole_number("seed", seed, 0))
        """All that the search starts from, here or in a browser."""
        self.most_threads = self.settings.population // 4  # one for each of the narrowest blocks
        self._threads = available_cores() if threads is None else whole_number("threads", threads, 1, MAX_THREADS)
        self._controller = controller_of(clip, kind, assist, solver)

    @property
    def generation(self) -> int:
        """How many have ended."""
        return max(len(self.rewards) - 1, 0)

    def run(self) -> Iterator[None]:
        """Yields after each generation, and after each validation."""
        search, going = MoveSearch(self._controller, self.tables, min(self._threads, self.most_threads)), True
        while going:
            going = search.run_round()
            self.rewards[search.generation :] = [search.best_reward]
            self.best = replace(self.best, parameters=unflatten(self.best.clip, self.best.controller, search.best()))
            yield


def _tables(move: Move, settings: Hyperparameters, seed: int) -> Tables:
    clip, record = move.clip, np.zeros(1, MoveSearch.hyperparameters_type)
    values = asdict(settings) | _episodes(move)
    values["seed"] = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
    values["curriculum"] = round(settings.curriculum * settings.generations)
    if move.controller == "simple" and not move.assist:
        values["good_reward"] = -np.inf  # only with knots does a poor move still gain after a long pause
    for name in record.dtype.names or ():
        record[name] = values[name]
    elite = round(ELITE_FRACTION * settings.population)
    weights = np.log(elite + 0.5) - np.log(np.arange(1, elite + 1))
    tables = {
        "untrained": flatten(clip, move.parameters),
        "mean": flatten(clip, first_guess(clip, move.controller, move.assist)),
        "std": settings.spread * flatten(clip, _initial_stds(move)),
        "elite_weights": weights / weights.sum(),
        "perturbation_std": np.r_[settings.perturbation * SPEED_STD, settings.heading_std],
    }
    return {name: table.astype(np.float32) for name, table in tables.items()} | {"hyperparameters": record}


def _episodes(move: Move) -> dict[str, int]:
    """Their lengths. An unassisted loop is validated from four phases, and an assisted one for longer from one."""
    if not move.clip.loop:
        return {"steps": move.steps, "validation_phases": 1, "validation_steps": move.steps}
    steps = min(CYCLES * move.clip.frames, max(move.clip.frames, LONGEST_LOOP))
    phases, each = (1, 2 * steps) if move.assist else (4, steps)
    return {"steps": steps, "validation_phases": phases, "validation_steps": each}


def _initial_stds(move: Move) -> Parameters:
    """The first standard deviations. The head and arms do little for balance, and knees bend about one axis."""
    clip, kind = move.clip, move.controller
    names = [name.removeprefix("left_").removeprefix("right_") for name in clip.rig.body_names[1:]]
    weights = np.array([1.0 if name in BALANCE_JOINTS else 0.3 for name in names])[:, None]
    joints = weights * [0.3, 0.3, 0.3, 0.04, 0.2, 0.04, 0.15, 0.2, 0.2, 0.015, 0.015]
    if kind == "simple":
        return {"joints": joints}
    axes = np.array([(0, 1, 0) if name == "lower_leg" else (0.6, 1, 0.4) for name in names])
    balance = np.broadcast_to([0.15, 0.012, 0.25, 0.06], shapes(clip, kind)["balance"]).copy()
    balance[:, BALANCE_JOINTS.index("lower_leg"), ::2] = balance[:, :, 2, 2:] = 0
    knots = (0.025 if move.assist else 0.05) if clip.loop else 0.09
    return {"joints": joints / 3, "knots": knots * weights * axes, "balance": balance}
