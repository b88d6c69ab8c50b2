"""A run outlasts damaged files, Ctrl-C at any moment, and machines with less than it expects."""

import shutil
import signal
import threading

import pytest
import torch

from surefoot.learn import devices, load_policy, train, trainer
from surefoot.learn.ppo import soap
from surefoot.learn.runs.checkpoints import checkpoints
from surefoot.learn.runs.policy import read_policy
from surefoot.learn.runs.run_folder import read_log

from .common import TINY, Cue

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-99], lambda data: bytes(len(data)), lambda data: data[:-999] + bytes(999)],
    ids=["empty", "cut", "zeros", "zeros at the end"],
)
def test_a_run_goes_on_from_its_last_good_checkpoint_and_says_so(damage, trained, run, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "run")
    train("Stand", folder, samples=250)
    *_, good, last = checkpoints(folder)
    last.write_bytes(damage(last.read_bytes()))
    with pytest.warns(UserWarning, match=f"{last.name} is damaged"):
        assert load_policy(folder).training == load_policy(good).training
    with pytest.raises(ValueError, match="not a policy"):
        load_policy(last)
    code, _, errors = run("train", "Stand", "-o", folder, "--samples", 400)
    assert code == 0 and f"Going on from the last good one, {good.name}" in errors
    assert [row["updates"] for row in read_log(folder)] == [*range(1, load_policy(folder).training["updates"] + 1)]
    assert "warning" not in run("train", "Stand", "-o", folder)[2]


def test_a_run_with_no_good_checkpoint_is_left_as_it_is(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "run")
    for file in checkpoints(folder):
        file.write_bytes(b"")
    with pytest.raises(ValueError, match="Every checkpoint"):
        train("Stand", folder)
    assert len(read_log(folder)) == 3


@pytest.mark.parametrize(
    ("damage", "kept"),
    [
        (lambda data: data + bytes(4096), [1, 2, 3]),
        (lambda data: data[:-100] + bytes(200_000) + b"\r\n", [1, 2]),
        (lambda data: data.replace(b"\n", b"\n\0\xff", 1), [2, 3]),
        (lambda data: bytes(len(data)), []),
    ],
)
def test_a_damaged_log_keeps_its_good_rows_and_a_copy(damage, kept, trained, run, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "run")
    (folder / "progress.csv").write_bytes(damaged := damage((folder / "progress.csv").read_bytes()))
    code, _, errors = run("train", "Stand", "-o", folder, "--samples", 200)
    assert code == 0 and "progress.csv is damaged" in errors
    assert [row["updates"] for row in read_log(folder)] == [*kept, 4]
    assert (folder / "progress.csv.damaged").read_bytes() == damaged


def test_a_log_that_a_spreadsheet_saved_reads_the_same(trained, tmp_path):
    text = (trained / "progress.csv").read_text().replace(",", ";")
    (tmp_path / "progress.csv").write_text(text + ";;;\n\n", "utf-8-sig", newline="\r")
    assert repr(read_log(tmp_path)) == repr(read_log(trained))


@pytest.mark.parametrize("overlap", [False, True])
def test_ctrl_c_within_an_update_finishes_it_and_leaves_no_thread(overlap, tmp_path, monkeypatch):
    renew, calls, threads = soap.Soap.renew_axes, iter(range(10_000)), set(threading.enumerate())

    def interrupted(*arguments):
        if next(calls) == 1:  # between two of its steps
            assert len(set(threading.enumerate()) - threads) == overlap  # so TensorBoard's writer has none
            signal.raise_signal(signal.SIGINT)
        return renew(*arguments)

    monkeypatch.setattr(soap.Soap, "renew_axes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train("Cue", tmp_path, envs=Cue(8), overlap=overlap, epochs=2, **TINY)
    (row,), (policy, extras) = read_log(tmp_path), read_policy(checkpoints(tmp_path)[-1])
    assert policy.training["updates"] == 1
    assert {steps.item() for name, steps in extras.items() if name.endswith(".step")} == {row["minibatches"]}
    assert set(threading.enumerate()) <= threads and signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_second_ctrl_c_does_not_wait():
    reached = []
    with pytest.raises(KeyboardInterrupt), trainer._deferred_interrupt():
        for press in range(3):
            signal.raise_signal(signal.SIGINT)
            reached.append(press)
    assert reached == [0]


def test_torch_takes_no_more_threads_than_the_machine_grants(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "available_cores", lambda: 2)
    seen = []
    with devices.torch_threads(8):
        train(
            "Cue",
            tmp_path,
            samples=1,
            envs=Cue(8),
            critic=[],
            on_update=lambda *_: seen.append(torch.get_num_threads()),
        )
    assert seen == [2]


class WithoutDoubles(torch.Tensor):
    """Stands for a tensor on Apple's GPUs: it and what is made from it cannot be float64, until moved to the CPU."""

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), options=None):
        result = super().__torch_function__(function, types, arguments, options)
        with torch._C.DisableTorchFunctionSubclass():
            if function is torch.Tensor.cpu:
                return result.as_subclass(torch.Tensor)
            if isinstance(result, cls) and result.dtype == torch.float64:
                raise TypeError("This device has no float64.")
        return result


def test_the_optimiser_needs_no_float64_on_its_device():
    gradients = torch.randn(6, 5, 3, generator=torch.Generator().manual_seed(0))
    ours, plain = soap._blank_state(gradients[0].as_subclass(WithoutDoubles)), soap._blank_state(gradients[0])
    for gradient in gradients:
        direction = soap._direction(gradient.as_subclass(WithoutDoubles), ours)
        assert torch.equal(direction, soap._direction(gradient, plain))
        soap._renew_axes(ours), soap._renew_axes(plain)
    with pytest.raises(TypeError):
        ours["left_spread"].double()
