"""Opening a robot's motion."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ....native.util.arguments import choice, real_number
from ...body.checks import LARGEST, check_finite, check_frames, check_rate
from ...body.joints import Array, length
from ...detect.units import UNITS, describe_unit, parse_unit
from ...io.formats.containers import read_container
from ...io.formats.files import damaged, decode, read_bytes, suffix_of
from ...io.formats.robot_files import CONTAINERS, TABLES, holds_robot_motion, is_robot_file
from ...io.loading import naming, read_clips, with_joints
from ..motion import RobotMotion
from ..retargeting import retarget_to_robot
from ..robot import RigSource, Robot, load_robot
from . import orders
from .arrays import read_arrays
from .recording import LAYOUTS, JointOrder, QuaternionOrder, Recording
from .tables import read_table

OPTIONS = ("fps", "unit", "floor", "joints", "quaternion")
USUAL_RATE = 30.0
TOO_HIGH = 15.0  # times the standing root's height: no clip stays there, so the unit is a smaller one
TOO_FAR = 1.5 * np.pi  # rad past a limit: the angles are degrees


def load_robot_motion(
    path: str | os.PathLike[str],
    rig: RigSource,
    *,
    fps: float | None = None,
    unit: str | float | None = None,
    floor: float | None = None,
    joints: str | Sequence[str] | os.PathLike[str] | None = None,
    quaternion: str | None = None,
) -> RobotMotion:
    """Read a robot's own clip. `motion.notes` says what was guessed.

    Args:
        fps: the true frame rate.
        unit: that of the root's position, such as "cm".
        floor: the floor's height in the file, in metres.
        joints: the columns' order: "model", "isaac" for breadth first, the joints' names, or a JSON file of those.
        quaternion: the order of the root's: "xyzw" or "wxyz".
    """
    robot = load_robot(rig)
    with naming(path):
        recording = _read(Path(path), robot.joint_names)
        check_frames(len(recording.angles))
        for values in (recording.positions, recording.quaternions, recording.angles, recording.bodies):
            check_finite(np.zeros(0) if values is None else values)
        rate, notes = _rate(recording, fps)
        recording = _in_si_units(recording, robot, unit, floor, notes)
        qpos, layout = _ordered(recording, robot, rate, _given_order(joints), quaternion, notes)
        notes = [f"Layout: {LAYOUTS[layout].title}.", *notes, *robot.notes]
        return RobotMotion(robot, qpos, rate, notes=tuple(notes), layout=layout)


def read_for_robot(
    file: Path, robot: Robot, clip: str | None, options: dict[str, Any]
) -> list[tuple[str | None, RobotMotion | Exception]]:
    """As `read_clips`: the robot's own clip, or each of a person's clips retargeted to it. It never raises."""
    try:
        if is_robot_file(file):
            if others := [name for name in options if name not in OPTIONS] + ["clip"] * (clip not in (None, "0")):
                raise ValueError(f"{file}: {others[0]} is for a person's motion, and this is a robot's. Leave it out.")
            return [("0", load_robot_motion(file, robot, **options))]
        if "quaternion" in options:
            raise ValueError(f"{file}: quaternion is for a robot's motion, and this is not one. Leave it out.")
    except Exception as error:
        return [(clip, error)]
    clips: list[tuple[str | None, RobotMotion | Exception]] = []
    for name, own in read_clips(file, clip, options):
        try:
            with naming(file):
                clips.append((name, own if isinstance(own, Exception) else retarget_to_robot(own, robot)))
        except Exception as error:
            clips.append((name, error))
    return clips


def _read(path: Path, joints: list[str]) -> Recording:
    if suffix_of(path) in TABLES:
        return read_table(decode(read_bytes(path)), joints)
    if suffix_of(path) in CONTAINERS and holds_robot_motion(content := read_container(path)):
        with damaged("array"):
            return read_arrays(content, len(joints))
    raise ValueError(
        "this is no robot's motion. That is a .csv table, or arrays under root_pos, root_rot and dof_pos, or under "
        "joint_pos, body_pos_w and body_quat_w. For a person's, use load and retarget_to_robot."
    )


def _rate(recording: Recording, given: float | None) -> tuple[float, list[str]]:
    if given is not None or recording.fps is not None:
        rate = check_rate(given if given is not None else recording.fps or 0)
        return rate, [f"Rate: {rate:g} frames a second, as {'given' if given else 'the file states'}."]
    rate = LAYOUTS[recording.layout].fps or USUAL_RATE
    return rate, [f"Rate: {rate:g} frames a second, assumed from the layout. Overrule it with fps=."]


def _in_si_units(recording: Recording, robot: Robot, unit: Any, floor: float | None, notes: list[str]) -> Recording:
    """Also over the robot's floor."""
    metres = recording.unit if unit is None else parse_unit(unit)
    height = np.median(recording.positions[:, 2]) / robot.standing[2]
    if unit is None and floor is None and not 1 / TOO_HIGH**1.5 < abs(height) * metres < TOO_HIGH:
        fitting = [UNITS[name] for name in ("m", "cm", "mm") if 0.3 < height * UNITS[name] < 2]
        metres = next(iter(fitting), metres)
        notes += [f"Unit: {describe_unit(metres)}, guessed from the root's height. Overrule it with unit=."] * len(
            fitting
        )
    angles, reach = recording.angles, abs(robot.ranges).max()
    in_degrees = not recording.degrees and (abs(angles).max(axis=0) > reach + TOO_FAR).sum() > orders.MOST_PAST
    if in_degrees:
        notes.append("The joints' angles are assumed to be degrees, since as radians they are far past the limits.")
    if (abs((norms := length(recording.quaternions)) - 1) > 0.1).any():
        frame = abs(norms - 1).argmax()
        raise ValueError(f"the root's quaternion has a length of {norms[frame]:.3g} in frame {frame}, where 1 belongs.")
    lift = (0, 0, 0 if floor is None else robot.floor - real_number("floor", floor, -LARGEST, LARGEST))
    return replace(
        recording,
        positions=metres * recording.positions + lift,
        bodies=None if recording.bodies is None else metres * recording.bodies + lift,
        degrees=recording.degrees or bool(in_degrees),
    )


def _given_order(joints: Any) -> JointOrder | list[str] | None:
    if isinstance(joints, list | tuple) and len(joints) == 1:
        joints = joints[0]
    if isinstance(joints, str) and not joints.lower().endswith(".json"):
        return choice("joints", joints.lower(), get_args(JointOrder))
    joints = with_joints({"joints": joints}).get("joints")
    if joints is not None and not isinstance(joints, list | tuple):
        raise ValueError("for a robot's motion, joints is model, isaac, or the joints' names in the file's order.")
    return None if joints is None else list(map(str, joints))


def _ordered(
    recording: Recording, robot: Robot, fps: float, given: JointOrder | list[str] | None, turn: Any, notes: list[str]
) -> tuple[Array, str]:
    """The `qpos`, and the layout."""
    count, names = recording.angles.shape[1], given if isinstance(given, list) else None if given else recording.names
    if count != len(robot.joint_names if names is None else names):
        wanted = f"this robot has {len(robot.joint_names)}" if names is None else f"there are {len(names)} names"
        raise ValueError(f"it has {count} joints, but {wanted}. Is it another robot's?")
    hinges = np.array([joint.kind == "hinge" for joint in robot.rig.joints[1:]])
    scales = np.where(hinges, np.radians(1), recording.unit) if recording.degrees else 1

    def qpos_of(columns: np.ndarray, order: QuaternionOrder) -> Array:
        turns = orders.as_wxyz(recording.quaternions, order)
        return np.hstack([recording.positions, turns, recording.angles[:, columns] * scales])

    def misfits(columns: np.ndarray) -> dict[QuaternionOrder, orders.Misfit]:
        return {own: orders.misfit(robot, qpos_of(columns, own), fps, recording.bodies) for own in turns}

    turns = get_args(QuaternionOrder)
    turns = turns if turn is None else [choice("quaternion", str(turn).lower(), turns)]
    layout = recording.layout
    if names is not None:
        columns, unknown = orders.columns_by_name(names, robot)
        notes += [f"Left out, as the robot lacks them: {', '.join(unknown)[:300]}."] * bool(unknown)
    else:
        known: dict[JointOrder, np.ndarray] = {o: orders.joints_in(o, robot).argsort() for o in get_args(JointOrder)}
        order = given if isinstance(given, str) else None
        if order is None:
            fits: dict[JointOrder, orders.Misfit] = {own: min(misfits(known[own]).values()) for own in known}
            alike = np.array_equal(recording.angles[:, known["model"]], recording.angles[:, known["isaac"]])
            order = orders.choose_joint_order(fits, "model" if alike else recording.joint_order)
            described = "the model's order" if order == "model" else "Isaac's order, breadth first"
            notes.append(f"Joints: in {described}, guessed from the data. Overrule it with joints=.")
            if fits[order].total > orders.DOUBTFUL:
                notes.append("In that guessed order the robot does not stand well. Is the clip poor, or the order?")
        columns, layout = known[order], "beyondmimic" if layout == "mjlab" and order == "isaac" else layout
    usual = recording.quaternion_order
    if layout == "bones":  # which has angles
        return qpos_of(columns, usual), layout
    found = turns[0] if turn else orders.choose_quaternion_order(misfits(columns), usual)
    if found != usual and not turn:
        notes.append(f"Quaternion: {found}, guessed from the data, not the layout's. Overrule it with quaternion=.")
    return qpos_of(columns, found), layout
