"""Imitate on a robot, and its controller file."""

import gymnasium
import numpy as np
import pytest
import torch

from surefoot.learn import train
from surefoot.motion.builtin import builtin_walk
from surefoot.motion.robot import save_robot_motion
from surefoot.native import Rig

from ..motion.robot.robots import humanoid_text, robot_walk
from .common import TINY
from .test_controller import opened

pytestmark = pytest.mark.unsanitized
RIG = Rig.from_mjcf(humanoid_text())


def made(count=4, **options):
    return gymnasium.make_vec("surefoot/Imitate-v0", count, rig=RIG, threads=1, **options)


def test_a_start_has_no_error_and_the_base_controller_follows_the_clip():
    envs = made(motion=robot_walk())
    observations = envs.reset(seed=0)[0]
    for block in ("gyro_error", "gravity_error", "position_errors", "velocity_errors", "turned"):
        assert observations[:, envs.layout[block]] == pytest.approx(0, abs=1e-5)
    for _ in range(8):
        *_, terminated, _, info = envs.step(np.zeros((4, 23)))
    assert not terminated.any() and info["joint_error"].max() < 0.03 and envs.dt == 0.02


def test_a_persons_clip_is_retargeted_on_request_and_mirrored():
    envs = made(motion=builtin_walk().resample(30), robot=True, mirror=True, randomise=True)
    library = envs._episodes.config.logic.library
    roots = library.tables["qpos"][:, :2].reshape(2, -1, 2)
    assert "cue" in envs.layout and roots[1] == pytest.approx(roots[0] * (1, -1), abs=1e-5)
    with pytest.raises(ValueError, match="robot=True"):
        made(observe=["cue"], actions="targets")


@pytest.mark.parametrize("options", [{"mirror": True}, {"loop": True, "history": 2, "max_episode_steps": 30}])
def test_fed_the_sensors_the_controller_gives_the_environments_targets(options, tmp_path):
    save_robot_motion(robot_walk().excerpt(0, 0.4), clip := tmp_path / "walk.csv")
    policy = train("Imitate", tmp_path / "run", samples=200, options={"rig": RIG, "motion": clip, **options}, **TINY)
    policy.network.mean.weight.data.normal_(0, 0.05, generator=torch.Generator().manual_seed(0))
    policy.save_controller(tmp_path / "a.onnx")
    session, about = opened(tmp_path / "a.onnx")
    envs, sent = policy.make_envs(6, random_start=False), []
    observations, step = envs.reset(seed=0)[0], envs.simulator.step_and_measure
    indices = envs._episodes.memory["clip"]
    assert len(set(indices)) == len(about["clips"]) == 1 + options.get("mirror", 0)
    starts = [about["clips"][index]["root_pose"] + about["clips"][index]["joint_positions"] for index in indices]
    assert envs.simulator.qpos == pytest.approx(np.array(starts), abs=1e-5)
    envs.simulator.step_and_measure = lambda controls, *rest: sent.append(controls.copy()) or step(controls, *rest)
    state = np.zeros((6, about["state_size"]))
    state[:, -1] = indices
    for _ in range(24 if "loop" in options else 20):
        now = envs.simulator.measure()
        sensed = {"angular_velocity": now.qvel[:, 3:6], "gravity": -now.rotations[:, 0, 2], "command": np.zeros((6, 3))}
        sensed |= {"joint_positions": now.qpos[:, 7:], "joint_velocities": now.qvel[:, 6:], "state": state}
        targets, state = session.run(None, {name: np.float32(own) for name, own in sensed.items()})
        observations = envs.step(policy.predict(observations)[0])[0]
        np.testing.assert_allclose(targets, sent[-1], atol=1e-3)  # float32 sums, fed back through the last action
