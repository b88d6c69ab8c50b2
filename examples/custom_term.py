"""Add a block, a reward term and a termination of your own. Each is a plain function of the batch.

python examples/custom_term.py --steps 200
"""

import argparse

import gymnasium as gym
import numpy as np

from surefoot.envs import TASKS, Batch


def hand_position(batch: Batch) -> np.ndarray:
    """A block has a row for each world."""
    hand = batch.rig.body_names.index("right_wrist")
    return batch.in_heading_frame(batch.positions[:, hand] - batch.positions[:, 0])


def hand_raised(batch: Batch) -> np.ndarray:
    """A term has a number for each world."""
    return np.exp(hand_position(batch)[:, 2] - 1)


def wandered(batch: Batch) -> np.ndarray:
    """A termination has a flag for each world."""
    return np.linalg.norm(batch.centre_of_mass[:, :2], axis=1) > 0.3


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=200)
steps = parser.parse_args().steps

stand = TASKS["Stand"]
envs = gym.make_vec(
    stand.id,
    num_envs=64,
    observe=[*stand.observe, hand_position],
    reward={**stand.reward, hand_raised: 0.5},
    terminate=[*stand.terminate, wandered],
)
envs.action_space.seed(0)
observations, _ = envs.reset(seed=0)
earned = []
for _ in range(steps):
    observations, _, _, _, info = envs.step(0.3 * envs.action_space.sample())
    if "reward_hand_raised" in info:  # absent from a step in which every world only restarts
        earned.extend(info["reward_hand_raised"][info["_reward_hand_raised"]])
print(f"The first world's hand is at {observations[0, envs.layout['hand_position']].round(2)} from its pelvis.")
print(f"hand_raised earned {np.mean(earned):.3f} a step.")
envs.close()
