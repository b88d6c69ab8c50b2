"""Seeded level pushes on the root."""

import numpy as np

from ..native import Simulator
from . import chance
from .batch import Memory
from .setup import Setup

PUSH_SECONDS = 0.1


def apply_pushes(setup: Setup, simulator: Simulator, memory: Memory) -> None:
    """Before a step: begin the pushes that are due, and end those that are over."""
    steps, due, settings = memory["steps"], memory["next_push"], setup.settings
    length = max(1, round(PUSH_SECONDS / setup.dt))
    waiting = (steps == 0) | (steps == due + length)
    worlds = np.flatnonzero(waiting | (steps == due))
    if not worlds.size:
        return
    wait, size, turn = chance.uniform(memory["key"][worlds], steps[worlds], chance.Purpose.PUSH, 3)
    waiting = waiting[worlds]
    interval = np.rint(chance.within(settings.push_interval, wait) / setup.dt).astype(np.int64)
    due[worlds] += waiting * np.maximum(interval, length + 1)
    force = ~waiting * chance.within(settings.push, size) * (setup.rig.mass / (length * setup.dt))
    forces = np.zeros((len(worlds), len(setup.rig.bodies), 3), np.float32)
    forces[:, 0, 0], forces[:, 0, 1] = force * np.cos(2 * np.pi * turn), force * np.sin(2 * np.pi * turn)
    simulator.set_pushes(forces, worlds=worlds)
