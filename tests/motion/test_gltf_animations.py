"""Which of a glTF file's channels and animations make a clip."""

import numpy as np
import pytest

from surefoot.motion import load, load_all

from .bodies import MIXAMO, WHOLE_RIGS, rig, walk, z_up
from .documents import Gltf, two_people

EXPECTED = z_up(walk())
BODY = rig(MIXAMO)


def split(gltf, part):
    """An animation for each value that `part` gives a channel's target."""
    animations = []
    for animation in gltf.document["animations"]:
        parts = {}
        for channel in animation["channels"]:
            parts.setdefault(part(channel["target"]), []).append(channel)
        animations += [animation | {"name": f"{animation['name']}_{key}", "channels": parts[key]} for key in parts]
    gltf.document["animations"] = animations
    return gltf


def by_joint(target):
    return target["node"]


def pointer(path):
    return {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": path}}}


@pytest.mark.parametrize("part", [by_joint, lambda target: target["path"], lambda target: target["node"] % 2])
def test_animations_that_share_no_channel_are_one_clip(written, part):
    (motion,) = load_all(written("walk.gltf", split(Gltf(BODY).walk(), part).text()))
    assert motion.positions == pytest.approx(EXPECTED, abs=1e-5)
    assert motion.name.startswith("Walk") and motion.notes[0].startswith("Joined")


def test_a_joint_whose_animation_ends_early_is_still_a_part(written):
    gltf = split(Gltf(BODY).walk(), by_joint)
    gltf.animate("Walk_size", {(0, "scale"): ([0], gltf.accessor([[1, 1, 1]]), "LINEAR")})
    (motion,) = load_all(written("walk.gltf", gltf.text()))
    assert (motion.name, motion.positions) == ("Walk", pytest.approx(EXPECTED, abs=1e-5))


@pytest.mark.parametrize("second", [slice(10, None), slice(10)], ids=["other times", "the same times"])
def test_two_movements_saved_joint_by_joint_are_two_clips(written, second):
    gltf = split(Gltf(BODY).walk("Start", frames=slice(10)).walk("Other", frames=second), by_joint)
    start, other = load_all(written("library.gltf", gltf.text()))
    assert (start.name, start.positions) == ("Start", pytest.approx(EXPECTED[:10], abs=1e-5))
    assert (other.name, other.positions) == ("Other", pytest.approx(EXPECTED[second], abs=1e-5))


def test_parts_that_could_belong_to_either_movement_are_refused(written):
    gltf = split(Gltf(BODY).walk("Walk").walk("Other"), by_joint)
    del gltf.document["animations"][3]
    with pytest.raises(ValueError, match="unclear which belong together"):
        load(written("library.gltf", gltf.text()))


def test_gestures_of_different_limbs_and_lengths_stay_apart(written):
    gltf = Gltf(BODY).walk("Wave", frames=slice(10)).walk("Kick")
    for animation, limb in zip(gltf.document["animations"], ("Arm", "Leg"), strict=True):
        animation["channels"] = [own for own in animation["channels"] if limb in BODY.names[own["target"]["node"]]]
    motions = load_all(written("library.gltf", gltf.text()))
    assert [(motion.name, len(motion.positions)) for motion in motions] == [("Wave", 10), ("Kick", 24)]


@pytest.mark.parametrize("paths", [("translation",), ("translation", "rotation")])
def test_pointers_to_nodes_move_them_and_other_pointers_do_not_matter(written, paths):
    gltf = Gltf(BODY).walk()
    channels = gltf.document["animations"][0]["channels"]
    for channel in channels:
        if channel["target"]["path"] in paths:
            channel["target"] = pointer("/nodes/{node}/{path}".format(**channel["target"]))
    channels += [{"sampler": 0, "target": pointer(path)} for path in ("/materials/0/alphaCutoff", "/nodes/0/weights")]
    gltf.document["extensionsRequired"] = ["KHR_animation_pointer", "KHR_materials_unlit", "KHR_draco_mesh_compression"]
    assert load(written("walk.gltf", gltf.text())).positions == pytest.approx(EXPECTED, abs=1e-5)


@pytest.mark.parametrize("each_its_own", [False, True])
def test_each_character_has_its_own_clip(written, each_its_own):
    gltf = Gltf(two_people(BODY)).walk()
    del gltf.document["animations"][0]["channels"][0]  # the stage's
    gltf = split(gltf, lambda target: target["node"] > len(BODY.names)) if each_its_own else gltf
    ann, bob = load_all(written("pair.gltf", gltf.text()))
    assert ann.name.endswith("/Ann") and bob.name.endswith("/Bob")
    assert ann.positions == pytest.approx(EXPECTED, abs=1e-5)
    assert bob.positions == pytest.approx(EXPECTED + np.array([2, 0, 0]), abs=1e-5)


@pytest.mark.parametrize("kind", WHOLE_RIGS)
def test_one_character_is_never_taken_for_several(written, kind):
    for body in (rig(*WHOLE_RIGS[kind]), rig(*WHOLE_RIGS[kind]).renamed(lambda index, _: f"Bone{index}")):
        assert [motion.name for motion in load_all(written("walk.gltf", Gltf(body).walk().text()))] == ["Walk"]


CHANNEL = ("animations", 0, "channels", 0, "target")


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (CHANNEL, pointer("/nodes/0/matrix"), "animates 'matrix' of node 0"),
        (CHANNEL, pointer("/nodes/0/translation/1"), "animates 'translation/1'"),
        (CHANNEL, {"path": "rotation", "extensions": {"EXT_bones": {}}}, "given by EXT_bones"),
        (CHANNEL, {"node": 1, "path": "rotation"}, "two different channels for the rotation of node 1"),
        (("animations", 0, "samplers", 0, "interpolation"), "CATMULLROMSPLINE", "'CATMULLROMSPLINE' is none of"),
        (("animations", 0, "extensions"), {"EXT_property_animation": ["/nodes/0/scale"]}, "EXT_property_animation"),
        (("extensionsRequired",), ["CESIUM_RTC"], "requires the extension CESIUM_RTC"),
        (("nodes", 1, "extensions"), {"VRMC_node_constraint": {}}, "Spine is driven by VRMC_node_constraint"),
    ],
)
def test_what_would_move_the_body_and_is_not_read_is_refused_by_name(written, keys, value, message):
    gltf = Gltf(BODY).walk()
    gltf.set(keys, value)
    with pytest.raises(ValueError, match=message):
        load(written("walk.gltf", gltf.text()))
