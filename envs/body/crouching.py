"""Finding a stance: knees bent their natural way, flat feet under the hips, and arms that hang clear."""

import numpy as np

from ...native import Rig, rotations
from ...native.body.links import Links
from ...native.kinematics import Coordinates, ForwardKinematics
from .legs import ALONG, Leg, Posture

BIPED_BEND, QUADRUPED_BEND = 0.6, 1.4  # rad; two legs carry more each, and so stand straighter
MARGIN = 0.2  # rad from a joint's limits
ONE_WAY = 0.5  # rad: a knee that bends this much further one way has that as its natural way
# Weights of the aims, beside 1 for an error of the root's height in a foot's place.
FLAT, BENT, UNMOVED = 0.5, 0.1, 0.01
PITCHES = np.linspace(-0.7, 0.7, 281)  # rad, at which a sole is tried on the ground
STEP = 1e-6


def crouch(start: Posture) -> Posture:
    """By least squares over the legs' joints. The root keeps its attitude, and the feet theirs."""
    from scipy.optimize import least_squares  # slow to import, and most files have a stance

    rig, coordinates = start.rig, Coordinates(start.rig)
    dofs = np.concatenate([leg.dofs for leg in start.legs])
    if not len(dofs) or _is_tied(start, dofs):
        return start
    start = _flat_footed(start)
    low, high = start.room(MARGIN)
    wanted, weights = np.zeros(rig.nv), np.full(rig.nv, UNMOVED)
    for leg in start.legs:
        if leg.knee is not None and leg.hip is not None:
            more = _natural_bend(start, leg) - leg.bend
            wanted[leg.knee], weights[leg.knee] = more * np.sign(start.dof_axes[leg.knee, 1]), BENT
            wanted[leg.hip] = -more / 2 * np.sign(start.dof_axes[leg.hip, 1])
    wanted, kinematics = wanted.clip(low, high), ForwardKinematics(rig, len(dofs) + 1)

    def errors(rows: np.ndarray) -> np.ndarray:
        change = np.zeros((len(rows), rig.nv))
        change[:, dofs] = rows
        posed = kinematics.pose(coordinates.advance(np.tile(start.qpos, (len(rows), 1)), change))
        aims = _errors(start, posed.positions, posed.rotations, posed.centre_of_mass)
        return np.hstack([aims, ((change - wanted) * weights)[:, dofs]])

    def slopes(row: np.ndarray) -> np.ndarray:
        near = errors(row + STEP * np.eye(len(row) + 1, len(row), -1))
        return (near[1:] - near[0]).T / STEP

    change, bounds = np.zeros(rig.nv), (low[dofs], high[dofs] + STEP)
    change[dofs] = least_squares(lambda row: errors(row[None])[0], wanted[dofs], slopes, bounds, max_nfev=50).x  # pyright: ignore
    return start.changed(change)


def _flat_footed(start: Posture) -> Posture:
    """Each ankle pitches its foot to where the longest stretch of it is on the ground."""
    change = np.zeros(start.rig.nv)
    for leg in start.legs:
        for ankle in [dof for dof in leg.ankles if abs(start.dof_axes[dof, 1]) > ALONG][:1]:
            x, _, z, radii = np.vstack([start.placed(body, start.treading[body]) for body in leg.sole]).T
            heights = np.outer(np.cos(PITCHES), z) - np.outer(np.sin(PITCHES), x) - radii
            down = heights <= heights.min(axis=1, keepdims=True) + 0.002 * start.height
            lengths = np.where(down, x, -np.inf).max(axis=1) - np.where(down, x, np.inf).min(axis=1)
            flat = PITCHES[lengths >= 0.8 * lengths.max()]
            change[ankle] = flat.mean() * np.sign(start.dof_axes[ankle, 1]) * (abs(flat).min() > 0.02)
    return start.changed(change)


def _is_tied(posture: Posture, dofs: np.ndarray) -> bool:
    """Whether an equality holds a part of a leg, which a change of its driven joints alone would tear apart."""
    rig = posture.rig
    bodies = [rig.bodies[index] for index in np.flatnonzero(posture.below[posture.dof_bodies[dofs]].any(axis=0))]
    names = {part.name for body in bodies for part in (body, *body.joints)}
    return any(own.first in names or own.second in names for own in rig.equalities)


def _natural_bend(posture: Posture, leg: Leg) -> float:
    """The way that its limits favour. A knee that is free both ways points forward, or inward on four legs."""
    reach = (leg.bend + posture.room()[:, leg.knee] * np.sign(posture.dof_axes[leg.knee, 1])).clip(-2, 2)
    biped = len(posture.legs) <= 2
    free_way = 1 if biped or posture.dof_anchors[leg.hip, 0] < posture.centre[0] else -1
    return (np.sign(reach.sum()) if abs(reach.sum()) > ONE_WAY else free_way) * (
        BIPED_BEND if biped else QUADRUPED_BEND
    )


def _errors(start: Posture, positions: np.ndarray, axes: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """A row for each pose. The feet may all be ahead of the hips or behind them, so as to be under the weight."""
    bottoms, places, leads, turns = [], [], [], []

    def turned(body: int, vector: np.ndarray) -> np.ndarray:
        return axes[:, body] @ (vector @ start.rotations[body])

    for leg in start.legs:
        spheres = start.treading[foot := leg.sole[-1]]
        bottoms.append(positions[:, foot, 2] + (axes[:, foot, 2] @ spheres[:, :3].T - spheres[:, 3]).min(axis=1))
        places.append(positions[:, foot, 0] + turned(foot, leg.middle - start.positions[foot])[:, 0])
        if leg.knee is None:
            continue
        leads.append(places[-1] - start.dof_anchors[leg.hip, 0])
        hinge = start.dof_axes[leg.knee] * np.sign(start.dof_axes[leg.knee, 1])
        turns.append(turned(start.dof_bodies[leg.knee], hinge)[:, [0, 2]])
        if len(leg.ankles):
            normal = rotations.rotate(
                rotations.between([0, 1, 0], hinge), [0, 0, 1]
            )  # as if the knee's axis were level
            turns += [turned(body, normal)[:, :2] for body in leg.sole]
    distances = [np.transpose(own - np.mean(own, axis=0)) for own in (bottoms, leads) if own]
    distances.append((centres[:, 0] - np.mean(places, axis=0))[:, None])
    return np.hstack([np.hstack(distances) / start.height, *(FLAT * turn for turn in turns)])


def hanging(rig: Rig, qpos: np.ndarray) -> np.ndarray:
    """For legs that are drawn level or folded: from the root outward, each pitches so as to hang as low as it can."""
    qpos, links = qpos.copy(), Links(rig, qpos)
    for joint in rig.joints:
        dof, place = rig.qvel_slices[joint.name].start, rig.qpos_slices[joint.name].start
        axis, anchor = links.dof_axes[dof], links.dof_anchors[dof]
        if joint.kind == "hinge" and abs(axis[1]) > ALONG and abs(anchor[1] - qpos[1]) > 0.05 * links.size:
            x, _, z = links.inertia(links.below[links.dof_bodies[dof]])[1] - anchor
            qpos[place] = np.clip(qpos[place] + np.arctan2(x, -z) * np.sign(axis[1]), joint.range[0], joint.range[1])
            links = Links(rig, qpos)
    return qpos


def lower_arms(start: Posture, spread: float) -> Posture:
    """An arm is a limb to one side, with no foot. The hinge along x with the most room turns it, nearest the trunk."""
    rig, (low, high) = start.rig, start.room(MARGIN)
    aside = start.dof_anchors[:, 1] - start.positions[0, 1]
    hinges = [rig.qvel_slices[joint.name].start for joint in rig.joints if joint.kind == "hinge"]
    shoulders = [
        dof
        for dof in hinges
        if start.driven[dof]
        and not start.feet_below[dof]
        and abs(start.dof_axes[dof, 0]) > ALONG
        and abs(aside[dof]) > 0.05 * start.height
        and high[dof] - low[dof] > 1.2
    ]
    change, moved = np.zeros(rig.nv), np.zeros(len(rig.bodies), bool)
    for dof in shoulders:
        if not moved[body := start.dof_bodies[dof]]:
            _, y, z = start.inertia(start.below[body])[1] - start.dof_anchors[dof]
            turn = np.sign(aside[dof]) * spread - np.arctan2(y, -z)
            change[dof] = np.clip(turn * np.sign(start.dof_axes[dof, 0]), low[dof], high[dof])
            moved |= start.below[body]
    return start.changed(change)
