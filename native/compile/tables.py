"""A rig as the flat tables that native/src/model/model.h describes."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..extension import GEOM_KINDS, JOINT_KINDS, Tables, record_types
from ..model.description import RigDescription
from ..model.parts import IDENTITY, ZERO, Actuator, Body, Joint
from .collision_pairs import colliding_pairs, contact_between, ground_points, last_dofs, yielding

Record = dict[str, Any]

# A sweep starts from the last step's impulses, which a shorter step changes less.
SWEEPS_A_SECOND, FEWEST_SWEEPS, MOST_SWEEPS = 1200, 5, 8
LIMIT_SLOTS = 96


def model_tables(rig: RigDescription, dt: float, max_contacts: int, precision: str) -> Tables:
    bodies = without_free_joint(rig)
    joints = [joint for body in bodies for joint in body.joints]
    joint_records = list(_joints(joints, {actuator.joint for actuator in rig.actuators if actuator.kp}))
    ends = {joint.name: record["dof"] + joint.nv for joint, record in zip(joints, joint_records, strict=True)}
    tables: dict[str, list[Record]] = {
        "bodies": list(_bodies(bodies)),
        "joints": joint_records,
        "dofs": list(_dofs(bodies)),
        "actuators": [_actuator(actuator, rig.qvel_slices[actuator.joint], dt) for actuator in rig.actuators],
        "limits": [
            {"first": index, "dof": ends[joint.name] - 1, "range": joint.range, **yielding(joint.softness, dt)}
            for index, joint in enumerate(joints)
            if joint.limited
        ],
        **_collision_tables(rig, dt),
    }
    tables["settings"] = [_settings(rig, bodies[0], dt, tables, max_contacts)]
    arrays = {name: _array(records, record_types(precision)[name]) for name, records in tables.items()}
    return arrays | {"ancestors": _ancestors(arrays["dofs"])}


def use_xpbd(tables: dict[str, np.ndarray], substeps: int) -> None:
    """Every point that can touch the ground has a slot of its own."""
    tables["settings"]["xpbd_substeps"] = substeps
    tables["settings"]["slots"] = (0, 0, len(tables["points"]))


def structure(rig: RigDescription) -> tuple[Any, ...]:
    """What the tables say of the rig's kinematics. Its bones and shapes are parameters."""
    return tuple(
        (
            body.parent,
            body.quat,
            *((joint.kind, joint.axis, joint.ref, any(joint.pos)) for joint in body.joints),
            *(geom.kind for geom in body.geoms),
        )
        for body in rig.bodies
    ), rig.ground.quat if rig.ground else IDENTITY


def without_proportions(rig: RigDescription) -> tuple[Any, ...]:
    """All that the tables are made from. Air drags on boxes that follow from the masses."""
    geoms = [*(geom for body in rig.bodies for geom in body.geoms), *filter(None, [rig.ground])]
    surfaces = [(own.friction, own.condim, own.contype, own.conaffinity, own.priority, own.softness) for own in geoms]
    air = rig.air_density, rig.viscosity, rig.wind
    dragged = [body.inertial for body in rig.bodies] if any(air[:2]) else None
    return structure(rig), rig.joints, rig.actuators, surfaces, rig.excludes, rig.gravity, air, dragged


def _array(records: list[Record], dtype: np.dtype) -> np.ndarray:
    array = np.zeros(len(records), dtype)
    for name in records[0] if records else ():
        array[name] = [record[name] for record in records]
    return array


def without_free_joint(rig: RigDescription) -> tuple[Body, ...]:
    if not rig.floating:
        return rig.bodies
    free = replace(rig.joints[0], pos=ZERO, ref=0.0)
    slides = (replace(free, kind="slide", axis=tuple(axis)) for axis in np.eye(3).tolist())
    root = replace(rig.bodies[0], pos=ZERO, quat=IDENTITY, joints=(*slides, replace(free, kind="ball")))
    return (root, *rig.bodies[1:])


def _settings(rig: RigDescription, root: Body, dt: float, tables: dict[str, list[Record]], max_contacts: int) -> Record:
    kinds = [joint.kind for joint in root.joints]
    return {
        "dt": dt,
        "gravity": rig.gravity,
        "ground_normal": rig.ground_normal,
        "pair_margin": max([0.0, *(pair["margin"] for pair in tables["pairs"])]) / 2 + 1e-4,
        "air_density": rig.air_density,
        "viscosity": rig.viscosity,
        "wind": rig.wind,
        "qpos_size": rig.nq,
        "root_slides": next((index for index, kind in enumerate(kinds) if kind != "slide"), len(kinds)),
        "floating": rig.floating and not (root.joints[0].damping or root.joints[0].armature),
        "self_friction": any(pair["friction"] for pair in tables["pairs"]),
        "slots": [
            min(len(tables[name]), most)
            for name, most in (("limits", LIMIT_SLOTS), ("pairs", max_contacts), ("points", max_contacts))
        ],
        "sweeps": min(max(round(SWEEPS_A_SECOND * dt), FEWEST_SWEEPS), MOST_SWEEPS),
    }


def _bodies(bodies: tuple[Body, ...]) -> Iterator[Record]:
    children = Counter(body.parent for body in bodies)
    joint = dof = 0
    for index, body in enumerate(bodies):
        mass, moments = body.inertial.mass, body.inertial.moments
        record = {"parent": body.parent, "children": children[index], "first_joint": joint, "first_dof": dof}
        joint, dof = joint + len(body.joints), dof + sum(own.nv for own in body.joints)
        yield record | {
            "end_joint": joint,
            "end_dof": dof,
            "turned": body.quat != IDENTITY,
            "orientation": body.quat,
            "principal_axes": body.inertial.quat,
            "drag_box": [math.sqrt(max(6 * (sum(moments) - 2 * own) / mass, 0)) if mass else 0 for own in moments],
        }


def _joints(joints: list[Joint], servoed: set[str]) -> Iterator[Record]:
    qpos = dof = 0
    for joint in joints:
        yield {
            "kind": JOINT_KINDS[joint.kind],
            "qpos": qpos,
            "dof": dof,
            "anchored": any(joint.pos),
            "coordinate": joint.limited or joint.stiffness > 0 or joint.name in servoed,
            "axis": joint.axis,
            "reference": joint.ref,
        }
        qpos, dof = qpos + joint.nq, dof + joint.nv


def _dofs(bodies: tuple[Body, ...]) -> Iterator[Record]:
    ends = np.cumsum([sum(joint.nv for joint in body.joints) for body in bodies])
    for index in range(len(bodies) - 1, 0, -1):
        ends[bodies[index].parent] = max(ends[bodies[index].parent], ends[index])
    first = 0
    for body, end in zip(bodies, ends, strict=True):
        for joint in body.joints:
            for place in range(joint.nv):
                yield {
                    "place": place,
                    "index": first + place,
                    "subtree_end": end,
                    "joint_last": first + joint.nv - 1,
                    "armature": joint.armature,
                    "damping": joint.damping,
                    "stiffness": joint.stiffness,
                    "spring_rest": joint.springref if joint.nv == 1 else 0.0,
                }
            first += joint.nv


def _ancestors(dofs: np.ndarray) -> np.ndarray:
    moved = np.arange(-1, len(dofs))[:, None]
    moves = np.pad((dofs["index"] <= moved) & (moved < dofs["subtree_end"]), ((0, 0), (0, -len(dofs) % 64)))
    return np.packbits(moves, axis=1).view(">u8").astype(np.ulonglong).T.ravel()


def _actuator(actuator: Actuator, dofs: slice, dt: float) -> Record:
    gear = np.array(actuator.gear[: dofs.stop - dofs.start])
    is_ball = len(gear) == 3
    used = np.flatnonzero(gear) if gear.any() else [0]
    count = used[-1] + 1 - used[0]
    gear = np.pad(gear[used[0] : used[-1] + 1], (0, 3 - count))
    steps = dt / actuator.timeconst if actuator.filter != "none" else 1.0
    if actuator.filter == "filter" and steps >= 2:
        raise ValueError(
            f"The filter of the actuator {actuator.name!r} is unstable at steps of {dt} s, twice its time constant "
            'or more. Use a shorter step, or dyntype="filterexact".'
        )
    return {
        "dof": dofs.start + used[0],
        "dofs": count,
        "servo": bool(actuator.kp or actuator.kv),
        "filtered": actuator.filter != "none",
        "gear": gear,
        "gear_squared": np.abs(gear) * np.abs(gear).sum(),
        "gain": actuator.gain,
        "bias": actuator.bias,
        "stiffness": actuator.kp,
        "damping": actuator.kv,
        "control_range": actuator.ctrlrange,
        "force_range": actuator.forcerange,
        "activation_range": actuator.actrange,
        "period": math.tau * np.linalg.norm(gear) if is_ball and actuator.gain == actuator.kp > 0 else 0.0,
        "filter_step": -math.expm1(-steps) if actuator.filter == "filterexact" else steps,
    }


def _collision_tables(rig: RigDescription, dt: float) -> dict[str, list[Record]]:
    owners = [index for index, body in enumerate(rig.bodies) for _ in body.geoms]
    geoms = [geom for body in rig.bodies for geom in body.geoms]
    last = np.array(last_dofs(rig))[owners].tolist()
    tables: dict[str, list[Record]] = {"geoms": [], "points": []}
    for index, (geom, count) in enumerate(zip(geoms, ground_points(rig), strict=True)):
        first = len(tables["points"]) if count else -1
        tables["geoms"].append({"kind": GEOM_KINDS[geom.kind], "body": owners[index], "first_point": first})
        if rig.ground:
            tables["points"] += [{"first": index, "dof": last[index], **contact_between(geom, rig.ground, dt)}] * count
    tables["pairs"] = [
        {"first": a, "second": b, "dof": last[a], "other_dof": last[b], **contact_between(geoms[a], geoms[b], dt)}
        for a, b in colliding_pairs(rig).tolist()
    ]
    return tables
