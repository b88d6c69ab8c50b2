import pickle
import subprocess
import sys

import numpy as np
import pytest

from surefoot.motion import JOINT_NAMES, MIRROR, PARENTS, Motion, load

from .bodies import FPS, SPARSE, kinematics, rig, walk, walk_parameters, z_up

WALK = Motion.from_positions(z_up(walk()), FPS)


def bone_lengths(motion):
    return np.linalg.norm(motion.positions[:, 1:] - motion.positions[:, PARENTS[1:]], axis=-1)


def test_the_mirror_swaps_left_and_right():
    swapped = [name.replace("left", "RIGHT").replace("right", "left").lower() for name in JOINT_NAMES]
    assert [JOINT_NAMES[joint] for joint in MIRROR] == swapped
    assert np.array_equal(WALK.mirrored().mirrored().positions, WALK.positions)
    assert WALK.mirrored().positions[:, 20] == pytest.approx(WALK.positions[:, 21] * (-1, 1, 1))
    assert not any("left-handed" in note for note in load(WALK.mirrored().positions).notes)


@pytest.mark.parametrize("fps", [12.5, 20, 120])
@pytest.mark.parametrize("rotations", [True, False])
def test_resampling_keeps_the_speed_and_the_bones(written, rotations, fps):
    motion = load(written("walk.bvh", rig(SPARSE).bvh())) if rotations else WALK
    again = motion.resample(fps)
    assert again.fps == fps
    assert 0 <= motion.duration - again.duration + 1e-9 < 1 / fps
    assert again.positions[:, 0, 0] == pytest.approx(
        np.arange(len(again.positions)) / fps * 1.1 * np.sin(0.3), abs=1e-6
    )
    assert np.ptp(bone_lengths(again)[:, [3, 4, 6, 7, 9, 10, 17, 18, 19, 20]], axis=0).max() < 1e-6
    assert (again.skeleton is not None) == rotations


def test_resampling_keeps_a_thrown_bodys_acceleration():
    heights = 9 - 9.81 / 2 * (np.arange(12) / 12.5) ** 2
    thrown = Motion.from_positions(WALK.positions[0] + heights[:, None, None] * (0, 0, 1), 12.5).resample(50)
    assert np.diff(thrown.positions[4:-4, 0, 2], 2) * 50**2 == pytest.approx(-9.81, abs=0.01)  # float32's rounding


def test_resampling_turns_a_joint_at_a_steady_rate():
    poses = np.zeros((4, 72))
    poses[:, 1] = np.arange(4) * 2.5
    positions = load({"poses": poses}, fps=1).resample(5).positions
    left = positions[:, 1] - positions[:, 2]
    assert np.unwrap(np.arctan2(left[:, 1], left[:, 0])) == pytest.approx(np.arange(16) * 0.5)


def test_a_long_clip_has_no_seams():
    travel = np.outer(np.arange(9000), (0.01, 0, 0))
    positions = load({"poses": np.zeros((9000, 72)), "trans": travel}).positions
    assert np.allclose(np.diff(positions, axis=0), (0.01, 0, 0))


def test_an_excerpt_has_the_frames_between_two_times(written):
    motion = load(written("walk.bvh", rig(SPARSE).bvh()))
    part = motion.excerpt(0.1, 0.5)
    assert np.array_equal(part.positions, motion.positions[3:16])
    assert part.resample(60).positions[::2] == pytest.approx(part.positions)
    with pytest.raises(ValueError, match="not within"):
        motion.excerpt(2, 3)


def test_other_positions_keep_the_facts_and_drop_the_skeleton():
    vectors, travel = walk_parameters()
    motion = load({"poses": vectors, "trans": travel, "text": "walk"}, floor=0.1)
    other = motion.with_positions(kinematics(vectors, travel)[0])
    assert (other.prompt, other.floor, other.fps, other.skeleton) == ("walk", 0.1, 30, None)
    assert np.array_equal(pickle.loads(pickle.dumps(motion)).resample(20).positions, motion.resample(20).positions)


def test_a_motion_does_not_share_its_callers_array():
    positions = z_up(walk())
    motions = [Motion.from_positions(positions, 30), load(positions), WALK.with_positions(positions)]
    positions += 1
    assert all(np.allclose(motion.positions, WALK.positions) for motion in motions)


@pytest.mark.parametrize(
    ("positions", "fps", "message"),
    [
        (np.zeros((9, 24, 3)), 30, r"shape \(9, 24, 3\).*\(frames, 22, 3\)"),
        (WALK.positions[:3], 30, "too short"),
        (WALK.positions * np.nan, 30, "NaN"),
        (WALK.positions * 1e200, 30, "too large"),
        (WALK.positions, -1, "frame rate is -1"),
        ("walk.bvh", 30, "real numbers"),
    ],
    ids=range(6),
)
def test_positions_are_checked(positions, fps, message):
    with pytest.raises(ValueError, match=message):
        Motion.from_positions(positions, fps)


def test_importing_loads_neither_scipy_nor_torch():
    code = "import sys, surefoot.motion; sys.exit(' '.join({'scipy', 'torch'} & sys.modules.keys()) or 0)"
    subprocess.run([sys.executable, "-c", code], check=True)
