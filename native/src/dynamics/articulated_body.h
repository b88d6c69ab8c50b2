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
//   U = I S,  D = S . U + diagonal,  r = U / sqrt(D),  y = (torque - S . p) / sqrt(D),  I -= r r^T,  p += r y.
// `torque` is replaced by y. `momentum` and `force` are U and p, but for the terms of the degrees of freedom from here
// to `end`. Their responses are still U, so that little here waits for a square root.
template <class Lane>
void eliminate(Block<Lane>& block, int dof, int end, Wrench<Lane> momentum, const Wrench<Lane>& force) {
  Factor<Lane>* factor = block.factor + dof;
  Lane* torque = block.torque + dof;
  const Twist<Lane>& axis = block.axis[dof];
  Lane pivot = dot(axis, momentum) + block.diagonal[dof], left = *torque - dot(axis, force), coupling{};
  for (Index other = end - 1 - dof; other > 0; --other) {
    coupling = dot(axis, factor[other].response) * factor[other].scale;
    momentum -= factor[other].response * (coupling * factor[other].scale);
    pivot -= coupling * coupling, left -= coupling * torque[other];
  }
  if (end == dof + 1 && block.model.dofs[dof].children) coupling = dot(axis, factor[1].response);
  const Lane scale = sqrt(pivot) * (1 / pivot);  // both at once
  factor->response = momentum, factor->coupling = coupling, factor->scale = scale, *torque = left * scale;
}

// Turns each U into r, and adds its term to p.
template <class Lane>
SUREFOOT_PASS void finish_responses(Block<Lane>& block, int first, int end, Wrench<Lane>& force) {
  Wrench<Lane> sum = force;
  Factor<Lane>* factor = block.factor;
  const Lane* whitened = block.torque;
  for (Index dof = end - 1; dof >= first; --dof) {
    const Lane scale = factor[dof].scale, own = whitened[dof];
    unrolled<6>([&](int i) { sum[i] += (factor[dof].response[i] *= scale) * own; });
  }
  force = sum;
}

// Adds a run of bodies to an articulated inertia, less the terms r r^T of their degrees of freedom.
template <class Lane>
[[gnu::noinline, gnu::flatten]] void add_run(ArticulatedInertia<Lane>& inertia, const CompositeInertia<Lane>& rigid,
                                             const Factor<Lane>* first, const Factor<Lane>* end) {
  Symmetric3<Lane> angular = inertia.angular + rigid.about_origin, linear = inertia.linear;
  linear.xx += rigid.mass, linear.yy += rigid.mass, linear.zz += rigid.mass;
  for (const Factor<Lane>* own = end; own-- > first;)
    angular.subtract_square(own->response.angular), linear.subtract_square(own->response.linear);
  inertia.angular = angular, inertia.linear = linear;
  Mat3<Lane> coupling = inertia.coupling;
  coupling.x.y += rigid.moment.z, coupling.y.z += rigid.moment.x, coupling.z.x += rigid.moment.y;
  coupling.y.x -= rigid.moment.z, coupling.z.y -= rigid.moment.x, coupling.x.z -= rigid.moment.y;
  for (const Factor<Lane>* own = end; own-- > first;) {
    const Wrench<Lane>& r = own->response;
    coupling.x -= r.angular * r.linear.x, coupling.y -= r.angular * r.linear.y, coupling.z -= r.angular * r.linear.z;
  }
  inertia.coupling = coupling;
}

// A floating root turns about the origin and slides along the axes, which leaves little to multiply.
template <class Lane>
void eliminate_root(Block<Lane>& block, const ArticulatedInertia<Lane>& inertia, Wrench<Lane>& force) {
  for (int dof = kRootDofs - 1; dof >= kRootSpin; --dof) {
    const Vec3<Lane>& axis = block.axis[dof].angular;
    eliminate(block, dof, kRootDofs, {inertia.angular * axis, inertia.coupling.transposed_times(axis)}, force);
  }
  finish_responses(block, kRootSpin, kRootDofs, force);
  Symmetric3<Lane> m = inertia.linear;
  for (int dof = kRootDofs - 1; dof >= kRootSpin; --dof) m.subtract_square(block.factor[dof].response.linear);
  Vec3<Lane> linear = force.linear;
  const auto slide = [&](int dof, const Vec3<Lane>& momentum) {
    const Lane pivot = momentum[dof] + block.diagonal[dof], scale = sqrt(pivot) * (1 / pivot);
    const Vec3<Lane> response = momentum * scale;
    Factor<Lane>* factor = block.factor + dof;
    factor->response.angular = Vec3<Lane>{}, factor->response.linear = response;
    factor->scale = scale, factor->coupling = factor[1].response.linear[dof];
    linear += response * (block.torque[dof] = (block.torque[dof] - linear[dof]) * scale);
    m.subtract_square(response);
  };
  slide(2, {m.xz, m.yz, m.zz}), slide(1, {m.xy, m.yy, Lane{}}), slide(0, {m.xx, Lane{}, Lane{}});
}

// Inward pass. The 21 numbers of I cost more to update than to use. So along a limb, I stays in three parts: what it
// was `beyond` the present run of bodies, their `rigid` inertia, and their terms r r^T. They are added up in
// `branches`, where the limb joins another or the run has grown long.
template <class Lane>
SUREFOOT_PASS void factorise(Block<Lane>& block, const ArticulatedInertia<Lane>* added = nullptr) {
  constexpr int kLongestRun = 8;
  const auto& model = block.model;
  for (int index = 0; index < model.bodies.size; ++index) {
    if (model.bodies[index].children > 1)
      block.branches[index] = ArticulatedInertia<Lane>{}, block.branch_force[index] = Wrench<Lane>{};
  }
  ArticulatedInertia<Lane>* beyond = nullptr;
  CompositeInertia<Lane> rigid{};
  Wrench<Lane> force{};
  int end = model.dofs.size;  // of the run
  for (int index = model.bodies.size - 1; index >= 0; --index) {
    const auto& body = model.bodies[index];
    const auto end_run = [&](ArticulatedInertia<Lane>& sum, int first) {
      finish_responses(block, first, end, force);
      add_run(sum, rigid, block.factor + first, block.factor + end);
      rigid = CompositeInertia<Lane>{}, end = first;
    };
    if (body.children > 1) beyond = &block.branches[index], force = block.branch_force[index];
    rigid += block.inertia[index], force += block.force[index];
    keep_in_memory();
    const bool floating = index == 0 && model.floating;
    if (added || floating || end - body.end_dof >= kLongestRun) {
      if (!beyond) *(beyond = &block.branches[index]) = ArticulatedInertia<Lane>{};
      if (added) *beyond += added[index];
      end_run(*beyond, body.end_dof);
    }
    if (floating) return eliminate_root(block, *beyond, force);
    for (int dof = body.end_dof - 1; dof >= body.first_dof; --dof) {
      Wrench<Lane> momentum = rigid * block.axis[dof];
      if (beyond) momentum += *beyond * block.axis[dof];
      eliminate(block, dof, end, momentum, force);
      keep_in_memory();
    }
    if (index && model.bodies[body.parent].children > 1) {
      if (beyond) block.branches[body.parent] += *beyond;
      end_run(block.branches[body.parent], body.first_dof);
      block.branch_force[body.parent] += force;
      beyond = nullptr, force = Wrench<Lane>{};
    }
  }
  finish_responses(block, 0, end, force);
}

// Outward pass: turns whitened values into the joints' own, in place. Here too the sum is one degree of freedom late.
template <class Lane>
SUREFOOT_PASS void unwhiten(Block<Lane>& block, Lane* values) {
  const Factor<Lane>* factor = block.factor;
  const auto dofs = block.model.dofs;
  for (int dof = 0; dof < dofs.size;) {  // a chain at a time
    Twist<Lane> change = dofs[dof].parent < 0 ? Twist<Lane>{} : block.forks[dofs[dof].parent];
    Lane own = (values[dof] - dot(factor[dof].response, change)) * factor[dof].scale;
    for (;; ++dof) {
      values[dof] = own;
      if (dofs[dof].children == 0) break;
      const Lane next = (values[dof + 1] - dot(factor[dof + 1].response, change) - factor[dof].coupling * own) *
                        factor[dof + 1].scale;
      change += block.axis[dof] * own, own = next;
      if (dofs[dof].children > 1) block.forks[dof] = change;
    }
    ++dof;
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
      block.whitened[dof] = block.whitened_free[dof] = speed / factor.scale + dot(factor.response, twist);
      twist += block.axis[dof] * speed;
    }
    block.twist[index] = twist;
  }
}

// Outward pass: the present speeds, whitened.
template <class Lane>
SUREFOOT_PASS void whiten_speeds(Block<Lane>& block) {
  Twist<Lane> twist{};
  for (int index = 0; index < block.model.dofs.size; ++index) {
    const auto& dof = block.model.dofs[index];
    const Factor<Lane>& factor = block.factor[index];
    if (dof.parent != index - 1) twist = dof.parent < 0 ? Twist<Lane>{} : block.forks[dof.parent];
    const Lane speed = block.state.qvel[index];
    block.whitened_start[index] = speed / factor.scale + dot(factor.response, twist);
    twist += block.axis[index] * speed;
    if (dof.children > 1) block.forks[index] = twist;
  }
}

}  // namespace surefoot
