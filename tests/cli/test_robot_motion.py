"""The commands with --rig."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from surefoot.motion.builtin import builtin_walk
from surefoot.motion.robot import load_robot_motion, save_robot_motion

from ..motion.robot.robots import COLUMN, JOINT, humanoid_text, robot_walk

RIG, QUICK = ("--rig", "robot.xml"), ("--effort", "fast", "--threads", 1)


@pytest.fixture(autouse=True)
def files(run):
    Path("robot.xml").write_text(humanoid_text(world=""))
    builtin_walk().resample(60).excerpt(0, 0.5).save("clips/person.bvh")
    qpos = robot_walk().excerpt(0, 0.5).qpos
    qpos[5:9, COLUMN["left_wrist"]] = 0.9, 1.8, 1.8, 0.9
    save_robot_motion(robot_walk().with_qpos(qpos), "clips/own.csv")


@pytest.mark.parametrize(("name", "fps"), [("a.csv", 30), ("a.pkl", 60), ("a.npz", 60)])
def test_correct_keeps_the_rate_unless_the_layout_fixes_one(run, name, fps):
    code, printed, _ = run("correct", "clips/person.bvh", *RIG, "-o", name, "--json", *QUICK)
    written = load_robot_motion(name, "robot.xml")
    assert code == 0 and json.loads(printed)["performed"] and (written.fps, written.duration) == (fps, 0.5)


def test_a_folder_is_corrected_and_a_bad_file_costs_only_itself(run):
    Path("clips/short.csv").write_text("0,0,1,0,0,0,1,0,0,0\n" * 9)
    code, _, errors = run("correct", "clips", *RIG, "-o", "fixed", *QUICK)
    assert code == 0 and sorted(file.name for file in Path("fixed").iterdir()) == ["own.csv", "person.csv"]
    assert "short.csv: it has 10 columns" in errors
    assert np.loadtxt("fixed/own.csv", delimiter=",")[:, COLUMN["left_wrist"]].max() <= 1.6


def test_score_blames_a_joint_and_the_report_plays_the_robot(run, tab):
    code, printed, _ = run("score", "clips", *RIG, "--json", "--report", "r.html", "--simulate", *QUICK)
    own, person = map(json.loads, printed.splitlines())
    assert code == 0 and "score" not in own and own["limits"][0]["joint"] == JOINT["left_wrist"]
    assert person["physical_error_mm"] < 15 and not person["fell"]
    tab.goto(Path("r.html").absolute().as_uri())
    tab.locator("#choices button", has_text="own.csv").click()
    tab.locator("#blame button", has_text="runs out of range").click()
    assert "The simulated robot" in tab.locator("#player figcaption").nth(1).inner_text()
    assert "eal capture" not in tab.locator("body").inner_text()


def test_convert_info_and_view(run):
    assert run("convert", "clips/own.csv", "b.npz", *RIG, "--as", "beyondmimic", "--resample", 50)[0] == 0
    facts = json.loads(run("info", "b.npz", *RIG, "--json")[1])
    assert (facts["layout"], facts["fps"]) == ("beyondmimic", 50)
    assert run("view", "b.npz", "clips/person.bvh", *RIG, "-o", "a.png", "--height", 64)[0] == 0
    assert (np.asarray(Image.open("a.png"))[20:60, :48].max(axis=2) < 150).sum() > 30  # a grey robot on a pale floor


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("correct clips/person.bvh -o a.csv", "--rig"),
        ("correct clips/person.bvh --rig robot.xml -o a.bvh", "must end in one of .csv"),
        ("correct clips/person.bvh --rig robot.xml -o a.npz --as smpl", "for a person's motion"),
        ("correct clips/person.bvh --rig robot.xml -o a.csv --as source", "no robot's layout"),
        ("correct clips/own.csv --rig robot.xml -o a.csv --resample 50", "always 30"),
        ("correct clips/own.csv --rig robot.xml -o clips/own.csv", "would be overwritten"),
        ("correct clips/own.csv --rig robot.xml -o a.csv --up y", "up is for a person's"),
        ("score clips/own.csv --rig robot.xml --method policy", "for a person's body"),
        ("score clips/own.csv --quaternion wxyz", "--rig"),
        ("train Imitate --motion clips/own.csv", "--rig"),
    ],
)
def test_what_does_not_fit_a_robot_is_refused(run, arguments, said):
    assert said in run(*arguments.split())[0] and not list(Path().glob("a.*"))
