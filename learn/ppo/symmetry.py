"""Networks that commute with a body's left-right mirror, so that what one side learns, the other knows.

Hidden units come in pairs that the mirror swaps. In the sums and differences of such pairs, a layer that commutes with
the mirror is two blocks: even to even, and odd to odd. That halves its weights and its multiplications. Multiplied out,
it is an ordinary `nn.Linear`, and is stored as one.
"""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.nn.utils.parametrize import is_parametrized, register_parametrization

from ...envs.body.symmetry import SignedPermutation
from ...envs.core.mirror import Mirror, joined
from .mamba import Mamba, ObservationMamba, ResidualMamba
from .networks import Network
from .normaliser import Normaliser

ROUNDING = 1e-5  # of a weight, in float32 and a few changes of basis


def identity(size: int) -> SignedPermutation:
    return SignedPermutation(np.arange(size), np.ones(size))


def _in_pairs(size: int) -> SignedPermutation:
    return SignedPermutation(np.minimum(np.arange(size) ^ 1, size - 1), np.ones(size))


class Basis:
    """Orthonormal coordinates: the `even` ones that a mirror keeps, then those that it negates.

    `into` and `back` are the two changes of basis. Each gives every result's two `index`es and two `weight`s.
    """

    def __init__(self, mirror: SignedPermutation) -> None:
        partner, sign = mirror
        own = np.arange(len(partner))
        even = np.where(own == partner, sign > 0, own < partner)  # a pair's first stands for its sum
        order = np.argsort(~even, stable=True)
        pairs, place = np.stack([own, partner], 1), np.argsort(order)
        weights = np.sqrt(0.5) * np.stack([np.where(even, 1, -1), sign], 1)
        weights[own == partner] = 1, 0
        self.even, self.odd = int(even.sum()), int((~even).sum())
        self.into, self.back = (pairs[order], weights[order]), (place[pairs], weights)  # `weights` is symmetric


def _changed(values: Tensor, change: tuple[np.ndarray, np.ndarray]) -> Tensor:
    """Along the first axis."""
    index, weight = (torch.as_tensor(own) for own in change)
    return torch.einsum("ij...,ij->i...", values[index], weight.to(values))


class MirroredLinear(nn.Module):
    def __init__(self, layer: nn.Linear, inputs: Basis, outputs: Basis) -> None:
        """The nearest to `layer`."""
        super().__init__()
        self.inputs, self.outputs = inputs, outputs
        weight = _changed(_changed(layer.weight.detach().T, inputs.into).T, outputs.into)
        self.even = nn.Parameter(weight[: outputs.even, : inputs.even].clone(memory_format=torch.contiguous_format))
        self.odd = nn.Parameter(weight[outputs.even :, inputs.even :].clone(memory_format=torch.contiguous_format))
        self.even_bias = nn.Parameter(_changed(layer.bias.detach(), outputs.into)[: outputs.even].clone())

    def multiplied_out(self) -> dict[str, Tensor]:
        weight = _changed(_changed(torch.block_diag(self.even, self.odd).T, self.inputs.back).T, self.outputs.back)
        bias = _changed(torch.cat([self.even_bias, self.even_bias.new_zeros(self.outputs.odd)]), self.outputs.back)
        return {"weight": weight, "bias": bias}

    def forward(self, values: Tensor) -> Tensor:
        return linear(values, **self.multiplied_out())


class MirroredChannels(nn.Module):
    """A parametrisation: each column is the mean of itself and its mirror image."""

    def __init__(self, mirror: SignedPermutation) -> None:
        super().__init__()
        self.mirror = mirror

    def forward(self, values: Tensor) -> Tensor:
        return (values + _image(values, self.mirror)) / 2


def _image(values: Tensor, mirror: SignedPermutation) -> Tensor:
    return values[..., torch.as_tensor(mirror.index)] * torch.as_tensor(mirror.sign).to(values)


@torch.no_grad()
def plain_state(network: Network) -> dict[str, Tensor]:
    """Its `state_dict`, as that of a network of ordinary layers."""
    state = network.state_dict()
    for name, layer in network.named_modules():
        if isinstance(layer, MirroredLinear):
            state = {key: own for key, own in state.items() if not key.startswith(f"{name}.")}
            state |= {f"{name}.{key}": own for key, own in layer.multiplied_out().items()}
        elif is_parametrized(layer):
            for key in layer.get_submodule("parametrizations"):  # pyright: ignore[reportGeneralTypeIssues]
                del state[f"{name}.parametrizations.{key}.original"]
                state[f"{name}.{key}"] = getattr(layer, key)
    return state


class Equivariance:
    def __init__(self, mirror: Mirror) -> None:
        self.observations, self.actions = mirror.observations, mirror.actions
        self.critic = mirror.critic or mirror.observations

    @torch.no_grad()
    def tied(self, network: Network) -> Network:
        """The nearest network that commutes with the mirror, and will whatever it learns."""
        tied = copy.deepcopy(network)
        features = _tie_all(tied.first, Basis(self.observations))
        if tied.memory:
            features = _tie_mamba(tied.memory, self.observations, self._channels(tied.memory))
        features = _tie_all(tied.rest, features)
        tied.mean = MirroredLinear(tied.mean, features, Basis(self.actions))  # pyright: ignore[reportAttributeAccessIssue]
        if tied.critic:
            features = _tie_all(tied.critic, Basis(self.critic if tied.privileged else self.observations))
        tied.value = MirroredLinear(tied.value, features, Basis(identity(1)))  # pyright: ignore[reportAttributeAccessIssue]
        tied.partners.copy_(torch.as_tensor(self.actions.index))
        tied.log_std.copy_((tied.log_std + tied.log_std[tied.partners]) / 2)
        self.symmetrise_normalisers(tied)
        return tied

    def holds_for(self, network: Network) -> bool:
        if isinstance(network.memory, ResidualMamba):
            return False
        tied = plain_state(self.tied(network))
        return all(torch.allclose(tied[name], own, ROUNDING, ROUNDING) for name, own in network.state_dict().items())

    def symmetrise_normalisers(self, network: Network) -> None:
        _symmetrise(network.observations, self.observations)
        if network.privileged:
            _symmetrise(network.privileged, self.critic)
        if isinstance(network.memory, ObservationMamba):
            _symmetrise(network.memory.channels, self._channels(network.memory))

    def _channels(self, memory: Mamba) -> SignedPermutation:
        """Each is mirrored as the observation that it begins with. Any further one is its own image."""
        return joined([self.observations, identity(memory.width - len(self.observations.index))])


def _tie_mamba(memory: Any, inputs: SignedPermutation, channels: SignedPermutation) -> Basis:
    """A channel is linear in its x, and so follows its sign. Gates and step sizes are only swapped; B and C stay."""
    swapped = channels._replace(sign=abs(channels.sign))
    memory.widen = MirroredLinear(memory.widen, Basis(inputs), Basis(joined([channels, swapped])))
    memory.select = MirroredLinear(memory.select, Basis(channels), Basis(identity(memory.select.out_features)))
    memory.step_size = MirroredLinear(memory.step_size, Basis(identity(memory.rank)), Basis(swapped))
    for name, mirror in {"taps": swapped, "tap_bias": channels, "log_rates": swapped, "skip": swapped}.items():
        register_parametrization(memory, name, MirroredChannels(mirror))
    return Basis(joined([inputs, channels]))


def _tie_all(layers: nn.Sequential, inputs: Basis) -> Basis:
    """Gives the basis of their outputs."""
    for index, layer in enumerate(layers):
        if isinstance(layer, nn.Linear):
            layers[index] = MirroredLinear(layer, inputs, inputs := Basis(_in_pairs(layer.out_features)))
    return inputs


def _symmetrise(normaliser: Normaliser, mirror: SignedPermutation) -> None:
    """As if it had also seen the mirror image of everything."""
    mean, variance, partner = normaliser.mean, normaliser.variance, torch.as_tensor(mirror.index)
    image = _image(mean, mirror)
    variance.copy_((variance + variance[partner]) / 2 + ((mean - image) / 2) ** 2)
    mean.copy_((mean + image) / 2)
