"""Listing the motion files that a user means."""

import glob
import heapq
import os
import re
from collections.abc import Iterable
from pathlib import Path

from .formats import READERS
from .formats.files import MissingFileError, suffix_of
from .formats.robot_files import TABLES, claims_table

_STATISTICS = re.compile(r"(.*[_.-])?(mean|std)\.npy(\.gz)?", re.IGNORECASE)


def find_motions(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], *, robots: bool = False
) -> list[Path]:
    """The files among `paths`, and the motion files in its folders and glob patterns, each once and in order.

    A search follows links, and passes over hidden files and companions: skeletons, buffers, statistics and prompts.
    With `robots`, it also finds the CSV tables that hold a robot's motion.
    """
    found: dict[str, Path] = {}
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        for file in [path] if path.is_file() else _search(path, robots):
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def _search(path: Path, robots: bool) -> list[Path]:
    matches = [path] if path.is_dir() else _expand(path.parts)
    files = [match for match in matches if not match.is_dir()]
    files += [file for folder in _folders(matches) for file in _entries(folder) if not file.is_dir()]
    # A file that has several paths keeps the one with the fewest links.
    files = sorted(
        (file for file in files if _is_motion(file, robots)), key=lambda file: (_links(file), file), reverse=True
    )
    if not files:
        problem = "this folder holds no motion files" if path.is_dir() else "no such file, folder or pattern"
        raise MissingFileError(f"{path}: {problem}.")
    return sorted({os.path.realpath(file): file for file in files}.values())


def _expand(parts: tuple[str, ...]) -> list[Path]:
    """A pattern's matches. `glob`'s own ** would go round a loop of links for ever."""
    if "**" not in parts:
        return sorted(map(Path, glob.glob(str(Path(*parts)))))  # noqa: PTH207
    at = parts.index("**")
    folders = _folders(_expand(parts[:at]))
    return [match for folder in folders for match in _expand((glob.escape(str(folder)), *parts[at + 1 :]))]


def _folders(tops: list[Path]) -> Iterable[Path]:
    """The folders among `tops` and below them, each once however many links lead to it."""
    found: dict[str, Path] = {}
    pending = [(_links(top), top) for top in tops if top.is_dir()]
    heapq.heapify(pending)
    while pending:
        links, folder = heapq.heappop(pending)
        if found.setdefault(os.path.realpath(folder), folder) is folder:
            for entry in filter(Path.is_dir, _entries(folder)):
                heapq.heappush(pending, (links + entry.is_symlink(), entry))
    return found.values()


def _entries(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if not entry.name.startswith(".") and entry.name != "lost+found"]


def _links(path: Path) -> int:
    return sum(part.is_symlink() for part in (path, *path.parents))


def _is_motion(file: Path, robots: bool) -> bool:
    """A broken link with a motion's suffix counts, so that reading it reports it."""
    if robots and suffix_of(file) in TABLES:
        return claims_table(file)
    reader = READERS.get(suffix_of(file))
    if reader is None or _STATISTICS.fullmatch(file.name):
        return False
    return getattr(reader, "claims", lambda _: True)(file) if file.is_file() else not file.exists()
