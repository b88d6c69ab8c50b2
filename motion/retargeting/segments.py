"""Each body segment's orientation, from the positions of its 22 joints alone.

A segment's frame has x forward, y left and z up when the body stands in a T-pose. It is named for the joint that it
starts at. Positions cannot show the twist of a straight limb or the roll of a foot, so those are inferred.
"""

import numpy as np
from numpy.typing import ArrayLike

from ...native.rotations import between, cross, frame_along, from_rotation_vector, to_matrix, within
from ..body.joints import INDEX, PARENTS, SIDES, Array, direction, length, pair

FLAT_PITCH = np.radians(21)  # by which the line from ankle to toes dips in a flat foot, if the clip never shows it
_PLANTED_SPEED = 0.35  # m/s
_SURE_BEND = 0.3  # the sine of a bend that shows its joint's axis well
_AXIS_SMOOTHING = 0.05  # s
# By how much the trunk's line may lean forward from each part's own, in skeletons that stand straight.
_ZIGZAG = {"pelvis": (-0.5, 1.0), "spine1": (-0.5, 0.35), "spine2": (-0.5, 0.35), "spine3": (-0.4, 0.4)}


def segment_rotations(positions: Array, fps: float, anatomical: bool = False) -> Array:
    """(frames, 22, 3, 3), whose columns are the segments' axes in the world.

    The spine, neck and collars are at rest in the clip's mean posture. If `anatomical`, they rest as a person's do.
    """
    at = {name: positions[:, index] for name, index in INDEX.items()}

    def across(joint: str) -> Array:
        return at[f"left_{joint}"] - at[f"right_{joint}"]

    frames = {
        "pelvis": _frame(1, across("hip"), 2, at["spine1"] - (at["left_hip"] + at["right_hip"]) / 2),
        "spine3": _frame(1, across("collar") + 0.15 * across("shoulder"), 2, at["neck"] - at["spine3"]),
    }
    for name, above, fraction in (("spine1", "spine2", 1 / 3), ("spine2", "spine3", 2 / 3)):
        left = (1 - fraction) * frames["pelvis"][..., 1] + fraction * frames["spine3"][..., 1]
        frames[name] = _frame(2, at[above] - at[name], 1, left)
    # Skeletons differ in how their spines zigzag. So each part is upright, on average, when the whole trunk is.
    trunk = direction(pair(positions, "shoulder").mean(axis=1) - pair(positions, "hip").mean(axis=1))
    for name, frame in frames.items():
        x, _, z = _mean_within(frame, trunk)
        frames[name] = frame @ _pitched(np.arctan2(x, z).clip(*_ZIGZAG[name]) if anatomical else np.arctan2(x, z))

    def swing_from_rest(bone: Array, rest: ArrayLike) -> Array:
        chest = frames["spine3"]
        return _swing(chest, rest if anatomical else _mean_within(chest, direction(bone)) + 1e-9, bone)

    frames["neck"] = swing_from_rest(at["head"] - at["neck"], (0, 0, 1))
    lowest = positions[..., 2].min(axis=1)
    for side, outward in zip(SIDES, (1, -1), strict=True):
        collar, shoulder, elbow, wrist, hip, knee, ankle, toe = (
            f"{side}_{joint}" for joint in ("collar", "shoulder", "elbow", "wrist", "hip", "knee", "ankle", "foot")
        )
        frames[collar] = swing_from_rest(at[shoulder] - at[collar], (0, outward, 0))
        upper, lower = at[elbow] - at[shoulder], at[wrist] - at[elbow]
        untwisted = _swing(frames["spine3"], (0, outward, 0), upper)
        axis = _hinge_axis(upper, lower, -outward * untwisted[..., 2], fps, backward_below=0.25)
        frames[shoulder], frames[elbow] = (_frame(1, outward * bone, 2, -outward * axis) for bone in (upper, lower))

        upper, lower, foot = at[knee] - at[hip], at[ankle] - at[knee], at[toe] - at[ankle]
        untwisted = _swing(frames["pelvis"], (0, 0, -1), upper)
        prior = direction(untwisted[..., 1] + cross(direction(foot), direction(lower)))
        axis = _hinge_axis(upper, lower, prior, fps, backward_below=np.inf)
        frames[hip], frames[knee] = (_frame(2, -bone, 1, axis) for bone in (upper, lower))
        frames[ankle] = _foot(at[ankle], foot, frames[knee], lowest, fps)
    names = list(INDEX)
    return np.stack([frames.get(name, frames[names[PARENTS[INDEX[name]] if INDEX[name] else 0]]) for name in names], 1)


def _frame(exact_axis: int, exact: Array, near_axis: int, near: Array) -> Array:
    """Rotations with one axis along `exact`, and another as close to `near` as it then can be."""
    frame = frame_along(exact, near)
    if near_axis != (exact_axis + 1) % 3:
        frame[..., 2] *= -1
    return frame.take([0 if axis == exact_axis else 1 if axis == near_axis else 2 for axis in range(3)], axis=-1)


def _mean_within(frame: Array, vectors: Array) -> Array:
    return np.einsum("fji,fj->i", frame, vectors) / len(vectors)


def _pitched(angle: float) -> Array:
    return to_matrix(from_rotation_vector((0, angle, 0)))


def _swing(parent: Array, rest: ArrayLike, bone: Array) -> Array:
    """The parent's frame, after the shortest rotation from a bone's rest direction to its own: no twist."""
    return parent @ to_matrix(between(rest, within(parent, bone) + np.multiply(rest, 1e-12)))


def _hinge_axis(upper: Array, lower: Array, prior: Array, fps: float, backward_below: float) -> Array:
    """A knee's or elbow's axis: from its bend where it has one, and else from the frames around, or `prior`.

    A bend against `prior` whose sine is under `backward_below` is a joint bent backwards, not a twisted limb.
    """
    from scipy.linalg import solveh_banded  # slow to load, and reading a file needs none of it

    basis = _frame(2, upper, 0, prior)
    bend = within(basis, cross(basis[..., 2], direction(lower)))[:, :2]
    sine = length(bend)
    backward = (bend[:, 0] < -0.35 * sine) & (sine < backward_below)
    weight = np.square(np.square(sine / _SURE_BEND))
    observed = direction(np.where(backward[:, None], -bend, bend)) * weight[:, None] + (0.003, 0)
    smoothing = 0.1 * (_AXIS_SMOOTHING * fps) ** 2
    bands = np.array([np.full(len(sine), -smoothing), weight + 0.003 + 2 * smoothing])
    bands[1, 0] -= smoothing
    bands[1, -1] -= smoothing
    twist = solveh_banded(bands, observed, check_finite=False) if len(sine) > 1 else observed
    return np.einsum("fij,fj->fi", basis[..., :2], direction(twist))


def _foot(ankle: Array, foot: Array, shin: Array, lowest: Array, fps: float) -> Array:
    """Flat is the foot's pitch while its ankle is low and slow. Near the ground, a standing foot does not roll."""
    pitch = -np.arcsin(direction(foot)[:, 2].clip(-1, 1))
    speed = length(np.gradient(ankle, axis=0)) * fps if len(ankle) > 1 else np.zeros(1)
    standing = (shin[:, 2, 2] > 0.6) & (ankle[:, 2] - lowest < 0.2)
    flat = FLAT_PITCH
    if standing.any():
        low = standing & (ankle[:, 2] < np.quantile(ankle[standing, 2], 0.1) + 0.015)
        planted = low & (speed < max(_PLANTED_SPEED, np.median(speed[low])))
        flat = np.median(pitch[planted if planted.any() else low]).clip(0, np.radians(45))
    level = cross((0, 0, 1), direction(foot))
    nearness = np.clip(1.5 - (ankle[:, 2] - lowest) / 0.2, 0, 1) * np.clip(4 * shin[:, 2, 2] - 1, 0, 1)
    nearness *= np.clip(4 * np.sum(level * shin[..., 1], axis=-1) - 0.5, 0, 1)  # none once the toes point down
    left = shin[..., 1] + nearness[:, None] * (direction(level) - shin[..., 1])
    return _frame(0, foot, 1, left) @ _pitched(-flat)
