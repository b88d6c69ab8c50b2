"""Follow a clip, or any of many, in the manner of DeepMimic (Peng et al., 2018)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...native.kinematics import ForwardKinematics
from ..mdp.batch import Batch
from ..mdp.sensing import SCALES, unsensed
from ..mdp.task import Task
from ..util.arrays import side_by_side
from ..util.options import one_of, option
from .following import MATCHES, Following, FollowingOptions, clip, collapsed, joint_error, strayed
from .motion_library import Clip

if TYPE_CHECKING:
    from ...motion import Motion, Reference

POSED_AT_ONCE = 256


@dataclass
class ImitateOptions(FollowingOptions):
    loop: bool | None = option(
        None, "Whether the clips are cycles. The default is what each says.", one_of(True, False)
    )


class Imitate(Following):
    def fit(self, name: str, motion: "Motion") -> Iterator[Clip]:
        from ...motion import retarget

        if abs(floor := self.anatomy.floor) > 1e-3:
            raise ValueError(f"The rig stands on ground at a height of {floor:.3g} m, but clips are performed at 0.")
        rig, loop = self.anatomy.rig, self.options.loop
        reference = retarget(motion if loop is None else replace(motion, loop=loop), rig, fps=1 / self.dt)
        chunks = [self._tables(reference, first) for first in range(0, len(reference.qpos), POSED_AT_ONCE)]
        yield Clip(name, reference.loop, rig, {key: np.concatenate([own[key] for own in chunks]) for key in chunks[0]})

    def _tables(self, reference: "Reference", first: int) -> dict[str, np.ndarray]:
        qpos, qvel = (values[first : first + POSED_AT_ONCE] for values in (reference.qpos, reference.qvel))
        qpos = qpos.copy()
        qpos[:, :2] -= reference.qpos[0, :2]  # float32 is coarse far from the origin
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
        }
        return {key: np.array(values, np.float32, order="C") for key, values in tables.items()}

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
    blocks=(reference,),
    terms=MATCHES,
    terminations=(strayed, collapsed),
    reports=(joint_error, clip),
    defaults={"guesses": False},
    traced=True,
)
