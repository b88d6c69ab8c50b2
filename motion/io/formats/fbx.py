"""FBX, through ufbx: each take of each character is a clip. ufbx runs in its own process, since it can crash one."""

import codecs
import io
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from ....native.util.extras import import_extra
from ...body.joints import Array
from ...body.skeleton import MOST_POSES, check_size
from ..clip import Clip, Options
from .characters import Character, body_nodes, find_characters
from .files import check_encoding, read_bytes, tidy_rate
from .pickles import unpickle
from .tracks import PATHS, Nodes, Track, bake

SUFFIXES = (".fbx",)
_UP_AXES = ("x", "-x", "y", "-y", "z", "-z", None)  # in the order of ufbx's CoordinateAxis


def read(path: Path, options: Options) -> list[Clip]:
    scene = _read_scene(path)
    nodes = Nodes(scene["names"], scene["parents"], _transforms(scene["rest"]))
    if not scene["takes"]:
        raise ValueError("this FBX file has no animation. Export it with one.")
    check_size(sum(take["frames"] for take in scene["takes"]), len(nodes.names))
    clips, characters = [], find_characters(nodes)
    for take in scene["takes"]:
        fps, times = tidy_rate(take["fps"], 1e-4), np.arange(take["frames"]) / take["fps"]
        source = "as the file states" if scene["states_rate"] else "assumed, since the file states none"
        source = source if take["fps"] == scene["fps"] else "from the spacing of its keys"
        tracks = {
            (node, path): Track(times, values)
            for node, poses in take["poses"].items()
            for path, values in _transforms(poses).items()
        }
        for character in characters:
            if set(take["keyed"]).isdisjoint(character.kept):
                continue
            _check_baked(take, scene["constraints"], character)
            skeleton, name = bake(character.nodes, character.tracks(tracks), times), character.clip_name(take["name"])
            clips.append(Clip(skeleton, fps, source, unit=scene["unit"], up=_UP_AXES[scene["up"]], name=name))
    return clips


def _read_scene(path: Path) -> dict[str, Any]:
    import_extra("ufbx", "fbx")
    data = check_encoding(read_bytes(path)).removeprefix(codecs.BOM_UTF8)
    data = data if data.startswith(b"Kaydara") else data.replace(b"\r", b"\n")  # ufbx ends comments only at \n
    command = [sys.executable, "-P", str(Path(__file__).with_name("fbx_child.py")), str(MOST_POSES)]
    try:
        child = subprocess.run(command, input=data, capture_output=True, timeout=60 + len(data) / 1e5, check=False)
    except subprocess.TimeoutExpired as error:
        raise ValueError(f"ufbx did not finish reading it in {error.timeout:.0f} s.") from None
    if child.returncode:
        reason = child.stderr.decode(errors="replace").strip().splitlines() or ["it crashed"]
        raise ValueError(f"this FBX file is damaged or cut short (ufbx: {reason[-1][:200]}).")
    return unpickle(io.BytesIO(child.stdout))


def _transforms(rows: bytes) -> dict[str, Array]:
    table = np.frombuffer(rows).reshape(-1, 10)
    return dict(zip(PATHS, np.split(table, [3, 7], axis=1), strict=True))


def _check_baked(take: dict[str, Any], constraints: dict[int, str], character: Character) -> None:
    """Refuse what ufbx does not evaluate."""
    if take["silenced"]:
        layer = take["silenced"][0]
        raise ValueError(f"take {take['name']} has the muted layer {layer}. Delete it, or merge the layers.")
    unbaked = {at for at, node in enumerate(character.kept) if node in constraints and node not in take["keyed"]}
    if unbaked and (driven := unbaked & body_nodes(character.nodes)):
        joint, constraint = character.nodes.names[min(driven)], constraints[character.kept[min(driven)]]
        raise ValueError(f"in take {take['name']}, {joint} follows the constraint {constraint}. Bake that into keys.")
