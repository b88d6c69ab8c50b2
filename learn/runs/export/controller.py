"""A whole controller as an ONNX graph: a robot's sensors in, the task's blocks and the actor, and joint targets out."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ....envs.core.config import EnvConfig
from ....envs.mdp import blocks, sensing
from ....envs.mdp.task import TaskLogic
from ....envs.tasks.gait import clock
from ....envs.tasks.stride import STILL
from ....envs.tasks.velocity import Velocity
from ...ppo.networks import Network
from . import clips
from .graph import write_graph

FORMAT = 1
BLOCKS = (*sensing.SENSED, blocks.action, clock)  # those that the file's inputs and state can give


class Controller(nn.Module):
    """A row of `state` is: 1 once an episode has begun, the clock's phase, the last action, the history, the memory.

    For clips, the phase is the frame, and their own numbers come last.
    """

    def __init__(self, network: Network, config: EnvConfig, layout: Any) -> None:
        super().__init__()
        self.network, self._config, earlier = network, config, layout.get("history", slice(0, 0))
        self.sizes = [1, 1, config.rig.nu, earlier.stop - earlier.start, network.blank_state(1).shape[1]]
        self._clips = clips.ClipTables(config) if clips.follows_clips(config) else None
        self.sizes.append(clips.STATE if self._clips else 0)
        self._home, self._centre, self._span, self._low, self._high = torch.tensor(
            np.array([_home(config), config.action_map.centre, config.action_map.span, *_target_ranges(config)]),
            dtype=torch.float32,
        )

    def forward(
        self,
        angular_velocity: Tensor,
        gravity: Tensor,
        command: Tensor,
        positions: Tensor,
        speeds: Tensor,
        state: Tensor,
    ) -> tuple[Tensor, Tensor]:
        config, (begun, phase, action, history, memory, own_state) = self._config, state.split(self.sizes, 1)
        values = {sensing.gyro: angular_velocity, sensing.gravity: gravity, sensing.command: command}
        values |= {sensing.joint_positions: positions - self._home, sensing.joint_velocities: speeds}
        values[blocks.action], centre = action, self._centre
        if self._clips:
            compared, centre, own_state = self._clips(values, begun, phase, own_state)
            values, phase = values | compared, phase + 1
        if clock in (read := _blocks(config).values()):
            angle, moving = math.tau * phase, command.square().sum(1, keepdim=True) > STILL**2
            values[clock] = torch.cat([angle.cos(), angle.sin(), moving.float()], 1)
            phase = phase + config.logic.cadence * config.dt
            phase = phase - phase.floor()
        frame = torch.cat([getattr(own, "sensor_scale", 1) * values[own] for own in read], 1)
        observation = frame = frame.clamp(-config.task.clamp, config.task.clamp)
        if earlier := config.settings.history - 1:
            observation = torch.cat([frame, torch.where(begun > 0, history, frame.repeat(1, earlier))], 1)
            history = observation[:, : self.sizes[3]]
        action, memory = self.network.act(observation, memory, begun[:, 0] == 0)
        action = self.network.to_bounds(action)
        targets = (centre + self._span * action).maximum(self._low).minimum(self._high)
        parts = (torch.ones_like(begun), phase, action, history, memory, own_state)
        return targets, torch.cat([own for own, size in zip(parts, self.sizes, strict=True) if size], 1)


def write_controller(network: Network, envs: Any, metadata: dict[str, str], path: Path) -> None:
    config = envs.unwrapped._episodes.config
    if reason := _obstacle(config, envs.layout):
        raise ValueError(f"This policy cannot be a controller: {reason}. Without --controller, its actor is exported.")
    controller, servos = Controller(network, config, envs.layout), config.rig.actuators
    described = {
        "format": FORMAT,
        "joint_names": [own.joint for own in servos],
        "kp": [own.kp for own in servos],
        "kd": [own.kv for own in servos],
        "torque_limits": [own.forcerange[1] for own in servos],
        "default_positions": _home(config),
        "control_dt": config.dt,
        "root_pose": config.anatomy.home[:7].tolist() if config.rig.floating else None,
        "state_size": sum(controller.sizes),
        **(clips.described_clips(config) if clips.follows_clips(config) else {}),
    }
    widths = dict.fromkeys(("angular_velocity", "gravity", "command"), 3)
    widths |= {"joint_positions": len(servos), "joint_velocities": len(servos), "state": sum(controller.sizes)}
    inputs = {name: torch.zeros(2, width) for name, width in widths.items()}
    metadata = metadata | {"controller": json.dumps(described)}
    write_graph(controller, inputs, ["joint_targets", "next_state"], metadata, path)


def _obstacle(config: Any, layout: Any) -> str | None:
    """Why the file could not do what the environment does."""
    offered = (*BLOCKS, *clips.BLOCKS) if (following := clips.follows_clips(config)) else BLOCKS
    known = {name for name, own in _blocks(config).items() if own in offered} | {"history"}
    if unknown := [name for name in layout if name not in known]:
        names = ", ".join(own.__name__ for own in offered)
        return f"its actor reads {', '.join(unknown)}, but the file's inputs give only the blocks {names}"
    if "clock" in layout and type(config.logic).post_physics_step is not Velocity.post_physics_step:
        return "its task has a post_physics_step of its own, and so may keep another clock than Velocity's"
    if type(config.logic).control_centre is not TaskLogic.control_centre and not following:
        return "its task moves the joints' targets too"
    rig, joints = config.rig, {own.name: own for own in config.rig.joints}
    for own in rig.actuators:
        is_servo = own.gain == own.kp > 0 and own.gear[0] == 1 and not own.bias and own.filter == "none"
        if not (is_servo and joints[own.joint].nv == 1 and 0 < -own.forcerange[0] == own.forcerange[1] < math.inf):
            return f'{own.joint!r} has no plain servo with a torque limit, as actions="targets" gives each joint'
    if np.any(np.diff([rig.qvel_slices[own.joint].start for own in rig.actuators]) <= 0):
        return 'its servos are not one for each joint, in their order, as with actions="targets"'
    return None


def _blocks(config: Any) -> dict[str, Any]:
    """By name, the function of each that the actor reads. A drop-in task has none."""
    return {name: getattr(own, "function", own) for name, own in getattr(config, "blocks", {}).items()}


def _home(config: EnvConfig) -> list[float]:
    return [float(config.anatomy.home[config.rig.qpos_slices[own.joint].start]) for own in config.rig.actuators]


def _target_ranges(config: EnvConfig) -> np.ndarray:
    return np.array([own.ctrlrange for own in config.rig.actuators]).T
