"""A robot's motion in each layout, and as users really save it."""

import pickle

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surefoot.motion import find_motions, load
from surefoot.motion.robot import load_robot, load_robot_motion, save_robot_motion
from surefoot.motion.robot.files.recording import LAYOUTS

from .robots import COLUMN, JOINT, PARTS, humanoid, robot_walk

NAMES = list(JOINT.values())
ROOT = ["x", "y", "z", "qx", "qy", "qz", "qw"]
LEGS = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
ARMS = ("waist", "shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", "wrist")
BREADTH_FIRST = [
    COLUMN[name]
    for leg, arm in zip(LEGS, ARMS, strict=True)
    for name in (f"left_{leg}", f"right_{leg}", f"left_{arm}", f"right_{arm}", arm)
    if name in COLUMN
]


def turned(yaw):
    qpos, turn = robot_walk().qpos.copy(), Rotation.from_euler("z", yaw)
    qpos[:, :3] = turn.apply(qpos[:, :3])
    qpos[:, 3:7] = np.roll((turn * Rotation.from_quat(np.roll(qpos[:, 3:7], -1, 1))).as_quat(), 1, 1)
    return robot_walk().with_qpos(qpos)


def lafan(qpos):
    return np.hstack([qpos[:, :3], qpos[:, 4:7], qpos[:, 3:4], qpos[:, 7:]])


def text_of(rows, header=(), separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in [header] * bool(header) + rows.tolist())


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (path := tmp_path / "a.CSV").write_bytes(text.encode())
        return load_robot_motion(path, humanoid(), **options)

    return read


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_read_back(layout, tmp_path):
    clip = turned(2.5)
    save_robot_motion(clip, path := tmp_path / f"a{LAYOUTS[layout].suffix}", layout)
    found = load_robot_motion(path, humanoid())
    assert (found.layout, found.fps) == (layout, 120 if layout == "bones" else 30)
    assert found.resample(30).positions == pytest.approx(clip.positions, abs=1e-5)


def test_what_is_written_is_what_other_tools_read(tmp_path):
    clip = turned(1.0)
    for layout in LAYOUTS:
        save_robot_motion(clip, tmp_path / f"{layout}{LAYOUTS[layout].suffix}", layout)
    assert np.loadtxt(tmp_path / "lafan1.csv", delimiter=",") == pytest.approx(lafan(clip.qpos), abs=1e-6)
    assert pickle.loads((tmp_path / "gmr.pkl").read_bytes())["root_rot"] == pytest.approx(lafan(clip.qpos)[:, 3:7])
    assert np.load(tmp_path / "beyondmimic.npz")["joint_pos"] == pytest.approx(clip.qpos[:, BREADTH_FIRST], abs=1e-6)
    bones = np.genfromtxt(tmp_path / "bones.csv", delimiter=",", names=True)[8]
    turn = Rotation.from_euler("xyz", [bones[f"root_rotate{axis}"] for axis in "XYZ"], degrees=True)
    assert abs(turn.as_quat() @ lafan(clip.qpos)[2, 3:7]) == pytest.approx(1)
    assert [bones["root_translateZ"], bones["j3_dof"]] == pytest.approx(clip.qpos[2, [2, 10]] * (100, 180 / np.pi))
    holosoma, model = np.load(tmp_path / "holosoma.npz"), mujoco.MjModel.from_xml_string(clip.rig.to_mjcf())
    data = mujoco.MjData(model)
    data.qpos[:] = holosoma["joint_pos"][5]
    mujoco.mj_kinematics(model, data)
    assert holosoma["body_pos_w"][5] == pytest.approx(data.xpos, abs=1e-6)
    assert abs((holosoma["body_quat_w"][5] * data.xquat).sum(axis=1)) == pytest.approx(1)


ROWS = lafan(robot_walk().qpos)
COUNTED = np.column_stack([np.arange(len(ROWS)), ROWS])
SAVED = {
    "windows": "\ufeff" + text_of(ROWS, end="\r\n") + ",,,\r\n\r\n",
    "european": text_of(ROWS, separator=";").replace(".", ","),
    "tabs": text_of(ROWS, separator="\t"),
    "spaces": "# a walk\n" + text_of(ROWS, separator="  "),
    "trailing commas": text_of(ROWS, end=",\n"),
    "pandas": text_of(COUNTED, ["", *range(30)]),
    "pandas without its index": text_of(ROWS, range(30)),
    "counted": text_of(COUNTED),
    "title": "My walk\n\n" + text_of(ROWS, [*ROOT, *(f"robot/{name.upper()}_dof" for name in NAMES)]),
    "named, in another order": text_of(ROWS[:, [*range(7), *range(29, 6, -1)]], [*ROOT, *NAMES[::-1]]),
    "named wxyz": text_of(robot_walk().qpos, ["x", "y", "z", "qw", "qx", "qy", "qz", *NAMES]),
    "numbered": text_of(ROWS, [*ROOT, *(f"dof_{index}" for index in range(23))]),
    "degrees and centimetres": text_of(ROWS * [100, 100, 100, 1, 1, 1, 1, *[180 / np.pi] * 23]),
    "breadth first": text_of(ROWS[:, [*range(7), *BREADTH_FIRST]]),
}


@pytest.mark.parametrize("kind", SAVED)
def test_a_table_as_users_save_it_is_the_same_motion(read, kind):
    found = read(SAVED[kind])
    assert found.fps == 30 and found.qpos == pytest.approx(robot_walk().qpos, abs=1e-9)


def test_a_column_of_times_gives_the_rate(read):
    assert read(text_of(COUNTED * [0.02, *[1] * 30], ["time", *ROOT, *NAMES])).fps == 50


@pytest.mark.parametrize("yaw", [0, 1, np.pi / 2, np.pi])
def test_the_quaternions_order_is_told_from_the_data(read, yaw):
    """Along x, the wrong order is as upright as the right one, but walks backwards."""
    clip = turned(yaw)
    assert read(text_of(lafan(clip.qpos))).positions == pytest.approx(clip.positions)
    other = read(text_of(clip.qpos))
    assert other.positions == pytest.approx(clip.positions) and "Quaternion: wxyz" in " ".join(other.notes)


@pytest.mark.parametrize("fault", ["slides", "hovers", "bends back"])
def test_a_broken_clip_is_still_read_in_its_layout(read, fault):
    rows = ROWS.copy()
    rows[:, 0] -= (fault == "slides") * 0.5 * np.arange(len(rows)) / 30
    rows[:, 2] += (fault == "hovers") * 0.4
    rows[:, [COLUMN["left_knee"], COLUMN["right_knee"]]] *= -1 if fault == "bends back" else 1
    assert lafan(read(text_of(rows)).qpos) == pytest.approx(rows)


def test_where_the_data_settle_nothing_it_asks(read):
    tumbling = ROWS.copy()
    tumbling[:, 2], tumbling[:, 3:7] = 3, (0.5, 0.5, 0.5, 0.5)
    with pytest.raises(ValueError, match="quaternion="):
        read(text_of(tumbling))
    assert read(text_of(tumbling), quaternion="wxyz").qpos == pytest.approx(tumbling)
    order = np.arange(23)
    order[[3, 5, 0, 11, 9, 4]] = 5, 3, 11, 0, 4, 9  # knees and a hip, in the places of ankles
    shuffled = text_of(ROWS[:, [*range(7), *(7 + order)]])
    with pytest.raises(ValueError, match="joints="):
        read(shuffled)
    assert "does not stand well" in " ".join(read(text_of(ROWS[:, [*range(7), *np.roll(range(7, 30), 2)]])).notes)
    assert read(shuffled, joints=[NAMES[index] for index in order]).qpos == pytest.approx(robot_walk().qpos)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "empty"),
        ("a,b,c\nd,e,f\n", "no table of numbers"),
        (text_of(ROWS[:, :-2]), "28 columns, but this robot's motion takes 30"),
        (text_of(ROWS[:3]), "too short"),
        (text_of(ROWS)[:-200], f"line {len(ROWS)} has"),
        (text_of(np.where(np.arange(len(ROWS))[:, None] == 4, np.nan, ROWS)), "line 5 has 'nan'"),
        (text_of(ROWS * [1, 1, 1, 0, 0, 0, 0, *[1] * 23]), "quaternion has a length of 0"),
        (text_of(ROWS, [*ROOT, *PARTS]), "lacks the robot's j0"),
        (text_of(ROWS, [*ROOT, "j1", *NAMES[1:]]), "two columns for the joint j1"),
    ],
    ids=range(9),
)
def test_a_bad_table_says_what_is_wrong(read, text, said):
    with pytest.raises(ValueError, match=said):
        read(text)


def test_without_its_robot_a_file_asks_for_it_and_a_search_finds_only_motions(tmp_path):
    for name in ("a.csv", "b.npz", "c.pkl"):
        save_robot_motion(robot_walk(), tmp_path / name)
        with pytest.raises(ValueError, match="--rig"):
            load(tmp_path / name)
    (tmp_path / "log.csv").write_text(text_of(ROWS, ["samples", *NAMES]))
    assert [file.name for file in find_motions(tmp_path, robots=True)] == ["a.csv", "b.npz", "c.pkl"]
    assert [file.name for file in find_motions(tmp_path)] == ["b.npz", "c.pkl"]


def test_the_public_samples(shared):
    robot, folder = load_robot(shared / "robots/menagerie_unitree_g1/scene_mjx.xml"), shared / "robots/motions"
    box, stored = load_robot_motion(folder / "holosoma_g1_box.npz", robot), np.load(folder / "holosoma_g1_box.npz")
    knee = stored["body_pos_w"][:, stored["body_names"].tolist().index("left_knee_link")]
    assert box.fps == 50 and box.positions[:, robot.rig.body_names.index("left_knee_link")] == pytest.approx(
        knee, abs=1e-3
    )
    dance = load_robot_motion(folder / "lafan1_g1_dance.csv", robot)
    assert dance.qpos.shape == (3945, 36) and dance.qpos[0, 3] == pytest.approx(0.997195, abs=1e-5)
