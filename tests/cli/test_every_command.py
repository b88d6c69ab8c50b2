"""What all commands have in common."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from surefoot.learn.runs.run_folder import read_log

from ..learn.common import TINY_FLAGS
from ..metrics.poses import SHORT
from ..stored import STORED

CLIP, ONE = "mes clips é/a b.npz", ("--threads", 1)
WRITING = {  # the output's name, and the arguments before it
    "convert": ("b.bvh", CLIP),
    "correct": ("b.glb", CLIP, "--effort", "fast", *ONE),
    "score": ("b.csv", CLIP, *ONE),
    "compare": ("b.tex", CLIP, *ONE),
    "view": ("b.mp4", CLIP, "--height", 64),
    "moves": ("b.json", CLIP, "--generations", 1, *ONE),
    "export": ("b.safetensors", "stand-creature"),
    "replay": ("b.npz", "stand-creature", "--seconds", 0.1),
    "train-scorer": ("b.safetensors", STORED / "walks_1.labels", "--epochs", 1, "--width", 4, "--depth", 1),
    "label": ("b.labels", CLIP, "--effort", "fast", *ONE),
}


@contextmanager
def full_disk():
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        sys.dont_write_bytecode = before


@pytest.mark.parametrize("command", WRITING)
def test_a_command_writes_under_any_name_and_a_full_disk_loses_nothing(run, command):
    if command == "view":
        pytest.importorskip("imageio_ffmpeg")
    SHORT.save(CLIP)
    name, *arguments = WRITING[command]
    out = Path("sortie à part", name)
    code, printed, _ = run(command, *arguments, "-o", out, "--json")
    assert code == 0 and all(json.loads(line) for line in printed.splitlines()) and printed
    saved = out.read_bytes()
    SHORT.mirrored().save(CLIP)
    with full_disk():
        message = run(command, *arguments, "-o", out)[0]
    assert message.startswith("error: ") and "sortie à part" in message
    assert out.read_bytes() == saved
    assert not list(out.parent.glob(".*"))
    assert run(command, *arguments, "-o", out / name)[0].startswith(f"error: cannot write {out / name}")


def test_a_run_goes_on_after_a_full_disk(run):
    command = "train", "Stand", "--rig", "creature", *TINY_FLAGS, "-o", "mon é", "--samples"
    assert run(*command, 100)[0] == 0
    with full_disk():
        assert "File too large: 'mon é/" in run(*command, 200)[0]
    assert json.loads(run(*command, 200, "--json")[1])["updates"] == len(read_log(Path("mon é"))) >= 4


@pytest.mark.parametrize(
    "line",
    [
        "convert a.npz",
        "convert a.npz -o new/../a.npz --force",
        "correct a.npz -o linked/a.npz",
        "moves a.npz -o a.asf",
        "label a.npz --tracker a.safetensors -o a.safetensors",
        "score a.npz --scorer joints.json -o joints.json",
        "correct a.npz",
        "moves a.npz",
        "label a.npz",
        "label . --tags tags.csv -o tags.csv",
        "score a.npz --joints joints.json -o joints.json",
        "compare a.npz --joints joints.json -o joints.json",
        "replay episode.npz -o episode.npz",
        "export a.safetensors -o a.safetensors",
    ],
)
def test_no_command_overwrites_its_input(run, line):
    SHORT.save("a.npz")
    shutil.copy(STORED / "episode_1.npz", "episode.npz")
    shutil.copy(next(STORED.glob("run_1/checkpoints/*")), "a.safetensors")
    Path("joints.json").write_text("{}")
    Path("a.asf").touch()
    Path("linked").symlink_to(".")
    Path("tags.csv").write_text("file,class\na.npz,walk")
    assert "is an input" in run(*line.split(), *([] if " -o " in line else ["-o", "a.npz"]))[0]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("convert a.npz mine.npz", "mine.npz"),
        ("moves a.npz --generations 1", "player_moves.json"),
        ("moves a.npz --generations 1 -o b.json --bake bvh", "b_a.bvh"),
        ("demo --effort fast -o .", "walk.npz"),
    ],
)
def test_a_file_that_no_option_named_is_replaced_only_by_force(run, line, name):
    SHORT.save("a.npz")
    Path(name).write_text("mine")
    assert f"{name} already exists. Add --force" in run(*line.split())[0]
    assert {path.name for path in Path().iterdir()} == {"a.npz", name} and Path(name).read_bytes() == b"mine"
    if not line.startswith("demo"):  # its own test gives --force
        assert run(*line.split(), "--force")[0] == 0 and Path(name).read_bytes() != b"mine"


@pytest.mark.parametrize("line", ["check humanoid --seconds 3000 --json", "moves --no-assist --generations 900"])
def test_ctrl_c_ends_a_command_quietly_with_130(run, line):
    run("check", "creature", "--seconds", 0.1)  # so that the signal comes during the work, and not an import
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    assert run(*line.split(), "--threads", 2)[:2] == (130, "")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(("module", "unwanted"), [("cli", "numpy"), ("envs", "torch")])
def test_an_import_stays_light(module, unwanted):
    subprocess.run(
        [sys.executable, "-c", f"import sys, surefoot.{module}; assert {unwanted!r} not in sys.modules"], check=True
    )
