"""Every target of docs/moves.md, on the built-in clips and, given their folder, on real ones.

    python benchmarks/moves.py [--motions FOLDER] [--part assisted|unassisted|simple] [--only walk ...]

Seconds count from the loaded clips to the trained moves. "cpu" is the processor time of all threads.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from surefoot.learn.moves import Move, Performance, builtin_clips
from surefoot.learn.moves.background import BackgroundTraining
from surefoot.motion import Motion, load
from surefoot.native.rotations import to_matrix

FRESH_STARTS = 20


def real_clips(folder: Path) -> dict[str, Motion]:
    library = folder / "formats/gltf/AnimationLibrary_Godot_Standard.gltf"
    names = {"walk": "Walk_Loop", "attack1": "Sword_Attack", "roll": "Roll_RM"}
    block = load(folder / "mocap/cmu_amc/135_05.amc.gz").excerpt(2.2, 3.8)  # one step, with its downward block
    return {name: load(library, clip=clip) for name, clip in names.items()} | {"block": block}


def train(clips: dict[str, Motion], **options: object) -> tuple[BackgroundTraining, float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    with BackgroundTraining(clips, **options) as training:  # pyright: ignore[reportArgumentType]
        training.wait()
    return training, time.perf_counter() - wall, time.process_time() - cpu


def verdict(met: bool) -> str:
    return "met   " if met else "MISSED"


def assisted(clips: dict[str, Motion], **options: object) -> None:
    training, wall, cpu = train(clips, **options)
    print(f"  {verdict(wall < 4)} together: {wall:.2f} s (cpu {cpu:.2f}), target 4")
    for name, search in training.searches.items():
        row, curve = training.report(name), np.maximum.accumulate(search.rewards)
        met = row["reward"] > row["untrained_reward"] and row["pose_error_deg"] < 10
        met &= name != "walk" or abs(row["bounce_m"] - row["clip_bounce_m"]) < 0.03
        late = (curve[-1] - curve[len(curve) * 3 // 4 - 1]) / (curve[-1] - row["untrained_reward"])
        print(
            f"  {verdict(met)} {name:8} reward {row['untrained_reward']:.2f} to {row['reward']:.2f} "
            f"({late:.0%} of that in the last quarter), error {row['pose_error_deg']:.1f} deg, "
            f"bounce {row['bounce_m']:.3f} m (clip {row['clip_bounce_m']:.3f}), assist {row['assist_share']:.0%}, "
            f"fell {row['fell']}"
        )
    if "walk" in clips:
        played = training.moves["walk"].play(10 * clips["walk"].duration)
        print(f"         the walk, played on: {outcome('walk', played)[1]}, fell {played.fell}")


def outcome(name: str, played: Performance) -> tuple[bool, str]:
    miss = np.linalg.norm(played.qpos[-1, :3] - played.reference[-1, :3])
    if name == "walk":
        own, clip = (np.linalg.norm(qpos[-1, :2] - qpos[0, :2]) for qpos in (played.qpos, played.reference))
        return not played.fell and own > 0.75 * clip, f"{own:.1f} of {clip:.1f} m in ten cycles"
    if name == "roll":
        ups = to_matrix(played.qpos[:, 3:7])[:, 2]  # the world's up, as the pelvis sees it
        turned = np.degrees(np.ptp(np.unwrap(np.arctan2(ups[:, 0], ups[:, 2]))))
        return bool(turned > 270 and miss < 0.3), f"turns {turned:.0f} deg, ends {miss:.2f} m from the clip"
    drop = played.reference[-1, 2] - played.qpos[-1, 2]
    return not played.fell and drop < 0.15, f"ends {miss:.2f} m from the clip"


def unassisted(clips: dict[str, Motion], **options: object) -> None:
    for name, clip in clips.items():
        training, wall, cpu = train({name: clip}, assist=False, **options)
        move: Move = training.moves[name]
        played = move.play()
        met, text = outcome(name, played)
        fresh = sum(outcome(name, move.play(seed=seed))[0] for seed in range(FRESH_STARTS))
        met &= wall < 60 and (name != "walk" or fresh == FRESH_STARTS)
        print(
            f"  {verdict(met)} {name:8} {wall:.1f} s (cpu {cpu:.1f}, {len(training.searches[name].rewards)} "
            f"generations): {text}, error {played.pose_error_deg:.1f} deg, fell {played.fell}; "
            f"{fresh} of {FRESH_STARTS} fresh starts succeed",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--motions", type=Path, help="the folder of public motion files")
    parser.add_argument("--part", nargs="+", choices=["assisted", "unassisted", "simple"])
    parser.add_argument("--only", nargs="+", choices=["walk", "attack1", "block", "roll"])
    parser.add_argument("--solver", default="xpbd")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    options = {"solver": given.solver, "threads": given.threads, "seed": given.seed}
    sets = {"built-in": builtin_clips()} | ({"real": real_clips(given.motions)} if given.motions else {})
    for part in given.part or ["assisted", "unassisted", "simple"]:
        for title, clips in sets.items():
            chosen = {name: clips[name] for name in given.only or clips}
            print(f"{title} clips, {'unassisted with the simple controller' if part == 'simple' else part}", flush=True)
            if part == "assisted":
                assisted(chosen, **options)
            else:
                unassisted(chosen, controller="simple" if part == "simple" else "balance", **options)


if __name__ == "__main__":
    main()
