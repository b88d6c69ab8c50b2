"""`surefoot demo`: both jobs, on built-in data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import jobs

if TYPE_CHECKING:
    from ..motion import Motion

TASK, WORLDS, STEPS = "surefoot/Stand-v0", 256, 200
FILM_STEPS = 45
SLIDE = 0.5  # m/s


def demo(
    out: Annotated[Path, typer.Option("-o", "--out", metavar="FOLDER", help="Where to write.")] = Path("surefoot-demo"),
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines.")] = False,
    effort: jobs.Effort = jobs.EffortName.normal,
    seed: jobs.Seed = 0,
    threads: jobs.Threads = None,
) -> None:
    """Step a batch of environments, score a good and a bad walk, and write a report page."""
    from ..metrics import tables
    from ..metrics.report import Section, write_report
    from ..metrics.scoring import worst_first

    page = out / "report.html"
    jobs.check_output(page, (), [])
    typer.echo(f"Stepping {WORLDS} humanoids...", err=True)
    rate = _steps_a_second(seed, threads)
    speed = f"{WORLDS} environments of {TASK} took {rate:,.0f} steps a second on this machine, with random actions."
    typer.echo(tables.as_json_lines([{"task": TASK, "steps_per_second": rate}]) if as_json else speed + "\n", nl=False)
    typer.echo("Simulating a walk, and a copy that slides sideways...", err=True)
    walks = _scored_walks(out, effort, seed, threads)
    rows = [row for row, _, _ in walks]
    typer.echo(tables.as_json_lines(rows) if as_json else tables.as_text(tables.score_cells(rows)), nl=False)
    sections = [
        Section("Teaching bodies to move", f"{speed} Here is one of them, untrained.", _film(out, seed)),
        Section(
            "Telling how physical a motion is",
            f"Below are the built-in walk and a copy that slides sideways at {SLIDE} m/s. A simulated body performs "
            "each as nearly as physics allows, and the distance that remains is the clip's physical error.",
        ),
    ]
    write_report(page, rows, [walks[index] for index in worst_first(rows)], "Surefoot", sections)
    typer.echo(f"Open {page} in a browser.", err=as_json)


def _steps_a_second(seed: int, threads: int | None) -> float:
    import time

    import gymnasium
    import numpy as np

    from .. import envs as _  # noqa: F401  (registers the tasks)

    envs = gymnasium.make_vec(TASK, num_envs=WORLDS, threads=threads)
    envs.reset(seed=seed)
    actions = np.random.default_rng(seed).uniform(-1, 1, (STEPS, *(envs.action_space.shape or ()))).astype(np.float32)
    start = time.perf_counter()
    for action in actions:
        envs.step(action)
    seconds = time.perf_counter() - start
    envs.close()
    return WORLDS * STEPS / seconds


def _film(out: Path, seed: int) -> str:
    """Write a GIF of one environment, and give it as a data URL."""
    import base64

    import gymnasium

    from ..view import save_video

    frames: list[Any] = []
    with gymnasium.make(TASK, render_mode="rgb_array") as env:
        env.reset(seed=seed)
        env.action_space.seed(seed)
        for _ in range(FILM_STEPS):
            frames.append(env.render())
            if any(env.step(env.action_space.sample())[2:4]):
                env.reset()
        save_video(frames, out / "environment.gif", env.metadata["render_fps"])
    return f"data:image/gif;base64,{base64.b64encode((out / 'environment.gif').read_bytes()).decode()}"


def _scored_walks(
    out: Path, effort: jobs.EffortName, seed: int, threads: int | None
) -> list[tuple[dict[str, Any], "Motion", "Motion | None"]]:
    """Each walk's row, clip and performance. The clips are saved, to try the other commands on."""
    import numpy as np

    from ..metrics.faults import sliding
    from ..metrics.scoring import row_of, score
    from ..motion.builtin import builtin_walk

    walk = builtin_walk(2)
    clips = {"walk.npz": walk, "sliding.npz": sliding(walk, SLIDE, np.random.default_rng(seed))}
    results = score(list(clips.values()), True, effort.value, seed, threads=threads)
    for name, clip in clips.items():
        clip.save(out / name)
    return [
        (row_of(name, clip.name, result), clip, result.correction and result.correction.motion)
        for (name, clip), result in zip(clips.items(), results, strict=True)
    ]
