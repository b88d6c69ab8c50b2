"""The solver beside MuJoCo, on the same models, steps, states and random torques.

python benchmarks/solver.py [--only speed single threads worlds memory chain] [--plot FILE]
"""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium
import mujoco
import mujoco.batch
import numpy as np

from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.excitation import lay_down, random_controls

GYM_HUMANOID = Path(gymnasium.__file__).parent / "envs/mujoco/assets/humanoid.xml"
# The share of full torque. At full strength `humanoid` spends most of its time in the air, where a step is cheap.
MODELS = {"Gymnasium's humanoid": (GYM_HUMANOID, 1.0), "humanoid": ("humanoid", 0.3), "creature": ("creature", 1.0)}
HOLD = 5  # steps for each control, as in Humanoid-v5
SECONDS = 0.3  # of each run: short enough that a body that starts upright stays so
ROUNDS = 9

Run = Callable[[], float]  # seconds for one step of one world


def race(*runs: Run) -> np.ndarray:
    """Alternates the runs, and gives each one's median in microseconds."""
    return np.median([[run() for run in runs] for _ in range(ROUNDS)], axis=0) * 1e6


class Workload:
    def __init__(self, rig: Rig, strength: float, lying: bool, worlds: int = 256) -> None:
        rng = np.random.default_rng(0)
        self.rig, self.start = rig, Simulator(rig, worlds)
        lay_down(self.start, rng, strength, 3.0 if lying else 0.02)
        self.controls = random_controls(rig, (round(SECONDS / rig.dt / HOLD), worlds), rng, strength)

    def ours(
        self, worlds: int, threads: int = 1, call: int = HOLD, controls: int | None = None, by_the_clock: bool = False
    ) -> Run:
        sim, rows = Simulator(self.rig, worlds, threads=threads), np.arange(worlds) % self.start.num_worlds
        state = self.start.get_state(rows)
        calls = [row for row in self.controls[:controls, rows].copy() for _ in range(HOLD // call)]

        clock = time.process_time if threads == 1 and not by_the_clock else time.perf_counter

        def run() -> float:
            sim.set_state(state)
            began = clock()
            for ctrl in calls:
                sim.step(ctrl, call)
            return (clock() - began) / (len(calls) * call * worlds)

        return run

    def model(self, solver: str) -> mujoco.MjModel:
        model = mujoco.MjModel.from_xml_string(self.rig.to_mjcf())  # Euler, and Newton by default
        if solver == "PGS":
            model.opt.solver, model.opt.iterations = mujoco.mjtSolver.mjSOL_PGS, 8
        return model

    def begin(self, data: mujoco.MjData | mujoco.batch.Batch, worlds: int | slice) -> None:
        data.qpos, data.qvel = self.start.qpos[worlds], self.start.qvel[worlds]
        if data.act.size:
            data.act = self.start.activations[worlds]

    def peer(self, solver: str, call: int = HOLD, worlds: int = 32) -> Run:
        batch = mujoco.batch.Batch(self.model(solver), worlds, nthread=1)

        def run() -> float:
            self.begin(batch, slice(worlds))
            began = time.process_time()
            for ctrl in self.controls:
                batch.ctrl = ctrl[:worlds]
                for _ in range(HOLD // call):
                    batch.step(None, call)
            return (time.process_time() - began) / (len(self.controls) * HOLD * worlds)

        return run

    def lone_peer(self, solver: str) -> Run:
        data = mujoco.MjData(model := self.model(solver))

        def run() -> float:
            self.begin(data, 0)
            began = time.process_time()
            for ctrl in self.controls:
                data.ctrl = ctrl[0]
                for _ in range(HOLD):
                    mujoco.mj_step(model, data)
            return (time.process_time() - began) / (len(self.controls) * HOLD)

        return run

    def penetrations(self, worlds: int = 64) -> tuple[float, float]:
        """Ours and that of MuJoCo's default solver: the mean depth in mm of the overlaps after each control."""
        sim, ruler = Simulator(self.rig, worlds), Simulator(self.rig, worlds)
        batch = mujoco.batch.Batch(self.model("Newton"), worlds)
        sim.set_state(self.start.get_state(range(worlds)))
        self.begin(batch, slice(worlds))
        sums = np.zeros((2, 2))
        for ctrl in self.controls[:, :worlds]:
            sim.step(ctrl, HOLD)
            batch.ctrl = ctrl
            batch.step(None, HOLD)
            ruler.set(batch.qpos)
            for total, overlaps in zip(sums, (sim.overlaps(), ruler.overlaps()), strict=True):
                total += [sum(overlaps[kind][column].sum() for kind in ("ground", "self")) for column in (1, 0)]
        return tuple(1000 * sums[:, 0] / sums[:, 1])


def rig_of(source: str | Path) -> Rig:
    """Gymnasium's file asks for RK4. Both sides take it with Euler."""
    rig = Rig.load(source)
    return rig.replace(integrator="Euler") if rig.integrator == "RK4" else rig


def workloads(postures: tuple[bool, ...] = (False, True)) -> dict[str, Workload]:
    return {
        f"{name}, {'lying' if lying else 'upright'}": Workload(rig_of(source), strength, lying)
        for name, (source, strength) in MODELS.items()
        for lying in postures
    }


def speed(plot: Path | None = None) -> None:
    print("| One thread, µs a step | Newton | PGS | Surefoot | Ratio | One step a call | Penetration, ours / theirs |")
    print("|---|---|---|---|---|---|---|")
    times = {}
    for name, load in workloads().items():
        runs = (load.peer("Newton"), load.peer("PGS"), load.ours(256), load.peer("PGS", 1), load.ours(256, call=1))
        newton, pgs, ours, pgs_single, ours_single = race(*runs)
        times[name] = (newton, pgs, ours)
        ratios = f"{min(newton, pgs) / ours:.1f}x | {min(newton, pgs, pgs_single) / ours_single:.1f}x"
        depths = " / ".join(f"{depth:.2f}" for depth in load.penetrations())
        print(f"| {name} | {newton:.1f} | {pgs:.1f} | {ours:.2f} | {ratios} | {depths} mm |")
    if plot:
        draw(times, plot)


def single() -> None:
    for name, load in workloads().items():
        newton, pgs, ours = race(load.lone_peer("Newton"), load.lone_peer("PGS"), load.ours(1, call=1))
        print(f"One world from Python, {name}: {ours:.1f} µs, {min(newton, pgs) / ours:.1f}x MuJoCo")


def threads() -> None:
    for name, load in workloads((True,)).items():
        one, two = race(load.ours(256, by_the_clock=True), load.ours(256, threads=2))
        print(f"Two threads over one, 256 worlds, {name}: {one / two:.2f}x")


def worlds() -> None:
    for name, load in workloads((True,)).items():
        few, many = race(load.ours(256, call=1, controls=1), load.ours(65_536, call=1, controls=1))
        print(f"Time for each world at 65,536 over that at 256, {name}: {many / few:.2f}x")


def _kilobytes_per_world(varied: bool, count: int = 65_536) -> float:
    rig = Rig.load("creature")
    ctrl = np.ones((count, rig.nu), np.float32)

    def resident() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    before = resident()
    sim = Simulator(rig, count)
    if varied:
        sim.set_scales(friction=0.9)
    sim.step(ctrl)
    return (resident() - before) / count / 1000


def memory() -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        plain, varied = pool.map(_kilobytes_per_world, (False, True), chunksize=1)
    print(f"Memory for each creature world: {plain:.1f} kB, or {varied:.1f} kB with parameters of its own")


def chain() -> None:
    def links(count: int) -> Run:
        link = '<body pos=".1 0 0"><joint axis="0 1 0" damping="1" armature=".01"/><geom size=".04" contype="0"/>'
        text = f"<mujoco><worldbody>{link * count}{'</body>' * count}</worldbody></mujoco>"
        return Workload(Rig.from_mjcf(text), 0, lying=False).ours(256)

    short, long = race(links(20), links(200))
    print(f"A chain of 200 links over one of 20: {long / short:.1f}x")


def draw(times: dict[str, tuple[float, float, float]], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(8, 3.8), layout="constrained")
    rates, rows = 1000 / np.array(list(times.values())), np.arange(len(times))
    labels = {"MuJoCo, Newton": "#bbbbbb", "MuJoCo, PGS at 8 iterations": "#888888", "Surefoot": "#d9822b"}
    for index, (label, colour) in enumerate(labels.items()):
        bars = axes.barh(rows + 0.27 * (index - 1), rates[:, index], 0.27, label=label, color=colour)
        axes.bar_label(bars, fmt="%.0f", padding=2, fontsize=8)
    axes.set(yticks=rows, yticklabels=list(times), xlabel="thousand steps a second, one thread")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, single, threads, worlds, memory, chain)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--plot", type=Path, help="draw the speeds into this image")
    arguments = parser.parse_args()
    for part in arguments.only:
        speed(arguments.plot) if part == "speed" else parts[part]()
