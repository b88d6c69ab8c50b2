"""`surefoot replay`: record an episode, and show it again."""

from pathlib import Path
from typing import Annotated

import typer

from .flags import AsJson, Port, Seed, announce, say
from .learning import EnvOptions, assignments, ticks
from .outputs import check_output
from .progress import track
from .view import VIDEO_FPS


def replay(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A recording (.npz), or a run or policy with which to make one.")
    ],
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="Write a .gif, an .mp4 or an .npz recording.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Simulate the actions again; fail on any difference.")] = False,
    seconds: Annotated[float, typer.Option(min=0, max=3600, metavar="S", help="A new episode's longest.")] = 20.0,
    seed: Seed = 0,
    env: EnvOptions = None,
    height: Annotated[int, typer.Option(min=64, max=2160, metavar="PIXELS", help="Of the video.")] = 360,
    port: Port = 0,
    as_json: AsJson = False,
) -> None:
    """Play an episode in the browser exactly as it was recorded, or write it as a video or a recording."""
    import itertools

    from .. import learn
    from ..learn.runs.env_factory import storable
    from ..learn.runs.recordings import Recording
    from ..view import LivePage, Renderer, save_video

    check_output(out, (*VIDEO_FPS, ".npz"), [Path(source)])
    if Path(source).suffix.lower() != ".npz":
        recording = Recording.of(learn.load_policy(source), seed, seconds, storable(assignments(env)))
    elif env:
        raise ValueError("--env is for a new episode, but a recording is shown as it was. Name a run.")
    else:
        recording = Recording.load(Path(source))
    duration = len(recording.rewards) * recording.dt
    typer.echo(f"{recording.env_id}: {duration:.1f} s, return {recording.rewards.sum():,.1f}", err=True)
    if check:
        if drift := recording.drift():
            raise ValueError(f"Simulated again, qpos differs by up to {drift:.3g}. Was it recorded by another build?")
        typer.echo("Simulated again, every pose is the same.", err=True)
    if out:
        if fps := VIDEO_FPS.get(out.suffix.lower()):
            frames = map(Renderer(height * 4 // 3, height).draw, recording.figures(fps))
            save_video(track(frames, "Drawing", round(duration * fps) + 1), out, fps)
        else:
            recording.save(out)
        say(as_json, out=out)
    elif check:
        say(as_json, status="ok")
    else:
        with LivePage(recording.env_id, port=port) as page:
            announce(page.url, as_json)
            for figures, _ in zip(itertools.cycle(recording.figures(1 / recording.dt)), ticks(recording.dt)):
                page.show(figures)
