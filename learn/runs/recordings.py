"""One episode, kept so that it can be shown exactly as it was, or simulated again."""

import itertools
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...envs.mdp.imports import StoredName
from ...native import Rig
from ...native.kinematics import ForwardKinematics
from ...native.util.files import replacing
from ...view import Figure, rig_figure
from ...view.appearance import lacking_meshes
from .env_factory import make_envs, without_curriculum
from .inputs import Checksums, changes, input_checksums, located, require_files
from .migration import options_from_version_1
from .stored_options import shareable, storable, untrusted

if TYPE_CHECKING:
    from .policy import Policy

FORMAT = 2
ARRAYS = ("actions", "rewards", "poses")
MOST_BYTES = 1 << 30


@dataclass(eq=False)
class Recording:
    env_id: str
    env_kwargs: dict[str, Any]
    layout_parts: dict[str, str]
    seed: int
    dt: float
    mjcf: str
    actions: np.ndarray  # (steps, actuators)
    rewards: np.ndarray  # (steps,)
    poses: np.ndarray  # (steps + 1, figures, nq): the body's qpos, then any reference's
    format: int = FORMAT  # that of `env_kwargs`, which are migrated when they are used
    checksums: Checksums = ()  # of the files that they name

    @classmethod
    def of(cls, policy: "Policy", seed: int, seconds: float, options: dict[str, Any]) -> Self:
        from .playback import play

        options = without_curriculum(policy.env_id) | options
        with closing(policy.make_envs(1, 1, **options)) as envs:
            steps = play(policy, envs, envs.reset(seed=seed)[0])
            actions, rewards, poses = [], [], [poses_of(envs)]
            for step in itertools.islice(steps, max(1, round(seconds / envs.dt))):
                actions.append(step.actions[0])
                rewards.append(step.rewards[0])
                poses.append(poses_of(envs))
            options = storable(policy.env_kwargs | options)
            described = policy.env_id, options, envs.layout.parts, seed, envs.dt, envs.rig_of().to_mjcf()
            arrays = np.array(actions), np.array(rewards), np.array(poses)
            return cls(*described, *arrays, min(policy._version, FORMAT), input_checksums(options))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
                if stored.zip and sum(own.file_size for own in stored.zip.infolist()) > MOST_BYTES:
                    raise ValueError(f"it holds more than {MOST_BYTES:,} bytes")
                described = json.loads(stored["described"].item())
                if (version := described.pop("format")) not in (1, FORMAT):
                    raise ValueError(f"its format is {version}, but this version of Surefoot reads 1 to {FORMAT}")
                own = cls(**described | {name: stored[name] for name in ARRAYS}, format=version)
            own.env_id = StoredName(own.env_id)
            own.env_kwargs = untrusted(located(own.env_kwargs, own.checksums, path.parent))
            rig, steps = Rig.from_mjcf(own.mjcf), len(own.rewards)
            if (own.actions.shape, own.poses.shape[::2], own.poses.ndim) != ((steps, rig.nu), (steps + 1, rig.nq), 3):
                raise ValueError("its arrays do not fit its rig, or each other")
            if not (np.isfinite(own.poses).all() and own.dt > 0):
                raise ValueError("its poses are not finite, or its step is not positive")
        except (ValueError, KeyError, TypeError, AttributeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"{path} is not a recording that can be read: {error}.") from error
        return own

    def save(self, path: Path) -> None:
        described = {name: value for name, value in vars(self).items() if name not in ARRAYS}
        described["env_kwargs"] = shareable(self.env_kwargs)
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, described=json.dumps(described), **{name: vars(self)[name] for name in ARRAYS})

    def figures(self, fps: float) -> Iterator[list[Figure]]:
        """The nearest recorded poses, `fps` times a second."""
        kinematics = ForwardKinematics(rig := self._drawn_rig(), self.poses.shape[1])
        for frame in np.arange(0, len(self.poses) - 0.5, 1 / (fps * self.dt)):
            yield figures_of(rig, kinematics, self.poses[round(frame)])

    def _drawn_rig(self) -> Rig:
        """With the meshes of the rig's own file, if that is still there and has the same bodies."""
        rig = Rig.from_mjcf(self.mjcf)
        with suppress(ValueError, OSError):
            source = Rig.load(self.env_kwargs.get("rig", rig))
            if source.body_names == rig.body_names:
                same_terrain = [own.name for own in source.terrain] == [own.name for own in rig.terrain]
                return rig.replace(visuals=tuple(own for own in source.visuals if same_terrain or own.body != "world"))
        return lacking_meshes(rig)

    def drift(self) -> float:
        """The greatest difference in `qpos` when the actions are simulated again from the seed."""
        require_files(self.env_kwargs)
        options = options_from_version_1(self.env_id, self.env_kwargs) if self.format == 1 else self.env_kwargs
        with closing(make_envs(self.env_id, 1, 1, options)) as envs:
            if self.checksums and (changed := changes(self.checksums, input_checksums(options))):
                raise ValueError(f"Since the recording, {changed}.")
            if differences := envs.layout.differences(self.layout_parts):
                raise ValueError(f"The environment has changed since the recording, in: {', '.join(differences)}.")
            envs.reset(seed=self.seed)
            again = [envs.simulator.qpos[0]]
            for action in self.actions:
                envs.step(action[None])
                again.append(envs.simulator.qpos[0])
        return float(abs(again - self.poses[:, 0]).max())


def poses_of(envs: Any) -> np.ndarray:
    """The first world's `qpos` and, where it follows a clip, its reference's."""
    return np.array([envs.simulator.qpos[0], *(envs.get_attr("reference_qpos")[:1] if envs.clips else [])])


def figures_of(rig: Rig, kinematics: ForwardKinematics, poses: np.ndarray) -> list[Figure]:
    posed = kinematics.pose(poses)
    return [rig_figure(rig, posed.positions[i], posed.rotations[i], ghost=i > 0) for i in range(len(poses))]
