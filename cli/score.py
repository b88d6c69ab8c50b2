"""`surefoot score`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from . import jobs
from .flags import AsJson, Threads
from .outputs import check_output, journal_beside, write_text
from .progress import track
from .reading import Reading, reading_options


@reading_options
@jobs.corrector_options
def score(
    paths: jobs.Paths,
    simulate: jobs.Simulate = False,
    scorer: jobs.Scorer = None,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="Write a .csv, .jsonl or .json; it resumes.")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an .html page that works offline.")] = None,
    as_json: AsJson = False,
    threads: Threads = None,
    ray: jobs.Ray = None,
    *,
    reading: Reading,
    settings: dict[str, Any],
) -> None:
    """Tell how physical each clip is."""
    from ..metrics.jobs.workers import Workers
    from ..metrics.report import tables
    from ..metrics.report.page import WORST_SHOWN, write_report
    from ..metrics.scoring_job import ScoringJob, find_files

    writers = {".csv": tables.as_csv, ".jsonl": tables.as_json_lines, ".json": tables.as_json}
    files, missing = find_files(paths)
    check_output(out, writers, [*files, *reading.files])
    check_output(report, (".html", ".htm"), files)
    journal, shown = journal_beside(out or report), WORST_SHOWN if report else 0
    job = ScoringJob(
        jobs.simulation(settings, simulate),
        reading.clip,
        reading.options,
        Workers(threads, ray),
        journal,
        track,
        shown,
        scorer,
    )
    rows = [*job.run(files), *missing]
    scored = [row for row in rows if row["status"] == "ok"]
    if job.resumed:
        typer.echo(f"Resumed from {journal}.", err=True)
    if as_json:
        typer.echo(tables.as_json_lines(rows), nl=False)
    elif scored and not out:
        typer.echo(tables.as_text(tables.score_cells(rows)), nl=False)
        for line in scored[0]["blame"] if len(scored) == 1 else ():
            typer.echo(line)
    if out and files:
        write_text(out, writers[out.suffix.lower()](rows))
    if report and files:
        write_report(report, rows, job.worst(), scorer=scorer)
    if journal and files:
        journal.unlink(missing_ok=True)
        written = " and ".join(str(path) for path in (out, report) if path)
        typer.echo(f"Scored {len(scored):,} of {len(rows):,} clips. Wrote {written}.", err=True)
    raise typer.Exit(jobs.report_failures(rows, paths))
