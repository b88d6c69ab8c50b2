# pyright: reportAttributeAccessIssue=false
"""The physics of a compiled model that the solver lacks, each refused by name, and only where it would act.

tests/native/test_model_fields.py lists every field of MuJoCo's model, as read, refused here, or harmless.
"""

from typing import Any

import mujoco
import numpy as np

from .compiled import Compiled, word


def refuse_unsupported(compiled: Compiled, touching: np.ndarray, soft: bool) -> None:
    """`touching` are the geoms that may collide. What only tunes MuJoCo's contacts matters if they are `soft`."""
    model = compiled.model

    def refuse(kind: str, where: Any, fault: str, advice: str = "Remove that") -> None:
        rows = np.asarray(where) != 0
        for index in np.flatnonzero(rows.any(axis=tuple(range(1, rows.ndim))))[:1]:
            raise ValueError(f"The {kind} {compiled.names[kind][index]!r} {fault}, which is not supported. {advice}.")

    if model.nflex:
        raise ValueError("The model has a flex, a soft body, which is not supported. Remove it, or use rigid links.")
    _refuse_options(model, soft)
    plugged = "is driven by a plugin"
    refuse("body", model.body_plugin >= 0, plugged)
    refuse("actuator", model.actuator_plugin >= 0, plugged)
    refuse("body", compiled.in_rig & (model.body_mocapid >= 0), "is a mocap body with joints below it")
    if _has(model, "SLEEP"):
        asleep = model.tree_bodyadr[model.tree_sleep_policy == int(mujoco.mjtSleepPolicy.mjSLEEP_INIT)]
        refuse("body", np.isin(np.arange(model.nbody), asleep), 'starts asleep (sleep="init")')

    refuse("geom", model.geom_surfacevel * touching[:, None], "has a surfacevel")
    refuse("geom", model.geom_adhesion * touching, "has adhesion")
    springs, dampers = compiled.enabled("SPRING"), compiled.enabled("DAMPER")
    if (model.opt.density or model.opt.viscosity) and (springs or dampers):
        ellipsoids = model.geom_fluid[:, 0] * compiled.in_rig[model.geom_bodyid]
        refuse("geom", ellipsoids, 'has fluidshape="ellipsoid"', "Remove that, for drag by each body's inertia")
    if compiled.enabled("CONTACT", "CONSTRAINT"):
        refuse("pair", model.pair_adhesion, "has adhesion")
        if soft and model.opt.cone == int(mujoco.mjtCone.mjCONE_ELLIPTIC):
            differs = (model.pair_solreffriction != model.pair_solref).any(axis=1) & (model.pair_dim > 1)
            refuse("pair", model.pair_solreffriction * differs[:, None], "has a solreffriction")

    linear = "Give it one number"
    refuse("joint", model.jnt_stiffnesspoly * springs, "has a polynomial stiffness", linear)
    refuse("joint", model.jnt_springyield * springs, "has a springyield")
    refuse("joint", _any_dof(model, model.dof_dampingpoly * dampers), "has a polynomial damping", linear)
    for name in ("armature", "damping", "frictionloss", "solref", "solimp"):
        values = getattr(model, f"dof_{name}")
        uneven = _any_dof(model, values != values[model.jnt_dofadr[model.dof_jntid]])
        refuse("joint", uneven & np.isfinite(values).all(), f"has a dof_{name} that differs between its axes", linear)
    turned = [
        kind == int(mujoco.mjtJoint.mjJNT_BALL) and any(own[start] != 1 for own in (model.qpos0, model.qpos_spring))
        for kind, start in zip(model.jnt_type, model.jnt_qposadr, strict=True)
    ]
    refuse("joint", turned, "is a ball whose qpos0 or qpos_spring is turned", "Turn its body instead")
    if model.body_gravcomp.any():  # as an actuator's force, it is only different where those are limited or off
        differs = model.jnt_actfrclimited | (not compiled.enabled("ACTUATION"))
        refuse("joint", model.jnt_actgravcomp & differs, "has actuatorgravcomp within a force limit")

    advice = "Give that to its joints, or couple them with a joint equality"
    for fault, values in (
        ("a range", model.tendon_limited * compiled.enabled("LIMIT", "CONSTRAINT")),
        ("stiffness", np.c_[model.tendon_stiffness, model.tendon_stiffnesspoly] * springs),
        ("damping", np.c_[model.tendon_damping, model.tendon_dampingpoly] * dampers),
        ("frictionloss", model.tendon_frictionloss * compiled.enabled("FRICTIONLOSS", "CONSTRAINT")),
        ("armature", model.tendon_armature),
    ):
        refuse("tendon", values, f"acts, since it has {fault}", advice)

    advice = "Use a motor, position, velocity or general actuator on a joint"
    for field, enum, role, known in (
        ("trntype", mujoco.mjtTrn, "transmission", ("joint", "jointinparent")),
        ("gaintype", mujoco.mjtGain, "gaintype", ("fixed", "affine")),
        ("biastype", mujoco.mjtBias, "biastype", ("none", "affine")),
        ("dyntype", mujoco.mjtDyn, "dyntype", ("none", "filter", "filterexact")),
    ):
        for code in np.unique(codes := getattr(model, f"actuator_{field}")):
            refuse(
                "actuator",
                (codes == code) & (word(enum, code) not in known),
                f"has the {role} {word(enum, code)}",
                advice,
            )
    several = (model.actuator_ctrlnum != 1) | (model.actuator_outnum != 1) | (model.actuator_actnum > 1)
    refuse("actuator", several, "has several inputs, outputs or activations", advice)
    affine = model.actuator_gaintype == int(mujoco.mjtGain.mjGAIN_AFFINE)
    refuse("actuator", model.actuator_gainprm[:, 1:3] * affine[:, None], "has an affine gain, as a damper does", advice)
    on_ball = model.jnt_type[model.actuator_trnid[:, 0]] == int(mujoco.mjtJoint.mjJNT_BALL)
    in_parent = model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
    refuse("actuator", on_ball & in_parent, "drives a ball by jointinparent", "Use joint")
    refuse("actuator", model.actuator_actearly * model.actuator_actnum, "has actearly")
    refuse("actuator", model.actuator_delay, "has a delay", "Remove that, and delay the controls that you pass")
    refuse("actuator", model.actuator_dampingpoly * dampers, "has a polynomial damping", linear)


def _refuse_options(model: mujoco.MjModel, soft: bool) -> None:
    if _has(model, "OVERRIDE"):
        raise ValueError("The flag override is not supported. Give its values to the geoms, in a <default>.")
    tuned = {"The option noslip_iterations": model.opt.noslip_iterations > 0}
    tuned |= {f"The flag {flag.lower()}": _has(model, flag) for flag in ("DIAGEXACT", "SPECULATIVE")}
    for name in (name for name, used in tuned.items() if used and soft):
        raise ValueError(f'{name} is not supported with soft contacts. Remove it, or load with contact_model="rigid".')


def _has(model: mujoco.MjModel, flag: str) -> bool:
    return bool(model.opt.enableflags & int(getattr(mujoco.mjtEnableBit, f"mjENBL_{flag}")))


def _any_dof(model: mujoco.MjModel, values: np.ndarray) -> np.ndarray:
    """For each joint, whether any of its rows has something."""
    return np.isin(np.arange(model.njnt), model.dof_jntid[np.nonzero(values)[0]])
