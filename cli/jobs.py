"""What the commands that measure motions share: their options, and the report of clips that failed."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from .flags import Seed, option_group

MOST_ERRORS = 20


class EffortName(StrEnum):
    fast = "fast"
    normal = "normal"
    thorough = "thorough"


class MethodName(StrEnum):
    search = "search"
    policy = "policy"


Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help="Motion files, folders or patterns.")]
Simulate = Annotated[bool, typer.Option("--simulate", help="Add the physical error, by simulating each clip.")]
Effort = Annotated[EffortName, typer.Option(case_sensitive=False, help="The budget of the corrector's search.")]
Scorer = Annotated[Path | None, typer.Option(metavar="FILE", help="Score with these weights, from train-scorer.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")]


def _corrector_settings(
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


corrector_options = option_group("settings", _corrector_settings)


def simulation(settings: dict[str, Any], simulate: bool) -> dict[str, Any] | None:
    """Choosing a method asks for a simulation too."""
    return settings if simulate or settings["method"] != "search" else None


def report_failures(rows: Sequence[dict[str, Any]], paths: Sequence[str]) -> int:
    """Print a line for each clip that failed. Gives the exit code: 1 if any of `paths` gave no good clip."""
    from ..metrics.report.tables import one_line
    from ..metrics.scoring_job import find_files

    failed = [row for row in rows if row["status"] != "ok"]
    for row in failed[:MOST_ERRORS]:
        where = row["file"] if row["clip"] is None else f"{row['file']}, clip {row['clip']}"
        named = " ".join(Path(row["file"]).name.split()) in row["status"]
        typer.echo(one_line(f"error: {row['status']}" if named else f"error: {where}: {row['status']}"), err=True)
    if len(failed) > MOST_ERRORS:
        typer.echo(f"error: {len(failed) - MOST_ERRORS:,} more clips failed.", err=True)
    good = {row["file"] for row in rows if row["status"] == "ok"}
    return int(bool(failed) and any(good.isdisjoint(map(str, find_files([path])[0])) for path in paths))
