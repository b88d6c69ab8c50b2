"""The scorer: a differentiable module from joint positions to a score, and its file."""

import hashlib
import json
import math
import os
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Unpack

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
from .features import CHANNELS, MARGIN, RATE, SLOTS, clip_constants, features, frames_at, resample
from .inputs import Layout, to_positions
from .network import Network, Size, mean_over

FORMAT = 1  # of the file, and of the features that its weights expect
SMALL = Size(
    SLOTS, CHANNELS, width=48, depth=2, heads=2, mlp_ratio=2, latent=48, hidden=96, outputs=2, reach=12, sides=2
)
SCALE_MM = 100.0  # the score falls by a factor of e for each of these
INITIAL_ERROR_MM, INITIAL_PENALTY_MM = 10.0, 2.0  # where an untrained network starts
WINDOW = 160  # frames at RATE
LONGEST = 6 * 3600.0  # s
Numbers = Tensor | Sequence[float]


class Assessment(NamedTuple):
    """Each is (batch, frames) at 20 frames a second. The penalty is for what is physical but not preferred."""

    errors_mm: Tensor
    penalties_mm: Tensor
    valid: Tensor

    @property
    def error_mm(self) -> Tensor:
        return mean_over(self.errors_mm, self.valid)

    @property
    def penalty_mm(self) -> Tensor:
        return mean_over(self.penalties_mm, self.valid)

    @property
    def score(self) -> Tensor:
        return _on_scale(self.error_mm + self.penalty_mm)

    @property
    def curve(self) -> Tensor:
        return _on_scale(self.errors_mm + self.penalties_mm)


class Scorer(nn.Module):
    """Scores from 0 to 100. `Scorer()` is the shipped one, `Scorer(path)` a file's, and `Scorer(size)` is untrained."""

    def __init__(self, source: str | os.PathLike[str] | Size | None = None) -> None:
        super().__init__()
        self.card: dict[str, Any] = {}
        """How it was made: the command, the data and the figures on validation."""
        if isinstance(source, Size):
            self.network = Network(source)
        else:
            self.network, self.card = _read(weights_file(source))

    @property
    def version(self) -> str:
        """The format and a digest of the weights. Scores compare only within one version."""
        digest = 0
        for tensor in self.parameters():
            digest = zlib.crc32(tensor.detach().cpu().float().contiguous().numpy().data, digest)
        return f"{FORMAT}-{digest:08x}"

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
        """As `forward`, but frame by frame. Windows overlap by all that a frame can see, so they leave no seams."""
        check_rate(fps)
        positions, counts = to_positions(positions, lengths, layout)
        if (given := positions.shape[1]) / fps > LONGEST:
            raise ValueError(f"{given} frames at {fps:g} a second last over {LONGEST / 3600:g} hours. Score excerpts.")
        positions, counts = resample(positions, counts, fps / RATE)
        total, size = positions.shape[1], self.network.size
        valid = torch.arange(total, device=positions.device) < counts[:, None]
        stated = torch.as_tensor(math.nan if floor is None else floor, dtype=positions.dtype, device=positions.device)
        constants, receptive_field, outputs = clip_constants(positions, valid, stated), size.depth * size.reach, []
        for start in range(0, total, WINDOW):
            first, last = max(start - receptive_field, 0), min(start + WINDOW + receptive_field, total)
            frames = torch.arange(first - MARGIN, last + MARGIN, device=positions.device)
            seen = features(frames_at(positions, counts, frames[None]), constants).to(next(self.parameters()).dtype)
            outputs.append(self.network(seen, valid[:, first:last])[:, start - first : start - first + WINDOW])
        error, penalty = torch.cat(outputs, dim=1).unbind(dim=-1)
        return Assessment(INITIAL_ERROR_MM * error.exp(), INITIAL_PENALTY_MM * functional.softplus(4 * penalty), valid)

    def columns(self, motion: Motion) -> dict[str, Any]:
        """A clip's part of a `Score`."""
        weight, threads = next(self.parameters()), torch.get_num_threads()
        positions = torch.from_numpy(np.require(motion.positions, requirements=["C", "W"]))[None]
        positions = positions if weight.is_cpu else positions.to(weight.dtype).to(weight.device)
        torch.set_num_threads(1)  # so that no result depends on the cores
        try:
            with torch.inference_mode():
                result = self.assess(positions, None, motion.fps, motion.floor, check=False)
        finally:
            torch.set_num_threads(threads)
        curve = result.curve[0].cpu().double().numpy()
        seconds = np.split(curve, range(int(RATE), len(curve) - 1, int(RATE)))
        return {
            "score": float(result.score),
            "predicted_error_mm": float(result.error_mm) if self.card.get("predicts_error", True) else None,
            "score_by_second": tuple(round(float(second.mean()), 1) for second in seconds),
            "curve": np.interp(np.arange(len(motion.positions)) * RATE / motion.fps, np.arange(len(curve)), curve),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        size = self.network.size
        facts = {"format": FORMAT, "size": asdict(size), "layout": _layout(self.network), "card": self.card}
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.network.state_dict().items()}
        with replacing(path) as draft:
            draft.write_bytes(safetensors.torch.save(tensors, {"surefoot.scorer": json.dumps(facts)}))


def stored_scorer(path: Path) -> Scorer:
    """Read once for as long as the file stays as it is."""
    return _stored(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _stored(path: Path, modified: int) -> Scorer:
    return Scorer(path)


def _on_scale(millimetres: Tensor) -> Tensor:
    return 100 * (-millimetres / SCALE_MM).exp()


def _layout(network: Network) -> str:
    shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    return hashlib.sha256(json.dumps([RATE, shapes], sort_keys=True).encode()).hexdigest()[:16]


def _read(path: Path) -> tuple[Network, dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = json.loads((file.metadata() or {})["surefoot.scorer"])
        if facts["format"] != FORMAT:
            raise ValueError(f"{path} has format {facts['format']}, but this Surefoot reads format {FORMAT}.")
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers as they were
            network = Network(Size(**facts["size"]))
        if facts["layout"] != _layout(network):
            raise ValueError(f"{path} was made for another layout of the network. Train it again.")
        network.load_state_dict(safetensors.torch.load(path.read_bytes()))
        return network.eval().requires_grad_(False), facts["card"]
    except (safetensors.SafetensorError, KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"{path} is not a scorer that `surefoot train-scorer` wrote, or is damaged.") from error
