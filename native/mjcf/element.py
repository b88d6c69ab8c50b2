"""Reading one element's attributes, through its default class."""

import math
import re
import xml.etree.ElementTree as ET
from dataclasses import dataclass

import numpy as np

from ..model.parts import IDENTITY, UNLIMITED, Softness, Vector
from ..rotations import between, from_rotation_vector, multiply, to_quaternion
from .schema import ATTRIBUTES, NEUTRAL, NEUTRAL_AT_ZERO, ORIENTATION

NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)


@dataclass(frozen=True)
class Units:
    """The compiler's settings that decide how attributes read."""

    radians_per_angle: float = math.pi / 180
    euler_sequence: str = "xyz"
    autolimits: bool = True


def describe(element: ET.Element) -> str:
    return f'<{element.tag} name="{element.get("name")}">' if element.get("name") else f"<{element.tag}>"


def unsupported(element: ET.Element, parent: ET.Element) -> ValueError:
    return ValueError(f"{describe(element)} in {describe(parent)} is not supported.")


class Element:
    def __init__(
        self, element: ET.Element, units: Units, defaults: tuple[ET.Element, ...] = (), kind: str = ""
    ) -> None:
        """`defaults` go from the most general class to the element's own."""
        self.label, self.units = describe(element), units
        self.layers = [layer.attrib for layer in (*defaults, element)]
        known = ATTRIBUTES[kind or element.tag].split()
        for name, value in {name: value for layer in self.layers for name, value in layer.items()}.items():
            is_zero = name in NEUTRAL_AT_ZERO and not value.strip("0. ")
            if name not in known and not is_zero and value not in NEUTRAL.get(name, ()):
                raise self.error(f'has {name}="{value[:80]}", which is not supported')

    def error(self, problem: str) -> ValueError:
        return ValueError(f"{self.label} {problem}.")

    def has(self, name: str) -> bool:
        return any(name in layer for layer in self.layers)

    def text(self, name: str, default: str = "") -> str:
        return next((layer[name] for layer in reversed(self.layers) if name in layer), default)

    def choice(self, name: str, *choices: str) -> str:
        """The first choice is the default."""
        value = self.text(name, choices[0]).strip().lower()
        if value not in choices:
            raise self.error(f'has {name}="{value}", but only these are supported: {", ".join(choices)}')
        return value

    def numbers(self, name: str, default: Vector, partial: bool = False) -> Vector:
        """With `partial`, each layer may give just the first few, and the rest are inherited."""
        values = default
        for layer in self.layers:
            if name not in layer:
                continue
            given = tuple(float(word) if NUMBER.fullmatch(word) else math.nan for word in layer[name].split())
            fits = len(given) <= len(default) if partial else len(given) == len(default)
            if not (fits and all(abs(value) < 1e15 for value in given)):
                count = f"{'up to ' * partial}{len(default)} finite number{'s' * (len(default) > 1)}"
                raise self.error(f'has {name}="{layer[name][:80]}", but that takes {count}, with spaces between')
            values = (*given, *values[len(given) :])
        return values

    def number(self, name: str, default: float = 0.0) -> float:
        return self.numbers(name, (default,))[0]

    def integer(self, name: str, default: int = 0) -> int:
        if (value := self.number(name, default)) % 1 or not -(2**31) <= value < 2**31:
            raise self.error(f"has {name}={value}, but that takes a whole number of 32 bits")
        return int(value)

    def direction(self, name: str, values: Vector) -> Vector:
        length = math.hypot(*values)
        if length < 1e-10:
            raise self.error(f"has a {name} of length zero")
        return values if abs(length - 1) < 1e-14 else tuple(value / length for value in values)

    def range(self, name: str, switch: str, scale: float = 1.0) -> Vector:
        low, high = self.numbers(name, (0.0, 0.0))
        limited = self.choice(switch, "auto", "true", "false")
        if limited == "auto" and (low or high) and not self.units.autolimits:
            raise self.error(f'has a {name} but no {switch}, which autolimits="false" requires')
        if limited == "false" or (limited == "auto" and not (low or high)):
            return UNLIMITED
        if low >= high:
            raise self.error(f"is limited, but its {name} does not go from low to high")
        return low * scale, high * scale

    def softness(self, suffix: str = "") -> Softness:
        solref = self.numbers(f"solref{suffix}", Softness.solref, partial=True)
        return Softness(solref, self.numbers(f"solimp{suffix}", Softness.solimp, partial=True), self.number("margin"))

    def orientation(self) -> Vector:
        given = [[name for name in ORIENTATION.split() if name in layer] for layer in self.layers]
        if any(len(names) > 1 for names in given):
            raise self.error("gives its orientation in more than one way")
        form = next((names[0] for names in reversed(given) if names), "quat")
        if form == "quat":
            return self.direction("quat", self.numbers("quat", IDENTITY))
        return tuple(self._convert(form).tolist())

    def _convert(self, form: str) -> np.ndarray:
        values = self.numbers(form, (0.0,) * {"axisangle": 4, "xyaxes": 6}.get(form, 3))
        if form == "euler":
            result = np.array(IDENTITY)
            for letter, angle in zip(self.units.euler_sequence, values, strict=True):
                turn = from_rotation_vector(
                    np.eye(3)["xyz".index(letter.lower())] * angle * self.units.radians_per_angle
                )
                result = multiply(result, turn) if letter.islower() else multiply(turn, result)
            return result
        first = np.array(self.direction(form, values[:3]))
        if form == "axisangle":
            return from_rotation_vector(first * values[3] * self.units.radians_per_angle)
        if form == "zaxis":
            return between((0, 0, 1), first)
        second = self.direction(form, tuple(values[3:] - first * (first @ values[3:])))
        return to_quaternion(np.column_stack([first, second, np.cross(first, second)]))
