"""Acclaim's ASF skeleton, which an AMC file moves."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from ...body import quaternions
from ...body.joints import Array
from ...body.skeleton import check_size
from .files import damaged, decode, read_bytes, suffix_of
from .numerals import parse_numbers

ANGLE_UNITS = {"deg": np.pi / 180, "rad": 1.0}
_INCH = 0.0254
_DOFS = {"tx", "ty", "tz", "rx", "ry", "rz", "l"}
_SEPARATORS = str.maketrans(",;()", "    ")

Rows = list[list[str]]


@dataclass(frozen=True)
class Bone:
    span: Array  # from its joint to its far end, at rest, in the world's axes
    axes: Array  # the rotation from the axes of its degrees of freedom to the world's
    dofs: list[str]


@dataclass(frozen=True)
class Asf:
    bones: dict[str, Bone]
    parents: dict[str, str]  # with parents first; the root's is ""
    position: Array  # the root's, to which its translations add
    unit: float  # metres
    angle_unit: float  # radians


def find_asf(amc: Path) -> Path:
    """02.asf for 02_01.amc, or else the only skeleton in the folder."""
    stems = {file: file.name.lower().split(".asf")[0] for file in amc.parent.glob("*.[aA][sS][fF]*")}
    stems = {file: stem for file, stem in sorted(stems.items()) if suffix_of(file) == ".asf" and stem[:1] != "."}
    matching = [file for file, stem in stems.items() if re.match(rf"{re.escape(stem)}[\W_]", amc.name.lower())]
    if not matching and len(stems) != 1:
        raise ValueError("an AMC file needs its .asf skeleton. Put that beside it, or name it with asf=.")
    return max(matching or stems, key=lambda file: len(stems[file]))


def read_asf(path: Path) -> Asf:
    sections = _sections(read_words(path))
    with damaged(f"ASF ({path.name})", ValueError):
        units = _fields(sections.get("units", []), ("mass", "length", "angle"))
        angle = " ".join(units.get("angle", ["deg"]))
        if angle[:3] not in ANGLE_UNITS:
            raise ValueError(f"its unit of angle is {angle!r}, which is neither deg nor rad")
        root = _fields(sections["root"], ("order", "axis", "position", "orientation"))
        _check_order(root.get("axis", ["xyz"])[0])
        position, orientation = (
            parse_numbers(root.get(key, ["0"] * 3), 3, f"the root's {key}") for key in ("position", "orientation")
        )
        bones = _read_bones(sections["bonedata"], root["order"], ANGLE_UNITS[angle[:3]])
        parents = _read_hierarchy(sections["hierarchy"], bones)
        unit = _INCH / float(parse_numbers(units.get("length", ["1"]), 1, "the unit of length")[0])
    if orientation.any():
        raise ValueError(
            f"{path.name} gives the root the orientation {' '.join(root['orientation'])}, and tools disagree on "
            "whether that is about the world's axes or the root's. Export it with orientation 0 0 0."
        )
    return Asf(bones, parents, position, unit, ANGLE_UNITS[angle[:3]])


def read_words(path: Path) -> Rows:
    """The lines of an ASF or AMC file, in lower case and without comments. Commas and parentheses are blanks."""
    lines = decode(read_bytes(path)).lower().translate(_SEPARATORS).splitlines()
    return [row for line in lines if (row := line.partition("#")[0].split())]


def from_fixed_axes(axes: str, angles: Array) -> Array:
    """Extrinsic Euler angles, in the order given."""
    return quaternions.from_euler(axes[::-1], angles[..., ::-1])


def _sections(rows: Rows) -> dict[str, Rows]:
    sections: dict[str, Rows] = {}
    section: Rows = []
    for row in rows:
        if row[0].startswith(":"):
            section, row = sections.setdefault(row[0][1:], []), row[1:]
        section += [row] if row else []
    return sections


def _fields(rows: Iterable[list[str]], known: Collection[str] | None = None) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for key, *words in rows:
        if known and key not in known:
            raise ValueError(f"{key[:40]!r} is none of {', '.join(known)}")
        if fields.setdefault(key, words) != words and key.isalpha():  # the further lines of limits begin with a number
            raise ValueError(f"{key} is given twice, as {' '.join(fields[key])} and as {' '.join(words)}")
    return fields


def _check_order(order: str) -> None:
    if sorted(order) != list("xyz"):
        raise ValueError(f"the order of axes is {order.upper()}, which needs each of X, Y and Z once")


def _read_bones(rows: Rows, root_dofs: list[str], angle_unit: float) -> dict[str, Bone]:
    bones = {"root": Bone(np.zeros(3), quaternions.IDENTITY, root_dofs)}
    for outside, block in groupby(rows, lambda row: row[0] in ("begin", "end")):
        if outside:
            continue
        fields = _fields(block)
        name, (*words, order) = fields["name"][0], fields["axis"]
        if name in bones:
            raise ValueError(f"two bones are named {name}")
        _check_order(order)
        angles = parse_numbers(words, 3, f"the axis of {name}")[["xyz".index(axis) for axis in order]]
        direction = parse_numbers(fields["direction"], 3, f"the direction of {name}")
        span = direction * parse_numbers(fields["length"], 1, f"the length of {name}")
        bones[name] = Bone(span, from_fixed_axes(order, angles * angle_unit), fields.get("dof", []))
        check_size(0, len(bones))
    for name, bone in bones.items():
        if len(_DOFS.intersection(bone.dofs)) != len(bone.dofs):
            raise ValueError(f"{name} moves by {' '.join(bone.dofs)}")
    return bones


def _read_hierarchy(rows: Rows, bones: dict[str, Bone]) -> dict[str, str]:
    """Each bone's parent, with parents first."""
    children: dict[str, list[str]] = {}
    for parent, *names in rows:
        children.setdefault(parent, []).extend(names)
    parents, order = {"root": ""}, ["root"]
    for parent in order:
        for name in children.get(parent, []):
            if name in parents or name not in bones:
                raise ValueError(f"the hierarchy's {name} is not a bone, or has two parents")
            parents[name] = parent
            order.append(name)
    if loose := bones.keys() - parents.keys():
        raise ValueError(f"{min(loose)} is not in the hierarchy")
    return parents
