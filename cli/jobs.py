"""What the commands that measure motions share: their options, and the report of clips that failed."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from .flags import option_group

MOST_ERRORS = 20
EFFORT = "The budget of the corrector's search."


class EffortName(StrEnum):
    fast = "fast"
    normal = "normal"
    thorough = "thorough"


class MethodName(StrEnum):
    search = "search"
    policy = "policy"


Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help="Motion files, folders or patterns.")]
Simulate = Annotated[bool, typer.Option("--simulate", help="Add the physical error, by simulating each clip.")]
Effort = Annotated[EffortName, typer.Option(case_sensitive=False, help=EFFORT)]
Scorer = Annotated[Path | None, typer.Option(metavar="FILE", help="Score with these weights, from train-scorer.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")]


@dataclass(frozen=True)
class Corrector:
    settings: dict[str, Any]  # the keyword arguments of `correct`
    chosen: bool  # an effort, a method or a tracker was given, which asks for a simulation
    seeded: bool

    @property
    def files(self) -> list[Path]:
        return [tracker] if isinstance(tracker := self.settings["tracker"], Path) else []

    def for_job(self, simulate: bool) -> dict[str, Any] | None:
        """The settings, if a simulation was asked for."""
        self.check_seed()
        if simulate or self.chosen:
            return self.settings
        if self.seeded:
            raise ValueError("--seed is for the simulation. Add --simulate, or leave it out.")
        return None

    def check_seed(self) -> None:
        if self.seeded and self.settings["method"] == "policy":
            raise ValueError("--seed is for the search, and the tracker's policy is deterministic. Leave it out.")


def _corrector(
    effort: Annotated[
        EffortName | None, typer.Option(case_sensitive=False, help=f"{EFFORT}  [default: normal]")
    ] = None,
    method: Annotated[
        MethodName | None,
        typer.Option(
            case_sensitive=False, help="The learned policy is far quicker, and less exact.  [default: search]"
        ),
    ] = None,
    tracker: Annotated[
        str | None, typer.Option(metavar="RUN", help="Your own policy, from `train Track`; implies --method policy.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="The same seed gives the same result.  [default: 0]")
    ] = None,
) -> Corrector:
    chosen = any(option is not None for option in (effort, method, tracker))
    method = method or (MethodName.search if tracker is None else MethodName.policy)
    if method == MethodName.search and tracker is not None:
        raise ValueError("--tracker is for --method policy, but the method is search. Leave one of them out.")
    if method == MethodName.policy and effort:
        raise ValueError("--effort is for --method search, but the method is the tracker's policy. Leave it out.")
    if tracker == "":
        raise ValueError("--tracker is empty. Name a run's folder or a policy's file.")
    own = Path(tracker) if tracker and Path(tracker).exists() else tracker
    settings = {
        "effort": (effort or EffortName.normal).value,
        "method": method.value,
        "tracker": own,
        "seed": seed or 0,
    }
    return Corrector(settings, chosen, seed is not None)


corrector_options = option_group("corrector", _corrector)


def report_assumptions(assumed: Sequence[str]) -> None:
    """On standard error, for a command whose own output has no place for them."""
    from ..metrics.report.tables import list_assumptions

    typer.echo(list_assumptions(assumed), nl=False, err=True)


def report_failures(rows: Sequence[dict[str, Any]], paths: Sequence[str], robots: bool = False) -> int:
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
    good = {Path(row["file"]).resolve() for row in rows if row["status"] == "ok"}
    return int(
        bool(failed) and any(good.isdisjoint(map(Path.resolve, find_files([path], robots)[0])) for path in paths)
    )
