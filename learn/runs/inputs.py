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
from ...native.util.files import replacing
from .stored_options import FILE_OPTIONS, MODEL_OPTIONS, Options, functions_in, is_there, map_paths, paths_in

Checksums = Sequence[Sequence[str]]  # a file's name and the start of its SHA-256, for each file

RIG, CLIPS = "rig", ".clips"  # a run's copies. The clips are hidden from any search of a folder above them.
ORIGIN, ORIGIN_FORMAT = "origin.json", 1  # beside a model's copy: the checksums of it and of its original
DEEPEST = 2  # levels of subfolders in which a file is looked for
MOST_NAMED = 5  # files in a message


def input_files(options: Options) -> list[Path]:
    """Those that are there: the rig's files, the clips and their companions, and the user's modules.

    The running script is left out, since it also holds what a run may change, such as its end.
    """
    files = [file for option, path in paths_in(options) for file in files_in(option, path)]
    modules = {name.partition(":")[0] for name in functions_in(options)} - {"__main__"}
    files += _with_named(filter(None, map(module_file, sorted(modules))), _local_imports)
    return list(dict.fromkeys(files))


def checksums_of(files: Iterable[Path]) -> list[list[str]]:
    return sorted([file.name, _checksum(file)] for file in files)


def input_checksums(options: Options, run: Path | None = None) -> list[list[str]]:
    """An unchanged copy of a model has those of its original. A `run`'s logs, among its clips, are left out."""
    files, originals = input_files(options), []
    for option, path in paths_in(options):
        if option in MODEL_OPTIONS and (origin := Path(path).parent / ORIGIN).is_file():
            with suppress(ValueError, LookupError, TypeError):  # it then counts as changed
                stored, copy = json.loads(origin.read_bytes()), files_in(option, path)
                if stored["format"] == ORIGIN_FORMAT and stored["copy"] == checksums_of(copy):
                    originals = [[str(name), str(checksum)] for name, checksum in stored["original"]]
                    files = [file for file in files if file not in copy]
    if run := run and run.resolve():
        files = [file for file in files if not file.resolve().is_relative_to(run) or is_copy(file, run)]
    return sorted(originals + checksums_of(files))


def record_origin(copy: Path, original: Checksums, files: Iterable[Path] = ()) -> None:
    """`files` are the copy's, where they are known without reading it."""
    own = checksums_of(files or files_in("rig", str(copy)))
    with replacing(copy.parent / ORIGIN) as draft:
        draft.write_text(json.dumps({"format": ORIGIN_FORMAT, "original": original, "copy": own}) + "\n", "utf-8")


def is_copy(path: Path, run: Path) -> bool:
    return any(path.resolve().is_relative_to(run.resolve() / own) for own in (RIG, CLIPS))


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
            files = files_in(option, path)
            if files and all(file.name in names for file in files):
                found = Counter(
                    map(tuple, input_checksums({option: path}) if option in MODEL_OPTIONS else checksums_of(files))
                )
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
    """The nearest first, and then the copies in runs."""
    roots = dict.fromkeys([Path.cwd(), beside.absolute()])
    yield from (str(root) for root in roots if root.name == name)
    for inner, depth, root in itertools.product(("", f"{RIG}/", f"{CLIPS}/*/"), range(DEEPEST + 1), roots):
        pattern = "*/" * depth + inner
        for folder in sorted(glob.glob(pattern, root_dir=root)) if pattern else [""]:  # noqa: PTH207
            yield str(root / folder / name)


def files_in(option: str, path: str) -> list[Path]:
    if not is_there(path):
        return []
    if option == "motion":
        from ...motion import find_motions  # the readers are slow to import

        with suppress(ValueError, OSError):  # the environment says what is wrong
            return _with_named(find_motions(path, robots=True), _companions)
        return []
    file = Path(path)
    if option in MODEL_OPTIONS:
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
