"""`surefoot train-scorer`."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from .flags import AsJson, Device, Seed, Threads
from .learning import given
from .outputs import check_output

Sources = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="Label sets, .ratings files, or a MotionPercept folder.")
]


def train_scorer(
    sources: Sources,
    out: Annotated[Path, typer.Option("-o", "--out", metavar="FILE", help="A .safetensors; with --paper, a .pth.")],
    validate: Annotated[
        list[Path] | None, typer.Option(metavar="DATA", help="Keep the epoch that does best on this; repeatable.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="FILE", help='Begin from this scorer\'s weights, or from the "shipped" ones.')
    ] = None,
    paper: Annotated[bool, typer.Option("--paper", help="The paper's network and settings, on MotionPercept.")] = False,
    width: Annotated[int | None, typer.Option(min=1, metavar="N", help="The network's; 48 by default.")] = None,
    depth: Annotated[int | None, typer.Option(min=1, metavar="N", help="Its levels; 2 by default.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, metavar="N", help="30 by default.")] = None,
    batch: Annotated[int | None, typer.Option(min=1, metavar="PAIRS", help="32 by default.")] = None,
    learning_rate: Annotated[float | None, typer.Option(metavar="RATE", help="0.002 by default.")] = None,
    physical_weight: Annotated[
        float | None, typer.Option(min=0, metavar="LAMBDA", help="Of the Pearson loss; 0.3 by default.")
    ] = None,
    frame_weight: Annotated[
        float | None, typer.Option(min=0, metavar="W", help="Of the loss on the error by frame; 1 by default.")
    ] = None,
    mse: Annotated[bool, typer.Option("--mse", help="Use the squared error in place of Pearson's loss.")] = False,
    mixed: Annotated[bool, typer.Option("--mixed-batches", help="Mix the classes within a batch.")] = False,
    note: Annotated[str, typer.Option(metavar="TEXT", help="For the model card, such as the data's credit.")] = "",
    device: Device = "cpu",
    as_json: AsJson = False,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Train a scorer on physical labels and preferences. Run it again to resume."""
    from dataclasses import replace
    from functools import partial

    from ..learn.devices import default_threads, torch_threads, usable_device
    from ..metrics.scorer import weights_file
    from ..metrics.scorer.module import Scorer
    from ..metrics.scorer.network import PAPER
    from ..metrics.scorer.training.data import files_of, read_data
    from ..metrics.scorer.training.progress import progress_files
    from ..metrics.scorer.training.trainer import Settings, train

    if start is not None and (paper or width or depth):
        raise ValueError("--start fixes the network. Leave out --paper, --width and --depth.")
    begin = None if start is None else weights_file(None if start == "shipped" else start)
    first = None if begin is None else Scorer(begin)
    inputs = [*files_of([*sources, *(validate or ())]), *filter(None, [begin])]
    check_output(out, (".pth" if paper else ".safetensors",), inputs)
    for path in progress_files(out):
        check_output(path, (), inputs)
    weights = given(physical_weight=physical_weight, frame_weight=frame_weight)
    usual = Settings(PAPER, epochs=200, batch=64, learning_rate=4e-5) if paper else Settings()
    usual = replace(usual, size=first.network.size) if first else usual
    settings = replace(usual, **given(epochs=epochs, batch=batch, learning_rate=learning_rate))
    settings = replace(settings, size=replace(usual.size, **given(width=width, depth=depth)), seed=seed)
    settings = replace(settings, **weights, mse=mse, mixed=mixed)
    if paper and settings.size != PAPER:
        raise ValueError("--paper fixes the network's size. Leave out --width and --depth.")
    if mse and physical_weight == 0:
        raise ValueError("--mse chooses the loss that --physical-weight 0 turns off. Leave out one of them.")
    where = usable_device(device)
    data, validation = read_data(sources), read_data(validate, "mdmval") if validate else None
    if frame_weight and not data.has_frame_errors:
        raise ValueError("--frame-weight needs errors by frame, which only a label set has. Leave it out.")
    if (physical_weight or mse) and not data.has_errors:
        raise ValueError(f"{'--mse' if mse else '--physical-weight'} needs physical labels, but the data has none.")
    options = (
        given(start=start and Path(start).name)
        | given(width=width, depth=depth, epochs=epochs, batch=batch, learning_rate=learning_rate)
        | weights
    )
    options |= given(
        paper=paper or None, mse=mse or None, mixed_batches=mixed or None, seed=seed or None, threads=threads
    )
    about = {"command": _command(sources, out, validate or [], options | {"device": device}), "note": note}
    with torch_threads(threads or default_threads()):
        for figures in train(data, out, settings, validation, where, about, partial(typer.echo, err=True), first):
            line = ", ".join(f"{name} {value:.4g}" for name, value in figures.items() if value is not None)
            typer.echo(json.dumps(figures) if as_json else line, err=not as_json)
    typer.echo(f"Trained on {len(data.examples):,} clips and {len(data.pairs):,} pairs. Wrote {out}.", err=as_json)


def _command(sources: list[Path], out: Path, validate: list[Path], options: dict[str, Any]) -> str:
    """For the model card. The weights may be shared, so each file goes by its name alone."""
    words = ["surefoot", "train-scorer", *(path.name or "." for path in sources), "-o", out.name]
    words += [word for path in validate for word in ("--validate", path.name or ".")]
    for name, value in options.items():
        words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return shlex.join(words)
