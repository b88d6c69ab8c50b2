"""A robot's motion as a CSV table: LAFAN1's, with or without a header, and BONES-SEED's."""

import csv
import re

import numpy as np

from ...body import quaternions
from ...body.joints import Array
from ...body.skeleton import check_size
from ...io.formats.files import tidy_rate
from ...io.formats.numerals import parse_numbers
from .recording import BONES_ROOT, Recording

MOST_TITLE_LINES = 20
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_COUNTER = re.compile(r"(frame|index|idx|step|unnamed).*|", re.IGNORECASE)
_CLOCK = re.compile(r"t|time.*|sec(ond)?s?", re.IGNORECASE)
_ROOT_PART = re.compile(r"(.*[^a-z])?(q|quat|pos|rot|p|r|t)?[xyzw]", re.IGNORECASE)
_NUMBERED = re.compile(r"[a-z_ ]*[\[(]?\d+[\])]?", re.IGNORECASE)


def read_table(text: str, joint_names: list[str]) -> Recording:
    """`joint_names` are the robot's. A table without names is known by their number."""
    (header, values), joints = _cells(text), len(joint_names)
    if header and set(map(str.lower, BONES_ROOT)) <= set(map(str.lower, header)):
        return _bones(header, values)
    fps = None
    while values.shape[1] > 7 and (kind := _first_column(header, values, joints)):
        if kind == "clock":
            fps = _rate(values[:, 0])
        header, values = header and header[1:], values[:, 1:]
    names = header[7:] if header else None
    if names and all(map(_NUMBERED.fullmatch, names)) and set(names).isdisjoint(joint_names):
        names = None
    if values.shape[1] < 8 or (names is None and values.shape[1] != 7 + joints):
        raise ValueError(
            f"it has {values.shape[1]} columns, but this robot's motion takes {7 + joints}: the root's position and "
            f"quaternion, and {joints} joints. Is it another robot's?"
        )
    root = header[:7] if header and names else []
    if root and not all(_ROOT_PART.fullmatch(name) or _NUMBERED.fullmatch(name) for name in root):
        raise ValueError(
            f"its columns begin with {', '.join(root)[:200]}, where the root's x, y and z and its quaternion belong."
        )
    order = "wxyz" if header and header[3].lower().endswith("w") else "xyzw"
    return Recording("lafan1", values[:, :3], values[:, 3:7], values[:, 7:], order, names=names, fps=fps)


def _cells(text: str) -> tuple[list[str] | None, Array]:
    """The header, if there is one, and the numbers. Empty rows, comments and a title are passed over."""
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip(' \t,;"\0')]
    rows = [(number, line) for number, line in lines if not line.lstrip().startswith("#")]
    if not rows:
        raise ValueError("it is empty.")
    middle = rows[len(rows) // 2][1].strip()
    separator = next((own for own in ";\t," if own in middle), " ")

    def split(line: str) -> list[str]:
        line = line.lstrip().removeprefix("#") if separator != "\t" else line.removeprefix("#")
        try:
            cells = line.split() if separator == " " else next(csv.reader([line], delimiter=separator), [])
        except csv.Error as error:
            raise ValueError(f"it is no table of numbers ({error}).") from None
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def is_data(line: str) -> bool:
        cells = split(line)
        return len(cells) > 2 and sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells) / 2

    first = next((index for index, (_, line) in enumerate(rows[:MOST_TITLE_LINES]) if is_data(line)), None)
    if first is None:
        raise ValueError(f"it is no table of numbers: it begins with {rows[0][1][:60]!r}.")
    counting = [cell for cell in split(rows[first][1]) if cell]
    first += counting == list(map(str, range(len(counting))))  # the header that pandas gives a bare array
    if first == len(rows):
        raise ValueError("it has a header and no frames.")
    width = len(split(rows[first][1]))
    check_size(len(rows), width)
    above = [split(line) for number, line in lines if number < rows[first][0]][-1:]
    values = np.empty((len(rows) - first, width))
    for row, (number, line) in zip(values, rows[first:], strict=True):
        if len(cells := split(line)) != width:
            raise ValueError(f"line {number} has {len(cells)} columns, but line {rows[first][0]} has {width}.")
        row[:] = parse_numbers([cell.replace(",", ".") for cell in cells], width, f"line {number}")
    if above and width / 2 < len(above[0]) != width:
        raise ValueError(f"its header has {len(above[0])} columns, but line {rows[first][0]} has {width}.")
    return above[0] if above and len(above[0]) == width else None, values


def _first_column(header: list[str] | None, values: Array, joints: int) -> str | None:
    """Whether it is a "counter" of frames or a "clock"."""
    if header and not _NUMBERED.fullmatch(header[0]):
        return "clock" if _CLOCK.fullmatch(header[0]) else "counter" if _COUNTER.fullmatch(header[0]) else None
    steps = np.diff(values[:, 0])
    if values.shape[1] != 8 + joints or len(steps) < 2 or not 0 < steps.min() > 0.9 * steps.max():
        return None
    return "counter" if (steps == 1).all() else "clock"


def _rate(times: Array) -> float | None:
    if len(steps := np.diff(times)) == 0:
        return None
    if not 0 < steps.min() > 0.5 * steps.max():
        raise ValueError("its times are not evenly spaced. Resample it, or remove that column and give the rate.")
    return tidy_rate(1 / steps.mean(), 1e-3)


def _bones(header: list[str], values: Array) -> Recording:
    """The root's angles are extrinsic, about x, y and then z."""
    root = [[name.lower() for name in header].index(name.lower()) for name in BONES_ROOT]
    joints = [index for index, name in enumerate(header) if index not in root and not _COUNTER.fullmatch(name)]
    turns = quaternions.from_euler("zyx", np.radians(values[:, root[:2:-1]]))
    names = [header[index] for index in joints]
    return Recording("bones", values[:, root[:3]], turns, values[:, joints], "wxyz", None, names, None, 0.01, True)
