"""Perform any clip with a body of that clip's proportions, adding to the corrector's base controller."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...native import Rig, Simulator
from ...native.kinematics import Coordinates
from ...native.model.proportions import Proportions, with_proportions
from ...native.rotations import to_matrix
from ...native.simulator import resized
from ..body.symmetry import FLIP, Symmetry
from ..mdp.batch import Batch, Memory
from ..mdp.sensing import SCALES, unsensed
from ..mdp.settings import PHYSICS
from ..mdp.task import Start, Task
from ..util.arrays import side_by_side
from ..util.options import number, one_of, option
from .following import MATCHES, Following, FollowingOptions, clip, collapsed, joint_error, steps_ahead, strayed
from .motion_library import Clip, Library

if TYPE_CHECKING:
    from ...motion import Motion
    from ...motion.tracking.batched import Body
    from ...motion.tracking.trajectory import ReferenceTrajectory

OVERLAP = 1.0  # s that a long clip's parts share, so that no moment is seen only at an edge
PREVIEWED = ("left_ankle", "right_ankle", "neck")


@dataclass
class TrackOptions(FollowingOptions):
    body: "Body" = option(
        "human",
        'The corrector\'s; or `"humanoid"`, which has wide ranges and passes through itself.',
        one_of("human", "humanoid"),
    )
    focus: float = option(
        0.7, "The share of episodes whose clip is drawn by its rate of failure, not by its length.", number(0, 1)
    )
    lookahead: tuple[int, ...] = option(
        (2, 5, 10, 16, 24), "How many steps ahead each pose in `objective` is.", steps_ahead
    )
    longest: float = option(6.0, "A clip of more seconds is cut into parts, each with its own floor.", number(2, 1e6))


class Track(Following):
    tables = (*Following.tables, "coordinates", "lead", "whole")

    @staticmethod
    def defaults_for(given: Mapping[str, Any]) -> Mapping[str, Any]:
        from ...motion.tracking.batched import usual_rig

        if str(given.get("body")).lower() == "humanoid":
            return {"rig": usual_rig("humanoid"), "action_scale": 0.6}
        return {"rig": usual_rig("human"), "action_scale": 1.0}

    def fit(self, name: str, motion: "Motion") -> Iterator[Clip]:
        from ...motion.tracking.batched import batched_trajectories

        for own, part in parts(name, motion, self.options.longest):
            yield as_clip(own, *batched_trajectories([part], self.options.body))

    def use(self, library: Library) -> None:
        super().use(library)
        self._shown: dict[int, Rig] = {}
        vars(self).pop("_blanks", None)

    def start(self, draws: np.ndarray) -> Start:
        start = super().start(draws)
        return start._replace(blanks=self._blanks[start.memory["clip"]])

    @cached_property
    def _blanks(self) -> np.ndarray:
        return resized(Simulator(self.anatomy.rig, 1), Proportions.stacked(self.library.proportions), 1).get_state()

    def rig_of(self, memory: Memory, world: int) -> Rig:
        clip = int(memory["clip"][world])
        if clip not in self._shown:
            self._shown[clip] = with_proportions(self.anatomy.rig, self.library.proportions[clip])
        return self._shown[clip]

    def mirrored(self, memory: Memory, symmetry: Symmetry) -> Memory | None:
        """A policy that is tied to its mirror image learns each clip's too."""
        if not (actions := self.action_map.mirror):
            return None
        previews = memory["previews"][:, :, [0, 2, 1, 3, 4, 5, 6, 7]] * FLIP
        previews[:, :, -1] = memory["previews"][:, :, -1, [1, 0, 2]]
        return {name: memory[name] for name in ("clip", "frame", "phase")} | {
            "reference_qpos": symmetry.qpos(memory["reference_qpos"]),
            "reference_qvel": symmetry.qvel(memory["reference_qvel"]),
            "reference_positions": memory["reference_positions"][:, symmetry.bodies] * FLIP,
            "reference_coordinates": memory["reference_coordinates"] @ symmetry.dofs[6:, 6:],
            "reference_controls": actions(memory["reference_controls"]),
            "reference_lead": actions(memory["reference_lead"]),
            "reference_whole": memory["reference_whole"] * FLIP,
            "travels": memory["travels"] * FLIP,
            "previews": previews,
        }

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


_coordinates = cache(Coordinates)  # of the few usual rigs


def as_clip(name: str, trajectory: "ReferenceTrajectory") -> Clip:
    """Lowered to a floor at 0."""
    rig, floor, support = trajectory.like, np.array([0, 0, trajectory.ground]), trajectory.support
    positions, centre, qpos = trajectory.positions - floor, trajectory.centre - floor, trajectory.qpos.copy()
    qpos[:, 2] -= trajectory.ground
    coordinates, axes = _coordinates(rig).flatten(qpos)[:, 6:], to_matrix(qpos[:, 3:7]).swapaxes(1, 2)
    lean, planted = np.zeros((2, len(qpos), 3), np.float32)
    lean[:, :2], planted[:, :2] = support.lean, support.stance
    ends = [positions[:, rig.body_names.index(own)] for own in PREVIEWED]
    tables = {
        "qpos": qpos,
        "qvel": trajectory.qvel,
        "positions": positions,
        # Of the step that leads to the frame.
        "controls": np.concatenate([trajectory.controls[:1], trajectory.controls]),
        "coordinates": coordinates,
        "lead": np.concatenate([trajectory.controls, trajectory.controls[-1:]]) - coordinates,
        "whole": np.array([centre, trajectory.centre_velocity, axes[:, 0], axes[:, 2]]).swapaxes(0, 1),
        "preview": np.array([centre, *ends, trajectory.centre_velocity, axes[:, 0], lean, planted]).swapaxes(0, 1),
        "depth": np.maximum(-trajectory.clearance, 0),
    }
    tables = {key: np.array(values, np.float32, order="C") for key, values in tables.items()}
    return Clip(
        name, False, rig, tables, trajectory.proportions and trajectory.proportions._replace(ground=np.zeros(()))
    )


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


TRACK = Task(
    "Track",
    Track,
    TrackOptions,
    observe=("root", "feet", "stance", "errors", "lead", "objective"),
    reward={
        "keep_up": 0.6,
        "match_places": 0.25,
        "match_bodies": 0.15,
        "match_root": 0.15,
        "match_pose": 0.1,
        "match_speeds": 0.05,
    },
    terminate=("strayed", "collapsed"),
    blocks=(stance, errors, lead),
    terms=MATCHES,
    terminations=(strayed, collapsed),
    reports=(joint_error, clip),
    traced=True,
    fixed=("rig", "actions", "action_centre", "stiffness", "control_rate", "dt", "feet", "mass", *PHYSICS),
)
