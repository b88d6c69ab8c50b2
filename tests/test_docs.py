"""The docs' code runs, their commands exist, their links lead somewhere, and each guide works from start to end."""

import csv
import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import typer

from surefoot.cli.app import app
from surefoot.envs import TASKS
from surefoot.learn import load_moves
from surefoot.metrics import score
from surefoot.metrics.faults import floating, sliding
from surefoot.motion import load
from surefoot.motion.builtin import builtin_walk
from surefoot.motion.keyframed import builtin_attack
from surefoot.motion.rewriting.layouts import as_humanml3d

from .cli.conftest import run  # noqa: F401
from .motion.robot.robots import humanoid_text

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
GUIDES = ROOT / "docs/guides.md"
WALK = builtin_walk().resample(20)
QUICKER = {"--minutes 1": "--samples 2000 --worlds 16", "--simulate": "--simulate --effort fast --threads 1"}
QUICKER |= {
    "--as source": "--as source --effort fast --threads 1",
    "--bake": "--generations 2 --bake",
    "--clip Slash": "--clip Slash --effort fast",
    "--episodes 50": "--episodes 2 --set max_episode_steps=10",
    "--minutes 3": "--samples 500 --worlds 16",
    "seconds 4": "seconds 0.3",
}


def blocks(text):
    return re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)


def commands(block):
    lines = re.split(r"\n|&&", block.replace("\\\n", " "))
    return [words[1:] for line in lines if (words := shlex.split(line, comments=True))[:1] == ["surefoot"]]


@pytest.mark.parametrize("page", [page for page in PAGES if page != GUIDES], ids=lambda page: page.name)
def test_a_pages_python_runs_and_its_commands_and_links_exist(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names, known = page.read_text("utf-8"), {"__name__": "__main__"}, typer.main.get_command(app).commands
    for language, block in blocks(text):
        if language == "python":
            exec(block, names)
        for name, *arguments in commands(block) if language in ("sh", "bash") else ():
            known[name].make_context(name, arguments)  # parses, and runs nothing
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings]


@pytest.fixture
def follow(run):  # noqa: F811
    def follow(title):
        text, names = GUIDES.read_text("utf-8").split(f"\n## {title}\n")[1].split("\n## ")[0], {}
        for language, block in blocks(text):
            if language == "python":
                exec(block, names)
            elif language == "xml":
                Path(re.search(r"Save this as `(.*)`", text)[1]).write_text(block)
            else:
                for usual, quick in QUICKER.items():
                    block = block.replace(usual, quick)
                for arguments in commands(block):
                    code, _, errors = run(*arguments)
                    assert not code, errors
        return names

    return follow


def test_the_guide_to_a_robots_controller(follow):
    pytest.importorskip("imageio_ffmpeg")
    Path("go2").mkdir()
    Path("go2/scene.xml").write_bytes(TASKS["Velocity"].defaults["rig"].read_bytes())
    assert follow("A robot's controller")["about"]["torque_limits"] == [25, 25, 35] * 4


def test_the_guide_to_a_robots_motion(follow):
    pytest.importorskip("onnx")
    Path("g1").mkdir()
    Path("g1/scene.xml").write_text(humanoid_text())
    WALK.excerpt(0, 0.5).save("walk.bvh")
    follow("A robot's motion")
    assert (
        np.loadtxt("walk.csv", delimiter=",").shape == (16, 30) and "simulated robot" in Path("walk.html").read_text()
    )
    assert Path("walk.onnx").is_file()


def test_the_guide_to_reinforcement_learning(follow):
    video = pytest.importorskip("imageio_ffmpeg")
    assert follow("Reinforcement learning")["envs"].step(np.ones((64, 17)))[3][0]["reward_straight"] < 0
    assert video.count_frames_and_secs("stool.mp4")[0] == 10


def test_the_guide_to_a_papers_evaluation(follow):
    rng = np.random.default_rng(0)
    for index in range(7):
        clip = replace(WALK.excerpt(0.1 * index, 0.1 * index + 0.6), prompt=None)
        clip.save(f"capture/{index}.bvh")
        floating(clip, 0.01, rng).save(f"ours/{index}.npz")
        Path("theirs").mkdir(exist_ok=True)
        np.save(f"theirs/{index}.npy", as_humanml3d(sliding(clip, 0.7 + 0.05 * index, rng)))
    follow("A paper's evaluation")
    rows = [line.split(" & ") for line in Path("table.tex").read_text("utf-8").splitlines() if " & " in line]
    assert [row[0] for row in rows[1:]] == ["Real capture", "ours", "theirs"]
    assert ["dagger" in cell for cell in rows[3][2:]] == [True, True, True, False]
    assert "Foot sliding" in Path("table.tex").read_text("utf-8") and "Holm" in Path("differences.tex").read_text(
        "utf-8"
    )
    worst = min(csv.DictReader(Path("theirs.csv").read_text("utf-8").splitlines()), key=lambda row: float(row["score"]))
    assert "slide" in worst["blame"] and "slide" in Path("report.html").read_text("utf-8")
    fixed = worst["file"].replace("theirs", "theirs_fixed")
    assert np.load(fixed).shape == np.load(worst["file"]).shape and score(load(fixed)).score > float(worst["score"])


def test_the_guide_to_cleaning_a_data_set(follow):
    WALK.save("data/good é.bvh")
    sliding(WALK, 1.5, np.random.default_rng(0)).save("data/sliding.npz")
    Path("data/broken.bvh").write_bytes(Path("data/good é.bvh").read_bytes()[:900])
    (kept,) = follow("Cleaning a data set")["kept"]
    assert kept.positions == pytest.approx(WALK.positions, abs=1e-3)
    dropped = [line.split("\t")[0] for line in Path("dropped.txt").read_text("utf-8").splitlines()]
    assert dropped == ["data/broken.bvh", "data/sliding.npz"]


def test_the_guide_for_a_game(follow):
    replace(attack := builtin_attack(), name="Slash").save("hero.glb")
    follow("A game")
    assert list(load_moves("hero_moves.json")) == ["attack1"]
    assert json.loads(Path("hero_moves.json").read_bytes())["format"]
    for written in ("slash_corrected.glb", "hero_moves_attack1.glb"):
        assert load(written).duration == pytest.approx(attack.duration, abs=0.05)
