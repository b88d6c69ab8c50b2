"""The batch core: a task's episodes in many worlds, with their resets and autoreset. The adapters are thin on it."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode

from ...native import Rig, Simulator
from ...native.extension import copy_rows
from ...native.migration import VERSION_1_PHYSICS, state_from_version_1
from ..mdp.batch import Memory
from .config import Config
from .layout import Layout
from .migration import implied_by_version_1
from .resets import BaseResetBuffer
from .stepping import Worlds

STATE_FORMAT = 2
STEERABLE = ("command", "target_height")  # the variables that a user may set


class Step(NamedTuple):
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    table: np.ndarray  # (keys, worlds), for `Episodes.info`
    was_reset: np.ndarray  # the worlds that now show a new episode's first observation
    final_observations: dict[int, np.ndarray]  # by world: the last of each episode that a same-step reset replaced


class Episodes(Worlds):
    """`observations` is its own array, of which the adapters hand out copies.

    Without an `autoreset` mode, a world goes on past its episode's end, as a single Gymnasium environment does.
    """

    config: Any  # a `Config`
    layout: Layout
    starts: BaseResetBuffer
    spaces: tuple[Box, Box]
    """One world's observations and actions."""
    clips_actions = True
    """Whether actions are clipped to [-1, 1] before the task sees them."""
    clips: Sequence[str] = ()
    constants: Mapping[str, Any] = {}
    """What can be read as an attribute of the environment."""
    view: Mapping[str, Any] = {}
    """The arguments of the `Renderer`."""

    def __init__(
        self,
        config: Config,
        worlds: int,
        threads: int | None,
        max_steps: int | None = None,
        autoreset: AutoresetMode | None = None,
    ) -> None:
        self.config, self.max_steps, self.autoreset = config, max_steps, autoreset
        self.shared: Memory = {}
        """What the worlds learn together. Seeding all of them sets it to zero."""
        self._build(worlds, threads)
        self.observations = np.zeros((worlds, self.layout.size), self.spaces[0].dtype)
        self.finished = np.zeros(worlds, bool)
        self.begun = False

    def _build(self, worlds: int, threads: int | None) -> None:
        """Make the simulator, `starts`, `memory`, `layout`, `spaces` and `info_types`."""
        raise NotImplementedError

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
            for values in self.shared.values():
                values[:] = 0
        if not len(worlds):
            return
        store = self.starts.take(worlds, pose)
        simulator.set_state(store["state"][worlds], worlds)
        sources = [store[name] for name in (*self.memory, "observation")]
        copy_rows([*self.memory.values(), self.observations], sources, worlds)
        self.finished[worlds] = False
        self.begun = True

    def step(self, actions: np.ndarray) -> Step:
        """`actions` has been checked. All that is returned is new."""
        self.running_simulator()
        mode, was_finished = self.autoreset, self.finished
        if mode == AutoresetMode.DISABLED and was_finished.any():
            raise ResetNeeded(
                f"World {was_finished.argmax()} has ended, and autoreset is disabled. "
                'Call reset(options={"reset_mask": terminated | truncated}) first.'
            )
        rewards, terminated, truncated, table = self.advance(actions)
        self.finished = terminated | truncated
        if self.shared:
            self._learn(self.finished & ~was_finished, terminated)
        if mode is None:
            return Step(rewards, terminated, truncated, table, np.zeros(len(terminated), bool), {})
        due = self.finished.copy() if mode == AutoresetMode.SAME_STEP else was_finished
        worlds, final = np.flatnonzero(due), {}
        if worlds.size:
            if mode == AutoresetMode.SAME_STEP:
                final = dict(zip(worlds.tolist(), self.observations[worlds], strict=True))
            else:
                rewards[worlds] = terminated[worlds] = truncated[worlds] = 0
            self.reset(worlds)
        return Step(rewards, terminated, truncated, table, due, final)

    def _learn(self, ended: np.ndarray, failed: np.ndarray) -> None:
        """Update `shared`, after a step."""

    def start_info(self, worlds: np.ndarray) -> dict[str, np.ndarray]:
        """The `info` of these worlds, which have just been reset."""
        return {}

    def steer(self, name: str, worlds: np.ndarray, values: Any) -> None:
        """Set one of `STEERABLE` in running episodes, from a row for each of these worlds or one for all."""
        raise ValueError(f"{self.config.task.id} has no {name}, so setting it would change nothing.")

    def rig_of(self, world: int) -> Rig:
        return self.config.rig

    def ghost(self) -> np.ndarray | None:
        """The `qpos` of a figure to draw beside each world."""
        return None

    def get_state(self) -> dict[str, Any]:
        starts = self.starts
        state = {
            "format": STATE_FORMAT,
            "options": self.config.taken | self.config.saved_options(),
            "layout": self.layout.parts,
            "simulator": self.running_simulator().get_state(),
            "generators": [generator.bit_generator.state for generator in starts.generators],
            "seeds": starts.seeds,
            "memory": self.memory,
            "shared": self.shared,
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
            other = type(self)(config, simulator.num_worlds, simulator.threads, self.max_steps, self.autoreset)
            other._restore(state)
            self.__dict__ = vars(other)

    def _restore(self, state: Mapping[str, Any]) -> None:
        starts = self.starts
        if differences := self.layout.differences(state["layout"]):
            raise ValueError(f"The state is of an environment that differs from this one in: {', '.join(differences)}.")
        if len(state["finished"]) != len(self.finished):
            raise ValueError(f"The state has {len(state['finished'])} worlds, but there are {len(self.finished)}.")
        state = copy.deepcopy(dict(state))
        if state["format"] == 1:
            for holder, name in ((state, "simulator"), (state["store"], "state")):
                holder[name] = state_from_version_1(self.simulator, holder[name])
        theirs, ours = state["store"] | state["shared"], starts.store | self.shared
        if theirs.keys() != ours.keys() or any(theirs[name].shape != own.shape for name, own in ours.items()):
            raise ValueError("The state is of an environment with other clips, variables or randomisation.")
        self.simulator.set_state(state["simulator"])
        for generator, saved in zip(starts.generators, state["generators"], strict=True):
            generator.bit_generator.state = saved
        starts.seeds, starts.store, starts.ready = state["seeds"], state["store"], state["ready"]
        self.memory, self.observations, self.finished = state["memory"], state["observations"], state["finished"]
        self.shared |= state["shared"]
        self.begun = True
