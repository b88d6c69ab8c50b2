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
from surefoot.learn.moves.controller import first_guess, untrained
from surefoot.learn.moves.performer import Performer
from surefoot.learn.moves.reference import ReferenceClip
from surefoot.motion import load
from surefoot.motion.body.joints import length
from surefoot.native import Rig, Simulator
from surefoot.native.extension import instruction_sets
from surefoot.native.kinematics import Coordinates, ForwardKinematics
from surefoot.native.rotations import to_matrix

from ..stored import STORED

SCHEMA = json.loads((Path(surefoot.learn.moves.__file__).parent / "schema.json").read_text())
MOVES_1 = STORED / "moves_1.json"
CLIPS = builtin_clips()


@pytest.fixture(scope="module")
def training():
    with BackgroundTraining(CLIPS, threads=2) as training:
        training.wait()
    return training


def scrambled(name, kind="balance"):
    """A move in which every parameter matters."""
    clip, rng = ReferenceClip.of(CLIPS[name]), np.random.default_rng(0)
    first = first_guess(clip, kind, False)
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
    posed = ForwardKinematics(clip.rig, len(clip.poses)).pose(clip.poses)
    gaps = posed.clearances.min(axis=1)
    assert abs(gaps[[0, -1]] if name == "roll" else gaps).max() < 0.002  # on its feet, it is on the floor
    # The roll is keyed on a body of another shape, so the ragdoll may hop, but for no longer than gravity allows.
    assert gaps.min() > -0.02 - 1e-4  # the depth to which a pose may sink, and the stored poses' rounding
    assert (gaps > 0.02).sum() / 30 <= 2 * np.sqrt(2 * abs(gaps).max() / 9.81)
    knees = motion.resample(30).positions[:, [4, 5]]
    legs = [clip.rig.body_names.index(f"{side}_lower_leg") for side in ("left", "right")]
    gaps = (knees - motion.resample(30).positions[:, :1]) - (posed.positions[:, legs] - clip.poses[:, None, :3])
    assert length(gaps).max() < 0.08


@pytest.mark.parametrize("name", CLIPS)
def test_with_the_assist_each_move_learns_its_clip(training, name):
    row = training.report(name)
    assert row["reward"] > row["untrained_reward"] + 0.1 and row["pose_error_deg"] < 10 and not row["fell"]
    assert abs(row["bounce_m"] - row["clip_bounce_m"]) < (0.03 if name == "walk" else 0.1)
    assert 0 < row["assist_share"] < 1
    assert training.moves[name].parameters["joints"].shape == (12, 11)


def test_the_assisted_walk_keeps_its_pace_and_heading_for_twenty_cycles(training):
    played = training.moves["walk"].play(20 * CLIPS["walk"].duration)
    own, wanted = (complex(*qpos[-1, :2] - qpos[0, :2]) for qpos in (played.qpos, played.reference))
    assert not played.fell and abs(own / wanted) > 0.8 and abs(np.angle(own / wanted, deg=True)) < 15


def test_the_assisted_roll_goes_over_from_fresh_starts(training):
    ups = [to_matrix(training.moves["roll"].play(seed=seed).qpos[:, 3:7])[:, 2] for seed in range(20)]
    assert sum(np.ptp(np.unwrap(np.arctan2(up[:, 0], up[:, 2]))) > 1.5 * np.pi for up in ups) >= 18


def falling(pitch_rate=0.0, loop=False):
    """A second of free fall in the T-pose, turning about its left axis, with no ground in reach."""
    rig, times = Rig.load("ragdoll"), np.linspace(0, 1, 31)
    poses = np.tile(rig.qpos0, (31, 1))
    poses[:, 2] = 1000 - 9.81 / 2 * times**2
    turns = Rotation.from_euler("y", pitch_rate * times[:, None])
    poses[:, 3:7] = turns.as_quat(scalar_first=True, canonical=True)  # its sign jumps half way round
    return ReferenceClip(rig, poses, np.zeros((31, 2)), loop)


def rewards_of(clip, spin, steps=30):
    nudge = np.zeros(clip.rig.nv)
    nudge[3:6] = spin
    performer = Performer(clip, untrained(clip, "simple"), False, "aba", 0, nudge)
    return np.array([performer.step().reward for _ in range(steps)])


def test_the_reward_falls_all_the_way_round_to_facing_backwards():
    lost = rewards_of(falling(), (0, 0, 0)) - rewards_of(falling(), (0, 0, np.pi))
    assert (np.diff(lost[::5]) > 0.05).all()


def test_the_reward_tells_a_roll_that_goes_over_from_one_that_does_not():
    """Both end upright in the clip's pose, but one has not turned."""
    over, not_over = (rewards_of(falling(2 * np.pi), (0, spin, 0)) for spin in (0, -2 * np.pi))
    assert (np.diff(not_over[::5]) < -0.2).all()  # all the way, with no hump to climb
    assert over[-1] - not_over[-1] > 3  # 0.8 a radian is 5, less what the two lose by their paths


def test_a_loop_that_turns_right_round_is_not_behind_in_its_second_cycle():
    rolling, upright = (rewards_of(falling(rate, loop=True), (0, 0, 0), 45) for rate in (2 * np.pi, 0))
    assert abs(rolling - upright).max() < 1.5  # a whole turn would cost 5


def test_the_reward_is_the_documented_one():
    move = scrambled("attack1")
    performer = Performer(move.clip, move.parameters, True, "xpbd", 0, 0.3)
    *_, outcome = [performer.step() for _ in range(12)]
    now, wanted = performer.measure(), move.clip.poses[12]
    speeds = Coordinates(move.clip.rig).speeds(move.clip.poses, 30)[12:13]
    clip = ForwardKinematics(move.clip.rig, 1).pose(wanted[None], speeds)
    own, clips = (Rotation.from_quat(qpos[3:].reshape(13, 4), scalar_first=True) for qpos in (now.qpos[0], wanted))
    turn, *angles = (clips.inv() * own).magnitude()
    tilt, away = np.arccos(now.rotations[0, 0, 2] @ clip.rotations[0, 0, 2]), now.qpos[0, :3] - wanted[:3]

    def velocity(state):  # over the ground, as a complex number in the frame of its heading
        left = complex(*state.rotations[0, 0, :2, 1])
        return complex(*state.centre_velocity[0, :2]) * abs(left) / left

    reward = np.exp(-np.mean(np.square(angles)) / 0.3**2) - np.mean(angles) - 0.4 * (tilt + turn) - 2 * abs(away[2])
    reward -= 0.3 * abs(velocity(now) - velocity(clip)) + 1.2 * np.hypot(*away[:2]) + 0.1 * outcome.lift
    assert_allclose(outcome[:2], (reward, np.mean(angles)), atol=1e-4)  # the stored poses have five decimals


def test_the_assists_share_is_the_force_that_the_solver_felt():
    """In the air, only gravity and the assist change the body's momentum."""
    clip = ReferenceClip.of(CLIPS["block"])
    clip = ReferenceClip(clip.rig, clip.poses + 2 * np.eye(55)[2], clip.stance, False)
    for assist in (True, False):
        performer = Performer(clip, untrained(clip, "simple"), assist, "xpbd")
        speeds, lifts = [performer.measure().centre_velocity[0, 2]], []
        for _ in range(10):
            lifts.append(performer.step().lift)
            speeds.append(performer.measure().centre_velocity[0, 2])
        assert_allclose(abs(np.diff(speeds) * 30 / 9.81 + 1), lifts, atol=1e-3)
        assert any(lifts) == assist


def test_without_the_assist_the_walk_learns_to_balance_from_starts_it_never_saw():
    move = train_move(CLIPS["walk"], assist=False, generations=60, threads=1)
    assert Move(move.clip, first_guess(move.clip, "balance", False), False, "xpbd").play().fell
    plays = [move.play(seed=seed) for seed in range(6)]
    assert all(len(played.qpos) == 331 and played.assist_share == 0 for played in plays)
    # A third of the usual training. benchmarks/moves.py holds the whole of it to every start.
    assert sum(not played.fell and played.qpos[-1, 0] - played.qpos[0, 0] > 9 for played in plays) >= 4


@pytest.mark.parametrize(("name", "assist"), [("block", True), ("walk", False)])
def test_a_seed_repeats_on_any_threads_and_instruction_set(name, assist, monkeypatch):
    def trained(seed, threads):
        move = train_move(
            CLIPS[name].excerpt(0, 0.4) if assist else CLIPS[name],
            assist=assist,
            generations=1,
            seed=seed,
            threads=threads,
        )
        return move.parameters["joints"].tobytes()

    first = trained(1, 1)
    assert first == trained(1, 3) != trained(2, 1)
    for simd in instruction_sets():
        monkeypatch.setenv("SUREFOOT_SIMD", simd)
        assert trained(1, 1) == first


def test_a_saved_file_fits_its_schema_and_plays_the_same_bits(training, tmp_path):
    moves = training.moves | {'"odd" näme': scrambled("walk")}
    save_moves(moves, tmp_path / "moves.json")
    jsonschema.validate(json.loads((tmp_path / "moves.json").read_bytes()), SCHEMA)
    loaded = load_moves(tmp_path / "moves.json")
    assert list(loaded) == list(moves)
    for name, move in moves.items():
        assert loaded[name].play(2).qpos.tobytes() == move.play(2).qpos.tobytes()


def test_a_stored_file_still_plays_as_it_did():
    """The poses are those that the release which wrote the file played, from a perturbed start."""
    jsonschema.validate(json.loads(MOVES_1.read_bytes()), SCHEMA)
    moves, played = load_moves(MOVES_1), np.load(STORED / "moves_1.npz")
    assert [(move.controller, move.assist) for move in moves.values()] == [("simple", True), ("balance", False)]
    for name, move in moves.items():
        assert_allclose(move.play(seed=1).qpos, played[name], atol=1e-4)  # rounding, through a second's contacts


def specified_targets(document, entry, frame, now):
    """docs/moves.md, word for word, from the file alone."""
    rig, bodies = Rig.from_mjcf(document["rig"]["mjcf"]), document["rig"]["bodies"]
    poses, stance, last = np.array(entry["poses"]), entry["stance"][frame], len(entry["poses"]) - 1
    absent = {"knots": np.zeros((2, 12, 3)), "balance": np.zeros((2, 4, 3, 4))}
    joints, knots, balance = (np.array((absent | entry["parameters"])[name]) for name in ("joints", "knots", "balance"))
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


@pytest.mark.parametrize("kind", ["simple", "balance"])
@pytest.mark.parametrize(("name", "steps"), [("walk", 6), ("roll", 12), ("attack1", 41)])
def test_an_engine_that_follows_the_docs_gets_the_same_targets(tmp_path, name, steps, kind):
    save_moves({name: (move := scrambled(name, kind))}, tmp_path / "moves.json")
    document = json.loads((tmp_path / "moves.json").read_bytes())
    performer = Performer(move.clip, move.parameters, False, "aba", steps - 4)
    for _ in range(4):
        performer.step()
    wanted = specified_targets(document, document["moves"][name], min(steps, move.clip.frames), performer.measure())
    performer.step()
    limits = np.array([body["joint"]["limit"] for body in document["rig"]["bodies"][1:]])[:, None]
    assert_allclose(performer.measure().activations[0].reshape(12, 3), wanted.clip(-limits, limits), atol=1e-4)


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
