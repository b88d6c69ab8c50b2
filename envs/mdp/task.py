"""A task is a declaration, with logic that starts its episodes and keeps their variables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...native import Rig
from ..body.anatomy import Anatomy
from ..body.symmetry import Symmetry
from ..util.options import Options
from .actions import ActionMap
from .batch import Batch, Memory

BatchFunction = Callable[[Batch], np.ndarray]


class Start(NamedTuple):
    qpos: np.ndarray
    qvel: np.ndarray
    clearance: np.ndarray | None  # to which the lowest point is then moved
    memory: Memory
    blanks: np.ndarray | None = None  # rows of `Simulator.get_state`, where the worlds have rigs of their own


class TaskLogic:
    """Unless its start says otherwise, an episode's `target_height` is the standing height and its `command` is 0."""

    draws: int
    """How many uniform numbers a start is made from."""

    clips: Sequence[str] = ()

    def __init__(self, anatomy: Anatomy, action_map: ActionMap, dt: float, options: Any) -> None:
        self.anatomy, self.action_map, self.dt, self.options = anatomy, action_map, dt, options
        self.shared: Memory = {}
        """What the worlds learn together. Seeding all of them sets it to zero."""

    def start(self, draws: np.ndarray) -> Start:
        raise NotImplementedError

    def objective(self, batch: Batch) -> np.ndarray:
        raise NotImplementedError

    def begin(self, batch: Batch) -> None:
        """Add the variables that need the start's measurements."""

    def pre_physics_step(self, memory: Memory) -> np.ndarray | bool:
        """Before the physics, with the step counted: set what is asked for. Returns where that is the last step."""
        return False

    def control_centre(self, memory: Memory) -> np.ndarray:
        """The controls for an action of zero."""
        return self.action_map.centre

    def post_physics_step(self, batch: Batch) -> None:
        """After the physics: replace the variables that depend on it. This is recorded on a `Tape`."""

    def learn(self, memory: Memory, ended: np.ndarray, failed: np.ndarray) -> None:
        """Update `shared`, if it holds anything."""

    def mirrored(self, memory: Memory, symmetry: Symmetry) -> Memory | None:
        """Each of the task's own variables with left and right exchanged, or None if the task favours a side."""
        return None

    def ghost(self, memory: Memory) -> np.ndarray | None:
        """The `qpos` of a figure to draw beside each world."""
        return None

    def rig_of(self, memory: Memory, world: int) -> Rig:
        return self.anatomy.rig

    def meaning(self) -> dict[str, Any]:
        """Whatever else a policy depends on."""
        return {}


@dataclass(frozen=True)
class Task:
    name: str
    logic: type[TaskLogic]
    options: type[Options]
    observe: tuple[str, ...]
    reward: Mapping[str, float]
    terminate: tuple[str, ...]
    # Offered besides those of every task.
    blocks: tuple[BatchFunction, ...] = ()
    terms: tuple[BatchFunction, ...] = ()
    terminations: tuple[BatchFunction, ...] = ()
    reports: tuple[BatchFunction, ...] = ()
    """Go into `info`."""
    defaults: Callable[[], dict[str, Any]] = dict
    """Of the options that every task takes."""
    fixed: tuple[str, ...] = ()
    """Those of them that this task does not take."""
    clamp: float = 10.0
    max_episode_steps: int = 600

    @property
    def id(self) -> str:
        return f"surefoot/{self.name}-v0"
