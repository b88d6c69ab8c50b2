"""A run's settings.json. It names files by the way to them from the run's folder, which mostly holds them."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...envs.mdp.imports import StoredName
from ...native.util.files import replacing, way_to
from .copies.in_run import plan_copies
from .inputs import input_checksums, is_copy, located
from .migration import options_from_version_1
from .stored_options import is_there, map_paths, name_of, paths_in, storable, untrusted

FORMAT = 2
SETTINGS = "settings.json"
STORED = ("env_id", "env_kwargs", "checksums", "hyperparameters", "seed", "minutes", "samples")


def read_settings(folder: Path) -> dict[str, Any]:
    """With full paths for the files that are found."""
    try:
        settings = json.loads((folder / SETTINGS).read_bytes())
        if settings["format"] not in (1, FORMAT):
            raise ValueError(f"its format is {settings['format']}, but this version of Surefoot reads 1 to {FORMAT}")
        if settings["format"] == 1:
            settings = _from_version_1(settings, folder)
        else:
            options = map_paths(settings["env_kwargs"], lambda _, path: _from(folder, path))
            settings["env_kwargs"] = located(options, settings["checksums"], folder)
        marked = {"env_id": StoredName(settings["env_id"]), "env_kwargs": untrusted(settings["env_kwargs"])}
        return {name: settings[name] for name in STORED} | marked
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{folder / SETTINGS} is not a run's settings: {error}.") from error


def write_settings(folder: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
    """With copies of its rig and clips. Returns the options that name those."""

    def stored_name(_: str, path: str) -> str:
        is_known = Path(path).is_absolute() and (is_there(path) or is_copy(Path(path), folder))
        return way_to(path, folder.resolve()) if is_known else name_of(path)

    copies = plan_copies(settings["env_kwargs"], folder)
    stored = {"format": FORMAT, **settings, "env_kwargs": map_paths(copies.options, stored_name)}
    with replacing(folder / SETTINGS) as draft:  # first, since a folder with other files alone is no run
        draft.write_text(json.dumps(stored, indent=2) + "\n", "utf-8")
    copies.write()
    return copies.options


def run_checksums(env_id: str, options: Mapping[str, Any], folder: Path) -> list[list[str]]:
    return input_checksums({"task": env_id, **options}, folder)


def _from(folder: Path, path: str) -> str:
    full = os.path.normpath(folder.resolve() / path)
    return full if is_there(full) else name_of(path)


def _from_version_1(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """It had no checksums, so they are those of the files as they are now. A server's files may not be here."""
    options = storable(settings["env_kwargs"])
    if all(is_there(path) for option, path in paths_in(options) if option == "rig"):
        options = options_from_version_1(settings["env_id"], options)
    renamed = {"env_kwargs": options, "hyperparameters": settings["recipe"]}
    return settings | renamed | {"checksums": run_checksums(settings["env_id"], options, folder)}
