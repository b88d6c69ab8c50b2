"""Episodes' initial states, made ahead and in bulk.

In a large batch a few worlds end at nearly every step, and making a start costs about as much for a few as for all.
So when a world needs one, every world without one in store gets its next. A start follows from its own world's
generator alone, whenever it is made.
"""

from typing import Any

import numpy as np
from gymnasium.utils import seeding

from ...native import Measurements, Simulator
from ...native.util.arguments import rows_of
from ..mdp.batch import FIELDS, Batch, Constants, Memory
from ..mdp.randomisation import randomise
from ..mdp.task import BatchFunction
from ..util import rng
from .config import EnvConfig

TERRAIN_ROUNDS = 6  # of moving a start to its clearance: on a slope or at an edge, an overlap is not measured upwards
# A variable of such a name would be hidden in a batch, or be overwritten in the store.
RESERVED = {"draws", "state", "observation", "memory", "simulator", *FIELDS, *vars(Batch), *Constants.__annotations__}


def initial_memory(config: EnvConfig, keys: np.ndarray) -> Memory:
    """The variables that every task has, at the start of episodes with these random keys."""
    count = len(keys)
    still = np.zeros((count, config.rig.nu), np.float32, order="F")
    return {
        "key": keys,
        "steps": np.zeros(count, np.int64),
        "next_push": np.zeros(count, np.int64),
        "action": still,
        "activation": still,
        "activation_change": still,
        "target_height": np.full(count, config.anatomy.height, np.float32),
        "command": np.zeros((count, 3), np.float32, order="F"),
    }


class BaseResetBuffer:
    def __init__(self, worlds: int, draws: int) -> None:
        self.generators, self.seeds = map(list, zip(*(seeding.np_random() for _ in range(worlds)), strict=True))
        self.ready = np.zeros(worlds, bool)
        self.store: Memory = {"draws": np.full((worlds, draws), 0.5)}
        """A row for each world: its `draws`, the simulator's `state`, the `observation`, and each variable."""

    def seed(self, world: int, generator: np.random.Generator, seed: int | None) -> None:
        self.generators[world], self.seeds[world], self.ready[world] = generator, seed, False

    def take(self, worlds: np.ndarray, pose: dict[str, Any]) -> Memory:
        """The store, in which these worlds' rows now hold their next starts. `pose` overrules `qpos` or `qvel`."""
        draws = self.store["draws"]
        if not self.ready[worlds].all():
            lacking = np.flatnonzero(~self.ready)
            for world in lacking.tolist():
                self._draw(self.generators[world], draws[world])
            self._make(lacking, {})
            self.ready[:] = True
        if pose:
            self._make(worlds, pose)
        self.ready[worlds] = False
        return self.store

    def _make(self, worlds: np.ndarray, pose: dict[str, Any]) -> None:
        for name, rows in self._starts(self.store["draws"][worlds], pose).items():
            self.store[name][worlds] = rows

    def _draw(self, generator: np.random.Generator, row: np.ndarray) -> None:
        generator.random(out=row)

    def _starts(self, draws: np.ndarray, pose: dict[str, Any]) -> Memory:
        """The rest of the store's rows, for these rows of `draws`."""
        raise NotImplementedError


class ResetBuffer(BaseResetBuffer):
    """Of a task that is declared as blocks and terms."""

    def __init__(self, config: EnvConfig, worlds: int) -> None:
        super().__init__(worlds, config.logic.draws)
        self._config = config
        self._scratch = Simulator(config.rig, worlds, config.physics_dt, threads=1)

    def close(self) -> None:
        """Lets go of the host's threads."""
        vars(self).pop("_scratch", None)

    def example(self) -> Batch:
        """An average start in every world."""
        return self._place(self.store["draws"], {})

    def allocate(self, observe: BatchFunction, host: Simulator) -> None:
        """From then on it works on the threads of `host`, which so do not start before the first reset."""
        self._observe = observe
        self.store |= {name: np.array(rows, order="C") for name, rows in self._finish(self.example()).items()}
        self._scratch.batch.share_threads(host.batch)

    def _starts(self, draws: np.ndarray, pose: dict[str, Any]) -> Memory:
        return self._finish(self._place(draws, pose))

    def _finish(self, batch: Batch) -> Memory:
        state, observation = self._scratch.get_state(np.arange(len(batch))), self._observe(batch)
        return {"state": state, "observation": observation} | batch.memory

    def _place(self, draws: np.ndarray, pose: dict[str, Any]) -> Batch:
        config, count = self._config, len(draws)
        start, worlds = config.logic.start(draws), np.arange(count)
        memory = initial_memory(config, rng.episode_keys(draws)) | _checked(start.memory, count)
        if start.blanks is not None:
            self._scratch.set_state(start.blanks, worlds)
        randomise(config, self._scratch, memory)
        qpos, qvel = pose.get("qpos", start.qpos), pose.get("qvel", start.qvel)
        self._scratch.set(qpos, qvel, activations=config.action_map.centre, worlds=worlds)
        if start.clearance is not None and "qpos" not in pose:
            self._raise(worlds, rows_of("clearance", start.clearance, count, ()))
        batch = Batch(config, Measurements(**self._scratch.batch.measure(count)), memory, self._scratch)
        config.logic.begin(batch)
        _checked(memory, count)
        return batch

    def _raise(self, worlds: np.ndarray, clearance: np.ndarray) -> None:
        solver, lift = self._scratch.batch, self._config.anatomy.lift.astype(np.float32)
        for _ in range(TERRAIN_ROUNDS if self._config.rig.terrain else 1):
            measured = solver.measure(len(worlds))
            rise = (clearance - measured["clearances"].min(axis=1)).astype(np.float32)
            solver.write_qpos(worlds, measured["qpos"] + rise[:, None] * lift)


def _checked(memory: Memory, count: int) -> Memory:
    for name, values in memory.items():
        if not isinstance(values, np.ndarray) or values.shape[:1] != (count,):
            raise ValueError(f"The variable {name!r} has shape {np.shape(values)}, but needs an array of {count} rows.")
        if name in RESERVED:
            raise ValueError(f"A variable is named {name!r}, which is taken. Give it another name.")
    return memory
