import io
import pickle
import sys
import types

import joblib
import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.transform import Rotation

from surefoot.motion import load, load_all

from .bodies import REST, kinematics, walk_parameters, z_up

VECTORS, TRAVEL = walk_parameters()
POSES = np.pad(VECTORS, ((0, 0), (0, 33), (0, 0)), constant_values=0.3).reshape(24, 165)
MATRICES = Rotation.from_rotvec(POSES[:, :72].reshape(-1, 3)).as_matrix().reshape(24, 24, 3, 3)
PLAIN = {"poses": POSES[:, :72], "trans": TRAVEL}


def noted(motion, text):
    return any(text in note for note in motion.notes)


@pytest.fixture(scope="module")
def expected():
    """By a second implementation of the kinematics, on the proportions that the reader used."""
    rest = load({"poses": np.zeros((4, 72))}, up="z").positions[0]
    return z_up(kinematics(VECTORS, TRAVEL + rest[0], rest)[0])


@pytest.mark.parametrize(
    "fields",
    [
        *({"poses": POSES[:, :width], "trans": TRAVEL} for width in (66, 72, 78, 156)),
        {"pose": POSES[:, :156].reshape(24, 52, 3), "trans": TRAVEL},
        {"pose": MATRICES, "trans": TRAVEL},
        {"pose": MATRICES[:, :, :2].reshape(24, 144), "trans": TRAVEL},
        {"pose": MATRICES[..., :2].reshape(24, 24, 6), "trans": TRAVEL},
        {"pose": MATRICES[..., :2].swapaxes(2, 3).reshape(24, 24, 6), "trans": TRAVEL},
        {"global_orient": POSES[:, :3], "body_pose": POSES[:, 3:72], "transl": TRAVEL},
        {"global_orient": MATRICES[:, :1], "body_pose": MATRICES[:, 1:], "transl": TRAVEL},
        {"root_orient": POSES[None, :, :3], "pose_body": POSES[None, :, 3:66], "trans": TRAVEL[None]},
        {"smpl_params_incam": {"poses": POSES[::-1]}, "smpl_params_global": PLAIN},
        {0: {"pose": POSES[::-1], "trans": -TRAVEL, "pose_world": POSES[:, :72], "trans_world": TRAVEL}},
        {"smpl_poses": POSES[:, :72], "smpl_trans": TRAVEL * 93, "smpl_scaling": np.array([93.0])},
        {"global_orient": POSES[:, :3], "poses": POSES[:, 3:72], "trans": TRAVEL},
        {"global_orient": POSES[:, :3], "poses": POSES[:, :72] * (np.arange(72) > 2), "trans": TRAVEL},
        {"global_orient": POSES[:, :3], "body_pose": MATRICES[:, 1:], "transl": TRAVEL},
        {"poses_root_world": MATRICES[:, 0], "poses_body": MATRICES[:, 1:], "trans_world": TRAVEL},
        {"pred_rotmat": MATRICES, "pred_trans": TRAVEL[:, None], "pred_cam": -TRAVEL, "frame": np.arange(24) + 7},
        {"Poses": POSES[:, None, :72], "Trans": TRAVEL[:, None]},
        {"anything": POSES[:, :72], "trans": TRAVEL},
        {"smpl": {"poses": POSES[:, :72]}, "transl": TRAVEL},
        {"pose_aa": POSES[:, :72], "trans_orig": TRAVEL, "root_trans_offset": TRAVEL - 0.2, "beta": np.zeros(16)},
        {"poses": POSES[:, :72], "trans": TRAVEL, "trans_world": -TRAVEL},
    ],
    ids=range(25),
)
def test_one_walk_is_the_same_however_its_parameters_are_saved(fields, expected):
    (motion,) = load_all(fields)
    assert motion.positions == pytest.approx(expected, abs=1e-9)


def test_a_rate_that_is_not_stored_is_said_to_be_assumed():
    assert noted(load(PLAIN), "Rate: 30 frames a second, assumed")
    for key in ("mocap_framerate", "mocap_frame_rate"):
        assert noted(load(PLAIN | {key: np.array(120.0)}), f"Rate: 120 frames a second, from the file's {key}")


def test_a_translation_that_lacks_its_scale_is_reported(expected):
    fields = {"smpl_poses": POSES[:, :72], "smpl_trans": TRAVEL * 93}
    assert noted(load(fields), "Probable unit mismatch")
    assert not noted(load(PLAIN), "mismatch")
    assert load(fields, unit=1 / 93).positions == pytest.approx(expected)


def test_axes_are_converted_after_the_kinematics(expected):
    upright = Rotation.from_euler("x", 90, degrees=True)
    poses = np.hstack([(upright * Rotation.from_rotvec(POSES[:, :3])).as_rotvec(), POSES[:, 3:72]])
    motion = load({"poses": poses, "trans": upright.apply(TRAVEL), "mocap_framerate": 30})
    pelvis = load({"poses": np.zeros((4, 72))}, up="z").positions[0, 0]  # its place at rest does not turn with the root
    assert motion.positions == pytest.approx(expected - z_up(pelvis) + pelvis)


def test_motionpercepts_tensors_read_in_both_forms(expected):
    moved = (TRAVEL - TRAVEL[0])[:, None]
    vectors = np.concatenate([POSES[:, :72].reshape(24, 24, 3), moved], axis=1)
    raw = np.concatenate([MATRICES[:, :, :2].reshape(24, 24, 6), np.tile(moved, 2)], axis=1).transpose(1, 2, 0)
    pairs = load_all([{"motion_better": vectors, "motion_worse": vectors}] * 2)
    assert [motion.name for motion in pairs[1:3]] == ["0/motion_worse", "1/motion_better"]
    for motion in (pairs[0], load({"motion": raw[None]})):
        assert motion.fps == 20
        assert motion.positions - motion.positions[0, 0] == pytest.approx(expected - expected[0, 0])


@pytest.mark.parametrize("suffix", ["npz", "pkl"])
def test_a_users_model_file_gives_the_proportions_and_betas_shape_them(tmp_path, monkeypatch, suffix):
    model = {"v_template": np.repeat(REST, 2, axis=0), "J_regressor": np.repeat(np.eye(22), 2, axis=1) / 2}
    model["shapedirs"] = np.stack([0.1 * model["v_template"], 0 * model["v_template"]], axis=-1)
    if suffix == "npz":
        np.savez(tmp_path / "model.npz", **model)
    else:  # as the official files are
        chumpy = types.SimpleNamespace(Ch=type("Ch", (), {"__module__": "chumpy.ch"}))
        monkeypatch.setitem(sys.modules, "chumpy.ch", chumpy), monkeypatch.setitem(sys.modules, "chumpy", chumpy)
        shapes = chumpy.Ch()
        shapes.x, shapes._dirty_vars = model["shapedirs"], set()
        model |= {"shapedirs": shapes, "J_regressor": scipy.sparse.csc_matrix(model["J_regressor"])}
        (tmp_path / "model.pkl").write_bytes(pickle.dumps(model, 2))
    motion = load(PLAIN | {"betas": np.eye(10)[0]}, body_model=tmp_path / f"model.{suffix}")
    assert motion.positions == pytest.approx(z_up(kinematics(VECTORS, TRAVEL + 1.1 * REST[0], 1.1 * REST)[0]))


def test_joblibs_files_read_as_video_estimators_save_them(written, expected):
    file = io.BytesIO()
    joblib.dump({1: PLAIN | {"notes": np.array([None, "x"])}, 7: PLAIN}, file)
    motions = load_all(written("vibe_output.pkl", file.getvalue()))
    assert [motion.name for motion in motions] == ["1", "7"]
    assert motions[1].positions == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"poses": POSES[:, :70]}, r"poses have shape \(24, 70\)"),
        ({"trans": TRAVEL[1:]}, r"24 poses, but translations of shape \(23, 3\)"),
        ({"poses": MATRICES * np.nan}, "frame 0 holds NaN"),
        ({"poses": MATRICES * 0}, "not rotations"),
        ({"global_orient": POSES[::-1, :3]}, "poses and its global_orient give the root different rotations"),
        ({"world_rot": MATRICES[:, 0]}, "key 'world_rot' holds a rotation or a translation"),
        ({"trans": None, "where": TRAVEL}, "key 'where' holds a rotation or a translation"),
        ({"poses": POSES[:, :72] * (np.arange(72) > 2), "facing": POSES[:, :3]}, "key 'facing'"),
        ({"smpl_scaling": 0}, "smpl_scaling is 0"),
    ],
)
def test_parameters_that_do_not_fit_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        load(PLAIN | change)
