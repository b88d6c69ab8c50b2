"""Follow a commanded velocity on any legged robot, from what the robot can sense."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...native import Rig
from ...native.rotations import multiply
from ..body.anatomy import Anatomy
from ..body.symmetry import SignedPermutation, Symmetry
from ..mdp.batch import Batch, Memory
from ..mdp.sensing import sensor
from ..mdp.task import Start, Task, TaskLogic
from ..mdp.terms import velocity_error
from ..terrain import Terrain, make_terrain
from ..util.arrays import column, total
from ..util.options import Options, Span, number, one_of, option, span, whole
from ..util.rng import within
from . import gait
from .curriculum import Curriculum
from .stand import EASE
from .stride import STILL, dragging, foot_grounds, foot_phases, moving, stepping, swinging

# For a biped, and for any other robot.
CADENCES = 0.45, 0.4  # strides in a pendulum's time, sqrt(height / g)
LIFTS = 0.1, 0.22  # of the standing height
TRACKS = 0.14, math.inf  # of it: the farthest that a foot is put aside. A biped with a wide track must lurch
UPPER_REACH = 0.25  # of an action's usual reach: with all of it, a humanoid learns to swing its trunk about
MEMORY = 0.25  # s over which `mean_velocity` is taken
PACE = 0.7  # of the commanded travel: an episode that makes less counts against the curriculum
OVER_STEPS = 1.5  # in steps of the terrain: a blind foot must be above one for most of its swing
SINGLE = 0.25  # the share of a command's three numbers that are 0, so that walking straight is practised
SCAN = np.stack(np.meshgrid(np.linspace(-0.8, 0.8, 17), np.linspace(-0.5, 0.5, 11), indexing="ij"), axis=-1)


@dataclass
class VelocityOptions(Options):
    forward: Span = option((-0.8, 1.2), "The commanded forward speed in m/s, or a range.", span(-20, 20))
    sideways: Span = option((-0.6, 0.6), "The commanded speed to the left in m/s, or a range.", span(-20, 20))
    turn: Span = option((-1.0, 1.0), "The commanded turn to the left in rad/s, or a range.", span(-10, 10))
    standing: float = option(0.2, "The share of commands to stand still, if all three ranges hold zero.", number(0, 1))
    command_interval: float = option(4.0, "Seconds between commands; 0 keeps the first.", number(0, 1e6))
    cadence: float | None = option(
        None, "Strides a second. The default is √(g / height) times 0.45 for a biped, else 0.4.", number(0.1, 10)
    )
    swing_height: float | None = option(
        None,
        "How high a foot is lifted, in metres. The default is 10% of a biped's height, 22% of any other's, and "
        "at least 1.5 of the terrain's steps.",
        number(0.001, 10),
    )
    terrain: Any = option(
        None,
        '`"flat"`, `"rough"`, `"slopes"`, `"stairs"`, `"mixed"`, or a list or mapping of shares. '
        "The default is the file's own.",
    )
    terrain_seed: int = option(0, "From which the terrain is made.", whole(0))
    step_height: float = option(0.1, "Of the highest stairs and bumps, in metres.", number(0.001, 1))
    curriculum: bool = option(True, "Begin on easy tiles, or else draw from all alike.", one_of(True, False))

    @cached_property
    def ground(self) -> Terrain | None:
        if self.terrain is None:
            return None
        return make_terrain(self.terrain, self.terrain_seed, step_height=self.step_height)


class Velocity(TaskLogic):
    swing_share = 0.44  # of a stride

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        anatomy, options, rig = self.anatomy, self.options, self.anatomy.rig
        if len(anatomy.feet) < 2 or not rig.floating:
            raise ValueError(
                "Velocity needs a rig with a free root and two feet or more. If it has them, name them in feet."
            )
        self.draws = 7 + rig.nq + rig.nv
        self._ranges = (options.forward, options.sideways, options.turn)
        ground = options.ground if options.ground and options.ground.shapes else None
        self._curriculum = ground and Curriculum(ground, options.curriculum)
        self.shared = self._curriculum.shared if self._curriculum else {}
        cadence, lift, track = (own[len(anatomy.feet) > 2] for own in (CADENCES, LIFTS, TRACKS))
        self.cadence = options.cadence or cadence * math.sqrt(anatomy.gravity / anatomy.height)
        over_steps = OVER_STEPS * options.step_height if ground else 0
        self.swing_height = options.swing_height or max(lift * anatomy.height, over_steps)
        self.foot_phases = foot_phases(anatomy)
        farthest = np.array([math.inf, track * anatomy.height])
        self.foot_places = anatomy.foot_places[:, :2].clip(-farthest, farthest)
        self.foot_axes = anatomy.rotations[anatomy.feet].swapaxes(1, 2).astype(np.float32)
        self.posture_weights = column(self._posture_weights())

    def _posture_weights(self) -> np.ndarray:
        """A stride needs the legs' joints that turn about the sideways axis, and their others only a little."""
        anatomy, rig = self.anatomy, self.anatomy.rig
        weights = np.zeros(rig.nv)
        for body, axes in zip(rig.bodies[1:], anatomy.rotations[1:], strict=True):
            for joint in body.joints:
                sideways = axes[1] @ (np.eye(3) if joint.nv == 3 else np.array(joint.axis)[:, None])
                is_of_leg = joint.name in anatomy.leg_joints
                weights[rig.qvel_slices[joint.name]] = 0.3 * (1 - sideways**2) + 0.01 if is_of_leg else 1
        return weights / (rig.nv - 6)

    @staticmethod
    def reach_shares(anatomy: Anatomy) -> np.ndarray:
        return np.where([own.joint in anatomy.leg_joints for own in anatomy.rig.actuators], 1, UPPER_REACH)

    @staticmethod
    def scene(rig: Rig, options: VelocityOptions) -> Rig:
        return options.ground.under(rig) if options.ground else rig

    def start(self, draws: np.ndarray) -> Start:
        anatomy, count = self.anatomy, len(draws)
        shakes, speeds = np.hsplit(2 * draws[:, 7:] - 1, [anatomy.rig.nq])
        qpos, half = np.tile(anatomy.home, (count, 1)), np.pi * draws[:, 1:2]
        if not anatomy.rig.equalities:  # which a disturbed pose would tear open
            qpos[:, anatomy.hinge_positions] += 0.1 * shakes[:, anatomy.hinge_positions]
        turn = np.hstack([np.cos(half), 0.03 * shakes[:, 4:6], np.sin(half)])
        qpos[:, 3:7] = multiply(turn, qpos[:, 3:7])
        memory: Memory = {name: np.zeros(count, np.float32) for name in ("phase", "progress")}
        memory["target_height"] = np.full(count, EASE * anatomy.height, np.float32)
        memory["mean_velocity"] = np.zeros((count, 3), np.float32)
        memory["earlier_change"], memory["action_bend"] = np.zeros((2, count, anatomy.rig.nu), np.float32)
        if self.options.ground:
            qpos[:, :3] = 0, 0, anatomy.height
        if self._curriculum:
            places, tiles = self._curriculum.place(draws[:, 2:6])
            qpos[:, :3] += places
            memory |= tiles
        clearance = 0.1 * anatomy.height * draws[:, 6] ** 2
        return Start(np.clip(qpos, *anatomy.limits), 0.3 * speeds * draws[:, :1], clearance, memory)

    def begin(self, batch: Batch) -> None:
        batch.memory["command"] = self._draw_command(batch)
        if self._curriculum:
            batch.memory["footholds"] = foot_grounds(batch).T

    def striding(self, batch: Batch) -> np.ndarray:
        """Told to stand, it steps to the clock as far as its balance needs. Without one, a biped never learns to."""
        return np.maximum(moving(batch), gait.unbalanced(batch))

    def post_physics_step(self, batch: Batch) -> None:
        now = np.concatenate([batch.travel_velocity[:, :2], batch.angular_velocities[:, 0, 2:]], axis=1)
        recent = batch.mean_velocity + (now - batch.mean_velocity) * (1 - math.exp(-self.dt / MEMORY))
        due = batch.every(self.options.command_interval)[:, None]
        batch.memory.update(
            progress=batch.progress + total(batch.command.T[:2] * (now.T[:2] - PACE * batch.command.T[:2])),
            command=np.where(due, self._draw_command(batch), batch.command),
            phase=(batch.phase + self.cadence * self.dt) % 1,
            mean_velocity=recent,
            action_bend=batch.activation_change - batch.earlier_change,
            earlier_change=batch.activation_change,
        )
        if self._curriculum:
            batch.memory["footholds"] = np.where(swinging(batch) > 0, batch.footholds.T, foot_grounds(batch)).T

    def _draw_command(self, batch: Batch) -> np.ndarray:
        shares, may_rest = batch.uniform("command", 7), np.array([low <= 0 <= high for low, high in self._ranges])
        command = np.stack([within(own, shares[:, index]) for index, own in enumerate(self._ranges)], axis=1)
        resting = (shares[:, 3:6] < SINGLE * may_rest) | (shares[:, 6:] < self.options.standing * may_rest.all())
        return command * ~resting

    def learn(self, memory: Memory, ended: np.ndarray, failed: np.ndarray) -> None:
        if self._curriculum and ended.any():
            self._curriculum.learn(memory, ended, ~failed & (memory["progress"] >= 0))

    def mirrored(self, memory: Memory, symmetry: Symmetry) -> Memory | None:
        """Each foot does what its partner did, so the clock is half a stride on."""
        if any(low != -high for low, high in self._ranges[1:]) or not (actions := self.action_map.mirror):
            return None
        mirrored = {name: memory[name] for name in ("progress", "terrain_level", "terrain_column") if name in memory}
        mirrored |= {name: actions(memory[name]) for name in ("earlier_change", "action_bend")}
        if self._curriculum and (feet := symmetry.among(self.anatomy.feet)) is not None:
            mirrored["footholds"] = memory["footholds"][:, feet]
        return mirrored | {"phase": (memory["phase"] + 0.5) % 1, "mean_velocity": memory["mean_velocity"] * [1, -1, -1]}

    def meaning(self) -> dict[str, Any]:
        return {"clock": [round(self.cadence, 4), STILL]}


@sensor(noise=0.02)
def height_scan(batch: Batch) -> np.ndarray:
    """The ground's height at 17 x 11 points, 10 cm apart in the heading frame, over that on which it would stand."""
    (cosine, sine), (x, y), simulator = batch.heading.T[..., None], SCAN.reshape(-1, 2).T, batch.simulator
    points = np.zeros((simulator.num_worlds, len(x), 3))
    own, root = points[: len(batch)], batch.positions[:, :1]
    own[..., 0], own[..., 1] = cosine * x - sine * y, sine * x + cosine * y
    own += root
    return (simulator.ground_heights(points)[: len(batch)] - root[..., 2] + batch.anatomy.height).clip(-1, 1)


_across = np.arange(SCAN[..., 0].size).reshape(SCAN.shape[:2])[:, ::-1].ravel()
vars(height_scan).update(traced=False, mirror=SignedPermutation(_across, np.ones(len(_across), np.float32)))


def terrain_level(batch: Batch) -> np.ndarray:
    """That of the tile on which the episode began, from 0 for level ground to 9."""
    return batch.terrain_level if "terrain_level" in batch.memory else 0 * batch.phase


SENSED = ("gyro", "gravity", "command", "joint_positions", "joint_velocities", "action", gait.clock)

VELOCITY = Task(
    "Velocity",
    Velocity,
    VelocityOptions,
    observe=SENSED,
    privileged=(*SENSED, gait.motion, gait.footfalls),
    reward={
        gait.track_velocity: 5.5,
        gait.track_turn: 2.0,
        stepping: 2.0,
        gait.foot_arch: 4.0,
        gait.foot_placement: 3.5,
        gait.level_feet: 0.8,
        gait.posture: 0.8,
        gait.level_root: 0.8,
        gait.root_height: 0.3,
        dragging: -16.0,
        "foot_slip": -1.5,
        "torque": -0.6,
        "activation_rate": -0.5,
        gait.action_acceleration: -0.25,
        gait.joint_limits: -2.0,
        gait.collision: -1.0,
    },
    terminate=(gait.toppled,),
    blocks=(height_scan,),
    reports=(velocity_error, gait.turn_error, terrain_level),
    defaults={
        "rig": Path(__file__).with_name("quadruped.xml"),
        "actions": "targets",
        "action_scale": 3.0,
        "control_rate": 50,
        "history": 3,
        "randomise": True,
    },
    saved=("terrain", "terrain_seed", "step_height"),
    traced=True,
    max_episode_steps=1000,
)
