"""One square of ground of each kind. Its rim is at height 0, and it has a flat platform in its middle.

Only the four operations and square roots are used, which round alike on every machine.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...native.model.parts import Geom, HeightField

# Lengths are in metres, at a scale of 1.
SIDE, PLATFORM = 8.0, 2.0
THICKNESS = 0.5  # of the solid under the deepest place
SEAM = 1e-6  # by which each shape passes its edges, so that rounding leaves no crack for a height scan
STEPS, TREADS = 8, (0.28, 0.34)
SLOPE_STEPS, SLOPE_RUN = 6.25, 2.5  # a slope rises by so many steps, over this length
BUMP_CELLS, SLOPE_CELLS = 24, 16  # along a side. A height field costs by the cells under the rig
COLOURS = (0.72, 0.74, 0.77, 1.0), (0.62, 0.65, 0.7, 1.0)  # stairs alternate, so that they show from above


class Tile(NamedTuple):
    x: float
    y: float
    scale: float
    step: float  # its difficulty: the height of a riser, or of a bump
    bottom: float  # the z down to which everything is solid
    draw: Callable[[int], np.ndarray]  # so many uniform random numbers

    @property
    def half(self) -> float:
        return self.scale * SIDE / 2

    @property
    def half_platform(self) -> float:
        return self.scale * PLATFORM / 2


Rectangle = Sequence[tuple[float, float]]  # its ends along x, and along y
Built = tuple[list[Geom], float]  # the shapes, and the platform's height


def block(rectangle: Rectangle, bottom: float, top: float, tier: int = 0) -> Geom:
    spans = [*((low - SEAM, high + SEAM) for low, high in rectangle), (bottom, top)]
    size, middle = tuple((b - a) / 2 for a, b in spans), tuple((a + b) / 2 for a, b in spans)
    return Geom("", "box", size, middle, rgba=COLOURS[tier % 2])


def frame(outer: Rectangle, inner: Rectangle, bottom: float, top: float, tier: int = 0) -> list[Geom]:
    """Four boxes that fill one rectangle but for another. More overlap would double the contacts."""
    (west, east), (south, north) = outer
    (left, right), (near, far) = inner
    sides = [((west, left), outer[1]), ((right, east), outer[1]), (inner[0], (south, near)), (inner[0], (far, north))]
    return [block(side, bottom, top, tier) for side in sides]


def flat(tile: Tile) -> Built:
    return [block(_square(tile, tile.half), tile.bottom, 0.0)], 0.0


def rough(tile: Tile) -> Built:
    """A height field whose points are drawn evenly from half a step below the rim to half a step above it."""
    heights = tile.draw((BUMP_CELLS + 1) ** 2).reshape(BUMP_CELLS + 1, -1)
    rings = np.abs(np.indices(heights.shape) - BUMP_CELLS // 2).max(axis=0)
    heights[(rings == BUMP_CELLS // 2) | (rings <= math.ceil(BUMP_CELLS / 2 * PLATFORM / SIDE))] = 0.5
    return [_height_field(tile, heights, -tile.step / 2, tile.step)], 0.0


def stairs_down(tile: Tile) -> Built:
    """A stepped pyramid."""
    tiers = [
        block(_square(tile, half), tile.bottom, tier * tile.step, tier) for tier, half in enumerate(_stair_edges(tile))
    ]
    return tiers, STEPS * tile.step


def stairs_up(tile: Tile) -> Built:
    """A stepped pit."""
    squares, depth = [_square(tile, half) for half in _stair_edges(tile)], STEPS * tile.step
    tiers = [frame(squares[tier], squares[tier + 1], tile.bottom, -tier * tile.step, tier) for tier in range(STEPS)]
    return [box for tier in tiers for box in tier] + [block(squares[-1], tile.bottom, -depth)], -depth


def slope_down(tile: Tile) -> Built:
    """A cone with its tip cut off."""
    top = SLOPE_STEPS * tile.step
    return [_height_field(tile, _cone(), 0.0, top)], top


def slope_up(tile: Tile) -> Built:
    """A funnel."""
    depth = SLOPE_STEPS * tile.step
    return [_height_field(tile, 1 - _cone(), -depth, depth)], -depth


def _cone() -> np.ndarray:
    """1 within the circle about the platform, and 0 from `SLOPE_RUN` beyond it."""
    x, y = (np.indices((SLOPE_CELLS + 1, SLOPE_CELLS + 1)) / SLOPE_CELLS - 0.5) * SIDE
    return (1 - (np.sqrt(x * x + y * y) - math.sqrt(PLATFORM * PLATFORM / 2)) / SLOPE_RUN).clip(0, 1)


def _height_field(tile: Tile, shares: np.ndarray, low: float, span: float) -> Geom:
    field = HeightField(len(shares), len(shares), shares.astype("<f4").tobytes())
    size = tile.half + SEAM, tile.half + SEAM, span, low - tile.bottom
    return Geom("", "hfield", size, (tile.x, tile.y, low), rgba=COLOURS[0], field=field)


def _square(tile: Tile, half: float) -> Rectangle:
    return [(middle - half, middle + half) for middle in (tile.x, tile.y)]


def _stair_edges(tile: Tile) -> list[float]:
    """Half sides, from the tile's own in to the platform's."""
    tread = tile.scale * (TREADS[0] + (TREADS[1] - TREADS[0]) * float(tile.draw(1)[0]))
    return [tile.half, *(tile.half_platform + tread * step for step in reversed(range(STEPS)))]


BUILDERS = {own.__name__: own for own in (flat, rough, slope_up, slope_down, stairs_up, stairs_down)}
