"""What `surefoot correct` writes, read back: its distance from the simulated motion, its physical error and its jerk.

python benchmarks/handing_back.py ../shared/motions/formats ../shared/motions/generated --every 1 5
"""

import argparse
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from surefoot.metrics import correct
from surefoot.metrics.corrector.finishing import USUAL_JERK, finish
from surefoot.metrics.jobs.array_files import save_content
from surefoot.metrics.rules import jerk
from surefoot.motion import Motion, find_motions, load, load_each
from surefoot.motion.rewriting import layouts
from surefoot.motion.rewriting.source import SourceFile, UnwritableError


def read_back(file: Path, index: int, finished: Motion, folder: Path) -> dict[str, Motion]:
    finished.save(folder / "a.glb")
    motions = {"glb": load(folder / "a.glb"), "smpl": load(layouts.as_smpl(finished))}
    motions["joints"] = load(layouts.as_joints(finished), fps=finished.fps, up="y")
    motions["humanml3d"] = load(layouts.as_humanml3d(finished), fps=finished.fps)
    try:
        source = SourceFile(file, {})
    except UnwritableError:
        return motions
    source.put(index, finished)
    save_content(source.content(), folder / file.name)
    return motions | {"source": load(folder / file.name, clip=index)}


def distance_mm(ours: np.ndarray, theirs: np.ndarray, placed: bool) -> float:
    """Features hold no starting place or heading, so they are first turned and moved, as a whole, to fit."""
    if not placed:
        ours, theirs = ours - ours.mean(axis=(0, 1)), theirs - theirs.mean(axis=(0, 1))
        flat, wanted = ours[..., :2] @ (1, 1j), theirs[..., :2] @ (1, 1j)
        flat = flat * np.exp(1j * np.angle((wanted * flat.conj()).sum()))
        ours = np.stack([flat.real, flat.imag, ours[..., 2]], axis=-1)
    return 1000 * float(np.linalg.norm(ours - theirs, axis=-1).mean())


def measure(file: Path, effort: str, longest: float, resimulated: list[str]) -> dict[str, tuple[float, float, float]]:
    """For the file's first clip, if the body performs it without a fall."""
    try:
        index, clip = next((at, one) for at, (_, one) in enumerate(load_each(file)) if isinstance(one, Motion))
    except (ValueError, StopIteration):
        return {}
    if clip.duration > longest or (correction := correct(clip, effort=effort, threads=1)).fell:
        print(f"{file.name}: {'too long' if clip.duration > longest else 'fell'}")
        return {}
    finished = finish(correction, partial(correct, effort=effort, threads=1), layouts.as_smpl_holds)
    with tempfile.TemporaryDirectory() as folder:
        motions = read_back(file, index, finished.motion, Path(folder))
    figures = {}
    for layout, motion in motions.items():
        placed = not any(" features." in note for note in motion.notes)
        error = correct(motion, effort=effort, threads=1).error_mm if layout in resimulated else np.nan
        ratio = (jerk(motion) or 0) / max(jerk(clip) or 0, USUAL_JERK)
        figures[layout] = distance, _, _ = (
            distance_mm(motion.positions, finished.performed, placed),
            error,
            ratio,
        )
        if distance > 5 or error > 10 or ratio > 1:
            print(f"{file.name}, {correction.error_mm:.0f} mm, as {layout}: {np.round(figures[layout], 2)}", flush=True)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--every", type=int, nargs="+", help="take every n-th file of each folder")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--longest", type=float, default=12, help="seconds")
    parser.add_argument("--resimulate", nargs="*", default=["source"], help="these layouts")
    options = parser.parse_args()
    by_layout = defaultdict(list)
    for folder, step in zip(options.folders, options.every or [1] * len(options.folders), strict=True):
        for file in find_motions(folder)[::step]:
            for layout, figures in measure(file, options.effort, options.longest, options.resimulate).items():
                by_layout[layout].append(figures)
    print("Layout, clips; then median, largest and misses of: distance (5 mm), error (10 mm), jerk over its limit (1)")
    for layout, rows in by_layout.items():
        columns = zip(np.transpose(rows), (5, 10, 1), strict=True)
        print(
            layout,
            len(rows),
            *(f"| {np.median(own):.2f} {own.max():.2f} {(own > most).sum()}" for own, most in columns),
        )
