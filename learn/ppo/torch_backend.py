"""A network's passes in torch, for any policy and device. PPO's loss (Schulman et al., 2017) is stated here.

The policy that acted may be an update older than the one from which this update starts, the anchor. The surrogate is

    (anchor / acted) min(r A, clip(r) A),  r = policy / anchor,

so the whole ratio is against the policy that acted, and the clip is centred on the anchor (Hilton et al., 2022).
"""

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Normal, kl_divergence

from .experience import Rollout, Samples
from .hyperparameters import Hyperparameters
from .networks import Network
from .soap import Soap

MOST_GRADIENT = 1.0
MOST_CORRECTION = 5.0  # of anchor / acted, so that no one sample rules a minibatch


def log_probability(actions: Tensor, means: Tensor, log_std: Tensor) -> Tensor:
    return Normal(means, log_std.exp(), validate_args=False).log_prob(actions).sum(-1)


class TorchBackend:
    def __init__(self, network: Network, hyper: Hyperparameters) -> None:
        self.network, self.hyper = network, hyper

    @torch.no_grad()
    def act(self, rollout: Rollout, step: int, state: Tensor, seed: int) -> tuple[np.ndarray, Tensor]:
        """Fill in that step's means, actions and probabilities. Gives the environment's actions, and the next state."""
        network = self.network
        means, state = network.act(self._tensor(rollout.observations[step]), state, self._tensor(rollout.starts[step]))
        noise = torch.empty_like(means).normal_(generator=torch.Generator(means.device).manual_seed(seed))
        actions = means + noise * network.log_std.exp()
        found = means, actions, log_probability(actions, means, network.log_std)
        rollout.means[step], rollout.actions[step], rollout.log_probs[step] = (own.cpu().numpy() for own in found)
        return network.to_bounds(actions).cpu().numpy(), state

    @torch.no_grad()
    def evaluate(self, rollout: Rollout) -> tuple[np.ndarray, np.ndarray]:
        """The present network's mean actions for every step, and its normalised values for every frame."""
        network, group = self.network, max(1, self.hyper.minibatch // len(rollout.starts))  # few enough for the cache
        seen, privileged = (own.split(group, 1) for own in self._normalised(rollout))
        starts = self._tensor(rollout.starts).split(group, 1)
        if network.critic and not self.hyper.overlap:  # it is the policy that acted
            return rollout.means, torch.cat([*map(network.criticise, privileged)], 1).cpu().numpy()
        found = map(network, seen, rollout.state.split(group), starts, privileged)
        means, values = (torch.cat(parts, 1).cpu().numpy() for parts in zip(*found, strict=True))
        return means[:-1], values

    def begin(self, samples: Samples, state: Tensor) -> None:
        """Of an update. For an MLP every sample is a sequence of one frame."""
        self._anchor_log_std = self.network.log_std.detach().clone()
        self._samples, self._state = Samples(*self._normalised(samples), *map(self._tensor, samples[2:])), state
        if not self.network.memory:
            self._samples = Samples(*(field.flatten(0, 1)[None] for field in self._samples))
            self._state = self.network.blank_state(samples.valid.size)

    def gradient(self, chosen: np.ndarray) -> dict[str, float]:
        """Of the loss on these sequences, into the parameters' `grad`. Gives the figures for the log."""
        network, rows = self.network, self._tensor(chosen)
        figures = self._loss(Samples(*(field.index_select(1, rows) for field in self._samples)), self._state[rows])
        network.zero_grad()
        figures["loss"].backward()
        slope = network.log_std.grad
        assert slope is not None
        network.log_std.grad = (slope + slope[network.partners]) / 2
        return {name: figure.item() for name, figure in figures.items()}

    def descend(self, optimiser: Soap) -> None:
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), MOST_GRADIENT, error_if_nonfinite=True)
        optimiser.step()

    def _loss(self, samples: Samples, state: Tensor) -> dict[str, Tensor]:
        hyper, log_std, anchor_log_std = self.hyper, self.network.log_std, self._anchor_log_std
        shares = samples.valid / samples.valid.sum().clamp(min=1)
        means, values = self.network(samples.observations, state, samples.starts, samples.critic_observations)

        anchor = log_probability(samples.actions, samples.means, anchor_log_std)
        corrections = (anchor - samples.log_probs).exp().clamp(max=MOST_CORRECTION)
        ratios = (log_probability(samples.actions, means, log_std) - anchor).exp()
        clipped = ratios.clamp(1 - hyper.clip, 1 + hyper.clip)
        surrogate = corrections * torch.minimum(ratios * samples.advantages, clipped * samples.advantages)
        policy_loss = -(shares * surrogate).sum()

        near = values.clamp(samples.values - hyper.value_clip, samples.values + hyper.value_clip)
        value_loss = (shares * torch.maximum((values - samples.returns) ** 2, (near - samples.returns) ** 2)).sum()

        excess = hyper.bound_weight * (means.abs() - 1).relu().square() + hyper.action_weight * means.square()
        entropy = Normal(0.0, log_std.exp()).entropy().sum()
        loss = policy_loss + hyper.value_weight * value_loss + (shares * excess.sum(-1)).sum()
        figures = {"loss": loss - hyper.entropy_weight * entropy, "policy_loss": policy_loss, "value_loss": value_loss}
        with torch.no_grad():
            kl = kl_divergence(Normal(samples.means, anchor_log_std.exp(), False), Normal(means, log_std.exp(), False))
            figures |= {"entropy": entropy, "kl": (shares * kl.sum(-1)).sum()}
            return figures | {"clipped": (shares * (ratios != clipped)).sum()}

    def _normalised(self, frames: Rollout | Samples) -> tuple[Tensor, Tensor]:
        """The actor's and the critic's observations."""
        network, seen = self.network, self.network.observations(self._tensor(frames.observations))
        return seen, network.privileged(self._tensor(frames.critic_observations)) if network.privileged else seen

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, device=self.network.log_std.device)
