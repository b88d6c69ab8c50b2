"""HumanML3D's 263 numbers a frame, and KIT-ML's 251 (Guo et al., 2022)."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ....native.rotations import rotate
from ...body import quaternions
from ...body.checks import as_array
from ...body.joints import Array, leg_length, length, pair, spread
from ...body.landmarks import complete
from ...body.proportions import has_human_proportions
from ..clip import Clip, Options
from .containers import read_container
from .joint_arrays import LAYOUTS

_JOINTS = {263: 22, 251: 21}


def read(array: Array, options: Options) -> Clip | None:
    if array.ndim != 2 or array.shape[1] not in _JOINTS:
        return None
    width, joints = array.shape[1], _JOINTS[array.shape[1]]
    layout = LAYOUTS[joints]
    mean, std = options.get("mean"), options.get("std")
    if (mean is None) != (std is None):
        raise ValueError("only one of mean= and std= was given; normalised features need both.")
    points, notes = _recover(array, joints), [f"Read as {layout.source}'s {width} features."]
    if _is_normalised(array, points):
        if mean is None:
            raise ValueError(
                f"these {width} features are still normalised: as they stand they are no body. Give the mean and "
                "standard deviation that the model was trained with, as mean= and std= (often Mean.npy and Std.npy)."
            )
        points = _recover(array * _statistic(std, "std", width) + _statistic(mean, "mean", width), joints)
        notes.append("De-normalised with the given mean and deviation.")
    elif mean is not None:
        notes.append("The given mean and deviation were not applied: the features are not normalised.")
    source, unit = f"as in {layout.source}", 1.0 if joints == 22 else None
    return Clip(points, layout.fps, source, layout.joints, unit=unit, up="y", notes=tuple(notes))


def _statistic(value: Any, name: str, width: int) -> Array:
    array = as_array(read_container(Path(value)) if isinstance(value, str | os.PathLike) else value).ravel()
    if array.shape != (width,) or not np.isfinite(array).all() or (name == "std" and array.min() < 0):
        raise ValueError(f"{name} must be {width} finite numbers, one a feature, and no deviation can be negative.")
    return array


def _recover(features: Array, joints: int) -> Array:
    """Add up the root's turns and steps, and place the joints around it.

    Column 0 is half the turn to the next frame, 1 and 2 the step to it in that frame's heading, and 3 the height.
    """
    steps = np.zeros((len(features), 3))
    steps[1:] = features[:-1, :3]
    heading = quaternions.from_euler("y", -2 * np.cumsum(steps[:, :1], axis=0))
    ground = np.cumsum(rotate(heading, steps[:, [1, 0, 2]] * (1, 0, 1)), axis=0)
    local = np.zeros((len(features), joints, 3))
    local[:, 0, 1] = features[:, 3]
    local[:, 1:] = features[:, 4 : 1 + 3 * joints].reshape(len(features), joints - 1, 3)
    return rotate(heading[:, None], local) + ground[:, None]


def _is_normalised(features: Array, points: Array) -> bool:
    """Z-scores make no body of the right size with two equal legs, and their 6D rotations are not unit vectors.

    A poor generator's true features can fail one of those tests, but not both.
    """
    frames, joints = spread(len(points)), points.shape[1]
    if not len(frames) or not np.isfinite(points).all():
        return False  # it will be refused for that
    body = complete(LAYOUTS[joints].joints, joints).place(points[frames])
    legs = np.median(length(pair(body, "knee") - [pair(body, "hip"), pair(body, "ankle")]), axis=1)
    sized = 0.5 < leg_length(body) < 1.2 if joints == 22 else True
    is_body = sized and legs.max() < 1.5 * legs.min() and has_human_proportions(body)
    axes = features[frames, 1 + 3 * joints : 9 * joints - 5].reshape(-1, 3)
    return not is_body and not np.median(np.abs(length(axes) - 1)) < 0.2
