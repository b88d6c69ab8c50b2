"""Keyframed scene graphs, as glTF and FBX have them: sampling their tracks evenly, into a skeleton."""

from dataclasses import dataclass

import numpy as np

from ....native.rotations import multiply, rotate
from ...body import quaternions
from ...body.checks import check_finite
from ...body.joints import Array, direction
from ...body.skeleton import Skeleton, check_size
from .files import tidy_rate

PATHS = {"translation": 3, "rotation": 4, "scale": 3}
_USUAL_RATES = (30.0, 24.0, 25.0, 60.0, 50.0, 120.0)


@dataclass(frozen=True, eq=False)
class Nodes:
    """Parents come first, and there is one root."""

    names: list[str]
    parents: list[int]
    rest: dict[str, Array]  # (nodes, 3 or 4) for each of PATHS; rotations are wxyz

    def subset(self, kept: list[int]) -> "Nodes":
        """`kept` is in order, and holds each of its nodes' parents."""
        index = {-1: -1} | {node: at for at, node in enumerate(kept)}
        rest = {path: values[kept] for path, values in self.rest.items()}
        return Nodes([self.names[node] for node in kept], [index[self.parents[node]] for node in kept], rest)


@dataclass(frozen=True, eq=False)
class Track:
    times: Array
    values: Array  # (keys, 3 or 4); for a cubic spline (keys, 3, 3 or 4): slope in, value, slope out
    interpolation: str = "LINEAR"

    def sample(self, times: Array) -> Array:
        """The values at `times`, held before the first key and after the last."""
        if self.interpolation != "CUBICSPLINE" and (self.values == self.values[0]).all():  # as most tracks are
            return self.values[:1]
        early = 1e-6 * (1 + np.abs(times))  # times are stored as float32, and a step must not come a frame late
        before = np.maximum(np.searchsorted(self.times, times + early, side="right") - 1, 0)
        after = np.minimum(before + 1, len(self.times) - 1)
        span = (self.times[after] - self.times[before])[:, None]
        fraction = np.clip((times - self.times[before])[:, None] / np.where(span > 0, span, np.inf), 0, 1)
        start, end = self.values[before], self.values[after]
        if self.interpolation == "STEP":
            return start
        if self.interpolation == "CUBICSPLINE":  # Hermite's
            rise = fraction**2 * (3 - 2 * fraction)
            slopes = span * fraction * (1 - fraction) * ((1 - fraction) * start[:, 2] - fraction * end[:, 0])
            return (1 - rise) * start[:, 1] + rise * end[:, 1] + slopes
        if self.values.shape[-1] == 4:
            return quaternions.slerp(direction(start), direction(end), fraction)
        return start + fraction * (end - start)


Tracks = dict[tuple[int, str], Track]  # by node and path


def key_rate(tracks: Tracks) -> tuple[float, str]:
    """The rate at which the keys were made, and how that is known."""
    times = max((track.times for track in tracks.values()), key=len)
    keys = np.unique(np.concatenate([track.times for track in tracks.values()]))
    own = tidy_rate((len(times) - 1) / np.ptp(times), 1e-4) if np.ptp(times) else 0.0
    for rate in (own, *_USUAL_RATES):
        frames = (keys - keys[0]) * rate
        if 10 <= rate <= 1000 and np.abs(frames - frames.round()).max() < 0.06:
            return rate, "from the spacing of its keys"
    return 30.0, "chosen because its keys are not evenly spaced"


def sample_times(start: float, end: float, fps: float, nodes: Nodes, earlier: int) -> Array:
    """Even times from `start` to `end`, unless they and a file's `earlier` frames would be too many."""
    frames = np.floor((end - start) * fps + 0.06) + 1
    check_size(earlier + frames, len(nodes.names))
    return start + np.arange(frames) / fps


def bake(nodes: Nodes, tracks: Tracks, times: Array) -> Skeleton:
    """Scales are multiplied into the offsets, so that positions stay exact."""
    positions_world = np.zeros((len(times) + 1, len(nodes.names), 3))  # the rest pose, then the clip
    rotations_world = np.zeros((*positions_world.shape[:2], 4))
    axes: dict[int, Array] = {-1: np.eye(3)[None]}  # the rows are where a node's X, Y and Z axes go in the world
    last_child = {parent: node for node, parent in enumerate(nodes.parents)}
    for node, parent in enumerate(nodes.parents):
        local = {path: np.tile(nodes.rest[path][node], (len(positions_world), 1)) for path in PATHS}
        for path in PATHS:
            if track := tracks.get((node, path)):
                local[path][1:] = track.sample(times)
        rotation = direction(local["rotation"])
        if not rotation.any(axis=1).all():
            raise ValueError(f"{nodes.names[node]} has a rotation of all zeros.")
        positions_world[:, node] = (local["translation"][:, None] @ axes[parent])[:, 0] + (
            parent >= 0
        ) * positions_world[:, parent]
        rotations_world[:, node] = multiply(rotations_world[:, parent], rotation) if parent >= 0 else rotation
        if node in last_child:
            axes[node] = rotate(rotation[:, None], local["scale"][..., None] * np.eye(3)) @ axes[parent]
        if last_child[parent] == node:
            del axes[parent]
    check_finite(positions_world[1:])
    return Skeleton.from_world(nodes.names, nodes.parents, positions_world, rotations_world)
