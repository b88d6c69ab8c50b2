"""The report on a robot's clips, which plays the robot."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from ...motion.body.joints import length
from ...view.performers import supports_of
from ...view.web.player import pack_panel
from ..columns import Row
from ..robot.blame import FAULTS
from ..robot.jobs import Shown
from ..robot.scoring import shown_robot_columns
from .exhibits import RATE, excerpts
from .page import write_page

WORST_SHOWN = 40  # a robot has five times a person's points


def write_robot_report(path: str | os.PathLike[str], rows: Sequence[Row], worst: Iterable[Shown], rig: str) -> None:
    """`rig` names the robot's file in the commands that the page suggests."""
    exhibits = {id(shown.row): _exhibit(shown) for shown in worst}
    title = "How well the robot can perform these motions"
    write_page(path, title, rows, exhibits, shown_robot_columns(rows), {}, FAULTS, rig=rig)


def _exhibit(shown: Shown) -> dict[str, Any]:
    row, clip, performance, stretches = shown
    curve = None if performance is None else 1000 * length(performance.positions - clip.positions).mean(axis=1)
    supports = supports_of(clip)

    def excerpt(frames: slice) -> dict[str, Any]:
        own = {"supports": supports, "max_fps": RATE}
        errors = None if curve is None else curve[frames]
        panels = [
            pack_panel(clip.with_qpos(clip.qpos[frames]), "The clip", curve=errors, curve_label="Error (mm)", **own)
        ]
        if performance:
            cut = clip.with_qpos(performance.qpos[frames])
            panels.append(pack_panel(cut, "The simulated robot", colour=1, prompt="", **own))
        return {"start": frames.start / clip.fps, "panels": panels}

    peak = 0 if curve is None else int(curve.argmax())
    return {"faults": [], "notes": row["notes"], **excerpts(clip, stretches, peak, excerpt)}
