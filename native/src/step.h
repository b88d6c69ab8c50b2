// One step, as the list of its stages. docs/solver.md has the mathematics of each.
#pragma once

#include "collision/collision.h"
#include "constraint/pgs.h"
#include "constraint/rows.h"
#include "dynamics/articulated_body.h"
#include "dynamics/forces.h"
#include "dynamics/integration.h"
#include "runtime/kernel.h"

namespace surefoot {

// Needs the kinematics of the present state. Leaves the whitened accelerations in `block.torque`.
template <class Lane>
void unconstrained_dynamics(Block<Lane>& block, RealOf<Lane> h, bool pushed) {
  find_coordinates(block, false);
  joint_forces(block, h);
  find_bias_forces(block);
  external_forces(block, pushed);
  factorise(block);
}

// Needs the kinematics of the present state, and leaves those of the next.
template <class Lane>
void substep(Block<Lane>& block, bool pushed, Stopwatch* stopwatch) {
  const auto lap = [stopwatch](Phase phase) {
    if (stopwatch) stopwatch->lap(phase);
  };
  unconstrained_dynamics(block, block.model.dt, pushed);
  predict_free_motion(block);
  lap(kDynamics);
  place_shapes(block);
  fill_slots<kLimit>(block, find_limit_hits(block));
  fill_slots<kSelf>(block, find_self_hits(block));
  fill_slots<kGround>(block, find_ground_hits(block));
  lap(kCollision);
  build_rows(block);
  lap(kRows);
  block.model.floating ? gauss_seidel<kRootDofs>(block) : gauss_seidel<0>(block);
  if (block.rows_count) add_constraint_response(block);
  store_impulses(block);
  lap(kSweeps);
  update_actuators(block);
  integrate(block);
  lap(kIntegration);
}

// False for speeds that no body reaches, and for NaN.
template <class Lane>
Mask<Lane> is_bounded(const Block<Lane>& block) {
  Lane squares{};
  for (int dof = 0; dof < block.model.dofs.size; ++dof) squares += block.state.qvel[dof] * block.state.qvel[dof];
  return squares < RealOf<Lane>(1e10);
}

// A diverged world goes back to where this call found it, and stays there at rest.
// Adding zero turns -0 into 0: its sign is the one trace that a neighbour's contacts could leave.
template <class Lane>
void freeze_diverged(Block<Lane>& block) {
  State<Lane>& state = block.state;
  const Mask<Lane> live = block.live;
  for (int i = 0; i < block.model.qpos_size; ++i) state.qpos[i] = select(live, state.qpos[i], block.first_qpos[i]) + 0;
  for (Lane* value = state.qvel; value < state.dropped; ++value) *value = masked(live, *value) + 0;
  if (any<Lane>(~live & (*state.diverged == 0))) {
    for (int kind = 0; kind < kConstraintKinds; ++kind) {
      for (WarmStart<Lane>*slot = state.warm_start[kind], *end = slot + block.model.slots[kind]; slot < end; ++slot) {
        *slot = {masked(live, slot->candidate), select(live, slot->impulse, Vec3<Lane>{})};
      }
    }
  }
  *state.diverged = masked(~live, splat<Lane>(1));
}

// Needs `block.control`.
template <class Lane>
void step(Block<Lane>& block, int substeps, bool pushed, Stopwatch* stopwatch) {
  for (int i = 0; i < block.model.qpos_size; ++i) block.first_qpos[i] = block.state.qpos[i];
  block.live = (*block.state.diverged == 0) & is_bounded(block);
  update_kinematics(block);
  for (int i = 0; i < substeps; ++i) {
    substep(block, pushed, stopwatch);
    block.live &= is_bounded(block);
  }
  freeze_diverged(block);
}

}  // namespace surefoot
