"""What the tasks need to know of any rig: how it stands, on what, and where its joints' numbers are."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from ...native import Measurements, Rig, Simulator
from ...native.body.feet import LOW, find_soles, low_bodies, middle_of, path_to, tread_of, treading_spheres
from ...native.body.floor import on_level_ground
from ..util.arrays import column
from .symmetry import Symmetry, symmetry_of

STRAIGHT, BENDING = 0.2, 1.2  # rad: a straight knee turns less than this one way, and more than that the other

# Which point stands for a foot: its sole, its body's origin, or that origin unless it is high up the leg, at a knee.
FeetAt = Literal["soles", "origins", "ankles"]


class Anatomy:
    """The home pose faces +x. Indices and constants are shaped for arrays that have the worlds last."""

    def __init__(self, rig: Rig, feet: Any = None, feet_at: FeetAt = "soles") -> None:
        self.rig = rig
        self.gravity = -rig.gravity[2]
        self.weight = rig.mass * self.gravity
        self._index_joints()
        self.home = np.clip(rig.home, *self.limits)
        level = on_level_ground(rig.replace(terrain=(), pairs=())) if rig.terrain else rig
        simulator = Simulator(level, 1, threads=1, precision="float64")
        simulator.set(self.home)
        self.lift = self._find_lift(simulator)
        self.home += self.lift * -simulator.measure().clearances.min()
        simulator.set(self.home)
        standing = simulator.measure()
        self.height = float(standing.positions[0, 0, 2])
        self.home_coordinates = column(standing.coordinates[0])
        self.root_axes = None if np.allclose(standing.rotations[0, 0], np.eye(3)) else standing.rotations[0, 0]
        self._find_feet(standing, feet, welds=feet_at != "origins")
        self.foot_offsets = self._find_offsets(standing, feet_at)
        """The point that stands for each foot, in its body's frame. A sole's is its middle."""
        self.rotations = standing.rotations[0]
        self.places = standing.positions[0] - standing.positions[0, 0]
        self._foot_places = self.foot_positions(standing).T[0] - standing.centre_of_mass[0]
        self.floor = self._find_floor(standing) if rig.terrain else 0.0
        """The height at which the soles stand at home."""
        self.home += self.lift * self.floor

    def _find_floor(self, standing: Measurements) -> float:
        """Looking down from where the file puts the root, so that a roof does not count."""
        simulator = Simulator(self.rig, 1, threads=1, precision="float64")
        simulator.set(self.rig.home)
        points = standing.positions.copy()
        points[..., 2] = simulator.body_positions[0, 0, 2]
        return float((simulator.ground_heights(points) - standing.clearances).max())

    def _index_joints(self) -> None:
        rig = self.rig
        root = rig.bodies[0].joints
        inner = rig.joints[len(root) :]
        if not inner or not rig.nu:
            raise ValueError(f"The rig {rig.name!r} has no actuated joint, so there is nothing to learn.")
        self.root_dofs = sum(joint.nv for joint in root)
        balls = [rig.qpos_slices[joint.name].start for joint in inner if joint.kind == "ball"]
        self.balls = np.arange(4)[:, None] + np.array(balls, int)  # (4, balls) in qpos
        self.hinges = np.array([rig.qvel_slices[joint.name].start for joint in inner if joint.nv == 1], int)  # in qvel
        self.hinge_positions = np.array([rig.qpos_slices[joint.name].start for joint in inner if joint.nv == 1], int)
        self.limits = np.tile([[-np.inf], [np.inf]], rig.nq)
        for joint in rig.joints:
            if joint.nq == 1:
                self.limits[:, rig.qpos_slices[joint.name].start] = joint.range

    def _find_lift(self, simulator: Simulator) -> np.ndarray:
        """The change of `qpos` that raises the whole rig by a metre."""
        before = simulator.body_positions[0, 0]
        for joint in self.rig.bodies[0].joints:
            if joint.kind in ("free", "slide"):
                lift = np.eye(self.rig.nq)[self.rig.qpos_slices[joint.name].start + 2 * (joint.kind == "free")]
                simulator.set(self.home + lift)
                rise = simulator.body_positions[0, 0] - before
                simulator.set(self.home)
                if abs(rise[2]) > 1 - 1e-6:
                    return lift / rise[2]
        raise ValueError(
            f"The root of the rig {self.rig.name!r} cannot move up or down, so it can neither stand nor fall. "
            "Give it a free joint, or a slide along z."
        )

    def _find_feet(self, standing: Measurements, named: Any, welds: bool) -> None:
        rig, clearances = self.rig, standing.clearances[0]
        soles = find_soles(rig, standing.positions[0], clearances, named, welds)
        self.feet = np.array([sole[-1] for sole in soles])
        self.soles = np.array([np.resize(sole, max(map(len, soles))) for sole in soles]).T  # (bodies of one, feet)
        lower = {*low_bodies(rig, clearances, self.height), *self.feet}
        self.upper_bodies = np.array([i for i in range(len(rig.bodies)) if lower.isdisjoint(path_to(rig, i))], int)
        """Those that may not touch the ground: all but the lower legs, and what hangs from them."""

    def _find_offsets(self, standing: Measurements, feet_at: FeetAt) -> np.ndarray:
        offsets = np.zeros((len(self.feet), 3))
        if feet_at == "origins":
            return offsets
        treading = treading_spheres(self.rig)
        for offset, foot in zip(offsets, self.feet, strict=True):
            if len(spheres := treading[foot]):
                axes = standing.rotations[0, foot]
                level = np.column_stack([spheres[:, :3] @ axes.T, spheres[:, 3]])
                offset[:] = middle_of(tread_of(level, self.height)) @ axes
        near = np.linalg.norm(offsets, axis=1).max() < LOW * self.height
        return np.zeros_like(offsets) if feet_at == "ankles" and near else offsets

    def foot_positions(self, measured: Measurements) -> np.ndarray:
        """(3, feet, N): where the `foot_offsets` are in the world."""
        origins = measured.positions.T[:, self.feet]
        return origins + self._foot_arms(measured) if self.foot_offsets.any() else origins

    def foot_velocities(self, measured: Measurements) -> np.ndarray:
        """(3, feet, N): of the same points."""
        if not self.foot_offsets.any():
            return measured.velocities.T[:, self.feet]
        (x, y, z), (about_x, about_y, about_z) = self._foot_arms(measured), measured.angular_velocities.T[:, self.feet]
        turning = np.stack([about_y * z - about_z * y, about_z * x - about_x * z, about_x * y - about_y * x])
        return measured.velocities.T[:, self.feet] + turning

    def _foot_arms(self, measured: Measurements) -> np.ndarray:
        axes = measured.rotations.T[:, :, self.feet]
        x, y, z = (axis * column(along) for axis, along in zip(axes, self.foot_offsets.T, strict=True))
        return x + y + z

    @cached_property
    def symmetry(self) -> Symmetry | None:
        return symmetry_of(self.rig, self.home)

    @cached_property
    def foot_places(self) -> np.ndarray:
        """At home, from the centre of mass, which on a symmetric rig counts as in the middle."""
        paired = self.symmetry and self.symmetry.among(self.feet) is not None
        return self._foot_places - [0, self._foot_places[:, 1].mean() if paired else 0, 0]

    @cached_property
    def leg_joints(self) -> set[str]:
        """The names of those that move one foot alone."""
        feet_moved = np.bincount([body for foot in self.feet for body in path_to(self.rig, foot)])
        return {joint.name for body in np.flatnonzero(feet_moved == 1) for joint in self.rig.bodies[body].joints}

    @cached_property
    def straight_knees(self) -> np.ndarray:
        """Rows: a foot's index, the coordinate of the hinge next above it, and the sign of the one way that it bends.

        A straight leg shortens only with the square of its bend, so no reward on the foot's height leads to bending it.
        """
        rig, found = self.rig, []
        for foot, sole in enumerate(self.soles[0]):
            for joint in rig.bodies[max(rig.bodies[sole].parent, 0)].joints:
                if joint.kind == "hinge" and joint not in rig.bodies[0].joints:
                    back, forth = abs(np.subtract(joint.range, self.home[rig.qpos_slices[joint.name].start]))
                    if min(back, forth) < STRAIGHT and max(back, forth) > BENDING:
                        found.append((foot, rig.qvel_slices[joint.name].start, 1 if forth > back else -1))
        return np.array(found, int).reshape(-1, 3).T
