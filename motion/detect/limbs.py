"""Finding legs and arms: by the names of knees and elbows where there are any, and else by shape alone.

A limb is two long bones of about one length, with little before them and little after. Twist joints lie along those
bones and never bend them.
"""

import math
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from ..body.joints import SIDES, length
from ..body.proportions import bends
from .tree import Tree

LIMBS = {"knee": ("hip", "knee", "ankle"), "elbow": ("shoulder", "elbow", "wrist")}
_MOST_STEPS = 4  # joints that one bone may be divided into
_MOST_CANDIDATES = 24


class Limb(NamedTuple):
    cost: float  # 0 for a typical limb; about 1 for each thing that is wrong with it
    nodes: tuple[int, int, int]
    size: float


def _log_excess(value: float, low: float, high: float) -> float:
    """By what factor, as a logarithm, `value` misses a range."""
    return max(0.0, math.log(low / max(value, 1e-9)), math.log(max(value, 1e-9) / high))


def _stem_length(tree: Tree, node: int, size: float) -> float:
    """The way up from `node` to the start of its branch, beside which something else of a limb's size begins."""
    stem = 0.0
    while stem < 2 * size and node in tree.parent:
        if any(tree.reach[other] > 0.7 * size for other in tree.children[tree.parent[node]] if other != node):
            break
        stem, node = stem + tree.bone[node], tree.parent[node]
    return stem


def _best_limb(tree: Tree, middle: int) -> Limb | None:
    """The likeliest limb that bends at `middle`."""
    above, options = tree.path(middle)[-_MOST_STEPS - 1 : -1], []
    for *below, end in tree.descents(middle, _MOST_STEPS):
        for step, top in enumerate(above):
            upper, lower = tree.distance(top, middle), tree.distance(middle, end)
            if not 0.4 * upper < lower < 2 * upper:
                continue
            size = upper + lower
            skipped = [(top, node, middle) for node in above[step + 1 :]] + [(middle, node, end) for node in below]
            cost = 2 * _log_excess(lower / upper, 0.62, 1.2)
            cost += 2 * sum(max(0, extra / size - 0.45) for extra in (tree.reach[end], _stem_length(tree, top, size)))
            cost += sum("twist" in tree.hints[node] for node in (top, middle, end)) - 0.3 * ("end" in tree.hints[end])
            cost += 0.2 * sum("twist" not in tree.hints[node] for _, node, _ in skipped)
            cost += sum("end" in tree.hints[node] and "twist" not in tree.hints[node] for node in below)
            options.append((Limb(cost, (top, middle, end), size), skipped))
    best = None
    for limb, skipped in sorted(options):  # the test for bending is the slow one, and can only add to a cost
        if best and best.cost <= limb.cost:
            break
        limb = limb._replace(cost=limb.cost + sum(bool(tree.straightness(*turn).min() < 0.98) for turn in skipped))
        best = min(best or limb, limb)
    return best


def _label(limb: Limb, side: str, middle: str) -> dict[str, int]:
    return {f"{side}_{joint}": node for joint, node in zip(LIMBS[middle], limb.nodes, strict=True)}


def limbs_by_name(tree: Tree, given: dict[str, int]) -> dict[str, int]:
    """The limbs whose knee or elbow is `given`, or has a name that says what and on which side it is."""
    found = {}
    for side in SIDES:
        for middle, roles in (("knee", ("knee", "leg")), ("elbow", ("elbow",))):
            named = [[joint for joint in tree.named(role) if side in tree.hints[joint]] for role in roles]
            joints = [given[name]] if (name := f"{side}_{middle}") in given else next(filter(None, named), [])
            limbs = [_best_limb(tree, node) for node in {tree.node_of[joint] for joint in joints[:_MOST_CANDIDATES]}]
            if limb := min(filter(None, limbs), default=None):
                found |= _label(limb, side, middle)
    return found


def limbs_by_shape(tree: Tree) -> dict[str, int]:
    """The two pairs of limbs that are most like a person's legs and arms, or nothing if none are."""
    middles = sorted(tree.parent, key=lambda node: -min(tree.bone[node], tree.reach[node]))[: 8 * _MOST_CANDIDATES]
    limbs = [limb for node in middles if (limb := _best_limb(tree, node)) and limb.cost < 1.2]
    limbs = sorted(limbs, key=lambda limb: -limb.size)[:_MOST_CANDIDATES]
    pairs = [pair for pair in combinations(limbs, 2) if _apart(tree, *pair) and _pair_cost(pair) < 2]
    pairs = sorted(pairs, key=_pair_cost)[: 2 * _MOST_CANDIDATES]
    bodies = [(_body_cost(tree, legs, arms), legs, arms) for legs, arms in permutations(pairs, 2)]
    bodies = [(cost - math.log(legs[0].size), legs, arms) for cost, legs, arms in bodies if cost < 3]
    return _assign_sides(tree, *min(bodies)[1:]) if bodies else {}


def _apart(tree: Tree, first: Limb, second: Limb) -> bool:
    return not tree.carries(first.nodes[0], second.nodes[0]) and not tree.carries(second.nodes[0], first.nodes[0])


def _pair_cost(pair: tuple[Limb, Limb]) -> float:
    """Among equals, the closest match in size wins: an arm pairs with the other arm, and not with a skirt's chain."""
    ratio = pair[0].size / pair[1].size
    return (pair[0].cost + pair[1].cost) / 2 + 8 * _log_excess(ratio, 0.93, 1.07) + 0.01 * _log_excess(ratio, 1, 1)


def _body_cost(tree: Tree, legs: tuple[Limb, Limb], arms: tuple[Limb, Limb]) -> float:
    if not all(_apart(tree, leg, arm) for leg in legs for arm in arms):
        return math.inf
    hips, shoulders = ([limb.nodes[0] for limb in limbs] for limbs in (legs, arms))
    trunk = length(tree.points[:, hips].mean(axis=1) - tree.points[:, shoulders].mean(axis=1)).mean()
    in_legs = (
        (arms[0].size, 0.5, 0.78),
        (trunk, 0.4, 0.8),
        (tree.distance(*hips), 0.12, 0.35),
        (tree.distance(*shoulders), 0.25, 0.6),
    )
    misfit = sum(_log_excess(size / legs[0].size, low, high) for size, low, high in in_legs)
    return _pair_cost(legs) + _pair_cost(arms) + 6 * misfit


def _assign_sides(tree: Tree, legs: tuple[Limb, Limb], arms: tuple[Limb, Limb]) -> dict[str, int]:
    """Left is where the names say, or else where it has to be for the knees to bend backwards."""

    def labelled(limbs: tuple[Limb, Limb], middle: str) -> dict[str, int]:
        return _label(limbs[0], "left", middle) | _label(limbs[1], "right", middle)

    vote = sum(side in tree.hints[leg.nodes[1]] for side, leg in zip(SIDES, legs, strict=True))
    vote -= sum(side in tree.hints[leg.nodes[1]] for side, leg in zip(SIDES, legs[::-1], strict=True))
    found = labelled(legs, "knee")
    if (vote if abs(vote) == 2 else sum(bends(tree.points, found | find_toes(tree, found)))) < 0:
        legs = (legs[1], legs[0])
    hips, shoulders = (tree.points[:, left.nodes[0]] - tree.points[:, right.nodes[0]] for left, right in (legs, arms))
    if np.sum(hips * shoulders) < 0:
        arms = (arms[1], arms[0])
    return labelled(legs, "knee") | labelled(arms, "elbow")


def find_toes(tree: Tree, found: dict[str, int]) -> dict[str, int]:
    """The ball of each foot, or the nearest thing to it: a point ahead of the ankle, and not under it."""
    toes = {}
    for side in SIDES:
        hip, knee, ankle = (tree.node_of[found[f"{side}_{joint}"]] for joint in LIMBS["knee"])
        leg, options = tree.distance(hip, knee) + tree.distance(knee, ankle), []
        for *between, node in tree.descents(ankle, 3):
            share, hints = tree.distance(ankle, node) / max(leg, 1e-30), tree.hints[node]
            ahead = "toe" in hints or np.median(tree.straightness(knee, ankle, node)) < 0.93
            if 0.09 < share < 0.35 and ahead and "heel" not in hints:
                misnamed = "toe" not in hints or "twist" in hints
                options.append((abs(share - 0.17) + 0.1 * len(between) + 0.1 * misnamed - tree.reach[node] / leg, node))
        if options:
            toes[f"{side}_foot"] = min(options)[1]
    return toes
