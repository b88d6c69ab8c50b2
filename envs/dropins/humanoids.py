"""The two tasks of Gymnasium's humanoid."""

import math
from typing import Any, ClassVar

import numpy as np

from .model_file import ModelFile
from .runners import Runner
from .task import WITHOUT_POSITION, Arrays, DropIn, Outcome, inside, on_the_floor, sum_of_squares

OPTIONAL_BLOCKS = ("cinert", "cvel", "qfrc_actuator", "cfrc_ext")
ROOT_DOFS = 6
SHARED = {"frame_skip": 5, "ctrl_cost_weight": 0.1, "reset_noise_scale": 0.01, WITHOUT_POSITION: True}
SHARED |= {f"include_{name}_in_observation": True for name in OPTIONAL_BLOCKS}


class HumanoidBody(DropIn):
    position_size, least_coordinates = 2, ROOT_DOFS + 1
    fields = ("centre_of_mass", "cfrc_ext")

    def __init__(self, file: ModelFile, options: Any) -> None:
        super().__init__(file, options)
        self._observed = [name for name in OPTIONAL_BLOCKS if getattr(options, f"include_{name}_in_observation")]
        self.fields = (*self.fields, *self._observed)

    def blocks(self, data: Arrays) -> Arrays:
        more = {name: data[name][:, ROOT_DOFS * (name == "qfrc_actuator") :] for name in self._observed}
        return super().blocks(data) | more

    def structure(self, sizes: dict[str, int]) -> dict[str, int]:
        names = ("qpos", "qvel", *OPTIONAL_BLOCKS, "ten_length", "ten_velocity")
        return super().structure({name: sizes.get(name, 0) for name in names})

    def _tendons(self, data: Arrays) -> Arrays:
        file = self.file
        return {
            "tendon_length": file.along_tendons(data["qpos"], file.rig.qpos_slices),
            "tendon_velocity": file.along_tendons(data["qvel"], file.rig.qvel_slices),
        }


class Humanoid(HumanoidBody, Runner):
    defaults: ClassVar = {
        "xml_file": "humanoid.xml",
        "forward_reward_weight": 1.25,
        "contact_cost_weight": 5e-7,
        "contact_cost_range": (-math.inf, 10.0),
        "healthy_reward": 5.0,
        "terminate_when_unhealthy": True,
        "healthy_z_range": (1.0, 2.0),
        **SHARED,
    }

    def position(self, data: Arrays) -> np.ndarray:
        return data["centre_of_mass"][:, :2]

    def state_info(self, data: Arrays) -> Arrays:
        return on_the_floor(data["qpos"]) | self._tendons(data)

    def healthy(self, data: Arrays) -> np.ndarray:
        return inside(data["qpos"][:, 2], self.options.healthy_z_range)

    def contact_cost(self, data: Arrays) -> np.ndarray:
        options = self.options
        return (options.contact_cost_weight * sum_of_squares(data["cfrc_ext"])).clip(*options.contact_cost_range)


class HumanoidStandup(HumanoidBody):
    defaults: ClassVar = {
        "xml_file": "humanoidstandup.xml",
        "uph_cost_weight": 1.0,  # Gymnasium takes it, and does not use it
        "impact_cost_weight": 5e-7,
        "impact_cost_range": (-math.inf, 10.0),
        **SHARED,
    }

    def state_info(self, data: Arrays) -> Arrays:
        x, y, z = data["qpos"].T[:3]
        return {"x_position": x, "y_position": y, "z_distance_from_origin": z - self.init_qpos[2]} | self._tendons(data)

    def evaluate(self, data: Arrays, velocity: np.ndarray, actions: np.ndarray) -> Outcome:
        options = self.options
        height = data["qpos"][:, 2] / self.file.rig.dt
        effort = options.ctrl_cost_weight * sum_of_squares(actions)
        impact = (options.impact_cost_weight * sum_of_squares(data["cfrc_ext"])).clip(*options.impact_cost_range)
        terms = {"reward_linup": height, "reward_quadctrl": -effort, "reward_impact": -impact}
        return Outcome(height - effort - impact + 1, False, terms)
