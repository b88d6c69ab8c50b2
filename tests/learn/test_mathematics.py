"""The networks and the update, against second ways to the same numbers."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common.buffers import RolloutBuffer

from surefoot.learn.ppo.hyperparameters import Hyperparameters
from surefoot.learn.ppo.native_backend import make_passes
from surefoot.learn.ppo.networks import Network
from surefoot.learn.ppo.normaliser import Normaliser
from surefoot.learn.ppo.rollouts import Collector
from surefoot.learn.ppo.soap import Soap
from surefoot.learn.ppo.torch_backend import log_probability
from surefoot.learn.ppo.update import Learner
from surefoot.learn.runs.env_factory import make_envs

POLICIES = pytest.mark.parametrize(("policy", "critic"), [("mlp", (16,)), ("mlp", ()), ("mamba", ())])


def shaken(policy, seed=0):
    torch.manual_seed(seed)
    network = Network(5, 3, policy, (12, 8), ()).double()
    for parameter in network.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    return network


def stepped(network, observations, state, starts):
    means = []
    for frame, start in zip(observations, starts, strict=True):
        mean, state = network.act(frame, state, start)
        means.append(mean)
    return torch.stack(means)


@given(seed=st.integers(0, 999), frames=st.integers(1, 12), share=st.sampled_from([0, 0.2, 0.6, 1]))
def test_mamba_a_frame_at_a_time_equals_its_sequence_form(seed, frames, share):
    network = shaken("mamba", seed)
    observations, starts = torch.randn(frames, 4, 5).double(), torch.rand(frames, 4) < share
    state, weights = torch.randn_like(network.blank_state(4)), [*network.memory.parameters()]
    one, whole = (
        stepped(network, observations, state, starts),
        network(network.observations(observations), state, starts)[0],
    )
    torch.testing.assert_close(one, whole, rtol=1e-10, atol=1e-10)  # float64's rounding
    torch.testing.assert_close(*(torch.autograd.grad(own.square().sum(), weights) for own in (one, whole)))


def test_mamba_remembers_past_its_convolution_but_not_past_an_episodes_start():
    network, starts = shaken("mamba"), torch.zeros(12, 2, dtype=torch.bool)
    starts[1, 1] = True
    observations = torch.randn(12, 2, 5).double()
    other = torch.cat([-observations[:1], observations[1:]])
    first, second = (stepped(network, own, network.blank_state(2), starts) for own in (observations, other))
    assert (first[8, 0] != second[8, 0]).all()
    assert torch.equal(first[1:, 1], second[1:, 1])


def test_the_normaliser_has_the_moments_of_all_that_it_saw():
    torch.manual_seed(0)
    normaliser, values = Normaliser(3), torch.randn(100, 3).cumsum(0) + 50
    for part in values.split([1, 60, 39]):
        normaliser.update(part)
    torch.testing.assert_close(normaliser.mean, values.mean(0))
    torch.testing.assert_close(normaliser.variance, values.var(0, correction=0), rtol=1e-4, atol=0)
    _, mean, variance = make_passes(2).moments(values.numpy(), (odd := np.arange(100) % 2 == 1))
    np.testing.assert_allclose([mean, variance], [(own := values.double().numpy()[odd]).mean(0), own.var(0)], 1e-9)


def test_a_time_out_is_owed_its_last_frames_value_and_a_fall_nothing():
    # Worlds: falls on step 1; runs out of time on it; both at once; goes on; runs out of time on the last step.
    terminated, truncated = np.zeros((2, 3, 5), bool)
    terminated[1, [0, 2]] = truncated[1, [1, 2]] = truncated[2, 4] = True
    values = np.tile(np.float32([[3], [5], [8], [16]]), 5)
    advantages = make_passes(1).advantages(np.ones((3, 5), np.float32), values, terminated, truncated, 0.5, 1)
    assert (advantages + values[:-1])[0].tolist() == [1.5, 1.5 + 8 / 4, 1.5, 1.75 + 16 / 8, 1.75 + 16 / 8]


def test_the_advantages_are_those_of_stable_baselines():
    rng, buffer = np.random.default_rng(0), RolloutBuffer(9, Box(0, 1), Box(0, 1), "cpu", 0.8, 0.9, 37)
    rewards, values, ended = (
        rng.random((9, 37), np.float32),
        rng.random((10, 37), np.float32),
        rng.random((9, 37)) < 0.2,
    )
    buffer.rewards[:], buffer.values[:], buffer.episode_starts[1:] = rewards, values[:-1], ended[:-1]
    buffer.compute_returns_and_advantage(torch.from_numpy(values[-1]), ended[-1])
    ours = make_passes(2).advantages(rewards, values, ended, np.zeros_like(ended), 0.9, 0.8)
    np.testing.assert_allclose(ours, buffer.advantages, atol=1e-5)  # float32's rounding


def second_rollout(policy="mlp", critic=(16,), **settings):
    torch.manual_seed(0)
    network, passes = Network(45, 17, policy, (16,), critic, 0.3), make_passes(1)
    network.mean.weight.data *= 30
    hyper = Hyperparameters(normalise=False, steps=10, minibatch=20, **settings)
    collector = Collector(
        make_envs("surefoot/GymHumanoid-v0", 4, 1, {"max_episode_steps": 6}), network, hyper, passes, 0
    )
    collector.collect()
    return collector.collect(), Learner(network, hyper, passes, 0)


def figures_of(learner, samples, state):
    learner.backend.begin(samples, state)
    return learner.backend.gradient(np.arange(len(state) if learner.network.memory else samples.valid.size))


@POLICIES
def test_the_learner_finds_the_probabilities_with_which_the_collector_acted(policy, critic):
    rollout, learner = second_rollout(policy, critic, overlap=True)
    assert rollout.truncated[:, 0].nonzero()[0].tolist() == [2, 9]  # six steps and a reset make a period of seven
    assert (~rollout.valid[:, 0]).nonzero()[0].tolist() == [3]
    assert rollout.starts[:, 0].nonzero()[0].tolist() == [4]
    assert (rollout.report["length"], rollout.report["survival"]) == (6, 1)
    actions, means = map(torch.tensor, (rollout.actions, learner.prepare(rollout)[0].means))
    np.testing.assert_allclose(
        log_probability(actions, means, learner.network.log_std.data), rollout.log_probs, 0, 1e-4
    )


@POLICIES
def test_old_data_is_weighed_against_the_policy_that_acted(policy, critic):
    rollout, learner = second_rollout(policy, critic, overlap=True)
    network = learner.network
    network.mean.bias.data += 0.02
    samples, _ = learner.prepare(rollout)
    figures = figures_of(learner, samples, rollout.state)
    seen, starts, actions = map(torch.tensor, (samples.observations, samples.starts, samples.actions))
    means, _ = network(network.observations(seen), rollout.state, starts)
    ratios = np.exp(log_probability(actions, means, network.log_std).detach().numpy() - rollout.log_probs)
    assert ratios.std() > 0.1
    assert figures["policy_loss"] == pytest.approx(-(ratios * samples.advantages)[samples.valid].mean(), abs=1e-5)
    assert figures["clipped"] == 0


@pytest.mark.parametrize("critic", [(16,), ()])
def test_clipped_samples_pull_no_further(critic):
    rollout, learner = second_rollout("mlp", critic, bound_weight=0, action_weight=0)
    samples, network = learner.prepare(rollout)[0], learner.network
    # The policy has since moved from the bad actions right on to the good ones.
    gain = np.sign(samples.advantages)[..., None] > 0
    beyond = samples._replace(
        actions=np.where(gain, samples.means, samples.means + 0.3),
        means=samples.means + 0.3,
        values=samples.values - 1,
        returns=samples.values + 1,
    )
    for own, pulls in ((samples, True), (beyond, False)):
        figures_of(learner, own, rollout.state)
        assert [own.grad.any() for own in (network.mean.bias, network.value.bias)] == [pulls] * 2


def test_an_update_that_goes_too_far_stops_and_lowers_the_rate():
    rollout, hasty = second_rollout("mlp", learning_rate=0.01, target_kl=1e-4)
    far, near = hasty.update(rollout), second_rollout("mlp", learning_rate=1e-5, epochs=3)[1].update(rollout)
    assert (far["minibatches"], near["minibatches"]) == (2, 6)
    assert far["learning_rate"] < 0.01 and near["learning_rate"] > 1e-5


def test_soap_solves_a_regression_on_correlated_inputs_where_adam_crawls():
    def final_miss(make, steps=1500):
        torch.manual_seed(0)
        mixing = torch.linalg.qr(torch.randn(12, 12)).Q * torch.logspace(0, -2, 12)[:, None]
        weights, truth = torch.zeros(6, 12, requires_grad=True), torch.randn(6, 12)
        optimiser = make([{"params": [weights], "lr": 0.03}])
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = 0.03 * (1 - step / steps)
            optimiser.zero_grad()
            (torch.randn(64, 12) @ mixing @ (weights - truth).T + 0.1 * torch.randn(64, 6)).square().mean().backward()
            optimiser.step()
        return (weights - truth).square().mean().item()

    assert final_miss(Soap) < final_miss(torch.optim.Adam) / 10
