"""One episode in each of many worlds, from the same starts in every engine."""

import os
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ...envs.engines import ENGINES
from ...native.util.arguments import choice, whole_number
from ..devices import torch_threads
from ..runs.env_factory import without_curriculum
from ..runs.playback import play
from ..runs.policy import Policy, load_policy
from .tally import Tally

EPISODES, MOST_EPISODES = 200, 100_000


def evaluate(
    policy: Policy | str | os.PathLike[str],
    *,
    engine: str = "surefoot",
    episodes: int = EPISODES,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    threads: int | None = None,
    progress: Callable[[float, str], None] = lambda share, text: None,
) -> dict[str, Any]:
    """A policy's figures on fresh episodes of its task, with deterministic actions. `options` change the task's.

    Each figure has its 95% interval under its name with `_low` and `_high`. One that means nothing here is left out.
    With `engine="mujoco"` they are MuJoCo's, and the keys `surefoot` and `mujoco` hold those of each engine.
    """
    engine = choice("engine", str(engine).lower(), ENGINES)
    episodes, seed = whole_number("episodes", episodes, 1, MOST_EPISODES), whole_number("seed", seed, 0)
    policy = policy if isinstance(policy, Policy) else load_policy(policy)
    if "engine" in (options or {}):
        raise ValueError("engine is not among the task's options here. Choose it with --engine, or with engine=.")
    options = {**without_curriculum(policy.env_id), **(options or {})}
    # Consecutive seeds would repeat the training's starts, and all but one of the next seed's.
    seeds = np.random.SeedSequence(seed).generate_state(episodes, np.uint64).tolist()
    engines, results = list(dict.fromkeys([engine, ENGINES[0]])), {}
    for own in engines:
        with closing(policy.make_envs(episodes, threads, **options, engine=own)) as envs, torch_threads(1):
            if own == "mujoco" and envs.rig.hull_errors:
                envs.simulator.use_file(_model_file(policy.env_kwargs | options))
            results[own] = _judge(policy, envs, seeds, lambda share, own=own: progress(share, f"In {own}: {share:.0%}"))
    described = {"task": policy.env_id, "engine": engine, "episodes": episodes, "seed": seed}
    return described | results[engine] | ({own: results[own] for own in ENGINES} if len(results) > 1 else {})


def _judge(policy: Policy, envs: Any, seeds: list[int], show: Callable[[float], None]) -> dict[str, Any]:
    if not (longest := envs._episodes.max_steps):
        raise ValueError("Its episodes have no time limit, so they may never end. Set the option max_episode_steps.")
    observations = envs.reset(seed=seeds)[0]
    tally = Tally(envs)
    for done, step in enumerate(play(policy, envs, observations), start=1):
        tally.add(step)
        show(done / longest)
    return tally.figures() | {"notes": list(getattr(envs.simulator, "notes", ()))}


def _model_file(options: Mapping[str, Any]) -> Path | None:
    source = options.get("rig") or options.get("xml_file")
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
