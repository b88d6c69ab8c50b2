"""The batch core: a task's episodes in many worlds. Every face is a thin layer on it."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ClosedEnvironmentError, ResetNeeded

from ...native import Simulator
from ..mdp.events import apply_pushes
from ..util.arrays import total
from .config import EnvConfig
from .evaluation import Evaluation
from .resets import ResetBuffer

STATE_FORMAT = 1


class Step(NamedTuple):
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    table: np.ndarray  # (keys, worlds), for `Episodes.info`


class Episodes:
    """It never resets a world by itself. `observations` is its own array, of which the faces hand out copies."""

    def __init__(self, config: EnvConfig, worlds: int, threads: int | None, max_steps: int | None) -> None:
        self.config, self.max_steps = config, max_steps
        self._simulator: Simulator | None = Simulator(config.rig, worlds, config.physics_dt, threads)
        self.starts = ResetBuffer(config, worlds)
        example = self.starts.example()
        self.layout = config.layout(example)
        self.memory = {name: values.copy("K") for name, values in example.memory.items()}
        self._evaluate = Evaluation(config, example, self.layout)
        self.starts.allocate(example, self._evaluate.observe_start)
        self.observations = np.zeros((worlds, self.layout.size), np.float32)
        self.finished = np.zeros(worlds, bool)
        self.begun = False
        self._spans = np.tile(config.action_map.span, (worlds, 1))  # numpy is slow to broadcast short rows

    @property
    def simulator(self) -> Simulator:
        if self._simulator is None:
            raise ClosedEnvironmentError("This environment is closed. Make a new one.")
        return self._simulator

    def close(self) -> None:
        self._simulator = None

    def running_simulator(self) -> Simulator:
        simulator = self.simulator
        if not self.begun:
            raise ResetNeeded("No episode has begun. Call reset() on every world first.")
        return simulator

    def reset(
        self,
        worlds: np.ndarray,
        seeds: Mapping[int, tuple[np.random.Generator, int | None]] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        """`seeds` gives some worlds new generators. `options` may hold a `qpos` and a `qvel` to start from."""
        everyone, pose = len(worlds) == len(self.finished), dict(options or {})
        simulator = self.simulator if everyone else self.running_simulator()
        if unknown := [name for name in pose if name not in ("qpos", "qvel")]:
            raise ValueError(f"reset has no option {unknown[0]!r}. It has: qpos, qvel and, for a batch, reset_mask.")
        for world, seed in (seeds or {}).items():
            self.starts.seed(world, *seed)
        if seeds and len(seeds) == len(self.finished):
            for values in self.config.logic.shared.values():
                values[:] = 0
        if not len(worlds):
            return
        store = self.starts.take(worlds, pose)
        simulator.set_state(store["state"][worlds], worlds)
        for name, values in self.memory.items():
            values[worlds] = store[name][worlds]
        self.observations[worlds] = store["observation"][worlds]
        self.finished[worlds] = False
        self.begun = True

    def step(self, actions: np.ndarray) -> Step:
        """`actions` has been checked. All that is returned is new."""
        config, logic, memory, simulator = self.config, self.config.logic, self.memory, self.running_simulator()
        if config.settings.push[1]:
            apply_pushes(config, simulator, memory)
        memory["steps"] += 1
        truncated = (memory["steps"] >= (self.max_steps or np.inf)) | logic.pre_physics_step(memory)
        memory["action"] = actions
        measured = simulator.step_and_measure(self._spans * actions + logic.control_centre(memory), config.substeps)
        table, terminated, self.observations = self._evaluate(simulator, measured, memory)
        was_finished, self.finished = self.finished, terminated | truncated
        if logic.shared:
            logic.learn(memory, self.finished & ~was_finished, terminated)
        return Step(total(table[: len(config.terms)]), terminated, truncated, table)

    def info(self, table: np.ndarray) -> dict[str, np.ndarray]:
        """The table's rows by name, each of its own type."""
        types = self._evaluate.info_types.items()
        return {
            name: row if kind is float else row.astype(kind) for (name, kind), row in zip(types, table, strict=True)
        }

    def get_state(self) -> dict[str, Any]:
        starts = self.starts
        state = {
            "format": STATE_FORMAT,
            "layout": self.layout.parts,
            "simulator": self.running_simulator().get_state(),
            "generators": [generator.bit_generator.state for generator in starts.generators],
            "seeds": starts.seeds,
            "memory": self.memory,
            "shared": self.config.logic.shared,
            "store": starts.store,
            "ready": starts.ready,
            "observations": self.observations,
            "finished": self.finished,
        }
        return copy.deepcopy(state)

    def set_state(self, state: Mapping[str, Any]) -> None:
        starts, logic = self.starts, self.config.logic
        if not isinstance(state, Mapping) or state.get("format") != STATE_FORMAT:
            raise ValueError(f"The state must be what get_state() gave, in format {STATE_FORMAT}.")
        if differences := self.layout.differences(state["layout"]):
            raise ValueError(f"The state is of an environment that differs from this one in: {', '.join(differences)}.")
        if len(state["finished"]) != len(self.finished):
            raise ValueError(f"The state has {len(state['finished'])} worlds, but there are {len(self.finished)}.")
        theirs, ours = state["store"] | state["shared"], starts.store | logic.shared
        if any(theirs[name].shape != values.shape for name, values in ours.items()):
            raise ValueError("The state is of an environment with other clips or other randomisation.")
        state = copy.deepcopy(state)
        self.simulator.set_state(state["simulator"])
        for generator, saved in zip(starts.generators, state["generators"], strict=True):
            generator.bit_generator.state = saved
        starts.seeds, starts.store, starts.ready = state["seeds"], state["store"], state["ready"]
        self.memory, self.observations, self.finished = state["memory"], state["observations"], state["finished"]
        logic.shared, self.begun = state["shared"], True
