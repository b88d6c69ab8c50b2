// One step of extended position-based dynamics, in substeps of one sweep each (Mueller et al. 2020, "Detailed rigid
// body simulation with extended position based dynamics"). docs/solver.md says where it departs from that paper.
#pragma once

#include "step.h"
#include "xpbd/ground.h"

namespace surefoot::xpbd {

// Gravity, the gyroscopic torque, pushes, and the motors' last torques.
template <class Lane>
SUREFOOT_PASS void accelerate(Workspace<Lane>& work, bool pushed) {
  const auto& parameters = work.block.parameters;
  const Vec3<Lane> fall = Vec3<Lane>::of(work.model.gravity) * work.h;
  if (work.model.floating) work.frame.velocity += fall;
  for (int index = 0; index < work.model.bodies.size; ++index) {
    Link<Lane>& link = work.links[index];
    if (!work.model.floating) link.velocity += fall;
    Vec3<Lane> torque = cross(parameters.inertia[index].about_centre * link.spin, link.spin);
    if (pushed) {
      const Wrench<Lane>& push = parameters.push[index];
      link.velocity += push.linear * (work.constants[index].inverse_mass * work.h);
      torque += link.orientation.inverse() * push.angular;
      work.angular_momentum += (push.angular + cross(link.centre, push.linear)) * work.h;
    }
    link.spin += work.constants[index].inverse_inertia * (torque * work.h);
  }
  for (int index = work.first_jointed; index < work.model.bodies.size; ++index) {
    work.twist_joint(index, work.links[index].motor * work.h);
  }
}

// The orientation after a substep. The series for tan(a / 2) makes the angle right to fifth order.
template <class Lane>
Quat<Lane> turned(const Link<Lane>& link, RealOf<Lane> h) {
  const Vec3<Lane> half = link.spin * (h / 2);
  return (link.orientation * Quat<Lane>{1 - dot(half, half) * RealOf<Lane>(1. / 3), half}).normalized();
}

template <class Lane>
SUREFOOT_PASS void predict(Workspace<Lane>& work) {
  for (int index = 0; index < work.model.bodies.size; ++index) {
    const Link<Lane>& link = work.links[index];
    const Constants<Lane>& own = work.constants[index];
    Prediction<Lane>& next = work.predicted[index];
    next.centre = link.centre + link.velocity * work.h;
    next.rotation = turned(link, work.h).matrix();
    next.inverse_inertia = own.inverse_inertia.rotated(next.rotation);
    next.inverse_mass = own.inverse_mass;
    next.shift = next.turn = Vec3<Lane>{};
  }
}

// Velocities follow from the corrections, not from a difference of positions, which would lose half their digits.
template <class Lane>
SUREFOOT_PASS void update_velocities(Workspace<Lane>& work) {
  for (int index = 0; index < work.model.bodies.size; ++index) {
    const Prediction<Lane>& next = work.predicted[index];
    work.links[index].velocity += next.shift * (1 / work.h);
    work.links[index].spin += next.rotation.transposed_times(next.turn) * (1 / work.h);
  }
}

// With Kahan's compensated sum, as in the other solver.
template <class Lane>
void move_frame(Workspace<Lane>& work, const Vec3<Lane>& by) {
  const Vec3<Lane> travel = by + Vec3<Lane>::load(work.block.state.remainder), old = work.frame.origin;
  work.frame.origin += travel;
  (travel - (work.frame.origin - old)).store(work.block.state.remainder);
}

template <class Lane>
SUREFOOT_PASS void move_links(Workspace<Lane>& work) {
  for (Link<Lane>*link = work.links, *end = link + work.model.bodies.size; link < end; ++link) {
    link->centre += link->velocity * work.h;
    link->orientation = turned(*link, work.h);
  }
  move_frame(work, work.frame.velocity * work.h);
}

// About the frame's origin.
template <class Lane>
SUREFOOT_PASS Wrench<Lane> sum_momentum(const Workspace<Lane>& work) {
  Wrench<Lane> sum{};
  for (int index = 0; index < work.model.bodies.size; ++index) {
    const Link<Lane>& link = work.links[index];
    const RigidInertia<Lane>& own = work.block.parameters.inertia[index];
    sum += force_at(link.velocity * own.mass, link.centre);
    sum.angular += link.orientation * (own.about_centre * link.spin);
  }
  return sum;
}

// Brings the frame back to the centre of mass, and gives the whole rig the spin that the sweeps took from it.
template <class Lane>
SUREFOOT_PASS void restore_momentum(Workspace<Lane>& work) {
  using Vector = Vec3<Lane>;
  Lane mass{};
  Vector moment{};
  Symmetric3<Lane> inertia{};
  for (int index = 0; index < work.model.bodies.size; ++index) {
    const Link<Lane>& link = work.links[index];
    const RigidInertia<Lane>& own = work.block.parameters.inertia[index];
    mass += own.mass, moment += link.centre * own.mass;
    inertia += own.about_centre.rotated(link.orientation.matrix()) + point_inertia(link.centre, link.centre * own.mass);
  }
  const Wrench<Lane> momentum = sum_momentum(work);
  const Vector centre = moment * (1 / mass), velocity = momentum.linear * (1 / mass);
  const Vector spin = (inertia + point_inertia(centre, -moment)).solve(work.angular_momentum - momentum.angular);
  for (Link<Lane>*link = work.links, *end = link + work.model.bodies.size; link < end; ++link) {
    link->centre -= centre;
    link->velocity += cross(spin, link->centre) - velocity;
    link->spin += link->orientation.inverse() * spin;
  }
  move_frame(work, centre);
  work.frame.velocity += velocity;
  work.angular_momentum -= cross(centre, momentum.linear);
}

// Needs the joints' angles, and leaves the next ones.
template <class Lane>
void substep(Workspace<Lane>& work, bool pushed, Stopwatch* stopwatch) {
  const auto lap = [stopwatch](Phase phase) {
    if (stopwatch) stopwatch->lap(phase);
  };
  accelerate(work, pushed);
  predict(work);
  lap(kDynamics);
  solve_joints(work);
  lap(kSweeps);
  solve_ground(work);
  lap(kCollision);
  update_velocities(work);
  solve_motors(work);
  solve_limits(work);
  lap(kRows);
  remember_slips(work);
  move_links(work);
  read_angles(work);
  lap(kIntegration);
}

// Needs `block.control`, and leaves the bodies placed.
template <class Lane>
void step(Block<Lane>& block, Arena<Lane>& arena, int steps, bool pushed, Stopwatch* stopwatch) {
  const auto& model = block.model;
  Workspace<Lane> work(block, arena);
  WarmStart<Lane>* contacts = block.state.warm_start[kGround];
  for (int i = 0; i < model.qpos_size; ++i) block.first_qpos[i] = block.state.qpos[i];
  for (int dof = 0; dof < model.dofs.size; ++dof) block.coordinate[dof] = Lane{};
  block.live = (*block.state.diverged == 0) & is_bounded(block);
  find_constants(work);
  make_links(work);
  read_angles(work);
  for (int i = 0; i < steps; ++i) {
    switch_controls(block, i);
    for (int point = 0; point < model.slots[kGround]; ++point) contacts[point] = {splat<Lane>(point + 1), Vec3<Lane>{}};
    if (model.floating) work.angular_momentum = sum_momentum(work).angular;
    for (int k = 0; k < model.xpbd_substeps; ++k) substep(work, pushed, stopwatch);
    if (model.floating) restore_momentum(work);
    read_speeds(work, block.speed);
    // A motor's torque moves toward a target within its range, and that target is what is reported.
    for (int index = 0; index < model.actuators.size; ++index) block.slope[index] = Lane{};
    update_actuators(block);
    if (model.floating) work.frame.velocity.store(block.state.qvel), work.links[0].spin.store(block.state.qvel + 3);
    block.live &= is_bounded(block);
  }
  read_state(work);
  block.live &= is_bounded(block);
  for (WarmStart<Lane>*contact = contacts, *end = contact + model.slots[kGround]; contact < end; ++contact) {
    *contact = {masked(block.live, contact->key), select(block.live, contact->impulse, Vec3<Lane>{})};
  }
  freeze_diverged(block);
}

}  // namespace surefoot::xpbd
