// What users read of a block. native/measurements.py names the rows, in the order that they are written here.
#pragma once

#include "collision/collision.h"
#include "dynamics/kinematics.h"

namespace surefoot {

// Writes lanes down a table that has a column for each world.
template <class Lane>
struct Column {
  RealOf<Lane>* next;
  long stride;

  void put(Lane value) { store_unaligned(next, value), next += stride; }
  void put(const Vec3<Lane>& v) { put(v.x), put(v.y), put(v.z); }
  void put(const Lane* values, int count) {
    for (int i = 0; i < count; ++i) put(values[i]);
  }
};

// Each body's force from the last step's contacts: from the ground as `linear`, and from the rig itself as `angular`.
template <class Lane>
void sum_contact_forces(Block<Lane>& block) {
  const auto& model = block.model;
  for (int index = 0; index < model.bodies.size; ++index) block.force[index] = Wrench<Lane>{};
  for (int kind = kSelf; kind <= kGround; ++kind) {
    for (int lane = 0; lane < width<Lane>; ++lane) {
      for (int slot = 0; slot < model.slots[kind]; ++slot) {
        const Memory<Lane>& memory = block.state.memory[kind][slot];
        const auto number = at(memory.candidate, lane);
        if (!(number >= 1 && number <= model.candidates[kind].size)) break;
        const auto add = [&](int geom, RealOf<Lane> scale) {
          Wrench<Lane>& both = block.force[model.geoms[geom].body];
          Vec3<Lane>& force = kind == kGround ? both.linear : both.angular;
          at(force.x, lane) += scale * at(memory.impulse.x, lane);
          at(force.y, lane) += scale * at(memory.impulse.y, lane);
          at(force.z, lane) += scale * at(memory.impulse.z, lane);
        };
        const auto& candidate = model.candidates[kind][int(number) - 1];
        add(candidate.first, 1 / model.dt);
        if (kind == kSelf) add(candidate.second, -1 / model.dt);
      }
    }
  }
}

// Needs the bodies placed.
template <class Lane>
SUREFOOT_PASS void measure(Block<Lane>& block, Column<Lane> out) {
  const auto& model = block.model;
  const int bodies = model.bodies.size;
  find_coordinates(block, true);
  propagate_velocity(block, 0);
  sum_bodies(block);
  place_shapes(block);
  sum_contact_forces(block);

  out.put(block.state.qpos, model.qpos_size);
  out.put(block.state.qvel, model.dofs.size);
  out.put(block.coordinate, model.dofs.size);
  out.put(block.state.activation, model.actuators.size);
  out.put(block.state.actuator_force, model.actuators.size);
  out.put(*block.state.diverged);
  out.put(block.origin + block.whole.inertia.centre);
  out.put(block.whole.joint_momentum.linear * (1 / block.whole.inertia.mass));
  out.put(block.whole.joint_momentum.angular);
  for (int i = 0; i < bodies; ++i) out.put(block.origin + block.pose[i].position);
  for (int i = 0; i < bodies; ++i) {
    const Mat3<Lane>& r = block.pose[i].rotation;
    out.put({r.x.x, r.y.x, r.z.x}), out.put({r.x.y, r.y.y, r.z.y}), out.put({r.x.z, r.y.z, r.z.z});
  }
  for (int i = 0; i < bodies; ++i) out.put(velocity_at(block.twist[i], block.pose[i].position));
  for (int i = 0; i < bodies; ++i) out.put(block.twist[i].angular);
  for (int i = 0; i < bodies; ++i) out.put(block.force[i].linear);
  for (int i = 0; i < bodies; ++i) out.put(block.force[i].angular);

  const Vec3<Lane> up = Vec3<Lane>::of(model.ground_normal);
  for (int body = 0, index = 0; body < bodies; ++body) {  // geoms are in their bodies' order
    const bool bare = index == model.geoms.size || model.geoms[index].body != body;
    Lane lowest = bare ? dot(up, block.pose[body].position) : splat<Lane>(1e30);
    for (; index < model.geoms.size && model.geoms[index].body == body; ++index) {
      for_lowest_points(model.geoms[index].kind, block.shape[index], up,
                        [&](int, const Vec3<Lane>& point) { lowest = min(lowest, dot(up, point)); });
    }
    out.put(origin_height(block) + lowest);
  }
}

// For the limits, the rig itself and the ground in turn: the count of overlaps, their total depth and the deepest.
// Margins do not count as depth. Needs the bodies placed.
template <class Lane>
SUREFOOT_PASS void measure_overlaps(Block<Lane>& block, Column<Lane> out) {
  block.live = Lane{} == 0;
  find_coordinates(block, false);
  place_shapes(block);
  for (int dof = 0; dof < block.model.dofs.size; ++dof) block.speed[dof] = Lane{};
  for (int body = 0; body < block.model.bodies.size; ++body) block.twist[body] = Twist<Lane>{};
  for (int kind = 0; kind < kConstraintKinds; ++kind) {
    const int hits = kind == kLimit  ? find_limit_hits(block)
                     : kind == kSelf ? find_self_hits(block)
                                     : find_ground_hits(block);
    Lane count{}, total{}, deepest{};
    for (int hit = 0; hit < hits; ++hit) {
      const Lane depth =
          max(-block.contacts[hit].gap - block.model.candidates[kind][block.hits[hit].candidate].margin, Lane{});
      count += masked(depth > 0, splat<Lane>(1)), total += depth, deepest = max(deepest, depth);
    }
    out.put({count, total, deepest});
  }
}

}  // namespace surefoot
