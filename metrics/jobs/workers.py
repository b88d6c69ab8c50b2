"""Sharing tasks among this machine's cores, or a Ray cluster's."""

import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from threadpoolctl import threadpool_limits

from ...native.simulator import available_cores
from ...native.util.arguments import whole_number
from ...native.util.extras import import_extra

Submit = Callable[[Any], Future[Any]]
BatchWork = Callable[[list[Any], int], list[Any]]


@dataclass(frozen=True)
class Workers:
    threads: int | None = None
    ray: str | None = None  # a cluster's address

    def __post_init__(self) -> None:
        if self.threads is not None:
            whole_number("threads", self.threads, 1)

    def run(self, work: Callable[[Any, int], Any], tasks: Iterable[Any], few: int = 1) -> Iterator[tuple[Any, Any]]:
        """Each task with its `work(task, threads)`, as they finish. Tasks are drawn only as workers need them.

        Up to `few` tasks are not worth starting processes for, and run here with all the threads.
        """
        tasks, cores = iter(tasks), self.threads or available_cores()
        first = list(itertools.islice(tasks, few + 1))
        tasks = itertools.chain(first, tasks)
        if not first or (not self.ray and (cores == 1 or len(first) <= few)):
            yield from ((task, work(task, cores)) for task in tasks)
            return
        with _cluster(work, self.ray) if self.ray else _processes(work, cores) as (submit, width):
            running: dict[Future[Any], Any] = {}
            while True:
                running |= {submit(task): task for task in itertools.islice(tasks, 2 * width - len(running))}
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()

    def run_batched(self, work: BatchWork, tasks: Iterable[Any], size: int) -> Iterator[tuple[Any, Any]]:
        """As `run`, for work on lists of up to `size` tasks. A task that fails has its `reason` for a result."""
        tasks = iter(tasks)
        batches = iter(lambda: list(itertools.islice(tasks, size)), [])
        for batch, results in self.run(partial(_each_or_reason, work), batches):
            yield from zip(batch, results, strict=True)


def reason(error: Exception) -> str:
    """One line. An error of a kind that bad input does not raise is named by its kind too."""
    expected = isinstance(error, ValueError | OSError | ImportError)
    return " ".join((str(error) if expected else f"{type(error).__name__}: {error}").split())


def _each_or_reason(work: BatchWork, batch: list[Any], threads: int) -> list[Any]:
    """A batch that fails is halved until the task to blame is alone."""
    try:
        return work(batch, threads)
    except Exception as error:
        if len(batch) == 1:
            return [reason(error)]
    middle = len(batch) // 2
    return _each_or_reason(work, batch[:middle], threads) + _each_or_reason(work, batch[middle:], threads)


@contextmanager
def _processes(work: Callable[[Any, int], Any], cores: int) -> Iterator[tuple[Submit, int]]:
    context = multiprocessing.get_context("spawn")  # a fork would copy locks that other threads hold
    listening, lifeline = context.Pipe(duplex=False)
    try:
        with listening, ProcessPoolExecutor(cores, context, _start_worker, (listening,)) as pool:
            try:
                yield (lambda task: pool.submit(work, task, 1)), cores
            except BaseException:
                lifeline.close()
                raise
    except BrokenExecutor as error:
        raise OSError(
            "a worker process died, perhaps for lack of memory. Run this again, with fewer threads. "
            "A script must start its job under `if __name__ == '__main__':`."
        ) from error
    finally:
        lifeline.close()


def _start_worker(listening: Connection) -> None:
    """A worker ends when its parent lets go of the pipe: on Ctrl-C, on an error, or by being killed."""

    def watch() -> None:
        listening.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(work: Callable[[Any, int], Any], address: str) -> Iterator[tuple[Submit, int]]:
    ray = import_extra("ray", "ray")
    if not ray.is_initialized():  # the connection lasts until the program ends
        ray.init(address, logging_level="ERROR", log_to_driver=False)
    try:
        remote = ray.remote(num_cpus=1)(lambda task: work(task, 1))
        yield (lambda task: remote.remote(task).future()), max(int(ray.cluster_resources().get("CPU", 0)), 1)
    except ray.exceptions.RayError as error:
        raise OSError(f"Ray failed. Is this Surefoot installed on every node? {error}") from error
