"""The options of every command that reads motions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from .flags import option_group


@dataclass(frozen=True)
class Reading:
    clip: str | None
    options: dict[str, Any]  # those keyword arguments of `load` that were given

    @property
    def files(self) -> list[Path]:
        """Those that the options name."""
        return [value for value in self.options.values() if isinstance(value, Path)]


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


def _reading(
    clip: Annotated[
        str | None, _option("--clip", "NAME", "The name or index of one clip in a file of several.")
    ] = None,
    fps: Annotated[
        float | None, _option("--fps", "RATE", "The true frame rate, if the file has none or a wrong one.")
    ] = None,
    up: Annotated[str | None, _option("--up", "AXIS", "The file's up axis: x, y, z, -x, -y or -z.")] = None,
    unit: Annotated[
        str | None, _option("--unit", "UNIT", "The file's unit: m, cm, mm, in, ft, cmu, or its length in m.")
    ] = None,
    floor: Annotated[float | None, _option("--floor", "METRES", "The floor's height.")] = None,
    mean: Annotated[
        Path | None, _option("--mean", "FILE", "The mean that features were normalised with (.npy).")
    ] = None,
    std: Annotated[Path | None, _option("--std", "FILE", "Their standard deviation (.npy).")] = None,
    joints: Annotated[
        str | None,
        _option("--joints", "NAMES", "Which joint is which: left_knee=Bone7,head=Bone21, or a JSON file of that."),
    ] = None,
    asf: Annotated[Path | None, _option("--asf", "FILE", "An AMC file's skeleton, if it is not beside it.")] = None,
    body_model: Annotated[Path | None, _option("--body-model", "FILE", "Your SMPL model, for its proportions.")] = None,
) -> Reading:
    options = {"fps": fps, "up": up, "unit": unit, "floor": floor, "mean": mean, "std": std, "asf": asf}
    options |= {"body_model": body_model, "joints": _parse_joints(joints) if joints else None}
    return Reading(clip, {name: value for name, value in options.items() if value is not None})


reading_options = option_group("reading", _reading)
move_reading_options = option_group("reading", _reading, omit=("clip", "floor"))  # each source names its own clip


def _parse_joints(text: str) -> Path | dict[str, Any] | list[Any]:
    if text.lower().endswith(".json"):
        return Path(text)
    items = [item.strip() for item in text.split(",") if item.strip()]
    if not any("=" in item for item in items):
        return items
    return {ours.strip(): theirs.strip() for ours, _, theirs in (item.partition("=") for item in items)}
