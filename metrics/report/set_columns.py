"""The columns that only a comparison has: how much a clip moves, and how far it is from real clips like it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ...motion import Motion
from ...motion.body.joints import length, spread
from .. import rules
from ..columns import Column, Row
from ..flags import smoothed

MOVEMENT = (
    Column("movement", "measure", "Movement (m/s)", "The joints' mean speed relative to the pelvis", "m/s", 2),
    Column("travel", "measure", "Travel (m/s)", "The pelvis's mean speed over the ground", "m/s", 2),
)
DISTANCES = (
    Column("root_ae", "measure", "Root AE (m)", "The pelvis's mean distance from real clips'", "m", 3),
    Column("joint_ae", "measure", "Joint AE (m)", "The joints' mean distance from real clips'", "m", 3),
    Column("root_ave", "measure", "Root AVE (m²)", "How far the pelvis's variance is from real clips'", "m²", 3),
    Column("joint_ave", "measure", "Joint AVE (m²)", "How far the joints' variances are from real clips'", "m²", 3),
)
TREMOR = 0.05  # s of smoothing, so that jitter does not pass for movement
MOST_REFERENCES = 32


def movement(motion: Motion) -> dict[str, float]:
    velocities = np.diff(smoothed(motion, TREMOR), axis=0) * motion.fps
    about_pelvis = length(velocities[:, 1:] - velocities[:, :1])
    return {"movement": float(about_pelvis.mean()), "travel": float(length(velocities[:, 0, :2]).mean())}


class References:
    """Real clips for AE and AVE: those of a clip's prompt or name, if any set has such; else of its class; else all."""

    def __init__(self, real: Sequence[tuple[Row, Motion]], rows: Sequence[Row]) -> None:
        shared = (
            tag for tag in ("group", "class") if {row[tag] for row, _ in real} & {row[tag] for row in rows} - {None}
        )
        self._tag = next(shared, "")
        self._clips: dict[str | None, list[Motion]] = defaultdict(list)
        for row, motion in real:
            self._clips[row.get(self._tag, "")].append(motion)
        self._at_rate: dict[tuple[str, float], list[Motion]] = {}

    def describe(self) -> str:
        if self._tag:
            return f"AE and AVE: against the real clips of the same {self._tag.replace('group', 'prompt or name')}."
        return "AE and AVE: against real clips of any action, since none shares a prompt, name or class with the sets."

    def distances(self, row: Row, motion: Motion) -> dict[str, float]:
        """Nothing for a clip that has no real clip like it."""
        if (key := row.get(self._tag, "")) is None or not (clips := self._clips[key]):
            return {}
        if (key, motion.fps) not in self._at_rate:
            some = [clips[index] for index in spread(len(clips), MOST_REFERENCES)]
            self._at_rate[key, motion.fps] = [
                one.resample(motion.fps) if one.duration * motion.fps > 4 else one for one in some
            ]
        real = self._at_rate[key, motion.fps]
        values = *rules.average_error(motion, real), *rules.average_variance_error(motion, real)
        return {column.name: value for column, value in zip(DISTANCES, values, strict=True)}
