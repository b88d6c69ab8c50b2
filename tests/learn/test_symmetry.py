"""The mirror, the privileged critic and the average of the weights, in whole runs."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from surefoot.envs import Layout
from surefoot.learn import load_policy, train
from surefoot.learn.runs.checkpoints import checkpoints
from surefoot.learn.runs.policy import read_policy
from surefoot.learn.runs.run_folder import read_log

from .common import TINY, Cue

pytestmark = pytest.mark.unsanitized


def lopsidedness(policy):
    """How far its actions for a mirrored observation are from the mirror image of its actions, over their size."""
    envs = policy.make_envs(8, 1)
    mirror, seen = envs.mirror, envs.reset(seed=0)[0]
    seen += np.random.default_rng(0).normal(0, 0.05, seen.shape)
    before = seen[::-1]  # for a memory to hold
    actions = policy.predict(seen, policy.predict(before)[1])[0]
    others = policy.predict(mirror.observations(seen), policy.predict(mirror.observations(before))[1])[0]
    return abs(others - mirror.actions(actions)).max() / abs(actions).max()


@pytest.mark.parametrize("settings", [{}, {"critic": []}, {"policy": "mamba"}, {"overlap": True, "hidden": [9, 4]}])
def test_a_policy_treats_both_sides_alike(settings, tmp_path):
    train("Walk", tmp_path, samples=200, threads=1, **TINY | settings)
    policy = train("Walk", tmp_path, samples=400, threads=1)
    assert lopsidedness(policy) < 1e-5  # float32's rounding
    noise = policy.network.log_std
    assert torch.equal(noise, noise[policy.make_envs().mirror.actions.index]) and noise.std() > 0


def test_a_policy_that_learned_without_the_mirror_is_not_forced_into_it(tmp_path):
    start = train("Walk", tmp_path / "a", samples=200, threads=1, symmetry=False, **TINY)
    tuned = train("Walk", tmp_path / "b", samples=1, threads=1, start=start, learning_rate=1e-6, **TINY)
    assert lopsidedness(start) > 0.1
    torch.testing.assert_close(tuned.network.mean.weight, start.network.mean.weight, rtol=0, atol=1e-5)


def test_a_run_goes_on_where_its_mirror_is_gone(trained, tmp_path):
    folder, before = shutil.copytree(trained, tmp_path / "run"), load_policy(trained)
    envs = before.make_envs(TINY["worlds"], 1)
    vars(envs)["mirror"] = None  # as a server's worlds have none
    after = train("Stand", folder, samples=before.training["samples"] + 1, envs=envs)
    assert lopsidedness(before) < 1e-5 < lopsidedness(after)
    torch.testing.assert_close(after.network.first[0].weight, before.network.first[0].weight, rtol=0, atol=0.01)


class Secret(Cue):
    """Its rewards have a large part that only the critic's observations tell."""

    layout = Layout({"cue": 1}, {"actions": 1})
    vars(layout)["critic"] = SimpleNamespace(size=2)

    def observe(self, group):
        self.secrets = 100 + self.np_random.normal(size=self.num_envs)
        return np.float32([self.secrets, np.ones(self.num_envs)]).T

    def step(self, actions):
        seen, rewards, *rest = super().step(actions)
        return seen, rewards + 5 * (self.secrets - 100), *rest


@pytest.mark.parametrize("settings", [{}, {"policy": "mamba"}])
def test_a_privileged_critic_reads_its_own_observations(settings, tmp_path):
    given = {"hidden": [8], "critic": [16], "steps": 10, "minibatch": 80, "discount": 0, "critic_rate": 0.01} | settings
    train("Secret", tmp_path, samples=3000, envs=Secret(32), threads=1, **given)
    policy = train("Secret", tmp_path, samples=6000, envs=Secret(32), threads=1)
    assert read_log(tmp_path)[-1]["explained_variance"] > 0.9
    assert policy.network.privileged.mean.tolist() == pytest.approx([100, 1], abs=0.1)
    assert load_policy(tmp_path).predict([0.5])[0] == policy.predict([0.5])[0]


def test_the_stored_policy_is_the_average_of_the_weights_that_acted(tmp_path):
    average = 0
    for updates in range(4):  # each is resumed from the checkpoint of the one before
        samples = load_policy(tmp_path).training["samples"] + 1 if updates else 1
        policy = train("Cue", tmp_path, samples=samples, envs=Cue(8), average=0.5, **TINY)
        latest = read_policy(checkpoints(tmp_path)[-1])[1]["weights.mean.weight"]
        average = average + (latest - average) / (1 + 0.5 * updates)
    torch.testing.assert_close(policy.network.mean.weight, average, rtol=0, atol=1e-8)
    assert (average - latest).abs().max() > 1e-4


def test_any_number_of_threads_gives_the_same_policy(tmp_path):
    given = {"samples": 3000, "worlds": 40, "steps": 8, "minibatch": 64, "hidden": [40, 20], "critic": [20]}
    one, many = (train("Walk", tmp_path / str(own), threads=own, **given).network.state_dict() for own in (1, 5))
    assert all(map(torch.equal, one.values(), many.values()))
