"""`surefoot label`."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from . import jobs, reading

TAGS = ("group", "class", "subject")


def label(
    paths: jobs.Paths,
    out: Annotated[Path, typer.Option("-o", "--out", metavar="FILE", help="The label set to make, or to add to.")],
    excerpt: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Cut longer clips into equal parts of at most this.")
    ] = None,
    tags: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV with the column file, and group, class or subject.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as one JSON line.")] = False,
    effort: jobs.Effort = jobs.EffortName.normal,
    seed: jobs.Seed = 0,
    threads: jobs.Threads = None,
    ray: jobs.Ray = None,
    clip: reading.Clip = None,
    fps: reading.Fps = None,
    up: reading.Up = None,
    unit: reading.Unit = None,
    floor: reading.Floor = None,
    mean: reading.Mean = None,
    std: reading.Std = None,
    joints: reading.Joints = None,
    asf: reading.Asf = None,
    body_model: reading.BodyModel = None,
) -> None:
    """Simulate clips, and store them with their errors for training a scorer. Run it again to resume."""
    from ..metrics.job import find_files, read_clips
    from ..metrics.labels import LabelSet, excerpts
    from ..metrics.scoring import row_of
    from ..motion import Motion

    options = reading.reading_options(fps, up, unit, floor, mean, std, joints, asf, body_model)
    files, rows = find_files(paths)
    jobs.check_output(out, (), [*files, *options.values(), tags])
    labels, given = LabelSet(out, create=True), _read_tags(tags, files) if tags else {}
    good: dict[str, int] = {}  # how many clips of each file are in the set, or on their way

    def clips() -> Iterator[tuple[Motion, dict[str, Any]]]:
        for file in jobs.track(files, "Labelling", len(files)):
            for name, motion in read_clips(file, clip, options):
                if not isinstance(motion, Motion):
                    rows.append(row_of(str(file), name, motion))
                    continue
                for start, part in [(0.0, motion)] if excerpt is None else excerpts(motion, excerpt):
                    source = f"{file.absolute().parent.name}/{file.name}"
                    usual = {
                        "group": f"{source}: {name} at {start:g} s",
                        "class": motion.prompt or "",
                        "subject": source,
                    }
                    sources[source] = str(file)
                    good[str(file)] = good.get(str(file), 0) + 1
                    yield part, usual | {"file": source, "start": start} | given.get(file.resolve(), {})

    def failed(motion: Motion, own: Any, reason: str) -> None:
        rows.append(row_of(sources[own["file"]], motion.name, ValueError(reason)))
        good[sources[own["file"]]] -= 1

    sources: dict[str, str] = {}
    added = labels.add(clips(), effort.value, seed, threads=threads, ray=ray, on_error=failed)
    if as_json:
        typer.echo(json.dumps({"out": str(out), "added": added, "labels": len(labels), "failed": len(rows)}))
    elif len(labels):
        typer.echo(f"Added {added:,} labels to {out}, which now holds {len(labels):,}.")
    rows += [{"file": file, "status": "ok"} for file, count in good.items() if count]
    raise typer.Exit(jobs.complain(rows, paths))


def _read_tags(table: Path, files: list[Path]) -> dict[Path, dict[str, str]]:
    """Each file's tags. Files are named from the table's folder."""
    lines = table.read_text("utf-8-sig", errors="replace").splitlines()
    for delimiter in ",\t;":
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter)]
        for place, row in enumerate(rows):
            heading = [{"category": "class"}.get(cell.lower(), cell.lower()) for cell in row]
            if "file" in heading and not set(TAGS).isdisjoint(heading):
                records = [dict(zip(heading, row, strict=False)) for row in rows[place + 1 :]]
                tags = {
                    (table.parent / record["file"]).resolve(): {tag: record[tag] for tag in TAGS if record.get(tag)}
                    for record in records
                    if record.get("file")
                }
                if absent := [file for file in files if file.resolve() not in tags]:
                    raise ValueError(f"{table} has no row for {absent[0]}. Name every file, from the table's folder.")
                return tags
    raise ValueError(f"{table} needs a heading with the column file, and one of {', '.join(TAGS)}.")
