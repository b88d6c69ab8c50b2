"""One world of one of Gymnasium's tasks, with what users of its `MujocoEnv` reach for."""

from typing import Any, NamedTuple, cast

import numpy as np

from ...native.util.arguments import choice, rows_of
from ..dropins.episodes import DropInEpisodes
from .single import Env

STARTS = ("init_qpos", "init_qvel")


class Data(NamedTuple):
    """A copy of the state, which cannot be written to."""

    qpos: np.ndarray
    qvel: np.ndarray


class DropInEnv(Env):
    """`init_qpos` and `init_qvel` can be changed, for the resets to come."""

    def __getattr__(self, name: str) -> Any:
        if name == "model":
            raise AttributeError("There is no MjModel here. Read `rig`, and change the model through xml_file.")
        return getattr(self._episodes.config.logic, name) if name in STARTS else super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in STARTS:
            start = getattr(self, name)
            start[:] = rows_of(name, value, 1, start.shape)[0]
        else:
            super().__setattr__(name, value)

    def _check_assignment(self, name: str) -> None:
        if name not in STARTS:
            super()._check_assignment(name)

    @property
    def data(self) -> Data:
        state = self.state_vector()
        state.flags.writeable = False
        return Data(*np.split(state, [self.rig.nq]))

    def state_vector(self) -> np.ndarray:
        return np.concatenate([self.simulator.qpos[0], self.simulator.qvel[0]], dtype=float)

    def get_body_com(self, body_name: str) -> np.ndarray:
        """As in Gymnasium, this is the origin of the body's frame."""
        names = self.rig.body_names
        return self.simulator.body_positions[0, names.index(choice("body_name", body_name, names))].astype(float)

    def _get_obs(self) -> np.ndarray:
        return self._episodes.observations[0].copy()

    def set_state(self, qpos: Any, qvel: Any = None) -> np.ndarray:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Gymnasium's `qpos` and `qvel`, or what `get_state` gave. Returns the observation there."""
        if qvel is None:
            return super().set_state(qpos)
        cast(DropInEpisodes, self._episodes).move(qpos, qvel)
        return self._get_obs()
