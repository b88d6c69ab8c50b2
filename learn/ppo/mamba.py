"""Mamba's selective state space block (Gu and Dao, 2023), with a state that is forgotten at episodes' starts.

For each channel x, with a step size d and vectors B and C that all depend on the input:

    h = exp(d A) h + d B x
    y = C . h + D x
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

from .normaliser import Normaliser

TAPS = 4  # of the causal convolution
STEP_SIZES = (-2.0, -0.5)  # powers of ten at the start, for memories of up to 100 steps
LEAST_WIDTH = 32
OPEN_GATE = 1.278  # where silu is 1


class Mamba(nn.Module):
    """A world's state is one row: the convolution's earlier inputs, then h, which has `order` numbers a channel."""

    def __init__(self, inputs: int, width: int, order: int, bias: bool) -> None:
        super().__init__()
        self.width, self.order, self.rank = width, order, math.ceil(width / 16)
        self.state_size = (TAPS - 1 + order) * width
        self.norm: nn.Module = nn.Identity()  # checkpoints know the optimiser's state by the order of these
        self.widen = nn.Linear(inputs, 2 * width, bias)
        self.taps = nn.Parameter(torch.empty(TAPS, width).uniform_(-1, 1) / math.sqrt(TAPS))
        self.tap_bias = nn.Parameter(torch.zeros(width))
        self.select = nn.Linear(width, self.rank + 2 * order, bias)
        self.step_size = nn.Linear(self.rank, width)
        self.step_size.bias.data = torch.logspace(*STEP_SIZES, width).expm1().log()
        self.log_rates = nn.Parameter(torch.arange(1.0, order + 1).log()[:, None].repeat(1, width))  # log(-A)
        self.skip = nn.Parameter(torch.ones(width))  # D
        self.activation: nn.Module = nn.Identity()  # after the convolution

    def step(self, inputs: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """One frame: inputs (worlds, width), and starts (worlds,) true where the frame is its episode's first."""
        state = torch.where(starts[:, None], 0.0, state)
        (earlier, h), blank = self._unpack(state), state.abs().sum(1) == 0
        x, gate = self.widen(self.norm(inputs)).split(self.width, -1)
        window = torch.cat([torch.where(blank[:, None, None], self._padding(x)[:, None], earlier), x[:, None]], 1)
        x = self.activation((window * self.taps).sum(1) + self.tap_bias)
        d, b, c = self._selection(x)
        h = torch.exp(-d[:, None] * self.log_rates.exp()) * h + b[:, :, None] * (d * x)[:, None]
        y = (c[:, :, None] * h).sum(1) + self.skip * x
        return self._join(inputs, y * silu(gate)), torch.cat([window[:, 1:], h], 1).flatten(1)

    def forward(self, inputs: Tensor, state: Tensor, starts: Tensor) -> Tensor:
        """A sequence (frames, worlds, width), from the state before it."""
        return self._join(inputs, self._scan(inputs, state, starts))

    def _scan(self, inputs: Tensor, state: Tensor, starts: Tensor) -> Tensor:
        """Only h is found a frame at a time."""
        earlier, h = self._unpack(state)
        x, gate = self.widen(self.norm(inputs)).split(self.width, -1)
        delayed, padding, x = x, self._padding(x), self.tap_bias + self.taps[-1] * x
        for tap in reversed(range(TAPS - 1)):
            delayed = torch.where(starts[..., None], padding, torch.cat([earlier[None, :, tap], delayed[:-1]]))
            x = x + self.taps[tap] * delayed
        x = self.activation(x)
        d, b, c = self._selection(x)
        rates, readings = -self.log_rates.exp(), []
        # A frame's h fits in the cache, where the whole sequence's would not.
        for d_now, push, b_now, c_now, keep in zip(d, d * x, b, c, ~starts[..., None, None], strict=True):
            h = torch.exp(d_now[:, None] * rates) * (h * keep) + b_now[:, :, None] * push[:, None]
            readings.append((c_now[:, :, None] * h).sum(1))
        return (torch.stack(readings) + self.skip * x) * silu(gate)

    def _unpack(self, state: Tensor) -> tuple[Tensor, ...]:
        return state.reshape(-1, TAPS - 1 + self.order, self.width).split([TAPS - 1, self.order], 1)

    def _selection(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        low_rank, b, c = self.select(x).split([self.rank, self.order, self.order], -1)
        return softplus(self.step_size(low_rank)), b, c

    def _join(self, inputs: Tensor, outputs: Tensor) -> Tensor:
        raise NotImplementedError

    def _padding(self, x: Tensor) -> Tensor:
        """What the convolution takes to have come before an episode's first frame, x."""
        raise NotImplementedError


class ObservationMamba(Mamba):
    """Version 2. It reads the observations, and gives them back with its channels after them.

    A language model's random weights hide the past in products of small numbers, which PPO's few and noisy gradients
    do not find. So this starts as a linear filter: the gate is open, B and C are constant, and each observation has a
    channel whose convolution is its change since the last frame. No SiLU follows the convolution: it would rectify
    the exploration noise, and so shift every channel once the policy acts without noise.
    """

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, max(inputs, LEAST_WIDTH), order=4, bias=True)
        self.channels = Normaliser(self.width)  # a trunk changes far less in a step than an action does
        with torch.no_grad():
            nn.init.eye_(self.widen.weight[:inputs])
            self.widen.bias[:inputs] = 0
            self.taps[:, :inputs] = torch.tensor([0, 0, -1, 1])[:, None]
            self.widen.weight[self.width :], self.widen.bias[self.width :] = 0, OPEN_GATE
            self.select.weight[self.rank :], self.select.bias[self.rank :] = 0, self.order**-0.5

    def _join(self, inputs: Tensor, outputs: Tensor) -> Tensor:
        return torch.cat([inputs, self.channels(outputs)], -1)

    def _padding(self, x: Tensor) -> Tensor:
        return x  # zeros would look like a leap

    @torch.no_grad()
    def update_normaliser(self, inputs: Tensor, state: Tensor, starts: Tensor) -> None:
        self.channels.update(self._scan(inputs, state, starts))


class ResidualMamba(Mamba):
    """Version 1, which stored policies have. It adds to the features of the actor's first layer."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width, order=8, bias=False)
        self.norm, self.narrow = nn.LayerNorm(width), nn.Linear(width, width, bias=False)
        self.activation = nn.SiLU()

    def _join(self, inputs: Tensor, outputs: Tensor) -> Tensor:
        return inputs + self.narrow(outputs)

    def _padding(self, x: Tensor) -> Tensor:
        return torch.zeros_like(x)
