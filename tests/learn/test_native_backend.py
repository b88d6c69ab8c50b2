"""The trainer's C++ passes, against torch's automatic differentiation."""

import copy

import numpy as np
import pytest
import torch
from scipy import stats

from surefoot.learn.ppo.experience import Rollout, Samples
from surefoot.learn.ppo.hyperparameters import Hyperparameters
from surefoot.learn.ppo.native_backend import NativeBackend, make_passes
from surefoot.learn.ppo.networks import Network
from surefoot.learn.ppo.soap import Soap
from surefoot.learn.ppo.symmetry import Equivariance
from surefoot.learn.ppo.torch_backend import TorchBackend, log_probability
from surefoot.native.extension import instruction_sets

from .common import random_mirror

HYPER = Hyperparameters(entropy_weight=0.01, bound_weight=0.3, action_weight=0.02, value_weight=0.7, value_clip=0.1)
# Inputs, actions, layers, the critic's layers and inputs. Few are whole panels, and 530 is past SOAP's widest side.
SHAPES = [(1, 1, (1,), (1,), None), (37, 5, (33, 16, 7), (19,), 50), (530, 18, (64,), (32, 32), None)]


def backends(shape, mirrored, threads=2):
    inputs, actions, hidden, critic, privileged = shape
    torch.manual_seed(0)
    network = Network(inputs, actions, "mlp", hidden, critic, 0.5, privileged=privileged)
    network.mean.weight.data *= 300  # so that some means are out of bounds
    network.log_std.data += 0.2 * torch.randn(actions)
    for normaliser in filter(None, (network.observations, network.privileged)):
        normaliser.update(torch.randn(9, len(normaliser.mean)))
    if mirrored:
        sizes = {"observations": inputs, "actions": actions} | ({"critic": privileged} if privileged else {})
        network = Equivariance(random_mirror(np.random.default_rng(0), **sizes)).tied(network)
    return NativeBackend(network, HYPER, make_passes(threads)), TorchBackend(copy.deepcopy(network), HYPER)


def acted(backend, steps=3, worlds=61):
    rng, shape = np.random.default_rng(1), backend.network.shape
    seen = 2 * rng.standard_normal((steps + 1, worlds, shape["inputs"]), np.float32)
    others = (
        rng.standard_normal((steps + 1, worlds, shape["privileged"]), np.float32) if "privileged" in shape else seen
    )
    state, starts = backend.network.blank_state(worlds), np.zeros((steps + 1, worlds), bool)
    outputs = np.empty((2, steps, worlds, shape["actions"]), np.float32)
    rollout = Rollout(seen, others, starts, state, *outputs, np.empty((steps, worlds), np.float32), *[None] * 4)
    return rollout, np.stack([backend.act(rollout, step, state, step)[0] for step in range(steps)])


def stale_samples(backend):
    """Of an anchor and an actor that both differ from the network, so that every clip and limit is met."""
    rollout, rng = acted(backend)[0], np.random.default_rng(2)
    means, values = backend.evaluate(rollout)
    stale, advantages, returns, drift = rng.standard_normal((4, *rollout.log_probs.shape), np.float32)
    frames = rollout.observations[:-1], rollout.critic_observations[:-1], rollout.starts[:-1]
    means = means + 0.05 * rng.standard_normal(means.shape, np.float32)
    return Samples(
        *frames,
        rollout.actions,
        stale < 1,
        rollout.log_probs + stale,
        advantages,
        returns,
        means,
        values[:-1] + drift / 5,
    )


def assert_close(ours, theirs, tolerance=2e-5):
    """Float32's rounding over some hundred terms, as a share of the largest number."""
    ours, theirs = (np.asarray(torch.as_tensor(own).detach()) for own in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, 0, tolerance * np.abs(theirs).max(initial=0.01))


@pytest.mark.parametrize("instruction_set", instruction_sets()[:-1])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_passes_and_the_gradient_are_torchs(shape, mirrored, instruction_set, monkeypatch):
    monkeypatch.setenv("SUREFOOT_SIMD", instruction_set)
    ours, theirs = backends(shape, mirrored)
    rollout, controls = acted(ours)
    assert_close(rollout.means, acted(theirs)[0].means)
    assert_close(ours.evaluate(rollout)[1], theirs.evaluate(rollout)[1])
    actions, means = torch.tensor(rollout.actions), torch.tensor(rollout.means)
    assert_close(rollout.log_probs, log_probability(actions, means, ours.network.log_std))
    assert (controls == rollout.actions.clip(-1, 1)).all()

    samples, order = stale_samples(ours), np.random.default_rng(3).permutation(183)
    for backend in (ours, theirs):
        backend.begin(samples, rollout.state)
        backend.network.log_std.data += 0.03
    for chosen in (order[:150], order[150:155]):
        assert ours.gradient(chosen) == pytest.approx(theirs.gradient(chosen), rel=1e-4, abs=1e-6)
        for first, second in zip(ours.network.parameters(), theirs.network.parameters(), strict=True):
            assert_close(first.grad, second.grad)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_step_is_torchs(shape, mirrored):
    pair = backends(shape, mirrored)
    samples, optimisers = stale_samples(pair[0]), []
    for backend in pair:
        torch.manual_seed(0)
        optimisers.append(optimiser := Soap([{"params": [*backend.network.parameters()], "lr": 1e-3}]))
        for state in map(optimiser.state_of, backend.network.parameters()):
            # A nearly singular spread's axes depend on its rounding, so both get the same ones.
            for side in sorted({"left", "right"} & state.keys()):
                state[side].copy_(torch.linalg.qr(torch.randn_like(state[side])).Q)
            state["square"] += 1e-6
        backend.begin(samples, backend.network.blank_state(61))
        for chosen in np.arange(183).reshape(3, -1):
            backend.gradient(chosen)
            backend.descend(optimiser)
    for first, second in zip(*(own.network.parameters() for own in pair), strict=True):
        assert_close(first, second)
        for name, tensor in optimisers[1].state[second].items():
            assert_close(optimisers[0].state[first][name], tensor, 2e-4)  # three steps' rounding, and squares of it


def test_the_noise_is_normal_and_independent():
    backend = backends((3, 5, (4,), (4,), None), False)[0]
    rollout = acted(backend, steps=40, worlds=500)[0]
    noise = (rollout.actions - rollout.means) / backend.network.log_std.detach().exp().numpy()
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01
    for axis, shift in ((0, 1), (1, 1), (1, 16), (2, 1), (2, 2)):
        for own in (noise, noise**2):  # four standard errors
            assert abs(np.corrcoef(own.ravel(), np.roll(own, shift, axis).ravel())[0, 1]) < 4 / np.sqrt(noise.size)


def test_arrays_that_do_not_fit_are_refused():
    backend = backends(SHAPES[1], False)[0]
    samples = stale_samples(backend)
    for changes, chosen, error in (
        ({}, [183], IndexError),
        ({"returns": samples.returns[1:]}, [0], ValueError),
        ({"returns": samples.returns.astype(float)}, [0], TypeError),
    ):
        backend.begin(samples._replace(**changes), None)
        with pytest.raises(error):
            backend.gradient(np.array(chosen))


def test_no_step_is_outsized_after_new_axes_inherit_a_dead_units_zeros():
    """Adam moves each number by about the rate, so a matrix moves by about the root of their count."""
    weights, gradient = torch.zeros(8, 8, requires_grad=True), torch.ones(8, 8)
    gradient[-1] = gradient[:, -1] = 0  # the last axis becomes that of the greatest variance
    optimiser = Soap([{"params": [weights], "lr": 1.0}])
    for scale in (1, 1, 1, 1, 1e-4):
        before, weights.grad = weights.detach().clone(), scale * gradient
        optimiser.step()
        assert (weights - before).norm() <= 8
