"""The options of every command that reads motions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from .flags import option_group

FORMAT_OPTIONS = {
    "mean": "normalised features",
    "std": "normalised features",
    "asf": "an AMC file",
    "body_model": "SMPL parameters",
}


@dataclass(frozen=True)
class Reading:
    clip: str | None
    options: dict[str, Any]  # those keyword arguments of `load` that were given

    @property
    def files(self) -> list[Path]:
        """Those that the options name."""
        return [value for value in self.options.values() if isinstance(value, Path)]

    def check(self, motions: Sequence[Path], needed: Sequence[str] = ()) -> None:
        """Refuse a file that only some formats need, if the reader of none of these motion files opens it.

        The command itself uses the options that are `needed`.
        """
        from ..motion.io.loading import read_clips

        given = [name for name in FORMAT_OPTIONS if name in self.options and name not in needed]
        unused = {name: _WatchedPath(self.options[name]) for name in given}
        readable = False
        for file in motions:
            if not unused:
                return
            readable |= any(
                not isinstance(clip, Exception) for _, clip in read_clips(file, self.clip, self.options | unused)
            )
            unused = {name: path for name, path in unused.items() if not path.opened}
        if readable and (name := next(iter(unused), None)):
            raise ValueError(
                f"--{name.replace('_', '-')} is for {FORMAT_OPTIONS[name]}, and no input is that. Leave it out."
            )


@dataclass
class _WatchedPath:
    path: Path
    opened: bool = False

    def __fspath__(self) -> str:
        self.opened = True
        return str(self.path)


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
    options |= {"body_model": body_model, "joints": _parse_joints(joints) if joints is not None else None}
    reading = Reading(clip, {name: value for name, value in options.items() if value is not None})
    if absent := [file for file in reading.files if not file.exists()]:
        raise ValueError(f"{absent[0]}: no such file.")
    return reading


reading_options = option_group("reading", _reading)
move_reading_options = option_group("reading", _reading, omit=("clip", "floor"))  # each source names its own clip


def _parse_joints(text: str) -> Path | dict[str, Any] | list[Any]:
    if text.lower().endswith(".json"):
        return Path(text)
    items = [item.strip() for item in text.split(",") if item.strip()]
    if not any("=" in item for item in items):
        return items
    joints = {ours.strip(): theirs.strip() for ours, _, theirs in (item.partition("=") for item in items)}
    if len(joints) < len(items):
        raise ValueError(f"--joints is {text!r}, which names a joint twice. Keep one.")
    return joints
