import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.motion import JOINT_NAMES, PARENTS, load

from .bodies import COINCIDENT, FLAT_RIGIFY, LIMBS, MIXAMO, SPARSE, WHOLE_RIGS, rig, walk, walk_parameters, z_up

EXPECTED = z_up(walk())


def nameless(index, _):
    return f"Bone{index}"


def bone_lengths(positions):
    return np.linalg.norm(positions[:, 1:] - positions[:, PARENTS[1:]], axis=-1)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("kind", WHOLE_RIGS)
def test_all_22_joints_are_found_on_a_rig_that_has_them(written, kind, named):
    body = rig(*WHOLE_RIGS[kind])
    motion = load(written("walk.bvh", (body if named else body.renamed(nameless)).bvh()))
    errors = np.abs(motion.positions - EXPECTED).max(axis=(0, 2))
    assert [name for name, error in zip(JOINT_NAMES, errors, strict=True) if error > 1e-5] == []


def test_limbs_that_are_not_parented_to_the_spine_are_found(written):
    positions = load(written("flat.bvh", rig(*FLAT_RIGIFY).bvh())).positions
    others = [joint for joint, name in enumerate(JOINT_NAMES) if "collar" not in name]
    assert positions[:, others] == pytest.approx(EXPECTED[:, others], abs=1e-5)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("chains", [COINCIDENT, SPARSE], ids=["coincident", "sparse"])
def test_missing_joints_ride_on_the_bones_that_are_there(written, chains, named):
    vectors, travel = walk_parameters()
    absent = ("spine3", "collar") if chains is COINCIDENT else ("spine2", "spine3", "collar")
    vectors[:, [name.endswith(absent) for name in JOINT_NAMES]] = 0
    body = rig(chains, parameters=(vectors, travel))
    motion = load(written("walk.bvh", (body if named else body.renamed(nameless)).bvh()))
    whole = load(written("whole.bvh", rig(MIXAMO, parameters=(vectors, travel)).bvh())).positions
    lengths = bone_lengths(motion.positions)
    assert lengths.min() > 0.03
    assert np.ptp(lengths, axis=0).max() < 1e-5
    assert motion.positions[:, LIMBS] == pytest.approx(whole[:, LIMBS], abs=1e-5)
    assert np.linalg.norm(motion.positions - whole, axis=-1)[:, [10, 11, 15]].max() < 0.04  # toes and head
    assert np.linalg.norm(motion.positions - whole, axis=-1).max() < 0.11
    assert any("left_collar" in note for note in motion.notes)


@given(
    kind=st.sampled_from(sorted(WHOLE_RIGS)),
    prefix=st.sampled_from(["", "Take1:", "ns:rig|", "Character1_", None]),
    case=st.sampled_from([str, str.upper, str.lower]),
    scale=st.sampled_from([1, 100, 1000, 1 / 0.0254]),
    up=st.sampled_from(["y", "z", "-y"]),
)
def test_renaming_rescaling_and_turning_a_skeleton_changes_nothing(tmp_path_factory, kind, prefix, case, scale, up):
    axes = {"y": np.eye(3), "z": [[1, 0, 0], [0, 0, -1], [0, 1, 0]], "-y": np.diag([1, -1, -1])}[up]
    body = rig(*WHOLE_RIGS[kind]).transformed(axes, scale)
    body = body.renamed(nameless if prefix is None else lambda _, name: case(prefix + name))
    path = tmp_path_factory.mktemp("renamed") / "walk.bvh"
    path.write_text(body.bvh())
    assert np.abs(load(path).positions - EXPECTED).max() < 1e-5


@pytest.mark.parametrize("chains", [MIXAMO, SPARSE], ids=["toes", "no toes"])
def test_a_left_handed_file_is_mirrored_back(written, chains):
    motion = load(written("unity.bvh", rig(chains).transformed(np.diag([-1, 1, 1])).bvh()))
    assert motion.positions == pytest.approx(load(written("right.bvh", rig(chains).bvh())).positions, abs=1e-5)
    assert any("left-handed" in note for note in motion.notes)


def test_knees_that_bend_the_wrong_way_are_not_mended_by_a_mirror(written):
    vectors, travel = walk_parameters()
    vectors[:, [4, 5]] *= -1
    motion = load(written("bad.bvh", rig(MIXAMO, parameters=(vectors, travel)).bvh()))
    assert not any("left-handed" in note for note in motion.notes)


def test_joints_can_be_named(written):
    path = written("walk.bvh", rig(MIXAMO).bvh())
    motion = load(path, joints={"left_wrist": "mixamorig:lefthandmiddle1", "head": "mixamorig:HeadTop_End"})
    assert motion.source_joints["left_wrist"] == "mixamorig:LeftHandMiddle1"
    assert np.linalg.norm(motion.positions - EXPECTED, axis=-1)[0, [20, 15, 21]] == pytest.approx(
        [0.09, 0.2, 0], abs=1e-5
    )
    with pytest.raises(ValueError, match=r"'Paw' for left_wrist.*mixamorig:Hips"):
        load(path, joints={"left_wrist": "Paw"})
    with pytest.raises(ValueError, match="'tail', which is none of pelvis"):
        load(path, joints={"tail": "mixamorig:Hips"})


@pytest.mark.parametrize(
    ("chains", "missing"),
    [
        ("- Shoulder=left_shoulder Elbow=left_elbow Wrist=left_wrist", "left_hip, left_knee.*right_wrist"),
        ("\n".join(line for line in SPARSE.splitlines() if "Arm" not in line), "humanoid: left_shoulder.*right_wrist"),
        (
            """- a=pelvis b=pelvis+0,0,50 c=pelvis+0,0,100 d=pelvis+0,20,130
            a e*=hip f*=knee g*=ankle
            c h*=hip+0,0,100 i*=knee+0,0,100 j*=ankle+0,0,100""",
            "left_shoulder",
        ),
    ],
    ids=["an arm", "legs alone", "a quadruped"],
)
def test_what_is_not_a_humanoid_is_refused_with_the_joints_not_found(written, chains, missing):
    with pytest.raises(ValueError, match=f"{missing}.* not found.*joints="):
        load(written("thing.bvh", rig(chains).bvh()))
