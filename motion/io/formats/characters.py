"""The characters in a scene graph. Each gets clips of its own, so that none is dropped or mixed with another."""

from typing import NamedTuple

import numpy as np

from ...body.joints import Array, length
from ...detect.recognition import recognise
from .tracks import Nodes, Tracks, bake

_FEWEST_JOINTS = 13  # four limbs, and a root


class Character(NamedTuple):
    name: str  # empty, for a scene's only one
    kept: list[int]  # its own nodes and those above them, as the scene numbers them
    nodes: Nodes

    def tracks(self, scene_tracks: Tracks) -> Tracks:
        index = {node: at for at, node in enumerate(self.kept)}
        return {(index[node], path): track for (node, path), track in scene_tracks.items() if node in index}

    def clip_name(self, animation: str) -> str:
        return "/".join(filter(None, (animation, self.name)))


def find_characters(nodes: Nodes) -> list[Character]:
    """A scene with fewer than two is left whole."""
    children: list[list[int]] = [[] for _ in nodes.names]
    sizes = np.ones(len(nodes.names), int)
    for node in range(len(nodes.names) - 1, 0, -1):
        children[nodes.parents[node]].insert(0, node)
        sizes[nodes.parents[node]] += sizes[node]

    def branch(top: int) -> list[int]:
        below = [top]
        for node in below:
            below += children[node]
        return sorted(_with_ancestors(nodes, below))

    def knee_below(top: int) -> int | None:
        """A knee of the person that the branch holds, if it holds one."""
        kept = branch(top)
        joints, positions = _recognise_at_rest(nodes.subset(kept))
        if not joints:
            return None
        leg = length(positions[joints["left_hip"]] - positions[joints["left_ankle"]])
        extent = length(np.ptp(positions[kept.index(top) :], axis=0))
        return kept[joints["left_knee"]] if not top or leg > 0.15 * extent else None  # fingers can pass for limbs

    def tops(top: int) -> list[int]:
        large = [top]
        while len(large) == 1:
            large = [child for child in children[large[0]] if sizes[child] >= _FEWEST_JOINTS]
        knee = knee_below(top) if large else None
        if knee is None or _with_ancestors(nodes, [knee]).isdisjoint(large):  # they are one person's arms
            return [top]
        people = [child for child in large if knee_below(child) is not None]
        return [character for person in people for character in tops(person)] or [top]

    if len(found := tops(0)) < 2:
        return [Character("", list(range(len(nodes.names))), nodes)]
    names = [nodes.names[top] for top in found]
    names = [name if names.count(name) == 1 else f"{name}.{at}" for at, name in enumerate(names)]
    return [Character(name, kept, nodes.subset(kept)) for name, kept in zip(names, map(branch, found), strict=True)]


def body_nodes(nodes: Nodes) -> set[int]:
    """The nodes that can move one of the 22 joints; all of them, if those are not recognised."""
    return _with_ancestors(nodes, list(_recognise_at_rest(nodes)[0].values() or range(len(nodes.names))))


def _with_ancestors(nodes: Nodes, some: list[int]) -> set[int]:
    found = set(some)
    for node in range(len(nodes.names) - 1, 0, -1):
        if node in found:
            found.add(nodes.parents[node])
    return found


def _recognise_at_rest(nodes: Nodes) -> tuple[dict[str, int], Array]:
    """Which node is each of the 22 joints, if they are a person's; and where every node is."""
    positions = bake(nodes, {}, np.zeros(1)).world()[0]
    try:
        return recognise(nodes.names, nodes.parents, positions, {}), positions[0]
    except ValueError:
        return {}, positions[0]
