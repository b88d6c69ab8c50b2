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
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import spearmanr

from surefoot.metrics import correct, faults
from surefoot.metrics.flags import needs_support
from surefoot.motion import Motion, load, load_each
from surefoot.motion.body import bones, girths
from surefoot.motion.body.joints import direction, length
from surefoot.motion.retargeting.angles import range_violations
from surefoot.native.util.cores import available_cores
from surefoot.native.util.files import replacing

SHORTEST, LONGEST = 2.0, 3.0  # s, of an excerpt
# No range, girth, threshold or weight was chosen on these subjects.
HELD_OUT = ("cmu02", "cmu05", "cmu09", "cmu10", "cmu13", "cmu16", "cmu131", "reactidle014", "reactidle015")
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
    held_out: bool = False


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
    """200 takes on flat ground with no known defect, drawn at random, one excerpt of each."""
    rng, clips = np.random.default_rng(0), []
    rows = [row for row in manifest() if row["file"].startswith("mocap/") and row["support"] == "flat"]
    rows = [row for row in rows if "DEFECT" not in row["notes"]]
    for index in rng.permutation(len(rows)):
        motion = load(ARGUMENTS.motions / rows[index]["file"])
        if motion.duration >= SHORTEST:
            row = rows[index]
            clips.append(Clip(row["file"], row["category"], excerpt(motion, rng), row["subject"] in HELD_OUT))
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
    held_out = np.array([clip.held_out for clip in clips])
    summary("Of held-out subjects", values[held_out], fell[held_out])
    by_kind(clips, values, fell)
    for index in np.argsort(-values)[:10]:
        print(f"  worst: {clips[index].name} ({clips[index].kind}) {values[index]:.0f} mm{', fell' * int(fell[index])}")


def generated() -> None:
    values, fell = errors(clips := generated_clips())
    summary("Generated clips", values, fell)
    by_kind(clips, values, fell)


def broken() -> None:
    """One real walk, broken in ways that no force explains."""
    walk = load(ARGUMENTS.motions / "formats/bvh/cmu_motionbuilder_02_01.bvh").resample(40)
    given, half = walk.positions, len(walk.positions) // 2
    late, shoulders = np.arange(len(given))[:, None, None] >= half, given[:, [16, 17]]

    def mirrored(first: list[int], middle: list[int], last: list[int]) -> np.ndarray:
        axis, bone = direction(given[:, last] - given[:, first]), given[:, middle] - given[:, first]
        return given[:, first] + 2 * axis * np.vecdot(bone, axis)[..., None] - bone

    inwards = np.tile(direction(shoulders[:, ::-1] - shoulders), (1, 2, 1))
    reaches = length(given[:, 18:22] - given[:, 16:20]).reshape(-1, 2, 2).cumsum(axis=1).reshape(-1, 4, 1)
    legs, every = [1, 4, 7, 10, 2, 5, 8, 11], slice(None)
    changes = {
        "None": (every, given),
        "Elbows mirrored": ([18, 19], mirrored([16, 17], [18, 19], [20, 21])),
        "The head in the chest": (15, 2 * given[:, 12] - given[:, 15]),
        "Arms through the trunk": ([18, 19, 20, 21], np.tile(shoulders, (1, 2, 1)) + inwards * reaches),
        "One arm 1.7 times as long": ([18, 20], given[:, [16]] + 1.7 * (given[:, [18, 20]] - given[:, [16]])),
        "Knees mirrored": ([4, 5], mirrored([1, 2], [4, 5], [7, 8])),
        "The legs swap halfway": (legs, np.where(late, given[:, np.roll(legs, 4)], given[:, legs])),
        "Shifted by 5 cm each frame": (every, given + (np.arange(len(given)) % 2 - 0.5)[:, None, None] * (0.1, 0, 0)),
        "Sliding at 0.6 m/s": (every, faults.sliding(walk, 0.6, np.random.default_rng(0)).positions),
        "A jump of 100 m": (every, given + late * (100, 0, 0)),
        "Played backwards": (every, given[::-1]),
    }
    for label, (joints, values) in changes.items():
        positions = given.copy()
        positions[:, joints] = values
        fix = correct(walk.with_positions(positions), threads=1)
        print(f"{label}: {fix.error_mm:.1f} mm, the worst joint {fix.errors_mm.mean(axis=0).max():.0f} mm, {fix.falls}")


def takes() -> None:
    """Without a simulation, on the whole of every take: the body's limits, and the flag for supports."""
    found = defaultdict(list)
    for row in manifest():
        if row["file"].startswith("mocap/") and row["support"] in ("flat", "needs_support"):
            motion = load(ARGUMENTS.motions / row["file"])
            found[f"Flagged, of the takes marked {row['support']}"].append([needs_support(motion)])
            positions = motion.with_positions(motion.positions).resample(20).positions
            for label, beyond in {
                "Frames 15 degrees past a range": range_violations(positions, 20).max(axis=1) > np.radians(15),
                "Frames with 2 cm of overlap": girths.overlaps(positions).max(axis=1) > 0.02,
                "Takes with a bone 5 mm wrong": [abs(bones.length_violations(positions)).max() > 0.005],
            }.items():
                found[label + ", held out" * (row["subject"] in HELD_OUT)].append(beyond)
    for label, values in sorted(found.items()):
        print(f"{label}: {np.concatenate(values).sum()} of {len(np.concatenate(values))}")


def seeds() -> None:
    """Over every pair of seeds."""
    values, fell = np.array([errors(generated_clips(), seed) for seed in range(ARGUMENTS.seeds)]).swapaxes(0, 1)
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
    """Processor time on one thread."""

    def seconds(motions: list[Motion], effort: str) -> float:
        began = time.process_time()
        correct(motions, effort=effort, threads=1)
        return (time.process_time() - began) / sum(motion.duration for motion in motions)

    for label, clips in (("real", real_clips()[:8]), ("generated", generated_clips()[::20][:8])):
        motions = [clip.motion for clip in clips]
        times = (f"{effort} {seconds(motions, effort):.2f} s" for effort in ("fast", "normal", "thorough"))
        print(f"Time for a second of {label} motion: {', '.join(times)}")
    whole_takes = (load(ARGUMENTS.motions / clip.name) for clip in real_clips())
    take = next(take for take in whole_takes if take.duration >= 20)
    short = seconds([take.excerpt(start, start + 2) for start in range(0, 20, 2)], "normal")
    whole = seconds([take.excerpt(0, 20)], "normal")
    print(f"A clip of 20 s takes {10 * whole / short:.1f} times as long as 2 s of it")


if __name__ == "__main__":
    every = walks, real, generated, broken, takes, glide, ordering, invariance, seeds, efforts, speed
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motions", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument(
        "--cache", type=Path, default=Path("runs/corrector"), help="empty it when the corrector changes"
    )
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--workers", type=int, default=available_cores())
    ARGUMENTS = parser.parse_args()
    for part in ARGUMENTS.only:
        parts[part]()
