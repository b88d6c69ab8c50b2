<?xml version="1.0"?>
<robot name="walker" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <material name="paint"><color rgba="0.9 0.2 0.1 1"/></material>
  <link name="base">
    <inertial><mass value="4"/><inertia ixx="0.02" iyy="0.05" izz="0.06" ixy="0.001" ixz="0" iyz="0"/></inertial>
    <visual name="shell">
      <geometry><mesh filename="package://walker_description/meshes/shell.dae"/></geometry>
      <material name="paint"/>
    </visual>
    <collision name="shell"><geometry><box size="0.4 0.2 0.1"/></geometry></collision>
  </link>
  <joint name="hip" type="revolute">
    <parent link="base"/><child link="thigh"/>
    <origin xyz="0.1 0 -0.05"/><axis xyz="0 1 0"/>
    <limit lower="-1" upper="1" effort="20" velocity="10"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="thigh">
    <inertial>
      <origin xyz="0 0 -0.1"/><mass value="1"/><inertia ixx="0.004" iyy="0.004" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 -0.1"/><geometry><cylinder radius="0.03" length="0.2"/></geometry></collision>
  </link>
  <joint name="knee" type="continuous">
    <parent link="thigh"/><child link="shin"/>
    <origin xyz="0 0 -0.2"/><axis xyz="0 1 0"/>
    <limit effort="12" velocity="10"/>
  </joint>
  <link name="shin">
    <inertial>
      <origin xyz="0 0 -0.1"/><mass value="0.5"/><inertia ixx="0.002" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="ankle" type="fixed"><parent link="shin"/><child link="foot"/><origin xyz="0 0 -0.2"/></joint>
  <link name="foot">
    <inertial><mass value="0.1"/><inertia ixx="1e-5" iyy="1e-5" izz="1e-5" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision name="toe"><geometry><sphere radius="0.02"/></geometry></collision>
  </link>
  <gazebo reference="foot"><mu1>0.6</mu1><plugin name="contact" filename="libcontact.so"/></gazebo>
</robot>
