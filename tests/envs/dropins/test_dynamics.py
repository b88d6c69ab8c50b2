"""The fields of mjData that the solver reports, beside MuJoCo's."""

import numpy as np
import pytest

from surefoot.native import Rig, Simulator

from ..common import ASSETS

mujoco = pytest.importorskip("mujoco")

OF_BODIES = ("xpos", "xmat", "xipos", "cinert", "cvel", "cacc", "cfrc_ext", "cfrc_int")
FIELDS = (*OF_BODIES, "qpos", "qvel", "actuator_force", "qfrc_actuator", "qfrc_constraint")


@pytest.mark.parametrize("substeps", [0, 2], ids=["forward", "step"])
@pytest.mark.parametrize("integrator", ["EULER", "IMPLICITFAST", "RK4"])
@pytest.mark.parametrize("file", ["humanoid", "hopper"])
def test_each_field_is_as_mujoco_leaves_it(file, integrator, substeps, monkeypatch):
    """Along a fall with a push, with the contact solver run to a millionth, or to its limit of sweeps."""
    monkeypatch.setattr("surefoot.native.compile.tables.TOLERANCE", 1e-6)
    model = mujoco.MjModel.from_xml_path(str(ASSETS / f"{file}.xml"))
    model.opt.integrator, model.opt.solver = getattr(mujoco.mjtIntegrator, f"mjINT_{integrator}"), 2
    data, rng = mujoco.MjData(model), np.random.default_rng(0)
    simulator = Simulator(Rig.from_mujoco(model), 1, threads=1, precision="float64")
    data.xfrc_applied[2] = [9, -4, 2, 1, 2, -1]
    simulator.set_pushes(data.xfrc_applied[1:, :3], data.xfrc_applied[1:, 3:])
    errors, touching = {name: [] for name in FIELDS}, 0
    for _ in range(40):
        data.ctrl = rng.uniform(-0.4, 0.4, model.nu)
        mujoco.mj_step(model, data, 12)
        simulator.set(data.qpos, data.qvel, activations=data.ctrl)
        ours = simulator.batch.dynamics(FIELDS, data.ctrl[None], substeps)
        for advance in [mujoco.mj_step] * substeps or [mujoco.mj_forward]:
            before = data.qvel.copy()
            advance(model, data)
        after, data.qvel = data.qvel.copy(), before  # or cacc would mix the new speeds with the old axes
        mujoco.mj_rnePostConstraint(model, data)
        data.qvel = after
        touching += data.ncon > 0
        for name in FIELDS:
            theirs = getattr(data, name)[int(name in OF_BODIES) :].ravel()
            errors[name].append(np.linalg.norm(ours[name].ravel() - theirs) / (np.linalg.norm(theirs) or 1))
    if substeps and integrator == "RK4":  # MuJoCo does not keep the last stage's speeds
        del errors["cacc"], errors["cfrc_int"]
    assert touching > 20
    assert not {name: worst for name, own in errors.items() if (worst := np.quantile(own, 0.8)) > 1e-3}
