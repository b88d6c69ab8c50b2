"""MJCF into a Rig, by the rules of MuJoCo's compiler."""

import math
import os
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..model.description import RigDescription
from ..model.parts import UNLIMITED, ZERO, Actuator
from ..model.validation import MAX_ACTUATORS, MAX_BODIES, MAX_DOFS, MAX_GEOMS, check_rig
from . import document
from .actuators import read_actuator, within_joint_limit
from .defaults import Defaults, Names
from .element import Element, Units, unsupported
from .schema import ACTUATORS, IGNORED_SECTIONS, OTHER_ACTUATORS, SECTIONS
from .tree import Tree

MOST = {
    "body": ("worldbody//body", MAX_BODIES),
    "geom": ("worldbody//geom", 4 * MAX_GEOMS),  # some are only drawn
    "joint": ("worldbody//joint", MAX_DOFS),
    "frame": ("worldbody//frame", MAX_DOFS),
    "actuator": ("actuator/*", MAX_ACTUATORS),
    "tendon": ("tendon/*", MAX_ACTUATORS),
}


def read_file(path: str | os.PathLike[str]) -> RigDescription:
    try:
        return _read(document.load(Path(path)))
    except ValueError as error:
        raise ValueError(f"{Path(path).name}: {error}") from None


def read_text(text: str) -> RigDescription:
    return _read(document.parse(text, "The text"))


def _read(root: ET.Element) -> RigDescription:
    _check_outline(root)
    compiler, option, flags = (_merged(root, path) for path in ("compiler", "option", "option/flag"))
    gravity, constraints, contacts, limits = (
        flags.choice(flag, "enable", "disable") == "enable" for flag in ("gravity", "constraint", "contact", "limit")
    )
    defaults, names = Defaults(root, _units(compiler)), Names(root)
    for tendon in root.findall("tendon/*"):  # refused unless it only measures
        Element(tendon, defaults.units, sum(defaults.layers(tendon, ("tendon",)), ()), kind="tendon")
    tree = Tree(root, compiler, defaults, names, constraints and contacts, constraints and limits)
    excludes = [defaults.resolve(exclude) for exclude in root.findall("contact/exclude")]
    rig = RigDescription(
        root.get("model", "rig"),
        tree.bodies,
        tuple(_actuators(root.findall("actuator/*"), tree, defaults, names)),
        tree.ground,
        tuple((exclude.text("body1"), exclude.text("body2")) for exclude in excludes),
        option.number("timestep", RigDescription.dt),
        option.numbers("gravity", RigDescription.gravity) if gravity else ZERO,
        option.number("density"),
        option.number("viscosity"),
        option.numbers("wind", ZERO),
    )
    own = {text.get("name"): text.get("data") for text in root.findall("custom/text")}
    task_dt = own.get("surefoot/task_dt")
    rig = rig.replace(task_dt=task_dt and float(task_dt), task_actions=own.get("surefoot/task_actions"))
    check_rig(rig)
    qpos0 = tuple(rig.qpos0.tolist())
    keys = [(key, defaults.resolve(key)) for key in root.findall("keyframe/key")]
    poses = [(names.of(key, "key"), element.numbers("qpos", qpos0)) for key, element in keys if key.get("qpos")]
    check_rig(rig := rig.replace(keyframes=tuple(poses)))
    return rig


def _check_outline(root: ET.Element) -> None:
    if root.tag != "mujoco":
        raise ValueError(f"An MJCF file starts with <mujoco>, but this one with <{root.tag}>.")
    for kind, (path, most) in MOST.items():
        if (count := len(root.findall(path))) > most:
            raise ValueError(f"The model has {count} {kind} elements, but at most {most} are supported.")
    Element(root, Units())
    for section in root:
        if section.tag in IGNORED_SECTIONS or section.tag == "default":
            continue
        if section.tag not in SECTIONS:
            raise unsupported(section, root)
        Element(section, Units())
        for child in section if section.tag != "worldbody" else ():
            if child.tag not in SECTIONS[section.tag]:
                raise unsupported(child, section)
            if len(child) and section.tag != "tendon":
                raise unsupported(child[0], child)


def _merged(root: ET.Element, path: str) -> Element:
    """The attributes of a section that may be given more than once."""
    attributes = {name: value for section in root.findall(path) for name, value in section.items()}
    return Element(ET.Element(path.rpartition("/")[2], attributes), Units())


def _units(compiler: Element) -> Units:
    compiler.choice("coordinate", "local")
    sequence = compiler.text("eulerseq", "xyz")
    if len(sequence) != 3 or not set(sequence) <= set("xyzXYZ"):
        raise compiler.error(f'has eulerseq="{sequence}", but that takes three of x, y, z, X, Y, Z')
    radians = math.pi / 180 if compiler.choice("angle", "degree", "radian") == "degree" else 1.0
    return Units(radians, sequence, compiler.choice("autolimits", "true", "false") == "true")


def _actuators(elements: list[ET.Element], tree: Tree, defaults: Defaults, names: Names) -> Iterator[Actuator]:
    joints = {joint.name: joint for body in tree.bodies for joint in body.joints}
    siblings = Counter(element.get("joint") for element in elements)
    for element in elements:
        classes = [*defaults.layers(element, ACTUATORS + OTHER_ACTUATORS), (element,)]
        actuator = read_actuator(classes, defaults.units, names.of(element, "actuator"), joints)
        limit = tree.joint_force_limits.get(actuator.joint, UNLIMITED)
        yield within_joint_limit(actuator, limit, siblings[actuator.joint])
