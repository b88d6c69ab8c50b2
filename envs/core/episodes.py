"""The batch core: a task's episodes in many worlds, with their resets and autoreset. The adapters are thin on it."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

from ...native import Simulator
from ...native.migration import VERSION_1_PHYSICS, state_from_version_1
from ...native.util.arguments import rows_of
from ..mdp.batch import Batch
from ..mdp.registry import Checked
from ..mdp.settings import PHYSICS
from .config import EnvConfig
from .evaluation import Evaluation
from .migration import implied_by_version_1
from .resets import ResetBuffer
from .stepping import TaskWorlds

STATE_FORMAT = 2
STEERABLE = ("command", "target_height")  # the variables that a user may set
LARGEST_COMMAND = 1e3  # m, m/s or rad/s


class Step(NamedTuple):
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    table: np.ndarray  # (keys, worlds), for `Episodes.info`
    was_reset: np.ndarray  # the worlds that now show a new episode's first observation
    final_observations: dict[int, np.ndarray]  # by world: the last of each episode that a same-step reset replaced


class Episodes(TaskWorlds):
    """`observations` is its own array, of which the adapters hand out copies.

    Without an `autoreset` mode, a world goes on past its episode's end, as a single Gymnasium environment does.
    """

    def __init__(
        self,
        config: EnvConfig,
        worlds: int,
        threads: int | None,
        max_steps: int | None = None,
        autoreset: AutoresetMode | None = None,
    ) -> None:
        simulator = Simulator(config.rig, worlds, config.physics_dt, threads)
        self.autoreset, self.starts = autoreset, ResetBuffer(config, worlds)
        example = self.starts.example()
        self.layout = config.layout(example)
        self.memory = {name: values.copy("K") for name, values in example.memory.items()}
        super().__init__(config, simulator, Evaluation(config, example, self.layout), max_steps)
        self.starts.allocate(example, self._evaluation.observe_start)
        self.observations = np.zeros((worlds, self.layout.size), np.float32)
        self.finished = np.zeros(worlds, bool)
        self.begun = False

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
        self.running_simulator()
        mode, logic, was_finished = self.autoreset, self.config.logic, self.finished
        if mode == AutoresetMode.DISABLED and was_finished.any():
            raise ResetNeeded(
                f"World {was_finished.argmax()} has ended, and autoreset is disabled. "
                'Call reset(options={"reset_mask": terminated | truncated}) first.'
            )
        rewards, terminated, truncated, table = self.advance(actions)
        self.finished = terminated | truncated
        if logic.shared:
            logic.learn(self.memory, self.finished & ~was_finished, terminated)
        if mode is None:
            return Step(rewards, terminated, truncated, table, np.zeros_like(terminated), {})
        due = self.finished.copy() if mode == AutoresetMode.SAME_STEP else was_finished
        worlds, final = np.flatnonzero(due), {}
        if worlds.size:
            if mode == AutoresetMode.SAME_STEP:
                final = dict(zip(worlds.tolist(), self.observations[worlds], strict=True))
            else:
                rewards[worlds] = terminated[worlds] = truncated[worlds] = 0
            self.reset(worlds)
        return Step(rewards, terminated, truncated, table, due, final)

    def steer(self, name: str, worlds: np.ndarray, values: Any) -> None:
        """Set one of `STEERABLE` in running episodes, from a row for each of these worlds or one for all."""
        variable = self.memory[name]
        rows = rows_of(name, values, len(worlds), variable.shape[1:], LARGEST_COMMAND)
        if not self.begun:
            raise ValueError(f"{name} belongs to an episode, and reset() draws it anew. Set it after reset().")
        if name not in self._variables_read:
            raise ValueError(
                f"No block, term or termination of this {self.config.task.id} reads {name}, so it would change nothing."
            )
        variable[worlds] = rows

    @cached_property
    def _variables_read(self) -> set[str]:
        """No built-in function branches on a value, so one call shows what it reads. A user's own may read any."""
        config, memory = self.config, _WatchedMemory(self.memory)
        functions = [*config.blocks.values(), *config.terms.values(), *config.terminations.values()]
        if any(isinstance(function, Checked) for function in functions):
            return set(memory)
        batch = Batch(config, self.simulator.measure(), memory)
        with np.errstate(all="ignore"):  # a world may have diverged
            for function in (*functions, *config.task.reports):
                function(batch)
        return memory.read

    def get_state(self) -> dict[str, Any]:
        starts = self.starts
        state = {
            "format": STATE_FORMAT,
            "options": self.config.taken | {name: getattr(self.config.rig, name) for name in PHYSICS},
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
        """Options that this environment was not given become the state's. If it is refused, nothing changes."""
        if not isinstance(state, Mapping) or state.get("format") not in (1, STATE_FORMAT):
            raise ValueError(f"The state must be what get_state() gave, in format 1 or {STATE_FORMAT}.")
        config, simulator = self.config, self.simulator
        if state["format"] == 1:
            config = config.taking_on(VERSION_1_PHYSICS | implied_by_version_1(config.task.name, config.source))
        else:
            config = config.taking_on(state["options"])
        if config is self.config:
            self._restore(state)
        else:
            other = Episodes(config, simulator.num_worlds, simulator.threads, self.max_steps, self.autoreset)
            other._restore(state)
            self.__dict__ = vars(other)

    def _restore(self, state: Mapping[str, Any]) -> None:
        starts, logic = self.starts, self.config.logic
        if differences := self.layout.differences(state["layout"]):
            raise ValueError(f"The state is of an environment that differs from this one in: {', '.join(differences)}.")
        if len(state["finished"]) != len(self.finished):
            raise ValueError(f"The state has {len(state['finished'])} worlds, but there are {len(self.finished)}.")
        state = copy.deepcopy(dict(state))
        if state["format"] == 1:
            for holder, name in ((state, "simulator"), (state["store"], "state")):
                holder[name] = state_from_version_1(self.simulator, holder[name])
        theirs, ours = state["store"] | state["shared"], starts.store | logic.shared
        if any(theirs[name].shape != values.shape for name, values in ours.items()):
            raise ValueError("The state is of an environment with other clips or other randomisation.")
        self.simulator.set_state(state["simulator"])
        for generator, saved in zip(starts.generators, state["generators"], strict=True):
            generator.bit_generator.state = saved
        starts.seeds, starts.store, starts.ready = state["seeds"], state["store"], state["ready"]
        self.memory, self.observations, self.finished = state["memory"], state["observations"], state["finished"]
        logic.shared, self.begun = state["shared"], True


class _WatchedMemory(dict[str, np.ndarray]):
    def __init__(self, memory: Mapping[str, np.ndarray]) -> None:
        super().__init__(memory)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> np.ndarray:
        self.read.add(name)
        return super().__getitem__(name)
