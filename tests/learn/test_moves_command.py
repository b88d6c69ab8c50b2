"""`surefoot moves`."""

import json

import pytest
from typer.testing import CliRunner

from surefoot.cli.app import app
from surefoot.learn import load_moves
from surefoot.learn.moves import builtin_clips
from surefoot.motion import load

FIELDS = ["move", "reward", "untrained_reward", "pose_error_deg", "bounce_m", "clip_bounce_m", "assist_share"]


def moves(*arguments):
    result = CliRunner().invoke(app, ["moves", "--generations", "1", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return [json.loads(line) if "--json" in arguments else line for line in result.stdout.splitlines()]


@pytest.fixture
def clip(tmp_path):
    builtin_clips()["block"].save(path := tmp_path / "my blöck.glb")
    return path


def test_with_no_clips_it_trains_the_built_in_four(tmp_path):
    rows = moves("--json", "-o", tmp_path / "moves.json")
    assert [list(row) for row in rows] == [[*FIELDS, "fell", "seconds"]] * 4
    loaded = load_moves(tmp_path / "moves.json")
    assert [row["move"] for row in rows] == list(loaded) == ["walk", "attack1", "block", "roll"]
    assert [row["reward"] for row in rows] == [move.play().reward for move in loaded.values()]


def test_it_takes_names_clips_and_parts_and_bakes_them(tmp_path, clip):
    out = tmp_path / "out" / "hero.json"
    table = moves(f"guard={clip}#0@0.2:0.7", clip, "--no-assist", "--solver", "aba", "--bake", "GLB", "-o", out)
    assert table[0].split()[:7] == FIELDS and len(table) == 3
    guard, whole = load_moves(out).values()
    assert (guard.clip.frames, whole.clip.frames, guard.assist, guard.solver) == (15, 36, False, "aba")
    assert load(out.with_name("hero_guard.glb")).duration == pytest.approx(1.5)
    assert out.with_name("hero_my_blöck.glb").exists()


def test_it_refuses_before_it_trains_or_writes(tmp_path, clip):
    before = clip.read_bytes()
    for arguments, message in [
        (["-o", clip], "an input"),
        ([clip], "two moves are named"),
        (["--bake", "fbx"], "one of bvh, glb"),
        (["--controller", "deep"], "'simple' or 'balance'"),
        ([f"late={clip}@5:6"], "not within"),
    ]:
        with pytest.raises(ValueError, match=message):
            moves(clip, "-o", tmp_path / "moves.json", *arguments)
    assert clip.read_bytes() == before and list(tmp_path.iterdir()) == [clip]


def test_it_takes_a_games_library_of_clips(shared, tmp_path):
    library = shared / "motions/formats/gltf/AnimationLibrary_Godot_Standard.gltf"
    rows = moves(f"{library}#Walk_Loop", f"attack1={library}#Sword_Attack", "--json", "-o", tmp_path / "moves.json")
    assert [row["move"] for row in rows] == ["Walk_Loop", "attack1"] and all(row["pose_error_deg"] < 10 for row in rows)
    assert [move.clip.loop for move in load_moves(tmp_path / "moves.json").values()] == [True, False]
