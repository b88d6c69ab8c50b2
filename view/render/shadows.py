"""Shadow maps: the depths of shapes as the sun sees them."""

import math
from typing import NamedTuple

import numpy as np

from ...native.extension import rasteriser
from ..figure import Figure
from ..instances import Instances, instances_of
from .camera import Camera

LARGEST_MAP = 2048  # texels along a side
TERRAIN_TEXEL = 4  # pixels
TERRAIN_REACH = 2.2  # to each side of the terrain's map, in the camera's distances


class ShadowMap(NamedTuple):
    depths: np.ndarray
    transform: np.ndarray  # (3, 4): from the camera's frame to the column, row and depth, all in texels
    border: float  # the texels over which shadows fade out at its sides


def figure_shadow(figure: Figure, camera: Camera, light: np.ndarray) -> ShadowMap:
    """Fitted to the figure, and about as fine as the picture."""
    across, radii = figure.centres @ _sun_axes(light)[:2].T, figure.bounding_radii[:, None]
    low, high = (across - radii).min(axis=0), (across + radii).max(axis=0)
    texel = max(camera.pixel, float((high - low).max()) / LARGEST_MAP)
    return _cast(instances_of([figure], camera.pixel), camera, light, (low, high), texel, bias=1, border=1)


def terrain_shadow(terrain: Figure, camera: Camera, light: np.ndarray) -> ShadowMap:
    """Of what is around and beyond the point that the camera looks at."""
    plane, reach = _sun_axes(light)[:2], TERRAIN_REACH * camera.distance
    middle = plane @ (camera.eye + camera.distance * camera.axes[2] * (1.8, 1.8, 1))
    across, along = abs(terrain.centres @ plane.T - middle).T - terrain.bounding_radii
    shapes = instances_of([terrain.select(np.maximum(across, along) < reach)], camera.pixel)
    texel = max(TERRAIN_TEXEL * camera.pixel, 2 * reach / LARGEST_MAP)
    low = np.floor((middle - reach) / texel) * texel  # whole texels, so that edges do not crawl as the camera moves
    # The terrain also receives these shadows. The bias keeps a slope that the sun is 14 degrees above out of its own.
    return _cast(
        shapes.select(shapes.opaque), camera, light, (low, low + 2 * reach), texel, bias=4, border=0.3 * reach / texel
    )


def _sun_axes(light: np.ndarray) -> np.ndarray:
    """Rows: right, down and ahead."""
    right = np.array([-light[1], light[0], 0]) / math.hypot(light[0], light[1])
    return np.array([right, np.cross(-light, right), -light])


def _cast(
    shapes: Instances,
    camera: Camera,
    light: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
    texel: float,
    bias: float,
    border: float,
) -> ShadowMap:
    axes = _sun_axes(light)
    origin = np.array([*(bounds[0] - 2 * texel), axes[2] @ camera.eye]) @ axes
    columns, rows = (np.ceil((bounds[1] - bounds[0]) / texel) + 4).astype(int)
    depths = np.full((rows, columns), np.inf, np.float32)
    rasteriser().cast_depths(depths, shapes.meshes, shapes.transforms(origin, axes / texel))
    transform = axes / texel @ np.column_stack([camera.axes.T, camera.eye - origin])
    transform[2, 3] -= bias
    return ShadowMap(depths, transform, border)
