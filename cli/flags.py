"""The flags that mean the same in every command."""

import functools
import inspect
import json
from collections.abc import Callable, Collection
from typing import Annotated, Any

import typer

Command = Callable[..., None]

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON lines.")]
Force = Annotated[bool, typer.Option("--force", help="Replace existing files that -o did not name.")]
Resample = Annotated[
    float | None, typer.Option(metavar="RATE", help="Write this many frames a second, at the same speed.")
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")]
Supports = Annotated[bool, typer.Option("--supports", help="Simulate the steps and seats that a clip implies.")]
Threads = Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use.  [default: all]")]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")]
Device = Annotated[str, typer.Option(metavar="NAME", help="Where the networks run, such as cuda.")]

RigName = Annotated[
    str, typer.Argument(metavar="RIG", help="A built-in rig (humanoid, creature, ragdoll) or an MJCF or URDF file.")
]
Step = Annotated[float | None, typer.Option(help="The time step in seconds.  [default: the rig's]")]
Worlds = Annotated[int, typer.Option(help="How many copies run side by side.")]
Solver = Annotated[str, typer.Option(help="aba (articulated-body) or xpbd (position-based).")]


def option_group(name: str, gather: Callable[..., Any], *, omit: Collection[str] = ()) -> Callable[[Command], Command]:
    """The command gets the flags that `gather` declares, and its parameter `name` gets what `gather` makes of them."""
    shared = {key: own for key, own in inspect.signature(gather).parameters.items() if key not in omit}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathering(**given: Any) -> None:
            gathered = gather(**{key: given.pop(key) for key in shared})
            command(**given, **{name: gathered})

        own = [each for key, each in inspect.signature(command).parameters.items() if key != name]
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
        gathering.__annotations__ = {each.name: each.annotation for each in parameters}
        vars(gathering)["__signature__"] = inspect.Signature(parameters)
        return gathering

    return decorate


def say(as_json: bool, **facts: Any) -> None:
    """A command's one result, such as the file that it wrote: the first fact alone, or all as JSON."""
    typer.echo(json.dumps(facts, default=str) if as_json else str(next(iter(facts.values()))))


def announce(url: str, as_json: bool) -> None:
    say(as_json, url=url)
    typer.echo("Open that address in a browser. Ctrl-C stops.", err=True)
