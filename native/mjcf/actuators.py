"""MJCF's actuators. Its shortcuts, in a default class or not, all set the fields of one general actuator."""

import xml.etree.ElementTree as ET
from dataclasses import replace

from ..parts import UNLIMITED, Actuator, Joint, Vector
from .element import Element, Units, describe
from .schema import ACTUATORS


def read_actuator(layers: tuple[ET.Element, ...], units: Units, name: str, joints: dict[str, Joint]) -> Actuator:
    gain, bias, time, affine, dynamics = 1.0, (0.0, 0.0, 0.0), 1.0, False, "none"
    for layer in layers:
        if layer.tag not in ACTUATORS:
            raise ValueError(f"{describe(layers[-1])} inherits from a default <{layer.tag}>, which is not supported.")
        own = Element(layer, units)
        if layer.tag == "motor":
            gain, affine, dynamics = 1.0, False, "none"
        elif layer.tag == "position":
            gain, affine = own.number("kp", gain), True
            bias = (bias[0], -gain, -own.number("kv", -bias[2]))
            if own.has("timeconst"):
                time = own.number("timeconst")
                dynamics = "filterexact" if time else "none"
        elif layer.tag == "velocity":
            gain, affine, dynamics = own.number("kv", gain), True, "none"
            bias = (0.0, 0.0, -gain)
        else:
            own.choice("gaintype", "fixed")
            gain, time = _leading(own, "gainprm", (gain,))[0], _leading(own, "dynprm", (time,))[0]
            bias = _leading(own, "biasprm", bias)
            affine = own.choice("biastype", "none", "affine") == "affine" if own.has("biastype") else affine
            dynamics = own.choice("dyntype", "none", "filter", "filterexact") if own.has("dyntype") else dynamics

    element = Element(layers[-1], units)
    element.layers = [layer.attrib for layer in layers]
    if not element.has("joint"):
        raise element.error("names no joint")
    constant, stiffness, damping = bias if affine else (0.0, 0.0, 0.0)
    if damping > 0:
        raise element.error("has a positive third biasprm (a damping ratio), which is not supported")
    controls = element.range("ctrlrange", "ctrllimited")
    share, joint = element.number("inheritrange"), joints.get(element.text("joint"))
    if share > 0 and joint and affine and gain == -stiffness:
        if any(element.numbers("ctrlrange", (0.0, 0.0))) or element.text("ctrllimited") == "false":
            raise element.error('has inheritrange, which cannot go with a ctrlrange or ctrllimited="false"')
        if not joint.limited or joint.nv > 1:
            raise element.error("has inheritrange, which needs a limited hinge or slide")
        middle, half = sum(joint.range) / 2, (joint.range[1] - joint.range[0]) / 2
        controls = (middle - share * half, middle + share * half)
    return Actuator(
        name,
        element.text("joint"),
        element.numbers("gear", (1.0, 0.0, 0.0, 0.0, 0.0, 0.0), partial=True)[:3],
        gain,
        constant,
        kp=0.0 - stiffness,
        kv=0.0 - damping,
        filter=dynamics,  # pyright: ignore[reportArgumentType]
        timeconst=1.0 if dynamics == "none" else time,
        ctrlrange=controls,
        forcerange=element.range("forcerange", "forcelimited"),
        actrange=element.range("actrange", "actlimited"),
    )


def within_joint_limit(actuator: Actuator, limit: Vector, siblings: int) -> Actuator:
    """A joint's `actuatorfrcrange`, as a limit on the force of its only actuator."""
    if limit == UNLIMITED or not actuator.gear[0]:
        return actuator
    if siblings > 1:
        raise ValueError(
            f"The joint {actuator.joint!r} has actuatorfrcrange and several actuators, which is not supported."
        )
    low, high = sorted(end / actuator.gear[0] for end in limit)
    return replace(actuator, forcerange=(max(low, actuator.forcerange[0]), min(high, actuator.forcerange[1])))


def _leading(element: Element, name: str, inherited: Vector) -> Vector:
    return element.numbers(name, (*inherited, *(0.0,) * (10 - len(inherited))), partial=True)[: len(inherited)]
