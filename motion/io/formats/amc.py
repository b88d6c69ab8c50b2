"""Acclaim's AMC, with its ASF skeleton: the format of the CMU and HDM05 databases."""

from itertools import chain
from pathlib import Path

import numpy as np

from ....native.rotations import inverse, multiply, rotate
from ...body import quaternions
from ...body.checks import check_finite
from ...body.joints import Array, length
from ...body.skeleton import END, Skeleton, check_size
from ..clip import Clip, Options
from .asf import ANGLE_UNITS, Asf, Bone, Rows, find_asf, from_fixed_axes, read_asf, read_words
from .numerals import parse_numbers, split_at_signs

SUFFIXES = (".amc",)
_RATE = ":samples-per-second"
_ANGLES = {":degrees": ANGLE_UNITS["deg"], ":radians": ANGLE_UNITS["rad"]}
_DESCRIPTIVE = (":fully-specified", ":version", ":name", ":asf-file", ":sample-count", ":smpte")


def read(path: Path, options: Options) -> list[Clip]:
    asf_path = Path(options.get("asf") or find_asf(path))
    asf, rows = read_asf(asf_path), read_words(path)
    keywords = _read_keywords(rows)
    angle_unit = next((unit for keyword, unit in _ANGLES.items() if keyword in keywords), asf.angle_unit)
    frames, values = _read_frames(rows, asf.bones)
    skeleton = _animate(asf, frames, values, angle_unit)
    notes = (f"Skeleton: {asf_path.name}.",)
    if idle := [name for name, bone in asf.bones.items() if bone.dofs and name not in values]:
        notes += (f"Left at rest, since no frame moves them: {', '.join(idle)}.",)
    fps, source = 120.0, "assumed, as in most of CMU's files: AMC does not store it"
    if _RATE in keywords:
        fps, source = float(parse_numbers(keywords[_RATE], 1, _RATE.upper())[0]), "as the file states"
    return [Clip(skeleton, fps, source, unit=asf.unit, notes=notes)]


def _read_keywords(rows: Rows) -> dict[str, list[str]]:
    keywords = {row[0]: row[1:] for row in rows if row[0].startswith(":")}
    for keyword in keywords:
        if keyword not in (_RATE, *_ANGLES) and not keyword.startswith(_DESCRIPTIVE):
            raise ValueError(f"{keyword[:40].upper()} is an unknown keyword. If it changes nothing, delete its line.")
    if keywords.keys() >= _ANGLES.keys():
        raise ValueError("it says both :DEGREES and :RADIANS. Delete the wrong one.")
    return keywords


def _read_frames(rows: Rows, bones: dict[str, Bone]) -> tuple[int, dict[str, Array]]:
    """The number of frames, and the (frames, dofs) values of each bone that has any."""
    words: dict[str, Rows] = {name: [] for name, bone in bones.items() if bone.dofs}
    first, frames = 0, 0
    for name, *numbers in rows:
        if name in words:
            if not frames:
                raise ValueError(f"{name} moves before the first frame's number.")
            numbers = numbers if len(numbers) == len(bones[name].dofs) else split_at_signs(numbers)
            if len(numbers) != len(bones[name].dofs) or len(words[name]) != frames - 1:
                raise ValueError(f"frame {first + frames - 1} has the wrong numbers for {name}, or the one before has.")
            words[name].append(numbers)
        elif name.isascii() and name.isdecimal() and not numbers:
            first = first if frames else int(name)
            if int(name) != first + frames:
                raise ValueError(f"frame {name} follows frame {first + frames - 1}: frames are missing or repeated.")
            frames += 1
        elif frames and not name.startswith(":") and (numbers or name not in bones):
            raise ValueError(f"frame {first + frames - 1} has {name[:40]!r}, which the skeleton does not move.")
    check_size(frames, 2 * len(bones))
    if short := [name for name, lines in words.items() if len(lines) != frames and (lines or frames == 1)]:
        raise ValueError(f"the last frame has no {short[0]}. Is the file cut short?")
    values = {}
    for name, lines in words.items():
        if numbers := list(chain.from_iterable(lines)):
            values[name] = parse_numbers(numbers, len(numbers), name).reshape(frames, -1)
            check_finite(values[name])
    return frames, values


def _animate(asf: Asf, frames: int, values: dict[str, Array], angle_unit: float) -> Skeleton:
    """A bone's joint is at its parent's far end, and moves by C M C^-1: its channels M, in its own axes C."""
    parents = asf.parents | {name + END: name for name in asf.parents if name not in asf.parents.values()}
    index = {name: number for number, name in enumerate(parents)}
    offsets = np.array([asf.bones[parent].span if parent else asf.position for parent in parents.values()])
    rotations = np.tile(quaternions.IDENTITY[:, None], (len(index), 1, frames)).transpose(2, 0, 1)
    translations = {}
    for name, table in values.items():
        bone, joint = asf.bones[name], index[name]
        columns = {dof[1]: column for column, dof in enumerate(bone.dofs) if dof[0] == "r"}
        rotation = from_fixed_axes("".join(columns), table[:, list(columns.values())] * angle_unit)
        rotations[:, joint] = multiply(multiply(bone.axes, rotation), inverse(bone.axes))
        for dof, channel in zip(bone.dofs, table.T, strict=True):
            if dof[0] == "t":
                axis = rotate(bone.axes, np.eye(3)["xyz".index(dof[1])])
                translations[joint] = translations.get(joint, offsets[joint]) + np.outer(channel, axis)
            elif dof == "l" and channel.any() and not np.allclose(channel, length(bone.span), rtol=1e-4):
                raise ValueError(f"{name} changes its length (dof l), which is not read. Export it with rigid bones.")
    return Skeleton(
        tuple(index), tuple(index.get(parent, -1) for parent in parents.values()), offsets, rotations, translations
    )
