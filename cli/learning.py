"""What the commands that train and show policies share."""

import json
import time
from collections.abc import Iterator
from typing import Annotated, Any

import typer

TaskName = Annotated[str, typer.Argument(metavar="TASK", help="Stand, Walk, Imitate, Track or GymHumanoid.")]
PolicyName = Annotated[str, typer.Argument(metavar="RUN", help="A run's folder, a policy's file or a shipped name.")]
RigOption = Annotated[str | None, typer.Option("--rig", metavar="RIG", help="humanoid, creature or an MJCF file.")]
Motions = Annotated[
    list[str] | None, typer.Option("--motion", metavar="PATH", help="Clips for Imitate or Track; may be repeated.")
]
EnvOptions = Annotated[
    list[str] | None,
    typer.Option("--env", metavar="NAME=VALUE", help="An option of the task, such as push=0,1; may be repeated."),
]


def assignments(texts: list[str] | None) -> dict[str, Any]:
    """Each value is JSON, or else a list with commas, or else text."""
    if wrong := [text for text in texts or [] if "=" not in text]:
        raise ValueError(f"{wrong[0]!r} must be a name and a value, as in push=0.5.")
    pairs = (text.split("=", 1) for text in texts or [])
    return {name.strip().replace("-", "_"): _value(value.strip()) for name, value in pairs}


def task_options(rig: str | None, motions: list[str] | None, others: list[str] | None) -> dict[str, Any]:
    return assignments(others) | given(rig=rig, motion=motions or None)


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def ticks(seconds: float) -> Iterator[None]:
    """For ever, one each `seconds`, or as soon as asked when that is later."""
    while True:
        due = time.monotonic() + seconds
        yield
        time.sleep(max(0.0, due - time.monotonic()))


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        if text.startswith("{"):
            raise ValueError(f"{text} is not JSON. Write it as '{{\"name\": 1.0}}', with double quotes.") from None
        return [_value(item.strip()) for item in text.strip("[]()").split(",")] if "," in text else text
