// Contact with the ground, and Coulomb friction.
#pragma once

#include "xpbd/joints.h"

namespace surefoot::xpbd {

// How fast a link's point moves over the ground.
template <class Lane>
Vec3<Lane> point_velocity(const Workspace<Lane>& work, int body, const Vec3<Lane>& arm) {
  const Link<Lane>& link = work.links[body];
  return work.frame.velocity + link.velocity + cross(work.predicted[body].rotation * link.spin, arm);
}

// A point is pushed out of the ground, and then back to where it stuck, as far as friction allows. One sweep always
// leaves some slip, which would add up to a creep if each substep forgot it.
template <class Lane>
SUREFOOT_PASS void solve_ground(Workspace<Lane>& work) {
  using Real = RealOf<Lane>;
  using Vector = Vec3<Lane>;
  const auto& model = work.model;
  const Vector up = Vector::of(model.ground_normal);
  const Lane height = dot(up, work.frame.origin + work.frame.velocity * work.h) - *work.block.parameters.ground;
  work.touch_count = 0;
  for (int point = 0; point < model.candidates[kGround].size; ++point) {
    const auto& candidate = model.candidates[kGround][point];
    const int body = model.geoms[candidate.first].body;
    Prediction<Lane>& link = work.predicted[body];
    const Vector arm = link.rotation * work.point[point] - up * work.radius[point];
    const Lane depth = candidate.softness.margin - height - dot(up, link.centre + arm);
    const Lane lifted = dot(up, link.moved(arm));
    const Mask<Lane> inside = (depth > lifted) & work.block.live;
    if (!any<Lane>(inside)) {
      work.slip[point] = Vector{};
      continue;
    }
    const Vector travel = point_velocity(work, body, arm) * work.h;
    const Lane rise = dot(up, travel);
    const Lane wanted = recoverable(depth + rise, candidate, Real(0.5), work.h) - rise - lifted;
    const Lane normal = masked(inside, max(wanted, Lane{}) / link.mobility(arm, up));
    link.correct(arm, up * normal);

    Vector slip = work.slip[point] + travel + link.moved(arm);
    slip -= up * dot(up, slip);
    const Lane distance = sqrt(dot(slip, slip) + Real(1e-30));
    const Vector direction = slip * (1 / distance);
    const Lane mobility = link.mobility(arm, direction);
    const Lane friction = min(distance / mobility, normal * *work.block.parameters.friction * candidate.friction[0]);
    link.correct(arm, direction * -friction);
    work.slip[point] -= direction * (distance - friction * mobility);  // what friction could not hold has slid

    const Vector impulse = (up * normal - direction * friction) * (1 / work.h);
    work.block.state.warm_start[kGround][point].impulse += impulse;
    work.angular_momentum += cross(link.centre + arm, impulse);
    work.touches[work.touch_count++] = {point, body, arm, normal > 0};
  }
}

// Needs the substep's final velocities.
template <class Lane>
SUREFOOT_PASS void remember_slips(Workspace<Lane>& work) {
  const Vec3<Lane> up = Vec3<Lane>::of(work.model.ground_normal);
  for (const Touch<Lane>*touch = work.touches, *end = touch + work.touch_count; touch < end; ++touch) {
    const Vec3<Lane> slip = work.slip[touch->point] + point_velocity(work, touch->body, touch->arm) * work.h;
    work.slip[touch->point] = select(touch->pressed, slip - up * dot(up, slip), Vec3<Lane>{});
  }
}

}  // namespace surefoot::xpbd
