// Projected Gauss-Seidel (PGS), without forming A.
//
// The velocity stays in whitened coordinates: a row's speed is its dot product with it, and an impulse adds the row.
// The order of every sum is fixed, and a world that has converged is left alone, so its bits do not depend on its
// neighbours.
#pragma once

#include "constraint/cones.h"

namespace surefoot {

// Each of these returns the change of the impulses. The terms are grouped so that little waits for the row before.

// The normal impulse first, then the tangential one, projected onto the Coulomb disc.
template <class Lane>
Vec3<Lane> relax_coulomb(const Rows<Lane>& rows, const Vec3<Lane>& old, const Vec3<Lane>& speed) {
  const Lane firmer = max((rows.keep.x * old.x + rows.aim.x - old.x) - rows.step.x * speed.x, -old.x);
  const Lane y = (rows.keep.y * old.y - rows.step.y * speed.y) - rows.a10 * firmer;
  const Lane z = (rows.keep.y * old.z - rows.step.y * speed.z) - rows.a20 * firmer;
  const Lane square = y * y + (z * z + RealOf<Lane>(1e-30));
  const Lane scale =
      min(rows.bound.x * (old.x + firmer) / square * sqrt(square), splat<Lane>(1));  // divides and roots at once
  return {firmer, y * scale - old.y, z * scale - old.z};
}

template <bool Bounded, class Lane>
Vec3<Lane> relax_three(const Rows<Lane>& rows, const Vec3<Lane>& old, const Vec3<Lane>& speed) {
  const auto free = [&](int row) {
    return (rows.keep[row] * old[row] + rows.aim[row] - old[row]) - rows.step[row] * speed[row];
  };
  const auto bounded = [&](int row, Lane change) {
    return Bounded ? clamp(change, -rows.bound[row] - old[row], rows.bound[row] - old[row]) : max(change, -old[row]);
  };
  const Lane x = bounded(0, free(0)), y = bounded(1, free(1) - rows.a10 * x);
  return {x, y, bounded(2, free(2) - rows.a20 * x - rows.a21 * y)};
}

// Every row has entries on a floating root, so that part of the velocity stays in registers.
template <int RootDofs, class Lane>
SUREFOOT_PASS void sweep(Block<Lane>& block, const Mask<Lane>& active) {
  Lane* velocity = block.whitened;
  const Vec3<Lane>* entry = block.entry;
  const int* dof = block.entry_dof;
  const unsigned unsettled = bits<Lane>(active);
  Lane root[kRootDofs];
#pragma GCC unroll 6
  for (int i = 0; i < RootDofs; ++i) root[i] = velocity[i];
  const auto speed_of = [&](const Rows<Lane>& rows) {
    Vec3<Lane> speed{}, of_root{};
    unrolled<RootDofs>([&](int i) { of_root = i ? of_root + rows.root[i] * root[i] : rows.root[i] * root[i]; });
    for (int i = rows.begin, end = rows.end; i < end; ++i) speed += entry[i] * velocity[dof[i]];
    return speed + of_root;
  };
  const auto apply = [&](const Rows<Lane>& rows, const Vec3<Lane>& change) {
#pragma GCC unroll 6
    for (int i = 0; i < RootDofs; ++i) root[i] += dot(rows.root[i], change);
    for (int i = rows.begin, end = rows.end; i < end; ++i) velocity[dof[i]] += dot(entry[i], change);
  };
  for (int index = 0; index < block.rows_count; ++index) {
    const Rows<Lane>& rows = block.rows[index];
    if (!(rows.lanes & unsettled)) continue;
    const Vec3<Lane> speed = speed_of(rows);
    Vec3<Lane> change;
    if (rows.law <= kCoulomb) {
      const Vec3<Lane> old = Vec3<Lane>::load(rows.impulse);
      change = rows.law == kCoulomb   ? relax_coulomb(rows, old, speed)
               : rows.law == kBounded ? relax_three<true>(rows, old, speed)
                                      : relax_three<false>(rows, old, speed);
      change = {masked(active, change.x), masked(active, change.y), masked(active, change.z)};
      (old + change).store(rows.impulse);
    } else if (rows.law <= kElliptic) {
      Lane values[3] = {speed.x, speed.y, speed.z};
      rows.law == kPyramid ? relax_pyramid<3>(block.cones[index], rows.impulse, values, active)
                           : relax_elliptic<3>(block.cones[index], rows.impulse, values, active);
      change = Vec3<Lane>::load(values);
    } else {
      Lane values[6] = {speed.x, speed.y, speed.z};
      speed_of(block.rows[index + 1]).store(values + 3);
      rows.law == kWidePyramid ? relax_pyramid<6>(block.cones[index], rows.impulse, values, active)
                               : relax_elliptic<6>(block.cones[index], rows.impulse, values, active);
      change = Vec3<Lane>::load(values);
      apply(block.rows[++index], Vec3<Lane>::load(values + 3));
    }
    apply(rows, change);
  }
#pragma GCC unroll 6
  for (int i = 0; i < RootDofs; ++i) velocity[i] = root[i];
}

// Sweeps each world until a sweep changes its velocity by less than `tolerance` of all that the constraints do to it.
// With `shares`, a change in how redundant contacts share their load counts too, weighted by R.
//
// Between sweeps the iterate moves on by Nesterov's momentum, which starts anew whenever a sweep changes more than the
// one before. A sweep always comes last, so the impulses end within their bounds.
template <class Lane>
SUREFOOT_PASS void solve_constraints(Block<Lane>& block, int most_sweeps, RealOf<Lane> tolerance, bool shares) {
  const auto& model = block.model;
  const int unknowns = block.unknowns, dofs = model.dofs.size;
  Mask<Lane> active = Lane{} == 0;
  const auto sweep_once = [&] { model.floating ? sweep<kRootDofs>(block, active) : sweep<0>(block, active); };
  const int plain = most_sweeps == model.fewest_sweeps ? most_sweeps : model.fewest_sweeps - 1;
  for (int pass = 0; pass < plain; ++pass) sweep_once();
  if (plain == most_sweeps) return;

  Lane *impulse = block.impulse, *velocity = block.whitened, *before = block.before_sweep;
  Lane *last_impulse = block.last_impulse, *last_velocity = block.last_velocity;  // as the last sweep left them
  for (int i = 0; i < unknowns; ++i) last_impulse[i] = impulse[i];
  for (int i = 0; i < dofs; ++i) before[i] = last_velocity[i] = velocity[i];
  Lane last_change{}, streak{};
  Mask<Lane> cold = active;  // from nothing, the slow modes still hold much of the error when the changes become small
  for (int i = 0; i < unknowns; ++i) cold &= impulse[i] == 0;
  const Lane threshold = tolerance * tolerance * select(cold, splat<Lane>(0.01), splat<Lane>(1));
  for (int pass = plain + 1;; ++pass) {
    sweep_once();
    if (pass == most_sweeps) return;
    Lane changes[2] = {}, sizes[2] = {};  // two sums wait half as long
    const auto add = [&](int half, int i) {
      const Lane step = velocity[i] - before[i], whole = velocity[i] - block.whitened_free[i];
      changes[half] += step * step, sizes[half] += whole * whole;
    };
    for (int i = 1; i < dofs; i += 2) add(0, i - 1), add(1, i);
    if (dofs % 2) add(0, dofs - 1);
    Lane change = changes[0] + changes[1];
    const Lane size = sizes[0] + sizes[1];
    for (int i = 0; shares && i < unknowns; ++i) {
      change += block.regularisation[i] * (impulse[i] - last_impulse[i]) * (impulse[i] - last_impulse[i]);
    }
    active &= (change > threshold * size) & block.live;
    if (!any<Lane>(active)) return;
    streak = masked((change < last_change) | (last_change == 0), streak + 1), last_change = change;
    const Lane momentum = masked(active, max(streak - 1, Lane{}) / (streak + 2));
    const auto extrapolate = [momentum](Lane& value, Lane& last) {
      const Lane now = value, further = now + momentum * (now - last);
      return last = now, value = further;
    };
    for (int i = 0; i < unknowns; ++i) extrapolate(impulse[i], last_impulse[i]);
    for (int i = 0; i < dofs; ++i) before[i] = extrapolate(velocity[i], last_velocity[i]);
  }
}

}  // namespace surefoot
