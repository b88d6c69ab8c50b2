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
  Wrench<Lane> x, y, z;

  void operator+=(const Impulses& b) { x += b.x, y += b.y, z += b.z; }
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
    const Mask<Lane> moved[] = {moves(dof, last_x), moves(dof, last_y), moves(dof, last_z)};
    const auto pass_on = [&](int row, Wrench<Lane>& impulse, Lane& result) {
      const Lane taken = masked(moved[row], drive(row, dof, factor, dot(factor.axis, impulse)));
      impulse -= factor.response * taken;
      result = Add ? result + taken : taken;
    };
    pass_on(0, impulses.x, out.x), pass_on(1, impulses.y, out.y), pass_on(2, impulses.z, out.z);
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

// Impulses on one body each and, unless that is the world for all, their opposites on the other bodies.
// The rows' slots are `Stride` apart: 0 for one contact's, and 1 for three contacts'.
template <bool TwoSided, int Stride, class Lane>
[[gnu::noinline, gnu::flatten]] void respond_to_impulses(Block<Lane>& block, Rows<Lane>& rows, const Slot<Lane>* slot,
                                                         const Impulses<Lane>& given) {
  const Slot<Lane>&a = slot[0], &b = slot[Stride], &c = slot[2 * Stride];
  const auto undriven = [](int, auto&, auto&, Lane passed) { return passed; };
  Impulses<Lane> left = respond<false>(block, rows, a.dof, b.dof, c.dof, given, undriven);
  if (TwoSided) {
    const auto opposite = [](const Wrench<Lane>& own) { return Wrench<Lane>{-own.angular, -own.linear}; };
    left += respond<true>(block, rows, a.other_dof, b.other_dof, c.other_dof,
                          {opposite(given.x), opposite(given.y), opposite(given.z)}, undriven);
  }
  respond_at_root(block, rows, left);
}

// The three rows of one contact.
template <int Kind, class Lane>
Rows<Lane>& contact_rows(Block<Lane>& block, Law law, const Slot<Lane>& slot, const Impulses<Lane>& impulses) {
  const Lane &own = slot.dof, &other = slot.other_dof;
  Rows<Lane>& rows = Kind == kSelf ? begin_rows(block, law, own, other) : begin_rows(block, law, own);
  respond_to_impulses<Kind == kSelf, 0>(block, rows, &slot, impulses);
  return rows;
}

template <class Lane>
Impulses<Lane> forces_at(const Mat3<Lane>& directions, const Vec3<Lane>& point) {
  return {force_at(directions.x, point), force_at(directions.y, point), force_at(directions.z, point)};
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
  rows.a10 = own.gram.xy, rows.a20 = own.gram.xz, rows.a21 = own.gram.yz;
}

}  // namespace surefoot
