"""Listing the motion files that a user means."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from .formats import READERS
from .formats.files import MissingFileError, suffix_of

_STATISTICS = re.compile(r"(.*[_.-])?(mean|std)\.npy(\.gz)?", re.IGNORECASE)


def find_motions(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files among `paths`, and the motion files in its folders and glob patterns, each once and in order.

    A search passes over hidden files and companions: skeletons, buffers, statistics and prompts.
    """
    found: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if path.is_file():
            found.append(path)
            continue
        matches = [path] if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        files = sorted(file for match in matches for file in _files_under(match) if _is_motion(file))
        if not files:
            problem = "this folder holds no motion files" if path.is_dir() else "no such file, folder or pattern"
            raise MissingFileError(f"{path}: {problem}.")
        found += files
    return list(dict.fromkeys(found))


def _files_under(path: Path) -> Iterable[Path]:
    if not path.is_dir():
        return [path]
    files = (file for file in path.rglob("*") if file.is_file())
    return (file for file in files if not any(part.startswith(".") for part in file.relative_to(path).parts))


def _is_motion(file: Path) -> bool:
    reader = READERS.get(suffix_of(file))
    if reader is None or _STATISTICS.fullmatch(file.name):
        return False
    return getattr(reader, "claims", lambda _: True)(file)
