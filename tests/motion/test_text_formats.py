import gzip
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from surefoot.motion import JOINT_NAMES, load
from surefoot.native._numbers import read_rows

from .bodies import MIXAMO, WHOLE_RIGS, kinematics, rig, walk, walk_parameters, z_up
from .documents import ASF_UNIT, acclaim, deepmimic

EXPECTED = z_up(walk())
BVH = rig(MIXAMO).bvh()
ASF, AMC = acclaim()
VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "padded": lambda text: text.replace(" ", "  ").replace("\n", " \n\t"),
    "upper": str.upper,
    "lower": str.lower,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "no last line end": str.rstrip,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_files_read_the_same_however_they_were_typed(written, variant):
    change = VARIANTS[variant]
    written("01.asf", change(ASF))
    for name, text in {"walk.bvh": BVH, "01_01.amc": AMC, "walk.txt": deepmimic()}.items():
        clean, changed = load(written(name, text)), load(written(name, change(text)))
        assert np.array_equal(changed.positions, clean.positions)
        assert (changed.fps, changed.loop) == (clean.fps, clean.loop)


BETWEEN_NUMBERS = r"(?<=\d) (?=-?\d)"
NUMERALS = {
    "minus signs": lambda text: re.sub(r"(?<=\d) -", "-", text),
    "commas": lambda text: re.sub(BETWEEN_NUMBERS, ",", text),
    "commas and spaces": lambda text: re.sub(BETWEEN_NUMBERS, ", ", text),
    "semicolons": lambda text: re.sub(BETWEEN_NUMBERS, ";", text),
}


@pytest.mark.parametrize("variant", NUMERALS)
def test_numbers_read_the_same_whatever_parts_them(written, variant):
    for name, text in {"walk.bvh": BVH, "01_01.amc": AMC}.items():
        written("01.asf", ASF)
        clean = load(written(name, text))
        written("01.asf", NUMERALS[variant](ASF))
        assert NUMERALS[variant](text) != text
        assert np.array_equal(load(written(name, NUMERALS[variant](text))).positions, clean.positions)


def test_a_minus_sign_starts_a_number_unless_it_is_an_exponents():
    table = np.empty((1, 4))
    read_rows(b"-180.62-2.72 1e-2-3E-1", 0, table)
    assert table[0].tolist() == [-180.62, -2.72, 0.01, -0.3]


def test_a_bvh_hierarchy_pasted_with_no_break_spaces_reads(written):
    text = BVH.replace(" ", "\xa0", BVH[: BVH.index("MOTION")].count(" "))
    assert load(written("walk.bvh", text)).positions == pytest.approx(EXPECTED, abs=1e-5)


def test_bvh_with_decimal_commas_reads(written):
    motion = load(written("walk.bvh", BVH.replace(".", ",")))
    assert (motion.fps, motion.positions) == (30, pytest.approx(EXPECTED, abs=1e-5))


@pytest.mark.parametrize("name", ["walk.bvh", "01_01.amc", "walk.gltf"])
def test_utf_16_is_named_as_the_cause(written, name):
    written("01.asf", ASF)
    with pytest.raises(ValueError, match="Save it as UTF-8"):
        load(written(name, BVH.encode("utf-16")))


def test_bvh_scale_channels_stretch_what_lies_below_their_joint(written):
    def scaled(scales):
        head, rows = BVH.replace("CHANNELS 6", "CHANNELS 9 Xscale Yscale Zscale", 1).split("0.0333333\n")
        rows = [f"{scale} {scale} {scale} {row}" for scale, row in zip(scales, rows.splitlines(), strict=True)]
        return load(written("walk.bvh", "\n".join([head + "0.0333333", *rows]))).positions

    scales, pelvis = np.linspace(1, 1.1, 24), EXPECTED[:, :1]
    assert scaled(scales) == pytest.approx(pelvis + scales[:, None, None] * (EXPECTED - pelvis), abs=1e-5)
    with pytest.raises(ValueError, match="scale channels of mixamorig:Hips reach 0"):
        scaled(0 * scales)


def test_gzip_and_capitals_in_a_name_change_nothing(written):
    assert load(written("Wälk 1.BVH.GZ", gzip.compress(BVH.encode()))).positions == pytest.approx(EXPECTED, abs=1e-5)


def test_bvh_channels_are_read_joint_by_joint_and_hips_travel_under_a_still_root(written):
    text = rig(*WHOLE_RIGS["soma"]).bvh(orders=("ZXY", "XYZ", "YZX", "ZYX", "XZY"))
    assert load(written("walk.bvh", text)).positions == pytest.approx(EXPECTED, abs=1e-5)


def test_bvh_with_braces_on_the_joints_lines_and_a_title_reads(written):
    text = "# exported on Monday\n" + BVH.replace("\n{", " {")
    assert load(written("walk.bvh", text)).positions == pytest.approx(EXPECTED, abs=1e-5)


@pytest.mark.parametrize(
    ("seconds", "fps"),
    [
        (".0083333", 120),
        ("0.008333", 120),
        ("0.033", 30),
        ("0.08", 12.5),
        ("0.03336667", 30 / 1.001),
        ("0.07", 1 / 0.07),
    ],
)
def test_the_rate_is_the_one_that_the_frame_time_was_rounded_from(written, seconds, fps):
    assert load(written("walk.bvh", rig(MIXAMO).bvh(frame_time=seconds))).fps == pytest.approx(fps)


def test_the_headers_rate_is_reported_and_can_be_overruled_without_resampling(written):
    path = written("walk.bvh", rig(MIXAMO).bvh(frame_time="0.016667"))
    assert "Rate: 60 frames a second, from the file's Frame Time. Overrule it with fps=." in load(path).notes
    assert load(path, fps=20).fps == 20
    assert np.array_equal(load(path, fps=20).positions, load(path).positions)


def with_t_pose(frame):
    vectors, travel = walk_parameters()
    return rig(MIXAMO, parameters=(np.insert(vectors, frame, 0, axis=0), np.insert(travel, frame, (0, 1, 0), axis=0)))


def test_a_calibration_frame_is_dropped_and_reported(written):
    motion = load(written("walk.bvh", with_t_pose(0).bvh()))
    assert motion.positions == pytest.approx(EXPECTED, abs=1e-5)
    assert len(motion.skeleton.rotations) == len(EXPECTED)
    assert any("T-pose" in note for note in motion.notes)


def test_other_jumps_are_kept(written):
    body = rig(MIXAMO)
    teleport = replace(body, points=body.points + (np.arange(24) == 0)[:, None, None])
    assert len(load(written("start.bvh", teleport.bvh())).positions) == 24
    assert len(load(written("middle.bvh", with_t_pose(9).bvh())).positions) == 25


@pytest.mark.parametrize("frames", range(4))
def test_up_to_three_frames_are_too_short(written, frames):
    head, rows = BVH.replace("Frames: 24", f"Frames: {frames}").split("0.0333333\n")
    written("01.asf", ASF)
    sources = [written("short.bvh", "\n".join([head + "0.03", *rows.splitlines()[:frames]])), walk()[:frames]]
    sources += [written("01_01.amc", AMC.split(f"\n{frames + 1}\n")[0]), np.zeros((frames, 72))]
    for source in [*sources, {"poses": np.zeros((frames, 72)), "trans": np.zeros((frames, 3))}]:
        with pytest.raises(ValueError, match=f"too short: the clip has {frames} frames?, and the minimum is 4"):
            load(source)


def test_frames_beyond_the_headers_count_are_read_and_reported(written):
    motion = load(written("walk.bvh", BVH.replace("Frames: 24", "Frames: 5")))
    assert len(motion.positions) == 24
    assert "The header says 5 frames; all 24 were read." in motion.notes


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Frames: 24", "Frames: 25", "25 frames, but 24 follow"),
        ("0.0333333\n0 ", "0.0333333\n", "frame 0 has 1.. numbers, but there are 1.. channels"),
        ("0.0333333\n0 ", "0.0333333\n0,5 ", "frame 0 has '0,5' where a number belongs"),
        ("0.0333333\n0 ", "0.0333333\nnan ", "frame 0 holds NaN"),
        ("Time: 0.0333333", "Time: 33.3 ms", "Frame Time is followed by 'ms'"),
        ("OFFSET 0 0.95 0", "OFFSET 0 0.9_5 0", "'0.9_5' where a number belongs"),
        ("Time: 0.0333333", "Time: 0", "Frame Time is 0 s.*fps="),
        ("OFFSET 0 0.95 0\n", "", "Hips has no OFFSET"),
        ("OFFSET 0 0.95 0\n", "OFFSET 0 0.95 0\nOFFSET 0 1 0\n", "Hips has two OFFSETs"),
        ("OFFSET 0 0.95 0", "OFFSET 0 1e308 0", "offset of mixamorig:Hips is NaN, or too large"),
        ("CHANNELS 3", "CHANNELS 4", "CHANNELS of mixamorig:Spine"),
        ("JOINT", "JIONT", "line 6 has 'JIONT"),
        ("}\nMOTION", "MOTION", "brace is not closed"),
    ],
)
def test_a_fault_in_a_bvh_file_is_named(written, old, new, message):
    with pytest.raises(ValueError, match=f"walk.bvh: .*{message}"):
        load(written("walk.bvh", BVH.replace(old, new, 1)))


@given(
    st.lists(st.tuples(st.floats(allow_nan=False), st.sampled_from(["f", ".3f", ".9f", "+g", "E", ".17g"])), min_size=1)
)
def test_numbers_are_parsed_to_the_bit_as_python_parses_them(numbers):
    words = [format(*number) for number in numbers] + [".5", "-5.", "-0.123456789012345", "0.1234567890123456789"]
    table = np.empty((1, len(words)))
    read_rows(" ".join(words).encode(), 0, table)
    assert table[0].tolist() == [float(word) for word in words]


def test_amc_angles_are_about_each_bones_own_axes(written):
    written("07.asf", ASF), written("70.asf", "not this one")
    motion = load(written("07_01.amc", AMC))
    assert motion.positions == pytest.approx(EXPECTED, abs=1e-5)
    assert motion.fps == 120
    assert any("assumed" in note for note in motion.notes)


def test_an_asf_roots_position_offsets_the_whole_motion(written):
    written("01.asf", ASF.replace("position 0 0 0", "position 10 0 -5"))
    offset = z_up(np.array([10, 0, -5]) * ASF_UNIT)
    assert load(written("01_01.amc", AMC)).positions == pytest.approx(EXPECTED + offset, abs=1e-5)


def with_channel(written, dof, value):
    written("01.asf", re.sub(r"(name ltibia.*?dof)", rf"\1 {dof}", ASF, count=1, flags=re.DOTALL))
    return load(written("01_01.amc", AMC.replace("ltibia ", f"ltibia {value} ")))


def test_an_amc_bone_slides_along_its_own_axes(written):
    hip = kinematics(*walk_parameters())[1][:, 1]
    slide = hip @ Rotation.from_euler("xyz", (10, -12, 20), degrees=True).apply((0.5 * ASF_UNIT, 0, 0))
    assert with_channel(written, "tx", 0.5).positions[:, 4] == pytest.approx(EXPECTED[:, 4] + z_up(slide), abs=1e-5)


def test_an_amc_bone_that_changes_its_length_is_refused(written):
    assert with_channel(written, "l", 0).positions == pytest.approx(EXPECTED, abs=1e-5)
    with pytest.raises(ValueError, match=r"ltibia changes its length \(dof l\)"):
        with_channel(written, "l", 1)


def test_an_amc_file_asks_for_its_skeleton(written):
    path = written("walk.amc", AMC)
    with pytest.raises(ValueError, match=r"needs its \.asf skeleton.*asf="):
        load(path)
    assert len(load(path, asf=written("elsewhere/actor.asf", ASF)).positions) == 24


@pytest.mark.parametrize(
    ("pattern", "new", "message"),
    [
        (r"\n7\n", "\n8\n", "frame 8 follows frame 6"),
        (r"\n1\n", "\n", "root moves before the first frame's number"),
        (r"ltibia .*\n", "", "frame 2 has the wrong numbers for ltibia, or the one before"),
        (r"ltibia \S+", "ltibia", "frame 1 has the wrong numbers for ltibia"),
        (r"ltibia", "tail", "'tail', which the skeleton does not move"),
        (r"ltibia \S+", "ltibia 1_0", "ltibia has '1_0' where a number belongs"),
        (r"ltibia \S+", "ltibia \u0663", "where a number belongs"),
        (r":DEGREES", ":GRADIANS", ":GRADIANS is an unknown keyword"),
        (r":DEGREES", ":DEGREES\n:RADIANS", "both :DEGREES and :RADIANS"),
        (r":DEGREES", ":SAMPLES-PER-SECOND 1_0", "'1_0' where a number belongs"),
        (r"rwrist .*\n$", "", "last frame has no rwrist"),
    ],
)
def test_a_fault_in_an_amc_file_is_named(written, pattern, new, message):
    written("01.asf", ASF)
    with pytest.raises(ValueError, match=message):
        load(written("01_01.amc", re.sub(pattern, new, AMC, count=1)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("length 0.45", "length 0.45\nlength 1", "length is given twice, as 0.45 and as 1"),
        ("length 0.45", "length 0 .45", "'0 .45'"),
        ("name ltibia", "name ltibia\ndirection 1 0 0", "direction is given twice"),
        ("name ltibia", "name lfemur", "two bones are named lfemur"),
        ("0 0 0 XYZ", "0 0 0 XZ", "order of axes is XZ"),
        ("length 0.45", "length 0.4_5", "'0.4_5' where a number belongs"),
        ("length 0.45", "lenght 0.45", "'lenght' is none of"),
        ("angle deg", "angle turns", "neither deg nor rad"),
        ("orientation 0 0 0", "orientation 0 90 0", "orientation 0 90 0"),
        ("axis XYZ", "axis XYY", "order of axes is XYY"),
    ],
)
def test_a_skeleton_that_can_be_read_two_ways_is_refused(written, old, new, message):
    written("01.asf", ASF.replace(old, new, 1))
    with pytest.raises(ValueError, match=message):
        load(written("01_01.amc", AMC))


def test_deepmimic_joints_are_where_its_character_has_them(written):
    motion = load(written("pose.txt", deepmimic()))
    at = dict(zip(JOINT_NAMES, motion.positions[0], strict=True))
    assert at["right_ankle"] - at["right_knee"] == pytest.approx([-0.40987, 0, 0])
    assert at["left_wrist"] - at["left_elbow"] == pytest.approx([0.258947, 0, 0])
    assert at["left_hip"][1] > 0  # facing +X with Z up, left is +Y
    assert (motion.fps, motion.loop) == (20, True)


def test_deepmimics_loop_is_one_of_its_two_modes(written):
    with pytest.raises(ValueError, match="Loop is 'mirror'"):
        load(written("pose.txt", deepmimic(loop="mirror")))


def test_deepmimic_frames_of_unequal_duration_are_resampled_by_time(written):
    motion = load(written("pose.txt", deepmimic((0.05, 0.2, 0.05, 0.05, 0), loop="none")))
    assert motion.positions[:, 0, 0] == pytest.approx(np.arange(8) * 0.05)
    assert not motion.loop
