"""`surefoot train-scorer`."""

import json
import shlex
import sys
from pathlib import Path
from typing import Annotated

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
    paper: Annotated[bool, typer.Option("--paper", help="The paper's network and settings, on MotionPercept.")] = False,
    width: Annotated[int | None, typer.Option(min=1, metavar="N", help="The network's; 48 by default.")] = None,
    depth: Annotated[int | None, typer.Option(min=1, metavar="N", help="Its levels; 2 by default.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, metavar="N", help="30 by default.")] = None,
    batch: Annotated[int | None, typer.Option(min=1, metavar="PAIRS", help="32 by default.")] = None,
    learning_rate: Annotated[float | None, typer.Option(metavar="RATE", help="0.002 by default.")] = None,
    physical_weight: Annotated[float, typer.Option(min=0, metavar="LAMBDA", help="Of the Pearson loss.")] = 0.3,
    frame_weight: Annotated[float, typer.Option(min=0, metavar="W", help="Of the loss on the error by frame.")] = 1.0,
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

    import torch

    from ..learn.devices import usable_device
    from ..metrics.scorer.data import read_data
    from ..metrics.scorer.network import PAPER
    from ..metrics.scorer.training import Settings, train

    check_output(out, (".pth" if paper else ".safetensors",), [*sources, *(validate or ())])
    torch.set_num_threads(threads or torch.get_num_threads())
    usual = Settings(PAPER, epochs=200, batch=64, learning_rate=4e-5) if paper else Settings()
    settings = replace(usual, **given(epochs=epochs, batch=batch, learning_rate=learning_rate))
    settings = replace(settings, size=replace(usual.size, **given(width=width, depth=depth)), seed=seed)
    settings = replace(settings, physical_weight=physical_weight, frame_weight=frame_weight, mse=mse, mixed=mixed)
    if paper and settings.size != PAPER:
        raise ValueError("--paper fixes the network's size. Leave out --width and --depth.")
    data, validation = read_data(sources), read_data(validate, "mdmval") if validate else None
    words = [Path(word).name if Path(word).is_absolute() else word for word in sys.argv[1:]]  # the file may be shared
    about = {"command": shlex.join(["surefoot", *words]), "note": note}
    for figures in train(data, out, settings, validation, usable_device(device), about):
        line = ", ".join(f"{name} {value:.4g}" for name, value in figures.items() if value is not None)
        typer.echo(json.dumps(figures) if as_json else line, err=not as_json)
    typer.echo(f"Trained on {len(data.examples):,} clips and {len(data.pairs):,} pairs. Wrote {out}.", err=as_json)
