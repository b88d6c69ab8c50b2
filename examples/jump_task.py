"""A task of one's own: a quadruped jumps every two seconds, as high as it is told. Copy this to your working folder.

surefoot train jump_task:Jump --samples 2e6 -o runs/jump              # or add --rig go2/scene.xml
surefoot watch runs/jump
"""

from dataclasses import dataclass

import numpy as np

from surefoot.envs import TASKS, Batch, Options, Start, Task, TaskLogic, closeness, option

PERIOD, TAKE_OFF = 2.0, 1.0  # s
GRAVITY = 9.81


@dataclass
class JumpOptions(Options):
    highest: float = option(0.3, "The highest jump that is asked for, in metres.")
    gust: float = option(0.2, "The strongest sideways wind, as a share of the weight.")


class Jumping(TaskLogic):
    draws = 2

    def start(self, draws: np.ndarray) -> Start:
        """The home pose, and the episode's own variables."""
        variables = {"rise": self.asked(draws[:, 0]), "wind": self.options.gust * (2 * draws[:, 1] - 1)}
        return super().start(draws)._replace(memory=variables)

    def post_physics_step(self, batch: Batch) -> None:
        """A new command for each jump."""
        batch.memory["rise"] = np.where(batch.every(PERIOD), self.asked(batch.uniform("rise")[:, 0]), batch.rise)

    def asked(self, shares: np.ndarray) -> np.ndarray:
        return self.options.highest * (0.5 + 0.5 * shares)

    def objective(self, batch: Batch) -> np.ndarray:
        """How high, and when."""
        angle = 2 * np.pi * batch.time / PERIOD
        return np.stack([batch.rise, np.cos(angle), np.sin(angle), *plan(batch)], axis=1)

    def mirrored(self, memory: dict[str, np.ndarray], symmetry: object) -> dict[str, np.ndarray]:
        """With this the trainer uses the body's symmetry."""
        return {"rise": memory["rise"], "wind": -memory["wind"]}


def plan(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """The root's height over its usual one, and its upward speed: a crouch, then a free flight."""
    speed, since = np.sqrt(2 * GRAVITY * batch.rise), batch.time % PERIOD - TAKE_OFF
    flight = speed * since - GRAVITY * since**2 / 2
    crouch = -0.35 * batch.anatomy.height * np.exp(-(((since + 0.15) / 0.12) ** 2)) * (since < 0)
    pushing = speed * np.clip(1 + since / 0.12, 0, 1) * (since <= 0)
    return np.maximum(flight, 0) + crouch, np.where(flight > 0, speed - GRAVITY * since, pushing)


def wind(batch: Batch) -> None:
    """An event acts on the simulator before each step."""
    torque_and_force = np.zeros((len(batch), 6))
    torque_and_force[:, 4] = batch.wind * batch.anatomy.weight
    batch.simulator.set_push(0, torque_and_force)


def on_course(batch: Batch) -> np.ndarray:
    """A term: the root follows the plan."""
    height, speed = plan(batch)
    return 1 - abs(batch.height - batch.target_height - height) / 0.3 - abs(batch.centre_velocity[:, 2] - speed) / 3


def no_spin(batch: Batch) -> np.ndarray:
    return closeness((batch.angular_velocities[:, 0] ** 2).sum(axis=1), 1.0)


def flipped(batch: Batch) -> np.ndarray:
    """A termination."""
    return batch.root_rotation[:, 2, 2] < 0.5


SENSED = ("gyro", "gravity", "joint_positions", "joint_velocities", "action", "objective")

Jump = Task(
    "Jump",
    Jumping,
    JumpOptions,
    observe=SENSED,
    privileged=(*SENSED, "root", "feet"),
    reward={on_course: 3.0, no_spin: 0.3, "upright": 0.5, "velocity": 0.3, "pose": 0.3, "activation_rate": -0.3},
    terminate=(flipped,),
    events=(wind,),
    defaults={**TASKS["Velocity"].defaults, "push": 0, "action_scale": 5.0},
    max_episode_steps=400,
)
