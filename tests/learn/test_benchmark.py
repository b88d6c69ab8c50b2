"""The benchmark's judges tell good from bad, and it keeps what it has finished."""

import importlib
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module


def test_swaying_is_not_vibration(benchmark):
    vibration, times = benchmark("training_judges").vibration, np.arange(540)[:, None] / 30
    sway, buzz = np.sin(2 * np.pi * times), 0.3 * np.sin(2 * np.pi * 10 * times)
    assert vibration(sway, 1 / 30) == pytest.approx(0, abs=1e-9)
    assert vibration(sway + buzz, 1 / 30) == pytest.approx(0.3 / np.sqrt(2))


def test_a_swing_runs_from_leaving_the_ground_to_landing_and_a_slide_is_none(benchmark):
    clearances = np.array([0.3, 0, 0, 0.05, 0.1, 0.05, 0, 0, 0.2])
    places = np.outer([0, 0, 1, 1.2, 1.4, 1.6, 1.8, 3, 4], [0.6, 0.8])
    assert benchmark("training_judges").swings(clearances == 0, places, clearances) == [(3, 3, 0.1, pytest.approx(0.8))]


def test_an_experiment_is_measured_once(benchmark, tmp_path, monkeypatch, capsys):
    training = benchmark("training")
    monkeypatch.setattr(training, "draw", lambda *_: None)  # matplotlib is not among the tests' needs
    monkeypatch.setattr(
        "sys.argv", ["", "stand-creature", "--scale=1e-6", "--seeds=0", "--threads=1", f"--out={tmp_path}"]
    )
    training.main()
    first = capsys.readouterr().out
    monkeypatch.delattr(training, "trial")
    training.main()
    assert capsys.readouterr().out == first and "| last with zero actions, share | 0 |" in first
