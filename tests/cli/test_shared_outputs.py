"""Results say what was assumed, and nothing of the machine that made them."""

import json
from pathlib import Path

import numpy as np
import pytest

from surefoot.metrics.report.assumptions import assumptions
from surefoot.metrics.report.tables import short_names

from ..metrics.poses import WALK

FAST = "--effort fast --threads 1"


@pytest.fixture
def arrays(run):
    """Two people of different sizes, in files that state no rate, unit or axis."""
    for folder, size in (("ours", 1.0), ("theirs", 1.1)):
        Path(folder, "test").mkdir(parents=True)
        np.save(f"{folder}/test/0.npy", size * WALK.excerpt(0, 0.6).resample(20).positions)


def says_once(text):
    return [
        text.count(words) for words in ("Rate: 20 frames a second, assumed", "Unit: m, guessed", "Up axis: Z, guessed")
    ] == [1] * 3


@pytest.mark.parametrize(
    "line",
    [
        *(f"compare ours theirs --format {style}" for style in ("text", "markdown", "latex")),
        "score ours theirs",
        *(f"label ours theirs -o set {FAST} {more}" for more in ("--excerpt 0.4", "--json")),
        f"correct ours/test/0.npy -o a.npz {FAST} --json",
    ],
)
def test_guesses_are_printed_once_with_the_result(run, arrays, line):
    code, out, errors = run(*line.split())
    assert code == 0 and says_once(out) and "guessed" not in errors


@pytest.mark.parametrize(
    "line",
    [
        *(f"score ours theirs {more}" for more in ("--json", "-o a.csv")),
        *(f"compare ours theirs {more}" for more in ("--json", "--format csv")),
        f"correct ours/test/0.npy -o a.npz {FAST}",
        "view ours theirs -o a.html",
    ],
)
def test_or_else_on_standard_error(run, arrays, line):
    assert says_once(run(*line.split())[2])


def test_a_comparison_keeps_each_sets_guesses_and_what_was_given_is_none(run, arrays):
    run("compare", "ours", "--real", "theirs", "--fps", 30, "-o", "a.json")
    real, ours = (" ".join(own["assumptions"]) for own in json.loads(Path("a.json").read_text()))
    assert says_once(real) and "Rate" not in ours and "Unit: m, guessed" in ours


def test_the_report_shows_the_guesses_above_the_clips(run, arrays, tab):
    run("score", "ours", "theirs", "--report", "a.html")
    tab.goto(Path("a.html").absolute().as_uri())
    assert says_once(tab.inner_text("#assumed")) and says_once(tab.inner_text("body"))


def test_notes_are_merged_by_their_measures_and_not_by_their_values():
    floors = [
        (name, [f"Floor: {height:.2f} m, estimated."]) for name, height in zip("abcd", (0.5, -1, 10, 2), strict=True)
    ]
    rates = [(name, [f"Rate: {rate}, assumed."]) for name, rate in (("e", 20), ("f", 30))]
    assert assumptions(floors + rates) == [
        "Rate: 20, assumed. (1 of 6 clips: e)",
        "Rate: 30, assumed. (1 of 6 clips: f)",
        "Floor: -1.00 to 10.00 m, estimated. (4 of 6 clips, such as a)",
    ]
    many = [(str(index), [f"Skeleton: {index}.asf."]) for index in range(50)]
    lines = assumptions(many + rates)
    assert (lines[0], len(lines)) == ("Rate: 20, assumed. (1 of 52 clips: e)", 13)
    assert lines[-1] == "Rarer notes, which `surefoot info` shows: 40."


@pytest.mark.parametrize(
    "line",
    [
        "score {0}/ours theirs {0}/absent {0}/broken.amc {0}/broken.gltf --report out.html",
        "score {0}/broken.amc --report out.html",
        "compare {0}/ours/test {0}/theirs/test {0}/ours/*/*.npy -o out.tex",
        "compare {0}/ours/test {0}/theirs/test -o out.json",
        "view {0}/ours theirs -o out.html",
        f"label {{0}}/ours --tags {{0}}/tags.csv -o {{0}}/out.labels {FAST}",
        "label {0}/ours --tracker {0}/tracker.safetensors -o out.labels",
        *(f"correct {{0}}/ours/test/0.npy -o out.{suffix} {FAST}" for suffix in ("glb", "bvh")),
        "moves {0}/ours/test/0.npy --generations 1 -o out.json",
    ],
)
def test_a_shared_file_holds_no_absolute_path(run, arrays, tmp_path, line):
    Path("broken.amc").touch()
    Path("broken.gltf").write_text('{"asset": {"version": "2.0"}, "buffers": [{"uri": "a.bin", "byteLength": 9}]}')
    Path("tags.csv").write_text(f"file,class\n{tmp_path}/ours/test/0.npy,walk")
    if "--tracker" in line:
        run("export", "track-humanoid", "-o", "tracker.safetensors")
    run(*(word.format(tmp_path) for word in line.split()))
    (out,) = Path().glob("out.*")
    assert tmp_path.parent.name.encode() not in out.read_bytes()


def test_short_names_tell_files_apart():
    assert list(short_names(["data/a/1.npy", "data/b/c/d/1.npy"]).values()) == ["a/1.npy", "b/c/d/1.npy"]
    names = short_names(["/home/me/ours/test/1.npy", "/mnt/disk/theirs/test/1.npy", "2.npy"])
    assert list(names.values()) == ["ours/test/1.npy", "theirs/test/1.npy", "2.npy"]
