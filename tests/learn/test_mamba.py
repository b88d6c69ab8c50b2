"""What Mamba can learn that needs a memory, and the Mamba that version 1 stored."""

import shutil

import numpy as np
import pytest
import torch

from surefoot.learn import load_policy, train
from surefoot.learn.ppo.mamba import ObservationMamba
from surefoot.learn.runs.playback import play

from ..stored import STORED
from .common import Cue

pytestmark = pytest.mark.unsanitized


class LateCue(Cue):
    """The first of 12 steps shows the cue. Only the last four, beyond the convolution's reach, are rewarded."""

    def step(self, actions):
        never = np.zeros(self.num_envs, bool)
        if self.steps == 12:
            return self.reset()[0], np.zeros(self.num_envs), never, never, {}
        self.steps += 1
        rewards = (1 - 2 * abs(actions - self.cues)[:, 0]) * (self.steps > 8)
        return 0 * self.cues, rewards, never | (self.steps == 12), never, {}


def test_it_learns_to_keep_a_cue_in_its_state(tmp_path):
    settings = {"hidden": [16], "steps": 13, "minibatch": 208, "epochs": 2, "learning_rate": 3e-3}
    taught = train("Cue", tmp_path, samples=20_000, envs=LateCue(64), policy="mamba", threads=1, **settings)
    envs = LateCue(200)
    # The best return is 4. Whatever has forgotten the cue gets at most 0 on average.
    assert sum(step.rewards for step in play(taught, envs, envs.reset(seed=0)[0])).mean() > 3


def test_before_any_training_each_observations_change_is_in_its_own_channel():
    torch.manual_seed(0)
    changes = 0.2 * torch.randn(40, 50, 6)
    memory, starts = ObservationMamba(6), torch.zeros(40, 50, dtype=torch.bool)
    channels = memory(changes.cumsum(0), torch.zeros(50, memory.state_size), starts)[20:, :, 6:]
    for index in range(6):
        pair = torch.stack([changes[20:, :, index].flatten(), channels[..., index].flatten()])
        assert torch.corrcoef(pair)[0, 1] ** 2 > 0.5  # most of the channel's variance


def acts_as_stored(policy):
    with np.load(STORED / "mamba_1.npz") as stored:
        state = None
        for observations, starts, expected in zip(
            stored["observations"], stored["starts"], stored["actions"], strict=True
        ):
            actions, state = policy.predict(observations, state, starts)
            np.testing.assert_allclose(actions, expected, atol=1e-5)  # float32's rounding, between processors
        np.testing.assert_allclose(state, stored["state"], atol=1e-5)


def test_version_1_acts_as_it_did_and_is_saved_as_itself(tmp_path):
    policy = load_policy(STORED / "run_mamba_1")
    acts_as_stored(policy)
    policy.save(tmp_path / "again.safetensors")
    acts_as_stored(load_policy(tmp_path / "again.safetensors"))


def test_a_run_of_version_1_goes_on_and_starts_others(tmp_path):
    folder = shutil.copytree(STORED / "run_mamba_1", tmp_path / "run")
    resumed = train("GymHumanoid", folder, samples=100, threads=1)
    started = train("GymHumanoid", tmp_path / "new", samples=1, threads=1, start=resumed, worlds=8)
    assert resumed.training["updates"] == 2
    assert resumed.network.shape["mamba_version"] == started.network.shape["mamba_version"] == 1


def test_a_later_mamba_is_refused(tmp_path):
    policy = load_policy(STORED / "run_mamba_1")
    policy.network.shape["mamba_version"] = 3
    policy.save(tmp_path / "later.safetensors")
    with pytest.raises(ValueError, match="Mamba's version is 3"):
        load_policy(tmp_path / "later.safetensors")
