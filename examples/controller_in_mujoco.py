"""Drive an exported controller in plain MuJoCo, on the maker's own scene. Nothing of Surefoot is imported.

surefoot export runs/go2 --controller -o go2.onnx
python examples/controller_in_mujoco.py go2.onnx go2/scene.xml --command 1 0 0
"""

import argparse
import json

import mujoco
import numpy as np
import onnxruntime

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("controller")
parser.add_argument("scene", help="MJCF with a floor, and a free joint before any other")
parser.add_argument("--command", type=float, nargs=3, default=[0.5, 0, 0], help="forward, left (m/s), turn (rad/s)")
parser.add_argument("--seconds", type=float, default=10)
arguments = parser.parse_args()

session = onnxruntime.InferenceSession(arguments.controller)
about = json.loads(session.get_modelmeta().custom_metadata_map["controller"])
kp, kd, limits = (np.array(about[name]) for name in ("kp", "kd", "torque_limits"))
model = mujoco.MjModel.from_xml_path(arguments.scene)
model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ACTUATION  # servos or motors: the law below takes their place
substeps = round(about["control_dt"] / 0.001)  # a torque that is computed outside MuJoCo needs a short step
model.opt.timestep = about["control_dt"] / substeps
joints = [model.joint(name).id for name in about["joint_names"]]
angles, dofs, data = model.jnt_qposadr[joints], model.jnt_dofadr[joints], mujoco.MjData(model)
data.qpos[:7], data.qpos[angles] = about["root_pose"], about["default_positions"]
if clips := about.get("clips"):  # a controller that follows a clip starts as that does, and ends with it
    data.qvel[:6], data.qvel[dofs] = clips[0]["root_velocity"], clips[0]["joint_velocities"]
    arguments.seconds = arguments.seconds if clips[0]["loop"] else min(arguments.seconds, clips[0]["seconds"])

state, velocities = np.zeros(about["state_size"]), []
for _ in range(round(arguments.seconds / about["control_dt"])):
    mujoco.mj_kinematics(model, data)
    axes = data.xmat[model.jnt_bodyid[0]].reshape(3, 3)
    sensed = {"angular_velocity": data.qvel[3:6], "gravity": -axes[2], "command": arguments.command}
    sensed |= {"joint_positions": data.qpos[angles], "joint_velocities": data.qvel[dofs], "state": state}
    (targets,), (state,) = session.run(None, {name: np.float32([own]) for name, own in sensed.items()})
    velocities.append([*(data.qvel[:3] @ axes)[:2], data.qvel[5]])
    for _ in range(substeps):
        data.qfrc_applied[dofs] = np.clip(kp * (targets - data.qpos[angles]) - kd * data.qvel[dofs], -limits, limits)
        mujoco.mj_step(model, data)

forward, left, turn = np.mean(velocities, axis=0)
print(f"forward {forward:.2f} m/s, left {left:.2f} m/s, turn {turn:.2f} rad/s, height {data.qpos[2]:.2f} m")
