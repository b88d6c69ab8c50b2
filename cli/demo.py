"""`surefoot demo`: both jobs, on built-in data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import jobs
from .flags import AsJson, Force, Seed, Threads
from .outputs import check_output

if TYPE_CHECKING:
    from ..learn import Policy
    from ..motion import Motion

POLICY, WORLDS, STEPS = "walk-humanoid", 256, 200
FILM_SECONDS, FILM_FPS = 5.0, 25
PAGE, FILM, WALKS = "report.html", "walker.gif", ("walk.npz", "sliding.npz")
SLIDE = 0.5  # m/s


def demo(
    out: Annotated[Path, typer.Option("-o", "--out", metavar="FOLDER", help="Where to write.")] = Path("surefoot-demo"),
    force: Force = False,
    as_json: AsJson = False,
    effort: jobs.Effort = jobs.EffortName.normal,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Run a trained walker, score a good and a bad walk, and write a report page."""
    from ..learn import load_policy
    from ..metrics.report import tables
    from ..metrics.report.page import Section, write_report

    for name in (PAGE, FILM, *WALKS):
        check_output(out / name, (), [], replace=force)
    page = out / PAGE
    typer.echo(f"Running {WORLDS} trained humanoids...", err=True)
    policy = load_policy(POLICY)
    rate, task = _steps_a_second(policy, seed, threads), policy.env_id
    speed = f"{WORLDS} environments of {task} took {rate:,.0f} steps a second on this machine."
    typer.echo(tables.as_json_lines([{"task": task, "steps_per_second": rate}]) if as_json else speed + "\n", nl=False)
    typer.echo("Simulating a walk, and a copy that slides sideways...", err=True)
    walks = _scored_walks(out, effort, seed, threads)
    rows = [row for row, _, _ in walks]
    typer.echo(tables.as_json_lines(rows) if as_json else tables.as_text(tables.score_cells(rows)), nl=False)
    learned = f"This walker learned on a CPU in {policy.training['seconds'] / 60:.0f} minutes."
    sections = [
        Section("Teaching bodies to move", f"{speed} {learned}", _film(policy, out, seed)),
        Section(
            "Telling how physical a motion is",
            f"Below are the built-in walk and a copy that slides sideways at {SLIDE} m/s. A simulated body performs "
            "each as nearly as physics allows, and the distance that remains is the clip's physical error. The score "
            "is a network's estimate, which needs no simulation.",
        ),
    ]
    write_report(page, rows, walks, "Surefoot", sections)
    typer.echo(f"Open {page} in a browser.", err=as_json)


def _steps_a_second(policy: "Policy", seed: int, threads: int | None) -> float:
    """Of the environments alone."""
    import time
    from contextlib import closing

    from ..learn.devices import torch_threads

    with closing(policy.make_envs(WORLDS, threads)) as envs, torch_threads(1):
        observations, seconds = envs.reset(seed=seed)[0], 0.0
        for _ in range(STEPS):
            actions, start = policy.predict(observations)[0], time.perf_counter()
            observations = envs.step(actions)[0]
            seconds += time.perf_counter() - start
    return WORLDS * STEPS / seconds


def _film(policy: "Policy", out: Path, seed: int) -> str:
    """Write a GIF of one episode, and give it as a data URL."""
    import base64

    from ..learn.runs.recordings import Recording
    from ..view import Renderer, save_video

    episode = Recording.of(policy, seed, FILM_SECONDS, {"forward": 1.2, "sideways": 0, "turn": 0})
    save_video(map(Renderer(400, 300).draw, episode.figures(FILM_FPS)), out / FILM, FILM_FPS)
    return f"data:image/gif;base64,{base64.b64encode((out / FILM).read_bytes()).decode()}"


def _scored_walks(
    out: Path, effort: jobs.EffortName, seed: int, threads: int | None
) -> list[tuple[dict[str, Any], "Motion", "Motion | None"]]:
    """Each walk's row, clip and corrected clip. The clips are saved, to try the other commands on."""
    import numpy as np

    from ..metrics.faults import sliding
    from ..metrics.scoring import row_of, score
    from ..motion.builtin import builtin_walk

    walk = builtin_walk(2)
    clips = dict(zip(WALKS, (walk, sliding(walk, SLIDE, np.random.default_rng(seed))), strict=True))
    results = score(list(clips.values()), True, effort.value, seed, threads=threads)
    for name, clip in clips.items():
        clip.save(out / name)
    return [
        (row_of(name, clip.name, result), clip, result.correction and result.correction.motion)
        for (name, clip), result in zip(clips.items(), results, strict=True)
    ]
