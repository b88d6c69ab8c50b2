"""Training a scorer: where it starts, and how it goes on after it was stopped."""

import io
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from surefoot.metrics import LabelSet, Scorer
from surefoot.metrics.scorer.network import Network, Size
from surefoot.metrics.scorer.training.data import labelled
from surefoot.metrics.scorer.training.progress import progress_files
from surefoot.metrics.scorer.training.trainer import Settings, train

from ..stored import STORED
from .scorers import TINY, sliding_labels

LABELS, HELD_OUT = sliding_labels("one", 2, 0), sliding_labels("two", 1, 1)
SETTINGS = Settings(replace(TINY, width=4), epochs=3)


def training(out, labels=LABELS, held_out=HELD_OUT, notify=pytest.fail, **changes):
    return train(labelled(labels), out, replace(SETTINGS, **changes), held_out and labelled(held_out), notify=notify)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    list(training(out := tmp_path_factory.mktemp("unbroken") / "a.safetensors"))
    return Scorer(out).version


@pytest.fixture
def out(tmp_path):
    """Of a run that was stopped after two epochs."""
    epochs = training(tmp_path / "a.safetensors")
    next(epochs), next(epochs)
    return tmp_path / "a.safetensors"


def test_the_papers_network_starts_from_the_authors_weights():
    torch.manual_seed(0)
    weights = Network(Size(depth=1, hidden=8)).state_dict()
    for name, values in weights.items():
        if name.startswith("mlp."):  # torch's default, which is uniform
            assert 0 < values.abs().max() <= weights[f"{name[:7]}.weight"].shape[1] ** -0.5
        elif "ts_attn" in name:
            assert (values == 0.5 * name.endswith("bias")).all()
        elif name.endswith("bias"):
            assert not values.any()
        elif "norm" in name:
            assert (values == 1).all()
        else:
            assert values.std() == pytest.approx(0.02, rel=4 / (2 * values.numel()) ** 0.5)  # four standard errors


@pytest.mark.parametrize("part", ["labels", "held_out"])
@pytest.mark.parametrize("what", ["positions", "fps", "floor", "frame errors", "error", "class", "pairs"])
def test_a_change_to_the_data_is_noticed_and_named(out, part, what):
    first, second, *rest = LABELS if part == "labels" else HELD_OUT
    first, second = {
        "positions": (replace(first, motion=first.motion.mirrored()), second),
        "fps": (replace(first, motion=replace(first.motion, fps=30)), second),
        "floor": (replace(first, motion=replace(first.motion, floor=0.1)), second),
        "frame errors": (replace(first, frame_errors_mm=first.frame_errors_mm + 1), second),
        "error": (replace(first, error_mm=9.0), second),
        "class": (replace(first, tags=first.tags | {"class": "c"}), second),
        "pairs": (replace(first, tags=second.tags), replace(second, tags=first.tags)),
    }[what]
    with pytest.raises(ValueError, match=f"differs in its {'training' if part == 'labels' else 'validation'} data\\."):
        next(training(out, **{part: [first, second, *rest]}))
    assert all(map(Path.exists, progress_files(out)))


def test_a_change_to_any_setting_is_noticed_and_named(out):
    changes = {"size": TINY, "epochs": 4, "batch": 3, "learning_rate": 1, "physical_weight": 1, "frame_weight": 2}
    changes |= {"mse": True, "mixed": True, "seed": 1}
    assert changes.keys() == vars(SETTINGS).keys()
    for name, value in changes.items():
        with pytest.raises(ValueError, match=f"differs in its {name}\\."):
            next(training(out, **{name: value}))
    with pytest.raises(ValueError, match="differs in its validation data"):
        next(training(out, held_out=None))


def flip_a_weight(data):
    weights = torch.load(io.BytesIO(data))["model"]["network.dstran.joints_embed.weight"]
    place = data.rindex(weights.numpy().tobytes())
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-99], lambda data: bytes(len(data)), flip_a_weight]
)
@pytest.mark.parametrize("count", [1, 2])
def test_training_goes_on_from_the_last_epoch_that_is_whole_and_says_so(out, unbroken, damage, count):
    for path in progress_files(out)[:count]:
        path.write_bytes(damage(path.read_bytes()))
    said = []
    epochs = [figures["epoch"] for figures in training(out, notify=said.append)]
    assert epochs == [1, 2, 3][2 - count :]
    assert len(said) == count and all(
        f"damaged. Training goes on from the start of epoch {epochs[0]}" in one for one in said
    )
    assert Scorer(out).version == unbroken and list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("operation", ["write_bytes", "replace", "unlink"])
def test_ctrl_c_at_any_change_to_a_file_loses_at_most_an_epoch(tmp_path, monkeypatch, unbroken, operation):
    original = getattr(Path, operation)
    for allowed in range(99):
        out, calls, done = tmp_path / str(allowed) / "a.safetensors", iter(range(99)), []

        def interrupted(*arguments, out=out, calls=calls, allowed=allowed, **options):
            result = original(*arguments, **options)
            if next(calls) == allowed and (not out.exists() or any(out.parent.glob("*.progress"))):  # not yet finished
                raise KeyboardInterrupt
            return result

        with monkeypatch.context() as patch:
            patch.setattr(Path, operation, interrupted)
            try:
                done.extend(training(out))
                break
            except KeyboardInterrupt:
                pass
        assert len(done) + len(list(training(out))) <= SETTINGS.epochs
        assert Scorer(out).version == unbroken and list(out.parent.iterdir()) == [out]
    assert allowed > SETTINGS.epochs


def test_validation_data_too_small_for_a_correlation_chooses_by_its_loss_or_is_refused(tmp_path):
    exact = [replace(HELD_OUT[0], frame_errors_mm=0 * HELD_OUT[0].frame_errors_mm)]  # training moves away from it
    epochs = list(training(tmp_path / "a.safetensors", held_out=exact))
    assert (
        Scorer(tmp_path / "a.safetensors").card["kept"]
        == min(epochs, key=lambda one: one["validation_loss"])
        != epochs[-1]
    )
    with pytest.raises(ValueError, match="cannot choose an epoch"):
        next(training(tmp_path / "a.safetensors", held_out=exact, frame_weight=0))


def test_a_file_of_another_kind_or_a_later_format_is_left_alone(out):
    last = progress_files(out)[0]
    for state, message in (
        (torch.load(last) | {"format": 3}, "has format 3"),
        ({"mine": 1}, "not a scorer's progress"),
    ):
        torch.save(state, last)
        with pytest.raises(ValueError, match=message):
            next(training(out))
        assert torch.load(last).keys() == state.keys()


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_progress_file_goes_on_only_with_its_own_settings(tmp_path, version):
    """And with the features that it began with, though the command now asks for today's."""
    shutil.copy(STORED / f"training_{version}.progress", tmp_path / "a.safetensors.progress")
    size = Size(
        6, TINY.channels, width=2, depth=1, heads=1, mlp_ratio=1, latent=2, hidden=2, outputs=2, reach=2, sides=2
    )
    data, out = labelled(LabelSet(STORED / "walks_1.labels")), tmp_path / "a.safetensors"
    with pytest.raises(ValueError, match="differs in its"):
        next(train(data, out, Settings(size, epochs=2, seed=1)))
    (figures,) = train(data, out, Settings(size, epochs=2))
    assert figures["epoch"] == 2 and np.isfinite(figures["loss"]) and Scorer(out).features == 1
