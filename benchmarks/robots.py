"""Published robots beside MuJoCo: the error of the speeds, and the time of a step from the same states and controls.

python benchmarks/robots.py [FOLDER] [--only TEXT] [--write docs/robots.md]
"""

import argparse
import re
import time
import xml.etree.ElementTree as ET
from collections.abc import Callable
from copy import copy
from pathlib import Path

import mujoco
import numpy as np

from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.excitation import with_floor
from surefoot.native.diagnostics.fidelity import Samples, sample_runs, speed_errors
from surefoot.native.diagnostics.reference import Reference, compile_file
from surefoot.native.io.spec.compiler import quietly

WORLDS, PEER_WORLDS, INTERVALS, ROUNDS = 128, 32, 3, 3
PEERS = {"Newton": (mujoco.mjtSolver.mjSOL_NEWTON, None), "PGS": (mujoco.mjtSolver.mjSOL_PGS, 8)}
HEADER = """\
| File | Degrees of freedom | Median error | 90th percentile | MuJoCo, µs | Its solver | Surefoot, µs | Ratio |
|---|---|---|---|---|---|---|---|"""

Run = Callable[[], float]  # seconds of this thread's time for one step of one world


def models_in(folder: Path) -> list[Path]:
    """Every URDF, and every MJCF file with a world that no other file includes."""
    roots = {path.resolve(): ET.parse(path).getroot() for path in folder.rglob("*.xml")}
    included = {path.parent / own.attrib["file"] for path, root in roots.items() for own in root.iter("include")}
    scenes = [path for path, root in roots.items() if root.find("worldbody") is not None and path not in included]
    return sorted([*scenes, *folder.resolve().rglob("*.urdf")])


def our_run(rig: Rig, samples: Samples, rows: np.ndarray) -> Run:
    """Each lane of a block has another state."""
    sim, rows = Simulator(rig, WORLDS, threads=1), np.resize(rows, WORLDS)

    def run() -> float:
        sim.set(samples.qpos[rows], samples.qvel[rows], activations=samples.activations[rows])
        began = time.thread_time()
        for interval in range(INTERVALS):
            sim.step(samples.ctrl[rows - interval], samples.steps)
        return (time.thread_time() - began) / (INTERVALS * samples.steps * WORLDS)

    return run


def peer_run(model: mujoco.MjModel, solver: str, samples: Samples, rows: np.ndarray) -> Run:
    """Without sensors, which cost us nothing unread. Newton has MuJoCo's default tolerance."""
    model, (code, iterations) = copy(model), PEERS[solver]
    model.opt.solver, model.opt.iterations, model.opt.tolerance = code, iterations or model.opt.iterations, 1e-8
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
    data = mujoco.MjData(model)

    def run() -> float:
        spent = 0.0
        for row in rows:
            mujoco.mj_resetData(model, data)
            data.qpos, data.qvel = samples.qpos[row], samples.qvel[row]
            data.act = samples.activations[row, model.actuator_actadr >= 0]
            began = time.thread_time()
            for interval in range(INTERVALS):
                data.ctrl = samples.ctrl[row - interval]
                mujoco.mj_step(model, data, samples.steps)
            spent += time.thread_time() - began
        return spent / (INTERVALS * samples.steps * len(rows))

    return run


def measure(path: Path) -> list[str]:
    rig, rng = with_floor(Rig.load(path)), np.random.default_rng(0)
    sim, reference = Simulator(rig, WORLDS, threads=1), Reference(compile_file(path, rig), rig.dt)
    samples = sample_runs(sim, reference, rng)
    median, worse = 100 * np.percentile(speed_errors(sim, samples, least_speed=1e-9), (50, 90))
    rows = rng.choice(len(samples.qpos), PEER_WORLDS, replace=False)
    runs = [our_run(rig, samples, rows), *(peer_run(reference.model, solver, samples, rows) for solver in PEERS)]
    with quietly():
        ours, *theirs = 1e6 * np.min([[run() for run in runs] for _ in range(ROUNDS)], axis=0)
    fastest, solver = min(zip(theirs, PEERS, strict=True))
    return [
        str(rig.nv),
        f"{median:.2f}%",
        f"{worse:.1f}%",
        f"{fastest:.1f}",
        solver,
        f"{ours:.2f}",
        f"{fastest / ours:.1f}x",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[2] / "shared/robots")
    parser.add_argument("--only", default="", help="the files whose path has this text")
    parser.add_argument("--write", type=Path, help="replace the table in this page")
    arguments, lines = parser.parse_args(), [HEADER]
    print(HEADER)
    for path in models_in(arguments.folder):
        if arguments.only in (name := path.relative_to(arguments.folder.resolve()).as_posix()):
            lines.append(f"| {' | '.join([f'`{name}`', *measure(path)])} |")
            print(lines[-1], flush=True)
    if page := arguments.write:
        table = re.compile(rf"{re.escape(HEADER)}(\n\|.*)*")
        page.write_text(table.sub(lambda _: "\n".join(lines), page.read_text("utf-8")), "utf-8")
