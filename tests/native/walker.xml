<!-- What real robots use: more shapes, pairs, equalities, terrain, sensors and keyframes. -->
<mujoco model="walker">
  <compiler angle="radian"/>
  <option integrator="implicitfast" cone="elliptic" impratio="10" magnetic="0.1 0.2 -0.4" density="1.2">
    <flag eulerdamp="disable"/>
  </option>
  <asset>
    <material name="paint" rgba="0.9 0.2 0.1 1"/>
    <mesh name="wedge" vertex="0 0 0  0.1 0 0  0 0.06 0  0.1 0.06 0  0.02 0.01 0.05  0.03 0.05 0.04"/>
    <hfield name="hills" nrow="3" ncol="4" size="1 0.5 0.1 0.2" elevation="0 1 2 3  1 4 2 0  0 0 1 2"/>
  </asset>
  <default>
    <joint damping="0.1" stiffness="0.5" armature="0.01" frictionloss="0.2" solreffriction="0.03 0.9"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    <geom name="hills" type="hfield" hfield="hills" pos="3 0 0"/>
    <site name="origin" pos="0 0 0.1"/>
    <body name="stairs" pos="0.3 0 0" euler="0 0 0.3">
      <geom name="step" type="box" size="0.2 0.4 0.05" pos="0 0 0.05" friction="0.7 0.02 0.003"/>
      <body name="post" pos="0 0.3 0.1" euler="0.1 0 0">
        <geom name="post" type="cylinder" size="0.05 0.2" gap="0.01"/>
        <site name="hook" pos="0 0 0.2"/>
      </body>
    </body>
    <body name="rock" mocap="true" pos="-2 0 0"><geom name="rock" type="mesh" mesh="wedge"/></body>
    <body name="trunk" pos="0 0 0.5" gravcomp="0.3">
      <freejoint name="root"/>
      <camera name="eye" pos="0.2 0 0.05" euler="0 1 0"/>
      <site name="imu" pos="0.01 0.02 0.03" euler="0.1 0.2 0.3"/>
      <geom name="belly" type="ellipsoid" size="0.2 0.1 0.06" material="paint" condim="4"/>
      <geom name="badge" type="mesh" mesh="wedge" pos="0 0 0.06" euler="0 0 1" contype="0" conaffinity="0"/>
      <body name="thigh" pos="0.15 0 -0.05">
        <joint name="hip" axis="0 1 0" range="-0.1 0.1" actuatorfrcrange="-4 3"/>
        <geom name="thigh" type="cylinder" size="0.03" fromto="0 0 0 0 0 -0.2"/>
        <body name="shin" pos="0 0 -0.2">
          <joint name="knee" axis="0 1 0" ref="0.1"/>
          <geom name="shin" type="capsule" size="0.02" fromto="0 0 0 0 0 -0.2"/>
          <site name="heel" pos="-0.02 0 -0.1"/>
          <body name="foot" pos="0 0 -0.22">
            <geom name="foot" size="0.03" density="0" condim="6" priority="1" friction="0.8 0.02 0.01" margin="0.001"/>
            <site name="sole" type="box" size="0.05 0.05 0.05"/>
          </body>
        </body>
      </body>
      <body name="rod" pos="-0.15 0 -0.05">
        <joint name="rod" type="ball"/>
        <geom name="rod" type="capsule" size="0.01" fromto="0 0 0 0.2 0 -0.2" contype="0" conaffinity="0" group="3"/>
        <site name="tip" pos="0.27 0 -0.29"/>
      </body>
    </body>
  </worldbody>
  <contact>
    <pair name="scrape" geom1="rod" geom2="floor" condim="4" friction="0.5 0.6 0.01 0.002 0.003" solref="0.01 0.8"/>
    <pair geom1="step" geom2="rod" margin="0.01"/>
    <exclude body1="shin" body2="trunk"/>
  </contact>
  <equality>
    <connect name="loop" site1="tip" site2="heel" solref="0.05 1"/>
    <joint name="gears" joint1="knee" joint2="hip" polycoef="0.1 -2 0.3 0 0"/>
    <weld name="hanger" body1="trunk" active="false"/>
  </equality>
  <tendon><fixed name="stretch"><joint joint="knee" coef="1"/></fixed></tendon>
  <actuator>
    <position name="hip" joint="hip" kp="30" dampratio="1" gear="2" damping="0.05" armature="0.002"/>
    <motor name="knee" joint="knee" gear="3" ctrlrange="-1 1" group="2"/>
    <general name="rod" joint="rod" gear="0 1 0" dyntype="filterexact" dynprm="0.05"/>
  </actuator>
  <sensor>
    <accelerometer name="acceleration" site="imu" cutoff="5000"/>
    <gyro name="gyro" site="imu" noise="0.1"/>
    <magnetometer site="imu"/>
    <touch name="touch" site="sole"/>
    <force site="sole"/>
    <jointactuatorfrc name="torque" joint="hip"/>
    <ballquat joint="rod"/>
    <actuatorpos actuator="hip"/>
    <framepos name="eye" objtype="camera" objname="eye" reftype="site" refname="hook"/>
    <framequat name="badge" objtype="geom" objname="badge" reftype="xbody" refname="post"/>
    <framelinvel objtype="body" objname="foot" reftype="body" refname="stairs"/>
    <framexaxis objtype="geom" objname="rock"/>
    <subtreeangmom body="trunk"/>
    <contact name="footfall" subtree1="thigh" geom2="floor" data="found force" reduce="netforce"/>
    <contact name="stumble" body1="stairs" body2="foot" data="found dist" reduce="mindist" num="2"/>
    <distance name="clearance" geom1="foot" geom2="step" cutoff="2"/>
    <insidesite site="sole" objtype="geom" objname="foot"/>
    <tendonpos name="stretch" tendon="stretch"/>
    <jointpos name="late" joint="hip" delay="0.01" nsample="8"/>
  </sensor>
  <keyframe>
    <key name="push" ctrl="0.1 0.2 0.3" act="0.4"/>
    <key name="crouch" qpos="0 0 0.45 1 0 0 0 0.05 0.1 1 0 0 0" qvel="1 0 0 0 0 0 0 0 0 0 0"/>
  </keyframe>
</mujoco>
