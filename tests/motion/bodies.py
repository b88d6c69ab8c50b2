"""A walk made of sines, and rigs of many kinds that perform it. Y is up, +X is left and +Z is forward, in metres."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from surefoot.motion import JOINT_NAMES, PARENTS

FPS = 30
_LEFT = {
    "pelvis": (0, 0.95, 0), "hip": (0.09, 0.88, 0), "knee": (0.09, 0.48, 0.01), "ankle": (0.09, 0.07, -0.02),
    "foot": (0.1, 0.015, 0.11), "spine1": (0, 1.06, -0.01), "spine2": (0, 1.18, -0.01), "spine3": (0, 1.27, 0),
    "neck": (0, 1.47, -0.02), "head": (0, 1.57, 0.01), "collar": (0.05, 1.4, -0.01), "shoulder": (0.18, 1.42, -0.02),
    "elbow": (0.46, 1.42, -0.03), "wrist": (0.71, 1.42, -0.02),
}  # fmt: skip
REST = np.array([np.multiply(_LEFT[name.split("_")[-1]], (-1 if "right" in name else 1, 1, 1)) for name in JOINT_NAMES])
LIMBS = [
    index for index, name in enumerate(JOINT_NAMES) if name.endswith(("hip", "knee", "ankle", "der", "bow", "ist"))
]


def z_up(points):
    return points[..., [0, 2, 1]] * (1, -1, 1)


def walk_parameters(frames=24):
    """Rotation vectors (frames, 22, 3) and the pelvis's path."""
    time = np.arange(frames) / FPS
    angles = {
        "pelvis": (0 * time, 0.3 + 0.1 * np.sin(6 * time), 0 * time),
        "head": (0.1 * np.sin(3 * time), time / 9, 0 * time),
    }
    angles |= {
        name: (0.04 + 0 * time, -0.04 * np.sin(6 * time), 0 * time) for name in ("spine1", "spine2", "spine3", "neck")
    }
    for side, sign in (("left", 1), ("right", -1)):
        swing, lift = sign * np.sin(6 * time), np.maximum(sign * np.cos(6 * time), 0) ** 2
        angles[f"{side}_hip"] = (-0.35 * swing - 0.3 * lift, 0 * time, 0 * time)
        angles[f"{side}_knee"] = (0.1 + 0.8 * lift, 0 * time, 0 * time)
        angles[f"{side}_ankle"] = (0.2 * swing - 0.1, 0 * time, 0 * time)
        angles[f"{side}_collar"] = (0 * time, 0.05 * swing, 0.05 * swing)
        angles[f"{side}_shoulder"] = (0.3 * swing, 0 * time, -1.3 * sign + 0 * time)
        angles[f"{side}_elbow"] = (0 * time, -sign * (0.5 - 0.2 * swing), 0 * time)
        angles[f"{side}_wrist"] = (0 * time, 0 * time, 0.3 * swing)
    vectors = np.array([angles.get(name, np.zeros((3, frames))) for name in JOINT_NAMES]).transpose(2, 0, 1)
    return vectors, np.outer(time, (np.sin(0.3), 0, np.cos(0.3))) * 1.1 + (0, 0.935, 0)


def kinematics(vectors, travel, rest=REST):
    """Positions (frames, 22, 3) and rotation matrices in the world."""
    turns = Rotation.from_rotvec(vectors.reshape(-1, 3)).as_matrix().reshape(-1, 22, 3, 3)
    points = np.repeat(travel[:, None], 22, axis=1)
    for joint, parent in enumerate(PARENTS[1:], start=1):
        points[:, joint] = points[:, parent] + turns[:, parent] @ (rest[joint] - rest[parent])
        turns[:, joint] = turns[:, parent] @ turns[:, joint]
    return points, turns


def walk(frames=24):
    return kinematics(*walk_parameters(frames))[0]


@dataclass(frozen=True)
class Rig:
    names: list
    parents: list
    rest: np.ndarray  # (joints, 3) in the world
    points: np.ndarray  # (frames, joints, 3)
    turns: np.ndarray  # (frames, joints, 3, 3)

    def renamed(self, rename):
        return replace(self, names=[rename(index, name) for index, name in enumerate(self.names)])

    def transformed(self, axes, scale=1.0):
        axes = np.asarray(axes, dtype=float)
        rest, points = self.rest @ axes.T * scale, self.points @ axes.T * scale
        return replace(self, rest=rest, points=points, turns=axes @ self.turns @ axes.T)

    def local(self, joint):
        """Offset at rest, translations and rotations, in the parent's frame."""
        parent = self.parents[joint]
        if parent < 0:
            return self.rest[joint], self.points[:, joint], Rotation.from_matrix(self.turns[:, joint])
        undo = Rotation.from_matrix(self.turns[:, parent]).inv()
        shifts = undo.apply(self.points[:, joint] - self.points[:, parent])
        return self.rest[joint] - self.rest[parent], shifts, undo * Rotation.from_matrix(self.turns[:, joint])

    def bvh(self, orders=("ZXY",), frame_time="0.0333333"):
        lines, columns = ["HIERARCHY"], []

        def visit(joint):
            offset, shifts, turns = self.local(joint)
            order, slides = orders[joint % len(orders)], np.abs(shifts - offset).max() > 1e-9 * self.rest.max()
            channels = ["Xposition", "Yposition", "Zposition"] * int(slides) + [f"{axis}rotation" for axis in order]
            lines.extend([f"{'JOINT' if joint else 'ROOT'} {self.names[joint]}", "{"])
            lines.extend(
                ["OFFSET {:.9g} {:.9g} {:.9g}".format(*offset), f"CHANNELS {len(channels)} {' '.join(channels)}"]
            )
            columns.extend([shifts] * int(slides) + [turns.as_euler(order, degrees=True)])
            for child in [child for child, parent in enumerate(self.parents) if parent == joint]:
                visit(child)
            lines.extend(["End Site", "{", "OFFSET 0 0 0", "}"] * (joint not in self.parents) + ["}"])

        visit(0)
        lines += ["MOTION", f"Frames: {len(self.points)}", f"Frame Time: {frame_time}"]
        return "\n".join(lines + [" ".join(f"{value:.8g}" for value in row) for row in np.hstack(columns)]) + "\n"


def rig(chains, sides=("Left", "Right"), parameters=None):
    """A rig that performs the walk. Each line is a parent, then a chain of joints below it, each as `name=place`.

    A place is the joint of the 22 that it moves with (or `world`), perhaps moved: `hip>knee` is half way to the knee,
    and `wrist+9,0,0` is 9 cm to the left. A line with `*` is there for each side. `~` in a name stands for a space.
    """
    points, turns = kinematics(*(parameters or walk_parameters()))
    names, parents, rest, world = [], [], [], []
    for line in chains.strip().splitlines():
        for side, label, sign in list(zip(("left", "right"), sides, (1, -1), strict=True))[: 1 + ("*" in line)]:

            def index(joint, side=side):
                return JOINT_NAMES.index(joint if joint in JOINT_NAMES else f"{side}_{joint}")

            parent, *joints = line.replace("*", label).split()
            for name, place in (joint.split("=") for joint in joints):
                span, _, shift = place.partition("+")
                shift = np.array((shift or "0,0,0").split(","), dtype=float) * (sign, 1, 1) / 100
                if span == "world":
                    at, moving = shift, (np.tile(shift, (len(points), 1)), np.tile(np.eye(3), (len(points), 1, 1)))
                else:
                    ends = [index(joint) for joint in span.split(">")]
                    at, turn = REST[ends].mean(axis=0) + shift, turns[:, ends[0]]
                    moving = (points[:, ends[0]] + turn @ (at - REST[ends[0]]), turn)
                parents.append(names.index(parent) if parent in names else -1)
                names.append(parent := name), rest.append(at), world.append(moving)
    moving = (np.stack(part, axis=1) for part in zip(*world, strict=True))
    return Rig([name.replace("~", " ") for name in names], parents, np.array(rest), *moving)


def _hand(wrist, name):
    fingers = {"Thumb": 4, "Index": 2, "Middle": 0, "Pinky": -3}
    return "\n".join(
        " ".join([wrist, *(f"{name.format(finger, part)}=wrist+{5 + 4 * part},0,{z}" for part in (1, 2, 3))])
        for finger, z in fingers.items()
    )


MIXAMO = f"""
    - m:Hips=pelvis m:Spine=spine1 m:Spine1=spine2 m:Spine2=spine3 m:Neck=neck m:Head=head m:HeadTop_End=head+0,20,0
    m:Spine2 m:*Shoulder=collar m:*Arm=shoulder m:*ForeArm=elbow m:*Hand=wrist
    {_hand("m:*Hand", "m:*Hand{}{}")}
    m:Hips m:*UpLeg=hip m:*Leg=knee m:*Foot=ankle m:*ToeBase=foot m:*Toe_End=foot+0,0,8
""".replace("m:", "mixamorig:")
_UNREAL = f"""
    - root=world pelvis=pelvis spine_01=spine1 spine_02=spine1>spine2 spine_03=spine2 spine_04=spine2>spine3
    spine_04 spine_05=spine3 neck_01=neck neck_02=neck>head head=head
    spine_05 clavicle_*=collar upperarm_*=shoulder lowerarm_*=elbow hand_*=wrist
    upperarm_* upperarm_twist_01_*=shoulder>elbow
    lowerarm_* lowerarm_twist_01_*=elbow>wrist
    {_hand("hand_*", "{}_0{}_*")}
    pelvis thigh_*=hip calf_*=knee foot_*=ankle ball_*=foot
    thigh_* thigh_twist_01_*=hip>knee
    calf_* calf_twist_01_*=knee>ankle
    calf_* calf_knee_*=knee+0,0,5
    root ik_foot_root=world
    ik_foot_root ik_foot_*=ankle
    root ik_hand_root=world ik_hand_gun=right_wrist
    ik_hand_gun ik_hand_*=wrist
"""
_RIGIFY = """
    - rig=world DEF-spine=pelvis DEF-spine.001=spine1 DEF-spine.002=spine2 DEF-spine.003=spine3 DEF-spine.004=neck
    DEF-spine.004 DEF-spine.005=neck>head DEF-spine.006=head
    {chest} DEF-shoulder.*=collar
    {collar} DEF-upper_arm.*=shoulder DEF-upper_arm.*.001=shoulder>elbow DEF-forearm.*=elbow
    DEF-forearm.* DEF-forearm.*.001=elbow>wrist DEF-hand.*=wrist
    {chest} DEF-breast.*=spine3+9,0,8
    {hips} DEF-pelvis.*=pelvis
    {hips} DEF-thigh.*=hip DEF-thigh.*.001=hip>knee DEF-shin.*=knee DEF-shin.*.001=knee>ankle DEF-foot.*=ankle
    DEF-foot.* DEF-toe.*=foot
    DEF-foot.* heel.02.*=ankle+0,-7,-5
    rig MCH-shin_ik.*=knee+0,0,40
"""
_VRM = f"""
    - Root=world J_Bip_C_Hips=pelvis J_Bip_C_Spine=spine1 J_Bip_C_Chest=spine2 J_Bip_C_UpperChest=spine3
    J_Bip_C_UpperChest J_Bip_C_Neck=neck J_Bip_C_Head=head
    J_Bip_C_Head J_Adj_*_FaceEye=head+3,6,7
    J_Bip_C_Head Hair*1=head+9,12,-8 Hair*2=head+12,-15,-12 Hair*3=head+12,-42,-14 Hair*4=head+12,-50,-14
    J_Bip_C_UpperChest J_Bip_*_Shoulder=collar J_Bip_*_UpperArm=shoulder J_Bip_*_LowerArm=elbow J_Bip_*_Hand=wrist
    {_hand("J_Bip_*_Hand", "J_Bip_*_{}{}")}
    J_Bip_C_Hips J_Bip_*_UpperLeg=hip J_Bip_*_LowerLeg=knee J_Bip_*_Foot=ankle J_Bip_*_ToeBase=foot
    J_Bip_C_Hips Skirt*1=pelvis+12,0,8 Skirt*2=pelvis+16,-25,12 Skirt*3=pelvis+20,-50,16
"""
_BIPED = """
    - Bip01=pelvis Bip01~Pelvis=pelvis Bip01~Spine=spine1 Bip01~Spine1=spine2 Bip01~Spine2=spine3 Bip01~Neck=neck
    Bip01~Neck Bip01~Head=head Bip01~HeadNub=head+0,20,0
    Bip01~Neck Bip01~*~Clavicle=collar Bip01~*~UpperArm=shoulder Bip01~*~Forearm=elbow Bip01~*~Hand=wrist
    Bip01~Spine Bip01~*~Thigh=hip Bip01~*~Calf=knee Bip01~*~Foot=ankle Bip01~*~Toe0=foot Bip01~*~Toe0Nub=foot+0,0,7
    Bip01 Bip01~Footsteps=world
"""
_XSENS = """
    - Hips=pelvis Chest=spine1 Chest2=spine2 Chest3=spine2>spine3 Chest4=spine3 Neck=neck Head=head
    Chest4 *Collar=collar *Shoulder=shoulder *Elbow=elbow *Wrist=wrist *Tip=wrist+18,0,0
    Hips *Hip=hip *Knee=knee *Ankle=ankle *Toe=foot
"""
_SOMA = """
    - Root=world Hips=pelvis Spine1=spine1 Spine2=spine2 Chest=spine3 Neck1=neck Neck2=neck>head Head=head
    Chest *Shoulder=collar *Arm=shoulder *ForeArm=elbow *Hand=wrist
    Hips *Leg=hip *Shin=knee *Foot=ankle *ToeBase=foot
"""
_GENESIS = """
    - hip=pelvis abdomenLower=spine1 abdomenUpper=spine2 chestUpper=spine3 neckLower=neck neckUpper=neck>head head=head
    chestUpper *Collar=collar *ShldrBend=shoulder *ShldrTwist=shoulder>elbow *ForearmBend=elbow
    *ForearmBend *ForearmTwist=elbow>wrist *Hand=wrist
    hip pelvis=pelvis+0,2,0
    pelvis *ThighBend=hip *ThighTwist=hip>knee *Shin=knee *Foot=ankle *Metatarsals=ankle+0,-1,2 *Toe=foot
"""
WHOLE_RIGS = {
    "mixamo": (MIXAMO,),
    "unreal": (_UNREAL, "lr"),
    "rigify": (_RIGIFY.format(chest="DEF-spine.003", collar="DEF-shoulder.*", hips="DEF-spine"), "LR"),
    "vrm": (_VRM, "LR"),
    "biped": (_BIPED, "LR"),
    "xsens": (_XSENS,),
    "soma": (_SOMA,),
    "genesis": (_GENESIS, "lr"),
}
FLAT_RIGIFY = (_RIGIFY.format(chest="rig", collar="rig", hips="rig"), "LR")
COINCIDENT = """
    - Hips=pelvis LowerBack=pelvis Spine=spine1 Spine1=spine2 Neck=spine2 Neck1=neck Head=head
    Spine1 *Shoulder=spine2 *Arm=shoulder *ForeArm=elbow *Hand=wrist
    Hips *HipJoint=pelvis *UpLeg=hip *Leg=knee *Foot=ankle *ToeBase=foot
"""
SPARSE = """
    - Hips=pelvis Chest=spine1 Neck=neck
    Chest *UpArm=shoulder *LowArm=elbow *Hand=wrist
    Hips *UpLeg=hip *LowLeg=knee *Foot=ankle
"""
