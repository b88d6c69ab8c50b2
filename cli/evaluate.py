"""`surefoot evaluate`: how well a policy does on fresh episodes, here and in MuJoCo."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from .flags import AsJson, Seed, Threads
from .learning import PolicyName, assignments, given, plain_warnings
from .progress import progress

ROWS = {  # each figure's title, and its format
    "survival": ("Survival", ".1%"),
    "return": ("Return", ",.1f"),
    "episode_seconds": ("Episode length, s", ".1f"),
    "tracking_error": ("Tracking error, m/s", ".3f"),
    "angular_tracking_error": ("Turning error, rad/s", ".3f"),
    "pose_error": ("Pose error, m", ".3f"),
    "cost_of_transport": ("Cost of transport", ".2f"),
    "foot_slip": ("Foot slip, m/s", ".3f"),
    "torque_peak": ("Peak torque, of its limit", ".0%"),
    "torque_saturation": ("Time with a torque at its limit", ".1%"),
    "joint_peak": ("Peak joint travel, of its range", ".0%"),
    "joint_saturation": ("Time with a joint at its limit", ".1%"),
}
PARTS = {"torque": "actuators", "joint": "joints"}
NAMED = 3  # parts under each row
TITLES = {"surefoot": "Surefoot", "mujoco": "MuJoCo"}


@plain_warnings()
def evaluate(
    run: PolicyName,
    engine: Annotated[
        str, typer.Option(metavar="NAME", help="surefoot, or mujoco for both engines side by side.")
    ] = "surefoot",
    episodes: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="More give narrower intervals.  [default: 200]")
    ] = None,
    seed: Seed = 0,
    env: Annotated[
        list[str] | None,
        typer.Option(
            "--env", "--set", metavar="NAME=VALUE", help="An option of the task, such as push=0,1; may be repeated."
        ),
    ] = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Judge a policy on fresh episodes: survival, tracking, effort, slip and limits, with 95% intervals."""
    from .. import learn

    settings: dict[str, Any] = given(engine=engine, episodes=episodes, seed=seed, threads=threads)
    with progress("Evaluating") as show:
        result = learn.evaluate(run, options=assignments(env), progress=show, **settings)
    typer.echo(json.dumps(result, allow_nan=False) if as_json else "\n".join(_lines(result)))


def _lines(result: dict[str, Any]) -> Iterator[str]:
    engines = {TITLES[name]: result[name] for name in TITLES if name in result} or {TITLES[result["engine"]]: result}
    rows = [["", *engines], *_rows(list(engines.values()))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield f"{result['task']}: {result['episodes']:,} episodes, with 95% intervals"
    yield from ("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    for title, figures in engines.items():
        if figures["diverged"]:
            yield f"In {title}, {figures['diverged']} episodes diverged, and count as failed."
        yield from figures["notes"]


def _rows(engines: list[dict[str, Any]]) -> Iterator[list[str]]:
    for name, (title, form) in ROWS.items():
        if any(name in own for own in engines):
            yield [title, *(_cell(own, name, form) for own in engines)]
        kind, _, figure = name.partition("_")
        parts = [own.get(PARTS.get(kind, ""), {}) for own in engines]
        worst = {part: max(own[part][figure] for own in parts) for part in parts[0]}
        for part in sorted(filter(worst.get, worst), key=worst.__getitem__, reverse=True)[:NAMED]:
            yield [f"  {part}", *(_cell(own[part], figure, form) for own in parts)]


def _cell(figures: dict[str, Any], name: str, form: str) -> str:
    if name not in figures:
        return "-"
    value, low, high = (figures[name + end] for end in ("", "_low", "_high"))
    return f"{value:{form}}" + ("" if low is None else f" [{low:{form}}, {high:{form}}]")
