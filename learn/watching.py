"""A run's newest checkpoint on the live page, where a person steers and pushes it."""

import math
import threading
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..envs.adapters.steering import Steering
from ..envs.mdp.batch import Batch
from ..native.kinematics import ForwardKinematics
from ..view import Figure, LivePage
from ..view.arrows import push_arrow, velocity_arrows
from .runs.env_factory import without_curriculum
from .runs.policy import load_policy, policy_file
from .runs.recordings import figures_of, poses_of
from .runs.run_folder import read_log

GREEN, BLUE, RED = (0.1, 0.75, 0.25), (0.1, 0.4, 1.0), (1.0, 0.12, 0.1)
# For each part of the command: its slider, and the keys that raise it and that lower it.
AXES = (
    ("Forward, m/s", ("W", "arrowup"), ("S", "arrowdown")),
    ("Left, m/s", ("A",), ("D",)),
    ("Turn, rad/s", ("Q", "arrowleft"), ("E", "arrowright")),
)
KEY_STEP = 0.1  # m/s or rad/s
SMOOTHING = 0.3  # s over which the real velocity is averaged, since it sways with each step
PUSH_SHOWN = 1.0  # s
ZOOM = 0.5  # room for the arrows, and for the ground ahead


class Watcher:
    """Each `step` moves one world on, and shows it. `push` is the speed in m/s that the button gives the body."""

    def __init__(self, source: str, seed: int, push: float, options: Mapping[str, Any]) -> None:
        self._source, self._speed, self._rng = source, push, np.random.default_rng(seed)
        self._file = policy_file(source)
        self.policy = load_policy(self._file)
        self.envs = self.policy.make_envs(1, 1, **without_curriculum(self.policy.env_id) | dict(options))
        self._observations, self._state = self.envs.reset(seed=seed)[0], None
        self._steering, self._steps = Steering(self.envs), 0
        self._pushes: dict[int, tuple[np.ndarray, int]] = {}  # by the body, its last force and that step
        self._push, self._restart = threading.Event(), threading.Event()

    def attach(self, page: LivePage) -> None:
        self._page, self._say = page, page.add_text()
        ranges = self._steering.ranges
        self._panel = None if ranges is None else CommandPanel(page, ranges, self.envs.command[0], self.envs.dt)
        page.add_button("Push", self._push.set)
        page.add_button("New episode", self._restart.set)
        self._plot = page.add_plot("Return in training", ["return"], "update") if Path(self._source).is_dir() else None
        self._describe()

    def step(self) -> None:
        self._steps += 1
        if self._steps % math.ceil(1 / self.envs.dt) == 0 and (newest := policy_file(self._source)) != self._file:
            self._file, self.policy = newest, load_policy(newest)
            self.policy.check(self.envs)
            self._describe()
        if self._restart.is_set():
            self._restart.clear()
            self._observations, self._state, self._pushes = self.envs.reset()[0], None, {}
        if self._push.is_set():
            self._push.clear()
            turn = self._rng.uniform(0, math.tau)
            self._steering.push(self._speed * np.array([math.cos(turn), math.sin(turn), 0]))
        self._hold_command()
        actions, self._state = self.policy.predict(self._observations, self._state)
        self._observations, _, terminated, truncated, _ = self.envs.step(actions)
        self._hold_command()  # the task may have drawn another
        if terminated[0] or truncated[0]:
            self._restart.set()
        figures = figures_of(rig := self.envs.rig_of(), ForwardKinematics(rig, 2), poses_of(self.envs))
        figures += self._push_arrows(figures[0], self._steering.after_step())
        figures += self._panel.show(self._steering.batch(), figures[0]) if self._panel else []
        self._page.show(figures, zoom=ZOOM)

    def _hold_command(self) -> None:
        if self._panel and (held := self._panel.held) is not None:
            self._observations = self._steering.hold(held)

    def _push_arrows(self, figure: Figure, forces: np.ndarray) -> list[Figure]:
        """A push is too short to see, so its arrow stays a while. It is longer for a force of more body weights."""
        self._pushes |= {body: (force, self._steps) for body, force in enumerate(forces) if force.any()}
        oldest = self._steps - PUSH_SHOWN / self.envs.dt
        self._pushes = {body: own for body, own in self._pushes.items() if own[1] > oldest}
        if not self._pushes:
            return []
        measured, rig, arrows = self.envs.simulator.measure(), self.envs.rig_of(), []
        for body, (force, _) in self._pushes.items():
            point = measured.positions[0, body] + measured.rotations[0, body] @ rig.bodies[body].inertial.pos
            strength = float(np.linalg.norm(force))
            length = max(figure.size) * (0.15 + 0.3 * min(strength / (9.81 * rig.mass), 2))
            arrows.append(push_arrow(figure, point, force / strength, length, RED))
        return arrows

    def _describe(self) -> None:
        training = self.policy.training
        self._say(f"After {training['samples']:,} samples, in {training['seconds'] / 60:.1f} minutes")
        if self._plot:
            returns = (row["return"] for row in read_log(Path(self._source)))
            self._plot({"return": [*filter(math.isfinite, returns)]})  # a first NaN would leave the plot blank


class CommandPanel:
    """The sliders follow the task's own command until a person gives one, which is then `held`."""

    def __init__(self, page: LivePage, ranges: np.ndarray, command: np.ndarray, dt: float) -> None:
        self.held: np.ndarray | None = None
        self._ranges, self._command, self._real = ranges, command, np.zeros(3)
        self._share, self._lock = min(1.0, dt / SMOOTHING), threading.Lock()
        self._say, self._sliders = page.add_text(), {}
        for axis, ((label, *keys), (low, high)) in enumerate(zip(AXES, ranges.T.tolist(), strict=True)):
            if low < high:
                self._sliders[axis] = page.add_slider(label, low, high, partial(self._change, axis, keep=0))
                for own, step, verb in zip(keys, (KEY_STEP, -KEY_STEP), ("more", "less"), strict=True):
                    page.add_keys(f"{label}: {verb}", own, partial(self._change, axis, step, keep=1))
        page.add_keys("Stop", ["X"], partial(self._change, slice(3), 0, keep=0))
        page.add_text("W S or ↑ ↓: speed. A D: sideways.\nQ E or ← →: turn. X: stop.")
        page.add_button("Let the task command", partial(setattr, self, "held", None))

    def show(self, batch: Batch, figure: Figure) -> list[Figure]:
        """Write both velocities, and give their arrows, which float over the body."""
        self._command = batch.command[0].astype(float)
        real = np.nan_to_num([*batch.travel_velocity[0, :2], batch.angular_velocities[0, 0, 2]])
        self._real += self._share * (real - self._real)
        rows = (("Commanded, green", self._command, GREEN), ("Real, blue", self._real, BLUE))
        self._say("\n".join("{}: {:+z.2f}  {:+z.2f}  {:+z.2f}".format(name, *own) for name, own, _ in rows))
        for axis, move in self._sliders.items():
            move((self._command if self.held is None else self.held)[axis])
        size, (x, y, z) = max(figure.size), batch.positions[0, 0]
        top = z + max(0.0, figure.size[1] - batch.anatomy.height, 0.1 * size)
        return [
            arrow
            for lift, (_, own, colour) in zip((0.1, 0.05), rows, strict=True)
            for arrow in velocity_arrows((x, y, top + lift * size), batch.heading[0], own, size, colour)
        ]

    def _change(self, axes: int | slice, value: float, keep: int) -> None:
        """`keep` is 1 where the value is a step from the present command, and 0 where it replaces that."""
        with self._lock:
            command = np.array(self._command if self.held is None else self.held, float)
            command[axes] = np.round(keep * command[axes] + value, 1 if keep else 2)
            self.held = command.clip(*self._ranges)
