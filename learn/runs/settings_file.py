"""A run's settings.json. It names files by the way to them from the run's folder, so the two can move together."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...native.util.files import replacing
from .inputs import checksums_of, input_files, located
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
        return {name: settings[name] for name in STORED} | {"env_kwargs": untrusted(settings["env_kwargs"])}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{folder / SETTINGS} is not a run's settings: {error}.") from error


def write_settings(folder: Path, settings: Mapping[str, Any]) -> None:
    def way_to(_: str, path: str) -> str:
        return os.path.relpath(path, folder.resolve()) if Path(path).is_absolute() and is_there(path) else name_of(path)

    stored = {"format": FORMAT, **settings, "env_kwargs": map_paths(settings["env_kwargs"], way_to)}
    with replacing(folder / SETTINGS) as draft:
        draft.write_text(json.dumps(stored, indent=2) + "\n", "utf-8")


def run_checksums(options: Mapping[str, Any], folder: Path) -> list[list[str]]:
    """Without the run's own files, which a folder of clips may hold."""
    return checksums_of(file for file in input_files(options) if not file.resolve().is_relative_to(folder.resolve()))


def _from(folder: Path, path: str) -> str:
    full = os.path.normpath(folder.resolve() / path)
    return full if is_there(full) else name_of(path)


def _from_version_1(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """It had no checksums, so they are those of the files as they are now. A server's files may not be here."""
    options = storable(settings["env_kwargs"])
    if all(is_there(path) for option, path in paths_in(options) if option == "rig"):
        options = options_from_version_1(settings["env_id"], options)
    renamed = {"env_kwargs": options, "hyperparameters": settings["recipe"]}
    return settings | renamed | {"checksums": run_checksums(options, folder)}
