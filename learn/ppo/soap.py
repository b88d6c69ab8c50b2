"""SOAP (Vyas et al., 2024): Adam, in the principal axes of each weight matrix's gradients.

A body's observations are strongly correlated, so Adam's separate step for each weight spends most of an update on a few
directions. In these axes the correlations are gone.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor

MOMENTUM, MEMORY = 0.9, 0.99
RENEW_EVERY, RENEW_EARLY = 128, (4, 12, 32, 64, 96, 192)  # the steps after which the axes are found anew
WIDEST = 512  # a longer side of a matrix would cost more than the network, and keeps its own axes

State = dict[str, Tensor]


class Soap(torch.optim.Optimizer):
    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        """Each group has its `params` and its `lr`."""
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is not None:
                    weights.sub_(_direction(weights.grad, self.state_of(weights)), alpha=group["lr"])
        self.renew_axes()

    def state_of(self, weights: Tensor) -> State:
        if not self.state[weights]:
            self.state[weights] = _blank_state(weights.detach())
        return self.state[weights]

    def renew_axes(self, threads: int = 1) -> None:
        """After each step. When it is due, it changes the state's tensors in place."""
        step = int(next(iter(self.state.values()))["step"])
        if step % RENEW_EVERY and step not in RENEW_EARLY:
            return
        largest_first = sorted(self.state.values(), key=lambda state: -state["mean"].numel())
        if threads == 1:
            for state in largest_first:
                _renew_axes(state)
        else:
            with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
                list(pool.map(_renew_axes, largest_first))


def _direction(gradient: Tensor, state: State) -> Tensor:
    state["step"] += 1
    step = int(state["step"])
    if "left" in state:
        state["left_spread"].addmm_(gradient, gradient.T, beta=MEMORY)
    if "right" in state:
        state["right_spread"].addmm_(gradient.T, gradient, beta=MEMORY)
    gradient = _into_axes(gradient, state)
    state["mean"].lerp_(gradient, 1 - MOMENTUM)
    state["square"].lerp_(gradient * gradient, 1 - MEMORY)
    return _out_of_axes(_unbiasing(step) * state["mean"] / (state["square"].sqrt() + 1e-9), state)


def _blank_state(weights: Tensor) -> State:
    state = {"step": torch.tensor(0.0), "mean": torch.zeros_like(weights), "square": torch.zeros_like(weights)}
    for side, size in zip(("left", "right"), weights.shape if weights.ndim == 2 else (), strict=False):
        if size <= WIDEST and weights.numel():
            state[f"{side}_spread"], state[side] = weights.new_zeros(size, size), torch.eye(size).to(weights)
    return state


def _renew_axes(state: State) -> None:
    """The axes stay sorted by their variance, so each mean square passes to the axis of the same rank."""
    mean = _out_of_axes(state["mean"], state)
    for side in {"left", "right"} & state.keys():
        # A dead unit's is singular, on which float32 may not converge. Apple's GPUs have no float64.
        spread = state[f"{side}_spread"].cpu().double()
        state[side].copy_(torch.linalg.eigh(spread).eigenvectors.to(mean.dtype))
    state["mean"].copy_(_into_axes(mean, state))
    # An axis may inherit a dead unit's square of 0 beside a large mean, and would then take a step of any size.
    least = (_unbiasing(int(state["step"])) * state["mean"]).square()
    state["square"].copy_(torch.maximum(state["square"], least))


def _unbiasing(step: int) -> float:
    return (1 - MEMORY**step) ** 0.5 / (1 - MOMENTUM**step)


def _into_axes(values: Tensor, state: State) -> Tensor:
    values = state["left"].T @ values if "left" in state else values
    return values @ state["right"] if "right" in state else values


def _out_of_axes(values: Tensor, state: State) -> Tensor:
    values = state["left"] @ values if "left" in state else values
    return values @ state["right"].T if "right" in state else values
