"""The files that a task's options name: their checksums, what has changed in them, and finding them again."""

import ast
import glob
import hashlib
import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ...envs.mdp.imports import local_file, module_file
from .stored_options import FILE_OPTIONS, Options, functions_in, is_there, map_paths, paths_in

Checksums = Sequence[Sequence[str]]  # a file's name and the start of its SHA-256, for each file

DEEPEST = 2  # levels of subfolders in which a file is looked for
MOST_NAMED = 5  # files in a message


def input_files(options: Options) -> list[Path]:
    """Those that are there: the rig's files, the clips and their companions, and the user's modules.

    The running script is left out, since it also holds what a run may change, such as its end.
    """
    files = [file for option, path in paths_in(options) for file in _files_of(option, path)]
    modules = {name.partition(":")[0] for name in functions_in(options)} - {"__main__"}
    files += _with_named(filter(None, map(module_file, sorted(modules))), _local_imports)
    return list(dict.fromkeys(files))


def checksums_of(files: Iterable[Path]) -> list[list[str]]:
    return sorted([file.name, _checksum(file)] for file in files)


def changes(before: Checksums, now: Checksums) -> str:
    """Such as "walk.bvh has changed". Empty where nothing has."""
    old, new = Counter(map(tuple, before)), Counter(map(tuple, now))
    gone, added = ({name for name, _ in own} for own in (old - new, new - old))
    said = [
        f"{name} {'is new' if name not in gone else 'has changed' if name in added else 'is missing'}"
        for name in sorted(gone | added)
    ]
    return ", ".join(said[:MOST_NAMED]) + f", and so on for {len(said) - MOST_NAMED:,} more" * (len(said) > MOST_NAMED)


def located(options: Options, checksums: Checksums, beside: Path) -> dict[str, Any]:
    """With a path for each name whose contents are found in the working folder, in `beside`, or under them."""
    wanted = Counter(map(tuple, checksums))
    names = {name for name, _ in wanted}

    def locate(option: str, name: str) -> str:
        for path in () if Path(name).is_absolute() else _candidates(name, beside):
            files = _files_of(option, path)
            if files and all(file.name in names for file in files):
                found = Counter(map(tuple, checksums_of(files)))
                if found <= wanted:
                    wanted.subtract(found)
                    return path
        return name

    return map_paths(options, locate) if checksums else dict(options)


def require_files(options: Options) -> None:
    for option, path in paths_in(options):
        if option in FILE_OPTIONS and not is_there(path):
            raise ValueError(
                f"The {option} {path!r}, which the stored options name, was not found. Put it in the working folder, "
                f"or name it with {option}= (--env {option}=PATH)."
            )


def _candidates(name: str, beside: Path) -> Iterator[str]:
    """The nearest first."""
    roots = dict.fromkeys([Path.cwd(), beside.absolute()])
    yield from (str(root) for root in roots if root.name == name)
    for depth, root in itertools.product(range(DEEPEST + 1), roots):
        for folder in sorted(glob.glob("*/" * depth, root_dir=root)) if depth else [""]:  # noqa: PTH207
            yield str(root / folder / name)


def _files_of(option: str, path: str) -> list[Path]:
    if not is_there(path):
        return []
    if option == "motion":
        from ...motion import find_motions  # the readers are slow to import

        with suppress(ValueError, OSError):  # the environment says what is wrong
            return _with_named(find_motions(path), _companions)
        return []
    file = Path(path)
    if option in ("rig", "xml_file"):
        from ...native.io.loading import files_of  # imports MuJoCo

        return [own for own in files_of(file) if own.is_file()]
    return [own for own in (file, *sorted(file.rglob("*"))) if own.is_file()]


def _with_named(files: Iterable[Path], named_by: Callable[[Path], Iterable[Path]]) -> list[Path]:
    """The files, those that they name, and so on."""
    found, waiting = {}, list(files)
    while waiting:
        if (file := waiting.pop()).is_file() and file.resolve() not in found:
            found[file.resolve()] = file
            with suppress(ValueError, SyntaxError, LookupError, TypeError):  # its own reader reports the damage
                waiting += named_by(file)
    return list(found.values())


def _companions(file: Path) -> Iterable[Path]:
    """An AMC clip's skeleton, and a glTF's buffers."""
    kind = Path(file.name.lower().removesuffix(".gz")).suffix
    if kind == ".amc":
        return file.parent.glob("*.[aA][sS][fF]*")
    if kind == ".gltf":
        uris = [own["uri"] for own in json.loads(file.read_bytes())["buffers"]]
        return [file.parent / unquote(uri) for uri in uris if not uri.startswith("data:")]
    return []


def _local_imports(file: Path) -> list[Path]:
    """The modules of its own package or of the working folder that a module imports."""
    found: list[Path | None] = []
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            found += [local_file(own.name) for own in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [node.module or "", *(f"{node.module or ''}.{own.name}".lstrip(".") for own in node.names)]
            if node.level:
                places = [file.parents[node.level - 1].joinpath(*name.split(".")) for name in names]
                found += [own for place in places for own in (place.with_suffix(".py"), place / "__init__.py")]
            else:
                found += map(local_file, names)
    return [own for own in found if own]


def _checksum(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()[:16]
