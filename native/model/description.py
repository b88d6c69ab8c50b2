"""A tree of bodies with its actuators, its ground and its air: all that a simulation keeps constant."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from ..rotations import to_matrix
from ..util.arguments import choice
from .parts import IDENTITY, ZERO, Actuator, Body, Connect, Coupling, Geom, Joint, Option, Pair, Site, Vector
from .sensors import Sensor, Target
from .visuals import Visual

ContactModel = Literal["soft", "rigid"]
Integrator = Literal["Euler", "implicitfast", "RK4", "momentum"]
KEY_VALUES = ("key_qvel", "key_ctrl", "key_activations")


class Keyframe(NamedTuple):
    qpos: np.ndarray
    qvel: np.ndarray
    ctrl: np.ndarray
    activations: np.ndarray  # one for each actuator, as `Simulator.set` takes them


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
    world_sites: tuple[Site, ...] = ()
    sensors: tuple[Sensor, ...] = ()
    magnetic: Vector = (0.0, -0.5, 0.0)
    key_qvel: tuple[tuple[str, Vector], ...] = ()  # by the keyframe's name, where they are not zero
    key_ctrl: tuple[tuple[str, Vector], ...] = ()
    key_activations: tuple[tuple[str, Vector], ...] = ()
    visuals: tuple[Visual, ...] = field(default=(), compare=False)
    notes: tuple[str, ...] = field(default=(), compare=False)  # a sentence for each liberty taken with the file

    def __post_init__(self) -> None:
        """A `Rig` checks itself here."""

    def __hash__(self) -> int:
        return hash(tuple(body.pos for body in self.bodies))  # quick, since caches ask often

    def __repr__(self) -> str:
        return f"<Rig {self.name!r}: {len(self.bodies)} bodies, {self.nv} degrees of freedom, {self.nu} actuators>"

    def replace(self, **changes: Any) -> Self:
        """A changed copy. What was declared for the old parts does not outlive them.

        A new `dt` withdraws `task_dt`, a keyframe loses values that no longer fit, and a sensor whose object is gone
        can no longer be read.
        """
        implied: dict[str, Any] = {"task_dt": None} if "dt" in changes else {}
        if self.sensors or self.visuals or any(getattr(self, name) for name in KEY_VALUES):
            implied |= RigDescription(**self.fields() | changes)._surviving()
        return replace(self, **implied | changes)

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def _surviving(self) -> dict[str, Any]:
        keys, parts = dict(self.keyframes), self.parts
        return {
            "sensors": tuple(sensor.among(parts) for sensor in self.sensors),
            "visuals": tuple(visual for visual in self.visuals if ("body", visual.body) in parts),
        } | {
            name: tuple((key, values) for key, values in getattr(self, name) if key in keys and len(values) == size)
            for name, size in zip(KEY_VALUES, (self.nv, self.nu, self.nu), strict=True)
        }

    def keyframe(self, name: str) -> Keyframe:
        poses = dict(self.keyframes)
        if not poses:
            raise ValueError(f"The rig has no keyframe, so none is named {name!r}.")
        qpos = np.array(poses[choice("The keyframe", name, poses)], float)
        sizes = zip(KEY_VALUES, (self.nv, self.nu, self.nu), strict=True)
        return Keyframe(qpos, *(np.array(dict(getattr(self, own)).get(name, [0.0] * size)) for own, size in sizes))

    @cached_property
    def geoms(self) -> tuple[Geom, ...]:
        """The ground, the terrain, and then the bodies' geoms."""
        return (*filter(None, [self.ground]), *self.terrain, *(geom for body in self.bodies for geom in body.geoms))

    @cached_property
    def sites(self) -> tuple[Site, ...]:
        return (*self.world_sites, *(site for body in self.bodies for site in body.sites))

    @property
    def parts(self) -> set[Target]:
        """The type and name of all that a sensor may name."""
        named = {"geom": self.geoms, "site": self.sites, "joint": self.joints, "actuator": self.actuators}
        bodies = {(kind, name) for kind in ("body", "xbody") for name in ("world", *self.body_names)}
        return bodies | {(kind, part.name) for kind, parts in named.items() for part in parts}

    @property
    def hull_errors(self) -> dict[str, float]:
        """By the geom's name, how far in metres each simplified mesh of the file stands out of its hull."""
        return {geom.name: geom.hull_error for geom in self.geoms if geom.hull_error}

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
