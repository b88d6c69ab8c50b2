"""Which of a skeleton's joints are which of the 22."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from ..body.joints import JOINT_NAMES, SIDES, Array, direction, length
from ..body.landmarks import SPINE, not_humanoid
from .limbs import LIMBS, find_toes, limbs_by_name, limbs_by_shape
from .tree import Tree

_LIMB_JOINTS = [f"{side}_{joint}" for joints in LIMBS.values() for side in SIDES for joint in joints]


def look_up(joints: Mapping[str, str | int] | Sequence[str | int], names: Sequence[str]) -> dict[str, int]:
    """A user's `joints=`, as indices into the source's `names`."""
    if not isinstance(joints, Mapping):
        if len(joints) != len(JOINT_NAMES):
            raise ValueError(f"joints lists {len(joints)} joints; list all 22, or give {{our name: the file's name}}.")
        joints = dict(zip(JOINT_NAMES, joints, strict=True))
    indices = {str(index): index for index in range(len(names))}
    indices |= {name.lower(): index for index, name in enumerate(names)}
    for ours, theirs in joints.items():
        if ours not in JOINT_NAMES:
            raise ValueError(f"joints names {ours!r}, which is none of {', '.join(JOINT_NAMES)}.")
        if str(theirs).lower() not in indices:
            raise ValueError(f"joints gives {theirs!r} for {ours}, but the file's joints are {', '.join(names[:80])}.")
    return {ours: indices[str(theirs).lower()] for ours, theirs in joints.items()}


def recognise(names: Sequence[str], parents: Sequence[int], points: Array, given: dict[str, int]) -> dict[str, int]:
    """The source's joint for each of the 22 that it has. `points` is a few frames of its joints in the world."""
    lowered = {name.lower(): index for index, name in enumerate(names)}
    if all(name in lowered or name in given for name in JOINT_NAMES):
        return {name: lowered[name] for name in JOINT_NAMES if name in lowered} | given
    tree = Tree(names, parents, points)
    found = limbs_by_name(tree, given) | given
    if not found.keys() >= set(_LIMB_JOINTS):
        found |= limbs_by_shape(tree) | given
    if missing := [name for name in _LIMB_JOINTS if name not in found]:
        raise not_humanoid(missing)
    return _Trunk(tree, {name: tree.node_of[joint] for name, joint in found.items()}).joints() | given


class _Trunk:
    """Everything between and beyond the four limbs. Distances are in leg lengths."""

    def __init__(self, tree: Tree, found: dict[str, int]) -> None:
        self.tree, self.found = tree, found
        self.hips, self.shoulders = ([found[f"{side}_{joint}"] for side in SIDES] for joint in ("hip", "shoulder"))
        knee = found["left_knee"]
        leg = max(tree.distance(self.hips[0], knee) + tree.distance(knee, found["left_ankle"]), 1e-30)
        low, high = (tree.points[:, joints].mean(axis=1, keepdims=True) for joints in (self.hips, self.shoulders))
        self.leg = leg
        self.from_hips = length(tree.points - low).max(axis=0) / leg
        self.from_shoulders = length(tree.points - high).mean(axis=0) / leg
        self.above_shoulders = np.sum((tree.points - high) * direction(high - low), axis=-1).mean(axis=0) / leg

    def joints(self) -> dict[str, int]:
        found = self.found | find_toes(self.tree, self.found)
        column = self._spinal_chain()
        neck = self._neck(column)
        if neck is None:
            return found
        below, above = column[: column.index(neck)], column[column.index(neck) + 1 :]
        pelvis = self.found.get("pelvis", min(self.tree.shared_path(*self.hips), key=self.from_hips.__getitem__))
        if "pelvis" not in self.found and self.from_hips[pelvis] > 0.4:  # the legs are not parented to it
            pelvis = min(below, key=self.from_hips.__getitem__)
        spine = below[len(self.tree.shared_path(pelvis, neck)) :]
        found |= {"pelvis": pelvis, "neck": neck} | self._spine(pelvis, spine, neck)
        if (head := self._head(neck, above)) is not None:
            found["head"] = head
        return found | self._collars(column, neck)

    def _collars(self, column: list[int], neck: int) -> dict[str, int]:
        """Collar bones that start from one point and never move are left out, to be placed where a person's are."""
        collars = {}
        for side, shoulder in zip(SIDES, self.shoulders, strict=True):
            arm = [node for node in self.tree.path(shoulder)[:-1] if node not in column]
            if near := [node for node in arm if self.from_shoulders[node] < 0.3]:
                collars[f"{side}_collar"] = min(
                    near, key=lambda node: abs(self.tree.distance(node, shoulder) / self.leg - 0.15)
                )
        points = self.tree.points
        spans = length(points[:, self.shoulders] - points[:, [column[column.index(neck) - 1]]])
        together = len(collars) == 2 and self.tree.distance(*collars.values()) < 0.02 * self.leg
        return {} if together and np.ptp(spans, axis=0).max() < 0.002 * self.leg else collars

    def _spinal_chain(self) -> list[int]:
        """The nodes from the root to the top of the head."""
        tree, chest = self.tree, self.tree.shared_path(*self.shoulders)[-1]
        if "head" in self.found:
            return tree.path(self.found["head"])
        arms = {node for shoulder in self.shoulders for node in tree.path(shoulder)} - set(tree.path(chest))
        free = {chest}
        for node, parent in tree.parent.items():
            if parent in free and node not in arms and node not in self.hips:
                free.add(node)
        near = [node for node in free if self.from_shoulders[node] < 0.9 and "control" not in tree.hints[node]]
        top = max(near, key=lambda node: 2 * self.above_shoulders[node] - self.from_shoulders[node], default=chest)
        heads = [node for joint in tree.named("head") if (node := tree.node_of[joint]) in near]
        return tree.path(top if not heads or tree.carries(heads[0], top) else heads[0])

    def _neck(self, column: list[int]) -> int | None:
        """The first node past the chest, from which the arms hang; in some rigs they hang from the neck itself."""
        if self.found.get("neck") in column[1:]:
            return self.found["neck"]
        chest = self.tree.shared_path(*self.shoulders)[-1]
        if chest not in column or self.from_shoulders[chest] > 0.6:  # the arms are not parented to the spine
            return next((node for node in column[1:] if self.above_shoulders[node] > -0.02), None)
        start = max(column.index(chest), 1)
        for node in column[start:]:
            if self.above_shoulders[node] > (0.02 if node == chest else -0.12):
                return node
            if "neck" in self.tree.hints[node] and node != chest:
                return node
        return None

    def _head(self, neck: int, above: list[int]) -> int | None:
        options = []
        for node in above:
            if "head" in self.tree.hints[node]:
                return node
            options.append((abs(self.tree.distance(neck, node) / self.leg - 0.12), node))
            if len(self.tree.children[node]) > 1:  # the eyes, the jaw or the hair
                break
        miss, node = min(options, default=(1, None))
        return node if node is not None and miss < (0.1 if "tip" in self.tree.hints[node] else 0.25) else None

    def _spine(self, pelvis: int, nodes: list[int], neck: int) -> dict[str, int]:
        """Three joints, of which the first is rigid with the hips and the last with the neck, where that can be."""
        tree = self.tree
        nodes = [node for node in nodes if min(tree.distance(node, end) for end in (pelvis, neck)) > 0.015 * self.leg]
        steps = [tree.distance(*bone) for bone in zip([pelvis, *nodes], [*nodes, neck], strict=True)]
        share = dict(zip(nodes, np.cumsum(steps) / max(sum(steps), 1e-30), strict=False))
        if len(nodes) >= 3:
            middle = min(nodes[1:-1], key=lambda node: abs(share[node] - (share[nodes[0]] + share[nodes[-1]]) / 2))
            return {"spine1": nodes[0], "spine2": middle, "spine3": nodes[-1]}

        def misfit(names: tuple[str, ...]) -> float:
            cost = sum(abs(share[node] - SPINE[name]) for name, node in zip(names, nodes, strict=True))
            loose_hips = "spine1" in names and not tree.carries(tree.joint_parents[nodes[0]], self.hips[0])
            loose_neck = "spine3" not in names and not tree.carries(tree.joint_parents[neck], self.shoulders[0])
            return cost + 0.2 * loose_hips + 0.3 * loose_neck

        return dict(zip(min(combinations(("spine1", "spine2", "spine3"), len(nodes)), key=misfit), nodes, strict=True))
