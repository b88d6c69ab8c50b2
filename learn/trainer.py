"""The trainer: collect, update, log and save, until the time is up."""

import copy
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode

from ..envs.core.mirror import Mirror
from ..native import Simulator
from ..native.util.arguments import whole_number
from .devices import default_threads, torch_threads, usable_device
from .ppo.experience import Rollout
from .ppo.hyperparameters import Hyperparameters
from .ppo.native_backend import make_passes
from .ppo.networks import MAMBA_VERSION, Network
from .ppo.rollouts import Collector
from .ppo.symmetry import Equivariance, plain_state
from .ppo.torch_backend import TorchBackend
from .ppo.update import Learner
from .runs.checkpoints import checkpoints
from .runs.env_factory import layout_of, make_envs, task_id
from .runs.policy import Policy, load_policy
from .runs.run_config import RunConfig, make_run_config
from .runs.run_folder import Run, locked

SAVE_SECONDS = 15.0
MOST_NAMED = 20  # clips, in a policy's description


def train(
    task: str,
    out: str | os.PathLike[str],
    *,
    minutes: float | None = None,
    samples: float | None = None,
    options: Mapping[str, Any] | None = None,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    start: Policy | None = None,
    envs: Any = None,
    on_update: Callable[[dict[str, float], float], None] | None = None,
    **settings: Any,
) -> Policy:
    """Train with PPO in the folder `out`, or go on with the run that is there, to `minutes` or `samples` in all.

    `options` are the task's, and `settings` the trainer's. A new run begins with the weights and normalisers of
    any `start`. `envs` is a vector environment to use in place of making one, and is left open. `on_update` gets
    each row of the log and the share of the run that is done.
    """
    folder, place = Path(out).expanduser(), usable_device(device)
    cores = default_threads() if threads is None else whole_number("threads", threads, 1)
    if start:
        settings = {name: start.network.shape[name] for name in ("policy", "hidden", "critic")} | settings
    if envs is not None:
        settings = _with_worlds_of(_checked(envs), settings)
    config = make_run_config(folder, task_id(task), options or {}, settings, seed, minutes, samples)
    hyper = config.hyperparameters
    simulating, learning = (max(1, cores // 2), cores - cores // 2) if hyper.overlap else (cores, cores)
    with ExitStack() as stack:
        stack.enter_context(torch_threads(1))  # torch's idle threads would spin on the others' cores
        if envs is None:
            own = ({"max_episode_steps": hyper.episode_steps} if hyper.episode_steps else {}) | config.env_kwargs
            envs = stack.enter_context(closing(make_envs(config.env_id, hyper.worlds, simulating, own)))
        policy = first_policy(config, envs, load_policy(folder) if checkpoints(folder) else None, start)
        stack.enter_context(locked(folder))
        if summary := getattr(envs.unwrapped, "summary", ""):
            print(summary, file=sys.stderr)
        network, training = copy.deepcopy(policy.network).to(place), policy.training
        network.coarse = hyper.bfloat16
        # New seeds at each resumption, far from any that a person would choose for a test.
        own_seed = int(np.random.default_rng([config.seed, training["updates"]]).integers(2**32, 2**62))
        acting = make_passes(simulating, _simulator_of(envs))
        passes = make_passes(learning) if hyper.overlap else acting
        learner = Learner(network, hyper, passes, own_seed, _symmetry_of(envs, hyper))
        if isinstance(learner.backend, TorchBackend):
            torch.set_num_threads(learning)
        interrupts = stack.enter_context(_deferred_interrupt())
        run = Run(folder, asdict(config), policy, learner)
        stack.callback(run.save)
        actor = copy.deepcopy(learner.network) if hyper.overlap else learner.network
        collector = Collector(envs, actor, hyper, acting, own_seed, training["samples"])
        rollouts = stack.enter_context(closing(_rollouts(collector, learner.network, hyper.overlap)))

        began, saved = time.perf_counter(), -np.inf
        while config.share_done(training) < 1 and not interrupts:
            if began > saved + SAVE_SECONDS:
                run.save()
                saved = began
            asked = time.perf_counter()
            rollout = next(rollouts)
            waited = time.perf_counter() - asked
            figures = learner.update(rollout, config.share_done(training), training["updates"])
            seconds, count = time.perf_counter() - began, int(rollout.valid.sum())
            began += seconds
            totals = {"samples": count, "updates": 1, "seconds": seconds}
            training |= (totals := {name: training[name] + more for name, more in totals.items()})
            pace = {"samples_per_second": count / seconds, "learner_idle": waited / seconds}
            pace["simulator_idle"] = max(0.0, 1 - rollout.simulator_seconds / seconds)
            run.log.add(row := totals | rollout.report | figures | pace)
            if on_update:
                on_update(row, min(1.0, config.share_done(training)))
    return policy


@contextmanager
def _deferred_interrupt() -> Iterator[list[int]]:
    """A first Ctrl-C goes into the list, and is raised at the block's end. A second is raised at once.

    Raised anywhere, it could leave half an update in the weights, or a lock held that another thread waits for.
    """
    interrupts: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield interrupts
        return

    def defer(number: int, _: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        interrupts.append(number)

    signal.signal(signal.SIGINT, defer)
    try:
        yield interrupts
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if interrupts:
            raise KeyboardInterrupt


def _rollouts(collector: Collector, network: Network, overlap: bool) -> Generator[Rollout, None, None]:
    """Each from the network as it is when asked for or, with overlap, as it was when the one before was."""
    if not overlap:
        while True:
            with torch_threads(1):
                rollout = collector.collect()
            yield rollout
    with ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(1,)) as thread:
        coming = thread.submit(collector.collect)
        while True:
            rollout = coming.result()
            collector.network.load_state_dict(network.state_dict())
            coming = thread.submit(collector.collect)
            yield rollout


def first_policy(config: RunConfig, envs: Any, resumed: Policy | None, start: Policy | None) -> Policy:
    if earlier := resumed or start:
        earlier.check(envs)
    if resumed and start and resumed.training.get("start") != start.training:
        raise ValueError("The run did not begin with the policy to start from. Leave that out, or name a new folder.")
    hyper, layout, space = config.hyperparameters, layout_of(envs), envs.single_action_space
    if not (space.is_bounded() and (space.low < space.high).all()):
        raise ValueError(f"The actions are {space}, but each needs a finite range, such as an actuator's ctrlrange.")
    bounds = None if space == Box(-1, 1, space.shape, space.dtype) else [space.low.tolist(), space.high.tolist()]
    version = earlier.network.shape.get("mamba_version", MAMBA_VERSION) if earlier else MAMBA_VERSION
    group = layout.critic
    privileged = group.size if group and hyper.critic and (not earlier or earlier.network.privileged) else None
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(config.seed % 2**64)
        network = Network(
            layout.size,
            space.shape[0],
            hyper.policy,
            hyper.hidden,
            hyper.critic,
            hyper.noise,
            bounds,
            version,
            privileged,
        )
    if not earlier and (symmetry := _symmetry_of(envs, hyper)):
        network.load_state_dict(plain_state(symmetry.tied(network)))
    clips = getattr(envs, "clips", None)
    data = "Simulation" + (f" of the clips: {_some(clips)}" if clips else " alone")
    training = {"data": data, "samples": 0, "updates": 0, "seconds": 0.0}
    if earlier:
        if earlier.network.shape != network.shape:
            raise ValueError(
                f"The network to start from is {earlier.network.shape}, but {network.shape} was asked for."
            )
        network.load_state_dict(earlier.network.state_dict())
        training = resumed.training if resumed else training | {"start": earlier.training}
    training = training | {"command": config.command()}
    return Policy(network, config.env_id, config.env_kwargs, layout.hash, layout.parts, training, config.checksums)


def _symmetry_of(envs: Any, hyper: Hyperparameters) -> Equivariance | None:
    """A wrapper has no mirror: it may change what the numbers mean."""
    mirror = getattr(envs, "mirror", None) if hyper.symmetry else None
    return Equivariance(mirror) if isinstance(mirror, Mirror) else None


def _simulator_of(envs: Any) -> Simulator | None:
    simulator = getattr(envs.unwrapped, "simulator", None)
    return simulator if isinstance(simulator, Simulator) else None


def _some(names: list[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(Path(name).name for name in names[:MOST_NAMED]) + f", and {more:,} more" * (more > 0)


def _with_worlds_of(envs: Any, settings: dict[str, Any]) -> dict[str, Any]:
    if settings.get("worlds", envs.num_envs) != envs.num_envs:
        raise ValueError(f"worlds is {settings['worlds']!r}, but the environments have {envs.num_envs}. Leave it out.")
    if settings.get("episode_steps") is not None:
        raise ValueError("episode_steps cannot change given environments. Make them with max_episode_steps.")
    return settings | {"worlds": envs.num_envs}


def _checked(envs: Any) -> Any:
    spaces = getattr(envs, "single_observation_space", None), getattr(envs, "single_action_space", None)
    if not all(isinstance(space, Box) and len(space.shape) == 1 for space in spaces):
        raise ValueError("envs must be a Gymnasium vector environment whose observations and actions are flat Boxes.")
    if (mode := envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)) != AutoresetMode.NEXT_STEP:
        raise ValueError(f"envs has {mode}, but the trainer needs the default, which resets on the next step.")
    return envs
