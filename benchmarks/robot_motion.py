"""Whether motion becomes one that a robot performs, how quickly, and whether a policy then learns it.

python benchmarks/robot_motion.py SHARED [--only walks kinds dance replay imitate] [--robot SCENE] [--samples 5e6]

SHARED holds motions/ with its MANIFEST.tsv, and robots/. Times are processor time, on one thread.
A clip is performed if the robot does not fall, stays within 6 cm of it on average, and covers 85% of its travel.
"""

import argparse
import csv
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import mujoco
import numpy as np

from surefoot.metrics import RobotCorrection, correct
from surefoot.motion import Motion, load
from surefoot.motion.robot import RobotMotion, load_robot, load_robot_motion, retarget_to_robot, save_robot_motion

SLIDE = 0.5  # m/s
DANCE = "robots/motions/lafan1_g1_dance.csv"


def real_clips(count: int, longest: float, kinds: tuple[str, ...] = ()) -> list[tuple[str, Motion]]:
    """One excerpt of each of some takes on flat ground with no known defect, drawn at random."""
    with (ARGUMENTS.shared / "motions/MANIFEST.tsv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["file"].startswith("mocap/")]
    rows = [row for row in rows if row["support"] == "flat" and "DEFECT" not in row["notes"]]
    rows, rng, clips = [row for row in rows if not kinds or row["category"] in kinds], np.random.default_rng(0), []
    for row in (rows[index] for index in rng.permutation(len(rows))):
        if (motion := load(ARGUMENTS.shared / "motions" / row["file"])).duration >= 1:
            seconds = min(longest, motion.duration - 0.05)  # some conversions smear a T-pose over the first frames
            start = 0.05 + rng.random() * (motion.duration - seconds - 0.05)
            clips.append((row["category"], motion.excerpt(start, start + seconds)))
        if len(clips) == count:
            break
    return clips


def corrected(clip: Motion | RobotMotion) -> RobotCorrection:
    return correct(clip, effort=ARGUMENTS.effort, rig=ROBOT, threads=1)


def through_file(motion: RobotMotion) -> RobotMotion:
    with tempfile.TemporaryDirectory() as folder:
        save_robot_motion(motion, file := Path(folder, "clip.csv"))
        return load_robot_motion(file, ROBOT)


def summary(fixes: list[RobotCorrection]) -> str:
    errors = [fix.error_mm for fix in fixes]
    performed, fell = sum(fix.performed for fix in fixes), sum(fix.fell for fix in fixes)
    sizes = f"median {np.median(errors):.1f} mm, worst {max(errors):.1f}"
    return f"{performed} of {len(fixes)} performed, {fell} fell; {sizes}"


def walks() -> None:
    clips = [clip for kind in ("walk", "run") for _, clip in real_clips(10, 4, (kind,))]
    began, fixes = time.process_time(), [corrected(clip) for clip in clips]
    pace = (time.process_time() - began) / sum(clip.duration for clip in clips)
    print(f"10 walks and 10 runs: {summary(fixes)}. {pace:.2f} s for a second, with the retargeting")
    files, rng = [through_file(fix.finished) for fix in fixes], np.random.default_rng(0)
    again = [corrected(file) for file in files]
    print(f"  The written files, scored again: {summary(again)}")
    ratios = []
    for file, fix, turn in zip(files, again, rng.uniform(0, 2 * np.pi, len(files)), strict=True):
        qpos = file.qpos.copy()
        qpos[:, :2] += SLIDE * np.outer(np.arange(len(qpos)) / file.fps, (np.cos(turn), np.sin(turn)))
        ratios.append(corrected(through_file(file.with_qpos(qpos))).error_mm / fix.error_mm)
    print(f"  Sliding at {SLIDE} m/s: at least {min(ratios):.1f} times their error, median {np.median(ratios):.1f}")


def kinds() -> None:
    by_kind = defaultdict(list)
    for kind, clip in real_clips(ARGUMENTS.clips, 3):
        by_kind[kind].append(corrected(clip))
    print(f"All kinds: {summary([fix for fixes in by_kind.values() for fix in fixes])}")
    print(*(f"  {kind}: {summary(fixes)}" for kind, fixes in sorted(by_kind.items())), sep="\n")


def dance() -> None:
    whole = load_robot_motion(ARGUMENTS.shared / DANCE, ROBOT)
    parts = [whole.excerpt(start, start + 5) for start in range(0, int(whole.duration) - 4, 5)]
    print(f"The dance in excerpts of 5 s: {summary([corrected(part) for part in parts])}")
    began, fix = time.process_time(), corrected(whole)
    pace = (time.process_time() - began) / whole.duration
    print(f"  All {whole.duration:.0f} s in one piece: {summary([fix])}, falls {fix.falls}. {pace:.2f} s for a second")


def replay() -> None:
    """The controls in plain MuJoCo, with no feedback on the root. Any difference grows, as the robot is unstable."""
    lasted = []
    for _, clip in real_clips(10, 3, ("walk",)):
        fix = corrected(clip)
        model = mujoco.MjModel.from_xml_string(fix.rig.to_mjcf())
        model.opt.iterations, data, step = 100, mujoco.MjData(model), fix.substeps * fix.dt
        data.qpos[:], data.qvel[:] = fix.qpos, fix.qvel
        for pose, row in zip(fix.motion.at(step * np.arange(1, len(fix.controls) + 1)), fix.controls, strict=True):
            data.ctrl[:] = row
            mujoco.mj_step(model, data, fix.substeps)
            if np.linalg.norm(data.qpos[:3] - pose[:3]) > 0.02:
                break
        lasted.append(data.time)
    print(f"In MuJoCo, a walk's root stays within 2 cm for {min(lasted):.1f} s or more, median {np.median(lasted):.1f}")


def imitate() -> None:
    """The same seed and samples on a corrected clip, and on that clip from inverse kinematics alone."""
    from surefoot import learn

    file = ARGUMENTS.shared / ARGUMENTS.clip
    clip = load_robot_motion(file, ROBOT) if file.suffix == ".csv" else retarget_to_robot(load(file), ROBOT)
    clip = clip.excerpt(*ARGUMENTS.seconds).resample(30)
    for name in ARGUMENTS.versions:
        with tempfile.TemporaryDirectory() as folder:
            save_robot_motion(
                corrected(clip).finished if name == "corrected" else clip, motion := Path(folder, "a.csv")
            )
            options = {"rig": ARGUMENTS.shared / ARGUMENTS.robot, "motion": motion, "randomise": ARGUMENTS.randomise}
            log, began = [], time.process_time()
            policy = learn.train(
                "Imitate",
                Path(folder, "run"),
                samples=ARGUMENTS.samples,
                options=options,
                threads=1,
                seed=ARGUMENTS.seed,
                on_update=lambda row, _, log=log: log.append(row),
            )
            minutes = (time.process_time() - began) / 60
            print(f"{name}, {clip.duration:.1f} s: {minutes:.1f} min")
            for share in (0.5, 0.9):
                last = max(row["samples"] for row in log if not row["survival"] >= share)
                print(f"  Under {share:.0%} of its training's episodes end well until {last / 1e6:.1f} million samples")
            # With nothing random, every episode from the first frame would be the same one.
            for starts, own in (("anywhere", {}), ("the first frame", {"random_start": False, "sensor_noise": 1.0})):
                figures = learn.evaluate(policy, engine="mujoco", episodes=100, options=own, threads=1)
                survival, error = figures["survival"], 1000 * figures["pose_error"]
                print(f"  In MuJoCo, from {starts}: {survival:.0%} reach the end, with a pose error of {error:.0f} mm")


if __name__ == "__main__":
    PARTS = {own.__name__: own for own in (walks, kinds, dance, replay, imitate)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--robot", default="robots/menagerie_unitree_g1/scene_mjx.xml", help="within SHARED")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--clips", type=int, default=150, help="of all kinds")
    parser.add_argument("--clip", default="motions/mocap/cmu_bvh/05_01.bvh.gz", help="to imitate, within SHARED")
    parser.add_argument("--seconds", type=float, nargs=2, default=(0, 10), help="its excerpt's start and end")
    parser.add_argument("--versions", nargs="+", choices=["corrected", "kinematic"], default=["corrected", "kinematic"])
    parser.add_argument("--samples", type=float, default=5e6)
    parser.add_argument("--randomise", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    ARGUMENTS = parser.parse_args()
    ROBOT = load_robot(ARGUMENTS.shared / ARGUMENTS.robot)
    for part in ARGUMENTS.only:
        PARTS[part]()
