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
Rows<Lane>& begin_rows(Block<Lane>& block, Law law, const Lanes&... last) {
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
  rows.end = end, rows.law = law, rows.lanes = bits<Lane>(((last >= 0) | ...));
  return rows;
}

template <class Lane>
struct Impulses {
  Wrench<Lane> of_row[3];

  void operator+=(const Impulses& b) {
    unrolled<3>([&](int row) { of_row[row] += b.of_row[row]; });
  }
};

// Rows between two bodies take a pass for each, and the second adds to the first.
enum Side { kOnly, kFirst, kSecond };

struct Undriven {
  template <class Dof, class Lane>
  Lane operator()(int, const Dof&, Lane passed) const {
    return passed;
  }
};

// The inward pass for the first N of three impulses at once. Returns what reaches the root. `last` has each row's last
// degree of freedom, and `drive` adds any impulse on the joint itself to what reaches it.
//
// A joint's response is taken from the impulses one joint late, so that the next joint need not wait for it.
template <int N, Side Which, class Lane, class Drive>
Impulses<Lane> respond(Block<Lane>& block, const Rows<Lane>& rows, const Lane* const (&last)[3],
                       Impulses<Lane> impulses, Drive drive) {
  const Factor<Lane>*factors = block.factor, *previous = factors;
  const Twist<Lane>* axes = block.axis;
  const auto* dofs = block.model.dofs.items;
  Wrench<Lane>* impulse = impulses.of_row;
  Lane late[3] = {};  // the previous entry, negated
  const auto catch_up = [&] {
    unrolled<N>([&](int row) { impulse[row] += previous->response * late[row], late[row] = Lane{}; });
  };
  Vec3<Lane>* entry = block.entry + rows.begin;
  for (const int *index = block.entry_dof + rows.begin, *end = block.entry_dof + rows.end; index < end;
       ++index, ++entry) {
    const auto& dof = dofs[*index];
    const Factor<Lane>& factor = factors[*index];
    const Twist<Lane>& axis = axes[*index];
    Mask<Lane> moved[3] = {};
    unrolled<N>([&](int row) { moved[row] = moves(dof, *last[row]); });
    if (Which != kOnly && !any<Lane>(moved[0] | moved[1] | moved[2])) {
      if (Which == kFirst) *entry = Vec3<Lane>{};
      continue;
    }
    if (__builtin_expect(previous != &factor + 1 && dof.children > 1, 0)) catch_up();
    Lane passed[N];
    unrolled<6>([&](int i) {
      unrolled<N>([&](int row) {
        passed[row] = i ? passed[row] + impulse[row][i] * axis[i] : impulse[row][i] * axis[i];
        impulse[row][i] += late[row] * previous->response[i];
      });
    });
    unrolled<N>([&](int row) {
      late[row] = masked(moved[row], -factor.scale) * drive(row, dof, passed[row] + late[row] * factor.coupling);
    });
    *entry = Which == kSecond ? *entry - Vec3<Lane>::load(late) : -Vec3<Lane>::load(late);
    previous = &factor;
  }
  catch_up();
  return impulses;
}

// The same for a floating root. It turns about the origin and slides along the axes, which leaves little to multiply.
template <int N, class Lane>
[[gnu::noinline, gnu::flatten]] void respond_at_root(const Block<Lane>& block, Rows<Lane>& rows,
                                                     const Impulses<Lane>& impulses) {
  if (!block.model.floating) return;
  const Factor<Lane>* root = block.factor;
  const Twist<Lane>* axes = block.axis;
  Impulses<Lane> left = impulses;
  unrolled<kRootDofs>([&](int count) {
    const int dof = kRootDofs - 1 - count;
    Lane taken[3] = {};
    unrolled<N>([&](int row) {
      Wrench<Lane>& impulse = left.of_row[row];
      taken[row] = root[dof].scale * (dof < kRootSpin ? impulse.linear[dof] : dot(axes[dof].angular, impulse.angular));
      impulse -= root[dof].response * taken[row];
    });
    rows.root[dof] = Vec3<Lane>::load(taken);
  });
}

// Impulses on one body each and, unless that is the world for all, their opposites on the other bodies.
// The rows' slots are `Stride` apart: 0 for one contact's, and 1 for N contacts'.
template <int N, bool TwoSided, int Stride, class Lane>
[[gnu::noinline, gnu::flatten]] void respond_to_impulses(Block<Lane>& block, Rows<Lane>& rows, const Slot<Lane>* slot,
                                                         const Impulses<Lane>& given) {
  const Slot<Lane>&a = slot[0], &b = slot[Stride], &c = slot[2 * Stride];
  Impulses<Lane> left = respond<N, TwoSided ? kFirst : kOnly>(block, rows, {&a.dof, &b.dof, &c.dof}, given, Undriven{});
  if (TwoSided) {
    Impulses<Lane> opposite{};
    unrolled<N>([&](int row) { opposite.of_row[row] = {-given.of_row[row].angular, -given.of_row[row].linear}; });
    left += respond<N, kSecond>(block, rows, {&a.other_dof, &b.other_dof, &c.other_dof}, opposite, Undriven{});
  }
  respond_at_root<N>(block, rows, left);
}

// The three rows of one contact.
template <int Kind, class Lane>
Rows<Lane>& contact_rows(Block<Lane>& block, Law law, const Slot<Lane>& slot, const Impulses<Lane>& impulses) {
  const Lane &own = slot.dof, &other = slot.other_dof;
  Rows<Lane>& rows = Kind == kSelf ? begin_rows(block, law, own, other) : begin_rows(block, law, own);
  respond_to_impulses<3, Kind == kSelf, 0>(block, rows, &slot, impulses);
  return rows;
}

template <class Lane>
Impulses<Lane> forces_at(const Mat3<Lane>& directions, const Vec3<Lane>& point) {
  return {{force_at(directions.x, point), force_at(directions.y, point), force_at(directions.z, point)}};
}

// Calls `visit(entry, dof)` for all of the rows' entries, those on a floating root too.
template <class Lane, class Visit>
void for_entries(const Block<Lane>& block, const Rows<Lane>& rows, Visit visit) {
  for (int entry = rows.begin, end = rows.end; entry < end; ++entry) visit(block.entry[entry], block.entry_dof[entry]);
  for (int dof = 0; block.model.floating && dof < kRootDofs; ++dof) visit(rows.root[dof], dof);
}

// Gives the rows `count` unknowns.
template <class Lane>
Lane* add_unknowns(Block<Lane>& block, Rows<Lane>& rows, int count) {
  rows.impulse = block.impulse + block.unknowns;
  block.unknowns += count;
  return block.regularisation + block.unknowns - count;
}

// Gives the velocity the rows' starting impulses, and finds what the laws need of the rows.
template <bool Soft, class Lane>
struct WarmStarted {
  Symmetric3<Lane> gram;  // their block of Y Y^T
  Vec3<Lane> speed{};     // at the start of the step

  WarmStarted(Block<Lane>& block, const Rows<Lane>& rows, const Vec3<Lane> impulse) {
    Symmetric3<Lane> negated{};
    Vec3<Lane> sum{};
    Lane* velocity = block.whitened;
    const Lane* start = block.whitened_start;
    for_entries(block, rows, [&](Vec3<Lane> entry, int dof) {
      negated.subtract_square(entry), velocity[dof] += dot(entry, impulse);
      if (Soft) sum += entry * start[dof];
    });
    gram = {-negated.xx, -negated.yy, -negated.zz, -negated.xy, -negated.xz, -negated.yz}, speed = sum;
  }
};

// Needs the rows' steps.
template <class Lane>
void set_couplings(Rows<Lane>& rows, const Symmetric3<Lane>& gram) {
  rows.a10 = gram.xy * rows.step.y, rows.a20 = gram.xz * rows.step.z, rows.a21 = gram.yz * rows.step.z;
}

// Fills three separate rows by the soft law. A row of zeros keeps an impulse of zero.
template <class Lane>
[[gnu::noinline, gnu::flatten]] void fill_soft_rows(Block<Lane>& block, Rows<Lane>& rows, const Vec3<Lane>& impulse,
                                                    const Vec3<Lane>& regularisation, const Vec3<Lane>& target,
                                                    const Vec3<Lane>& damping) {
  regularisation.store(add_unknowns(block, rows, 3));
  impulse.store(rows.impulse);
  const WarmStarted<true, Lane> own(block, rows, impulse);
  const RealOf<Lane> kept = !block.model.soft;  // the rigid model's velocity is the whole, not the change
  const auto fill = [&](Lane Vec3<Lane>::* row, Lane diagonal) {
    const Lane step = masked(diagonal > RealOf<Lane>(1e-12), 1 / (diagonal + regularisation.*row));
    rows.step.*row = step, rows.keep.*row = diagonal * step;
    rows.aim.*row = step * (target.*row + (kept - damping.*row) * own.speed.*row);
  };
  fill(&Vec3<Lane>::x, own.gram.xx), fill(&Vec3<Lane>::y, own.gram.yy), fill(&Vec3<Lane>::z, own.gram.zz);
  set_couplings(rows, own.gram);
}

}  // namespace surefoot
