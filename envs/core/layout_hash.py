"""All that the layout hash takes from a rig and its actions: an explicit list of physical quantities.

No name, colour, drawn-only shape, sensor, ground, friction, contact model or integrator is in it, and nothing depends
on how a quantity is stored. Changing a list orphans every stored policy. So add a new quantity only for the rigs that
use it, and when a field of `Rig` changes, change the code here so that the numbers stay.
"""

import hashlib
import json
import math
import re
from typing import Any

import numpy as np

from ...native import Rig
from ...native.model.actuation import force_range
from ...native.model.inertia import tensor
from ...native.model.parts import Actuator, Body, Geom, Inertial, Joint
from ...native.rotations import to_matrix
from ..body.anatomy import Anatomy
from ..mdp.actions import ActionMap

# Version 1 hashed every field of a rig. The rigs and actions of the built-in tasks keep the digests that it gave them.
KEPT = {
    "2-4f48943ae2d1129b": "d4c2647a98290a31",  # the humanoid
    "2-42d110cdbcffb3d5": "fdee480d325597d6",  # its actions
    "2-5068a17d638ce6d5": "bfc24ee93b91a3f1",  # the creature
    "2-97a2c74456c87861": "dfb4c13830664beb",
    "2-ec4a5afa03345c01": "fd4ea47518cf4611",  # Track's
    "2-ace40a17e232c6b7": "9419eae641a93bb9",
    "2-d225d66ff4f5ff8c": "a115e47eb4431d7a",  # GymHumanoid's
    "2-b8469ff35958d129": "508864da66d0b464",
}


def digest(value: Any) -> str:
    """Numbers are rounded, because their last bits differ between mathematics libraries."""
    rounded = json.loads(json.dumps(value), parse_float=_six_places, parse_int=float)
    return hashlib.sha256(json.dumps(rounded, sort_keys=True).encode()).hexdigest()[:16]


def body_parts(anatomy: Anatomy, action_map: ActionMap) -> dict[str, str]:
    """The layout's parts `rig` and `actions` and, where a foot is not at its body's origin, `feet`."""
    parts = rig_parts(anatomy.rig, anatomy.home, anatomy.feet, action_map.centre, action_map.span)
    return parts | ({"feet": "at the soles"} if anatomy.foot_offsets.any() else {})


def rig_parts(rig: Rig, home: np.ndarray, feet: Any, centre: np.ndarray, span: np.ndarray) -> dict[str, str]:
    """The same, from the home pose, the feet's indices, and the controls `centre + span * action`."""
    described = {"rig": _rig(rig, home, feet), "actions": _actions(rig, centre, span)}
    digests = {name: f"2-{digest(_five_digits(value))}" for name, value in described.items()}
    return {name: KEPT.get(own, own) for name, own in digests.items()}


def is_version_1(part: str | None) -> bool:
    """Whether a digest of a rig or of its actions is one that can no longer be computed."""
    return bool(re.fullmatch("[0-9a-f]{16}", str(part))) and part not in KEPT.values()


def _rig(rig: Rig, home: np.ndarray, feet: Any) -> dict[str, Any]:
    return {
        "bodies": [_body(body, rig, home) for body in rig.bodies],
        "feet": feet,
        "gravity": rig.gravity,
        "air": [rig.air_density, rig.viscosity, rig.wind],
    }


def _body(body: Body, rig: Rig, home: np.ndarray) -> dict[str, Any]:
    is_root = body.parent < 0
    is_free = any(joint.kind == "free" for joint in body.joints)
    return {
        "parent": body.parent,
        "frame": [] if is_free else [body.pos, to_matrix(body.quat)],
        "inertia": _inertia(body.inertial),
        "joints": [_joint(joint, home[rig.qpos_slices[joint.name]], is_root) for joint in body.joints],
        "shapes": [_shape(geom) for geom in body.geoms if geom.contype or geom.conaffinity],
    }


def _inertia(inertial: Inertial) -> list[Any]:
    """Mass, centre and radii of gyration. The axes count coarsely, since an eigensolver finds them only roughly."""
    if not inertial.mass:
        return []
    radii = np.sqrt(np.sort(inertial.moments).clip(0) / inertial.mass)
    axes = (tensor(inertial) / (sum(inertial.moments) or 1) + 3.14159e-4).round(2)
    return [inertial.mass, inertial.pos, radii, axes]


def _joint(joint: Joint, home: np.ndarray, of_root: bool) -> dict[str, Any]:
    described: dict[str, Any] = {"kind": joint.kind, "passive": [joint.stiffness, joint.damping, joint.armature]}
    if joint.kind in ("ball", "hinge"):
        described["anchor"] = joint.pos
    if joint.nv > 1:
        return described | {"range": joint.range[1], "home": to_matrix(home[-4:])}
    return described | {
        "axis": np.divide(joint.axis, np.linalg.norm(joint.axis)),
        "range": joint.range,
        "zeros": [joint.ref, joint.springref if joint.stiffness else 0],
        "home": [] if of_root and joint.kind == "slide" else home,  # such a slide is moved to put the feet down
    }


def _shape(geom: Geom) -> list[Any]:
    """Its half sizes as a tensor, which is the same for every frame that gives the same solid."""
    if geom.kind == "mesh":  # its centroid stands for it, since a hull's corners depend on how it was simplified
        return [geom.kind, geom.pos]
    radius, half_length = (*geom.size, 0.0)[:2]
    halves = geom.size if len(geom.size) == 3 else (radius, radius, radius + half_length)
    axes = to_matrix(geom.quat)
    return [geom.kind, geom.pos, axes * halves @ axes.T]


def _actions(rig: Rig, centres: np.ndarray, spans: np.ndarray) -> list[Any]:
    joints = {joint.name: (index, joint) for index, joint in enumerate(rig.joints)}
    rows = zip(rig.actuators, centres.tolist(), spans.tolist(), strict=True)
    return [_action(actuator, *joints[actuator.joint], centre, span) for actuator, centre, span in rows]


def _action(actuator: Actuator, index: int, joint: Joint, centre: float, span: float) -> dict[str, Any]:
    """As torques on the joint, so that it does not matter what is in the gear and what in the gain."""
    gear = np.array(actuator.gear[: joint.nv], float)
    lever = math.copysign(math.hypot(*gear), next(filter(None, gear), 1.0))
    gain, bias = lever * actuator.gain, lever * actuator.bias
    inputs = [actuator.ctrlrange, *[actuator.actrange] * (actuator.filter != "none")]
    return {
        "joint": [index, gear / (lever or 1)],
        "torque": [gain * centre + bias, gain * span],
        "servo": [lever**2 * actuator.kp, lever**2 * actuator.kv],
        "limits": [sorted(lever * end for end in force_range(actuator, joint))]
        + [sorted(gain * end + bias for end in ends) for ends in inputs],
        "lag": 0 if actuator.filter == "none" else actuator.timeconst,
    }


def _five_digits(value: Any) -> Any:
    """Single precision must not show. The factor keeps a number such as 1.23455 off the tie."""
    text = json.dumps(value, default=np.ndarray.tolist)
    return json.loads(text, parse_float=lambda own: float(f"{float(own) * (1 + 3.14159e-7):.5g}"))


def _six_places(text: str) -> float:
    return round(float(text) + 3.14159e-8, 6) + 0.0  # the shift keeps a number such as 0.0000125 off the tie
