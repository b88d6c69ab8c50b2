"""A rig as the flat tables that native/src/model/model.h describes."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..extension import GEOM_KINDS, INTEGRATORS, JOINT_KINDS, Tables, record_types
from ..model.description import RigDescription
from ..model.parts import IDENTITY, UNLIMITED, ZERO, Body, Joint
from . import joint_rows
from .actuators import actuator_records
from .collision_pairs import Collisions, collision_tables, reach_of, surface_of
from .softness import Record, softness_record

USUAL_SLOTS = 48
SEPARATIONS, SIMPLICES = 101, 13  # pairs share these places by their index. A prime keeps those of regular limbs apart.
SEARCHED = {GEOM_KINDS[kind] for kind in ("ellipsoid", "cylinder", "mesh")}
# A sweep starts from the last step's impulses, which a shorter step changes less.
SWEEPS_A_SECOND, FEWEST_SWEEPS, MOST_SWEEPS = 1200, 5, 8
LONG_CHAIN = 16  # bodies from the root to a leaf
SWEEP_LIMIT = 60
TOLERANCE = 0.01
FEW_DOFS = 12


def model_tables(
    rig: RigDescription, dt: float, max_contacts: int | None, precision: str, xpbd_substeps: int = 0
) -> Tables:
    """XPBD has one contact law and one integrator, and a slot for every point that can touch the ground."""
    if xpbd_substeps:
        rig = rig.replace(contact_model="rigid", integrator="momentum")
    bodies = without_free_joint(rig)
    joints = [joint for body in bodies for joint in body.joints]
    joint_records = list(_joints(rig, joints))
    ends = {joint.name: record["dof"] + joint.nv for joint, record in zip(joints, joint_records, strict=True)}
    collisions = collision_tables(rig, dt, by_point=bool(xpbd_substeps))
    tables: dict[str, list[Record]] = {
        "bodies": list(_bodies(bodies)),
        "joints": joint_records,
        "dofs": list(_dofs(bodies)),
        "actuators": list(actuator_records(rig, dt)),
        "limits": [
            {"first": index, "dof": ends[joint.name] - 1, "range": joint.range}
            | {"softness": softness_record(joint.softness, dt, rig.option.refsafe)}
            for index, joint in enumerate(joints)
            if joint.limited
        ],
        "dry_friction": list(joint_rows.dry_friction(rig, dt)),
        "connects": list(joint_rows.connects(rig, dt)),
        "couplings": list(joint_rows.couplings(rig, joints, dt)),
        **collisions.records,
    }
    settings = _dynamics_settings(rig, bodies[0], dt, tables) | _constraint_settings(rig, dt, tables)
    settings["slots"] = (0, 0, collisions.ground_points) if xpbd_substeps else _slots(tables, collisions, max_contacts)
    tables["settings"] = [settings | {"xpbd_substeps": xpbd_substeps}]
    arrays = {name: _array(records, record_types(precision)[name]) for name, records in tables.items()}
    return arrays | collisions.terrain | collisions.hulls.tables(precision) | {"ancestors": _ancestors(arrays["dofs"])}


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
    surfaces = [(surface_of(own), own.vertices) for own in geoms]
    air = rig.air_density, rig.viscosity, rig.wind
    dragged = [body.inertial for body in rig.bodies] if any(air[:2]) else None
    laws = (
        rig.contact_model,
        rig.integrator,
        rig.option,
        rig.gravity,
        air,
        dragged,
        [own.gravcomp for own in rig.bodies],
    )
    return (
        structure(rig),
        rig.joints,
        rig.actuators,
        surfaces,
        rig.excludes,
        rig.pairs,
        rig.equalities,
        rig.terrain,
        laws,
    )


def _array(records: list[Record], dtype: np.dtype) -> np.ndarray:
    array = np.zeros(len(records), dtype)
    for name in records[0] if records else ():
        values = [record[name] for record in records]
        array[name] = _array(values, dtype[name]) if dtype[name].names else values
    return array


def without_free_joint(rig: RigDescription) -> tuple[Body, ...]:
    if not rig.floating:
        return rig.bodies
    free = replace(rig.joints[0], pos=ZERO, ref=0.0)
    slides = (replace(free, kind="slide", axis=tuple(axis)) for axis in np.eye(3).tolist())
    root = replace(rig.bodies[0], pos=ZERO, quat=IDENTITY, joints=(*slides, replace(free, kind="ball")))
    return (root, *rig.bodies[1:])


def _is_floating(rig: RigDescription) -> bool:
    """Whether only outside forces change its momentum."""
    return rig.floating and not (rig.joints[0].damping or rig.joints[0].armature or rig.joints[0].frictionloss)


def _dynamics_settings(rig: RigDescription, root: Body, dt: float, tables: dict[str, list[Record]]) -> Record:
    kinds = [joint.kind for joint in root.joints]
    is_damped = any(joint.damping for joint in rig.joints)
    in_air = bool(rig.air_density or rig.viscosity)
    implicit_air = in_air and (rig.contact_model, rig.integrator) == ("soft", "implicitfast")
    implicit = {
        "Euler": is_damped and rig.option.eulerdamp,
        "implicitfast": is_damped or implicit_air or any(own.kv for own in rig.actuators),
    }
    return {
        "dt": dt,
        "gravity": rig.gravity,
        "air_density": rig.air_density,
        "viscosity": rig.viscosity,
        "wind": rig.wind,
        "qpos_size": rig.nq,
        "root_slides": next((index for index, kind in enumerate(kinds) if kind != "slide"), len(kinds)),
        "floating": _is_floating(rig),
        "remainders": max(3, *(joint["remainder"] + 1 for joint in tables["joints"])),
        "gravcomp": any(body.gravcomp for body in rig.bodies),
        "joint_force_ranges": any(joint.forcerange != UNLIMITED for joint in rig.joints),
        "integrator": INTEGRATORS[rig.integrator],
        "implicit_damping": implicit.get(rig.integrator, False),
        "implicit_air": implicit_air,
        "bounded_servos": any(own["servo"] and own["force_range"] != UNLIMITED for own in tables["actuators"]),
    }


def _constraint_settings(rig: RigDescription, dt: float, tables: dict[str, list[Record]]) -> Record:
    """Short rigid rigs take a fixed count of sweeps, so that a step is a smooth function for an optimiser."""
    soft, contacts = rig.contact_model == "soft", tables["pairs"] + tables["grounded"]
    weighted = soft or any(tables[name] for name in ("dry_friction", "connects", "couplings"))
    depths = [0] * (len(rig.bodies) + 1)
    for index, body in enumerate(rig.bodies):
        depths[index] = depths[body.parent] + 1
    searched = len(tables["pairs"]) * any(geom["kind"] in SEARCHED for geom in tables["geoms"])
    sweeps = min(max(round(SWEEPS_A_SECOND * dt), FEWEST_SWEEPS), MOST_SWEEPS)
    return {
        "ground_normal": rig.ground_normal,
        "pair_margin": max([0.0, *(pair["softness"]["margin"] for pair in tables["pairs"])]) / 2 + 1e-4,
        "reach": reach_of(rig),
        "plane_candidates": max([-1, *(geom["ground_candidate"] for geom in tables["geoms"])]) + 1,
        "separations": min(searched, SEPARATIONS),
        "simplices": min(searched, SIMPLICES),
        "soft": soft,
        "weighted": weighted,
        "elliptic": rig.option.cone == "elliptic",
        "multiccd": rig.option.multiccd,
        "inverse_impratio": 1 / rig.option.impratio,
        "frictional": [False, *(any(own["friction"][0] for own in tables[name]) for name in ("pairs", "grounded"))],
        "wide_contacts": soft
        and any(any(own["friction"][2:]) or len(set(own["friction"][:2])) > 1 for own in contacts),
        "fewest_sweeps": 1 if soft else sweeps,
        "most_sweeps": SWEEP_LIMIT if weighted or max(depths) > LONG_CHAIN else sweeps,
        "tolerance": _tolerance(rig),
    }


def _tolerance(rig: RigDescription) -> float:
    if rig.integrator == "RK4" or rig.nv <= FEW_DOFS:  # stages start each other well, and few rows cost little
        return TOLERANCE / 10
    # Closed chains, elliptic cones, the close points of a mesh and light links without armature all converge slowly.
    has_meshes = any(geom.kind == "mesh" for body in rig.bodies for geom in body.geoms)
    has_armature = any(joint.armature for joint in rig.joints)
    is_slow = rig.equalities or rig.option.cone == "elliptic" or has_meshes or not has_armature
    return TOLERANCE * (0.3 if is_slow else 1)


def _slots(tables: dict[str, list[Record]], collisions: Collisions, max_contacts: int | None) -> tuple[int, int, int]:
    """By default, room for every limit, every point on the plane, and three contacts with the rig for each geom."""
    with_itself = max_contacts or max(USUAL_SLOTS, 3 * len(tables["geoms"]))
    with_ground = max_contacts or max(USUAL_SLOTS, collisions.ground_points)
    return len(tables["limits"]), min(collisions.self_points, with_itself), with_ground if tables["grounded"] else 0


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
            "gravcomp": body.gravcomp,
            "principal_axes": body.inertial.quat,
            "drag_box": [math.sqrt(max(6 * (sum(moments) - 2 * own) / mass, 0)) if mass else 0 for own in moments],
        }


def _joints(rig: RigDescription, joints: list[Joint]) -> Iterator[Record]:
    servoed = {actuator.joint for actuator in rig.actuators if actuator.kp}
    remainders = itertools.count(0 if rig.floating else 3)  # the first three are a floating root's
    qpos = dof = 0
    for joint in joints:
        yield {
            "kind": JOINT_KINDS[joint.kind],
            "qpos": qpos,
            "dof": dof,
            "anchored": any(joint.pos),
            "coordinate": joint.limited or joint.stiffness > 0 or joint.name in servoed,
            "remainder": next(remainders) if joint.nv == 1 and not joint.limited else -1,
            "along": np.flatnonzero(joint.axis)[0] if np.count_nonzero(joint.axis) == 1 else -1,
            "axis": joint.axis,
            "reference": joint.ref,
        }
        qpos, dof = qpos + joint.nq, dof + joint.nv


def _dofs(bodies: tuple[Body, ...]) -> Iterator[Record]:
    ends = np.cumsum([sum(joint.nv for joint in body.joints) for body in bodies])
    for index in range(len(bodies) - 1, 0, -1):
        ends[bodies[index].parent] = max(ends[bodies[index].parent], ends[index])
    parents, last = [], [-1] * (len(bodies) + 1)  # of each degree of freedom; the last that moves each body
    for index, body in enumerate(bodies):
        last[index] = last[body.parent]
        for _ in range(sum(joint.nv for joint in body.joints)):
            parents.append(last[index])
            last[index] = len(parents) - 1
    first, children = 0, Counter(parents)
    for body, end in zip(bodies, ends, strict=True):
        for joint in body.joints:
            for place in range(joint.nv):
                yield {
                    "parent": parents[first + place],
                    "children": children[first + place],
                    "place": place,
                    "index": first + place,
                    "subtree_end": end,
                    "joint_last": first + joint.nv - 1,
                    "armature": joint.armature,
                    "damping": joint.damping,
                    "stiffness": joint.stiffness,
                    "spring_rest": joint.springref if joint.nv == 1 else 0.0,
                    "force_range": joint.forcerange,
                }
            first += joint.nv


def _ancestors(dofs: np.ndarray) -> np.ndarray:
    moved = np.arange(-1, len(dofs))[:, None]
    moves = np.pad((dofs["index"] <= moved) & (moved < dofs["subtree_end"]), ((0, 0), (0, -len(dofs) % 64)))
    return np.packbits(moves, axis=1).view(">u8").astype(np.ulonglong).T.ravel()
