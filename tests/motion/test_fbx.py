import sys

import numpy as np
import pytest

from surefoot.motion import load, load_all

from .bodies import MIXAMO, rig, walk, z_up
from .documents import Fbx, two_people

TEXT = Fbx(rig(MIXAMO)).walk().text()


def test_a_take_is_read_from_its_first_key_to_its_last_in_the_files_own_units(written):
    motion = load(written("walk.fbx", TEXT))
    assert motion.positions == pytest.approx(z_up(walk()), abs=1e-5)
    assert (motion.fps, motion.name) == (30, "Walk")
    assert {"Unit: cm, as the format states.", "Up axis: Z, as the format states."} <= set(motion.notes)


@pytest.mark.parametrize("content", [TEXT[: len(TEXT) // 2], "", "Kaydara FBX Binary  \0\x1a\0" + "\xff" * 99], ids=len)
def test_a_broken_file_is_refused(written, content):
    with pytest.raises(ValueError, match="FBX file"):
        load(written("walk.fbx", content))


def test_without_the_extra_the_line_that_installs_it_is_given(written, monkeypatch):
    monkeypatch.setitem(sys.modules, "ufbx", None)
    with pytest.raises(ImportError, match=r"pip install .*fbx"):
        load(written("walk.fbx", TEXT))


def pelvis_x(written, fbx):
    return load(written("slide.fbx", fbx.text())).positions[:, 0, 0]


@pytest.mark.parametrize("start", [0, 0.51])  # on the scene's frames, and between them
def test_two_eased_keys_give_their_cubic_at_every_frame(written, start):
    fbx = Fbx(rig(MIXAMO)).animate(0, "Translation", [start, start + 4], [[0, 0, 95], [300, 0, 95]], Fbx.EASED)
    x, time = pelvis_x(written, fbx), np.linspace(0, 1, 121)
    assert x == pytest.approx(3 * time**2 * (3 - 2 * time), abs=1e-6)  # tangents are stored as float32
    assert np.diff(x, 3) * 30**3 == pytest.approx(-12 * 3 / 4**3, abs=1e-3)


def test_two_keys_of_rotation_keep_their_whole_turns(written):
    fbx = Fbx(rig(MIXAMO), stop=60).animate(0, "Rotation", [0, 60], [[0, 0, 0], [0, 0, 7200]])
    positions = load(written("spin.fbx", fbx.text())).positions
    left = positions[:, 1] - positions[:, 2]
    assert np.degrees(np.unwrap(np.arctan2(left[:, 1], left[:, 0]))) == pytest.approx(np.arange(1801) * 4, abs=1e-6)


def test_a_step_falls_on_its_own_frame(written):
    frames = np.arange(7, 70, 3)
    fbx = Fbx(rig(MIXAMO)).animate(0, "Translation", frames / 30, np.outer(frames, (1, 0, 0)), Fbx.STEP)
    assert pelvis_x(written, fbx) == pytest.approx(frames.repeat(3)[:-2] / 100)


def test_a_curve_that_cycles_goes_on_to_the_end_of_its_take(written):
    cycle = "Post-Extrapolation: {\nType: A\nRepetition: -1\n}\n"  # each time from where it ended
    fbx = Fbx(rig(MIXAMO), stop=3).animate(0, "Translation", [0, 1], [[0, 0, 95], [100, 0, 95]], more=cycle)
    assert pelvis_x(written, fbx) == pytest.approx(np.arange(91) / 30)


def test_keys_closer_than_the_scenes_frames_are_all_kept(written):
    motion = load(written("walk.fbx", Fbx(rig(MIXAMO)).walk(fps=120).text()))
    assert motion.positions == pytest.approx(z_up(walk()), abs=1e-5)
    assert any("120 frames a second, from the spacing of its keys" in note for note in motion.notes)


def test_a_layer_adds_to_the_base_and_a_muted_one_is_refused(written):
    def layered(**properties):
        fbx = Fbx(rig(MIXAMO)).walk()
        fbx.layer = fbx.add_layer("Aside", Weight=50, **properties)
        return fbx.animate(0, "Translation", [2], [[100, 0, 0]])

    assert pelvis_x(written, layered()) == pytest.approx(walk()[:, 0, 0] + 0.5, abs=1e-5)
    with pytest.raises(ValueError, match="muted layer Aside"):
        pelvis_x(written, layered(Mute=1))


def test_a_constraint_on_the_body_must_be_baked(written):
    def constrained(name, baked):
        body = rig(MIXAMO)
        joint = body.names.index(f"mixamorig:{name}")
        fbx = Fbx(body).walk(joints=[other for other in range(len(body.names)) if baked or other != joint])
        constraint = fbx.add("Constraint", "Constraint::Reach", "Aim", body='Type: "Aim"\n')
        fbx.link(fbx.models[joint], constraint, "Constrained Object")
        return load(written("walk.fbx", fbx.text())).positions

    assert constrained("LeftArm", baked=True) == pytest.approx(z_up(walk()), abs=1e-5)
    assert constrained("HeadTop_End", baked=False) == pytest.approx(z_up(walk()), abs=1e-5)
    with pytest.raises(ValueError, match="LeftArm follows the constraint Reach"):
        constrained("LeftArm", baked=False)


def test_each_character_has_its_own_clip(written):
    ann, bob = load_all(written("pair.fbx", Fbx(two_people(rig(MIXAMO))).walk().text()))
    assert (ann.name, bob.name) == ("Walk/Ann", "Walk/Bob")
    assert ann.positions == pytest.approx(z_up(walk()), abs=1e-5)
    assert bob.positions == pytest.approx(z_up(walk() + np.array([2, 0, 0])), abs=1e-5)


def test_a_take_past_the_limit_is_refused(written):
    fbx = Fbx(rig(MIXAMO), stop=10**6).animate(0, "Translation", [0, 10**6], [[0, 0, 95], [1, 0, 95]])
    with pytest.raises(ValueError, match=r"30,000,001 frames.*limit"):
        pelvis_x(written, fbx)


@pytest.mark.parametrize(
    "text", ["\ufeff" + TEXT.replace("\n", "\r\n\r\n"), TEXT.replace("\n", "\r")], ids=["crlf", "cr"]
)
def test_an_ascii_file_reads_the_same_however_it_was_saved(written, text):
    assert load(written("walk.fbx", text)).positions == pytest.approx(z_up(walk()), abs=1e-5)
