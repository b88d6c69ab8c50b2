"""Frames a second on one core, beside matplotlib's 3D stick figure, the usual picture of a motion without OpenGL.

python benchmarks/rendering.py [MODEL_FILE ...]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium
import matplotlib.figure
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg

from surefoot.native import Measurements, Rig, Simulator
from surefoot.native.model.parts import Geom, HeightField
from surefoot.view import Renderer, rig_figure, save_video

FRAMES = 60
RENDERER = Renderer()


def falling(rig: Rig) -> list[Measurements]:
    """The first half second of a limp fall from the natural pose."""
    simulator = Simulator(rig, 1, threads=1)
    simulator.set(rig.home)
    return [simulator.step_and_measure(np.zeros((1, rig.nu)), max(1, round(0.008 / rig.dt))) for _ in range(FRAMES)]


def on_terrains(rig: Rig) -> dict[str, Rig]:
    """On a height field of 5 cm cells, and among one box to the square metre."""
    random = np.random.default_rng(0)
    heights = HeightField(1024, 1024, random.random((1024, 1024), np.float32).tobytes())
    field = Geom("field", "hfield", (25.6, 25.6, 0.03, 0.1), (0, 0, -0.03), field=heights)
    places = random.uniform(-50, 50, (10_000, 2)).tolist()
    boxes = tuple(Geom(f"box{index}", "box", (0.15, 0.15, 0.1), (x, y, 0)) for index, (x, y) in enumerate(places))
    return {
        "on a 1024 x 1024 height field": rig.replace(ground=None, terrain=(field,)),
        "among 10,000 boxes": rig.replace(terrain=boxes),
    }


def shaded(rig: Rig, ghost: bool) -> Callable[[Measurements], np.ndarray]:
    def draw(now: Measurements) -> np.ndarray:
        pose = now.positions[0], now.rotations[0]
        ghosts = [rig_figure(rig, *pose, ghost=True).moved((0.2, 0, 0))] if ghost else []
        return RENDERER.draw([rig_figure(rig, *pose), *ghosts])

    return draw


def sticks(rig: Rig) -> Callable[[Measurements], np.ndarray]:
    """One line, updated in place, which is matplotlib at its quickest."""
    canvas = FigureCanvasAgg(matplotlib.figure.Figure((RENDERER.width / 100, RENDERER.height / 100), dpi=100))
    (line,) = canvas.figure.add_subplot(projection="3d", xlim=(-1, 1), ylim=(-1, 1), zlim=(0, 2)).plot([], [], [])
    bones = np.array([(index, body.parent, index) for index, body in enumerate(rig.bodies) if body.parent >= 0])

    def draw(now: Measurements) -> np.ndarray:
        line.set_data_3d(*(now.positions[0][bones] * [[1], [1], [np.nan]]).reshape(-1, 3).T)
        canvas.draw()
        return np.array(canvas.buffer_rgba())

    return draw


def rate(draw: Callable[[Measurements], np.ndarray], poses: list[Measurements]) -> float:
    """From the median frame's processor time."""
    seconds = []
    for pose in poses:
        start = time.process_time()
        draw(pose)
        seconds.append(time.process_time() - start)
    return 1 / float(np.median(seconds))


def main() -> None:
    assets = Path(gymnasium.__file__).parent / "envs/mujoco/assets"
    rigs = {name: Rig.load(name) for name in ("creature", "humanoid")}
    rigs |= {f"Gymnasium's {name}": Rig.load(assets / f"{name}.xml") for name in ("humanoid", "ant", "hopper")}
    rigs |= {f"humanoid {where}": rig for where, rig in on_terrains(rigs["humanoid"]).items()}
    rigs |= {"/".join(Path(file).parts[-2:]): Rig.load(file) for file in sys.argv[1:]}
    print("| Rig | Frames a second | With a ghost | matplotlib's sticks | Ratio |\n|---|---|---|---|---|")
    for name, rig in rigs.items():
        poses = falling(rig)
        ours, ghosted, peer = (rate(draw, poses) for draw in (shaded(rig, False), shaded(rig, True), sticks(rig)))
        print(f"| {name} | {ours:.0f} | {ghosted:.0f} | {peer:.0f} | {ours / peer:.1f} |")

    frames = list(map(shaded(rigs["creature"], False), falling(rigs["creature"])))
    with tempfile.TemporaryDirectory() as folder:
        for path in (Path(folder, "a.gif"), Path(folder, "a.mp4")):
            start = time.perf_counter()
            save_video(frames, path, 25)
            speed, kilobytes = FRAMES / (time.perf_counter() - start), path.stat().st_size / FRAMES / 1000
            print(f"{path.suffix}: {speed:.0f} frames written a second, {kilobytes:.1f} kB each")


if __name__ == "__main__":
    main()
