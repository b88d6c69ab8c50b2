"""`surefoot score`."""

from pathlib import Path
from typing import Annotated

import typer

from . import jobs
from .flags import AsJson, Supports, Threads
from .outputs import check_output, journal_beside, write_text
from .progress import track
from .reading import Reading, reading_options


@reading_options
@jobs.corrector_options
def score(
    paths: jobs.Paths,
    simulate: jobs.Simulate = False,
    supports: Supports = False,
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
    corrector: jobs.Corrector,
) -> None:
    """Tell how physical each clip is."""
    from ..metrics.jobs.journal import Journal
    from ..metrics.jobs.workers import Workers
    from ..metrics.report import tables
    from ..metrics.report.assumptions import row_assumptions
    from ..metrics.report.page import WORST_SHOWN, write_report
    from ..metrics.scoring_job import ScoringJob, find_files

    settings = corrector.for_job(simulate or supports)
    settings = settings and settings | {"supports": supports}
    files, missing = find_files(paths)
    inputs = [*files, *reading.files, *corrector.files, scorer]
    check_output(out, tables.RECORDS, inputs)
    check_output(report, (".html", ".htm"), inputs)
    reading.check(files)
    journal, workers = Journal(journal_beside(out or report)), Workers(threads, ray, isolated=True)
    job = ScoringJob(
        settings, reading.clip, reading.options, workers, journal, track, WORST_SHOWN if report else 0, scorer
    )
    rows = [*job.run(files), *missing]
    scored = [row for row in rows if row["status"] == "ok"]
    if as_json:
        typer.echo(tables.as_json_lines(rows), nl=False)
    if as_json or out:
        jobs.report_assumptions(row_assumptions(rows))
    elif scored:
        typer.echo(tables.as_text(tables.score_cells(rows), row_assumptions(rows)), nl=False)
        for line in [*(scored[0]["supports"] or ()), *scored[0]["blame"]] if len(scored) == 1 else ():
            typer.echo(line)
    if out and files:
        write_text(out, tables.RECORDS[out.suffix.lower()](rows))
    if report and files:
        write_report(report, rows, job.worst(), scorer=scorer)
    if journal.path and files:
        journal.delete()
        written = " and ".join(str(path) for path in (out, report) if path)
        done = f"Scored {len(scored):,} of {len(rows):,} clips. Wrote {written}."
        typer.echo("\n".join([*journal.describe(), done]), err=True)
    raise typer.Exit(jobs.report_failures(rows, paths))
