"""An option is obeyed or refused."""

import json
from pathlib import Path

import numpy as np
import pytest

from ..metrics.poses import SHORT


@pytest.fixture(autouse=True)
def clips(run):
    SHORT.save("a.npz")
    np.save("mean.npy", np.zeros(263))
    Path("a.asf").touch()
    Path("tags.csv").write_text("file,start\na.npz,2")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        *((f"{command} a.npz --tracker nosuch", "nosuch") for command in ("score", "compare", "label -o set")),
        ("correct a.npz -o b.npz --method search --tracker track-humanoid", "--tracker is for --method policy"),
        ("compare a.npz --method policy --effort fast", "--effort is for --method search"),
        *(
            (f"{command} a.npz --method policy --seed 0", "--seed is for")
            for command in ("score", "label -o set", "correct -o b.npz")
        ),
        ("score a.npz --seed 1", "Add --simulate"),
        ("compare a.npz --columns fell", "Add --simulate"),
        ("compare a.npz --json --format latex", "Keep one"),
        ("view a.npz -o a.html --height 100", "--height is for"),
        ("view a.npz -o a.png --port 8000", "--port is for"),
        ("moves --port 8000", "--watch"),
        ("moves --fps 30", "built-in clips"),
        ("label a.npz -o set --tags tags.csv --excerpt 0.2", "Rename the column"),
        ("rate a.npz --tags tags.csv", "gives no file a class"),
        ("info a.npz --joints head=1,head=2", "names a joint twice"),
        ("info a.npz --asf absent.asf", "absent.asf: no such file"),
        ("info a.npz --mean mean.npy --std mean.npy", "--mean is for normalised features"),
        ("score a.npz --body-model mean.npy", "--body-model is for SMPL"),
        *(
            (f"{command} a.npz --asf a.asf", "--asf is for an AMC file")
            for command in ("compare", "label -o set", "rate", "correct -o b.npz", "convert -o b.npz", "view", "moves")
        ),
    ],
)
def test_an_option_that_could_have_no_effect_is_refused_before_any_work(run, line, words):
    before = set(Path().iterdir())
    code, out, _ = run(*line.split())
    assert words in code and not out and set(Path().iterdir()) == before


def test_choosing_an_effort_or_a_tracker_simulates(run):
    search, policy = (
        json.loads(run("score", "a.npz", "--json", *more)[1])
        for more in (("--effort", "fast", "--seed", 2), ("--tracker", "track-humanoid"))
    )
    assert (search["method"], search["effort"], search["seed"], search["tracker_version"]) == (
        "search",
        "fast",
        2,
        None,
    )
    assert policy["method"] == "policy" and policy["tracker_version"] and policy["physical_error_mm"] > 0


def test_columns_are_chosen_in_every_format(run):
    summary = json.loads(run("compare", "a.npz", "--columns", "jerk,static", "--json", "-o", "a.csv")[1])
    assert list(summary)[3:7] == ["jerk", "jerk_low", "jerk_high", "static"] and "score" not in summary
    assert Path("a.csv").read_text().splitlines()[0] == ",".join(summary)


def test_an_option_that_one_of_the_files_takes_is_obeyed(run, shared):
    amc = next((shared / "motions/formats/asf_amc").glob("*.amc*"))
    asf = next(amc.parent.glob("*.asf*"))
    assert run("info", "a.npz", amc, "--asf", asf)[0] == 0
