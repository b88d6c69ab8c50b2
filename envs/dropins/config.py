"""One of Gymnasium's tasks with its keyword arguments resolved."""

import copy
import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ...native import Rig, Simulator
from ...native.util.arguments import real_number
from ..core.config import Config
from ..core.layout import Layout
from ..core.layout_hash import rig_parts
from ..engines import simulator_class
from .model_file import ModelFile
from .options import COMMON, checked
from .task import Arrays, DropIn


class DropInConfig(Config):
    def __init__(self, task: type[DropIn], given: Mapping[str, Any]) -> None:
        defaults = {**task.defaults, **COMMON}
        super().__init__(task, given, defaults)
        values = defaults | {name: checked(name, value) for name, value in self.given.items()}
        self.options = options = SimpleNamespace(**values)
        self.logic = task(ModelFile(options.xml_file), options)
        self.source = self.logic.file.rig
        self.rig = Rig.load(self.source, contact_model=options.contact_model, integrator=options.integrator)
        self.dt = self.rig.dt * options.frame_skip
        self._fields = ("qpos", "qvel", "diverged", *self.logic.fields)

    def _with(self, options: Mapping[str, Any]) -> "DropInConfig":
        config = copy.copy(self)
        config.rig = self.rig.replace(**options)
        return config

    def simulator(self, worlds: int, threads: int | None) -> Simulator:
        return simulator_class(self.options.engine)(self.rig, worlds, threads=threads, precision=self.options.precision)

    def data(self, simulator: Simulator, controls: np.ndarray | None = None) -> Arrays:
        """As `mj_forward` leaves it or, with controls, as a step of the task does."""
        data = simulator.batch.dynamics(self._fields, controls, 0 if controls is None else self.options.frame_skip)
        data["qpos"], data["qvel"] = data["qpos"].astype(float), data["qvel"].astype(float)
        return data

    def observe(self, data: Arrays, out: np.ndarray | None = None) -> np.ndarray:
        blocks = [own.reshape(len(own), -1) if own.ndim > 2 else own for own in self.logic.blocks(data).values()]
        return np.concatenate(blocks, axis=1, out=out)

    def layout(self, example: Arrays) -> Layout:
        rig = self.rig
        meanings = {
            "task": [self.task.id, getattr(self.options, "contact_force_range", None)],
            **rig_parts(rig, rig.qpos0, [], np.zeros(rig.nu), np.ones(rig.nu)),
            "control rate": [self.dt, self.options.frame_skip],
        }
        return Layout({name: own[0].size for name, own in self.logic.blocks(example).items()}, meanings)

    def action_space(self) -> Box:
        """As in Gymnasium, an actuator without a `ctrlrange` has the range 0 to 0, which binds no action."""
        ranges = [own.ctrlrange if math.isfinite(own.ctrlrange[0]) else (0, 0) for own in self.rig.actuators]
        low, high = np.array(ranges, np.float32).T
        return Box(low, high, dtype=np.float32)

    def view(self) -> dict[str, Any]:
        """MuJoCo's angles say where the camera looks, and ours where it is."""
        view, camera = (
            {"width": self.options.width, "height": self.options.height},
            self.options.default_camera_config or {},
        )
        if "azimuth" in camera:
            view["azimuth"] = real_number("The camera's azimuth", camera["azimuth"], -1e6, 1e6) - 180
        if "elevation" in camera:
            view["elevation"] = max(0.0, -real_number("The camera's elevation", camera["elevation"], -90, 90))
        return view
