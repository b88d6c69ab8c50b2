// What users read of a block.
#pragma once

#include "collision/clearance.h"
#include "collision/collision.h"
#include "dynamics/kinematics.h"
#include "model/outputs.h"

namespace surefoot {

// Each body's force from the last step's contacts: from the ground as `linear`, and from the rig itself as `angular`.
template <class Lane>
void sum_contact_forces(Block<Lane>& block) {
  const auto& model = block.model;
  for (int index = 0; index < model.bodies.size; ++index) block.force[index] = Wrench<Lane>{};
  for (int kind = kSelf; kind <= kGround; ++kind) {
    for (int lane = 0; lane < width<Lane>; ++lane) {
      for (int slot = 0; slot < model.slots[kind]; ++slot) {
        const WarmStart<Lane>& memory = block.state.warm_start[kind][slot];
        const auto* candidate = candidate_of(model.candidates[kind], at(memory.key, lane));
        if (!candidate) break;
        const auto add = [&](int body, RealOf<Lane> scale) {
          Wrench<Lane>& both = block.force[body];
          Vec3<Lane>& force = kind == kGround ? both.linear : both.angular;
          at(force.x, lane) += scale * at(memory.impulse.x, lane);
          at(force.y, lane) += scale * at(memory.impulse.y, lane);
          at(force.z, lane) += scale * at(memory.impulse.z, lane);
        };
        add(candidate->body, 1 / model.dt);
        if (kind == kSelf) add(candidate->other_body, -1 / model.dt);
      }
    }
  }
}

// Needs the bodies placed.
template <class Lane>
SUREFOOT_PASS void measure(Block<Lane>& block, Output<Lane> out) {
  const auto& model = block.model;
  const int bodies = model.bodies.size;
  find_coordinates(block, true);
  propagate_velocity(block, 0);
  centroidal_dynamics(block);
  place_shapes(block);
  sum_contact_forces(block);

  const MeasuredRows rows(model, out);
  out.put(rows.qpos, block.state.qpos, model.qpos_size);
  out.put(rows.qvel, block.state.qvel, model.dofs.size);
  out.put(rows.coordinates, block.coordinate, model.dofs.size);
  out.put(rows.activations, block.state.activation, model.actuators.size);
  out.put(rows.actuator_forces, block.state.actuator_force, model.actuators.size);
  out.put(rows.diverged, *block.state.diverged);
  out.put(rows.centre_of_mass, block.origin + block.centroidal.inertia.centre);
  out.put(rows.centre_velocity, block.centroidal.joint_momentum.linear * (1 / block.centroidal.inertia.mass));
  out.put(rows.angular_momentum, block.centroidal.joint_momentum.angular);
  for (int i = 0; i < bodies; ++i) {
    out.put(rows.positions + 3 * i, block.origin + block.pose[i].position);
    out.put(rows.rotations + 9 * i, block.pose[i].rotation);
    out.put(rows.velocities + 3 * i, velocity_at(block.twist[i], block.pose[i].position));
    out.put(rows.angular_velocities + 3 * i, block.twist[i].angular);
    out.put(rows.ground_forces + 3 * i, block.force[i].linear);
    out.put(rows.self_forces + 3 * i, block.force[i].angular);
  }
  find_clearances(block, block.clearance);
  out.put(rows.clearances, block.clearance, bodies);
  out.put(rows.ground_height, ground_height_below_root(block));
}

// Margins do not count as depth. Needs the bodies placed.
template <class Lane>
SUREFOOT_PASS void measure_overlaps(Block<Lane>& block, Output<Lane> out) {
  const OverlapRows rows(block.model, out);
  block.live = Lane{} == 0;
  find_coordinates(block, false);
  for (int dof = 0; dof < block.model.dofs.size; ++dof) block.speed[dof] = Lane{};
  for (int body = 0; body < block.model.bodies.size; ++body) block.twist[body] = Twist<Lane>{};
  Vec3<Lane> sums[kConstraintKinds] = {};
  block.overlaps = sums;
  collide(block);
  for (int kind = 0; kind < kConstraintKinds; ++kind) out.put(rows.of_kind[kind], sums[kind]);
}

}  // namespace surefoot
