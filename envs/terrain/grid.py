"""Tiles in a grid, with a row for each level of difficulty and a column for each kind."""

import hashlib
import struct
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...native import Rig
from ...native.model.parts import Geom
from ...native.util.arguments import choice, real_number, whole_number
from . import tiles
from .floor import with_floor

MIXES = {
    "slopes": {"slope_up": 1 / 2, "slope_down": 1 / 2},
    "stairs": {"stairs_up": 1 / 2, "stairs_down": 1 / 2},
    "mixed": {"rough": 1 / 4, "slope_up": 1 / 8, "slope_down": 1 / 8, "stairs_up": 1 / 4, "stairs_down": 1 / 4},
}
TERRAINS = (*tiles.BUILDERS, *MIXES)
MOST_TILES = 32  # along either side


@dataclass(frozen=True, eq=False)
class Terrain:
    """Levels follow one another along x, and columns along y. The first tile's middle is the world's origin."""

    shapes: tuple[Geom, ...] = field(repr=False)
    origins: np.ndarray = field(repr=False)
    """(levels, columns, 3): the middle of each tile's platform, on its surface."""
    kinds: tuple[str, ...]
    """Each column's. "Up" and "down" are the way from the platform."""
    tile: float
    platform: float
    bottom: float
    """The height of the plane that lies under all the shapes."""

    def under(self, rig: Rig) -> Rig:
        """The rig on this ground, in place of its own floor and obstacles. It meets the shapes as it met its floor."""
        return with_floor(rig, self.shapes, self.bottom)

    @cached_property
    def digest(self) -> str:
        """Of the exact shapes and origins."""
        digest = hashlib.sha256(self.origins.astype("<f8").tobytes())
        for shape in self.shapes:
            numbers = (*shape.size, *shape.pos)
            digest.update(struct.pack(f"<{len(numbers)}d", *numbers) + (shape.field.data if shape.field else b""))
        return digest.hexdigest()[:16]


def make_terrain(
    kind: str | Iterable[str] | Mapping[str, float],
    seed: int = 0,
    *,
    step_height: float = 0.10,
    levels: int = 10,
    columns: int = 8,
    scale: float = 1.0,
    border: float = 25.0,
) -> Terrain:
    """`kind` is one of `TERRAINS`, a list of them, or a mapping from them to their shares of the columns.

    The first level is flat, unless it is the only one. The last has risers and bumps of `step_height`. `scale`
    multiplies the tiles' lengths along x and y, and `border` metres of level ground surround them.
    """
    kinds = _columns(_shares(kind), whole_number("columns", columns, 1, MOST_TILES))
    levels, scale = whole_number("levels", levels, 1, MOST_TILES), real_number("scale", scale, 0.01, 100)
    step_height, border = real_number("step_height", step_height, 1e-3, scale), real_number("border", border, 1, 1e4)
    bits = np.random.PCG64(whole_number("seed", seed, 0))  # numpy fixes its stream, but not a Generator's
    side, is_level = scale * tiles.SIDE, set(kinds) == {"flat"}
    bottom = 0.0 if is_level else -tiles.STEPS * step_height - scale * tiles.THICKNESS

    def draw(count: int) -> np.ndarray:
        return (bits.random_raw(count) >> 11) * 2.0**-53

    shapes, origins = [], np.zeros((levels, len(kinds), 3))
    for level, column in np.ndindex(levels, len(kinds)):
        step = step_height * (level / (levels - 1) if levels > 1 else 1)
        tile = tiles.Tile(level * side, column * side, scale, step, bottom, draw)
        own, height = tiles.BUILDERS[kinds[column] if step else "flat"](tile)
        origins[level, column] = tile.x, tile.y, height
        shapes += own
    inner = [(-side / 2, (count - 0.5) * side) for count in origins.shape[:2]]
    shapes += tiles.frame([(low - border, high + border) for low, high in inner], inner, bottom, 0.0)
    origins.flags.writeable = False
    named = () if is_level else tuple(replace(shape, name=f"terrain/{index}") for index, shape in enumerate(shapes))
    return Terrain(named, origins, kinds, side, scale * tiles.PLATFORM, bottom)


def _shares(kind: Any) -> dict[str, float]:
    """By the kind of tile."""
    if not isinstance(kind, str | list | tuple | Mapping):
        raise ValueError(f"terrain is {kind!r}, but must be a word, a list of words or a mapping from words to shares.")
    given = (
        kind.items() if isinstance(kind, Mapping) else [(own, 1) for own in ([kind] if isinstance(kind, str) else kind)]
    )
    shares = dict.fromkeys(tiles.BUILDERS, 0.0)
    for word, share in given:
        word = choice("terrain", word.strip().lower() if isinstance(word, str) else word, TERRAINS)
        for name, part in MIXES.get(word, {word: 1}).items():
            shares[name] += part * real_number(f"The share of {word}", share, 0, 1e9)
    if not any(shares.values()):
        raise ValueError(f"terrain is {kind!r}, but must give a share to one of: {', '.join(TERRAINS)}.")
    return {name: share for name, share in shares.items() if share}


def _columns(shares: dict[str, float], count: int) -> tuple[str, ...]:
    """Each kind has a column. Every further one goes to the kind that is then farthest below its share."""
    if count < len(shares):
        raise ValueError(f"columns is {count}, but the terrain has {len(shares)} kinds of tile, which need one each.")
    counts, total = Counter(dict.fromkeys(shares, 1)), sum(shares.values())
    for _ in range(count - len(shares)):
        counts[max(shares, key=lambda name: count * shares[name] / total - counts[name])] += 1
    return tuple(counts.elements())
