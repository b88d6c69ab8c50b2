"""`surefoot correct` gives back what it was given: near the simulated motion, physical, and no jerkier."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from surefoot.metrics import correct, correcting_job, faults
from surefoot.metrics.corrector.finishing import finish
from surefoot.metrics.rules import jerk
from surefoot.motion import load, load_all
from surefoot.motion.body.joints import length
from surefoot.motion.rewriting import layouts

from ..metrics.poses import SHORT, WALK, corrupted
from .test_score import FAST, lines

POOR = corrupted(faults.sliding, 0.4, WALK.excerpt(0, 0.8).resample(20))


def check_bounds(given, back, effort="fast"):
    """Distances are taken about the clips' centres, since features hold no starting place."""
    assert (back.positions.shape, back.fps) == (given.positions.shape, given.fps)
    offsets = back.positions - correct(given, effort=effort).motion.positions
    assert length(offsets - offsets.mean(axis=(0, 1))).mean() < 0.005
    assert correct(back, effort=effort).error_mm < 10
    assert jerk(back) <= max(jerk(given), 100)


@pytest.mark.parametrize(
    ("layout", "out"), [("source", "b.npy"), ("smpl", "b.npz"), ("joints", "b.pkl"), ("humanml3d", "b.npy")]
)
def test_every_layout_reads_back_within_the_bounds(run, layout, out):
    np.save("a.npy", layouts.as_humanml3d(POOR))
    assert run("correct", "a.npy", "-o", out, "--as", layout, *FAST)[0] == 0
    check_bounds(load("a.npy"), load(out))


@pytest.mark.parametrize(
    ("name", "out"),
    [("formats/bvh/six_channel_walk_cycle.bvh", "b.bvh"), ("generated/t2mgpt/a_person_is_punching.npy", "b.npy")],
)
def test_public_files_read_back_within_the_bounds(run, shared, name, out):
    assert run("correct", shared / "motions" / name, "-o", out, "--as", "source")[0] == 0
    check_bounds(load(shared / "motions" / name), load(out), "normal")


@pytest.mark.parametrize("name", ["asf_amc/02_01.amc", "fbx/cmu.fbx", "bvh/iclone_cc_base.bvh"])
@pytest.mark.parametrize("out", ["b.bvh", "b.glb"])
def test_a_skeleton_is_kept_with_the_joints_that_are_not_simulated(shared, tmp_path, name, out):
    if name.endswith("fbx"):
        pytest.importorskip("ufbx")
    given = load(shared / "motions/formats" / name).excerpt(0.5, 0.8)
    given.save(tmp_path / f"a{out}")
    finish(correction := correct(given, effort="fast")).motion.save(tmp_path / out)
    old, new = load(tmp_path / f"a{out}"), load(tmp_path / out)
    assert new.skeleton.names == old.skeleton.names and len(new.skeleton.names) > 22
    assert length(new.positions - correction.motion.positions).mean() < 0.005
    others = [at for at, joint in enumerate(old.skeleton.names) if joint not in old.source_joints.values()]
    assert np.abs((old.skeleton.rotations * new.skeleton.rotations).sum(axis=-1))[:, others] == pytest.approx(1)


def test_a_rough_performance_is_smoothed_to_the_limit_and_no_further():
    correction = correct(SHORT, effort="fast")
    rough = replace(correction, motion=corrupted(faults.jitter, 0.004, correction.motion))
    assert jerk(rough.motion) > 150 and jerk(finish(rough).motion) == pytest.approx(max(jerk(SHORT), 100), rel=0.05)
    assert finish(rough).distance_mm < 5


def test_a_smooth_clip_comes_back_no_jerkier():
    correction = correct(WALK.excerpt(0, 0.8).resample(20), effort="fast")
    assert jerk(correction.clip) < jerk(correction.motion) < 100
    assert jerk(finish(correction).motion) <= jerk(correction.clip)


def test_during_a_fall_the_output_is_the_input_and_the_command_says_when(run):
    clip = WALK.resample(20)
    clip.with_positions(
        clip.positions + np.maximum(np.arange(len(clip.positions)) - 14, 0)[:, None, None] * (0, 0.5, 0)
    ).save("a.npz")
    code, out, errors = run("correct", "a.npz", "-o", "b.npz", *FAST, "--json")
    ((start, end),), given, back = [row["unphysical"] for row in lines(out)], load("a.npz"), load("b.npz")
    assert code == 0 and f"{start:.1f} to {end:.1f} s of the output are not physical" in errors and "falls at" in errors
    down = slice(*(round(20 * second) for second in lines(out)[0]["falls"][0]))
    assert start < down.start / 20 < end and length(back.positions - given.positions)[down].mean() < 0.005


def test_a_format_that_cannot_be_written_names_glb_and_a_wrong_suffix_is_refused(run):
    Path("a.fbx").touch()
    np.save("a.npy", SHORT.positions)
    assert "GLB" in run("correct", "a.fbx", "-o", "b.fbx", "--as", "source")[0]
    assert "must end in .npy" in run("correct", "a.npy", "-o", "b.npz", "--as", "source")[0]
    assert "--as" in run("correct", "a.npy", "-o", "b.npy")[0]
    assert "must name a folder" in run("correct", ".", "-o", "b.glb")[0]


def test_a_rate_that_an_array_cannot_store_is_told_or_changed(run):
    SHORT.resample(30).save("a.npz")
    assert "--fps 30" in run("correct", "a.npz", "-o", "b.npy", "--as", "joints", *FAST)[2]
    assert "warning" not in run("correct", "a.npz", "-o", "c.npy", "--as", "joints", "--resample", 20, *FAST)[2]
    assert (len(np.load("b.npy")), len(np.load("c.npy"))) == (13, 9)


@pytest.fixture
def folder(run):
    SHORT.save("in/deep/a.bvh")
    SHORT.save("in/deep/a.glb")
    np.save("in/results.npy", {"motion": np.stack([layouts.as_joints(SHORT)] * 2), "text": ["a", "b"]})
    Path("in/broken.npz").touch()


def written(folder):
    return sorted(str(file.relative_to(folder)) for file in Path(folder).rglob("*") if file.is_file())


def test_a_folder_gives_a_folder_and_replaces_nothing_unasked(run, folder):
    code, out, errors = run("correct", "in", "-o", "in/out", *FAST)
    assert (code, out.count("Wrote"), errors.count("error: ")) == (0, 4, 1)
    assert written("in/out") == ["deep/a.bvh", "deep/a.glb", "results.npy"]
    assert [clip.prompt for clip in load_all("in/out/results.npy")] == ["a", "b"]
    assert "--force" in run("correct", "in", "-o", "in/out", *FAST)[0]
    assert "is an input" in run("correct", "in", "-o", "in/.", "--force")[0]
    shutil.rmtree("in/out")
    assert run("correct", "in", "-o", "smpl", "--as", "smpl", *FAST)[0] == 0
    assert written("smpl") == ["deep/a.bvh.npz", "deep/a.glb.npz", "results/0.npz", "results/1.npz"]


def test_an_interrupted_folder_goes_on(run, folder, monkeypatch):
    done, usual = [], correcting_job._rows

    def counted(task, threads):
        done.append(task.file.name)
        if len(done) == 3:
            raise KeyboardInterrupt
        return usual(task, threads)

    monkeypatch.setattr(correcting_job, "_rows", counted)
    assert [run("correct", "in", "-o", "out", *FAST)[0] for _ in range(2)] == [130, 0]
    assert done.count("a.bvh") == 1 and written("out") == ["deep/a.bvh", "deep/a.glb", "results.npy"]
