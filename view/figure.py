"""A body in one pose, as coloured shapes: what the renderer and the live page draw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

Colour = tuple[float, float, float]

PALETTE: tuple[Colour, ...] = (
    (0.25, 0.52, 0.86), (0.95, 0.56, 0.20), (0.24, 0.68, 0.50), (0.84, 0.36, 0.44), (0.58, 0.46, 0.82),
)  # fmt: skip
GHOST_OPACITY = 0.38


@dataclass(frozen=True, eq=False)
class Figure:
    """Shapes in the world's frame.

    A shape with a radius is a capsule along its own z, whose half length is its last half side: zero for a sphere.
    A shape without a radius is a box or, if it has a surface, that surface stretched to fit the box.
    """

    centres: np.ndarray  # (shapes, 3)
    rotations: np.ndarray  # (shapes, 3, 3): the columns are the shape's axes
    half_sides: np.ndarray  # (shapes, 3)
    radii: np.ndarray  # (shapes,)
    colours: np.ndarray  # (shapes, 3), from 0 to 1
    ghost: bool = False
    size: tuple[float, float] = (1.0, 1.8)
    """Width and height at rest. The camera goes by these and not by the pose, so that it does not zoom in and out."""
    surfaces: np.ndarray | None = None  # (shapes,) objects: a `Surface` or None
    opacities: np.ndarray | None = None  # (shapes,), from 0 to 1
    floor: float = 0.0  # the height of the level floor under it
    terrain: "Figure | None" = None  # the static shapes around it

    @property
    def centre(self) -> np.ndarray:
        """The shapes' centres weighted by their bulk, so that a swinging hand or tail hardly moves it."""
        bulk = (self.half_sides + self.radii[:, None]).prod(axis=1)
        return bulk @ self.centres / (bulk.sum() or 1)

    @property
    def reach(self) -> np.ndarray:
        """(shapes, 3): how far each shape extends from its centre along the world's axes."""
        return np.einsum("sij,sj->si", abs(self.rotations), self.half_sides) + self.radii[:, None]

    @cached_property
    def bounding_radii(self) -> np.ndarray:
        return np.linalg.norm(self.half_sides, axis=1) + self.radii

    def moved(self, offset: ArrayLike) -> "Figure":
        """The floor and the terrain stay where they are."""
        return replace(self, centres=self.centres + np.asarray(offset))

    def select(self, chosen: ArrayLike) -> "Figure":
        """With only the shapes of a mask."""
        indices = np.flatnonzero(chosen)
        names = ("centres", "rotations", "half_sides", "radii", "colours", "surfaces", "opacities")
        return replace(self, **{name: own[indices] for name in names if (own := getattr(self, name)) is not None})


def drawable(figures: Figure | Sequence[Figure]) -> list[Figure]:
    """The figures without any shape whose pose is NaN or infinite, as a diverged world's may be."""
    kept = []
    for figure in [figures] if isinstance(figures, Figure) else figures:
        finite = np.isfinite(figure.centres).all(axis=1) & np.isfinite(figure.rotations).all(axis=(1, 2))
        if finite.any():
            kept.append(figure.select(finite))
    return kept


def check_colour(colour: ArrayLike) -> np.ndarray:
    values = np.asarray(colour)
    if values.shape != (3,) or values.dtype.kind not in "fiu" or not ((values >= 0) & (values <= 1)).all():
        raise ValueError(f"colour is {colour!r}, but must be red, green and blue, each from 0 to 1.")
    return values.astype(float)
