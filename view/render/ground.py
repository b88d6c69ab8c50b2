"""The backdrop: a tiled floor that fades into the sky, with the figures' shadows on it."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ..figure import Figure
from .camera import Camera
from .shapes import CORNERS, FACES, SAMPLES, window

# The backdrop is one number a pixel, from the sky's 0 to 255, and coloured last.
SKY, SLATE = (244, 247, 251), (38, 52, 78)
_RAMP = np.linspace(SKY, SLATE, 256).round().astype(np.uint8).tobytes()
_FLOOR, _CHECK, _LINE, _SHADOW = 27.0, 3.5, 30.0, 78
_HALF_CIRCLE = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 9))


def draw_ground(camera: Camera, figures: Sequence[Figure], floor: float, light: np.ndarray) -> Image.Image:
    picture = Image.fromarray(_tiles(camera, floor))
    outlines = [outline for figure in figures if not figure.ghost for outline in _outlines(figure, light)]
    if outlines:
        _cast_shadows(picture, camera, outlines, floor, light)
    picture.putpalette(_RAMP)
    return picture.convert("RGB")


def _tiles(camera: Camera, floor: float) -> np.ndarray:
    u, v = camera.rays()
    depths = camera.floor_depths(v, floor)
    clearness = np.exp(-((np.minimum(depths / camera.distance, 30) / 2.6) ** 2))
    first = int(np.argmax(clearness > 0.02))
    depths, v = depths[first:, None], v[first:, None]
    side = 0.5 * 2.0 ** round(np.log2(camera.distance / 4) / 2)  # 0.5 m for anything about a person's size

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


def _outlines(figure: Figure, light: np.ndarray) -> list[np.ndarray]:
    """Stacks of polygons in space that block the light just as the figure's shapes do."""
    rounded = figure.radii > 0
    across = np.cross(light, (0, 0, 1))
    across /= np.linalg.norm(across)
    plane = across + 1j * np.cross(light, across)  # the plane that faces the light, as the complex numbers
    axes = figure.rotations[rounded, :, 2]
    arcs = (np.exp(1j * np.angle(axes @ plane))[:, None] * _HALF_CIRCLE)[..., None]
    ends = (arcs * plane.conj()).real * figure.radii[rounded, None, None]
    ends += (axes * figure.half_sides[rounded, 2:])[:, None]
    capsules = figure.centres[rounded, None] + np.concatenate([ends, -ends], axis=1)
    corners = (figure.half_sides[~rounded, None] * CORNERS) @ figure.rotations[~rounded].mT
    boxes = (figure.centres[~rounded, None] + corners)[:, FACES].reshape(-1, 4, 3)
    return [stack for stack in (capsules, boxes) if len(stack)]


def _cast_shadows(
    picture: Image.Image, camera: Camera, outlines: list[np.ndarray], floor: float, light: np.ndarray
) -> None:
    blur = camera.height / 220
    polygons = []
    for stack in outlines:
        stack = stack[stack[..., 2].max(axis=1) > floor]
        on_floor = stack - light * (stack[..., 2:] - floor) / light[2]
        polygons.append(camera.project(on_floor[(camera.local(on_floor)[..., 2] > camera.near).all(axis=1)]))
    points = np.concatenate([stack.reshape(-1, 2) for stack in polygons])
    if not len(points):
        return
    left, top, right, bottom = window(points.min(axis=0) - 3 * blur, points.max(axis=0) + 3 * blur, picture.size)
    if left == right or top == bottom:
        return
    mask = Image.new("L", (SAMPLES * (right - left), SAMPLES * (bottom - top)))
    draw = ImageDraw.Draw(mask)
    for stack in polygons:
        for polygon in (SAMPLES * (stack - (left, top))).clip(-1e5, 1e5):
            draw.polygon(polygon.ravel().tolist(), fill=_SHADOW)
    picture.paste(255, (left, top), mask.reduce(SAMPLES).filter(ImageFilter.BoxBlur(blur)))
