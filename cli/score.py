"""`surefoot score`."""

from pathlib import Path
from typing import Annotated

import typer

from . import jobs
from .flags import AsJson, Supports, Threads
from .outputs import check_output, journal_beside, write_text
from .progress import track
from .reading import Reading, reading_options
from .robots import RobotChoice, robot_options


@reading_options
@robot_options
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
    robot: RobotChoice,
    corrector: jobs.Corrector,
) -> None:
    """Tell how physical each clip is or, with --rig, how well that robot can perform it."""
    from ..metrics.jobs.journal import Journal
    from ..metrics.jobs.workers import Workers
    from ..metrics.report import robots, tables
    from ..metrics.report.assumptions import row_assumptions
    from ..metrics.report.page import WORST_SHOWN, write_report
    from ..metrics.robot.jobs import RobotScoring
    from ..metrics.robot.scoring import shown_robot_columns
    from ..metrics.scoring import parts_line
    from ..metrics.scoring_job import ScoringJob, find_files

    settings = corrector.for_job(simulate or supports)
    settings = settings and settings | {"supports": supports}
    files, missing = find_files(paths, bool(robot))
    inputs = [*files, *reading.files, *robot.files, *corrector.files, scorer]
    check_output(out, tables.RECORDS, inputs)
    check_output(report, (".html", ".htm"), inputs)
    reading.check(files)
    for_robot = robot.job(reading, corrector, simulate, supports=supports, scorer=scorer, ray=ray) if robot else None
    journal, workers = Journal(journal_beside(out or report)), Workers(threads, ray, isolated=True)
    if for_robot:
        job = RobotScoring(for_robot, workers, journal, track, robots.WORST_SHOWN if report else 0)
    else:
        shown = WORST_SHOWN if report else 0
        job = ScoringJob(settings, reading.clip, reading.options, workers, journal, track, shown, scorer)
    rows = [*job.run(files), *missing]
    scored = [row for row in rows if row["status"] == "ok"]
    if as_json:
        typer.echo(tables.as_json_lines(rows), nl=False)
    if as_json or out:
        jobs.report_assumptions(row_assumptions(rows))
    elif scored:
        typer.echo(
            tables.as_text(
                tables.score_cells(rows, shown_robot_columns(rows) if robot else None), row_assumptions(rows)
            ),
            nl=False,
        )
        for row in scored if len(scored) == 1 else ():
            for line in [*parts_line(row), *(row.get("supports") or ()), *row["blame"]]:
                typer.echo(line)
    if out and files:
        write_text(out, tables.RECORDS[out.suffix.lower()](rows))
    if report and files and isinstance(job, RobotScoring):
        robots.write_robot_report(report, rows, job.worst(), robot.files[0].name)
    elif report and files and isinstance(job, ScoringJob):
        write_report(report, rows, job.worst(), scorer=scorer)
    if journal.path and files:
        journal.delete()
        written = " and ".join(str(path) for path in (out, report) if path)
        done = f"Scored {len(scored):,} of {len(rows):,} clips. Wrote {written}."
        typer.echo("\n".join([*journal.describe(), done]), err=True)
    raise typer.Exit(jobs.report_failures(rows, paths, bool(robot)))
