"""Measure a scorer on everything that it was not trained or selected on. Prints one JSON line a figure.

python -m recipes.scorer.measure MOTIONS LABELS SCORER [--only held_out ...]

LABELS is the folder that recipes.scorer.label filled. The ablations are trained there, and resume.
"""

import argparse
import itertools
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from examples import scorer_from_ratings as ratings
from examples.clean_up_by_gradient import LEARNING_RATE, STEPS
from examples.scorer_critic import ANCHOR, FPS, experiment, windows
from surefoot.metrics import LabelSet, Scorer, rules, score
from surefoot.metrics.scorer.network import Size
from surefoot.metrics.scorer.training.data import CLEAN, Data, labelled, read_data
from surefoot.metrics.scorer.training.evaluation import CLASS, POOLED, baselines, evaluate
from surefoot.metrics.scorer.training.statistics import agreement
from surefoot.metrics.scorer.training.trainer import Settings, predict, train
from surefoot.motion import Motion, load
from surefoot.motion.builtin import builtin_walk

from .. import capture
from . import broken, corruptions, unseen
from .harden import climbed

Figures = Iterator[dict[str, Any]]
Options = argparse.Namespace
POOR_MM = 20.0
ABLATIONS = {
    "unchanged": {},
    "no physical loss": {"physical_weight": 0.0, "frame_weight": 0.0},
    "no loss by frame": {"frame_weight": 0.0},
    "mse": {"mse": True},
    "mixed batches": {"mixed": True},
}
AN_HOUR = """
import sys
from pathlib import Path
import numpy as np
from surefoot.metrics import score
from surefoot.motion import Motion
from surefoot.motion.builtin import builtin_walk
walk = builtin_walk().resample(30).positions[:-1]
score(Motion(np.resize(walk, (3600 * 30, 22, 3)), 30), scorer=sys.argv[1])
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def real(options: Options, scorer: Scorer) -> Figures:
    """Whole takes on flat ground, with their capture's glitches."""
    for part in ("test", "validation", "train"):
        takes = capture.takes(options.motions, part, options.files)
        scores, kinds = _scores([take.motion for take in takes], scorer), np.array([take.kind for take in takes])
        medians = {kind: round(np.median(scores[kinds == kind]), 1) for kind in sorted(set(kinds.tolist()))}
        low = {take.file: round(own) for take, own in zip(takes, scores, strict=True) if own < 75}
        yield {"part": part, "takes": len(takes), "from_75": np.mean(scores >= 75), "medians": medians, "under": low}


def known_faults(options: Options, scorer: Scorer) -> Figures:
    """On one real walk at 40 fps, and the highest score on the held-out walks."""
    walk = load(options.motions / "formats/bvh/cmu_motionbuilder_02_01.bvh").resample(40)
    walks = [
        take.motion.excerpt(0, 4)
        for take in capture.takes(options.motions, "test", options.files)
        if take.kind == "walk"
    ]
    yield {"fault": "none", "score": score(walk, scorer=scorer).score}
    yield {"fault": "rewound", "score": score(walk.with_positions(walk.positions[::-1]), scorer=scorer).score}
    for fault in broken.KNOWN:
        first, *others = _scores([fault(one) for one in (walk, *walks)], scorer)
        yield {"fault": fault.__name__, "score": first, "highest": max(others, default=None), "target": "under 50"}
    yield {"fault": "leap in 20 s", "score": score(broken.leap(builtin_walk(18)), scorer=scorer).score}
    features = np.load(options.motions / "formats/humanml3d/012314_vecs.npy")
    for height in (0, 0.3):
        raised = features + height * np.isin(np.arange(features.shape[1]), [3, *range(5, 67, 3)])
        yield {"fault": f"features raised by {height} m", "score": score(load(raised), scorer=scorer).score}


def unseen_faults(options: Options, scorer: Scorer) -> Figures:
    takes = itertools.islice(capture.excerpts(capture.takes(options.motions, "test", options.files), "unseen"), 40)
    clips = [take.motion for take in takes]
    for fault in unseen.UNSEEN:
        scores = _scores(list(map(fault, clips)), scorer)
        yield {"fault": fault.__name__, "median": np.median(scores), "under_50": np.mean(scores < 50)}


def held_out(options: Options, scorer: Scorer) -> Figures:
    """All of them, and the real excerpts alone."""
    labels = list(LabelSet(options.labels / "test.labels"))
    yield from _beside_baselines(labelled(labels), options, scorer)
    yield from _beside_baselines(labelled(one for one in labels if one.tags["fault"] == CLEAN), options, scorer)


def generated(options: Options, scorer: Scorer) -> Figures:
    yield from _beside_baselines(_data(options, "generated"), options, scorer)


def clean_up(options: Options, scorer: Scorer) -> Figures:
    """Poor clips after the example's steps of Adam. It works where the error falls, and jerk rises by under half."""
    for name in ("generated", "test"):
        poor = [one for one in _data(options, name).examples if one.error > POOR_MM and one.motion.fps == FPS]
        poor, rows = poor[: options.poor], []
        *_, cleaned = climbed(scorer, [one.motion for one in poor], STEPS, LEARNING_RATE)
        for example, after in zip(poor, score(cleaned, simulate=True, scorer=scorer, threads=1), strict=True):
            rows.append((example.error, after.physical_error_mm, rules.jerk(example.motion), after.jerk))
        error, new_error, jerk, new_jerk = np.array(rows, float).T
        works = (new_error < error) & (new_jerk < 1.5 * jerk)
        figures = {"works": works.mean(), "error": np.median(new_error / error), "jerk": np.median(new_jerk / jerk)}
        yield {"clips": name, "count": len(rows), **figures, "each": np.round(rows).tolist(), "target": "works 0.85"}


def people(options: Options, scorer: Scorer) -> Figures:
    """The first half of the speeches chose the gains of `shakiness` and `stiffness`."""
    for name, clips in zip(
        ("choosing", "left out"), ratings.read_halves(options.motions / "rated/genea2020"), strict=True
    ):
        share = ratings.agreement(clips, lambda motion: scorer.columns(motion)["score"])
        yield {"speeches": name, "pairs": len(ratings.pairs(clips)), "agreement": share, "target": "0.67"}


def invariance(options: Options, scorer: Scorer) -> Figures:
    """On the first 4 s of each held-out take at its own rate, and on the generated clips, if they are sound."""
    turn = Rotation.from_euler("z", 2.0).as_matrix()
    changes = {
        "moved": lambda clip: clip.with_positions(
            clip.positions + np.array([30, -20, 0 if clip.floor is not None else 3])
        ),
        "turned": lambda clip: clip.with_positions(clip.positions @ turn),
        "mirrored": Motion.mirrored,
    } | {f"{fps} fps": lambda clip, fps=fps: clip.resample(fps) for fps in (20, 30, 120)}
    sound = [take.motion.excerpt(0, 4) for take in capture.takes(options.motions, "test", options.files)]
    for name, clips in (
        ("capture", sound),
        ("generated", [one.motion for one in _data(options, "generated").examples]),
    ):
        clips = [clip for clip, own in zip(clips, _scores(clips, scorer), strict=True) if own >= 75]
        before = _scores(clips, scorer)
        for change, apply in changes.items():
            moves = abs(_scores(list(map(apply, clips)), scorer) - before)
            figures = {"mean": moves.mean(), "over_2": int((moves > 2).sum()), "most": moves.max()}
            yield {"clips": name, "count": len(clips), "change": change, **figures, "target": "under 2"}


def stilled_walks(options: Options, scorer: Scorer) -> Figures:
    takes = capture.takes(options.motions, "test", options.files)
    walks = [take.motion.excerpt(0, 4) for take in takes if take.kind == "walk"]
    cases = [
        (corruptions.frozen, 1),
        (corruptions.smoothed, 0.15),
        (corruptions.smoothed, 0.3),
        (corruptions.slowed, 2),
        (corruptions.slowed, 4),
    ]
    rng, before = np.random.default_rng(0), _scores(walks, scorer)
    for fault, size in cases:
        beaten = int((_scores([fault(walk, size, rng) for walk in walks], scorer) > before).sum())
        yield {"copy": f"{fault.__name__} {size}", "walks": len(walks), "beaten": beaten, "target": "0 beaten"}


def cost(options: Options, scorer: Scorer) -> Figures:
    """Of the whole of `score`, with its rule metrics. The memory is a fresh process's peak, on Linux."""
    clips = [example.motion for example in _data(options, "generated").examples]
    score(clips[0], scorer=scorer)
    start = time.process_time()
    score(clips, scorer=scorer)
    speed = sum(clip.duration for clip in clips) / (time.process_time() - start)
    yield {"seconds_a_cpu_second": speed, "target": "100"}
    peak = subprocess.check_output([sys.executable, "-c", AN_HOUR, options.scorer])
    yield {"an_hour_at_30_fps_mb": int(peak) * 1024 / 1e6, "target": "under 1000"}
    yield {"file_mb": options.scorer.stat().st_size / 1e6, "target": "under 5"}


def critic(options: Options, scorer: Scorer) -> Figures:
    clips = windows(take.motion for take in capture.takes(options.motions, "train", options.files))
    result = experiment(clips, scorer, *options.critic, options.effort, options.anchor)
    yield result | {"target": "error -15%; speed and diversity within 10%"}


def published(options: Options, scorer: Scorer) -> Figures:
    pairs = np.load(options.motions.parent / "motionpercept" / "critic_score_val.npy")
    yield {"accuracy": agreement(np.empty(0), np.empty(0), pairs)["accuracy"], "target": "0.8508"}


def ablations(options: Options, scorer: Scorer) -> Figures:
    """Each is trained as the scorer was, but for fewer epochs and with one change."""
    settings = Settings(**scorer.card["settings"])
    settings = replace(settings, size=Size(**scorer.card["settings"]["size"]), epochs=options.epochs)
    tests = {name: _data(options, name) for name in ("test", "generated")}
    for name, change in ABLATIONS.items():
        path = options.labels / f"{scorer.version} {name} {options.epochs}.safetensors".replace(" ", "-")
        if not path.exists():
            for figures in train(
                _data(options, "train"), path, replace(settings, **change), _data(options, "validation")
            ):
                print(name, figures, file=sys.stderr)
        for test, data in tests.items():
            rows = evaluate({name: predict(Scorer(path), data.examples)}, data, options.resamples)
            yield from ({"data": test, **row} for row in rows if row["scope"] != CLASS)


MEASURES = (
    real, known_faults, unseen_faults, held_out, generated, clean_up, people, invariance, stilled_walks, cost,
    published, critic, ablations,
)  # fmt: skip


def _data(options: Options, name: str) -> Data:
    return read_data([options.labels / f"{name}.labels"])


def _scores(clips: list[Motion], scorer: Scorer) -> np.ndarray:
    return np.array([scorer.columns(clip)["score"] for clip in clips])


def _beside_baselines(data: Data, options: Options, scorer: Scorer) -> Figures:
    columns = [scorer.columns(example.motion) for example in data.examples]
    scores = {"Scorer": np.array([one["score"] for one in columns])}
    scores["Predicted error"] = -np.array([one["predicted_error_mm"] for one in columns], float)
    references = [example for example in _data(options, "validation").examples if example.fault == CLEAN]
    for row in evaluate(scores | baselines(data, references), data, options.resamples):
        if row["scope"] == POOLED:
            yield row | {"clips": len(data.examples), "target": "PLCC 0.85, SROCC 0.90"}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("motions", "labels", "scorer"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", nargs="+", choices=[measure.__name__ for measure in MEASURES])
    parser.add_argument("--resamples", type=int, default=200)
    parser.add_argument("--epochs", type=int, default=4, help="of each ablation")
    parser.add_argument("--effort", default="normal", help="for the critic's samples")
    parser.add_argument("--critic", nargs=3, type=int, default=(4000, 400, 48), metavar=("STEPS", "TUNING", "SAMPLES"))
    parser.add_argument("--anchor", type=float, default=ANCHOR, help="how near the generator stays to its start")
    parser.add_argument("--poor", type=int, default=20, help="the clips of each set that are cleaned up")
    parser.add_argument("--files", type=int, help="read only so many takes, as a trial")
    options = parser.parse_args(arguments)
    scorer = Scorer(options.scorer)
    for measure in MEASURES:
        if not options.only or measure.__name__ in options.only:
            for figures in measure(options, scorer):
                print(json.dumps({"test": measure.__name__, **figures}), flush=True)


if __name__ == "__main__":
    main()
