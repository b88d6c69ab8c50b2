<mujoco model="stool">
  <compiler angle="radian" inertiafromgeom="false" />
  <option timestep="0.005" gravity="0 0 -9.81" />
  <worldbody>
    <body name="seat" pos="0 0 0.38">
      <inertial pos="0 0 0" mass="3.6" diaginertia="0.02808 0.04908000000000001 0.07500000000000001" />
      <joint name="joint_1" type="free" />
      <geom name="geom_1" type="box" size="0.2 0.15 0.03" />
      <body name="front" pos="0.18 0 0">
        <inertial pos="0.05 0 -0.175" quat="0.9903342737785114 0 -0.13870121188940066 0" mass="1.142298624076286" diaginertia="0.015845872711005994 0.015845872711005994 0.0005038556206366977" />
        <joint name="front" range="0 0.8726646259971648" damping="0.3" armature="0.01" type="ball" />
        <geom name="geom_2" pos="0.05 0 -0.175" quat="0.9903342737785114 0 -0.13870121188940066 0" type="capsule" size="0.03 0.18200274723201296" />
      </body>
      <body name="left" pos="-0.15 0.13 0">
        <inertial pos="-0.025 0.05 -0.175" quat="0.9880737180027815 0.13772531442595387 0.06886265721297694 0" mass="1.1519626979603421" diaginertia="0.0162462195618931 0.0162462195618931 0.000508204453884523" />
        <joint name="left" range="0 0.8726646259971648" damping="0.3" armature="0.01" type="ball" />
        <geom name="geom_3" pos="-0.025 0.05 -0.175" quat="0.9880737180027815 0.13772531442595387 0.06886265721297694 0" type="capsule" size="0.03 0.18371173070873834" />
      </body>
      <body name="right" pos="-0.15 -0.13 0">
        <inertial pos="-0.025 -0.05 -0.175" quat="0.9880737180027815 -0.13772531442595387 0.06886265721297694 0" mass="1.1519626979603421" diaginertia="0.0162462195618931 0.0162462195618931 0.000508204453884523" />
        <joint name="right" range="0 0.8726646259971648" damping="0.3" armature="0.01" type="ball" />
        <geom name="geom_4" pos="-0.025 -0.05 -0.175" quat="0.9880737180027815 -0.13772531442595387 0.06886265721297694 0" type="capsule" size="0.03 0.18371173070873834" />
      </body>
    </body>
  </worldbody>
  <contact />
  <actuator>
    <position name="actuator_1" joint="front" gear="1 0 0" ctrlrange="-0.2 0.6" forcerange="-8 8" kp="8" kv="0.64" />
    <position name="actuator_2" joint="front" gear="0 1 0" ctrlrange="-0.2 0.6" forcerange="-8 8" kp="8" kv="0.64" />
    <position name="actuator_3" joint="left" gear="1 0 0" ctrlrange="-0.2 0.6" forcerange="-8 8" kp="8" kv="0.64" />
    <position name="actuator_4" joint="left" gear="0 1 0" ctrlrange="-0.2 0.6" forcerange="-8 8" kp="8" kv="0.64" />
    <position name="actuator_5" joint="right" gear="1 0 0" ctrlrange="-0.2 0.6" forcerange="-8 8" kp="8" kv="0.64" />
    <position name="actuator_6" joint="right" gear="0 1 0" ctrlrange="-0.2 0.6" forcerange="-8 8" kp="8" kv="0.64" />
  </actuator>
  <keyframe />
</mujoco>
