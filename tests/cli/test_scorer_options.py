"""train-scorer and evaluate-scorer obey or refuse each option, keep their inputs, and leak no path."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from surefoot.metrics import Scorer, score
from surefoot.metrics.scorer.network import Size, load_checkpoint
from surefoot.metrics.scorer.training import trainer
from surefoot.metrics.scorer.training.data import read_data
from surefoot.metrics.scorer.training.evaluation import baselines

from ..metrics.mps import StandInMps
from ..metrics.scorers import WALK, untrained
from ..stored import STORED

QUICK = ("--epochs", 1, "--width", 4, "--depth", 1, "-o", "a.safetensors")
BARE = Size(width=8, depth=1, latent=4, hidden=4)


@pytest.fixture(autouse=True)
def data(run):
    """a.labels, a.ratings, scores.npy, and in percept/ a MotionPercept folder of bodies that stand at the origin."""
    shutil.copy(STORED / "walks_1.labels", "a.labels")
    shutil.copy(STORED / "walks_1.ratings", "a.ratings")
    np.save("scores.npy", np.arange(8.0).reshape(4, 2))
    motions = 0.002 * torch.randn(2, 2, 60, 25, 3, generator=torch.Generator().manual_seed(0))
    motions[:, :, 0, 24] = 0
    motions[:, 1, 20:30, 24, 1] += 0.2  # the worse one floats
    Path("percept/motion_dataset").mkdir(parents=True)
    Path("percept/phys_annotation").mkdir()
    for split in ("mdmtrain", "mdmval"):
        torch.save(
            [{"motion_better": a, "motion_worse": b} for a, b in motions], f"percept/motion_dataset/mlist_{split}.pth"
        )
        np.save(f"percept/phys_annotation/{split}_mpjpe_norm.npy", [[1, -1], [0.5, -0.5]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("percept", "--frame-weight", 2), "--frame-weight needs"),
        (("a.ratings", "--physical-weight", 1), "--physical-weight needs"),
        (("a.ratings", "--mse"), "--mse needs"),
        (("a.labels", "--mse", "--physical-weight", 0), "turns off"),
        (("a.labels", "--learning-rate", "inf"), "learning_rate is inf"),
        (("a.labels", "--frame-weight", "inf"), "frame_weight is inf"),
        (("a.labels", "--seed", 2**64), "seed is"),
        (("a.labels", "--start", "shipped"), "--start fixes the network"),
    ],
)
def test_training_refuses_an_option_that_it_cannot_obey(run, arguments, message):
    assert message in run("train-scorer", *arguments, *QUICK)[0]
    assert not list(Path().glob("a.safetensors*"))


@pytest.mark.parametrize(
    "arguments",
    [
        ("scores.npy", "--scorer", "a.safetensors"),
        ("scores.npy", "--real", "percept"),
        ("scores.npy", "--by-class"),
        ("scores.npy", "--device", "mps"),
        ("scores.npy", "--split", "flame"),
        ("scores.npy", "--resamples", 1),
        ("a.labels", "--split", "mdmval"),
        ("a.ratings", "--by-class"),
    ],
)
def test_evaluation_refuses_an_option_that_it_cannot_obey(run, arguments):
    assert run("evaluate-scorer", *arguments)[0].startswith(f"error: {arguments[1]} ")


def test_no_input_is_written_over(run):
    shutil.copy("a.labels", "a.safetensors.progress")
    os.link("a.labels", "b.safetensors")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    for arguments in (
        ("percept", "--paper", "-o", "percept/motion_dataset/mlist_mdmtrain.pth"),
        ("percept", "--paper", "-o", "percept/motion_dataset/mlist_mdmval.pth"),
        ("a.safetensors.progress", "-o", "a.safetensors"),
        ("a.ratings", "--validate", "a.labels", "-o", "b.safetensors"),
    ):
        assert "is an input" in run("train-scorer", *arguments)[0]
    assert before == {path: path.read_bytes() for path in Path().rglob("*.*")}


def test_a_scorer_holds_no_path_of_this_machine(run, tmp_path):
    roundabout = Path("..", tmp_path.name, "a.ratings")
    options = (f"--validate={tmp_path / 'a.ratings'}", f"-o{tmp_path / 'a.safetensors'}", "--mse")
    assert run("train-scorer", tmp_path / "a.labels", roundabout, *QUICK[:-2], *options)[0] == 0
    assert tmp_path.name.encode() not in Path("a.safetensors").read_bytes()
    assert Scorer("a.safetensors").card["command"] == (
        "surefoot train-scorer a.labels a.ratings -o a.safetensors --validate a.ratings "
        "--width 4 --depth 1 --epochs 1 --mse --device cpu"
    )


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_opening_a_file_runs_nothing_that_it_names(run):
    for name in ("a.pth", "b.safetensors", "a.safetensors.progress", "percept/motion_dataset/mlist_flame.pth"):
        torch.save({"model_state_dict": Touches()}, name)
    for arguments in (
        ("evaluate-scorer", "percept", "--scorer", "a.pth"),
        ("evaluate-scorer", "percept", "--scorer", "b.safetensors"),
        ("evaluate-scorer", "percept", "--split", "flame"),
        ("train-scorer", "a.labels", *QUICK),
    ):
        assert "or is damaged" in run(*arguments)[0]
    assert not Path("ran").exists()


def test_ctrl_c_exits_with_130_and_the_same_command_goes_on(run, monkeypatch):
    command, epoch = ("train-scorer", "a.labels", *QUICK[2:], "--epochs", 3, "--json"), trainer._epoch

    def interrupted(*arguments):
        if arguments[-1] == 2:
            raise KeyboardInterrupt
        return epoch(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "_epoch", interrupted)
        assert run(*command)[0] == 130
    Path("a.safetensors.progress").write_bytes(b"")
    code, out, errors = run(*command)
    assert (code, [json.loads(line)["epoch"] for line in out.splitlines()]) == (0, [2, 3])
    assert "a.safetensors.progress is damaged" in errors


def test_both_networks_train_and_score_on_a_device_without_float64(run):
    expected = score(WALK, scorer=untrained()).score
    with StandInMps() as device:
        with pytest.raises(TypeError, match="float64"):
            torch.ones(1, device="mps").double()
        for command in (
            ("train-scorer", "a.labels", "--validate", "a.ratings", *QUICK),
            ("evaluate-scorer", "a.labels", "--scorer", "a.safetensors"),
        ):
            device.operations = 0
            assert run(*command, "--device", "mps")[0] == 0
            assert device.operations > 100
        percept = read_data([Path("percept")])
        list(trainer.train(percept, Path("a.pth"), trainer.Settings(BARE, epochs=1), percept, "mps"))
        scorer = untrained().to("mps")
        assert score(WALK, scorer=scorer).score == pytest.approx(expected, abs=1e-3)  # its features are in float32
        batch = torch.tensor(WALK.positions[None, :8], dtype=torch.float32, device="mps")
        assert scorer(batch, np.array([8.0]), floor=np.zeros(1)).isfinite()
    assert load_checkpoint("a.pth", BARE).size == BARE


def test_the_floor_baselines_tell_floating_from_standing_in_data_with_no_floor():
    scores = baselines(read_data([Path("percept")]))
    assert -scores["Penetrate"].min() < 5  # mm; a body whose pelvis were at the floor would have a metre
    assert (scores["Float"][::2] - scores["Float"][1::2]) == pytest.approx(200 * 10 / 60, abs=5)  # the tolerated 5 mm


@pytest.mark.parametrize("version", [1, 2])
def test_training_starts_from_a_scorer_of_either_version_and_says_so(run, version):
    first = Scorer(shutil.copy(STORED / f"scorer_{version}.safetensors", "first.safetensors"))
    command = ("train-scorer", "a.labels", "--start", "first.safetensors", "--epochs", 1, "--learning-rate", 1e-9)
    run(*command, "-o", "a.safetensors")
    trained = Scorer("a.safetensors")
    assert (trained.features, trained.card["start"]["version"]) == (version, first.version)
    assert score(WALK, scorer=trained).score == pytest.approx(score(WALK, scorer=first).score, abs=1e-3)
    run(*command, "-o", "first.safetensors")
    assert Scorer("first.safetensors").version == first.version  # an input is never written over
