// What holds a link to its parent: the joint's point, a hinge's axis, the limits and the motors.
#pragma once

#include "../forces.h"
#include "coordinates.h"

namespace surefoot::xpbd {

// How much of an overlap one substep may undo. Undoing it all at once would throw a body that starts in the ground.
template <class Lane, class Real>
Lane recoverable(Lane depth, const Candidate<Real>& candidate, Real slowest, Real h) {
  return min(depth, (slowest + candidate.recovery * max(depth, Lane{})) * h);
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
SUREFOOT_PASS void solve_angles(Workspace<Lane>& work) {
  using Real = RealOf<Lane>;
  using Vector = Vec3<Lane>;
  const auto& model = work.model;
  const Candidate<Real>* limit = model.candidates[kLimit].begin();  // in their joints' order
  for (int index = work.first_jointed; index < model.bodies.size; ++index) {
    const auto& body = model.bodies[index];
    const auto& joint = work.joint_of(index);
    const Lane* coordinate = work.block.coordinate + joint.dof;
    Vector axis = Vector::of(joint.axis);
    if (joint.kind == kHinge) {
      const Vector held = work.relative[index].inverse() * (Quat<Lane>::of(body.orientation) * axis);
      const Vector spin = work.joint_spin(index);
      const Vector error = cross(held, axis) + (spin - axis * dot(axis, spin)) * work.h;
      const Lane angle = sqrt(dot(error, error) + Real(1e-30));
      turn_joint(work, index, error * (1 / angle), -angle);
    }
    if (limit == model.candidates[kLimit].end() || limit->first != body.first_joint) continue;
    Lane angle = *coordinate;
    if (joint.kind == kBall) {
      angle = sqrt(dot(Vector::load(coordinate), Vector::load(coordinate)) + Real(1e-30));
      axis = Vector::load(coordinate) * (1 / angle);
    }
    const Lane travel = dot(axis, work.joint_spin(index)) * work.h;
    const auto past = [&](Lane depth, Lane further) {
      return max(recoverable(depth + limit->margin, *limit, Real(10), work.h) + further, Lane{});
    };
    Lane back = -past(angle - limit->range[1], travel);
    if (joint.kind == kHinge) back += past(limit->range[0] - angle, -travel);
    if (any<Lane>(back != 0)) turn_joint(work, index, axis, back);
    ++limit;
  }
}

// Closes each joint in turn, in all three directions at once.
template <class Lane>
SUREFOOT_PASS void solve_points(Workspace<Lane>& work) {
  for (int index = work.first_jointed; index < work.model.bodies.size; ++index) {
    Prediction<Lane>&own = work.predicted[index], &parent = work.predicted[work.model.bodies[index].parent];
    const Vec3<Lane> arm = own.rotation * work.constants[index].arm;
    const Vec3<Lane> parent_arm = parent.rotation * work.constants[index].parent_arm;
    const Vec3<Lane> gap =
        (parent.centre + parent_arm) - (own.centre + arm) + (parent.moved(parent_arm) - own.moved(arm));
    const Vec3<Lane> push = (own.mobility(arm) + parent.mobility(parent_arm)).solve(gap);
    own.correct(arm, push), parent.correct(parent_arm, -push);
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
  drive_joints(block, work.h);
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
