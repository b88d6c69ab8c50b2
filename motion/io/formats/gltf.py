"""glTF 2.0 and GLB: each animation is a clip."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from ...body import quaternions
from ...body.checks import check_rate
from ...body.joints import Array, length
from ...body.skeleton import check_size
from ...export.glb import GENERATOR, VERSION
from ..clip import Clip, Options
from .files import damaged
from .gltf_data import Asset, whole
from .tracks import PATHS, Nodes, Track, Tracks, bake, key_rate, sample_times

SUFFIXES = (".glb", ".gltf", ".vrma")
_SHORTEST = 500  # frames that a clip counts as, towards the limit: a shorter one takes as long to read
_KEY_SHAPES = {"LINEAR": (), "STEP": (), "CUBICSPLINE": (3,)}


def read(path: Path, options: Options) -> list[Clip]:
    with damaged("glTF", json.JSONDecodeError, struct.error):
        asset = Asset(path)
        if not asset.document.get("animations"):
            raise ValueError("this glTF file has no animations. Export it with them.")
        nodes, place = _read_nodes(asset)
        ours = asset.document["asset"].get("generator") == GENERATOR
        clips, frames = [], 0
        for animation in asset.document["animations"]:
            if tracks := _read_tracks(asset, animation, place):
                saved = animation.get("extras", {}).get("surefoot", {}) if ours else {}
                clips.append(_clip(str(animation.get("name") or ""), saved, nodes, tracks, frames))
                frames += max(clips[-1].frames, _SHORTEST)
    return clips


def _clip(name: str, saved: dict[str, Any], nodes: Nodes, tracks: Tracks, earlier_frames: int) -> Clip:
    """`saved` is what Surefoot knew of the motion, if the file is still as Surefoot wrote it."""
    if saved and saved["version"] != VERSION:
        raise ValueError(f"its format is version {saved['version']}, and this reads {VERSION}. Update Surefoot.")
    fps, source = (check_rate(saved["fps"]), "as saved") if saved else key_rate(tracks)
    start, end = min(track.times[0] for track in tracks.values()), max(track.times[-1] for track in tracks.values())
    return Clip(
        bake(nodes, tracks, sample_times(start, end, fps, nodes, earlier_frames)),
        fps,
        source,
        unit=1.0,
        up="y",
        floor=float(saved["floor"]) if "floor" in saved else None,
        name=name,
        prompt=str(saved["prompt"]) if "prompt" in saved else None,
        loop=bool(saved["loop"]) if saved else None,
        finished=bool(saved),
    )


def _read_nodes(asset: Asset) -> tuple[Nodes, dict[int, int]]:
    """The skins' joints, their ancestors and their tips, or every node if there is no skin; and each one's place."""
    nodes = asset.document["nodes"]
    children = [[whole(child, len(nodes)) for child in node.get("children", [])] for node in nodes]
    parents = {child: parent for parent, some in enumerate(children) for child in some}
    order = [node for node in range(len(nodes)) if node not in parents]
    if len(parents) == sum(map(len, children)):
        for node in order:
            order += children[node]
    if len(order) != len(nodes) or not nodes:
        raise IndexError("its nodes do not form a tree")
    kept = {whole(joint, len(nodes)) for skin in asset.document.get("skins", []) for joint in skin["joints"]}
    kept |= {node for node in order if not kept or (parents.get(node) in kept and "mesh" not in nodes[node])}
    for node in reversed(order):
        kept |= {parents[node]} if node in kept and node in parents else set()
    order = [node for node in order if node in kept]
    check_size(0, len(order))
    if sum(node not in parents for node in order) > 1:
        parents = {node: parents.get(node, len(nodes)) for node in order}
        order, nodes = [len(nodes), *order], [*nodes, {"name": "Scene"}]
    place = {node: index for index, node in enumerate(order)}
    poses = [_rest_pose(nodes[node]) for node in order]
    rest = {path: np.array([pose[path] for pose in poses]) for path in PATHS}
    names = [str(nodes[node].get("name") or f"node{node}") for node in order]
    return Nodes(names, [place[parents[node]] if node in parents else -1 for node in order], rest), place


def _rest_pose(node: dict[str, Any]) -> dict[str, Array]:
    def numbers(key: str, default: list[float]) -> Array:
        values = np.array([value + 0.0 for value in node.get(key, default)])
        if len(values) != len(default) or not np.isfinite(values).all():
            raise TypeError(f"a node's {key} is not {len(default)} numbers")
        return values

    if "matrix" not in node:
        rotation = np.roll(numbers("rotation", [0, 0, 0, 1]), 1)
        return {
            "translation": numbers("translation", [0] * 3),
            "rotation": rotation,
            "scale": numbers("scale", [1] * 3),
        }
    *axes, translation = numbers("matrix", [0] * 16).reshape(4, 4)[:, :3]  # stored column by column
    scale = length(np.array(axes)) * (1, 1, np.sign(np.linalg.det(axes)))
    return {
        "translation": translation,
        "rotation": quaternions.from_two_axes(*np.array(axes)[:2, None])[0],
        "scale": scale,
    }


def _read_tracks(asset: Asset, animation: dict[str, Any], place: dict[int, int]) -> Tracks:
    tracks = {}
    for channel in animation["channels"]:
        node, path = channel["target"].get("node"), channel["target"]["path"]
        if node is None or path in ("weights", "pointer") or whole(node, len(asset.document["nodes"])) not in place:
            continue
        sampler = animation["samplers"][whole(channel["sampler"])]
        interpolation = sampler.get("interpolation", "LINEAR")
        times, values = asset.accessor(sampler["input"], 1)[:, 0], asset.accessor(sampler["output"], PATHS[path])
        asset.spend(values.size + len(times))
        shape = (len(times), *_KEY_SHAPES[interpolation], PATHS[path])
        if values.size != np.prod(shape) or (np.diff(times) < 0).any():
            raise IndexError("a sampler's times are out of order, or are not as many as its values")
        values = np.roll(values, 1, axis=1) if path == "rotation" else values
        tracks[place[node], path] = Track(times, values.reshape(shape), interpolation)
    return tracks
