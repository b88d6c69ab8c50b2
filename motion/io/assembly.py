"""From a clip as its file has it to a `Motion`, with a note of everything that was guessed on the way."""

import os
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..body.checks import LARGEST, check_finite, check_frames, check_rate
from ..body.joints import INDEX, JOINT_NAMES, Array, direction, leg_length, pair, spread
from ..body.landmarks import Landmarks, check_complete, complete
from ..body.proportions import calibration_frames, closes_a_loop, has_human_proportions, is_mirror_image
from ..body.skeleton import Skeleton
from ..detect.axes import AXES, guess_up, parse_up
from ..detect.floor import estimate_floor
from ..detect.recognition import look_up, recognise
from ..detect.units import choose_unit, describe_unit, parse_unit
from ..motion import Motion
from .clip import Clip, Options
from .keypoints import TOES, with_toes, with_trunk


class Placement(NamedTuple):
    """How a motion lies in its source."""

    up: str
    axes: Array  # from the source's to ours
    scale: float  # metres in the source's unit
    found: dict[str, int]  # the source's joint or column for each of ours that it has


def assemble(clip: Clip, options: Options) -> Motion:
    return assemble_placed(clip, options)[0]


def assemble_placed(clip: Clip, options: Options) -> tuple[Motion, Placement]:
    notes = list(clip.notes)
    skeleton = clip.body if isinstance(clip.body, Skeleton) else None
    if not clip.frames:
        check_frames(0)
    sample = _sample(clip.body)
    found = _find_joints(clip, skeleton, sample, options)
    source, columns = (clip.body, found) if isinstance(clip.body, Skeleton) else with_trunk(clip.body, found)
    check_complete(columns, skeleton)
    check_frames(clip.frames)
    mirrored = not clip.finished and is_mirror_image(sample, found)
    if isinstance(source, Skeleton):
        landmarks = complete(columns, len(source.names), source, mirrored)
        positions = landmarks.follow(source)
    else:
        landmarks = complete(columns, source.shape[1])
        positions = landmarks.place(source)
    if not clip.finished and not has_human_proportions(positions):
        raise ValueError(
            "its joints do not have a human's proportions in the order that was assumed. Say which is which with "
            "joints=, or, if these are rotations, save them under the key 'poses'."
        )
    if added := [name for name in JOINT_NAMES if name not in found]:
        notes.append(f"Joints that the source lacks were placed on its bones: {', '.join(added)}.")
    if skeleton and not clip.layout and not clip.finished and (calibration := calibration_frames(positions)):
        smear = f" The next {calibration - 1} are part of the jump; excerpt() cuts them." if calibration > 1 else ""
        notes.append(f"Dropped the first frame: it is a calibration pose (T-pose), from which the body jumps.{smear}")
        positions, skeleton = positions[1:], skeleton.cut(slice(1, None))

    fps = _choose_rate(clip, options, notes)
    scale = _choose_scale(clip, positions, options, notes)
    if skeleton and not clip.layout and not clip.up:
        clip = replace(clip, usual_up=_up_at_rest(skeleton, landmarks) or clip.usual_up)
    up = _choose_up(clip, positions[spread(len(positions))] * scale, options, notes)
    axes = AXES[up]
    if mirrored:
        notes.append("Mirrored in X: its knees and feet point backwards, so it was guessed to be left-handed.")
        axes = axes * [[-1], [1], [1]]
    positions = (positions.reshape(-1, 3) @ (axes.T * scale)).reshape(positions.shape)
    if not skeleton and not found.keys() >= set(TOES):
        positions = with_toes(positions)

    floor = _choose_floor(clip, positions, fps, options, notes)
    loop = closes_a_loop(positions) if clip.loop is None else clip.loop
    if loop and clip.loop is None:
        notes.append("Loop: guessed, since the clip ends in the pose that it begins in.")
    motion = Motion(
        positions,
        fps,
        notes=tuple(notes),
        name=clip.name or "0",
        prompt=clip.prompt,
        loop=loop,
        floor=floor,
        skeleton=skeleton and skeleton.transformed(axes, scale),
        _landmarks=skeleton and landmarks.transformed(axes, scale),
    )
    return motion, Placement(up, axes, scale, found)


def _sample(body: Skeleton | Array) -> Array:
    """The source's joints in the world, in enough frames to recognise them by."""
    if not isinstance(body, Skeleton):
        check_finite(body)
        return body[spread(len(body), 32)]
    if not (np.abs(body.offsets) < LARGEST).all():
        joint = body.names[(np.abs(body.offsets) < LARGEST).all(axis=1).argmin()]
        raise ValueError(f"the offset of {joint} is NaN, or too large.")
    for shifts in body.translations.values():
        check_finite(shifts)
    points = body.cut(spread(len(body.rotations), 32)).world()[0]
    check_finite(points)
    return points


def _find_joints(clip: Clip, skeleton: Skeleton | None, sample: Array, options: Options) -> dict[str, int]:
    names = skeleton.names if skeleton else [str(index) for index in range(sample.shape[1])]
    joints = options.get("joints")
    assert not isinstance(joints, os.PathLike)  # `load` has read it
    given = {} if joints is None else look_up(joints, names)
    if skeleton and not clip.layout:
        return recognise(names, skeleton.parents, sample, given)
    whole = len(given) >= 16  # a layout of the user's own, not a correction to the usual one
    return given if whole else {**(clip.layout or {}), **given}


def _choose_rate(clip: Clip, options: Options, notes: list[str]) -> float:
    if (fps := options.get("fps")) is not None:
        notes.append(f"Rate: {check_rate(fps):g} frames a second, as given.")
        return float(fps)
    if not clip.finished:
        notes.append(f"Rate: {clip.fps:g} frames a second, {clip.rate_source}. Overrule it with fps=.")
    return check_rate(clip.fps)


def _choose_scale(clip: Clip, positions: Array, options: Options, notes: list[str]) -> float:
    if (unit := options.get("unit")) is not None and not clip.unit_applied:
        notes.append(f"Unit: {describe_unit(parse_unit(unit))}, as given.")
        return parse_unit(unit)
    if clip.finished or clip.unit_applied:
        return 1.0
    scale, reasons = choose_unit(leg_length(positions[spread(len(positions))]), clip.unit)
    notes.extend(reasons)
    return scale


def _up_at_rest(skeleton: Skeleton, landmarks: Landmarks) -> str | None:
    """A rest pose that stands along Z is a sign of a tool that has Z up."""
    rest = landmarks.follow(skeleton.at_rest())[0]
    return "z" if direction(rest[INDEX["neck"]] - pair(rest, "ankle").mean(axis=0))[2] > 0.9 else None


def _choose_up(clip: Clip, positions: Array, options: Options, notes: list[str]) -> str:
    if (up := options.get("up")) is not None:
        notes.append(f"Up axis: {parse_up(up).upper()}, as given.")
        return parse_up(up)
    if clip.up:
        notes.extend([] if clip.finished else [f"Up axis: {clip.up.upper()}, as the format states."])
        return clip.up
    up = guess_up(positions, clip.usual_up or ("y" if isinstance(clip.body, Skeleton) else None))
    notes.append(f"Up axis: {up.upper()}, guessed from the body's posture and its floor. Overrule it with up=.")
    return up


def _choose_floor(clip: Clip, positions: Array, fps: float, options: Options, notes: list[str]) -> float | None:
    """None leaves the rule metrics with the file's own floor, at height 0."""
    if (floor := options.get("floor")) is not None:
        notes.append(f"Floor: {float(floor):.3f} m, as given.")
        return float(floor)
    if clip.finished:
        return clip.floor
    if clip.floor is not None:
        notes.append(f"Floor: {clip.floor:.3f} m, as the file or its format states. Overrule it with floor=.")
        return clip.floor
    check_finite(positions)
    level = estimate_floor(positions, fps)
    notes.append(f"Floor: {level:.3f} m, estimated from the feet. Overrule it with floor=.")
    root_relative = not isinstance(clip.body, Skeleton) and not np.abs(clip.root_path).max() > 1e-6
    if not (clip.floorless or root_relative):
        return None
    notes.append("The source has no floor, so it is assumed to be where the feet rest.")
    return level
