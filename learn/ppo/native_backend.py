"""An MLP's passes in C++, with the methods and the meaning of `TorchBackend`.

They work in place on the memory of torch's tensors, and divide among the simulator's own threads. Torch multiplies
matrices as fast, but spends longer between the products than on them, and does that on one core.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...native import Simulator
from ...native.extension import instruction_set, learning
from .experience import Rollout, Samples
from .hyperparameters import Hyperparameters
from .networks import Network
from .normaliser import FARTHEST, LEAST_VARIANCE, Normaliser
from .soap import MEMORY, MOMENTUM, Soap
from .symmetry import Basis, MirroredLinear, identity
from .torch_backend import MOST_CORRECTION, MOST_GRADIENT, TorchBackend

UNIT_ENTROPY = math.log(2 * math.pi * math.e) / 2  # of a standard normal number


def make_passes(threads: int, host: Simulator | None = None) -> Any:
    """On the threads of `host` if it has that many: a second pool's threads would spin while the first's work."""
    return learning().Passes(instruction_set(), threads, host.batch if host and host.threads == threads else None)


def backend_for(network: Network, hyper: Hyperparameters, passes: Any) -> "NativeBackend | TorchBackend":
    native = network.critic and not (network.memory or network.coarse) and network.log_std.is_cpu
    return NativeBackend(network, hyper, passes) if native else TorchBackend(network, hyper)


def native_actor(network: Network) -> Callable[[np.ndarray], np.ndarray]:
    """An MLP's mean actions for rows of float32 observations, on the caller's thread. Each row is rounded alike."""
    actor, passes = _actor(network), make_passes(1)

    def means(observations: np.ndarray) -> np.ndarray:
        passes.forward(actor, observations, found := np.empty((len(observations), len(network.log_std)), np.float32))
        return found

    return means


class NativeBackend:
    def __init__(self, network: Network, hyper: Hyperparameters, passes: Any) -> None:
        assert network.critic
        self.network, self.hyper, self._passes = network, hyper, passes
        self._actor = _actor(network)
        self._critic = _mlp(network.privileged or network.observations, [*network.critic, network.value])
        self._log_std, self._log_std_gradient = _with_gradient(network.log_std)
        self._partners, self._soap = network.partners.numpy(), None

    def act(self, rollout: Rollout, step: int, state: Tensor, seed: int) -> tuple[np.ndarray, Tensor]:
        means, actions, log_probs = rollout.means[step], rollout.actions[step], rollout.log_probs[step]
        controls = np.empty_like(actions)
        self._passes.act(
            self._actor, rollout.observations[step], self._log_std, seed, means, actions, controls, log_probs
        )
        if "bounds" in self.network.shape:
            controls = self.network.to_bounds(torch.from_numpy(controls)).numpy()
        return controls, state

    def evaluate(self, rollout: Rollout) -> tuple[np.ndarray, np.ndarray]:
        means, values = rollout.means, np.empty(rollout.starts.shape, np.float32)
        if self.hyper.overlap:
            self._passes.forward(self._actor, rollout.observations[:-1], means := np.empty_like(means))
        self._passes.forward(self._critic, rollout.critic_observations, values)
        return means, values

    def begin(self, samples: Samples, state: Tensor) -> None:
        self._samples, self._anchor_log_std = samples._asdict(), self._log_std.copy()

    def gradient(self, chosen: np.ndarray) -> dict[str, float]:
        hyper, log_std = self.hyper, self._log_std
        weights = hyper.clip, hyper.value_clip, hyper.value_weight, hyper.bound_weight, hyper.action_weight
        (policy_loss, value_loss, action_loss, kl, clipped), slope, squares = self._passes.gradient(
            self._actor, self._critic, self._samples, chosen, log_std, self._anchor_log_std, (*weights, MOST_CORRECTION)
        )
        self._log_std_gradient[:] = slope = (slope + slope[self._partners]) / 2 - hyper.entropy_weight
        self._norm = math.sqrt(squares + slope @ slope)
        entropy = float(log_std.sum()) + len(log_std) * UNIT_ENTROPY
        loss = policy_loss + hyper.value_weight * value_loss + action_loss - hyper.entropy_weight * entropy
        figures = {"loss": loss, "policy_loss": policy_loss, "value_loss": value_loss}
        return figures | {"entropy": entropy, "kl": kl, "clipped": clipped}

    def descend(self, optimiser: Soap) -> None:
        if not math.isfinite(self._norm):
            raise RuntimeError("The loss's gradient is not finite.")
        groups = optimiser.param_groups
        if self._soap is None:  # not before now, since loading a checkpoint replaces the state's tensors
            self._soap = learning().Soap([_arrays(own, optimiser) for group in groups for own in group["params"]])
        rates = [group["lr"] for group in groups for _ in group["params"]]
        self._passes.step(self._soap, rates, min(1, MOST_GRADIENT / (self._norm + 1e-6)), MOMENTUM, MEMORY)
        optimiser.renew_axes(self._passes.threads)


def _arrays(weights: Tensor, optimiser: Soap) -> dict[str, np.ndarray]:
    state = {name: own.numpy() for name, own in optimiser.state_of(weights).items()}
    return state | dict(zip(("weights", "gradient"), _with_gradient(weights), strict=True))


def _with_gradient(weights: Tensor) -> tuple[np.ndarray, np.ndarray]:
    if weights.grad is None:
        weights.grad = torch.zeros_like(weights)
    return weights.detach().numpy(), weights.grad.numpy()


def _actor(network: Network) -> Any:
    return _mlp(network.observations, [*network.first, *network.rest, network.mean])


def _mlp(normaliser: Normaliser, modules: list[nn.Module]) -> Any:
    layers = []
    for layer in modules:
        if isinstance(layer, MirroredLinear):
            bases, tensors = (layer.inputs, layer.outputs), (layer.even, layer.odd, layer.even_bias)
        elif isinstance(layer, nn.Linear):
            bases = Basis(identity(layer.in_features)), Basis(identity(layer.out_features))
            tensors = layer.weight, torch.zeros(0, 0), layer.bias
        else:
            continue  # a ReLU
        layers.append([*((_pairs(*own.into), _pairs(*own.back)) for own in bases), *map(_with_gradient, tensors)])
    return learning().Mlp(layers, normaliser.mean.numpy(), normaliser.variance.numpy(), LEAST_VARIANCE, FARTHEST)


def _pairs(index: np.ndarray, weight: np.ndarray) -> np.ndarray:
    pairs: Any = np.empty(len(index), learning().pair)
    pairs["index"], pairs["weight"] = index, weight
    return pairs
