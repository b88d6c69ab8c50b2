"""A stock stable-baselines3 script for Gymnasium's Hopper, with only the id changed.

python examples/sb3_drop_in.py --samples 200000

`make_vec_env` steps its environments one by one. `--batch` takes `surefoot.envs.make_sb3` in its place, which has the
same arguments and steps them together.
"""

import argparse

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from surefoot.envs import make_sb3

ENV_ID = "surefoot/Hopper-v5"  # was "Hopper-v5"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200_000)
    parser.add_argument("--worlds", type=int, default=16)
    parser.add_argument("--batch", action="store_true")
    parser.add_argument("--also-in", metavar="ID", help="judge it there too, such as Hopper-v5")
    arguments = parser.parse_args()

    make = make_sb3 if arguments.batch else make_vec_env
    envs = VecNormalize(make(ENV_ID, n_envs=arguments.worlds, seed=0))
    model = PPO("MlpPolicy", envs, n_steps=128, batch_size=256, seed=0, device="cpu").learn(arguments.samples)

    for env_id in filter(None, (ENV_ID, arguments.also_in)):
        fresh = VecNormalize(make_vec_env(env_id, seed=1000), training=False)
        fresh.obs_rms = envs.obs_rms
        mean, deviation = evaluate_policy(model, fresh)
        print(f"In {env_id}: {mean:,.0f} ± {deviation:,.0f}")


if __name__ == "__main__":
    main()
