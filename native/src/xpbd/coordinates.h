// From the rig and its joint coordinates to free links, and back.
#pragma once

#include "collision/collision.h"
#include "dynamics/integration.h"
#include "xpbd/workspace.h"

namespace surefoot::xpbd {

// A diagonal that bounds a symmetric matrix (Gershgorin).
template <class Lane>
Vec3<Lane> row_sums(const Symmetric3<Lane>& m) {
  return {m.xx + abs(m.xy) + abs(m.xz), m.yy + abs(m.xy) + abs(m.yz), m.zz + abs(m.xz) + abs(m.yz)};
}

// By an LDL^T factorisation, as `Symmetric3::solve` is.
template <class Lane>
Symmetric3<Lane> inverse(const Symmetric3<Lane>& m) {
  const Lane d0 = 1 / m.xx, l10 = m.xy * d0, l20 = m.xz * d0;
  const Lane d1 = 1 / (m.yy - l10 * m.xy), e = m.yz - l20 * m.xy, l21 = e * d1;
  const Lane d2 = 1 / (m.zz - l20 * m.xz - l21 * e), corner = l10 * l21 - l20;
  const Lane xz = corner * d2, yz = -l21 * d2;
  return {d0 + l10 * l10 * d1 + corner * xz, d1 - l21 * yz, d2, corner * yz - l10 * d1, xz, yz};
}

// Motors are solved all at once, so a link's inertia is shared out among its joints (Tonge et al. 2012).
template <class Lane>
SUREFOOT_PASS void find_constants(Workspace<Lane>& work) {
  using Vector = Vec3<Lane>;
  const auto& model = work.model;
  const auto& parameters = work.block.parameters;
  const auto shared = [&](int body) {
    const int joints = body < 0 ? 0 : model.bodies[body].children + (body >= work.first_jointed);
    return row_sums(work.constants[body].inverse_inertia) * RealOf<Lane>(joints);
  };
  for (int index = 0; index < model.bodies.size; ++index) {
    const auto& body = model.bodies[index];
    const RigidInertia<Lane>& own = parameters.inertia[index];
    Constants<Lane>& constants = work.constants[index];
    constants.inverse_mass = 1 / own.mass;
    constants.inverse_inertia = inverse(own.about_centre);
    const Vector anchor = parameters.anchor[body.first_joint], above = shared(body.parent);
    constants.arm = anchor - own.centre;
    constants.parent_arm = parameters.offset[index] + Quat<Lane>::of(body.orientation) * anchor -
                           (index ? parameters.inertia[body.parent].centre : Vector{});
    const Lane most = max(above.x, max(above.y, above.z));
    constants.mobility = shared(index) + Vector{most, most, most};
  }
  for (int index = 0; index < model.geoms.size; ++index) {
    const Geom& geom = model.geoms[index];
    if (geom.ground_candidate < 0) continue;
    const Shape<Lane>& shape = parameters.shape[index];
    for_lowest_points(geom.kind, shape, Vector{}, [&](int number, const Vector& point) {
      work.point[geom.ground_candidate + number] = point - parameters.inertia[geom.body].centre;
      work.radius[geom.ground_candidate + number] = geom.kind == kBox ? Lane{} : shape.radius;
    });
  }
}

// Only for worlds that have been set since their last step.
template <class Lane>
SUREFOOT_PASS void make_links(Workspace<Lane>& work) {
  using Vector = Vec3<Lane>;
  Block<Lane>& block = work.block;
  const Mask<Lane> fresh = block.live & (work.frame.ready == 0);
  if (!any<Lane>(fresh)) return;
  const bool floating = work.model.floating;
  const auto put = [fresh](Vector& old, const Vector& value) { old = select(fresh, value, old); };
  forward_kinematics(block);
  propagate_velocity(block, floating ? kRootSpin : 0);
  for (int index = 0; index < work.model.bodies.size; ++index) {
    Link<Lane>& link = work.links[index];
    const Pose<Lane>& pose = block.pose[index];
    put(link.centre, block.inertia[index].centre + (floating ? Vector{} : block.origin));
    put(link.velocity, velocity_at(block.twist[index], block.inertia[index].centre));
    put(link.spin, pose.rotation.transposed_times(block.twist[index].angular));
    put(link.orientation.v, pose.orientation.v);
    link.orientation.w = select(fresh, pose.orientation.w, link.orientation.w);
  }
  if (floating) put(work.frame.origin, block.origin), put(work.frame.velocity, Vector::load(block.state.qvel));
  work.frame.ready = splat<Lane>(1);
}

// Each joint's `qpos` and coordinates. A hinge's angle keeps count of its whole turns.
template <class Lane>
SUREFOOT_PASS void read_angles(Workspace<Lane>& work) {
  using Real = RealOf<Lane>;
  constexpr Real turn = 2 * 3.14159265358979323846;
  for (int index = work.first_jointed; index < work.model.bodies.size; ++index) {
    const auto& body = work.model.bodies[index];
    const auto& joint = work.joint_of(index);
    Quat<Lane> own = work.relative[index] = work.parent_of(index).orientation.inverse() * work.links[index].orientation;
    if (body.turned) own = Quat<Lane>::of(body.orientation).inverse() * own;
    Lane *qpos = work.block.state.qpos + joint.qpos, *coordinate = work.block.coordinate + joint.dof;
    if (joint.kind == kBall) {
      own.store(qpos), own.rotation_vector().store(coordinate);
    } else {
      const Lane angle = dot(own.rotation_vector(), Vec3<Lane>::of(joint.axis)) + joint.reference;
      *coordinate = *qpos = angle + turn * round((*qpos - angle) * (1 / turn));
    }
  }
}

// Each joint's speeds, as in `qvel`.
template <class Lane>
SUREFOOT_PASS void read_speeds(Workspace<Lane>& work, Lane* speeds) {
  for (int index = work.first_jointed; index < work.model.bodies.size; ++index) {
    const auto& joint = work.joint_of(index);
    const Vec3<Lane> spin = work.joint_spin(index);
    if (joint.kind == kBall) {
      spin.store(speeds + joint.dof);
    } else {
      speeds[joint.dof] = dot(spin, Vec3<Lane>::of(joint.axis));
    }
  }
}

// The links' joints are never quite closed. A floating root gets the position and velocity at which the closed rig has
// the links' centre of mass and momentum. Needs the joints' angles, and leaves the bodies placed.
template <class Lane>
SUREFOOT_PASS void read_state(Workspace<Lane>& work) {
  Block<Lane>& block = work.block;
  Lane *qpos = block.state.qpos, *qvel = block.state.qvel;
  read_speeds(work, qvel);
  if (work.model.floating) work.links[0].orientation.store(qpos + kRootSpin);
  update_kinematics(block);
  if (!work.model.floating) return;
  const Centroidal<Lane>& whole = block.centroidal;
  const Vec3<Lane> spin = whole.inertia.about_centre.solve(work.angular_momentum - whole.joint_momentum.angular);
  block.origin = work.frame.origin - whole.inertia.centre;
  block.origin.store(qpos);
  (work.frame.velocity - whole.joint_momentum.linear * (1 / whole.inertia.mass) - cross(spin, whole.inertia.centre))
      .store(qvel);
  block.pose[0].rotation.transposed_times(spin).store(qvel + kRootSpin);
}

}  // namespace surefoot::xpbd
