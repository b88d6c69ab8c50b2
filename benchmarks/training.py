"""What the trainer reaches, from scratch, and how it compares with its peers. Run it on an idle machine.

python benchmarks/training.py [EXPERIMENT ...] [--out runs/benchmark] [--clip 07_01.bvh] [--scale 0.1]

Each trial's result is kept in the folder, so the same command goes on after an interrupt, and only prints when all are
there. Delete a trial's .json to judge its run again, and its folder too to train it again.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from training_judges import STEPS, Figures, Narrowed, imitating, running, standing, walking

from surefoot.envs import RemoteEnv, make_sb3
from surefoot.envs.mdp.blocks import BLOCKS
from surefoot.envs.mdp.imports import ALLOW
from surefoot.learn import Policy, load_policy, train
from surefoot.learn.ppo.hyperparameters import default_hyperparameters
from surefoot.learn.runs.env_factory import task_id
from surefoot.learn.runs.run_folder import read_log
from surefoot.native.util.files import replacing

SEEDS, LONG = (0, 1, 2), 15  # a run of LONG minutes has one seed
CREATURE = {"rig": "creature"}
ALL_BLOCKS = CREATURE | {"observe": [block.__name__ for block in BLOCKS]}
WIDE = {"worlds": 64, "steps": 128, "hidden": (256, 256), "critic": (256, 256)}
MILESTONES = (1, 2, 5, 10)  # s, of the mean length of episodes in training
GOAL = 5000


@dataclass
class Arm:
    task: str
    minutes: float
    judge: Callable[[Policy], Figures] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    source: str = "local"  # or "server", "envpool", or "sb3" for stable-baselines3's own PPO
    samples: float | None = None  # an end that comes before the minutes are up


def both_policies(options: dict[str, Any]) -> dict[str, Arm]:
    whole_episodes = {"critic": (), "episode_steps": STEPS}
    return {
        kind: Arm("Stand", 10, standing, options, whole_episodes | {"policy": kind}, samples=1e6)
        for kind in ("mlp", "mamba")
    }


def experiments(clip: Path | None) -> dict[str, dict[str, Arm]]:
    served = {"epochs": 1, "hidden": (128, 128), "critic": (128, 128)}  # so that an update takes as long as a rollout
    blind = CREATURE | {"observe": ["training_judges:positions", "activations", "feet", "objective"]}
    return {
        "stand-creature": {"ours": Arm("Stand", 5, standing, CREATURE)},
        "stand-humanoid": {"ours": Arm("Stand", 4, standing, {"push": (0.2, 0.6)})},
        "walk-creature": {"ours": Arm("Walk", 15, walking, CREATURE)},
        "walk-humanoid": {"ours": Arm("Walk", 15, walking)},
        "imitate-walk": {"ours": Arm("Imitate", 1.5, imitating)},
        **({"imitate-clip": {"ours": Arm("Imitate", 1, imitating, {"motion": str(clip)})}} if clip else {}),
        "gym-humanoid": {"ours": Arm("GymHumanoid", 14, running, samples=1e7)},
        "envpool": {"envpool": Arm("GymHumanoid", 80, running, source="envpool")},
        "throughput": {
            "ours": Arm("Stand", 0.25, None, ALL_BLOCKS, WIDE),
            "sb3": Arm("Stand", 0.25, None, ALL_BLOCKS, WIDE, "sb3"),
        },
        "overlap": {
            name: Arm("Stand", 0.75, standing, CREATURE, served | {"overlap": name == "overlap"}, "server")
            for name in ("in-turn", "overlap")
        },
        "mamba": both_policies(CREATURE),
        "mamba-blind": both_policies(blind) | {"history": both_policies(blind | {"history": 2})["mlp"]},
    }


@contextmanager
def server(arm: Arm, worlds: int) -> Iterator[RemoteEnv]:
    command = [sys.executable, "-m", "surefoot.cli", "serve", arm.task, f"--worlds={worlds}", "--threads=1", "--port=0"]
    command += [f"--env={name}={json.dumps(value)}" for name, value in arm.options.items()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with closing(RemoteEnv(process.stdout.readline().strip())) as envs:
                yield envs
        finally:
            process.terminate()


class Reached(Exception):
    pass


def stop_at_goal(row: dict[str, float], share: float) -> None:
    if row["return"] >= GOAL:
        raise Reached


def trial(arm: Arm, folder: Path, seed: int, scale: float, threads: int) -> Figures:
    if arm.source == "sb3":
        return stock_ppo(arm, seed, scale, threads)
    worlds, envs, figures = default_hyperparameters(task_id(arm.task), arm.settings).worlds, None, {}
    with ExitStack() as stack:
        if arm.source == "server":
            envs, threads = stack.enter_context(server(arm, worlds)), 1
        elif arm.source == "envpool":
            import envpool

            pool = envpool.make_gymnasium(
                "Humanoid-v5", num_envs=worlds, num_threads=threads, seed=10**6 + seed * worlds
            )
            envs = stack.enter_context(closing(Narrowed(pool, worlds, seeded=False)))
        given = {"options": arm.options, "seed": seed, "threads": threads, "envs": envs}
        with suppress(Reached):
            on_update = stop_at_goal if arm.source == "envpool" else None
            given |= {"minutes": arm.minutes * scale, "samples": arm.samples and round(arm.samples * scale)}
            train(arm.task, folder, on_update=on_update, **given, **arm.settings)
        if arm.source == "server" and envs.server_worked:
            figures["server waited, share"] = envs.server_waited / (envs.server_waited + envs.server_worked)
    log = columns(folder)
    figures |= pace(log["samples"][-1], log["seconds"][-1]) | {"minibatches an update": log["minibatches"].mean()}
    for name in ("learner_idle", "simulator_idle"):
        figures[f"{name.replace('_', ' ')}, share"] = np.average(log[name], weights=np.diff(log["seconds"], prepend=0))
    if arm.task == "GymHumanoid":
        figures |= first(log, log["return"] >= GOAL, f"a return of {GOAL} in training")
    elif arm.settings.get("episode_steps"):
        for seconds in MILESTONES:
            figures |= first(log, log["length"] >= 30 * seconds, f"{seconds} s in training")
    return figures | (arm.judge(load_policy(folder)) if arm.judge else {})


def stock_ppo(arm: Arm, seed: int, scale: float, threads: int) -> Figures:
    """With the same worlds, networks and number of gradient steps."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    own = default_hyperparameters(task_id(arm.task), arm.settings)
    envs = VecNormalize(make_sb3(task_id(arm.task), own.worlds, threads=threads, **arm.options))
    network = {"net_arch": {"pi": [*own.hidden], "vf": [*own.critic]}, "activation_fn": torch.nn.ReLU}
    model = PPO("MlpPolicy", envs, 1e-4, own.steps, own.minibatch, own.epochs, policy_kwargs=network, seed=seed)
    began = time.perf_counter()
    while time.perf_counter() < began + 60 * arm.minutes * scale:
        model.learn(own.worlds * own.steps, reset_num_timesteps=False)
    minibatches = own.epochs * own.worlds * own.steps / own.minibatch
    return pace(model.num_timesteps, time.perf_counter() - began) | {"minibatches an update": minibatches}


def pace(samples: float, seconds: float) -> Figures:
    return {"minutes": seconds / 60, "million samples": samples / 1e6, "samples a second": samples / seconds}


def first(log: dict[str, np.ndarray], reached: np.ndarray, name: str) -> Figures:
    """Infinite where it was never reached."""
    samples, seconds = (log[own][reached].min(initial=np.inf) for own in ("samples", "seconds"))
    return {f"million samples to {name}": samples / 1e6, f"minutes to {name}": seconds / 60}


def columns(folder: Path) -> dict[str, np.ndarray]:
    rows = read_log(folder)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]} if rows else {}


def draw(folder: Path, runs: dict[str, list[Path]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((12, 3.2), layout="constrained")
    plots = (("samples", 1e6, "return"), ("seconds", 60, "return"), ("samples", 1e6, "length"))
    for axes, (x, unit, y) in zip(figure.subplots(1, 3), plots, strict=True):
        for colour, (name, folders) in enumerate(runs.items()):
            for seed, log in enumerate(filter(None, map(columns, folders))):
                axes.plot(log[x] / unit, log[y], f"C{colour}", linewidth=1, label=None if seed else name)
        axes.set(xlabel="Minutes" if x == "seconds" else "Million samples", ylabel=f"Episodes' {y} in training")
        axes.grid(alpha=0.3)
    figure.suptitle(folder.name)
    figure.axes[0].legend()
    figure.savefig(folder / "curves.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="EXPERIMENT", help=f"all, or: {', '.join(experiments(Path()))}")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmark"))
    parser.add_argument("--clip", type=Path, help="for imitate-clip, such as CMU's walk 07_01")
    parser.add_argument("--scale", type=float, default=1.0, help="of every run's minutes; a run goes on when it grows")
    parser.add_argument("--seeds", type=int, nargs="+", help=f"by default {SEEDS}, or the first from {LONG} minutes up")
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()
    known = experiments(given.clip)
    if unknown := [name for name in given.names if name not in known]:
        parser.error(f"there is no experiment {unknown[0]}; imitate-clip needs --clip")
    torch.set_num_threads(given.threads)
    os.environ[ALLOW] = "training_judges"  # the blind runs name a block of it
    for name in given.names or known:
        folder, arms = given.out / name, known[name]
        seeds = given.seeds or (SEEDS if max(arm.minutes for arm in arms.values()) < LONG else SEEDS[:1])
        results: dict[str, list[Figures]] = {label: [] for label in arms}
        for seed in seeds:
            for label, arm in arms.items():
                kept = folder / f"{label}-{seed}.json"
                if not kept.exists() or json.loads(kept.read_text())["scale"] < given.scale:
                    print(f"{name}: {label}, seed {seed}, {arm.minutes * given.scale:g} minutes", file=sys.stderr)
                    measured = trial(arm, kept.with_suffix(""), seed, given.scale, given.threads)
                    figures = {"threads": given.threads} | {key: float(own) for key, own in measured.items()}
                    with replacing(kept) as draft:
                        draft.write_text(json.dumps({"format": 1, "scale": given.scale, "figures": figures}, indent=2))
                results[label].append(json.loads(kept.read_text())["figures"])
        draw(folder, {label: [folder / f"{label}-{seed}" for seed in seeds] for label in arms})
        print(f"\n## {name}: the median (and each seed)\n\n| | {' | '.join(arms)} |\n|{' --- |' * (len(arms) + 1)}")
        for key in {key: None for trials in results.values() for figures in trials for key in figures}:
            cells = ([figures[key] for figures in trials if key in figures] for trials in results.values())
            print(f"| {key} | {' | '.join(map(summary, cells))} |", flush=True)


def summary(values: list[float]) -> str:
    if not values:
        return ""
    median, *each = (
        "never" if np.isinf(own) else f"{own:,.0f}" if own >= 1000 else f"{own:.3g}"
        for own in (np.median(values), *values)
    )
    return f"{median} ({'; '.join(each)})" if len(values) > 1 else median


if __name__ == "__main__":
    main()
