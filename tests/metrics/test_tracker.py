"""The learned tracker: its demonstrations, its training, and `correct(method="policy")`."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from surefoot.envs import TASKS
from surefoot.learn import load_policy
from surefoot.metrics import LabelSet, correct, score, train_tracker
from surefoot.metrics.corrector.falls import DOWN
from surefoot.metrics.tracker.demonstrations import demonstrations
from surefoot.metrics.tracker.worlds import TrackingTask, TrackingWorlds
from surefoot.motion import JOINT_NAMES
from surefoot.motion.builtin import builtin_walk
from surefoot.motion.tracking.batched import batched_trajectories, usual_rig
from surefoot.motion.tracking.trajectory import build_trajectory
from surefoot.native import Rig, Simulator
from surefoot.native.model.proportions import Proportions, proportions_of
from surefoot.native.simulator import resized

from ..stored import STORED

WALK = builtin_walk(3).resample(30)
SMALL = replace(WALK, positions=0.85 * WALK.positions[:50] + (30, -20, 2), fps=32.5, floor=None, loop=False)
TINY = {"hidden": (32,), "critic": (32,), "worlds": 8, "steps": 4, "threads": 1}


@pytest.fixture(scope="module")
def how(tmp_path_factory):
    """A tracker that has hardly learned, but does act."""
    folder = tmp_path_factory.mktemp("tracker")
    train_tracker(folder, samples=200, distil_minutes=0, learning_rate=0.01, **TINY)
    return {"method": "policy", "tracker": folder}


def test_a_plain_simulator_replays_each_clip_of_a_batch(how):
    fixes = correct([SMALL, WALK], **how)
    assert fixes[1].restarts
    for fix in fixes:
        sim, order = Simulator(fix.rig, 1, dt=fix.dt), [fix.rig.body_names.index(name) for name in JOINT_NAMES]
        sim.set(fix.qpos, fix.qvel)
        frames = [sim.body_positions[0, order]]
        restarts = {own.step: own for own in fix.restarts}
        for step, row in enumerate(fix.controls):
            if step in restarts:
                sim.set(restarts[step].qpos, restarts[step].qvel)
                frames[-1] = sim.body_positions[0, order]
            sim.step(row[None], fix.substeps)
            frames.append(sim.body_positions[0, order])
        shared = np.flatnonzero(np.arange(len(fix.clip.positions)) * 30 % fix.clip.fps == 0)
        steps = np.round(shared * 30 / fix.clip.fps).astype(int)
        assert steps[-1] >= 12
        np.testing.assert_allclose(np.array(frames)[steps], fix.motion.positions[shared], atol=2e-5)  # float32 at 30 m


def test_a_fall_costs_a_bounded_amount_and_the_clip_is_taken_up_again(how):
    fix = correct(WALK, **how)
    (fell, risen), restart = fix.falls[0], fix.restarts[0]
    assert risen == pytest.approx(fell + DOWN) == restart.step / 30
    assert fix.errors_mm.max() == 500
    assert fix.errors_mm[restart.step].mean() < 30 < 200 < fix.errors_mm[restart.step - 1].mean()


def test_the_trackers_body_is_the_correctors_at_the_usual_weight():
    clips = [SMALL, WALK.with_positions(WALK.positions * (1.1, 0.9, 1.05))]
    for batched, searched in zip(batched_trajectories(clips), map(build_trajectory, clips), strict=True):
        ours, theirs = proportions_of(batched.rig), proportions_of(searched.rig)
        weight = batched.rig.mass / searched.rig.mass
        theirs = theirs._replace(masses=weight * theirs.masses, moments=weight * theirs.moments, ground=ours.ground)
        for name, own, other in zip(ours._fields, ours, theirs, strict=True):
            np.testing.assert_allclose(own, other, atol=1e-12, err_msg=name)
        assert batched.rig.pairs == searched.rig.pairs
        assert [own.range for own in batched.rig.joints] == [own.range for own in searched.rig.joints]
        assert batched.ground == pytest.approx(searched.ground, abs=0.005)  # the search also has inverse kinematics


@pytest.mark.parametrize("body", ["human", "humanoid"])
def test_resized_worlds_are_those_of_their_rigs(body):
    references, like = batched_trajectories([SMALL, WALK], body), Simulator(usual_rig(body), 2)
    quick = resized(like, Proportions.stacked([own.proportions for own in references]), 1)
    like.set_rigs([own.rig for own in references])
    np.testing.assert_array_equal(quick.get_state(), like.get_state())


def test_a_tracker_of_version_1_keeps_the_humanoids_body():
    fix = correct(WALK, method="policy", tracker=STORED / "distillation_1" / "pupil.safetensors")
    assert (fix.rig.nu, fix.rig.pairs) == (40, ())
    assert [own.range for own in fix.rig.joints] == [own.range for own in Rig.load("humanoid").joints]


def test_a_run_that_starts_from_one_keeps_it_too(tmp_path):
    start = load_policy(STORED / "distillation_1" / "pupil.safetensors")
    policy = train_tracker(tmp_path, start=start, options={"observe": ["root"]}, samples=32, worlds=8, steps=4)
    assert (policy.env_kwargs["body"], policy.network.shape) == ("humanoid", start.network.shape)


def test_a_clips_result_does_not_depend_on_the_others(how):
    alone, (_, among, *_) = correct(WALK, **how), correct([SMALL, WALK, *[SMALL] * 17], **how)
    np.testing.assert_allclose(among.controls[:20], alone.controls[:20], atol=1e-3)  # a BLAS may round by the batch


@pytest.mark.parametrize("options", [{}, {"observe": ["errors", "action", "activations"], "action_scale": 0.3}])
def test_the_trackers_worlds_see_what_the_task_sees(options):
    envs = gym.make_vec("surefoot/Track-v0", 1, motion=SMALL, mirror=False, random_start=False, **options)
    worlds = TrackingWorlds(TrackingTask(options), batched_trajectories([SMALL]))
    actions = np.full((1, 37), 0.05, np.float32)
    worlds.reset([0])
    np.testing.assert_allclose(worlds.observations, envs.reset(seed=0)[0], atol=1e-3)  # the floors differ by 2 m
    for _ in range(3):
        worlds.advance(actions)
        np.testing.assert_allclose(worlds.observations, envs.step(actions)[0], atol=2e-2)


def test_a_long_clip_is_cut_into_parts_and_mirrored():
    envs = gym.make_vec("surefoot/Track-v0", 2, motion=WALK, longest=2.5, mirror=True)
    assert [("mirrored" in name, "from" in name) for name in envs.clips] == [(False, True)] * 2 + [(True, True)] * 2
    with pytest.raises(ValueError, match="no option 'rig'"):
        gym.make_vec("surefoot/Track-v0", 2, rig="creature")


def test_the_teacher_answers_in_the_states_that_a_student_reaches():
    asked, [reference] = [], batched_trajectories([WALK])

    def student(observations):
        asked.append(observations)
        return np.zeros((len(observations), 37), np.float32)

    labelled = list(demonstrations(TrackingTask({}), reference, student, np.random.default_rng(0)))
    assert labelled
    for observations, actions in labelled:
        assert abs(np.concatenate(asked) - observations[0]).max(axis=1).min() < 1e-4
        assert 0.005 < abs(actions).mean() < 0.5


def test_a_trackers_file_imports_no_module_unless_the_user_allows_it(how, tmp_path, monkeypatch):
    (tmp_path / "sent_along.py").write_text("open('ran', 'w').close()\nfrom surefoot.envs.tasks.track import lead\n")
    monkeypatch.chdir(tmp_path)
    policy, expected = load_policy(how["tracker"]), correct(SMALL, **how).error_mm
    policy.env_kwargs |= {"reward": {"sent_along:lead": 1}, "terminate": ["sent_along:lead"]}
    policy.save("rewarded.safetensors")
    policy.env_kwargs["observe"] = [name.replace("lead", "sent_along:lead") for name in TASKS["Track"].observe]
    policy.save("observing.safetensors")
    assert correct(SMALL, method="policy", tracker="rewarded.safetensors").error_mm == expected
    with pytest.raises(ValueError, match="SUREFOOT_ALLOW_IMPORT=sent_along"):
        correct(SMALL, method="policy", tracker="observing.safetensors")
    assert not (tmp_path / "ran").exists()
    monkeypatch.setenv("SUREFOOT_ALLOW_IMPORT", "sent_along")
    assert correct(SMALL, method="policy", tracker="observing.safetensors").error_mm == expected
    assert (tmp_path / "ran").exists()


def test_scores_and_labels_say_which_method_made_them(how, tmp_path):
    result = score(SMALL, True, **how)
    assert (result.method, result.effort, result.seed) == ("policy", None, None)
    labels = LabelSet(tmp_path / "a.labels", create=True)
    assert [labels.add([SMALL], seed=seed, **how) for seed in (0, 1)] == [1, 0]
    assert [(own.effort, round(own.error_mm)) for own in labels] == [("policy", round(result.physical_error_mm))]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"method": "net"}, "must be 'search' or 'policy'"),
        ({"tracker": "track-humanoid"}, "Choose the method 'policy'"),
        ({"method": "policy", "tracker": "stand-creature"}, "a policy for surefoot/Stand-v0"),
    ],
)
def test_a_wrong_method_or_tracker_is_refused(wrong, message):
    with pytest.raises(ValueError, match=message):
        correct(WALK, **wrong)
