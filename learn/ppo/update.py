"""One update of proximal policy optimisation (Schulman et al., 2017).

The policy that acted may be an update older than the one from which this update starts, the anchor. The surrogate is

    (anchor / acted) min(r A, clip(r) A),  r = policy / anchor,

so the whole ratio is against the policy that acted, and the clip is centred on the anchor (Hilton et al., 2022).
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.utils import explained_variance
from torch import Tensor
from torch.distributions import Normal, kl_divergence

from .hyperparameters import Hyperparameters
from .networks import Network
from .rollouts import Rollout, log_probability
from .soap import Soap

LEARNING_RATES = (1e-6, 1e-2)
MOST_RATE_CHANGE = 1.5  # after one update
STOP_AT = 3.0  # times the target KL
MOST_GRADIENT = 1.0
MOST_CORRECTION = 5.0  # of anchor / acted, so that no one sample rules a minibatch


class Samples(NamedTuple):
    """Each is (frames, sequences, ...). For an MLP every sample is a sequence of one frame."""

    observations: Tensor
    starts: Tensor
    actions: Tensor
    valid: Tensor
    corrections: Tensor
    advantages: Tensor
    returns: Tensor
    means: Tensor  # this and the rest are the anchor's
    log_probs: Tensor
    values: Tensor


def estimate_advantages(rollout: Rollout, values: np.ndarray, hyper: Hyperparameters) -> np.ndarray:
    """`values` has the rollout's extra frame. An episode whose time ran out is owed its last frame's value."""
    ended, unused = rollout.terminated | rollout.truncated, Box(0, 1)
    buffer = RolloutBuffer(len(ended), unused, unused, "cpu", hyper.gae_lambda, hyper.discount, ended.shape[1])
    buffer.rewards[:] = rollout.rewards + hyper.discount * values[1:] * (ended & ~rollout.terminated)
    buffer.values[:], buffer.episode_starts[1:] = values[:-1], ended[:-1]
    buffer.compute_returns_and_advantage(torch.from_numpy(values[-1]), ended[-1])
    return buffer.advantages


class Learner:
    def __init__(self, network: Network, hyper: Hyperparameters, seed: int) -> None:
        self.network, self.hyper = network, hyper
        critic = [*network.critic.parameters(), *network.value.parameters()] if network.critic else []
        actor = [own for own in network.parameters() if all(own is not other for other in critic)]
        groups = [{"params": actor, "lr": hyper.learning_rate}, {"params": critic, "lr": hyper.critic_rate}]
        self.optimiser = Soap(groups)
        self._generator = torch.Generator().manual_seed(seed)

    def update(self, rollout: Rollout, done: float = 0.0) -> dict[str, float]:
        """`done` is the share of the run that is over."""
        network, hyper = self.network, self.hyper
        target_kl = hyper.target_kl * (1 - done * (1 - hyper.last_kl))
        samples, explained = self.prepare(rollout)
        state, anchor_std = rollout.state, network.log_std.detach().exp()
        count = math.ceil(samples.valid.numel() / hyper.minibatch)
        if not network.memory:
            samples = Samples(*(field.flatten(0, 1)[None] for field in samples))
            state = network.blank_state(samples.valid.shape[1])
        orders = (torch.randperm(len(state), generator=self._generator) for _ in range(hyper.epochs))
        history: list[dict[str, float]] = []
        for chosen in (part for order in orders for part in order.to(state.device).chunk(count)):
            minibatch = Samples(*(field.index_select(1, chosen) for field in samples))
            loss, figures = self.loss(minibatch, state[chosen], anchor_std)
            history.append(figures)
            if figures["kl"] > STOP_AT * target_kl:
                break
            self.optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), MOST_GRADIENT, error_if_nonfinite=True)
            self.optimiser.step()
        if hyper.normalise:
            network.update_normalisers(rollout.observations[:-1], rollout.state, rollout.starts[:-1])
        report = {name: float(np.mean([own[name] for own in history])) for name in history[0]}
        report |= {"kl": history[-1]["kl"], "explained_variance": explained, "minibatches": len(history)}
        rate = self._adapt_rate(report["kl"], target_kl)
        return report | {"noise": anchor_std.mean().item(), "learning_rate": rate}

    @torch.no_grad()
    def prepare(self, rollout: Rollout) -> tuple[Samples, float]:
        """Also gives the share of the returns' variance that the critic explains."""
        network, device = self.network, rollout.actions.device
        observations = network.observations(rollout.observations)
        group = max(1, self.hyper.minibatch // len(observations))  # worlds, few enough for the cache
        groups = zip(
            observations.split(group, 1), rollout.state.split(group), rollout.starts.split(group, 1), strict=True
        )
        if self.hyper.overlap or not network.critic:
            means, outputs = (torch.cat(parts, 1) for parts in zip(*(network(*own) for own in groups), strict=True))
            means = means[:-1]
        else:  # the anchor is the policy that acted
            means, outputs = rollout.means, torch.cat([network.criticise(own) for own, _, _ in groups], 1)
        values, valid = network.returns.restore(outputs), torch.as_tensor(rollout.valid, device=device)
        advantages = torch.as_tensor(estimate_advantages(rollout, values.cpu().numpy(), self.hyper), device=device)
        returns = advantages + values[:-1]
        network.returns.update(returns[valid])
        log_probs = log_probability(rollout.actions, means, network.log_std)
        samples = Samples(
            observations=observations[:-1],
            starts=rollout.starts[:-1],
            actions=rollout.actions,
            valid=valid,
            corrections=(log_probs - rollout.log_probs).exp().clamp(max=MOST_CORRECTION),
            advantages=(advantages - advantages[valid].mean()) / (advantages[valid].std(correction=0) + 1e-8),
            returns=(returns - network.returns.mean) / network.returns.deviation,
            means=means,
            log_probs=log_probs,
            values=outputs[:-1],
        )
        return samples, explained_variance(values[:-1][valid].cpu().numpy(), returns[valid].cpu().numpy())

    def loss(self, samples: Samples, state: Tensor, anchor_std: Tensor) -> tuple[Tensor, dict[str, float]]:
        hyper, log_std = self.hyper, self.network.log_std
        shares = samples.valid / samples.valid.sum().clamp(min=1)
        means, values = self.network(samples.observations, state, samples.starts)

        ratios = (log_probability(samples.actions, means, log_std) - samples.log_probs).exp()
        clipped = ratios.clamp(1 - hyper.clip, 1 + hyper.clip)
        surrogate = samples.corrections * torch.minimum(ratios * samples.advantages, clipped * samples.advantages)
        policy_loss = -(shares * surrogate).sum()

        near = values.clamp(samples.values - hyper.value_clip, samples.values + hyper.value_clip)
        value_loss = (shares * torch.maximum((values - samples.returns) ** 2, (near - samples.returns) ** 2)).sum()

        excess = hyper.bound_weight * (means.abs() - 1).relu().square() + hyper.action_weight * means.square()
        entropy = Normal(0.0, log_std.exp()).entropy().sum()
        loss = policy_loss + hyper.value_weight * value_loss + (shares * excess.sum(-1)).sum()
        loss = loss - hyper.entropy_weight * entropy
        with torch.no_grad():
            kl = kl_divergence(Normal(samples.means, anchor_std, False), Normal(means, log_std.exp(), False)).sum(-1)
            figures = {"loss": loss, "policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
            figures |= {"kl": (shares * kl).sum(), "clipped": (shares * (ratios != clipped)).sum()}
        return loss, {name: figure.item() for name, figure in figures.items()}

    def _adapt_rate(self, kl: float, target_kl: float) -> float:
        """KL grows as the square of the rate. Going half way, in logarithms, smooths its noise."""
        change = np.clip((target_kl / max(kl, 1e-12)) ** 0.25, 1 / MOST_RATE_CHANGE, MOST_RATE_CHANGE)
        group = self.optimiser.param_groups[0]
        group["lr"] = float(np.clip(group["lr"] * change, *LEARNING_RATES))
        return group["lr"]
