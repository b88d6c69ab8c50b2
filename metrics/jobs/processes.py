"""A pool of processes that outlives any of them.

The standard library's pools fail every task, or hang, when one worker dies. Here each worker has its own pipe and one
task at a time, so a death is charged to that task alone.
"""

import contextlib
import itertools
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any

from threadpoolctl import threadpool_limits

Work = Callable[[Any, int], Any]
"""Takes a task, and the number of threads that it may use."""

MOST_FAILED_STARTS = 3  # in a row, for each worker
MOST_ON_WINDOWS = 60  # it waits for at most 63 things at once


class WorkerDiedError(OSError):
    """Stands for the result of a task whose process was killed or crashed."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"its worker process died ({cause}). If memory ran out, try it again with fewer threads.")


class _Worker:
    def __init__(self, work: Work) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would copy locks that other threads hold
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(work, theirs), daemon=True)
        self.started = False
        self.tasks: list[Any] = []  # one while it is busy
        with theirs, _interrupts_blocked():
            self.process.start()

    def stop(self) -> int:
        """Gives the exit code: negative for a signal."""
        self.process.kill()
        self.process.join()
        self.pipe.close()
        return self.process.exitcode or 0


def run_in_processes(work: Work, tasks: Iterator[Any], count: int) -> Iterator[tuple[Any, Any]]:
    """Each task with its result or a `WorkerDiedError`, as they finish."""
    workers: dict[Any, _Worker] = {}
    count = min(count, MOST_ON_WINDOWS) if sys.platform == "win32" else count
    waiting, failed_starts = deque(itertools.islice(tasks, count)), 0
    try:
        while left := len(waiting) + sum(len(worker.tasks) for worker in workers.values()):
            while len(workers) < min(count, left):
                worker = _Worker(work)
                workers[worker.pipe] = worker
            for pipe in wait(workers):
                worker = workers[pipe]
                finished, worker.tasks = worker.tasks, []
                try:
                    result = worker.pipe.recv()
                    worker.started, failed_starts = True, 0
                except (EOFError, OSError):
                    worker.process.join(5)  # its pipe closes a moment before it has an exit code
                    code = workers.pop(pipe).stop()
                    result = WorkerDiedError(signal.strsignal(-code) or "" if code < 0 else f"exit code {code}")
                    failed_starts += not worker.started
                    if not worker.started and (code > 0 or failed_starts > MOST_FAILED_STARTS * count):
                        raise OSError(
                            "worker processes cannot start. Memory may be short, or a script did not start its job "
                            "under `if __name__ == '__main__':`."
                        ) from None
                _hand_out(waiting, workers)
                yield from ((task, result) for task in finished)
                waiting.extend(itertools.islice(tasks, count - len(waiting)))
    finally:
        for worker in workers.values():
            worker.stop()


def _hand_out(waiting: deque[Any], workers: dict[Any, _Worker]) -> None:
    for worker in workers.values():
        if waiting and worker.started and not worker.tasks:
            with contextlib.suppress(ConnectionError):  # it died while idle, which the next `wait` shows
                worker.pipe.send(waiting[0])
                worker.tasks = [waiting.popleft()]


@contextlib.contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """A new process inherits the block, so a Ctrl-C during its imports prints no traceback. Ours is only delayed."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(work: Work, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError):
        pipe.send(None)  # started
        while True:
            pipe.send(work(pipe.recv(), 1))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
