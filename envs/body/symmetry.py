"""A rig's left-right symmetry, found from its geometry, masses, joints and actuators in a pose that faces +x."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...native import Rig
from ...native.body.links import Links, spheres_of
from ...native.kinematics import Coordinates
from ...native.model.actuation import force_range, peak_force
from ...native.model.parts import Connect, Joint

FLIP = np.array([1.0, -1.0, 1.0])  # mirrors a position, a velocity or a force; its negative mirrors a spin
# How far a real robot may be from symmetric.
ANGLE = 0.05  # rad
DISTANCE = 0.05  # of the distance from the root to the farthest body
SHARE = 0.15  # of a mass, an inertia, a gain or a torque
LIGHT = 0.01  # of the whole mass: a camera, or a cable's cover


class SignedPermutation(NamedTuple):
    """mirrored = values[..., index] * sign. It is its own inverse."""

    index: np.ndarray  # pyright: ignore[reportIncompatibleMethodOverride]
    sign: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return values[..., self.index] * self.sign


@dataclass(frozen=True)
class Symmetry:
    """About the plane y = 0. Each method takes rows, as the simulator does."""

    rig: Rig
    home: np.ndarray
    """The pose that is its own mirror image."""
    bodies: np.ndarray
    """Each body's partner. One in the middle is its own, and so is a welded one that the other side lacks."""
    dofs: np.ndarray
    """(nv, nv). It is a signed permutation, unless the axes of a ball joint's two bodies are turned differently."""
    actuators: SignedPermutation
    """Of the actuators' forces."""

    def qvel(self, qvel: np.ndarray) -> np.ndarray:
        return qvel @ self.dofs

    def qpos(self, qpos: np.ndarray) -> np.ndarray:
        coordinates, home = Coordinates(self.rig), np.broadcast_to(self.home, qpos.shape)
        return coordinates.advance(home, self.qvel(coordinates.difference(home, qpos)))

    def among(self, bodies: np.ndarray) -> np.ndarray | None:
        """For each of these bodies, such as the feet, where its partner is among them. None if one is not."""
        matches = self.bodies[bodies][:, None] == bodies
        return matches.argmax(axis=1) if matches.any(axis=1).all() else None


class AsymmetryError(ValueError):
    """It names the first part that has no mirror image."""


def symmetry_of(rig: Rig, home: np.ndarray) -> Symmetry | None:
    try:
        return find_symmetry(rig, home)
    except AsymmetryError:
        return None


def find_symmetry(rig: Rig, home: np.ndarray) -> Symmetry:
    _require(rig.floating and not rig.wind[1], "the root is not free, or a wind blows from one side")
    home = home * (np.arange(rig.nq) != 1)
    links = Links(rig, home)
    partners = _pair_links(links)
    dofs, joints = np.zeros((rig.nv, rig.nv)), {}
    for index in np.unique(links.link).tolist():
        image = int(partners[index])
        body, other = rig.bodies[index], rig.bodies[image]
        alike = [joint.kind for joint in body.joints] == [joint.kind for joint in other.joints]
        _require(alike and _links_match(links, index, image), f"{body.name!r} is unlike {other.name!r}")
        for joint, partner in zip(body.joints, other.joints, strict=True):
            rows, columns = rig.qvel_slices[joint.name], rig.qvel_slices[partner.name]
            block = _dof_map(links.twists(index, rows), links.twists(image, columns))
            alike = block is not None and _joints_match(rig, home, joint, partner, block[0, 0])
            _require(alike, f"the joint {joint.name!r} is unlike {partner.name!r}")
            dofs[rows, columns], joints[joint.name] = block, partner.name
    _pair_welded(links, partners)
    names = {body.name: rig.bodies[partner].name for body, partner in zip(rig.bodies, partners, strict=True)}
    _check_equalities(rig, names, joints)
    return Symmetry(rig, home, partners, dofs, _pair_actuators(rig, dofs))


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise AsymmetryError(f"The rig has no left-right symmetry: {otherwise}.")


def _pair_links(links: Links) -> np.ndarray:
    """Among the children of its parent's partner, the one whose subtree's centre of mass is nearest the mirrored."""
    rig, partners = links.rig, np.arange(len(links.link))
    jointed = np.unique(links.link)[1:]
    parents = links.link[[rig.bodies[index].parent for index in jointed]]
    centres = np.array([links.inertia(links.below[index])[1] for index in jointed])
    for index, parent, centre in zip(jointed, parents, centres, strict=True):
        distances = np.linalg.norm(centres - centre * FLIP, axis=1) + 1e-9 * (jointed != index)
        distances[parents != partners[parent]] = np.inf
        _require(np.isfinite(distances.min()), f"{rig.bodies[index].name!r} is on one side only")
        partners[index] = jointed[distances.argmin()]
    for index in jointed:
        _require(partners[partners[index]] == index, f"{rig.bodies[index].name!r} is on one side only")
    return partners


def _pair_welded(links: Links, partners: np.ndarray) -> None:
    """Nearest first, by their origins and their centres of mass."""
    welded, places = (
        np.flatnonzero(links.link != np.arange(len(partners))),
        np.stack([links.positions, links.body_centres], 1),
    )
    candidates = sorted(
        (abs(places[first] * FLIP - places[second]).max() + 1e-9 * (first != second), first, second)
        for first in welded
        for second in welded[links.link[welded] == partners[links.link[first]]]
    )
    free = set(welded)
    for distance, first, second in candidates:
        if distance < DISTANCE * links.size and {first, second} <= free:
            partners[[first, second]] = second, first
            free -= {first, second}


def _links_match(links: Links, first: int, second: int) -> bool:
    """A trunk may carry anything that leaves its centre of mass near the middle."""
    (mass, centre, inertia), (other_mass, other_centre, other_inertia) = (
        links.inertia(links.link == index) for index in (first, second)
    )
    light, near = LIGHT * links.rig.mass, DISTANCE * links.size
    if first == second:
        return abs(centre[1]) * mass <= near * (mass + light)
    return bool(
        abs(mass - other_mass) <= max(SHARE * max(mass, other_mass), light)
        and np.linalg.norm(centre * FLIP - other_centre) * min(mass, other_mass) <= near * (mass + light)
        and abs(inertia * np.outer(FLIP, FLIP) - other_inertia).max()
        <= SHARE * np.trace(inertia + other_inertia) / 2 + light * near**2
        and abs(_extents(links, first)[[0, 4, 2, 3, 1, 5]] - _extents(links, second)).max() <= near
    )


def _extents(links: Links, link: int) -> np.ndarray:
    """How far the first body's shapes reach along +x, +y, +z, -x, -y and -z. Those of a welded camera do not count."""
    spheres = [links.placed(link, spheres_of(geom)) for geom in links.rig.bodies[link].geoms] or [np.zeros((1, 4))]
    centres, radii = np.hsplit(np.vstack(spheres), [3])
    return (np.hstack([centres, -centres]) + radii).max(axis=0)


def _dof_map(twists: np.ndarray, others: np.ndarray) -> np.ndarray | None:
    """The speeds of the partner's joint that mirror a unit of each of this one's."""
    mirrored, others = (twists * [-FLIP, FLIP]).reshape(-1, 6), others.reshape(-1, 6)
    block = mirrored @ np.linalg.pinv(others)
    if abs(block - block.round()).max() < ANGLE:
        block = block.round()
    is_turn = np.allclose(block @ block.T, np.eye(len(block)), atol=ANGLE)
    return block if is_turn and abs(block @ others - mirrored).max() < DISTANCE else None


def _joints_match(rig: Rig, home: np.ndarray, joint: Joint, other: Joint, sign: float) -> bool:
    passive, others = ((own.stiffness, own.damping, own.armature, own.frictionloss) for own in (joint, other))
    if joint.nv > 1:
        return _alike(passive, others) and _alike(joint.range, other.range)
    mine, theirs = (np.array([*own.range, own.springref]) - home[rig.qpos_slices[own.name]] for own in (joint, other))
    springs_match = not joint.stiffness or abs(sign * mine[2] - theirs[2]) < ANGLE
    return _alike(passive, others) and springs_match and _alike(np.sort(sign * mine[:2]), theirs[:2], 2 * ANGLE)


def _alike(first: object, second: object, slack: float = 0.0) -> bool:
    """Whichever comes first."""
    pair = np.array([first, second], float)
    return np.allclose(pair, pair[::-1], rtol=SHARE, atol=slack)


def _check_equalities(rig: Rig, bodies: dict[str, str], joints: dict[str, str]) -> None:
    held = {(type(own), frozenset((own.first, own.second))) for own in rig.equalities}
    for own in rig.equalities:
        partners = bodies if isinstance(own, Connect) else joints
        ends = frozenset(partners.get(end or "", end) for end in (own.first, own.second))
        _require((type(own), ends) in held, f"the equality of {own.first!r} is on one side only")


def _pair_actuators(rig: Rig, dofs: np.ndarray) -> SignedPermutation:
    joints, gears = {joint.name: joint for joint in rig.joints}, np.zeros((rig.nu, rig.nv))
    for row, own in zip(gears, rig.actuators, strict=True):
        row[rig.qvel_slices[own.joint]] = own.gear[: joints[own.joint].nv]
    levers = np.linalg.norm(gears, axis=1)
    directions = gears / np.maximum(levers, 1e-30)[:, None]
    cosines = directions @ dofs @ directions.T

    def described(index: int, sign: float) -> list[float]:
        own = rig.actuators[index]
        lever, joint = levers[index], joints[own.joint]
        limits = sorted(sign * lever * end for end in force_range(own, joint))
        lag = own.timeconst * (own.filter != "none")
        return [lever**2 * own.kp, lever**2 * own.kv, lever * peak_force(own, joint), lag, *limits]

    index, sign = np.full(rig.nu, -1), np.ones(rig.nu, np.float32)
    for first in range(rig.nu):
        for second in np.flatnonzero(abs(cosines[first]) > np.cos(ANGLE)).tolist():
            way = np.sign(cosines[first, second])
            if index[first] == index[second] == -1 and _alike(described(first, way), described(second, 1)):
                index[[first, second]], sign[[first, second]] = (second, first), way
        _require(index[first] >= 0, f"no actuator mirrors {rig.actuators[first].name!r}")
    return SignedPermutation(index, sign)
