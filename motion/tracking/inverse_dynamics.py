"""Approximate inverse dynamics: how the ground would have to carry a body for it to move as a clip does.

Each body counts as a point mass. The ground pushes on the soles' corners, and on other bodies where they are lowest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from ...native.kinematics import ForwardKinematics
from ...native.model.description import RigDescription
from ...native.rotations import cross, rotate, to_quaternion
from ..detect.supports import THICKNESS, Surface

SMOOTHING = 0.035  # s; accelerations are noisy
HEIGHT_SCALE = 0.025  # m: a point this much higher than the lowest carries 1 / e as much
SPEED_AS_HEIGHT = 0.04  # s: a moving point counts as higher
SUPPORT_FRACTION = 0.7  # the share of a sole's length and width within which the body can balance
PENDULUM_FREQUENCY = 3.3  # 1/s, of the linear inverted pendulum: sqrt(g / the centre of mass's height)
SLIP_TIME = 0.06  # s
CAPTURE_SLIP = 0.2  # m/s: a loaded foot of real capture seems to move about this fast

# A force's effect on the wrench is linear in its point's place (1, x, y, z), so the points count only by their moments.
_WRENCH_BASIS = np.zeros((4, 3, 6))
_WRENCH_BASIS[0, :, :3], _WRENCH_BASIS[1:, :, 3:] = np.eye(3), cross(np.eye(3)[:, None], np.eye(3))
_FORCE_WEIGHTS = np.array([0.2, 0.2, 1])  # friction is asked for less than pressure is
_NORMAL = np.einsum("iaw,a,jav->ijwv", _WRENCH_BASIS, _FORCE_WEIGHTS, _WRENCH_BASIS).reshape(16, 36)


class Support(NamedTuple):
    """A row for each frame."""

    torques: np.ndarray  # (frames, nv)
    lean: np.ndarray  # (frames, 2): how far the capture point must move for the feet to be able to hold the body
    stance: np.ndarray  # (frames, feet): from 0 to 1, how surely the body stands on each foot
    slips: np.ndarray  # (frames, feet, 3): each foot's velocity where it bears, less what real capture has


class Bearing(NamedTuple):
    """The spheres on which a body can bear weight."""

    bodies: np.ndarray
    offsets: np.ndarray
    radii: np.ndarray
    soles: np.ndarray  # (feet, 4): those that are each sole's corners


def find_support(
    kinematics: ForwardKinematics, fps: float, surfaces: Sequence[Surface] = (), bearing: Bearing | None = None
) -> Support:
    """`kinematics` is in the clip's poses, by default a person's. The surfaces carry it as the ground does."""
    rig, pose, count = kinematics.rig, kinematics.measured, len(kinematics.rig.bodies)
    assert rig.ground
    mass_fractions = np.array([body.inertial.mass for body in rig.bodies]) / rig.mass
    bodies, offsets, radii, soles = bearing or _human_bearing(rig)
    bodies, offsets = np.r_[:count, bodies], np.vstack([[body.inertial.pos for body in rig.bodies], offsets])
    points = pose.positions[:, bodies] + rotate(to_quaternion(pose.rotations)[:, bodies], offsets)
    lever_arms = points - (mass_fractions @ points[:, :count])[:, None]
    accelerations = np.pad(np.diff(points[:, :count], 2, axis=0), ((1, 1), (0, 0), (0, 0)), "edge") * fps**2
    accelerations = gaussian_filter1d(accelerations, SMOOTHING * fps, axis=0, mode="nearest")
    needed = mass_fractions[:, None] * (accelerations - rig.gravity) / 9.81  # forces are in body weights
    wrench = np.concatenate([needed.sum(axis=1), cross(lever_arms[:, :count], needed).sum(axis=1)], axis=-1)

    heights, velocities = points[:, count:, 2] - radii - rig.ground.pos[2], np.gradient(points[:, count:], axis=0) * fps
    for surface in surfaces:
        above = points[:, count:, 2] - radii - surface.centre[2]
        over = surface.covers(points[:, count:], 0.02) & (above > -THICKNESS)
        heights = np.where(over, np.minimum(heights, above), heights)
    effective_heights = heights + SPEED_AS_HEIGHT * np.linalg.norm(velocities, axis=-1)
    contact_forces = _distribute_wrench(wrench, lever_arms[:, count:], effective_heights)
    contact_forces *= np.clip(2 - heights.min(axis=1) / 0.05, 0, 1)[:, None, None]  # none in flight
    forces = np.concatenate([needed, -contact_forces], axis=1)
    # What the ground does not supply is left to accelerate the whole body, and asks nothing of the joints.
    forces[:, :count] -= mass_fractions[:, None] * forces.sum(axis=1, keepdims=True)
    torques = kinematics.torques(bodies, points, forces) * 9.81 * rig.mass

    lean = _lean(cross(lever_arms, forces).sum(axis=1), fps)
    return Support(torques, lean, *_stance(contact_forces[:, soles, 2], velocities[:, soles], fps))


def _human_bearing(rig: RigDescription) -> Bearing:
    points, radii = [], []
    corners = np.array([(1, 1, -1), (1, -1, -1), (-1, 1, -1), (-1, -1, -1)]) * (SUPPORT_FRACTION, SUPPORT_FRACTION, 1)
    for index, body in enumerate(rig.bodies):
        for geom in body.geoms:
            if geom.kind == "box":
                points += [(index, corner) for corner in geom.pos + corners * geom.size]
                radii += [0.0] * 4
            elif geom.contype and not body.name.endswith(("collar", "neck")):
                points.append((index, (0, 0, 0)))
                radii.append(geom.size[0])
    bodies, offsets = map(np.array, zip(*points, strict=True))
    return Bearing(bodies, offsets, np.array(radii), np.flatnonzero(np.equal(radii, 0)).reshape(2, 4))


def _distribute_wrench(wrench: np.ndarray, lever_arms: np.ndarray, effective_heights: np.ndarray) -> np.ndarray:
    """The least forces at the points that add up to the force and, as nearly as pushing can, to the moment."""
    places = np.concatenate([np.ones((*lever_arms.shape[:2], 1)), lever_arms], axis=-1)
    weights = np.exp((effective_heights.min(axis=1, keepdims=True) - effective_heights) / HEIGHT_SCALE)
    forces = np.zeros(lever_arms.shape)
    for _ in range(3):  # each round takes the weight off the points that pulled
        weighted = places * weights[..., None]
        normal = ((places.mT @ weighted).reshape(-1, 16) @ _NORMAL).reshape(-1, 6, 6) + np.diag([1e-5] * 3 + [3e-3] * 3)
        multipliers = np.linalg.solve(normal, wrench[..., None])[..., 0]
        forces = weighted @ (multipliers @ _WRENCH_BASIS.reshape(12, 6).T).reshape(-1, 4, 3) * _FORCE_WEIGHTS
        weights = np.where(forces[..., 2] < 0, 0.02 * weights, weights)
        weights /= weights.max(axis=1, keepdims=True)
    return forces * (forces[..., 2:] > 0)


def _stance(loads: np.ndarray, velocities: np.ndarray, fps: float) -> tuple[np.ndarray, np.ndarray]:
    """From the soles' corners. A slip is what lasts through a foot's slowest moments: landing and leaving are not."""
    load = loads.sum(axis=2)[..., None]
    moving = np.einsum("fsc,fsca->fsa", loads, velocities) / (load + 1e-9) * (1, 1, 0)

    def squared(vectors: np.ndarray) -> np.ndarray:
        return (vectors**2).sum(axis=-1, keepdims=True)

    weights = load / (squared(moving) + CAPTURE_SLIP**2)
    total, weight = (gaussian_filter1d(x, SLIP_TIME * fps, axis=0, mode="nearest") for x in (weights * moving, weights))
    slips = total / (weight + 1e-9)
    stance = np.minimum(load / 0.3, 1) * np.exp(-squared(moving - slips) / 0.7**2)
    return stance[..., 0], slips * squared(slips) / (squared(slips) + CAPTURE_SLIP**2)


def _lean(unmet_moment: np.ndarray, fps: float) -> np.ndarray:
    """An inverted pendulum stays up if its capture point is the discounted mean of its coming centres of pressure."""
    shifts = np.stack([unmet_moment[:, 1], -unmet_moment[:, 0]], axis=1)[::-1]
    decay = np.exp(-PENDULUM_FREQUENCY / fps)
    return np.asarray(lfilter([1 - decay], [1, -decay], shifts, axis=0, zi=decay * shifts[:1])[0])[::-1]
