"""A game's moves, keyframed on the built-in humanoid: a strike, a block and a forward roll. All face +x."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from ..native import Rig
from ..native.kinematics import ForwardKinematics
from .body.joints import INDEX, SIDES, Array, direction, length
from .builtin import FPS
from .motion import Motion
from .retargeting.rig_joints import joint_positions

# A key gives only the channels that change. Turns are (yaw, pitch, roll) in degrees, and a positive pitch bows forward.
# An arm is (lift in front from hanging, sweep outwards, the elbow's bend); a leg is (hip, knee, ankle), all flexed.
Keys = Mapping[float, Mapping[str, Sequence[float]]]

GUARD = {
    "place": (0, 0, 0.9), "pelvis": (-15, 4, 0), "spine": (5, 4, 0), "neck": (10, -6, 0),
    "left_arm": (35, 5, 95), "right_arm": (20, 5, 105),
}  # fmt: skip
ATTACK: Keys = {
    0.0: GUARD,
    0.4: {"place": (-0.04, -0.02, 0.9), "pelvis": (-28, 0, 0), "spine": (-25, -8, 0), "neck": (45, 4, 0),
          "left_arm": (70, 15, 40), "right_arm": (135, 45, 95)},
    0.68: {"place": (0.06, 0.02, 0.86), "pelvis": (0, 10, 0), "spine": (25, 16, 0), "neck": (-22, -18, 0),
           "left_arm": (-10, 10, 90), "right_arm": (70, 10, 10)},
    0.85: {"spine": (32, 20, 0), "right_arm": (35, -15, 20)},
    1.3: GUARD,
}  # fmt: skip
BRACED = {
    "place": (-0.05, -0.01, 0.83), "pelvis": (-10, 12, 0), "spine": (8, 10, 0), "neck": (2, 8, 0),
    "left_arm": (100, -15, 105), "right_arm": (90, -15, 115),
}  # fmt: skip
BLOCK: Keys = {0.0: GUARD, 0.3: BRACED, 0.75: BRACED, 1.2: GUARD}
ROLL: Keys = {
    0.0: {"pelvis": (0, 25, 0), "spine": (0, 10, 0), "neck": (0, -15, 0), "arm": (30, 10, 40), "leg": (55, 55, 25)},
    0.35: {"pelvis": (0, 65, 0), "spine": (0, 35, 0), "neck": (0, 10, 0), "arm": (125, 10, 20), "leg": (115, 100, 38)},
    0.6: {"pelvis": (0, 115, 0), "spine": (0, 60, 0), "neck": (0, 60, 0), "arm": (150, 25, 80), "leg": (110, 50, 5)},
    0.85: {"pelvis": (0, 190, 0), "spine": (0, 70, 0), "arm": (120, 25, 120), "leg": (115, 70, -15)},
    1.1: {"pelvis": (0, 285, 0), "neck": (0, 45, 0), "arm": (85, 15, 50), "leg": (120, 135, 10)},
    1.35: {"pelvis": (0, 365, 0), "spine": (0, 55, 0), "neck": (0, 10, 0), "arm": (120, 10, 10), "leg": (120, 148, 33)},
    1.75: {"pelvis": (0, 390, 0), "spine": (0, 15, 0), "neck": (0, -25, 0), "arm": (75, 10, 40), "leg": (110, 115, 35)},
}
STANCE = {"left": ((0.17, 0.15, 0.07), 5), "right": ((-0.23, -0.16, 0.07), -35)}  # an ankle, and its foot's yaw


def builtin_attack() -> Motion:
    """A downward strike with the right arm, from a guard and back to it."""
    return Motion(_on_planted_feet(ATTACK), FPS, name="attack1", prompt="a person strikes downwards", floor=0.0)


def builtin_block() -> Motion:
    """A crouch behind both forearms."""
    return Motion(_on_planted_feet(BLOCK), FPS, name="block", prompt="a person blocks a blow", floor=0.0)


def builtin_roll() -> Motion:
    """From bent knees to a squat. The body rests on its lowest part, and that does not slide."""
    rig, qpos = _poses(_channels(ROLL))
    kinematics = ForwardKinematics(rig, len(qpos))
    now = kinematics.pose(qpos)
    weights = np.exp((now.clearances.min(axis=1, keepdims=True) - now.clearances) / 0.02)
    weights /= weights.sum(axis=1, keepdims=True)
    under = now.rotations[:-1, :, 2] * (now.clearances - now.positions[..., 2])[:-1, :, None]  # in each body's frame
    slides = np.diff(now.positions, axis=0) + np.einsum("fbij,fbj->fbi", np.diff(now.rotations, axis=0), under)
    qpos[1:, 0] = -np.cumsum((weights[:-1] * slides[..., 0]).sum(axis=1))
    qpos[:, 2] -= (weights * now.clearances).sum(axis=1)
    now = kinematics.pose(qpos)
    positions = joint_positions(rig, now.positions, now.rotations)
    return Motion(positions, FPS, name="roll", prompt="a person rolls forward", floor=0.0)


def _channels(keys: Keys) -> dict[str, Array]:
    times, held, rows = np.linspace(0, max(keys), round(max(keys) * FPS) + 1), {}, []
    for key in keys.values():
        rows.append(held := {**held, **key})
    # Repeating the first and last keys makes each channel start and end at rest.
    knots, rows = [-1, *keys, max(keys) + 1], [rows[0], *rows, rows[-1]]
    return {name: PchipInterpolator(knots, [row[name] for row in rows])(times) for name in held}


def _poses(channels: dict[str, Array]) -> tuple[Rig, Array]:
    rig = Rig.load("humanoid")
    qpos = np.tile(rig.qpos0, (len(channels["pelvis"]), 1))

    def turn(joint: str, axes: str, *degrees: Array | float) -> None:
        angles, end = np.stack(np.broadcast_arrays(*degrees), axis=-1), rig.qpos_slices[joint].stop
        qpos[:, end - 4 : end] = Rotation.from_euler(axes, angles, degrees=True).as_quat(scalar_first=True)

    qpos[:, :3] = channels.get("place", qpos[:, :3])
    turn("root", "ZYX", *channels["pelvis"].T)
    turn("neck", "ZYX", *channels["neck"].T)
    for joint, share in (("spine1", 0.45), ("spine2", 0.35), ("spine3", 0.2)):
        turn(joint, "ZYX", *channels["spine"].T * share)
    for side, sign in zip(SIDES, (1, -1), strict=True):
        lift, sweep, bend = channels["arm" if "arm" in channels else f"{side}_arm"].T
        turn(f"{side}_shoulder", "ZYX", sign * sweep, -lift, -80 * sign)
        qpos[:, rig.qpos_slices[f"{side}_elbow"].start] = np.radians(bend)
        if "leg" in channels:
            hip, knee, ankle = channels["leg"].T
            turn(f"{side}_hip", "YX", -hip, 5 * sign)
            turn(f"{side}_ankle", "YX", -ankle, -4 * sign)
            qpos[:, rig.qpos_slices[f"{side}_knee"].start] = np.radians(knee)
    return rig, qpos


def _on_planted_feet(keys: Keys) -> Array:
    rig, qpos = _poses(_channels(keys))
    now = ForwardKinematics(rig, len(qpos)).pose(qpos)
    positions = joint_positions(rig, now.positions, now.rotations)
    offsets = {body.name: np.array(body.pos) for body in rig.bodies}
    for side, (place, yaw) in STANCE.items():
        hip, knee, ankle, toes = (INDEX[f"{side}_{joint}"] for joint in ("hip", "knee", "ankle", "foot"))
        heading = Rotation.from_euler("z", yaw, degrees=True)
        positions[:, ankle] = place
        positions[:, toes] = positions[:, ankle] + heading.apply(offsets[f"{side}_foot"])
        half = (positions[:, ankle] - positions[:, hip]) / 2  # thigh and shank are equally long
        forward = np.sqrt(np.maximum(length(offsets[f"{side}_knee"]) ** 2 - length(half) ** 2, 0))
        bend = direction(np.cross(half, heading.apply((0, 1, 0))).astype(float))
        positions[:, knee] = positions[:, hip] + half + forward[:, None] * bend
    return positions
