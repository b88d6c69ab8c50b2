// What acts on the joints (springs, dampers, actuators) and on the bodies (pushes, air).
#pragma once

#include "model/workspace.h"

namespace surefoot {

// A spring k and a damper c are taken at the end of the step:
//   (M + h c + h^2 k) a = -k (x + h v) - c v.
// That is stable for any gains. With h = 0 it gives the instantaneous acceleration.
template <class Lane>
SUREFOOT_PASS void joint_forces(Block<Lane>& block, RealOf<Lane> h) {
  const auto& model = block.model;
  const Lane* qvel = block.state.qvel;
  for (int index = 0; index < model.dofs.size; ++index) {
    const auto& dof = model.dofs[index];
    const auto drag = dof.damping + h * dof.stiffness;
    block.torque[index] = dof.stiffness * (dof.spring_rest - block.coordinate[index]) - drag * qvel[index];
    block.diagonal[index] = splat<Lane>(dof.armature + h * drag);
  }
  for (int index = 0; index < model.actuators.size; ++index) {
    const auto& actuator = model.actuators[index];
    const auto drag = actuator.damping + h * actuator.stiffness;
    Lane input = actuator.filtered ? block.state.activation[index] : block.control[index];
    if (actuator.period) {  // as in MuJoCo, it takes the shorter way round
      Lane error = input;
      for (int k = 0; k < actuator.dofs; ++k) error -= actuator.gear[k] * block.coordinate[actuator.dof + k];
      input -= actuator.period * round(error * (1 / actuator.period));
    }
    Lane wanted = actuator.gain * input + actuator.bias;
    for (int k = 0, dof = actuator.dof; actuator.servo && k < actuator.dofs; ++k, ++dof) {
      wanted -= actuator.gear[k] * (actuator.stiffness * block.coordinate[dof] + drag * qvel[dof]);
    }
    const Lane allowed = clamp(wanted, splat<Lane>(actuator.force_range[0]), splat<Lane>(actuator.force_range[1]));
    const Lane strength = block.parameters.strength[index];
    block.actuator_force[index] = allowed * strength;
    for (int k = 0; k < actuator.dofs; ++k) block.torque[actuator.dof + k] += actuator.gear[k] * (allowed * strength);
    if (!actuator.servo) continue;
    // A saturated servo acts as one with gains just low enough to be at its limit. Dropping its implicit part
    // instead would throw a light limb past its target in one step.
    const Lane share = select(allowed == wanted, splat<Lane>(1), clamp(allowed / wanted, Lane{}, splat<Lane>(1)));
    const Lane slope = block.slope[index] = share * strength * drag;
    for (int k = 0; k < actuator.dofs; ++k) block.diagonal[actuator.dof + k] += h * actuator.gear_squared[k] * slope;
  }
}

// Records the force that each actuator gave, now that the new speeds are known, and moves the activations on.
template <class Lane>
SUREFOOT_PASS void update_actuators(Block<Lane>& block) {
  for (int index = 0; index < block.model.actuators.size; ++index) {
    const auto& actuator = block.model.actuators[index];
    Lane force = block.actuator_force[index];
    for (int k = 0, dof = actuator.dof; actuator.servo && k < actuator.dofs; ++k, ++dof) {
      force -= actuator.gear[k] * block.slope[index] * (block.speed[dof] - block.state.qvel[dof]);
    }
    block.state.actuator_force[index] = force;
    Lane& activation = block.state.activation[index];
    activation = actuator.filtered
                     ? clamp(activation + (block.control[index] - activation) * actuator.filter_step,
                             splat<Lane>(actuator.activation_range[0]), splat<Lane>(actuator.activation_range[1]))
                     : block.control[index];
  }
}

// MuJoCo's inertia-box model: viscous resistance as for a sphere, and quadratic drag on each face of the box.
// Returns the force, and the torque about the centre of mass.
template <class Lane>
Wrench<Lane> air_drag(const Block<Lane>& block, int index, const Vec3<Lane>& root_velocity) {
  using Real = RealOf<Lane>;
  const auto& model = block.model;
  const Real* side = model.bodies[index].drag_box;
  const Mat3<Lane> axes = (block.pose[index].orientation * Quat<Lane>::of(model.bodies[index].principal_axes)).matrix();
  const Vec3<Lane> spin = axes.transposed_times(block.twist[index].angular);
  const Vec3<Lane> flow = axes.transposed_times(velocity_at(block.twist[index], block.inertia[index].centre) +
                                                root_velocity - Vec3<Lane>::of(model.wind));
  const Real diameter = (side[0] + side[1] + side[2]) / 3, viscous = Real(3.14159265358979323846) * model.viscosity;
  Lane force[3], torque[3];
  for (int i = 0; i < 3; ++i) {
    const Real a = side[(i + 1) % 3], b = side[(i + 2) % 3];
    force[i] = -flow[i] * (3 * viscous * diameter + model.air_density * a * b / 2 * abs(flow[i]));
    torque[i] = -spin[i] * (viscous * diameter * diameter * diameter +
                            model.air_density * side[i] * (a * a * a * a + b * b * b * b) / 64 * abs(spin[i]));
  }
  return {axes * Vec3<Lane>::load(torque), axes * Vec3<Lane>::load(force)};
}

template <class Lane>
SUREFOOT_PASS void external_forces(Block<Lane>& block, bool pushed) {
  const auto& model = block.model;
  const bool air = model.air_density > 0 || model.viscosity > 0;
  block.external_impulse = Wrench<Lane>{};
  if (!pushed && !air) return;
  Vec3<Lane> root_velocity{};
  for (int dof = 0; dof < model.root_slides; ++dof) root_velocity += block.axis[dof].linear * block.state.qvel[dof];
  for (int index = 0; index < model.bodies.size; ++index) {
    Wrench<Lane> wrench = block.parameters.push[index];
    if (air) wrench += air_drag(block, index, root_velocity);
    wrench.angular += cross(block.inertia[index].centre, wrench.linear);
    block.force[index] -= wrench;
    block.external_impulse += wrench * splat<Lane>(model.dt);
  }
}

}  // namespace surefoot
