import json
import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.motion import JOINT_NAMES, PARENTS, Motion, load
from surefoot.motion.body.mannequin import PIECES
from surefoot.motion.io.formats.gltf_data import Asset
from surefoot.view import motion_figure

from ..stored import STORED
from .bodies import COINCIDENT, MIXAMO, REST, SPARSE, WHOLE_RIGS, kinematics, rig, walk, walk_parameters, z_up
from .documents import Gltf, acclaim
from .oracle import bvhio_positions

SUFFIXES = [".bvh", ".glb", ".npz"]
WALK = Motion.from_positions(z_up(walk()), 30)


@given(
    seed=st.integers(0, 2**32),
    suffix=st.sampled_from(SUFFIXES),
    fps=st.sampled_from([5, 12.5, 29.97, 120]),
    stretch=st.sampled_from([0, 0.02]),
)
def test_positions_survive_writing_within_a_millimetre(tmp_path_factory, seed, suffix, fps, stretch):
    random, (vectors, travel) = np.random.default_rng(seed), walk_parameters(8)
    vectors[:, 12:] += random.normal(0, 1, vectors[:, 12:].shape)
    vectors[:, 0, 1] = random.uniform(-np.pi, np.pi, 8)
    points = kinematics(vectors, travel + random.normal(0, 30, 3))[0] + random.normal(0, stretch, (8, 22, 3))
    motion, path = Motion.from_positions(z_up(points), fps), tmp_path_factory.mktemp("written") / f"clip{suffix}"
    motion.save(path)
    again = load(path)
    assert np.abs(again.positions - motion.positions).max() < 1e-3
    assert again.fps == pytest.approx(fps)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "points",
    [np.tile(REST, (5, 1, 1)), np.tile(z_up(REST - REST[0]) + np.array([0, 0.15, 0]), (5, 1, 1))],
    ids=["T-pose", "lying"],
)
def test_a_still_pose_survives_writing(tmp_path, points, suffix):
    Motion.from_positions(z_up(points), 30).save(tmp_path / f"pose{suffix}")
    assert load(tmp_path / f"pose{suffix}").positions == pytest.approx(z_up(points), abs=1e-3)


@pytest.mark.parametrize("suffix", [".bvh", ".glb"])
@pytest.mark.parametrize("kind", [(SPARSE,), (COINCIDENT,), WHOLE_RIGS["biped"]], ids=["sparse", "coincident", "biped"])
def test_a_sources_own_skeleton_is_what_is_written(written, tmp_path, kind, suffix):
    gltf = Gltf(rig(*kind)).walk()
    gltf.document["nodes"][-1] = {"scale": [0.01] * 3, "rotation": [0, 0.6, 0, 0.8], "children": [0]}
    motion = load(written("walk.gltf", gltf.text()))
    motion.save(tmp_path / f"copy{suffix}")
    again = load(tmp_path / f"copy{suffix}")
    assert again.positions == pytest.approx(motion.positions, abs=1e-4)
    assert {name.replace(" ", "_") for name in gltf.rig.names} <= {
        name.replace(" ", "_") for name in again.skeleton.names
    }


@pytest.mark.parametrize("suffix", [".glb", ".npz"])
def test_a_clips_facts_are_saved_with_it(tmp_path, suffix):
    replace(WALK, name="wälk", prompt='a "walk"', loop=True, floor=-0.25).save(tmp_path / f"walk{suffix}")
    again = load(tmp_path / f"walk{suffix}")
    assert (again.name, again.prompt, again.loop, again.floor) == ("wälk", 'a "walk"', True, -0.25)


def test_our_glb_is_not_second_guessed(tmp_path):
    odd = WALK.with_positions(WALK.positions * (-0.1, 0.1, 0.1))  # tiny, and with its left on its right
    odd.save(tmp_path / "odd.glb")
    assert load(tmp_path / "odd.glb").positions == pytest.approx(odd.positions, abs=1e-4)


def test_the_first_stored_format_still_opens():
    motion = load(STORED / "walk_1.npz")
    assert motion.positions == pytest.approx(z_up(walk(4)))
    assert (motion.fps, motion.prompt, motion.floor, motion.notes) == (30, "a person walks", 0, ("Made of sines.",))


def test_a_later_format_is_refused(tmp_path):
    np.savez(tmp_path / "walk.npz", surefoot_motion_version=2, positions=WALK.positions)
    with pytest.raises(ValueError, match=r"version 2.*Update"):
        load(tmp_path / "walk.npz")


def test_an_unknown_suffix_is_refused_and_leaves_nothing(tmp_path):
    with pytest.raises(ValueError, match=r"\.bvh, \.glb, \.npz"):
        WALK.save(tmp_path / "walk.fbx")
    assert not list(tmp_path.iterdir())


def test_bvhio_reads_our_bvh(tmp_path):
    motion = WALK.with_positions(WALK.positions + np.random.default_rng(0).normal(0, 0.01, WALK.positions.shape))
    motion.save(tmp_path / "walk.bvh")
    theirs = bvhio_positions(tmp_path / "walk.bvh", [0, 23])
    assert z_up(np.stack([theirs[name] for name in JOINT_NAMES], 1)) / 100 == pytest.approx(
        motion.positions[[0, 23]], abs=1e-3
    )


def test_the_body_in_a_glb_is_the_one_that_is_rendered(written, tmp_path):
    motion = load(written("walk.bvh", rig(MIXAMO).bvh()))
    motion.save(tmp_path / "walk.glb")
    asset = Asset(tmp_path / "walk.glb")
    attributes = asset.document["meshes"][0]["primitives"][0]["attributes"]
    vertices, joints = (
        asset.accessor(attributes["POSITION"], 3),
        asset.accessor(attributes["JOINTS_0"], 4)[:, 0].astype(int),
    )
    binds = asset.accessor(asset.document["skins"][0]["inverseBindMatrices"], 16).reshape(-1, 4, 4)[joints]
    local = (vertices[:, None] @ binds[:, :3, :3])[:, 0] + binds[:, 3, :3]
    body, names = rig(MIXAMO), [node["name"] for node in asset.document["nodes"]]
    carriers = [body.names.index(names[joint].removesuffix("_End")) for joint in joints]
    skin = z_up(body.points[9, carriers] + (body.turns[9, carriers] @ local[..., None])[..., 0])
    figure, skin = motion_figure(motion.positions[9]), skin.reshape(len(PIECES), -1, 3)
    within = np.einsum("pji,pvj->pvi", figure.rotations, skin - figure.centres[:, None])
    beyond = within - within.clip(-figure.half_sides[:, None], figure.half_sides[:, None])
    errors = np.abs(np.linalg.norm(beyond, axis=-1) - figure.radii[:, None]).max(axis=1)
    # A skull or hand turns with its own joint, by up to 0.3 rad at 7 cm. Pieces across the trunk span several bones.
    rigid = [PARENTS[piece.second] == piece.first and piece.start < 1 for piece in PIECES]
    assert errors[rigid].max() < 1e-5 and errors.max() < 0.3 * 0.07


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_written_file_holds_no_path_of_the_machine(written, tmp_path, suffix):
    asf, amc = acclaim()
    load(written("private/01_01.amc", amc), asf=written("private/actor.asf", asf)).save(tmp_path / f"copy{suffix}")
    data = (tmp_path / f"copy{suffix}").read_bytes()
    for encoding in ("utf-8", "utf-32-le"):  # the second is numpy's
        assert not any(part.encode(encoding) in data for part in ("private", tmp_path.name))


@pytest.mark.skipif(not (shutil.which("node") and os.environ.get("NODE_PATH")), reason="needs npm's gltf-validator")
def test_khronoss_validator_passes_our_glb(written, tmp_path):
    script = """require("gltf-validator").validateBytes(new Uint8Array(require("fs").readFileSync(process.argv[1])))
        .then(report => console.log(JSON.stringify(report.issues)))"""
    for motion in (WALK, load(written("walk.bvh", rig(SPARSE).bvh()))):
        motion.save(tmp_path / "walk.glb")
        issues = json.loads(subprocess.check_output(["node", "-e", script, tmp_path / "walk.glb"]))
        assert (issues["numErrors"], issues["numWarnings"]) == (0, 0), issues["messages"][:3]
