"""Policies that others trained in other engines walk here, through our sensors, as they do in MuJoCo."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from surefoot.native import Rig, Simulator
from surefoot.native.model.sensors import Sensor
from surefoot.native.rotations import inverse, rotate

pytestmark = pytest.mark.unsanitized

PERIOD, COMMAND, DOWN = 0.02, (0.5, 0, 0), (0, 0, -1)


class Playground(NamedTuple):
    suffix: str  # of the sensors' names
    site: str
    keyframe: str
    dt: float
    scale: float
    speeds: dict[str, float]  # in MuJoCo, in m/s


PLAYGROUND = {
    "go1": Playground("", "imu", "home", 0.004, 0.5, {"flat": 0.508, "rough": 0.498}),
    "g1": Playground("_pelvis", "imu_in_pelvis", "knees_bent", 0.002, 0.5, {"flat": 0.598, "rough": 0.678}),
    "t1": Playground("", "imu", "home", 0.002, 1.0, {"flat": 0.478, "rough": 0.470}),
}


def mean_speeds(sim, act):
    """Of each world: forward, from 2 to 10 s. NaN if it falls."""
    speeds, upright = [], np.ones(sim.num_worlds, bool)
    for step in range(round(10 / PERIOD)):
        act(step)
        attitudes = sim.qpos[:, 3:7]
        upright &= rotate(attitudes, (0, 0, 1))[:, 2] > 0.7
        speeds.append(rotate(inverse(attitudes), sim.qvel[:, :3])[:, 0])
    return np.where(upright, np.mean(speeds[round(2 / PERIOD) :], axis=0), np.nan)


def playground_speeds(shared, robot, terrain, away=0.0, runs=1):
    """`away` moves the robot and its terrain along x and y. Each run starts 1e-5 rad further from the keyframe."""
    onnxruntime = pytest.importorskip("onnxruntime")
    (options := onnxruntime.SessionOptions()).intra_op_num_threads = 1
    policy = onnxruntime.InferenceSession(shared / f"robots/policies/playground_{robot}.onnx", options)
    own, shift = PLAYGROUND[robot], np.array([away, away, 0])
    rig = Rig.load(shared / f"robots/playground_{robot}/scene_mjx_feetonly_{terrain}_terrain.xml")
    rig = rig.replace(
        sensors=(*rig.sensors, Sensor("attitude", "framequat", 4, ("site", own.site))),
        terrain=tuple(replace(geom, pos=tuple((geom.pos + shift).tolist())) for geom in rig.terrain),
    )
    sim, home = Simulator(rig, runs, own.dt, threads=1), rig.keyframe(own.keyframe).qpos
    sim.set([np.r_[home[:3] + shift, home[3:7], home[7:] + 1e-5 * run] for run in range(runs)])
    action, command = np.zeros((runs, rig.nu)), np.tile(COMMAND, (runs, 1))

    def act(step):
        sensed = [sim.sensor(name + own.suffix) for name in ("local_linvel", "gyro")]
        sensed.append(rotate(inverse(sim.sensor("attitude")), DOWN))
        joints = np.array([sim.qpos[:, 7:] - home[7:], sim.qvel[:, 6:]])
        joints[..., :2] *= robot != "t1"  # its neck
        phases = np.tile(2 * np.pi * 1.5 * PERIOD * step + np.array([0, np.pi]), (runs, 1))
        rest = (
            [*joints, action, command] if robot == "go1" else [command, *joints, action, np.cos(phases), np.sin(phases)]
        )
        action[:] = [policy.run(None, {"obs": row[None]})[0][0] for row in np.hstack([*sensed, *rest], dtype="f4")]
        sim.step(home[7:] + own.scale * action, round(PERIOD / own.dt))

    return mean_speeds(sim, act)


def h1_speed(shared):
    torch = pytest.importorskip("torch")
    policy = torch.jit.load(shared / "robots/policies/rlgym_h1.pt")
    sim = Simulator(Rig.load(shared / "robots/rlgym_h1/scene.xml"), 1, 0.002, threads=1)
    home, kp, kd = np.tile([[0, 0, -0.1, 0.3, -0.2], [150, 150, 150, 200, 40], [2, 2, 2, 4, 2]], 2)
    action = np.zeros(10)

    def act(step):
        for _ in range(10):
            sim.step(kp * (home + 0.25 * action - sim.qpos[:, 7:]) - kd * sim.qvel[:, 6:])
        qpos, qvel, phase = sim.qpos[0], sim.qvel[0], 2 * np.pi * (step + 1) * PERIOD / 0.8
        root = [0.25 * qvel[3:6], rotate(inverse(qpos[3:7]), DOWN), np.multiply(COMMAND, (2, 2, 0.25))]
        seen = np.concatenate([*root, qpos[7:] - home, 0.05 * qvel[6:], action, [np.sin(phase), np.cos(phase)]])
        with torch.no_grad():
            action[:] = policy(torch.tensor(seen[None], dtype=torch.float32))[0].numpy()

    return mean_speeds(sim, act)[0]


STEADY = [("go1", "flat"), ("go1", "rough"), ("g1", "flat"), ("t1", "flat"), ("t1", "rough")]


@pytest.mark.parametrize(("robot", "terrain"), STEADY)
def test_playgrounds_policies_walk_at_their_speeds(shared, robot, terrain):
    assert playground_speeds(shared, robot, terrain) == pytest.approx(PLAYGROUND[robot].speeds[terrain], rel=0.05)


def test_g1_stumbles_over_rough_ground_as_it_does_in_mujoco(shared):
    """The gait is chaotic, so one run says little. Of 160 in MuJoCo, 66% stay up, at 0.652 m/s with a standard
    deviation of 0.078. For 64 runs, three standard errors are 11 runs and 0.045 m/s.
    """
    speeds = playground_speeds(shared, "g1", "rough", runs=64)
    assert np.isfinite(speeds).sum() >= 31 and np.nanmean(speeds) == pytest.approx(0.652, abs=0.045)


def test_unitrees_h1_walks_at_its_speed(shared):
    assert h1_speed(shared) == pytest.approx(0.469, rel=0.05)


@pytest.mark.parametrize("robot", ["go1", "t1"])
def test_a_kilometre_away_in_single_precision_a_robot_walks_as_at_the_origin(shared, robot):
    near, far = (playground_speeds(shared, robot, "rough", away) for away in (0, 1000))
    assert far == pytest.approx(near, rel=0.02)
