"""A tree of bodies with its actuators, its ground and its air: all that a simulation keeps constant."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from ..rotations import to_matrix
from .parts import IDENTITY, ZERO, Actuator, Body, Connect, Coupling, Geom, Joint, Option, Pair, Vector

ContactModel = Literal["soft", "rigid"]
Integrator = Literal["Euler", "implicitfast", "RK4", "momentum"]


@dataclass(frozen=True, repr=False)
class RigDescription:
    """A `Rig` before it is checked. Bodies are in depth-first order, as in MuJoCo but without the world."""

    name: str
    bodies: tuple[Body, ...]
    actuators: tuple[Actuator, ...] = ()
    ground: Geom | None = None
    excludes: tuple[tuple[str, str], ...] = ()  # pairs of bodies that pass through each other
    dt: float = 0.002
    gravity: Vector = (0.0, 0.0, -9.81)
    air_density: float = 0.0
    viscosity: float = 0.0
    wind: Vector = ZERO
    keyframes: tuple[tuple[str, Vector], ...] = ()  # named values of qpos
    task_dt: float | None = None  # the longest step that a task may take, if that is not `dt`
    task_actions: Literal["torque", "muscle", "pd"] | None = None  # how a task drives it, if not by its own actuators
    contact_model: ContactModel = "rigid"
    integrator: Integrator = "momentum"
    option: Option = Option()  # noqa: RUF009
    terrain: tuple[Geom, ...] = ()  # static shapes and height fields, in the world's frame
    pairs: tuple[Pair, ...] = ()
    equalities: tuple[Connect | Coupling, ...] = ()

    def __post_init__(self) -> None:
        """A `Rig` checks itself here."""

    def __hash__(self) -> int:
        return hash(tuple(body.pos for body in self.bodies))  # quick, since caches ask often

    def __repr__(self) -> str:
        return f"<Rig {self.name!r}: {len(self.bodies)} bodies, {self.nv} degrees of freedom, {self.nu} actuators>"

    def replace(self, **changes: Any) -> Self:
        """A new `dt` withdraws `task_dt`, which was declared for the old one."""
        return replace(self, **({"task_dt": None} if "dt" in changes else {}) | changes)

    @cached_property
    def joints(self) -> tuple[Joint, ...]:
        return tuple(joint for body in self.bodies for joint in body.joints)

    @cached_property
    def qpos_slices(self) -> dict[str, slice]:
        """Where each joint is in `qpos`, by its name."""
        return _slices({joint.name: joint.nq for joint in self.joints})

    @cached_property
    def qvel_slices(self) -> dict[str, slice]:
        return _slices({joint.name: joint.nv for joint in self.joints})

    @cached_property
    def nq(self) -> int:
        return sum(joint.nq for joint in self.joints)

    @cached_property
    def nv(self) -> int:
        return sum(joint.nv for joint in self.joints)

    @property
    def nu(self) -> int:
        return len(self.actuators)

    @property
    def mass(self) -> float:
        return sum(body.inertial.mass for body in self.bodies)

    @property
    def body_names(self) -> list[str]:
        return [body.name for body in self.bodies]

    @property
    def floating(self) -> bool:
        return bool(self.joints) and self.joints[0].kind == "free"

    @property
    def ground_normal(self) -> np.ndarray:
        return to_matrix(self.ground.quat if self.ground else IDENTITY)[:, 2]

    @property
    def qpos0(self) -> np.ndarray:
        root = self.bodies[0]
        starts = {"free": (*root.pos, *root.quat), "ball": IDENTITY}
        return np.array([value for joint in self.joints for value in starts.get(joint.kind, (joint.ref,))], float)

    @property
    def home(self) -> np.ndarray:
        """The natural pose: the first keyframe, or `qpos0` if there is none."""
        return np.array(self.keyframes[0][1]) if self.keyframes else self.qpos0


def _slices(sizes: dict[str, int]) -> dict[str, slice]:
    ends = np.cumsum(list(sizes.values())).tolist()
    return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}
