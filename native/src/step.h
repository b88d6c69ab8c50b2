// One step of each integrator, and a call's run of steps.
#pragma once

#include "dynamics/implicit.h"
#include "dynamics/integration.h"
#include "forward.h"
#include "report.h"

namespace surefoot {

// `report` is called with the step's last forward dynamics, which is what MuJoCo's mjData holds after a step.

// Our own. Needs the kinematics of the present state, and leaves those of the next.
template <class Lane, class Report>
void momentum_step(Block<Lane>& block, const Job<RealOf<Lane>>& job, Report report) {
  forward(block, implicit_terms(block.model), job);
  store_impulses(block);
  report();
  update_actuators(block);
  integrate_momentum(block);
}

// Semi-implicit Euler, and implicitfast, which differs only in which dampers are implicit.
template <class Lane, class Report>
void euler_step(Block<Lane>& block, const Job<RealOf<Lane>>& job, Report report) {
  const auto ahead = implicit_terms(block.model);
  forward_kinematics(block);
  forward(block, ahead, job);
  store_impulses(block);
  report();
  if (ahead.deferred) damp_implicitly(block);
  if (block.model.integrator == kImplicitFast && block.model.floating && block.model.dofs.size == kRootDofs) {
    centroidal_dynamics(block), turn_implicitly(block);
  }
  update_actuators(block);
  for (int dof = 0; dof < block.model.dofs.size; ++dof) block.state.qvel[dof] = block.speed[dof];
  move_joints(block, block.speed, block.model.dt, 0);
}

// Replaces the last stage's `travel` by this stage's: h times the speeds. For a ball that is the rate of its rotation
// vector from the start of the step, which keeps the fourth order (Munthe-Kaas 1998).
template <class Lane>
void find_travel(Block<Lane>& block, RealOf<Lane> reached) {
  for (const auto& joint : block.model.joints) {
    const Lane* speed = block.state.qvel + joint.dof;
    Lane* travel = block.travel + joint.dof;
    if (joint.kind != kBall) {
      *travel = block.model.dt * *speed;
      continue;
    }
    const Vec3<Lane> turn = Vec3<Lane>::load(travel) * reached, spin = Vec3<Lane>::load(speed),
                     twisted = cross(turn, spin);
    ((spin + twisted * RealOf<Lane>(0.5) + cross(turn, twisted) * RealOf<Lane>(1.0 / 12)) * block.model.dt)
        .store(travel);
  }
}

// The classical fourth-order Runge-Kutta. A rigid contact's impulse is for a whole step, so the later stages keep the
// first one's.
template <class Lane, class Report>
void runge_kutta_step(Block<Lane>& block, const Job<RealOf<Lane>>& job, Report report) {
  using Real = RealOf<Lane>;
  constexpr Real reach[] = {0, 0.5, 0.5, 1, 1}, weight[] = {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6};
  const auto& model = block.model;
  const int dofs = model.dofs.size, actuators = model.actuators.size;
  State<Lane>& state = block.state;
  for (int i = 0; i < model.qpos_size; ++i) block.start_qpos[i] = state.qpos[i];
  for (int i = 0; i < dofs; ++i)
    block.start_qvel[i] = state.qvel[i], block.travel[i] = block.sum_travel[i] = block.sum_gain[i] = Lane{};
  for (int i = 0; i < actuators; ++i) block.start_activation[i] = state.activation[i], block.sum_lag[i] = Lane{};
  for (int stage = 0; stage < 4; ++stage) {
    const bool last = stage == 3;
    forward_kinematics(block);
    if (model.soft || stage == 0) {
      forward(block, {}, job);
      store_impulses(block);
      for (int i = 0; !model.soft && i < dofs; ++i) block.held_gain[i] = block.gain[i] - model.dt * block.torque[i];
      if (last || !model.soft) report();
    } else {
      smooth_dynamics(block, {}, job.pushed);
      unwhiten(block, block.torque);
      for (int i = 0; i < dofs; ++i) block.gain[i] = block.held_gain[i] + model.dt * block.torque[i];
    }
    find_travel(block, reach[stage]);
    for (int i = 0; i < dofs; ++i) {
      block.sum_travel[i] += weight[stage] * block.travel[i], block.sum_gain[i] += weight[stage] * block.gain[i];
      state.qvel[i] = block.start_qvel[i] + (last ? block.sum_gain[i] : reach[stage + 1] * block.gain[i]);
    }
    for (int i = 0; i < actuators; ++i) {
      const Lane lag = block.control[i] - state.activation[i];
      block.sum_lag[i] += weight[stage] * lag;
      state.activation[i] =
          block.start_activation[i] + (last ? 0 : reach[stage + 1] * model.actuators[i].filter_rate) * lag;
    }
    for (int i = 0; i < model.qpos_size; ++i) state.qpos[i] = block.start_qpos[i];
    move_joints(block, last ? block.sum_travel : block.travel, reach[stage + 1], 0, !last);
    lap(job, kIntegration);
  }
  update_actuators(block, block.sum_lag);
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
    for (Lane* value = state.diverged + 1; value < state.end; ++value) *value = masked(live, *value);
  }
  *state.diverged = masked(~live, splat<Lane>(1));
}

// Needs `block.control`. Calls `report` in the last step.
template <class Lane, class Report>
void step(Block<Lane>& block, const Job<RealOf<Lane>>& job, Report report) {
  const int integrator = block.model.integrator;
  block.stepping = true;
  for (int i = 0; i < block.model.qpos_size; ++i) block.first_qpos[i] = block.state.qpos[i];
  block.live = (*block.state.diverged == 0) & is_bounded(block);
  if (integrator == kMomentum) update_kinematics(block);
  for (int i = 1; i <= job.substeps; ++i) {
    const auto report_last = [&] {
      if (i == job.substeps) report();
    };
    switch_controls(block, i - 1);
    if (integrator == kMomentum) {
      momentum_step(block, job, report_last);
    } else if (integrator == kRungeKutta) {
      runge_kutta_step(block, job, report_last);
    } else {
      euler_step(block, job, report_last);
    }
    block.live &= is_bounded(block);
    lap(job, kIntegration);
  }
  freeze_diverged(block);
}

}  // namespace surefoot
