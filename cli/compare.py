"""`surefoot compare`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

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
    style: Annotated[Style, typer.Option("--format", case_sensitive=False, help="What to print.")] = Style.text,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="FILE", help="Also write a .md, .tex, .csv, .jsonl or .json; it resumes."),
    ] = None,
    as_json: AsJson = False,
    threads: Threads = None,
    ray: jobs.Ray = None,
    *,
    reading: Reading,
    settings: dict[str, Any],
) -> None:
    """Set generators side by side: each column's mean, with its 95% interval."""
    from ..metrics.jobs.workers import Workers
    from ..metrics.report.comparison import comparison_cells, named_columns, summarise
    from ..metrics.scoring_job import ScoringJob
    from ..motion import find_motions

    shown = named_columns(columns)
    sets = [("Real capture", real, None, {})] if real else []
    sets += [(name, path, reading.clip, reading.options) for name, path in zip(_names(paths), paths, strict=True)]
    found = {path: find_motions(path) for _, path, _, _ in sets}
    inputs = [*(file for files in found.values() for file in files), *reading.files]
    check_output(out, (".md", ".tex", ".csv", ".jsonl", ".json"), inputs)
    journal, workers = journal_beside(out), Workers(threads, ray)
    summaries, rows = [], []
    for name, path, chosen, read in sets:
        job = ScoringJob(jobs.simulation(settings, simulate), chosen, read, workers, journal, track, scorer=scorer)
        summaries.append(summarise(name, own := job.run(found[path]), settings["seed"], skip_flagged))
        rows += own
    cells = comparison_cells(summaries, shown)
    typer.echo(_render(summaries, cells, "jsonl" if as_json else style.value), nl=False)
    if out and journal:
        write_text(out, _render(summaries, cells, out.suffix.lower()[1:]))
        journal.unlink(missing_ok=True)
    raise typer.Exit(jobs.report_failures(rows, list(found)))


def _names(paths: list[str]) -> list[str]:
    """Each path's last part, if that tells them apart."""
    names = [Path(path).name if Path(path).exists() else path for path in paths]
    return names if all(names) and len(set(names)) == len(names) else paths


def _render(summaries: list[dict[str, Any]], cells: list[list[str]], form: str) -> str:
    from ..metrics.report import tables

    if write := {"csv": tables.as_csv, "jsonl": tables.as_json_lines, "json": tables.as_json}.get(form):
        return write(summaries)
    styles = {"text": tables.as_text, "markdown": tables.as_markdown, "latex": tables.as_latex}
    return styles[{"md": "markdown", "tex": "latex"}.get(form, form)](cells)
