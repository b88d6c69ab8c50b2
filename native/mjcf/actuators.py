"""MJCF's actuators. Its shortcuts, in a default class or not, all set the fields of one general actuator."""

from dataclasses import dataclass, replace
from typing import Any

from ..model.parts import UNLIMITED, ZERO, Actuator, Joint, Vector
from .defaults import Layers
from .element import Element, Units, describe
from .schema import ACTUATORS


@dataclass(frozen=True)
class Law:
    """What decides an actuator's force, as far as the layers read so far have set it."""

    tag: str = "general"
    gain: float = 1.0
    bias: Vector = ZERO
    affine: bool = False
    dynamics: Any = "none"
    time: float = 1.0

    def under(self, tag: str, own: Element) -> "Law":
        if tag == "general":
            own.choice("gaintype", "fixed")
            return Law(
                tag,
                _leading(own, "gainprm", (self.gain,))[0],
                _leading(own, "biasprm", self.bias),
                own.choice("biastype", "none", "affine") == "affine" if own.has("biastype") else self.affine,
                own.choice("dyntype", "none", "filter", "filterexact") if own.has("dyntype") else self.dynamics,
                _leading(own, "dynprm", (self.time,))[0],
            )
        if tag == "position":
            kp, kv = own.number("kp", self.gain), own.number("kv", -self.bias[2])
            time = own.number("timeconst", self.time if self.dynamics == "filterexact" else 0.0)
            return Law(tag, kp, (0.0, -kp, -kv), True, "filterexact" if time else "none", time or 1.0)
        if tag == "velocity":
            kv = own.number("kv", self.gain)
            return Law(tag, kv, (0.0, 0.0, -kv), True)
        return Law(tag)


def _law(classes: list[Layers], units: Units) -> Law:
    """A shortcut takes its gains from the nearest class that ends in its own kind or in <general>."""
    laws = [Law()]
    for own in classes:
        laws.append(laws[-1])
        for layer in own:
            base = next(law for law in reversed(laws) if "general" in (layer.tag, law.tag) or layer.tag == law.tag)
            laws[-1] = base.under(layer.tag, Element(layer, units))
    return laws[-1]


def read_actuator(classes: list[Layers], units: Units, name: str, joints: dict[str, Joint]) -> Actuator:
    """The last of the classes is the actuator's own element."""
    layers = [layer for own in classes for layer in own]
    for layer in layers:
        if layer.tag not in ACTUATORS:
            raise ValueError(f"{describe(layers[-1])} inherits from a default <{layer.tag}>, which is not supported.")
    law, element = _law(classes, units), Element(layers[-1], units)
    element.layers = [layer.attrib for layer in layers]
    if not element.has("joint"):
        raise element.error("names no joint")
    constant, stiffness, damping = law.bias if law.affine else ZERO
    if damping > 0:
        raise element.error("has a positive third biasprm (a damping ratio), which is not supported")
    is_servo = law.affine and law.gain == -stiffness
    return Actuator(
        name,
        element.text("joint"),
        element.numbers("gear", (1.0, 0.0, 0.0, 0.0, 0.0, 0.0), partial=True)[:3],
        law.gain,
        constant,
        kp=0.0 - stiffness,
        kv=0.0 - damping,
        filter=law.dynamics,
        timeconst=1.0 if law.dynamics == "none" else law.time,
        ctrlrange=_control_range(element, joints.get(element.text("joint")) if is_servo else None),
        forcerange=element.range("forcerange", "forcelimited"),
        actrange=element.range("actrange", "actlimited"),
    )


def _control_range(element: Element, servoed: Joint | None) -> Vector:
    """The last layer that gives either `ctrlrange` or `inheritrange` decides."""
    ruling = next((layer for layer in reversed(element.layers) if {"ctrlrange", "inheritrange"} & layer.keys()), {})
    share = element.number("inheritrange") if "inheritrange" in ruling else 0
    if share <= 0:
        return element.range("ctrlrange", "ctrllimited")
    if "ctrlrange" in ruling:
        raise element.error("has both inheritrange and ctrlrange")
    if servoed is None:
        return UNLIMITED
    if not servoed.limited or servoed.nv > 1:
        raise element.error("has inheritrange, which needs a limited hinge or slide")
    middle, half = sum(servoed.range) / 2, (servoed.range[1] - servoed.range[0]) / 2
    limited = element.choice("ctrllimited", "auto", "true", "false") != "false"
    return (middle - share * half, middle + share * half) if limited else UNLIMITED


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
