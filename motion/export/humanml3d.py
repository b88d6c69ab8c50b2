"""The feature vectors of HumanML3D (263 numbers a frame) and KIT-ML (251), from joint positions with Y up.

The definition is that of Guo et al. (2022), and the data sets' own files are reproduced.
"""

from typing import NamedTuple

import numpy as np

from ...native.rotations import between, cross, inverse, multiply, rotate, to_matrix
from ..body import quaternions
from ..body.joints import PARENTS, Array, direction, length

_AXES = {"L": (1, 0, 0), "R": (-1, 0, 0), "U": (0, 1, 0), "D": (0, -1, 0), "F": (0, 0, 1)}
_HEADING_SMOOTHING = 20  # frames


class DataSet(NamedTuple):
    parents: tuple[int, ...]
    bones: str  # which way the bone to each joint but the root points at rest: left, right, up, down or forward
    collars: tuple[int, int]  # their rotations are relative to the heading, and not to their parent
    across: tuple[int, int, int, int]  # the heading is normal to first - second + third - fourth
    feet: list[int]
    contact: float  # the squared move a frame below which a foot is down


HUMANML3D = DataSet(PARENTS, "LRUDDUDDUFFULRFDDDDDD", (13, 14), (1, 2, 17, 16), [7, 10, 8, 11], 0.002)
_KIT_PARENTS = (-1, 0, 1, 2, 3, 3, 5, 6, 3, 8, 9, 0, 11, 12, 13, 14, 0, 16, 17, 18, 19)
KIT = DataSet(_KIT_PARENTS, "UUUULDDRDDLDDFFRDDFF", (5, 8), (16, 11, 5, 8), [19, 20, 14, 15], 0.05)


def encode(points: Array, data_set: DataSet = HUMANML3D) -> Array:
    """A row for each frame. The last, whose velocities no frame follows to tell, keeps those before it.

    The features do not hold where the root starts. The first heading is +Z, whichever way the body faces.
    """
    from scipy.ndimage import gaussian_filter1d  # slow to import, and reading never needs it

    first, second, third, fourth = (points[:, joint] for joint in data_set.across)
    forward = cross((0, 1, 0), direction(first - second + third - fourth))
    forward = gaussian_filter1d(forward, _HEADING_SMOOTHING, axis=0, mode="nearest")
    yaw = np.unwrap([0, *-np.arctan2(forward[1:, 0], forward[1:, 2])])
    to_heading = quaternions.from_euler("y", yaw[:, None])

    parents = list(data_set.parents[1:])
    bones = between([_AXES[axis] for axis in data_set.bones], points[:, 1:] - points[:, parents])
    parents = [0 if joint in data_set.collars else parent for joint, parent in enumerate(parents, start=1)]
    local = multiply(inverse(np.concatenate([to_heading[:, None], bones], axis=1)[:, parents]), bones)

    moves = np.diff(points, axis=0)
    changes = [
        np.diff(yaw) / 2,
        rotate(to_heading[1:], moves[:, 0])[:, [0, 2]],
        rotate(to_heading[:-1, None], moves),
        length(moves[:, data_set.feet]) ** 2 < data_set.contact,
    ]
    turn, step, velocities, contacts = (np.concatenate([values, values[-1:]]) for values in changes)
    about_root = rotate(to_heading[:, None], points[:, 1:] - points[:, :1] * (1, 0, 1))
    two_columns = to_matrix(local).swapaxes(-1, -2)[..., :2, :]
    parts = turn, step, points[:, 0, 1], about_root, two_columns, velocities, contacts
    return np.hstack([part.reshape(len(points), -1) for part in parts])
