"""A glTF asset's animations: their channels, and which of them are parts of one movement."""

import json
import re
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from ...export.glb import GENERATOR
from .gltf_data import Asset, whole
from .tracks import PATHS, Track, Tracks

_KEY_SHAPES = {"LINEAR": (), "STEP": (), "CUBICSPLINE": (3,)}
_NODE_POINTER = re.compile(r"/nodes/(\d{1,9})/(.*)")
_NO_TRANSFORM = re.compile(r"(weights|extensions|extras)\b")
_FEWEST_PARTS = 8  # joints with animations of their own, that show a file to have been saved joint by joint


class Animation(NamedTuple):
    name: str
    tracks: Tracks
    saved: dict[str, Any]  # what Surefoot knew of the motion, if the file is still as Surefoot wrote it
    notes: tuple[str, ...] = ()

    @property
    def span(self) -> tuple[float, float]:
        times = [track.times for track in self.tracks.values()]
        return min(own[0] for own in times), max(own[-1] for own in times)

    @property
    def nodes(self) -> set[int]:
        return {node for node, _ in self.tracks}


def read_animations(asset: Asset, place: dict[int, int]) -> list[Animation]:
    """`place` has the index in the skeleton of each node that matters."""
    ours = asset.document["asset"].get("generator") == GENERATOR
    animations = []
    for animation in asset.document["animations"]:
        for name, extension in animation.get("extensions", {}).items():
            if "/nodes/" in json.dumps(extension):
                raise ValueError(f"its nodes are animated by {name[:60]}, which is not read. Export it without that.")
        saved = animation.get("extras", {}).get("surefoot", {}) if ours else {}
        animations.append(Animation(str(animation.get("name") or ""), _read_tracks(asset, animation, place), saved))
    return animations


def _read_tracks(asset: Asset, animation: dict[str, Any], place: dict[int, int]) -> Tracks:
    tracks: Tracks = {}
    for channel in animation["channels"]:
        node, path = _target(channel["target"])
        if node is None or whole(node, len(asset.document["nodes"])) not in place or _NO_TRANSFORM.match(path):
            continue
        if path not in PATHS:
            raise ValueError(f"it animates {path[:60]!r} of node {node}. Only {', '.join(PATHS)} are read.")
        track = _read_sampler(asset, animation["samplers"][whole(channel["sampler"])], path)
        first = tracks.setdefault((place[node], path), track)
        if not (np.array_equal(first.times, track.times) and np.array_equal(first.values, track.values)):
            raise ValueError(f"one animation has two different channels for the {path} of node {node}. Remove one.")
    return tracks


def _target(target: dict[str, Any]) -> tuple[int | None, str]:
    """The node and its property, or None for anything else, such as a material."""
    extensions = target.get("extensions", {})
    if "KHR_animation_pointer" in extensions:
        match = _NODE_POINTER.fullmatch(extensions["KHR_animation_pointer"]["pointer"])
        return (int(match[1]), match[2]) if match else (None, "")
    if "node" not in target and (extensions or target["path"] == "pointer"):
        name = next(iter(extensions), "a pointer that is missing")
        raise ValueError(f"a channel's target is given by {name[:60]}, and is not read. Export it without that.")
    return target.get("node"), target["path"]


def _read_sampler(asset: Asset, sampler: dict[str, Any], path: str) -> Track:
    if (interpolation := sampler.get("interpolation", "LINEAR")) not in _KEY_SHAPES:
        raise ValueError(f"its interpolation {interpolation!r:.60} is none of {', '.join(_KEY_SHAPES)}.")
    times, values = asset.accessor(sampler["input"], 1)[:, 0], asset.accessor(sampler["output"], PATHS[path])
    asset.spend(values.size + len(times))
    shape = (len(times), *_KEY_SHAPES[interpolation], PATHS[path])
    if values.size != np.prod(shape) or (np.diff(times) < 0).any():
        raise IndexError("a sampler's times are out of order, or are not as many as its values")
    values = np.roll(values, 1, axis=1) if path == "rotation" else values
    return Track(times, values.reshape(shape), interpolation)


def join_parts(animations: list[Animation]) -> list[Animation]:
    """Some exporters save a movement as one animation for each joint or limb. Such parts share no channel.

    Animations of several joints that differ in length, such as a wave and a kick, are movements of their own.
    """
    parts, wholes = ([each for each in animations if (len(each.nodes) == 1) == single] for single in (True, False))
    if len(animations) > 1 and _disjoint(animations):
        joined = _joined(animations)
        span = joined.span
        if all(np.allclose(animation.span, span, atol=1e-3) for animation in wholes):
            return [joined]
    if len({node for part in parts for node in part.nodes}) < _FEWEST_PARTS:
        return animations
    return [*wholes, *map(_joined, [parts] if _disjoint(parts) else _takes(parts))]


def _takes(parts: list[Animation]) -> list[list[Animation]]:
    """Several movements, each saved joint by joint, are told apart by their lengths, or else by their order."""
    by_span: dict[tuple[float, float], list[Animation]] = {}
    by_order: dict[int, list[Animation]] = {}
    seen: dict[frozenset[tuple[int, str]], int] = {}
    for part in parts:
        seen[frozenset(part.tracks)] = order = seen.get(frozenset(part.tracks), 0) + 1
        by_span.setdefault(part.span, []).append(part)
        by_order.setdefault(order, []).append(part)
    if all(len(take) >= _FEWEST_PARTS and _disjoint(take) for take in by_span.values()):
        return list(by_span.values())
    if len(set(seen.values())) == 1 and _disjoint(by_order[1]):
        return list(by_order.values())
    raise ValueError(
        f"{len(parts)} of its animations move one joint each, and it is unclear which belong together. "
        "Export each movement as one animation, or in a file of its own."
    )


def _disjoint(animations: list[Animation]) -> bool:
    channels = [channel for animation in animations for channel in animation.tracks]
    return len(channels) == len(set(channels))


def _joined(parts: list[Animation]) -> Animation:
    """Named for the part that has most of the channels, or else by the words that all names begin with."""
    tracks = {channel: track for part in parts for channel, track in part.tracks.items()}
    main = [part.name for part in parts if 2 * len(part.tracks) > len(tracks)]
    columns = zip(*(re.split(r"([\W_]+)", part.name) for part in parts), strict=False)
    shared = "".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns))
    name = main[0] if main else re.sub(r"[\W_]+$", "", shared)
    return Animation(name, tracks, {}, (f"Joined {len(parts)} animations into one clip, since they share no channel.",))
