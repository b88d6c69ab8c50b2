"""A Rig as MJCF. Numbers are written in full, so that reading the text gives an equal rig."""

import xml.etree.ElementTree as ET
from typing import Any

from ..model.description import RigDescription
from ..model.parts import IDENTITY, UNLIMITED, ZERO, Actuator, Body, Geom, Joint, Softness

# MJCF's defaults, which need not be written.
DEFAULTS = {
    **dict.fromkeys(("pos", "wind"), ZERO),
    **dict.fromkeys(("range", "ctrlrange", "forcerange", "actrange"), UNLIMITED),
    **dict.fromkeys(("ref", "springref", "stiffness", "damping", "armature", "margin", "priority"), 0),
    **dict.fromkeys(("density", "viscosity"), 0),
    **dict.fromkeys(("friction", "contype", "conaffinity", "dynprm"), 1),
    **dict.fromkeys(("solref", "solreflimit"), Softness.solref),
    **dict.fromkeys(("solimp", "solimplimit"), Softness.solimp),
    "quat": IDENTITY,
    "axis": Joint.axis,
    "condim": 3,
    "rgba": Geom.rgba,
    "dyntype": "none",
}


def write_text(rig: RigDescription) -> str:
    root = ET.Element("mujoco", model=rig.name)
    _add(root, "compiler", angle="radian", inertiafromgeom="false")
    _add(
        root,
        "option",
        timestep=rig.dt,
        gravity=rig.gravity,
        density=rig.air_density,
        viscosity=rig.viscosity,
        wind=rig.wind,
    )
    elements = {-1: _add(root, "worldbody")}
    if rig.ground:
        _add_geom(elements[-1], rig.ground)
    for index, body in enumerate(rig.bodies):
        elements[index] = _add_body(elements[body.parent], body)
    contact, actuators, keyframes = (_add(root, section) for section in ("contact", "actuator", "keyframe"))
    for first, second in rig.excludes:
        _add(contact, "exclude", body1=first, body2=second)
    for actuator in rig.actuators:
        _add_actuator(actuators, actuator)
    for name, qpos in rig.keyframes:
        _add(keyframes, "key", name=name, qpos=qpos)
    custom = _add(root, "custom")
    for name in ("task_dt", "task_actions"):
        if getattr(rig, name):
            _add(custom, "text", name=f"surefoot/{name}", data=str(getattr(rig, name)))
    return "\n".join(_lines(root)) + "\n"


def _lines(root: ET.Element) -> list[str]:
    """Indented, and without recursion: a long chain of bodies is deeper than Python's stack."""
    lines: list[str] = []
    stack: list[tuple[ET.Element | str, int]] = [(root, 0)]
    while stack:
        element, depth = stack.pop()
        if isinstance(element, ET.Element):
            text = ET.tostring(ET.Element(element.tag, element.attrib), encoding="unicode")
            if len(element):
                text = text.removesuffix(" />") + ">"
                stack += [(f"</{element.tag}>", depth), *((child, depth + 1) for child in reversed(element))]
            element = text
        lines.append("  " * min(depth, 32) + element)
    return lines


def _add(parent: ET.Element, tag: str, **attributes: Any) -> ET.Element:
    element = ET.SubElement(parent, tag)
    for name, value in attributes.items():
        if value != DEFAULTS.get(name) or (tag, name) == ("inertial", "pos"):
            element.set(name, " ".join(map(_word, value if isinstance(value, tuple) else [value])))
    return element


def _word(value: str | float) -> str:
    return value if isinstance(value, str) else repr(float(value) + 0.0).removesuffix(".0")


def _add_body(parent: ET.Element, body: Body) -> ET.Element:
    element = _add(parent, "body", name=body.name, pos=body.pos, quat=body.quat)
    inertial = body.inertial
    if inertial.mass:
        _add(
            element, "inertial", pos=inertial.pos, quat=inertial.quat, mass=inertial.mass, diaginertia=inertial.moments
        )
    for joint in body.joints:
        same = ("name", "pos", "axis", "range", "ref", "springref", "stiffness", "damping", "armature")
        soft = joint.softness
        attributes = {name: getattr(joint, name) for name in same}
        _add(
            element,
            "joint",
            **attributes,
            type=joint.kind,
            solreflimit=soft.solref,
            solimplimit=soft.solimp,
            margin=soft.margin,
        )
    for geom in body.geoms:
        _add_geom(element, geom)
    return element


def _add_geom(parent: ET.Element, geom: Geom) -> None:
    same = ("name", "pos", "quat", "friction", "condim", "contype", "conaffinity", "priority", "rgba")
    attributes = {name: getattr(geom, name) for name in same}
    _add(parent, "geom", **attributes, type=geom.kind, size=geom.size or (0, 0, 1), **vars(geom.softness))


def _add_actuator(parent: ET.Element, actuator: Actuator) -> None:
    shared = {name: getattr(actuator, name) for name in ("name", "joint", "gear", "ctrlrange", "forcerange")}
    bias = (actuator.bias, -actuator.kp, -actuator.kv)
    if actuator.filter == "none" and actuator.gain == 1 and not any(bias):
        _add(parent, "motor", **shared)
    elif actuator.filter == "none" and actuator.gain == actuator.kp and not actuator.bias:
        _add(parent, "position", **shared, kp=actuator.kp, kv=actuator.kv)
    else:
        affine = {"biastype": "affine", "biasprm": bias} if any(bias) else {}
        dynamics = {"dyntype": actuator.filter, "dynprm": actuator.timeconst, "actrange": actuator.actrange}
        _add(parent, "general", **shared, gainprm=actuator.gain, **affine, **dynamics)
