// Moving the joints, and the correction that keeps a floating rig's momentum exact.
#pragma once

#include "dynamics/kinematics.h"

namespace surefoot {

// A joint without limits moves by Kahan's compensated sum, unless the move is a `trial` that will be undone: after
// 10,000 turns, a float has no room for a slow step.
template <class Lane>
SUREFOOT_PASS void move_joints(Block<Lane>& block, const Lane* speed, RealOf<Lane> h, int first_joint,
                               bool trial = false) {
  for (int index = first_joint; index < block.model.joints.size; ++index) {
    const auto& joint = block.model.joints[index];
    Lane* position = block.state.qpos + joint.qpos;
    if (joint.kind == kBall) {
      const Quat<Lane> turn = Quat<Lane>::from_rotation_vector(Vec3<Lane>::load(speed + joint.dof) * h);
      (Quat<Lane>::load(position) * turn).normalized().store(position);
    } else if (joint.remainder < 0 || trial) {
      *position += h * speed[joint.dof];
    } else {
      Lane& remainder = block.state.remainder[joint.remainder];
      const Lane old = *position, travel = h * speed[joint.dof] + remainder;
      *position = old + travel, remainder = travel - (*position - old);
    }
  }
}

// Everything that depends on the positions and the joints' speeds, but not on a floating root's velocity.
template <class Lane>
void update_kinematics(Block<Lane>& block) {
  forward_kinematics(block);
  if (!block.model.floating) return;
  propagate_velocity(block, kRootDofs);
  centroidal_dynamics(block);
}

// Euler's step keeps momentum only to first order, and under strong torques the error feeds on itself. So a floating
// root is not integrated. The centre of mass and the momentum are, from outside impulses alone, and the root is given
// the position and velocity that agree with them.
template <class Lane>
SUREFOOT_PASS void integrate_momentum(Block<Lane>& block) {
  using Vector = Vec3<Lane>;
  const auto& model = block.model;
  Lane *qpos = block.state.qpos, *qvel = block.state.qvel;
  const int kept = model.floating ? kRootDofs : 0;
  for (int dof = kept; dof < model.dofs.size; ++dof) qvel[dof] = block.speed[dof];
  move_joints(block, block.speed, model.dt, model.floating ? kRootSpin : 0);
  if (!model.floating) return update_kinematics(block);

  const Centroidal<Lane> before = block.centroidal;
  const Vector old_spin = block.pose[0].rotation * Vector::load(qvel + kRootSpin);
  const Lane inverse_mass = 1 / before.inertia.mass;
  const Vector angular_momentum = before.inertia.about_centre * old_spin + before.joint_momentum.angular +
                                  block.external_impulse.angular -
                                  cross(before.inertia.centre, block.external_impulse.linear);
  const Vector centre_velocity =  // less the root's old velocity, which may be far larger
      cross(old_spin, before.inertia.centre) +
      (before.joint_momentum.linear + block.external_impulse.linear) * inverse_mass +
      Vector::of(model.gravity) * model.dt;

  update_kinematics(block);
  const Centroidal<Lane>& after = block.centroidal;
  const Vector spin = after.inertia.about_centre.solve(angular_momentum - after.joint_momentum.angular);
  const Vector old_velocity = Vector::load(qvel);
  const Vector gain = centre_velocity - after.joint_momentum.linear * inverse_mass - cross(spin, after.inertia.centre);
  (old_velocity + gain).store(qvel);
  block.pose[0].rotation.transposed_times(spin).store(qvel + kRootSpin);

  // Kahan's compensated sum: 100 km out, a float has no room for one step's travel.
  const Vector travel = (old_velocity + centre_velocity) * model.dt + (before.inertia.centre - after.inertia.centre) +
                        Vector::load(block.state.remainder);
  const Vector old_position = Vector::load(qpos);
  block.origin = old_position + travel;
  block.origin.store(qpos);
  (travel - (block.origin - old_position)).store(block.state.remainder);
}

}  // namespace surefoot
