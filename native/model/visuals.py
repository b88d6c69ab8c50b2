"""What a model file draws beyond the rig's own geoms. None of it is compared, written or simulated."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .parts import Geom


class Triangles(NamedTuple):
    vertices: np.ndarray  # (n, 3), in the geom's frame
    faces: np.ndarray  # (m, 3) indices


@dataclass(frozen=True, eq=False)
class Visual:
    """A shape in one of the groups that MuJoCo draws, on a body or on "world".

    A mesh has no `vertices` in its geom. `triangles()` reads its file at each call, and gives None if that is absent or
    unreadable. Visuals of one asset share that function. A mesh that also collides has the name of its hull's geom.
    """

    body: str
    geom: Geom
    triangles: Callable[[], Triangles | None] | None = None
