"""`surefoot replay`: record an episode, and show it again."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .flags import AsJson, announce, say
from .learning import EnvOptions, assignments, files_read, plain_warnings, refuse_unused, ticks
from .outputs import check_output
from .progress import track
from .view import VIDEO_FPS

if TYPE_CHECKING:
    from ..learn.runs.recordings import Recording

SECONDS, HEIGHT = 20.0, 360
OUTPUTS = (*VIDEO_FPS, ".npz")


@plain_warnings()
def replay(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A recording (.npz), or a run or policy with which to make one.")
    ],
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="Write a .gif, an .mp4 or an .npz recording.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Simulate the actions again; fail on any difference.")] = False,
    seconds: Annotated[
        float | None, typer.Option(min=0, max=3600, metavar="S", help="A new episode's longest.  [default: 20]")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="A new episode's.  [default: 0]")] = None,
    env: EnvOptions = None,
    height: Annotated[
        int | None, typer.Option(min=64, max=2160, metavar="PIXELS", help="Of the video.  [default: 360]")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Of the page.  [default: a free one]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Play an episode in the browser exactly as it was recorded, or write it as a video or a recording."""
    import itertools

    from ..learn.runs.inputs import input_files
    from ..learn.runs.recordings import Recording
    from ..view import LivePage, Renderer, save_video

    if not (out and out.suffix.lower() in VIDEO_FPS):
        refuse_unused("is for a video", height=height)
    if out or check:
        refuse_unused("is for the live page, which -o and --check do not open", port=port)
    if Path(source).suffix.lower() == ".npz":
        refuse_unused("is for a new episode, not for a recording", env=env or None, seed=seed, seconds=seconds)
        recording = Recording.load(Path(source))
        check_output(out, OUTPUTS, [Path(source), *input_files(recording.env_kwargs)])
    else:
        recording = _record(source, out, seed or 0, SECONDS if seconds is None else seconds, assignments(env))
    duration = len(recording.rewards) * recording.dt
    typer.echo(f"{recording.env_id}: {duration:.1f} s, return {recording.rewards.sum():,.1f}", err=True)
    if check:
        if drift := recording.drift():
            raise ValueError(f"Simulated again, qpos differs by up to {drift:.3g}. Was it recorded by another build?")
        typer.echo("Simulated again, every pose is the same.", err=True)
    if out:
        if fps := VIDEO_FPS.get(out.suffix.lower()):
            height = height or HEIGHT
            frames = map(Renderer(height * 4 // 3, height).draw, recording.figures(fps))
            save_video(track(frames, "Drawing", round(duration * fps) + 1), out, fps)
        else:
            recording.save(out)
        say(as_json, out=out)
    elif check:
        say(as_json, status="ok")
    else:
        with LivePage(recording.env_id, port=port or 0) as page:
            announce(page.url, as_json)
            for figures, _ in zip(itertools.cycle(recording.figures(1 / recording.dt)), ticks(recording.dt)):
                page.show(figures)


def _record(source: str, out: Path | None, seed: int, seconds: float, options: dict[str, Any]) -> "Recording":
    from ..learn import load_policy
    from ..learn.devices import torch_threads
    from ..learn.runs.inputs import input_files
    from ..learn.runs.recordings import Recording
    from ..learn.runs.stored_options import storable

    policy, options = load_policy(source), storable(options)
    check_output(out, OUTPUTS, files_read(source, policy.env_kwargs) + input_files(options))
    with torch_threads(1):
        return Recording.of(policy, seed, seconds, options)
