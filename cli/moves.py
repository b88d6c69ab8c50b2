"""`surefoot moves`: clips in, a ragdoll's controllers out."""

import contextlib
import json
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .flags import AsJson, Force, Port, Seed, Solver, Threads
from .outputs import check_output, write_text
from .progress import progress
from .reading import Reading, move_reading_options

if TYPE_CHECKING:
    from ..learn.moves.background import BackgroundTraining
    from ..motion import Motion

Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[NAME=FILE[#CLIP][@START:END]]...",
        help="A motion file, one of its clips, and a part of that in seconds.  [default: walk, attack1, block, roll]",
    ),
]
OUT = Path("player_moves.json")
COLUMNS = {"reward": ".3f", "untrained_reward": ".3f", "pose_error_deg": ".1f", "bounce_m": ".3f"}
COLUMNS |= {"clip_bounce_m": ".3f", "assist_share": ".0%", "fell": "", "seconds": ".1f"}


@move_reading_options
def moves(
    sources: Sources = None,
    out: Annotated[Path | None, typer.Option("-o", "--out", help=f"The JSON file to write.  [default: {OUT}]")] = None,
    assist: Annotated[bool, typer.Option(help="Hold the pelvis at the clip's height, by a residual force.")] = True,
    controller: Annotated[
        str | None, typer.Option(help="simple or balance.  [default: simple with the assist, else balance]")
    ] = None,
    solver: Solver = "xpbd",
    generations: Annotated[int | None, typer.Option(help="Of the search.", show_default=False)] = None,
    bake: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="Also save each simulated move beside it: glb, bvh or npz.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Show the training in a browser, until Ctrl-C.")] = False,
    port: Port = 0,
    page: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Train nothing, and write one offline page that does.")
    ] = None,
    player: Annotated[
        Path | None, typer.Option(metavar="FILE.js", help="Train nothing, and write the JavaScript player of moves.")
    ] = None,
    seed: Seed = 0,
    threads: Threads = None,
    force: Force = False,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Teach a game's ragdoll to perform clips physically."""
    from ..learn.moves import builtin_clips, save_moves
    from ..learn.moves.background import BackgroundTraining

    if port and not watch:
        raise ValueError("--port is for the page of --watch. Add that, or leave it out.")
    if reading.options and not sources:
        raise ValueError("the reading options are for motion files, and the built-in clips are none. Name a file.")
    if (page or player) and (watch or bake or threads or as_json):
        raise ValueError("--page and --player train nothing here. Leave out --watch, --bake, --threads and --json.")
    if player and not page and (sources or out):
        raise ValueError("--player writes a script that plays any moves file, so it takes no clips and no -o.")
    clips, inputs = _read(sources, reading.options) if sources else (builtin_clips(), [])
    reading.check(inputs)
    named, out = out, out or OUT
    search = {"assist": assist, "controller": controller, "solver": solver, "generations": generations, "seed": seed}
    if page or player:
        return _write_for_the_web(page, player, clips, out.name, search, [*inputs, *reading.files])
    if out.suffix.lower() in (".asf", ".bin"):  # a skeleton or a buffer that a reader finds beside its file
        inputs += [file.with_name(out.name) for file in inputs]
    baked = _baked_paths(out, list(clips), bake)
    for path in (out, *baked.values()):
        check_output(path, (), [*inputs, *reading.files], replace=force or path == named)
    with contextlib.ExitStack() as stack:
        training = BackgroundTraining(clips, threads, **search)
        advance = _open_page(stack, training, out.name, port) if watch else None
        _follow(stack.enter_context(training), advance)
        save_moves(training.moves, out)
        for name, path in baked.items():
            training.moves[name].bake().save(path)
        _print([training.report(name) for name in clips], as_json)
        typer.echo(f"Wrote {', '.join(map(str, [out, *baked.values()]))}.", err=True)
        with contextlib.suppress(KeyboardInterrupt):
            while advance:
                advance()


def _read(sources: list[str], options: dict[str, Any]) -> tuple[dict[str, "Motion"], list[Path]]:
    from ..motion import load

    clips, paths = {}, []
    for source in sources:
        name, _, file = ("", "", source) if "=" not in source or Path(source).exists() else source.partition("=")
        clip = part = None
        if not Path(file).exists() and (part := re.search(r"@(\d*\.?\d+)?:(\d*\.?\d+)?$", file)):
            file = file[: part.start()]
        if not Path(file).exists() and "#" in file:
            file, _, clip = file.rpartition("#")
        paths.append(Path(file).expanduser())  # a shell leaves the ~ of NAME=~/FILE alone
        name = name or clip or paths[-1].name.partition(".")[0]
        if name in clips:
            raise ValueError(f"two moves are named {name!r}. Give each its own name, as in NAME=FILE.")
        clips[name] = load(paths[-1], clip=clip, **options)
        if part:
            clips[name] = clips[name].excerpt(float(part[1] or 0), float(part[2]) if part[2] else None)
        for note in clips[name].notes:
            typer.echo(f"{name}: {note}", err=True)
    return clips, paths


def _write_for_the_web(
    page: Path | None,
    player: Path | None,
    clips: dict[str, "Motion"],
    download: str,
    search: dict[str, Any],
    inputs: list[Any],
) -> None:
    from ..learn.moves.web.packing import player_script, trainer_page

    check_output(page, (".html", ".htm"), inputs)
    check_output(player, (".js", ".mjs"), inputs)
    if page:
        write_text(page, trainer_page(clips, download, **search))
        typer.echo(f"Wrote {page}. Open it in a browser, and press Train.", err=True)
    if player:
        write_text(player, player_script())
        typer.echo(f"Wrote {player}.", err=True)


def _baked_paths(out: Path, names: list[str], bake: str | None) -> dict[str, Path]:
    from ..motion.export import WRITERS

    if bake is None:
        return {}
    if (suffix := "." + bake.lower().lstrip(".")) not in WRITERS:
        raise ValueError(f"--bake is {bake!r}, but must be one of {', '.join(each[1:] for each in WRITERS)}.")
    paths = {name: out.with_name("_".join([out.stem, *re.findall(r"[\w-]+", name)]) + suffix) for name in names}
    if len(set(paths.values()) - {out}) < len(paths):
        raise ValueError("two of the baked files would have one name. Name the moves with letters and digits.")
    return paths


def _open_page(
    stack: contextlib.ExitStack, training: "BackgroundTraining", filename: str, port: int
) -> Callable[[], None]:
    """Returns the function that shows the next frame, and takes a frame's time over it."""
    from ..learn.moves.page import TrainingPage
    from ..learn.moves.reference import FPS
    from ..view import LivePage

    page = stack.enter_context(LivePage("Surefoot moves", port=port))
    typer.echo(f"Watch at {page.url}, until Ctrl-C.", err=True)
    scene = TrainingPage(page, training, filename)

    def advance() -> None:
        due = time.perf_counter() + 1 / FPS
        scene.advance()
        time.sleep(max(due - time.perf_counter(), 0.005))

    return advance


def _follow(training: "BackgroundTraining", advance: Callable[[], None] | None) -> None:
    searches = training.searches.values()
    total = sum(search.settings.generations for search in searches)
    with progress("Training") as show:
        while not training.wait(0 if advance else 0.1):
            done = sum(search.generation for search in searches)
            show(done / max(total, 1), f"Training: {done:,} of {total:,} generations")
            if advance:
                advance()


def _print(rows: list[dict[str, Any]], as_json: bool) -> None:
    width = max(len(name) for name in ["move", *(row["move"] for row in rows)])
    lines = [["move".ljust(width), *(name.rjust(6) for name in COLUMNS)]]
    for row in rows:
        cells = (format(row[name], style).rjust(max(len(name), 6)) for name, style in COLUMNS.items())
        lines.append([row["move"].ljust(width), *cells])
    print(*(map(json.dumps, rows) if as_json else map("  ".join, lines)), sep="\n", flush=True)
