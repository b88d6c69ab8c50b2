"""A task's options as files hold them: JSON, with no path of this machine, and with no say in what is imported."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ...envs.dropins.model_file import is_gymnasiums
from ...envs.mdp.imports import StoredName
from ...native.model.builtin import BUILT_IN

Options = Mapping[str, Any]

FILE_OPTIONS = ("rig", "xml_file", "motion")
READ_FILES = ("asf", "body_model", "joints", "mean", "std")  # within the option `read`
FUNCTION_OPTIONS = ("observe", "reward", "terminate")


def storable(options: Options) -> dict[str, Any]:
    """As JSON holds them, with files by their full paths."""
    try:
        plain = json.loads(json.dumps(dict(options), default=os.fspath))
    except TypeError as error:
        raise ValueError(
            f"A run stores its task's options as JSON, but: {error}. Name files by their paths, and your own blocks "
            'and terms as "module:function"; or make the environments yourself, and pass them as `envs`.'
        ) from error
    marked = {name for name in functions_in(options) if isinstance(name, StoredName)}
    plain = _map_functions(plain, lambda name: StoredName(name) if name in marked else name)
    return map_paths(plain, lambda _, path: str(Path(path).expanduser().absolute()) if is_there(path) else path)


def shareable(options: Options) -> dict[str, Any]:
    """With files by their names alone."""
    return map_paths(options, lambda _, path: name_of(path))


def untrusted(options: Options) -> dict[str, Any]:
    return _map_functions(options, StoredName)


def name_of(path: str) -> str:
    """A file's or folder's name, or a pattern from its first part with a wildcard."""
    parts = Path(os.path.normpath(path)).parts or (path,)
    first = next((index for index, part in enumerate(parts) if _is_pattern(part)), -1)
    return parts[-1] if Path(path).exists() else "/".join(parts[first:])


def is_there(path: str) -> bool:
    """A pattern is taken to be."""
    return os.path.exists(os.path.expanduser(path)) or _is_pattern(path)  # noqa: PTH110, PTH111 (they never raise)


def map_paths(options: Options, change: Callable[[str, str], Any]) -> dict[str, Any]:
    """`change` gets an option's name and a path in it."""

    def changed(option: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [changed(option, own) for own in value] if option == "motion" else value
        is_path = isinstance(value, str | os.PathLike) and not (option == "rig" and value in BUILT_IN)
        if not is_path or (option == "xml_file" and is_gymnasiums(value)):
            return value
        path = change(option, os.fspath(value))
        return f"./{path}" if option == "xml_file" and is_gymnasiums(path) else path  # a user's own hopper.xml

    mapped = {name: changed(name, value) if name in FILE_OPTIONS else value for name, value in options.items()}
    if isinstance(read := options.get("read"), Mapping):
        mapped["read"] = {name: changed(name, own) if name in READ_FILES else own for name, own in read.items()}
    return mapped


def paths_in(options: Options) -> list[tuple[str, str]]:
    """Each with the name of its option."""
    found: list[tuple[str, str]] = []
    map_paths(options, lambda option, path: found.append((option, path)))
    return found


def functions_in(options: Options) -> Iterator[str]:
    """Each "module:function"."""
    for value in (options[name] for name in FUNCTION_OPTIONS if name in options):
        yield from filter(_names_function, value if isinstance(value, Mapping | list | tuple) else [value])


def _map_functions(options: Options, change: Callable[[str], str]) -> dict[str, Any]:
    def changed(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {changed(name): weight for name, weight in value.items()}
        if isinstance(value, list):
            return [changed(own) for own in value]
        return change(value) if _names_function(value) else value

    return {name: changed(value) if name in FUNCTION_OPTIONS else value for name, value in options.items()}


def _names_function(value: Any) -> bool:
    return isinstance(value, str) and ":" in value


def _is_pattern(path: str) -> bool:
    return bool(re.search(r"[*?[]", path))
