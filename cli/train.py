"""`surefoot train`: teach a body a task."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from .flags import AsJson, Threads
from .learning import (
    TASK_HELP,
    EnvOptions,
    Motions,
    RigOption,
    assignments,
    given,
    plain_warnings,
    refuse_unused,
    task_options,
    with_flags,
)
from .progress import counted, progress


@plain_warnings()
def train(
    task: Annotated[
        str | None, typer.Argument(metavar="[TASK]", help=f"{TASK_HELP} Or your own, as module:name.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="DIR", help="A run that is there goes on.  [default: runs/TASK]"),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Options in YAML or TOML. The command line overrules them.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(metavar="M", help="In all, over resumptions.  [default: 10]")] = None,
    samples: Annotated[
        float | None, typer.Option(metavar="N", help="Stop after this many in all, such as 8e6.")
    ] = None,
    rig: RigOption = None,
    motion: Motions = None,
    env: EnvOptions = None,
    policy: Annotated[str | None, typer.Option(metavar="KIND", help="mlp or mamba.  [default: mlp]")] = None,
    worlds: Annotated[int | None, typer.Option(metavar="N", help="How many are simulated at once.")] = None,
    overlap: Annotated[bool, typer.Option("--overlap", help="Collect the next rollout during the update.")] = False,
    setting: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="A setting of the trainer, such as epochs=4; may be repeated."
        ),
    ] = None,
    start: Annotated[str | None, typer.Option(metavar="RUN", help="Begin with this policy's weights.")] = None,
    distil_minutes: Annotated[
        float | None, typer.Option(metavar="M", help="For Track: to learn from the search first.  [default: a tenth]")
    ] = None,
    connect: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Use this server's worlds.")] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where the networks run, such as cuda.  [default: cpu]")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="[default: 0]")] = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Train a policy with PPO. After Ctrl-C or a kill, the same command goes on from the last checkpoint."""
    from .. import learn, metrics
    from ..envs import TASKS, RemoteEnv
    from ..learn.ppo.hyperparameters import default_hyperparameters
    from ..learn.runs.env_factory import task_id
    from ..learn.runs.options_file import read_options_file
    from ..learn.runs.run_folder import read_log
    from ..learn.runs.stored_options import shareable, storable, untrusted

    filed: dict[str, Any] = read_options_file(config) if config else {"env": {}, "set": {}}
    if minutes is not None or samples is not None:
        filed |= {"minutes": None, "samples": None}  # they are one end
    chosen = filed | given(task=task, out=out, start=start, distil_minutes=distil_minutes, device=device)
    chosen |= given(minutes=minutes, samples=samples, seed=seed, threads=threads)
    env_id, envs = task_id(chosen.get("task") or _task_of(chosen.get("out"))), None
    folder = Path(chosen.get("out") or Path("runs", re.sub(r".*[/:]|-v\d+$", "", env_id).lower()))
    options = filed["env"] | task_options(rig, motion, env)
    settings = filed["set"] | with_flags(
        assignments(setting), policy=policy and policy.lower(), worlds=worlds, overlap=overlap or None
    )
    default_hyperparameters(env_id, settings)  # so that none is taken for another argument
    start, distil_minutes = chosen.get("start"), chosen.get("distil_minutes")
    distils = env_id == TASKS["Track"].id and not connect
    if start or not distils:
        refuse_unused("is only for the task Track, without --connect or --start", distil_minutes=distil_minutes)
    first = learn.load_policy(start) if start else None
    with ExitStack() as stack:
        if connect:
            envs = stack.enter_context(closing(RemoteEnv(connect)))
            wanted, served = shareable(storable(options)), shareable(envs.env_kwargs)
            if envs.env_id != env_id or any(served.get(name) != own for name, own in wanted.items()):
                raise ValueError(f"The server has {envs.env_id} with {served}, not {env_id} with {wanted}.")
            options = untrusted(served) | options
        stack.enter_context(_resumable(folder))
        typer.echo(f"Training in {folder}." + " The clips are read first." * ("motion" in options), err=True)
        show = stack.enter_context(progress("Starting"))
        arguments: dict[str, Any] = {name: chosen.get(name) for name in ("minutes", "samples", "seed", "threads")}
        arguments["device"] = chosen.get("device", "cpu")
        arguments |= {"options": options, "start": first, "on_update": lambda row, share: show(share, _describe(row))}
        if distils:
            metrics.train_tracker(
                folder, distil_minutes=distil_minutes, track=partial(counted, show), **arguments, **settings
            )
        else:
            learn.train(env_id, folder, envs=envs, **arguments, **settings)
    last = (read_log(folder.expanduser()) or [{}])[-1]
    if last:
        typer.echo(_describe(last), err=True)
    figures = {name: value if math.isfinite(value) else None for name, value in last.items()}
    typer.echo(json.dumps({"run": str(folder), **figures}) if as_json else folder)


def _task_of(run: Path | str | None) -> str:
    from ..learn.runs.settings_file import SETTINGS, read_settings

    if not (run and (folder := Path(run).expanduser()).joinpath(SETTINGS).is_file()):
        raise typer.BadParameter(
            "name one, here or in --config, unless -o names a run that goes on.", param_hint="TASK"
        )
    return read_settings(folder)["env_id"]


def _describe(row: dict[str, float]) -> str:
    text = f"{row['seconds'] / 60:.1f} min, {row['samples']:,.0f} samples ({row['samples_per_second']:,.0f}/s)"
    if math.isfinite(row["return"]):
        text += f", return {row['return']:,.1f}, {row['length']:.0f} steps, {row['survival']:.0%} survive"
    return text


@contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo(f"Stopped. The same command goes on with {folder}.", err=True)
        raise
