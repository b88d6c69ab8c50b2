"""`surefoot check` and `surefoot bench`."""

import json
import re

import mujoco
import numpy as np
import pytest
from typer.testing import CliRunner

from surefoot.cli.app import app
from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.reference import Reference
from surefoot.native.diagnostics.stability import extent, run_trial

from .rigs import GYM, NAMED, PLANE, make_rig, mjcf, unit, words

pytestmark = pytest.mark.unsanitized


def surefoot(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--threads", "1"], catch_exceptions=False)
    return result, [json.loads(line) for line in result.stdout.splitlines() if "--json" in arguments]


@pytest.mark.parametrize("name", NAMED)
def test_real_rigs_pass_and_files_are_judged_beside_mujoco(name):
    result, trials = surefoot("check", NAMED[name], "--worlds", 8, "--json", *["--seconds", 1] * (name in GYM))
    assert result.exit_code == 0
    assert [(trial["trial"], trial["passed"]) for trial in trials] == [("passive drop", True), ("random torques", True)]
    assert trials[0]["limit_worst"] != trials[1]["limit_worst"]
    assert ("speed_error" in trials[1]) == (trials[1]["ground_worst"]["mujoco"] is not None) == (name in GYM)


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


def check(folder, text, *options):
    (path := folder / "rig.xml").write_text(text)
    return surefoot("check", path, "--seconds", 2, "--worlds", 4, *options)


def rigid(text):
    return Rig.from_mjcf(text, contact_model="rigid", integrator="momentum").to_mjcf()


JAMMED = arm(joint='range="-1 1"').replace("</body>", '<body><joint/><geom size="0.12"/></body></body>', 1)
SOFT = arm(geom='priority="1" solimp="0.5 0.5" solref="0.07 1"')
FAULTS = {
    "diverged": (arm(gear=1e7), [], 1),
    "dropped_contacts": (arm(), ["--max-contacts", 2], 0),
    "ground_worst": (arm(geom='priority="1" solimp="0.001 0.001"'), [], 0),
    "ground_mean": (arm(geom='priority="1" solimp="0.2 0.2" solref="0.5 1"'), [], 0),
    "limit_worst": (arm(joint='range="-10 10" solimplimit="0.01 0.01"', gear=10), [], 1),
    "limit_mean": (arm(joint='range="-10 10" solimplimit="0.05 0.05" solreflimit="1 1"', gear=10), [], 1),
    "self_mean": (JAMMED, [], 0),
}


@pytest.mark.parametrize("failure", FAULTS)
def test_each_absolute_limit_can_fail(tmp_path, failure):
    text, options, trial = FAULTS[failure]
    result, trials = check(tmp_path, rigid(text), "--worlds", 8, "--json", *options)
    assert result.exit_code == 1 and "fails the check" in result.stderr and "MuJoCo" not in result.stderr
    assert failure in trials[trial]["failed"] and trials[trial][failure]["value"] > trials[trial][failure]["most"]


def test_a_file_that_sinks_as_deep_in_mujoco_passes(tmp_path):
    result, (drop, thrash) = check(tmp_path, SOFT, "--json")
    assert result.exit_code == 0 and "speed_error" in thrash
    assert drop["ground_mean"]["value"] > 10 * extent(Rig.from_mjcf(SOFT))  # the limit of a built-in rig
    assert drop["ground_mean"]["value"] == pytest.approx(drop["ground_mean"]["mujoco"], rel=0.1)


MUSH = 'solimp="0.001 0.001" solref="2 1"'
BROKEN = {
    "diverged": arm(gear=1e7),
    "ground_worst": arm().replace("<geom", f"<geom {MUSH}"),
    "self_mean": JAMMED.replace('size="0.12"', 'size="0.2"'),
    "limit_mean": arm(joint='range="-10 10" solimplimit="0.001 0.001" solreflimit="9 1"'),
}


@pytest.mark.parametrize("failure", BROKEN)
def test_a_file_that_is_broken_in_mujoco_too_is_told_so(tmp_path, monkeypatch, failure):
    monkeypatch.chdir(tmp_path)
    result, _ = check(tmp_path, BROKEN[failure])
    assert result.exit_code == 1 and re.search(rf"fails in MuJoCo too \([^)]*{failure}", result.stderr)
    assert [own.name for own in tmp_path.iterdir()] == ["rig.xml"]  # MuJoCo left no log


def test_controls_that_mujoco_cannot_withstand_are_eased(tmp_path):
    text = arm(gear=300)
    result, (_, thrash) = check(tmp_path, text, "--json")
    assert result.exit_code == 0 and thrash["strength"] < 1
    assert f"span {thrash['strength']:.0%} of their range" in check(tmp_path, text)[0].stdout
    assert check(tmp_path, arm(), "--json")[1][1]["strength"] == 1


def test_a_file_that_differs_only_here_fails_alone(tmp_path):
    """With one slot for its contacts, a box cannot rest on the floor."""
    result, (_, thrash) = check(tmp_path, arm(), "--max-contacts", 1, "--json")
    assert result.exit_code == 1 and "speed_error" in thrash["failed"] and "too" not in result.stderr


@pytest.mark.parametrize("failure", ["diverged", "ground_worst", "ground_mean", "limit_worst", "limit_mean"])
def test_each_reading_fails_where_mujoco_does_better(failure):
    faulty = arm(
        joint='range="-10 10" solimplimit="0.1 0.1" solreflimit="0.2 1"', gear=1e7 if failure == "diverged" else 3
    )
    sim = Simulator(Rig.from_mjcf(faulty.replace("<geom", '<geom solref="0.3 1"')), 4, threads=1)
    reference = Reference(mujoco.MjModel.from_xml_string(arm(joint='range="-10 10"', gear=3)), sim.dt)
    (reading,) = (own for own in run_trial(sim, 1.0, 1, np.random.default_rng(0), reference) if own.name == failure)
    assert not reading.passed and not reading.fails_in_mujoco


def test_the_rig_without_those_faults_passes_and_a_seed_repeats(tmp_path):
    first, again, other = (check(tmp_path, arm(joint='range="-10 10"'), "--seed", seed)[0] for seed in (1, 1, 2))
    assert first.exit_code == 0 and "FAIL" not in first.stdout and "Nothing overlaps" in first.stdout
    assert first.stdout == again.stdout != other.stdout


def test_it_names_what_overlaps_at_home_and_what_it_cannot_do(tmp_path):
    body = """<body name="trunk" pos="0 0 .09"><freejoint/><geom name="shell" size=".1"/><site name="eye"/>
        <body pos="0 0 .3"><joint name="neck" range="10 20"/><geom size=".02"/>
        <body name="head" pos="0 0 -.18"><joint axis="1 0 0" pos="0 0 .18"/><geom name="nose" size=".05"/>
        </body></body></body>"""
    text = mjcf(
        '<geom name="floor" type="plane" size="0 0 1"/>' + body,
        '<sensor><rangefinder name="lidar" site="eye"/></sensor>',
        iterations=2,
    )
    result, _ = check(tmp_path, text, "--seconds", 0.1)
    for phrase in (
        "trunk/shell and head/nose overlap by 30.0 mm",
        "floor and trunk/shell overlap by 10.0 mm",
        "'neck' is 0.175 rad past its range",
        "rangefinder sensor 'lidar' cannot be read",
        "iterations=2",
    ):
        assert phrase in result.stdout
    first = check(tmp_path, text, "--seconds", 0.1, "--json")[1][0]["overlaps_at_home"][0]
    assert first == {"first": "trunk/shell", "second": "head/nose", "depth": pytest.approx(0.03)}


def test_it_names_a_simplified_hull_with_its_error(tmp_path):
    mesh = f'<asset><mesh name="ball" vertex="{words(0.1 * unit(np.random.default_rng(0), 2000, 3).ravel())}"/></asset>'
    text = mjcf(
        PLANE + '<body name="pod" pos="0 0 1"><freejoint/><geom name="skin" type="mesh" mesh="ball"/></body>', mesh
    )
    error = 1000 * Rig.from_mjcf(text).hull_errors["skin"]
    assert error > 0.1 and f"pod/skin {error:.2g} mm" in " ".join(check(tmp_path, text)[0].stdout.split())


def test_a_urdf_is_judged_with_its_floor_and_motors(tmp_path):
    link = """<link name="{}"><collision><geometry><sphere radius=".1"/></geometry></collision>
        <inertial><mass value="1"/><inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial></link>"""
    joint = """<joint name="j" type="revolute"><parent link="a"/><child link="b"/><origin xyz=".3 0 0"/>
        <axis xyz="0 1 0"/><limit lower="-1" upper="1" effort="1" velocity="9"/></joint>"""
    result, (drop, thrash) = check(
        tmp_path, f'<robot name="r">{link.format("a")}{link.format("b")}{joint}</robot>', "--json"
    )
    assert result.exit_code == 0 and "speed_error" in thrash
    assert 0 < drop["ground_worst"]["mujoco"] < 50 and thrash["limit_worst"]["mujoco"] > drop["limit_worst"]["mujoco"]


def test_a_file_without_a_floor_is_given_one_in_both_engines(tmp_path):
    defaults = '<default><geom conaffinity="1" contype="0"/></default></mujoco>'  # not the floor's
    result, (drop, _) = check(tmp_path, arm().replace(PLANE, "").replace("</mujoco>", defaults), "--json")
    assert result.exit_code == 0 and "no floor" in drop["notes"][0]
    assert drop["ground_worst"]["value"] == pytest.approx(drop["ground_worst"]["mujoco"], rel=0.05)
    assert drop["ground_worst"]["value"] > 0


def test_a_rigs_extent_is_its_longest_side():
    assert extent(Rig.load("humanoid")) == pytest.approx(1.75, abs=0.01)
    box = '<body><freejoint/><geom type="box" size="1 1 0.1" euler="0 0 45"/></body>'
    assert extent(make_rig(box)) == pytest.approx(8**0.5)
    for kind, size, longest in (("cylinder", "1 1", 8**0.5), ("ellipsoid", "3 0.1 1", 20**0.5)):
        body = f'<body><freejoint/><geom type="{kind}" size="{size}" euler="0 45 0"/></body>'
        assert extent(make_rig(body)) == pytest.approx(longest)


@pytest.mark.parametrize("command", ["check", "bench"])
@pytest.mark.parametrize("seconds", [0, "nan", 1e9])
def test_a_length_that_would_test_nothing_or_never_end_is_refused(command, seconds):
    with pytest.raises(ValueError, match="must be positive"):
        surefoot(command, "humanoid", "--seconds", seconds)


def test_bench_eases_the_controls_and_refuses_a_rig_that_still_diverges(tmp_path):
    (path := tmp_path / "rig.xml").write_text(arm(gear=1000))
    assert surefoot("bench", path, "--seconds", 0.01, "--worlds", 8, "--json")[1][1]["strength"] < 0.4
    path.write_text(arm(gear=1e9))
    with pytest.raises(ValueError, match="diverges"):
        surefoot("bench", path, "--seconds", 0.01, "--worlds", 8)


def test_bench_reports_every_phase_in_both_postures():
    _, lines = surefoot("bench", "humanoid", "--seconds", 0.01, "--worlds", 8, "--json")
    assert [line["posture"] for line in lines] == ["upright", "lying"]
    for line in lines:
        assert list(line["microseconds"]) == ["dynamics", "collision", "rows", "sweeps", "integration"]
        assert min(line["microseconds"].values()) > 0 and line["steps_per_second"] > 0
    assert "steps a second" in surefoot("bench", "humanoid", "--seconds", 0.01, "--worlds", 8)[0].stdout
