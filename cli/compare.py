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
    paths: Annotated[list[str], typer.Argument(metavar="FOLDER...", help="A folder, file or pattern for each row.")],
    real: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Real capture, for a first row; read with no reading options.")
    ] = None,
    simulate: jobs.Simulate = False,
    scorer: jobs.Scorer = None,
    skip_flagged: Annotated[
        bool, typer.Option("--skip-flagged", help="Leave out of the means the clips that are static or need support.")
    ] = False,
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
    as_json: AsJson = False,
    threads: Threads = None,
    ray: jobs.Ray = None,
    *,
    reading: Reading,
    corrector: jobs.Corrector,
) -> None:
    """Set generators side by side: each column's mean, with its 95% interval."""
    from ..metrics.jobs.journal import Journal
    from ..metrics.jobs.workers import Workers
    from ..metrics.report import tables
    from ..metrics.report.assumptions import assumptions
    from ..metrics.report.comparison import comparison_cells, named_columns, only_columns, summarise
    from ..metrics.scoring_job import ScoringJob
    from ..motion import find_motions

    if real == "":
        raise ValueError("--real is empty. Name a folder of real capture.")
    if as_json and style:
        raise ValueError("--json and --format both say what to print. Keep one, and write the other with -o.")
    settings = corrector.settings if simulate or corrector.chosen else None  # a seed always serves the bootstrap
    shown = named_columns(columns, simulated=bool(settings))
    sets = [] if real is None else [("Real capture", real, Reading(None, {}))]
    sets += [(name, path, reading) for name, path in zip(_names(paths), paths, strict=True)]
    found = {path: find_motions(path) for _, path, _ in sets}
    inputs = [*(file for files in found.values() for file in files), *reading.files, *corrector.files, scorer]
    check_output(out, (".md", ".tex", ".csv", ".jsonl", ".json"), inputs)
    reading.check([file for path in paths for file in found[path]])
    journal, workers = Journal(journal_beside(out)), Workers(threads, ray, isolated=True)
    summaries, rows, notes = [], [], []
    for name, path, read in sets:
        own = ScoringJob(settings, read.clip, read.options, workers, journal, track, scorer=scorer).run(found[path])
        summaries.append(summarise(name, own, corrector.settings["seed"], skip_flagged))
        notes += [(name, row["notes"]) for row in own if row["status"] == "ok"]
        rows += own
    cells, assumed = comparison_cells(summaries, shown), assumptions(notes)

    def render(form: str) -> str:
        if write := {"csv": tables.as_csv, "jsonl": tables.as_json_lines, "json": tables.as_json}.get(form):
            return write([only_columns(summary, shown) for summary in summaries])
        styles = {"text": tables.as_text, "markdown": tables.as_markdown, "latex": tables.as_latex}
        return styles[{"md": "markdown", "tex": "latex"}.get(form, form)](cells, assumed)

    typer.echo(render("jsonl" if as_json else style or Style.text), nl=False)
    if as_json or style == Style.csv:
        jobs.report_assumptions(assumed)
    if out:
        write_text(out, render(out.suffix.lower()[1:]))
        journal.delete()
    for line in journal.describe():
        typer.echo(line, err=True)
    raise typer.Exit(jobs.report_failures(rows, list(found)))


def _names(paths: list[str]) -> list[str]:
    """Each path's last part, if that tells them apart. Otherwise a relative one is named as it was typed."""
    from ..metrics.report.tables import short_names

    names = [Path(path).name if Path(path).exists() else "" for path in paths]
    if all(names) and len(set(names)) == len(names):
        return names
    short = short_names([*paths, "."])  # with ".", no folder is common to all
    return [short[path] if Path(path).is_absolute() else path for path in paths]
