"""A sensor, as MJCF declares it."""

from dataclasses import dataclass, replace
from typing import Self

from ..util.arguments import choice, real_number, whole_number
from .checks import require

Target = tuple[str, str]  # a type and a name


def _kinds(words: str, size: int, own: str = "", other: str = "") -> dict[str, tuple[int, set[str], set[str]]]:
    return dict.fromkeys(words.split(), (size, set(own.split() or ["-"]), set(other.split() or ["-"])))


_FRAMES = "body xbody geom site"
# Each kind's size (0 if it varies), and the types that its object and its reference may have; "-" stands for none.
KINDS = {
    **_kinds("touch", 1, "site"),
    **_kinds("accelerometer velocimeter gyro force torque magnetometer", 3, "site"),
    **_kinds("rangefinder", 0, "site"),
    **_kinds("jointpos jointvel jointactuatorfrc jointlimitpos jointlimitvel jointlimitfrc", 1, "joint"),
    **_kinds("ballquat", 4, "joint"),
    **_kinds("ballangvel", 3, "joint"),
    **_kinds("actuatorpos actuatorvel actuatorfrc", 1, "actuator"),
    **_kinds("framepos framexaxis frameyaxis framezaxis framelinvel frameangvel", 3, _FRAMES, f"- {_FRAMES}"),
    **_kinds("framequat", 4, _FRAMES, f"- {_FRAMES}"),
    **_kinds("framelinacc frameangacc", 3, _FRAMES),
    **_kinds("subtreecom subtreelinvel subtreeangmom", 3, "body"),
    **_kinds("insidesite", 1, _FRAMES, "site"),
    **_kinds("distance", 1, "body geom site", "body geom site"),
    **_kinds("normal", 3, "body geom site", "body geom site"),
    **_kinds("fromto", 6, "body geom site", "body geom site"),
    **_kinds("contact", 0, f"- {_FRAMES}", "- body xbody geom"),
    **_kinds("e_potential e_kinetic clock", 1),
}
# What the bits of the first parameter ask for, with the numbers that each takes.
DATA = {
    "contact": dict(found=1, force=3, torque=3, dist=1, pos=3, normal=3, tangent=3, linvel=3, angvel=3),  # noqa: C408
    "rangefinder": dict(dist=1, dir=3, origin=3, point=3, normal=3, depth=1),  # noqa: C408
}
REDUCTIONS = ("none", "mindist", "maxforce", "netforce")


@dataclass(frozen=True)
class Sensor:
    """`kind` is the element's name in MJCF. A target's type is "site", "geom", "joint", "actuator", "body" or "xbody".

    To a frame sensor, "body" is a body's inertial frame and "xbody" its own. To a contact sensor, "xbody" is a subtree.
    Either may be "world", to which the ground and the terrain belong. A frame that a rig has no part for, such as a
    camera's, is read from a file as a site named "camera:front".
    """

    name: str
    kind: str
    size: int
    object: Target | None = None
    reference: Target | None = None
    cutoff: float = 0.0
    parameters: tuple[int, ...] = (0, 0, 0)  # MuJoCo's `intprm`. For a contact: bits of DATA, of REDUCTIONS, slots
    unreadable: str = ""  # why it cannot be computed from the rig, as in "it has a delay". Then it names nothing

    @property
    def data(self) -> list[str]:
        """The fields in each slot of a contact sensor or a rangefinder."""
        return [field for bit, field in enumerate(DATA.get(self.kind, ())) if self.parameters[0] >> bit & 1]

    def among(self, parts: set[Target]) -> Self:
        """Itself, or an unreadable one if these parts lack what it names."""
        for target in (self.object, self.reference):
            if target and target not in parts:
                return self.withdrawn(f"the rig has no {target[0]} {target[1]!r}")
        return self

    def withdrawn(self, reason: str) -> Self:
        return replace(self, object=None, reference=None, cutoff=0.0, parameters=(0, 0, 0), unreadable=reason)

    def check(self, parts: set[Target]) -> None:
        name = f"The sensor {self.name!r}"
        whole_number(f"{name}'s size", self.size, 1, 1 << 20)
        real_number(f"{name}'s cutoff", self.cutoff, 0, 1e15)
        if self.unreadable:
            return require(self == self.withdrawn(self.unreadable), f"{name} is unreadable, and can name nothing.")
        size, *types = KINDS[choice(f"{name}'s kind", self.kind, KINDS)]
        for role, target, allowed in zip(("object", "reference"), (self.object, self.reference), types, strict=True):
            wanted = " or ".join(sorted(allowed)).replace("-", "None")
            require((target or "-")[0] in allowed, f"{name} has the {role} {target}, but a {self.kind} takes {wanted}.")
            require(not target or target in parts, f"{name} names {target}, which does not exist.")
        require(len(self.parameters) == 3, f"{name} has {len(self.parameters)} parameters, but takes 3.")
        if self.kind == "contact":
            whole_number(f"{name}'s reduction", self.parameters[1], 0, len(REDUCTIONS) - 1)
        slots = self.parameters[2] if self.kind == "contact" else 1
        size = size or slots * sum(DATA[self.kind][field] for field in self.data)
        require(self.size == size, f"{name} has the size {self.size}, but gives {size} numbers.")
