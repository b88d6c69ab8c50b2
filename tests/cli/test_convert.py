import json
from pathlib import Path

import numpy as np
import pytest

from surefoot.motion import load

from ..motion.bodies import MIXAMO, rig, walk, z_up


@pytest.fixture
def surefoot(run):
    """In a folder that holds a walk."""
    Path("my wälk.bvh").write_text(rig(MIXAMO).bvh())
    return run


def test_convert_writes_the_motion_and_says_what_it_guessed(surefoot):
    code, out, err = surefoot("convert", "my wälk.bvh", "new/walk.glb", "--fps", "60", "--resample", "30")
    assert (code, out) == (0, "Wrote new/walk.glb: 12 frames at 30 a second.\n")
    assert "Unit: m, guessed" in err
    assert load("new/walk.glb").positions == pytest.approx(z_up(walk())[::2], abs=1e-4)


def test_convert_does_not_overwrite_its_input(surefoot, tmp_path):
    (tmp_path / "link.bvh").symlink_to("my wälk.bvh")
    for out in ("./my wälk.bvh", "link.bvh"):
        assert "would be overwritten" in surefoot("convert", "my wälk.bvh", out)[0]
    assert (tmp_path / "my wälk.bvh").read_text() == rig(MIXAMO).bvh()


def test_a_missing_file_is_one_line(surefoot):
    assert surefoot("convert", "none.bvh", "out.npz")[0] == "error: none.bvh: no such file."


def test_options_overrule_the_file(surefoot, tmp_path):
    (tmp_path / "joints.json").write_text('{"head": "mixamorig:HeadTop_End"}')
    for joints in ("joints.json", "head = mixamorig:HeadTop_End, pelvis=0"):
        options = ["--up", "-z", "--unit", "cm", "--floor", "-1", "--clip", "0", "--joints", joints, "--json"]
        line = json.loads(surefoot("convert", "my wälk.bvh", "-o", "walk.npz", *options)[1])
        assert (line["floor"], line["joints"]["head"]) == (-1, "mixamorig:HeadTop_End")
        assert load("walk.npz").positions[:, 0] == pytest.approx(walk()[:, 0] * (1, -1, -1) / 100, abs=1e-6)


def test_info_goes_on_past_a_bad_clip_and_then_fails(surefoot):
    np.save("batch.npy", np.stack([walk() * np.nan, walk()]))
    code, out, _ = surefoot("info", ".", "--json")
    lines = [json.loads(line) for line in out.splitlines()]
    assert [(line["clip"], line["status"] == "ok") for line in lines] == [("0", False), ("1", True), ("0", True)]
    assert (code, lines[2]["frames"], lines[2]["fps"]) == (1, 24, 30)
    code, out, err = surefoot("info", "my wälk.bvh")
    assert (code, err) == (0, "")
    assert "left_knee=mixamorig:LeftLeg" in out
    assert "Up axis: Y, guessed" in out
