"""`surefoot filter`."""

from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from . import jobs
from .flags import AsJson, Threads
from .outputs import check_output, journal_beside, write_text
from .progress import track
from .reading import Reading, reading_options


class Flag(StrEnum):
    static = "static"
    needs_support = "needs_support"
    fell = "fell"


@reading_options
@jobs.corrector_options
def filter_(
    paths: jobs.Paths,
    out: Annotated[
        Path,
        typer.Option(
            "-o", "--out", metavar="FILE", help="The list of clips kept (.txt), or all rows (.csv, .jsonl or .json)."
        ),
    ],
    dropped: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the others and their reasons here, and do not print them."),
    ] = None,
    min_score: Annotated[float, typer.Option(min=0, max=100, metavar="N", help="The lowest score to keep.")] = 75,
    max_error: Annotated[
        float | None, typer.Option(min=0, metavar="MM", help="The largest physical error to keep; it simulates.")
    ] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="TEST", help="Also require this, such as 'seconds>=2'. Repeat it.")
    ] = None,
    keep: Annotated[
        list[Flag] | None, typer.Option(case_sensitive=False, help="Do not drop a clip for this flag. Repeat it.")
    ] = None,
    simulate: jobs.Simulate = False,
    scorer: jobs.Scorer = None,
    as_json: AsJson = False,
    threads: Threads = None,
    ray: jobs.Ray = None,
    *,
    reading: Reading,
    corrector: jobs.Corrector,
) -> None:
    """List the clips that are physical enough to keep, and say why each of the others is dropped."""
    from ..metrics.filtering import Condition, judge
    from ..metrics.jobs.journal import Journal
    from ..metrics.jobs.workers import Workers
    from ..metrics.report import tables
    from ..metrics.report.assumptions import row_assumptions
    from ..metrics.scoring_job import ScoringJob, find_files

    conditions = [Condition("score", ">=", min_score), *map(Condition.parse, where or ())]
    conditions += [] if max_error is None else [Condition("physical_error_mm", "<=", max_error)]
    settings = corrector.for_job(simulate or any(one.needs_simulation for one in conditions))
    if not settings and Flag.fell in (keep or ()):
        raise ValueError("--keep fell is for the simulation. Add --simulate, or leave it out.")
    files, missing = find_files(paths)
    if missing:  # a list that lacks a whole folder would pass for a filtered one
        raise ValueError(missing[0]["status"])
    if dropped and dropped.resolve() == out.resolve():
        raise ValueError(f"-o and --dropped both name {out}. Give each its own file.")
    for file in (out, dropped):
        check_output(file, (".txt", *tables.RECORDS), [*files, *reading.files, *corrector.files, scorer])
    reading.check(files)
    journal, workers = Journal(journal_beside(out)), Workers(threads, ray, isolated=True)
    job = ScoringJob(settings, reading.clip, reading.options, workers, journal, track, scorer=scorer)
    rows = [judge(row, conditions, keep or ()) for row in job.run(files)]
    clips, others = Counter(row["file"] for row in rows), [row for row in rows if not row["kept"]]

    def name(row: dict[str, Any]) -> str:
        return tables.one_line(row["file"] + (f"#{row['clip']}" if clips[row["file"]] > 1 else ""))

    reasons = "".join(f"{name(row)}\t{tables.one_line(row['reason'])}\n" for row in others)
    kept = "".join(f"{name(row)}\n" for row in rows if row["kept"])
    for file, records, text in ((dropped, others, reasons), (out, rows, kept)):
        if file:
            write = tables.RECORDS.get(file.suffix.lower())
            write_text(file, write(records) if write else text)
    journal.delete()
    typer.echo(tables.as_json_lines(rows) if as_json else "" if dropped else reasons, nl=False)
    jobs.report_assumptions(row_assumptions(rows))
    written = " and ".join(str(file) for file in (out, dropped) if file)
    done = f"Kept {len(rows) - len(others):,} of {len(rows):,} clips. Wrote {written}."
    typer.echo("\n".join([*journal.describe(), done]), err=True)
    raise typer.Exit(jobs.report_failures(rows, paths))
