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
        Path | None, typer.Option(metavar="FILE", help="A CSV with the column file, and group, class or subject.")
    ] = None,
    as_json: AsJson = False,
    threads: Threads = None,
    ray: jobs.Ray = None,
    *,
    reading: Reading,
    settings: dict[str, Any],
) -> None:
    """Simulate clips, and store them with their errors for training a scorer. Run it again to resume."""
    from ..metrics.jobs.labels import LabelSet
    from ..metrics.scoring import row_of
    from ..metrics.scoring_job import find_files
    from ..metrics.tagging import read_tags, tagged_clips
    from ..motion import Motion

    files, rows = find_files(paths)
    check_output(out, (), [*files, *reading.files, tags])
    labels, given = LabelSet(out, create=True), read_tags(tags, files) if tags else {}
    sources: dict[str, str] = {}  # a label's `file` tag, and that file as it was named
    good: Counter[str] = Counter()  # each file's clips that are in the set, or on their way there

    def clips() -> Iterator[tuple[Motion, dict[str, Any]]]:
        for file in track(files, "Labelling", len(files)) if len(files) > 1 else files:
            found, refused = tagged_clips(file, reading.clip, reading.options, excerpt)
            rows.extend(refused)
            good[str(file)] += len(found)
            for motion, own in found if len(files) > 1 else track(found, "Labelling", len(found)):
                sources[own["file"]] = str(file)
                yield motion, own | given.get(file.resolve(), {})

    def failed(motion: Motion, own: Any, reason: str) -> None:
        rows.append(row_of(sources[own["file"]], motion.name, ValueError(reason)))
        good[sources[own["file"]]] -= 1

    added = labels.add(clips(), threads=threads, ray=ray, on_error=failed, **settings)
    if as_json:
        typer.echo(json.dumps({"out": str(out), "added": added, "labels": len(labels), "failed": len(rows)}))
    elif len(labels):
        typer.echo(f"Added {added:,} labels to {out}, which now holds {len(labels):,}.")
    rows += [{"file": file, "status": "ok"} for file, count in good.items() if count]
    raise typer.Exit(jobs.report_failures(rows, paths))
