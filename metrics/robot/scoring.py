"""A robot clip's metrics. Each column is declared here alone. The learned scorer knows people only, and is not used."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, overload

import numpy as np

from ...motion import Motion
from ...motion.robot import RobotMotion, load_robot
from ...motion.robot.retargeting import as_motion_of
from ...motion.robot.robot import RigSource
from ..columns import Column, Row, fact, flag, measure, plain
from ..corrector.robot import RobotCorrection
from ..jobs.workers import reason
from ..physical_error import EffortName, correct
from .blame import SATURATED, RobotStretch, robot_blame
from .rules import Rules


@dataclass(frozen=True, kw_only=True)
class RobotScore:
    """How well a robot can perform a clip. What was not measured is None."""

    physical_error_mm: float | None = measure(
        "Error (mm)", "The mean distance between the robot's bodies in the clip and in its nearest performance", "mm"
    )
    torque_saturation: float | None = measure(
        "Saturated", "How often the simulated robot has a joint at its torque limit", "share of the time", digits=2
    )
    speed_peak: float = measure(
        "Speed", "The fastest that any joint moves in the clip", "share of its top speed", digits=2
    )
    range_excess_degrees: float = measure(
        "Past range (°)", "The furthest that any joint is past its limit in the clip", "degrees"
    )
    penetration_mm: float = measure("Penetrate (mm)", "How deep the robot is in the ground, on average", "mm")
    floating_mm: float = measure(
        "Float (mm)", "How high its lowest point is over the ground, on average. A real jump counts", "mm"
    )
    foot_slip: float = measure(
        "Slip (m/s)", "How fast the stillest foot on the ground slides, on average", "m/s", digits=3
    )
    overlap_mm: float = measure("Overlap (mm)", "The deepest that the robot passes into itself", "mm")
    fell: bool | None = flag("Fell", "The simulated robot fell while following the clip")
    not_performed: bool | None = flag(
        "Not performed", "The robot fell, was over 6 cm from the clip on average, or covered under 85% of its travel"
    )
    performed: bool | None = fact()
    travel: float | None = fact()
    fell_at: float | None = fact()
    falls: tuple[tuple[float, float], ...] = fact(())
    blame: tuple[str, ...] = fact(())
    faults: tuple[str, ...] = fact(())
    limits: tuple[dict[str, Any], ...] = fact(())
    robot: str = fact()
    seconds: float = fact()
    fps: float = fact()
    prompt: str | None = fact()
    notes: tuple[str, ...] = fact(())
    corrector_version: int | None = fact()
    effort: str | None = fact()
    seed: int | None = fact()
    stretches: tuple[RobotStretch, ...] = field(default=(), repr=False)
    correction: RobotCorrection | None = field(default=None, repr=False, compare=False)

    def as_dict(self) -> dict[str, Any]:
        """Every column, as plain JSON data with no NaN."""
        return {column.name: plain(getattr(self, column.name)) for column in ROBOT_COLUMNS}


ROBOT_COLUMNS = tuple(Column(item.name, **item.metadata) for item in fields(RobotScore) if item.metadata)


@overload
def score_robot(
    motion: Motion | RobotMotion,
    simulate: bool = ...,
    effort: EffortName = ...,
    seed: int = ...,
    *,
    rig: "RigSource | None" = ...,
    threads: int | None = ...,
) -> RobotScore: ...
@overload
def score_robot(
    motion: Sequence[Motion | RobotMotion],
    simulate: bool = ...,
    effort: EffortName = ...,
    seed: int = ...,
    *,
    rig: "RigSource | None" = ...,
    threads: int | None = ...,
) -> list[RobotScore]: ...
def score_robot(
    motion: Any,
    simulate: bool = False,
    effort: EffortName = "normal",
    seed: int = 0,
    *,
    rig: "RigSource | None" = None,
    threads: int | None = None,
) -> RobotScore | list[RobotScore]:
    """Measure a robot's clip, or each of a list. A person's is first retargeted to the `rig`.

    `simulate` adds the physical error, falls and torques, by running `correct`.
    """
    clips = list(motion) if isinstance(motion, list | tuple) else [motion]
    if rig is not None:
        robot = load_robot(rig)
        clips = [as_motion_of(robot, clip) for clip in clips]
    for clip in clips:
        if not isinstance(clip, RobotMotion):
            raise ValueError(f"score_robot takes a RobotMotion, or a Motion with a rig, not a {type(clip).__name__}.")
    corrections = correct(clips, seed, effort, rig=None, threads=threads) if simulate else [None] * len(clips)
    scores = [_score(clip, own, effort, seed) for clip, own in zip(clips, corrections, strict=True)]
    return scores if isinstance(motion, list | tuple) else scores[0]


def robot_row(file: str, clip: str | None, result: RobotScore | Exception) -> Row:
    if isinstance(result, RobotScore):
        return {"file": file, "clip": clip, "status": "ok", **result.as_dict()}
    return {"file": file, "clip": clip, "status": reason(result), **RobotScore().as_dict()}


def shown_robot_columns(rows: Sequence[Row]) -> list[Column]:
    """The measures and flags that any of the rows has."""
    return [own for own in ROBOT_COLUMNS if own.kind != "fact" and any(row[own.name] is not None for row in rows)]


def _score(clip: RobotMotion, correction: RobotCorrection | None, effort: str, seed: int) -> RobotScore:
    rules = Rules(clip)
    stretches = robot_blame(rules, correction)
    facts: dict[str, Any] = {"notes": clip.notes}
    if correction:
        saturated = (abs(correction.torques) >= SATURATED * clip.robot.torque_limits).any(axis=1)
        facts = {name: getattr(correction, name) for name in ("fell", "fell_at", "falls", "performed", "travel")}
        facts |= {"physical_error_mm": correction.error_mm, "torque_saturation": float(saturated.mean())}
        facts |= {"not_performed": not correction.performed, "notes": correction.motion.notes}
        facts |= {"corrector_version": correction.version, "effort": effort, "seed": int(seed)}
    return RobotScore(
        speed_peak=float((rules.speeds / clip.robot.top_speeds).max()),
        range_excess_degrees=float(np.degrees(rules.past_limits.max())),
        penetration_mm=1000 * float(rules.depths.mean()),
        floating_mm=1000 * float(rules.clearances.min(axis=1).clip(0).mean()),
        foot_slip=float(rules.slips.mean()),
        overlap_mm=1000 * float(rules.overlaps.max()),
        blame=tuple(map(str, stretches)),
        faults=tuple(stretch.kind for stretch in stretches),
        limits=tuple(
            {name: getattr(own, name) for name in ("joint", "kind", "start", "end", "peak", "limit")}
            for own in stretches
            if own.joint
        ),
        robot=clip.rig.name,
        seconds=clip.duration,
        fps=clip.fps,
        prompt=clip.prompt,
        stretches=tuple(stretches),
        correction=correction,
        **facts,
    )
