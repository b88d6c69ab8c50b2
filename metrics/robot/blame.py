"""Why a robot cannot perform a clip: which joint runs out of torque, speed or range, and when."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d

from ...motion.body.joints import Array, length
from ...motion.detect.supports import runs
from ..blame import REACH, SETTLED, Stretch
from ..corrector.robot import RobotCorrection
from .rules import Rules

MOST = 6
NOTABLE_MM = 10.0  # real walks stay well under it
PAST = 0.05  # rad: a limit gives about this much under load
SATURATED, SATURATION_TIME = 0.95, 0.12  # of a torque limit; s, for most of which a servo must be there
SUSTAINED = 0.25  # s at a limit, which is to blame even where the other joints make up for it
LAGGING = 0.2  # rad by which a saturated joint must miss the clip's angle; a quarter of it near an error
CLEAR, SLIDING, ALOFT = 0.03, 0.15, 0.6  # m that the eye sees; m/s; s, which is longer than a robot's jump
FAULTS = {
    "torque": "Out of torque",
    "speed": "Too fast",
    "range": "Out of range",
    "collision": "Self-collision",
    "sliding": "Foot sliding",
    "floating": "Floating",
    "sinking": "Ground penetration",
    "fall": "Fell",
    "tracking": "Hard to follow",
}
"""The kinds of a stretch, each with its title."""


@dataclass(frozen=True)
class RobotStretch(Stretch):
    """Its `joints` are the robot's bodies."""

    joint: str | None = None  # the one that runs out
    peak: float | None = None  # what the clip asks of it, in rad or rad/s
    limit: float | None = None  # what it has, in those or in N m


class _Finding(NamedTuple):
    stretch: RobotStretch
    weight: float  # for ranking: about the metre-seconds of error that it stands for


def robot_blame(rules: Rules, correction: RobotCorrection | None = None) -> list[RobotStretch]:
    """The worst first. A fault that recurs is named once, where it is worst."""
    findings = [*_ranges(rules), *_speeds(rules)]
    if correction is None:
        findings += _contacts(rules, np.ones(len(rules.clip.qpos), bool))
    else:
        errors, down = _errors(correction)
        near = maximum_filter1d(np.where(down, np.inf, errors), 2 * round(REACH * rules.clip.fps) + 1) > NOTABLE_MM
        findings += _contacts(rules, near)
        findings += _torques(correction, near, down)
        findings += _unexplained(rules, correction, errors, down, [own.stretch for own in findings])
    groups: dict[tuple[str, str | None], list[_Finding]] = {}
    for finding in sorted(findings, key=lambda own: -own.weight):
        groups.setdefault((finding.stretch.kind, finding.stretch.joint), []).append(finding)
    ranked = sorted(groups.values(), key=lambda group: -sum(own.weight for own in group))
    falls = (
        [RobotStretch(*own, "fall", "the simulated robot has fallen") for own in correction.falls] if correction else []
    )
    return [_with_count([own.stretch for own in group]) for group in ranked[:MOST]] + (
        [_with_count(falls)] if falls else []
    )


def _with_count(stretches: list[RobotStretch]) -> RobotStretch:
    more = len(stretches) - 1
    return replace(stretches[0], fault=stretches[0].fault + f" (and {more} more time{'s' * (more > 1)})" * bool(more))


def _frames(stretch: Stretch, rules: Rules) -> slice:
    return slice(round(stretch.start * rules.clip.fps), round(stretch.end * rules.clip.fps) + 1)


def _seconds(frames: slice, fps: float) -> tuple[float, float]:
    return frames.start / fps, (frames.stop - 1) / fps


def _ranges(rules: Rules) -> Iterator[_Finding]:
    clip, robot = rules.clip, rules.robot
    for index, joint in enumerate(robot.rig.joints[1:]):
        past = rules.past_limits[:, index]
        scale, unit = (180 / math.pi, "°") if joint.kind == "hinge" else (1000, " mm")
        for frames in runs(past > PAST, 1):
            peak = float(clip.qpos[frames, 7 + index][past[frames].argmax()])
            limit = min(max(peak, joint.range[0]), joint.range[1])
            asked, end = (f"{scale * own:.0f}{unit}" for own in (peak, limit))
            words = f"{joint.name} runs out of range: the clip asks for {asked}, and it ends at {end}"
            body = (int(robot.links.dof_bodies[6 + index]),)
            stretch = RobotStretch(*_seconds(frames, clip.fps), "range", words, body, joint.name, peak, limit)
            yield _Finding(stretch, 0.2 * past[frames].sum() / clip.fps)


def _speeds(rules: Rules) -> Iterator[_Finding]:
    clip, robot = rules.clip, rules.robot
    for index, (name, limit) in enumerate(zip(robot.joint_names, robot.top_speeds.tolist(), strict=True)):
        speeds = rules.speeds[:, index]
        for frames in runs(maximum_filter1d(speeds, 1 + 2 * round(0.04 * clip.fps)) > limit, 1):
            peak, body = float(speeds[frames].max()), (int(robot.links.dof_bodies[6 + index]),)
            words = f"{name} runs out of speed: the clip asks for {peak:.1f} rad/s, and its top speed is {limit:.3g}"
            stretch = RobotStretch(*_seconds(frames, clip.fps), "speed", words, body, name, peak, limit)
            yield _Finding(stretch, 0.05 * speeds[frames][speeds[frames] > limit].sum() / limit / clip.fps + 0.02)


def _contacts(rules: Rules, near_error: np.ndarray) -> Iterator[_Finding]:
    """A small fault counts only near an error."""
    fps, feet = rules.clip.fps, tuple(sole.body for sole in rules.robot.soles)
    lowest = rules.clearances.min(axis=1)
    # A walk's slip shows only while a foot is down, so short gaps are bridged.
    slips = uniform_filter1d(rules.slips, max(round(0.3 * fps), 1))
    kinds = {
        "sinking": (rules.depths, CLEAR, 0.1, feet, "the robot is {:.0f} cm in the ground"),
        "floating": (lowest, CLEAR, ALOFT, feet, "the robot stays up to {:.0f} cm over the ground"),
        "collision": (rules.overlaps, CLEAR, 0.05, (), "the robot passes {:.0f} cm into itself"),
        "sliding": (slips, SLIDING, 0.3, feet, "the feet slide at up to {:.0f} cm/s"),
    }
    for kind, (sizes, least, seconds, bodies, words) in kinds.items():
        for frames in runs(sizes > least, min(seconds * fps, len(sizes))):
            if not near_error[frames].any() and sizes[frames].max() < 2 * least:
                continue
            stretch = RobotStretch(*_seconds(frames, fps), kind, words.format(100 * sizes[frames].max()), bodies)
            yield _Finding(stretch, sizes[frames].sum() / fps * (0.3 if kind == "sliding" else 1))


def _errors(correction: RobotCorrection) -> tuple[Array, np.ndarray]:
    """For each frame, the error in mm, and whether the robot is down."""
    fps, errors = correction.clip.fps, correction.errors_mm.mean(axis=1)
    times, down = np.arange(len(errors)) / fps, np.zeros(len(errors), bool)
    for start, end in correction.falls:
        down |= (start <= times) & (times <= end + SETTLED)
    return gaussian_filter1d(errors, 0.05 * fps, mode="nearest"), down


def _torques(correction: RobotCorrection, near_error: np.ndarray, down: np.ndarray) -> Iterator[_Finding]:
    """A servo at its limit for a moment, as at a footfall, is to blame only where that joint strays from the clip."""
    clip, robot = correction.clip, correction.clip.robot
    steps = (
        np.rint(np.arange(len(clip.qpos)) / clip.fps / correction.dt).astype(int).clip(max=len(correction.torques) - 1)
    )
    saturated = (abs(correction.torques) >= SATURATED * robot.torque_limits).astype(float)
    shares = uniform_filter1d(saturated, max(round(SATURATION_TIME / correction.dt), 1), axis=0)[steps]
    lags, errors = (
        abs(correction.motion.qpos - clip.qpos)[:, 7 + robot.driven],
        correction.errors_mm.mean(axis=1) / 1000,
    )
    for servo, (index, limit) in enumerate(zip(robot.driven, robot.torque_limits.tolist(), strict=True)):
        for frames in runs((shares[:, servo] > 0.5) & ~down, 1):
            lasts = frames.stop - frames.start > SUSTAINED * clip.fps
            if lasts or lags[frames, servo].max() > LAGGING / (4 if near_error[frames].any() else 1):
                name, body = robot.joint_names[index], (int(robot.links.dof_bodies[6 + index]),)
                behind = f"{math.degrees(lags[frames, servo].max()):.0f}° from the clip"
                words = f"{name} runs out of torque: it is at its limit of {limit:g} N m, and up to {behind}"
                stretch = RobotStretch(*_seconds(frames, clip.fps), "torque", words, body, name, None, limit)
                missed = errors[frames].clip(max=0.05) + 0.1 * lags[frames, servo].clip(max=0.5)
                yield _Finding(stretch, missed @ shares[frames, servo] / clip.fps / 2)


def _unexplained(
    rules: Rules, correction: RobotCorrection, errors: Array, down: np.ndarray, found: list[RobotStretch]
) -> Iterator[_Finding]:
    """With no limit in reach, what is left is balance: the feet cannot push the body along that path."""
    clip, explained = rules.clip, down.copy()
    for stretch in found:
        explained[_frames(stretch, rules)] = True
    explained = maximum_filter1d(explained, 2 * round(REACH / 2 * clip.fps) + 1)
    for frames in runs(errors > 3 * NOTABLE_MM, 1):
        if not explained[frames].any():
            distances = length(correction.motion.positions[frames] - clip.positions[frames])
            body = int(distances.mean(axis=0).argmax())
            where = f"{clip.rig.body_names[body]} is {100 * distances[:, body].max():.0f} cm from the clip's"
            words = f"no joint is at a limit, but the robot cannot balance on this path: {where}"
            stretch = RobotStretch(*_seconds(frames, clip.fps), "tracking", words, (body,))
            yield _Finding(stretch, errors[frames].sum() / 1000 / clip.fps)
