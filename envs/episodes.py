"""The batch core: a task's episodes in many worlds. Every face is a thin layer on it."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ClosedEnvironmentError, ResetNeeded

from ..native import Simulator
from .arrays import total
from .batch import Batch
from .pushes import apply_pushes
from .setup import Setup
from .starts import Starts

STATE_FORMAT = 1


class Step(NamedTuple):
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    info: dict[str, np.ndarray]


class Episodes:
    """It never resets a world by itself. `observations` is its own array, of which the faces hand out copies."""

    def __init__(self, setup: Setup, worlds: int, threads: int | None, max_steps: int | None) -> None:
        self.setup, self.max_steps = setup, max_steps
        self._simulator: Simulator | None = Simulator(setup.rig, worlds, setup.physics_dt, threads)
        self.starts = Starts(setup, worlds)
        self.memory = {name: self.starts.store[name].copy("K") for name in self.starts.variables}
        self.observations = np.zeros((worlds, self.starts.layout.size), np.float32)
        self.finished = np.zeros(worlds, bool)
        self._begun = False
        self._term_keys = [f"reward_{name}" for name in setup.terms]

    @property
    def simulator(self) -> Simulator:
        if self._simulator is None:
            raise ClosedEnvironmentError("This environment is closed. Make a new one.")
        return self._simulator

    def close(self) -> None:
        self._simulator = None

    def running_simulator(self) -> Simulator:
        simulator = self.simulator
        if not self._begun:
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
            for values in self.setup.goal.shared.values():
                values[:] = 0
        if not len(worlds):
            return
        store = self.starts.take(worlds, pose)
        simulator.set_state(store["state"][worlds], worlds)
        for name, values in self.memory.items():
            values[worlds] = store[name][worlds]
        self.observations[worlds] = store["observation"][worlds]
        self.finished[worlds] = False
        self._begun = True

    def step(self, actions: np.ndarray) -> Step:
        """`actions` has been checked. All that is returned is new."""
        setup, goal, memory, simulator = self.setup, self.setup.goal, self.memory, self.running_simulator()
        if setup.settings.push[1]:
            apply_pushes(setup, simulator, memory)
        measured = simulator.step_and_measure(goal.control_centre(memory) + setup.drive.span * actions, setup.substeps)
        memory["steps"] += 1
        memory["action"] = np.asfortranarray(actions)
        memory["previous_activation"] = memory["activation"]
        memory["activation"] = setup.drive.activations(memory["action"], measured.activations)
        batch = Batch(setup, measured, memory)
        goal.advance(batch)

        terms = setup.weights * np.array([term(batch) for term in setup.terms.values()])
        info = dict(zip(self._term_keys, terms, strict=True))
        for report in setup.task.reports:
            values = report(batch)
            info[report.__name__] = values.astype(float if values.dtype.kind == "f" else int)
        info["diverged"] = measured.diverged != 0
        terminated = info["diverged"].copy()
        for termination in setup.terminations.values():
            np.logical_or(terminated, termination(batch), out=terminated)
        truncated = (memory["steps"] >= (self.max_steps or np.inf)) | goal.conclude(batch, terminated, ~self.finished)
        self.observations = setup.observe(batch)
        self.finished = terminated | truncated
        return Step(total(terms), terminated, truncated, info)

    def get_state(self) -> dict[str, Any]:
        starts = self.starts
        state = {
            "format": STATE_FORMAT,
            "layout": starts.layout.parts,
            "simulator": self.running_simulator().get_state(),
            "generators": [generator.bit_generator.state for generator in starts.generators],
            "seeds": starts.seeds,
            "memory": self.memory,
            "shared": self.setup.goal.shared,
            "store": starts.store,
            "ready": starts.ready,
            "observations": self.observations,
            "finished": self.finished,
        }
        return copy.deepcopy(state)

    def set_state(self, state: Mapping[str, Any]) -> None:
        starts, goal = self.starts, self.setup.goal
        if not isinstance(state, Mapping) or state.get("format") != STATE_FORMAT:
            raise ValueError(f"The state must be what get_state() gave, in format {STATE_FORMAT}.")
        if differences := starts.layout.differences(state["layout"]):
            raise ValueError(f"The state is of an environment that differs from this one in: {', '.join(differences)}.")
        if len(state["finished"]) != len(self.finished):
            raise ValueError(f"The state has {len(state['finished'])} worlds, but there are {len(self.finished)}.")
        theirs, ours = state["store"] | state["shared"], starts.store | goal.shared
        if any(theirs[name].shape != values.shape for name, values in ours.items()):
            raise ValueError("The state is of an environment with other clips or other randomisation.")
        state = copy.deepcopy(state)
        self.simulator.set_state(state["simulator"])
        for generator, saved in zip(starts.generators, state["generators"], strict=True):
            generator.bit_generator.state = saved
        starts.seeds, starts.store, starts.ready = state["seeds"], state["store"], state["ready"]
        self.memory, self.observations, self.finished = state["memory"], state["observations"], state["finished"]
        goal.shared, self._begun = state["shared"], True
