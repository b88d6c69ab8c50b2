"""The corrector: a simulated body performs a clip as nearly as physics allows."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, get_args, overload

from threadpoolctl import threadpool_limits

from ..motion import Motion
from ..motion.robot import RobotMotion, load_robot
from ..motion.robot.retargeting import as_motion_of
from ..motion.robot.robot import RigSource
from ..native.util.arguments import choice, whole_number
from ..native.util.cores import available_cores
from .corrector.correction import Correction, correct_clip
from .corrector.robot import RobotCorrection, correct_robot_clip
from .corrector.search import EFFORTS

EffortName = Literal["fast", "normal", "thorough"]
Method = Literal["search", "policy"]
Tracker = str | os.PathLike[str] | None
AT_ONCE = {"search": 1, "policy": 64}  # the clips that a worker should be given


@overload
def correct(
    motion: Motion,
    seed: int = 0,
    effort: EffortName = "normal",
    *,
    method: Method = "search",
    tracker: Tracker = None,
    supports: bool = False,
    threads: int | None = None,
) -> Correction: ...
@overload
def correct(
    motion: Sequence[Motion],
    seed: int = 0,
    effort: EffortName = "normal",
    *,
    method: Method = "search",
    tracker: Tracker = None,
    supports: bool = False,
    threads: int | None = None,
) -> list[Correction]: ...
@overload
def correct(
    motion: Motion | RobotMotion,
    seed: int = 0,
    effort: EffortName = "normal",
    *,
    rig: RigSource,
    threads: int | None = None,
) -> RobotCorrection: ...
@overload
def correct(
    motion: Sequence[Motion | RobotMotion],
    seed: int = 0,
    effort: EffortName = "normal",
    *,
    rig: RigSource,
    threads: int | None = None,
) -> list[RobotCorrection]: ...
@overload
def correct(
    motion: RobotMotion,
    seed: int = 0,
    effort: EffortName = "normal",
    *,
    rig: None = None,
    threads: int | None = None,
) -> RobotCorrection: ...
@overload
def correct(
    motion: Sequence[RobotMotion],
    seed: int = 0,
    effort: EffortName = "normal",
    *,
    rig: None = None,
    threads: int | None = None,
) -> list[RobotCorrection]: ...
def correct(
    motion: Motion | RobotMotion | Sequence[Motion | RobotMotion],
    seed: int = 0,
    effort: EffortName = "normal",
    *,
    method: Method = "search",
    tracker: Tracker = None,
    supports: bool = False,
    threads: int | None = None,
    rig: "RigSource | None" = None,
) -> Any:
    """Search for the joint controls that keep a body nearest to the clip. No force helps its root.

    With a `rig`, that robot performs the clip, and a person's is first retargeted to it. A `RobotMotion` has its own.

    With `supports`, the body is given the steps and seats that the clip implies.

    With `method="policy"` the shipped tracker, or the run or file `tracker`, performs all the clips in one batch. It
    needs no seed and no effort. A clip's result depends on its seed and effort, and not on the threads or on the
    other clips of a list.
    """
    clips: list[Any] = list(motion) if isinstance(motion, Sequence) else [motion]
    for clip in clips:
        if not isinstance(clip, Motion | RobotMotion):
            raise ValueError(
                f"correct takes a Motion or a list of them, not {type(clip).__name__}. Use surefoot.motion.load."
            )
    choice("effort", effort, EFFORTS)
    choice("method", method, get_args(Method))
    whole_number("seed", seed, 0)
    threads = available_cores() if threads is None else whole_number("threads", threads, 1)
    if tracker is not None and method != "policy":
        raise ValueError("a tracker is given, but the method is 'search'. Choose the method 'policy'.")
    if supports and method != "search":
        raise ValueError("supports are asked for, but the tracker knows only flat ground. Choose the method 'search'.")
    if rig is not None:
        robot = load_robot(rig)
        clips = [as_motion_of(robot, clip) for clip in clips]
    if (supports or method != "search") and any(isinstance(clip, RobotMotion) for clip in clips):
        raise ValueError("supports and the tracker are for a person's body. A robot has its scene, and the search.")
    side_by_side = min(threads, len(clips))

    def correct_one(clip: Motion | RobotMotion) -> Correction | RobotCorrection:
        if isinstance(clip, RobotMotion):
            return correct_robot_clip(clip, EFFORTS[effort], seed, threads // side_by_side)
        return correct_clip(clip, EFFORTS[effort], seed, threads // side_by_side, supports)

    if method == "policy":
        from .tracker.inference import track  # loads torch

        corrections = track(clips, tracker, threads)
    else:
        with threadpool_limits(1, "blas"):  # the matrices are small, and its idle threads would spin on our cores
            if side_by_side <= 1:
                corrections = list(map(correct_one, clips))
            else:
                with ThreadPoolExecutor(side_by_side) as pool:
                    corrections = list(pool.map(correct_one, clips))
    return corrections[0] if isinstance(motion, Motion | RobotMotion) else corrections
