"""MotionPercept's and action-to-motion tensors: SMPL's 24 rotations, then the root's translation in a 25th slot."""

from ..checks import check_finite
from ..clip import Clip, Options
from ..joints import INDEX, Array
from . import smpl


def read(array: Array, options: Options) -> Clip | None:
    if array.ndim != 3 or array.shape[1:] not in ((25, 3), (25, 6)) or options.get("joints") is not None:
        return None
    check_finite(array)
    rotations = smpl.to_quaternions(array[:, :24])
    skeleton, note = smpl.animate(rotations, array[:, 24, :3], None, options)
    notes = ("Read as MotionPercept's 24 SMPL rotations and a translation.", note)
    return Clip(skeleton, 20.0, "as in MotionPercept", INDEX, unit=1.0, up="y", notes=notes)
