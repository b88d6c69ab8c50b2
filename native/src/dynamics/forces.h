// What acts on the bodies from outside: pushes, air and gravity compensation.
#pragma once

#include "model/workspace.h"

namespace surefoot {

// MuJoCo's inertia-box model: viscous resistance as for a sphere, and quadratic drag on each face of the box.
// Returns the force, and the torque about the centre of mass. For implicitfast it leaves h times their slope.
template <class Lane>
Wrench<Lane> air_drag(Block<Lane>& block, int index, const Vec3<Lane>& root_velocity) {
  using Real = RealOf<Lane>;
  const auto& model = block.model;
  const Real* side = model.bodies[index].drag_box;
  const Mat3<Lane> axes = (block.pose[index].orientation * Quat<Lane>::of(model.bodies[index].principal_axes)).matrix();
  const Vec3<Lane> spin = axes.transposed_times(block.twist[index].angular);
  const Vec3<Lane> flow = axes.transposed_times(velocity_at(block.twist[index], block.inertia[index].centre) +
                                                root_velocity - Vec3<Lane>::of(model.wind));
  const Real diameter = (side[0] + side[1] + side[2]) / 3, viscous = Real(3.14159265358979323846) * model.viscosity;
  Lane force[3] = {}, torque[3] = {};
  if (model.implicit_air) block.air_damping[index] = ArticulatedInertia<Lane>{};
  for (int i = 0; i < 3; ++i) {
    const Real a = side[(i + 1) % 3], b = side[(i + 2) % 3];
    const Lane drag = model.air_density * a * b / 2 * abs(flow[i]);
    const Lane turning_drag = model.air_density * side[i] * (a * a * a * a + b * b * b * b) / 64 * abs(spin[i]);
    const Lane resistance = 3 * viscous * diameter + drag;
    const Lane turning_resistance = viscous * diameter * diameter * diameter + turning_drag;
    force[i] = -flow[i] * resistance, torque[i] = -spin[i] * turning_resistance;
    if (!model.implicit_air) continue;
    ArticulatedInertia<Lane>& damping = block.air_damping[index];
    damping.add_square(force_at(axes[i], block.inertia[index].centre), model.dt * (resistance + drag));
    damping.add_square({axes[i], Vec3<Lane>{}}, model.dt * (turning_resistance + turning_drag));
  }
  return {axes * Vec3<Lane>::load(torque), axes * Vec3<Lane>::load(force)};
}

template <class Lane>
SUREFOOT_PASS void external_forces(Block<Lane>& block, bool pushed) {
  const auto& model = block.model;
  const bool air = model.air_density > 0 || model.viscosity > 0;
  block.external_impulse = Wrench<Lane>{};
  if (!pushed && !air && !model.gravcomp) return;
  Vec3<Lane> root_velocity{};
  for (int dof = 0; dof < model.root_slides; ++dof) root_velocity += block.axis[dof].linear * block.state.qvel[dof];
  for (int index = 0; index < model.bodies.size; ++index) {
    Wrench<Lane> wrench = block.parameters.push[index];
    if (air) wrench += air_drag(block, index, root_velocity);
    if (model.gravcomp)
      wrench.linear -= Vec3<Lane>::of(model.gravity) * (model.bodies[index].gravcomp * block.inertia[index].mass);
    wrench.angular += cross(block.inertia[index].centre, wrench.linear);
    block.force[index] -= wrench;
    block.external_impulse += wrench * splat<Lane>(model.dt);
  }
}

}  // namespace surefoot
