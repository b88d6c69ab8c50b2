"""What a scorer learns from and is tested on: clips, some with physical labels, and pairs of a better and a worse."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ....motion import Motion, load
from ...jobs.labels import Label, LabelSet
from ...jobs.store import key_of
from ...rating import ratings
from ..network import read_torch

CLEAN = "none"  # the `fault` tag of an uncorrupted clip
CLEAR_RATIO = 1.25  # of two errors, for the lower to be preferred
SPLITS = ("mdmtrain", "mdmval", "flame")


@dataclass(eq=False)
class Example:
    source: Motion | np.ndarray  # or MotionPercept's (frames, 25, 3)
    kind: str = ""  # the class
    group: str = ""  # examples that are not independent of one another
    subject: str | None = None
    fault: str | None = None
    error: float = np.nan  # in mm; from MotionPercept, a z-score
    frame_errors_mm: np.ndarray | None = None
    joint_errors_mm: np.ndarray | None = None  # (frames, 22)

    @cached_property
    def motion(self) -> Motion:
        if isinstance(self.source, Motion):
            return self.source
        motion = load(self.source)
        return motion.with_positions(motion.positions)

    def digest(self) -> str:
        source, errors = self.source, (self.frame_errors_mm, self.joint_errors_mm)
        curve = b"".join(one.tobytes() for one in errors if one is not None)
        values, rate, floor = (
            (source.positions, source.fps, source.floor) if isinstance(source, Motion) else (source, None, None)
        )
        return key_of(values.shape, rate, floor, self.kind, self.error, data=values.tobytes() + curve)


@dataclass
class Data:
    examples: list[Example] = field(default_factory=list)
    pairs: list[tuple[int, int]] = field(default_factory=list)  # better, worse
    sources: list[dict[str, Any]] = field(default_factory=list)  # for the model card
    correctors: set[str] = field(default_factory=set)  # what measured the errors

    @property
    def errors(self) -> np.ndarray:
        return np.array([example.error for example in self.examples])

    @property
    def has_errors(self) -> bool:
        return bool(np.isfinite(self.errors).any())

    @property
    def has_frame_errors(self) -> bool:
        return any(example.frame_errors_mm is not None for example in self.examples)

    def digest(self) -> str:
        """Of all that training reads, and not of the files' names."""
        return key_of(self.pairs, [example.digest() for example in self.examples])


def read_data(paths: Sequence[Path], split: str = "mdmtrain") -> Data:
    """Label sets, ratings files and MotionPercept folders, as one. `split` chooses within such a folder."""
    whole = Data()
    for path in paths:
        if not path.exists():
            raise ValueError(f"{path}: no such label set, ratings file or MotionPercept folder.")
        if path.is_dir():
            part = _motionpercept(path, split)
        else:
            part = _rated(path) if path.suffix.lower() == ratings.SUFFIX else labelled(LabelSet(path))
        if not part.examples:
            raise ValueError(f"{path} holds no labels and no preferences yet.")
        whole.correctors |= part.correctors
        _check_comparable(whole.correctors)
        first = len(whole.examples)
        whole.examples += part.examples
        whole.pairs += [(first + better, first + worse) for better, worse in part.pairs]
        whole.sources.append(
            {"name": path.name, "clips": len(part.examples), "pairs": len(part.pairs)} | part.sources[0]
        )
    if len({example.frame_errors_mm is None for example in whole.examples if np.isfinite(example.error)}) > 1:
        raise ValueError("a label set's errors are in mm and MotionPercept's are z-scores. Use one or the other.")
    return whole


def _check_comparable(correctors: set[str]) -> None:
    if len(correctors) > 1:
        raise ValueError(
            "these labels' errors do not compare, since they come from the corrector's "
            f"{' and '.join(sorted(correctors))}. Label all the clips in one way."
        )


def files_of(paths: Sequence[Path]) -> list[Path]:
    """Every file that `read_data` might read."""
    return [*paths, *(file for path in paths for split in SPLITS for file in _motionpercept_files(path, split))]


def labelled(labels: Iterable[Label]) -> Data:
    """Within a group, a clean clip beats each that has a `fault`. Where none has, a clearly lower error wins."""
    data, groups = Data(), defaultdict(list)
    for index, label in enumerate(labels):
        tags = {name: str(value) for name, value in label.tags.items()}
        group = tags.get("group", f"clip {index}")
        facts = tags.get("class", ""), group, tags.get("subject"), tags.get("fault")
        data.examples.append(Example(label.motion, *facts, label.error_mm, label.frame_errors_mm, label.errors_mm))
        groups[group].append(index)
        tracker = f" {label.tracker_version}" if label.tracker_version else ""
        data.correctors.add(f"version {label.corrector_version}, {label.effort}{tracker}")
    _check_comparable(data.correctors)
    for members in groups.values():
        if corrupted := [index for index in members if data.examples[index].fault not in (None, CLEAN)]:
            data.pairs += itertools.product([index for index in members if index not in corrupted], corrupted)
        else:
            error = {index: data.examples[index].error for index in members}
            data.pairs += [(a, b) for a, b in itertools.permutations(members, 2) if CLEAR_RATIO * error[a] < error[b]]
    data.sources = [{"preferences": "rule-labelled", "corrector": sorted(data.correctors)}]
    return data


def _rated(path: Path) -> Data:
    data, places = Data(sources=[{"preferences": "rated"}]), {}
    for left, right, choice, _ in ratings.Ratings(path):
        if choice != "neither":
            for clip in (left, right):
                if places.setdefault(clip.key, len(places)) == len(data.examples):
                    data.examples.append(Example(clip.motion, clip.kind, clip.key))
            better, worse = (left, right) if choice == "left" else (right, left)
            data.pairs.append((places[better.key], places[worse.key]))
    return data


def _motionpercept_files(folder: Path, split: str) -> list[Path]:
    names = (
        f"motion_dataset/mlist_{split}.pth",
        f"phys_annotation/{split}_mpjpe_norm.npy",
        f"mapping/{split}_category.json",
    )
    return [folder / name for name in names]


def _motionpercept(folder: Path, split: str) -> Data:
    motions, annotation, mapping = _motionpercept_files(folder, split)
    if not motions.is_file():
        raise ValueError(
            f"{folder} is not a MotionPercept folder with that split: it has no {motions.relative_to(folder)}."
        )
    records: Any = read_torch(motions)
    try:
        clips = [
            np.asarray(record[side], np.float32) for record in records for side in ("motion_better", "motion_worse")
        ]
    except (LookupError, TypeError) as error:
        raise ValueError(f"{motions} must be a list of dicts with motion_better and motion_worse.") from error
    if odd := {clip.shape for clip in clips} - {(60, 25, 3)}:
        raise ValueError(f"{motions} holds a motion of shape {odd.pop()}, but MotionPercept's are (60, 25, 3).")
    count = len(records)
    labels = np.load(annotation) if annotation.exists() else np.full((count, 2), np.nan)
    if labels.shape != (count, 2):
        raise ValueError(f"{annotation} has shape {labels.shape}, but {count} pairs take ({count}, 2).")
    classes = json.loads(mapping.read_bytes()) if mapping.exists() else {}
    kinds = {int(pair): kind for kind, pairs in classes.items() for pair in pairs}
    examples = [  # a label is the negated z-score of the error, and a question gave three pairs in a row
        Example(clip, kinds.get(index // 2, ""), str(index // 6), error=-float(labels.flat[index]))
        for index, clip in enumerate(clips)
    ]
    pairs = [(2 * pair, 2 * pair + 1) for pair in range(count)]
    return Data(examples, pairs, [{"preferences": "MotionPercept", "split": split}])
