"""Placing the joints that a set of keypoints lacks. Without rotations, only its other points can tell where."""

from collections.abc import Mapping

import numpy as np

from ..body.joints import ADULT_OFFSETS, INDEX, SIDES, Array, direction, leg_length, length, pair
from ..body.proportions import ADULT_LEG, LIMB_JOINTS

TOES = tuple(f"{side}_foot" for side in SIDES)
_HEIGHT = {name: ADULT_OFFSETS[index, 1] for name, index in INDEX.items()}  # above the parent
_PELVIS_RISE = -_HEIGHT["left_hip"]
_NECK_RISE = _HEIGHT["neck"] - _HEIGHT["left_collar"] - _HEIGHT["left_shoulder"]  # above the shoulders


def with_trunk(points: Array, found: Mapping[str, int]) -> tuple[Array, dict[str, int]]:
    """More points and their columns: a pelvis, a neck and a head on the trunk's axis, and toes at the ankles."""
    if not found.keys() >= set(LIMB_JOINTS) or found.keys() >= {"pelvis", "neck", "head", *TOES}:
        return points, dict(found)
    hips, knees, ankles, shoulders = (
        points[:, [found[f"{side}_{joint}"] for side in SIDES]] for joint in ("hip", "knee", "ankle", "shoulder")
    )
    size = np.median(length(knees - hips) + length(ankles - knees)) / ADULT_LEG
    up = size * direction(shoulders.mean(axis=1) - hips.mean(axis=1))
    neck = points[:, found["neck"]] if "neck" in found else shoulders.mean(axis=1) + _NECK_RISE * up
    placed = {"pelvis": hips.mean(axis=1) + _PELVIS_RISE * up, "neck": neck, "head": neck + _HEIGHT["head"] * up}
    columns = {name: points.shape[1] + index for index, name in enumerate(placed)}
    columns |= {toe: found[toe.replace("foot", "ankle")] for toe in TOES}
    return np.concatenate([points, np.stack(list(placed.values()), axis=1)], axis=1), columns | dict(found)


def with_toes(positions: Array) -> Array:
    """Feet at their rest angle to the shanks, but pitched up where that would sink them. Z is up, right-handed."""
    hips, knees, ankles = (pair(positions, joint) for joint in ("hip", "knee", "ankle"))
    _, rise, reach = ADULT_OFFSETS[INDEX["left_foot"]] * leg_length(positions) / ADULT_LEG
    shanks = direction(knees - ankles)
    feet = rise * shanks + reach * direction(np.cross(hips[:, :1] - hips[:, 1:], shanks))
    lowest = np.quantile(ankles[..., 2].min(axis=1), 0.15) + rise
    heights = np.maximum(feet[..., 2], np.minimum(lowest - ankles[..., 2], 0))
    level = direction(feet[..., :2]) * np.sqrt(np.maximum(rise**2 + reach**2 - heights**2, 0))[..., None]
    positions = positions.copy()
    positions[:, [INDEX[toe] for toe in TOES]] = ankles + np.concatenate([level, heights[..., None]], axis=-1)
    return positions
