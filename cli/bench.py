"""`surefoot bench`: a rig's speed, and its profile by phase."""

import json
from typing import Annotated

import typer

from .flags import AsJson, RigName, Seed, Solver, Step, Threads, Worlds


def bench(
    rig: RigName,
    seconds: Annotated[float, typer.Option(help="How long to time each posture.")] = 1.0,
    worlds: Worlds = 256,
    dt: Step = None,
    solver: Solver = "aba",
    seed: Seed = 0,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Time a rig's steps, upright and lying, and show which phase takes the time."""
    import numpy as np

    from ..native import Rig, Simulator
    from ..native.diagnostics.excitation import with_floor
    from ..native.diagnostics.timing import time_steps
    from ..native.extension import instruction_set

    sim, simd = Simulator(with_floor(Rig.load(rig)), worlds, dt, threads, solver=solver), instruction_set()  # pyright: ignore[reportArgumentType]
    for posture in ("upright", "lying"):
        timing = time_steps(sim, posture == "lying", seconds, np.random.default_rng(seed))
        rate, total = timing.steps_per_second, sum(timing.microseconds.values())
        if as_json:
            config = {"rig": rig, "posture": posture, "worlds": worlds, "threads": sim.threads, "simd": simd}
            print(json.dumps({**config, "solver": solver, "dt": sim.dt, **vars(timing)}))
            continue
        print(f"{rig}, {posture}: {rate:,.0f} steps a second, or {rate * sim.dt:,.0f} times real time")
        print(f"  {worlds} worlds, {simd}, threads: {sim.threads}. One step of one world, on one thread:")
        for phase, spent in (*timing.microseconds.items(), ("total", total)):
            print(f"  {phase:<12}{spent:>8.3f} us {spent / total:>5.0%}")
