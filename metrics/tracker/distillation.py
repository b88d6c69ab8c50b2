"""Training a tracker: behaviour cloning of the search, DAgger where the student strays, and then PPO."""

import math
import os
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ...envs.core.migration import BY_TASK
from ...envs.tasks.motion_library import gather
from ...envs.tasks.track import TRACK, TrackOptions, parts
from ...learn.devices import default_threads, torch_threads, usable_device
from ...learn.runs.checkpoints import checkpoints
from ...learn.runs.env_factory import make_envs
from ...learn.runs.policy import Policy, load_policy
from ...learn.runs.run_config import MINUTES, RunConfig, make_run_config
from ...learn.runs.run_folder import locked
from ...learn.trainer import first_policy, train
from ...motion import Motion
from ...motion.tracking.batched import batched_trajectories
from ...native.util.arguments import real_number, whole_number
from ..corrector.correction import VERSION
from .rounds import Dataset, collect, fit
from .store import DistillationStore, check_minutes
from .worlds import TrackingTask

SHARE, LONGEST = 0.1, 15.0  # by default, of PPO's minutes; and the most minutes
ROUND, FEWEST_ROUNDS = 1.0, 2  # minutes
CLONING = 1 / 3  # of the rounds
COLLECTING = 0.75  # of a round; the student is fitted in the rest
FIRST_RATE = 1e-6  # PPO's, so that the actor waits while the critic learns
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
    store, start, device = DistillationStore(folder), training.pop("start", None), training.pop("device", "cpu")
    arguments = {name: training.pop(name, None) for name in ("seed", "minutes", "samples", "threads", "on_update")}
    minutes = None if distil_minutes is None else real_number("distil_minutes", distil_minutes, 0, 1e4)
    if not checkpoints(folder) and (earlier := start or store.student_without_settings()):
        # One of version 1 has another body and network than today's defaults.
        options = {name: own for name, own in earlier.env_kwargs.items() if name in BY_TASK["Track"]} | options
        training = {name: earlier.network.shape[name] for name in ("hidden", "critic")} | training
    if checkpoints(folder):
        if minutes is not None:
            check_minutes(folder, load_policy(folder).training.get("start", {}), minutes)
    elif start and minutes:
        raise ValueError("A policy to start from takes the place of distillation. Leave distil_minutes out.")
    elif not start and minutes != 0:
        if not store.has_settings():
            training = {"learning_rate": FIRST_RATE} | training
        ends = (arguments[name] for name in ("seed", "minutes", "samples"))
        config = make_run_config(folder, TRACK.id, options, training, *ends)
        start = _distil(config, store, minutes, arguments["threads"], device, track)
    elif store.folder.exists():
        raise ValueError(f"{folder} holds a run that is being distilled. Go on with that, or name a new folder.")
    try:
        return train(TRACK.id, folder, options=options, start=start, device=device, **arguments, **training)
    finally:
        if checkpoints(folder):
            store.remove()


def _distil(
    config: RunConfig, store: DistillationStore, minutes: float | None, threads: int | None, device: str, track: Track
) -> Policy:
    place, threads = (
        usable_device(device),
        default_threads() if threads is None else whole_number("threads", threads, 1),
    )
    stored = store.read_student(config)
    with closing(make_envs(TRACK.id, 1, 1, config.env_kwargs | {"motion": None, "read": None})) as envs:
        student = first_policy(config, envs, stored, None)
    if stored:
        minutes = check_minutes(store.run, stored.training, minutes)
    minutes = minutes or min(SHARE * (config.minutes or MINUTES), LONGEST)
    student.training["data"] = "The search's controls, rule-labelled"
    student.training["command"] = f"{config.command()} --distil-minutes {minutes:g}"
    task, clips = TrackingTask(config.env_kwargs), _clips(config.env_kwargs)
    rounds, done = max(math.ceil(minutes / ROUND), FEWEST_ROUNDS), student.training.setdefault("rounds", [])
    seconds, datasets = 60 * minutes / rounds, []

    def dataset(index: int) -> Dataset:
        if not (found := store.read_round(index)):
            rng, actor = np.random.default_rng([config.seed, index]), student if index >= CLONING * rounds else None
            store.write_round(index, found := collect(task, clips, actor, rng, COLLECTING * seconds, threads))
        return found

    with locked(store.run):
        store.begin(config, student)
        for index in track(range(len(done), rounds), "Learning from the search", rounds - len(done)):
            began = time.perf_counter()
            datasets += [dataset(own) for own in range(len(datasets), index + 1)]
            with torch_threads(threads):
                rng = np.random.default_rng([config.seed, index])
                loss = fit(student, datasets, rng, (1 - COLLECTING) * seconds, place)
            method, samples = "DAgger" if index >= CLONING * rounds else "cloning", len(datasets[-1]["actions"])
            done.append({"method": method, "samples": samples, "loss": loss, "search_version": VERSION})
            student.training["seconds"] += time.perf_counter() - began
            student.training["samples"] += samples
            store.write_student(student)
    return student


def _clips(options: Mapping[str, Any]) -> list[Motion]:
    given = TrackOptions(**{own.name: options.get(own.name, own.default) for own in fields(TrackOptions)})

    def bare_parts(name: str, motion: Motion) -> list[Motion]:
        """Positions alone, to save memory. A clip that no body fits is refused here, once."""
        found = [part.with_positions(part.positions) for _, part in parts(name, motion, given.longest)]
        batched_trajectories(found[:1], given.body)
        return found

    return list(gather(given.motion, given.read or {}, given.mirror, bare_parts))
