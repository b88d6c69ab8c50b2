"""The part of a controller that follows clips: their tables, and the blocks that compare the sensors with them."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ....envs.core.config import EnvConfig
from ....envs.mdp import blocks, sensing
from ....envs.tasks import robot_imitation as robots
from ....envs.tasks.imitate import Imitate

BLOCKS = (*robots.SENSED_BLOCKS, blocks.objective)
STATE = 2  # numbers at the state's end: the sum that `turned` reads, and the clip's index


def follows_clips(config: Any) -> bool:
    return type(logic := getattr(config, "logic", None)) is Imitate and logic.is_robot


class ClipTables(nn.Module):
    """As the task's library is read. A frame counts on past a clip's end, which holds its last pose unless it loops."""

    def __init__(self, config: EnvConfig) -> None:
        super().__init__()
        library = config.logic.library
        tables = {name: library.tables[name] for name in ("controls", "cues", *robots.TABLES)}
        self._tables = {name: torch.tensor(values).reshape(len(values), -1) for name, values in tables.items()}
        self._firsts, self._lasts = torch.tensor(library.firsts), torch.tensor(library.lasts)
        self._loops, self._dt = torch.tensor(library.loops), config.dt
        self._count = len(library.lasts)
        self._ahead = torch.tensor([0, 1, *config.logic.options.lookahead])

    def forward(self, sensed: dict[Any, Tensor], begun: Tensor, frame: Tensor, own: Tensor) -> Any:
        """The blocks' values, the targets for an action of 0, and the next `own` state."""
        turned, clip = own.split(1, 1)
        index = clip.long().clamp(0, self._count - 1)
        frames, last = frame.long() + self._ahead, self._lasts[index]
        rows = self._firsts[index] + torch.where(self._loops[index], frames % last, frames.minimum(last))
        now = {name: table[rows[:, 0]] for name, table in self._tables.items() if name not in ("controls", "cues")}
        gyro, gravity = sensed[sensing.gyro], sensed[sensing.gravity]
        turned = turned + begun * self._dt * (-(gyro * gravity).sum(1, keepdim=True) - now["turn_rate"])
        angle = math.tau * frame / last
        values = {
            robots.gyro_error: gyro - now["gyro"],
            robots.gravity_error: gravity - now["gravity"],
            robots.position_errors: sensed[sensing.joint_positions] - now["angles"],
            robots.velocity_errors: sensed[sensing.joint_velocities] - now["speeds"],
            robots.turned: turned,
            robots.cue: self._tables["cues"][rows[:, 2:]].flatten(1),
            blocks.objective: torch.cat([angle.cos(), angle.sin()], 1),
        }
        return values, self._tables["controls"][rows[:, 1]], torch.cat([turned, clip], 1)


def described_clips(config: EnvConfig) -> dict[str, Any]:
    """For the metadata. The pose in which to start is the first clip's."""
    library, servos = config.logic.library, config.rig.actuators
    qpos, qvel = (library.tables[name][library.firsts].astype(float) for name in ("qpos", "qvel"))
    qpos[:, 2] += library.tables["depth"][library.firsts]
    dofs = np.array([config.rig.qvel_slices[own.joint].start for own in servos])
    clips = [
        {
            "seconds": float(last * config.dt),
            "loop": bool(loop),
            "root_pose": pose[:7].tolist(),
            "root_velocity": speeds[:6].tolist(),
            "joint_positions": pose[dofs + 1].tolist(),
            "joint_velocities": speeds[dofs].tolist(),
        }
        for last, loop, pose, speeds in zip(library.lasts, library.loops, qpos, qvel, strict=True)
    ]
    return {"clips": clips, "root_pose": clips[0]["root_pose"], "default_positions": clips[0]["joint_positions"]}
