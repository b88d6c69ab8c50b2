"""The scorer: a differentiable module from joint positions to a score, and its file."""

import hashlib
import json
import math
import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...motion import Motion
from ...motion.body.checks import check_rate
from ...native.util.files import replacing
from . import weights_file
from .assessment import Assessment
from .blaming import blame_without_simulation
from .features import CHANNELS, MARGIN, SLOTS, Excess, clip_constants, features
from .inputs import Layout, to_positions
from .measures import table
from .measures.geometry import norm
from .measures.signals import RATE, frames_at, resample, valid_frames
from .measures.smoothness import Bands, split_bands
from .network import JointNetwork, Network, Size
from .residuals import body_residual, bounded, joint_residuals

FORMAT = 2  # of the file: 2 names the version of the features that its weights expect
SMALL = Size(
    SLOTS, CHANNELS[2], width=48, depth=2, heads=2, mlp_ratio=2, latent=48, hidden=96, outputs=2, reach=12, sides=2
)
INITIAL_ERROR_MM, INITIAL_PENALTY_MM = 10.0, 2.0  # where an untrained network starts
WINDOW = 160  # frames at RATE
LONGEST = 6 * 3600.0  # s
Numbers = Tensor | Sequence[float]


class Scorer(nn.Module):
    """Scores from 0 to 100. `Scorer()` is the shipped one, `Scorer(path)` a file's, and `Scorer(size)` is untrained."""

    def __init__(self, source: str | os.PathLike[str] | Size | None = None) -> None:
        super().__init__()
        self.card: dict[str, Any] = {}
        """How it was made: the command, the data and the figures on validation."""
        if isinstance(source, Size):
            self.network = _network(source)
        else:
            self.network, self.card = _read(weights_file(source))

    @property
    def features(self) -> int:
        """The version of those that it reads."""
        return features_of(self.network.size)

    @property
    def version(self) -> str:
        """That of the features, and a digest of the weights. Scores compare only within one version."""
        digest = 0
        for tensor in self.parameters():
            digest = zlib.crc32(tensor.detach().cpu().float().contiguous().numpy().data, digest)
        return f"{self.features}-{digest:08x}"

    def forward(
        self,
        positions: Tensor,
        lengths: Numbers | None = None,
        fps: float = RATE,
        floor: Numbers | float | None = None,
        **layout: Unpack[Layout],
    ) -> Tensor:
        """(batch,) scores of (batch, frames, 22, 3) positions, of 263 features, or of SMPL's rotations.

        Frames past a clip's length are never read. The floor's height, in metres, is estimated where it is None or NaN.
        """
        return self.assess(positions, lengths, fps, floor, **layout).score

    def assess(
        self,
        positions: Tensor,
        lengths: Numbers | None = None,
        fps: float = RATE,
        floor: Numbers | float | None = None,
        **layout: Unpack[Layout],
    ) -> Assessment:
        """As `forward`, but frame by frame and with the score's parts."""
        check_rate(fps)
        positions, counts = to_positions(positions, lengths, layout)
        if (given := positions.shape[1]) / fps > LONGEST:
            raise ValueError(f"{given} frames at {fps:g} a second last over {LONGEST / 3600:g} hours. Score excerpts.")
        return self.assess_bands(self.sample(positions, counts, fps), floor)

    def sample(self, positions: Tensor, counts: Tensor, fps: float) -> Bands:
        """At RATE. Version 1 takes the positions as they are then, and knows of no tremor."""
        if self.features == 1:
            positions, counts = resample(positions, counts, fps / RATE)
            return Bands(positions, positions[..., 0] * 0, positions[..., 0] * 0, counts)
        return split_bands(positions, counts, fps)

    def assess_bands(self, bands: Bands, floor: Numbers | float | None = None) -> Assessment:
        """Windows overlap by all that a frame can see, so they leave no seams."""
        positions, counts, dtype = bands.positions, bands.counts, next(self.parameters()).dtype
        valid, tremor, size = valid_frames(positions, counts), bands.tremor.to(dtype), self.network.size
        stated = torch.as_tensor(math.nan if floor is None else floor, dtype=positions.dtype, device=positions.device)
        constants, measures = clip_constants(positions, valid, stated), {}

        def padded(frames: slice, margin: int) -> Tensor:
            return frames_at(
                positions, counts, torch.arange(frames.start - margin, frames.stop + margin).to(counts)[None]
            )

        def measured(frames: slice) -> dict[str, Tensor]:
            by_frame = tremor[:, frames], bands.sampled_tremor[:, frames].to(dtype), valid[:, frames]
            return table.measure(padded(frames, table.MARGIN), *by_frame, *constants)

        def predicted(frames: slice) -> dict[str, Tensor]:
            excess = _excess({name: values[:, frames] for name, values in measures.items()}) if measures else None
            seen, balance = features(padded(frames, MARGIN), constants, excess)
            return {"outputs": self.network(seen.to(dtype), valid[:, frames]), "body": body_residual(balance).to(dtype)}

        if self.features > 1:
            measures = _in_windows(measured, valid.shape[1], 10 * WINDOW, table.REACH)
        outputs, body = _in_windows(predicted, valid.shape[1], WINDOW, size.depth * size.reach).values()
        errors = INITIAL_ERROR_MM * outputs[..., 0].exp()
        penalties = INITIAL_PENALTY_MM * functional.softplus(4 * outputs[..., 1])
        if not measures:
            return Assessment(errors, penalties, valid)
        by_joint = errors[..., None] * outputs[..., 2:].softmax(dim=-1) * tremor.shape[-1]
        by_joint = by_joint + 1000 * bounded(joint_residuals(positions, tremor, valid, measures) + body[..., None])
        return Assessment(by_joint.mean(dim=-1), penalties, valid, by_joint, measures)

    def columns(self, motion: Motion) -> dict[str, Any]:
        """A clip's part of a `Score`, and its `stretches` to blame."""
        weight, threads = next(self.parameters()), torch.get_num_threads()
        positions = torch.from_numpy(np.require(motion.positions, requirements=["C", "W"]))[None]
        positions = positions if weight.is_cpu else positions.to(weight.dtype).to(weight.device)
        torch.set_num_threads(1)  # so that no result depends on the cores
        try:
            with torch.inference_mode():
                return self._columns(self.assess(positions, None, motion.fps, motion.floor, check=False), motion)
        finally:
            torch.set_num_threads(threads)

    def _columns(self, result: Assessment, motion: Motion) -> dict[str, Any]:
        curve, places = result.curve[0].cpu().double().numpy(), np.arange(len(motion.positions)) * RATE / motion.fps
        seconds = np.split(curve, range(int(RATE), len(curve) - 1, int(RATE)))
        nearest = places.round().astype(int).clip(max=len(curve) - 1)
        return {f"{part}_score": float(value) for part, value in result.parts.items()} | {
            "score": float(result.score),
            "predicted_error_mm": float(result.error_mm) if self.card.get("predicts_error", True) else None,
            "score_by_second": tuple(round(float(second.mean()), 1) for second in seconds),
            "curve": np.interp(places, np.arange(len(curve)), curve),
            "costs_mm": {part: cost[0].cpu().numpy()[nearest] for part, cost in result.costs_mm.items()},
            "stretches": blame_without_simulation(result, motion.duration),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        size = self.network.size
        facts = {"format": FORMAT, "features": self.features, "size": asdict(size), "layout": _layout(self.network)}
        facts["card"] = self.card
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.network.state_dict().items()}
        with replacing(path) as draft:
            draft.write_bytes(safetensors.torch.save(tensors, {"surefoot.scorer": json.dumps(facts)}))


def stored_scorer(path: Path) -> Scorer:
    """Read once for as long as the file stays as it is."""
    return _stored(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _stored(path: Path, modified: int) -> Scorer:
    return Scorer(path)


def features_of(size: Size) -> int:
    if not (versions := [version for version, channels in CHANNELS.items() if channels == size.channels]):
        raise ValueError(f"the network has {size.channels} channels, but a scorer's features have {SMALL.channels}.")
    return versions[0]


def _network(size: Size) -> Network:
    return Network(size) if features_of(size) == 1 else JointNetwork(size)


def _excess(measures: Mapping[str, Tensor]) -> Excess:
    def of(part: str) -> Tensor:
        return torch.stack([measures[name] for name, price in table.PRICES.items() if price.part == part], dim=-1)

    return Excess(of("anatomy").sum(dim=-1), norm(of("contact").mT))


def _in_windows(work: Callable[[slice], dict[str, Tensor]], total: int, window: int, overlap: int) -> dict[str, Tensor]:
    parts = []
    for start in range(0, total, window):
        first = max(start - overlap, 0)
        found = work(slice(first, min(start + window + overlap, total)))
        parts.append({name: values[:, start - first : start - first + window] for name, values in found.items()})
    return {name: torch.cat([part[name] for part in parts], dim=1) for name in parts[0]}


def _layout(network: Network) -> str:
    shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    return hashlib.sha256(json.dumps([RATE, shapes], sort_keys=True).encode()).hexdigest()[:16]


def _read(path: Path) -> tuple[Network, dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = json.loads((file.metadata() or {})["surefoot.scorer"])
        if facts["format"] > FORMAT:
            raise ValueError(f"{path} has format {facts['format']}, but this Surefoot reads up to {FORMAT}.")
        if (version := facts.get("features", 1)) not in CHANNELS:
            raise ValueError(
                f"{path} reads features of version {version}, but this Surefoot has up to {max(CHANNELS)}."
            )
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers as they were
            network = _network(Size(**facts["size"]))
        if facts["layout"] != _layout(network):
            raise ValueError(f"{path} was made for another layout of the network. Train it again.")
        network.load_state_dict(safetensors.torch.load(path.read_bytes()))
        return network.eval().requires_grad_(False), facts["card"]
    except (safetensors.SafetensorError, KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"{path} is not a scorer that `surefoot train-scorer` wrote, or is damaged.") from error
