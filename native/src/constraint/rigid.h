// The rigid law: inelastic, seen a step ahead, with Coulomb's friction.
#pragma once

#include "constraint/jacobians.h"
#include "constraint/warm_start.h"

namespace surefoot {

// A row that can only push: speed + R impulse >= target, with R = (1 - d) / d of the row's own diagonal.
//
// Where the joints can hardly open an overlap, that diagonal is near zero, and the target would ask for enormous joint
// speeds. So R counts it as at least `least`: the inverse of the whole rig's mass.
template <class Lane>
struct Unilateral {
  Lane step, keep, aim, regularisation;

  Unilateral(const Slot<Lane>& slot, Lane diagonal, Lane least) {
    const Lane impedance = slot.firmness, total = diagonal + (1 - impedance) * max(least - diagonal, Lane{});
    const Mask<Lane> used = (slot.key > 0) & (diagonal > RealOf<Lane>(1e-12));
    step = masked(used, impedance / total), keep = impedance * masked(used, diagonal / total);
    aim = step * slot.target, regularisation = (1 - impedance) * diagonal;
  }
};

template <int Kind, class Lane>
Lane least_diagonal(const Block<Lane>& block) {
  if (Kind == kLimit || (Kind == kGround && block.model.floating)) return Lane{};
  Lane mass{};
  for (int index = 0; index < block.model.bodies.size; ++index) mass += block.inertia[index].mass;
  return 1 / mass;
}

template <class Lane>
void fill_rigid_rows(Block<Lane>& block, Rows<Lane>& rows, const Vec3<Lane>& impulse, const Slot<Lane>* slot,
                     Lane least) {
  const Symmetric3<Lane> gram = WarmStarted<false, Lane>(block, rows, impulse).gram;
  const Unilateral x(slot[0], gram.xx, least), y(slot[1], gram.yy, least), z(slot[2], gram.zz, least);
  Vec3<Lane>{x.regularisation, y.regularisation, z.regularisation}.store(add_unknowns(block, rows, 3));
  impulse.store(rows.impulse);
  rows.step = {x.step, y.step, z.step}, rows.keep = {x.keep, y.keep, z.keep}, rows.aim = {x.aim, y.aim, z.aim};
  set_couplings(rows, gram);
}

template <int Kind, class Lane>
SUREFOOT_PASS void build_coulomb_rows(Block<Lane>& block) {
  using Real = RealOf<Lane>;
  const LastStep<Lane> last(block, Kind);
  const Lane least = least_diagonal<Kind>(block);
  for (int index = 0; index < block.slots[Kind].count; ++index) {
    const Slot<Lane>& slot = block.slots[Kind].items[index];
    const Mat3<Lane> frame = frame_about(slot.normal);
    Rows<Lane>& rows = contact_rows<Kind>(block, kCoulomb, slot, forces_at(frame, slot.point));
    const Vec3<Lane> impulse = frame.transposed_times(last.impulse(slot));
    const Symmetric3<Lane> a = WarmStarted<false, Lane>(block, rows, impulse).gram;
    const Unilateral normal(slot, a.xx, least);
    Vec3<Lane>{normal.regularisation, Lane{}, Lane{}}.store(add_unknowns(block, rows, 3));
    impulse.store(rows.impulse);
    // Both tangents take one step, from their larger eigenvalue, so that sliding friction opposes the slip exactly.
    // Friction gives only while the contact is softer than 0.8; a firmer one does not creep.
    const Lane largest = larger_eigenvalue(a.yy, a.zz, a.yz);
    const Lane grip = min(slot.firmness * Real(1 / 0.8), splat<Lane>(1));
    const Lane step = masked(largest > Real(1e-12), grip / largest);
    rows.step = {normal.step, step, step}, rows.keep = {normal.keep, grip, grip};
    rows.aim.x = normal.aim, rows.bound.x = slot.friction, set_couplings(rows, a);
  }
}

}  // namespace surefoot
