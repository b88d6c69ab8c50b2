"""What the commands that train and show policies share."""

import json
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

TASK_HELP = "Velocity, Stand, Walk, Imitate, Track, GymHumanoid, or one of Gymnasium's, such as Ant."
TaskName = Annotated[str, typer.Argument(metavar="TASK", help=TASK_HELP)]
PolicyName = Annotated[str, typer.Argument(metavar="RUN", help="A run's folder, a policy's file or a shipped name.")]
RigOption = Annotated[
    str | None, typer.Option("--rig", metavar="RIG", help="humanoid, creature, or an MJCF or URDF file.")
]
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
    return with_flags(assignments(others), rig=rig, motion=motions or None)


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def with_flags(assigned: dict[str, Any], **flags: Any) -> dict[str, Any]:
    """And the flags that were given, each of which is short for an assignment."""
    for name, value in given(**flags).items():
        if name in assigned and value not in (assigned[name], [assigned[name]]):
            raise ValueError(f"--{name} gives {value!r}, but {name}= gives {assigned[name]!r}. Leave one out.")
    return assigned | given(**flags)


def refuse_unused(reason: str, **flags: Any) -> None:
    if names := list(given(**flags)):
        raise ValueError(f"--{names[0].replace('_', '-')} {reason}. Leave it out.")


def files_read(source: str, options: dict[str, Any]) -> list[Path]:
    """A policy's file or its run's, and those that the task's options name."""
    from ..learn.runs.checkpoints import checkpoints
    from ..learn.runs.inputs import input_files
    from ..learn.runs.policy import policy_file

    return [*(checkpoints(Path(source).expanduser()) or [policy_file(source)]), *input_files(options)]


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Each as one line, without the place in the source."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: typer.echo(f"warning: {message}", err=True)
        yield


def ticks(seconds: float) -> Iterator[None]:
    """For ever, one each `seconds`, or as soon as asked when that is later."""
    while True:
        due = time.perf_counter() + seconds  # on Windows, `monotonic` may move in steps of 16 ms
        yield
        time.sleep(max(0.0, due - time.perf_counter()))


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        if text.startswith("{"):
            raise ValueError(f"{text} is not JSON. Write it as '{{\"name\": 1.0}}', with double quotes.") from None
        return [_value(item.strip()) for item in text.strip("[]()").split(",")] if "," in text else text
