"""Follow a clip, or any of many, in the manner of DeepMimic (Peng et al., 2018)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...native.kinematics import ForwardKinematics
from ..body.anatomy import Anatomy
from ..mdp.actions import ActionMap
from ..mdp.batch import Batch
from ..mdp.sensing import SCALES, unsensed
from ..mdp.task import Task
from ..util.arrays import side_by_side
from ..util.options import one_of, option
from . import robot_imitation as robots
from .following import MATCHES, Following, FollowingOptions, clip, collapsed, joint_error, strayed
from .motion_library import Clip, Performer

POSED_AT_ONCE = 256


@dataclass
class ImitateOptions(FollowingOptions):
    loop: bool | None = option(
        None, "Whether the clips are cycles. The default is what each says.", one_of(True, False)
    )
    robot: bool | None = option(
        None,
        "Perform as [a robot](#on-a-robot). The default is whether `motion` has a robot's own clip.",
        one_of(True, False),
    )


class Imitate(Following):
    def __init__(self, anatomy: Anatomy, action_map: ActionMap, dt: float, options: ImitateOptions) -> None:
        self.is_robot = robots.is_for_robot(vars(options))
        self.tables = (*self.tables, *robots.TABLES * self.is_robot)
        super().__init__(anatomy, action_map, dt, options)
        if self.is_robot:
            action_map.span *= robots.reaches(anatomy)

    @staticmethod
    def defaults_for(given: Mapping[str, Any]) -> Mapping[str, Any]:
        if not robots.is_for_robot(given):
            return {}
        if "rig" not in given:
            raise ValueError("A robot's motion needs that robot's file. Name it with rig= (--rig).")
        return robots.DEFAULTS

    def performer(self) -> Performer:
        return robots.robot_performer(self.anatomy) if self.is_robot else super().performer()

    def fit(self, name: str, motion: Any) -> Iterator[Clip]:
        from ...motion import retarget

        if abs(floor := self.anatomy.floor) > 1e-3:
            raise ValueError(f"The rig stands on ground at a height of {floor:.3g} m, but clips are performed at 0.")
        rig, loop = self.anatomy.rig, self.options.loop
        if self.is_robot:
            qpos, qvel, torques = robots.robot_poses(motion, self.dt, loop := bool(loop))
        else:
            reference = retarget(motion if loop is None else replace(motion, loop=loop), rig, fps=1 / self.dt)
            qpos, qvel, torques, loop = reference.qpos, reference.qvel, None, reference.loop
        qpos = qpos - np.pad(qpos[0, :2], (0, rig.nq - 2))  # float32 is coarse far from the origin
        parts = [slice(first, first + POSED_AT_ONCE) for first in range(0, len(qpos), POSED_AT_ONCE)]
        chunks = [self._tables(qpos[frames], qvel[frames]) for frames in parts]
        tables = {key: np.concatenate([own[key] for own in chunks]) for key in chunks[0]}
        if torques is not None:
            tables["controls"] += robots.feedforward(torques, motion.robot, rig)
        yield Clip(name, loop, rig, tables)

    def _tables(self, qpos: np.ndarray, qvel: np.ndarray) -> dict[str, np.ndarray]:
        posed = ForwardKinematics(self.anatomy.rig, len(qpos)).pose(qpos, qvel)
        positions, axes = posed.positions, posed.rotations
        home = np.eye(3) if self.anatomy.root_axes is None else self.anatomy.root_axes
        root = [positions[:, 0], posed.velocities[:, 0], axes[:, 0] @ home[0], axes[:, 0] @ home[1]]
        # A target is held through the step that leads to its frame, so it aims at that step's middle.
        targets = self.action_map.following(posed.coordinates - qvel * self.dt / 2, qvel)
        tables = {
            "qpos": qpos,
            "qvel": qvel,
            "positions": positions,
            "preview": np.hstack([np.stack(root, axis=1), positions[:, self.markers] - positions[:, :1]]),
            "controls": np.where(self.action_map.servos, targets, self.action_map.centre),
            "depth": np.maximum(-posed.clearances.min(axis=1), 0),
            **(robots.cue_tables(posed, self.anatomy) if self.is_robot else {}),
        }
        return {key: np.array(values, np.float32, order="C") for key, values in tables.items()}

    def begin(self, batch: Batch) -> None:
        if self.is_robot:
            batch.memory["turned"] = np.zeros(len(batch), np.float32)

    def post_physics_step(self, batch: Batch) -> None:
        if self.is_robot:
            faster = batch.angular_velocities[:, 0, 2] - batch.reference_turn_rate
            batch.memory["turned"] = batch.turned + self.dt * faster

    def objective(self, batch: Batch) -> np.ndarray:
        """The cosine and sine of the phase, which goes once round in a clip."""
        angle = 2 * np.pi * batch.phase
        return side_by_side(np.cos(angle), np.sin(angle))


@unsensed
def reference(batch: Batch) -> np.ndarray:
    """For each coming pose, in the heading frame: the way to its root, that root's velocity and 6D rotation, and the
    way about the root to its head, elbows, wrists, knees and toes."""
    own, previews = batch.positions[:, None], batch.previews.copy()  # (N, poses, vectors, 3)
    previews[:, :, 0] = previews[:, :, 0] + batch.travels[:, 1:] - own[:, :, 0]
    previews[:, :, 1] = previews[:, :, 1] * SCALES["velocity"]
    previews[:, :, 4:] = previews[:, :, 4:] - (own[:, :, batch.logic.markers] - own[:, :, :1])
    return batch.in_heading_frame(previews).reshape(len(batch), -1)


IMITATE = Task(
    "Imitate",
    Imitate,
    ImitateOptions,
    observe=("root", "joints", "feet", "reference", "objective"),
    reward={"match_pose": 0.3, "match_speeds": 0.1, "match_bodies": 0.3, "match_root": 0.3},
    terminate=("strayed", "collapsed"),
    blocks=(reference, robots.offset, *robots.SENSED_BLOCKS),
    terms=MATCHES,
    terminations=(strayed, collapsed),
    reports=(joint_error, clip),
    defaults={"guesses": False},
    traced=True,
)
