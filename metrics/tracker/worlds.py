"""The task Track in worlds that each keep their reference trajectory's own body, floor and coordinates."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from ...envs.core.config import EnvConfig
from ...envs.core.evaluation import Evaluation
from ...envs.core.resets import ResetBuffer, initial_memory
from ...envs.core.stepping import TaskWorlds
from ...envs.mdp.batch import Batch, Memory
from ...envs.tasks.motion_library import Library
from ...envs.tasks.track import TRACK, TrackOptions, as_clip
from ...motion.tracking.batched import Body, usual_rig
from ...motion.tracking.trajectory import ReferenceTrajectory
from ...native import Measurements, Simulator
from ...native.model.proportions import Proportions, proportions_of
from ...native.simulator import resized

POLICY_OPTIONS = ("body", "observe", "lookahead", "action_scale")  # those of the task on which a policy depends


class TrackingTask:
    """Track as a policy with these options sees it. It is compiled once, for any number of `TrackingWorlds`."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        chosen = {name: options[name] for name in POLICY_OPTIONS if name in options}
        self.config = EnvConfig(TRACK, {"reward": {"alive": 1}, "terminate": [], **chosen})
        example = ResetBuffer(self.config, 1).example()
        self.body: Body = cast(TrackOptions, self.config.options).body
        self.simulator = Simulator(usual_rig(self.body), 1, threads=1)
        self.layout = self.config.layout(example)
        self.evaluation = Evaluation(self.config, example)


class TrackingWorlds(TaskWorlds):
    """There is a world for each reference, or `worlds` for a single one. None is reset unasked.

    The task lowers every clip to a floor at 0. Here only the measurements are lowered, so that a plain simulator of a
    reference's rig repeats its world's bits.
    """

    controls: np.ndarray
    """(worlds, motors), of the last step."""
    substep_positions: list[np.ndarray]
    """(worlds, bodies, 3) after each physics step of the last step, or at the start; in the references' coordinates."""

    def __init__(
        self, task: TrackingTask, references: Sequence[ReferenceTrajectory], worlds: int | None = None, threads: int = 1
    ) -> None:
        config = copy.copy(task.config)
        config.logic = self._logic = copy.copy(config.logic)
        self._logic.use(Library([as_clip("", reference) for reference in references]))
        self._clips = np.arange(worlds or len(references)) % len(references)
        self._floors = np.array([reference.ground for reference in references], np.float32)[self._clips]
        if worlds:  # its states are also the search's
            simulator = Simulator(references[0].rig, worlds, threads=threads)
        else:
            each = [own.proportions or proportions_of(own.like) for own in references]
            simulator = resized(task.simulator, Proportions.stacked(each), threads)
        super().__init__(config, simulator, task.evaluation, None)

    def reset(self, frames: np.ndarray, states: np.ndarray | None = None) -> None:
        """To these rows of `Simulator.get_state`, or else to the references' poses."""
        self.memory, self.observations = self._start(np.array(frames), slice(None), states)

    def restart(self, worlds: np.ndarray) -> None:
        """These take up their references again, from the present frame's pose."""
        memory, observations = self._start(self.memory["frame"].copy(), worlds, None)
        self.observations[worlds] = observations[worlds]
        for name, values in memory.items():
            self.memory[name] = self.memory[name].copy()
            self.memory[name][worlds] = values[worlds]

    def _start(
        self, frames: np.ndarray, worlds: np.ndarray | slice, states: np.ndarray | None
    ) -> tuple[Memory, np.ndarray]:
        start = self._logic.start_at(self._clips, frames)
        memory = initial_memory(self.config, np.zeros(len(frames), np.uint64)) | start.memory
        if states is None:
            start.qpos[:, 2] += self._floors
            self.simulator.set(start.qpos[worlds], start.qvel[worlds], worlds=np.arange(len(frames))[worlds])
        else:
            self.simulator.set_state(states)
        measured = self.simulator.measure()
        self.substep_positions = [measured.positions.copy()]
        return memory, self._evaluation.observe_start(
            Batch(self.config, self._lowered(measured), memory, self.simulator)
        )

    def _simulate(self, controls: np.ndarray) -> Measurements:
        substeps = [self.simulator.batch.step_and_measure(controls, 1) for _ in range(self.config.substeps)]
        self.controls, self.substep_positions = controls, [measured["positions"].copy() for measured in substeps]
        return self._lowered(Measurements(**substeps[-1]))

    def _lowered(self, measured: Measurements) -> Measurements:
        """In place: the simulator writes every measurement anew."""
        measured.positions[..., 2] -= self._floors[:, None]
        measured.centre_of_mass[..., 2] -= self._floors
        return measured
