"""The default count of threads."""

import builtins
import io
import os

from surefoot.native import Rig, Simulator

QUOTA = "/sys/fs/cgroup/cpu.max"


def test_a_containers_quota_bounds_the_threads_on_a_large_host(monkeypatch):
    exists, real_open = os.path.exists, open
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(64)), raising=False)
    monkeypatch.setattr(os.path, "exists", lambda path: path == QUOTA or exists(path))

    def with_quota(path, *arguments, **options):
        return io.StringIO("300000 100000\n") if path == QUOTA else real_open(path, *arguments, **options)

    monkeypatch.setattr(builtins, "open", with_quota)
    assert Simulator(Rig.load("ragdoll"), 1).threads == 3
