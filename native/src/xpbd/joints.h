// What holds a link to its parent: the joint's point, a hinge's axis, the limits and the motors.
#pragma once

#include "dynamics/actuators.h"
#include "dynamics/forces.h"
#include "xpbd/coordinates.h"

namespace surefoot::xpbd {

// How much of an overlap one substep may undo. Undoing it all at once would throw a body that starts in the ground.
template <class Lane, class Real>
Lane recoverable(Lane depth, const Candidate<Real>& candidate, Real slowest, Real h) {
  return min(depth, (slowest + candidate.softness.recovery * max(depth, Lane{})) * h);
}

// Turns a link and its parent so that the joint ends the substep `angle` further about a unit axis.
template <class Lane>
void turn_joint(Workspace<Lane>& work, int body, const Vec3<Lane>& axis, Lane angle) {
  const Vec3<Lane> above = work.relative[body] * axis;
  const Lane mobility = dot(axis, work.constants[body].inverse_inertia * axis) +
                        dot(above, work.constants[work.model.bodies[body].parent].inverse_inertia * above);
  work.twist_joint(body, axis * (angle / ((mobility + RealOf<Lane>(1e-20)) * work.h)));
}

template <class Lane>
SUREFOOT_PASS void solve_limits(Workspace<Lane>& work) {
  using Real = RealOf<Lane>;
  using Vector = Vec3<Lane>;
  const auto& model = work.model;
  const Candidate<Real>* limit = model.candidates[kLimit].begin();  // in their joints' order
  for (int index = work.first_jointed; index < model.bodies.size; ++index) {
    const auto& joint = work.joint_of(index);
    const Lane* coordinate = work.block.coordinate + joint.dof;
    Vector axis = Vector::of(joint.axis);
    if (limit == model.candidates[kLimit].end() || limit->first != model.bodies[index].first_joint) continue;
    Lane angle = *coordinate;
    if (joint.kind == kBall) {
      angle = sqrt(dot(Vector::load(coordinate), Vector::load(coordinate)) + Real(1e-30));
      axis = Vector::load(coordinate) * (1 / angle);
    }
    const Lane travel = dot(axis, work.joint_spin(index)) * work.h;
    const auto past = [&](Lane depth, Lane further) {
      return max(recoverable(depth + limit->softness.margin, *limit, Real(10), work.h) + further, Lane{});
    };
    Lane back = -past(angle - limit->range[1], travel);
    if (joint.kind == kHinge) back += past(limit->range[0] - angle, -travel);
    if (any<Lane>(back != 0)) turn_joint(work, index, axis, back);
    ++limit;
  }
}

// Brings a joint's two points together, in all three directions at once.
template <class Lane>
void close_joint(Workspace<Lane>& work, int body) {
  Prediction<Lane>&own = work.predicted[body], &parent = work.predicted[work.model.bodies[body].parent];
  const Opening<Lane>& open = work.openings[body];
  const Vec3<Lane> push = open.mass * (open.gap + parent.moved(open.parent_arm) - own.moved(open.arm));
  own.correct(open.arm, push), parent.correct(open.parent_arm, -push);
}

// Brings a hinge's axis in the link and in its parent together, about both directions across it.
template <class Lane>
void align_hinge(Workspace<Lane>& work, int body) {
  using Vector = Vec3<Lane>;
  if (work.joint_of(body).kind != kHinge) return;
  Prediction<Lane>&own = work.predicted[body], &parent = work.predicted[work.model.bodies[body].parent];
  const Vector axis = Vector::of(work.joint_of(body).axis);
  const Mat3<Lane> axes = frame_about(own.rotation * axis);
  const Vector held = parent.rotation * (Quat<Lane>::of(work.model.bodies[body].orientation) * axis);
  const Vector error = cross(axes.x, held) + parent.turn - own.turn;
  const Symmetric3<Lane> w = own.inverse_inertia + parent.inverse_inertia;
  const Lane yy = dot(axes.y, w * axes.y), yz = dot(axes.y, w * axes.z), zz = dot(axes.z, w * axes.z);
  const Lane y = dot(axes.y, error), z = dot(axes.z, error);
  const Vector twist = (axes.y * (zz * y - yz * z) + axes.z * (yy * z - yz * y)) * (1 / (yy * zz - yz * yz));
  own.turn += own.inverse_inertia * twist, parent.turn -= parent.inverse_inertia * twist;
}

// The sweep goes down the list of joints and back. What a one-way sweep leaves unsolved is turned as well as shrunk,
// and on light links that feeds a vibration.
template <class Lane>
SUREFOOT_PASS void solve_joints(Workspace<Lane>& work) {
  const int first = work.first_jointed, last = work.model.bodies.size - 1;
  for (int index = first; index <= last; ++index) {
    const Prediction<Lane>&own = work.predicted[index], &parent = work.predicted[work.model.bodies[index].parent];
    Opening<Lane>& open = work.openings[index];
    open.arm = own.rotation * work.constants[index].arm;
    open.parent_arm = parent.rotation * work.constants[index].parent_arm;
    open.gap = (parent.centre + open.parent_arm) - (own.centre + open.arm);
    open.mass = inverse(own.mobility(open.arm) + parent.mobility(open.parent_arm));
  }
  for (int index = first; index <= last; ++index) align_hinge(work, index), close_joint(work, index);
  for (int index = last; index >= first; --index) {
    if (index < last) close_joint(work, index);
    align_hinge(work, index);
  }
}

// XPBD's update of a compliant, damped constraint (Macklin et al. 2016, equation 26), written in torques:
//   change = (-k (x + h v) - c v - torque) / (1 + (h c + h^2 k) w).
// From a torque of zero, one such update would give a light link's motor a fraction of its stiffness, and a different
// fraction for each h. So the torque is carried over from the last substep, and updated after all else: at rest the
// change is zero, and the torque is -k x exactly.
template <class Lane>
SUREFOOT_PASS void solve_motors(Workspace<Lane>& work) {
  using Vector = Vec3<Lane>;
  Block<Lane>& block = work.block;
  read_speeds(work, block.state.qvel);
  joint_forces(block, {work.h, work.h, work.h, false}, false);
  for (int index = work.first_jointed; index < work.model.bodies.size; ++index) {
    const auto& joint = work.joint_of(index);
    const Lane *wanted = block.torque + joint.dof, *drag = block.diagonal + joint.dof;
    const Vector w = work.constants[index].mobility;
    Vector &torque = work.links[index].motor, change;
    if (joint.kind == kBall) {
      change = {(wanted[0] - torque.x) / (1 + drag[0] * w.x), (wanted[1] - torque.y) / (1 + drag[1] * w.y),
                (wanted[2] - torque.z) / (1 + drag[2] * w.z)};
    } else {
      const Vector axis = Vector::of(joint.axis), squares{axis.x * axis.x, axis.y * axis.y, axis.z * axis.z};
      change = axis * ((*wanted - dot(axis, torque)) / (1 + *drag * dot(squares, w)));
    }
    torque += change;
    work.twist_joint(index, change * work.h);
  }
}

}  // namespace surefoot::xpbd
