"""What one of Gymnasium's tasks is: functions of MuJoCo's `mjData`, here for a whole batch."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..util.arrays import total
from ..util.options import Span
from .model_file import ModelFile

Arrays = dict[str, np.ndarray]  # each with the worlds first

WITHOUT_POSITION = "exclude_current_positions_from_observation"


class Outcome(NamedTuple):
    rewards: np.ndarray
    failed: np.ndarray | bool
    info: Arrays


class DropIn:
    """`data` has `qpos` and `qvel` in float64, and the `fields`, without the world's body."""

    name: ClassVar[str]
    id: ClassVar[str]
    defaults: ClassVar[Mapping[str, Any]]
    """Gymnasium's keyword arguments for it."""
    reward_threshold: ClassVar[float | None] = None
    max_episode_steps = 1000
    normal_speeds = False
    """Whether a start's speeds have Gaussian noise, in place of uniform."""
    position_size = 0
    """How many numbers at the start of `qpos` say where on the floor it is."""
    least_coordinates = 3
    """In `qpos` and in `qvel`, of a file that it can use."""
    fields: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        cls.name, cls.id = cls.__name__, f"surefoot/{cls.__name__}-v5"

    def __init__(self, file: ModelFile, options: Any) -> None:
        self.file, self.options = file, options
        self.init_qpos, self.init_qvel = file.rig.qpos0.copy(), np.zeros(file.rig.nv)
        self.skipped = self.position_size * getattr(options, WITHOUT_POSITION, False)
        if file.rig.nv < self.least_coordinates or not file.rig.nu:
            raise ValueError(
                f"xml_file has {file.rig.nv} degrees of freedom and {file.rig.nu} actuators, "
                f"but {self.id} needs at least {self.least_coordinates} and 1."
            )
        if file.has_static_bodies and "cfrc_ext" in self.fields:
            raise ValueError(
                f"xml_file has bodies that are fixed to the world, which {self.id} would count among the robot's. "
                "Put their geoms directly in <worldbody>."
            )

    def blocks(self, data: Arrays) -> Arrays:
        """The parts of the observation, in order."""
        return {"qpos": data["qpos"][:, self.skipped :], "qvel": data["qvel"]}

    def structure(self, sizes: dict[str, int]) -> dict[str, int]:
        """Gymnasium's `observation_structure`, from the blocks' sizes."""
        return {"skipped_qpos": self.skipped, **sizes} if self.position_size else sizes

    def position(self, data: Arrays) -> np.ndarray:
        """(worlds, 1 or 2): the point whose velocity is rewarded."""
        return data["qpos"][:, : self.position_size]

    def state_info(self, data: Arrays) -> Arrays:
        """The part of `info` that a reset gives too."""
        return {}

    def evaluate(self, data: Arrays, velocity: np.ndarray, actions: np.ndarray) -> Outcome:
        """`velocity` is that of `position`, during the step."""
        raise NotImplementedError


def sum_of_squares(values: np.ndarray) -> np.ndarray:
    return total(np.square(values.T, dtype=float))


def inside(values: np.ndarray, span: Span) -> np.ndarray:
    return (span[0] < values) & (values < span[1])


def on_the_floor(qpos: np.ndarray) -> Arrays:
    x, y = qpos[:, 0], qpos[:, 1]
    return {"x_position": x, "y_position": y, "distance_from_origin": np.sqrt(x * x + y * y)}
