import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from surefoot.learn import load_policy
from surefoot.metrics import scoring_job
from surefoot.metrics.jobs.journal import Journal

from ..metrics.poses import SHORT, WALK
from ..metrics.scorers import untrained
from ..stored import STORED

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
CRASH = """
import os, sys
from surefoot.metrics.jobs.workers import Workers
print([own for _, own in Workers(1, sys.argv[1]).run(lambda task, _: os._exit(1) if task == 1 else task, range(3))])
"""


@pytest.fixture
def alone(run):
    """What one process gives for a folder of clips, one of them broken."""
    for index in range(COUNT):
        WALK.excerpt(index / 10, index / 10 + 0.3).save(f"clips/{index}.npz")
    Path("clips/broken.bvh").write_text("HIERARCHY")
    return run(*COMMAND, "--threads", 1, "--json")[1]


@pytest.mark.parametrize(("kill", "sent", "code"), [(os.kill, signal.SIGKILL, -9), (os.killpg, signal.SIGINT, 130)])
def test_a_stopped_job_leaves_no_worker_and_resumes_to_the_same_rows(run, alone, monkeypatch, kill, sent, code):
    journal = Path("out.jsonl.progress")
    command = [sys.executable, "-m", "surefoot.cli", *COMMAND, "--threads", "2", "-o", "out.jsonl"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        while len(Journal(journal).held) <= COUNT and process.poll() is None:
            time.sleep(0.005)
        kill(process.pid, sent)
        errors = process.communicate(timeout=60)[1]  # its workers hold the pipe too
    done, simulated, simulate = len(Journal(journal).held) - COUNT, [], scoring_job._simulate_clips
    assert (process.returncode, done > 0, b"Traceback" in errors) == (code, True, False)
    monkeypatch.setattr(
        scoring_job, "_simulate_clips", lambda *task, **how: simulated.append(1) or simulate(*task, **how)
    )
    assert "Resumed" in run(*COMMAND, "--threads", 1, "-o", "out.jsonl")[2]
    assert (Path("out.jsonl").read_text(), len(simulated)) == (alone, COUNT - done)
    assert not journal.exists()


def scored(file, **settings):
    """The file's row, and whether it came from the journal."""
    journal = Journal(file.with_name("journal"))
    (row,) = scoring_job.ScoringJob(journal=journal, **settings).run([file])
    return row, any("Resumed" in line for line in journal.describe())


def test_a_journal_is_not_trusted_for_other_settings_or_a_file_changed_in_place(tmp_path):
    np.save(file := tmp_path / "a.npy", SHORT.positions)
    assert [scored(file)[1] for _ in range(2)] == [False, True]
    for seed in (0, 1):
        assert scored(file, simulate={"method": "search", "effort": "fast", "seed": seed})[0]["seed"] == seed
    assert (scored(file)[0]["seed"], scored(file, options={"fps": 30})[0]["fps"]) == (None, 30)
    before = file.stat()
    np.save(file, SHORT.positions + np.array([0, 0, 0.3]))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))  # as `cp -p` leaves it, and of the same size
    assert scored(file)[0]["floating_mm"] > 250


def test_a_journal_notices_other_weights_under_one_name(tmp_path):
    SHORT.save(file := tmp_path / "a.npz")
    policy, scorer, rows = load_policy("track-humanoid"), untrained(), []
    tracker, weights = tmp_path / "tracker.safetensors", tmp_path / "scorer.safetensors"
    for network in (policy.network, policy.network, scorer):
        for parameter in network.parameters():
            parameter.data *= 0.9
        policy.save(tracker), scorer.save(weights)
        rows.append(scored(file, simulate={"method": "policy", "tracker": tracker}, scorer=weights)[0])
    assert rows[0]["physical_error_mm"] != rows[1]["physical_error_mm"] == rows[2]["physical_error_mm"]
    assert rows[0]["scorer_version"] == rows[1]["scorer_version"] != rows[2]["scorer_version"]


def test_the_first_versions_progress_is_made_again_and_that_is_said(run):
    shutil.copy(STORED / "scores_1.csv.progress", "out.jsonl.progress")
    shutil.copy(STORED / "walk_1.npz", ".")
    code, _, errors = run("score", "walk_1.npz", "-o", "out.jsonl")
    assert (code, "Not used: 1 of 1." in errors, "Resumed" in errors) == (0, True, False)
    assert Path("out.jsonl").read_text() == run("score", "walk_1.npz", "--json")[1]


def test_a_file_that_kills_its_worker_gets_a_row(run, monkeypatch):
    for index in range(20):
        SHORT.save(f"clips/{index:02}.npz")
    monkeypatch.setattr(scoring_job, "_score_file", fatal_file)
    code, out, errors = run("score", "clips", "--threads", 1, "--json")
    statuses = [json.loads(line)["status"] for line in out.splitlines()]
    assert "clips/19.npz: its worker process died" in errors
    assert (code, statuses[:19], len(statuses)) == (0, ["ok"] * 19, 20)


def fatal_file(task, threads):
    return os._exit(1) if task[0].name.endswith("19.npz") else scoring_job._score_file(task, threads)


def test_a_ray_cluster_gives_the_same_rows_and_outlives_a_worker(alone, monkeypatch):
    pytest.importorskip("ray")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps Ray to loopback
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        command = [sys.executable, "-m", "surefoot.cli", *COMMAND, "--json", "--ray", address]
        result = subprocess.run(command, capture_output=True, text=True, timeout=300)
        crashed = subprocess.run([sys.executable, "-c", CRASH, address], capture_output=True, text=True, timeout=300)
        cluster.communicate()
    assert "[0, WorkerDiedError(" in crashed.stdout and "), 2]" in crashed.stdout, crashed.stderr
    assert (result.returncode, result.stdout) == (0, alone), result.stderr
