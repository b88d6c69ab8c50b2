"""Saving a robot's motion in each layout."""

import csv
import io
import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ....native.rotations import to_quaternion
from ....native.util.arguments import choice
from ....native.util.files import replacing
from ...io.formats.robot_files import is_robot_file
from ..motion import RobotMotion
from .orders import breadth_first, joints_in
from .recording import BONES_ROOT, LAYOUTS

USUAL = {".csv": "lafan1", ".pkl": "gmr", ".npz": "mjlab"}
_OF_BODIES = ("body_pos_w", "body_quat_w", "body_lin_vel_w", "body_ang_vel_w")


def save_robot_motion(motion: RobotMotion, path: str | os.PathLike[str], layout: str | None = None) -> None:
    """By default a .csv is LAFAN1's, a .pkl GMR's and an .npz mjlab's, or else the .npz layout that it was read from.

    It is resampled where the layout fixes the rate.
    """
    layout = layout_for(Path(path), layout, motion.layout)
    motion = motion.resample(LAYOUTS[layout].fps or motion.fps)
    with replacing(path) as draft:
        if layout == "gmr":
            draft.write_bytes(pickle.dumps(_gmr(motion), protocol=4))
        elif LAYOUTS[layout].suffix == ".npz":
            with draft.open("wb") as file:
                np.savez(file, **_arrays(motion, layout))
        else:
            draft.write_text(_table(motion, layout), "utf-8", newline="")


def layout_for(path: Path, layout: str | None, source: str | None = None) -> str:
    """The one that was asked for, or else the one that the name and the `source`'s layout imply."""
    suffix = path.suffix.lower()
    if layout is None and suffix not in USUAL:
        raise ValueError(f"cannot write {path.name!r}: a robot's motion must end in one of {', '.join(USUAL)}.")
    if layout is None:
        return source if source and LAYOUTS[source].suffix == suffix == ".npz" else USUAL[suffix]
    if suffix != (own := LAYOUTS[choice("layout", layout, LAYOUTS)]).suffix:
        raise ValueError(f"cannot write {path.name!r} in {own.title} layout: the name must end in {own.suffix}.")
    return layout


def output_layout(file: Path, out: Path, asked: str | None, resample: float | None, source: str | None = None) -> str:
    """As `layout_for`, for a command that turns `file` into `out`, and that may be `asked` for the "source" layout.

    Before the file is read, its `source` layout is not known, and "source" is only checked.
    """
    if asked == "source" and file.is_file() and not is_robot_file(file):
        raise ValueError(f"{file} is a person's motion, so it has no robot's layout for --as source to keep.")
    layout = layout_for(out, source if asked == "source" else asked, source)
    if resample and (own := LAYOUTS[layout]).fps not in (None, resample):
        raise ValueError(
            f"{own.title} layout stores no rate, and is always {own.fps:g} a second. Leave out --resample."
        )
    return layout


def _table(motion: RobotMotion, layout: str) -> str:
    text, qpos = io.StringIO(), motion.qpos
    if layout == "lafan1":
        np.savetxt(text, qpos[:, [0, 1, 2, 4, 5, 6, 3, *range(7, qpos.shape[1])]], "%.6f", ",")
        return text.getvalue()
    names = [f"{name}_dof" for name in motion.robot.joint_names]
    csv.writer(text, lineterminator="\n").writerow(["Frame", *BONES_ROOT, *names])
    angles = np.unwrap(Rotation.from_quat(np.roll(qpos[:, 3:7], -1, axis=1)).as_euler("xyz"), axis=0)
    scales = [np.degrees(1) if joint.kind == "hinge" else 100 for joint in motion.rig.joints[1:]]
    rows = np.column_stack([np.arange(len(qpos)), 100 * qpos[:, :3], np.degrees(angles), qpos[:, 7:] * scales])
    np.savetxt(text, rows, ["%d", *["%.5f"] * (rows.shape[1] - 1)], ",")
    return text.getvalue()


def _gmr(motion: RobotMotion) -> dict[str, Any]:
    qpos = motion.qpos
    return {
        "fps": motion.fps,
        "root_pos": qpos[:, :3].copy(),
        "root_rot": np.roll(qpos[:, 3:7], -1, axis=1),
        "dof_pos": qpos[:, 7:].copy(),
        "local_body_pos": None,
        "link_body_list": None,
    }


def _arrays(motion: RobotMotion, layout: str) -> dict[str, Any]:
    robot, bodies = motion.robot, motion.measure("positions", "rotations", "velocities", "angular_velocities")
    bodies[1] = to_quaternion(bodies[1])
    flips = np.einsum("fbi,fbi->fb", bodies[1][1:], bodies[1][:-1]) < 0
    bodies[1][1:] *= np.cumprod(np.where(flips, -1, 1), axis=0)[..., None]
    arrays: dict[str, Any] = {"fps": np.array([int(motion.fps) if motion.fps.is_integer() else motion.fps])}
    if layout == "holosoma":  # as MuJoCo has them: the root's numbers first, and the world among the bodies
        bodies = [np.pad(own, ((0, 0), (1, 0), (0, 0))) for own in bodies]
        bodies[1][:, 0, 0] = 1
        arrays |= {"joint_pos": motion.qpos, "joint_vel": motion.qvel, **dict(zip(_OF_BODIES, bodies, strict=True))}
        return arrays | {"joint_names": robot.joint_names, "body_names": ["world", *robot.rig.body_names]}
    joints = joints_in("isaac" if layout == "beyondmimic" else "model", robot)
    if layout == "beyondmimic":  # Isaac merges welded bodies
        bodies = [own[:, [body for body in breadth_first(robot) if robot.rig.bodies[body].joints]] for own in bodies]
    moving = {"joint_pos": motion.qpos[:, 7 + joints], "joint_vel": motion.qvel[:, 6 + joints]}
    moving |= dict(zip(_OF_BODIES, bodies, strict=True))
    return arrays | {key: values.astype(np.float32) for key, values in moving.items()}
