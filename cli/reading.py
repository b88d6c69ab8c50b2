"""The options of every command that reads motions."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .flags import sharing


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


Fps = Annotated[float | None, _option("--fps", "RATE", "The file's true frame rate, if it says none or a wrong one.")]
Up = Annotated[str | None, _option("--up", "AXIS", "The file's up axis: x, y, z, -x, -y or -z.")]
Unit = Annotated[str | None, _option("--unit", "UNIT", "The file's unit: m, cm, mm, in, ft, cmu, or its length in m.")]
Floor = Annotated[float | None, _option("--floor", "METRES", "The floor's height.")]
Mean = Annotated[Path | None, _option("--mean", "FILE", "The mean that normalised features were made with (.npy).")]
Std = Annotated[Path | None, _option("--std", "FILE", "Their standard deviation (.npy).")]
Joints = Annotated[
    str | None,
    _option("--joints", "NAMES", "Which joint is which: left_knee=Bone7,head=Bone21, or a JSON file of that."),
]
Asf = Annotated[Path | None, _option("--asf", "FILE", "An AMC file's skeleton, if it is not beside it.")]
BodyModel = Annotated[Path | None, _option("--body-model", "FILE", "Your SMPL model file, for its proportions.")]
Clip = Annotated[str | None, _option("--clip", "NAME", "The name or index of one clip in a file of several.")]


def reading_options(
    fps: Fps = None,
    up: Up = None,
    unit: Unit = None,
    floor: Floor = None,
    mean: Mean = None,
    std: Std = None,
    joints: Joints = None,
    asf: Asf = None,
    body_model: BodyModel = None,
) -> dict[str, Any]:
    """The keyword arguments of `load`, `load_all` and `load_each` for the options that were given."""
    options = {"fps": fps, "up": up, "unit": unit, "floor": floor, "mean": mean, "std": std, "asf": asf}
    options |= {"body_model": body_model, "joints": _parse_joints(joints) if joints else None}
    return {name: value for name, value in options.items() if value is not None}


reads = sharing("options", reading_options)


def _parse_joints(text: str) -> Path | dict[str, Any] | list[Any]:
    if text.lower().endswith(".json"):
        return Path(text)
    items = [item.strip() for item in text.split(",") if item.strip()]
    if not any("=" in item for item in items):
        return items
    return {ours.strip(): theirs.strip() for ours, _, theirs in (item.partition("=") for item in items)}
