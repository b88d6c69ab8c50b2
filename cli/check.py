"""`surefoot check`: the stability gate."""

import json
from typing import Annotated

import typer

from .flags import AsJson, RigName, Seed, Solver, Step, Threads, Worlds

ADVICE = {
    "diverged": "Try a shorter --dt, or give light bodies' joints some armature.",
    "dropped_contacts": "Raise --max-contacts, or let fewer geoms collide.",
    "ground": "Try a shorter --dt, or a firmer solref and solimp on the geoms.",
    "self": "Exclude bodies that overlap by design, or try a shorter --dt.",
    "limit": "Try a shorter --dt, weaker motors, or a firmer solreflimit and solimplimit.",
}


def check(
    rig: RigName,
    seconds: Annotated[float, typer.Option(help="Simulated time of each trial.")] = 50.0,
    worlds: Worlds = 16,
    dt: Step = None,
    solver: Solver = "aba",
    max_contacts: Annotated[int, typer.Option(help="Slots for a world's contacts, as in Simulator.")] = 48,
    seed: Seed = 0,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Test that a rig is stable, dropped limp and under random torques. Exits with 1 if it is not."""
    import numpy as np

    from ..native import Rig, Simulator
    from ..native.diagnostics.stability import run_trial

    sim = Simulator(Rig.load(rig), worlds, dt, threads, solver=solver, max_contacts=max_contacts)  # pyright: ignore[reportArgumentType]
    failures = []
    for trial, powered in (("passive drop", False), ("random torques", True)):
        readings = run_trial(sim, powered, seconds, np.random.default_rng(seed))
        failed = [reading.name for reading in readings if not reading.passed]
        failures += failed
        if as_json:
            values = {each.name: {"value": each.value, "most": each.most, "unit": each.unit} for each in readings}
            print(json.dumps({"rig": rig, "trial": trial, "passed": not failed, "failed": failed, **values}))
            continue
        print(f"{rig}, {trial}: {worlds} worlds for {seconds:g} s, in steps of {sim.dt * 1000:.3g} ms")
        for each in readings:
            verdict = "ok" if each.passed else "FAIL"
            print(f"  {verdict:<5}{each.name:<17}{each.value:>9.3g}   at most {each.most:.3g} {each.unit}".rstrip())
    if failures:
        advice = [text for kind, text in ADVICE.items() if any(name.startswith(kind) for name in failures)]
        typer.echo(f"{rig} fails the check. {' '.join(advice)}", err=True)
        raise typer.Exit(1)
