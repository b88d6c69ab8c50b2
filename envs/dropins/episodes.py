"""The batch core for one of Gymnasium's tasks."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ...native.util.arguments import rows_of
from ..core.episodes import Episodes
from ..core.resets import BaseResetBuffer
from ..core.stepping import Transition
from ..mdp.batch import Memory
from .config import DropInConfig
from .task import Arrays

# Gymnasium keeps these arguments as attributes of the same name, and the others with an underscore before it.
PUBLIC_OPTIONS = ("frame_skip", "width", "height", "camera_id", "camera_name")


class DropInResetBuffer(BaseResetBuffer):
    """Its draws are for the noise on `qpos` and `qvel`, taken from the generator as Gymnasium takes them."""

    def __init__(self, config: DropInConfig, worlds: int) -> None:
        super().__init__(worlds, config.rig.nq + config.rig.nv)
        self._config, self._scratch = config, config.simulator(worlds, 1)
        self._uniform = config.rig.nq + config.rig.nv * (not config.logic.normal_speeds)  # the rest are Gaussian
        self.store |= self._starts(self.store["draws"], {})

    def _draw(self, generator: np.random.Generator, row: np.ndarray) -> None:
        generator.random(out=row[: self._uniform])
        if self._uniform < len(row):
            generator.standard_normal(out=row[self._uniform :])

    def _starts(self, draws: np.ndarray, pose: dict[str, Any]) -> Memory:
        logic, nq, scale = self._config.logic, self._config.rig.nq, self._config.options.reset_noise_scale
        noise = np.hstack([2 * scale * draws[:, : self._uniform] - scale, scale * draws[:, self._uniform :]])
        qpos, qvel = logic.init_qpos + noise[:, :nq], logic.init_qvel + noise[:, nq:]
        return self.posed(pose.get("qpos", qpos), pose.get("qvel", qvel), len(draws))

    def posed(self, qpos: Any, qvel: Any, count: int) -> Memory:
        """The store's rows for worlds that start so."""
        config, worlds = self._config, np.arange(count)
        qpos, qvel = rows_of("qpos", qpos, count, (config.rig.nq,)), rows_of("qvel", qvel, count, (config.rig.nv,))
        self._scratch.set(qpos, qvel, worlds=worlds)
        # Gymnasium shows the numbers that it was given, with a quaternion of any length, and no contact's force yet.
        data = {name: own[:count] for name, own in config.data(self._scratch).items()}
        data |= {"qpos": qpos.astype(float), "qvel": qvel.astype(float)}
        if "cfrc_ext" in data:
            data["cfrc_ext"][:] = 0
        return {
            "state": self._scratch.get_state(worlds),
            "observation": config.observe(data),
            "info": _table(config.logic.state_info(data).values(), count).T,
            "steps": np.zeros(count, np.int64),
            "tracked_position": config.logic.position(data).astype(float),
        }


class DropInEpisodes(Episodes):
    clips_actions = False  # the solver clamps the controls, and Gymnasium's costs are of what was asked for

    def _build(self, worlds: int, threads: int | None) -> None:
        config, logic = self.config, self.config.logic
        self._simulator, self.view = config.simulator(worlds, threads), config.view()
        self.starts = self._buffer = DropInResetBuffer(config, worlds)
        self.memory = {name: self.starts.store[name].copy() for name in ("steps", "tracked_position")}
        example = config.data(self._simulator)
        self.layout = config.layout(example)
        self.spaces = Box(-np.inf, np.inf, (self.layout.size,), np.float64), config.action_space()

        at_start = logic.state_info(example)
        info = at_start | logic.evaluate(example, logic.position(example), np.zeros((worlds, config.rig.nu))).info
        self.info_types = {name: int if own.dtype.kind == "i" else float for name, own in info.items()}
        self._rows: dict[str, int | slice] = {}
        row = 0
        for name, own in info.items():
            self._rows[name] = row if own.ndim == 1 else slice(row, row + own.shape[1])
            row += own[0].size
        self._start_rows = {name: self._rows[name] for name in at_start}

        sizes = {name: own.stop - own.start for name, own in self.layout.items()}
        options = {"_" * (name not in PUBLIC_OPTIONS) + name: own for name, own in vars(config.options).items()}
        self.constants = options | {"observation_structure": logic.structure(sizes)}
        for name in ("init_qpos", "init_qvel"):
            self.constants[name] = fixed = getattr(logic, name).copy()
            fixed.flags.writeable = False  # a batch's starts are made ahead

    def advance(self, actions: np.ndarray) -> Transition:
        config, logic, memory = self.config, self.config.logic, self.memory
        data = config.data(self.simulator, actions)
        position = logic.position(data).astype(float)
        velocity = (position - memory["tracked_position"]) / config.dt
        memory["tracked_position"] = position
        memory["steps"] += 1
        rewards, failed, info = logic.evaluate(data, velocity, actions)
        config.observe(data, self.observations)  # a new array of this size would cost its page faults
        table = _table([*logic.state_info(data).values(), *info.values()], len(actions))
        return Transition(
            rewards, (data["diverged"] > 0) | failed, memory["steps"] >= (self.max_steps or np.inf), table
        )

    def info(self, table: np.ndarray) -> Arrays:
        info = {name: table[own].T for name, own in self._rows.items()}
        return info | {name: info[name].astype(int) for name, kind in self.info_types.items() if kind is int}

    def start_info(self, worlds: np.ndarray) -> Arrays:
        rows = self.starts.store["info"][worlds]
        return {name: rows[:, own] for name, own in self._start_rows.items()}

    def move(self, qpos: Any, qvel: Any) -> None:
        """Put the worlds there, within their episodes."""
        posed = self._buffer.posed(qpos, qvel, len(self.finished))
        self.simulator.set_state(posed["state"])
        self.memory["tracked_position"], self.observations = posed["tracked_position"], posed["observation"]
        self.begun = True


def _table(columns: Iterable[np.ndarray], worlds: int) -> np.ndarray:
    """(rows, worlds), with a row for each number of each."""
    rows = [row for own in columns for row in (own.T if own.ndim > 1 else (own,))]
    return np.array(rows, float).reshape(len(rows), worlds)
