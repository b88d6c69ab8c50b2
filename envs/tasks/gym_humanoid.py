"""The fast preset of Humanoid-v5: Euler's integrator, its first 45 observations, and actions in [-1, 1]."""

from functools import cache
from typing import Any

import numpy as np

from ...native import Rig
from ..dropins.model_file import model_path
from ..mdp.batch import Batch
from ..mdp.task import Start, Task, TaskLogic
from ..util.arrays import side_by_side, squared_length, total
from ..util.options import Options

FRAME_SKIP = 5
RESET_NOISE = 0.01
HEALTHY_HEIGHTS = (1.0, 2.0)
MOST_CONTACT = 10 / 5e-7


@cache
def _defaults() -> dict[str, Any]:
    rig = Rig.load(model_path("humanoid.xml"), integrator="Euler")
    return {"rig": rig, "control_rate": 1 / (FRAME_SKIP * rig.dt), "guesses": False}


class GymHumanoid(TaskLogic):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        rig = self.anatomy.rig
        self.draws, self._qpos0 = rig.nq + rig.nv, rig.qpos0

    def start(self, draws: np.ndarray) -> Start:
        qpos, qvel = np.hsplit(RESET_NOISE * (2 * draws - 1), [len(self._qpos0)])
        return Start(self._qpos0 + qpos, qvel, None, {})

    def begin(self, batch: Batch) -> None:
        batch.memory.update(centre_x=batch.centre_of_mass[:, 0], x_velocity=batch.centre_velocity[:, 0])

    def post_physics_step(self, batch: Batch) -> None:
        centre_x = batch.centre_of_mass[:, 0]
        batch.memory.update(centre_x=centre_x, x_velocity=(centre_x - batch.centre_x) / self.dt)

    def objective(self, batch: Batch) -> np.ndarray:
        """The direction of +x in the heading frame."""
        cosine, sine = batch.heading.T
        return side_by_side(cosine, -sine)


def state(batch: Batch) -> np.ndarray:
    """Humanoid-v5's first 45 numbers: `qpos` without x and y, then `qvel`."""
    return side_by_side(batch.qpos.T[2:], batch.qvel.T)


def survive(batch: Batch) -> np.ndarray:
    """1 while the torso is between 1 and 2 m high."""
    return (batch.height > HEALTHY_HEIGHTS[0]) & (batch.height < HEALTHY_HEIGHTS[1]) & (batch.diverged < 1)


def forward(batch: Batch) -> np.ndarray:
    """The centre of mass's speed along x during the step."""
    return batch.x_velocity


def ctrl(batch: Batch) -> np.ndarray:
    """Cost: the sum of the squared controls."""
    return total((batch.action.T * batch.action_map.span[:, None]) ** 2)


def contact(batch: Batch) -> np.ndarray:
    """Cost: the sum of each body's squared contact force and its moment about the centre of mass, at most 2e7."""
    forces, levers = batch.ground_forces.T + batch.self_forces.T, batch.positions.T - batch.centre_of_mass.T[:, None]
    x, y, z = levers * forces  # |r x f|^2 = |r|^2 |f|^2 - (r . f)^2
    squares = squared_length(forces) * (1 + squared_length(levers)) - (x + y + z) ** 2
    return np.minimum(total(squares), MOST_CONTACT)


def unhealthy(batch: Batch) -> np.ndarray:
    """The torso is not between 1 and 2 m high."""
    return ~survive(batch)


def x_position(batch: Batch) -> np.ndarray:
    """The torso's, in metres."""
    return batch.qpos[:, 0]


def x_velocity(batch: Batch) -> np.ndarray:
    """The centre of mass's during the step, in m/s."""
    return batch.x_velocity


GYM_HUMANOID = Task(
    "GymHumanoid",
    GymHumanoid,
    Options,
    observe=("state",),
    reward={"survive": 5.0, "forward": 1.25, "ctrl": -0.1, "contact": -5e-7},
    terminate=("unhealthy",),
    blocks=(state,),
    terms=(survive, forward, ctrl, contact),
    terminations=(unhealthy,),
    reports=(x_position, x_velocity),
    traced=True,
    defaults=_defaults,
    clamp=1e5,  # the speed at which a world has diverged
    max_episode_steps=1000,
)
