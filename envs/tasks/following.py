"""What the tasks that follow clips share: drawing a clip, stepping through it, and judging the match."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...native import Rig
from ...native.util.arguments import whole_number
from ..mdp.batch import Batch, Memory
from ..mdp.task import Start, TaskLogic
from ..util.arrays import closeness, mean, squared_length, total
from ..util.options import Options, listed, number, one_of, option
from .motion_library import PERSON, Clip, Library, Performer, gather, markers_of

LEAST_LEFT = 0.5  # s of a clip after a random start
FORGETTING = 0.1  # the newest episode's share in a clip's rate of failure
FARTHEST, FARTHEST_HEIGHT = 0.5, 0.2  # m


def steps_ahead(name: str, value: Any) -> tuple[int, ...]:
    return tuple(whole_number(name, frame, 0, 100_000) for frame in listed(value) or [value])


def _mapping(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{name} is {value!r}, but must be a dict of options.")
    return value


@dataclass
class FollowingOptions(Options):
    motion: Any = option(
        None, "A file, folder, pattern or `Motion`, or a list of them. The default is a built-in walk."
    )
    read: Any = option(None, 'Options of `surefoot.motion.load` for the files, such as `{"fps": 20}`.', _mapping)
    mirror: bool = option(False, "Add each clip's mirror image.", one_of(True, False))
    random_start: bool = option(True, "Start anywhere in a clip, or else at its first frame.", one_of(True, False))
    focus: float = option(
        0.0, "The share of episodes whose clip is drawn by its rate of failure, not by its length.", number(0, 1)
    )
    lookahead: tuple[int, ...] = option((1, 6), "How many steps ahead each pose in `reference` is.", steps_ahead)


class Following(TaskLogic):
    draws = 2
    tables: tuple[str, ...] = ("qpos", "qvel", "positions", "controls")
    """The present frame's rows of these are the variables `reference_qpos` and so on."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        options, self.markers = self.options, markers_of(self.anatomy.rig)
        if options.read and options.motion is None:
            raise ValueError("read is for the files that motion names, and it names none. Leave it out.")
        self._ahead = np.array([0, *options.lookahead])
        self.use(Library(list(gather(options.motion, options.read or {}, options.mirror, self.fit, self.performer()))))

    def performer(self) -> Performer:
        return PERSON

    def fit(self, name: str, motion: Any) -> Iterable[Clip]:
        """With the `tables`, a `preview`, and the `depth` by which each pose is under the ground."""
        raise NotImplementedError

    def use(self, library: Library) -> None:
        self.library, self.clips = library, library.names
        self._choices = np.where(library.loops, library.lasts, library.lasts + 1 - max(2, round(LEAST_LEFT / self.dt)))
        self.shared = {"failures": np.zeros(len(library.names))} if self.options.focus else {}

    def start(self, draws: np.ndarray) -> Start:
        library, focus = self.library, self.options.focus
        shares = library.lasts / library.lasts.sum()
        if focus and (failures := self.shared["failures"]).any():
            shares = (1 - focus) * shares + focus * failures / failures.sum()
        clips = np.searchsorted(np.cumsum(shares)[:-1], draws[:, 0], side="right")
        frames = (draws[:, 1] * self._choices[clips].clip(0) * self.options.random_start).astype(np.int64)
        return self.start_at(clips, frames)

    def start_at(self, clips: np.ndarray, frames: np.ndarray) -> Start:
        memory = {"clip": clips, "frame": frames}
        rows = self._look_up(memory)
        qpos = memory["reference_qpos"].copy()
        qpos[:, 2] += self.library.read("depth", rows)
        return Start(qpos, memory["reference_qvel"], None, memory)

    def pre_physics_step(self, memory: Memory) -> np.ndarray:
        memory["frame"] += 1
        self._look_up(memory)
        return ~self.library.loops[memory["clip"]] & (memory["frame"] >= self.library.lasts[memory["clip"]])

    def control_centre(self, memory: Memory) -> np.ndarray:
        return memory["reference_controls"]

    def _look_up(self, memory: Memory) -> np.ndarray:
        """Fetch the present frame and the coming ones. Returns the present's rows."""
        library, clips, frames = self.library, memory["clip"], memory["frame"]
        rows, memory["travels"] = library.locate(clips[:, None], frames[:, None] + self._ahead)
        for table in self.tables:
            memory[f"reference_{table}"] = library.read(table, rows[:, 0])
        memory["reference_qpos"][:, :3] += memory["travels"][:, 0]
        memory["previews"] = library.read("preview", rows[:, 1:])
        if "cues" in library.tables:
            memory["cues"] = library.read("cues", rows[:, 1:])
        memory["phase"] = (frames / library.lasts[clips] % 1).astype(np.float32)
        return rows[:, 0]

    def learn(self, memory: Memory, ended: np.ndarray, failed: np.ndarray) -> None:
        failures = self.shared["failures"]
        for clip, fell in zip(memory["clip"][ended].tolist(), failed[ended].tolist(), strict=True):
            failures[clip] += FORGETTING * (fell - failures[clip])

    def ghost(self, memory: Memory) -> np.ndarray:
        return memory["reference_qpos"]

    def rig_of(self, memory: Memory, world: int) -> Rig | None:
        return self.library.rigs[memory["clip"][world]]

    def meaning(self) -> dict[str, Any]:
        return {"lookahead": self.options.lookahead}


def _squared_angles(batch: Batch, quaternions: np.ndarray) -> np.ndarray:
    """To the reference's, as (2 sin(angle / 2))^2."""
    w, x, y, z = batch.qpos.T[quaternions] * batch.reference_qpos.T[quaternions]
    return np.maximum(4 - 4 * (w + x + y + z) ** 2, 0)


def _position_errors(batch: Batch) -> np.ndarray:
    """(3, bodies, N). The reference's positions are those of its first loop."""
    return (batch.positions - batch.travels[:, :1] - batch.reference_positions).T


def _squared_errors_about_root(batch: Batch) -> np.ndarray:
    errors = _position_errors(batch)
    return squared_length(errors[:, 1:] - errors[:, :1])


def _mean_distance(batch: Batch) -> np.ndarray:
    return mean(np.sqrt(squared_length(_position_errors(batch))))


def match_pose(batch: Batch) -> np.ndarray:
    """The joints are turned as the reference's; 1/2 at a root mean square of 0.15 rad."""
    hinges, balls = batch.anatomy.hinge_positions, batch.anatomy.balls
    errors = (batch.qpos.T[hinges] - batch.reference_qpos.T[hinges]) ** 2
    return closeness(mean(np.concatenate([errors, _squared_angles(batch, balls)])), 0.15)


def match_speeds(batch: Batch) -> np.ndarray:
    """The joints move as the reference's; 1/2 at a root mean square of 1 rad/s."""
    return closeness(mean((batch.qvel.T[6:] - batch.reference_qvel.T[6:]) ** 2), 1.0)


def match_bodies(batch: Batch) -> np.ndarray:
    """The bodies are placed about the root as the reference's; 1/2 at a root mean square of 6 cm."""
    return closeness(mean(_squared_errors_about_root(batch)), 0.06)


def match_places(batch: Batch) -> np.ndarray:
    """The bodies are where the reference's are in the world; 1/2 at a root mean square of 8 cm."""
    return closeness(mean(squared_length(_position_errors(batch))), 0.08)


def match_root(batch: Batch) -> np.ndarray:
    """The root keeps up with the reference's; 1/2 when off by 0.2 m, by 0.3 rad or by 0.5 m/s."""
    speed = total((batch.qvel.T[:3] - batch.reference_qvel.T[:3]) ** 2)
    place, angle = squared_length(_position_errors(batch)[:, 0]), _squared_angles(batch, np.arange(3, 7))
    return closeness(place / 0.2**2 + angle / 0.3**2 + speed / 0.5**2, 1.0)


def keep_up(batch: Batch) -> np.ndarray:
    """1, less the bodies' mean distance from the reference's over 0.5 m. It draws a body back from further away."""
    return 1 - _mean_distance(batch) / FARTHEST


def strayed(batch: Batch) -> np.ndarray:
    """The bodies are on average more than 0.5 m from the reference's."""
    return _mean_distance(batch) > FARTHEST


def collapsed(batch: Batch) -> np.ndarray:
    """The bodies are on average more than 0.2 m above or below the reference's."""
    return mean(abs(_position_errors(batch)[2])) > FARTHEST_HEIGHT


def joint_error(batch: Batch) -> np.ndarray:
    """Root-relative MPJPE (mean per-joint position error): the bodies' mean distance from the reference's, in m."""
    return total(np.sqrt(_squared_errors_about_root(batch))) / len(batch.rig.bodies)


def clip(batch: Batch) -> np.ndarray:
    """The clip's index in `env.clips`."""
    return batch.clip


MATCHES = (match_pose, match_speeds, match_bodies, match_places, match_root, keep_up)
