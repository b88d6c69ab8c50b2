"""Small robots as MJCF text, with the habits of real ones."""

from surefoot.native import Rig

LEG = """
<body name="{name}_hip" pos="{x} {y} 0">
  <joint name="{name}_roll" axis="{outward} 0 0" range="-0.5 0.9"/>
  <geom size="0.04" mass="0.6"/>
  <body name="{name}_thigh" pos="0 {aside} 0" euler="0 0 {turned}">
    <joint name="{name}_pitch" axis="0 {across} 0" range="-1.5 3"/>
    <geom type="capsule" fromto="0 0 0 0 0 -0.2" size="0.015" mass="1"/>
    <body name="{name}_calf" pos="0 0 -0.2">
      <joint name="{name}_knee" axis="0 {across} 0" range="{knee}"/>
      <geom type="capsule" fromto="0 0 0 0 0 -0.17" size="0.01" mass="0.15"/>
      <geom name="{name}_pad" pos="0 0 -0.2" size="0.022" mass="0.05"/>
      <body name="{name}_foot" pos="0 0 -0.2"/>
    </body>
  </body>
</body>
"""
LEGS = {"a": (1, 1), "b": (1, -1), "c": (-1, 1), "d": (-1, -1)}  # ahead, to the left
STANDING = "0 0 0.3 1 0 0 0" + " 0.1 0.8 -1.6" * 4


def dog_text(knee="-2.7 -0.8", key=STANDING, actuator='<motor joint="{}" ctrlrange="-25 25"/>', extra="", joint=""):
    """Its trunk's mass is off the middle, a camera is on one side, and the right legs' axes and frames are reversed."""
    legs = "".join(
        LEG.format(
            name=name,
            x=0.19 * x,
            y=0.05 * y,
            aside=0.08 * y,
            outward=y,
            across=y,
            turned=3.14159265 * (y < 0),
            knee=knee,
        )
        for name, (x, y) in LEGS.items()
    )
    actuators = "".join(actuator.format(f"{leg}_{part}") for leg in "badc" for part in ("roll", "pitch", "knee"))
    return f"""
    <mujoco model="dog">
      <compiler angle="radian"/>
      <default><joint {joint or 'armature="0.01" damping="0.1"'}/></default>
      <worldbody>
        <geom type="plane" size="0 0 1"/>
        <body name="trunk" pos="0 0 0.45">
          <freejoint/>
          <inertial pos="0.01 0.003 0" mass="6" diaginertia="0.02 0.07 0.08"/>
          <geom type="box" size="0.15 0.04 0.05"/>
          <body name="camera" pos="0.2 0.03 0.06"><geom size="0.02" mass="0.05"/></body>
          {extra}{legs}
        </body>
      </worldbody>
      <actuator>{actuators}</actuator>
      <keyframe>{f'<key name="first" qpos="{key}"/>' if key else ""}</keyframe>
    </mujoco>"""


def dog(**changes):
    return Rig.from_mjcf(dog_text(**changes))


SIDE = """
<body name="{name}_thigh" pos="0 {y}0.09 -0.1">
  <joint name="{name}_hip" axis="0 1 0" range="-2 2"/>
  <joint name="{name}_roll" axis="1 0 0" range="-0.5 0.5"/>
  <geom type="capsule" fromto="0 0 0 0 0 -0.3" size="0.04" mass="3"/>
  <body name="{name}_shin" pos="0 0 -0.33">
    <joint name="{name}_knee" axis="0 1 0" range="{knee}"/>
    <geom type="capsule" fromto="0 0 0 0 0 -0.25" size="0.03" mass="2"/>
    <body name="{name}_foot" pos="0 0 -0.33">
      <joint name="{name}_ankle" axis="0 1 0" range="-0.9 0.9"/>
      <joint name="{name}_tilt" axis="1 0 0" range="-0.3 0.3"/>
      <geom type="box" pos="0.03 0 -0.04" size="0.1 0.03 0.01" mass="0.4"/>
    </body>
  </body>
</body>
<body name="{name}_arm" pos="0 {y}0.17 0.3">
  <joint name="{name}_shoulder" axis="{y}1 0 0" range="-2 2"/>
  <geom type="capsule" fromto="0 0 0 0 {y}0.45 0" size="0.03" mass="2"/>
</body>
"""


def biped_text(knee="0 2.5", quat="1 0 0 0"):
    """As a URDF gives one: straight legs, arms held out, and no actuator, armature or damping."""
    return f"""
    <mujoco model="biped">
      <compiler angle="radian"/>
      <worldbody>
        <geom type="plane" size="0 0 1"/>
        <body name="trunk" pos="0 0 0.9" quat="{quat}">
          <freejoint/>
          <geom type="box" pos="0 0 0.15" size="0.07 0.1 0.2" mass="15"/>
          {SIDE.format(name="l", y="", knee=knee)}{SIDE.format(name="r", y="-", knee=knee)}
        </body>
      </worldbody>
    </mujoco>"""
