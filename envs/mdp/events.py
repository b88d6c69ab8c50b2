"""Seeded level pushes on the root."""

import numpy as np

from ...native import Simulator
from ..util import rng
from .batch import Constants, Memory

PUSH_SECONDS = 0.1


def apply_pushes(config: Constants, simulator: Simulator, memory: Memory) -> None:
    """Before a step: begin the pushes that are due, and end those that are over."""
    steps, due, settings = memory["steps"], memory["next_push"], config.settings
    length = max(1, round(PUSH_SECONDS / config.dt))
    waiting = (steps == 0) | (steps == due + length)
    worlds = np.flatnonzero(waiting | (steps == due))
    if not worlds.size:
        return
    wait, size, turn = rng.uniform(memory["key"][worlds], steps[worlds], rng.Purpose.PUSH, 3)
    waiting = waiting[worlds]
    interval = np.rint(rng.within(settings.push_interval, wait) / config.dt).astype(np.int64)
    due[worlds] += waiting * np.maximum(interval, length + 1)
    force = ~waiting * rng.within(settings.push, size) * (config.rig.mass / (length * config.dt))
    forces = np.zeros((len(worlds), len(config.rig.bodies), 3), np.float32)
    forces[:, 0, 0], forces[:, 0, 1] = force * np.cos(2 * np.pi * turn), force * np.sin(2 * np.pi * turn)
    simulator.set_pushes(forces, worlds=worlds)
