# pyright: reportAttributeAccessIssue=false
"""A rig as MuJoCo's model, with sensors for the contact forces on each body."""

import math
from typing import NamedTuple

import mujoco

from ...native import Rig
from ...native.diagnostics.reference import ITERATIONS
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


def translate(rig: Rig, dt: float) -> Translation:
    forces = [
        Sensor(f"{kind} force on {body}/", "contact", 3, source, ("body", body), parameters=NET_FORCE)
        for kind, source in (("ground", ("body", "world")), ("self", ("xbody", rig.bodies[0].name)))
        for body in rig.body_names
    ]
    with quietly():
        spec = mujoco.MjSpec.from_string(rig.replace(sensors=(*rig.sensors, *forces)).to_mjcf())
        for body in spec.bodies[1:]:
            body.simple = False  # or its centre of mass could not be moved
        model = spec.compile()
    notes, division = [], 1
    if rig.contact_model == "rigid":
        notes.append('MuJoCo has no "rigid" contacts, and uses its soft ones.')
    if rig.integrator == "momentum":
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
        notes.append('MuJoCo has no "momentum" integrator, and uses "discrete", which is as implicit.')
    if notes and (division := math.ceil(dt / LONGEST_STEP - 1e-9)) > 1:
        notes.append(f"MuJoCo takes {division} steps for each one of {1000 * dt:.3g} ms.")
    if errors := rig.hull_errors.values():
        notes.append(f"Both engines have {len(errors)} meshes as simplified hulls, within {1000 * max(errors):.2g} mm.")
    model.opt.timestep, model.opt.solver, model.opt.iterations = (
        dt / division,
        mujoco.mjtSolver.mjSOL_NEWTON,
        ITERATIONS,
    )
    return Translation(model, division, tuple(notes))
