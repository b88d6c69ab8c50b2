"""The trainer learns, and its runs outlast whatever stops them."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time

import gymnasium as gym
import numpy as np
import pytest
import torch
from PIL import Image

from surefoot.envs import TASKS
from surefoot.learn import load_policy, train, trainer
from surefoot.learn.runs.checkpoints import checkpoints
from surefoot.learn.runs.playback import play
from surefoot.learn.runs.policy import read_policy
from surefoot.learn.runs.run_folder import read_log

from ..stored import STORED
from .common import TINY, TINY_FLAGS, Cue

pytestmark = pytest.mark.unsanitized


def same_weights(first, second):
    return all(map(torch.equal, first.network.state_dict().values(), second.network.state_dict().values()))


@pytest.mark.parametrize(
    ("policy", "hide", "overlap", "least", "most"),
    [
        ("mlp", False, False, 3.3, 4),
        ("mlp", False, True, 3.3, 4),
        ("mlp", True, False, 0, 1.5),
        ("mamba", True, False, 3, 4),
    ],
)
def test_it_learns_what_its_policy_can_know(policy, hide, overlap, least, most, tmp_path):
    # The best return is 4. Without memory, a hidden cue leaves 1 for the first step and 0 on average for the rest.
    settings = {"hidden": [16], "critic": [], "steps": 7, "minibatch": 224, "epochs": 2, "learning_rate": 3e-3}
    taught = train("Cue", tmp_path, samples=9000, envs=Cue(64, hide), policy=policy, overlap=overlap, **settings)
    envs = Cue(200, hide)
    assert least < sum(step.rewards for step in play(taught, envs, envs.reset(seed=0)[0])).mean() <= most


def test_gymnasiums_humanoid_stays_up_longer(tmp_path):
    train(
        "GymHumanoid", tmp_path, samples=30_000, threads=1, worlds=64, steps=32, hidden=[32], critic=[32], minibatch=256
    )
    rows = read_log(tmp_path)
    assert rows[-1]["length"] > 1.5 * rows[1]["length"]


@pytest.mark.parametrize("overlap", [False, True])
def test_a_seed_gives_the_same_policy(overlap, tmp_path):
    first, second, other = (
        train("GymHumanoid", tmp_path / name, samples=200, seed=seed, overlap=overlap, **TINY)
        for name, seed in zip("abc", (1, 1, 2), strict=True)
    )
    assert same_weights(first, second) and not same_weights(first, other)


@pytest.mark.parametrize(("overlap", "acted"), [(False, [0, 1, 2, 3]), (True, [0, 0, 1, 2])])
def test_data_is_at_most_one_update_old(overlap, acted):
    class Collector:
        network = torch.nn.Linear(1, 1)

        def collect(self):
            time.sleep(0.01)  # the learner moves on meanwhile
            return self.network.bias.item()

    learning, seen = torch.nn.Linear(1, 1) if overlap else Collector.network, []
    learning.bias.data[:] = 0
    Collector.network.bias.data[:] = 0
    rollouts = trainer._rollouts(Collector(), learning, overlap)
    for _ in acted:
        seen.append(next(rollouts))
        learning.bias.data += 1
    rollouts.close()
    assert seen == acted


def test_rollouts_grow_with_the_run_also_when_it_is_resumed(tmp_path):
    for samples in (100, 400):
        train("GymHumanoid", tmp_path, samples=samples, growth=128, **TINY)
    rows = read_log(tmp_path)
    steps = np.ceil(np.diff([0, *(row["samples"] for row in rows)]) / TINY["worlds"])  # a reset is no sample
    assert steps.tolist() == [2, 2, 2, 3, 4, 6, 8, 8, 8, 8]


def test_a_run_logs_every_term_and_draws_its_curves(trained):
    rows, terms = read_log(trained), [f"reward_{name}" for name in TASKS["Stand"].reward]
    assert [row["updates"] for row in rows] == [1, 2, 3]
    assert np.isfinite([rows[-1][name] for name in ("loss", "kl", "entropy", *terms)]).all()
    assert 0 < rows[-1]["simulator_idle"] < 1 and 0 < rows[-1]["learner_idle"] < 1
    assert Image.open(trained / "curves.png").size == (1260, 300)
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    logged = events.EventAccumulator(str(trained / "tensorboard")).Reload().Scalars("kl")
    assert [(own.step, pytest.approx(own.value)) for own in logged] == [(row["samples"], row["kl"]) for row in rows]


def test_a_run_goes_on_with_its_optimiser_its_clock_and_its_settings(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "é run")
    with (folder / "progress.csv").open("a") as log:
        log.write("999,4,0.")  # as a kill may leave it
    before = load_policy(folder)
    assert same_weights(before, train("Stand", folder, minutes=before.training["seconds"] / 61))
    after, rows = train("Stand", folder, samples=300), read_log(folder)
    assert [row["updates"] for row in rows] == [*range(1, after.training["updates"] + 1)] and len(rows) > 3
    assert (np.diff([row["seconds"] for row in rows]) > 0).all()
    steps = sum(row["minibatches"] for row in rows)
    assert read_policy(checkpoints(folder)[-1])[1]["0.step"] == steps
    assert after.env_kwargs == {"rig": "creature"} and same_weights(after, load_policy(folder))


def test_a_run_may_change_its_precision_as_it_goes_on(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "run")
    assert "bfloat16=true" in train("Stand", folder, samples=300, bfloat16=True).training["command"]
    assert "bfloat16=false" in train("Stand", folder, samples=400, bfloat16=False).training["command"]


def test_the_stored_run_of_format_1_goes_on(tmp_path):
    folder = shutil.copytree(STORED / "run_1", tmp_path / "run")
    assert train("Cue", folder, samples=200, envs=Cue(8)).training["updates"] == len(read_log(folder)) == 4


def test_ctrl_c_saves_the_last_update(tmp_path):
    def interrupt(row, share):
        if row["updates"] == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train("Cue", tmp_path, envs=Cue(8), on_update=interrupt, overlap=True, **TINY)
    assert load_policy(tmp_path).training["updates"] == 2


def test_a_killed_run_goes_on_from_its_checkpoint(tmp_path, run):
    command = ["train", "GymHumanoid", "--out", tmp_path, *TINY_FLAGS]
    with subprocess.Popen([sys.executable, "-m", "surefoot.cli", *command], stderr=subprocess.PIPE) as process:
        try:
            assert any(b" samples" in line for line in process.stderr)
            with pytest.raises(ValueError, match="being trained already"):
                train("GymHumanoid", tmp_path)
        finally:
            process.send_signal(signal.SIGKILL)
    target = load_policy(tmp_path).training["samples"] + 100
    code, out, _ = run(*command, "--samples", target, "--json")
    assert code == 0 and json.loads(out)["samples"] >= target
    assert [row["updates"] for row in read_log(tmp_path)] == [*range(1, int(json.loads(out)["updates"]) + 1)]


def test_the_stored_command_trains_the_same_policy(trained, run):
    first = load_policy(trained)
    assert run(*shlex.split(first.training["command"])[1:], "--threads", 1)[:2] == (0, "runs/stand\n")
    assert same_weights(first, load_policy("runs/stand"))


def test_a_run_can_start_from_given_weights_and_keep_their_normaliser(trained, tmp_path):
    start = load_policy(trained)
    given = {"samples": 1, "worlds": 4, "steps": 4, "normalise": False, "learning_rate": 1e-6}
    tuned = train("Stand", tmp_path / "a", start=start, options={"rig": "creature", "push": 1}, **given)
    assert torch.equal(tuned.network.observations.mean, start.network.observations.mean)
    assert 0 < (tuned.network.mean.weight - start.network.mean.weight).abs().max() < 1e-5
    assert same_weights(start, load_policy(trained)) and tuned.training["start"] == start.training
    assert train("Stand", tmp_path / "a", start=start, samples=40).training["updates"] > 1
    with pytest.raises(ValueError, match="did not begin with the policy"):
        train("Stand", tmp_path / "a", start=tuned, samples=80)
    with pytest.raises(ValueError, match="block joints"):
        train("Stand", tmp_path / "b", start=start, **given)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("Run", "no task 'Run'.*Stand"),
        ("Stand --set epoch=3", "no setting 'epoch'.*epochs"),
        ("Stand --set minutes=3", "no setting 'minutes'"),
        ("Stand --set discount=2", "discount is 2"),
        ("Stand --set hidden=[]", "hidden is empty"),
        ("Stand --env push", "a name and a value"),
        ("Stand --env pushes=1", "no option 'pushes'"),
        ("Stand --env threads=1", "cannot be among"),
        ("Stand --env reward={alive:1}", "not JSON"),
        ("Stand --minutes 0", "minutes is 0"),
        ("Stand --minutes nan", "minutes is nan"),
        ("Stand --device abacus", "device 'abacus'"),
        ("Stand --start nowhere", "nowhere is no run"),
        ("Stand --rig creature --env rig=humanoid", "--rig gives 'creature', but rig= gives 'humanoid'"),
        ("Stand --worlds 4 --set worlds=8", "--worlds gives 4"),
        ("Stand --distil-minutes 1", "only for the task Track"),
        ("Track --start track-humanoid --distil-minutes 1", "without --connect or --start"),
    ],
)
def test_a_bad_command_is_one_line_and_writes_nothing(arguments, message, run, tmp_path):
    assert re.search(message, run("train", *arguments.split())[0])
    assert not [*tmp_path.iterdir()]


def test_a_folder_is_never_taken_for_another_run(trained, tmp_path):
    with pytest.raises(ValueError, match=r"rig was 'creature', not 'humanoid'; .*seed was 0, not 3"):
        train("Stand", trained, options={"rig": "humanoid"}, seed=3)
    with pytest.raises(ValueError, match="the task was"):
        train("Walk", trained)
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(ValueError, match="is not a run"):
        train("Stand", tmp_path)


def test_environments_that_would_train_wrongly_are_refused(tmp_path):
    with pytest.raises(ValueError, match="next step"):
        train("Stand", tmp_path, envs=gym.make_vec("surefoot/Stand-v0", 2, autoreset_mode="same_step"))
    with pytest.raises(ValueError, match="worlds is 4, but the environments have 8"):
        train("Cue", tmp_path, envs=Cue(8), worlds=4)
    with pytest.raises(ValueError, match="episode_steps cannot"):
        train("Cue", tmp_path, envs=Cue(8), episode_steps=2)
    with pytest.raises(ValueError, match="needs a finite range"):
        unbounded = Cue(8)
        unbounded.single_action_space = gym.spaces.Box(-np.inf, np.inf, (1,))
        train("Cue", tmp_path, envs=unbounded)
    with pytest.raises(ValueError, match="module:function"):
        train("Stand", tmp_path, options={"observe": [len]})
    broken = gym.wrappers.vector.TransformReward(Cue(8), lambda rewards: rewards * np.nan)
    with pytest.raises(ValueError, match="not finite"):
        train("Cue", tmp_path, envs=broken, **TINY)
    assert all(own.isfinite().all() for own in load_policy(tmp_path).network.state_dict().values())
