"""The options of every command that reads motions. Pass them to `reading_options`, and its result to `load`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer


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
    fps: float | None = None,
    up: str | None = None,
    unit: str | None = None,
    floor: float | None = None,
    mean: Path | None = None,
    std: Path | None = None,
    joints: str | None = None,
    asf: Path | None = None,
    body_model: Path | None = None,
) -> dict[str, Any]:
    """The keyword arguments of `load`, `load_all` and `load_each` for the options that were given."""
    options = {"fps": fps, "up": up, "unit": unit, "floor": floor, "mean": mean, "std": std, "asf": asf}
    options |= {"body_model": body_model, "joints": _parse_joints(joints) if joints else None}
    return {name: value for name, value in options.items() if value is not None}


def _parse_joints(text: str) -> dict[str, Any] | list[Any]:
    if text.lower().endswith(".json"):
        try:
            joints = json.loads(Path(text).read_bytes())
        except ValueError as error:
            raise ValueError(f"{text} is not JSON: {error}.") from error
        if not isinstance(joints, dict | list):
            raise ValueError(f'{text} must hold an object, such as {{"left_knee": "Bone7"}}, or a list of 22 names.')
        return joints
    items = [item.strip() for item in text.split(",") if item.strip()]
    if not any("=" in item for item in items):
        return items
    return {ours.strip(): theirs.strip() for ours, _, theirs in (item.partition("=") for item in items)}
