"""PPO in one file, in CleanRL's style, for any Gymnasium vector environment with continuous actions.

python examples/cleanrl_ppo.py --env surefoot/Walk-v0 --options '{"rig": "creature"}' --samples 5000000
"""

import argparse
import json
import time

import gymnasium as gym
import numpy as np
import torch
from gymnasium.wrappers.utils import RunningMeanStd
from torch import nn

import surefoot.envs  # noqa: F401

STEPS, EPOCHS, MINIBATCHES = 24, 3, 6
DISCOUNT, GAE_LAMBDA, CLIP, TARGET_KL = 0.97, 0.9, 0.2, 0.03


def network(inputs: int, outputs: int, last_gain: float) -> nn.Sequential:
    layers = [nn.Linear(inputs, 128), nn.Linear(128, 128), nn.Linear(128, outputs)]
    for layer, gain in zip(layers, (1.0, 1.0, last_gain), strict=True):
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.SiLU(), layers[1], nn.SiLU(), layers[2])


class Agent(nn.Module):
    def __init__(self, inputs: int, actions: int, noise: float) -> None:
        super().__init__()
        self.actor, self.critic = network(inputs, actions, 0.01), network(inputs, 1, 0.1)
        self.log_std = nn.Parameter(torch.full((actions,), np.log(noise)))
        self.seen, self.returns = RunningMeanStd(shape=(inputs,)), RunningMeanStd()

    def normalised(self, observations: np.ndarray) -> torch.Tensor:
        scaled = (observations - self.seen.mean) / np.sqrt(self.seen.var + 1e-4)
        return torch.as_tensor(scaled, dtype=torch.float32).clamp(-5, 5)

    def policy(self, inputs: torch.Tensor) -> torch.distributions.Normal:
        return torch.distributions.Normal(self.actor(inputs), self.log_std.exp(), validate_args=False)

    def value(self, inputs: torch.Tensor) -> torch.Tensor:
        """In the rewards' units. The critic itself works in standard deviations of the returns."""
        return self.critic(inputs)[:, 0] * float(np.sqrt(self.returns.var)) + float(self.returns.mean)


@torch.no_grad()
def collect(envs: gym.vector.VectorEnv, agent: Agent, observations: np.ndarray) -> tuple[list, np.ndarray]:
    """Returns the inputs, actions, log probabilities, advantages and returns of STEPS steps, and where they end."""
    steps, seen = [], []
    for _ in range(STEPS):
        seen.append(observations)
        policy = agent.policy(inputs := agent.normalised(observations))
        actions = policy.sample()
        observations, rewards, terminated, truncated, info = envs.step(actions.numpy())
        rewards = torch.as_tensor(rewards, dtype=torch.float32)
        if (timed_out := truncated & ~terminated).any():  # a time-out is not a fall: the episode had a future
            rewards[timed_out] += DISCOUNT * agent.value(agent.normalised(np.stack(info["final_obs"][timed_out])))
        going_on = torch.as_tensor(~(terminated | truncated))
        steps.append((inputs, actions, policy.log_prob(actions).sum(1), agent.value(inputs), rewards, going_on))
    inputs, actions, log_probabilities, values, rewards, going_on = map(torch.stack, zip(*steps, strict=True))

    advantages, advantage, next_value = torch.zeros_like(values), 0, agent.value(agent.normalised(observations))
    for step in reversed(range(STEPS)):
        future = DISCOUNT * going_on[step] * (next_value + GAE_LAMBDA * advantage)
        advantages[step] = advantage = rewards[step] + future - values[step]
        next_value = values[step]
    returns = advantages + values
    agent.seen.update(np.concatenate(seen))
    agent.returns.update(returns.flatten().numpy())
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    return [each.flatten(0, 1) for each in (inputs, actions, log_probabilities, advantages, returns)], observations


def update(agent: Agent, optimiser: torch.optim.Optimizer, rollout: list) -> None:
    divergences = []
    for _ in range(EPOCHS):
        for chosen in torch.randperm(len(rollout[0])).chunk(MINIBATCHES):
            inputs, actions, old_log_probabilities, advantages, returns = (each[chosen] for each in rollout)
            log_ratio = agent.policy(inputs).log_prob(actions).sum(1) - old_log_probabilities
            ratio = log_ratio.exp()
            policy_loss = -torch.min(advantages * ratio, advantages * ratio.clamp(1 - CLIP, 1 + CLIP)).mean()
            value_loss = (agent.value(inputs) - returns).square().mean() / float(agent.returns.var)
            optimiser.zero_grad()
            (policy_loss + value_loss).backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 1.0)
            optimiser.step()
            divergences.append((ratio - 1 - log_ratio).mean().item())
    # Steer the learning rate so that an update moves the policy by about TARGET_KL.
    settings = optimiser.param_groups[0]
    settings["lr"] = min(settings["lr"] * (1.2 if np.mean(divergences[-MINIBATCHES:]) < TARGET_KL else 1 / 1.2), 3e-3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="surefoot/Stand-v0")
    parser.add_argument("--options", type=json.loads, default={}, help="the environment's, as JSON")
    parser.add_argument("--samples", type=int, default=2_000_000, help="how long to train")
    parser.add_argument("--worlds", type=int, default=256)
    parser.add_argument("--noise", type=float, default=0.2, help="the actions' first standard deviation")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    torch.manual_seed(arguments.seed)
    torch.set_num_threads(1)
    envs = gym.make_vec(arguments.env, arguments.worlds, autoreset_mode="same_step", **arguments.options)
    envs = gym.wrappers.vector.RecordEpisodeStatistics(envs)
    observations, _ = envs.reset(seed=arguments.seed)
    agent = Agent(observations.shape[1], envs.action_space.shape[1], arguments.noise)
    agent.seen.update(observations)
    optimiser = torch.optim.Adam(agent.parameters(), 3e-4, fused=True)

    start, each = time.monotonic(), STEPS * arguments.worlds
    updates = max(1, arguments.samples // each)
    for done in range(1, updates + 1):
        rollout, observations = collect(envs, agent, observations)
        update(agent, optimiser, rollout)
        if (done % 20 == 0 or done == updates) and envs.return_queue:
            print(
                f"{time.monotonic() - start:4.0f} s {done * each:10,} samples: "
                f"return {np.mean(envs.return_queue):.1f}, length {np.mean(envs.length_queue):.0f}"
            )
    envs.close()


if __name__ == "__main__":
    main()
