"""Velocity from scratch on robots' files, judged from the exported controller alone in plain MuJoCo.

python benchmarks/velocity.py go2/scene.xml g1/scene.xml --samples 2e6
python benchmarks/velocity.py go2/scene.xml --samples 2e7 --terrain mixed --episodes 200
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import mujoco
import numpy as np
import onnxruntime

from surefoot.envs.terrain.tiles import STEPS
from surefoot.learn import Policy, evaluate, train
from surefoot.learn.runs.playback import play
from surefoot.native.diagnostics.reference import compile_file

SECONDS, LATE, TOLERANCE = 10, 0.02, 0.2
FORWARD = {2: 0.8, 4: 1.0}  # m/s, by the number of feet
COMMANDS = [(0, 0, 0), (-0.5, 0, 0), (0, 0.4, 0), (0.5, 0, 0.6)]
CLIMBERS, FLIGHTS = 32, [("stairs_up", 0.5), ("stairs_up", 0.9), ("stairs_down", 0.6)]


def on_a_bare_floor(model: mujoco.MjModel) -> mujoco.MjModel:
    """With the file's step and integrator, a converged solver, and no actuator of its own."""
    obstacles = (model.body_weldid[model.geom_bodyid] == 0) & (model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE)
    model.geom_contype[obstacles] = model.geom_conaffinity[obstacles] = 0
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ACTUATION
    model.opt.solver, model.opt.iterations, model.opt.ls_iterations = mujoco.mjtSolver.mjSOL_NEWTON, 100, 50
    return model


def errors(model: mujoco.MjModel, session: onnxruntime.InferenceSession, command: tuple[float, ...]) -> np.ndarray:
    """Of the mean level velocity and the mean turn, from rest. Both are infinite after a fall."""
    about = json.loads(session.get_modelmeta().custom_metadata_map["controller"])
    kp, kd, limits, home = (np.array(about[name]) for name in ("kp", "kd", "torque_limits", "default_positions"))
    joints, data = [model.joint(name).id for name in about["joint_names"]], mujoco.MjData(model)
    angles, dofs, substeps = (
        model.jnt_qposadr[joints],
        model.jnt_dofadr[joints],
        about["control_dt"] / model.opt.timestep,
    )
    data.qpos[:7], data.qpos[angles] = about["root_pose"], home
    state, velocities, queue = np.zeros(about["state_size"]), [], [home] * round(LATE / about["control_dt"])
    for _ in range(round(SECONDS / about["control_dt"])):
        mujoco.mj_kinematics(model, data)
        axes = data.xmat[model.jnt_bodyid[0]].reshape(3, 3)
        if data.qpos[2] < 0.6 * about["root_pose"][2] or axes[2, 2] < 0.5:
            return np.full(2, np.inf)
        sensed = {"angular_velocity": data.qvel[3:6], "gravity": -axes[2], "command": command, "state": state}
        sensed |= {"joint_positions": data.qpos[angles], "joint_velocities": data.qvel[dofs]}
        (newest,), (state,) = session.run(None, {name: np.float32([own]) for name, own in sensed.items()})
        targets, *queue = *queue, newest
        (x, y), (cosine, sine) = data.qvel[:2], axes[:2, 0] / np.linalg.norm(axes[:2, 0])
        velocities.append([cosine * x + sine * y, cosine * y - sine * x, axes[2] @ data.qvel[3:6]])
        for _ in range(round(substeps)):
            data.qfrc_applied[dofs] = np.clip(
                kp * (targets - data.qpos[angles]) - kd * data.qvel[dofs], -limits, limits
            )
            mujoco.mj_step(model, data)
    miss = np.mean(velocities, axis=0) - command
    return np.array([np.hypot(*miss[:2]), abs(miss[2])])


def climbs(policy: Policy, kind: str, speed: float, threads: int | None) -> np.ndarray:
    """The steps that each of `CLIMBERS` takes in `SECONDS` on the highest flight of new stairs, from its platform."""
    options = {"terrain": kind, "terrain_seed": 1, "forward": speed, "sideways": 0, "turn": 0, "push": 0}
    envs = policy.make_envs(CLIMBERS, threads, max_episode_steps=50 * SECONDS, **options)
    config, worlds = envs._episodes.config, np.arange(CLIMBERS)
    origins, qpos = config.options.ground.origins[-1, worlds % 8], np.tile(config.anatomy.home, (CLIMBERS, 1))
    halves = np.pi / 4 * (worlds // 8) + np.random.default_rng(0).uniform(-0.1, 0.1, CLIMBERS)  # of the headings
    qpos[:, :3] = origins + np.array([0, 0, config.anatomy.height + 0.01])
    qpos[:, 3:7] = np.outer(np.cos(halves), [1, 0, 0, 0]) + np.outer(np.sin(halves), [0, 0, 0, 1])
    risen = np.zeros(CLIMBERS)
    for step in play(policy, envs, envs.reset(seed=1, options={"qpos": qpos})[0]):
        risen = np.maximum(risen, step.running * abs(envs.simulator.measure().ground_height - origins[:, 2]))
    return np.rint(risen / config.options.step_height)


def experiment(file: Path, seed: int, folder: Path, arguments: argparse.Namespace) -> None:
    options = {"rig": file} | ({"terrain": arguments.terrain} if arguments.terrain else {})
    began = time.process_time()
    policy = train(
        "Velocity", folder, samples=int(arguments.samples), options=options, seed=seed, threads=arguments.threads
    )
    used, anatomy = time.process_time() - began, policy.make_envs()._episodes.config.anatomy
    policy.save_controller(folder / "controller.onnx")
    single = onnxruntime.SessionOptions()
    single.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "controller.onnx", single)
    model = on_a_bare_floor(compile_file(file, anatomy.rig))
    worst = np.max([errors(model, session, own) for own in [(FORWARD[len(anatomy.feet)], 0, 0), *COMMANDS]], axis=0)
    verdict = "follows" if worst.max() <= TOLERANCE else "falls" if np.isinf(worst[0]) else "lags"
    row = f"{folder.name:44} {policy.training['seconds']:5.0f} s, {used:5.0f} of processor: {verdict:7}"
    row += f" {worst[0]:.2f} m/s {worst[1]:.2f} rad/s"
    for kind, speed in FLIGHTS if arguments.terrain else ():
        steps = climbs(policy, kind, speed, arguments.threads)
        row += f"; {kind} at {speed} m/s: {np.sum(steps == STEPS)} of {CLIMBERS}, {steps.mean():.1f} steps"
    if arguments.episodes:
        both = evaluate(policy, engine="mujoco", episodes=arguments.episodes, threads=arguments.threads)
        for name in ("survival", "tracking_error"):
            row += f"; {name} {both['surefoot'][name]:.3f} here, {both['mujoco'][name]:.3f} in MuJoCo"
    print(row, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--samples", type=float, default=2e6)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--terrain")
    parser.add_argument("--episodes", type=int, default=0, help="of `evaluate`, on both engines")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--runs", type=Path, help="a folder in which to keep them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for file in arguments.files:
            for seed in arguments.seeds:
                name = f"{file.parent.name}-{file.stem}-{arguments.terrain or 'own'}-{seed}"
                experiment(file, seed, (arguments.runs or Path(scratch)) / name, arguments)
