"""Files as data sets, generators and video estimators save them. Each test writes one walk in its producer's way."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surefoot.motion import find_motions, load, load_all

from .bodies import kinematics, walk_parameters, z_up

VECTORS, PELVIS = walk_parameters()
BODY = VECTORS.reshape(24, 66)
SMPL_X_PELVIS = np.array([0.003, -0.351, 0.012])
UPRIGHT = Rotation.from_euler("x", 90, degrees=True)
Z_UP_ROOT = (UPRIGHT * Rotation.from_rotvec(BODY[:, :3])).as_rotvec()


def padded(width, body=BODY):
    return np.pad(body, ((0, 0), (0, width - 66)))


def rows_6d(joints, vectors=VECTORS):
    matrices = Rotation.from_rotvec(np.pad(vectors, ((0, 0), (0, joints - 22), (0, 0))).reshape(-1, 3)).as_matrix()
    return matrices[:, :2].reshape(len(vectors), joints, 6)


def noted(motion, text):
    return any(text in note for note in motion.notes)


@pytest.fixture(scope="module")
def rest():
    return load({"poses": np.zeros((4, 72))}, up="z").positions[0]


@pytest.fixture(scope="module")
def expected(rest):
    """By a second implementation of the kinematics, on the reader's proportions."""
    return z_up(kinematics(VECTORS, PELVIS, rest)[0])


def test_easymocap_turns_the_body_about_the_models_origin():
    fields = {"poses": np.zeros((8, 72)), "Rh": np.tile([np.pi / 2, 0, 0], (8, 1)), "Th": np.tile([0, 0, 1.17], (8, 1))}
    motion = load(fields)
    assert noted(motion, "Up axis: Z")
    assert motion.positions[0, 0] == pytest.approx((-0.002, -0.028, 0.947), abs=1e-6)  # R x rest + Th


@pytest.mark.parametrize("width", [72, 78, 87])
def test_easymocaps_frames_give_each_person_a_clip(written, rest, expected, width):
    origin = z_up(PELVIS) - Rotation.from_rotvec(Z_UP_ROOT).apply(SMPL_X_PELVIS if width == 87 else rest[0])
    poses = padded(width) * (np.arange(width) > 2)
    people = [
        {"poses": [pose.tolist()], "Rh": [turn.tolist()], "Th": [at.tolist()], "shapes": [[0] * 10]}
        for pose, turn, at in zip(poses, Z_UP_ROOT, origin, strict=True)
    ]
    frames = [[person | {"id": 3}] + [person | {"id": 5}] * (frame >= 10) for frame, person in enumerate(people)]
    first, second = load_all(written("smpl.json", json.dumps(frames)))
    assert (first.name, first.positions) == ("3", pytest.approx(expected))
    assert (second.name, second.positions) == ("5", pytest.approx(expected[10:]))


MOVED = PELVIS - SMPL_X_PELVIS
SPLIT = {"root_orient": BODY[:, :3], "pose_body": BODY[:, 3:], "trans": MOVED}
GVHMR = {"global_orient": BODY[:, :3], "body_pose": BODY[:, 3:], "transl": MOVED}


@pytest.mark.parametrize(
    "source",
    [
        {"poses": padded(165), "trans": MOVED},
        {"poses": padded(165), "trans": MOVED, "expressions": np.zeros((24, 100)), "mocap_frame_rate": 30},
        SPLIT | {"poses": padded(165), "surface_model_type": "smplx"},
        SPLIT,
        {
            "smpl_params_incam": GVHMR | {"transl": -MOVED},
            "smpl_params_global": GVHMR,
            "K_fullimg": np.ones((24, 3, 3)),
        },
        np.hstack([padded(309), MOVED, np.zeros((24, 10))]),
        np.hstack([MOVED, rows_6d(52).reshape(24, 312)]),
        np.hstack([np.ones((24, 4)), MOVED, rows_6d(52).reshape(24, 312)]),
    ],
    ids=["SMPL-X", "BEAT", "AMASS", "by the floor", "GVHMR", "Motion-X", "FineDance", "FineDance with contacts"],
)
def test_smpl_x_has_its_own_rest_pelvis(source, expected):
    (motion,) = load_all(source)
    assert (motion.positions, motion.fps) == (pytest.approx(expected), 30)


@pytest.mark.parametrize("poses", [{"poses": 165}, {"global_orient": 3, "body_pose": 63}], ids=["SMPL-X", "GVHMR"])
def test_smpl_x_at_rest_has_its_pelvis_at_949_mm(poses):
    fields = {key: np.zeros((8, width)) for key, width in poses.items()} | {"trans": np.tile([0, 1.3, 0], (8, 1))}
    assert load(fields).positions[0, 0, 2] == pytest.approx(0.949)


def test_the_floor_shows_that_21_rotations_are_smpl_hs(rest, expected):
    motion = load(GVHMR | {"transl": PELVIS - rest[0]})
    assert motion.positions == pytest.approx(expected)
    assert noted(motion, "guessed to be that of SMPL's origin")


def test_a_translation_that_is_the_pelvis_is_not_shifted(expected):
    matrices = Rotation.from_rotvec(padded(72).reshape(-1, 3)).as_matrix().reshape(24, 24, 3, 3)
    for fields in (
        {"pose": matrices, "trans": PELVIS, "root_rot": matrices[:, 0]},
        {"smpl_poses": padded(72), "smpl_trans": PELVIS},
        {"smpl_poses": padded(72, np.hstack([Z_UP_ROOT, BODY[:, 3:]])), "smpl_trans": z_up(PELVIS)},
        {"pose_aa": padded(72), "root_trans_offset": PELVIS},
    ):
        assert load(fields).positions == pytest.approx(expected)


@pytest.mark.parametrize("frames", [24, 25, 72, 156, 165, 263])
def test_mdms_export_is_one_clip_whatever_its_length(rest, frames):
    vectors, pelvis = walk_parameters(frames)
    tensor = np.concatenate([rows_6d(24, vectors), np.pad(pelvis, ((0, 0), (0, 3)))[:, None]], axis=1).transpose(
        1, 2, 0
    )
    parts = {"thetas": tensor[:24], "root_translation": tensor[24, :3]}
    for source in (tensor, tensor[None], parts, parts | {"motion": tensor, "length": frames, "text": "walk"}):
        (motion,) = load_all(source)
        assert motion.positions == pytest.approx(z_up(kinematics(vectors, pelvis, rest)[0]))


def test_a_batch_of_25_short_clips_is_still_a_batch():
    assert [len(motion.positions) for motion in load_all(np.tile(padded(72)[:6], (25, 1, 1)))] == [6] * 25


def test_edges_full_pose_is_positions_and_smpl_xs_is_rotations(expected):
    joints = expected[:, [*range(22), 20, 21]]
    for fields in ({"full_pose": joints}, {"full_pose": joints, "smpl_poses": padded(72), "smpl_trans": joints[:, 0]}):
        motion = load(fields)
        assert (motion.positions, motion.fps) == (pytest.approx(expected), 30)
    rotations = load({"full_pose": padded(72).reshape(24, 24, 3)}).positions
    assert rotations - rotations[:, :1] == pytest.approx(expected - expected[:, :1])


@pytest.mark.parametrize("links", [(22, 3), (24, 3), (27, 3), (72,)])
@pytest.mark.parametrize("more", [{}, {"dof": np.zeros((24, 19)), "root_rot": np.ones((24, 4)), "fps": 30}])
def test_a_robots_motion_is_refused_unless_it_holds_its_person(expected, links, more):
    robot = {"pose_aa": np.zeros((24, *links)), "root_trans_offset": z_up(PELVIS)} | more
    with pytest.raises(ValueError, match="a robot's motion"):
        load({"walk": robot})
    motion = load({"walk": robot | {"smpl_joints": expected[:, [*range(22), 20, 21]]}})
    assert (motion.positions, motion.fps) == (pytest.approx(expected), 30)


def test_glamr_gives_each_person_a_clip_of_the_frames_they_exist_in(expected):
    person = {"smpl_orient_world": Z_UP_ROOT, "smpl_pose": padded(72)[:, 3:], "root_trans_world": z_up(PELVIS)}
    person |= {"smpl_orient_cam": -Z_UP_ROOT, "root_trans_world_base": PELVIS, "scale": None}
    first, second = load_all({"person_data": {0: person, 4: person | {"exist_frames": np.arange(24) >= 6}}, "gt": {}})
    assert (first.name, first.positions) == ("0", pytest.approx(expected))
    assert (second.name, second.positions) == ("4", pytest.approx(expected[6:]))


def test_4d_humans_frames_are_gathered_by_person(rest, expected):
    flip = Rotation.from_euler("x", 180, degrees=True)  # a camera's Y points down
    matrices = Rotation.from_rotvec(padded(72).reshape(-1, 3)).as_matrix().reshape(24, 24, 3, 3)
    frames = {
        f"{frame:06}.jpg": {
            "tid": [1],
            "smpl": [{"global_orient": flip.as_matrix() @ pose[:1], "body_pose": pose[1:], "betas": np.zeros(10)}],
            "camera": [flip.apply(pelvis) - rest[0]],
        }
        for frame, (pose, pelvis) in enumerate(zip(matrices, PELVIS, strict=True))
    }
    (motion,) = load_all(frames)
    assert motion.positions == pytest.approx(expected)
    assert noted(motion, "a camera's, which is assumed to be level")


def test_frames_that_a_track_skips_keep_their_time(rest, expected):
    kept = np.delete(np.arange(24), [7, 15])
    fields = {"pose": padded(72)[kept], "trans": PELVIS[kept] - rest[0]}
    motion = load(fields | {"frame_ids": kept + 100})
    assert motion.positions[kept] == pytest.approx(expected[kept])
    assert motion.positions[:, 0] == pytest.approx(expected[:, 0])  # the pelvis moves steadily
    pieces = load_all(fields | {"frame_ids": np.arange(22) + 50 * (np.arange(22) >= 9)})
    assert [len(piece.positions) for piece in pieces] == [9, 13]


@pytest.mark.parametrize(
    "source",
    [
        {"pose": padded(72), "pred_cam": PELVIS},
        {"pose_world": padded(72), "trans_world": PELVIS - PELVIS[0]},
        {"smpl_poses": padded(72), "smpl_trans": (PELVIS + 1) * 90, "smpl_scaling": [90]},
        np.concatenate([padded(72).reshape(24, 24, 3), (PELVIS - PELVIS[0])[:, None]], axis=1),
    ],
    ids=["VIBE", "WHAM", "AIST++", "MotionPercept"],
)
def test_a_format_with_no_floor_gets_one_under_its_feet(source):
    motion = load(source)
    lowest = motion.positions[..., 2].min(axis=1) - (motion.floor or 0)
    assert np.quantile(lowest, 0.15) == pytest.approx(0.015, abs=0.01)  # a toe joint's clearance
    assert load(source, floor=-2).floor == -2


def test_a_key_that_is_not_used_is_named():
    assert noted(load({"pose": padded(72), "pred_cam": PELVIS}), "not used: pred_cam")


def test_interhumans_people_share_the_files_rate(rest, expected):
    person = {"root_orient": Z_UP_ROOT, "pose_body": BODY[:, 3:], "trans": z_up(PELVIS) - rest[0]}
    for motion in load_all({"person1": person, "person2": person, "mocap_framerate": 59.94, "frames": 24}):
        assert (motion.positions, motion.fps) == (pytest.approx(expected), 59.94)


def test_parameters_read_from_json_which_a_search_finds(written, tmp_path, rest, expected):
    fields = {"fps": 25, "poses": padded(72).tolist(), "trans": (PELVIS - rest[0]).tolist()}
    path = written("walk.json", json.dumps(fields, indent=1))
    written("settings.json", '{"joints": ["a"], "frames": 60, "trans": [0, 0, 1]}')
    assert find_motions(tmp_path) == [path]
    motion = load(path)
    assert (motion.positions, motion.fps) == (pytest.approx(expected), 25)


@pytest.mark.parametrize(
    ("said", "fps"),
    [
        ({"dt": 1 / 60}, 60),
        ({"Frame_Time": np.array([0.0083333])}, 120),
        ({"timestamps": 100 + np.arange(40) / 25}, 25),
        ({"time": np.round(np.arange(40) / 60, 3).tolist()}, 60),
        ({"dt": 0.002, "fps": 50}, 50),
        ({"time": np.arange(40), "timestamp": "noon", "dt": "short"}, 30),
    ],
)
def test_a_frames_duration_or_the_frames_times_give_the_rate(said, fps):
    motion = load({"poses": np.zeros((40, 72)), "trans": np.tile([0, 1.17, 0], (40, 1))} | said)
    assert (motion.fps, len(motion.positions)) == (pytest.approx(fps, abs=0.01), 40)


def test_frames_that_timestamps_skip_do_not_speed_a_clip_up():
    times = np.delete(np.arange(40), [7, 20, 21]) / 25
    motion = load({"poses": np.zeros((37, 72)), "trans": times[:, None] * [1, 0, 0] + [0, 1.17, 0], "times": times})
    assert np.diff(motion.positions[:, 0, 0]) * motion.fps == pytest.approx(np.ones(39))
