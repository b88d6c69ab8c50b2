import pickle

import joblib
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from surefoot.motion import JOINT_NAMES, Motion, find_motions, load, load_all, load_each

from .bodies import LIMBS, walk, z_up

WALK = walk()
EXPECTED = z_up(WALK)
KIT = [0, 3, 9, 12, 15, 17, 19, 21, 16, 18, 20, 2, 5, 8, 8, 11, 1, 4, 7, 7, 10]
KIMODO = [0, 3, 6, 9, 12, 12, 15, 15, 15, 15, 13, 16, 18, 20, 20, 20, 14, 17, 19, 21, 21, 21, 1, 4, 7, 10, 2, 5, 8, 11]
PHC = [0, 1, 4, 7, 10, 2, 5, 8, 11, 3, 6, 9, 12, 15, 13, 16, 18, 20, 20, 14, 17, 19, 21, 21]


def features(points):
    """HumanML3D's encoding of a clip that starts over the origin. Its redundant columns are left at zero."""
    frames, joints = points.shape[:2]
    angle = 0.4 * np.sin(np.arange(frames) / 5)
    heading, ground = Rotation.from_euler("y", angle[:, None]).as_matrix(), points[:, 0] * (1, 0, 1)
    table = np.zeros((frames, 12 * joints - 1))
    table[:-1, 0] = np.diff(angle) / 2
    table[:-1, 1:3] = (heading[1:] @ np.diff(ground, axis=0)[..., None])[:, [0, 2], 0]
    table[:, 3] = points[:, 0, 1]
    table[:, 4 : 1 + 3 * joints] = ((points[:, 1:] - ground[:, None]) @ heading.transpose(0, 2, 1)).reshape(frames, -1)
    return table


@pytest.mark.parametrize(
    "source",
    [
        WALK[None],
        WALK.reshape(24, 66),
        WALK.transpose(1, 2, 0),
        WALK.transpose(1, 2, 0)[None],
        WALK.tolist(),
        list(WALK),
        np.asfortranarray(WALK),
        torch.tensor(WALK, dtype=torch.float32, requires_grad=True),
        {"joints": WALK, "trans": WALK[:, 0]},
        {"positions": WALK, "rotations": np.ones((24, 22, 4))},
        {"result": {"anything": torch.tensor(WALK)}},
        np.concatenate([WALK, WALK[:, 20:]], axis=1),
        np.concatenate([WALK, WALK[:, 20:]], axis=1).reshape(24, 72),
        np.concatenate([WALK, WALK[:, [20] * 30]], axis=1),
        WALK[:, KIMODO],
        features(WALK),
        features(WALK)[None],
        features(WALK).T[None, :, None],
        Motion.from_positions(EXPECTED, 20),
        WALK[:, None],
        features(WALK)[:, None],
        features(WALK).T[:, None],
        {"joints": WALK.tolist()},
        {"poses": WALK},
        {"joints": WALK - WALK[:, :1], "trans": WALK[:, 0]},
        {"joints": WALK[:, ::-1], "joint_names": [name.replace("left_", "L").title() for name in JOINT_NAMES[::-1]]},
        [{"joints": frame} for frame in WALK],
        WALK[:, PHC],
        np.pad(WALK.reshape(24, 66), ((0, 0), (0, 196))),
    ],
    ids=lambda source: str(getattr(source, "shape", type(source).__name__)),
)
def test_the_walk_is_found_in_every_layout(source):
    (motion,) = load_all(source)
    assert motion.positions == pytest.approx(EXPECTED, abs=1e-6)


@pytest.mark.parametrize("encode", [np.asarray, features])
def test_kits_joints_have_their_right_side_first(encode):
    motion = load(encode(WALK[:, KIT] * 1000))
    assert motion.positions[:, LIMBS] == pytest.approx(EXPECTED[:, LIMBS])
    assert np.linalg.norm(motion.positions - EXPECTED, axis=-1).max() < 0.1
    assert motion.fps == 12.5


def test_an_array_in_another_order_is_refused_until_its_joints_are_named():
    order = np.random.default_rng(0).permutation(22)
    with pytest.raises(ValueError, match=r"proportions.*joints="):
        load(WALK[:, order])
    assert load(WALK[:, order], joints=np.argsort(order)).positions == pytest.approx(EXPECTED)
    some = [name for name in JOINT_NAMES if "collar" not in name and name != "spine2"]
    motion = load(WALK[:, [JOINT_NAMES.index(name) for name in some]], joints={name: some.index(name) for name in some})
    assert motion.positions[:, LIMBS] == pytest.approx(EXPECTED[:, LIMBS])


def test_normalised_features_are_refused_until_their_statistics_are_given(tmp_path):
    raw = features(WALK)
    mean, std = raw.mean(axis=0) + 0.02, raw.std(axis=0) + 0.05
    np.save(tmp_path / "Mean.npy", mean)
    with pytest.raises(ValueError, match=r"normalised.*mean and standard deviation.*mean= and std="):
        load((raw - mean) / std)
    with pytest.raises(ValueError, match="need both"):
        load((raw - mean) / std, mean=mean)
    with pytest.raises(ValueError, match="std must be 263"):
        load((raw - mean) / std, mean=mean, std=std[:251])
    for table in ((raw - mean) / std, raw):
        motion = load(table, mean=tmp_path / "Mean.npy", std=std)
        assert motion.positions == pytest.approx(EXPECTED)
        assert motion.floor == 0  # the format states it


def test_mdms_results_are_cut_to_length_and_keep_their_prompts(tmp_path):
    batch = np.stack([WALK, WALK * np.nan, WALK]).transpose(0, 2, 3, 1).astype(np.float32)
    np.save(tmp_path / "results.npy", {"motion": batch, "text": ["a", "b", "c"], "lengths": np.array([10, 24, 24])})
    (_, first), (_, second), (name, third) = load_each(tmp_path / "results.npy")
    assert first.positions == pytest.approx(EXPECTED[:10], abs=1e-6)
    assert (first.prompt, third.prompt, name, third.name, third.fps) == ("a", "c", "2", "2", 20)
    assert "results.npy, clip 1: frame 0 holds NaN" in str(second)
    with pytest.raises(ValueError, match="clip 1: frame 0 holds NaN"):
        load_all(tmp_path / "results.npy")


@pytest.mark.parametrize("protocol", range(6))
def test_pickles_of_every_protocol_read(written, protocol):
    content = {"positions": np.asfortranarray(WALK).astype(">f8"), "fps": np.float32(25), "text": np.array(["walk"])}
    motion = load(written("walk.pkl", pickle.dumps(content | {"again": content["positions"]}, protocol)))
    assert motion.positions == pytest.approx(EXPECTED)
    assert (motion.fps, motion.prompt) == (25, "walk")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("walk.pkl", lambda path, content: path.write_bytes(pickle.dumps(content))),
        ("walk.pkl", lambda path, content: path.write_bytes(pickle.dumps(content, 2))),
        ("walk.npy", np.save),
        ("walk.pkl", lambda path, content: joblib.dump(content, path, compress=3)),
        ("walk.pkl", lambda path, content: joblib.dump(content, path, compress="gzip")),
    ],
    ids=["pickle", "protocol 2", "numpy", "zlib", "gzip"],
)
def test_tensors_read_from_files_that_torch_did_not_save(tmp_path, name, save):
    save(tmp_path / name, {"joints": torch.tensor(WALK)[4:], "fps": torch.tensor(25)})
    motion = load(tmp_path / name)
    assert (motion.positions, motion.fps) == (pytest.approx(EXPECTED[4:]), 25)


@pytest.mark.parametrize("frames", [6, 66, 72, 156, 263])
def test_frames_come_last_whatever_their_number(frames):
    (motion,) = load_all(walk(frames).transpose(1, 2, 0))
    assert motion.positions == pytest.approx(z_up(walk(frames)))


def test_motionstreamers_features_give_the_walk():
    angle = 0.4 * np.sin(np.arange(24) / 5)
    heading, ground = Rotation.from_euler("y", angle[:, None]).as_matrix(), WALK[:, 0] * (1, 0, 1)
    table = np.zeros((24, 272))
    table[1:, :2] = (heading[:-1] @ np.diff(ground, axis=0)[..., None])[:, [0, 2], 0]
    table[:, 2:8] = np.concatenate([heading[:1], heading[1:] @ heading[:-1].transpose(0, 2, 1)])[:, :2].reshape(24, 6)
    table[:, 8:74] = ((WALK - ground[:, None]) @ heading.transpose(0, 2, 1)).reshape(24, 66)
    motion = load(table)
    assert (motion.positions, motion.fps) == (pytest.approx(EXPECTED), 30)
    mean, std = table.mean(axis=0) + 0.02, table.std(axis=0) + 0.05
    with pytest.raises(ValueError, match="272 features are still normalised"):
        load((table - mean) / std)
    assert load((table - mean) / std, mean=mean, std=std).positions == pytest.approx(EXPECTED)


KEYPOINTS = {
    "Human3.6M": [0, 2, 5, 8, 1, 4, 7, 6, 12, 15, 15, 16, 18, 20, 17, 19, 21],
    "Human3.6M, left leg first": [0, 1, 4, 7, 2, 5, 8, 6, 12, 15, 15, 16, 18, 20, 17, 19, 21],
    "Human3.6M, low thorax": [0, 2, 5, 8, 1, 4, 7, 6, 9, 12, 15, 16, 18, 20, 17, 19, 21],
    "COCO": [15, 15, 15, 15, 15, 16, 17, 18, 19, 20, 21, 1, 2, 4, 5, 7, 8],
    "OpenPose": [15, 12, 17, 19, 21, 16, 18, 20, 0, 2, 5, 8, 1, 4, 7, 15, 15, 15, 15, 10, 10, 7, 11, 11, 8],
}


@pytest.mark.parametrize("order", KEYPOINTS)
@pytest.mark.parametrize("axes", [(1, 1, 1), (-1000, 1000, 1000)], ids=["m", "left-handed mm"])
def test_keypoints_show_their_order_and_get_the_joints_that_they_lack(order, axes):
    motion = load(WALK[:, KEYPOINTS[order]] * axes)
    assert motion.positions[:, LIMBS] == pytest.approx(EXPECTED[:, LIMBS])
    assert np.linalg.norm(motion.positions - EXPECTED, axis=-1).max() < 0.1  # less than any limb's bone
    assert motion.positions[..., 2].min() > EXPECTED[..., 2].min() - 0.005  # no toe is sunk
    assert any(f"assumed to be {order.split(',')[0]}'s" in note for note in motion.notes)


def test_keypoints_with_a_missing_frame_are_refused_for_that():
    with pytest.raises(ValueError, match="frame 7 holds NaN"):
        load(np.where(np.arange(24)[:, None, None] == 7, np.nan, WALK[:, KEYPOINTS["COCO"]]))


def test_only_the_limbs_of_an_array_need_naming():
    motion = load(WALK[:, LIMBS], joints={JOINT_NAMES[joint]: column for column, joint in enumerate(LIMBS)})
    assert np.linalg.norm(motion.positions - EXPECTED, axis=-1).max() < 0.1


def test_what_a_dict_states_is_used_and_the_innermost_holds():
    inner = {"joints": WALK * 7, "FPS": 50, "up_axis": "z", "unit": "ft"}
    stated, other = load_all({"a": inner, "b": WALK, "fps": 25})
    assert (stated.positions, stated.fps, other.fps) == (pytest.approx(WALK * 7 * 0.3048), 50, 25)


@pytest.mark.parametrize("zipped", [True, False])
def test_torchs_files_read_in_both_layouts_with_views_of_one_storage(tmp_path, zipped):
    both = torch.tensor(np.stack([WALK + 1, WALK]).transpose(0, 3, 1, 2).copy())
    clips = {"late": torch.nn.Parameter(both[1].permute(1, 2, 0)[4:]), "whole": both[1].permute(1, 2, 0).half()}
    torch.save(clips, tmp_path / "walk.pt", _use_new_zipfile_serialization=zipped)
    late, whole = load_all(tmp_path / "walk.pt")
    assert (late.name, late.positions) == ("late", pytest.approx(EXPECTED[4:]))
    assert whole.positions == pytest.approx(EXPECTED, abs=1e-3)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.zeros((9, 17, 2)), r"shape \(9, 17, 2\).*\(frames, joints, 3\)"),
        (np.zeros((9, 22, 3)), "proportions"),
        (np.random.default_rng(0).normal(size=(60, 22, 3)), "proportions"),
        (np.where(np.arange(24)[:, None, None] == 7, np.inf, WALK), "frame 7 holds NaN or infinity"),
        (WALK[:, [*range(22), 0, 0, 0]], r"shape \(24, 25, 3\)"),
        (np.random.default_rng(0).normal(size=(60, 17, 3)), "Human3.6M's order or in COCO's.*joints="),
        (WALK[:, [*range(21, -1, -1), 0, 0]].reshape(24, 72), r"shape \(24, 72\)"),
        ({"joints": WALK - WALK[:, :1], "where": WALK[:, 0]}, "key 'where'"),
        ({"colour": "red"}, "keys colour"),
        (None, "NoneType"),
        ([], "a list"),
        ("nowhere.npy", "nowhere.npy: no such file"),
        (__file__, r"\.py is not a motion format"),
    ],
    ids=range(13),
)
def test_what_is_not_a_motion_is_refused(source, message):
    with pytest.raises(ValueError, match=message):
        load(source)


def test_a_search_lists_motions_and_not_their_companions(written, tmp_path):
    motions = [written(name, '{"Frames": [ [') for name in ("a [1].bvh", "b/01_01.amc.gz", "b/c.TXT", "meander.npy")]
    for name in ("b/01.asf", "a.bin", "Mean.npy", "t2m_std.npy", "results.txt", "args.json", "._a.bvh", ".git/a.bvh"):
        written(name, "a person walks")
    assert find_motions(tmp_path) == motions
    assert find_motions([tmp_path / "**/*.npy", motions[0], tmp_path / "m*"]) == [motions[3], motions[0]]
    assert find_motions([tmp_path / "Mean.npy"]) == [tmp_path / "Mean.npy"]
    with pytest.raises(ValueError, match="no such file, folder or pattern"):
        find_motions(tmp_path / "*.fbx")


def test_a_fourth_number_for_each_joint_is_its_confidence():
    scored = np.concatenate([WALK, np.random.default_rng(0).uniform(0.3, 1, (len(WALK), 22, 1))], axis=2)
    assert load({"keypoints3d": scored}).positions == pytest.approx(EXPECTED)
    scored[5, 20] = 0
    with pytest.raises(ValueError, match="left_wrist has a confidence of 0 in frame 5"):
        load(scored)
    quaternions = Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.3, (22, 3))).as_quat()
    with pytest.raises(ValueError, match="no motion that Surefoot knows"):
        load(np.tile(quaternions, (30, 1, 1)))
