# pyright: reportAttributeAccessIssue=false
"""A rig as MuJoCo's model, with sensors for the contact forces on each body."""

import math
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from ...native import Rig
from ...native.diagnostics.reference import ITERATIONS, compile_file
from ...native.io.spec.compiler import quietly
from ...native.model.sensors import DATA, REDUCTIONS, Sensor

LONGEST_STEP = 0.0025  # s: for a rig whose own physics allows longer steps than MuJoCo's does
NET_FORCE = (1 << list(DATA["contact"]).index("force"), REDUCTIONS.index("netforce"), 1)


class Translation(NamedTuple):
    model: mujoco.MjModel
    """Its last sensors are the ground's force on each body, and then the rig's own."""
    division: int
    """How many of its steps make one of the simulator's."""
    notes: tuple[str, ...]
    """A sentence for each thing that has no twin in MuJoCo."""


def translate(rig: Rig, dt: float, file: Path | None = None) -> Translation:
    """With the `file` that the rig came from, its simplified hulls are whole again."""
    meshes = _whole_meshes(rig, file) if file and rig.hull_errors else {}
    forces = [
        Sensor(f"{kind} force on {body}/", "contact", 3, source, ("body", body), parameters=NET_FORCE)
        for kind, source in (("ground", ("body", "world")), ("self", ("xbody", rig.bodies[0].name)))
        for body in rig.body_names
    ]
    with quietly():
        spec = mujoco.MjSpec.from_string(rig.replace(sensors=(*rig.sensors, *forces)).to_mjcf())
        for body in spec.bodies[1:]:
            body.simple = False  # or its centre of mass could not be moved
        for name, vertices in meshes.items():
            spec.mesh(spec.geom(name).meshname).uservert = vertices.ravel()
        model = spec.compile()
    notes, division = [], 1
    if rig.contact_model == "rigid":
        notes.append('MuJoCo has no "rigid" contacts, and uses its soft ones.')
    if rig.integrator == "momentum":
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
        notes.append('MuJoCo has no "momentum" integrator, and uses "discrete", which is as implicit.')
    if notes and (division := math.ceil(dt / LONGEST_STEP - 1e-9)) > 1:
        notes.append(f"MuJoCo takes {division} steps for each one of {1000 * dt:.3g} ms.")
    if errors := [error for name, error in rig.hull_errors.items() if name not in meshes]:
        notes.append(f"Both engines have {len(errors)} meshes as simplified hulls, within {1000 * max(errors):.2g} mm.")
    model.opt.timestep, model.opt.solver = dt / division, mujoco.mjtSolver.mjSOL_NEWTON
    model.opt.iterations, model.opt.tolerance = ITERATIONS, 1e-10  # at 1e-8, elliptic cones leave errors of 0.1%
    return Translation(model, division, tuple(notes))


def _whole_meshes(rig: Rig, file: Path) -> dict[str, np.ndarray]:
    """By the geom's name. A simplified hull keeps some of its mesh's vertices, and is known by them."""
    model = compile_file(file, rig)
    meshes = [(own, set(map(bytes, own))) for own in np.split(model.mesh_vert, model.mesh_vertadr[1:])]
    kept = {geom.name: set(map(bytes, np.array(geom.vertices, np.float32))) for geom in rig.geoms if geom.hull_error}
    return {name: mesh for name, some in kept.items() for mesh, every in meshes if some <= every}
