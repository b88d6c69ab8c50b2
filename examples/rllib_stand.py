"""RLlib's PPO teaches the creature to stand. Each of its workers steps one batch of worlds.

pip install "ray[rllib]"
ray start --head --num-cpus 3
python examples/rllib_stand.py --address auto [--workers 2]

Every machine of the cluster needs Surefoot installed.
"""

import argparse

import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.env_runner import EnvRunner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--address", required=True, help="of a Ray cluster that is running")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--worlds", type=int, default=64, help="in each worker")
    parser.add_argument("--iterations", type=int, default=100)
    given = parser.parse_args()

    ray.init(given.address)
    config = (
        PPOConfig()
        # The module's name before the colon makes each worker import it, which registers the task.
        .environment("surefoot.envs:surefoot/Stand-v0", env_config={"rig": "creature", "threads": 1})
        .env_runners(
            num_env_runners=given.workers,
            num_envs_per_env_runner=given.worlds,
            gym_env_vectorize_mode="vector_entry_point",  # one batch, in place of many single environments
        )
        .training(
            train_batch_size_per_learner=32 * given.worlds * given.workers,
            minibatch_size=min(1024, 32 * given.worlds),
            num_epochs=3,
            lr=3e-4,
            gamma=0.95,
            lambda_=0.9,
        )
        .rl_module(model_config=DefaultModelConfig(fcnet_hiddens=[256, 256], free_log_std=True, vf_share_layers=False))
    )
    algorithm = config.build_algo()
    try:
        print("The workers step:", *algorithm.env_runner_group.foreach_env_runner(describe, local_env_runner=False))
        for _ in range(given.iterations):
            result = algorithm.train()["env_runners"]
            samples, length = result["num_env_steps_sampled_lifetime"], result.get("episode_len_mean", float("nan"))
            print(f"{samples:,.0f} samples: episodes last {length:.1f} steps")
    finally:
        algorithm.stop()
        ray.shutdown()


def describe(worker: EnvRunner) -> str:
    return repr(worker.env.unwrapped)


if __name__ == "__main__":
    main()
