"""`surefoot check`: is a rig stable, and does it follow MuJoCo?"""

import json
import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .flags import AsJson, RigName, Seed, Solver, Step, Threads, Worlds

if TYPE_CHECKING:
    from ..native.diagnostics.gate import Gate
    from ..native.diagnostics.stability import Reading

ADVICE = {
    "diverged": "Try a shorter --dt, or give light bodies' joints some armature.",
    "dropped_contacts": "Raise --max-contacts, or let fewer geoms collide.",
    "ground": "Try a shorter --dt, or a firmer solref and solimp on the geoms.",
    "self": "Exclude bodies that overlap by design, or try a shorter --dt.",
    "limit": "Try a shorter --dt, weaker motors, or a firmer solreflimit and solimplimit.",
    "speed_error": "It moves otherwise than in MuJoCo: look at what was approximated, and at what overlaps at home.",
}
MOST_LISTED = 20


def check(
    rig: RigName,
    seconds: Annotated[
        float | None, typer.Option(help="Simulated time of each trial.  [default: 50, or 2 beside MuJoCo]")
    ] = None,
    worlds: Worlds = 16,
    dt: Step = None,
    solver: Solver = "aba",
    max_contacts: Annotated[int | None, typer.Option(help="Slots for a world's contacts, as in Simulator.")] = None,
    seed: Seed = 0,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Test that a rig is stable, and that a file moves as it does in MuJoCo. Exits with 1 if not."""
    from ..native.diagnostics.gate import Gate

    gate = Gate(rig, seconds, worlds, solver, dt=dt, threads=threads, max_contacts=max_contacts)
    if not as_json:
        _print_findings(rig, gate)
    findings: dict[str, Any] = {"overlaps_at_home": [own._asdict() for own in gate.overlaps], "notes": gate.notes}
    everything: list[Reading] = []
    milliseconds = 1000 * gate.sim.dt
    for trial, strength, readings in gate.trials(seed):
        everything += readings
        if as_json:
            failed = [each.name for each in readings if not each.passed]
            values = {(own := asdict(each)).pop("name"): own for each in readings}
            verdict = {"rig": rig, "trial": trial, "passed": not failed, "failed": failed, "strength": strength}
            print(json.dumps(verdict | values | findings))
            continue
        print(f"{trial.capitalize()}: {worlds} worlds for {gate.seconds:g} s, in steps of {milliseconds:.3g} ms")
        if 0 < strength < 1:
            print(f"  Stronger controls make it diverge in MuJoCo too, so these span {strength:.0%} of their range.")
        print(*map(_line, readings), sep="\n")
    _conclude(rig, everything)


def _print_findings(name: str, gate: "Gate") -> None:
    rig = gate.sim.rig
    print(f"{name}: {rig.mass:.3g} kg, {rig.nv} degrees of freedom, {rig.nu} actuators, {len(rig.sensors)} sensors")
    lines = [f"At home, {own.first} and {own.second} overlap by {1000 * own.depth:.1f} mm." for own in gate.overlaps]
    if len(lines) > MOST_LISTED:
        lines[MOST_LISTED:] = [f"{len(lines) - MOST_LISTED} more pairs overlap by less; --json lists them."]
    for line in (*(lines or ["Nothing overlaps at home."]), *gate.notes):
        print(textwrap.fill(line, 120, initial_indent="  ", subsequent_indent="    "))


def _line(reading: "Reading") -> str:
    verdict, limit = "ok" if reading.passed else "FAIL", f"at most {reading.most:.3g} {reading.unit}"
    beside = "" if reading.mujoco is None else f"MuJoCo: {reading.mujoco:.3g}"
    if reading.name == "speed_error":
        beside = "against MuJoCo: the median, 20 ms after one of its states"
    return f"  {verdict:<5}{reading.name:<17}{reading.value:>9.3g}   {limit:<25}{beside}".rstrip()


def _conclude(name: str, readings: "list[Reading]") -> None:
    failed = [each.name for each in readings if not each.passed]
    there = ", ".join(dict.fromkeys(each.name for each in readings if each.fails_in_mujoco))
    if not failed:
        if there:
            typer.echo(f"{name} passes here, but fails in MuJoCo ({there}), so it is near its limits.", err=True)
        return
    cause = [f"It fails in MuJoCo too ({there}), so the fault is in the file."] if there else []
    if "diverged" in failed:  # the other readings are then of worlds that were flying apart
        failed = ["diverged"]
    advice = [text for kind, text in ADVICE.items() if any(own.startswith(kind) for own in failed)]
    typer.echo(" ".join([f"{name} fails the check.", *cause, *advice]), err=True)
    raise typer.Exit(1)
