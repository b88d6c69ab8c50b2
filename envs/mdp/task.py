"""A task is a declaration, with logic that starts its episodes and keeps their variables."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from ...native import Rig
from ..body.anatomy import Anatomy
from ..body.symmetry import Symmetry
from ..util.options import Options, listed
from .actions import ActionMap
from .batch import Batch, Memory

BatchFunction = Callable[[Batch], np.ndarray]

OFFERED_AS = {"observe": "blocks", "privileged": "blocks", "reward": "terms", "terminate": "terminations"}


def name_of(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__).strip("<>")


class Start(NamedTuple):
    qpos: np.ndarray
    qvel: np.ndarray
    clearance: np.ndarray | None  # to which the lowest point is then moved
    memory: Memory  # the task's own variables, each with a row for each world
    blanks: np.ndarray | None = None  # rows of `Simulator.get_state`, where the worlds have rigs of their own


class TaskLogic:
    """Unless its start says otherwise, an episode's `target_height` is the standing height and its `command` is 0."""

    draws: int = 1
    """How many uniform numbers a start is made from."""

    clips: Sequence[str] = ()

    def __init__(self, anatomy: Anatomy, action_map: ActionMap, dt: float, options: Any) -> None:
        self.anatomy, self.action_map, self.dt, self.options = anatomy, action_map, dt, options
        self.shared: Memory = {}
        """What the worlds learn together. Seeding all of them sets it to zero."""

    @staticmethod
    def defaults_for(given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Defaults, of the options that every task takes, that follow from the options that were given."""
        return {}

    @staticmethod
    def scene(rig: Rig, options: Any) -> Rig:
        """The rig in the surroundings in which it is simulated. The anatomy is found before this."""
        return rig

    @staticmethod
    def reach_shares(anatomy: Anatomy) -> np.ndarray | float:
        """Multiplies what an action of 1 does, for all actuators or for each."""
        return 1.0

    def start(self, draws: np.ndarray) -> Start:
        """From `draws` alone, a row for each world. By default it is at rest on the ground, in the home pose."""
        count, anatomy = len(draws), self.anatomy
        return Start(np.tile(anatomy.home, (count, 1)), np.zeros((count, anatomy.rig.nv)), np.zeros(count), {})

    def objective(self, batch: Batch) -> np.ndarray:
        """The command."""
        return batch.command

    def begin(self, batch: Batch) -> None:
        """Add the variables that need the start's measurements."""

    def pre_physics_step(self, memory: Memory) -> np.ndarray | bool:
        """Before the physics, with the step counted: set what is asked for. Returns where that is the last step."""
        return False

    def control_centre(self, memory: Memory) -> np.ndarray:
        """The controls for an action of zero."""
        return self.action_map.centre

    def post_physics_step(self, batch: Batch) -> None:
        """After the physics: replace variables in `batch.memory`, such as the command. The terms see the new ones."""

    def learn(self, memory: Memory, ended: np.ndarray, failed: np.ndarray) -> None:
        """Update `shared`, if it holds anything."""

    def mirrored(self, memory: Memory, symmetry: Symmetry) -> Memory | None:
        """Each of the task's own variables with left and right exchanged, or None if the task favours a side."""
        return None

    def ghost(self, memory: Memory) -> np.ndarray | None:
        """The `qpos` of a figure to draw beside each world."""
        return None

    def rig_of(self, memory: Memory, world: int) -> Rig | None:
        """A world's own, where each has one."""
        return None

    def meaning(self) -> dict[str, Any]:
        """Whatever else a policy depends on."""
        return {}


@dataclass(frozen=True)
class Task:
    name: str
    logic: type[TaskLogic] = TaskLogic
    options: type[Options] = Options
    _: KW_ONLY
    # Each is the name of one on offer, or a function. That is then put on offer, and its name takes its place.
    observe: Sequence[Any]
    reward: Mapping[Any, float]
    terminate: Sequence[Any] = ()
    privileged: Sequence[Any] = ()
    events: Sequence[Callable[[Batch], None]] = ()
    """Are called before each step's physics, and may change `batch.simulator` and `batch.memory`."""
    # Offered besides those of every task.
    blocks: tuple[BatchFunction, ...] = ()
    terms: tuple[BatchFunction, ...] = ()
    terminations: tuple[BatchFunction, ...] = ()
    reports: tuple[BatchFunction, ...] = ()
    """Go into `info`."""
    defaults: Mapping[str, Any] | Callable[[], Mapping[str, Any]] = dict
    """Of the options that every task takes, or a function that gives them."""
    fixed: tuple[str, ...] = ()
    """Those of them that this task does not take."""
    saved: tuple[str, ...] = ()
    """Those of its own options that are part of a saved state."""
    traced: bool = False
    """Whether its logic's `post_physics_step` and `objective` and all that it offers are recorded, to run in C++."""
    clamp: float = 10.0
    max_episode_steps: int = 600

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and re.fullmatch(r"\w+", self.name, re.ASCII)):
            raise ValueError(f"A task's name is {self.name!r}, but must be one word, such as 'Jump'.")
        for field, offered in OFFERED_AS.items():
            given, functions = getattr(self, field), getattr(self, offered)
            items = list(given) if isinstance(given, Mapping) else listed(given)
            functions = (*functions, *(own for own in items if callable(own) and own not in functions))
            if twins := [name for name, count in Counter(map(name_of, functions)).items() if count > 1]:
                raise ValueError(f"Two of {self.name}'s {offered} are named {twins[0]!r}. Give each its own name.")
            names = tuple(name_of(own) if callable(own) else own for own in items)
            object.__setattr__(self, offered, functions)
            is_weighted = isinstance(given, Mapping)
            object.__setattr__(self, field, dict(zip(names, given.values(), strict=True)) if is_weighted else names)

    @property
    def id(self) -> str:
        return f"surefoot/{self.name}-v0"
