"""DeepMimic's motion files, for its humanoid3d character: JSON with 44 numbers a frame."""

import gzip
import json
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ...body import quaternions
from ...body.checks import as_array, check_finite, check_frames
from ...body.joints import direction, length
from ...body.skeleton import END, Skeleton, check_size
from ..clip import Clip, Options
from .files import damaged, decode, read_bytes, tidy_rate

SUFFIXES = (".txt",)
_WIDTH = 44
_FRAMES = re.compile(rb'"frames":\[\[')

# Name, parent, offset in metres (X forward, Y up, Z right), and how many numbers turn it: a quaternion, or an angle
# about Z. They follow a frame's duration and the root's position in this order. The toes are on the soles' boxes.
_JOINTS = (
    ("root", None, (0, 0, 0), 4),
    ("chest", "root", (0, 0.236151, 0), 4),
    ("neck", "chest", (0, 0.223894, 0), 4),
    ("neck" + END, "neck", (0, 0.1, 0), 0),
    *(
        joint
        for side, sign in (("right", 1), ("left", -1))
        for joint in (
            (f"{side}_hip", "root", (0, 0, 0.084887 * sign), 4),
            (f"{side}_knee", f"{side}_hip", (0, -0.421546, 0), 1),
            (f"{side}_ankle", f"{side}_knee", (0, -0.40987, 0), 4),
            (f"{side}_ankle{END}", f"{side}_ankle", (0.12, -0.035, 0), 0),
            (f"{side}_shoulder", "chest", (-0.02405, 0.2435, 0.18311 * sign), 4),
            (f"{side}_elbow", f"{side}_shoulder", (0, -0.274788, 0), 1),
            (f"{side}_wrist", f"{side}_elbow", (0, -0.258947, 0), 0),
        )
    ),
)


def claims(path: Path, sign: re.Pattern[bytes] = _FRAMES) -> bool:
    """Most text files near motions are prompts. `sign` is sought in the start, in lower case and without spaces."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            start = b"".join(file.read(2**16).lower().split())
    except (OSError, EOFError, zlib.error):
        return True  # so that reading it reports the fault
    return bool(sign.search(start))


def read(path: Path, options: Options) -> list[Clip]:
    text = decode(read_bytes(path))
    with damaged("DeepMimic", ValueError):
        document = json.loads(text)
    return read_document(document)


def read_document(document: Any) -> list[Clip]:
    with damaged("DeepMimic", ValueError):
        document = {key.lower(): value for key, value in document.items()}
        table = as_array(document["frames"])
    check_frames(len(table) if table.ndim else 0)
    if table.shape[1:] != (_WIDTH,):
        raise ValueError(f"its frames have shape {table.shape}, but DeepMimic's humanoid takes {_WIDTH} numbers each.")
    check_finite(table)
    durations = table[:-1, 0]  # the last frame's is not used
    if durations.min() <= 0:
        raise ValueError(f"frame {durations.argmin()} lasts {durations.min():g} s; only the last may take no time.")
    skeleton, fps = _animate(table), tidy_rate(1 / float(np.median(durations)), 2e-3)
    notes = ()
    if np.ptp(durations) > 0.01 * durations.min():
        times = np.concatenate([[0], np.cumsum(durations)])
        check_size(times[-1] * fps, len(_JOINTS))
        even = np.arange(int(times[-1] * fps + 1e-3) + 1) / fps
        skeleton = skeleton.sample(np.interp(even, times, np.arange(len(times))))
        notes = ("Its frames differ in duration, and were resampled evenly.",)
    if (mode := str(document.get("loop")).strip().lower()) not in ("wrap", "none"):
        raise ValueError(f'its Loop is {mode[:40]!r}, but it must be "wrap" or "none".')
    loop = mode == "wrap"
    return [Clip(skeleton, fps, "from the frames' durations", unit=1.0, up="y", loop=loop, notes=notes)]


def _animate(table: np.ndarray) -> Skeleton:
    names, parents, offsets, widths = zip(*_JOINTS, strict=True)
    rotations = []
    for name, values in zip(names, np.split(table[:, 4:], np.cumsum(widths)[:-1], axis=1), strict=True):
        if values.shape[1] < 4:
            rotations.append(quaternions.from_euler("z" * values.shape[1], values))
        elif length(values).min() > 0.1:
            rotations.append(direction(values))
        else:
            raise ValueError(f"frame {length(values).argmin()} has a zero quaternion for the {name}.")
    indices = tuple(names.index(parent) if parent else -1 for parent in parents)
    return Skeleton(names, indices, np.array(offsets, dtype=float), np.stack(rotations, axis=1), {0: table[:, 1:4]})
