import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surefoot.motion import load
from surefoot.motion.io.loading import load_each

from .bodies import REST, walk, z_up

TO_AXIS = {"y": np.eye(3), "z": z_up(np.eye(3)).T, "-y": np.diag([1, -1, -1]), "-z": z_up(np.eye(3))}


def noted(motion, text):
    return any(text in note for note in motion.notes)


def assert_lying_or_asked(positions, up):
    """`positions` has Z up, and is given with `up` up."""
    try:
        motion = load(positions @ z_up(np.eye(3)).T @ TO_AXIS[up].T)
    except ValueError as error:
        assert f"up={up!r}" in str(error)
    else:
        assert motion.positions == pytest.approx(positions)


def lying(frames=20):
    """On the back, with the pelvis over the origin, breathing."""
    pose = Rotation.from_euler("x", -90, degrees=True).apply(REST - REST[0]) + np.array([0, 0.1, 0])
    return pose + np.sin(np.arange(frames))[:, None, None] * (0, 0.003, 0)


@pytest.mark.parametrize("up", TO_AXIS)
@pytest.mark.parametrize(("unit", "scale"), [("m", 1), ("cm", 100), ("mm", 1000), ("in", 1 / 0.0254)])
def test_one_walk_in_any_unit_and_axes_is_the_same_motion(unit, scale, up):
    motion = load(walk() @ TO_AXIS[up].T * scale)
    assert motion.positions == pytest.approx(z_up(walk()))
    assert noted(motion, f"Unit: {unit}, guessed")
    assert noted(motion, f"Up axis: {up.upper()}, guessed")


def test_y_down_by_negation_is_the_same_motion_facing_another_way():
    assert load(walk() * (1, -1, 1)).positions == pytest.approx(z_up(walk()) * (-1, -1, 1))


def test_a_body_in_no_usual_unit_is_made_an_adult():
    motion = load(walk() * 7)
    assert motion.positions == pytest.approx(z_up(walk()), rel=0.02)
    assert noted(motion, "no usual unit")


def test_what_the_user_says_wins():
    motion = load(walk() * 100, fps=50, unit="mm", up="Z", floor=-0.2)
    assert motion.positions == pytest.approx(walk() / 10)
    assert (motion.fps, motion.floor, motion.floor_height) == (50, -0.2, -0.2)
    assert sum("as given" in note for note in motion.notes) == 4
    assert not noted(motion, "guessed")


@pytest.mark.parametrize("up", ["y", "z"])
@pytest.mark.parametrize("heading", [0, 90, 180, 235])
def test_someone_lying_on_the_floor_is_not_stood_up(up, heading):
    clip = lying() @ Rotation.from_euler("y", heading, degrees=True).as_matrix().T
    assert load(clip @ TO_AXIS[up].T).positions == pytest.approx(z_up(clip))


def moving_on_the_floor(kind):
    clip, time = lying(), np.linspace(0, 1, 20)[:, None, None]
    if kind == "rolls":
        turns = Rotation.from_euler("z", -3 * time[:, 0]).as_matrix()
        return (clip - clip[:, :1]) @ turns.transpose(0, 2, 1) + clip[:, :1] + time * (1, 0, 0)
    return clip + time * {"still": (0, 0, 0), "slides": (0, 0, 1.5), "slides sideways": (1, 0, 0)}[kind]


@pytest.mark.parametrize("up", ["y", "z"])
@pytest.mark.parametrize("height", [0, 0.3])
@pytest.mark.parametrize("kind", ["still", "slides", "slides sideways", "rolls"])
def test_someone_lying_stays_so_or_the_user_is_asked(kind, height, up):
    for heading in (0, 45, 90, 180, 270):
        clip = moving_on_the_floor(kind) @ Rotation.from_euler("y", heading, degrees=True).as_matrix().T
        assert_lying_or_asked(z_up(clip + np.array([0, height, 0])), up)


def test_someone_on_their_hands_is_not_turned_over():
    clip = np.tile(REST * (1, -1, -1) + (0, 1.6, 0), (8, 1, 1))
    assert load(clip).positions == pytest.approx(z_up(clip))


@pytest.mark.parametrize("shift", [(0, 0, -0.95), (0, 3, 0)], ids=["two floors", "no floor"])
def test_when_lying_cannot_be_told_from_standing_the_user_is_asked(shift):
    with pytest.raises(ValueError, match=r"ambiguous.*up='y' or up='-z'"):
        load(lying() + shift)
    assert load(lying() + shift, up="y").positions == pytest.approx(z_up(lying() + shift))


@pytest.mark.parametrize("up", ["y", "-y"])
def test_someone_standing_still_on_a_floor_that_is_not_at_zero_is_upright(up):
    clip = np.tile(REST + np.array([0, 0.7, 0]), (8, 1, 1))
    assert load(clip @ TO_AXIS[up].T).positions == pytest.approx(z_up(clip))


def test_someone_standing_still_with_z_up_is_upright():
    clip = np.tile(z_up(REST), (8, 1, 1))
    assert load(clip).positions == pytest.approx(clip)


@pytest.mark.parametrize("level", [0, 0.5, -1])
def test_the_floor_is_found_and_the_clip_is_left_where_it_was(level):
    motion = load(walk(60) + np.array([0, level, 0]))
    assert motion.floor is None
    assert motion.floor_height == pytest.approx(level, abs=0.02)
    assert motion.positions[..., 2] == pytest.approx(walk(60)[..., 1] + level)
    assert noted(motion, "estimated from the feet")


def test_root_relative_positions_have_their_floor_at_the_feet():
    motion = load(walk() - walk()[:, :1])
    assert motion.floor == pytest.approx(-0.935, abs=0.02)


@pytest.mark.parametrize("scale", [1, 7])
def test_clips_that_share_their_guesses_share_the_words(scale):
    motions = load(walk() * scale), load((walk(40) * 1.1 + (1, 0.2, 0)) * scale)
    first, second = ({note for note in one.notes if re.search("assumed|guessed", note)} for one in motions)
    assert first == second
    assert {note.split(":")[0] for note in first} == {"Joint order", "Rate", "Unit", "Up axis"}


def test_a_clip_that_ends_as_it_began_is_a_loop():
    cycle = walk()[[*range(12), *range(10, -1, -1)]]
    assert load(cycle).loop
    assert not load(walk()).loop
    assert not load(walk()[[0] * 8]).loop


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"up": "w"}, "up is 'w'"),
        ({"unit": "parsec"}, "unit is 'parsec'"),
        ({"unit": -1}, "unit is -1"),
        ({"fps": 0}, "frame rate is 0"),
        ({"fps": np.nan}, "frame rate is nan"),
        ({"floor": np.inf}, "floor is inf"),
    ],
)
def test_a_senseless_option_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        load(walk(), **options)


@pytest.mark.parametrize("floor", [0, 0.3, -0.93])
@pytest.mark.parametrize("name", ["roll", "getup_facedown", "getup_faceup"])
def test_floor_work_keeps_its_floor_or_is_asked_about(shared, name, floor):
    clip = load(shared / f"motions/mocap/deepmimic/humanoid3d_{name}.txt.gz").resample(20)
    positions = clip.positions[: 20 if name == "roll" else None] + np.array([0, 0, floor])
    ((_, read),) = load_each(positions)
    if isinstance(read, ValueError):
        assert floor
        assert "ambiguous" in str(read)
    else:
        assert read.positions == pytest.approx(positions)
