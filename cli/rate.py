"""`surefoot rate`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from . import jobs
from .flags import AsJson, Port, Seed, announce
from .outputs import check_output
from .progress import track
from .reading import Reading, reading_options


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
    from ..metrics.report.assumptions import assumptions
    from ..metrics.scorer.rating_page import RatingSession, rating_server
    from ..metrics.scorer.ratings import SUFFIX, Candidate, Ratings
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
    if max(Counter(kind for kind, _ in {(one.kind, one.key) for one in clips}).values(), default=0) < 2:
        raise ValueError(f"no two different clips of the {len(clips)} share a prompt or class. --tags gives classes.")
    with rating_server(RatingSession(Ratings(out), clips, rater, seed), port) as server:
        url = f"http://{LOOPBACK}:{server.server_port}"
        announce(url, as_json)
        typer.echo(f"Each answer is saved to {out} at once.", err=True)
        open_browser(url)
        server.serve_forever()
