"""GymHumanoid beside Gymnasium's Humanoid-v5."""

import gymnasium as gym
import numpy as np
import pytest

from .common import make, random_actions

pytest.importorskip("mujoco")
pytest.importorskip("imageio")


def with_unit_quaternion(observation):
    observation[1:5] /= np.linalg.norm(observation[1:5])
    return observation[:45]


@pytest.fixture(scope="module")
def twins():
    return make("GymHumanoid").unwrapped, gym.make("Humanoid-v5").unwrapped


@pytest.fixture(scope="module")
def steps(twins):
    """Theirs and ours, from each state of some random episodes."""
    (ours, theirs), pairs = twins, []
    theirs.reset(seed=0)
    for action in random_actions(ours, 300).clip(-1, 1):
        start, _ = ours.reset(options={"qpos": theirs.data.qpos, "qvel": theirs.data.qvel})
        np.testing.assert_allclose(start, with_unit_quaternion(theirs._get_obs()), rtol=1e-6, atol=1e-6)
        pairs.append((theirs.step(0.4 * action), ours.step(action)))
        if pairs[-1][0][2]:
            theirs.reset()
    return pairs


def test_a_seed_gives_the_same_starts(twins):
    for seed in (7, None, None):
        ours, theirs = (env.reset(seed=seed)[0] for env in twins)
        np.testing.assert_allclose(ours, with_unit_quaternion(theirs), atol=1e-6)
    assert twins[0].dt == pytest.approx(twins[1].dt)


def test_termination_agrees(steps):
    assert sum(theirs[2] for theirs, _ in steps) > 5
    assert all(theirs[2] == ours[2] for theirs, ours in steps if abs(theirs[0][0] - 1) > 0.003)


def rewards(steps, term):
    return (np.array([pair[side][4][f"reward_{term}"] for pair in steps]) for side in (0, 1))


@pytest.mark.parametrize(("term", "tolerance"), [("ctrl", 1e-6), ("survive", 0.04), ("forward", 0.02)])
def test_each_reward_term_agrees_on_average(steps, term, tolerance):
    """Float32; two of 300 steps ending either side of 1 m; a sixtieth of a metre a second."""
    theirs, ours = rewards(steps, term)
    assert abs(theirs - ours).mean() < tolerance
    assert np.corrcoef(theirs, ours)[0, 1] > 0.7


def test_the_contact_cost_agrees_but_at_impacts(steps):
    """It samples one instant, and an impact may peak a substep apart, so its mean error tells little.

    test_terms.py checks the formula. Here, most steps must agree within a thousandth of a step's reward of 5.
    """
    theirs, ours = rewards(steps, "contact")
    assert np.median(abs(theirs - ours)) < 0.005 < np.mean(abs(theirs))
    assert np.corrcoef(theirs, ours)[0, 1] > 0.7


def test_the_next_observation_agrees_as_far_as_the_integrators_do(steps):
    theirs, ours = (np.array([pair[side][0][:45] for pair in steps]) for side in (0, 1))
    assert abs(theirs).max() > 10  # so a clamp would show
    assert abs(theirs - ours)[:, :22].mean() < 0.01
    assert abs(theirs - ours)[:, 22:].mean() < 0.15 * abs(theirs[:, 22:]).mean()
