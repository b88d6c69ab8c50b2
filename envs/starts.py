"""Episodes' starts, made ahead and in bulk.

In a large batch a few worlds end at nearly every step, and making a start costs about as much for a few as for all.
So when a world needs one, every world without one in store gets its next. A start follows from its own world's
generator alone, whenever it is made.
"""

from typing import Any

import numpy as np
from gymnasium.utils import seeding

from ..native import Measurements, Simulator
from . import chance
from .batch import FIELDS, Batch, Memory
from .setup import Setup
from .task import Piece


class Starts:
    def __init__(self, setup: Setup, worlds: int) -> None:
        self._setup = setup
        self._stage = Simulator(setup.rig, worlds, setup.physics_dt, threads=1)
        self.generators, self.seeds = map(list, zip(*(seeding.np_random() for _ in range(worlds)), strict=True))
        self.ready = np.zeros(worlds, bool)
        self.store: Memory = {"draws": np.full((worlds, setup.goal.draws), 0.5)}
        """A row for each world: its `draws`, the simulator's `state`, the `observation`, and each variable."""

    def example(self) -> Batch:
        """An average start in every world."""
        return self._place(self.store["draws"], {})

    def allocate(self, example: Batch, observe: Piece) -> None:
        self._observe = observe
        self.store |= self._finish(example)

    def seed(self, world: int, generator: np.random.Generator, seed: int | None) -> None:
        self.generators[world], self.seeds[world], self.ready[world] = generator, seed, False

    def take(self, worlds: np.ndarray, pose: dict[str, Any]) -> Memory:
        """The store, in which these worlds' rows now hold their next starts. `pose` overrules `qpos` or `qvel`."""
        draws = self.store["draws"]
        if not self.ready[worlds].all():
            lacking = np.flatnonzero(~self.ready)
            for world in lacking.tolist():
                self.generators[world].random(out=draws[world])
            self._make(lacking, {})
            self.ready[:] = True
        if pose:
            self._make(worlds, pose)
        self.ready[worlds] = False
        return self.store

    def _make(self, worlds: np.ndarray, pose: dict[str, Any]) -> None:
        for name, rows in self._finish(self._place(self.store["draws"][worlds], pose)).items():
            self.store[name][worlds] = rows

    def _finish(self, batch: Batch) -> Memory:
        state, observation = self._stage.get_state(np.arange(len(batch))), self._observe(batch)
        return {"state": state, "observation": observation} | {k: v.copy("K") for k, v in batch.memory.items()}

    def _place(self, draws: np.ndarray, pose: dict[str, Any]) -> Batch:
        setup, count = self._setup, len(draws)
        start, worlds = setup.goal.start(draws), np.arange(count)
        still = np.zeros((count, setup.rig.nu), np.float32, order="F")
        memory = {
            "key": chance.episode_keys(draws),
            "steps": np.zeros(count, np.int64),
            "next_push": np.zeros(count, np.int64),
            "action": still,
            "activation": still,
            "activation_change": still,
            "target_height": np.full(count, setup.anatomy.height, np.float32),
            "command": np.zeros((count, 3), np.float32, order="F"),
            **start.memory,
        }
        if start.blanks is not None:
            self._stage.set_state(start.blanks, worlds)
        self._randomise(memory, worlds)
        qpos, qvel = pose.get("qpos", start.qpos), pose.get("qvel", start.qvel)
        if start.clearance is not None and "qpos" not in pose:
            self._stage.set(qpos, worlds=worlds)
            lowest = self._stage.measure().clearances[:count].min(axis=1)
            qpos = qpos + (start.clearance - lowest)[:, None] * setup.anatomy.lift
        self._stage.set(qpos, qvel, activations=setup.drive.centre, worlds=worlds)
        measured = self._stage.measure()
        batch = Batch(setup, Measurements(*(getattr(measured, name)[:count] for name in FIELDS)), memory)
        setup.goal.begin(batch)
        return batch

    def _randomise(self, memory: Memory, worlds: np.ndarray) -> None:
        settings, rig = self._setup.settings, self._setup.rig
        if settings.mass == settings.friction == settings.strength == (1, 1):
            return
        shares = chance.uniform(memory["key"], memory["steps"], chance.Purpose.SCALES, 1 + rig.nu + len(rig.bodies)).T
        self._stage.set_scales(
            friction=chance.within(settings.friction, shares[:, 0]),
            strength=chance.within(settings.strength, shares[:, 1 : 1 + rig.nu]),
            mass=None if settings.mass == (1, 1) else chance.within(settings.mass, shares[:, 1 + rig.nu :]),
            worlds=worlds,
        )
