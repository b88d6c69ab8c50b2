"""A robot's shapes as capsules, which inverse kinematics keeps apart and which a page can draw."""

import numpy as np

from ...native.body.links import Links, spheres_of
from ...native.compile.collision_pairs import colliding_pairs
from ...native.model.parts import Geom
from ...native.search import Rod
from ..body.joints import length
from .robot import Robot

FLAT = 1.5  # a shape this much wider than it is thick takes two capsules
SAMPLES = np.linspace(0, 1, 7)[:, None]  # along a capsule, to tell whether it touches another


def rods_of(body: int, geom: Geom) -> list[Rod]:
    """About within the shape."""
    spheres = spheres_of(geom)
    if geom.kind in ("sphere", "capsule"):
        return [Rod(body, spheres[0, :3], spheres[-1, :3], geom.size[0])]
    points = spheres[:, :3]
    axes = np.linalg.eigh(np.cov(points.T))[1].T
    low, high = (points @ axes.T).min(axis=0), (points @ axes.T).max(axis=0)
    centre, order = (low + high) / 2 @ axes, np.argsort(high - low)
    (radius, wide, long), (_, across, along) = (high - low)[order] / 2, axes[order]
    sides = (-1, 1) if wide > FLAT * radius else (0,)
    middles, half = [centre + side * (wide - radius) * across for side in sides], (long - radius) * along
    return [Rod(body, middle - half, middle + half, float(radius)) for middle in middles]


def colliding_rods(robot: Robot) -> tuple[list[Rod], list[tuple[int, int]]]:
    """The capsules, and the pairs of them that stand for colliding shapes. None of those touches at home."""
    rig, rods, owned = robot.rig, [], []
    paired = {name for pair in rig.pairs for name in (pair.first, pair.second)}
    for index, body in enumerate(rig.bodies):
        for geom in body.geoms:
            own = rods_of(index, geom) if geom.contype or geom.conaffinity or geom.name in paired else []
            owned.append(range(len(rods), len(rods) + len(own)))
            rods += own
    home = Links(rig, rig.home)
    lines = [
        home.positions[rod.body] + (rod.start + SAMPLES * (rod.end - rod.start)) @ home.rotations[rod.body].T
        for rod in rods
    ]
    pairs = [(a, b) for first, second in colliding_pairs(rig) for a in owned[first] for b in owned[second]]
    return rods, [
        (a, b) for a, b in pairs if length(lines[a][:, None] - lines[b]).min() > rods[a].radius + rods[b].radius
    ]
