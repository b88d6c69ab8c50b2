// What MuJoCo's mjData holds after its forward pass, under the same names. Only the fields asked for are computed.
#pragma once

#include <initializer_list>

#include "constraint/rows.h"
#include "dynamics/articulated_body.h"
#include "dynamics/kinematics.h"
#include "model/outputs.h"

namespace surefoot {

// Adds each world's own wrench to each world's own body.
template <class Lane>
void add_in_lane(Wrench<Lane>& sum, const Wrench<Lane>& wrench, int lane, RealOf<Lane> scale) {
  for (Vec3<Lane> Wrench<Lane>::* part : {&Wrench<Lane>::angular, &Wrench<Lane>::linear}) {
    Vec3<Lane>& to = sum.*part;
    const Vec3<Lane>& from = wrench.*part;
    at(to.x, lane) += scale * at(from.x, lane), at(to.y, lane) += scale * at(from.y, lane);
    at(to.z, lane) += scale * at(from.z, lane);
  }
}

// Leaves each body's pushes, contacts and connects in `block.force`, about the root.
template <class Lane>
void sum_external_forces(Block<Lane>& block) {
  const auto& model = block.model;
  const RealOf<Lane> rate = 1 / model.dt;
  for (int body = 0; body < model.bodies.size; ++body) {
    block.force[body] = block.parameters.push[body];
    block.force[body].angular += cross(block.inertia[body].centre, block.force[body].linear);
  }
  for_solved_connects(block, [&](int body, const Wrench<Lane>& own) { block.force[body] += own * splat<Lane>(rate); });
  for_solved_slots(block, [&](int kind, int, const Slot<Lane>& slot, const Wrench<Lane>& impulse) {
    const Wrench<Lane> wrench{impulse.angular + cross(slot.point, impulse.linear), impulse.linear};
    for (int lane = 0; kind != kLimit && lane < width<Lane>; ++lane) {
      const auto* candidate = candidate_of(model.candidates[kind], at(slot.key, lane));
      if (!candidate) continue;
      add_in_lane(block.force[candidate->body], wrench, lane, rate);
      if (kind == kSelf) add_in_lane(block.force[candidate->other_body], wrench, lane, -rate);
    }
  });
}

// Leaves each body's spatial acceleration in `block.change`. The world's is upward, against gravity.
template <class Lane>
void propagate_acceleration(Block<Lane>& block) {
  const auto& model = block.model;
  for (int index = 0; index < model.bodies.size; ++index) {
    const auto& body = model.bodies[index];
    Twist<Lane> twist = index ? block.twist[body.parent] : Twist<Lane>{};
    Twist<Lane> acceleration = index ? block.change[body.parent] : Twist<Lane>{{}, -Vec3<Lane>::of(model.gravity)};
    for (int j = body.first_joint; j < body.end_joint; ++j) {
      Twist<Lane> own{};
      for (int dof = model.joints[j].dof, end = dof + (model.joints[j].kind == kBall ? 3 : 1); dof < end; ++dof) {
        own += block.axis[dof] * block.state.qvel[dof], acceleration += block.axis[dof] * (block.gain[dof] / model.dt);
      }
      acceleration += carried(twist, own), twist += own;
    }
    block.change[index] = acceleration;
  }
}

// The transpose of `whiten_speeds`, applied to what the constraints added.
template <class Lane>
void report_constraint_torques(Block<Lane>& block, const Output<Lane>& out, Index row) {
  const auto& model = block.model;
  for (int index = 0; index < model.bodies.size; ++index) block.branch_force[index] = Wrench<Lane>{};
  for (int index = model.bodies.size - 1; index >= 0; --index) {
    const auto& body = model.bodies[index];
    Wrench<Lane> passed = block.branch_force[index];
    for (int dof = body.end_dof - 1; dof >= body.first_dof; --dof) {
      const Lane whitened = (block.whitened[dof] - block.whitened_free[dof]) / model.dt;
      out.put(row + dof, whitened / block.factor[dof].scale + dot(block.axis[dof], passed));
      passed += block.factor[dof].response * whitened;
    }
    if (index) block.branch_force[body.parent] += passed;
  }
}

// A contact is its key, distance, point, normal, first tangent, force and torque. The force is on its first geom.
template <class Lane>
void report_contacts(const Block<Lane>& block, const Output<Lane>& out, int wanted_kind, Index first) {
  if (first < 0) return;
  for (Index row = 0; row < kContactRows * block.model.slots[wanted_kind]; ++row) out.put(first + row, Lane{});
  for_solved_slots(block, [&](int kind, int index, const Slot<Lane>& slot, const Wrench<Lane>& impulse) {
    if (kind != wanted_kind) return;
    const Lane present = masked(slot.key > 0, splat<Lane>(1)), rate = present / block.model.dt;
    Index row = first + kContactRows * index;
    out.put(row++, slot.key), out.put(row++, slot.distance);
    for (const Vec3<Lane>& part : {(block.origin + slot.point) * present, slot.normal * present,
                                   contact_frame(slot).y * present, impulse.linear * rate, impulse.angular * rate}) {
      out.put(row, part), row += 3;
    }
  });
}

// Needs `forward`. It writes all but the state, and overwrites the bodies' twists and forces.
template <class Lane>
[[gnu::noinline, gnu::flatten]] void report_dynamics(Block<Lane>& block, const Output<Lane>& out,
                                                     const DynamicsRows& rows) {
  const auto& model = block.model;
  const int bodies = model.bodies.size, dofs = model.dofs.size;
  propagate_velocity(block, 0);
  Lane mass{};
  Vec3<Lane> centre{};
  for (int i = 0; i < bodies; ++i)
    mass += block.inertia[i].mass, centre += block.inertia[i].centre * block.inertia[i].mass;
  centre = centre * (1 / mass);
  const auto put_twists = [&](Index row, const Twist<Lane>* twists) {
    for (int i = 0; row >= 0 && i < bodies; ++i)
      out.put(row + 6 * i, twists[i].angular), out.put(row + 6 * i + 3, velocity_at(twists[i], centre));
  };
  const auto put_wrenches = [&](Index row) {
    for (int i = 0; row >= 0 && i < bodies; ++i) {
      const Wrench<Lane>& own = block.force[i];
      out.put(row + 6 * i, own.angular - cross(centre, own.linear)), out.put(row + 6 * i + 3, own.linear);
    }
  };

  if (rows.centre_of_mass >= 0) out.put(rows.centre_of_mass, block.origin + centre);
  for (int i = 0; rows.xpos >= 0 && i < bodies; ++i) out.put(rows.xpos + 3 * i, block.origin + block.pose[i].position);
  for (int i = 0; rows.xmat >= 0 && i < bodies; ++i) out.put(rows.xmat + 9 * i, block.pose[i].rotation);
  for (int i = 0; rows.xipos >= 0 && i < bodies; ++i)
    out.put(rows.xipos + 3 * i, block.origin + block.inertia[i].centre);
  for (int i = 0; rows.cinert >= 0 && i < bodies; ++i) {
    const RigidInertia<Lane>& own = block.inertia[i];
    const Vec3<Lane> arm = own.centre - centre, moment = arm * own.mass;
    const Symmetric3<Lane> m = own.about_centre + point_inertia(arm, moment);
    const Lane values[] = {m.xx, m.yy, m.zz, m.xy, m.xz, m.yz, moment.x, moment.y, moment.z, own.mass};
    out.put(rows.cinert + 10 * i, values, 10);
  }
  put_twists(rows.cvel, block.twist);
  for (int dof = 0; rows.qacc >= 0 && dof < dofs; ++dof) out.put(rows.qacc + dof, block.gain[dof] / model.dt);
  if (rows.actuator_force >= 0) out.put(rows.actuator_force, block.actuator_force, model.actuators.size);
  if (rows.qfrc_actuator >= 0) out.put(rows.qfrc_actuator, block.actuation, dofs);
  if (rows.qfrc_constraint >= 0) report_constraint_torques(block, out, rows.qfrc_constraint);
  report_contacts(block, out, kSelf, rows.self_contacts), report_contacts(block, out, kGround, rows.ground_contacts);
  report_contacts(block, out, kLimit, rows.limit_contacts);
  if (rows.cfrc_ext >= 0 || rows.cfrc_int >= 0) sum_external_forces(block);
  put_wrenches(rows.cfrc_ext);
  if (rows.cacc >= 0 || rows.cfrc_int >= 0) propagate_acceleration(block);
  put_twists(rows.cacc, block.change);
  if (rows.cfrc_int < 0) return;
  for (int i = 0; i < bodies; ++i)
    block.force[i] = block.inertia[i].force(block.twist[i], block.change[i]) - block.force[i];
  for (int i = bodies - 1; i > 0; --i) block.force[model.bodies[i].parent] += block.force[i];
  put_wrenches(rows.cfrc_int);
}

template <class Lane>
void report_state(const Block<Lane>& block, const Output<Lane>& out, const DynamicsRows& rows) {
  if (rows.qpos >= 0) out.put(rows.qpos, block.state.qpos, block.model.qpos_size);
  if (rows.qvel >= 0) out.put(rows.qvel, block.state.qvel, block.model.dofs.size);
  if (rows.diverged >= 0) out.put(rows.diverged, *block.state.diverged);
}

}  // namespace surefoot
