"""Training a tracker: clone the search, ask it again where the student strays (DAgger), and finish with PPO.

Each round's demonstrations and student are kept in the run's folder until PPO has begun, so a stopped run goes on.
"""

import math
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from safetensors.numpy import load_file, save
from threadpoolctl import threadpool_limits
from torch.nn import functional

from ...envs.core.config import EnvConfig
from ...envs.tasks.motion_library import gather
from ...envs.tasks.track import TRACK, TrackOptions, parts
from ...envs.util.options import number
from ...learn.devices import torch_threads, usable_device
from ...learn.ppo.soap import Soap
from ...learn.runs.env_factory import make_envs
from ...learn.runs.policy import Policy, checkpoints, load_policy
from ...learn.runs.run_config import MINUTES, RunConfig, make_run_config
from ...learn.trainer import first_policy, train
from ...motion import Motion
from ...motion.tracking.trajectory import build_trajectory
from ...native.simulator import available_cores
from ...native.util.files import replacing
from .demonstrations import demonstrations
from .inference import actor_of
from .worlds import TrackingTask

LESSONS = ".demonstrations"
SHARE, LONGEST = 0.1, 15.0  # by default, of PPO's minutes; and the most minutes
ROUND, FEWEST_ROUNDS = 1.0, 2  # minutes
CLONING = 1 / 3  # of the rounds
ASKING = 0.75  # of a round; the student studies for the rest
MINIBATCH, RATE = 1024, 2e-3
Track = Callable[[Iterable[Any], str, int], Iterable[Any]]


def train_tracker(
    out: str | os.PathLike[str],
    *,
    distil_minutes: float | None = None,
    options: Mapping[str, Any] | None = None,
    track: Track = lambda steps, name, total: steps,
    **training: Any,
) -> Policy:
    """`surefoot.learn.train` on the task Track, after `distil_minutes` of learning from the search.

    `options` names the clips, as `{"motion": FOLDER}`. The other arguments are those of `train`.
    """
    folder, options = Path(out).expanduser(), dict(options or {})
    arguments = {name: training.pop(name, None) for name in ("seed", "minutes", "samples", "threads", "on_update")}
    start, device = training.pop("start", None), training.pop("device", "cpu")
    if not (start or checkpoints(folder)):
        plan = make_run_config(
            folder, TRACK.id, options, training, *(arguments[own] for own in ("seed", "minutes", "samples"))
        )
        usual = min(SHARE * (plan.minutes or MINUTES), LONGEST)
        if minutes := number(0, 1e4)("distil_minutes", usual if distil_minutes is None else distil_minutes):
            start = _distil(plan, folder / LESSONS, minutes, arguments["threads"] or available_cores(), device, track)
            training = {"learning_rate": 1e-6} | training  # the actor waits while the critic learns
    try:
        return train(TRACK.id, folder, options=options, start=start, device=device, **arguments, **training)
    finally:
        if checkpoints(folder):
            shutil.rmtree(folder / LESSONS, ignore_errors=True)


def _distil(plan: RunConfig, folder: Path, minutes: float, threads: int, device: str, track: Track) -> Policy:
    place, config = usable_device(device), TrackingTask(plan.env_kwargs)
    given = TrackOptions(**{own.name: plan.env_kwargs.get(own.name, own.default) for own in fields(TrackOptions)})
    clips = list(gather(given.motion, given.read or {}, given.mirror, lambda name, own: _parts(own, given.longest)))
    with closing(make_envs(TRACK.id, 1, 1, plan.env_kwargs | {"motion": None})) as envs:
        student = first_policy(plan, envs, None, None)
        folder.mkdir(parents=True, exist_ok=True)
        if (kept := folder / "student.safetensors").exists():
            student = first_policy(plan, envs, load_policy(kept), None)
    rounds, done = max(math.ceil(minutes / ROUND), FEWEST_ROUNDS), student.training.setdefault("rounds", [])
    with FileLock(folder / ".lock", timeout=0):
        for index in track(range(len(done), rounds), "Learning from the search", rounds - len(done)):
            rng, began = np.random.default_rng([plan.seed, index]), time.perf_counter()
            seconds, guided = 60 * minutes / rounds, index >= CLONING * rounds
            taught = _ask(config, clips, student if guided else None, rng, ASKING * seconds, threads)
            with replacing(folder / f"{index}.safetensors") as draft:
                draft.write_bytes(save(taught, {"format": "1"}))
            known = [load_file(folder / f"{earlier}.safetensors") for earlier in range(index + 1)]
            with torch_threads(threads):
                loss = _study(student, known, rng, (1 - ASKING) * seconds, place)
            done.append({"method": "DAgger" if guided else "cloning", "samples": len(taught["actions"]), "loss": loss})
            student.training["seconds"] += time.perf_counter() - began
            student.training["samples"] += len(taught["actions"])
            student.training["data"] = "The search's controls, rule-labelled"
            student.training["command"] = f"{plan.command()} --distil-minutes {minutes:g}"
            student.save(kept)
    return student


def _parts(motion: Motion, longest: float) -> list[Motion]:
    """Bare, to save memory. A clip that no body fits is refused here, once."""
    found = [part.with_positions(part.positions) for _, part in parts("", motion, longest)]
    build_trajectory(found[0], batched=True)
    return found


def _ask(
    config: EnvConfig,
    clips: list[Motion],
    student: Policy | None,
    rng: np.random.Generator,
    seconds: float,
    threads: int,
) -> dict[str, np.ndarray]:
    end, lengths = time.perf_counter() + seconds, np.array([clip.duration for clip in clips])

    def lessons_until_end(rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        while True:
            script = build_trajectory(clips[rng.choice(len(clips), p=lengths / lengths.sum())], batched=True)
            yield from demonstrations(config, script, student and actor_of(student), rng)
            if time.perf_counter() > end:
                return

    with threadpool_limits(1, "blas"), torch_threads(1), ThreadPoolExecutor(threads) as pool:
        taught = [lesson for own in pool.map(list, map(lessons_until_end, rng.spawn(threads))) for lesson in own]
    if not taught:
        raise ValueError("The search could perform none of the clips that it tried. Give real capture on flat ground.")
    observations, actions = (np.concatenate(own, dtype=np.float16) for own in zip(*taught, strict=True))
    return {"observations": observations, "actions": actions}


def _study(
    student: Policy, known: list[dict[str, np.ndarray]], rng: np.random.Generator, seconds: float, device: torch.device
) -> float:
    """Gives the last minibatch's loss. It is robust, since the search's feedback is wild at a contact's edge."""
    network = student.network.to(device)
    network.observations.update(torch.tensor(known[-1]["observations"], dtype=torch.float32, device=device))
    optimiser, end = Soap([{"params": list(network.parameters()), "lr": RATE}]), time.perf_counter() + seconds
    while True:
        rows = [rng.integers(len(own["actions"]), size=math.ceil(MINIBATCH / len(known))) for own in known]
        observations, actions = (
            torch.tensor(np.concatenate([own[name][i] for own, i in zip(known, rows, strict=True)]), device=device)
            for name in ("observations", "actions")
        )
        starts = torch.ones(len(actions), dtype=torch.bool, device=device)
        means, _ = network.act(observations.float(), network.blank_state(len(actions)), starts)
        loss = functional.smooth_l1_loss(means, actions.float(), beta=0.1)
        optimiser.zero_grad()
        loss.backward()
        left = (end - time.perf_counter()) / seconds
        optimiser.param_groups[0]["lr"] = RATE * float(np.clip(min(left, 10 * (1 - left)), 0.02, 1))
        optimiser.step()
        if left <= 0:
            network.cpu().zero_grad()
            return loss.item()
