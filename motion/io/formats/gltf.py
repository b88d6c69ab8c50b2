"""glTF 2.0 and GLB: each animation of each character is a clip."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from ...body import quaternions
from ...body.checks import check_rate
from ...body.joints import Array, length
from ...body.skeleton import check_size
from ...export.glb import VERSION
from ..clip import Clip, Options
from .characters import body_nodes, find_characters
from .files import damaged
from .gltf_animations import Animation, join_parts, read_animations
from .gltf_data import Asset, whole
from .tracks import PATHS, Nodes, bake, key_rate, sample_times

SUFFIXES = (".glb", ".gltf", ".vrma")
_SHORTEST = 500  # frames that a clip counts as, towards the limit: a shorter one takes as long to read


def read(path: Path, options: Options) -> list[Clip]:
    with damaged("glTF", json.JSONDecodeError, struct.error):
        asset = Asset(path)
        if not asset.document.get("animations"):
            raise ValueError("this glTF file has no animations. Export it with them.")
        nodes, place = _read_nodes(asset)
        animations = read_animations(asset, place)
        _check_constraints(asset, nodes, place)
        clips, frames = [], 0
        for character in find_characters(nodes):
            own = [each._replace(tracks=tracks) for each in animations if (tracks := character.tracks(each.tracks))]
            for animation in join_parts(own):
                clips.append(_clip(character.clip_name(animation.name), animation, character.nodes, frames))
                frames += max(clips[-1].frames, _SHORTEST)
    return clips


def _check_constraints(asset: Asset, nodes: Nodes, place: dict[int, int]) -> None:
    constraints = {
        place[node]: name
        for node, fields in enumerate(asset.document["nodes"])
        for name in fields.get("extensions", {})
        if node in place and "constraint" in name.lower()
    }
    if constraints and (driven := constraints.keys() & body_nodes(nodes)):
        raise ValueError(f"{nodes.names[min(driven)]} is driven by {constraints[min(driven)]}. Bake that into keys.")


def _clip(name: str, animation: Animation, nodes: Nodes, earlier_frames: int) -> Clip:
    saved, tracks = animation.saved, animation.tracks
    if saved and saved["version"] != VERSION:
        raise ValueError(f"its format is version {saved['version']}, and this reads {VERSION}. Update Surefoot.")
    fps, source = (check_rate(saved["fps"]), "as saved") if saved else key_rate(tracks)
    return Clip(
        bake(nodes, tracks, sample_times(*animation.span, fps, nodes, earlier_frames)),
        fps,
        source,
        unit=1.0,
        up="y",
        floor=float(saved["floor"]) if "floor" in saved else None,
        name=name,
        prompt=str(saved["prompt"]) if "prompt" in saved else None,
        loop=bool(saved["loop"]) if saved else None,
        notes=animation.notes,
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
