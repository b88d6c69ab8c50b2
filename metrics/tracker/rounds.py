"""A round of distillation: collect demonstrations on every core, and fit the student to all that there are."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.nn import functional

from ...learn.devices import torch_threads
from ...learn.ppo.soap import Soap
from ...learn.runs.policy import Policy
from ...motion import Motion
from ...motion.tracking.batched import batched_trajectories
from .demonstrations import Demonstration, demonstrations
from .inference import actor_of
from .worlds import TrackingTask

MINIBATCH, RATE = 1024, 2e-3
Dataset = dict[str, np.ndarray]  # observations and actions, a row for each


def collect(
    task: TrackingTask,
    clips: list[Motion],
    student: Policy | None,
    rng: np.random.Generator,
    seconds: float,
    threads: int,
) -> Dataset:
    end, lengths = time.perf_counter() + seconds, np.array([clip.duration for clip in clips])
    stopped = threading.Event()

    def work(rng: np.random.Generator) -> list[Demonstration]:
        found: list[Demonstration] = []
        while not stopped.is_set():
            clip = clips[rng.choice(len(clips), p=lengths / lengths.sum())]
            [reference] = batched_trajectories([clip], task.body)
            found += demonstrations(task, reference, student and actor_of(student), rng)
            if time.perf_counter() > end:
                break
        return found

    with threadpool_limits(1, "blas"), torch_threads(1), ThreadPoolExecutor(threads) as pool:
        try:
            found = [each for own in pool.map(work, rng.spawn(threads)) for each in own]
        finally:
            stopped.set()  # or a Ctrl-C would wait for the round's end
    if not found:
        raise ValueError("The search could perform none of the clips that it tried. Give real capture on flat ground.")
    observations, actions = (np.concatenate(own, dtype=np.float16) for own in zip(*found, strict=True))
    return {"observations": observations, "actions": actions}


def fit(
    student: Policy, datasets: list[Dataset], rng: np.random.Generator, seconds: float, device: torch.device
) -> float:
    """Gives the last minibatch's loss. It is a Huber loss, since the search's feedback is wild at a contact's edge."""
    network = student.network.to(device)
    network.observations.update(torch.tensor(datasets[-1]["observations"], dtype=torch.float32, device=device))
    optimiser, end = Soap([{"params": list(network.parameters()), "lr": RATE}]), time.perf_counter() + seconds
    while True:
        rows = [rng.integers(len(own["actions"]), size=math.ceil(MINIBATCH / len(datasets))) for own in datasets]
        observations, actions = (
            torch.tensor(np.concatenate([own[name][i] for own, i in zip(datasets, rows, strict=True)]), device=device)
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
