"""A body in one pose, as coloured shapes: what the renderer and the live page draw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ..native import Rig
from ..native.model.parts import Geom
from ..native.rotations import to_matrix

Colour = tuple[float, float, float]

PALETTE: tuple[Colour, ...] = (
    (0.25, 0.52, 0.86), (0.95, 0.56, 0.20), (0.24, 0.68, 0.50), (0.84, 0.36, 0.44), (0.58, 0.46, 0.82),
)  # fmt: skip
GHOST_OPACITY = 0.38


@dataclass(frozen=True, eq=False)
class Figure:
    """Spheres, capsules and boxes in the world's frame.

    A shape with a radius is a capsule along its own z, whose half length is its last half side: zero for a sphere.
    A shape without a radius is a box.
    """

    centres: np.ndarray  # (shapes, 3)
    rotations: np.ndarray  # (shapes, 3, 3): the columns are the shape's axes
    half_sides: np.ndarray  # (shapes, 3)
    radii: np.ndarray  # (shapes,)
    colours: np.ndarray  # (shapes, 3), from 0 to 1
    ghost: bool = False
    size: tuple[float, float] = (1.0, 1.8)
    """Width and height at rest. The camera goes by these and not by the pose, so that it does not zoom in and out."""

    @property
    def centre(self) -> np.ndarray:
        """The shapes' centres weighted by their bulk, so that a swinging hand or tail hardly moves it."""
        bulk = (self.half_sides + self.radii[:, None]).prod(axis=1)
        return bulk @ self.centres / (bulk.sum() or 1)

    @property
    def reach(self) -> np.ndarray:
        """(shapes, 3): how far each shape extends from its centre along the world's axes."""
        return np.einsum("sij,sj->si", abs(self.rotations), self.half_sides) + self.radii[:, None]

    def moved(self, offset: ArrayLike) -> "Figure":
        return replace(self, centres=self.centres + np.asarray(offset))


def drawable(figures: Figure | Sequence[Figure]) -> list[Figure]:
    """The figures without any shape whose pose is NaN or infinite, as a diverged world's may be."""
    kept = []
    for figure in [figures] if isinstance(figures, Figure) else figures:
        finite = np.isfinite(figure.centres).all(axis=1) & np.isfinite(figure.rotations).all(axis=(1, 2))
        arrays = (figure.centres, figure.rotations, figure.half_sides, figure.radii, figure.colours)
        if finite.any():
            kept.append(Figure(*(array[finite] for array in arrays), ghost=figure.ghost, size=figure.size))
    return kept


def rig_figure(
    rig: Rig, positions: ArrayLike, rotations: ArrayLike, *, ghost: bool = False, colour: Colour | None = None
) -> Figure:
    """A rig as one world's `Measurements.positions` and `.rotations` place it, in its own colours or in one."""
    positions, rotations, count = np.asarray(positions, float), np.asarray(rotations, float), len(rig.bodies)
    if positions.shape != (count, 3) or rotations.shape != (count, 3, 3):
        raise ValueError(
            f"positions and rotations have shapes {positions.shape} and {rotations.shape}, "
            f"but one world of this rig takes {(count, 3)} and {(count, 3, 3)}."
        )
    local, owners = _local_shapes(rig)
    colours = local.colours if colour is None else np.tile(check_colour(colour), (len(owners), 1))
    return replace(_placed(local, positions[owners], rotations[owners]), colours=colours, ghost=ghost)


def check_colour(colour: ArrayLike) -> np.ndarray:
    values = np.asarray(colour)
    if values.shape != (3,) or values.dtype.kind not in "fiu" or not ((values >= 0) & (values <= 1)).all():
        raise ValueError(f"colour is {colour!r}, but must be red, green and blue, each from 0 to 1.")
    return values.astype(float)


def _placed(local: Figure, positions: np.ndarray, rotations: np.ndarray) -> Figure:
    centres = positions + np.einsum("sij,sj->si", rotations, local.centres)
    return replace(local, centres=centres, rotations=rotations @ local.rotations)


@lru_cache(maxsize=16)
def _local_shapes(rig: Rig) -> tuple[Figure, np.ndarray]:
    """Every geom in its body's frame, and the index of that body."""
    owners = np.array([index for index, body in enumerate(rig.bodies) for _ in body.geoms], int)
    geoms = [geom for body in rig.bodies for geom in body.geoms]
    dimensions = np.reshape([_dimensions(geom) for geom in geoms], (-1, 4))
    local = Figure(
        centres=np.reshape([geom.pos for geom in geoms], (-1, 3)),
        rotations=to_matrix(np.reshape([geom.quat for geom in geoms], (-1, 4))),
        half_sides=dimensions[:, :3],
        radii=dimensions[:, 3],
        colours=np.reshape([geom.rgba[:3] for geom in geoms], (-1, 3)).clip(0, 1),
    )
    if not geoms:
        return local, owners
    positions, rotations = _rest_pose(rig)
    rest = _placed(local, positions[owners], rotations[owners])
    x, y, z = (rest.centres + rest.reach).max(axis=0) - (rest.centres - rest.reach).min(axis=0)
    return replace(local, size=(float(max(x, y)), float(z))), owners


def _dimensions(geom: Geom) -> tuple[float, ...]:
    """Three half sides and a radius."""
    if geom.kind == "box":
        return (*geom.size, 0.0)
    return (0.0, 0.0, geom.size[1] if geom.kind == "capsule" else 0.0, geom.size[0])


def _rest_pose(rig: Rig) -> tuple[np.ndarray, np.ndarray]:
    positions = np.array([body.pos for body in rig.bodies], float)
    rotations = to_matrix([body.quat for body in rig.bodies])
    for index, body in enumerate(rig.bodies):
        if body.parent >= 0:
            positions[index] = positions[body.parent] + rotations[body.parent] @ positions[index]
            rotations[index] = rotations[body.parent] @ rotations[index]
    return positions, rotations
