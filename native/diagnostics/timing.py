"""How fast a rig steps, and where the time goes."""

import time
from collections import Counter
from dataclasses import dataclass

import numpy as np

from ..simulator import Simulator
from .excitation import EASING, lay_down, place_on_ground, random_controls

SUBSTEPS = 4  # steps a call, as in a task
CALLS = 6  # between returns to the start: too few for a standing rig to fall
STRENGTH = 0.4
LONGEST = 600  # s


@dataclass(frozen=True)
class Timing:
    steps_per_second: float  # of all the worlds together, on the simulator's threads
    microseconds: dict[str, float]  # that one thread spends in each phase, for one step of one world
    strength: float  # the share of the controls' range


def time_steps(sim: Simulator, lying: bool, seconds: float, rng: np.random.Generator) -> Timing:
    """Random controls, from the rig's natural pose or from where it has fallen. The fastest round counts.

    If a world diverges, the controls are made weaker.
    """
    if not 0 < seconds <= LONGEST:
        raise ValueError(f"The timing is {seconds} s long, but must be positive and at most {LONGEST} s.")
    for share in EASING:
        timing = _time_steps(sim, lying, seconds, rng, STRENGTH * share)
        if not sim.diverged.any():
            return timing
    raise ValueError("The rig diverges, and a diverged world skips work. Run `surefoot check` on it.")


def _time_steps(sim: Simulator, lying: bool, seconds: float, rng: np.random.Generator, strength: float) -> Timing:
    if lying:
        lay_down(sim, rng, strength)
    else:
        place_on_ground(sim, sim.rig.home)
    start, controls = sim.get_state(), random_controls(sim.rig, (CALLS, sim.num_worlds), rng, strength)
    walls, profiles, deadline = [], [], time.perf_counter() + seconds
    while not walls or time.perf_counter() < deadline:
        sim.set_state(start)
        began = time.perf_counter()
        for ctrl in controls:
            sim.step(ctrl, SUBSTEPS)
        walls.append(time.perf_counter() - began)
        sim.set_state(start)
        profiles.append(Counter())
        for ctrl in controls:
            profiles[-1].update(sim.profile(ctrl, SUBSTEPS))
    steps = CALLS * SUBSTEPS * sim.num_worlds
    phases = min(profiles, key=Counter.total)
    return Timing(steps / min(walls), {phase: 1e6 * spent / steps for phase, spent in phases.items()}, strength)
