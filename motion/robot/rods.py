"""A robot's shapes as capsules, which inverse kinematics keeps apart and which a page can draw."""

import numpy as np

from ...native.body.links import spheres_of
from ...native.compile.collision_pairs import colliding_pairs
from ...native.kinematics import ForwardKinematics
from ...native.model.parts import Geom
from ...native.rotations import to_matrix
from ...native.search import Rod
from ..body.joints import length
from .robot import Robot

FLAT = 1.5  # a shape this much wider than it is thick takes two capsules
THICK = 0.03  # m: a box of more than this half thickness also has a capsule along each long edge
POSES = 15
SAMPLES = np.linspace(0, 1, 7)[:, None]  # along a capsule, to tell whether it touches another


def rods_of(body: int, geom: Geom) -> list[Rod]:
    """About within the shape."""
    spheres = spheres_of(geom)
    if geom.kind in ("sphere", "capsule"):
        return [Rod(body, spheres[0, :3], spheres[-1, :3], geom.size[0])]
    points = spheres[:, :3]
    axes = np.linalg.eigh(np.cov(points.T))[1].T if geom.kind == "mesh" else to_matrix(geom.quat).T
    low, high = (points @ axes.T).min(axis=0), (points @ axes.T).max(axis=0)
    centre, order = (low + high) / 2 @ axes, np.argsort(high - low)
    (radius, wide, long), (through, across, along) = (high - low)[order] / 2, axes[order]
    sides = (-1, 1) if wide > FLAT * radius else (0,)
    middles, half = [centre + side * (wide - radius) * across for side in sides], (long - radius) * along
    rods = [Rod(body, middle - half, middle + half, float(radius)) for middle in middles]
    if geom.kind == "box" and radius > THICK:
        thin, half = float(radius / 3), (long - radius / 3) * along
        edges = [centre + a * (wide - thin) * across + b * (radius - thin) * through for a in (-1, 1) for b in (-1, 1)]
        rods += [Rod(body, edge - half, edge + half, thin) for edge in edges]
    return rods


def colliding_rods(robot: Robot) -> tuple[list[Rod], list[tuple[int, int]]]:
    """The capsules, and the pairs of them that stand for colliding shapes, but for those that touch in most poses."""
    rig, rods, owned = robot.rig, [], []
    paired = {name for pair in rig.pairs for name in (pair.first, pair.second)}
    for index, body in enumerate(rig.bodies):
        for geom in body.geoms:
            own = rods_of(index, geom) if geom.contype or geom.conaffinity or geom.name in paired else []
            owned.append(range(len(rods), len(rods) + len(own)))
            rods += own
    pairs = [(a, b) for first, second in colliding_pairs(rig) for a in owned[first] for b in owned[second]]
    qpos, (low, high) = np.tile(rig.home, (POSES, 1)), robot.ranges.clip(-2, 2)
    qpos[:, 7:] = np.random.default_rng(0).uniform(low, high, (POSES, len(low)))
    posed = ForwardKinematics(rig, POSES).pose(qpos)
    lines = [
        posed.positions[:, body, None] + (start + SAMPLES * (end - start)) @ posed.rotations[:, body].mT
        for body, start, end, _ in rods
    ]

    def mostly_apart(a: int, b: int) -> bool:
        gaps = length(lines[a][:, :, None] - lines[b][:, None]).min(axis=(1, 2))
        return bool(np.median(gaps) > rods[a].radius + rods[b].radius)

    return rods, [pair for pair in pairs if mostly_apart(*pair)]
