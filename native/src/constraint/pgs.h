// Projected Gauss-Seidel (PGS), without forming A.
//
// The velocity stays in whitened coordinates: a row's speed is its dot product with it, and an impulse adds the row.
// The count of sweeps and the order of every sum are fixed, so a world's bits do not depend on its neighbours.
#pragma once

#include "model/workspace.h"

namespace surefoot {

// The normal impulse first, then the tangential one, projected onto the Coulomb disc.
template <class Lane>
Vec3<Lane> relax_contact(const Rows<Lane>& rows, const Vec3<Lane>& speed) {
  const Vec3<Lane>& old = rows.impulse;
  const Lane normal = max(rows.keep.x * old.x + rows.aim.x - rows.step.x * speed.x, Lane{});
  const Lane y = rows.keep.y * old.y - rows.step.y * (speed.y + rows.a10 * (normal - old.x));
  const Lane z = rows.keep.y * old.z - rows.step.y * (speed.z + rows.a20 * (normal - old.x));
  const Lane square = y * y + (z * z + RealOf<Lane>(1e-30));
  const Lane scale = min(rows.friction * normal / square * sqrt(square), splat<Lane>(1));  // divides and roots at once
  return {normal, y * scale, z * scale};
}

template <class Lane>
Vec3<Lane> relax_three(const Rows<Lane>& rows, const Vec3<Lane>& speed) {
  const Vec3<Lane>& old = rows.impulse;
  const auto relax = [&](int row, Lane now) {
    return max(rows.keep[row] * old[row] + rows.aim[row] - rows.step[row] * now, Lane{});
  };
  const Lane x = relax(0, speed.x);
  const Lane y = relax(1, speed.y + rows.a10 * (x - old.x));
  return {x, y, relax(2, speed.z + rows.a20 * (x - old.x) + rows.a21 * (y - old.y))};
}

// Every row has entries on a floating root, so that part of the velocity stays in registers.
template <int RootDofs, class Lane>
SUREFOOT_PASS void gauss_seidel(Block<Lane>& block) {
  Lane* velocity = block.whitened;
  const Vec3<Lane>* entry = block.entry;
  const int* dof = block.entry_dof;
  Lane root[kRootDofs];
#pragma GCC unroll 6
  for (int i = 0; i < RootDofs; ++i) root[i] = velocity[i];
  for (int pass = 0; pass < block.model.sweeps; ++pass) {
    for (Rows<Lane>*rows = block.rows, *last = rows + block.rows_count; rows < last; ++rows) {
      const int begin = rows->begin, end = rows->end;
      Vec3<Lane> speed{};
#pragma GCC unroll 6
      for (int i = 0; i < RootDofs; ++i) speed += rows->root[i] * root[i];
      for (int i = begin; i < end; ++i) speed += entry[i] * velocity[dof[i]];
      const Vec3<Lane> impulse = rows->frictional ? relax_contact(*rows, speed) : relax_three(*rows, speed);
      const Vec3<Lane> change = impulse - rows->impulse;
      rows->impulse = impulse;
#pragma GCC unroll 6
      for (int i = 0; i < RootDofs; ++i) root[i] += dot(rows->root[i], change);
      for (int i = begin; i < end; ++i) velocity[dof[i]] += dot(entry[i], change);
    }
  }
#pragma GCC unroll 6
  for (int i = 0; i < RootDofs; ++i) velocity[i] = root[i];
}

}  // namespace surefoot
