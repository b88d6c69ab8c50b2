<mujoco model="dog">
  <compiler angle="radian" />
  <default>
    <joint armature="0.01" damping="0.1" />
  </default>
  <worldbody>
    <geom type="plane" size="0 0 1" />
    <body name="trunk" pos="0 0 0.45">
      <freejoint />
      <inertial pos="0.01 0.003 0" mass="6" diaginertia="0.02 0.07 0.08" />
      <geom type="box" size="0.15 0.04 0.05" />
      <body name="camera" pos="0.2 0.03 0.06">
        <geom size="0.02" mass="0.05" />
      </body>
      <body name="a_hip" pos="0.19 0.05 0">
        <joint name="a_roll" axis="1 0 0" range="-0.5 0.9" />
        <geom size="0.04" mass="0.6" />
        <body name="a_thigh" pos="0 0.08 0" euler="0 0 0.0">
          <joint name="a_pitch" axis="0 1 0" range="-1.5 3" />
          <geom type="capsule" fromto="0 0 0 0 0 -0.2" size="0.015" mass="1" />
          <body name="a_calf" pos="0 0 -0.2">
            <joint name="a_knee" axis="0 1 0" range="-2.7 -0.8" />
            <inertial pos="0 0 -0.1" mass="0.15" diaginertia="0.001 0.001 0.0001" />
            <body pos="0.01 0 -0.2">
              <geom size="0.02" />
            </body>
            <body pos="-0.01 0 -0.1">
              <geom type="capsule" fromto="0 0 0 0 0 -0.1" size="0.01" />
            </body>
          </body>
        </body>
      </body>
      <body name="b_hip" pos="0.19 -0.05 0">
        <joint name="b_roll" axis="-1 0 0" range="-0.5 0.9" />
        <geom size="0.04" mass="0.6" />
        <body name="b_thigh" pos="0 -0.08 0" euler="0 0 3.14159265">
          <joint name="b_pitch" axis="0 -1 0" range="-1.5 3" />
          <geom type="capsule" fromto="0 0 0 0 0 -0.2" size="0.015" mass="1" />
          <body name="b_calf" pos="0 0 -0.2">
            <joint name="b_knee" axis="0 -1 0" range="-2.7 -0.8" />
            <inertial pos="0 0 -0.1" mass="0.15" diaginertia="0.001 0.001 0.0001" />
            <body pos="0.01 0 -0.2">
              <geom size="0.02" />
            </body>
            <body pos="-0.01 0 -0.1">
              <geom type="capsule" fromto="0 0 0 0 0 -0.1" size="0.01" />
            </body>
          </body>
        </body>
      </body>
      <body name="c_hip" pos="-0.19 0.05 0">
        <joint name="c_roll" axis="1 0 0" range="-0.5 0.9" />
        <geom size="0.04" mass="0.6" />
        <body name="c_thigh" pos="0 0.08 0" euler="0 0 0.0">
          <joint name="c_pitch" axis="0 1 0" range="-1.5 3" />
          <geom type="capsule" fromto="0 0 0 0 0 -0.2" size="0.015" mass="1" />
          <body name="c_calf" pos="0 0 -0.2">
            <joint name="c_knee" axis="0 1 0" range="-2.7 -0.8" />
            <inertial pos="0 0 -0.1" mass="0.15" diaginertia="0.001 0.001 0.0001" />
            <body pos="0.01 0 -0.2">
              <geom size="0.02" />
            </body>
            <body pos="-0.01 0 -0.1">
              <geom type="capsule" fromto="0 0 0 0 0 -0.1" size="0.01" />
            </body>
          </body>
        </body>
      </body>
      <body name="d_hip" pos="-0.19 -0.05 0">
        <joint name="d_roll" axis="-1 0 0" range="-0.5 0.9" />
        <geom size="0.04" mass="0.6" />
        <body name="d_thigh" pos="0 -0.08 0" euler="0 0 3.14159265">
          <joint name="d_pitch" axis="0 -1 0" range="-1.5 3" />
          <geom type="capsule" fromto="0 0 0 0 0 -0.2" size="0.015" mass="1" />
          <body name="d_calf" pos="0 0 -0.2">
            <joint name="d_knee" axis="0 -1 0" range="-2.7 -0.8" />
            <inertial pos="0 0 -0.1" mass="0.15" diaginertia="0.001 0.001 0.0001" />
            <body pos="0.01 0 -0.2">
              <geom size="0.02" />
            </body>
            <body pos="-0.01 0 -0.1">
              <geom type="capsule" fromto="0 0 0 0 0 -0.1" size="0.01" />
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="b_roll" ctrlrange="-25 25" />
    <motor joint="b_pitch" ctrlrange="-25 25" />
    <motor joint="b_knee" ctrlrange="-25 25" />
    <motor joint="a_roll" ctrlrange="-25 25" />
    <motor joint="a_pitch" ctrlrange="-25 25" />
    <motor joint="a_knee" ctrlrange="-25 25" />
    <motor joint="d_roll" ctrlrange="-25 25" />
    <motor joint="d_pitch" ctrlrange="-25 25" />
    <motor joint="d_knee" ctrlrange="-25 25" />
    <motor joint="c_roll" ctrlrange="-25 25" />
    <motor joint="c_pitch" ctrlrange="-25 25" />
    <motor joint="c_knee" ctrlrange="-25 25" />
  </actuator>
  <keyframe />
</mujoco>
