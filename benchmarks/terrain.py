"""What terrain costs: a step among many obstacles over one among few, and a world's memory over that on a plane.

python benchmarks/terrain.py
"""

import multiprocessing
import resource
import time
from collections.abc import Callable

import numpy as np

from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.excitation import random_controls
from surefoot.native.model.parts import Geom, HeightField

WORLDS, ROUNDS, STEPS = 256, 15, 40
DENSITY = 1.0  # obstacles in a square metre
MANY_WORLDS = 32_768
RIG = Rig.load("creature")


def among_boxes(count: int) -> Rig:
    rng, side = np.random.default_rng(0), np.sqrt(count / DENSITY)
    places, sizes = (
        rng.uniform(-side / 2, side / 2, (count, 2)),
        rng.uniform((0.1, 0.1, 0.02), (0.3, 0.3, 0.1), (count, 3)),
    )
    rows = zip(sizes.tolist(), places.tolist(), rng.uniform(0, np.pi, count).tolist(), strict=True)
    boxes = (
        Geom(f"box_{index}", "box", tuple(size), (*place, 0.0), (np.cos(yaw), 0.0, 0.0, np.sin(yaw)))
        for index, (size, place, yaw) in enumerate(rows)
    )
    return RIG.replace(terrain=tuple(boxes))


def on_hills(points: int = 1024) -> Rig:
    heights = np.random.default_rng(0).uniform(size=(points, points)).astype("<f4")
    field = Geom("hills", "hfield", (50.0, 50.0, 0.05, 1.0), field=HeightField(points, points, heights.tobytes()))
    return RIG.replace(ground=None, terrain=(field,))


def fallen(rig: Rig, side: float) -> Simulator:
    """The worlds are spread over a square, so that they do not share the cache's few obstacles."""
    rng, sim = np.random.default_rng(1), Simulator(rig, WORLDS, threads=1)
    starts = np.tile(rig.qpos0, (WORLDS, 1))
    starts[:, :2] = rng.uniform(1 - side / 2, side / 2 - 1, (WORLDS, 2))
    starts[:, 2] += 0.1
    sim.set(starts)
    for ctrl in random_controls(rig, (24, WORLDS), rng):
        sim.step(ctrl, 10)
    return sim


def stepper(sim: Simulator) -> Callable[[], float]:
    state, ctrl = sim.get_state(), random_controls(sim.rig, (WORLDS,), np.random.default_rng(2))

    def run() -> float:
        sim.set_state(state)
        began = time.thread_time()
        sim.step(ctrl, STEPS)
        return (time.thread_time() - began) / STEPS / WORLDS

    return run


def scanner(sim: Simulator, points: int = 187) -> Callable[[], float]:
    around = sim.qpos[:, None, :3] + np.random.default_rng(3).uniform(-0.8, 0.8, (points, 3)) * (1, 1, 0)

    def run() -> float:
        began = time.thread_time()
        sim.ground_heights(around)
        return (time.thread_time() - began) / points / WORLDS

    return run


def peak_bytes(rig: Rig, worlds: int) -> int:
    Simulator(rig, worlds, threads=1).step(np.zeros((worlds, rig.nu), np.float32))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def bytes_a_world(rig: Rig) -> float:
    """The growth of a fresh process's peak memory with the count of worlds."""
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        few, many = (pool.apply(peak_bytes, (rig, count * MANY_WORLDS)) for count in (1, 2))
    return (many - few) / MANY_WORLDS


def main() -> None:
    scenes = {"Plane": (RIG, 10), "Height field": (on_hills(), 100)}
    scenes |= {f"{count:,} boxes": (among_boxes(count), np.sqrt(count / DENSITY)) for count in (100, 10_000)}
    memory = {name: bytes_a_world(rig) for name, (rig, _) in scenes.items()}
    sims = [fallen(*scene) for scene in scenes.values()]
    runs = [make(sim) for sim in sims for make in (stepper, scanner)]
    times = dict(
        zip(scenes, np.median([[run() for run in runs] for _ in range(ROUNDS)], axis=0).reshape(-1, 2), strict=True)
    )
    print("| Ground | A step, µs | A height, ns | Memory for a world, over the plane's |\n|---|---|---|---|")
    for name, (step, height) in times.items():
        print(f"| {name} | {step * 1e6:.2f} | {height * 1e9:.0f} | {memory[name] / memory['Plane']:.2f} |")
    print(f"\nA step among 10,000 boxes over one among 100: {times['10,000 boxes'][0] / times['100 boxes'][0]:.2f}")


if __name__ == "__main__":
    main()
