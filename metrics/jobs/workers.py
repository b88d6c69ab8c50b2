"""Sharing tasks among this machine's cores, or a Ray cluster's."""

import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...native.simulator import available_cores
from ...native.util.arguments import whole_number
from ...native.util.extras import import_extra
from .processes import Work, WorkerDiedError, run_in_processes

BatchWork = Callable[[list[Any], int], list[Any]]
SMALL_JOB = 16  # tasks


@dataclass(frozen=True)
class Workers:
    threads: int | None = None
    ray: str | None = None  # a cluster's address
    isolated: bool = False  # on one core too, a job that is not small runs in a process, and so survives a crash

    def __post_init__(self) -> None:
        if self.threads is not None:
            whole_number("threads", self.threads, 1)

    def run(self, work: Work, tasks: Iterable[Any], few: int = 1) -> Iterator[tuple[Any, Any]]:
        """Each task with its `work(task, threads)` or a `WorkerDiedError`, as they finish.

        Tasks are drawn only as workers need them. Up to `few` are not worth starting processes for, and run here with
        all the threads.
        """
        tasks, cores = iter(tasks), self.threads or available_cores()
        if self.ray:
            yield from _run_on_cluster(work, tasks, self.ray, self.threads)
            return
        if cores > 1 or self.isolated:
            few = SMALL_JOB if few and cores == 1 else few
            first = list(itertools.islice(tasks, few + 1))
            tasks = itertools.chain(first, tasks)
            if len(first) > few:
                yield from run_in_processes(work, tasks, cores)
                return
        yield from ((task, work(task, cores)) for task in tasks)

    def run_batched(self, work: BatchWork, tasks: Iterable[Any], size: int) -> Iterator[tuple[Any, Any]]:
        """As `run`, for work on lists of up to `size` tasks. A task that fails has its `reason` for a result.

        A batch that raises, or whose worker dies, is halved until the task to blame is alone.
        """
        tasks, few = iter(tasks), 1
        batches: Iterable[list[Any]] = iter(lambda: list(itertools.islice(tasks, size)), [])
        while batches:
            halves = []
            for batch, results in self.run(partial(_each_or_reason, work), batches, few):
                if not isinstance(results, WorkerDiedError):
                    yield from zip(batch, results, strict=True)
                elif len(batch) == 1:
                    yield batch[0], reason(results)
                else:
                    halves += _halves(batch)
            batches, few = halves, 0


def reason(error: Exception) -> str:
    """One line. An error of a kind that bad input does not raise is named by its kind too."""
    expected = isinstance(error, ValueError | OSError | ImportError)
    return " ".join((str(error) if expected else f"{type(error).__name__}: {error}").split())


def _halves(batch: list[Any]) -> list[list[Any]]:
    return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]


def _each_or_reason(work: BatchWork, batch: list[Any], threads: int) -> list[Any]:
    try:
        return work(batch, threads)
    except Exception as error:
        if len(batch) == 1:
            return [reason(error)]
    return [result for half in _halves(batch) for result in _each_or_reason(work, half, threads)]


def _run_on_cluster(work: Work, tasks: Iterator[Any], address: str, most: int | None) -> Iterator[tuple[Any, Any]]:
    os.environ.setdefault("RAY_DEDUP_LOGS", "0")  # or it would hold repeated messages back, and print them at exit
    ray = import_extra("ray", "ray")
    if not ray.is_initialized():  # the connection lasts until the program ends
        ray.init(address, logging_level="ERROR", log_to_driver=False)
    remote = ray.remote(num_cpus=1)(lambda task: work(task, 1))
    width = most or 2 * max(int(ray.cluster_resources().get("CPU", 0)), 1)
    running: dict[Future[Any], Any] = {}
    while True:
        running |= {remote.remote(task).future(): task for task in itertools.islice(tasks, width - len(running))}
        if not running:
            return
        with redirect_stdout(sys.stderr):  # Ray prints its workers' deaths, and standard output is for results
            done = wait(running, return_when=FIRST_COMPLETED).done
        for future in done:
            try:
                result = future.result()
            except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError) as error:
                result = WorkerDiedError(type(error).__name__)
            except ray.exceptions.RayError as error:
                raise OSError(f"Ray failed. Is this Surefoot installed on every node? {error}") from error
            yield running.pop(future), result
