// MuJoCo's impedance d(r): how firmly a constraint holds at the violation r.
#pragma once

#include "math/lane.h"
#include "model/model.h"

namespace surefoot {

// x^power for x from 0 to 1, by squares and square roots, since a C library's pow differs between machines.
template <class Lane>
[[gnu::noinline]] Lane raised(Lane x, RealOf<Lane> power) {
  Lane result = splat<Lane>(1), square = x;
  for (int whole = int(power); whole; whole /= 2, square *= square) {
    if (whole % 2) result *= square;
  }
  RealOf<Lane> fraction = power - int(power);
  for (int bit = 0; bit < 40 && fraction > 0; ++bit) {
    x = sqrt(x), fraction *= 2;
    if (fraction >= 1) result *= x, fraction -= 1;
  }
  return result;
}

// Two power curves that meet at the midpoint, from `near` at no violation to `deep` at the width.
template <class Lane>
Lane impedance(const Softness<RealOf<Lane>>& softness, Lane violation) {
  const Lane x = clamp(violation * softness.inverse_width, Lane{}, splat<Lane>(1));
  const Mask<Lane> early = x < softness.midpoint;
  const Lane part = select(early, x, 1 - x);
  const Lane scale = select(early, splat<Lane>(softness.early_scale), splat<Lane>(softness.late_scale));
  const Lane curve = softness.power == 2 ? scale * part * part : scale * raised(part, softness.power);
  return softness.near + select(early, curve, 1 - curve) * (softness.deep - softness.near);
}

// A soft row asks for  J dv + R impulse = target - damping * J v,  with v the speeds at the start of the step.
template <class Lane>
struct SoftLaw {
  Lane regularisation;  // R = (1 - d) / d * weight, where the weight estimates the row's inverse mass
  Lane stiffness;       // h k d: the target is this times the depth

  SoftLaw(const Softness<RealOf<Lane>>& softness, Lane violation, Lane weight) {
    const Lane d = impedance(softness, violation);
    regularisation = (1 - d) / d * weight, stiffness = softness.stiffness * d;
  }
};

}  // namespace surefoot
