"""Teach the humanoid to stay on its feet with stable-baselines3's own PPO.

python examples/sb3_stand.py --minutes 5
"""

import argparse
import time

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from surefoot.envs import make_sb3

TASK = "surefoot/Stand-v0"
STEPS_A_SECOND = 30


def seconds_up(model: PPO, trained_on: VecNormalize, episodes: int) -> float:
    """The mean length of new episodes, without exploration."""
    envs = VecNormalize(make_sb3(TASK, episodes, seed=1_000_000), training=False)
    envs.obs_rms = trained_on.obs_rms
    _, lengths = evaluate_policy(model, envs, episodes, return_episode_rewards=True)
    return float(np.mean(lengths)) / STEPS_A_SECOND


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=5.0, help="how long to train")
    parser.add_argument("--worlds", type=int, default=256)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    torch.set_num_threads(1)  # the network is too small to gain from more
    envs = VecNormalize(make_sb3(TASK, arguments.worlds), gamma=0.97)
    model = PPO(
        "MlpPolicy",
        envs,
        n_steps=32,
        batch_size=4 * arguments.worlds,
        n_epochs=4,
        gamma=0.97,
        policy_kwargs={"net_arch": [128, 128], "log_std_init": -2.0},
        seed=arguments.seed,
        device="cpu",
    )
    before = seconds_up(model, envs, min(100, arguments.worlds))
    print(f"Before training it stays up for {before:.1f} s.")

    start, cpu_start = time.monotonic(), time.process_time()
    while time.monotonic() - start < 60 * arguments.minutes:
        model.learn(5 * 32 * arguments.worlds, reset_num_timesteps=False)
        seconds = np.mean([episode["l"] for episode in model.ep_info_buffer or ()]) / STEPS_A_SECOND
        print(f"{time.monotonic() - start:4.0f} s {model.num_timesteps:9,} samples: episodes of {seconds:.1f} s")

    print(f"Training took {time.process_time() - cpu_start:.0f} s of processor time.")
    after = seconds_up(model, envs, min(100, arguments.worlds))
    print(f"After training it stays up for {after:.1f} s of at most 20: {after / before:.1f} times as long.")


if __name__ == "__main__":
    main()
