"""A changed clip goes back into its own file, or into another layout, and reads as it was put."""

import gzip
import json
import pickle

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from surefoot.metrics.jobs.array_files import save_content
from surefoot.motion import Motion, load, load_all
from surefoot.motion.body.joints import length
from surefoot.motion.export import humanml3d
from surefoot.motion.io.formats.joint_arrays import LAYOUTS
from surefoot.motion.rewriting import layouts
from surefoot.motion.rewriting.posing import posed
from surefoot.motion.rewriting.source import SourceFile, UnwritableError

from .bodies import kinematics, z_up
from .test_producers import BODY, GVHMR, MOVED, PELVIS, SPLIT, VECTORS, Z_UP_ROOT, padded, rows_6d
from .test_smpl import MATRICES, POSES

REST = load({"poses": np.zeros((4, 72))}, up="z").positions[0]
POINTS = kinematics(VECTORS, PELVIS, REST)[0]
WALK = Motion.from_positions(z_up(POINTS), 20)
FEATURES = humanml3d.encode(POINTS)
HANDS = np.concatenate([POINTS, POINTS[:, 20:] + 0.4 * (POINTS[:, 20:] - POINTS[:, 18:20])], axis=1)
SLOTS = np.concatenate([rows_6d(24), np.pad(PELVIS, ((0, 0), (0, 3)))[:, None]], axis=1).transpose(1, 2, 0)
KIT = np.zeros((24, 21, 3))
KIT[:, list(LAYOUTS[21].joints.values())] = (
    1000 * POINTS[:, [list(LAYOUTS[22].joints).index(n) for n in LAYOUTS[21].joints]]
)
KIT[:, [14, 19]] = (KIT[:, [13, 18]] + KIT[:, [15, 20]]) / 2
SOURCES = {
    "joints.npy": POINTS.astype(np.float32),
    "flat cm.npy": 100 * POINTS.reshape(24, 66),
    "mirrored.npy": POINTS * (-1, 1, 1),
    "hands.pt": torch.tensor(HANDS[None]),
    "kit.npy": KIT,
    "features.npy": FEATURES.astype(np.float32),
    "kit features.npy": humanml3d.encode(KIT, humanml3d.KIT),
    "frames last.npy": FEATURES.T[None, :, None],
    "mdm.npy": {
        "motion": np.stack([POINTS] * 2).transpose(0, 2, 3, 1),
        "lengths": np.array([24, 20]),
        "text": ["a", "b"],
    },
    "relative.pkl": {"joints": POINTS - POINTS[:, :1], "trans": POINTS[:, 0]},
    "listed.pkl": [POINTS, POINTS[:20]],
    "amass.npz": {"poses": POSES[:, :156], "trans": PELVIS, "betas": np.arange(16.0), "gender": "male", "fps": 60},
    "both.npz": SPLIT | {"poses": padded(165), "surface_model_type": "smplx"},
    "gvhmr.pt": {"smpl_params_global": {key: torch.tensor(own).float() for key, own in GVHMR.items()}},
    "matrices.pkl": {"global_orient": MATRICES[:, :1], "body_pose": MATRICES[:, 1:], "transl": PELVIS},
    "rows.npz": {"pose": rows_6d(24), "trans": PELVIS},
    "interleaved.npz": {"pose": MATRICES[..., :2].reshape(24, 24, 6), "trans": PELVIS},
    "columns.npz": {"pose": MATRICES[..., :2].swapaxes(2, 3).reshape(24, 24, 6), "trans": PELVIS},
    "zero root.npz": {"global_orient": BODY[:, :3], "poses": padded(72) * (np.arange(72) > 2), "trans": PELVIS},
    "aist.pkl": {"smpl_poses": padded(72), "smpl_trans": PELVIS * 93, "smpl_scaling": np.array([93.0])},
    "batch.npz": {key: np.stack([own, own]) for key, own in SPLIT.items()},
    "motion-x.npy": np.hstack([padded(309), MOVED, np.ones((24, 10))]),
    "slots.npy": SLOTS[None],
    "thetas.npy": {"thetas": SLOTS[:24], "root_translation": SLOTS[24, :3]},
    "skipping.pkl": {
        "pose": padded(72)[:20],
        "trans": PELVIS[:20],
        "frame_ids": np.arange(20) + 50 * (np.arange(20) > 9),
    },
    "lists.json": {"poses": padded(72).tolist(), "trans": PELVIS.tolist(), "fps": 25},
    "easymocap.json": [
        [{"id": 0, "poses": [[0] * 3 + pose[3:].tolist()], "Rh": [turn.tolist()], "Th": [at.tolist()]}]
        for pose, turn, at in zip(padded(78), Z_UP_ROOT, z_up(PELVIS), strict=True)
    ],
}


def save(path, value):
    if path.suffix == ".npz":
        np.savez(path, **value)
    elif path.suffix == ".npy":
        np.save(path, value)
    elif path.suffix == ".pt":
        torch.save(value, path)
    else:
        path.write_bytes(json.dumps(value).encode() if path.suffix == ".json" else pickle.dumps(value))
    return path


def opened(path):
    """As its producer would open it."""
    if path.suffix in (".npy", ".npz"):
        value = np.load(path, allow_pickle=True)
        return dict(value) if path.suffix == ".npz" else value if value.ndim else value.item()
    if path.suffix == ".pt":
        return torch.load(path)
    return (json.loads if path.suffix == ".json" else pickle.loads)(path.read_bytes())


def form(value):
    if isinstance(value, dict):
        return {key: form(item) for key, item in value.items()}
    if isinstance(value, list):
        return [form(item) for item in value]
    return (type(value), value.shape, value.dtype) if hasattr(value, "shape") else isinstance(value, str) and value


def changed(motion):
    """Every bone keeps its length: the body turns and drifts, from the same start, and its left forearm swings up."""
    positions, share = motion.positions.copy(), np.linspace(0, 1, len(motion.positions))[:, None]
    bend = Rotation.from_rotvec(share * (0.3, 0.2, 0))
    positions[:, 20] = positions[:, 18] + bend.apply(positions[:, 20] - positions[:, 18])
    turns = Rotation.from_rotvec(share * (0, 0, 0.3)).as_matrix()
    positions = (positions - positions[:, :1]) @ turns.swapaxes(1, 2) + positions[:, :1]
    return posed(motion, positions + share[:, None] * (0.1, -0.05, 0)), positions + share[:, None] * (0.1, -0.05, 0)


def rewritten(path, out, **options):
    source, wanted = SourceFile(path, options), []
    for index, motion in enumerate(load_all(path, **options)):
        clip, positions = changed(motion)
        source.put(index, clip)
        wanted.append(positions)
    save_content(source.content(), out)
    return wanted


@pytest.mark.parametrize("name", SOURCES)
def test_a_file_keeps_its_keys_shapes_and_types_and_holds_the_new_motion(tmp_path, name):
    path, out = save(tmp_path / name, SOURCES[name]), tmp_path / f"new {name}"
    wanted = rewritten(path, out)
    assert form(opened(out)) == form(opened(path))
    for motion, positions in zip(load_all(out), wanted, strict=True):
        assert length(motion.positions - positions).max() < 1e-3  # the change is 10 cm and more


def test_hands_face_and_betas_keep_their_very_numbers(tmp_path):
    rewritten(save(tmp_path / "a.npz", given := SOURCES["amass.npz"]), tmp_path / "b.npz")
    new = opened(tmp_path / "b.npz")
    assert np.array_equal(new["poses"][:, 60:], given["poses"][:, 60:]) and np.array_equal(new["betas"], given["betas"])
    assert not np.allclose(new["poses"][:, :60], given["poses"][:, :60])


def test_points_and_rotations_beside_the_22_joints_follow_them(tmp_path):
    rewritten(
        save(tmp_path / "a.npz", {"joints": HANDS, "global_rot_mats": np.tile(np.eye(3), (24, 24, 1, 1))}),
        tmp_path / "b.npz",
    )
    points, turns = opened(tmp_path / "b.npz").values()
    assert points[:, 22:] == pytest.approx(points[:, 20:22] + 0.4 * (points[:, 20:22] - points[:, 18:20]))
    forearms = [own[:, 20] - own[:, 18] for own in (HANDS, points)]
    assert np.einsum("fij,fj->fi", turns[:, 18], forearms[0]) == pytest.approx(forearms[1])


def test_a_dict_that_holds_the_clip_twice_has_both_changed(tmp_path):
    root = np.hstack([Z_UP_ROOT, BODY[:, 3:]])
    given = {"full_pose": z_up(HANDS), "smpl_poses": padded(72, root), "smpl_trans": z_up(PELVIS), "beats": PELVIS}
    (wanted,) = rewritten(path := save(tmp_path / "a.pkl", given), tmp_path / "b.pkl")
    new = opened(tmp_path / "b.pkl")
    assert new.pop("full_pose")[:, :22] == pytest.approx(wanted)
    assert length(load({key: new[key] for key in ("smpl_poses", "smpl_trans")}).positions - wanted).max() < 1e-3
    (source := SourceFile(path, {})).put(0, changed(load(path))[0])
    assert source.stale_keys() == ["beats"]


def test_normalised_features_stay_normalised(tmp_path):
    options = {"mean": FEATURES.mean(axis=0), "std": FEATURES.std(axis=0) + 0.01}
    path = save(tmp_path / "a.npy", (FEATURES - options["mean"]) / options["std"])
    (wanted,) = rewritten(path, tmp_path / "b.npy", **options)
    assert load(np.load(tmp_path / "b.npy") * options["std"] + options["mean"]).positions == pytest.approx(wanted)


@pytest.mark.parametrize("value", [{"poses": padded(72)}, np.hstack([POINTS.reshape(24, 66), np.ones((24, 196))])])
def test_a_layout_that_cannot_hold_the_change_is_refused(tmp_path, value):
    with pytest.raises(UnwritableError, match="GLB"):
        SourceFile(save(tmp_path / "a.pkl", value), {})


def test_the_features_are_the_data_sets_own(shared):
    points, features = (np.load(shared / f"motions/formats/humanml3d/012314_{name}.npy") for name in ("joints", "vecs"))
    # The heading is smoothed over 80 frames either way, and the data set's saw one frame that its files leave out.
    assert humanml3d.encode(points.astype(float))[:80] == pytest.approx(features[:80], abs=2e-5)


def test_every_public_bvh_keeps_its_hierarchy_its_frames_and_its_fingers(shared, tmp_path):
    for path in sorted((shared / "motions/formats/bvh").glob("*.bvh")):
        if path.stem in ("not_humanoid_arm", "single_frame_rest"):
            continue
        (wanted,) = rewritten(path, tmp_path / "b.bvh.gz")
        before, after = (
            data.upper().split(b"FRAME TIME")
            for data in (path.read_bytes(), gzip.decompress((tmp_path / "b.bvh.gz").read_bytes()))
        )
        assert (after[0], len(after[1].split())) == (before[0], len(before[1].split()))
        old, new = load(path), load(tmp_path / "b.bvh.gz")
        assert length(new.positions - wanted).mean() < 1e-3, path
        others = [at for at, name in enumerate(old.skeleton.names) if name not in old.source_joints.values()]
        fingers = [at for at in others if any(word in old.skeleton.names[at].lower() for word in ("thumb", "index"))]
        assert np.abs((old.skeleton.rotations * new.skeleton.rotations).sum(axis=-1))[:, fingers] == pytest.approx(1)


@pytest.mark.parametrize("motion", [WALK, load(SOURCES["amass.npz"])], ids=["positions", "parameters"])
def test_smpl_and_joints_read_back_in_place(motion):
    for value in (layouts.as_smpl(motion), layouts.as_joints(motion)):
        assert length(load(value).positions - motion.positions).max() < 1e-3


def test_parameters_keep_their_rotations_as_smpl():
    motion = load({"poses": padded(72, np.hstack([Z_UP_ROOT, BODY[:, 3:]])), "trans": z_up(PELVIS)})
    assert layouts.as_smpl(motion)["poses"][:, :66] == pytest.approx(np.hstack([Z_UP_ROOT, BODY[:, 3:]]), abs=1e-6)


def test_rotations_made_from_positions_are_smpls():
    """Twist cannot be seen, so the test is whether another skeleton with SMPL's rest pose strikes the same poses."""
    made = layouts.as_smpl(WALK)
    del made["rest_joints"]
    assert length(load(made).positions - WALK.positions).mean() < 0.03  # the rest poses differ by a few degrees


def test_features_start_at_the_origin_facing_z_on_the_floor():
    turned = WALK.with_positions(
        Rotation.from_euler("z", 2).apply(WALK.positions.reshape(-1, 3)).reshape(24, 22, 3) + 3
    )
    points = load(layouts.as_humanml3d(turned)).positions
    assert length(np.diff(points, axis=1)) == pytest.approx(length(np.diff(WALK.positions, axis=1)), abs=1e-5)
    left = points[0, 1] - points[0, 2] + points[0, 16] - points[0, 17]
    assert (*points[0, 0, :2], left[1], points[..., 2].min()) == pytest.approx((0, 0, 0, 0), abs=0.03) and left[0] > 0


def test_on_a_body_model_the_clip_has_its_bones_and_planted_feet(tmp_path):
    np.savez(model := tmp_path / "model.npz", offsets=1.1 * load({"poses": np.zeros((4, 72))}, up="z").skeleton.offsets)
    motion = layouts.on_body_model(WALK, model)
    assert np.diff(motion.positions[:, 7:9], axis=0) == pytest.approx(
        1.1 * np.diff(WALK.positions[:, 7:9], axis=0), abs=0.01
    )
    assert length(load(layouts.as_smpl(motion, model), body_model=model).positions - motion.positions).mean() < 1e-3
