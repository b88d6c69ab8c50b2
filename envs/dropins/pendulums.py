"""A pole, or two, balanced on a cart."""

from typing import Any, ClassVar

import numpy as np

from .model_file import ModelFile
from .task import Arrays, DropIn, Outcome

MOST_TILT = 0.2  # rad
LOWEST_TIP, WANTED_TIP = 1.0, 2.0  # m
LARGEST_OBSERVED = 10


class InvertedPendulum(DropIn):
    defaults: ClassVar = {"xml_file": "inverted_pendulum.xml", "frame_skip": 2, "reset_noise_scale": 0.01}
    reward_threshold, least_coordinates = 950.0, 2

    def evaluate(self, data: Arrays, velocity: np.ndarray, actions: np.ndarray) -> Outcome:
        upright = abs(data["qpos"][:, 1]) <= MOST_TILT
        return Outcome(upright.astype(float), ~upright, {"reward_survive": upright.astype(int)})


class InvertedDoublePendulum(DropIn):
    defaults: ClassVar = {
        "xml_file": "inverted_double_pendulum.xml",
        "frame_skip": 5,
        "healthy_reward": 10.0,
        "reset_noise_scale": 0.1,
    }
    reward_threshold, normal_speeds = 9100.0, True
    fields = ("xpos", "xmat", "qfrc_constraint")

    def __init__(self, file: ModelFile, options: Any) -> None:
        super().__init__(file, options)
        sites = [(index, site.pos) for index, body in enumerate(file.rig.bodies) for site in body.sites]
        if not sites or file.rig.world_sites:
            raise ValueError(f"{self.id} needs the first site of xml_file to be the upper pole's tip.")
        self._pole, self._tip = sites[0]

    def blocks(self, data: Arrays) -> Arrays:
        angles = data["qpos"][:, 1:]
        return {
            "cart": data["qpos"][:, :1],
            "sines": np.sin(angles),
            "cosines": np.cos(angles),
            "qvel": data["qvel"].clip(-LARGEST_OBSERVED, LARGEST_OBSERVED),
            "qfrc_constraint": data["qfrc_constraint"][:, :1].clip(-LARGEST_OBSERVED, LARGEST_OBSERVED),
        }

    def evaluate(self, data: Arrays, velocity: np.ndarray, actions: np.ndarray) -> Outcome:
        axes, origin = data["xmat"][:, self._pole].T, data["xpos"][:, self._pole].T.astype(float)
        x, _, z = sum((axis * share for axis, share in zip(axes, self._tip, strict=True)), origin)
        failed, (lower, upper) = z <= LOWEST_TIP, data["qvel"].T[1:3]
        survive = self.options.healthy_reward * ~failed
        distance, speed = 0.01 * x**2 + (z - WANTED_TIP) ** 2, 1e-3 * lower**2 + 5e-3 * upper**2
        terms = {"reward_survive": survive, "distance_penalty": -distance, "velocity_penalty": -speed}
        return Outcome(survive - distance - speed, failed, terms)
