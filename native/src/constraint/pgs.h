// Projected Gauss-Seidel (PGS), without forming A.
//
// The velocity stays in whitened coordinates: a row's speed is its dot product with it, and an impulse adds the row.
// The order of every sum is fixed, and a world that has converged is left alone, so its bits do not depend on its
// neighbours.
#pragma once

#include "constraint/cones.h"

namespace surefoot {

// The normal impulse first, then the tangential one, projected onto the Coulomb disc.
template <class Lane>
Vec3<Lane> relax_coulomb(const Rows<Lane>& rows, const Vec3<Lane>& old, const Vec3<Lane>& speed) {
  const Lane normal = max(rows.keep.x * old.x + rows.aim.x - rows.step.x * speed.x, Lane{});
  const Lane y = rows.keep.y * old.y - rows.step.y * (speed.y + rows.a10 * (normal - old.x));
  const Lane z = rows.keep.y * old.z - rows.step.y * (speed.z + rows.a20 * (normal - old.x));
  const Lane square = y * y + (z * z + RealOf<Lane>(1e-30));
  const Lane scale = min(rows.bound.x * normal / square * sqrt(square), splat<Lane>(1));  // divides and roots at once
  return {normal, y * scale, z * scale};
}

template <bool Bounded, class Lane>
Vec3<Lane> relax_three(const Rows<Lane>& rows, const Vec3<Lane>& old, const Vec3<Lane>& speed) {
  const auto relax = [&](int row, Lane now) {
    const Lane free = rows.keep[row] * old[row] + rows.aim[row] - rows.step[row] * now;
    return Bounded ? clamp(free, -rows.bound[row], rows.bound[row]) : max(free, Lane{});
  };
  const Lane x = relax(0, speed.x);
  const Lane y = relax(1, speed.y + rows.a10 * (x - old.x));
  return {x, y, relax(2, speed.z + rows.a20 * (x - old.x) + rows.a21 * (y - old.y))};
}

// Every row has entries on a floating root, so that part of the velocity stays in registers.
template <int RootDofs, class Lane>
SUREFOOT_PASS void sweep(Block<Lane>& block, const Mask<Lane>& active) {
  Lane* velocity = block.whitened;
  const Vec3<Lane>* entry = block.entry;
  const int* dof = block.entry_dof;
  Lane root[kRootDofs];
#pragma GCC unroll 6
  for (int i = 0; i < RootDofs; ++i) root[i] = velocity[i];
  const auto speed_of = [&](const Rows<Lane>& rows) {
    Vec3<Lane> speed{};
#pragma GCC unroll 6
    for (int i = 0; i < RootDofs; ++i) speed += rows.root[i] * root[i];
    for (int i = rows.begin, end = rows.end; i < end; ++i) speed += entry[i] * velocity[dof[i]];
    return speed;
  };
  const auto apply = [&](const Rows<Lane>& rows, const Vec3<Lane>& change) {
#pragma GCC unroll 6
    for (int i = 0; i < RootDofs; ++i) root[i] += dot(rows.root[i], change);
    for (int i = rows.begin, end = rows.end; i < end; ++i) velocity[dof[i]] += dot(entry[i], change);
  };
  for (int index = 0; index < block.rows_count; ++index) {
    const Rows<Lane>& rows = block.rows[index];
    const Vec3<Lane> speed = speed_of(rows);
    Vec3<Lane> change;
    if (rows.law <= kCoulomb) {
      const Vec3<Lane> old = Vec3<Lane>::load(rows.impulse);
      Vec3<Lane> impulse = rows.law == kCoulomb   ? relax_coulomb(rows, old, speed)
                           : rows.law == kBounded ? relax_three<true>(rows, old, speed)
                                                  : relax_three<false>(rows, old, speed);
      impulse = select(active, impulse, old);
      impulse.store(rows.impulse), change = impulse - old;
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

// Sweeps each world until a sweep changes its solution by less than `tolerance`, measured in the norm of A.
//
// Between sweeps the iterate moves on along a conjugate direction (Silcowitz-Hansen, Niebe and Erleben 2010, "A
// nonsmooth nonlinear conjugate gradient method for interactive contact force problems"). A sweep always comes last, so
// the impulses end within their bounds.
template <class Lane>
SUREFOOT_PASS void solve_constraints(Block<Lane>& block, int most_sweeps, RealOf<Lane> tolerance) {
  const auto& model = block.model;
  const int unknowns = block.unknowns, dofs = model.dofs.size;
  Lane *impulse = block.impulse, *velocity = block.whitened, *last = block.last_iterate, *direction = block.direction;
  Mask<Lane> active = Lane{} == 0;
  const auto sweep_once = [&] { model.floating ? sweep<kRootDofs>(block, active) : sweep<0>(block, active); };
  const int plain = most_sweeps == model.fewest_sweeps ? most_sweeps : model.fewest_sweeps - 1;
  for (int pass = 0; pass < plain; ++pass) sweep_once();
  if (plain == most_sweeps) return;

  for (int i = 0; i < unknowns; ++i) last[i] = impulse[i], direction[i] = Lane{};
  for (int i = 0; i < dofs; ++i) last[unknowns + i] = velocity[i], direction[unknowns + i] = Lane{};
  Lane last_change{};
  for (int pass = plain + 1;; ++pass) {
    sweep_once();
    if (pass == most_sweeps) return;
    Lane change{}, soft_change{}, size{};
    for (int i = 0; i < unknowns; ++i)
      soft_change += block.regularisation[i] * (impulse[i] - last[i]) * (impulse[i] - last[i]);
    for (int i = 0; i < dofs; ++i) {
      const Lane step = velocity[i] - last[unknowns + i], whole = velocity[i] - block.whitened_free[i];
      change += step * step, size += whole * whole;
    }
    change += soft_change;
    active &= (change > tolerance * tolerance * size) & block.live;
    if (!any<Lane>(active)) return;
    const Lane momentum = masked(active & (change < last_change), change / last_change);
    const auto extrapolate = [&](Lane& value, int i) {
      const Lane further = momentum * direction[i];
      direction[i] = further + (value - last[i]), last[i] = value += further;
    };
    for (int i = 0; i < unknowns; ++i) extrapolate(impulse[i], i);
    for (int i = 0; i < dofs; ++i) extrapolate(velocity[i], unknowns + i);
    last_change = change;
  }
}

}  // namespace surefoot
