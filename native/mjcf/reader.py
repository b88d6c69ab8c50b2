"""MJCF into a Rig, by the rules of MuJoCo's compiler."""

import math
import os
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..inertia import combine, scaled
from ..parts import UNLIMITED, ZERO, Actuator, Body, Geom, Inertial, Joint, Vector
from ..rig import Rig
from ..validity import MAX_ACTUATORS, MAX_BODIES, MAX_DOFS, MAX_GEOMS
from . import document
from .actuators import read_actuator, within_joint_limit
from .bodies import collides, read_geom, read_inertial, read_joint
from .element import Element, Units, describe, unsupported
from .schema import ACTUATORS, IGNORED_IN_BODIES, IGNORED_SECTIONS

SECTIONS = {"compiler", "option", "default", "worldbody", "actuator", "contact", "tendon", "keyframe"}
MAX_CLASS_DEPTH = 64


def read_file(path: str | os.PathLike[str]) -> Rig:
    try:
        return Reader(document.load(Path(path))).rig()
    except ValueError as error:
        raise ValueError(f"{Path(path).name}: {error}") from None


def read_text(text: str) -> Rig:
    return Reader(document.parse(text, "The text")).rig()


class Reader:
    def __init__(self, root: ET.Element) -> None:
        if root.tag != "mujoco":
            raise ValueError(f"An MJCF file starts with <mujoco>, but this one with <{root.tag}>.")
        for section in root:
            if section.tag not in SECTIONS | IGNORED_SECTIONS and (
                len(section) or section.tag not in ("equality", "deformable")
            ):
                raise unsupported(section[0], section) if len(section) else unsupported(section, root)
        for path, most in (
            ("worldbody//body", MAX_BODIES),
            ("worldbody//body/geom", MAX_GEOMS),
            ("worldbody//joint", MAX_DOFS),
            ("actuator/*", MAX_ACTUATORS),
        ):
            if (count := len(root.findall(path))) > most:
                kind = path.removesuffix("/*").rpartition("/")[2]
                raise ValueError(f"The model has {count} {kind} elements, but at most {most} are supported.")
        self.root = root
        self.compiler, self.option, self.flags = map(self._merged, ("compiler", "option", "option/flag"))
        self.compiler.choice("coordinate", "local")
        sequence = self.compiler.text("eulerseq", "xyz")
        if len(sequence) != 3 or not set(sequence) <= set("xyzXYZ"):
            raise self.compiler.error(f'has eulerseq="{sequence}", but that takes three of x, y, z, X, Y, Z')
        radians = math.pi / 180 if self.compiler.choice("angle", "degree", "radian") == "degree" else 1.0
        self.units = Units(radians, sequence, self.compiler.choice("autolimits", "true", "false") == "true")
        self.classes: dict[str, tuple[ET.Element, ...]] = {"main": ()}
        for default in root.findall("default"):
            self._read_class(default, default.get("class", "main"), self.classes["main"], 0)
            self.classes["main"] = self.classes[default.get("class", "main")]
        self.names = {element.get("name") for element in root.iter()}
        self.counts: Counter[str] = Counter()
        self.joint_force_limits: dict[str, Vector] = {}

    def rig(self) -> Rig:
        for tendon in self._children("tendon", ("fixed", "spatial")):  # refused unless it only measures
            Element(tendon, self.units, self._defaults(tendon, ("tendon",)), kind="tendon")
        bodies = self._bodies()
        excludes = [Element(exclude, self.units) for exclude in self._children("contact", ("exclude",))]
        rig = Rig(
            self.root.get("model", "rig"),
            bodies,
            tuple(self._actuators({joint.name: joint for body in bodies for joint in body.joints})),
            self._ground(),
            tuple((exclude.text("body1"), exclude.text("body2")) for exclude in excludes),
            self.option.number("timestep", Rig.dt),
            self.option.numbers("gravity", Rig.gravity) if self._enabled("gravity") else ZERO,
            self.option.number("density"),
            self.option.number("viscosity"),
            self.option.numbers("wind", ZERO),
        )
        keys = [key for key in self._children("keyframe", ("key",)) if key.get("qpos")]
        poses = [(self._name(key), Element(key, self.units).numbers("qpos", tuple(rig.qpos0.tolist()))) for key in keys]
        return rig.replace(keyframes=tuple(poses)) if poses else rig

    def _merged(self, path: str) -> Element:
        """The attributes of a section that may be given more than once."""
        return Element(ET.Element(path.rpartition("/")[2]), Units(), tuple(self.root.findall(path)))

    def _enabled(self, *flags: str) -> bool:
        return all(self.flags.choice(flag, "enable", "disable") == "enable" for flag in flags)

    def _children(self, section: str, tags: tuple[str, ...]) -> Iterator[ET.Element]:
        for parent in self.root.findall(section):
            for child in parent:
                if child.tag not in tags:
                    raise unsupported(child, parent)
                yield child

    def _name(self, element: ET.Element, kind: str = "") -> str:
        name, kind = element.get("name"), kind or element.tag
        while not name:
            self.counts[kind] += 1
            name = "" if f"{kind}_{self.counts[kind]}" in self.names else f"{kind}_{self.counts[kind]}"
        return name

    def _read_class(self, default: ET.Element, name: str, inherited: tuple[ET.Element, ...], depth: int) -> None:
        if depth > MAX_CLASS_DEPTH:
            raise ValueError(f"Default classes are nested more than {MAX_CLASS_DEPTH} deep.")
        self.classes[name] = layers = (*inherited, *(child for child in default if child.tag != "default"))
        for child in default.findall("default"):
            if not child.get("class") or child.get("class") in self.classes:
                raise ValueError(f"A nested <default> needs a class name of its own, but has {child.get('class')!r}.")
            self._read_class(child, child.attrib["class"], layers, depth + 1)

    def _defaults(self, element: ET.Element, tags: tuple[str, ...], inherited: str = "main") -> tuple[ET.Element, ...]:
        name = element.get("class", inherited)
        if name not in self.classes:
            raise ValueError(f"{describe(element)} uses the class {name!r}, which does not exist.")
        return tuple(layer for layer in self.classes[name] if layer.tag in tags)

    def _element(self, element: ET.Element, inherited: str = "main") -> Element:
        if len(element):
            raise unsupported(element[0], element)
        return Element(element, self.units, self._defaults(element, (element.tag,), inherited))

    def _ground(self) -> Geom | None:
        ground = None
        for child in self._children("worldbody", ("body", "geom", *IGNORED_IN_BODIES)):
            if child.tag != "geom" or not collides(element := self._element(child)):
                continue
            if ground or element.text("type").strip().lower() != "plane":
                raise element.error("is part of the world, where only one plane can collide")
            ground, _ = read_geom(element, self._name(child), weighed=False) or (None, None)
        return ground if self._enabled("contact", "constraint") else None

    def _bodies(self) -> tuple[Body, ...]:
        roots = self.root.findall("worldbody/body")
        if len(roots) > 1:
            roots = [root for root in roots if not self._is_scenery(root)]
        bodies: list[Body] = []
        stack = [(root, -1, "main") for root in reversed(roots)]
        while stack:
            element, parent, inherited = stack.pop()
            inherited = element.get("childclass", inherited)
            stack += [(child, len(bodies), inherited) for child in reversed(element.findall("body"))]
            bodies.append(self._body(element, parent, inherited))
        total, wanted = sum(body.inertial.mass for body in bodies), self.compiler.number("settotalmass", -1)
        if wanted > 0 and total > 0:
            bodies = [replace(body, inertial=scaled(body.inertial, wanted / total)) for body in bodies]
        return tuple(bodies)

    def _is_scenery(self, body: ET.Element) -> bool:
        inherited = body.get("childclass", "main")
        return all(
            child.tag in IGNORED_IN_BODIES or (child.tag == "geom" and not collides(self._element(child, inherited)))
            for child in body
        )

    def _body(self, body: ET.Element, parent: int, inherited: str) -> Body:
        for child in body:
            if child.tag not in {"body", "joint", "freejoint", "geom", "inertial", *IGNORED_IN_BODIES}:
                raise unsupported(child, body)
        stated = body.find("inertial")
        source = self.compiler.choice("inertiafromgeom", "auto", "true", "false")
        from_geoms = source == "true" or (source == "auto" and stated is None)
        low, high = self.compiler.numbers("inertiagrouprange", (0, 5))
        solids = []
        for child in body.findall("geom"):
            element = self._element(child, inherited)
            if element.text("type").strip().lower() == "plane":
                raise element.error("is a plane inside a body, which is not supported: put it in <worldbody>")
            solids.append(read_geom(element, self._name(child), from_geoms and low <= element.integer("group") <= high))
        solids = list(filter(None, solids))
        inertial = combine([share for _, share in solids])
        if stated is not None and not inertial.mass:
            inertial = read_inertial(Element(stated, self.units))
        geoms = [geom for geom, _ in solids]
        if not self._enabled("contact", "constraint"):
            geoms = [replace(geom, contype=0, conaffinity=0) for geom in geoms]
        joints = tuple(self._joint(child, inherited) for child in body if child.tag in ("joint", "freejoint"))
        own = Element(body, self.units)
        position = own.numbers("pos", ZERO)
        return Body(
            self._name(body), parent, position, own.orientation(), self._bounded(inertial), joints, tuple(geoms)
        )

    def _bounded(self, inertial: Inertial) -> Inertial:
        moments = tuple(max(moment, self.compiler.number("boundinertia")) for moment in inertial.moments)
        if 2 * max(moments) > sum(moments) and self.compiler.choice("balanceinertia", "false", "true") == "true":
            moments = (sum(moments) / 3,) * 3
        if min(inertial.mass, *inertial.moments) < 0:
            return inertial  # for the rig to refuse
        return replace(inertial, mass=max(inertial.mass, self.compiler.number("boundmass")), moments=moments)

    def _joint(self, child: ET.Element, inherited: str) -> Joint:
        name, element = self._name(child, "joint"), self._element(child, inherited)
        if child.tag == "freejoint":
            return Joint(name, "free")
        joint = read_joint(element, name)
        if joint.nv == 1:
            self.joint_force_limits[name] = element.range("actuatorfrcrange", "actuatorfrclimited")
        return joint if self._enabled("limit", "constraint") else replace(joint, range=UNLIMITED)

    def _actuators(self, joints: dict[str, Joint]) -> Iterator[Actuator]:
        elements = list(self._children("actuator", ACTUATORS))
        siblings = Counter(element.get("joint") for element in elements)
        for element in elements:
            layers = (*self._defaults(element, ACTUATORS), element)
            actuator = read_actuator(layers, self.units, self._name(element, "actuator"), joints)
            limit = self.joint_force_limits.get(actuator.joint, UNLIMITED)
            yield within_joint_limit(actuator, limit, siblings[actuator.joint])
