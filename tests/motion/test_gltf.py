import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation

from surefoot.motion import load, load_all, load_each

from .bodies import MIXAMO, WHOLE_RIGS, rig, walk, z_up
from .documents import Gltf

EXPECTED = z_up(walk())


def mixamo():
    return Gltf(rig(MIXAMO))


@pytest.mark.parametrize("interpolation", ["LINEAR", "STEP"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("<f4", 1e-5), ("<i2", 3e-4), ("<i1", 0.05)])  # half a step a joint
def test_keys_of_any_precision_give_the_walk(written, dtype, tolerance, interpolation):
    motion = load(written("walk.gltf", mixamo().walk(dtype=dtype, interpolation=interpolation).text()))
    assert motion.positions == pytest.approx(EXPECTED, abs=tolerance)
    assert (motion.fps, motion.name) == (30, "Walk")


def test_a_rig_with_controls_and_no_skin_reads_from_a_buffer_beside_it(written):
    gltf = Gltf(rig(*WHOLE_RIGS["unreal"])).walk()
    del gltf.document["skins"]
    written("data/my walk.bin", gltf.data)
    assert load(written("walk.gltf", gltf.text("data/my%20walk.bin"))).positions == pytest.approx(EXPECTED, abs=1e-5)


@pytest.mark.parametrize("interpolation", ["LINEAR", "STEP", "CUBICSPLINE"])
def test_sparse_keys_are_interpolated_as_the_specification_says(written, interpolation):
    gltf, times, frames = mixamo(), np.array([0.5, 1.0, 2.0]), 0.5 + np.arange(46) / 30
    places, slopes = np.array([[0, 95, 0], [30, 90, 10], [40, 99, 80]]), np.array([[5, 0, 9], [0, -8, 50], [7, 7, 7]])
    keys = np.stack([slopes, places, slopes], axis=1).reshape(-1, 3) if interpolation == "CUBICSPLINE" else places
    gltf.animate("Slide", {(0, "translation"): (times, gltf.accessor(keys), interpolation)})
    expected = {
        "LINEAR": np.transpose([np.interp(frames, times, column) for column in places.T]),
        "STEP": places[np.searchsorted(times, frames + 1e-9) - 1],
        "CUBICSPLINE": CubicHermiteSpline(times, places, slopes)(frames),
    }[interpolation]
    assert load(written("slide.gltf", gltf.text())).positions[:, 0] == pytest.approx(z_up(expected) / 100, abs=1e-6)


def test_a_turn_is_steady_and_goes_the_short_way(written):
    gltf = mixamo()
    keys = Rotation.from_euler("y", [[0], [150]], degrees=True).as_quat() * [[1], [-1]]
    gltf.animate("Turn", {(0, "rotation"): ([0, 1], gltf.accessor(keys), "LINEAR")})
    positions = load(written("turn.gltf", gltf.text())).positions
    left = positions[:, 1] - positions[:, 2]
    assert np.degrees(np.arctan2(left[:, 1], left[:, 0])) == pytest.approx(np.arange(31) * 5, abs=1e-4)


def test_a_sparse_accessor_overrides_its_rows(written):
    gltf = mixamo()
    rows, values = gltf.accessor([2 / 127], "<i1"), gltf.accessor([[0, 120, 0]])
    sparse = {"count": 1, "indices": {"bufferView": rows, "componentType": 5121}, "values": {"bufferView": values}}
    keys = gltf.accessor([[0, 95, 0]] * 4, sparse=sparse)
    gltf.animate("Hop", {(0, "translation"): (np.arange(4) / 24, keys, "LINEAR")})
    motion = load(written("hop.gltf", gltf.text()))
    assert (motion.fps, motion.positions[:, 0, 2]) == (24, pytest.approx([0.95, 0.95, 1.2, 0.95], abs=1e-6))


def test_each_animation_is_a_clip_and_a_mere_pose_is_reported(written):
    gltf = mixamo().walk("Pose", frames=slice(1)).walk("Start", frames=slice(10)).walk("End", frames=slice(10, None))
    path = written("library.gltf", gltf.text())
    start, end = load_all(path)
    assert np.concatenate([start.positions, end.positions]) == pytest.approx(EXPECTED, abs=1e-5)
    assert "Left out as too short: clip Pose." in end.notes
    assert "clip Pose: too short" in str(dict(load_each(path))["Pose"])
    assert [load(path, clip=clip).name for clip in (None, "end", 2, "1")] == ["Start", "End", "End", "Start"]
    assert "clip Start of 3" in load(path).notes[-1]
    with pytest.raises(ValueError, match=r"no clip 'Run'.*Pose, Start, End"):
        load(path, clip="Run")


def test_a_file_that_is_not_in_metres_after_all_is_scaled_and_reported(written):
    gltf = mixamo().walk()
    del gltf.document["nodes"][-1]["matrix"]
    motion = load(written("giant.gltf", gltf.text()))
    assert motion.positions == pytest.approx(EXPECTED, abs=1e-5)
    assert any("The file's own unit would make the leg 81" in note for note in motion.notes)


def test_a_buffer_outside_the_folder_is_refused(written, tmp_path):
    gltf = mixamo().walk()
    outside = written("outside.bin", gltf.data)
    (tmp_path / "asset").mkdir()
    (tmp_path / "asset/link.bin").symlink_to(outside)
    for uri in ("../outside.bin", "%2e%2e/outside.bin", str(outside), outside.as_uri(), "link.bin"):
        with pytest.raises(ValueError, match="outside its folder"):
            load(written("asset/walk.gltf", gltf.text(uri)))


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (("nodes", 3, "children"), [0], "do not form a tree"),
        (("accessors", 0, "bufferView"), -1, "out of range"),
        (("accessors", 0, "count"), 23, "not as many"),
        (("accessors", 0, "type"), "VEC3", "wrong type"),
        (("animations",), [], "no animations"),
        (("asset", "version"), "1.0", "glTF 1.0"),
    ],
)
def test_a_fault_in_a_gltf_file_is_named(written, keys, value, message):
    gltf = mixamo().walk()
    gltf.set(keys, value)
    with pytest.raises(ValueError, match=message):
        load(written("walk.gltf", gltf.text()))
