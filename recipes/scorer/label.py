"""Make and label the shipped scorer's data. Run it again to resume, or with more groups to add to the sets.

python -m recipes.scorer.label MOTIONS OUT [--only train ...] [--effort fast] [--groups 600]

MOTIONS holds MANIFEST.tsv, mocap/ and generated/. The last is read only for the set `generated`.
"""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from surefoot.cli.progress import track
from surefoot.metrics import LabelSet
from surefoot.metrics.jobs.labels import Tags
from surefoot.metrics.jobs.labels import excerpts as parts
from surefoot.motion import Motion, load_each

from .. import capture
from . import corruptions

SHARES = {"train": 1.0, "validation": 0.09, "test": 0.15}  # of --groups
SINGLES = 3  # copies in a group that have one fault
GENERATED_SECONDS = 4.0
SETS = ("generated", *SHARES)
Tagged = Iterator[tuple[Motion, Tags]]


def groups(found: list[capture.Take], part: str, count: int) -> Tagged:
    """Each is an excerpt and its corrupted copies, of which the last two have several faults at once."""
    for index, take in enumerate(itertools.islice(capture.excerpts(found, part), count)):
        rng = capture.generator(part, index)
        clean = _varied(take.motion, rng)
        tags = {"group": f"{part} {index}", "class": take.kind, "subject": take.subject, "file": take.file}
        yield clean, tags | {"fault": "none"}
        chosen = [corruptions.DRAWN[index] for index in rng.permutation(len(corruptions.DRAWN))]
        for fault in chosen[:SINGLES]:
            motion, size = corruptions.corrupt(clean, fault, rng)
            yield motion, tags | {"fault": fault.__name__, "size": size}
        yield corruptions.compound(clean, chosen[-3:], rng, 0, 0.5), tags | {"fault": "several"}
        lively = [fault for fault in chosen if fault not in corruptions.SLOWING]
        yield corruptions.compound(clean, lively[-rng.integers(2, 5) :], rng, 0.1, 0.8), tags | {"fault": "severe"}


def alone(found: list[capture.Take], part: str, count: int) -> Tagged:
    """Real excerpts with no corrupted copies."""
    for index, take in enumerate(itertools.islice(capture.excerpts(found, part), count if found else 0)):
        tags = {"group": f"{part} {index}", "class": take.kind, "subject": take.subject, "file": take.file}
        yield _varied(take.motion, capture.generator(part, index)), tags


def _varied(motion: Motion, rng: np.random.Generator) -> Motion:
    return replace(motion, floor=motion.floor_height if rng.random() < 0.3 else None)


def sampled(path: Path, part: str, count: int, overshoot: float = 0.0) -> Tagged:
    """The small generators' clips, which have labels but no pairs.

    With `overshoot`, each is pushed away from another by up to that share of their difference, as strong guidance does.
    """
    from safetensors.torch import load_file

    from .generators import draw

    samples = load_file(path)
    for index in range(count):
        name, motion = draw(samples, rng := capture.generator(part, "sample", index))
        if overshoot:
            difference = motion.positions - draw(samples, rng)[1].positions
            motion = motion.with_positions(motion.positions + rng.uniform(-0.5, 1) * overshoot * difference)
        yield motion, {"group": f"{part} sample {index}", "class": "sampled", "generator": name}


def generated(motions: Path, most: int | None) -> Tagged:
    """The middle part, of 2 to 4 s, of each real generator's clip."""
    for row in capture.manifest(motions, "generated")[:most]:
        for name, motion in load_each(motions / row["file"]):
            if isinstance(motion, ValueError):
                raise motion
            cut = list(parts(motion, GENERATED_SECONDS))
            yield cut[len(cut) // 2][1], {"group": f"{row['file']}: {name}", "class": row["file"].split("/")[1]}


def clips(name: str, options: argparse.Namespace) -> Tagged:
    if name == "generated":
        yield from generated(options.motions, options.files)
        return
    found, count = capture.takes(options.motions, name, options.files), max(round(SHARES[name] * options.groups), 1)
    yield from groups(found, name, count)
    if name == "train":
        yield from alone(found, "real", count)
        agile = [take for take in found if take.kind in ("floor", "jump", "dance", "run") and take.motion.duration < 15]
        yield from alone(agile, "agile", count // 2)
        yield from alone(capture.takes(options.motions, name, options.files, flat=False), "supported", count // 5)
        if not (path := options.out / "samples.safetensors").exists():
            from .generators import generate  # here, so that the labelling processes load no torch

            generate(found, options.generator_steps, path)
        yield from sampled(path, name, count)
        yield from sampled(path, "overshot", count // 2, overshoot=1.0)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("motions", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--groups", type=int, default=600, help="of training; each gives 9 clips")
    parser.add_argument("--effort", choices=("fast", "normal", "thorough"), default="normal")
    parser.add_argument("--generator-steps", type=int, default=2000)
    parser.add_argument("--files", type=int, help="read only so many files for each set, as a trial")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args(arguments)

    def failed(motion: Motion, tags: Tags, reason: str) -> None:
        print(f"Left out {tags}: {reason}")

    for name in options.only:
        labels, todo = LabelSet(options.out / f"{name}.labels", create=True), list(clips(name, options))
        if others := {label.effort for label in labels} - {options.effort}:
            parser.error(f"{name}.labels was begun at {others.pop()} effort. Use that, or another folder.")
        steps = track(todo, f"Labelling {name}", len(todo))
        added = labels.add(steps, options.effort, threads=options.threads, on_error=failed)
        print(f"{name}: {added} added, {len(labels)} in all", flush=True)


if __name__ == "__main__":
    main()
