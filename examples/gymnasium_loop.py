"""Step many worlds at random, as with any Gymnasium vector environment.

python examples/gymnasium_loop.py --steps 1000
"""

import argparse
import time

import gymnasium as gym

import surefoot.envs  # noqa: F401

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1000)
steps = parser.parse_args().steps

envs = gym.make_vec("surefoot/Walk-v0", num_envs=256, rig="creature")
envs.action_space.seed(0)
observations, info = envs.reset(seed=0)
start, falls = time.perf_counter(), 0
for _ in range(steps):
    observations, rewards, terminated, truncated, info = envs.step(envs.action_space.sample())
    falls += terminated.sum()
print(f"{steps * envs.num_envs / (time.perf_counter() - start):,.0f} steps a second, and {falls} falls.")
print(envs.layout)
envs.close()
