"""What MuJoCo makes of the same model."""

import copy

import mujoco
import numpy as np
from numpy.testing import assert_allclose

from surefoot.native import Rig, Simulator
from surefoot.native.model.inertia import tensor
from surefoot.native.model.parts import UNLIMITED, Inertial
from surefoot.native.rotations import to_matrix

JOINTS = ("free", "ball", "slide", "hinge")
GEOMS = ("plane", "hfield", "sphere", "capsule", "ellipsoid", "cylinder", "box", "mesh")
DISABLE = mujoco.mjtDisableBit


def compiled(rig):
    return mujoco.MjModel.from_xml_string(rig.to_mjcf())


def forward(model, qpos, qvel=0, ctrl=0, activations=None, pushes=0):
    """We keep an activation for every actuator, and MuJoCo for those with a filter."""
    data = mujoco.MjData(model)
    data.qpos, data.qvel, data.ctrl = qpos, qvel, ctrl
    data.xfrc_applied[1:] = pushes
    if activations is not None:
        data.act = activations[model.actuator_actadr >= 0]
    mujoco.mj_forward(model, data)
    return data


def assert_same_accelerations(rig, model, rng, states):
    """To 1e-9 of the largest, in double. Controls go past their ranges."""
    (qpos, qvel), count = states, len(states[0])
    ctrl, activations = rng.uniform(-1.5, 1.5, (count, rig.nu)), rng.uniform(-0.8, 0.8, (count, rig.nu))
    sim = Simulator(rig, count, precision="float64", threads=1)
    sim.set(qpos, qvel, activations=activations)
    for ours, *state in zip(sim.accelerations(ctrl), qpos, qvel, ctrl, activations, strict=True):
        theirs = forward(model, *state).qacc_smooth
        assert_allclose(ours, theirs, rtol=0, atol=1e-9 * max(abs(theirs).max(), 1))


def assert_written_faithfully(rig, original=None, tolerance=1e-7, states=4):
    """The text is read as an equal rig, and MuJoCo steps it, with its contacts and sensors, as it steps the original.

    The tolerance is of the largest value. The default is near the root of the rounding, where a minimiser stops.
    """
    assert Rig.from_mjcf(rig.to_mjcf()) == rig
    if original is None:
        return
    models, rng = [compiled(rig), copy.copy(original)], np.random.default_rng(0)
    for model in models:
        model.opt.solver, model.opt.iterations, model.opt.ls_iterations, model.opt.tolerance = 2, 100, 50, 1e-12
    readable = np.repeat([not own.unreadable for own in rig.sensors], [own.size for own in rig.sensors]).astype(bool)
    for index in range(states):
        qpos, qvel, ctrl = rig.home, rng.normal(size=rig.nv), rng.uniform(-1.5, 1.5, rig.nu)
        mujoco.mj_integratePos(original, qpos, rng.normal(size=rig.nv), 0.2)
        qpos[2:3] *= 0.5**index if rig.floating else 1  # down into the ground
        ours, theirs = both = [forward(model, qpos, qvel, ctrl) for model in models]
        _close("accelerations", ours.qacc, theirs.qacc, tolerance)
        if not original.opt.disableflags & DISABLE.mjDSBL_SENSOR:
            _close("sensors", ours.sensordata[readable], theirs.sensordata[readable], tolerance)
        for model, data in zip(models, both, strict=True):
            mujoco.mj_step(model, data)
        _close("speeds after a step", ours.qvel, theirs.qvel, tolerance)


def _close(what, ours, theirs, tolerance):
    assert_allclose(ours, theirs, 0, tolerance * abs(theirs).max(initial=1), err_msg=what)


def assert_compiled_alike(rig, model):
    """Every physical value of the rig equals the one that MuJoCo's compiler gave."""
    option, off = model.opt, model.opt.disableflags
    _same("sizes", (rig.nq, rig.nv, rig.nu), (model.nq, model.nv, model.nu))
    _same("qpos0", _unsigned(rig, rig.qpos0), _unsigned(rig, model.qpos0))
    _same("gravity", rig.gravity, option.gravity * (not off & DISABLE.mjDSBL_GRAVITY))
    _same("air", (rig.air_density, rig.viscosity, *rig.wind), (option.density, option.viscosity, *option.wind))
    _same("step", rig.dt, option.timestep)
    root = model.body_rootid[model.jnt_bodyid[0]]
    assert len(rig.bodies) == (model.body_rootid == root).sum()
    contacts = not off & (DISABLE.mjDSBL_CONTACT | DISABLE.mjDSBL_CONSTRAINT)
    for index, body in enumerate(rig.bodies):
        _compare_body(body, model.body(root + index), root)
        theirs = [model.geom(i) for i in np.flatnonzero(model.geom_bodyid == root + index)]
        kinds = {"sphere", "capsule", "box", *(geom.kind for geom in body.geoms)} - {"mesh"}
        theirs = [geom for geom in theirs if GEOMS[geom.type[0]] in kinds]
        for geom, other in zip((own for own in body.geoms if own.kind != "mesh"), theirs, strict=True):
            _compare_geom(geom, other, other.pos, to_matrix(other.quat), contacts)
    if rig.ground and (named := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, rig.ground.name)) >= 0:
        placed = forward(model, model.qpos0).geom(named)
        _compare_geom(rig.ground, model.geom(named), placed.xpos, placed.xmat.reshape(3, 3), contacts)
    for index, joint in enumerate(rig.joints):
        _compare_joint(joint, model, index, limits=not off & (DISABLE.mjDSBL_LIMIT | DISABLE.mjDSBL_CONSTRAINT))
    for index, actuator in enumerate(rig.actuators):
        _compare_actuator(actuator, model, index, rig)
    number = {name: root + index for index, name in enumerate(rig.body_names)}
    signatures = {(min(pair) << 16) + max(pair) for pair in ([number[name] for name in two] for two in rig.excludes)}
    assert signatures == set(model.exclude_signature)


def _same(what, ours, theirs, tolerance=1e-10):
    assert_allclose(ours, np.reshape(theirs, np.shape(ours)), tolerance, tolerance, err_msg=what)


def _unsigned(rig, qpos):
    return [*qpos[:3], *to_matrix(qpos[3:7]).ravel(), *qpos[7:]] if rig.floating else qpos


def _compare_body(body, other, root):
    assert other.name in ("", body.name)
    assert max(other.parentid[0] - root, -1) == body.parent
    _same(f"{body.name}: pose", [body.pos, *to_matrix(body.quat)], [other.pos, *to_matrix(other.quat)])
    _same(f"{body.name}: mass", body.inertial.mass, other.mass)
    if body.inertial.mass:
        _same(f"{body.name}: centre", body.inertial.pos, other.ipos)
        inertia, scale = tensor(Inertial(quat=other.iquat, moments=other.inertia)), other.inertia.max() or 1
        # MuJoCo's search for the principal axes stops at about 1e-6 rad.
        _same(f"{body.name}: inertia", tensor(body.inertial) / scale, inertia / scale, 1e-5)


def _compare_geom(geom, other, position, rotation, contacts):
    assert GEOMS[other.type[0]] == geom.kind
    _same(f"{geom.name}: size", geom.size, other.size[: len(geom.size)])
    _same(f"{geom.name}: pose", [geom.pos, *to_matrix(geom.quat)], [position, *rotation])
    _same(f"{geom.name}: masks", [geom.contype, geom.conaffinity], np.r_[other.contype, other.conaffinity] * contacts)
    soft = geom.softness
    _same(
        f"{geom.name}: surface",
        [
            geom.friction,
            geom.spin_friction,
            geom.roll_friction,
            geom.condim,
            geom.priority,
            *soft.solref,
            *soft.solimp,
            soft.margin,
        ],
        np.r_[other.friction, other.condim, other.priority, other.solref, other.solimp, other.margin],
    )


def _compare_joint(joint, model, index, limits):
    other = model.joint(index)
    assert JOINTS[other.type[0]] == joint.kind
    _same(
        f"{joint.name}: passive",
        [joint.stiffness, joint.damping, joint.armature],
        [other.stiffness[0], other.damping[0], other.armature[0]],
    )
    _same(f"{joint.name}: dry friction", joint.frictionloss, other.frictionloss[0])
    forcerange = model.jnt_actfrcrange[index] if model.jnt_actfrclimited[index] else UNLIMITED
    _same(f"{joint.name}: forcerange", joint.forcerange, forcerange)
    _same(f"{joint.name}: anchor", joint.pos, other.pos)
    _same(f"{joint.name}: range", joint.range, other.range if other.limited and limits else UNLIMITED)
    if joint.nv == 1:
        _same(f"{joint.name}: axis", [*joint.axis, joint.springref], np.r_[other.axis, other.qpos_spring])
    if joint.limited:
        soft = joint.softness
        theirs = np.r_[model.jnt_solref[index], model.jnt_solimp[index], other.margin]
        _same(f"{joint.name}: softness", [*soft.solref, *soft.solimp, soft.margin], theirs)


def _compare_actuator(actuator, model, index, rig):
    other, name = model.actuator(index), actuator.name
    assert rig.joints[other.trnid[0]].name == actuator.joint
    _same(f"{name}: gear", actuator.gear, other.gear[:3])
    _same(
        f"{name}: law",
        [actuator.gain, actuator.bias, -actuator.kp, -actuator.kv],
        np.r_[other.gainprm[0], other.biasprm[:3] * other.biastype],
    )
    assert actuator.filter == {0: "none", 2: "filter", 3: "filterexact"}[other.dyntype[0]]
    if actuator.filter != "none":
        _same(f"{name}: time constant", actuator.timeconst, other.dynprm[0])
    for kind in ("ctrl", "act", "force"):
        limited, ends = (getattr(model, f"actuator_{kind}{part}")[index] for part in ("limited", "range"))
        _same(f"{name}: {kind}range", getattr(actuator, f"{kind}range"), ends if limited else UNLIMITED)
