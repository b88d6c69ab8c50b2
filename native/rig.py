"""A rig: its description, checked, with the ways to load and save it."""

import os
from dataclasses import fields
from functools import cache
from typing import Literal, Self

from .mjcf.reader import read_file, read_text
from .mjcf.writer import write_text
from .model.actuation import convert_actuators
from .model.builtin import BUILT_IN
from .model.description import RigDescription
from .model.validation import check_rig


class Rig(RigDescription):
    """A tree of bodies with its actuators, its ground and its air. Immutable, comparable and picklable."""

    def __post_init__(self) -> None:
        check_rig(self)

    @staticmethod
    def load(source: "str | os.PathLike[str] | Rig") -> "Rig":
        """A built-in rig by its name, or an MJCF file."""
        if isinstance(source, Rig):
            return source
        if isinstance(source, str) and source in BUILT_IN:
            return _built_in(source)
        if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):  # noqa: PTH113
            raise ValueError(
                f"{str(source)[:200]!r} is neither an MJCF file nor a built-in rig: {', '.join(BUILT_IN)}."
            )
        return checked(read_file(source))

    @staticmethod
    def from_mjcf(text: str) -> "Rig":
        return checked(read_text(text))

    def to_mjcf(self) -> str:
        return write_text(self)

    def with_actuators(self, kind: Literal["torque", "muscle", "pd"]) -> Self:
        """The same body and torque limits, driven by torques, by filtered torques, or by PD targets in radians."""
        return self.replace(actuators=convert_actuators(self, kind))


def checked(description: RigDescription) -> Rig:
    return Rig(**{field.name: getattr(description, field.name) for field in fields(description)})


@cache
def _built_in(name: str) -> Rig:
    return checked(BUILT_IN[name]())
