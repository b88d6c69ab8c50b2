"""Training the ragdoll's moves, and the file that holds them."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import surefoot.learn.moves
from surefoot.learn import load_moves, save_moves, train_move
from surefoot.learn.moves import Move, builtin_clips
from surefoot.learn.moves.background import BackgroundTraining
from surefoot.learn.moves.controller import untrained
from surefoot.learn.moves.population import Population
from surefoot.learn.moves.reference import ReferenceClip
from surefoot.motion import load
from surefoot.motion.body.joints import length
from surefoot.native import Rig, Simulator
from surefoot.native.kinematics import Coordinates

from ..stored import STORED

SCHEMA = json.loads((Path(surefoot.learn.moves.__file__).parent / "schema.json").read_text())
MOVES_1 = STORED / "moves_1.json"
CLIPS = builtin_clips()


@pytest.fixture(scope="module")
def training():
    with BackgroundTraining(CLIPS, threads=2) as training:
        training.wait()
    return training


def scrambled(name):
    """A move in which every parameter matters."""
    clip, rng = ReferenceClip.of(CLIPS[name]), np.random.default_rng(0)
    first = untrained(clip, "balance")
    return Move(clip, {k: v + 0.03 * rng.standard_normal(v.shape, np.float32) for k, v in first.items()}, False, "aba")


def test_the_ragdoll_is_thirteen_capsules_on_balls():
    rig = Rig.load("ragdoll")
    assert [geom.kind for body in rig.bodies for geom in body.geoms] == ["capsule"] * 13
    assert [joint.kind for joint in rig.joints] == ["free"] + ["ball"] * 12
    assert Rig.from_mjcf(rig.to_mjcf()) == rig


@pytest.mark.parametrize("name", ["attack1", "block", "roll"])
def test_a_keyframed_clip_keeps_its_bones_and_the_ragdoll_can_take_its_poses(name):
    motion, clip = CLIPS[name], ReferenceClip.of(CLIPS[name])
    bones = length(motion.positions - motion.positions[:, surefoot.motion.PARENTS])[:, 1:]
    assert np.ptp(bones, axis=0).max() < 1e-6
    gaps = clip.measured.clearances.min(axis=1)
    assert abs(gaps[[0, -1]] if name == "roll" else gaps).max() < 0.002  # on its feet, it is on the floor
    # The roll is keyed on a body of another shape, so the ragdoll may hop, but for no longer than gravity allows.
    assert gaps.min() > -0.02 - 1e-4  # the depth to which a pose may sink, and the stored poses' rounding
    assert (gaps > 0.02).sum() / 30 <= 2 * np.sqrt(2 * abs(gaps).max() / 9.81)
    knees = motion.resample(30).positions[:, [4, 5]]
    legs = [clip.rig.body_names.index(f"{side}_lower_leg") for side in ("left", "right")]
    gaps = (knees - motion.resample(30).positions[:, :1]) - (clip.measured.positions[:, legs] - clip.poses[:, None, :3])
    assert length(gaps).max() < 0.08


@pytest.mark.parametrize("name", CLIPS)
def test_with_the_assist_each_move_learns_its_clip(training, name):
    row = training.report(name)
    assert row["reward"] > row["untrained_reward"] + 0.1 and row["pose_error_deg"] < 10 and not row["fell"]
    assert abs(row["bounce_m"] - row["clip_bounce_m"]) < (0.03 if name == "walk" else 0.1)
    assert 0 < row["assist_share"] < 1
    assert training.moves[name].parameters["joints"].shape == (12, 11)


def test_the_assist_keeps_a_walk_up_long_after_its_training_ends(training):
    assert not training.moves["walk"].play(15).fell


def test_the_reward_falls_all_the_way_round_to_facing_backwards():
    clip = ReferenceClip.of(CLIPS["block"])
    population, qpos = Population(clip, 4, False, "xpbd"), np.tile(clip.poses[0], (4, 1))
    population.start({"joints": untrained(clip, "simple")["joints"][..., None].repeat(4, axis=-1)})
    turns = Rotation.from_euler("z", [[0], [60], [120], [180]], degrees=True)
    qpos[:, 3:7] = (turns * Rotation.from_quat(qpos[:, 3:7], scalar_first=True)).as_quat(scalar_first=True)
    population.sim.set(qpos)
    population.step()
    assert (np.diff(population.evaluate().reward[0]) < -0.03).all()


def test_the_assists_share_is_the_force_that_the_solver_felt():
    """In the air, only gravity and the assist change the body's momentum."""
    clip = ReferenceClip.of(CLIPS["block"])
    clip = ReferenceClip(clip.rig, clip.poses + 2 * np.eye(55)[2], clip.stance, False)
    for assist in (True, False):
        population = Population(clip, 1, assist, "xpbd")
        population.start({"joints": untrained(clip, "simple")["joints"][..., None]})
        speeds = [population.now.centre_velocity[0, 2]]
        for _ in range(10):
            population.step()
            speeds.append(population.now.centre_velocity[0, 2])
        assert_allclose(abs(np.diff(speeds) * 30 / 9.81 + 1), population.evaluate().lift[:, 0], atol=1e-3)
        assert population.evaluate().lift.any() == assist


def test_without_the_assist_the_walk_learns_to_balance_from_starts_it_never_saw():
    move = train_move(CLIPS["walk"], assist=False, generations=60, threads=1)
    assert Move(move.clip, untrained(move.clip, "balance"), False, "xpbd").play().fell
    plays = [move.play(seed=seed) for seed in range(6)]
    assert all(len(played.qpos) == 331 and played.assist_share == 0 for played in plays)
    # A third of the usual training. benchmarks/moves.py holds the whole of it to every start.
    assert sum(not played.fell and played.qpos[-1, 0] - played.qpos[0, 0] > 9 for played in plays) >= 4


@pytest.mark.parametrize("assist", [True, False])
def test_a_seed_repeats_on_any_threads(assist):
    first, again, other = (
        train_move(CLIPS["block"], assist=assist, generations=2, seed=seed, threads=threads).parameters["joints"]
        for seed, threads in ((1, 1), (1, 3), (2, 1))
    )
    assert first.tobytes() == again.tobytes() != other.tobytes()


def test_a_saved_file_fits_its_schema_and_plays_the_same_bits(training, tmp_path):
    moves = training.moves | {'"odd" näme': scrambled("walk")}
    save_moves(moves, tmp_path / "moves.json")
    jsonschema.validate(json.loads((tmp_path / "moves.json").read_bytes()), SCHEMA)
    loaded = load_moves(tmp_path / "moves.json")
    assert list(loaded) == list(moves)
    for name, move in moves.items():
        assert loaded[name].play(2).qpos.tobytes() == move.play(2).qpos.tobytes()


def test_a_file_of_the_first_version_still_opens():
    jsonschema.validate(json.loads(MOVES_1.read_bytes()), SCHEMA)
    moves = load_moves(MOVES_1)
    assert [(move.controller, move.assist) for move in moves.values()] == [("simple", True), ("balance", False)]
    assert all(move.play(0.2).pose_error_deg < 10 for move in moves.values())


def specified_targets(document, entry, frame, now):
    """docs/moves.md, word for word, from the file alone."""
    rig, bodies = Rig.from_mjcf(document["rig"]["mjcf"]), document["rig"]["bodies"]
    poses, stance, last = np.array(entry["poses"]), entry["stance"][frame], len(entry["poses"]) - 1
    joints, knots, balance = (np.array(entry["parameters"][name]) for name in ("joints", "knots", "balance"))
    posed = Simulator(rig, 1, precision="float64")
    posed.set(poses[frame], Coordinates(rig).speeds(poses, 30, entry["loop"])[frame] * (frame < last))
    clip, up, phase = posed.measure(), np.array([0, 0, 1.0]), frame / last

    def angles(qpos):
        return Rotation.from_quat(qpos[7:].reshape(12, 4), scalar_first=True).as_rotvec()

    def sense(state):
        left = state.rotations[0, 0, :, 1] * (1, 1, 0)
        left /= np.linalg.norm(left)
        heading = np.array([np.cross(left, up), left, up])
        feet = state.positions[0, [rig.body_names.index(f"{side}_foot") for side in ("left", "right")]]
        offset = state.centre_of_mass[0] - np.average(feet, axis=0, weights=np.add(stance, 0.01))
        readings = [state.angular_velocities[0, 0], np.cross(up, offset), np.cross(up, state.centre_velocity[0])]
        return heading, heading @ np.transpose(readings)

    (heading, readings), (clip_heading, clip_readings) = sense(now), sense(clip)
    turn = np.cross(clip_heading @ clip.rotations[0, 0] @ now.rotations[0, 0].T @ up, up)
    turn[2] = np.cross(clip_heading[0], heading[0])[2]
    errors = np.column_stack([turn, readings - clip_readings])
    wanted, following, targets = angles(poses[frame]), angles(poses[min(frame + 1, last)]), []
    place = phase * (len(knots) - (not entry["loop"]))
    for j, body in enumerate(bodies[1:]):
        axis, (amplitude, shift, bias, gain), feedback = joints[j, :3], joints[j, 3:7], joints[j, 7:]
        lead = 0.5 + 30 * (body["motor"]["damping"] + body["joint"]["damping"]) / body["motor"]["stiffness"]
        target = wanted[j] + lead * (following[j] - wanted[j]) + gain * (wanted[j] - angles(now.qpos[0])[j])
        size = amplitude * np.sin(2 * np.pi * (phase + shift)) + bias + feedback @ [*errors[:2, 0], *errors[:2, 1]]
        target += size * axis / np.linalg.norm(axis)
        target += (1 - place % 1) * knots[int(place), j] + place % 1 * knots[(int(place) + 1) % len(knots), j]
        for row, part in enumerate(("upper_leg", "lower_leg", "foot", "spine")):
            if body["name"].endswith(part):
                standing = max(stance) if part == "spine" else stance[body["name"].startswith("right")]
                gains = standing * balance[0, row] + (1 - standing) * balance[1, row]
                upright = np.clip(2 * clip.rotations[0, 0, 2, 2] - 0.5, 0, 1)
                target += upright * (clip_heading @ clip.rotations[0, body["parent"]]).T @ (gains * errors).sum(axis=1)
        targets.append(target)
    return np.array(targets)


@pytest.mark.parametrize(("name", "steps"), [("walk", 39), ("roll", 12), ("attack1", 41)])
def test_an_engine_that_follows_the_docs_gets_the_same_targets(tmp_path, name, steps):
    save_moves({name: (move := scrambled(name))}, tmp_path / "moves.json")
    document, population = json.loads((tmp_path / "moves.json").read_bytes()), Population(move.clip, 1, False, "aba")
    population.start({key: values[..., None] for key, values in move.parameters.items()}, move.clip.frame(steps - 4))
    for _ in range(4):
        population.step()
    wanted = specified_targets(document, document["moves"][name], move.clip.frame(steps), population.now)
    population.step()
    limits = np.array([body["joint"]["limit"] for body in document["rig"]["bodies"][1:]])[:, None]
    assert_allclose(population.now.activations[0].reshape(12, 3), wanted.clip(-limits, limits), atol=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"surefoot-moves"', '"physmoves-v1"', "format is not 'surefoot-moves'"),
        ('"version":1', '"version":2', "version 2"),
        ('"stance"', '"stands"', "lacks the field 'stance'"),
        ('"mass":11.0', '"mass":12.0', "disagree with its MJCF"),
        ("left_foot", "left_paw", "the ragdoll's bodies"),
        ('"joints":[[', '"joints":[[0,', "not a file of moves"),
        ('"stance":[[1.0', '"stance":[[NaN', "numbers under"),
        ('"loop":false', '"loop":"no"', "true or false"),
        ('"controller":"simple"', '"controller":"neural"', "'simple' or 'balance'"),
        ("}}}", "", "not a file of moves"),
    ],
)
def test_a_corrupt_file_is_refused_with_the_cause(tmp_path, old, new, message):
    assert old in MOVES_1.read_text()
    (tmp_path / "bad.json").write_text(MOVES_1.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        load_moves(tmp_path / "bad.json")


def test_a_file_holds_no_path_and_opening_it_reads_no_other(tmp_path):
    CLIPS["block"].save(tmp_path / "block.glb")
    save_moves({"block": train_move(load(tmp_path / "block.glb"), generations=1)}, tmp_path / "moves.json")
    text = (tmp_path / "moves.json").read_text()
    assert tmp_path.name not in text
    (tmp_path / "more.xml").write_text("<mujoco/>")
    (tmp_path / "moves.json").write_text(text.replace("</mujoco>", f"<include file='{tmp_path}/more.xml'/></mujoco>"))
    with pytest.raises(ValueError, match="include"):
        load_moves(tmp_path / "moves.json")


@pytest.mark.parametrize("suffix", ["glb", "bvh"])
def test_a_baked_move_is_the_simulated_one(training, tmp_path, suffix):
    move = training.moves["walk"]
    (baked := move.bake()).save(tmp_path / f"walk.{suffix}")
    assert_allclose(load(tmp_path / f"walk.{suffix}").positions, baked.positions, atol=2e-3)
    assert_allclose(baked.positions[:, 0], move.play().qpos[:, :3], atol=0.02)


def test_a_clip_that_is_too_long_is_refused_by_name():
    with pytest.raises(ValueError, match=r"stroll: the clip is 33 s long"):
        BackgroundTraining({"stroll": surefoot.motion.builtin.builtin_walk(30)})
