"""`surefoot check` and `surefoot bench`."""

import json

import pytest
from typer.testing import CliRunner

from surefoot.cli.app import app
from surefoot.native import Rig
from surefoot.native.diagnostics.stability import extent

from .rigs import GYM, NAMED, PLANE, make_rig, mjcf

pytestmark = pytest.mark.unsanitized


def surefoot(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--threads", "1"], catch_exceptions=False)
    return result, [json.loads(line) for line in result.stdout.splitlines() if "--json" in arguments]


@pytest.mark.parametrize("name", NAMED)
def test_real_rigs_pass(name):
    seconds = 5 if name in GYM else 50
    result, trials = surefoot("check", NAMED[name], "--seconds", seconds, "--worlds", 8, "--json")
    assert result.exit_code == 0
    assert [(trial["trial"], trial["passed"]) for trial in trials] == [("passive drop", True), ("random torques", True)]
    assert trials[0]["limit_worst"] != trials[1]["limit_worst"]


@pytest.mark.parametrize("solver", ["aba", "xpbd"])
def test_the_ragdoll_passes_on_both_solvers(solver):
    result, trials = surefoot("check", "ragdoll", "--solver", solver, "--worlds", 8, "--json")
    assert result.exit_code == 0 and [trial["passed"] for trial in trials] == [True, True]
    _, lines = surefoot("bench", "ragdoll", "--solver", solver, "--seconds", 0.01, "--worlds", 8, "--json")
    assert all(line["solver"] == solver and min(line["microseconds"].values()) > 0 for line in lines)


@pytest.mark.parametrize("command", ["check", "bench"])
def test_the_solver_that_was_asked_for_is_used(command):
    with pytest.raises(ValueError, match="'xpbd' cannot simulate"):
        surefoot(command, "humanoid", "--solver", "xpbd")


def arm(joint="", geom="", gear=1):
    limb = (
        f'<body><joint name="j" axis="0 1 0" {joint}/><geom type="capsule" size="0.03" fromto="0 0 0 0.3 0 0" {geom}/>'
    )
    body = f'<body pos="0 0 1"><freejoint/><geom type="box" size="0.1 0.1 0.1"/>{limb}</body></body>'
    return mjcf(PLANE + body, f'<actuator><motor joint="j" gear="{gear}"/></actuator>')


JAMMED = arm(joint='range="-1 1"').replace("</body>", '<body><joint/><geom size="0.12"/></body></body>', 1)


@pytest.mark.parametrize(
    ("text", "options", "trial", "failure"),
    [
        (arm(gear=1e7), [], 1, "diverged"),
        (arm(), ["--max-contacts", 2], 0, "dropped_contacts"),
        (arm(geom='priority="1" solimp="0.001 0.001"'), [], 0, "ground_worst"),
        (arm(geom='priority="1" solimp="0.2 0.2" solref="0.5 1"'), [], 0, "ground_mean"),
        (arm(joint='range="-10 10" solimplimit="0.01 0.01"', gear=10), [], 1, "limit_worst"),
        (arm(joint='range="-10 10" solimplimit="0.05 0.05" solreflimit="1 1"', gear=10), [], 1, "limit_mean"),
        (JAMMED, [], 0, "self_mean"),
    ],
    ids=lambda value: value if isinstance(value, str) and "<" not in value else "",
)
def test_each_reading_can_fail(tmp_path, text, options, trial, failure):
    (path := tmp_path / "rig.xml").write_text(text)
    result, trials = surefoot("check", path, "--seconds", 2, "--worlds", 8, "--json", *options)
    assert result.exit_code == 1 and "fails the check" in result.stderr
    assert failure in trials[trial]["failed"] and trials[trial][failure]["value"] > trials[trial][failure]["most"]


def test_the_rig_that_those_spoil_passes_and_a_seed_repeats(tmp_path):
    (path := tmp_path / "rig.xml").write_text(arm(joint='range="-10 10"'))
    first, again, other = (surefoot("check", path, "--seconds", 2, "--seed", seed)[0] for seed in (1, 1, 2))
    assert first.exit_code == 0 and "FAIL" not in first.stdout
    assert first.stdout == again.stdout != other.stdout


def test_a_rigs_extent_is_its_longest_side():
    assert extent(Rig.load("humanoid")) == pytest.approx(1.75, abs=0.01)
    box = '<body><freejoint/><geom type="box" size="1 1 0.1" euler="0 0 45"/></body>'
    assert extent(make_rig(box)) == pytest.approx(8**0.5)


@pytest.mark.parametrize("command", ["check", "bench"])
@pytest.mark.parametrize("seconds", [0, "nan", 1e9])
def test_a_length_that_would_test_nothing_or_never_end_is_refused(command, seconds):
    with pytest.raises(ValueError, match="must be positive"):
        surefoot(command, "humanoid", "--seconds", seconds)


def test_bench_reports_every_phase_in_both_postures():
    _, lines = surefoot("bench", "humanoid", "--seconds", 0.01, "--worlds", 8, "--json")
    assert [line["posture"] for line in lines] == ["upright", "lying"]
    for line in lines:
        assert list(line["microseconds"]) == ["dynamics", "collision", "rows", "sweeps", "integration"]
        assert min(line["microseconds"].values()) > 0 and line["steps_per_second"] > 0
    assert "steps a second" in surefoot("bench", "humanoid", "--seconds", 0.01, "--worlds", 8)[0].stdout
