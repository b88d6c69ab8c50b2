"""A pinhole camera that looks at a point. In its frame x is right, y is down and z is ahead."""

import math
from dataclasses import dataclass

import numpy as np

from ..figure import Figure

FIELD_OF_VIEW = math.radians(30)  # from the picture's top to its bottom
MARGIN = 1.36  # the picture's height over the figure's
AIM_HEIGHT = 0.47  # of the figure's


@dataclass(frozen=True, eq=False)
class Camera:
    eye: np.ndarray
    axes: np.ndarray  # rows: right, down and ahead, in the world's frame
    distance: float  # to the point that it looks at
    width: int
    height: int

    @classmethod
    def looking_at(
        cls, target: np.ndarray, distance: float, azimuth: float, elevation: float, width: int, height: int
    ) -> "Camera":
        """The eye is `azimuth` degrees round the target from +X towards +Y, and `elevation` degrees above it."""
        turn, rise = math.radians(azimuth), math.radians(elevation)
        ahead = -np.array([math.cos(turn) * math.cos(rise), math.sin(turn) * math.cos(rise), math.sin(rise)])
        right = np.array([-math.sin(turn), math.cos(turn), 0])
        return cls(target - distance * ahead, np.array([right, np.cross(ahead, right), ahead]), distance, width, height)

    @property
    def focal(self) -> float:
        """In pixels."""
        return self.height / 2 / math.tan(FIELD_OF_VIEW / 2)

    @property
    def near(self) -> float:
        return self.distance / 100

    @property
    def pixel(self) -> float:
        """A pixel's side in metres, at the point that it looks at."""
        return self.distance / self.focal

    def sees(self, figure: Figure, farthest: float) -> np.ndarray:
        """For each shape, whether the ball around it is in view."""
        x, y, z = self.local(figure.centres).T
        radii = figure.bounding_radii
        seen = (z + radii > self.near) & (z - radii < farthest)
        for across, side in ((x, self.width), (y, self.height)):
            slope = side / 2 / self.focal
            seen &= abs(across) - slope * z < radii * math.hypot(1, slope)
        return seen

    def local(self, points: np.ndarray) -> np.ndarray:
        return (points - self.eye) @ self.axes.T

    def project(self, points: np.ndarray) -> np.ndarray:
        """World points as (column, row), from the picture's top left corner."""
        local = self.local(points)
        return local[..., :2] * self.focal / np.maximum(local[..., 2:], self.near) + (self.width / 2, self.height / 2)

    def rays(self, samples: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """`u` by column and `v` by row, with `samples` to a pixel's side: the ray through a sample is (u, v, 1)."""
        u, v = ((np.arange(n * samples) + 0.5) / samples - n / 2 for n in (self.width, self.height))
        return (u / self.focal).astype(np.float32), (v / self.focal).astype(np.float32)

    def floor_depths(self, v: np.ndarray, floor: float) -> np.ndarray:
        """Where each row's rays meet the floor. The camera does not roll, so a row has one depth."""
        descent = -(v * self.axes[1, 2] + self.axes[2, 2])
        return (max(self.eye[2] - floor, self.near) / np.maximum(descent, 1e-6)).astype(np.float32)


def aim(figure: Figure, floor: float) -> np.ndarray:
    """The point to look at. It stays level through a step or a crouch, and rises with a leap or a hill."""
    x, y, z = figure.centre
    if figure.terrain:  # the floor may be far below, so this alone has to frame the figure
        heights, reach = figure.centres[:, 2], figure.reach[:, 2]
        z = ((heights - reach).min() + (heights + reach).max()) / 2 - 0.05 * figure.size[1]
    else:
        z -= 0.15 * max(figure.size)
    return np.array([x, y, max(floor + AIM_HEIGHT * figure.size[1], z)])


def fitting_distance(size: tuple[float, float], aspect: float) -> float:
    """From how far a figure of this size fills a picture that is `aspect` times as wide as it is high."""
    width, height = size
    return MARGIN * max(height, 0.9 * width, width / aspect) / 2 / math.tan(FIELD_OF_VIEW / 2)
