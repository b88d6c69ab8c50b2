"""Arrays of joint positions. They say nothing of themselves, so the number of joints decides what they are."""

from typing import NamedTuple

from ...body.joints import INDEX, SIDES, Array
from ...body.proportions import has_human_proportions
from ..clip import Clip, Options


class Layout(NamedTuple):
    source: str
    fps: float
    joints: dict[str, int]


def _sides(names: str, left: list[int], right: list[int]) -> dict[str, int]:
    columns = zip(SIDES, (left, right), strict=True)
    return {f"{side}_{name}": at for side, indices in columns for name, at in zip(names.split(), indices, strict=True)}


_KIT = {"pelvis": 0, "spine1": 1, "spine3": 2, "neck": 3, "head": 4}
_KIT |= _sides("shoulder elbow wrist hip knee ankle foot", [8, 9, 10, 16, 17, 18, 20], [5, 6, 7, 11, 12, 13, 15])
_KIMODO = {"pelvis": 0, "spine1": 1, "spine2": 2, "spine3": 3, "neck": 4, "head": 6}
_KIMODO |= _sides("collar shoulder elbow wrist", [10, 11, 12, 13], [16, 17, 18, 19])
_KIMODO |= _sides("hip knee ankle foot", [22, 23, 24, 25], [26, 27, 28, 29])

LAYOUTS = {
    21: Layout("KIT-ML", 12.5, _KIT),
    22: Layout("HumanML3D", 20.0, INDEX),
    24: Layout("SMPL", 20.0, INDEX),
    30: Layout("Kimodo", 30.0, _KIMODO),
    45: Layout("SMPL", 30.0, INDEX),  # with the face and finger points that the smplx package adds
    52: Layout("SMPL-H", 20.0, INDEX),
    55: Layout("SMPL-X", 30.0, INDEX),
    127: Layout("SMPL-X", 30.0, INDEX),
}


def read(array: Array, options: Options) -> Clip | None:
    if array.ndim == 2 and array.shape[1] in (66, 72, 156) and len(array):  # flattened, unless they are rotations
        array = array.reshape(len(array), -1, 3)
        if array.shape[1] != 22 and not has_human_proportions(array[:, :22]):
            return None
    if array.ndim != 3 or array.shape[2] != 3:
        return None
    if layout := LAYOUTS.get(array.shape[1]):
        note = f"Read as the positions of {array.shape[1]} joints, in {layout.source}'s order."
        source = f"assumed, as is usual for arrays of {array.shape[1]} joints"
        return Clip(array, layout.fps, source, layout.joints, notes=(note,))
    return None if options.get("joints") is None else Clip(array, 30.0, "assumed: an array does not store it")
