"""What a stopped `train Track` keeps, and what it does on finding that changed or damaged."""

import os
import shutil
import signal
from dataclasses import replace

import numpy as np
import pytest

from surefoot.learn import load_policy
from surefoot.metrics import correct, train_tracker
from surefoot.metrics.tracker import distillation, rounds
from surefoot.metrics.tracker.worlds import TrackingTask

from ..stored import STORED
from .test_tracker import TINY, WALK

SETTINGS = {"samples": 32, "distil_minutes": 0.002, "seed": 3, **TINY}
OPTIONS = {"observe": ["root"], "mirror": False}


def stop_after_one_round(steps, name, total):
    yield next(iter(steps))
    raise KeyboardInterrupt


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stopped")
    WALK.save(folder / "clips" / "walk.npz")
    with pytest.raises(KeyboardInterrupt):
        train_tracker(
            folder / "run", options=OPTIONS | {"motion": folder / "clips"}, track=stop_after_one_round, **SETTINGS
        )
    return folder


@pytest.fixture
def run(stopped, tmp_path, monkeypatch):
    """A copy, with its clips in the working folder."""
    shutil.copytree(stopped, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "run"


@pytest.fixture
def collected(monkeypatch):
    methods = []

    def collect(task, clips, student, *arguments):
        methods.append("DAgger" if student else "cloning")
        return rounds.collect(task, clips, student, *arguments)

    monkeypatch.setattr(distillation, "collect", collect)
    return methods


def same_command(run, **changes):
    return train_tracker(run, **{"options": OPTIONS | {"motion": "clips"}, **SETTINGS} | changes)


def test_a_run_goes_on_with_its_own_settings_and_gives_a_tracker(run, collected):
    policy = train_tracker(run, threads=1)
    student = policy.training["start"]
    assert collected == ["DAgger"]
    assert [own["method"] for own in student["rounds"]] == ["cloning", "DAgger"]
    for words in ("--seed 3 --samples 32", 'motion="clips"', "hidden=[32]", "learning_rate=1e-06"):
        assert words in student["command"] and words in policy.training["command"]
    assert not (run / ".lessons").exists()
    assert same_command(run, samples=96).training["samples"] >= 96
    assert np.isfinite(correct(WALK, method="policy", tracker=run).error_mm)
    with pytest.raises(ValueError, match=r"distil_minutes was 0\.002, not 5"):
        same_command(run, distil_minutes=5)


@pytest.mark.parametrize("has_settings", [True, False])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 4}, "seed was 3, not 4"),
        ({"options": OPTIONS | {"motion": "clips", "longest": 3}}, "longest was None, not 3"),
        ({"hidden": (16,)}, "hidden"),
        ({"distil_minutes": 0.004}, r"distil_minutes was 0\.002"),
        ({"distil_minutes": 0}, "being distilled"),
        ({}, r"walk\.npz has changed"),
    ],
)
def test_a_changed_input_is_refused_and_nothing_is_lost(run, changes, message, has_settings):
    if not has_settings:
        (run / "settings.json").unlink()
    if not changes:
        replace(WALK, positions=1.01 * WALK.positions).save("clips/walk.npz")
    before = {file: file.read_bytes() for file in run.rglob("*.*s*") if file.is_file()}
    with pytest.raises(ValueError, match=message):
        same_command(run, **changes)
    assert before == {file: file.read_bytes() for file in run.rglob("*.*s*") if file.is_file()}


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data[:-4000].ljust(len(data), b"\0")]
)
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (".lessons/0.safetensors", ["cloning", "DAgger"]),
        (".lessons/pupil.safetensors", ["DAgger"]),
        ("settings.json", ["DAgger"]),
    ],
)
def test_only_a_damaged_file_is_made_again(run, collected, name, expected, damage):
    (run / name).write_bytes(damage((run / name).read_bytes()))
    with pytest.warns(UserWarning, match=f"{name} is damaged"):
        assert len(same_command(run).training["start"]["rounds"]) == 2
    assert collected == expected


def test_the_work_that_version_1_stored_goes_on(tmp_path, collected):
    shutil.copytree(STORED / "distillation_1", tmp_path / ".lessons")
    first = load_policy(tmp_path / ".lessons" / "pupil.safetensors").training["rounds"]
    policy = train_tracker(tmp_path, options=OPTIONS, **SETTINGS | {"hidden": (4,), "critic": (4,)})
    assert policy.env_kwargs["body"] == "humanoid"
    assert policy.training["start"]["rounds"][:-1] == first
    assert collected == ["DAgger"]


def test_ctrl_c_stops_the_workers_before_the_rounds_end(monkeypatch):
    calls = []

    def interrupting(*arguments):
        if not calls:
            os.kill(os.getpid(), signal.SIGINT)
        calls.append(None)
        assert len(calls) < 100, "The worker went on."
        return []

    monkeypatch.setattr(rounds, "demonstrations", interrupting)
    with pytest.raises(KeyboardInterrupt):
        rounds.collect(TrackingTask({}), [WALK], None, np.random.default_rng(0), 600, 1)
    assert len(calls) < 100


def test_distillation_and_a_policy_to_start_from_exclude_each_other(tmp_path):
    with pytest.raises(ValueError, match="Leave distil_minutes out"):
        train_tracker(tmp_path, start=load_policy("track-humanoid"), distil_minutes=1)


def test_the_clips_may_have_reading_options(tmp_path):
    np.save(tmp_path / "walk.npy", WALK.positions)
    options = OPTIONS | {"motion": tmp_path / "walk.npy", "read": {"fps": WALK.fps}}
    assert train_tracker(tmp_path / "run", options=options, **SETTINGS).env_kwargs["read"] == {"fps": WALK.fps}
