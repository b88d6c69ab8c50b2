"""`surefoot view`: look at motions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .flags import AsJson, Port, announce, say
from .jobs import report_assumptions
from .outputs import check_output
from .progress import track
from .reading import Reading, reading_options

if TYPE_CHECKING:
    from ..motion import Motion
    from ..view.clips import Shot

MOST_CLIPS = 64
HEIGHT = 360
SUFFIXES = (".gif", ".mp4", ".png", ".html")
VIDEO_FPS = {".gif": 25, ".mp4": 30}  # a GIF's frames last whole hundredths of a second


@reading_options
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
    port: Port = 0,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Play motions side by side in the browser, or write a video, a contact sheet or an offline page."""
    from ..metrics.report.assumptions import assumptions
    from ..motion import find_motions

    if port and out:
        raise ValueError("--port is for the served page, and with -o nothing is served. Leave one of them out.")
    if height and (out is None or out.suffix.lower() == ".html"):
        raise ValueError("--height is for a .gif, .mp4 or .png, and a page fits its window. Leave it out.")
    files = find_motions(paths)
    check_output(out, SUFFIXES, [*files, *reading.files])
    labels, motions = _read(files, reading.clip, reading.options)
    reading.check(files)
    report_assumptions(assumptions((label, motion.notes) for label, motion in zip(labels, motions, strict=True)))
    if start or end is not None:
        motions = [_excerpt(motion, label, start, end) for motion, label in zip(motions, labels, strict=True)]
    shots: list[Shot] = [motions] if overlay else [*motions]
    if overlay and len(labels) > 1:
        labels = [f"{labels[0]} (ghosts: {', '.join(labels[1:])})"]
    if out is None:
        _serve(_page(shots, labels), port, as_json)
    else:
        _write(shots, labels, out, height or HEIGHT)
        say(as_json, out=out)


def _read(files: list[Path], clip: str | None, options: dict[str, Any]) -> tuple[list[str], list["Motion"]]:
    """Every clip, labelled with as much of its file's path as tells it from the others."""
    from ..metrics.report.tables import short_names
    from ..motion import load, load_all

    if len(files) > MOST_CLIPS:
        raise ValueError(f"these are {len(files)} files, but at most {MOST_CLIPS} clips fit side by side. Name fewer.")
    names, labels, motions = short_names(map(str, files)), [], []
    for file in files:
        clips = load_all(file, **options) if clip is None else [load(file, clip=clip, **options)]
        name = names[str(file)]
        labels += [name if clip is None and len(clips) == 1 else f"{name}: {motion.name}" for motion in clips]
        motions += clips
        if len(motions) > MOST_CLIPS:
            raise ValueError(
                f"{file} brings the clips to {len(motions)}, but at most {MOST_CLIPS} fit side by side. "
                "Name fewer files, or choose one clip with --clip."
            )
    return labels, motions


def _excerpt(motion: "Motion", label: str, start: float, end: float | None) -> "Motion":
    from dataclasses import replace

    try:
        return replace(motion.excerpt(start, end), floor=motion.floor_height)  # a leap alone would have no floor
    except ValueError as error:
        raise ValueError(f"{label}: {error}") from error


def _page(shots: list["Shot"], labels: list[str]) -> str:
    from ..view.web.player import pack_panel, player_page

    return player_page([pack_panel(shot, label) for shot, label in zip(shots, labels, strict=True)], labels[0])


def _serve(page: str, port: int, as_json: bool) -> None:
    from ..view.web.browser import LOOPBACK, open_browser, page_server

    with page_server(page, port) as server:
        url = f"http://{LOOPBACK}:{server.server_port}"
        announce(url, as_json)
        open_browser(url)
        server.serve_forever()


def _write(shots: list["Shot"], labels: list[str], out: Path, height: int) -> None:
    from PIL import Image

    from ..native.util.files import replacing
    from ..view import Renderer, contact_sheet, film, save_video
    from ..view.clips import frame_count

    suffix = out.suffix.lower()
    if fps := VIDEO_FPS.get(suffix):
        renderer = Renderer(height * 4 // 3 if len(shots) == 1 else height, height)
        frames = film(shots, fps, labels=labels, renderer=renderer)
        save_video(track(frames, "Drawing", frame_count(shots, fps)), out, fps)
        return
    with replacing(out) as draft:
        if suffix == ".png":
            Image.fromarray(contact_sheet(shots, labels=labels, renderer=Renderer(height * 3 // 4, height))).save(draft)
        else:
            draft.write_text(_page(shots, labels), "utf-8", errors="replace")
