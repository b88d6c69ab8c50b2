"""The public sample files, against their manifest and their known answers."""

import csv
import re

import numpy as np
import pytest

from surefoot.motion import JOINT_NAMES, find_motions, load, load_all
from surefoot.motion.body.joints import INDEX, leg_length
from surefoot.motion.body.proportions import bends
from surefoot.motion.io.formats.containers import read_container
from surefoot.motion.io.formats.joint_arrays import are_positions

from .bodies import z_up
from .oracle import bvhio_positions
from .test_guessing import assert_lying_or_asked

REFUSALS = {"not a humanoid": "not a humanoid", "one frame only": "too short", "NORMALISED": "still normalised"}
COMPANIONS = r"^(ASF|263 mean|263 std|names, parents)"


@pytest.fixture(scope="module")
def formats(shared):
    return shared / "motions/formats"


@pytest.fixture(scope="module")
def manifest(shared):
    with (shared / "motions/MANIFEST.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [row for row in rows if not re.match(COMPANIONS, row["format"]) and not row["file"].endswith(".bin")]


def check(path, row):
    if reasons := [reason for words, reason in REFUSALS.items() if words in row["description"] + row["format"]]:
        with pytest.raises(ValueError, match=reasons[0]):
            load(path)
        return
    motions = [load(path, clip="Walk_Loop")] if path.suffix == ".gltf" else load_all(path)
    for motion in motions:
        notes = " ".join(motion.notes)
        if re.fullmatch(r"[\d.]+", row["fps"]):
            assert motion.fps == pytest.approx(float(row["fps"]), abs=0.05), path
        if re.fullmatch(r"[\d,]+", row["frames"]):
            assert str(len(motion.positions) + ("Dropped" in notes)) in row["frames"].split(","), path
        assert "Dropped" in notes or "T-pose" not in row["notes"], path
        assert len(row["up"]) > 1 or f"Up axis: {row['up']}," in notes, path
        assert 0.65 < leg_length(motion.positions) < 1, path
        assert motion.positions[:, 15, 2].max() - motion.floor_height > 1.0 or re.search("crawl", path.name), path
        assert sum(bends(motion.positions, INDEX)) > 0.3, path


@pytest.mark.parametrize(("folder", "step"), [("formats", 1), ("generated", 1), ("mocap", 11)])
def test_files_load_as_upright_adults_or_are_refused_for_their_rows_reason(shared, manifest, folder, step):
    rows = [row for row in manifest if row["file"].startswith(folder)][::step]
    assert len(rows) > 25
    for row in rows:
        check(shared / "motions" / row["file"], row)


def test_a_search_finds_every_motion(shared, manifest):
    found = {file.relative_to(shared / "motions").as_posix() for file in find_motions(shared / "motions")}
    assert found - {"formats/smpl/skel_smpl_neutral.npz"} == {row["file"] for row in manifest}


def test_features_give_their_known_joints(formats):
    folder = formats / "humanml3d"
    assert load(folder / "012314_vecs.npy").positions == pytest.approx(
        z_up(np.load(folder / "012314_joints.npy")), abs=1e-5
    )
    statistics = {name: folder / f"motiongpt_{name}.npy" for name in ("mean", "std")}
    restored = load(folder / "normalised_motiongpt_walking_forward.npy", **statistics)
    assert restored.positions == pytest.approx(
        load(formats / "../generated/motiongpt/walking_forward.npz").positions, abs=1e-5
    )


def test_an_amc_take_is_its_bvh_conversions(formats):
    """The conversions have no length for the thorax, and the second was fitted to another subject's bones."""
    amc = load(formats / "asf_amc/02_01.amc")
    converted = load(formats / "bvh/cmu_motionbuilder_02_01.bvh").positions
    thorax = amc.positions[:, [12]] - amc.positions[:, [9]]
    assert converted[:, :12] == pytest.approx(amc.positions[:, :12], abs=1e-4)
    assert converted[:, 15:] == pytest.approx(amc.positions[:, 15:] - thorax, abs=1e-4)
    again = load(formats / "bvh/cmu_reexported_02_01.bvh").positions
    drift = np.linalg.norm((again - again[:, :1]) - (amc.positions - amc.positions[:, :1]), axis=-1)
    assert drift[:, :12].max() < 0.065
    assert drift.max() < np.linalg.norm(thorax[0]) + 0.02


def test_every_bvh_dialect_equals_bvhio(formats):
    paths = [
        path for path in sorted(formats.glob("bvh/*.bvh")) if not re.search("not_humanoid|single_frame", path.name)
    ]
    assert len(paths) == 15
    for path in paths:
        motion = load(path, up="z", unit="m")
        dropped, last = any("Dropped" in note for note in motion.notes), len(motion.positions) - 1
        flip = (-1 if any("Mirrored" in note for note in motion.notes) else 1, 1, 1)
        theirs = bvhio_positions(path, [dropped + 0, dropped + last])
        shared = {JOINT_NAMES.index(ours): name for ours, name in motion.source_joints.items() if name in theirs}
        expected = np.stack([theirs[name] for name in shared.values()], axis=1) * flip
        assert len(shared) >= 17
        error = np.abs(motion.positions[[0, last]][:, list(shared)] - expected).max()
        assert error < 1e-4 * leg_length(motion.positions), path  # bvhio computes in float32


def test_the_fbx_take_starts_at_its_first_key(formats):
    assert load(formats / "fbx/cmu.fbx").duration == pytest.approx(50.5 - 2.8, abs=0.04)


@pytest.mark.parametrize("name", ["smpl/rotation_matrices.npz", "motionpercept/criexample.pth"])
def test_files_that_give_the_pelvis_stand_on_the_floor(formats, name):
    lowest = load(formats / name).positions[..., 2].min(axis=1)
    assert np.maximum(-lowest, 0).mean() < 0.001  # the floor is where the feet rest, so a dip of their own still shows
    assert np.quantile(lowest, 0.15) < 0.03


@pytest.mark.parametrize("up", ["y", "z"])
def test_someone_who_has_yet_to_get_up_is_not_stood_up(shared, up):
    motion = load(shared / "motions/mocap/deepmimic/humanoid3d_getup_facedown.txt.gz")
    assert_lying_or_asked(motion.excerpt(0, 1).positions, up)


def test_real_rotations_are_never_taken_for_positions(formats):
    for name, key in (("aist/gBR_sBM_cAll_d04_mBR0_ch01.pkl", "smpl_poses"), ("amass/gvhmr_as_amass.npz", "poses")):
        poses = read_container(formats / name)[key].reshape(-1, 4, 24, 3).astype(float)
        assert not any(map(are_positions, poses))


def test_our_proportions_are_near_smpls(formats):
    path = formats / "amass/gvhmr_as_amass.npz"
    ours, theirs = load(path), load(path, body_model=formats / "smpl/skel_smpl_neutral.npz")
    distances = np.linalg.norm(ours.positions - theirs.positions, axis=-1)
    assert distances.mean() < 0.035
    assert distances.max() < 0.08


def test_aists_scale_is_applied_and_its_absence_reported(formats):

    fields = read_container(formats / "aist/gBR_sBM_cAll_d04_mBR0_ch01.pkl")
    assert np.ptp(load(fields).positions[:, 0], axis=0).max() < 0.6
    del fields["smpl_scaling"]
    assert any("Probable unit mismatch" in note for note in load(fields).notes)
