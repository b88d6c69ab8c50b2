"""Static shapes and height fields as the tables of `Terrain` in native/src/model/geometry.h."""

from collections.abc import Sequence

import numpy as np

from ..extension import GEOM_KINDS, GEOMETRY, Tables, record_types
from ..model.parts import Geom, HeightField
from .hulls import Hulls
from .shapes import shapes_of

MAX_CELLS, MAX_CELL_ITEMS = 1 << 20, 1 << 22
EXACT_KEYS = 1 << 24  # whole numbers in single precision


def terrain_tables(
    geoms: Sequence[Geom], materials: np.ndarray, hulls: Hulls, candidates: int, rig_size: float
) -> Tables:
    """For a rig with this many ground candidates. The grid's `margin` and `has_plane` are left to the caller."""
    types = record_types("float64")
    obstacles, grid = np.zeros(len(geoms), types["obstacles"]), np.zeros(1, types["grid"])
    fields = [index for index, geom in enumerate(geoms) if geom.field]
    cells = {"cell_starts": np.zeros(1, np.intc), "cell_items": np.zeros(0, np.intc)}
    if geoms:
        obstacles["kind"], obstacles["material"] = [GEOM_KINDS[geom.kind] for geom in geoms], materials
        obstacles["table"][fields] = range(len(fields))
        obstacles["group"] = np.unique(obstacles[["kind", "table", "material"]], return_inverse=True)[1]
        obstacles["table"] += [max(hulls.index(geom), 0) for geom in geoms]
        obstacles["first_feature"] = _first_features(geoms, candidates)
        _place(obstacles, geoms, fields)
        cells = _fill_grid(grid, obstacles, rig_size)
    return {"obstacles": obstacles, "grid": grid, **cells, **_field_tables([geoms[index] for index in fields])}


def _first_features(geoms: Sequence[Geom], candidates: int) -> np.ndarray:
    """Each obstacle has features of its own, for as long as the contacts' keys stay exact. Then they begin again."""
    counts = np.array([GEOMETRY["field_features" if geom.field else "pair_features"] for geom in geoms])
    return (counts.cumsum() - counts) % max(EXACT_KEYS // candidates - counts.max(), 1)


def _place(obstacles: np.ndarray, geoms: Sequence[Geom], fields: list[int]) -> None:
    shapes = shapes_of(geoms)
    axes = np.stack([shapes["side"], np.cross(shapes["axis"], shapes["side"]), shapes["axis"]], axis=1)
    half = np.stack([shapes["half_x"], shapes["half_y"], shapes["half_length"]], axis=1)
    skin = np.where(obstacles["kind"] <= GEOM_KINDS["capsule"], shapes["radius"], 0)
    reach = np.einsum("nij,ni->nj", abs(axes), half) + skin[:, None]
    obstacles["axes"], obstacles["half"], obstacles["radius"] = axes, half, shapes["radius"]
    obstacles["centre"] = shapes["centre"]
    obstacles["low"], obstacles["high"] = shapes["centre"] - reach, shapes["centre"] + reach
    for index in fields:
        obstacles["centre"][index] = geoms[index].pos - half[index, :2] @ axes[index, :2]


def _fill_grid(grid: np.ndarray, obstacles: np.ndarray, rig_size: float) -> Tables:
    """A cell is as wide as the usual obstacle, or as the rig if that is wider, unless the tables would be too large."""
    low, high = obstacles["low"][:, :2], obstacles["high"][:, :2]
    origin, inverse = low.min(axis=0), 1 / max(np.median((high - low).max(axis=1)), rig_size)
    while True:
        first, last = np.floor((low - origin) * inverse), np.floor((high - origin) * inverse)
        if (last.max(axis=0) + 1).prod() <= MAX_CELLS and (last - first + 1).prod(axis=1).sum() <= MAX_CELL_ITEMS:
            break
        inverse /= 2
    first, size, spans = first.astype(int), last.max(axis=0).astype(int) + 1, (last - first + 1).astype(int)
    counts = spans.prod(axis=1)
    owners = np.repeat(np.arange(len(obstacles)), counts)
    rows, columns = np.divmod(np.arange(len(owners)) - (counts.cumsum() - counts)[owners], spans[owners, 0])
    cells = (first[owners, 1] + rows) * size[0] + first[owners, 0] + columns
    obstacles["first_cell"] = first
    grid["origin"], grid["inverse_spacing"], grid["size"] = origin, inverse, size
    grid["lowest"] = obstacles["low"][:, 2].min()
    return {
        "cell_starts": np.r_[0, np.bincount(cells, minlength=size.prod()).cumsum()].astype(np.intc),
        "cell_items": owners[np.lexsort((obstacles["group"][owners], cells))].astype(np.intc),
    }


def _field_tables(geoms: list[Geom]) -> Tables:
    """Geoms with equal heights share them."""
    records, parts = np.zeros(len(geoms), record_types("float64")["height_fields"]), [np.zeros(0, np.float32)]
    starts: dict[HeightField, int] = {}
    end = 0
    for record, geom in zip(records, geoms, strict=True):
        field = geom.field
        assert field
        if field not in starts:
            parts += [field.heights.ravel(), _ceilings(field.heights).ravel()]
            starts[field], end = end, end + parts[-2].size + parts[-1].size
        record["rows"], record["columns"] = field.rows, field.columns
        record["first_height"], record["first_tile"] = starts[field], starts[field] + field.heights.size
        record["spacing"] = 2 * geom.size[0] / (field.columns - 1), 2 * geom.size[1] / (field.rows - 1)
        record["scale"], record["bottom"] = geom.size[2:]
    return {"height_fields": records, "heights": np.concatenate(parts)}


def _ceilings(heights: np.ndarray) -> np.ndarray:
    """For each tile, the greatest height of it and of the three after it."""
    for _ in range(2):
        tiles = np.maximum.reduceat(heights, np.arange(0, len(heights), GEOMETRY["tile"]))
        heights = np.maximum(tiles, np.r_[tiles[1:], tiles[-1:]]).T
    return heights
