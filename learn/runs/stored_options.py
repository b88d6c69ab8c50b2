"""A task's options as files hold them: JSON, with no path of this machine, and with no say in what is imported."""

import atexit
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ...envs.dropins.model_file import is_gymnasiums
from ...envs.mdp.imports import StoredName
from ...native import Rig
from ...native.model.builtin import BUILT_IN

Options = Mapping[str, Any]

MODEL_OPTIONS = ("rig", "xml_file")
FILE_OPTIONS = (*MODEL_OPTIONS, "motion")
READ_FILES = ("asf", "body_model", "joints", "mean", "std")  # within the option `read`


def storable(options: Options) -> dict[str, Any]:
    """As JSON holds them, with files by their full paths. A `Rig` becomes a file."""
    if isinstance(rig := options.get("rig"), Rig):
        options = {**options, "rig": temporary_file("rig.xml", rig.to_mjcf())}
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


def temporary_file(name: str, text: str) -> Path:
    """In a folder of its own, until Python ends."""
    file = Path(tempfile.mkdtemp(prefix="surefoot-"), name)
    atexit.register(shutil.rmtree, file.parent, ignore_errors=True)
    file.write_bytes(text.encode())
    return file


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


def functions_in(options: Options) -> list[str]:
    """Each "module:function"."""
    found: list[str] = []
    _map_functions(options, found.append)
    return found


def _map_functions(options: Options, change: Callable[[str], Any]) -> dict[str, Any]:
    """Any text with a colon may be one, in whatever option does not name files."""

    def changed(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {changed(name): changed(own) for name, own in value.items()}
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(map(changed, value))
        return change(value) if isinstance(value, str) and ":" in value else value

    return {name: value if name in (*FILE_OPTIONS, "read") else changed(value) for name, value in options.items()}


def _is_pattern(path: str) -> bool:
    return bool(re.search(r"[*?[]", path))
