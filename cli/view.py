"""`surefoot view`: look at motions."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .flags import AsJson, Port, announce, say
from .jobs import report_assumptions, report_failures
from .outputs import check_output, write_text
from .progress import track
from .reading import Reading, reading_options
from .robots import Reader, RobotChoice, robot_reading_options

if TYPE_CHECKING:
    from ..metrics.columns import Row
    from ..view.clips import Label, Shot
    from ..view.performers import Clip

MOST_CLIPS = 64
HEIGHT = 360
SUFFIXES = (".gif", ".mp4", ".png", ".html")
VIDEO_FPS = {".gif": 25, ".mp4": 30}  # a GIF's frames last whole hundredths of a second


@reading_options
@robot_reading_options
def view(
    paths: Annotated[list[str], typer.Argument(metavar="FILE...", help="Motion files, folders or patterns.")],
    out: Annotated[
        Path | None,
        typer.Option(
            "-o", "--out", metavar="FILE", help="Write a .gif, an .mp4, a .png contact sheet or an .html page."
        ),
    ] = None,
    overlay: Annotated[bool, typer.Option("--overlay", help="Show the other clips as ghosts on the first.")] = False,
    start: Annotated[float, typer.Option(metavar="SECONDS", help="Begin here.")] = 0.0,
    end: Annotated[float | None, typer.Option(metavar="SECONDS", help="Stop here.")] = None,
    height: Annotated[
        int | None,
        typer.Option(min=64, max=2160, metavar="PIXELS", help=f"Of each clip's picture.  [default: {HEIGHT}]"),
    ] = None,
    supports: Annotated[bool, typer.Option("--supports", help="Draw the steps and seats that a clip implies.")] = False,
    port: Port = 0,
    as_json: AsJson = False,
    *,
    reading: Reading,
    robot: RobotChoice,
) -> None:
    """Play motions side by side in the browser, or write a video, a contact sheet or an offline page."""
    from ..metrics.report.assumptions import assumptions
    from ..metrics.scoring_job import find_files

    if port and out:
        raise ValueError("--port is for the served page, and with -o nothing is served. Leave one of them out.")
    if height and (out is None or out.suffix.lower() == ".html"):
        raise ValueError("--height is for a .gif, .mp4 or .png, and a page fits its window. Leave it out.")
    files, failed = find_files(paths, bool(robot))
    check_output(out, SUFFIXES, [*files, *reading.files, *robot.files])
    clips, unread = _read(files, robot.reader(reading), reading, start, end)
    failed += unread
    if not clips:
        report_failures(failed[1:], ())
        raise ValueError(failed[0]["status"])
    reading.check(files)
    report_assumptions(assumptions((label, motion.notes) for _, label, motion in clips))
    code = report_failures([*failed, *({"file": file, "status": "ok"} for file, _, _ in clips)], paths, bool(robot))
    _, names, motions = zip(*clips, strict=True)
    shots, labels = ([motions], [names]) if overlay else (motions, names)
    if out is None:
        return _serve(_page(shots, labels, failed, start, supports or bool(robot)), port, as_json)
    if out.suffix.lower() == ".html":
        write_text(out, _page(shots, labels, failed, start, supports or bool(robot)))
    else:
        _draw(shots, labels, out, height or HEIGHT, start, supports)
    say(as_json, out=out)
    raise typer.Exit(code)


def _read(
    files: list[Path], read: Reader, reading: Reading, start: float, end: float | None
) -> tuple[list[tuple[str, str, "Clip"]], list["Row"]]:
    """Each clip's file, label and motion, and a row for each that cannot be shown."""
    from ..metrics.report.tables import short_names
    from ..metrics.scoring import row_of

    if len(files) > MOST_CLIPS:
        raise ValueError(f"these are {len(files)} files, but at most {MOST_CLIPS} clips fit side by side. Name fewer.")
    clips, failed = [], []
    for file, name in short_names(map(str, files)).items():
        found = read(Path(file))
        for clip, motion in found:
            label = name if reading.clip is None and len(found) == 1 else f"{name}: {clip}"
            if not isinstance(motion, Exception) and (start or end is not None):
                motion = _excerpt(motion, label, start, end)
            if isinstance(motion, Exception):
                failed.append(row_of(file, clip, motion))
            else:
                clips.append((file, label, motion))
        if len(clips) > MOST_CLIPS:
            raise ValueError(
                f"{file} brings the clips to {len(clips)}, but at most {MOST_CLIPS} fit side by side. "
                "Name fewer files, or choose one clip with --clip."
            )
    return clips, failed


def _excerpt(motion: "Clip", label: str, start: float, end: float | None) -> "Clip | ValueError":
    from dataclasses import replace

    from ..motion import Motion

    try:
        part = motion.excerpt(start, end)
        return replace(part, floor=motion.floor_height) if isinstance(part, Motion) else part  # a leap has no floor
    except ValueError as error:
        return ValueError(f"{label}: {error}")


def _page(shots: Sequence["Shot"], labels: Sequence["Label"], failed: list["Row"], start: float, supports: bool) -> str:
    from ..metrics.report.problems import named_problem
    from ..view.clips import motions_of
    from ..view.performers import supports_of
    from ..view.web.player import pack_panel, player_page

    panels = [
        pack_panel(shot, label, colour=index, supports=supports_of(motions_of(shot)[-1]) if supports else ())
        for index, (shot, label) in enumerate(zip(shots, labels, strict=True))
    ]
    problems = [named_problem(row) for row in failed]
    return player_page(panels, panels[0]["clips"][0]["label"], problems, start)


def _serve(page: str, port: int, as_json: bool) -> None:
    from ..view.web.browser import LOOPBACK, open_browser, page_server

    with page_server(page, port) as server:
        url = f"http://{LOOPBACK}:{server.server_port}"
        announce(url, as_json)
        open_browser(url)
        server.serve_forever()


def _draw(
    shots: Sequence["Shot"], labels: Sequence["Label"], out: Path, height: int, start: float, supports: bool
) -> None:
    from PIL import Image

    from ..native.util.files import replacing
    from ..view import Renderer, contact_sheet, film, save_video
    from ..view.clips import frame_count

    if fps := VIDEO_FPS.get(out.suffix.lower()):
        renderer = Renderer(height * 4 // 3 if len(shots) == 1 else height, height)
        frames = film(shots, fps, labels=labels, renderer=renderer, supports=supports)
        save_video(track(frames, "Drawing", frame_count(shots, fps)), out, fps)
        return
    sheet = contact_sheet(
        shots, labels=labels, renderer=Renderer(height * 3 // 4, height), start=start, supports=supports
    )
    with replacing(out) as draft:
        Image.fromarray(sheet).save(draft)
