"""Using a policy: loading, exporting, recording and watching it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from stable_baselines3.common.evaluation import evaluate_policy

from surefoot.envs import make_sb3
from surefoot.learn import load_policy, train
from surefoot.learn.runs import policy
from surefoot.learn.runs.recordings import Recording
from surefoot.learn.watching import Watcher
from surefoot.view import LivePage

from ..stored import STORED
from .common import TINY

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def mamba(tmp_path_factory):
    return train("Imitate", tmp_path_factory.mktemp("mamba"), samples=150, policy="mamba", threads=1, **TINY)


def test_importing_the_package_loads_no_torch():
    code = "import sys, surefoot.learn, surefoot.learn.runs.recordings; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_predict_is_as_in_stable_baselines(mamba):
    observations, _ = gym.make_vec(mamba.env_id, 3, **mamba.env_kwargs).reset(seed=0)
    first, state = mamba.predict(observations, None, None, deterministic=True)
    second, _ = mamba.predict(observations, state, np.array([True, False, False]))
    assert first.shape == (3, 40) and (second == first).all(axis=1).tolist() == [True, False, False]
    np.testing.assert_allclose(mamba.predict(observations[1])[0], first[1], atol=1e-6)
    assert (mamba.predict(observations, deterministic=False)[0] != first).all()
    assert evaluate_policy(mamba, make_sb3(mamba.env_id, 2, max_episode_steps=3), 2)[0] > 0
    with pytest.raises(ValueError, match="of 2 worlds"):
        mamba.predict(observations[:2], state)


def test_another_layout_is_refused_by_the_names_of_its_blocks(trained):
    stand = load_policy(trained)
    stand.check(gym.make(stand.env_id, rig="creature", push=1))
    stand.check(make_sb3(stand.env_id, rig="creature"))
    with pytest.raises(ValueError, match=r"in: block action, block activations\. "):  # of one width
        stand.make_envs(observe=["root", "joints", "action", "feet", "objective"])
    with pytest.raises(ValueError, match="rows of 250: root 0:13"):
        stand.predict(np.zeros((2, 179)))


def test_an_exported_policy_is_found_by_its_name_and_says_what_trained_it(trained, run, tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "SHIPPED", tmp_path / "policies")
    assert run("export", trained, "-o", "policies/stand-up.safetensors")[0] == 0
    observations = np.random.default_rng(0).normal(size=(4, 250))
    assert (load_policy("stand-up").predict(observations)[0] == load_policy(trained).predict(observations)[0]).all()
    with safe_open("policies/stand-up.safetensors", "pt") as file:
        described = {name: json.loads(text) for name, text in file.metadata().items()}
        assert not [name for name in file.keys() if "extra" in name]  # noqa: SIM118
    assert (described["format"], described["layout_hash"]) == (3, load_policy(trained).make_envs().layout.hash)
    assert described["training"]["command"].startswith("surefoot train surefoot/Stand-v0")
    assert described["training"]["data"] == "Simulation alone"
    assert "would be overwritten" in run("export", "stand-up", "-o", "policies/stand-up.safetensors")[0]
    with pytest.raises(ValueError, match="Shipped: stand-up"):
        load_policy("stand-down")


def test_a_damaged_foreign_or_newer_file_is_refused(trained, tmp_path):
    good, bad = policy.policy_file(trained), tmp_path / "bad.safetensors"
    bad.write_bytes(good.read_bytes()[:-9])
    with pytest.raises(ValueError, match="not a policy"):
        load_policy(bad)
    for metadata, message in (({}, "no 'format'"), ({"format": "4"}, "its format is 4")):
        save_file(load_file(good), bad, metadata)
        with pytest.raises(ValueError, match=message):
            load_policy(bad)


@pytest.mark.parametrize("kind", ["mlp", "mamba"])
def test_onnx_gives_the_same_actions(kind, trained, mamba, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    own = mamba if kind == "mamba" else load_policy(trained)
    own.save(tmp_path / "policy.onnx")
    session, state = runtime.InferenceSession(tmp_path / "policy.onnx"), None
    assert json.loads(session.get_modelmeta().custom_metadata_map["layout_hash"]) == own.layout_hash
    memory, generator = own.network.blank_state(5).numpy(), np.random.default_rng(0)
    for observations in generator.normal(size=(6, 5, own.network.shape["inputs"])).astype(np.float32):
        starts = generator.random(5) < 0.3
        expected, state = own.predict(observations, state, starts)
        if kind == "mamba":
            actions, memory = session.run(
                None, {"observations": observations, "state": memory, "episode_start": starts}
            )
        else:
            (actions,) = session.run(None, {"observations": observations})
        np.testing.assert_allclose(actions, expected, atol=1e-5)  # float32 sums in another order


def test_a_recording_replays_exactly_and_becomes_a_gif(trained, run, tmp_path):
    pushes = "--env", "push=1,2", "--env", "push_interval=0.1"
    assert run("replay", trained, "--seed", 4, "--seconds", 0.4, *pushes, "-o", "fall.npz")[0] == 0
    code, printed, errors = run("replay", "fall.npz", "--check")
    assert (code, printed, errors.splitlines()[-1]) == (0, "ok\n", "Simulated again, every pose is the same.")
    assert run("replay", "fall.npz", "-o", "fall.gif", "--height", 64)[0] == 0
    recording = Recording.load(tmp_path / "fall.npz")
    assert Image.open("fall.gif").n_frames == pytest.approx(25 * len(recording.poses) * recording.dt, abs=1)
    recording.actions[1] += 0.1
    recording.save(tmp_path / "edited.npz")
    assert "qpos differs" in run("replay", "edited.npz", "--check")[0]
    assert "would be overwritten" in run("replay", "fall.npz", "-o", "fall.npz")[0]
    Path("cut.npz").write_bytes(Path("fall.npz").read_bytes()[:500])
    np.savez("motion.npz", positions=np.zeros(3))
    assert all("not a recording" in run("replay", name)[0] for name in ("cut.npz", "motion.npz"))


@pytest.mark.parametrize(
    "arguments",
    [
        "--seed 1 -o a.gif",
        "--seconds 1 -o a.gif",
        "--env push=1 -o a.gif",
        "--height 100 -o a.npz",
        "--height 100 --check",
        "--port 8000 -o a.gif",
    ],
)
def test_replay_refuses_an_option_that_would_do_nothing(arguments, run, tmp_path):
    flag, *others = arguments.split()
    assert run("replay", STORED / "episode_1.npz", flag, *others)[0].startswith(f"error: {flag} is")
    assert not [*tmp_path.iterdir()]


def test_a_recording_of_imitate_has_the_reference_as_a_ghost(mamba):
    frames = [*Recording.of(mamba, 0, 0.1, {}).figures(30)]
    assert [[figure.ghost for figure in figures] for figures in frames] == [[False, True]] * 4


def test_the_stored_recording_of_format_1_opens():
    assert len([*Recording.load(STORED / "episode_1.npz").figures(30)]) == 4


def test_the_watcher_shows_new_checkpoints_and_its_button_pushes(tab, tmp_path):
    pytest.importorskip("viser")
    train("Stand", tmp_path, samples=1, threads=1, **TINY)
    watcher = Watcher(str(tmp_path), 0, 50, {"terminate": []})
    tab.set_default_timeout(60_000)
    tab.set_viewport_size({"width": 240, "height": 480})
    with LivePage(browser=False) as page:
        watcher.attach(page)
        train("Stand", tmp_path, samples=100, threads=1)
        for _ in range(30):
            watcher.step()
        assert np.hypot(*watcher.envs.simulator.measure().centre_velocity[0, :2]) < 5
        tab.goto(page.url)
        tab.get_by_text("After 128 samples").wait_for(state="attached")
        tab.get_by_text("Push", exact=True).dispatch_event("click")
        assert watcher._push.wait(30)
        tab.goto("about:blank")
        for _ in range(6):
            watcher.step()
        assert np.hypot(*watcher.envs.simulator.measure().centre_velocity[0, :2]) == pytest.approx(50, rel=0.3)


def test_the_manuals_code_runs_and_it_lists_every_setting(tmp_path, monkeypatch):
    from dataclasses import fields

    from surefoot.learn.ppo.hyperparameters import Hyperparameters

    monkeypatch.chdir(tmp_path)
    manual, names = (Path(__file__).parents[2] / "docs/training.md").read_text("utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(block, names)
    assert names["actions"].shape == (8, 62)
    for own in fields(Hyperparameters):
        assert f"| `{own.name}` | `{json.dumps(own.default)}` | {own.metadata['doc']} |" in manual
