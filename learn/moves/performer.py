"""A ragdoll that performs a clip. Its controller, assist and reward are in native/src/moves/."""

from functools import lru_cache
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from ...native import Measurements, Rig, Simulator
from ...native.extension import MoveController, MovePerformer, Tables, instruction_set
from .controller import BALANCE_JOINTS, Parameters, flatten, kind_of
from .reference import ReferenceClip

Solver = Literal["xpbd", "aba"]
SOLVERS: tuple[Solver, ...] = get_args(Solver)

# In body weights: for a m, for a m/s, and in all. It lifts by a point that is fixed to the pelvis and, in the clip,
# `harness` metres straight above it. Lifted by the pelvis itself, a walk turns upside down within a few cycles.
ASSIST = {"stiffness": 25.0, "damping": 1.8, "most": 2.0, "harness": 1.0}
SPEED_STD = np.r_[0.1, 0.1, 0, np.full(39, 0.2)]  # of a perturbed start: m/s over the ground, and rad/s at each joint


class Outcome(NamedTuple):
    """Of one control step."""

    reward: float
    pose_error: float  # the mean over the joints, in radians
    lift: float  # the size of the assist's force, in body weights
    down: bool  # the pelvis is far under the clip's, or tilted far from it


@lru_cache(8)
def simulator_of(rig: Rig, solver: Solver) -> Simulator:
    """For its tables and layouts. It is never stepped."""
    return Simulator(rig, 1, threads=1, solver=solver)


def roles_of(rig: Rig) -> np.ndarray:
    """Each joint's part in keeping balance."""
    roles = np.zeros(len(rig.bodies) - 1, MoveController.role_type)
    for role, name in zip(roles, rig.body_names[1:], strict=True):
        side, _, part = name.partition("_") if "_" in name else ("both", "", name)
        role["part"] = BALANCE_JOINTS.index(part) if part in BALANCE_JOINTS else -1
        role["side"] = ("left", "right", "both").index(side)
    return roles


def controller_of(clip: ReferenceClip, kind: str, assist: bool, solver: Solver) -> MoveController:
    batch = simulator_of(clip.rig, solver).batch
    tables: Tables = batch.tables | {"parameters": batch.read_parameters(batch.all), "roles": roles_of(clip.rig)}
    move = clip.poses, clip.stance, clip.loop, kind == "balance"
    return MoveController(tables, instruction_set(), *move, **(ASSIST if assist else {}))


class Performer:
    def __init__(
        self,
        clip: ReferenceClip,
        parameters: Parameters,
        assist: bool,
        solver: Solver,
        frame: int = 0,
        perturbations: ArrayLike = 0.0,
    ) -> None:
        """It starts in a frame's pose, on the ground if that is near, at its speeds plus `perturbations`."""
        self._core = MovePerformer(controller_of(clip, kind_of(parameters), assist, solver))
        self._layout = simulator_of(clip.rig, solver).batch.layouts.measurements
        self._core.start(frame, flatten(clip, parameters), np.r_[np.broadcast_to(perturbations, clip.rig.nv), 0])

    @property
    def steps(self) -> int:
        """Since the clip's first frame."""
        return self._core.steps

    @property
    def qpos(self) -> np.ndarray:
        return self._core.measure()[self._layout.columns["qpos"], 0].copy()

    def measure(self) -> Measurements:
        return Measurements(**self._layout.split(self._core.measure(), 1))

    def step(self) -> Outcome:
        self._core.step()
        return Outcome(*self._core.outcome())

    def shove(self, x: float, y: float, z: float) -> None:
        """Push the trunk with this force until the next call."""
        self._core.shove(x, y, z)
