"""The trainer and the server as two processes."""

import json
import signal
import subprocess
import sys

import pytest
import torch

from surefoot.learn import load_policy

from .common import TINY_FLAGS

pytestmark = pytest.mark.unsanitized


def test_a_server_trains_the_same_policy_as_local_worlds(run):
    serve = "-m surefoot.cli serve stand --rig creature --worlds 8 --threads 1 --port 0 --json"
    flags = "--samples", 200, "--overlap", *TINY_FLAGS
    with subprocess.Popen([sys.executable, *serve.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        try:
            address = json.loads(server.stdout.readline())["address"]
            assert "The server has surefoot/Stand-v0" in run("train", "Walk", "--connect", address)[0]
            assert run("train", "Stand", "--connect", address, "-o", "remote", *flags)[0] == 0
            assert "cannot listen" in run("serve", "Stand", "--worlds", 1, "--port", address.split(":")[1])[0]
        finally:
            server.send_signal(signal.SIGINT)
        assert b"steps; waited" in server.stderr.read()
    assert server.returncode == 130
    assert run("train", "Stand", "--rig", "creature", "--set", "symmetry=false", "-o", "local", *flags)[0] == 0
    remote, local = load_policy("remote"), load_policy("local")
    assert torch.equal(remote.network.mean.weight, local.network.mean.weight)
    assert (remote.env_kwargs, remote.layout_hash) == (local.env_kwargs, local.layout_hash)
