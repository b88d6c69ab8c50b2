"""The files that commands write."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any


def check_output(out: Path | None, suffixes: Collection[str], inputs: Iterable[Any], *, replace: bool = True) -> None:
    """Refuse, before any work, an output that is one of the paths among `inputs`, or that could not be written.

    With no `suffixes`, any will do. For a file that no option such as -o named, pass `replace=force`.
    """
    import tempfile

    if out is None:
        return
    if suffixes and out.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {out.name!r}: the name must end in one of {', '.join(suffixes)}.")
    real = Path(os.path.realpath(out))  # `new/../a` does not exist until its folder is made
    if real.is_dir():
        raise ValueError(f"{out} is a folder. Name a file.")
    if real.exists() and any(isinstance(file, Path) and file.exists() and real.samefile(file) for file in inputs):
        raise ValueError(f"{out} is an input, and would be overwritten. Choose another name.")
    if not replace and (real.exists() or out.is_symlink()):
        raise ValueError(f"{out} already exists. Add --force to replace it, or choose another name with -o.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise OSError(f"cannot write {out}: {error.strerror}.") from error


def journal_beside(out: Path | None) -> Path | None:
    return out and out.with_name(f"{out.name}.progress")


def write_text(out: Path, text: str) -> None:
    from ..native.util.files import replacing

    with replacing(out) as draft:
        draft.write_text(text, "utf-8", errors="backslashreplace", newline="")
