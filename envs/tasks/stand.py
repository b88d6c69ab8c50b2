"""Reach and hold a target height, from a drop or a disturbed pose."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..body.symmetry import Symmetry
from ..mdp.batch import Batch, Memory
from ..mdp.task import Start, Task, TaskLogic
from ..util.arrays import side_by_side
from ..util.options import Options, Span, number, option, span
from ..util.rng import within

EASE = 0.97  # of the standing height: the knees are not locked, and servos sag under the load
# For each radian of disturbance: the root's speeds in m/s or rad/s, and the joints'.
ROOT_SPEED, JOINT_SPEED = 2.0, 5.0


@dataclass
class StandOptions(Options):
    height: Span | None = option(
        None, "The root's target height in metres, or a range. The default is 97% of its standing height.", span(0, 100)
    )
    drop: Span = option((0.0, 0.05), "The start's clearance in metres, or a range.", span(0, 1000))
    disturbance: float = option(0.1, "How far each joint may start from its home, in radians.", number(0, 3))


class Stand(TaskLogic):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        rig, root = self.anatomy.rig, self.anatomy.rig.bodies[0].joints
        # A quaternion's parts move half as far as its angle. The root turns half as far as a joint, and stays in place.
        shares = {"free": [0] * 3 + [0.25] * 4, "ball": [0.5] * 4, "hinge": [1], "slide": [0.1 * self.anatomy.height]}
        root_shares = shares | {"ball": [0.25] * 4, "hinge": [0.5], "slide": [0]}
        positions = [share for own in rig.joints for share in (root_shares if own in root else shares)[own.kind]]
        speeds = np.where(np.arange(rig.nv) < self.anatomy.root_dofs, ROOT_SPEED, JOINT_SPEED)
        self._noise = self.options.disturbance * np.concatenate([positions, speeds])
        self.draws = 2 + len(self._noise)

    def start(self, draws: np.ndarray) -> Start:
        anatomy, options = self.anatomy, self.options
        qpos, qvel = np.hsplit((2 * draws[:, 2:] - 1) * self._noise, [anatomy.rig.nq])
        easy = EASE * anatomy.height
        target = within(options.height or (easy, easy), draws[:, 0])
        qpos = np.clip(anatomy.home + qpos, *anatomy.limits)
        return Start(qpos, qvel, within(options.drop, draws[:, 1]), {"target_height": target})

    def mirrored(self, memory: Memory, symmetry: Symmetry) -> Memory | None:
        return {}

    def objective(self, batch: Batch) -> np.ndarray:
        """The target height, and how far the root is above it."""
        return side_by_side(batch.target_height, batch.height - batch.target_height)


STAND = Task(
    "Stand",
    Stand,
    StandOptions,
    observe=("root", "joints", "activations", "feet", "objective"),
    reward={
        "alive": 0.2,
        "height": 0.3,
        "balance": 0.3,
        "upright": 0.1,
        "support": 0.1,
        "pose": 0.2,
        "torque": -0.1,
        "activation_rate": -0.1,
        "joint_speed": -0.1,
    },
    terminate=("fallen",),
    traced=True,
)
