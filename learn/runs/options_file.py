"""A file of `surefoot train`'s options, in YAML or TOML. Each run writes one that repeats it."""

import itertools
import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from ...envs.mdp.imports import StoredName
from ...native.util.files import replacing
from .settings_file import SETTINGS
from .stored_options import map_paths, untrusted

FORMAT = 1
OPTIONS_FILE = "config.yaml"
MOST_BYTES, MOST_VALUES = 1 << 20, 1 << 19
TEXT, NUMBER, TABLE = ((str,), "text"), ((int, float), "a number"), ((dict,), "a table")
KEYS = {
    "task": TEXT,
    "out": TEXT,
    "minutes": NUMBER,
    "samples": NUMBER,
    "seed": NUMBER,
    "rig": TEXT,
    "motion": ((str, list), "a path or a list of them"),
    "env": TABLE,
    "policy": TEXT,
    "worlds": NUMBER,
    "overlap": ((bool,), "true or false"),
    "set": TABLE,
    "start": TEXT,
    "distil_minutes": NUMBER,
    "device": TEXT,
    "threads": NUMBER,
}
SHORT_FOR = {"env": ("rig", "motion"), "set": ("policy", "worlds", "overlap")}


def read_options_file(path: Path) -> dict[str, Any]:
    """By the flags' names, with the short ones moved into `env` and `set`, and paths taken from the file's folder."""
    try:
        return _checked(_parsed(path), path.parent.absolute())
    except (ValueError, YAMLError, RecursionError) as error:
        raise ValueError(f"{path}: {str(error).rstrip('.')}.") from None


def write_options_file(folder: Path, start: str | None) -> None:
    """From the run's settings.json. Every setting is named, so that the file outlasts a change of the defaults."""
    settings = json.loads((folder / SETTINGS).read_bytes())
    stored = {"format": FORMAT, "task": settings["env_id"], "start": start}
    stored |= {name: settings[name] for name in ("seed", "minutes", "samples")}
    stored |= {"env": settings["env_kwargs"], "set": settings["hyperparameters"]}
    with replacing(folder / OPTIONS_FILE) as draft, draft.open("wb") as file:  # UTF-8, whatever the locale
        YAML().dump({name: value for name, value in stored.items() if value is not None}, file)


def _parsed(path: Path) -> Any:
    if (suffix := path.suffix.lower()) not in (".yaml", ".yml", ".toml"):
        raise ValueError("a file of options must end in .yaml or .toml")
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"it is past the limit of {MOST_BYTES:,} bytes")
    if suffix == ".toml":
        parsed = tomllib.loads(path.read_text("utf-8-sig"))
    else:
        parsed = YAML(typ="safe", pure=True).load(path.read_bytes())
    # YAML's aliases can make a few lines stand for billions of values. A date is taken as the text that it was.
    pieces = list(itertools.islice(json.JSONEncoder(default=str, skipkeys=True).iterencode(parsed), MOST_VALUES))
    if len(pieces) == MOST_VALUES:
        raise ValueError("it holds too many values")
    return json.loads("".join(pieces))


def _checked(parsed: Any, folder: Path) -> dict[str, Any]:
    if not isinstance(parsed, dict):
        raise ValueError("it must map options to their values, such as task to Stand")
    given = {name: value for name, value in _spelt(parsed).items() if value is not None}
    if (version := given.pop("format", FORMAT)) != FORMAT:
        raise ValueError(f"its format is {version}, but this version of Surefoot reads {FORMAT}")
    for name, value in given.items():
        if name not in KEYS:
            raise ValueError(
                f"there is no option {name!r}. A task's options go under env, and the trainer's settings under set. "
                f"The rest are: {', '.join(own for own in KEYS if own not in SHORT_FOR)}"
            )
        if type(value) not in KEYS[name][0]:
            raise ValueError(f"{name} is {value!r:.100}, but must be {KEYS[name][1]}")
    for table, names in SHORT_FOR.items():
        inner, short = _spelt(given.get(table, {})), {name: given.pop(name) for name in names if name in given}
        if twice := short.keys() & inner.keys():
            raise ValueError(f"{min(twice)} is given twice, once under {table}. Leave one out")
        given[table] = inner | short

    def from_folder(path: str) -> str:
        return os.path.normpath(folder / Path(path).expanduser())

    given["env"] = untrusted(map_paths(given["env"], lambda _, path: from_folder(path)))
    changes: dict[str, Any] = {"task": StoredName, "out": from_folder}
    changes["start"] = lambda name: from_folder(name) if Path(from_folder(name)).exists() else name  # or a shipped one
    return given | {name: change(given[name]) for name, change in changes.items() if name in given}


def _spelt(table: Mapping[str, Any]) -> dict[str, Any]:
    return {name.strip().replace("-", "_").lower(): value for name, value in table.items()}
