"""The drop-in tasks beside Gymnasium's own, and beside EnvPool's.

python benchmarks/gymnasium_tasks.py [--only steps episodes transfer envpool single] [--tasks Ant Hopper] [--runs DIR]
"""

import argparse
import functools
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from environments import THREADS, WORLDS, race, stepper

from surefoot.envs.dropins import DROP_INS

SEEDS, FIRST_STEPS = 100, 4
# The samples that each policy is trained on.
TRANSFER = {"Humanoid": 2_000_000, "Ant": 1_000_000, "Hopper": 1_000_000, "Walker2d": 1_000_000}
TRANSFER |= {"HalfCheetah": 1_000_000}
FRESH = 1_000_000  # the first seed of the episodes that judge a policy


def twins(task: str, worlds: int) -> tuple[Any, Any]:
    return gym.make_vec(DROP_INS[task].id, worlds, threads=1), gym.make_vec(f"{task}-v5", min(worlds, 10), "sync")


def random_policy(envs: Any, seed: int) -> Any:
    rng, space = np.random.default_rng(seed), envs.single_action_space
    return lambda rows: rng.uniform(space.low, space.high, (len(rows), *space.shape)).astype(np.float32)


def played(envs: Any, policy: Any, count: int, seed: int) -> np.ndarray:
    """(2, count): the return and the length of the episode of each seed from `seed` on."""
    results = []
    for first in range(seed, seed + count, envs.num_envs):
        observations, _ = envs.reset(seed=first)
        sums, running = np.zeros((2, envs.num_envs)), np.ones(envs.num_envs, bool)
        while running.any():
            observations, rewards, terminated, truncated, _ = envs.step(policy(observations))
            sums += [rewards * running, running]
            running &= ~(terminated | truncated)
        results.append(sums)
    return np.hstack(results)[:, :count]


def steps(arguments: argparse.Namespace) -> None:
    print(f"The first {FIRST_STEPS} steps from {SEEDS} seeds: errors within 3% and 0.5%, and their median")
    for task in arguments.tasks:
        ours, theirs = gym.make(DROP_INS[task].id), gym.make(f"{task}-v5")
        errors = []
        for seed in range(SEEDS):
            ours.reset(seed=seed), theirs.reset(seed=seed), theirs.action_space.seed(seed)
            for _ in range(FIRST_STEPS):
                action = theirs.action_space.sample()
                pairs = zip(ours.step(action)[:2], theirs.step(action)[:2], strict=True)
                errors.append([np.linalg.norm(own - other) / (np.linalg.norm(other) or 1) for own, other in pairs])
        figures = [
            f"{name} {np.mean(own < 0.03):6.1%} {np.mean(own < 0.005):6.1%} {np.median(own):.0e}"
            for name, own in zip(("observations", "rewards"), np.transpose(errors), strict=True)
        ]
        print(f"  {task:24}", *figures, flush=True)


def episodes(arguments: argparse.Namespace) -> None:
    print(f"A random policy, over {arguments.episodes} episodes: here and there, with the standard errors")
    for task in arguments.tasks:
        ours = gym.make_vec(DROP_INS[task].id, arguments.episodes, threads=1)
        theirs = gym.make_vec(f"{task}-v5", 1, "sync")
        both = np.array([played(envs, random_policy(envs, 0), arguments.episodes, 0) for envs in (ours, theirs)])
        means, errors = both.mean(axis=2).T, both.std(axis=2).T / np.sqrt(arguments.episodes)
        figures = [
            f"{name} {mean[0]:.2f} ± {error[0]:.2f}, {mean[1]:.2f} ± {error[1]:.2f};"
            for name, mean, error in zip(("return", "length"), means, errors, strict=True)
        ]
        print(f"  {task:24}", *figures, flush=True)


def transfer(arguments: argparse.Namespace) -> None:
    """Runs that are in the folder are kept, or finished."""
    from surefoot.learn import train

    print(f"Trained here with three seeds: the mean return of {arguments.judged} episodes here and there")
    for task in (own for own in arguments.tasks if own in TRANSFER):
        sides, returns = twins(task, arguments.judged), []
        for seed in range(3):
            policy = train(task, arguments.runs / f"{task}-{seed}", samples=TRANSFER[task], seed=seed, threads=1)
            act = functools.partial(lambda policy, rows: policy.predict(rows)[0], policy)
            returns.append([played(envs, act, arguments.judged, FRESH)[0].mean() for envs in sides])
        kept = np.median([there / here for here, there in returns])
        print(
            f"  {task:12}", *(f"{here:,.0f}, {there:,.0f};" for here, there in returns), f"keeps {kept:.1%}", flush=True
        )


def envpool(arguments: argparse.Namespace) -> None:
    import envpool

    print(f"{WORLDS} worlds, {THREADS} threads, RK4 and whole observations")
    for task in (own for own in arguments.tasks if own in ("Humanoid", "Ant")):
        ours = gym.make_vec(DROP_INS[task].id, WORLDS, threads=THREADS)
        theirs = envpool.make_gymnasium(f"{task}-v5", num_envs=WORLDS, num_threads=THREADS)
        assert theirs.observation_space.shape == ours.single_observation_space.shape
        space, cheaper = (
            ours.single_action_space,
            gym.make_vec(ours.spec.id, WORLDS, threads=THREADS, integrator="Euler"),
        )
        runs = {task: (ours, 100), "EnvPool's": (theirs, 8), "ours with Euler": (cheaper, 200)}
        race({name: stepper(envs, count, space) for name, (envs, count) in runs.items()})


def single(arguments: argparse.Namespace) -> None:
    print("One gym.make environment")
    for task in arguments.tasks:
        ours, theirs = gym.make(DROP_INS[task].id), gym.make(f"{task}-v5")
        race({name: stepper(env, 300, env.action_space) for name, env in ((task, ours), ("Gymnasium's", theirs))})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (steps, episodes, transfer, envpool, single)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--tasks", nargs="+", choices=DROP_INS, default=DROP_INS)
    parser.add_argument("--episodes", type=int, default=2000, help="of the random policy")
    parser.add_argument("--judged", type=int, default=100, help="episodes of each trained policy")
    parser.add_argument("--runs", type=Path, default=Path("runs/transfer"))
    given = parser.parse_args()
    for name in given.only:
        parts[name](given)
