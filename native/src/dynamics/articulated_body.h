// The articulated-body algorithm (Featherstone, Rigid Body Dynamics Algorithms, chapter 7), one degree of freedom at
// a time. Its inward pass factors M = L D L^T and applies D^-1/2 L^-1 to the forces; its outward pass applies the
// transpose. Between the two, in "whitened" coordinates, the mass matrix is the identity.
#pragma once

#include "model/workspace.h"

namespace surefoot {

// Outward pass: the force that each body needs when no joint accelerates. Gravity enters as an upward acceleration of
// the base. The root's slides are left out: a uniform motion changes no force, and a fast one would cost precision.
template <class Lane>
SUREFOOT_PASS void find_bias_forces(Block<Lane>& block) {
  const auto& model = block.model;
  const Lane* qvel = block.state.qvel;
  for (int index = 0; index < model.bodies.size; ++index) {
    const auto& body = model.bodies[index];
    Twist<Lane> twist = index ? block.twist[body.parent] : Twist<Lane>{};
    Twist<Lane> acceleration = index ? block.change[body.parent] : Twist<Lane>{{}, -Vec3<Lane>::of(model.gravity)};
    for (int j = index ? body.first_joint : model.root_slides; j < body.end_joint; ++j) {
      const int dof = model.joints[j].dof;
      Twist<Lane> own = block.axis[dof] * qvel[dof];
      if (model.joints[j].kind == kBall)
        own += block.axis[dof + 1] * qvel[dof + 1] + block.axis[dof + 2] * qvel[dof + 2];
      acceleration += carried(twist, own);
      twist += own;
    }
    block.twist[index] = twist;
    block.change[index] = acceleration;
    block.force[index] = block.inertia[index].force(twist, acceleration);
  }
}

// With S a degree of freedom's axis, and I and p the articulated inertia and bias force beyond it:
//   U = I S,  D = S . U + diagonal,  y = (torque - S . p) / sqrt(D),  I -= U U^T / D,  p += U y / sqrt(D).
// `torque` is replaced by y.
template <class Lane>
void eliminate(Block<Lane>& block, int dof, const Wrench<Lane>& momentum, Lane own_inertia, Lane own_force,
               ArticulatedInertia<Lane>& inertia, Wrench<Lane>& force) {
  const Lane pivot = own_inertia + block.diagonal[dof], scale = sqrt(pivot) * (1 / pivot);  // both at once
  const Lane whitened = block.torque[dof] = (block.torque[dof] - own_force) * scale;
  const Wrench<Lane> response = momentum * scale;
  inertia.subtract_square(response);
  force += response * whitened;
  block.factor[dof] = {block.axis[dof] * scale, response, scale};
}

// Inward pass. A first child hands I and p straight to its parent; the others leave theirs in `branches`.
template <class Lane>
SUREFOOT_PASS void factorise(Block<Lane>& block, const ArticulatedInertia<Lane>* added = nullptr) {
  const auto& model = block.model;
  for (int index = 0; index < model.bodies.size; ++index) {
    if (model.bodies[index].children > 1)
      block.branches[index] = ArticulatedInertia<Lane>{}, block.branch_force[index] = Wrench<Lane>{};
  }
  ArticulatedInertia<Lane> inertia{};
  Wrench<Lane> force{};
  for (int index = model.bodies.size - 1; index >= 0; --index) {
    const auto& body = model.bodies[index];
    if (body.children > 1) inertia += block.branches[index], force += block.branch_force[index];
    inertia += block.inertia[index];
    if (added) inertia += added[index];
    force += block.force[index];
    const int first_dof = index == 0 && model.floating ? kRootDofs : body.first_dof;
    for (int dof = body.end_dof - 1; dof >= first_dof; --dof) {
      const Twist<Lane>& axis = block.axis[dof];
      const Wrench<Lane> momentum = inertia * axis;
      eliminate(block, dof, momentum, dot(axis, momentum), dot(axis, force), inertia, force);
    }
    if (body.parent != index - 1) {
      block.branches[body.parent] += inertia, block.branch_force[body.parent] += force;
      inertia = ArticulatedInertia<Lane>{}, force = Wrench<Lane>{};
    }
  }
  if (!model.floating) return;
  // A floating root turns about the origin and slides along the axes, which leaves little to multiply.
  for (int dof = kRootDofs - 1; dof >= kRootSpin; --dof) {
    const Vec3<Lane>& axis = block.axis[dof].angular;
    const Wrench<Lane> momentum{inertia.angular * axis, inertia.coupling.transposed_times(axis)};
    eliminate(block, dof, momentum, dot(axis, momentum.angular), dot(axis, force.angular), inertia, force);
  }
  const Symmetric3<Lane>& mass = inertia.linear;
  const Vec3<Lane> none{};
  eliminate(block, 2, {none, {mass.xz, mass.yz, mass.zz}}, mass.zz, force.linear.z, inertia, force);
  eliminate(block, 1, {none, {mass.xy, mass.yy, Lane{}}}, mass.yy, force.linear.y, inertia, force);
  eliminate(block, 0, {none, {mass.xx, Lane{}, Lane{}}}, mass.xx, force.linear.x, inertia, force);
}

// Outward pass: turns whitened values into the joints' own, in place.
template <class Lane>
SUREFOOT_PASS void unwhiten(Block<Lane>& block, Lane* values) {
  for (int index = 0; index < block.model.bodies.size; ++index) {
    const auto& body = block.model.bodies[index];
    Twist<Lane> change = index ? block.change[body.parent] : Twist<Lane>{};
    for (int dof = body.first_dof; dof < body.end_dof; ++dof) {
      const Factor<Lane>& factor = block.factor[dof];
      const Lane own = values[dof] - dot(factor.response, change);
      change += factor.axis * own;
      values[dof] = own * factor.scale;
    }
    block.change[index] = change;
  }
}

// Outward pass: the speeds and twists that the step would end with if nothing touched, and those speeds whitened.
template <class Lane>
SUREFOOT_PASS void predict_free_motion(Block<Lane>& block) {
  unwhiten(block, block.torque);
  for (int index = 0; index < block.model.bodies.size; ++index) {
    const auto& body = block.model.bodies[index];
    Twist<Lane> twist = index ? block.twist[body.parent] : Twist<Lane>{};
    for (int dof = body.first_dof; dof < body.end_dof; ++dof) {
      const Factor<Lane>& factor = block.factor[dof];
      const Lane speed = block.speed[dof] = block.state.qvel[dof] + block.model.dt * block.torque[dof];
      const Lane own = speed / factor.scale;
      block.whitened[dof] = block.whitened_free[dof] = own + dot(factor.response, twist);
      twist += factor.axis * own;
    }
    block.twist[index] = twist;
  }
}

// Outward pass: the present speeds, whitened.
template <class Lane>
SUREFOOT_PASS void whiten_speeds(Block<Lane>& block) {
  for (int index = 0; index < block.model.bodies.size; ++index) {
    const auto& body = block.model.bodies[index];
    Twist<Lane> twist = index ? block.change[body.parent] : Twist<Lane>{};
    for (int dof = body.first_dof; dof < body.end_dof; ++dof) {
      const Factor<Lane>& factor = block.factor[dof];
      block.whitened_start[dof] = block.state.qvel[dof] / factor.scale + dot(factor.response, twist);
      twist += block.axis[dof] * block.state.qvel[dof];
    }
    block.change[index] = twist;
  }
}

}  // namespace surefoot
