"""A rig: its description, checked, with the ways to load and save it."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self, get_args

from .io.writer import write_text
from .model.actuation import convert_actuators
from .model.builtin import BUILT_IN
from .model.description import KEY_VALUES, ContactModel, Integrator, RigDescription
from .model.validation import check_rig


class Rig(RigDescription):
    """A tree of bodies with its actuators, its ground and its air. Immutable, comparable and picklable."""

    def __post_init__(self) -> None:
        for name, value in _spelt(contact_model=self.contact_model, integrator=self.integrator).items():
            object.__setattr__(self, name, value)
        check_rig(self)
        for name, value in _ordered(self).items():
            object.__setattr__(self, name, value)

    @staticmethod
    def load(
        source: "str | os.PathLike[str] | Rig",
        *,
        fixed_base: bool | None = None,
        contact_model: str | None = None,
        integrator: str | None = None,
    ) -> "Rig":
        """A built-in rig by its name, or an MJCF or URDF file.

        A URDF's robot floats, unless `fixed_base` is true or the file fixes it to a link named "world".
        `contact_model` and `integrator` take the place of the source's own.
        """
        settings = _spelt(contact_model=contact_model, integrator=integrator)
        if isinstance(source, Rig) or (isinstance(source, str) and source in BUILT_IN):
            if fixed_base is not None:
                raise ValueError("fixed_base is for URDF files, which do not say how their robot is held.")
            rig = source if isinstance(source, Rig) else _built_in(source)
            return rig.replace(**settings) if settings else rig
        if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):  # noqa: PTH113
            raise ValueError(
                f"{str(source)[:200]!r} is neither an MJCF or URDF file nor a built-in rig: {', '.join(BUILT_IN)}."
            )
        from .io.loading import read_file  # only files pay for importing MuJoCo

        try:
            return checked(read_file(Path(source), fixed_base, settings))
        except ValueError as error:
            raise ValueError(f"{Path(source).name}: {error}") from None

    @staticmethod
    def from_mjcf(text: str, *, contact_model: str | None = None, integrator: str | None = None) -> "Rig":
        """From the text of a model that needs no other file to move."""
        from .io.loading import read_text

        return checked(read_text(text, _spelt(contact_model=contact_model, integrator=integrator)))

    @staticmethod
    def from_mujoco(model: Any, *, contact_model: str | None = None, integrator: str | None = None) -> "Rig":
        """From a `mujoco.MjModel`, as it is now. The rig keeps no reference to it."""
        from .io.mjmodel.reader import read_model

        return checked(read_model(model, _spelt(contact_model=contact_model, integrator=integrator)))

    def to_mjcf(self) -> str:
        """One file's text, with hulls and height fields inline. `from_mjcf` reads it as an equal rig."""
        return write_text(self)

    def with_actuators(self, kind: Literal["torque", "muscle", "pd"]) -> Self:
        """The same body and torque limits, driven by torques, by filtered torques, or by PD targets in radians."""
        actuators = convert_actuators(self, kind)
        if actuators == self.actuators:
            return self
        return self.replace(actuators=actuators, key_ctrl=(), key_activations=())  # they now mean something else


def checked(description: RigDescription) -> Rig:
    return Rig(**description.fields())


def _spelt(**settings: Any) -> dict[str, Any]:
    """The settings that are given, in their usual letter case."""
    words = {word.lower(): word for word in (*get_args(ContactModel), *get_args(Integrator))}
    return {name: words.get(str(value).lower(), value) for name, value in settings.items() if value is not None}


def _ordered(rig: RigDescription) -> dict[str, Any]:
    """Lists whose order means nothing, and which MuJoCo's compiler sorts, always in the same order."""
    bodies = {name: index for index, name in enumerate(rig.body_names)}
    excludes = sorted({tuple(sorted((bodies[first], bodies[second]))) for first, second in rig.excludes})
    geoms = {geom.name: index for index, geom in enumerate(rig.geoms)} if rig.pairs else {}
    pairs = [
        pair if geoms[pair.first] < geoms[pair.second] else replace(pair, first=pair.second, second=pair.first)
        for pair in rig.pairs
    ]
    ordered: dict[str, Any] = {
        "excludes": tuple((rig.bodies[first].name, rig.bodies[second].name) for first, second in excludes),
        "pairs": tuple(sorted(pairs, key=lambda pair: (geoms[pair.first], geoms[pair.second]))),
    }
    for name in KEY_VALUES:
        values = dict(getattr(rig, name))
        ordered[name] = tuple((key, values[key]) for key, _ in rig.keyframes if any(values.get(key, ())))
    return ordered


@cache
def _built_in(name: str) -> Rig:
    return checked(BUILT_IN[name]())
