"""Acclaim's AMC, with its ASF skeleton: the format of the CMU and HDM05 databases."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from ....native.rotations import inverse, multiply
from ...body import quaternions
from ...body.checks import check_finite
from ...body.joints import Array
from ...body.skeleton import END, Skeleton, check_size
from ..clip import Clip, Options
from .files import damaged, decode, read_bytes, suffix_of

SUFFIXES = (".amc",)
_INCH = 0.0254
_FREEDOMS = {"tx", "ty", "tz", "rx", "ry", "rz", "l"}

Rows = list[list[str]]


@dataclass(frozen=True)
class _Bone:
    span: Array  # from its joint to its far end, at rest, in the world's axes
    axes: Array  # the rotation from the axes that its angles are about to the world's
    freedoms: list[str]


def read(path: Path, options: Options) -> list[Clip]:
    asf = Path(options.get("asf") or _find_asf(path))
    sections = _sections(_rows(asf))
    with damaged(f"ASF ({asf.name})", ValueError):
        units = {key: " ".join(words) for key, words in _fields(sections.get("units", [])).items()}
        radian = 1.0 if units.get("angle", "deg").startswith("rad") else np.pi / 180
        unit = _INCH / float(units.get("length", 1))
        bones = _read_bones(sections, radian)
        parents = _read_hierarchy(sections["hierarchy"], bones)
    rows = _rows(path)
    keywords = {row[0]: row[1:] for row in rows if row[0].startswith(":")}
    radian = 1.0 if ":radians" in keywords else np.pi / 180 if ":degrees" in keywords else radian
    frames, values = _read_frames(rows, bones)
    skeleton = _animate(bones, parents, frames, values, radian)
    notes = (f"Skeleton: {asf.name}.",)
    if idle := [name for name, bone in bones.items() if bone.freedoms and name not in values]:
        notes += (f"Left at rest, since no frame moves them: {', '.join(idle)}.",)
    if any("l" in bone.freedoms for bone in bones.values()):
        notes += ("Changes of bone length (dof l) were ignored.",)
    if rate := keywords.get(":samples-per-second"):
        with damaged("AMC", ValueError):
            return [Clip(skeleton, float(rate[0]), "as the file states", unit=unit, notes=notes)]
    return [Clip(skeleton, 120.0, "assumed, as in most of CMU's files: AMC does not store it", unit=unit, notes=notes)]


def _find_asf(path: Path) -> Path:
    """02.asf for 02_01.amc, or else the only skeleton in the folder."""
    stems = {file: file.name.lower().split(".asf")[0] for file in path.parent.glob("*.[aA][sS][fF]*")}
    stems = {file: stem for file, stem in sorted(stems.items()) if suffix_of(file) == ".asf"}
    matching = [file for file, stem in stems.items() if re.match(rf"{re.escape(stem)}[\W_]", path.name.lower())]
    if not matching and len(stems) != 1:
        raise ValueError("an AMC file needs its .asf skeleton. Put that beside it, or name it with asf=.")
    return max(matching or stems, key=lambda file: len(stems[file]))


def _rows(path: Path) -> Rows:
    lines = decode(read_bytes(path)).lower().splitlines()
    return [row for line in lines if (row := line.partition("#")[0].split())]


def _sections(rows: Rows) -> dict[str, Rows]:
    sections: dict[str, Rows] = {}
    section: Rows = []
    for row in rows:
        if row[0].startswith(":"):
            section = sections.setdefault(row[0][1:], [])
        else:
            section.append(row)
    return sections


def _fields(rows: Iterable[list[str]]) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for key, *words in rows:
        if fields.setdefault(key, words) != words and key.isalpha():  # the further lines of limits begin with "("
            raise ValueError(f"{key} is given twice, as {' '.join(fields[key])} and as {' '.join(words)}")
    return fields


def _turn(axes: str, angles: Array) -> Array:
    """Turns about fixed axes, in the order given."""
    return quaternions.from_euler(axes[::-1], angles[..., ::-1])


def _vector(words: list[str]) -> Array:
    return np.array(words, dtype=float).reshape(3)


def _read_bones(sections: dict[str, Rows], radian: float) -> dict[str, _Bone]:
    def axes(order: str, angles: list[str]) -> Array:
        if sorted(order) != list("xyz"):
            raise ValueError(f"the order of axes is {order.upper()}, which needs each of X, Y and Z once")
        return _turn(order, _vector(angles)[["xyz".index(axis) for axis in order]] * radian)

    root = _fields(sections["root"])
    orientation = axes(root.get("axis", ["xyz"])[0], root.get("orientation", ["0"] * 3))
    bones = {"root": _Bone(np.zeros(3), orientation, root["order"])}
    for outside, rows in groupby(sections["bonedata"], lambda row: row[0] in ("begin", "end")):
        if outside:
            continue
        fields = _fields(rows)
        name, (*angles, order) = fields["name"][0], fields["axis"]
        if name in bones:
            raise ValueError(f"two bones are named {name}")
        span = _vector(fields["direction"]) * float(" ".join(fields["length"]))
        bones[name] = _Bone(span, axes(order, angles), fields.get("dof", []))
        check_size(0, len(bones))
    for name, bone in bones.items():
        if len(_FREEDOMS.intersection(bone.freedoms)) != len(bone.freedoms):
            raise ValueError(f"{name} moves by {' '.join(bone.freedoms)}")
    return bones


def _read_hierarchy(rows: Rows, bones: dict[str, _Bone]) -> dict[str, str]:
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


def _read_frames(rows: Rows, bones: dict[str, _Bone]) -> tuple[int, dict[str, Array]]:
    """The number of frames, and the (frames, freedoms) values of each bone that has any."""
    words: dict[str, Rows] = {name: [] for name, bone in bones.items() if bone.freedoms}
    first, frames = 0, 0
    for name, *numbers in rows:
        if name in words:
            if not frames:
                raise ValueError(f"{name} moves before the first frame's number.")
            if len(numbers) != len(bones[name].freedoms) or len(words[name]) != frames - 1:
                raise ValueError(f"frame {first + frames - 1} has the wrong numbers for {name}, or the one before has.")
            words[name].append(numbers)
        elif name.isdecimal() and not numbers:
            first = first if frames else int(name)
            if int(name) != first + frames:
                raise ValueError(f"frame {name} follows frame {first + frames - 1}: frames are missing or repeated.")
            frames += 1
        elif frames and not name.startswith(":") and (numbers or name not in bones):
            raise ValueError(f"frame {first + frames - 1} has {name[:40]!r}, which the skeleton does not move.")
    check_size(frames, 2 * len(bones))
    if short := [name for name, lines in words.items() if len(lines) != frames and (lines or frames == 1)]:
        raise ValueError(f"the last frame has no {short[0]}. Is the file cut short?")
    with damaged("AMC", ValueError):
        values = {name: np.array(lines, dtype=float) for name, lines in words.items() if lines}
    for table in values.values():
        check_finite(table)
    return frames, values


def _animate(
    bones: dict[str, _Bone], parents: dict[str, str], frames: int, values: dict[str, Array], radian: float
) -> Skeleton:
    """A bone's joint is at its parent's far end, and turns by C M C^-1: its angles M, about its own axes C."""
    tips = {name + END: name for name in parents if name not in parents.values()}
    parents = parents | tips
    index = {name: number for number, name in enumerate(parents)}
    offsets = np.array([bones[parent].span if parent else np.zeros(3) for parent in parents.values()])
    rotations = np.tile(quaternions.IDENTITY[:, None], (len(index), 1, frames)).transpose(2, 0, 1)
    translations = {}
    for name, table in values.items():
        bone, joint = bones[name], index[name]
        turns = {freedom[1]: column for column, freedom in enumerate(bone.freedoms) if freedom[0] == "r"}
        turn = _turn("".join(turns), table[:, list(turns.values())] * radian)
        rotations[:, joint] = multiply(multiply(bone.axes, turn), inverse(bone.axes))
        for column, freedom in enumerate(bone.freedoms):
            if freedom[0] == "t":
                shifts = translations.setdefault(joint, np.tile(offsets[joint], (frames, 1)))
                shifts[:, "xyz".index(freedom[1])] += table[:, column]
    return Skeleton(
        tuple(index), tuple(index.get(parent, -1) for parent in parents.values()), offsets, rotations, translations
    )
