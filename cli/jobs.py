"""What the commands that measure motions share: their options, progress, and care for files."""

import sys
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from .flags import Seed, sharing

MOST_ERRORS = 20
LOG_SECONDS = 30


class EffortName(StrEnum):
    fast = "fast"
    normal = "normal"
    thorough = "thorough"


class MethodName(StrEnum):
    search = "search"
    policy = "policy"


Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help="Motion files, folders or patterns.")]
Simulate = Annotated[bool, typer.Option("--simulate", help="Add the physical error, by simulating each clip.")]
Effort = Annotated[EffortName, typer.Option(case_sensitive=False, help="How hard the simulated body tries.")]
Scorer = Annotated[Path | None, typer.Option(metavar="FILE", help="Score with these weights, from train-scorer.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")]


def _performing(
    effort: Effort = EffortName.normal,
    method: Annotated[
        MethodName, typer.Option(case_sensitive=False, help="The learned policy is far quicker, and less exact.")
    ] = MethodName.search,
    tracker: Annotated[
        str | None, typer.Option(metavar="RUN", help="For --method policy: your own, from `train Track`.")
    ] = None,
    seed: Seed = 0,
) -> dict[str, Any]:
    """The keyword arguments of `correct`."""
    own = Path(tracker).absolute() if tracker and Path(tracker).exists() else tracker
    return {"effort": effort.value, "method": method.value, "tracker": own, "seed": seed}


performs = sharing("how", _performing)


def wanted(how: dict[str, Any], simulate: bool) -> dict[str, Any] | None:
    """Choosing a method asks for a simulation too."""
    return how if simulate or how["method"] != "search" else None


def track(steps: Iterable[Any], name: str, total: int) -> Iterator[Any]:
    """A bar on a terminal, and a line every half minute in a log."""
    from rich import console, progress

    if sys.stderr.isatty() and total:
        yield from progress.track(steps, name, total, console=console.Console(stderr=True), transient=True)
        return
    said = time.monotonic()
    for done, step in enumerate(steps, start=1):
        yield step
        if time.monotonic() > said + LOG_SECONDS:
            said = time.monotonic()
            typer.echo(f"{name}: {done:,} of {total:,}", err=True)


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
    from ..native.files import replacing

    with replacing(out) as draft:
        draft.write_text(text, "utf-8", errors="backslashreplace", newline="")


def complain(rows: Sequence[dict[str, Any]], paths: Sequence[str]) -> int:
    """Print a line for each clip that failed. Gives the exit code: 1 if any of `paths` gave no good clip."""
    from ..metrics.job import find_files
    from ..metrics.tables import one_line

    failed = [row for row in rows if row["status"] != "ok"]
    for row in failed[:MOST_ERRORS]:
        where = row["file"] if row["clip"] is None else f"{row['file']}, clip {row['clip']}"
        named = " ".join(Path(row["file"]).name.split()) in row["status"]
        typer.echo(one_line(f"error: {row['status']}" if named else f"error: {where}: {row['status']}"), err=True)
    if len(failed) > MOST_ERRORS:
        typer.echo(f"error: {len(failed) - MOST_ERRORS:,} more clips failed.", err=True)
    good = {row["file"] for row in rows if row["status"] == "ok"}
    return int(bool(failed) and any(good.isdisjoint(map(str, find_files([path])[0])) for path in paths))
