"""Mamba's selective state space block (Gu and Dao, 2023), with a state that is forgotten at episodes' starts.

For each channel x, with a step size d and vectors B and C that all depend on the input:

    h = exp(d A) h + d B x
    y = C . h + D x
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

TAPS = 4  # of the causal convolution
ORDER = 8  # numbers in each channel's h
STEP_SIZES = (-2.0, -0.5)  # powers of ten at the start, for memories of up to 100 steps


class Mamba(nn.Module):
    """A residual block. A world's state is one row: the convolution's earlier inputs, then h."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.rank, self.state_size = width, math.ceil(width / 16), (TAPS - 1 + ORDER) * width
        self.norm = nn.LayerNorm(width)
        self.widen = nn.Linear(width, 2 * width, bias=False)
        self.taps = nn.Parameter(torch.empty(TAPS, width).uniform_(-1, 1) / math.sqrt(TAPS))
        self.tap_bias = nn.Parameter(torch.zeros(width))
        self.select = nn.Linear(width, self.rank + 2 * ORDER, bias=False)
        self.step_size = nn.Linear(self.rank, width)
        self.step_size.bias.data = torch.logspace(*STEP_SIZES, width).expm1().log()
        self.log_rates = nn.Parameter(torch.arange(1.0, ORDER + 1).log()[:, None].repeat(1, width))  # log(-A)
        self.skip = nn.Parameter(torch.ones(width))  # D
        self.narrow = nn.Linear(width, width, bias=False)

    def step(self, inputs: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """One frame: inputs (worlds, width), and starts (worlds,) true where the frame is its episode's first."""
        earlier, h = self._unpack(torch.where(starts[:, None], 0.0, state))
        x, gate = self.widen(self.norm(inputs)).split(self.width, -1)
        window = torch.cat([earlier, x[:, None]], 1)
        x = silu((window * self.taps).sum(1) + self.tap_bias)
        d, b, c = self._selection(x)
        h = torch.exp(-d[:, None] * self.log_rates.exp()) * h + b[:, :, None] * (d * x)[:, None]
        y = (c[:, :, None] * h).sum(1) + self.skip * x
        return inputs + self.narrow(y * silu(gate)), torch.cat([window[:, 1:], h], 1).flatten(1)

    def forward(self, inputs: Tensor, state: Tensor, starts: Tensor) -> Tensor:
        """A sequence (frames, worlds, width), from the state before it. Only h is found a frame at a time."""
        frames, (earlier, h) = len(inputs), self._unpack(state)
        x, gate = self.widen(self.norm(inputs)).split(self.width, -1)
        padded = torch.cat([earlier.transpose(0, 1), x])
        episodes = nn.functional.pad(starts.cumsum(0), (0, 0, TAPS - 1, 0))[..., None]
        x = self.tap_bias
        for tap, weights in enumerate(self.taps):
            x = x + weights * padded[tap : tap + frames] * (episodes[tap : tap + frames] == episodes[TAPS - 1 :])
        x = silu(x)
        d, b, c = self._selection(x)
        rates, readings = -self.log_rates.exp(), []
        # A frame's h fits in the cache, where the whole sequence's would not.
        for d_now, push, b_now, c_now, keep in zip(d, d * x, b, c, ~starts[..., None, None], strict=True):
            h = torch.exp(d_now[:, None] * rates) * (h * keep) + b_now[:, :, None] * push[:, None]
            readings.append((c_now[:, :, None] * h).sum(1))
        return inputs + self.narrow((torch.stack(readings) + self.skip * x) * silu(gate))

    def _unpack(self, state: Tensor) -> tuple[Tensor, ...]:
        return state.reshape(-1, TAPS - 1 + ORDER, self.width).split([TAPS - 1, ORDER], 1)

    def _selection(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        low_rank, b, c = self.select(x).split([self.rank, ORDER, ORDER], -1)
        return softplus(self.step_size(low_rank)), b, c
