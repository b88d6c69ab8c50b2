"""Where a robot's sole goes as a person's foot moves: flat when that is flat, and still when that is planted."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d

from ...native.rotations import between, from_rotation_vector, to_matrix, to_rotation_vector
from ..body.joints import Array, length

PLANTED_SPEED = (0.25, 0.6)  # m/s, of the slower end of a person's foot: surely planted, and surely not
PLANTED_HEIGHT = (0.05, 0.09)  # m, likewise
ANKLE_HEIGHT = 0.075  # m: a person's, where the clip never shows a flat foot
HEEL = 0.05  # m behind the ankle
SLACK = 0.1  # rad: a planted foot that is tilted by less than this is flat
EASING = 0.025  # s
FIRMNESS = 300.0  # how much more a planted sole's slip counts than a change to the path of one in the air
RETURN = 0.3  # s, in which a sole that was held back regains the person's path
LEAST_CLEARANCE = 0.02  # m, in mid-swing


class Footing(NamedTuple):
    rotations: Array  # (frames, 3, 3): the sole's turn from flat and facing +x
    middles: Array  # (frames, 3): of the sole, over a floor at 0
    planted: Array  # (frames,): from 0 to 1


class PersonFoot(NamedTuple):
    """Over a floor at 0."""

    ankles: Array
    toes: Array
    rotations: Array  # of its segment


def follow_foot(foot: PersonFoot, fps: float, scale: float, spheres: Array, aside: float) -> Footing:
    """`spheres` are the robot's foot, about its sole's middle. It is put `aside` metres to the left of the person's."""
    ends = _ends(foot)
    heights, speeds = ends[..., 2].min(axis=1), length(np.gradient(ends, axis=0) * fps).min(axis=1)
    planted = np.interp(speeds, PLANTED_SPEED, (1, 0)) * np.interp(heights, PLANTED_HEIGHT, (1, 0))
    planted = gaussian_filter1d(planted, EASING * fps, mode="nearest")
    rotations = _flattened(foot.rotations, planted)
    middles = scale * ends.mean(axis=1) + aside * rotations[..., 1]

    points = spheres[:, :3] @ rotations.mT - spheres[:, 3:] * (0, 0, 1)
    lowest = points[..., 2].min(axis=1)
    clearances = (scale * (heights - _local_floor(heights, planted, fps))).clip(0)
    clearances = np.maximum(clearances, LEAST_CLEARANCE * np.interp(speeds, (PLANTED_SPEED[1], 1.5), (0, 1)))
    middles[:, 2] = gaussian_filter1d(clearances * (1 - planted), EASING / 2 * fps, mode="nearest") - lowest

    bearing = np.exp((lowest[:, None] - points[..., 2]) / 0.002)[1:, :, None]
    slips = np.diff(middles, axis=0) + (bearing * np.diff(points, axis=0)).sum(axis=1) / bearing.sum(axis=1)
    middles[:, :2] += _against(slips[:, :2], np.minimum(planted[1:], planted[:-1]), fps)
    return Footing(rotations, middles, planted)


def _ends(foot: PersonFoot) -> Array:
    """(frames, 2, 3): the sole under the heel and under the toes."""
    forward, up = foot.rotations[..., 0], foot.rotations[..., 2]
    flat = (up[:, 2] > 0.98) & (foot.toes[:, 2] < 0.08)
    drop = np.median(np.einsum("fi,fi->f", foot.ankles - foot.toes, up))
    ankle_height = np.clip(np.quantile(foot.ankles[flat, 2], 0.3), 0.02, 0.13) if flat.any() else ANKLE_HEIGHT
    heels = foot.ankles - ankle_height * up - HEEL * forward
    return np.stack([heels, foot.toes - (ankle_height - drop) * up], axis=1)


def _flattened(rotations: Array, planted: Array) -> Array:
    tilts = to_rotation_vector(between((0, 0, 1), rotations[..., 2]))
    angles = length(tilts)[:, None] + 1e-9
    return to_matrix(from_rotation_vector(-tilts / angles * np.minimum(angles, SLACK * planted[:, None]))) @ rotations


def _local_floor(heights: Array, planted: Array, fps: float) -> Array:
    """A capture's floor is seldom level, so a foot's clearance is taken from where it stands before and after."""
    total, weight = (gaussian_filter1d(own, 0.3 * fps, mode="nearest") for own in (planted * heights, planted))
    return total / (weight + 0.01)


def _against(slips: Array, planted: Array, fps: float) -> Array:
    """(frames, 2): the least and smoothest shifts that undo each step's slip where it is planted."""
    firm = FIRMNESS * planted**4
    bands = np.array([np.r_[0, -1 - firm], np.r_[0, 1 + firm] + np.r_[1 + firm, 0] + (RETURN * fps) ** -2])
    return solveh_banded(bands, np.diff(np.pad(firm[:, None] * slips, ((1, 1), (0, 0))), axis=0))
