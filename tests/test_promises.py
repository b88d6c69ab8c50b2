"""What a release promises: its names, signatures and flags stay, and what it stored opens.

After adding to the public surface: python -m tests.test_promises. No line of public.txt may then be gone.
"""

import importlib
import inspect
from pathlib import Path

import typer

from surefoot.cli.app import app

PUBLIC = Path(__file__).with_name("public.txt")
FOLDERS = ("native", "motion", "motion.robot", "view", "envs", "learn", "learn.moves", "metrics")


def parameters(name, function):
    """A line for each, so that a new one with a default changes no old line."""
    yield name
    for place, own in enumerate(inspect.signature(function).parameters.values()):
        where = place if own.kind == own.POSITIONAL_OR_KEYWORD else own.kind.name.lower()
        plain = isinstance(own.default, str | int | float | tuple | None)
        default = "required" if own.default is own.empty else repr(own.default) if plain else "optional"
        if own.name != "self" and not own.name.startswith("_"):
            yield f"{name}({own.name}): {where}, {default}"


def surface():
    for folder in FOLDERS:
        module = importlib.import_module(f"surefoot.{folder}")
        for name in module.__all__:
            thing, name = getattr(module, name), f"{folder}.{name}"
            yield from parameters(name, thing) if callable(thing) else [name]
            ours = [own for own in getattr(thing, "__mro__", ()) if own.__module__.startswith("surefoot")]
            for member in {member for own in ours for member in vars(own) if not member.startswith("_")}:
                value = getattr(thing, member)
                method = inspect.isfunction(value) or inspect.ismethod(value)
                yield from parameters(f"{name}.{member}", value) if method else [f"{name}.{member}"]
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"surefoot {name} {flag}" for own in command.params for flag in own.opts + own.secondary_opts)
    yield from (task.id for task in importlib.import_module("surefoot.envs").TASKS.values())
    yield from (f"surefoot/{name}-v5" for name in importlib.import_module("surefoot.envs.dropins").DROP_INS)


def test_the_public_surface_is_as_it_was_promised():
    promised, present = set(PUBLIC.read_text("utf-8").splitlines()), set(surface())
    assert not promised - present, "These were promised, and are gone or changed."
    assert not present - promised, "These are new. If they are meant to be public: python -m tests.test_promises"


def test_every_command_prints_json_and_names_its_flags_alike():
    for name, command in typer.main.get_command(app).commands.items():
        flags = {own.name: own.opts for own in command.params if own.param_type_name == "option"}
        assert flags["as_json"] == ["--json"], name
        assert flags.get("out", ["-o", "--out"]) == ["-o", "--out"], name


if __name__ == "__main__":
    PUBLIC.write_text("".join(f"{line}\n" for line in sorted(set(surface()))), "utf-8")
