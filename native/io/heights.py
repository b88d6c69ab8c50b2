"""MuJoCo's compiler stretches every height field to span 0 to 1. This gives the same surface in that form."""

from dataclasses import replace

import numpy as np

from ..model.parts import Geom
from ..rotations import rotate


def spanning(geom: Geom) -> Geom:
    assert geom.field
    heights, (x, y, top, base) = geom.field.heights, geom.size
    low, high = float(heights.min()), float(heights.max())
    if not np.isfinite(low + high):
        raise ValueError(f"The geom {geom.name!r} has heights that are not finite.")
    if low == 0 and high in (0, 1):
        return geom
    span = high - low or 1.0
    return replace(
        geom,
        size=(x, y, top * span, base + top * max(low, 0)),
        pos=tuple((geom.pos + rotate(geom.quat, (0, 0, top * low))).tolist()),
        field=replace(geom.field, data=((heights.astype(float) - low) / span).astype("<f4").tobytes()),
    )
