"""`surefoot label`."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from . import jobs
from .flags import AsJson, Threads
from .outputs import check_output
from .progress import track
from .reading import Reading, reading_options


@reading_options
@jobs.corrector_options
def label(
    paths: jobs.Paths,
    out: Annotated[Path, typer.Option("-o", "--out", metavar="FILE", help="The label set to make, or to add to.")],
    excerpt: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Cut longer clips into equal parts of at most this.")
    ] = None,
    tags: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV with the column file. Its other columns are tags.")
    ] = None,
    as_json: AsJson = False,
    threads: Threads = None,
    ray: jobs.Ray = None,
    *,
    reading: Reading,
    corrector: jobs.Corrector,
) -> None:
    """Simulate clips, and store them with their errors for training a scorer. Run it again to resume."""
    from ..metrics.jobs.labelling import Entry, Labelling
    from ..metrics.jobs.labels import LabelSet
    from ..metrics.jobs.workers import Workers
    from ..metrics.report.assumptions import assumptions
    from ..metrics.report.tables import list_assumptions, short_names
    from ..metrics.scoring import row_of
    from ..metrics.scoring_job import find_files
    from ..metrics.tagging import read_tags, tagged_clips

    corrector.check_seed()
    files, rows = find_files(paths)
    check_output(out, (), [*files, *reading.files, *corrector.files, tags])
    given = read_tags(tags, files) if tags else {}
    if excerpt is not None and any("start" in own for own in given.values()):
        raise ValueError(f"{tags} has a column start, but that tag holds where each excerpt starts. Rename the column.")
    reading.check(files)
    labelling, names = Labelling(out, corrector.settings), short_names(map(str, files))
    sources: dict[Any, str] = {}  # an entry's origin, and its file as it was named
    notes: dict[Any, tuple[str, tuple[str, ...]]] = {}  # by origin, so once for all of a clip's excerpts
    good: Counter[str] = Counter()  # each file's clips that are in the set, or on their way there

    def entries() -> Iterator[Entry]:
        for file in track(files, "Labelling", len(files)) if len(files) > 1 else files:
            found, refused = tagged_clips(file, reading.clip, reading.options, excerpt, out.parent)
            rows.extend(refused)
            good[str(file)] += len(found)
            for motion, own, origin in found if len(files) > 1 else track(found, "Labelling", len(found)):
                sources[origin], notes[origin] = str(file), (names[str(file)], motion.notes)
                yield Entry(motion, {**own, **given.get(file.resolve(), {})}, origin)

    for entry, problem in labelling.run(entries(), Workers(threads, ray, isolated=True)):
        rows.append(row_of(sources[entry.origin], entry.motion.name, ValueError(problem)))
        good[sources[entry.origin]] -= 1
    counts = {"added": labelling.added, "replaced": labelling.replaced, "retagged": labelling.retagged}
    held, assumed = len(LabelSet(out, create=True)), assumptions(notes.values())
    if as_json:
        typer.echo(json.dumps({"out": str(out), **counts, "labels": held, "failed": len(rows), "assumptions": assumed}))
    elif held:
        typer.echo(f"{list_assumptions(assumed)}Added {labelling.added:,} labels to {out}, which now holds {held:,}.")
        if labelling.replaced or labelling.retagged:
            typer.echo(
                f"Of its earlier labels, {labelling.replaced:,} were replaced and {labelling.retagged:,} retagged."
            )
    rows += [{"file": file, "status": "ok"} for file, count in good.items() if count]
    raise typer.Exit(jobs.report_failures(rows, paths))
