"""How closely Gymnasium's models follow MuJoCo, and what each known difference costs.

python benchmarks/fidelity.py
"""

from pathlib import Path

import gymnasium
import mujoco
import numpy as np

from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.excitation import random_controls

ASSETS = Path(gymnasium.__file__).parent / "envs/mujoco/assets"
MODELS = (
    "ant half_cheetah hopper humanoid humanoidstandup inverted_pendulum inverted_double_pendulum swimmer walker2d_v5"
)
STEPS, RUNS, INTERVALS = 5, 8, 100

BALL_SERVO = """<mujoco><option integrator="implicitfast"/><worldbody><body><joint name="j" type="ball"/>
<geom type="box" size="0.1 0.1 0.2" pos="0 0 -0.2"/></body></worldbody>
<actuator><position joint="j" gear="0.6 0.8 0" kp="200" kv="10" ctrlrange="-1 1"/></actuator></mujoco>"""
JAMMED = """<mujoco><worldbody><geom type="plane" size="0 0 1" pos="0 0 -0.25"/><body><joint name="a" axis="0 1 0"/>
<geom type="capsule" size="0.1" fromto="0 0 0 0 0 -0.1"/><body pos="0 0 -0.1"><joint name="b" axis="1 0 0"/>
<geom type="box" size="0.3 0.3 0.1" pos="0 0 -0.1"/></body></body></worldbody>
<actuator><motor joint="a" gear="50"/><motor joint="b" gear="50"/></actuator></mujoco>"""


def errors(model: mujoco.MjModel, rig: Rig) -> str:
    """The median and the 90th percentile of the relative error of `qvel`."""
    model.opt.solver, model.opt.iterations, model.opt.tolerance = mujoco.mjtSolver.mjSOL_NEWTON, 100, 1e-10
    rows = []
    for controls in random_controls(rig, (RUNS, INTERVALS), np.random.default_rng(0)):
        data = mujoco.MjData(model)
        for data.ctrl in controls:
            start = data.qpos.copy(), data.qvel.copy(), data.ctrl.copy()
            mujoco.mj_step(model, data, STEPS)
            rows.append((*start, data.qvel.copy()))
    qpos, qvel, ctrl, expected = map(np.array, zip(*rows, strict=True))
    sim = Simulator(rig, len(qpos))
    sim.set(qpos, qvel)
    sim.step(ctrl, STEPS)
    shares = 100 * np.linalg.norm(sim.qvel - expected, axis=1) / np.linalg.norm(expected, axis=1)
    return " | ".join(
        f"{float(f'{value:.2g}'):f}".rstrip("0").rstrip(".") + "%" for value in np.percentile(shares, [50, 90])
    )


def jammed() -> None:
    sim, data = Simulator(Rig.from_mjcf(JAMMED), 1), mujoco.MjData(model := mujoco.MjModel.from_xml_string(JAMMED))
    for steps in (STEPS, 245):
        sim.step([[0, 0]], steps)
        mujoco.mj_step(model, data, steps)
        print(f"A jammed arm after {data.time:.2f} s: {np.linalg.norm(sim.qvel - data.qvel):.1g} rad/s off")


def main() -> None:
    mujoco.set_mju_user_warning(lambda text: None)  # half_cheetah's file has a deprecated attribute
    print(
        '| Model | Integrator | Median | 90th percentile | Median under `"rigid"` and momentum |\n|---|---|---|---|---|'
    )
    for name in MODELS.split():
        model = mujoco.MjModel.from_xml_path(str(ASSETS / f"{name}.xml"))
        rig = Rig.from_mujoco(model)
        own = errors(model, rig.replace(contact_model="rigid", integrator="momentum")).split(" | ")[0]
        print(f"| `{name}` | {rig.integrator} | {errors(model, rig)} | {own} |")
    print("\n| Case | Why it differs | Median | 90th percentile |\n|---|---|---|---|")
    slanted = errors(mujoco.MjModel.from_xml_string(BALL_SERVO), Rig.from_mjcf(BALL_SERVO))
    print(
        f"| A ball's servo on a slanted axis, with implicitfast | Only a diagonal of its damping is kept | {slanted} |"
    )
    model = mujoco.MjModel.from_xml_path(str(ASSETS / "humanoid.xml"))
    cheaper = errors(model, Rig.from_mujoco(model).replace(integrator="Euler"))
    print(f"| The humanoid with Euler here, and RK4 there | You asked for the cheaper integrator | {cheaper} |")
    jammed()


if __name__ == "__main__":
    main()
