"""Perform any clip with a body of that clip's proportions, adding to the corrector's base controller."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...native import Simulator
from ...native.kinematics import Coordinates
from ...native.rotations import to_matrix
from ..mdp.batch import Batch
from ..mdp.sensing import SCALES, unsensed
from ..mdp.settings import PHYSICS
from ..mdp.task import Start, Task
from ..util.arrays import side_by_side
from ..util.options import number, one_of, option
from .following import MATCHES, Following, FollowingOptions, clip, collapsed, joint_error, steps_ahead, strayed
from .motion_library import Clip, Library

if TYPE_CHECKING:
    from ...motion import Motion
    from ...motion.tracking.trajectory import ReferenceTrajectory

OVERLAP = 1.0  # s that a long clip's parts share, so that no moment is seen only at an edge
PREVIEWED = ("left_ankle", "right_ankle", "neck")


@dataclass
class TrackOptions(FollowingOptions):
    mirror: bool = option(True, "Add each clip's mirror image.", one_of(True, False))
    focus: float = option(
        0.3, "The share of episodes whose clip is drawn by its rate of failure, not by its length.", number(0, 1)
    )
    lookahead: tuple[int, ...] = option((3, 8, 16), "How many steps ahead each pose in `objective` is.", steps_ahead)
    longest: float = option(6.0, "A clip of more seconds is cut into parts, each with its own floor.", number(2, 1e6))


class Track(Following):
    tables = (*Following.tables, "coordinates", "lead", "whole")

    def fit(self, name: str, motion: "Motion") -> Iterator[Clip]:
        from ...motion.tracking.trajectory import build_trajectory

        for own, part in parts(name, motion, self.options.longest):
            yield as_clip(own, build_trajectory(part, batched=True))

    def use(self, library: Library) -> None:
        super().use(library)
        vars(self).pop("_blanks", None)

    def start(self, draws: np.ndarray) -> Start:
        start = super().start(draws)
        return start._replace(blanks=self._blanks[start.memory["clip"]])

    @cached_property
    def _blanks(self) -> np.ndarray:
        rigs = [rig.replace(ground=self.anatomy.rig.ground) for rig in self.library.rigs]
        simulator = Simulator(self.anatomy.rig, len(rigs), threads=1)
        simulator.set_rigs(rigs)
        return simulator.get_state()

    def objective(self, batch: Batch) -> np.ndarray:
        """For each coming pose, in the heading frame: the way from the present pose's centre of mass to its own, its
        ankles and its neck; that centre's velocity; its forward axis; the lean that it needs; and its planted feet."""
        previews = batch.previews.copy()  # (N, poses, vectors, 3)
        previews[:, :, :4] = previews[:, :, :4] - batch.reference_whole[:, None, :1]
        return side_by_side(batch.in_heading_frame(previews[:, :, :-1]).T, previews[:, :, -1, :2].T)


def parts(name: str, motion: "Motion", longest: float) -> "Iterator[tuple[str, Motion]]":
    count = int(np.ceil((motion.duration - OVERLAP) / (longest - OVERLAP) - 1e-6))
    if count <= 1:
        yield name, replace(motion, loop=False)
        return
    stride = (motion.duration - OVERLAP) / count
    for start in stride * np.arange(count):
        yield f"{name} from {start:.1f} s", motion.excerpt(start, start + stride + OVERLAP)


def as_clip(name: str, trajectory: "ReferenceTrajectory") -> Clip:
    """Lowered to a floor at 0."""
    rig, floor, support = trajectory.rig, np.array([0, 0, trajectory.ground]), trajectory.support
    positions, centre, qpos = trajectory.positions - floor, trajectory.centre - floor, trajectory.qpos.copy()
    qpos[:, 2] -= trajectory.ground
    coordinates, axes = Coordinates(rig).flatten(qpos)[:, 6:], to_matrix(qpos[:, 3:7]).swapaxes(1, 2)
    lean, planted = (np.pad(values, ((0, 0), (0, 1))) for values in (support.lean, support.stance))
    ends = [positions[:, rig.body_names.index(own)] for own in PREVIEWED]
    tables = {
        "qpos": qpos,
        "qvel": trajectory.qvel,
        "positions": positions,
        # Of the step that leads to the frame.
        "controls": np.concatenate([trajectory.controls[:1], trajectory.controls]),
        "coordinates": coordinates,
        "lead": np.concatenate([trajectory.controls, trajectory.controls[-1:]]) - coordinates,
        "whole": np.stack([centre, trajectory.centre_velocity, axes[:, 0], axes[:, 2]], axis=1),
        "preview": np.stack([centre, *ends, trajectory.centre_velocity, axes[:, 0], lean, planted], axis=1),
        "depth": np.maximum(-trajectory.clearance, 0),
    }
    return Clip(name, False, rig, {key: np.array(values, np.float32, order="C") for key, values in tables.items()})


def stance(batch: Batch) -> np.ndarray:
    """In the heading frame: the places of the head, elbows, wrists, knees and toes about the root; each foot's upward
    axis and velocity; the centre of mass's velocity and the angular momentum. Then each foot's clearance."""
    ankles, positions = batch.anatomy.soles[0], batch.positions
    vectors = [
        positions[:, batch.logic.markers] - positions[:, :1],
        batch.rotations[:, :, :, 2][:, ankles],
        batch.velocities[:, ankles] * SCALES["velocity"],
        batch.centre_velocity[:, None] * SCALES["velocity"],
        batch.angular_momentum[:, None] / batch.rig.mass,
    ]
    clearances = np.minimum(batch.clearances[:, ankles], 0.1)
    return side_by_side(batch.in_heading_frame(np.concatenate(vectors, axis=1)).T, clearances.T)


def errors(batch: Batch) -> np.ndarray:
    """The reference less the body. In the heading frame: those places about the root; the centre of mass and its
    velocity; the root's forward and upward axes. Then each joint's angles, and every speed but the root's travel."""
    misses, axes = batch.reference_positions - batch.positions, batch.rotations[:, 0]
    whole = np.stack([batch.centre_of_mass, batch.centre_velocity, axes[:, :, 0], axes[:, :, 2]], axis=1)
    vectors = np.concatenate([misses[:, batch.logic.markers] - misses[:, :1], batch.reference_whole - whole], axis=1)
    angles = batch.reference_coordinates - batch.coordinates[:, 6:]
    speeds = (batch.reference_qvel[:, 3:] - batch.qvel[:, 3:]) * SCALES["joint_speed"]
    return side_by_side(batch.in_heading_frame(vectors).T, angles.T, speeds.T)


@unsensed
def lead(batch: Batch) -> np.ndarray:
    """How far the base controller's next targets are from the reference's angles."""
    return batch.reference_lead


def _defaults() -> dict[str, Any]:
    from ...motion.tracking.performer import usual_performer

    return {"rig": usual_performer(), "action_scale": 0.6}


TRACK = Task(
    "Track",
    Track,
    TrackOptions,
    observe=("root", "feet", "stance", "errors", "lead", "objective"),
    reward={"match_places": 0.35, "match_bodies": 0.25, "match_root": 0.2, "match_pose": 0.1, "match_speeds": 0.1},
    terminate=("strayed", "collapsed"),
    blocks=(stance, errors, lead),
    terms=MATCHES,
    terminations=(strayed, collapsed),
    reports=(joint_error, clip),
    traced=True,
    defaults=_defaults,
    fixed=("rig", "actions", "action_centre", "stiffness", "control_rate", "dt", "feet", "mass", *PHYSICS),
)
