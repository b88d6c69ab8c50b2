"""Writing BVH as most tools expect it: centimetres, Y up, and a zero pose that is the rest pose."""

import re
import warnings
from pathlib import Path

import numpy as np

from ...native.rotations import inverse, multiply
from ..body.data import MotionData
from ..body.joints import Array
from ..body.skeleton import END, Skeleton
from .rigging import export_skeleton

_CENTIMETRES = 100


def write(motion: MotionData, path: Path) -> None:
    skeleton = _without_rest_rotations(export_skeleton(motion)[0]).transformed(np.eye(3), _CENTIMETRES)
    names = _plain_names(skeleton.names)
    children: dict[int, list[int]] = {}
    for joint, parent in enumerate(skeleton.parents):
        children.setdefault(parent, []).append(joint)
    lines, columns = ["HIERARCHY"], []
    pending: list[tuple[int | None, str]] = [(0, "")]  # None closes a joint
    while pending:
        joint, indent = pending.pop()
        if joint is None:
            lines.append(indent + "}")
            continue
        # Tools disagree on whether the root's position channels add to its offset, unless that is zero.
        offset = "OFFSET {:.6f} {:.6f} {:.6f}".format(*skeleton.offsets[joint] if joint else (0, 0, 0))
        translates, parent = joint == 0 or joint in skeleton.translations, skeleton.parents[joint]
        if names[joint].endswith(END) and joint not in children and not translates and len(children[parent]) == 1:
            lines += [indent + line for line in ("End Site", "{", "\t" + offset, "}")]
            continue
        channels = "6 Xposition Yposition Zposition" if translates else "3"
        block = [f"{'JOINT' if joint else 'ROOT'} {names[joint]}", "{", f"\t{offset}"]
        block += [f"\tCHANNELS {channels} Zrotation Xrotation Yrotation"]
        block += [] if joint in children else ["\tEnd Site", "\t{", "\t\tOFFSET 0 0 0", "\t}"]
        lines += [indent + line for line in block]
        if translates:
            columns.append(np.broadcast_to(skeleton.shift(joint), (len(skeleton.rotations), 3)))
        columns.append(euler_degrees(skeleton.rotations[:, joint], "zxy"))
        pending += [(None, indent), *((child, indent + "\t") for child in reversed(children.get(joint, [])))]
    lines += ["MOTION", f"Frames: {len(skeleton.rotations)}", f"Frame Time: {1 / motion.fps:.10f}"]
    with path.open("w", encoding="utf-8", newline="\n") as file:
        np.savetxt(file, np.hstack(columns), fmt="%.5f", header="\n".join(lines), comments="")


def _without_rest_rotations(skeleton: Skeleton) -> Skeleton:
    if skeleton.rest_rotations is None:
        return skeleton
    rest, clip = skeleton.at_rest().world(), skeleton.world()
    positions_world, rotations_world = (np.concatenate(parts) for parts in zip(rest, clip, strict=True))
    rotations_world = multiply(rotations_world, inverse(rotations_world[0]))
    return Skeleton.from_world(skeleton.names, skeleton.parents, positions_world, rotations_world)


def _plain_names(names: tuple[str, ...]) -> list[str]:
    """Readers split lines at spaces, and look joints up by name."""
    plain: list[str] = []
    for name in names:
        plain.append(re.sub(r"[\s{}]+", "_", name) or "joint")
        while plain[-1] in plain[:-1]:
            plain[-1] += "_"
    return plain


def euler_degrees(rotations: Array, order: str) -> Array:
    """Unwrapped, so that a tool that interpolates the angles does not spin a joint between two frames."""
    from scipy.spatial.transform import Rotation  # slow to import, and reading never needs it

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Gimbal lock")  # the angles are still right
        angles = Rotation.from_quat(rotations, scalar_first=True).as_euler(order.upper(), degrees=True)
    return np.unwrap(angles, period=360, axis=0)
