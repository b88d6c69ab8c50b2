// What acts on the joints: springs, dampers and actuators.
#pragma once

#include "model/workspace.h"

namespace surefoot {

// How far ahead each kind of force is taken: 0 for now, or the step h for its end. A spring k and a damper c then give
//   (M + h c + h^2 k) a = -k (x + h v) - c v,
// which is stable for any gains.
template <class Real>
struct Implicit {
  Real springs, dampers, servos;  // the last is a servo's damping; its stiffness is a spring
  bool deferred;                  // as in MuJoCo, the constraints see M alone, and h c comes after them
};

template <class Real>
SUREFOOT_INLINE Implicit<Real> implicit_terms(const Model<Real>& model) {
  const Real h = model.dt;
  if (model.integrator == kMomentum) return {h, h, h, false};
  if (!model.implicit_damping) return {};
  return {0, h, model.integrator == kImplicitFast ? h : 0, model.soft != 0};
}

// Each world changes from its earlier controls to the new ones when its delay has passed.
template <class Lane>
void switch_controls(Block<Lane>& block, int steps_taken) {
  if (!block.delayed) return;
  const Mask<Lane> due = block.delay == RealOf<Lane>(steps_taken);
  if (!any<Lane>(due)) return;
  for (int i = 0; i < block.model.actuators.size; ++i) {
    block.control[i] = select(due, block.next_control[i], block.control[i]);
  }
}

// `weakened` applies `block.servo_scale`.
template <class Lane>
SUREFOOT_PASS void joint_forces(Block<Lane>& block, const Implicit<RealOf<Lane>> ahead, bool weakened) {
  const auto& model = block.model;
  const Lane* qvel = block.state.qvel;
  for (int index = 0; index < model.dofs.size; ++index) {
    const auto& dof = model.dofs[index];
    const auto drag = dof.damping + ahead.springs * dof.stiffness;
    block.torque[index] = dof.stiffness * (dof.spring_rest - block.coordinate[index]) - drag * qvel[index];
    block.diagonal[index] = splat<Lane>(dof.armature + (ahead.deferred ? 0 : ahead.dampers * drag));
    block.implicit[index] = splat<Lane>(ahead.dampers * drag), block.actuation[index] = Lane{};
  }
  Lane* inertia = ahead.deferred ? block.implicit : block.diagonal;
  for (int index = 0; index < model.actuators.size; ++index) {
    const auto& actuator = model.actuators[index];
    Lane input = actuator.filtered ? block.state.activation[index] : block.control[index];
    if (actuator.period) {  // as in MuJoCo, it takes the shorter way round
      Lane error = input;
      for (int k = 0; k < actuator.dofs; ++k) error -= actuator.gear[k] * block.coordinate[actuator.dof + k];
      input -= actuator.period * round(error * (1 / actuator.period));
    }
    Lane wanted = actuator.gain * input + actuator.bias, drag{};
    if (actuator.servo) {  // its gain and bias are scaled too, so that its target stays
      const Lane stiffer = block.parameters.stiffness[index], damper = block.parameters.damping[index];
      const Lane stiffness = actuator.stiffness * stiffer;
      drag = actuator.damping * damper + ahead.springs * stiffness;
      wanted *= actuator.stiffness ? stiffer : damper;
      for (int k = 0, dof = actuator.dof; k < actuator.dofs; ++k, ++dof) {
        wanted -= actuator.gear[k] * (stiffness * block.coordinate[dof] + drag * qvel[dof]);
      }
    }
    const Lane allowed = clamp(wanted, splat<Lane>(actuator.force_range[0]), splat<Lane>(actuator.force_range[1]));
    const Lane strength = block.parameters.strength[index] * (weakened ? block.servo_scale[index] : splat<Lane>(1));
    const Lane force = block.actuator_force[index] = allowed * strength;
    for (int k = 0, dof = actuator.dof; k < actuator.dofs; ++k, ++dof) {
      block.torque[dof] += actuator.gear[k] * force, block.actuation[dof] += actuator.gear[k] * force;
    }
    block.slope[index] = Lane{};
    if (!actuator.servo || !ahead.servos) continue;
    // MuJoCo drops a saturated servo's damping. At long steps that would throw a light limb past its target, so our own
    // integrator gives it gains just low enough to be at its limit.
    const Lane saturated = ahead.springs ? clamp(allowed / wanted, Lane{}, splat<Lane>(1)) : Lane{};
    const Lane slope = select(allowed == wanted, splat<Lane>(1), saturated) * strength * drag;
    if (!ahead.deferred) block.slope[index] = slope;
    for (int k = 0; k < actuator.dofs; ++k)
      inertia[actuator.dof + k] += ahead.servos * actuator.gear_squared[k] * slope;
  }
  for (int index = 0; model.joint_force_ranges && index < model.dofs.size; ++index) {
    const auto& dof = model.dofs[index];
    const Lane wanted = block.actuation[index];
    const Lane allowed = block.actuation[index] =
        clamp(wanted, splat<Lane>(dof.force_range[0]), splat<Lane>(dof.force_range[1]));
    block.torque[index] += allowed - wanted;
    block.implicit[index] = select(allowed == wanted, block.implicit[index], splat<Lane>(ahead.dampers * dof.damping));
  }
}

// The force that an actuator gave, now that the new speeds are known.
template <class Lane>
Lane realised_force(const Block<Lane>& block, int index) {
  const auto& actuator = block.model.actuators[index];
  Lane force = block.actuator_force[index];
  for (int k = 0, dof = actuator.dof; actuator.servo && k < actuator.dofs; ++k, ++dof) {
    force -= actuator.gear[k] * block.slope[index] * (block.speed[dof] - block.state.qvel[dof]);
  }
  return force;
}

// A servo's implicit part can take it past its force range when something drives its joint. This scales such servos
// down, and says whether there were any, so that the step must be solved again. A weaker servo yields further, so each
// attempt overshoots more than the last, and the final one turns the servo off.
template <class Lane>
SUREFOOT_PASS bool weaken_servos(Block<Lane>& block, int attempt) {
  using Real = RealOf<Lane>;
  constexpr int kAttempts = 8;
  constexpr Real kRounding = 1e-5;
  Mask<Lane> any_over{};
  for (int index = 0; index < block.model.actuators.size; ++index) {
    const auto& actuator = block.model.actuators[index];
    Lane& scale = block.servo_scale[index];
    if (!attempt) scale = splat<Lane>(1);
    if (!actuator.servo) continue;
    const Lane force = realised_force(block, index), strength = block.parameters.strength[index];
    const Lane bound =
        strength * select(force > 0, splat<Lane>(actuator.force_range[1]), splat<Lane>(-actuator.force_range[0]));
    const Mask<Lane> over = (abs(force) > max(bound, Lane{}) * (1 + kRounding)) & (bound >= 0) & block.live;
    const Lane share = bound / abs(force), overshoot = min(2 * (1 - share), splat<Lane>(0.004));
    const Lane aim = attempt < kAttempts ? 1 - overshoot * Real(1 << attempt) : Lane{};
    scale = select(over, scale * aim * share, scale), any_over |= over;
  }
  return any<Lane>(any_over);
}

// Records each actuator's force, and moves its activation on. `lag` is the control less the activation.
template <class Lane>
SUREFOOT_PASS void update_actuators(Block<Lane>& block, const Lane* lag = nullptr) {
  for (int index = 0; index < block.model.actuators.size; ++index) {
    const auto& actuator = block.model.actuators[index];
    block.state.actuator_force[index] = realised_force(block, index);
    Lane& activation = block.state.activation[index];
    activation = actuator.filtered
                     ? clamp(activation + (lag ? lag[index] : block.control[index] - activation) * actuator.filter_step,
                             splat<Lane>(actuator.activation_range[0]), splat<Lane>(actuator.activation_range[1]))
                     : block.control[index];
  }
}

}  // namespace surefoot
