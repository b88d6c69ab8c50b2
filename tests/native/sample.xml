<?xml version="1.0" encoding="utf-8"?>
<!-- A little of everything that is read, and of what is passed over. -->
<mujoco model="sample">
  <compiler angle="degree" eulerseq="zYx"/>
  <option timestep="0.004" gravity="0.1 0 -9" density="1.2" viscosity="0.001" wind="1 0 0" integrator="implicitfast">
    <flag energy="enable"/>
  </option>
  <visual><map zfar="30"/></visual>
  <asset>
    <mesh name="shell" vertex="0 0 0  0.1 0 0  0 0.1 0  0 0 0.1"/>
    <material name="paint" rgba="1 0 0 1"/>
  </asset>
  <default>
    <joint damping="0.2" armature="0.01" solreflimit="0.03"/>
    <geom friction="0.8 0.01" solimp="0.8 0.9" density="800"/>
    <motor ctrlrange="-1 1"/>
    <site size="0.01"/>
    <default class="limb">
      <joint range="-40 70" stiffness="2"/>
      <geom type="capsule" size="0.04 0.1" margin="0.002"/>
      <default class="finger">
        <geom size="0.02" euler="0 30 0" condim="1" contype="2"/>
        <position kp="12" kv="0.3" forcerange="-4 4"/>
      </default>
    </default>
    <default class="visual"><geom type="mesh" contype="0" conaffinity="0" density="0" group="2"/></default>
  </default>
  <worldbody>
    <light pos="0 0 3"/>
    <geom name="mark" type="cylinder" size="0.3 0.01" contype="0" conaffinity="0"/>
    <body name="stage" pos="0 0 -0.1" euler="0 3 0">
      <geom name="floor" type="plane" size="0 0 1" pos="0 0 0.02" conaffinity="3" priority="1"/>
    </body>
    <body name="target" mocap="true" pos="1 0 1"><geom size="0.05" contype="0" conaffinity="0"/></body>
    <frame pos="0 0.2 1" euler="10 20 30">
      <body name="trunk" pos="0.1 0 0">
        <freejoint name="root"/>
        <camera pos="0 -2 0"/>
        <geom name="hull" type="box" size="0.2 0.1 0.05" axisangle="1 2 3 40" material="paint"/>
        <geom size="0.07" pos="0.2 0 0.1" mass="0.7"/>
        <geom class="visual" mesh="shell"/>
        <geom type="cylinder" size="0.03" fromto="0 0 0 0 0.1 0.2" contype="0" conaffinity="0"/>
        <geom type="ellipsoid" size="0.03 0.04 0.05" xyaxes="0 1 0 1 0 1" contype="0" conaffinity="0"/>
        <body name="arm" pos="0.3 0 0" childclass="limb" zaxis="1 1 0">
          <joint name="swing" axis="0 2 0" pos="0 0 0.02" ref="10" springref="25"/>
          <joint name="spin" axis="1 0 0" limited="false" actuatorfrcrange="-3 2"/>
          <geom fromto="0 0 0 0.1 0 -0.3"/>
          <site name="elbow"/>
          <frame pos="0.1 0 -0.3" quat="2 0 1 0" childclass="finger">
            <geom/>
            <frame axisangle="0 0 1 90">
              <body name="finger" pos="0 0.1 0">
                <frame pos="0 0 0.01" zaxis="0 1 1"><joint name="curl" axis="1 0 0"/></frame>
                <geom quat="1 1 0 0"/>
              </body>
            </frame>
          </frame>
        </body>
        <body name="leg" pos="-0.3 0 0" xyaxes="0 1 0 -1 0.2 0">
          <inertial pos="0 0 -0.1" mass="2" fullinertia="0.03 0.04 0.02 0.002 -0.001 0.003"/>
          <joint name="hip" type="ball" range="0 60"/>
          <geom type="box" size="0.03" fromto="0 0 0 0 0.1 -0.3"/>
          <body pos="0 0.1 -0.3" quat="0.9 0.1 0 0.2">
            <inertial pos="0 0 0" mass="0.5" diaginertia="0.001 0.002 0.0025" euler="5 0 40"/>
            <joint name="piston" type="slide" range="-0.1 0.05" ref="0.01" margin="0.001"/>
            <joint/>
            <body name="pad" pos="0 0 -0.05"><geom size="0.04" solref="-2000 -80"/></body>
          </body>
        </body>
      </body>
    </frame>
  </worldbody>
  <contact><exclude body1="pad" body2="trunk"/></contact>
  <tendon><fixed name="stretch"><joint joint="swing" coef="1"/></fixed></tendon>
  <actuator>
    <motor name="spin" joint="spin" gear="5"/>
    <motor joint="hip" gear="1 2 -3"/>
    <position name="curl" joint="curl" class="finger" timeconst="0.03"/>
    <position joint="swing" kp="20" inheritrange="0.9"/>
    <velocity joint="piston" kv="4" ctrllimited="false"/>
    <general joint="hip" gear="0 0 2" gainprm="3" biastype="affine" biasprm="0.1 -2 -0.1" dyntype="filter" dynprm="0.05" actrange="-0.5 0.9"/>
  </actuator>
  <sensor><jointpos joint="swing"/><accelerometer site="elbow"/></sensor>
  <keyframe><key name="rest" qpos="0 0 1 1 0 0 0  0.2 0 0.1  1 0 0 0  0 0"/></keyframe>
</mujoco>
