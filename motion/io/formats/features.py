"""The feature vectors of text-to-motion models: HumanML3D's and KIT-ML's, MotionStreamer's, and InterGen's."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....native.rotations import rotate
from ...body import quaternions
from ...body.checks import as_array
from ...body.joints import INDEX, Array, leg_length, length, pair, spread
from ...body.landmarks import complete
from ...body.proportions import has_human_proportions
from ...export import humanml3d
from ..clip import Clip, Options
from ..storing import Change
from .containers import read_container
from .joint_arrays import LAYOUTS, Layout


class _Features(NamedTuple):
    layout: Layout
    recover: Callable[[Array], Array]  # to (frames, joints, 3) positions
    rotations: slice  # the columns of the 6D rotations
    unit: float | None = 1.0
    data_set: humanml3d.DataSet | None = None  # where they can be written


def read(array: Array, options: Options) -> Clip | None:
    if array.ndim != 2 or array.shape[1] not in _FEATURES:
        return None
    width, features = array.shape[1], _FEATURES[array.shape[1]]
    layout = features.layout
    mean, std = options.get("mean"), options.get("std")
    if (mean is None) != (std is None):
        raise ValueError("only one of mean= and std= was given; normalised features need both.")
    points, notes = features.recover(array), [f"Read as {layout.source}'s {width} features."]
    centre, scale = np.zeros(width), np.ones(width)
    if _is_normalised(array, points, features):
        if mean is None:
            raise ValueError(
                f"these {width} features are still normalised: as they stand they are no body. Give the mean and "
                "standard deviation that the model was trained with, as mean= and std= (often Mean.npy and Std.npy)."
            )
        scale, centre = statistic(std, "std", width), statistic(mean, "mean", width)
        points = features.recover(array * scale + centre)
        notes.append("De-normalised with the given mean and deviation.")
    elif mean is not None:
        notes.append("The given mean and deviation were not applied: the features are not normalised.")

    def store(change: Change) -> None:
        assert features.data_set
        values = humanml3d.encode(points[change.rows] + change.moves, features.data_set)
        array[change.rows] = (values - centre) / np.where(scale > 0, scale, 1)

    source, own = f"assumed, as in {layout.source}", features.data_set and store
    clip = Clip(points, layout.fps, source, layout.joints, features.unit, up="y", notes=tuple(notes), store=own)
    return replace(clip, floor=0.0)  # each of these data sets puts a clip's lowest joint there


def are_normalised(array: Array) -> bool:
    features = _FEATURES[array.shape[1]]
    return _is_normalised(array, features.recover(array), features)


def statistic(value: Any, name: str, width: int) -> Array:
    array = as_array(read_container(Path(value)) if isinstance(value, str | os.PathLike) else value).ravel()
    if array.shape != (width,) or not np.isfinite(array).all() or (name == "std" and array.min() < 0):
        raise ValueError(f"{name} must be {width} finite numbers, one a feature, and no deviation can be negative.")
    return array


def _recover_humanml3d(features: Array, joints: int) -> Array:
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


def _recover_motionstreamer(features: Array) -> Array:
    """Columns 0:2 are the step from the last frame, in that frame's heading, 2:8 the turn since, and 8:74 the joints.

    The turn is about Y, so its matrix's first row is (cos, 0, sin), and it takes the world to the heading's frame.
    """
    heading = quaternions.from_euler("y", -np.cumsum(np.arctan2(features[:, 4:5], features[:, 2:3]), axis=0))
    steps = features[:, [0, 0, 1]] * (1, 0, 1)
    steps[1:] = rotate(heading[:-1], steps[1:])
    return rotate(heading[:, None], _joints(features, 8)) + np.cumsum(steps, axis=0)[:, None]


def _joints(features: Array, start: int) -> Array:
    return features[:, start : start + 66].reshape(len(features), 22, 3)


_FEATURES = {
    263: _Features(LAYOUTS[22], partial(_recover_humanml3d, joints=22), slice(67, 193), 1.0, humanml3d.HUMANML3D),
    251: _Features(LAYOUTS[21], partial(_recover_humanml3d, joints=21), slice(64, 184), None, humanml3d.KIT),
    272: _Features(Layout("MotionStreamer", 30.0, INDEX), _recover_motionstreamer, slice(140, 272)),
    262: _Features(Layout("InterGen", 30.0, INDEX), partial(_joints, start=0), slice(132, 258)),
}


def _is_normalised(array: Array, points: Array, features: _Features) -> bool:
    """Z-scores make no body of the right size with two equal legs, and their 6D rotations are not unit vectors.

    A poor generator's true features can fail one of those tests, but not both.
    """
    frames, joints = spread(len(points)), points.shape[1]
    if not len(frames) or not np.isfinite(points).all():
        return False  # it will be refused for that
    body = complete(features.layout.joints, joints).place(points[frames])
    legs = np.median(length(pair(body, "knee") - [pair(body, "hip"), pair(body, "ankle")]), axis=1)
    sized = 0.5 < leg_length(body) < 1.2 if features.unit else True
    is_body = sized and legs.max() < 1.5 * legs.min() and has_human_proportions(body)
    axes = array[frames, features.rotations].reshape(-1, 3)
    return not is_body and not np.median(np.abs(length(axes) - 1)) < 0.2
