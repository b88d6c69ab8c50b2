import os
import signal
import subprocess
import sys

import pytest

from surefoot.metrics.jobs.workers import Workers


def fatal(batch, threads):
    if 5 in batch:
        os.kill(os.getpid(), signal.SIGKILL)
    return [os._exit(3) if task == 13 else -task for task in batch]


@pytest.mark.parametrize(("threads", "size"), [(2, 2), (1, 1)])
def test_a_worker_that_dies_costs_one_task(threads, size):
    results = dict(Workers(threads, isolated=True).run_batched(fatal, range(20), size))
    assert "worker process died (Killed" in results.pop(5) and "died (exit code 3)" in results.pop(13)
    assert results == {task: -task for task in range(20) if task not in (5, 13)}


def test_a_script_without_its_guard_is_told_so(tmp_path):
    (script := tmp_path / "job.py").write_text(
        "from surefoot.metrics.jobs.workers import *\nlist(Workers(2).run(max, range(9)))"
    )
    assert (
        "cannot start" in subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120).stderr
    )


def test_one_bad_task_in_a_batch_costs_only_its_own_result():
    results = dict(Workers(1).run_batched(lambda batch, threads: [1 / task for task in batch], range(-3, 4), 5))
    assert results.pop(0) == "ZeroDivisionError: division by zero"
    assert results == {task: 1 / task for task in (-3, -2, -1, 1, 2, 3)}
