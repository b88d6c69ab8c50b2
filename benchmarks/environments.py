"""Whole environment steps, with random actions and resets, beside EnvPool's and Gymnasium's Humanoid-v5.

python benchmarks/environments.py [--only peers single overhead frames memory clips]
"""

import argparse
import itertools
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from surefoot.envs import TASKS
from surefoot.motion.builtin import builtin_walk
from surefoot.native import Simulator

WORLDS, THREADS, ROUNDS = 256, 2, 5
GYM_HUMANOID = TASKS["GymHumanoid"].id
CASES = [(task, {"rig": rig}) for task in ("Stand", "Walk") for rig in ("humanoid", "creature")]
CASES += [("Imitate", {}), ("GymHumanoid", {})]
OVERHEADS = [(1, "next_step"), (1, "same_step"), (THREADS, "next_step")]
NORMALISED, CONTROLS = gym.spaces.Box(-1, 1, (17,)), gym.spaces.Box(-0.4, 0.4, (17,))  # the humanoid's actions

Run = Callable[[], float]  # steps of one world in a second


def random_actions(shape: tuple[int, ...], largest: Any = 1.0) -> list[np.ndarray]:
    return list(np.random.default_rng(0).uniform(-largest, largest, (101, *shape)).astype(np.float32))


def stepper(envs: Any, steps: int, space: Any = NORMALISED) -> Run:
    """After a warm-up in which the episodes fall out of step with each other. `space` is one world's actions."""
    worlds = getattr(envs, "num_envs", None) or (None if isinstance(envs, gym.Env) else WORLDS)
    actions = itertools.cycle(random_actions((worlds, *space.shape) if worlds else space.shape, space.high))

    def run(steps: int = steps) -> float:
        began = time.perf_counter()
        for action in itertools.islice(actions, steps):
            _, _, terminated, truncated, _ = envs.step(action)
            if not worlds and (terminated or truncated):
                envs.reset()
        return steps * (worlds or 1) / (time.perf_counter() - began)

    envs.reset()
    run(30)
    return run


def race(runs: dict[str, Run]) -> dict[str, float]:
    """Alternates the runs, and prints each one's median beside the first's."""
    rates = np.median([[run() for run in runs.values()] for _ in range(ROUNDS)], axis=0)
    for name, rate in zip(runs, rates, strict=True):
        print(f"  {name:46} {rate:9,.0f} steps/s; ours is {rates[0] / rate:5.1f} times that")
    return dict(zip(runs, rates, strict=True))


def peers() -> None:
    import envpool

    print(f"{WORLDS} worlds, {THREADS} threads")
    race(
        {
            "GymHumanoid": stepper(gym.make_vec(GYM_HUMANOID, WORLDS, threads=THREADS), 300),
            "EnvPool's Humanoid-v5": stepper(
                envpool.make_gymnasium("Humanoid-v5", num_envs=WORLDS, num_threads=THREADS), 10, CONTROLS
            ),
            "Gymnasium's Humanoid-v5, a process a thread": stepper(
                gym.make_vec("Humanoid-v5", THREADS, vectorization_mode="async"), 400, CONTROLS
            ),
        }
    )


def single() -> None:
    model = (Path(gym.__file__).parent / "envs/mujoco/assets/humanoid.xml").read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "euler.xml").write_text(model.replace('integrator="RK4"', 'integrator="Euler"'))
        with_euler = gym.make("Humanoid-v5", xml_file=str(path))
    print("One gym.make environment")
    _, rk4, euler = race(
        {
            "GymHumanoid": stepper(gym.make(GYM_HUMANOID), 1500),
            "Gymnasium's Humanoid-v5": stepper(gym.make("Humanoid-v5"), 500, CONTROLS),
            "the same with Euler in place of RK4": stepper(with_euler, 1000, CONTROLS),
        }
    ).values()
    print(f"  RK4 accounts for a factor of {euler / rk4:.1f}")


def overhead() -> None:
    """The physics is a bare `Simulator.step`, replayed from the same states with the same controls."""
    print(f"A step over its physics, {WORLDS} worlds")
    for (task, options), (threads, mode) in itertools.product(CASES, OVERHEADS):
        envs: Any = gym.make_vec(TASKS[task].id, WORLDS, threads=threads, autoreset_mode=mode, **options)
        actions = random_actions(envs.action_space.shape)[:60]
        envs.reset(seed=0)
        for action in actions:
            envs.step(action)
        start, calls = envs.get_state(), recorded_physics(envs, actions)
        bare, seconds = Simulator(envs.rig, WORLDS, envs.simulator.dt, threads), np.zeros((ROUNDS, 2, len(actions)))
        for whole, physics in seconds:
            envs.set_state(start)
            whole[:] = [timed(envs.step, action) for action in actions]
            for index, (state, *call) in enumerate(calls):
                bare.set_state(state)
                bare.measure()  # wakes the threads and fills their caches, as a step before it would
                physics[index] = timed(bare.step, *call)
        whole, physics = np.median(seconds, axis=0).mean(axis=1)
        name = f"{task} {options.get('rig', '')}"
        print(
            f"  {name:16} {threads} x {mode:10} {WORLDS / whole:9,.0f} steps/s; {whole / physics:.2f} times its physics"
        )


def recorded_physics(envs: Any, actions: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray, int]]:
    simulator, calls = envs.simulator, []

    def record(ctrl: np.ndarray, substeps: int) -> Any:
        calls.append((simulator.get_state(), ctrl, substeps))
        return Simulator.step_and_measure(simulator, ctrl, substeps)

    simulator.step_and_measure = record
    for action in actions:
        envs.step(action)
    del simulator.step_and_measure
    return calls


def timed(function: Callable[..., object], *arguments: Any) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def frames() -> None:
    print("Frames of 480 x 360")
    for task, options in CASES[2:]:
        env = gym.make(TASKS[task].id, render_mode="rgb_array", **options)
        seconds = [env.reset(seed=seed) and timed(env.render) for seed in range(30)]
        print(f"  {task} {options.get('rig', '')}: {1 / np.median(seconds):.0f} a second")


def memory() -> None:
    print("Resident megabytes after a warm-up, and a million steps later")
    for task in TASKS.values():
        envs = gym.make_vec(task.id, WORLDS, threads=THREADS, autoreset_mode="same_step")
        actions, sizes = itertools.cycle(random_actions(envs.action_space.shape)), []
        envs.reset(seed=0)
        for steps in (100_000, 1_000_000):
            for action in itertools.islice(actions, steps // WORLDS + 1):
                envs.step(action)
            sizes.append(int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) / 1024)
        print(f"  {task.name}: {sizes[0]:.1f}, {sizes[1]:.1f}")


def clips() -> None:
    print("Megabytes for an hour of clips, unmirrored: kept, and at the most while they are read")
    walk = builtin_walk(10)
    hour = [walk] * round(3600 / walk.duration)
    for task in ("Imitate", "Track"):
        gym.make_vec(TASKS[task].id, 1).close()  # for its imports
        tracemalloc.start()
        envs = gym.make_vec(TASKS[task].id, 1, motion=hour, mirror=False)
        print(f"  {task}:", *(f"{size / 1e6:.0f}" for size in tracemalloc.get_traced_memory()))
        tracemalloc.stop()
        envs.close()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, single, overhead, frames, memory, clips)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    for name in parser.parse_args().only:
        parts[name]()
