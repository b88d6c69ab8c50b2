"""Sampling and filtering a padded batch of clips along its frames, which are the second axis."""

import math

import torch
from torch import Tensor
from torch.nn import functional

RATE = 20.0  # frames a second: that of most generators, and a divisor of capture's 60 and 120


def frames_at(values: Tensor, counts: Tensor, frames: Tensor) -> Tensor:
    """Frames by number, (batch or 1, n). Past its ends a clip is reflected through them, which keeps its velocity."""
    last, rows = counts[:, None] - 1, torch.arange(len(values), device=values.device)[:, None]
    nearest = torch.minimum(frames.clamp(min=0), last)
    reflected = torch.minimum((2 * nearest - frames).clamp(min=0), last)
    return 2 * values[rows, nearest] - values[rows, reflected]


def resample(values: Tensor, counts: Tensor, step: float, count: int | None = None) -> tuple[Tensor, Tensor]:
    """Every `step` frames from the first, by a Catmull-Rom spline, with the new counts."""
    new_counts = ((counts.cpu().double() - 1) / step + 1e-3).long() + 1
    places = torch.arange(count or int(new_counts.max()), dtype=torch.float64) * step
    before = places.long()[None].to(values.device)
    t = places.frac().to(values.dtype).to(values.device).reshape(1, -1, *[1] * (values.ndim - 2))
    start = frames_at(values, counts, before)
    result = start
    weights = {-1: -t * (1 - t) ** 2 / 2, 1: t * (1 + 4 * t - 3 * t * t) / 2, 2: t * t * (t - 1) / 2}
    for offset, weight in weights.items() if step % 1 else ():
        result = result + weight * (frames_at(values, counts, before + offset) - start)
    return result, new_counts.to(values.device)


def valid_frames(values: Tensor, counts: Tensor) -> Tensor:
    """(batch, frames): false for padding."""
    return torch.arange(values.shape[1], device=values.device) < counts[:, None]


def blur(values: Tensor, weights: Tensor, frames: float) -> Tensor:
    """The weighted mean of (batch, frames, n) values under a Gaussian of that deviation, and 0 where nothing weighs."""
    reach = math.ceil(2.5 * frames)
    taps = (-0.5 * (torch.arange(-reach, reach + 1).to(values) / frames) ** 2).exp()
    weights = weights[..., None].to(values.dtype)
    rows = torch.cat([values * weights, weights], dim=-1).mT
    sums = functional.conv1d(rows.flatten(0, 1)[:, None], taps[None, None], padding=reach).view_as(rows).mT
    return sums[..., :-1] / (sums[..., -1:] + 1e-9)


def least_nearby(values: Tensor, reach: int) -> Tensor:
    """The least of (batch, frames) values within so many frames either way."""
    return -functional.max_pool1d(-values[:, None], 2 * reach + 1, 1, reach)[:, 0]


def mean_over(values: Tensor, valid: Tensor) -> Tensor:
    """The mean over the valid frames."""
    return (values * valid).sum(dim=1) / valid.sum(dim=1)
