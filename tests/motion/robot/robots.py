"""A small humanoid robot with the habits of real ones: one hinge a body, offset hips, and names that say nothing."""

from functools import cache

from surefoot.motion.builtin import builtin_walk
from surefoot.motion.robot import load_robot, retarget_to_robot
from surefoot.native import Rig

X, Y, Z = "1 0 0", "0 1 0", "0 0 1"
# For each link: its joint, place ({} is the side's sign), axis, range, torque limit, mass and shape.
LEG = (
    ("hip_pitch", "0 {}0.07 -0.08", Y, "-2.5 2.5", 90, 1.0, ""),
    ("hip_roll", "0 {}0.04 -0.02", X, "-0.6 0.6", 90, 1.0, ""),
    ("hip_yaw", "0 0 -0.12", Z, "-1.5 1.5", 60, 1.7, 'type="capsule" fromto="0 0 0 0 0 -0.13" size="0.045"'),
    ("knee", "0 0 -0.18", Y, "-0.05 2.6", 140, 1.9, 'type="capsule" fromto="0 0 -0.03 0 0 -0.22" size="0.035"'),
    ("ankle_pitch", "0 0 -0.3", Y, "-0.9 0.6", 50, 0.1, ""),
    ("ankle_roll", "0 0 -0.015", X, "-0.3 0.3", 50, 0.6, 'type="box" pos="0.035 0 -0.027" size="0.09 0.03 0.008"'),
)
ARM = (
    ("shoulder_pitch", "0 {}0.11 0.25", Y, "-3 2.6", 25, 0.7, ""),
    ("shoulder_roll", "0 {}0.07 0", X, "-2.2 2.2", 25, 0.6, ""),
    ("shoulder_yaw", "0 0 -0.1", Z, "-2.6 2.6", 25, 0.7, 'type="capsule" fromto="0 0 0.03 0 0 -0.05" size="0.03"'),
    ("elbow", "0 0 -0.09", Y, "-1 2.1", 25, 0.6, ""),  # at 0 the forearm points forward
    ("wrist", "0.17 0 0", Y, "-1.6 1.6", 5, 0.4, 'type="capsule" fromto="0.02 0 0 0.1 0 0" size="0.025"'),
)
PARTS = [f"{side}_{link[0]}" for side in ("left", "right") for link in LEG] + ["waist"]
PARTS += [f"{side}_{link[0]}" for side in ("left", "right") for link in ARM]
JOINT = {part: f"j{index}" for index, part in enumerate(PARTS)}
COLUMN = {part: 7 + index for index, part in enumerate(PARTS)}  # in qpos


def _chain(links, side, torques):
    text = ""
    for part, place, axis, span, torque, mass, shape in links:
        name, most = JOINT[f"{side}_{part}"], torques.get(f"{side}_{part}", torque)
        text += f"""<body name="b{name}" pos="{place.format("-" * (side == "right"))}">
          <joint name="{name}" axis="{axis}" range="{span}" actuatorfrcrange="-{most} {most}"/>
          <geom mass="{mass}" {shape or 'size="0.03" contype="0" conaffinity="0"'}/>"""
    return text + "</body>" * len(links)


def humanoid_text(world='<geom type="plane" size="0 0 1"/>', yaw=0.0, **torques):
    legs, arms = ("".join(_chain(links, side, torques) for side in ("left", "right")) for links in (LEG, ARM))
    return f"""
    <mujoco model="robot">
      <compiler angle="radian"/><option timestep="0.004"/>
      <default><joint armature="0.01" frictionloss="0.1"/><geom solref="0.01 1"/></default>
      <worldbody>{world}
        <body name="root" pos="0 0 0.75" euler="0 0 {yaw}">
          <freejoint/><geom size="0.06" mass="4"/>{legs}
          <body name="top" pos="0 0 0.05">
            <joint name="{JOINT["waist"]}" range="-2 2" actuatorfrcrange="-80 80"/>
            <geom type="capsule" fromto="0 0 0.1 0 0 0.3" size="0.08" mass="8"/>{arms}
          </body>
        </body>
      </worldbody>
    </mujoco>"""


@cache
def humanoid(**changes):
    return load_robot(Rig.from_mjcf(humanoid_text(**changes)))


@cache
def robot_walk():
    """1.1 s along +x, by inverse kinematics."""
    return retarget_to_robot(builtin_walk().resample(30), humanoid())
