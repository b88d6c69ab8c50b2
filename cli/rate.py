"""`surefoot rate`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from . import jobs, reading


def rate(
    paths: Annotated[list[str], typer.Argument(metavar="FOLDER...", help="Motion files, folders or patterns.")],
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="FILE", help="The .ratings file to make, or to add to.")
    ] = Path("preferences.ratings"),
    rater: Annotated[str, typer.Option(metavar="NAME", help="Who answers. Each rater is asked every pair.")] = "",
    tags: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV with the columns file and class.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Any free one by default.")] = 0,
    seed: jobs.Seed = 0,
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
    """Ask, on a local page, which of two clips of one prompt or class is better. Run it again to resume."""
    from ..metrics.job import bare, find_files
    from ..metrics.scorer.rating_page import Sitting, rating_server
    from ..metrics.scorer.ratings import SUFFIX, Candidate, Ratings
    from ..metrics.tagging import read_tags, tagged_clips
    from ..view.browser import LOOPBACK, open_browser

    options = reading.reading_options(fps, up, unit, floor, mean, std, joints, asf, body_model)
    files, refused = find_files(paths)
    jobs.check_output(out, (SUFFIX,), files)
    given, clips = read_tags(tags, files) if tags else {}, []
    for file in jobs.track(files, "Reading", len(files)):
        found, bad = tagged_clips(file, clip, options, None)
        clips += [Candidate(bare(motion), (own | given.get(file.resolve(), {}))["class"]) for motion, own in found]
        refused += bad
    jobs.complain(refused, ())
    if max(Counter(kind for kind, _ in {(one.kind, one.key) for one in clips}).values(), default=0) < 2:
        raise ValueError(f"no two different clips of the {len(clips)} share a prompt or class. --tags gives classes.")
    with rating_server(Sitting(Ratings(out), clips, rater, seed), port) as server:
        url = f"http://{LOOPBACK}:{server.server_port}"
        typer.echo(url)
        typer.echo(f"Open that address in a browser. Each answer is saved to {out} at once. Ctrl-C stops.", err=True)
        open_browser(url)
        server.serve_forever()
