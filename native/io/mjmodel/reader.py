# pyright: reportAttributeAccessIssue=false
"""A rig from the model that MuJoCo has compiled."""

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from ...model.description import RigDescription
from ...model.parts import UNLIMITED, ZERO, Actuator, Body, Inertial, Joint, Option
from ..spec.assets import Assets
from .compiled import Compiled, limits, softness, vector, word
from .constraints import read_equalities, read_excludes, read_pairs
from .geoms import Geoms
from .sensors import Sensors, measured_geoms
from .unsupported import refuse_unsupported

INTEGRATORS = {"euler": "Euler", "implicitfast": "implicitfast", "rk4": "RK4"}


def read_model(model: mujoco.MjModel, settings: dict[str, Any], assets: Assets | None = None) -> RigDescription:
    """`settings` take the place of the model's contact model and integrator."""
    if not isinstance(model, mujoco.MjModel):
        raise ValueError(f"The model is a {type(model).__name__}, but must be a compiled mujoco.MjModel.")
    compiled = Compiled(model, assets or Assets())
    settings = _settings(compiled, settings)
    geoms = Geoms(compiled, measured_geoms(model))
    refuse_unsupported(compiled, geoms.touching, soft=settings["contact_model"] == "soft")
    sensors = Sensors(compiled, geoms)
    return RigDescription(
        model.names.partition(b"\0")[0].decode(errors="replace"),
        tuple(_body(compiled, index, geoms, sensors) for index in np.flatnonzero(compiled.in_rig).tolist()),
        tuple(_actuator(compiled, index) for index in range(model.nactuator)),
        geoms.ground,
        tuple(read_excludes(compiled, geoms.touching)),
        terrain=tuple(geoms.terrain),
        pairs=tuple(read_pairs(compiled)),
        equalities=tuple(read_equalities(compiled)),
        world_sites=tuple(sensors.sites["world"].values()),
        sensors=sensors.sensors,
        visuals=tuple(geoms.visuals),
        **_keyframes(compiled),
        **settings,
    )


def _settings(compiled: Compiled, chosen: dict[str, Any]) -> dict[str, Any]:
    option, texts, air = compiled.model.opt, compiled.texts, _has_passive_forces(compiled)
    own = word(mujoco.mjtIntegrator, option.integrator)
    # Our own integrator is written beside MuJoCo's default one, so a file or model that now asks for another gets that.
    integrator = chosen.get("integrator") or (own == "euler" and texts.get("integrator")) or INTEGRATORS.get(own)
    if not integrator:
        raise ValueError(
            f'The integrator "{own}" is not supported. The nearest is "implicitfast": '
            'put that in <option>, or load with integrator="implicitfast".'
        )
    words: list[Any] = [word(mujoco.mjtFricMix, option.fricmix), word(mujoco.mjtSolMix, option.solmix)]
    words += map(compiled.enabled, ("EULERDAMP", "REFSAFE", "FILTERPARENT", "MULTICCD"))
    cone: Any = word(mujoco.mjtCone, option.cone)
    return {
        "dt": option.timestep,
        "gravity": vector(option.gravity) if compiled.enabled("GRAVITY") else ZERO,
        "air_density": option.density * air,
        "viscosity": option.viscosity * air,
        "wind": vector(option.wind),
        "magnetic": vector(option.magnetic),
        "option": Option(cone, option.impratio, *words),
        "integrator": integrator,
        "contact_model": chosen.get("contact_model") or texts.get("contact_model", "soft").lower(),
        "task_dt": float(texts["task_dt"]) if "task_dt" in texts else None,
        "task_actions": texts.get("task_actions"),
    }


def _has_passive_forces(compiled: Compiled) -> bool:
    """Without springs and dampers, MuJoCo leaves out the air and gravity compensation too."""
    return compiled.enabled("SPRING") or compiled.enabled("DAMPER")


def _body(compiled: Compiled, index: int, geoms: Geoms, sensors: Sensors) -> Body:
    model, name = compiled.model, compiled.names["body"][index]
    joints = tuple(_joint(compiled, model.body_jntadr[index] + own) for own in range(model.body_jntnum[index]))
    pos, quat = model.body_pos[index], model.body_quat[index]
    if joints and joints[0].kind == "free":
        pos, quat = model.qpos0[:3], model.qpos0[3:7]
    frame = (vector(own[index]) for own in (model.body_ipos, model.body_iquat, model.body_inertia))
    return Body(
        name,
        max(int(model.body_parentid[index]) - compiled.root, -1),
        vector(pos),
        vector(quat),
        Inertial(float(model.body_mass[index]), *frame),
        joints,
        tuple(geoms.of_bodies[index]),
        float(model.body_gravcomp[index]) * _has_passive_forces(compiled),
        tuple(sensors.sites[name].values()),
    )


def _joint(compiled: Compiled, index: int) -> Joint:
    model, on = compiled.model, compiled.enabled
    kind: Any = word(mujoco.mjtJoint, model.jnt_type[index])
    scalar, dof, start = kind in ("hinge", "slide"), model.jnt_dofadr[index], model.jnt_qposadr[index]
    reflected = np.square(model.actuator_gear[:, 0]) * (model.actuator_trnid[:, 0] == index)
    return Joint(
        compiled.names["joint"][index],
        kind,
        vector(model.jnt_pos[index]),
        vector(model.jnt_axis[index]) if scalar else Joint.axis,
        limits(model.jnt_limited[index] and kind != "free" and on("LIMIT", "CONSTRAINT"), model.jnt_range[index]),
        float(model.qpos0[start]) if scalar else 0.0,
        float(model.qpos_spring[start]) if scalar else 0.0,
        float(model.jnt_stiffness[index]) * on("SPRING"),
        float(model.dof_damping[dof] + reflected @ model.actuator_damping) * on("DAMPER"),
        float(model.dof_armature[dof] + reflected @ model.actuator_armature),
        softness(model.jnt_solref[index], model.jnt_solimp[index], model.jnt_margin[index]),
        float(model.dof_frictionloss[dof]) * on("FRICTIONLOSS", "CONSTRAINT"),
        softness(model.dof_solref[dof], model.dof_solimp[dof]),
        limits(model.jnt_actfrclimited[index] and scalar, model.jnt_actfrcrange[index]),
    )


def _actuator(compiled: Compiled, index: int) -> Actuator:
    """One that is disabled keeps its place among the controls, and gives no force."""
    model, group = compiled.model, int(compiled.model.actuator_group[index])
    works = compiled.enabled("ACTUATION") and not (0 <= group <= 30 and model.opt.disableactuator >> group & 1)
    affine = works and model.actuator_biastype[index] == int(mujoco.mjtBias.mjBIAS_AFFINE)
    bias, stiffness, damping = model.actuator_biasprm[index, :3].tolist() if affine else ZERO
    dynamics: Any = word(mujoco.mjtDyn, model.actuator_dyntype[index])
    clamped = model.actuator_ctrllimited[index] and compiled.enabled("CLAMPCTRL")
    return Actuator(
        compiled.names["actuator"][index],
        compiled.names["joint"][model.actuator_trnid[index, 0]],
        vector(model.actuator_gear[index, :3]),
        float(model.actuator_gainprm[index, 0]) if works else 0.0,
        bias,
        kp=0.0 - stiffness,
        kv=0.0 - damping,
        filter=dynamics,
        timeconst=1.0 if dynamics == "none" else float(model.actuator_dynprm[index, 0]),
        ctrlrange=limits(clamped, model.actuator_ctrlrange[index]),
        forcerange=limits(model.actuator_forcelimited[index], model.actuator_forcerange[index]) if works else UNLIMITED,
        actrange=limits(model.actuator_actlimited[index] and dynamics != "none", model.actuator_actrange[index]),
    )


def _keyframes(compiled: Compiled) -> dict[str, Any]:
    model, count = compiled.model, compiled.model.nkey
    activations = np.zeros((count, model.nu))
    activations[:, model.actuator_actadr >= 0] = model.key_act
    tables = {"key_qvel": model.key_qvel, "key_ctrl": model.key_ctrl, "key_activations": activations}

    def is_blank(key: int) -> bool:
        changes = [model.key_qpos[key] - model.qpos0, *(table[key] for table in tables.values())]
        return not (compiled.given["key"][key] or any(own.any() for own in changes))

    def named(table: np.ndarray) -> Iterator[tuple[str, tuple]]:
        return zip(compiled.names["key"][:count], map(vector, table), strict=False)

    while count and is_blank(count - 1):  # room that <size nkey> reserved
        count -= 1
    return {name: tuple(named(table)) for name, table in ({"keyframes": model.key_qpos} | tables).items()}
