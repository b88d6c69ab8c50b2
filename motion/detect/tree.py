"""A skeleton as recognition sees it: distinct points, the distances between them, and what their names hint at."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

import numpy as np

from ..body.joints import Array, direction, length
from ..body.skeleton import END

# Matched against a name's words, run together and without its side.
_ROLES = {
    "knee": r"knee|shin|calf|tibia|shank|low(er)?leg|leglow|foreleg",
    "leg": r"(?<!up)(?<!upper)leg(?!up)",  # the shank in most rigs, but the thigh in some
    "elbow": r"elbow|forearm|low(er)?arm|armlow|radius|ulna",
    "end": r"ankle|foot|wrist|hand(?!.*(thumb|index|mid|ring|pinky))|talus",
    "toe": r"toe|ball",
    "heel": r"heel",
    "neck": r"neck",
    "head": r"head(?!.*(end|top|nub|tip))",
    "twist": r"twist|roll|share",
}
_CONTROLS = {"ik", "fk", "mch", "org", "pole", "target", "ctrl", "tweak", "vis"}
_JOINED_SIDE = re.compile(r"(left|right)(.*)|([lr])(tibia|radius|knee|shin|calf|leg|low.*|elbow|forearm|toes?|foot)")


@lru_cache(maxsize=4096)
def _hints(name: str) -> frozenset[str]:
    """The roles, and the side, that a name such as "mixamorig:LeftForeArm", "calf_l" or "ltibia" suggests."""
    hints, parts = {"tip"} if name.endswith(END) else set(), []
    for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", re.split(r"[:|]", name)[-1]):
        word = word.lower()
        if joined := _JOINED_SIDE.fullmatch(word):
            hints.add("left" if word[0] == "l" else "right")
            word = joined[2] or joined[4] or ""
        elif word in ("l", "r", "lf", "rt"):
            hints.add("left" if word[0] == "l" else "right")
            continue
        parts.append(word)
    hints |= {role for role, pattern in _ROLES.items() if re.search(pattern, "".join(parts))}
    return frozenset(hints | {"control"} if _CONTROLS.intersection(parts) else hints)


class Tree:
    """A joint that never leaves its parent's place is merged into it. A node is the first joint of such a group."""

    def __init__(self, names: Sequence[str], parents: Sequence[int], points: Array) -> None:
        self.points, self.joint_parents = points, parents
        self.hints = [_hints(name) for name in names]
        size = np.median(length(points - np.median(points, axis=1, keepdims=True)))
        bones = length(points - points[:, list(parents)])
        apart, typical = bones.max(axis=0) > 0.005 * size, np.median(bones, axis=0)
        self.node_of: list[int] = []
        self.parent: dict[int, int] = {}
        self.children: dict[int, list[int]] = {}
        for joint, parent in enumerate(parents):
            self.node_of.append(joint if parent < 0 or apart[joint] else self.node_of[parent])
            if self.node_of[joint] == joint:
                self.children[joint] = []
                if parent >= 0:
                    self.parent[joint] = self.node_of[parent]
                    self.children[self.node_of[parent]].append(joint)
        self.bone = {node: float(typical[node]) for node in self.parent}
        self.reach = dict.fromkeys(self.children, 0.0)  # the longest way from a node down to a tip
        for node, parent in reversed(self.parent.items()):
            self.reach[parent] = max(self.reach[parent], self.reach[node] + self.bone[node])
        self.distance = cache(self._distance)

    def _distance(self, first: int, second: int) -> float:
        return float(length(self.points[:, first] - self.points[:, second]).sum()) / len(self.points)

    def named(self, role: str) -> list[int]:
        """The joints whose names suggest `role`, leaving out an animator's controls."""
        return [joint for joint, hints in enumerate(self.hints) if role in hints and "control" not in hints]

    def path(self, node: int) -> list[int]:
        """The nodes from the root to `node`."""
        path = [node]
        while path[-1] in self.parent:
            path.append(self.parent[path[-1]])
        return path[::-1]

    def shared_path(self, first: int, second: int) -> list[int]:
        return [node for node, other in zip(self.path(first), self.path(second), strict=False) if node == other]

    def descents(self, node: int, depth: int) -> Iterator[tuple[int, ...]]:
        """Every way down from `node` of one to `depth` steps."""
        for child in self.children[node]:
            yield (child,)
            if depth > 1:
                yield from ((child, *rest) for rest in self.descents(child, depth - 1))

    def straightness(self, first: int, middle: int, last: int) -> Array:
        """The cosine of the turn at `middle`, in each frame."""
        bones = direction(np.diff(self.points[:, [first, middle, last]], axis=1))
        return np.sum(bones[:, 0] * bones[:, 1], axis=-1)

    def carries(self, joint: int, other: int) -> bool:
        """Whether turning `joint` moves `other`."""
        while other > joint:
            other = self.joint_parents[other]
        return other == joint
