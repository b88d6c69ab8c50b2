"""Pictures of figures, with no display and no OpenGL."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from ...native.util.arguments import LARGEST, real_number, whole_number
from ..figure import Figure, drawable
from .camera import Camera, aim, fitting_distance
from .ground import SLATE
from .scene import Scene

LARGEST_SIDE = 4096

# glibc hands freed memory back to the system until a large block has once been freed (see M_MMAP_THRESHOLD in
# mallopt(3)). Without this, faulting a frame's temporary arrays in again takes as long as drawing the frame.
np.empty(24 << 20, np.uint8)


@dataclass(frozen=True)
class Renderer:
    """The camera is `azimuth` degrees round its target from +X towards +Y, and `elevation` degrees above it.

    By default it sees a body that faces +X from its front right. `zoom` above 1 brings it closer.
    """

    width: int = 480
    height: int = 360
    azimuth: float = -58.0
    elevation: float = 16.0
    zoom: float = 1.0

    def __post_init__(self) -> None:
        whole_number("width", self.width, 16, LARGEST_SIDE)
        whole_number("height", self.height, 16, LARGEST_SIDE)
        real_number("azimuth", self.azimuth, -LARGEST, LARGEST)
        real_number("elevation", self.elevation, 0, 90)
        real_number("zoom", self.zoom, 0.01, 100)

    @property
    def light(self) -> np.ndarray:
        """The direction to the sun, which is high over the camera's left shoulder."""
        turn, rise = math.radians(self.azimuth - 55), math.radians(56)
        return np.array([math.cos(turn) * math.cos(rise), math.sin(turn) * math.cos(rise), math.sin(rise)])

    def camera(
        self, figures: Sequence[Figure], *, follow: ArrayLike | None = None, floor: float | None = None
    ) -> Camera:
        """The camera that `draw` uses. Its `project` tells where a point of the world is in the picture."""
        floor = floor_of(figures, floor)
        target = aim(figures[0], floor) if figures else np.array([0, 0, floor + 0.85])
        if follow is not None:
            point = np.asarray(follow, float)
            if point.shape not in ((2,), (3,)) or not np.isfinite(point).all():
                raise ValueError(f"follow is {follow!r}, but must be a finite point: (x, y) or (x, y, z).")
            target[: len(point)] = point
        distance = fitting_distance(figures[0].size if figures else Figure.size, self.width / self.height) / self.zoom
        return Camera.looking_at(target, distance, self.azimuth, self.elevation, self.width, self.height)

    def draw(
        self,
        figures: Figure | Sequence[Figure],
        *,
        follow: ArrayLike | None = None,
        floor: float | None = None,
        caption: str | None = None,
    ) -> np.ndarray:
        """A (height, width, 3) uint8 picture that depends on nothing but the arguments.

        The first figure's size sets the camera's distance. The camera looks at that figure, or at the point `follow`;
        given only x and y, it finds the height itself. The terrain, and by default the floor, are that figure's.
        """
        posed = drawable(figures)
        floor = floor_of(posed, floor)
        scene = Scene(self.camera(posed, follow=follow, floor=floor), floor, self.light)
        scene.draw_ground(posed)
        if caption:
            scene.picture[:] = _captioned(scene.picture, caption)
        scene.draw_figures(posed)
        return scene.picture


def floor_of(figures: Sequence[Figure], given: float | None) -> float:
    if given is None:
        return figures[0].floor if figures else 0.0
    return real_number("floor", given, -LARGEST, LARGEST)


def _captioned(pixels: np.ndarray, caption: str) -> Image.Image:
    """In the top left corner, wrapped, and cut after three lines."""
    picture = Image.fromarray(pixels)
    size = max(11, picture.height // 28)
    letters = max(1, round(picture.width / (0.56 * size)) - 2)
    lines = [line for given in caption[:1000].splitlines() for line in textwrap.wrap(given, letters)]
    ImageDraw.Draw(picture).text((0.7 * size, 0.5 * size), "\n".join(lines[:3]), SLATE, _font(size), spacing=2)
    return picture


_font = lru_cache(ImageFont.load_default)
