"""Imitate, its library of clips, and episodes as motions and pictures."""

import urllib.request
from dataclasses import replace

import numpy as np
import pytest

from surefoot.envs import RecordMotion
from surefoot.motion import Motion, load
from surefoot.motion.builtin import builtin_walk
from surefoot.motion.retargeting.reference import retarget
from surefoot.native import Rig

from .common import ASSETS, make, make_vec, run, still

ADRIFT = Rig.load("humanoid").replace(gravity=(0, 0, -1e-3))


@pytest.fixture(scope="module")
def walk():
    return builtin_walk()


def frozen(walk, seconds):
    return Motion.from_positions(np.repeat(walk.positions[:1], round(30 * seconds) + 1, axis=0), 30)


def reference_qpos(batch):
    return batch.reference_qpos


def test_an_episode_starts_on_the_reference_at_any_phase(walk):
    envs, poses = make_vec("Imitate", 200), retarget(walk, fps=30)
    envs.reset(seed=0)
    frames = np.array(envs.get_attr("frame"))
    assert set(frames) == set(range(len(poses.qpos) - 1))
    np.testing.assert_allclose(envs.simulator.qpos[:, 3:], poses.qpos[frames, 3:], atol=1e-6)
    np.testing.assert_allclose(envs.simulator.qvel, poses.qvel[frames], atol=1e-5)
    assert envs.simulator.measure().clearances.min() > -1e-5


def test_a_step_from_the_reference_earns_most_and_a_wrong_one_less():
    envs = make_vec("Imitate", 16)
    rewards = [envs.reset(seed=0) and envs.step(still(envs) + action)[1].mean() for action in (0, 0.3, 1)]
    assert 1 > rewards[0] > 0.85
    assert rewards == sorted(rewards, reverse=True)


def test_zero_actions_make_the_joints_follow_the_clip():
    env = make("Imitate", rig=ADRIFT, terminate=[], random_start=False)
    env.reset(seed=0)
    qpos, qvel = env.unwrapped.simulator.qpos[0], env.unwrapped.simulator.qvel[0]
    qpos[2] += 5
    env.reset(options={"qpos": qpos, "qvel": qvel})
    assert min(info["reward_match_pose"] for *_, info in run(env, [still(env)] * 60)) > 0.9 * 0.3


def test_a_loop_travels_on_without_a_jump(walk):
    env = make("Imitate", observe=[reference_qpos], terminate=[], random_start=False)
    env.reset(seed=0)
    results, cycle = run(env, [still(env)] * 120), round(30 * walk.duration)
    roots = np.array([result[0][:2] for result in results])
    strides = np.linalg.norm(roots[cycle:] - roots[:-cycle], axis=1)
    assert not any(result[3] for result in results)
    np.testing.assert_allclose(strides, strides[0], atol=1e-5)
    assert strides[0] > 0.8
    assert np.linalg.norm(np.diff(roots, axis=0), axis=1).max() < 1.5 * strides[0] / cycle


def test_the_reference_block_points_to_the_coming_poses():
    env = make("Imitate", observe=["reference"], lookahead=[0, 6])
    now, later = env.reset(seed=0)[0].reshape(2, -1, 3)
    np.testing.assert_allclose(now[4:], 0, atol=1e-5)
    np.testing.assert_allclose(now[0], 0, atol=0.02)
    assert later[0, 0] == pytest.approx(0.2 * now[1, 0] / 0.5, rel=0.25)
    assert abs(later[4:]).max() > 0.1


def test_a_clips_end_is_a_time_out_and_straying_is_a_failure(walk):
    env = make("Imitate", motion=walk.excerpt(0, 0.2), random_start=False)
    env.reset(seed=0)
    assert [result[2:4] for result in run(env, [still(env)] * 6)] == [(False, False)] * 5 + [(False, True)]
    for shift, ends in (((0.3, 0, 0), False), ((0.6, 0, 0), True), ((0, 0, 0.3), True)):
        env.reset()
        env.reset(options={"qpos": env.unwrapped.simulator.qpos[0] + np.pad(shift, (0, 56))})
        assert env.step(still(env))[2] == ends


def test_a_folder_of_any_files_is_drawn_by_length_and_a_bad_one_is_named(walk, tmp_path):
    frozen(walk, 3).save(tmp_path / "a.bvh")
    np.save(tmp_path / "b.npy", frozen(walk, 1).positions)
    (tmp_path / "c.bvh").write_text("HIERARCHY")
    with pytest.warns(UserWarning, match=r"c\.bvh"):
        envs = make_vec("Imitate", 400, motion=str(tmp_path), mirror=True, read={"fps": 30})
    envs.reset(seed=0)
    assert [("a.bvh" in name, "mirrored" in name) for name in envs.clips] == [(1, 0), (1, 1), (0, 0), (0, 1)]
    np.testing.assert_allclose(np.bincount(envs.get_attr("clip")) / 400, np.array([3, 3, 1, 1]) / 8, atol=0.06)
    assert not any(result[3].any() for result in run(envs, [still(envs)] * 10))  # no start is at a clip's very end


def test_a_mirrored_clip_swaps_the_legs(walk):
    envs = make_vec("Imitate", 8, motion=walk, mirror=True, random_start=False)
    envs.reset(seed=0)
    clips, knees = np.array(envs.get_attr("clip")), [envs.rig.qpos_slices[f"{s}_knee"].start for s in ("left", "right")]
    plain, mirrored = (envs.simulator.qpos[clips == clip][0, knees] for clip in (0, 1))
    assert abs(plain[0] - plain[1]) > 0.05
    np.testing.assert_allclose(plain, mirrored[::-1], atol=0.01)


def test_focus_draws_the_failing_clip_more_often(walk):
    clips, shares = [frozen(walk, 0.2)] * 4, []
    for focus in (0, 0.8):
        envs = make_vec("Imitate", 64, motion=clips, focus=focus, terminate=lambda batch: batch.clip == 2)
        envs.reset(seed=0)
        run(envs, [still(envs)] * 8)
        shares.append(np.mean([envs.reset() and np.equal(envs.get_attr("clip"), 2) for _ in range(9)][1:]))
    assert shares == pytest.approx([0.25, 0.85], abs=0.06)


def test_a_loop_on_the_spot_travels(walk):
    travel = np.linspace(0, 1, len(walk.positions))[:, None] * (walk.positions[-1, 0] - walk.positions[0, 0])
    on_the_spot = replace(walk.with_positions(walk.positions - travel[:, None]), loop=False)
    envs = [make("Imitate", motion=each, loop=True, observe=[reference_qpos]) for each in (walk, on_the_spot)]
    ends = [env.reset(seed=0) and run(env, [still(env)] * 60)[-1][0][:2] for env in envs]
    assert np.linalg.norm(ends[1] - ends[0]) < 0.15 * np.linalg.norm(ends[0])


def test_another_humanoid_imitates_too():
    env = make("Imitate", rig=ASSETS / "humanoid.xml", actions="pd")
    env.reset(seed=0)
    assert env.step(still(env))[1] > 0.6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"motion": "nowhere.bvh"}, "no such file"),
        ({"motion": []}, "empty"),
        ({"rig": "creature"}, "creature"),
        ({"lookahead": []}, "lookahead"),
        ({"read": "fast"}, "read is"),
    ],
)
def test_what_cannot_be_imitated_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        make("Imitate", **options)


def test_a_real_capture_is_imitated(shared):
    env = make("Imitate", motion=next(shared.glob("motions/**/07_01.bvh*")))
    env.reset(seed=0)
    assert all(info["joint_error"] < 0.06 for *_, info in run(env, [still(env)] * 3))


def test_an_episode_is_recorded_as_a_motion(tmp_path):
    env = RecordMotion(make("Imitate"))
    for steps in (20, 9):
        env.reset(seed=0)
        run(env, [still(env)] * steps)
    motion, head = env.motion(), env.unwrapped.simulator.body_positions[0, env.unwrapped.rig.body_names.index("head")]
    assert (motion.positions.shape, motion.fps, motion.floor) == ((10, 22, 3), 30, 0)
    np.testing.assert_allclose(motion.positions[-1, 15], head, atol=1e-6)
    motion.save(tmp_path / "episode.bvh")
    np.testing.assert_allclose(load(tmp_path / "episode.bvh").positions, motion.positions, atol=1e-3)
    with pytest.raises(ValueError, match="creature"):
        RecordMotion(make(rig="creature")).reset()


def test_each_world_is_drawn_and_the_camera_follows():
    envs = make_vec(worlds=3, render_mode="rgb_array")
    qpos = np.tile(envs.rig.home, (3, 1))
    qpos[1, 0], qpos[2, envs.rig.qpos_slices["left_knee"]] = 100, 1.5
    envs.reset(options={"qpos": qpos})
    here, far, bent = frames = envs.render()
    assert all(frame.shape == (360, 480, 3) and frame.dtype == np.uint8 for frame in frames)
    here_body, far_body, bent_body = (np.ptp(frame, axis=2) > 50 for frame in (here, far, bent))  # the rest is grey
    assert here_body.sum() > 2000
    assert (here_body != far_body).sum() < 20 < 200 < (here_body != bent_body).sum()


def test_the_reference_is_drawn_as_a_ghost():
    frames = []
    for task in ("Stand", "Imitate"):
        env = make(task, render_mode="rgb_array")
        env.reset(seed=0, options={"qpos": env.unwrapped.rig.home + np.pad([-0.8], (0, 58))})
        frames.append(env.render())
    assert (frames[0] != frames[1]).any(axis=2).sum() > 2000


def test_the_human_mode_serves_a_page_on_loopback_until_it_is_closed(capsys, monkeypatch):
    pytest.importorskip("viser")
    monkeypatch.setattr("webbrowser.open", lambda url: None)
    env = make(render_mode="human")
    env.reset(seed=0)
    env.step(still(env))
    url, direct = capsys.readouterr().err.split()[-1], urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert url.startswith("http://127.0.0.1:")
    with direct.open(url, timeout=10) as page:
        assert page.status == 200
    env.close()
    with pytest.raises(OSError):
        direct.open(url, timeout=10)
