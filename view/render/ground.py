"""The backdrop: a tiled floor that fades into the sky."""

import numpy as np
from PIL import Image

from .camera import Camera

# The backdrop is one number a pixel, from the sky's 0 to 255, and coloured last.
SKY, SLATE = (244, 247, 251), (38, 52, 78)
_RAMP = np.linspace(SKY, SLATE, 256).round().astype(np.uint8).tobytes()
_FLOOR, _CHECK, _LINE = 27.0, 3.5, 30.0


def draw_floor(camera: Camera, floor: float) -> np.ndarray:
    picture = Image.fromarray(_tiles(camera, floor))
    picture.putpalette(_RAMP)
    return np.array(picture.convert("RGB"))


def tile_side(camera: Camera) -> float:
    """0.5 m for anything about a person's size."""
    return 0.5 * 2.0 ** round(np.log2(camera.distance / 4) / 2)


def _tiles(camera: Camera, floor: float) -> np.ndarray:
    u, v = camera.rays()
    depths = camera.floor_depths(v, floor)
    clearness = np.exp(-((np.minimum(depths / camera.distance, 30) / 2.6) ** 2))
    first = int(np.argmax(clearness > 0.02))
    depths, v = depths[first:, None], v[first:, None]
    side = tile_side(camera)

    waves = []
    for eye, (right, down, ahead) in zip(camera.eye[:2].tolist(), camera.axes.T[:2].tolist(), strict=True):
        # In pairs of tiles along one of the world's axes: each row's middle, and its change for a unit of u.
        middle, slope = (eye % (2 * side) + depths * (v * down + ahead)) / (2 * side), depths * right / (2 * side)
        per_pixel = np.hypot(slope / camera.focal, np.gradient(middle, axis=0) if len(middle) > 1 else 0)
        per_pixel += 0.12 * depths**2 / (camera.focal * camera.distance * side)
        wave = slope * u
        wave += middle + 0.25
        wave -= np.rint(wave)
        np.abs(wave, out=wave)
        wave -= 0.25
        wave *= 1 / per_pixel  # pixels to the nearest edge, with a sign that alternates by tile
        waves.append(wave.clip(-1, 1, out=wave))
    checks = np.multiply(*waves, out=waves[0])
    shade = np.abs(checks, out=waves[1])
    shade *= -_LINE
    checks *= _CHECK
    shade += checks
    shade += _FLOOR + _LINE
    shade *= clearness[first:, None]
    tiles = np.zeros((camera.height, camera.width), np.uint8)
    tiles[first:] = shade
    return tiles
