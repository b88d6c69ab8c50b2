"""A run's learning curves, as a picture."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...native.util.files import replacing

TITLES = {"return": "Return", "length": "Steps in an episode", "survival": "Share of episodes without a failure"}
WIDTH, HEIGHT = 420, 300  # pixels in a panel
LEFT, RIGHT, TOP, BOTTOM = 56, 400, 32, 252  # its plot's edges
INK, GRID, LINE = (40, 44, 52), (225, 228, 234), (38, 110, 200)


def draw_curves(rows: Sequence[Mapping[str, float]], path: Path) -> None:
    picture = Image.new("RGB", (WIDTH * len(TITLES), HEIGHT))
    millions = np.array([row["samples"] for row in rows]) / 1e6
    label = f"Million samples, in {rows[-1]['seconds'] / 60:.1f} minutes"
    for index, (name, title) in enumerate(TITLES.items()):
        picture.paste(_panel(millions, np.array([row[name] for row in rows]), title, label), (index * WIDTH, 0))
    with replacing(path) as draft:
        picture.save(draft, compress_level=1)


def _panel(x: np.ndarray, y: np.ndarray, title: str, label: str) -> Image.Image:
    panel = Image.new("RGB", (WIDTH, HEIGHT), "white")
    pen, font, known = ImageDraw.Draw(panel), ImageFont.load_default(13), np.isfinite(y)
    (x_ticks, columns), (y_ticks, lines) = _axis(x, LEFT, RIGHT), _axis(y[known], BOTTOM, TOP)
    for tick, column in zip(x_ticks, columns, strict=True):
        pen.line([column, TOP, column, BOTTOM], GRID)
        pen.text((column, BOTTOM + 6), f"{tick:g}", INK, font, "ma")
    for tick, line in zip(y_ticks, lines, strict=True):
        pen.line([LEFT, line, RIGHT, line], GRID)
        pen.text((LEFT - 6, line), f"{tick:g}", INK, font, "rm")
    points = np.column_stack([np.interp(x[known], x_ticks, columns), np.interp(y[known], y_ticks, lines)])
    pen.line(points.ravel().tolist(), LINE, 2)
    pen.text((LEFT, TOP - 10), title, INK, font, "ls")
    pen.text(((LEFT + RIGHT) / 2, HEIGHT - 8), label, INK, font, "ms")
    return panel


def _axis(values: np.ndarray, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
    """Round numbers that span zero and the values, and the pixel of each."""
    low, high = values.min(initial=0), values.max(initial=0)
    high += low == high
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if 5 * power * factor >= high - low or factor == 10)
    ticks = step * np.arange(math.floor(low / step), math.ceil(high / step) + 1)
    return ticks, np.linspace(first, last, len(ticks))
