"""`surefoot rate`."""

from pathlib import Path
from typing import Annotated

import typer

from . import jobs
from .flags import AsJson, Port, Seed, announce
from .outputs import check_output
from .progress import track
from .reading import Reading, reading_options

GROUPING = (
    "To group clips, pass --tags with a CSV whose columns are file and class, such as the row `ours/0.npy,walk`. "
    "Clips of one class are then compared."
)


@reading_options
def rate(
    paths: Annotated[list[str], typer.Argument(metavar="FOLDER...", help="Motion files, folders or patterns.")],
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="FILE", help="The .ratings file to make, or to add to.")
    ] = Path("preferences.ratings"),
    rater: Annotated[str, typer.Option(metavar="NAME", help="Who answers. Each rater is asked every pair.")] = "",
    tags: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV with the columns file and class.")] = None,
    port: Port = 0,
    seed: Seed = 0,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Ask, on a local page, which of two clips of one prompt or class is better. Run it again to resume."""
    from ..metrics.rating.ratings import SUFFIX, Candidate, Ratings
    from ..metrics.rating.server import rating_server
    from ..metrics.rating.session import RatingSession, grouped
    from ..metrics.report.assumptions import assumptions
    from ..metrics.scoring_job import bare, find_files
    from ..metrics.tagging import read_tags, tagged_clips
    from ..view.web.browser import LOOPBACK, open_browser

    files, refused = find_files(paths)
    check_output(out, (SUFFIX,), [*files, *reading.files, tags])
    given, clips, notes = read_tags(tags, files) if tags else {}, [], []
    if given and not any("class" in own for own in given.values()):
        raise ValueError(f"{tags} gives no file a class, which is all that rating takes from it. Add that column.")
    reading.check(files)
    for file in track(files, "Reading", len(files)):
        found, bad = tagged_clips(file, reading.clip, reading.options, None, out.parent)
        clips += [
            Candidate(bare(motion), given.get(file.resolve(), {}).get("class", motion.prompt or ""))
            for motion, _, _ in found
        ]
        notes += [(str(file), entry.motion.notes) for entry in found]
        refused += bad
    jobs.report_assumptions(assumptions(notes))
    jobs.report_failures(refused, ())
    groups = grouped(clips)
    if not groups:
        raise ValueError(f"no two different clips of the {len(clips)} share a prompt or class. {GROUPING}")
    paired = {key for group in groups for key in group}
    if alone := sum(clip.key not in paired for clip in clips):
        typer.echo(f"Left out, as sharing no prompt or class: {alone:,} of {len(clips):,} clips. {GROUPING}", err=True)
    session = RatingSession(Ratings(out), groups, rater, seed)
    with rating_server(session, port) as server:
        url = f"http://{LOOPBACK}:{server.server_port}"
        announce(url, as_json)
        typer.echo(
            f"Pairs rated: {len(session.answers):,} of {session.total:,}. Each answer is saved to {out} at once.",
            err=True,
        )
        open_browser(url)
        server.serve_forever()
