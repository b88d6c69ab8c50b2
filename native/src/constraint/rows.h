// The rows of the constraint system A = J M^-1 J^T + R = Y Y^T + R.
//
// A row of Y is the articulated-body algorithm's inward pass for a unit impulse, so it is zero except on the
// degrees of freedom between the touching body and the root. Worlds for which an entry is zero add an exact zero.
#pragma once

#include "collision/slots.h"

namespace surefoot {

// Whether a degree of freedom moves the body whose own last one is `last`.
template <class Lane>
Mask<Lane> moves(const Dof<RealOf<Lane>>& dof, Lane last) {
  return (last >= dof.index) & (last < dof.subtree_end);
}

// Starts three rows, with an entry for each degree of freedom that moves any of the bodies, from the leaves inward.
template <class Lane, class... Lanes>
Rows<Lane>& begin_rows(Block<Lane>& block, bool frictional, const Lanes&... last) {
  const auto& model = block.model;
  Rows<Lane>& rows = block.rows[block.rows_count];
  int end = rows.begin = block.rows_count++ ? (&rows)[-1].end : 0;
  const int words = (model.dofs.size + 63) / 64;
  for (int word = words - 1; word >= 0; --word) {
    const unsigned long long* ancestors = &model.ancestors[word * (model.dofs.size + 1) + 1];
    unsigned long long moving = 0;
    for (int lane = 0; lane < width<Lane>; ++lane) moving |= (ancestors[int(at(last, lane))] | ...);
    if (word == 0 && model.floating) moving &= ~0ull >> kRootDofs;
    for (; moving; moving &= moving - 1) block.entry_dof[end++] = 64 * word + 63 - __builtin_ctzll(moving);
  }
  rows.end = end, rows.frictional = frictional;
  return rows;
}

template <class Lane>
struct Impulses {
  Wrench<Lane> x, y, z;
};

// The inward pass for three impulses at once. Returns what reaches the root.
// `drive` adds any impulse on the joint itself to what reaches it.
template <bool Add, class Lane, class Drive>
Impulses<Lane> respond(Block<Lane>& block, const Rows<Lane>& rows, const Lane& last_x, const Lane& last_y,
                       const Lane& last_z, Impulses<Lane> impulses, Drive drive) {
  for (int entry = rows.begin, end = rows.end; entry < end; ++entry) {
    const auto& dof = block.model.dofs[block.entry_dof[entry]];
    const Factor<Lane>& factor = block.factor[block.entry_dof[entry]];
    Vec3<Lane>& out = block.entry[entry];
    const auto pass_on = [&](int row, const Lane& last, Wrench<Lane>& impulse, Lane& result) {
      const Lane taken = masked(moves(dof, last), drive(row, dof, factor, dot(factor.axis, impulse)));
      impulse -= factor.response * taken;
      result = Add ? result + taken : taken;
    };
    pass_on(0, last_x, impulses.x, out.x), pass_on(1, last_y, impulses.y, out.y), pass_on(2, last_z, impulses.z, out.z);
  }
  return impulses;
}

// The same for a floating root. It turns about the origin and slides along the axes, which leaves little to multiply.
template <class Lane>
void respond_at_root(const Block<Lane>& block, Rows<Lane>& rows, const Impulses<Lane>& impulses) {
  if (!block.model.floating) return;
  const Factor<Lane>* root = block.factor;
  const auto pass_on = [&](Wrench<Lane> impulse, Lane Vec3<Lane>::* row) {
#pragma GCC unroll 3
    for (int dof = kRootDofs - 1; dof >= kRootSpin; --dof) {
      impulse -= root[dof].response * (rows.root[dof].*row = dot(root[dof].axis.angular, impulse.angular));
    }
#pragma GCC unroll 3
    for (int dof = kRootSpin - 1; dof >= 0; --dof) {
      impulse.linear -= root[dof].response.linear * (rows.root[dof].*row = root[dof].scale * impulse.linear[dof]);
    }
  };
  pass_on(impulses.x, &Vec3<Lane>::x), pass_on(impulses.y, &Vec3<Lane>::y), pass_on(impulses.z, &Vec3<Lane>::z);
}

// Unit impulses along three directions at three points, on one body each, and their opposites on the other bodies.
template <int Kind, class Lane>
void respond_to_contacts(Block<Lane>& block, Rows<Lane>& rows, const Slot<Lane>& a, const Slot<Lane>& b,
                         const Slot<Lane>& c, const Mat3<Lane>& directions) {
  const auto undriven = [](int, auto&, auto&, Lane passed) { return passed; };
  const auto impulses = [&](const Mat3<Lane>& d) {
    return Impulses<Lane>{force_at(d.x, a.contact.point), force_at(d.y, b.contact.point),
                          force_at(d.z, c.contact.point)};
  };
  Impulses<Lane> left = respond<false>(block, rows, a.dof, b.dof, c.dof, impulses(directions), undriven);
  if (Kind == kSelf) {
    const Impulses<Lane> other = respond<true>(block, rows, a.other_dof, b.other_dof, c.other_dof,
                                               impulses({-directions.x, -directions.y, -directions.z}), undriven);
    left.x += other.x, left.y += other.y, left.z += other.z;
  }
  respond_at_root(block, rows, left);
}

// Returns the rows' block of Y Y^T, and gives the velocity their starting impulses.
template <class Lane>
Symmetric3<Lane> apply_warm_start(Block<Lane>& block, const Rows<Lane>& rows) {
  Symmetric3<Lane> negated{};
  const Vec3<Lane> impulse = rows.impulse;
  Lane* velocity = block.whitened;
  const auto add = [&](Vec3<Lane> entry, int dof) {
    negated.subtract_square(entry), velocity[dof] += dot(entry, impulse);
  };
  for (int entry = rows.begin, end = rows.end; entry < end; ++entry) add(block.entry[entry], block.entry_dof[entry]);
  for (int dof = 0; block.model.floating && dof < kRootDofs; ++dof) add(rows.root[dof], dof);
  return {-negated.xx, -negated.yy, -negated.zz, -negated.xy, -negated.xz, -negated.yz};
}

// A row that can only push: speed + R impulse >= target, with R = (1 - d) / d of the row's own diagonal.
// The target closes a gap within the step, and opens an overlap at a bounded speed.
// The impedance d follows MuJoCo's curve from `near` to `deep`.
template <class Lane>
struct Unilateral {
  Lane impedance, step, aim;

  Unilateral(const Slot<Lane>& slot, Lane diagonal, RealOf<Lane> dt, RealOf<Lane> fastest) {
    const Lane depth = -slot.contact.gap;
    const Lane x = clamp(depth * slot.inverse_width, Lane{}, splat<Lane>(1));
    const Lane rise = select(x < RealOf<Lane>(0.5), 2 * x * x, 1 - 2 * (1 - x) * (1 - x));
    impedance = slot.impedance_near + rise * (slot.impedance_deep - slot.impedance_near);
    step = masked((slot.candidate > 0) & (diagonal > RealOf<Lane>(1e-12)), impedance / diagonal);
    aim = step * select(depth > 0, min(depth * slot.recovery, splat<Lane>(fastest)), depth * (1 / dt));
  }
};

constexpr int kFastestSeparation = 2, kFastestReturn = 10;  // m/s out of an overlap; rad/s from beyond a limit

template <int Kind, class Lane>
SUREFOOT_PASS void build_frictional_rows(Block<Lane>& block) {
  using Real = RealOf<Lane>;
  const int old = warm_start_count(block, Kind);
  for (int index = 0; index < block.slot_count[Kind]; ++index) {
    const Slot<Lane>& slot = block.slots[Kind][index];
    Rows<Lane>& rows =
        Kind == kSelf ? begin_rows(block, true, slot.dof, slot.other_dof) : begin_rows(block, true, slot.dof);
    const Mat3<Lane> frame = frame_about(slot.contact.normal);
    respond_to_contacts<Kind>(block, rows, slot, slot, slot, frame);
    rows.impulse = frame.transposed_times(previous_impulse(block.state.warm_start[Kind], old, slot));
    const Symmetric3<Lane> a = apply_warm_start(block, rows);
    const Unilateral normal(slot, a.xx, block.model.dt, kFastestSeparation);
    // Both tangents take one step, from their larger eigenvalue, so that sliding friction opposes the slip exactly.
    // Friction gives only while the contact is softer than 0.8; a firmer one does not creep.
    const Lane spread = (a.yy - a.zz) / 2, largest = (a.yy + a.zz) / 2 + sqrt(spread * spread + a.yz * a.yz);
    const Lane grip = min(normal.impedance * Real(1 / 0.8), splat<Lane>(1));
    const Lane step = masked(largest > Real(1e-12), grip / largest);
    rows.step = {normal.step, step, step}, rows.keep = {normal.impedance, grip, grip},
    rows.aim = {normal.aim, Lane{}, Lane{}};
    rows.a10 = a.xy, rows.a20 = a.xz;
    rows.friction = slot.friction * *block.parameters.friction;
  }
}

// Limits, and self-contacts without friction, three to a set of rows.
template <int Kind, class Lane>
SUREFOOT_PASS void build_frictionless_rows(Block<Lane>& block) {
  const int old = warm_start_count(block, Kind);
  for (int index = 0; index < block.slot_count[Kind]; index += 3) {
    const Slot<Lane>* slot = block.slots[Kind] + index;
    const Slot<Lane>&a = slot[0], &b = slot[1], &c = slot[2];
    Rows<Lane>& rows = Kind == kSelf
                           ? begin_rows(block, false, a.dof, b.dof, c.dof, a.other_dof, b.other_dof, c.other_dof)
                           : begin_rows(block, false, a.dof, b.dof, c.dof);
    if (Kind == kSelf) {
      respond_to_contacts<Kind>(block, rows, a, b, c, {a.contact.normal, b.contact.normal, c.contact.normal});
    } else {
      const auto on_joint = [slot](int row, auto& dof, auto& factor, Lane passed) {
        return passed + masked(slot[row].dof == dof.joint_last, slot[row].contact.normal[dof.place] * factor.scale);
      };
      respond_at_root(block, rows, respond<false>(block, rows, a.dof, b.dof, c.dof, Impulses<Lane>{}, on_joint));
    }
    const auto start = [&](const Slot<Lane>& s) {
      return max(dot(s.contact.normal, previous_impulse(block.state.warm_start[Kind], old, s)), Lane{});
    };
    rows.impulse = {start(a), start(b), start(c)};
    const Symmetric3<Lane> gram = apply_warm_start(block, rows);
    const RealOf<Lane> dt = block.model.dt, fastest = Kind == kLimit ? kFastestReturn : kFastestSeparation;
    const Unilateral x(a, gram.xx, dt, fastest), y(b, gram.yy, dt, fastest), z(c, gram.zz, dt, fastest);
    rows.step = {x.step, y.step, z.step}, rows.aim = {x.aim, y.aim, z.aim};
    rows.keep = {x.impedance, y.impedance, z.impedance};
    rows.a10 = gram.xy, rows.a20 = gram.xz, rows.a21 = gram.yz;
  }
}

template <class Lane>
void build_rows(Block<Lane>& block) {
  block.rows_count = 0;
  build_frictionless_rows<kLimit>(block);
  block.model.self_friction ? build_frictional_rows<kSelf>(block) : build_frictionless_rows<kSelf>(block);
  build_frictional_rows<kGround>(block);
}

// Stores the impulses for the next step and for measurement, and adds the ground's to those from outside.
template <class Lane>
SUREFOOT_PASS void store_impulses(Block<Lane>& block) {
  const Rows<Lane>* rows = block.rows;
  for (int kind = 0; kind < kConstraintKinds; ++kind) {
    WarmStart<Lane>* memory = block.state.warm_start[kind];
    const int count = block.slot_count[kind];
    for (int index = warm_start_count(block, kind) - 1; index >= count; --index) memory[index] = WarmStart<Lane>{};
    for (int index = 0; index < count; ++index) {
      const Contact<Lane>& contact = block.slots[kind][index].contact;
      const Vec3<Lane> impulse =
          rows->frictional ? frame_about(contact.normal) * rows->impulse : contact.normal * rows->impulse[index % 3];
      memory[index] = {block.slots[kind][index].candidate, impulse + Vec3<Lane>{}};  // adding zero turns -0 into 0
      if (kind == kGround) block.external_impulse += force_at(impulse, contact.point);
      rows += rows->frictional || index % 3 == 2 || index == count - 1;
    }
  }
}

}  // namespace surefoot
