// Forward dynamics, as the list of its stages. docs/solver.md has the mathematics of each.
#pragma once

#include "collision/collision.h"
#include "constraint/pgs.h"
#include "constraint/rows.h"
#include "dynamics/actuators.h"
#include "dynamics/articulated_body.h"
#include "dynamics/forces.h"
#include "dynamics/kinematics.h"
#include "runtime/kernel.h"

namespace surefoot {

// Needs the bodies placed. Leaves the whitened accelerations in `block.torque`.
template <class Lane>
void smooth_dynamics(Block<Lane>& block, const Implicit<RealOf<Lane>>& ahead, bool pushed) {
  find_coordinates(block, false);
  find_bias_forces(block);
  if (block.model.connects.size) find_connect_drift(block);
  external_forces(block, pushed);
  joint_forces(block, ahead, false);
  factorise(block);
}

// The speeds that the step would end with if nothing touched. The soft model needs only their change, whitened.
template <class Lane>
void free_motion(Block<Lane>& block) {
  if (!block.model.soft) return predict_free_motion(block);
  for (int dof = 0; dof < block.model.dofs.size; ++dof) {
    block.whitened[dof] = block.whitened_free[dof] = block.model.dt * block.torque[dof];
  }
}

template <class Lane>
void constrained_motion(Block<Lane>& block, const Job<RealOf<Lane>>& job) {
  const auto& model = block.model;
  const int dofs = model.dofs.size;
  if (model.weighted && has_rows(block)) whiten_speeds(block);
  build_rows(block);
  lap(job, kRows);
  if (block.rows_count) {
    // Nothing follows a reading to improve on it, and the share of each contact converges last.
    const bool reading = job.work == Work::forward;
    solve_constraints(block, reading ? (is_single<Lane> ? 1000 : 10000) : model.most_sweeps,
                      reading ? RealOf<Lane>(is_single<Lane> ? 2e-4 : 1e-7) : model.tolerance, reading);
  }
  // A world without constraints gets exact zeros from them.
  for (int dof = 0; dof < dofs; ++dof)
    block.gain[dof] = block.whitened[dof] - (model.soft ? Lane{} : block.whitened_free[dof]);
  if (model.soft || block.rows_count) unwhiten(block, block.gain);
  for (int dof = 0; dof < dofs; ++dof) {
    block.speed[dof] = (model.soft ? block.state.qvel[dof] : block.speed[dof]) + block.gain[dof];
    if (!model.soft) block.gain[dof] += model.dt * block.torque[dof];
  }
  lap(job, kSweeps);
}

// Needs the bodies placed. Leaves the speeds one step on in `block.speed`, and their change in `block.gain`.
template <class Lane>
[[gnu::noinline]] void forward(Block<Lane>& block, const Implicit<RealOf<Lane>>& ahead, const Job<RealOf<Lane>>& job) {
  smooth_dynamics(block, ahead, job.pushed);
  free_motion(block);
  lap(job, kDynamics);
  collide(block);
  lap(job, kCollision);
  const bool bounded = block.model.bounded_servos && ahead.servos && !ahead.deferred;
  for (int attempt = 0;; ++attempt) {
    constrained_motion(block, job);
    if (!bounded || !weaken_servos(block, attempt)) return;
    joint_forces(block, ahead, true);
    factorise(block);
    free_motion(block);
    lap(job, kDynamics);
  }
}

}  // namespace surefoot
