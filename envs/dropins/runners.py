"""The tasks that reward speed along x."""

import functools
import math
from typing import Any, ClassVar

import numpy as np

from .model_file import ModelFile
from .task import WITHOUT_POSITION, Arrays, DropIn, Outcome, inside, on_the_floor, sum_of_squares

FASTEST_OBSERVED = 10


class Runner(DropIn):
    def healthy(self, data: Arrays) -> np.ndarray | None:
        """None in a task that cannot be failed."""
        return None

    def contact_cost(self, data: Arrays) -> np.ndarray | None:
        return None

    def evaluate(self, data: Arrays, velocity: np.ndarray, actions: np.ndarray) -> Outcome:
        options, failed = self.options, False
        terms = {
            "reward_forward": options.forward_reward_weight * velocity[:, 0],
            "reward_ctrl": -options.ctrl_cost_weight * sum_of_squares(actions),
        }
        if (cost := self.contact_cost(data)) is not None:
            terms["reward_contact"] = -cost
        if (healthy := self.healthy(data)) is not None:
            terms["reward_survive"] = options.healthy_reward * healthy
            failed = options.terminate_when_unhealthy and ~healthy
        speeds = dict(zip(("x_velocity", "y_velocity"), velocity.T, strict=False))
        return Outcome(functools.reduce(np.add, terms.values()), failed, speeds | terms)


class Swimmer(Runner):
    defaults: ClassVar = {
        "xml_file": "swimmer.xml",
        "frame_skip": 4,
        "forward_reward_weight": 1.0,
        "ctrl_cost_weight": 1e-4,
        "reset_noise_scale": 0.1,
        WITHOUT_POSITION: True,
    }
    reward_threshold, position_size = 360.0, 2

    def state_info(self, data: Arrays) -> Arrays:
        return on_the_floor(data["qpos"])


class HalfCheetah(Runner):
    defaults: ClassVar = {**Swimmer.defaults, "xml_file": "half_cheetah.xml", "frame_skip": 5, "ctrl_cost_weight": 0.1}
    reward_threshold, position_size, normal_speeds = 4800.0, 1, True

    def state_info(self, data: Arrays) -> Arrays:
        return {"x_position": data["qpos"][:, 0]}


class Walker2d(Runner):
    defaults: ClassVar = {
        "xml_file": "walker2d_v5.xml",
        "frame_skip": 4,
        "forward_reward_weight": 1.0,
        "ctrl_cost_weight": 1e-3,
        "healthy_reward": 1.0,
        "terminate_when_unhealthy": True,
        "healthy_z_range": (0.8, 2.0),
        "healthy_angle_range": (-1.0, 1.0),
        "reset_noise_scale": 5e-3,
        WITHOUT_POSITION: True,
    }
    position_size = 1

    def blocks(self, data: Arrays) -> Arrays:
        return super().blocks(data) | {"qvel": data["qvel"].clip(-FASTEST_OBSERVED, FASTEST_OBSERVED)}

    def state_info(self, data: Arrays) -> Arrays:
        return {"x_position": data["qpos"][:, 0], "z_distance_from_origin": data["qpos"][:, 1] - self.init_qpos[1]}

    def healthy(self, data: Arrays) -> np.ndarray:
        qpos, options = data["qpos"], self.options
        return inside(qpos[:, 1], options.healthy_z_range) & inside(qpos[:, 2], options.healthy_angle_range)


class Hopper(Walker2d):
    defaults: ClassVar = {
        **Walker2d.defaults,
        "xml_file": "hopper.xml",
        "healthy_z_range": (0.7, math.inf),
        "healthy_angle_range": (-0.2, 0.2),
        "healthy_state_range": (-100.0, 100.0),
    }
    reward_threshold = 3800.0

    def healthy(self, data: Arrays) -> np.ndarray:
        state = np.concatenate([data["qpos"].T[2:], data["qvel"].T])
        return super().healthy(data) & inside(state, self.options.healthy_state_range).all(axis=0)


class Ant(Runner):
    defaults: ClassVar = {
        "xml_file": "ant.xml",
        "frame_skip": 5,
        "forward_reward_weight": 1.0,
        "ctrl_cost_weight": 0.5,
        "contact_cost_weight": 5e-4,
        "healthy_reward": 1.0,
        "main_body": 1,
        "terminate_when_unhealthy": True,
        "healthy_z_range": (0.2, 1.0),
        "contact_force_range": (-1.0, 1.0),
        "reset_noise_scale": 0.1,
        WITHOUT_POSITION: True,
        "include_cfrc_ext_in_observation": True,
    }
    reward_threshold, position_size, normal_speeds = 6000.0, 2, True
    fields = ("xpos", "cfrc_ext")

    def __init__(self, file: ModelFile, options: Any) -> None:
        super().__init__(file, options)
        names = file.rig.body_names
        bodies = {key: index for index, name in enumerate(names) for key in (name, index + 1)}
        if options.main_body not in bodies:
            raise ValueError(
                f"main_body is {options.main_body!r}, but must be 1 to {len(names)}, or one of: {', '.join(names)}."
            )
        self._main_body = bodies[options.main_body]
        self._of_the_world = 6 * np.clip(0.0, *options.contact_force_range) ** 2  # its forces are 0 before the clip

    def blocks(self, data: Arrays) -> Arrays:
        is_observed = self.options.include_cfrc_ext_in_observation
        return super().blocks(data) | ({"cfrc_ext": self._forces(data)} if is_observed else {})

    def structure(self, sizes: dict[str, int]) -> dict[str, int]:
        return super().structure(sizes) | {"cfrc_ext": sizes.get("cfrc_ext", 0)}

    def position(self, data: Arrays) -> np.ndarray:
        return data["xpos"][:, self._main_body, :2]

    def state_info(self, data: Arrays) -> Arrays:
        return on_the_floor(data["qpos"])

    def healthy(self, data: Arrays) -> np.ndarray:
        height, (low, high) = data["qpos"][:, 2], self.options.healthy_z_range
        return (low <= height) & (height <= high)

    def contact_cost(self, data: Arrays) -> np.ndarray:
        return self.options.contact_cost_weight * (sum_of_squares(self._forces(data)) + self._of_the_world)

    def _forces(self, data: Arrays) -> np.ndarray:
        return data["cfrc_ext"].clip(*self.options.contact_force_range)
