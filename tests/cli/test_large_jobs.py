import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from surefoot.metrics import scoring_job
from surefoot.metrics.jobs.store import Store
from surefoot.metrics.jobs.workers import Workers

from ..metrics.poses import WALK

COUNT = 8
COMMAND = ("score", "clips", "--simulate", "--effort", "fast")
# Even with usage statistics off, Ray's API server asks cloud metadata addresses where it runs. Tasks do not need it.
CLUSTER = """
import sys, ray, ray._private.node
assert ray._private.node.Node.start_api_server
ray._private.node.Node.start_api_server = lambda *arguments, **options: None
context = ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=80_000_000, logging_level="ERROR")
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
"""


@pytest.fixture
def alone(run):
    """What one process gives for a folder of clips, one of them broken."""
    for index in range(COUNT):
        WALK.excerpt(index / 10, index / 10 + 0.3).save(f"clips/{index}.npz")
    Path("clips/broken.bvh").write_text("HIERARCHY")
    return run(*COMMAND, "--threads", 1, "--json")[1]


def test_a_killed_job_leaves_no_worker_and_resumes_to_the_same_rows(run, alone, monkeypatch):
    journal = Store("out.jsonl.progress", "job's journal", scoring_job.JOURNAL_FORMAT)
    command = [sys.executable, "-m", "surefoot.cli", *COMMAND, "--threads", "2", "-o", "out.jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while len(journal) < COUNT + 2 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
        process.communicate(timeout=60)  # its workers hold the pipe too
    done, simulated, simulate = len(journal) - COUNT - 1, [], scoring_job._simulate_clips
    assert done > 0
    monkeypatch.setattr(
        scoring_job, "_simulate_clips", lambda *task, **how: simulated.append(1) or simulate(*task, **how)
    )
    assert "Resumed" in run(*COMMAND, "--threads", 1, "-o", "out.jsonl")[2]
    assert (Path("out.jsonl").read_text(), len(simulated)) == (alone, COUNT - done)
    assert not journal.path.exists()


def test_a_journal_is_not_trusted_for_a_changed_file_or_other_settings(tmp_path):
    def rows(**settings):
        return scoring_job.ScoringJob(journal=tmp_path / "journal", **settings).run([tmp_path / "a.npz"])[0]

    WALK.excerpt(0, 0.2).save(tmp_path / "a.npz")
    assert [rows(simulate={"method": "search", "effort": "fast", "seed": seed})["seed"] for seed in (0, 1)] == [0, 1]
    assert (rows()["seed"], rows(options={"fps": 30})["fps"]) == (None, 30)
    WALK.excerpt(0, 0.5).save(tmp_path / "a.npz")
    assert rows()["seconds"] == 0.5


def test_a_worker_that_dies_ends_the_job_with_one_line():
    with pytest.raises(OSError, match="a worker process died"):
        list(Workers(2).run(die, range(3)))


def test_one_bad_task_in_a_batch_costs_only_its_own_result():
    results = dict(Workers(1).run_batched(lambda batch, threads: [1 / task for task in batch], range(-3, 4), 5))
    assert results.pop(0) == "ZeroDivisionError: division by zero"
    assert results == {task: 1 / task for task in (-3, -2, -1, 1, 2, 3)}


def die(task, threads):
    os._exit(1)


def test_a_ray_cluster_gives_the_same_rows(alone, monkeypatch):
    pytest.importorskip("ray")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps Ray to loopback
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        command = [sys.executable, "-m", "surefoot.cli", *COMMAND, "--json", "--ray", address]
        result = subprocess.run(command, capture_output=True, text=True, timeout=300)
        cluster.communicate()
    assert (result.returncode, result.stdout) == (0, alone), result.stderr
