"""One update of proximal policy optimisation, and the learner's state between updates."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .experience import Rollout, Samples
from .hyperparameters import Hyperparameters
from .native_backend import backend_for
from .networks import Network
from .soap import Soap
from .symmetry import Equivariance, plain_state

LEAST_RATE, MOST_RATE = 1e-6, 1e-2
MOST_RATE_CHANGE = 1.5  # after one update
# The observations' normalisers see every rollout at first, and one in several once they have settled.
EVERY_ROLLOUT, SETTLED_INTERVAL = 32, 5
STOP_AT = 3.0  # times the target KL


class Learner:
    """`network` is its own, and acts. The policy that is stored is a moving average of it."""

    def __init__(
        self, start: Network, hyper: Hyperparameters, passes: Any, seed: int, symmetry: Equivariance | None = None
    ) -> None:
        """`symmetry` is kept only if `start` has it already."""
        symmetry = symmetry if symmetry and symmetry.holds_for(start) else None
        self.network = network = symmetry.tied(start) if symmetry else copy.deepcopy(start)
        self.hyper, self._passes, self._symmetry = hyper, passes, symmetry
        self._average = copy.deepcopy(network)
        self._both = nn.ModuleDict({"weights": network, "average": self._average})
        self._averaged = [[own.detach() for own in each.parameters()] for each in (self._average, network)]
        self.backend = backend_for(network, hyper, passes)
        critic = [*network.critic.parameters(), *network.value.parameters()] if network.critic else []
        actor = [own for own in network.parameters() if all(own is not other for other in critic)]
        groups = [{"params": actor, "lr": hyper.learning_rate}, {"params": critic, "lr": hyper.critic_rate}]
        self.optimiser = Soap(groups)
        self._generator = np.random.default_rng([seed, 1])

    def update(self, rollout: Rollout, done: float = 0.0, updates: int = 0) -> dict[str, float]:
        """`done` is the share of the run that is over, and `updates` counts those before this."""
        hyper, backend = self.hyper, self.backend
        target_kl = hyper.target_kl * (1 - done * (1 - hyper.last_kl))
        samples, explained = self.prepare(rollout)
        noise = float(np.exp(self.network.log_std.numpy(force=True)).mean())
        backend.begin(samples, rollout.state)
        sequences = len(rollout.state) if self.network.memory else rollout.valid.size
        minibatch = hyper.minibatch * math.sqrt(len(rollout.valid) / hyper.steps)  # smaller while rollouts grow
        size = math.ceil(sequences / math.ceil(rollout.valid.size / minibatch))
        orders = (self._generator.permutation(sequences) for _ in range(hyper.epochs))
        history: list[dict[str, float]] = []
        for chosen in (order[first : first + size] for order in orders for first in range(0, sequences, size)):
            history.append(backend.gradient(chosen))
            if history[-1]["kl"] > STOP_AT * target_kl:
                break
            backend.descend(self.optimiser)
        if updates < EVERY_ROLLOUT or updates % SETTLED_INTERVAL == 0:
            self._update_normalisers(rollout)
        for average, weights in zip(*self._averaged, strict=True):
            average.lerp_(weights, 1 / (1 + hyper.average * updates))
        report = {name: sum(own[name] for own in history) / len(history) for name in history[0]}
        report |= {"kl": history[-1]["kl"], "explained_variance": explained, "minibatches": len(history)}
        return report | {"noise": noise, "learning_rate": self._adapt_rate(report["kl"], target_kl)}

    def prepare(self, rollout: Rollout) -> tuple[Samples, float]:
        """Also gives the share of the returns' variance that the critic explains."""
        hyper, passes, scale = self.hyper, self._passes, self.network.returns
        means, outputs = self.backend.evaluate(rollout)
        values = outputs * scale.deviation.item() + scale.mean.item()
        ends = rollout.terminated, rollout.truncated
        advantages = passes.advantages(rollout.rewards, values, *ends, hyper.discount, hyper.gae_lambda)
        returns = advantages + values[:-1]
        _, (shift,), (unexplained,) = passes.moments(advantages[..., None], rollout.valid)
        count, mean, variance = passes.moments(returns[..., None], rollout.valid)
        scale.merge(count, mean, variance)
        samples = Samples(
            observations=rollout.observations[:-1],
            critic_observations=rollout.critic_observations[:-1],
            starts=rollout.starts[:-1],
            actions=rollout.actions,
            valid=rollout.valid,
            log_probs=rollout.log_probs,
            advantages=(advantages - float(shift)) / (math.sqrt(unexplained) + 1e-8),
            returns=(returns - scale.mean.item()) / scale.deviation.item(),
            means=means,
            values=outputs[:-1],
        )
        return samples, float(1 - unexplained / variance[0]) if variance[0] else math.nan

    def averaged_state(self) -> dict[str, Tensor]:
        """The `state_dict` of the policy to store: the averaged weights, and the present normalisers."""
        for average, present in zip(self._average.buffers(), self.network.buffers(), strict=True):
            average.copy_(present)
        return plain_state(self._average)

    def extras(self) -> dict[str, Tensor]:
        """What a checkpoint holds besides the policy."""
        state = self.optimiser.state_dict()
        extras = {f"{index}.{name}": tensor for index, own in state["state"].items() for name, tensor in own.items()}
        extras["learning_rate"] = torch.tensor(state["param_groups"][0]["lr"], dtype=torch.float64)
        return extras | {name: own.detach() for name, own in self._both.named_parameters()}

    def load_extras(self, extras: Mapping[str, Tensor]) -> None:
        """Before the first update. Where the symmetry has fallen away since, it goes on from the policy alone."""
        state, weights = self.optimiser.state_dict(), dict(self._both.named_parameters())
        stored = {key: own for key, own in extras.items() if key.partition(".")[0] in self._both}
        state["param_groups"][0]["lr"] = extras["learning_rate"].item()
        if stored.keys() == weights.keys() or not (stored or self._symmetry):  # older ones have only the policy's
            self._both.load_state_dict(stored, strict=False)
            for key, tensor in extras.items():
                index, _, name = key.partition(".")
                if index.isdigit():
                    state["state"].setdefault(int(index), {})[name] = tensor
        self.optimiser.load_state_dict(state)

    def _update_normalisers(self, rollout: Rollout) -> None:
        network = self.network
        if self.hyper.normalise:
            network.observations.merge(*self._passes.moments(rollout.observations[:-1], None))
            network.update_channels(rollout.observations[:-1], rollout.state, rollout.starts[:-1])
        if network.privileged:
            network.privileged.merge(*self._passes.moments(rollout.critic_observations[:-1], None))
        if self._symmetry:
            self._symmetry.symmetrise_normalisers(network)

    def _adapt_rate(self, kl: float, target_kl: float) -> float:
        """KL grows as the square of the rate. Going half way, in logarithms, smooths its noise."""
        change = min(max((target_kl / max(kl, 1e-12)) ** 0.25, 1 / MOST_RATE_CHANGE), MOST_RATE_CHANGE)
        group = self.optimiser.param_groups[0]
        group["lr"] = min(max(group["lr"] * change, LEAST_RATE), MOST_RATE)
        return group["lr"]
