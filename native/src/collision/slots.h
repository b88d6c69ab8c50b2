// Packing each world's contacts into its own slots. A block then costs as much as its busiest world, not as much as
// every candidate that any world touches. A world's slots follow the order of the search, whatever its neighbours hold.
#pragma once

#include "model/softness.h"
#include "model/workspace.h"

namespace surefoot {

constexpr int kFastestSeparation = 2, kFastestReturn = 10;  // m/s out of an overlap; rad/s from beyond a limit

template <class Lane>
void clear_slots(Block<Lane>& block) {
  for (Slots<Lane>& slots : block.slots) {
    slots.count = 0;
    for (int& filled : slots.filled) filled = 0;
  }
  block.dropped = Lane{};
}

template <class Lane>
void clear_slot(const Block<Lane>& block, Slot<Lane>& slot) {
  const Lane none = splat<Lane>(-1), zero{};
  slot.key = slot.distance = slot.friction = slot.target = slot.damping = zero;
  slot.dof = slot.other_dof = none, slot.firmness = splat<Lane>(1);
  slot.point = slot.tangent = Vec3<Lane>{}, slot.normal = Vec3<Lane>::of(block.model.ground_normal);
  if (block.model.wide_contacts) slot.second_friction = zero, slot.turning_friction = Vec3<Lane>{};
}

// In a world with no slot left: the slot of its shallowest contact, or -1 if the new one is shallower still.
template <class Lane>
[[gnu::cold, gnu::noinline]] int evict_shallowest(Block<Lane>& block, Slots<Lane>& slots, int lane,
                                                  RealOf<Lane> distance) {
  at(block.dropped, lane) += 1;
  int shallowest = -1;
  for (int index = 0; index < slots.count; ++index) {
    const auto own = at(slots.items[index].distance, lane);
    if (own > distance) shallowest = index, distance = own;
  }
  return shallowest;
}

// The soft law's R for this kind of contact. A pyramid's edges share it, and there a frictionless contact has two.
template <class Lane>
Lane contact_regularisation(const Model<RealOf<Lane>>& model, Lane normal, Lane friction) {
  if (model.elliptic) return normal;
  const Lane square = friction * friction;
  return 2 * normal * select(friction > 0, square * (1 + square) * model.inverse_impratio, splat<Lane>(1));
}

// Gives a contact, or a joint at its limit, to the worlds in which it was `found`.
//
// `feature` tells it from its candidate's other contacts, from one step to the next. It is a whole number, and times
// the count of candidates it must stay under 2^24.
template <int Kind, class Lane>
[[gnu::noinline, gnu::flatten]] void add_found_contact(Block<Lane>& block, int index, const Lane& feature,
                                                       const Contact<Lane>& contact, unsigned lanes) {
  using Real = RealOf<Lane>;
  const auto& model = block.model;
  const Candidate<Real>& candidate = model.candidates[Kind][index];
  const Lane depth = -contact.gap, grip = *block.parameters.friction;
  const Lane key = Real(index + 1) + Real(model.candidates[Kind].size) * feature;
  const Lane distance = contact.gap + candidate.softness.margin, friction = candidate.friction[0] * grip;
  Lane firmness, target;
  if (model.soft) {
    const Parameters<Lane>& own = block.parameters;
    Lane weight = Kind == kLimit ? own.dof_weight[int(candidate.dof)] : own.body_weight[candidate.body];
    if (Kind == kSelf) weight += own.body_weight[candidate.other_body];
    const SoftLaw<Lane> law(candidate.softness, depth, weight);
    firmness =
        model.frictional[Kind] ? contact_regularisation(model, law.regularisation, friction) : law.regularisation;
    target = law.stiffness * depth;
  } else {  // a gap closes within the step, and an overlap opens at a bounded speed
    const Lane fastest = splat<Lane>(Kind == kLimit ? kFastestReturn : kFastestSeparation);
    firmness = impedance(candidate.softness, depth);
    target = select(depth > 0, min(depth * candidate.softness.recovery, fastest), depth * (1 / model.dt));
  }

  Slots<Lane>& slots = block.slots[Kind];
  const bool rubs = Kind != kLimit && model.frictional[Kind];
  for (; lanes; lanes &= lanes - 1) {
    const int lane = __builtin_ctz(lanes);
    int place = slots.filled[lane];
    if (place < model.slots[Kind]) {
      ++slots.filled[lane];
      if (place == slots.count) clear_slot(block, slots.items[slots.count++]);
    } else if ((place = evict_shallowest(block, slots, lane, at(distance, lane))) < 0) {
      continue;
    }
    Slot<Lane>& slot = slots.items[place];
    const auto copy = [lane](Vec3<Lane>& to, const Vec3<Lane>& from) {
      at(to.x, lane) = at(from.x, lane), at(to.y, lane) = at(from.y, lane), at(to.z, lane) = at(from.z, lane);
    };
    at(slot.key, lane) = at(key, lane), at(slot.distance, lane) = at(distance, lane);
    at(slot.firmness, lane) = at(firmness, lane), at(slot.target, lane) = at(target, lane);
    at(slot.damping, lane) = candidate.softness.damping, at(slot.dof, lane) = candidate.dof;
    copy(slot.normal, contact.normal);
    if (Kind == kSelf) at(slot.other_dof, lane) = candidate.other_dof;
    if (Kind != kLimit) copy(slot.point, contact.point);
    if (!rubs) continue;
    at(slot.friction, lane) = at(friction, lane);
    if (model.soft) copy(slot.tangent, contact.tangent);
    if (!model.wide_contacts) continue;
    at(slot.second_friction, lane) = candidate.friction[1] * at(grip, lane);
    copy(slot.turning_friction, Vec3<Lane>::of(candidate.friction + 2) * grip);
  }
}

template <int Kind, class Lane>
SUREFOOT_INLINE void add_contact(Block<Lane>& block, int candidate, const Lane& feature, const Contact<Lane>& contact,
                                 Mask<Lane> found) {
  if (block.overlaps) {
    const Lane depth =
        masked(found, max(-contact.gap - block.model.candidates[Kind][candidate].softness.margin, Lane{}));
    Vec3<Lane>& sums = block.overlaps[Kind];
    sums = {sums.x + masked(depth > 0, splat<Lane>(1)), sums.y + depth, max(sums.z, depth)};
  } else if (const unsigned lanes = bits<Lane>(found & block.live))
    add_found_contact<Kind>(block, candidate, feature, contact, lanes);
}

// The candidate that a slot's key names. A key that a user has set may name none.
template <class Real>
SUREFOOT_INLINE const Candidate<Real>* candidate_of(const Span<Candidate<Real>>& candidates, Real key) {
  return key >= 1 && key < Real(1 << 30) && candidates.size ? &candidates[(int(key) - 1) % candidates.size] : nullptr;
}

}  // namespace surefoot
