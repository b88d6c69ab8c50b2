// All of a step's rows, in the order that a sweep takes them, and the impulses that they end with.
#pragma once

#include "constraint/joints.h"
#include "constraint/rigid.h"
#include "constraint/soft.h"

namespace surefoot {

// One row for each of N slots.
template <int N, int Kind, class Lane>
SUREFOOT_PASS void respond_to_slots(Block<Lane>& block, Rows<Lane>& rows, const Slot<Lane>* slot) {
  Impulses<Lane> impulses{};
  if constexpr (Kind == kLimit) {
    const auto on_joint = [slot](int row, auto& dof, Lane passed) {
      return passed + masked(slot[row].dof == dof.joint_last, (&slot[row].normal.x)[dof.place]);
    };
    respond_at_root<N>(block, rows,
                       respond<N, kOnly>(block, rows, {&slot[0].dof, &slot[1].dof, &slot[2].dof}, impulses, on_joint));
  } else {
    unrolled<N>([&](int row) {
      impulses.of_row[row] = force_at(slot[row].normal * masked(slot[row].key > 0, splat<Lane>(1)), slot[row].point);
    });
    respond_to_impulses<N, Kind == kSelf, 1>(block, rows, slot, impulses);
  }
}

// Limits, and contacts without friction, three to a set of rows.
template <int Kind, class Lane>
SUREFOOT_PASS void build_frictionless_rows(Block<Lane>& block) {
  const Slots<Lane>& slots = block.slots[Kind];
  const LastStep<Lane> last(block, Kind);
  const Lane least = least_diagonal<Kind>(block);
  for (int index = slots.count; index % 3; ++index) clear_slot(block, slots.items[index]);
  for (int index = 0; index < slots.count; index += 3) {
    const Slot<Lane>* slot = slots.items + index;
    const Slot<Lane>&a = slot[0], &b = slot[1], &c = slot[2];
    const auto of_all = [&](Lane Slot<Lane>::* field) { return Vec3<Lane>{a.*field, b.*field, c.*field}; };
    Rows<Lane>& rows = Kind == kSelf
                           ? begin_rows(block, kUnilateral, a.dof, b.dof, c.dof, a.other_dof, b.other_dof, c.other_dof)
                           : begin_rows(block, kUnilateral, a.dof, b.dof, c.dof);
    const int left = slots.count - index;
    (left == 1   ? respond_to_slots<1, Kind, Lane>
     : left == 2 ? respond_to_slots<2, Kind, Lane>
                 : respond_to_slots<3, Kind, Lane>)(block, rows, slot);
    const auto start = [&](const Slot<Lane>& s) { return max(dot(s.normal, last.impulse(s)), Lane{}); };
    const Vec3<Lane> impulse{start(a), start(b), start(c)};
    if (block.model.soft) {
      fill_soft_rows(block, rows, impulse, of_all(&Slot<Lane>::firmness), of_all(&Slot<Lane>::target),
                     of_all(&Slot<Lane>::damping));
    } else {
      fill_rigid_rows(block, rows, impulse, slot, least);
    }
  }
}

template <int Kind, class Lane>
void build_slot_rows(Block<Lane>& block) {
  if (!block.slots[Kind].count) return;
  if constexpr (Kind != kLimit) {
    if (block.model.frictional[Kind])
      return block.model.soft ? build_cones<Kind>(block) : build_coulomb_rows<Kind>(block);
  }
  build_frictionless_rows<Kind>(block);
}

template <class Lane>
bool has_rows(const Block<Lane>& block) {
  return joint_row_sets(block.model) || block.slots[kLimit].count || block.slots[kSelf].count ||
         block.slots[kGround].count;
}

template <class Lane>
void build_rows(Block<Lane>& block) {
  block.rows_count = block.unknowns = 0;
  if (joint_row_sets(block.model)) build_dry_friction(block), build_connects(block), build_couplings(block);
  build_slot_rows<kLimit>(block), build_slot_rows<kSelf>(block), build_slot_rows<kGround>(block);
}

// Calls `visit(kind, index, slot, impulse)` for each slot, with the torque and the force at its point.
template <class Lane, class Visit>
void for_solved_slots(const Block<Lane>& block, Visit visit) {
  const Rows<Lane>* rows = block.rows + joint_row_sets(block.model);
  for (int kind = 0; kind < kConstraintKinds; ++kind) {
    for (int index = 0, count = block.slots[kind].count; index < count; ++index) {
      const Slot<Lane>& slot = block.slots[kind].items[index];
      Wrench<Lane> impulse{};
      if (rows->law == kUnilateral) {
        impulse.linear = slot.normal * rows->impulse[index % 3];
        rows += index % 3 == 2 || index == count - 1;
      } else if (rows->law == kCoulomb) {
        impulse.linear = frame_about(slot.normal) * Vec3<Lane>::load(rows++->impulse);
      } else {
        impulse = cone_impulse(block, slot, *rows);
        rows += 1 + (rows->law >= kWidePyramid);
      }
      visit(kind, index, slot, impulse);
    }
  }
}

// Calls `visit(body, impulse)` for both sides of each connect. The impulse is about the root.
template <class Lane, class Visit>
void for_solved_connects(const Block<Lane>& block, Visit visit) {
  const Rows<Lane>* rows = block.rows + block.model.dry_friction.size;
  for (const auto& connect : block.model.connects) {
    const Anchors<Lane> anchors(block, connect);
    const Vec3<Lane> impulse = Vec3<Lane>::load(rows++->impulse);
    if (connect.body >= 0) visit(connect.body, force_at(impulse, anchors.own));
    if (connect.other_body >= 0) visit(connect.other_body, force_at(-impulse, anchors.other));
  }
}

// Stores the impulses for the next step and for measurement, and adds those that change the momentum to the external.
// Adding zero turns -0 into 0.
template <class Lane>
SUREFOOT_PASS void store_impulses(Block<Lane>& block) {
  const auto& model = block.model;
  State<Lane>& state = block.state;
  for (int kind = 0; kind < kConstraintKinds; ++kind) {
    for (int index = warm_start_count(block, kind) - 1; index >= block.slots[kind].count; --index) {
      state.warm_start[kind][index] = WarmStart<Lane>{};
      if (model.wide_contacts && kind != kLimit) state.warm_torque[kind][index] = Vec3<Lane>{};
    }
  }
  for (int index = 0; index < joint_row_sets(model); ++index) {
    state.joint_impulses[index] = Vec3<Lane>::load(block.rows[index].impulse) + Vec3<Lane>{};
  }
  for_solved_slots(block, [&](int kind, int index, const Slot<Lane>& slot, const Wrench<Lane>& impulse) {
    state.warm_start[kind][index] = {slot.key, impulse.linear + Vec3<Lane>{}};
    if (model.wide_contacts && kind != kLimit) state.warm_torque[kind][index] = impulse.angular + Vec3<Lane>{};
    if (kind != kGround || model.integrator != kMomentum) return;
    block.external_impulse += force_at(impulse.linear, slot.point);
    block.external_impulse.angular += impulse.angular;
  });
  for_solved_connects(block, [&](int, const Wrench<Lane>& impulse) { block.external_impulse += impulse; });
  *state.dropped += block.dropped;
}

}  // namespace surefoot
