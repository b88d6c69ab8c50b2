"""`surefoot evaluate-scorer`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .flags import AsJson, Device, Seed, Threads
from .train_scorer import Sources

if TYPE_CHECKING:
    from ..metrics.scorer.training.data import Data, Example


class Split(StrEnum):
    mdmtrain = "mdmtrain"
    mdmval = "mdmval"
    flame = "flame"


def evaluate_scorer(
    sources: Sources,
    scorer: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Weights from train-scorer, or a published .pth checkpoint.")
    ] = None,
    real: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Real capture for AE and AVE, in a folder for each class.")
    ] = None,
    split: Annotated[
        Split | None, typer.Option(case_sensitive=False, help="Of a MotionPercept folder; mdmval by default.")
    ] = None,
    by_class: Annotated[bool, typer.Option("--by-class", help="Print every class too, as --json does.")] = False,
    resamples: Annotated[int, typer.Option(min=0, metavar="N", help="For the 95% intervals.")] = 200,
    device: Device = "cpu",
    as_json: AsJson = False,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Test a scorer beside the baselines. DATA may also be one .npy of any model's (better, worse) scores."""
    from ..learn.devices import default_threads, torch_threads, usable_device
    from ..metrics.report import tables
    from ..metrics.scorer.network import load_checkpoint
    from ..metrics.scorer.training.data import read_data
    from ..metrics.scorer.training.evaluation import CLASS, POOLED, baselines, evaluate, evaluation_cells
    from ..metrics.scorer.training.trainer import predict
    from ..metrics.scoring import open_scorer

    if split and not any(map(Path.is_dir, sources)):
        raise ValueError("--split chooses within a MotionPercept folder, but DATA names no folder. Leave it out.")
    if resamples == 1:
        raise ValueError("--resamples is 1, but an interval needs at least 2. Give 0 for no intervals.")
    if len(sources) == 1 and sources[0].suffix.lower() == ".npy":
        for flag, used in {
            "--scorer": scorer,
            "--real": real,
            "--by-class": by_class,
            "--device": device != "cpu",
        }.items():
            if used:
                raise ValueError(f"{flag} does nothing for {sources[0]}, which holds only scores. Leave it out.")
        data, scores = _scored_pairs(sources[0])
    else:
        model = load_checkpoint(scorer) if scorer and scorer.suffix.lower() in (".pth", ".pt") else open_scorer(scorer)
        model, data = model.to(usable_device(device)), read_data(sources, (split or Split.mdmval).value)
        if by_class and len({example.kind for example in data.examples}) < 2:
            raise ValueError("--by-class needs clips of two classes or more, but the data has one. Leave it out.")
        with torch_threads(threads or default_threads()):
            scores = {"Scorer": predict(model, data.examples)}
        scores |= baselines(data, _real_examples(real) if real else ())
    rows = evaluate(scores, data, resamples, seed)
    shown = [row for row in rows if by_class or row["scope"] != CLASS]
    shown.sort(key=lambda row: (row["scope"] != POOLED, row["scope"] == CLASS, row["class"] or ""))
    typer.echo(tables.as_json_lines(rows) if as_json else tables.as_text(evaluation_cells(shown)), nl=False)


def _scored_pairs(path: Path) -> tuple["Data", dict[str, Any]]:
    import numpy as np

    from ..metrics.scorer.training.data import Data, Example
    from ..motion.body.checks import as_array
    from ..motion.io.formats.containers import read_container

    scores = as_array(read_container(path))
    if scores.shape[1:] != (2,) or not len(scores):
        raise ValueError(f"{path} has shape {scores.shape}, but scores of the better and the worse take (pairs, 2).")
    examples = [Example(np.empty(0), group=str(index // 2)) for index in range(scores.size)]
    return Data(examples, [(index, index + 1) for index in range(0, scores.size, 2)]), {path.stem: scores.ravel()}


def _real_examples(folder: str) -> list["Example"]:
    from ..metrics.scorer.training.data import Example
    from ..motion import find_motions, load_all

    files = find_motions(folder)
    return [Example(clip, clip.prompt or file.parent.name, str(file)) for file in files for clip in load_all(file)]
