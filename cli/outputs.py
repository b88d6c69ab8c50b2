"""The files that commands write."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any


def check_output(out: Path | None, suffixes: Collection[str], inputs: Iterable[Any]) -> None:
    """Refuse, before any work, an output that is an input or that could not be written. Any suffix suits no list."""
    import tempfile

    if out is None:
        return
    if suffixes and out.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {out.name!r}: the name must end in one of {', '.join(suffixes)}.")
    if out.is_dir():
        raise ValueError(f"{out} is a folder. Name a file.")
    if out.exists() and any(isinstance(file, Path) and file.exists() and out.samefile(file) for file in inputs):
        raise ValueError(f"{out} is an input, and would be overwritten. Choose another name.")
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
