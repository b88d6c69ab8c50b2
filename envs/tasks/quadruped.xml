<!-- Velocity's default robot: a quadruped of 13 kg with torque motors. It is no maker's. -->
<mujoco model="quadruped">
  <compiler angle="radian"/>
  <default>
    <joint axis="0 1 0" armature="0.01" damping="0.1"/>
    <geom contype="0" conaffinity="1" rgba="0.85 0.55 0.2 1"/>
    <default class="abduction"><joint axis="1 0 0" range="-0.8 0.8"/></default>
    <default class="hip">
      <joint range="-1 3"/>
      <geom type="sphere" size="0.045" mass="0.6" rgba="0.25 0.27 0.3 1"/>
    </default>
    <default class="knee"><joint range="-2.7 -0.6"/></default>
    <default class="thigh"><geom type="capsule" size="0.022" fromto="0 0 0 0 0 -0.22" mass="0.8"/></default>
    <default class="calf">
      <geom type="capsule" size="0.012" fromto="0 0 0 0 0 -0.2" mass="0.15" rgba="0.25 0.27 0.3 1"/>
    </default>
    <default class="foot"><geom type="sphere" size="0.024" pos="0 0 -0.22" mass="0.05" rgba="0.1 0.1 0.1 1"/></default>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" contype="1" rgba="0.85 0.85 0.85 1"/>
    <body name="trunk" pos="0 0 0.335">
      <freejoint name="root"/>
      <geom type="box" size="0.22 0.07 0.05" mass="6.6"/>
      <body name="front_left_hip" pos="0.2 0.06 0">
        <joint name="front_left_abduction" class="abduction"/>
        <geom class="hip" pos="0 0.03 0"/>
        <body name="front_left_thigh" pos="0 0.08 0">
          <joint name="front_left_hip" class="hip"/>
          <geom class="thigh"/>
          <body name="front_left_calf" pos="0 0 -0.22">
            <joint name="front_left_knee" class="knee"/>
            <geom class="calf"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
      <body name="front_right_hip" pos="0.2 -0.06 0">
        <joint name="front_right_abduction" class="abduction"/>
        <geom class="hip" pos="0 -0.03 0"/>
        <body name="front_right_thigh" pos="0 -0.08 0">
          <joint name="front_right_hip" class="hip"/>
          <geom class="thigh"/>
          <body name="front_right_calf" pos="0 0 -0.22">
            <joint name="front_right_knee" class="knee"/>
            <geom class="calf"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
      <body name="rear_left_hip" pos="-0.2 0.06 0">
        <joint name="rear_left_abduction" class="abduction"/>
        <geom class="hip" pos="0 0.03 0"/>
        <body name="rear_left_thigh" pos="0 0.08 0">
          <joint name="rear_left_hip" class="hip"/>
          <geom class="thigh"/>
          <body name="rear_left_calf" pos="0 0 -0.22">
            <joint name="rear_left_knee" class="knee"/>
            <geom class="calf"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
      <body name="rear_right_hip" pos="-0.2 -0.06 0">
        <joint name="rear_right_abduction" class="abduction"/>
        <geom class="hip" pos="0 -0.03 0"/>
        <body name="rear_right_thigh" pos="0 -0.08 0">
          <joint name="rear_right_hip" class="hip"/>
          <geom class="thigh"/>
          <body name="rear_right_calf" pos="0 0 -0.22">
            <joint name="rear_right_knee" class="knee"/>
            <geom class="calf"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="front_left_abduction" joint="front_left_abduction" ctrlrange="-25 25"/>
    <motor name="front_left_hip" joint="front_left_hip" ctrlrange="-25 25"/>
    <motor name="front_left_knee" joint="front_left_knee" ctrlrange="-35 35"/>
    <motor name="front_right_abduction" joint="front_right_abduction" ctrlrange="-25 25"/>
    <motor name="front_right_hip" joint="front_right_hip" ctrlrange="-25 25"/>
    <motor name="front_right_knee" joint="front_right_knee" ctrlrange="-35 35"/>
    <motor name="rear_left_abduction" joint="rear_left_abduction" ctrlrange="-25 25"/>
    <motor name="rear_left_hip" joint="rear_left_hip" ctrlrange="-25 25"/>
    <motor name="rear_left_knee" joint="rear_left_knee" ctrlrange="-35 35"/>
    <motor name="rear_right_abduction" joint="rear_right_abduction" ctrlrange="-25 25"/>
    <motor name="rear_right_hip" joint="rear_right_hip" ctrlrange="-25 25"/>
    <motor name="rear_right_knee" joint="rear_right_knee" ctrlrange="-35 35"/>
  </actuator>
  <keyframe>
    <key name="standing" qpos="0 0 0.33 1 0 0 0  0 0.8 -1.6  0 0.8 -1.6  0 0.8 -1.6  0 0.8 -1.6"/>
  </keyframe>
</mujoco>
