"""What `--rig` makes of the commands that read motions: the motion is then that robot's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .flags import option_group
from .reading import Reading

if TYPE_CHECKING:
    from ..metrics.robot.jobs import RobotJob
    from ..motion import Motion
    from ..motion.robot import Robot, RobotMotion
    from .jobs import Corrector

Reader = Callable[[Path], Sequence[tuple[str | None, "Motion | RobotMotion | Exception"]]]


@dataclass(frozen=True)
class RobotChoice:
    """It is false where no rig was named."""

    rig: str | None
    options: dict[str, Any]  # of `load_robot_motion`, beyond those of every reader
    max_speed: float | None

    def __bool__(self) -> bool:
        return self.rig is not None

    @property
    def files(self) -> list[Path]:
        return [Path(self.rig)] if self.rig else []

    def load(self) -> "Robot":
        from ..motion.robot import load_robot

        return load_robot(self.rig or "", max_speed=self.max_speed)

    def job(self, reading: Reading, corrector: "Corrector", simulate: bool, **unused: Any) -> "RobotJob":
        """`unused` has the values of the flags that are for a person's body, by their names."""
        from ..metrics.robot.jobs import RobotJob

        unused |= {"tracker": corrector.settings["tracker"], "method": corrector.settings["method"] != "search"}
        if flag := next((name for name, given in unused.items() if given), None):
            raise ValueError(f"--{flag} is for a person's body, and --rig names a robot. Leave one of them out.")
        settings = corrector.for_job(simulate)
        settings = settings and {name: settings[name] for name in ("effort", "seed")}
        return RobotJob(self.load(), reading.clip, reading.options | self.options, settings)

    def reader(self, reading: Reading) -> Reader:
        """Gives a file's clips, as `read_clips` does."""
        from ..motion.io.loading import read_clips

        if not self:
            return lambda file: read_clips(file, reading.clip, reading.options)
        from ..motion.robot.files.reading import read_for_robot

        robot = self.load()
        return lambda file: read_for_robot(file, robot, reading.clip, reading.options | self.options)


def _robot(
    rig: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A robot's scene, MJCF or URDF. A person's motion is retargeted to it."),
    ] = None,
    quaternion: Annotated[
        str | None, typer.Option(metavar="ORDER", help="Of the root's in a robot's file: xyzw or wxyz.")
    ] = None,
    max_speed: Annotated[
        float | None, typer.Option(metavar="RAD/S", help="The robot's joints' top speed.  [default: a URDF's, or 30]")
    ] = None,
) -> RobotChoice:
    if rig is None and (quaternion is not None or max_speed is not None):
        raise ValueError(f"--{'quaternion' if quaternion else 'max-speed'} is for a robot. Name its file with --rig.")
    return RobotChoice(rig, {} if quaternion is None else {"quaternion": quaternion}, max_speed)


robot_options = option_group("robot", _robot)
robot_reading_options = option_group("robot", _robot, omit=("max_speed",))
