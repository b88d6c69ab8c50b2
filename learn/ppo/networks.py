"""The actor and the critic, with their normalisers."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import create_mlp
from torch import Tensor, nn

from .mamba import Mamba, ObservationMamba, ResidualMamba
from .normaliser import Normaliser

MAMBA_VERSION = 2
MEASURED_WORLDS = 64  # for the normaliser of Mamba's channels, which takes a pass of its own


class Network(nn.Module):
    """A Gaussian actor whose noise is the same in every state, and a critic."""

    low: Tensor
    high: Tensor
    partners: Tensor  # for each action, the one whose noise stays equal to its own

    def __init__(
        self,
        inputs: int,
        actions: int,
        policy: str,
        hidden: Sequence[int],
        critic: Sequence[int],
        noise: float = 1.0,
        bounds: Sequence[Sequence[float]] | None = None,
        mamba_version: int = MAMBA_VERSION,
        privileged: int | None = None,
    ) -> None:
        """`bounds` has the environment's lowest and highest actions, where they are not -1 and 1.

        `privileged` is the width of the critic's own observations, where it has some.
        """
        super().__init__()
        self.shape = {"inputs": inputs, "actions": actions, "policy": policy, "hidden": [*hidden], "critic": [*critic]}
        if bounds:
            self.shape["bounds"] = bounds
        low, high = torch.tensor(bounds or [[-1] * actions, [1] * actions], dtype=torch.float32).reshape(2, actions)
        self.register_buffer("low", low, persistent=False)
        self.register_buffer("high", high, persistent=False)
        self.register_buffer("partners", torch.arange(actions), persistent=False)
        self.observations, self.returns = Normaliser(inputs), Normaliser(1)
        self.privileged = Normaliser(privileged) if privileged else None
        if privileged:
            self.shape["privileged"] = privileged
        if policy == "mamba":
            self.shape["mamba_version"] = mamba_version
        self.first, self.rest, self.memory = _actor(inputs, hidden, self.shape.get("mamba_version"))
        self.critic = _layers(privileged or inputs, critic) if critic else None
        self.mean, self.value = nn.Linear(hidden[-1], actions), nn.Linear((critic or hidden)[-1], 1)
        BasePolicy.init_weights(self.mean, 0.01)
        self.log_std = nn.Parameter(torch.full((actions,), math.log(noise)))
        self.coarse = False  # multiply the hidden layers in bfloat16; the trainer may set it while it runs

    def blank_state(self, worlds: int) -> Tensor:
        """An MLP's has no columns."""
        return self.log_std.new_zeros(worlds, self.memory.state_size if self.memory else 0)

    def act(self, observations: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """The mean actions and the next state, from one frame of observations as the environment gives them."""
        features = self._through(self.first, self.observations(observations))
        if self.memory:
            features, state = self.memory.step(features, state, starts)
        return self.mean(self._through(self.rest, features)), state

    def to_bounds(self, actions: Tensor) -> Tensor:
        """The environment's actions from the actor's, for which its range is -1 to 1."""
        if "bounds" not in self.shape:
            return actions.clamp(-1, 1)
        return ((self.low + self.high) / 2 + (self.high - self.low) / 2 * actions).maximum(self.low).minimum(self.high)

    def forward(
        self, normalised: Tensor, state: Tensor, starts: Tensor, privileged: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The mean actions and the normalised values, from a normalised sequence (frames, worlds, inputs).

        `privileged` has the critic's normalised observations, where they are others.
        """
        features = self._through(self.first, normalised)
        if self.memory:
            features = self.memory(features, state, starts)
        features = self._through(self.rest, features)
        if self.critic:
            return self.mean(features), self.criticise(normalised if privileged is None else privileged)
        return self.mean(features), self.value(features)[..., 0]

    def criticise(self, normalised: Tensor) -> Tensor:
        """The normalised values alone, from a critic with layers of its own."""
        assert self.critic
        return self.value(self._through(self.critic, normalised))[..., 0]

    def update_channels(self, observations: np.ndarray, state: Tensor, starts: np.ndarray) -> None:
        """Show a sequence to the normaliser of Mamba's channels, if there is one."""
        if isinstance(self.memory, ObservationMamba):
            seen, first = (
                torch.as_tensor(own[:, :MEASURED_WORLDS], device=state.device) for own in (observations, starts)
            )
            self.memory.update_normaliser(self.observations(seen), state[:MEASURED_WORLDS], first)

    def _through(self, layers: nn.Sequential, values: Tensor) -> Tensor:
        if not self.coarse:
            return layers(values)
        with torch.autocast(values.device.type, torch.bfloat16):
            return layers(values).float()


def _actor(
    inputs: int, hidden: Sequence[int], version: int | None
) -> tuple[nn.Sequential, nn.Sequential, Mamba | None]:
    """The layers before its Mamba, those after it, and the Mamba of that version."""
    if version == MAMBA_VERSION:
        memory = ObservationMamba(inputs)
        return nn.Sequential(), _layers(inputs + memory.width, hidden), memory
    if version not in (None, 1):
        raise ValueError(f"its Mamba's version is {version}, but this version of Surefoot reads 1 to {MAMBA_VERSION}")
    return _layers(inputs, hidden[:1]), _layers(hidden[0], hidden[1:]), ResidualMamba(hidden[0]) if version else None


def _layers(inputs: int, widths: Sequence[int]) -> nn.Sequential:
    return nn.Sequential(*create_mlp(inputs, 0, [*widths], nn.ReLU))  # ELU took a quarter of an update
