"""Parting a clip into its movement and its tremor, at its own frame rate, and measuring how rough each is.

The network sees only the movement. So its gradient is smooth in time, and nothing that it learns can reward a shake.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ....motion.body.joints import JOINT_NAMES
from .geometry import norm
from .signals import RATE, blur, frames_at, resample, valid_frames

CUTOFF = 7.0  # Hz. A person's movements lie under it, but for impacts; the corrector's body follows about as much
REACH = 0.3  # s: of the filter
GLITCH = 0.01  # m: past this a shake counts by its size, not its square, so a marker lost for 8 ms costs little
NOISE = 0.003  # m: good capture's
IMPACT, FASTEST = 0.01, 4.0  # s and m/s: a joint that stops dead leaves a tremor of about this time at its speed
SHAKE, CREEP = 0.002, 0.01  # s: a gesture's usual tremor over its speed. m/s: too slow to see
WALKING = 0.75  # the body's speed over the upper trunk's that costs nothing
JERK = 40.0  # m/s^3: a slow walk's
_UPPER_BODY = [name.endswith(("neck", "head", "collar", "shoulder", "elbow", "wrist")) / 10 for name in JOINT_NAMES]
_UPPER_TRUNK = [name.endswith(("neck", "head", "shoulder")) / 4 for name in JOINT_NAMES]


class Bands(NamedTuple):
    """A batch at RATE."""

    positions: Tensor  # (batch, frames, 22, 3)
    tremor: Tensor  # (batch, frames, 22): the size of what was taken out of them, in metres
    sampled_tremor: Tensor  # the same, of the frames at RATE alone. A capture's faint noise is alike in it at any rate
    counts: Tensor


def split_bands(positions: Tensor, counts: Tensor, fps: float) -> Bands:
    """What lies between the frames at RATE is part of the tremor."""
    sampled, new_counts = resample(positions, counts, fps / RATE)
    smooth, sampled_loss = _filtered(sampled, new_counts, RATE)
    loss = sampled_loss
    if fps > RATE:
        smooth, loss = (resample(one, counts, fps / RATE)[0] for one in _filtered(positions, counts, fps))
    return Bands(smooth, _in_metres(loss.relu()), _in_metres(sampled_loss), new_counts)


def tremor_excess(tremor: Tensor, velocities: Tensor, valid: Tensor) -> Tensor:
    """Beyond what impacts explain. Those go with a joint's speed within the body, and with all the limbs'."""
    speeds = blur(norm(velocities - velocities.mean(dim=2, keepdim=True)), valid, 0.1 * RATE)
    speeds = speeds + speeds.mean(dim=-1, keepdim=True) / 2
    return (tremor - NOISE - IMPACT * FASTEST * (speeds / FASTEST).tanh()).relu()


def shakiness(tremor: Tensor, speeds: Tensor, valid: Tensor) -> Tensor:
    """In the upper body: the logarithm of a joint's tremor over its speed. People notice a shake within any limit."""
    tremor, speeds = blur(torch.cat([tremor, speeds], dim=-1), valid, 0.3 * RATE).chunk(2, dim=-1)
    return _knee(tremor / (SHAKE * (speeds + CREEP))) * speeds.new_tensor(_UPPER_BODY)


def stiffness(speeds: Tensor, valid: Tensor) -> Tensor:
    """At the upper trunk: the logarithm of how much faster the whole body is. A person's trunk joins in any gesture."""
    trunk = speeds.new_tensor(_UPPER_TRUNK)
    whole, own = blur(torch.stack([speeds.mean(dim=-1), speeds @ trunk], dim=-1), valid, 0.4 * RATE).unbind(dim=-1)
    return (_knee(whole / (own + 1e-6)) - _knee(own.new_tensor(WALKING))).relu()[..., None] * trunk


def jerkiness(positions: Tensor) -> Tensor:
    """The logarithm of the joints' jerk, from positions with two more frames at each end. It keeps a climb smooth."""
    jerk = norm(positions.diff(n=3, dim=1) * RATE**3, JERK / 8)
    jerk = (jerk[:, 1:] + jerk[:, :-1]) / 2
    mean = jerk.mean(dim=-1, keepdim=True)
    return (mean / JERK).log1p() * jerk / (mean * len(JOINT_NAMES))


def _filtered(positions: Tensor, counts: Tensor, fps: float) -> tuple[Tensor, Tensor]:
    """The movement, and a running mean of the pseudo-Huber loss of the rest."""
    taps, total = _high_pass(fps), positions.shape[1]
    padded = frames_at(positions, counts, torch.arange(-len(taps), total + len(taps), device=positions.device)[None])
    shake = torch.zeros_like(positions)
    for offset, tap in enumerate(taps, start=1):
        before, after = (padded.narrow(1, len(taps) + shift, total) for shift in (-offset, offset))
        shake = shake.add((before + after).sub(positions, alpha=2), alpha=tap)
    loss = shake.square().sum(dim=-1) / (norm(shake, GLITCH) + GLITCH)
    return positions - shake, blur(loss, valid_frames(positions, counts), 0.04 * fps)


def _in_metres(loss: Tensor) -> Tensor:
    return (loss * (loss + 2 * GLITCH) + 1e-9).sqrt()


@lru_cache(maxsize=16)
def _high_pass(fps: float) -> list[float]:
    """Weights of the second differences over 1, 2, ... frames. The response is 1 - exp(-(f / CUTOFF)^4) at any rate."""
    reach = math.ceil(REACH * fps)
    low_pass = np.fft.irfft(np.exp(-((np.fft.rfftfreq(16 * reach, 1 / fps) / CUTOFF) ** 4)))
    return (-low_pass[1 : reach + 1]).tolist()


def _knee(ratio: Tensor) -> Tensor:
    """Next to nothing under 1, and the logarithm over it."""
    return ratio.square().log1p() / 2
