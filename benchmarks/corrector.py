"""Whether the physical error measures the clip: on real capture, generated motion, known faults and changes of form.

python benchmarks/corrector.py MOTIONS [--only walks real ...] [--cache FOLDER]

MOTIONS holds MANIFEST.tsv, mocap/ and generated/. Each result is kept in the cache, so a run can be resumed.
"""

import argparse
import csv
import hashlib
import itertools
import json
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import spearmanr

from surefoot.metrics import correct, faults
from surefoot.motion import Motion, load, load_each
from surefoot.native.util.cores import available_cores
from surefoot.native.util.files import replacing

SHORTEST, LONGEST = 2.0, 3.0  # s, of an excerpt
SIZES = {
    faults.sliding: (0.15, 0.4, 1.0),  # m/s
    faults.floating: (0.05, 0.15, 0.3),  # m
    faults.sinking: (0.05, 0.1, 0.2),  # m
    faults.leaning: (5, 10, 20),  # degrees
    faults.jitter: (0.005, 0.01, 0.02),  # m
}


class Clip(NamedTuple):
    name: str
    kind: str
    motion: Motion


def excerpt(motion: Motion, rng: np.random.Generator) -> Motion:
    first = 0.05 if motion.duration > SHORTEST + 0.05 else 0  # some conversions smear a T-pose over the first frames
    length = min(rng.uniform(SHORTEST, LONGEST), motion.duration - first)
    start = first + rng.random() * (motion.duration - length - first)
    part = motion.excerpt(start, start + length)
    return part.with_positions(part.positions)


@cache
def manifest() -> list[dict[str, str]]:
    with (ARGUMENTS.motions / "MANIFEST.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@cache
def real_clips() -> list[Clip]:
    """200 takes on flat ground, drawn at random, one excerpt of each."""
    rng, clips = np.random.default_rng(0), []
    rows = [row for row in manifest() if row["file"].startswith("mocap/") and row["support"] == "flat"]
    for index in rng.permutation(len(rows)):
        motion = load(ARGUMENTS.motions / rows[index]["file"])
        if motion.duration >= SHORTEST:
            clips.append(Clip(rows[index]["file"], rows[index]["category"], excerpt(motion, rng)))
        if len(clips) == 200:
            break
    return clips


@cache
def generated_clips() -> list[Clip]:
    """One excerpt of every clip."""
    rng = np.random.default_rng(0)
    return [
        Clip(f"{row['file']}#{name}", row["file"].split("/")[1], excerpt(motion, rng))
        for row in manifest()
        if row["file"].startswith("generated/")
        for name, motion in load_each(ARGUMENTS.motions / row["file"])
        if isinstance(motion, Motion)
    ]


def walk_clips() -> list[Clip]:
    return [clip for clip in real_clips() if clip.kind == "walk"]


def _correct(job: tuple[Motion, int, str, Path]) -> tuple[float, bool]:
    motion, seed, effort, folder = job
    path = folder / hashlib.sha256(motion.positions.tobytes() + repr((motion.fps, seed, effort)).encode()).hexdigest()
    if not path.exists():
        correction = correct(motion, seed, effort, threads=1)
        with replacing(path) as draft:
            draft.write_text(json.dumps([correction.error_mm, correction.fell]))
    return json.loads(path.read_text())


def errors(clips: Iterable[Clip | Motion], seed: int = 0, effort: str = "normal") -> tuple[np.ndarray, np.ndarray]:
    """Each clip's error in mm, and whether it fell."""
    jobs = [(clip.motion if isinstance(clip, Clip) else clip, seed, effort, ARGUMENTS.cache) for clip in clips]
    with ProcessPoolExecutor(ARGUMENTS.workers) as pool:
        values, fell = zip(*pool.map(_correct, jobs), strict=True)
    return np.array(values), np.array(fell)


def summary(label: str, values: np.ndarray, fell: np.ndarray) -> None:
    print(
        f"{label}: {len(values)} clips, {1 - fell.mean():.1%} without a fall, mean {values.mean():.1f} mm, "
        f"median {np.median(values):.1f} mm, mean without the falls {values[~fell].mean():.1f} mm"
    )


def by_kind(clips: list[Clip], values: np.ndarray, fell: np.ndarray) -> None:
    kinds = np.array([clip.kind for clip in clips])
    for kind in sorted(set(kinds), key=lambda kind: np.median(values[kinds == kind])):
        own = kinds == kind
        print(f"  {kind}: {own.sum()} clips, median {np.median(values[own]):.1f} mm, {fell[own].sum()} fell")


def walks() -> None:
    summary("Real walks", *errors(walk_clips()))


def real() -> None:
    values, fell = errors(clips := real_clips())
    summary("Real clips of all kinds", values, fell)
    by_kind(clips, values, fell)
    for index in np.argsort(-values)[:10]:
        print(f"  worst: {clips[index].name} ({clips[index].kind}) {values[index]:.0f} mm{', fell' * int(fell[index])}")


def generated() -> None:
    values, fell = errors(clips := generated_clips())
    summary("Generated clips", values, fell)
    by_kind(clips, values, fell)


def seeds() -> None:
    """Over every pair of five seeds: a single fall can decide one pair's linear correlation."""
    values, fell = np.array([errors(generated_clips(), seed) for seed in range(5)]).swapaxes(0, 1)
    pairs = list(itertools.combinations(values, 2))
    for label, figures in {
        "Rank correlation": [spearmanr(a, b)[0] for a, b in pairs],
        "Linear correlation": [np.corrcoef(a, b)[0, 1] for a, b in pairs],
        "A clip's change, median": [np.median(2 * abs(a - b) / (a + b)) for a, b in pairs],
        "Falls": fell.sum(axis=1),
        "Mean error": values.mean(axis=1),
        "Median error": np.median(values, axis=1),
    }.items():
        print(f"{label}: median {np.median(figures):.3g}, from {min(figures):.3g} to {max(figures):.3g}")


def efforts() -> None:
    a, b = (errors(generated_clips(), effort=effort)[0] for effort in ("fast", "thorough"))
    print(f"Fast and thorough: rank correlation {spearmanr(a, b)[0]:.3f}, linear {np.corrcoef(a, b)[0, 1]:.3f}")


def ordering() -> None:
    """Every size of a fault is drawn with the same place and direction."""
    clips, right = real_clips()[:20], []
    for fault, sizes in SIZES.items():
        corrupted = [fault(c.motion, size, np.random.default_rng(i)) for i, c in enumerate(clips) for size in sizes]
        values = errors(corrupted)[0].reshape(len(clips), -1)
        right.append((np.diff(values) > 0).mean())
        print(f"  {fault.__name__} {sizes}: medians {np.median(values, axis=0).round(1)} mm, in order {right[-1]:.0%}")
    print(f"The next larger fault gets the larger error {np.mean(right):.1%} of the time")


def glide() -> None:
    clips = walk_clips()[:10]
    frozen = errors(faults.gliding(clip.motion, 0.5, np.random.default_rng(i)) for i, clip in enumerate(clips))[0]
    ratios = frozen / errors(clips)[0]
    print(
        f"A frozen pose gliding at 0.5 m/s, over its walk: median {np.median(ratios):.1f}x, least {ratios.min():.1f}x"
    )


def invariance() -> None:
    clips = [clip for clip in real_clips() if clip.motion.fps >= 119][:8] + generated_clips()[::20][:8]
    turn = Rotation.from_euler("z", 117, degrees=True).as_matrix()
    forms: dict[str, Callable[[Motion], Motion]] = {
        "moved": lambda motion: motion.with_positions(motion.positions + np.array([31, -17, 0.8])),
        "turned": lambda motion: motion.with_positions(motion.positions @ turn.T),
        "mirrored": Motion.mirrored,
        "at 30 or 120 fps": lambda motion: motion.resample(30 if motion.fps >= 119 else 120),
    }
    plain = errors(clips)[0]
    for label, form in forms.items():
        change = abs(errors(form(clip.motion) for clip in clips)[0] - plain)
        within = change <= np.maximum(0.15 * plain, 2)
        print(f"{label}: {within.sum()} of {len(clips)} within 15% or 2 mm, median {np.median(change / plain):.1%}")


def speed() -> None:
    def seconds(motions: list[Motion], effort: str, together: bool = False) -> float:
        began = time.perf_counter()
        for batch in [motions] if together else motions:
            correct(batch, effort=effort)
        return (time.perf_counter() - began) / sum(motion.duration for motion in motions)

    for label, clips in (("real", real_clips()[:8]), ("generated", generated_clips()[::20][:8])):
        motions = [clip.motion for clip in clips]
        times = (
            f"{e} {seconds(motions, e):.2f} s ({seconds(motions, e, True):.2f} s as a list)" for e in ("normal", "fast")
        )
        print(f"Time for a second of {label} motion: {', '.join(times)}")
    takes = (load(ARGUMENTS.motions / clip.name) for clip in real_clips())
    take = next(take for take in takes if take.duration >= 20)
    short = seconds([take.excerpt(start, start + 2) for start in range(0, 20, 2)], "normal")
    whole = seconds([take.excerpt(0, 20)], "normal")
    print(f"A clip of 20 s takes {10 * whole / short:.1f} times as long as 2 s of it")


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (walks, real, generated, glide, ordering, invariance, seeds, efforts, speed)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motions", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument(
        "--cache", type=Path, default=Path("runs/corrector"), help="empty it when the corrector changes"
    )
    parser.add_argument("--workers", type=int, default=available_cores())
    ARGUMENTS = parser.parse_args()
    for part in ARGUMENTS.only:
        parts[part]()
