// The rows that every step has: dry friction and equalities. They follow the soft law under either contact model.
#pragma once

#include "constraint/jacobians.h"

namespace surefoot {

constexpr double kUnbounded = 1e30;

// Rows of these weights on one degree of freedom each.
template <int N, Side Which, class Lane>
Impulses<Lane> respond_to_torques(Block<Lane>& block, const Rows<Lane>& rows, const Vec3<Lane>& dofs,
                                  const Vec3<Lane>& weights) {
  const auto on_joint = [&](int row, auto& dof, Lane passed) {
    return passed + masked(dofs[row] == dof.index, weights[row]);
  };
  return respond<N, Which>(block, rows, {&dofs.x, &dofs.y, &dofs.z}, Impulses<Lane>{}, on_joint);
}

template <class Lane>
SUREFOOT_PASS void build_dry_friction(Block<Lane>& block) {
  for (const auto& friction : block.model.dry_friction) {
    const Vec3<Lane> dofs{splat<Lane>(friction.dof[0]), splat<Lane>(friction.dof[1]), splat<Lane>(friction.dof[2])};
    const Vec3<Lane>& last = block.state.joint_impulses[block.rows_count];
    Rows<Lane>& rows = begin_rows(block, kBounded, dofs.x, dofs.y, dofs.z);
    const Lane one = splat<Lane>(1);
    Impulses<Lane> left = respond_to_torques<3, kOnly>(block, rows, dofs, {one, one, one});
    respond_at_root<3>(block, rows, left);
    Lane regularisation[3];
    for (int i = 0; i < 3; ++i)
      regularisation[i] =
          friction.dof[i] < 0 ? one : friction.compliance[i] * block.parameters.dof_weight[friction.dof[i]];
    rows.bound = Vec3<Lane>::of(friction.bound);
    fill_soft_rows(block, rows, last, Vec3<Lane>::load(regularisation), Vec3<Lane>{}, Vec3<Lane>::of(friction.damping));
  }
}

// Where a connect's two anchors are, about the root.
template <class Lane>
struct Anchors {
  Vec3<Lane> own, other;

  Anchors(const Block<Lane>& block, const Connect<RealOf<Lane>>& connect) {
    const auto place = [&](int body, const Vec3<Lane>& anchor) {
      return body < 0 ? anchor - block.origin : block.pose[body].position + block.pose[body].rotation * anchor;
    };
    own = place(connect.body, Vec3<Lane>::of(connect.anchor));
    other = place(connect.other_body, Vec3<Lane>::of(connect.other_anchor));
  }
};

// The term J' v of each connect. Needs the twists and accelerations that `find_bias_forces` leaves, gravity included.
template <class Lane>
SUREFOOT_PASS void find_connect_drift(Block<Lane>& block) {
  const auto acceleration = [&](int body, const Vec3<Lane>& point) {
    if (body < 0) return -Vec3<Lane>::of(block.model.gravity);
    const Twist<Lane>& twist = block.twist[body];
    return velocity_at(block.change[body], point) + cross(twist.angular, velocity_at(twist, point));
  };
  for (int index = 0; index < block.model.connects.size; ++index) {
    const auto& connect = block.model.connects[index];
    const Anchors<Lane> anchors(block, connect);
    block.connect_drift[index] =
        acceleration(connect.body, anchors.own) - acceleration(connect.other_body, anchors.other);
  }
}

template <class Lane>
SUREFOOT_PASS void build_connects(Block<Lane>& block) {
  const auto& model = block.model;
  const Lane one = splat<Lane>(1), zero{}, far = splat<Lane>(kUnbounded);
  const auto weight = [&](int body) { return body < 0 ? zero : block.parameters.body_weight[body]; };
  for (int index = 0; index < model.connects.size; ++index) {
    const auto& connect = model.connects[index];
    const Anchors<Lane> anchors(block, connect);
    const Lane own = splat<Lane>(connect.dof), other = splat<Lane>(connect.other_dof);
    const Vec3<Lane>& last = block.state.joint_impulses[block.rows_count];
    Rows<Lane>& rows = begin_rows(block, kBounded, own, other);
    const auto along_axes = [&](Lane sign, const Vec3<Lane>& point) {
      return forces_at<Lane>({{sign, zero, zero}, {zero, sign, zero}, {zero, zero, sign}}, point);
    };
    const Lane moving = connect.dof < 0 ? zero : one, other_moving = connect.other_dof < 0 ? zero : one;
    Impulses<Lane> left =
        respond<3, kFirst>(block, rows, {&own, &own, &own}, along_axes(moving, anchors.own), Undriven{});
    left += respond<3, kSecond>(block, rows, {&other, &other, &other}, along_axes(-other_moving, anchors.other),
                                Undriven{});
    respond_at_root<3>(block, rows, left);
    const Vec3<Lane> apart = anchors.other - anchors.own;
    const SoftLaw<Lane> law(connect.softness, sqrt(dot(apart, apart)),
                            weight(connect.body) + weight(connect.other_body));
    const Lane r = law.regularisation, damping = splat<Lane>(connect.softness.damping);
    rows.bound = {far, far, far};
    fill_soft_rows(block, rows, last, {r, r, r}, apart * law.stiffness - block.connect_drift[index] * model.dt,
                   {damping, damping, damping});
  }
}

template <class Lane>
SUREFOOT_PASS void build_couplings(Block<Lane>& block) {
  const auto& model = block.model;
  const Lane one = splat<Lane>(1), zero{}, none = splat<Lane>(-1);
  for (const auto& coupling : model.couplings) {
    const auto& joint = model.joints[coupling.joint];
    Lane other = none, value{}, slope{}, x{}, weight = block.parameters.dof_weight[joint.dof];
    if (coupling.other_joint >= 0) {
      const auto& second = model.joints[coupling.other_joint];
      other = splat<Lane>(second.dof), x = block.coordinate[second.dof] - second.reference;
      weight += block.parameters.dof_weight[second.dof];
    }
    for (int i = 4; i >= 0; --i) slope = slope * x + value, value = value * x + coupling.polynomial[i];
    const Lane own = splat<Lane>(joint.dof), error = block.coordinate[joint.dof] - joint.reference - value;
    const Vec3<Lane>& last = block.state.joint_impulses[block.rows_count];
    Rows<Lane>& rows = begin_rows(block, kBounded, own, other);
    Impulses<Lane> left = respond_to_torques<1, kFirst>(block, rows, {own, none, none}, {one, zero, zero});
    left += respond_to_torques<1, kSecond>(block, rows, {other, none, none}, {-slope, zero, zero});
    respond_at_root<1>(block, rows, left);
    const SoftLaw<Lane> law(coupling.softness, abs(error), weight);
    rows.bound = {splat<Lane>(kUnbounded), zero, zero};
    fill_soft_rows(block, rows, last, {law.regularisation, one, one}, {-law.stiffness * error, zero, zero},
                   {splat<Lane>(coupling.softness.damping), zero, zero});
  }
}

}  // namespace surefoot
