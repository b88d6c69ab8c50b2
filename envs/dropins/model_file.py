"""Finding a model file as Gymnasium does, and reading from it what a `Rig` does not keep."""

import os
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from ...native import Rig

ASSETS = Path(gymnasium.__file__).parent / "envs/mujoco/assets"  # importing that package needs all of MuJoCo


def is_gymnasiums(name: Any) -> bool:
    """A file's name alone means Gymnasium's file of that name, if there is one."""
    return isinstance(name, str) and name.endswith(".xml") and any(name == own.name for own in ASSETS.iterdir())


def model_path(name: str | os.PathLike[str]) -> Path:
    path = ASSETS / name if is_gymnasiums(name) else Path(name).expanduser()
    if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
        raise ValueError(
            f"xml_file is {str(name)[:200]!r}, which is neither a file nor the name of one of Gymnasium's."
        )
    return path


class ModelFile:
    """`tendons` has each one's joints with their coefficients; none for a spatial one."""

    def __init__(self, name: str | os.PathLike[str]) -> None:
        from ...native.io.spec import mjcf
        from ...native.io.spec.document import Sources

        path = model_path(name)
        self.rig, sources = Rig.load(path), Sources(path)
        mjcf.prepare(root := sources.read(path), sources)
        self.has_static_bodies = len(root.findall("worldbody//body")) > len(self.rig.bodies)
        self.tendons = [
            [(own.attrib["joint"], float(own.attrib["coef"])) for own in tendon.iter("joint")]
            for tendon in root.iterfind("tendon/*")
        ]

    def along_tendons(self, values: np.ndarray, slices: dict[str, slice]) -> np.ndarray:
        """(worlds, tendons): their lengths from `qpos`, or their speeds from `qvel`."""
        sums = np.empty((len(self.tendons), len(values)))
        for row, joints in zip(sums, self.tendons, strict=True):
            row[:] = sum(share * values[:, slices[name].start] for name, share in joints) if joints else np.nan
        return sums.T
