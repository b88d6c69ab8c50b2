"""The controller file does what the environment and the policy do together."""

import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

from surefoot.learn import train

from ..envs.body.robots import dog, dog_text
from .common import TINY

pytestmark = pytest.mark.unsanitized
runtime = pytest.importorskip("onnxruntime")
EXAMPLE = Path(__file__).parents[2] / "examples/controller_in_mujoco.py"


def opened(path):
    session = runtime.InferenceSession(path)
    return session, json.loads(session.get_modelmeta().custom_metadata_map["controller"])


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("mlp", {}),
        ("mamba", {"history": 2, "action_scale": 0.5}),
        ("mlp", {"history": 1, "observe": ["action", "joint_positions", "gravity"]}),
    ],
)
def test_fed_the_sensors_it_gives_the_environments_targets(kind, options, tmp_path):
    policy = train("Velocity", tmp_path, samples=200, options={"rig": dog(), **options}, policy=kind, **TINY)
    policy.network.mean.weight.data.normal_(0, 0.4, generator=torch.Generator().manual_seed(0))  # some actions clip
    policy.save_controller(tmp_path / "a.onnx")
    session, about = opened(tmp_path / "a.onnx")
    envs = policy.make_envs(5, randomise=False, standing=0.3, command_interval=0.2, max_episode_steps=25)
    rig, observations, sent = envs.rig, envs.reset(seed=0)[0], []
    angles, dofs = ([own[name].start for name in about["joint_names"]] for own in (rig.qpos_slices, rig.qvel_slices))
    assert angles == sorted(angles) and about["default_positions"] == pytest.approx(rig.home[angles])
    assert (about["control_dt"], about["torque_limits"]) == (0.02, [25] * 12)
    assert [own.shape[1] for own in session.get_inputs()] == [3, 3, 3, 12, 12, about["state_size"]]
    assert [own.shape for own in session.get_outputs()] == [["worlds", 12], ["worlds", about["state_size"]]]
    step = envs.simulator.step_and_measure
    envs.simulator.step_and_measure = lambda controls, *rest: sent.append(controls.copy()) or step(controls, *rest)
    state, memory, starts = np.zeros((5, about["state_size"])), None, 0
    for _ in range(60):
        now, first = envs.simulator.measure(), envs.steps == 0
        sensed = {"angular_velocity": now.qvel[:, 3:6], "gravity": -now.rotations[:, 0, 2], "command": envs.command}
        sensed |= {"joint_positions": now.qpos[:, angles], "joint_velocities": now.qvel[:, dofs]}
        sensed["state"], starts = state * ~first[:, None], starts + first.sum()
        targets, state = session.run(None, {name: np.float32(own) for name, own in sensed.items()})
        actions, memory = policy.predict(observations, memory, first)
        observations = envs.step(actions)[0]
        np.testing.assert_allclose(targets, sent[-1], atol=1e-3)  # float32 sums, fed back through the last action
    assert starts > 10 and np.ptp(sent, axis=0).min() > 0.1


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("Velocity --env observe=gyro,root,height_scan", "its actor reads root, height_scan, but"),
        ("Velocity --env append_privileged=true", "its actor reads privileged, but"),
        ("Stand --env observe=gyro", "has no plain servo"),
        ("InvertedPendulum", "its actor reads"),
    ],
)
def test_a_policy_that_the_file_cannot_stand_for_is_refused(arguments, reason, run):
    Path("dog.xml").write_text(dog_text())
    rig = ["--rig", "dog.xml"] * ("--env" in arguments)
    assert run("train", *arguments.split(), *rig, "-o", "run", "--samples", 1, "--worlds", 2)[0] == 0
    assert reason in run("export", "run", "--controller", "-o", "a.onnx")[0] and not Path("a.onnx").exists()


def test_the_example_holds_a_robot_up_whatever_its_actuators(tmp_path, monkeypatch, capsys):
    policy = train("Velocity", tmp_path, samples=1, options={"rig": dog()}, **TINY)  # whose actions are near zero
    policy.save_controller(tmp_path / "a.onnx")
    printed = []
    for actuator in ('<motor joint="{}" ctrlrange="-25 25"/>', '<position joint="{}" kp="500"/>'):
        (scene := tmp_path / "dog.xml").write_text(dog_text(actuator=actuator))
        monkeypatch.setattr("sys.argv", ["", str(tmp_path / "a.onnx"), str(scene), "--seconds", "1"])
        runpy.run_path(str(EXAMPLE), run_name="__main__")
        printed.append(capsys.readouterr().out)
    height = float(re.search(r"height (\S+)", printed[0])[1])
    assert printed[0] == printed[1] and height == pytest.approx(opened(tmp_path / "a.onnx")[1]["root_pose"][2], rel=0.2)
