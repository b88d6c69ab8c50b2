from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

_Meshes = Sequence[tuple[np.ndarray, np.ndarray, np.ndarray, bool]]

SAMPLES: int

def cast_depths(depths: np.ndarray, meshes: _Meshes, transforms: np.ndarray) -> None: ...

class Canvas:
    def __init__(
        self,
        picture: np.ndarray,
        scene: np.ndarray,
        exposure: np.ndarray,
        focal: float,
        near: float,
        world_axes: ArrayLike,
        sun: ArrayLike,
    ) -> None: ...
    def draw_figures(self, meshes: _Meshes, transforms: np.ndarray, colours: np.ndarray, veil: float, /) -> None: ...
    def draw_terrain(
        self,
        meshes: _Meshes,
        transforms: np.ndarray,
        colours: np.ndarray,
        eye: ArrayLike,
        sky: ArrayLike,
        tile: float,
        haze: float,
        /,
    ) -> None: ...
    def add_shadows(self, mask: np.ndarray, depths: np.ndarray, transform: np.ndarray, border: float) -> None: ...
