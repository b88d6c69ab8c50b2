"""Training a scorer: L = Bradley-Terry on pairs + lambda x Pearson on physical labels (+ the error by frame)."""

import copy
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....native.util.arguments import LARGEST, real_number, whole_number
from ..assessment import on_scale
from ..features import CHANNELS
from ..module import SMALL, Scorer
from ..network import Network, Size, save_checkpoint
from .batches import as_clips, draw_batches
from .data import Data, Example
from .losses import LOG_OFFSET_MM, bradley_terry, error_loss, pearson_loss, share_loss
from .progress import Progress, features_begun_with
from .statistics import agreement

LOGIT_SCALE = 8.0  # the logit of a preference, for each factor of e between two clips' millimetres
PENALTY_WEIGHT = 0.4  # the cost of a penalty. Without it, pairs raise the penalty of every fault that can be told apart
SCORE_MEAN, SCORE_SPREAD = 85.0, 15.0  # the scores that the MSE asks for
Model = Scorer | Network  # a bare network reads MotionPercept's rotations


@dataclass(frozen=True)
class Settings:
    size: Size = SMALL
    epochs: int = 30
    batch: int = 32  # pairs
    learning_rate: float = 2e-3
    physical_weight: float = 0.3  # lambda
    frame_weight: float = 1.0
    mse: bool = False
    mixed: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        whole_number("epochs", self.epochs, 1)
        whole_number("batch", self.batch, 1)
        whole_number("seed", self.seed, 0, 2**64 - 1)
        real_number("learning_rate", self.learning_rate, 1e-12, LARGEST)
        real_number("physical_weight", self.physical_weight, 0, LARGEST)
        real_number("frame_weight", self.frame_weight, 0, LARGEST)


def train(
    data: Data,
    out: Path,
    settings: Settings,
    validation: Data | None = None,
    device: torch.device | str = "cpu",
    about: dict[str, Any] | None = None,
    notify: Callable[[str], None] = warnings.warn,
    start: Scorer | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield each epoch's figures, and then write `out`: the epoch that was best on `validation`, or else the last.

    Each epoch is kept beside `out` until then, and the same call goes on from it with the same result.
    `about` goes into the model card, and `notify` is told of a damaged progress file. Training begins from the
    weights of `start`, whose size the settings must have.
    """
    _check(data, validation, settings)
    if settings.size.reach and (begun := features_begun_with(out)) in CHANNELS:
        settings = replace(settings, size=replace(settings.size, channels=CHANNELS[begun]))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        model = (Scorer if settings.size.reach else Network)(settings.size).to(device)
    inputs, card = asdict(settings), dict(about or {})
    if start:
        model.load_state_dict(start.state_dict())
        inputs["start"], card["start"] = start.version, {"version": start.version} | start.card
    if isinstance(model, Scorer):
        optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    else:
        optimiser = torch.optim.Adam(model.parameters(), weight_decay=1e-4)
    progress = Progress(out, model.features if isinstance(model, Scorer) else 1, inputs, data, validation)
    state = progress.load(notify)
    if state["epoch"]:
        model.load_state_dict(state["model"])
        optimiser.load_state_dict(state["optimiser"])

    for epoch in range(state["epoch"], settings.epochs):
        figures: dict[str, Any] = {"epoch": epoch + 1, "loss": _epoch(model, optimiser, data, settings, epoch)}
        merit = float(epoch)
        if validation:
            merit, found = _validate(model, validation, settings)
            figures |= found
        if state["best"] is None or merit >= state["best"]["merit"]:
            state["best"] = {"merit": merit, "figures": figures, "model": copy.deepcopy(model.state_dict())}
        state |= {"epoch": epoch + 1, "model": model.state_dict(), "optimiser": optimiser.state_dict()}
        progress.save(state)
        yield figures

    model.load_state_dict(state["best"]["model"])
    card |= {"data": data.sources, "validation": validation and validation.sources}
    card |= {"settings": asdict(settings), "kept": state["best"]["figures"]}
    if isinstance(model, Scorer):
        model.card = card | {"predicts_error": data.has_frame_errors and settings.frame_weight > 0}
        model.save(out)
    else:
        save_checkpoint(model, out, card)
    progress.remove()


@torch.no_grad()
def predict(model: Model, examples: Sequence[Example]) -> np.ndarray:
    """Each example's score."""
    device, scores = next(model.parameters()).device, []
    for first in range(0, len(examples), 16):
        some = examples[first : first + 16]
        if isinstance(model, Scorer):
            clips = as_clips(model, some, device)
            scores.append(model.assess_bands(clips.bands, clips.floors).score)
        else:
            scores.append(model(_rotations(some, device))[:, 0])
    return torch.cat(scores).cpu().double().numpy()


@torch.no_grad()
def _validate(model: Model, data: Data, settings: Settings) -> tuple[float, dict[str, Any]]:
    """A number that is higher for a better model, and the figures behind it."""
    if not _has_statistics(data, settings):
        no_pairs, no_labels = np.empty((0, 2), int), np.full(len(data.examples), np.nan)
        loss = _loss(model, data.examples, no_pairs, no_labels, settings, None).item()
        return -loss, {"validation_loss": loss}
    scores = predict(model, data.examples)
    figures = agreement(scores, data.errors, scores[np.array(data.pairs, int)])
    physical = ("plcc", "srocc") if settings.physical_weight or settings.frame_weight else ()
    return sum(figures[name] or 0.0 for name in ("accuracy", *physical)), figures


def _has_statistics(data: Data, settings: Settings) -> bool:
    """Accuracy needs a pair, and a correlation three labels."""
    return bool(data.pairs or (len(data.examples) > 2 and (settings.physical_weight or settings.frame_weight)))


def _epoch(model: Model, optimiser: torch.optim.Optimizer, data: Data, settings: Settings, epoch: int) -> float:
    rng = np.random.default_rng([settings.seed, epoch])
    batches, losses = draw_batches(data, settings.batch, settings.mixed, rng), []
    errors = data.errors
    known = errors[np.isfinite(errors)]
    labels = (known.mean() - errors) / (known.std() or 1.0) if len(known) else errors
    for step, pairs in enumerate(batches):
        done = (epoch + (step + 0.5) / len(batches)) / settings.epochs
        share = min(done / 0.03, 1 - done) if isinstance(model, Scorer) else 0.995**epoch
        optimiser.param_groups[0]["lr"] = share * settings.learning_rate
        members, places = np.unique(pairs, return_inverse=True)
        examples = [data.examples[index] for index in members]
        loss = _loss(model, examples, places.reshape(-1, 2), labels[members], settings, rng)
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise ValueError(f"training diverged in epoch {epoch + 1}. Lower the learning rate.")
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0 if isinstance(model, Scorer) else math.inf)
        optimiser.step()
    return float(np.mean(losses))


def _loss(
    model: Model,
    examples: list[Example],
    pairs: np.ndarray,
    labels: np.ndarray,
    settings: Settings,
    rng: np.random.Generator | None,
) -> Tensor:
    device, loss = next(model.parameters()).device, 0.0
    if isinstance(model, Scorer):
        clips = as_clips(model, examples, device, rng)
        result = model.assess_bands(clips.bands, clips.floors)
        cost, penalty, measured = result.cost_mm, result.penalty_mm, clips.errors_mm[:, 0].isfinite()
        if settings.frame_weight and measured.any():
            frames = result.errors_mm[measured], clips.errors_mm[measured], result.valid[measured]
            loss = settings.frame_weight * error_loss(*frames)
            if result.joint_errors_mm is not None and (shared := clips.joint_errors_mm[:, 0, 0].isfinite()).any():
                joints = result.joint_errors_mm[shared], clips.joint_errors_mm[shared], result.valid[shared]
                loss = loss + settings.frame_weight * share_loss(*joints)
            cost = (cost - penalty).detach() + penalty  # a preference may move the penalty, but not bend the error
            loss = (
                loss + PENALTY_WEIGHT * (penalty / (result.error_mm.detach() + LOG_OFFSET_MM))[measured].log1p().mean()
            )
        logits = -LOGIT_SCALE * (cost + LOG_OFFSET_MM).log()
        scores = (on_scale(result.error_mm + penalty) - SCORE_MEAN) / SCORE_SPREAD  # of what is learned
    else:
        logits = scores = model(_rotations(examples, device))[:, 0]
    better, worse = torch.from_numpy(pairs[pairs[:, 0] != pairs[:, 1]].T).to(device)
    loss = loss + bradley_terry(logits[better], logits[worse])
    targets = torch.from_numpy(labels).float().to(device)
    if (known := targets.isfinite()).any():
        physical = functional.mse_loss if settings.mse else pearson_loss
        loss = loss + settings.physical_weight * physical(scores[known], targets[known])
    return loss


def _rotations(examples: Sequence[Example], device: torch.device) -> Tensor:
    arrays = [example.source for example in examples if isinstance(example.source, np.ndarray)]
    if len(arrays) < len(examples):
        raise ValueError("the paper's network reads SMPL rotations, which only a MotionPercept folder has.")
    return torch.from_numpy(np.stack(arrays)).to(device)


def _check(data: Data, validation: Data | None, settings: Settings) -> None:
    if not (data.pairs or settings.physical_weight or settings.frame_weight):
        raise ValueError("there is nothing to learn from: the data has no pairs, and the physical losses are off.")
    if validation and not (_has_statistics(validation, settings) or settings.frame_weight):
        raise ValueError("the validation data cannot choose an epoch under these losses. Give it pairs of clips.")
    if validation and not settings.size.reach:
        _rotations(validation.examples, torch.device("cpu"))  # refuses label sets now, and not after an epoch
    ours, theirs = ({example.subject for example in one.examples} for one in (data, validation or Data()))
    if both := {subject for subject in ours & theirs if subject}:
        raise ValueError(f"the subject {min(both)} is in both training and validation. Split by subject.")
