"""MJCF's default classes, and the names that unnamed parts are given."""

import xml.etree.ElementTree as ET
from collections import Counter

from .element import Element, Units, describe, unsupported
from .schema import ACTUATORS, IGNORED_DEFAULTS, OTHER_ACTUATORS

Layers = tuple[ET.Element, ...]

MAX_LAYERS = 64
TAGS = {"joint", "geom", "tendon", *ACTUATORS, *OTHER_ACTUATORS, *IGNORED_DEFAULTS}


class Defaults:
    def __init__(self, root: ET.Element, units: Units) -> None:
        self.units = units
        self._classes: dict[str, list[Layers]] = {"main": []}
        for depth, default in enumerate(root.findall("default")):
            if (name := default.get("class") or "main") != "main":
                raise ValueError(f"The outermost <default> is always the class 'main', but is named {name!r}.")
            self._read(default, "main", self._classes["main"], depth)

    def _read(self, default: ET.Element, name: str, inherited: list[Layers], depth: int) -> None:
        if depth > MAX_LAYERS:
            raise ValueError(f"A default class may inherit from at most {MAX_LAYERS} others.")
        Element(default, self.units)
        own: dict[str, ET.Element] = {}
        for child in default:
            if child.tag in own:
                raise ValueError(f"The default class {name!r} has more than one <{child.tag}>.")
            if child.tag in TAGS:
                own[child.tag] = _checked(child, default)
            elif child.tag != "default":
                raise unsupported(child, default)
        self._classes[name] = layers = [*inherited, tuple(own.values())]
        for child in default.findall("default"):
            if not child.get("class") or child.get("class") in self._classes:
                raise ValueError(f"A nested <default> needs a class name of its own, but has {child.get('class')!r}.")
            self._read(child, child.attrib["class"], layers, depth + 1)

    def class_of(self, element: ET.Element, inherited: str, attribute: str = "class") -> str:
        name = element.get(attribute, inherited)
        if name not in self._classes:
            raise ValueError(f"{describe(element)} uses the class {name!r}, which does not exist.")
        return name

    def layers(self, element: ET.Element, tags: tuple[str, ...], inherited: str = "main") -> list[Layers]:
        """What an element inherits, class by class, from the most general to its own."""
        classes = self._classes[self.class_of(element, inherited)]
        return [tuple(layer for layer in own if layer.tag in tags) for own in classes]

    def resolve(self, element: ET.Element, inherited: str = "main") -> Element:
        if len(element):
            raise unsupported(element[0], element)
        return Element(element, self.units, sum(self.layers(element, (element.tag,), inherited), ()))


def _checked(layer: ET.Element, default: ET.Element) -> ET.Element:
    if layer.tag not in IGNORED_DEFAULTS and len(layer):
        raise unsupported(layer[0], layer)
    for name in {"name", "class", "joint"}.intersection(layer.attrib):
        raise ValueError(f"<{layer.tag}> in {describe(default)} cannot have a {name}.")
    return layer


class Names:
    """An unnamed part is called after its kind, as in "geom_3", avoiding every name in the file."""

    def __init__(self, root: ET.Element) -> None:
        self._taken = {element.get("name") for element in root.iter()}
        self._counts: Counter[str] = Counter()

    def of(self, element: ET.Element, kind: str) -> str:
        name = element.get("name")
        while not name:
            self._counts[kind] += 1
            name = "" if (made := f"{kind}_{self._counts[kind]}") in self._taken else made
        return name
