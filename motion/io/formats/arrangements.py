"""Which axes of an array are its clips and its frames."""

from collections.abc import Iterator

import numpy as np

from ...body.checks import FEWEST_FRAMES
from ...body.joints import Array
from .smpl import JOINT_COUNTS, is_6d


def arrangements(array: Array) -> Iterator[Array]:
    """Each way to see an array as (clips, frames, ...), the likeliest first. MDM and its kin put frames last."""
    if array.ndim < 2 or (not array.size and len(array) > 1000):
        return
    yield array[None]
    if array.ndim == 2 or not len(array):
        return
    if array.shape[1:] == (3, 3):  # a matrix a frame, not three frames of joints
        return
    frames_last = np.moveaxis(array if array.ndim > 3 else array[None], -1, 1)
    frames_last = frames_last[..., 0] if frames_last.shape[-1] == 1 else frames_last
    if array.shape[1] < FEWEST_FRAMES <= len(array):  # as a batch, its clips would be too short
        people = array.swapaxes(0, 1)
        yield from (people, frames_last) if array.shape[1] == 1 and array.ndim > 3 else (frames_last, people)
    elif array.ndim == 3 and array.shape[1] == 6 and len(array) in (25, *JOINT_COUNTS) and is_6d(frames_last[0]):
        yield frames_last
    yield array
    yield frames_last
