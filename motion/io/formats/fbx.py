"""FBX, through ufbx: each take is a clip. ufbx runs in a process of its own, since it can crash one."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np

from ....native.util.extras import import_extra
from ..clip import Clip, Options
from .files import read_bytes, tidy_rate
from .pickles import unpickle
from .tracks import PATHS, Nodes, Track, bake, sample_times

SUFFIXES = (".fbx",)
_UP_AXES = ("x", "-x", "y", "-y", "z", "-z", None)  # in the order of ufbx's CoordinateAxis


def read(path: Path, options: Options) -> list[Clip]:
    import_extra("ufbx", "fbx")
    data = read_bytes(path)
    command = [sys.executable, "-P", str(Path(__file__).with_name("fbx_child.py"))]
    try:
        child = subprocess.run(command, input=data, capture_output=True, timeout=60 + len(data) / 1e5, check=False)
    except subprocess.TimeoutExpired as error:
        raise ValueError(f"ufbx did not finish reading it in {error.timeout:.0f} s.") from None
    if child.returncode:
        reason = child.stderr.decode(errors="replace").strip().splitlines() or ["it crashed"]
        raise ValueError(f"this FBX file is damaged or cut short (ufbx: {reason[-1][:200]}).")
    scene = unpickle(io.BytesIO(child.stdout))
    rest = {path: np.frombuffer(scene["rest"][path]).reshape(-1, width) for path, width in PATHS.items()}
    nodes = Nodes(scene["names"], scene["parents"], rest)
    fps, up = tidy_rate(scene["fps"], 1e-4), _UP_AXES[scene["up"]]
    clips: list[Clip] = []
    for name, (start, end), keys in scene["takes"]:
        tables = {target: np.frombuffer(values).reshape(-1, 1 + PATHS[target[1]]) for target, values in keys.items()}
        if tracks := {target: Track(table[:, 0], table[:, 1:]) for target, table in tables.items()}:
            times = sample_times(start, end, fps, nodes, sum(clip.frames for clip in clips))
            clips.append(
                Clip(bake(nodes, tracks, times), fps, "as the file states", unit=scene["unit"], up=up, name=name)
            )
    if not clips:
        raise ValueError("this FBX file has no animation. Export it with one.")
    return clips
