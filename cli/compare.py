"""`surefoot compare`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from . import jobs
from .flags import AsJson, Threads
from .outputs import check_output, journal_beside, write_text
from .progress import track
from .reading import Reading, reading_options


class Style(StrEnum):
    text = "text"
    markdown = "markdown"
    latex = "latex"
    csv = "csv"


@reading_options
@jobs.corrector_options
def compare(
    paths: Annotated[
        list[str], typer.Argument(metavar="FOLDER...", help="A folder, file or pattern for each row; yours first.")
    ],
    real: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="Real capture, for a first row, AE and AVE; read with no options."),
    ] = None,
    simulate: jobs.Simulate = False,
    scorer: jobs.Scorer = None,
    skip_flagged: Annotated[
        bool, typer.Option("--skip-flagged", help="Leave out of the means the clips that are static or need support.")
    ] = False,
    by_class: Annotated[
        bool, typer.Option("--by-class", help="Add rows for each class: a tag, a subfolder or else a prompt.")
    ] = False,
    tags: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of each file's prompt (or group) and class.")
    ] = None,
    columns: Annotated[
        str, typer.Option(metavar="NAME,...", help="The table's columns, such as score,physical_error_mm,fell.")
    ] = "",
    style: Annotated[
        Style | None, typer.Option("--format", case_sensitive=False, help="What to print.  [default: text]")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="FILE", help="Also write a .md, .tex, .csv, .jsonl or .json; it resumes."),
    ] = None,
    differences: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the medians, differences and tests, as .md or .tex.")
    ] = None,
    as_json: AsJson = False,
    threads: Threads = None,
    ray: jobs.Ray = None,
    *,
    reading: Reading,
    corrector: jobs.Corrector,
) -> None:
    """Set generators side by side, and test whether the first is better than each of the others."""
    from ..metrics.comparing_job import ScoredSet, compare_sets
    from ..metrics.jobs.journal import Journal
    from ..metrics.jobs.workers import Workers
    from ..metrics.report.assumptions import assumptions
    from ..metrics.report.comparison import named_columns
    from ..metrics.report.comparison_text import render, render_differences
    from ..metrics.scoring_job import ScoringJob
    from ..metrics.tagging import read_tags
    from ..motion import find_motions

    if real == "":
        raise ValueError("--real is empty. Name a folder of real capture.")
    if as_json and style:
        raise ValueError("--json and --format both say what to print. Keep one, and write the other with -o.")
    if differences and (len(paths) < 2 or (out and differences.resolve() == out.resolve())):
        raise ValueError("--differences needs two sets or more, and a file other than -o's.")
    settings = corrector.settings if simulate or corrector.chosen else None  # a seed always serves the resampling
    shown = named_columns(columns, simulated=bool(settings), with_real=real is not None)
    named = [] if real is None else [("Real capture", real, Reading(None, {}))]
    named += [(name, path, reading) for name, path in zip(_names(paths), paths, strict=True)]
    found = {path: find_motions(path) for _, path, _ in named}
    files = [file for own in found.values() for file in own]
    inputs = [*files, *reading.files, *corrector.files, scorer, tags]
    check_output(out, (".md", ".tex", ".csv", ".jsonl", ".json"), inputs)
    check_output(differences, (".md", ".tex"), inputs)
    reading.check([file for path in paths for file in found[path]])
    stated = read_tags(tags, files) if tags else {}
    journal, workers, sets = Journal(journal_beside(out)), Workers(threads, ray, isolated=True), []
    for name, path, read in named:
        job = ScoringJob(settings, read.clip, read.options, workers, journal, track, scorer=scorer)
        job.run(found[path])
        sets.append(ScoredSet(name, path, job, is_real=read is not reading))
    comparison = compare_sets(sets, shown, stated, corrector.settings["seed"], skip_flagged, by_class)
    assumed = assumptions((one.name, row["notes"]) for one in sets for row in one.scored) + comparison.notes
    typer.echo(render(comparison, "jsonl" if as_json else style or Style.text, assumed), nl=False)
    if as_json or style == Style.csv:
        jobs.report_assumptions(assumed)
    if differences and comparison.contrasts:
        write_text(differences, render_differences(comparison, differences.suffix.lower()[1:]))
    if out:
        write_text(out, render(comparison, out.suffix.lower()[1:], assumed))
        journal.delete()
    for line in journal.describe():
        typer.echo(line, err=True)
    raise typer.Exit(jobs.report_failures([row for one in sets for row in one.job.rows], list(found)))


def _names(paths: list[str]) -> list[str]:
    """Each path's last part, if that tells them apart. Otherwise a relative one is named as it was typed."""
    from ..metrics.report.tables import short_names

    names = [Path(path).name if Path(path).exists() else "" for path in paths]
    if all(names) and len(set(names)) == len(names):
        return names
    short = short_names([*paths, "."])  # with ".", no folder is common to all
    return [short[path] if Path(path).is_absolute() else path for path in paths]
