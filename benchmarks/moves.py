"""Every figure of docs/moves.md, on the built-in clips and, given their folder, on real ones.

    python benchmarks/moves.py [--motions FOLDER] [--part assisted|browser|unassisted|simple] [--only walk ...]

Seconds count from the loaded clips to the trained moves. "cpu" is the processor time of all threads.
The browser needs playwright, and chromium on the PATH.
"""

import argparse
import re
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from surefoot.learn.moves import Move, Performance, builtin_clips, load_moves
from surefoot.learn.moves.background import BackgroundTraining
from surefoot.learn.moves.web.packing import trainer_page
from surefoot.motion import Motion, load

FRESH_STARTS = 20
CYCLES = 20
REPEATS = 3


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


def travel(played: Performance) -> tuple[float, float]:
    """The share of the clip's distance, and the degrees off its direction."""
    own, clip = (complex(*qpos[-1, :2] - qpos[0, :2]) for qpos in (played.qpos, played.reference))
    return abs(own / clip), float(np.angle(own / clip, deg=True))


def goes_over(played: Performance) -> bool:
    """The pelvis pitches through 270 degrees, and three quarters as far about the clip's axis as the clip does.

    The first alone would pass a corkscrew.
    """
    own, clip = (Rotation.from_quat(qpos[:, 3:7], scalar_first=True) for qpos in (played.qpos, played.reference))
    up = own.inv().apply((0, 0, 1))
    turned, wanted = ((each[1:] * each[:-1].inv()).as_rotvec().sum(axis=0) for each in (own, clip))
    return np.ptp(np.unwrap(np.arctan2(up[:, 0], up[:, 2]))) > 1.5 * np.pi and turned @ wanted > 0.75 * wanted @ wanted


def miss(played: Performance) -> float:
    return float(np.linalg.norm(played.qpos[-1, :3] - played.reference[-1, :3]))


def succeeds(name: str, played: Performance) -> bool:
    if name == "walk":
        share, degrees = travel(played)
        return not played.fell and share > 0.8 and abs(degrees) < 15
    if name == "roll":
        return goes_over(played)
    return not played.fell and played.reference[-1, 2] - played.qpos[-1, 2] < 0.15


def describe(name: str, move: Move) -> str:
    seconds = CYCLES * move.clip.frames / 30 if move.clip.loop else None
    first, *fresh = (move.play(seconds, seed=seed) for seed in (None, *range(FRESH_STARTS)))
    text = f"succeeds {succeeds(name, first)}, and from {sum(succeeds(name, own) for own in fresh)} fresh starts; "
    if name == "walk":
        return (
            text
            + "{:.0%} of the distance, {:.0f} deg off; ".format(*travel(first))
            + f"{sum(own.fell for own in fresh)} fall"
        )
    return (
        text + f"ends {miss(first):.2f} m from the clip, and within 0.3 m from {sum(miss(own) < 0.3 for own in fresh)}"
    )


def assisted(clips: dict[str, Motion], **options: object) -> None:
    training, wall, cpu = train(clips, **options)
    print(f"  together: {wall:.2f} s (cpu {cpu:.2f})")
    for name, move in training.moves.items():
        row = training.report(name)
        print(
            f"  {name:8} {move.controller}, reward {row['untrained_reward']:.2f} to {row['reward']:.2f}, "
            f"error {row['pose_error_deg']:.1f} deg, bounce {row['bounce_m']:.3f} m (clip {row['clip_bounce_m']:.3f}), "
            f"assist {row['assist_share']:.0%}, fell {row['fell']}; {describe(name, move)}"
        )


def browser(clips: dict[str, Motion], threads: int, **options: object) -> None:
    """The page takes every core, so give as many threads."""
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        (page := Path(folder, "trainer.html")).write_text(trainer_page(clips, "moves.json", **options), "utf-8")  # pyright: ignore[reportArgumentType]
        chromium, here, there = playwright.chromium.launch(executable_path=shutil.which("chromium")), [], []
        for _ in range(REPEATS):
            here.append(train(clips, threads=threads, **options)[1])
            tab = chromium.new_page()
            tab.goto(page.as_uri())
            tab.get_by_role("button", name="Train").click()
            there.append(float(re.findall(r"[\d.]+(?= s)", tab.get_by_text("Trained in").inner_text())[0]))
            with tab.expect_download() as saved:
                tab.get_by_role("button", name="Download").click()
            errors = [f"{move.play().pose_error_deg:.1f}" for move in load_moves(saved.value.path()).values()]
            tab.close()
        ours, theirs = statistics.median(here), statistics.median(there)
        print(
            f"  {theirs:.1f} s in Chromium {chromium.version} and {ours:.2f} s here: {theirs / ours:.1f} times as long"
        )
        print(
            f"  the page has {page.stat().st_size / 1000:.0f} kB; its moves' errors in Python: {', '.join(errors)} deg"
        )


def unassisted(clips: dict[str, Motion], **options: object) -> None:
    for name, clip in clips.items():
        training, wall, cpu = train({name: clip}, assist=False, **options)
        move = training.moves[name]
        print(
            f"  {name:8} {wall:.1f} s (cpu {cpu:.1f}, {training.searches[name].generation} generations), "
            f"error {move.play().pose_error_deg:.1f} deg; {describe(name, move)}",
            flush=True,
        )


def simple(clips: dict[str, Motion], **options: object) -> None:
    unassisted(clips, controller="simple", **options)


def main() -> None:
    parts = {part.__name__: part for part in (assisted, browser, unassisted, simple)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--motions", type=Path, help="the folder of public motion files")
    parser.add_argument("--part", nargs="+", choices=parts, default=parts)
    parser.add_argument("--only", nargs="+", choices=["walk", "attack1", "block", "roll"])
    parser.add_argument("--solver", default="xpbd")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    options = {"solver": given.solver, "threads": given.threads, "seed": given.seed}
    sets = {"built-in": builtin_clips()} | ({"real": real_clips(given.motions)} if given.motions else {})
    for part in given.part:
        for title, clips in sets.items():
            print(f"{title} clips, {part}", flush=True)
            parts[part]({name: clips[name] for name in given.only or clips}, **options)


if __name__ == "__main__":
    main()
