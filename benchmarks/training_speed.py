"""How soon the humanoid walks: on more cores, beside an earlier version, and beside stock SB3 on MuJoCo.

python benchmarks/training_speed.py cores [--task Walk] [--env rig=creature]
python benchmarks/training_speed.py walk [--earlier FOLDER_ON_PYTHONPATH] [--millions 1 2 3]
python benchmarks/training_speed.py sb3 [--minutes 10]

Run it on an idle machine. A walk is good when 90% of 100 fresh episodes last 20 s, at most 0.25 m/s off the command.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from training_judges import walking

from surefoot.envs import make_sb3
from surefoot.learn import load_policy, train
from surefoot.learn.ppo.hyperparameters import default_hyperparameters
from surefoot.learn.ppo.native_backend import make_passes
from surefoot.learn.runs.env_factory import make_envs, task_id

WALK = "surefoot/Walk-v0"
LEAST_LASTING, MOST_ERROR = 0.9, 0.25
WARMING = 100_000  # samples before the timing begins


def pace(task: str, options: dict[str, Any], threads: int, samples: int, growth: int) -> tuple[float, float]:
    """The microseconds for a sample, and the share of them in which the pool of threads has no job."""
    hyper, marks = default_hyperparameters(task_id(task), {}), []
    limit = {"max_episode_steps": hyper.episode_steps} if hyper.episode_steps else {}
    with closing(make_envs(task_id(task), hyper.worlds, threads, options | limit)) as envs:
        pool = make_passes(threads, envs.simulator)

        def mark(row: dict[str, float], _: float) -> None:
            if row["samples"] > WARMING:
                marks.append((row["samples"], time.perf_counter(), pool.seconds))

        with tempfile.TemporaryDirectory() as folder:
            given = {"options": options, "threads": threads, "envs": envs, "growth": growth}
            train(task, folder, samples=WARMING + samples, on_update=mark, **given)
    count, seconds, divided = np.subtract(marks[-1], marks[0])
    return 1e6 * seconds / count, 1 - divided / seconds


def cores(given: argparse.Namespace) -> None:
    options = dict(own.split("=", 1) for own in given.env)
    rounds = [
        [pace(given.task, options, own, given.samples, given.growth) for own in (1, given.threads)] for _ in given.seeds
    ]
    (one, serial), (many, _) = np.median(rounds, axis=0)
    print(f"{given.task}: {one:.1f} µs a sample on one thread, {many:.1f} on {given.threads}: {one / many:.2f} times")
    sixteen = 1 / (serial + (1 - serial) / 16)
    print(f"Serial share: {serial:.1%}. By Amdahl's law 16 cores give at most {sixteen:.1f} times")


def verdict(policy: Any) -> tuple[bool, str]:
    figures = walking(policy)
    lasting, error = figures["last 20 s, share"], figures["velocity error, m/s"]
    return lasting >= LEAST_LASTING and error <= MOST_ERROR, f"{lasting:.0%} last, {error:.3f} m/s off"


def first_good_walk(given: argparse.Namespace, seed: int, earlier: Path | None) -> float:
    """The seconds of the shortest run that gives one. Each length is a new run, since the steps shrink to its end."""
    # The first version never told a body to stand.
    program, environment = [sys.executable, "-P", "-m", "surefoot.cli", "train", "Walk"], dict(os.environ)
    if earlier:
        environment["PYTHONPATH"] = str(earlier)
    else:
        program += ["--env=standing=0"]
    for millions in given.millions:
        with tempfile.TemporaryDirectory() as folder:
            flags = f"--samples={millions * 1e6:.0f}", f"--seed={seed}", f"--threads={given.threads}", f"--out={folder}"
            subprocess.run([*program, *flags], env=environment, check=True, capture_output=True)
            policy = load_policy(folder)
            good, text = verdict(policy)
        seconds = policy.training["seconds"]
        print(
            f"{'Earlier' if earlier else 'Now'}, seed {seed}, {millions:g} million in {seconds:.0f} s: {text}",
            flush=True,
        )
        if good:
            return seconds
    return np.inf


def walk(given: argparse.Namespace) -> None:
    versions = (None, given.earlier) if given.earlier else (None,)
    now, *earlier = np.median([[first_good_walk(given, seed, own) for own in versions] for seed in given.seeds], axis=0)
    print(f"A good walk takes {now:.0f} s", *(f"and took {own:.0f} s: {own / now:.1f} times" for own in earlier))


def sb3(given: argparse.Namespace) -> None:
    """SB3's PPO with its own defaults and VecNormalize, on the same task with MuJoCo's physics. In processor time."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    options, worlds = {"standing": 0, "engine": "mujoco"}, 16
    envs = VecNormalize(make_sb3(WALK, worlds, threads=1, **options))
    model, seconds, judged = PPO("MlpPolicy", envs, n_steps=2048 // worlds, seed=given.seeds[0], device="cpu"), 0.0, 0
    policy = SimpleNamespace(
        env_kwargs=options,
        make_envs=lambda count, **more: make_envs(WALK, count, 1, options | more),
        predict=lambda seen, _: model.predict(envs.normalize_obs(seen), deterministic=True),
    )
    while seconds < 60 * given.minutes:
        began = time.process_time()
        model.learn(2048, reset_num_timesteps=False)
        seconds += time.process_time() - began
        if seconds >= min(60 * (judged + 1), 60 * given.minutes):
            (good, text), judged = verdict(policy), judged + 1
            print(f"{seconds:.0f} s, {model.num_timesteps / 1e6:.2f} million samples: {text}", flush=True)
            if good:
                return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    measures = {own.__name__: own for own in (cores, walk, sb3)}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seeds", type=int, nargs="+", default=(0, 1, 2))
    parser.add_argument("--task", default="Walk")
    parser.add_argument("--env", action="append", default=[], metavar="NAME=TEXT")
    parser.add_argument("--samples", type=int, default=300_000, help="that are timed in each round of cores")
    parser.add_argument("--growth", type=int, default=0, help="the setting; 0 times rollouts of their full length")
    parser.add_argument("--earlier", type=Path, help="a folder in which an earlier version is installed")
    parser.add_argument("--millions", type=float, nargs="+", default=(0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8))
    parser.add_argument("--minutes", type=float, default=10.0)
    given = parser.parse_args()
    measures[given.measure](given)


if __name__ == "__main__":
    main()
