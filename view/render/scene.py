"""One picture, layer by layer: the floor, the terrain, shadows, solid figures, and what can be seen through."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageFilter

from ...native.extension import rasteriser
from ..figure import Figure
from ..instances import Instances, instances_of
from .camera import Camera
from .ground import SKY, SLATE, draw_floor, tile_side
from .shadows import ShadowMap, figure_shadow, terrain_shadow

HAZE = 3.2  # in the camera's distances. At twice that depth, the terrain has faded out
FARTHEST = 1000  # at which a figure is drawn, in the same unit
VEIL = 0.2  # in the figure's sizes. Through terrain that is further in front of it than this, a figure shows faintly
_SHADOW = [round(0.3 * cover) for cover in range(256)]  # its opacity


class Scene:
    def __init__(self, camera: Camera, floor: float, light: np.ndarray) -> None:
        self._camera, self._light, samples = camera, light, rasteriser().SAMPLES
        self.picture = draw_floor(camera, floor)
        depths = camera.floor_depths(camera.rays(samples)[1], floor)
        nearness = (1 / depths)[:, None].repeat(samples * camera.width, axis=1)
        exposure = np.full((camera.height, camera.width), 255, np.uint8)
        self._canvas = rasteriser().Canvas(
            self.picture, nearness, exposure, camera.focal, camera.near, camera.axes.T, camera.axes @ light
        )
        self._glass: list[Figure] = []  # the terrain that can be seen through

    def draw_ground(self, figures: Sequence[Figure]) -> None:
        """The first figure's terrain, and all shadows."""
        camera, maps = self._camera, []
        if figures and (terrain := figures[0].terrain):
            haze = HAZE * camera.distance
            seen = terrain.select(camera.sees(terrain, 2 * haze))
            if seen.opacities is not None:
                depths = (camera.local(seen.centres)[:, 2] - seen.bounding_radii).clip(0)
                faded = replace(seen, opacities=seen.opacities * np.exp(-((depths / haze) ** 2)))
                self._glass = [faded.select(seen.opacities < 1)]
            shapes = instances_of([seen], camera.pixel)
            solid = self._placed(shapes.select(shapes.opaque))
            self._canvas.draw_terrain(*solid, camera.eye, SKY, tile_side(camera), haze)
            maps.append(terrain_shadow(terrain, camera, self._light))
        maps += [figure_shadow(figure, camera, self._light) for figure in figures if not figure.ghost]
        self._darken(maps)

    def draw_figures(self, figures: Sequence[Figure]) -> None:
        """Solid shapes hide what is behind them. The nearest surface of the others is laid over them, like glass."""
        camera = self._camera
        seen = [figure.select(camera.sees(figure, FARTHEST * camera.distance)) for figure in figures]
        shapes = instances_of(seen + self._glass, camera.pixel)
        veil = VEIL * max(figures[0].size) if figures and figures[0].terrain else math.inf
        for chosen, own_veil in ((shapes.opaque, veil), (~shapes.opaque, math.inf)):
            if chosen.any():
                self._canvas.draw_figures(*self._placed(shapes.select(chosen)), own_veil)

    def _placed(self, shapes: Instances) -> tuple[list, np.ndarray, np.ndarray]:
        return shapes.meshes, shapes.transforms(self._camera.eye, self._camera.axes), shapes.colours

    def _darken(self, maps: list[ShadowMap]) -> None:
        mask = np.zeros(self.picture.shape[:2], np.uint8)
        for own in maps:
            self._canvas.add_shadows(mask, *own)
        shadows, blur = Image.fromarray(mask), self._camera.height / 220
        if not (box := shadows.getbbox()):
            return
        margin = math.ceil(blur) + 1
        left, top, right, bottom = (box + margin * np.array([-1, -1, 1, 1])).clip(0, 2 * shadows.size).tolist()
        soft = shadows.crop((left, top, right, bottom)).filter(ImageFilter.BoxBlur(blur)).point(_SHADOW)
        window = Image.fromarray(self.picture[top:bottom, left:right])
        window.paste(SLATE, mask=soft)
        self.picture[top:bottom, left:right] = window
