"""Many worlds as a stable-baselines3 `VecEnv`. Importing this loads torch."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor, ResultsWriter
from stable_baselines3.common.vec_env import VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from ...native.util.arguments import choice, whole_number
from ..core.episodes import STEERABLE
from .attributes import GuardedAttributes
from .sub_envs import SubEnvs
from .vector import VectorEnv

MONITOR_OPTIONS = ("info_keywords", "override_existing", "allow_early_resets", "reset_keywords")


def make_vec_env(
    env_id: str,
    options: Mapping[str, Any],
    seed: int | None,
    start_index: int,
    monitor_dir: str | os.PathLike[str] | None,
    monitor_kwargs: Mapping[str, Any],
) -> VecEnv:
    """As in stable-baselines3, `start_index` names the monitor's file and shifts the action space's seed alone."""
    seed = None if seed is None else whole_number("seed", seed, 0)
    start_index = whole_number("start_index", start_index, 0)
    vec_env = SB3Env(_make_batch(env_id, options))
    vec_env.seed(seed)
    if seed is not None:
        vec_env.action_space.seed(seed + start_index)
    file = None if monitor_dir is None else Path(monitor_dir, f"{start_index}.{Monitor.EXT}")
    return SB3Monitor(vec_env, file, monitor_kwargs)


def _make_batch(env_id: Any, options: Mapping[str, Any]) -> VectorEnv:
    if "vectorization_mode" in options:
        raise ValueError("These worlds are always one batch. Leave vectorization_mode out.")
    name = str(env_id).rpartition(":")[2]  # as in Gymnasium, it may follow a module, and lack its version
    ours = [own for own in gymnasium.registry.values() if own.vector_entry_point == f"{VectorEnv.__module__}:VectorEnv"]
    if not any(name in (own.id, own.id.rpartition("-v")[0]) for own in ours):
        raise ValueError(f"{env_id!r} is not one of: {', '.join(own.id for own in ours)}.")
    usual: dict[str, Any] = {"render_mode": "rgb_array", "autoreset_mode": AutoresetMode.SAME_STEP}
    return cast(VectorEnv, gymnasium.make_vec(env_id, **usual | dict(options)))


class _AssignsToBatch(GuardedAttributes):
    _batch: VectorEnv

    def _steer(self, name: str, values: Any) -> None:
        self._batch._steer(name, values)

    def _variables(self) -> Collection[str]:
        return self._batch._variables()

    def _constants(self) -> Collection[str]:
        return self._batch._constants()

    @property
    def render_mode(self) -> Any:
        return self._batch.render_mode

    @render_mode.setter
    def render_mode(self, mode: Any) -> None:
        self._batch.render_mode = mode


class SB3Env(_AssignsToBatch, VecEnv):
    """`envs` is the Gymnasium vector environment of the same episodes, with their `simulator` and state."""

    def __init__(self, envs: VectorEnv) -> None:
        if envs.autoreset_mode != AutoresetMode.SAME_STEP:
            raise ValueError("stable-baselines3 resets a world in the step that ends it. Leave autoreset_mode out.")
        self.envs = self._batch = envs
        self.spec, self.layout = envs.spec, envs.layout
        self._actions: Any = None
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata["render_fps"] = envs.metadata["render_fps"]
        self._guarded = True

    def __getattr__(self, name: str) -> Any:
        if name not in STEERABLE:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")
        return getattr(self.envs, name)

    def reset(self) -> np.ndarray:
        if len(self._options) != self.num_envs:
            raise ValueError(
                f"set_options got {len(self._options)} dicts for {self.num_envs} worlds. Give one for each."
            )
        with_options = np.array([bool(options) for options in self._options])
        together = ~with_options | (not self.envs._episodes.begun)  # the first reset must be of every world
        observations, _ = self.envs.reset(seed=self._seeds, options={"reset_mask": together})
        self._keep_start_info(np.flatnonzero(together))
        for world in np.flatnonzero(with_options).tolist():
            alone = {**self._options[world], "reset_mask": np.arange(self.num_envs) == world}
            observations, _ = self.envs.reset(seed=self._seeds, options=alone)
            self._keep_start_info(np.array([world]))
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = self.envs._checked(actions)

    def step_wait(self) -> VecEnvStepReturn:
        episodes = self.envs._episodes
        step = episodes.step(self._actions)
        columns = episodes.info(step.table) | {"TimeLimit.truncated": step.truncated & ~step.terminated}
        rows = zip(*(own.tolist() if own.ndim == 1 else own for own in columns.values()), strict=True)
        infos: list[dict[str, Any]] = [dict(zip(columns, row, strict=True)) for row in rows]
        for world, observation in step.final_observations.items():
            infos[world]["terminal_observation"] = observation
        self._keep_start_info(np.flatnonzero(step.was_reset))
        return self.envs._observe(), step.rewards.astype(np.float32), step.was_reset, infos

    def _keep_start_info(self, worlds: np.ndarray) -> None:
        if worlds.size and (info := self.envs._episodes.start_info(worlds)):
            for index, world in enumerate(worlds.tolist()):
                self.reset_infos[world] = {name: rows[index] for name, rows in info.items()}

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._worlds(indices).get(attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._worlds(indices).set(attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        return self._worlds(indices).call(method_name, args, kwargs)

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _worlds(self, indices: VecEnvIndices) -> SubEnvs:
        return self.envs._worlds(self._get_indices(indices))


class SB3Monitor(_AssignsToBatch, VecMonitor):
    """A `VecMonitor` with `Monitor`'s options. It is what the user holds, so it passes assignments on."""

    def __init__(self, venv: SB3Env, file: Path | None, options: Mapping[str, Any]) -> None:
        for name in options:
            choice("A key of monitor_kwargs", name, MONITOR_OPTIONS)
        if not options.get("allow_early_resets", True) or options.get("reset_keywords"):
            raise ValueError(
                "A VecMonitor always allows early resets, and its reset takes no keywords. Leave allow_early_resets "
                "and reset_keywords out of monitor_kwargs."
            )
        known = [*venv.envs._episodes.info_types, "TimeLimit.truncated"]
        keywords = tuple(choice("One of info_keywords", name, known) for name in options.get("info_keywords", ()))
        self._batch = venv.envs
        super().__init__(venv, None, keywords)
        self.metadata = venv.metadata
        if file:
            header = {"t_start": self.t_start, "env_id": venv.spec.id if venv.spec else "None"}
            is_new = options.get("override_existing", True) or not file.exists()  # only then is the header written
            self.results_writer = ResultsWriter(str(file), header, keywords, is_new)
        self._guarded = True
