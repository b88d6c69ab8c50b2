"""Biovision's BVH: a hierarchy, then one line of numbers a frame."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from ....native.extension import read_rows
from ...body import quaternions
from ...body.checks import check_finite
from ...body.joints import Array
from ...body.skeleton import END, Skeleton, check_size
from ...export.bvh import euler_degrees
from ..clip import Clip, Options
from ..storing import Change
from .files import check_encoding, decode, read_bytes, tidy_rate
from .numerals import parse_numbers, plain_rows
from .tracks import PATHS, Nodes, Track, bake

SUFFIXES = (".bvh",)
_TIMING = re.compile(rb"\bMOTION\s+Frames\s*:?\s*(\S+)\s+Frame\s*Time\s*:?[ \t]*(\S+)([^\r\n]*)", re.IGNORECASE)
_AFTER_TIME = re.compile(rb"\s*(s|secs?|seconds?)?[\s,;]*((#|//).*)?", re.IGNORECASE)
_STATEMENT = re.compile(
    r"""\s*(?:
        (?P<kind>root|joint|end[ \t]*site)\b[ \t]*(?P<name>[^\r\n{]*)\s*\{
      | offset(?P<offset>(?:\s*[-+.,;\d][^\s{}]*)+)
      | channels\s+(?P<count>\d{1,2})(?P<channels>(?:[\s,;]+[xyz](?:position|rotation|scale)\b)*)
      | (?P<close>\})
    )""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)


@dataclass
class _Joint:
    name: str
    parent: int
    offset: Array | None = None
    columns: dict[str, int] = field(default_factory=dict)


def read(path: Path, options: Options) -> list[Clip]:
    return [parse(read_bytes(path), options)[0]]


def parse(data: bytes, options: Options) -> tuple[Clip, Callable[[], bytes]]:
    """The clip, and a function that gives the file again, with what has been stored in the clip since."""
    check_encoding(data)
    timing = _TIMING.search(data, 0, 2**22)
    if not timing:
        raise ValueError('this BVH file has no MOTION section with "Frames:" and "Frame Time:". Is it cut short?')
    joints, width = _read_hierarchy(decode(data[: timing.start()]).replace("\xa0", " "))
    if not _AFTER_TIME.fullmatch(timing[3]):
        raise ValueError(f"its Frame Time is followed by {decode(timing[3]).strip()[:40]!r}. Give it in seconds.")
    frames, seconds = (float(_numbers(text, 1, "MOTION")[0]) for text in timing.group(1, 2))
    table = _read_frames(data, timing.end(), frames, width, len(joints))
    check_finite(table)
    notes = (f"The header says {frames:.0f} frames; all {len(table)} were read.",) if len(table) > frames else ()
    if seconds <= 0 and options.get("fps") is None:
        raise ValueError(f"its Frame Time is {seconds:g} s. Give the true rate with fps=.")
    decimals = len(plain_rows(timing[2], 1).strip().partition(b".")[2])
    fps = tidy_rate(1 / seconds, min(0.011, max(2e-7, 10.0**-decimals / seconds))) if seconds > 0 else 0.0
    unscaled = _animate(joints, table)
    skeleton = _apply_scales(unscaled, joints, table)

    def text() -> bytes:
        file, newline = io.BytesIO(), "\r\n" if b"\r\n" in timing.group() else "\n"
        np.savetxt(file, table, fmt="%.6f", newline=newline)
        return data[: timing.end()] + newline.encode() + file.getvalue()

    store = partial(_store, joints, table, skeleton) if skeleton is unscaled else None
    return Clip(skeleton, fps, "from the file's Frame Time", notes=notes, store=store), text


def _store(joints: list[_Joint], table: Array, skeleton: Skeleton, change: Change) -> None:
    """Into the channels that each joint has."""
    for index, joint in enumerate(joints):
        for axis, name in enumerate(("xposition", "yposition", "zposition")):
            if name in joint.columns:
                table[change.rows, joint.columns[name]] += change.moves[:, index, axis]
        columns = {name[0]: column for name, column in joint.columns.items() if name.endswith("rotation")}
        if columns and not np.allclose(change.rotations[:, index], skeleton.rotations[change.rows, index], 0, 1e-9):
            order = "".join(dict.fromkeys([*columns, *"xyz"]))
            cells = change.rows[:, None], list(columns.values())
            angles = euler_degrees(change.rotations[:, index], order)[:, : len(columns)]
            table[cells] = angles + 360 * np.round((table[cells][0] - angles[0]) / 360)


def _numbers(text: bytes, count: int, place: str) -> Array:
    return parse_numbers(decode(plain_rows(b" ".join(text.split()), count)).split(), count, place)


def _read_frames(data: bytes, start: int, frames: float, width: int, joints: int) -> Array:
    """The (frames, width) numbers, laid out channel by channel. Lines beyond the header's count are read too."""
    check_size(frames, joints)
    if data.find(b",", start) >= 0 or data.find(b";", start) >= 0:
        data, start = plain_rows(data[start:], width), 0
    most = (len(data) - start) // (2 * width) + 1  # a number takes a digit and a space
    rows = int(np.clip(frames, 0, most))
    while True:
        table = np.empty((width, rows | 1)).T  # odd, so that a row's numbers do not compete for one place in the cache
        count, stop = read_rows(data, start, table)
        if stop == len(data):
            break
        check_size(count + 1, joints)
        rows = 2 * rows + 2
    if count < frames:
        raise ValueError(f"its header says {frames:,.0f} frames, but {count:,} follow. Is it cut short?")
    return table[:count]


def _read_hierarchy(text: str) -> tuple[list[_Joint], int]:
    start = re.search(r"\bhierarchy\b", text, re.IGNORECASE)
    if not start:
        raise ValueError("this BVH file has no HIERARCHY.")
    joints: list[_Joint] = []
    open_joints, width, at = [], 0, start.end()
    while (match := _STATEMENT.match(text, at)) and (open_joints or (match["kind"] and not joints)):
        at = match.end()
        if match["kind"]:
            parent = open_joints[-1] if open_joints else -1
            is_tip = match["kind"][0] in "eE" and parent >= 0
            open_joints.append(len(joints))
            joints.append(_Joint(joints[parent].name + END if is_tip else match["name"].strip(), parent))
            check_size(0, len(joints))
            continue
        joint = joints[open_joints[-1]]
        if match["offset"]:
            if joint.offset is not None:
                raise ValueError(f"joint {joint.name} has two OFFSETs. Is a JOINT line missing?")
            joint.offset = _numbers(match["offset"].encode(), 3, f"the OFFSET of {joint.name}")
        elif match["close"]:
            if joint.offset is None:
                raise ValueError(f"joint {joint.name} has no OFFSET.")
            open_joints.pop()
        else:
            channels = re.findall(r"\w+", match["channels"].lower())
            if joint.columns or not int(match["count"]) == len(channels) == len(set(channels)):
                raise ValueError(f"the CHANNELS of {joint.name} should be {match['count']} different ones.")
            joint.columns = {channel: width + index for index, channel in enumerate(channels)}
            width += len(channels)
    if rest := text[at:].strip():
        line = len(text[: text.index(rest, at) + 1].splitlines())
        advice = " Save one character in a file." if rest[:4].lower() == "root" else ""
        raise ValueError(f"line {line} has {rest.splitlines()[0][:40]!r}, which does not belong there.{advice}")
    if open_joints or not width:
        raise ValueError("its HIERARCHY is incomplete: a brace is not closed, or there are no CHANNELS.")
    return joints, width


def _animate(joints: list[_Joint], table: Array) -> Skeleton:
    """Rotation channels apply in each joint's own order. Position channels take the place of the OFFSET."""
    offsets = np.array([joint.offset for joint in joints])
    rotations = np.empty((len(joints), 4, len(table))).transpose(2, 0, 1)
    translations = {}
    for index, joint in enumerate(joints):
        columns = {name[0]: column for name, column in joint.columns.items() if name.endswith("rotation")}
        columns = {axis: column for axis, column in columns.items() if table[:, column].any()}
        angles = table.T[list(columns.values())].T * (np.pi / 180)
        rotations[:, index] = quaternions.from_euler("".join(columns), angles)
        for axis, name in enumerate(("xposition", "yposition", "zposition")):
            if name in joint.columns:
                values = translations.setdefault(index, np.tile(offsets[index], (len(table), 1)))
                values[:, axis] = table[:, joint.columns[name]]
    names, parents = tuple(joint.name for joint in joints), tuple(joint.parent for joint in joints)
    return Skeleton(names, parents, offsets, rotations, translations)


def _apply_scales(skeleton: Skeleton, joints: list[_Joint], table: Array) -> Skeleton:
    """A joint's transform is translation, rotation, scale, so its scale channels stretch all that lies below it."""
    times, tracks = np.arange(len(table), dtype=float), {}
    for index, joint in enumerate(joints):
        columns = [joint.columns.get(f"{axis}scale") for axis in "xyz"]
        if any(column is not None and (table[:, column] != 1).any() for column in columns):
            scales = np.stack([np.ones(len(table)) if at is None else table[:, at] for at in columns], axis=1)
            if scales.min() <= 0:
                raise ValueError(f"the scale channels of {joint.name} reach {scales.min():g}, but must be above 0.")
            tracks[index, "scale"] = Track(times, scales)
    if not tracks:
        return skeleton
    tracks |= {(index, "rotation"): Track(times, skeleton.rotations[:, index]) for index in range(len(joints))}
    tracks |= {(index, "translation"): Track(times, values) for index, values in skeleton.translations.items()}
    rest = skeleton.offsets, skeleton.at_rest().rotations[0], np.ones_like(skeleton.offsets)
    return bake(Nodes(list(skeleton.names), list(skeleton.parents), dict(zip(PATHS, rest, strict=True))), tracks, times)
