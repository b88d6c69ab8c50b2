"""Moves as one JSON file, which schema.json describes."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...native import Rig
from ...native.rotations import to_matrix
from ...native.util.files import replacing
from .controller import shapes
from .move import Move
from .performer import ASSIST, SOLVERS
from .reference import FPS, LONGEST, ReferenceClip

FORMAT, VERSION = "surefoot-moves", 1
LARGEST = 1e4


def save_moves(moves: Mapping[str, Move], path: str | os.PathLike[str]) -> None:
    content = encode(moves)
    with replacing(path) as draft:
        draft.write_bytes(content)


def encode(moves: Mapping[str, Move]) -> bytes:
    return json.dumps(document_of(moves), separators=(",", ":")).encode() + b"\n"


def document_of(moves: Mapping[str, Move]) -> dict[str, Any]:
    rigs = {move.clip.rig for move in moves.values()}
    if len(rigs) != 1:
        raise ValueError(f"there are {len(moves)} moves on {len(rigs)} rigs, but a file holds moves of one rig.")
    rig = rigs.pop()
    document: dict[str, Any] = {"format": FORMAT, "version": VERSION, "fps": FPS}
    document["rig"] = rig_entry(rig) | {"mjcf": rig.to_mjcf()}
    document["moves"] = {
        name: {
            "controller": move.controller,
            "solver": move.solver,
            "assist": ASSIST if move.assist else None,
            "loop": move.clip.loop,
            "poses": move.clip.poses.tolist(),
            "stance": move.clip.stance.tolist(),
            # The shortest decimals that give each single-precision number back.
            "parameters": {key: values.astype(str).astype(float).tolist() for key, values in move.parameters.items()},
        }
        for name, move in moves.items()
    }
    return document


def load_moves(path: str | os.PathLike[str]) -> dict[str, Move]:
    """Each plays exactly as it did when it was trained."""
    try:
        document = json.loads(Path(path).read_bytes())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f"its format is not {FORMAT!r}. `surefoot moves` writes one.")
        if (document["version"], document["fps"]) != (VERSION, FPS):
            raise ValueError(
                f"it has version {document['version']!r} at {document['fps']!r} frames a second, "
                f"but this Surefoot reads version {VERSION} at {FPS}."
            )
        rig = _rig(document["rig"])
        return {name: _move(rig, entry) for name, entry in document["moves"].items()}
    except KeyError as error:
        raise ValueError(f"{os.fspath(path)}: it lacks the field {error}.") from error
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{os.fspath(path)} is not a file of moves: {error}") from error


def rig_entry(rig: Rig) -> dict[str, Any]:
    """What an engine needs of the rig, so that it need not read MJCF."""
    servos, described = {actuator.joint: actuator for actuator in rig.actuators}, []
    for body in rig.bodies:
        (geom,), (joint,) = body.geoms, body.joints
        half = to_matrix(geom.quat)[:, 2] * geom.size[1]
        entry = {"name": body.name, "parent": body.parent, "offset": list(body.pos), "mass": body.inertial.mass}
        entry["inertia"] = list(body.inertial.moments)
        entry["capsule"] = {"ends": np.round([geom.pos - half, geom.pos + half], 6).tolist(), "radius": geom.size[0]}
        if servo := servos.get(joint.name):
            entry["joint"] = {"limit": joint.range[1], "damping": joint.damping}
            entry["motor"] = {"stiffness": servo.kp, "damping": servo.kv, "torque": servo.forcerange[1]}
        described.append(entry)
    return {"bodies": described, "friction": rig.ground and rig.ground.friction}


def _rig(entry: dict[str, Any]) -> Rig:
    rig, ragdoll = Rig.from_mjcf(entry["mjcf"], contact_model="rigid", integrator="momentum"), Rig.load("ragdoll")

    def layout(rig: Rig) -> tuple[object, ...]:
        shapes = [(body.name, body.parent, len(body.joints), [geom.kind for geom in body.geoms]) for body in rig.bodies]
        return shapes, rig.nq, rig.dt, rig.gravity, [(each.joint, each.gear, each.kp > 0) for each in rig.actuators]

    if layout(rig) != layout(ragdoll):
        raise ValueError("its rig does not have the ragdoll's bodies, servos, step and gravity.")
    if rig_entry(rig) != {"bodies": entry["bodies"], "friction": entry["friction"]}:
        raise ValueError("its rig's bodies or friction disagree with its MJCF. Change both, or neither.")
    return rig


def _move(rig: Rig, entry: dict[str, Any]) -> Move:
    frames = len(entry["poses"])
    if not 3 <= frames <= LONGEST * FPS + 1:
        raise ValueError(f"a move has {frames} poses, but takes 3 to {LONGEST * FPS + 1}.")
    if entry["solver"] not in SOLVERS or entry["assist"] not in (ASSIST, None):
        raise ValueError(f"a move's solver must be 'xpbd' or 'aba', and its assist null or {json.dumps(ASSIST)}.")
    if not isinstance(entry["loop"], bool):
        raise ValueError(f"loop is {entry['loop']!r}, but must be true or false.")
    poses, stance = _numbers(entry, "poses", (frames, rig.nq)), _numbers(entry, "stance", (frames, 2))
    if abs(np.linalg.norm(poses[:, 3:].reshape(-1, 4), axis=1) - 1).max() > 1e-3 or abs(stance - 0.5).max() > 0.5:
        raise ValueError("quaternions must be of unit length, and each stance from 0 to 1.")
    clip = ReferenceClip(rig, poses, stance, entry["loop"])
    wanted = shapes(clip, entry["controller"]).items()
    parameters = {name: _numbers(entry["parameters"], name, shape).astype(np.float32) for name, shape in wanted}
    return Move(clip, parameters, entry["assist"] is not None, entry["solver"])


def _numbers(entry: dict[str, Any], name: str, shape: tuple[int, ...]) -> np.ndarray:
    values = np.array(entry[name], float)
    if values.shape != shape or not (abs(values) < LARGEST).all():
        raise ValueError(f"{name} has shape {values.shape}, but must have {shape}, of numbers under {LARGEST:g}.")
    return values
