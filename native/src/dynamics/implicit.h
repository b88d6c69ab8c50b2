// The implicit parts of MuJoCo's Euler and implicitfast, which come after the constraints.
#pragma once

#include "dynamics/articulated_body.h"

namespace surefoot {

// MuJoCo finds the change of speed dv with M, and then takes (M + h C)^-1 M dv = dv - (M + h C)^-1 h C dv.
template <class Lane>
void damp_implicitly(Block<Lane>& block) {
  const auto& model = block.model;
  for (int dof = 0; dof < model.dofs.size; ++dof) {
    block.diagonal[dof] += block.implicit[dof], block.torque[dof] = -block.implicit[dof] * block.gain[dof];
  }
  for (int index = 0; index < model.bodies.size; ++index) block.force[index] = Wrench<Lane>{};
  for (int index = 0; model.implicit_air && index < model.bodies.size; ++index) {
    const auto& body = model.bodies[index];
    Twist<Lane> change = index ? block.change[body.parent] : Twist<Lane>{};
    for (int dof = body.first_dof; dof < body.end_dof; ++dof) change += block.axis[dof] * block.gain[dof];
    block.change[index] = change, block.force[index] = block.air_damping[index] * change;
  }
  factorise(block, model.implicit_air ? block.air_damping : nullptr);
  unwhiten(block, block.torque);
  for (int dof = 0; dof < model.dofs.size; ++dof) {
    block.speed[dof] = block.state.qvel[dof] + (block.gain[dof] + block.torque[dof]);
  }
}

// implicitfast takes a lone free body's gyroscopic forces implicitly too, or it would gain energy as it tumbles. About
// its centre of mass, which lies at c:  (I + h d(w x I w)/dw) dw' = I dw,  and the centre's acceleration stays.
template <class Lane>
[[gnu::noinline, gnu::flatten]] void turn_implicitly(Block<Lane>& block) {
  using Vector = Vec3<Lane>;
  const RealOf<Lane> h = block.model.dt;
  const Mat3<Lane>& rotation = block.pose[0].rotation;
  const RigidInertia<Lane>& body = block.centroidal.inertia;
  const Vector own_spin = Vector::load(block.state.qvel + kRootSpin), spin = rotation * own_spin, c = body.centre;
  const Vector change = rotation * (Vector::load(block.speed + kRootSpin) - own_spin),
               momentum = body.about_centre * spin;
  const Lane scale = 1 / (body.about_centre.xx + body.about_centre.yy + body.about_centre.zz);  // against underflow
  const auto column = [&](const Vector& axis) {
    const Vector own = body.about_centre * axis;
    return (own + (cross(axis, momentum) + cross(spin, own)) * h) * scale;
  };
  const Vector x = column(rotation.x), y = column(rotation.y), z = column(rotation.z),
               b = body.about_centre * change * scale;
  const Vector own_change =
      Vector{dot(b, cross(y, z)), dot(b, cross(z, x)), dot(b, cross(x, y))} * (1 / dot(x, cross(y, z)));
  const Vector turn = rotation * own_change;
  const Vector centripetal = (cross(turn, cross(spin, c)) + cross(spin, cross(turn, c))) * h;
  (Vector::load(block.speed) + cross(change - turn, c) - centripetal).store(block.speed);
  (own_spin + own_change).store(block.speed + kRootSpin);
}

}  // namespace surefoot
