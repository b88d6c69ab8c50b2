// Packing each world's hits into its own slots. A block then costs as much as its busiest world, not as much as every
// candidate that any world touches. A world's slots follow the candidates' order, whatever its neighbours hold.
#pragma once

#include "model/workspace.h"

namespace surefoot {

// In a world with more hits than slots, gives up the shallowest and counts them.
template <class Lane>
[[gnu::cold]] void drop_shallowest(Block<Lane>& block, int hits, int slots) {
  for (int lane = 0; lane < width<Lane>; ++lane) {
    const auto active = [&](int hit) { return block.hits[hit].lanes >> lane & 1; };
    const auto gap = [&](int hit) { return at(block.contacts[hit].gap, lane); };
    int* kept = block.hit_of_slot;
    int count = 0;
    for (int hit = 0; hit < hits; ++hit) {
      if (!active(hit)) continue;
      kept[count++] = hit;
      if (count <= slots) continue;
      int worst = 0;
      for (int i = 1; i < count; ++i) worst = gap(kept[i]) >= gap(kept[worst]) ? i : worst;
      block.hits[kept[worst]].lanes &= ~(1u << lane);
      kept[worst] = kept[--count];
      at(*block.state.dropped, lane) += 1;
    }
  }
}

template <int Kind, class Lane>
SUREFOOT_PASS void fill_slots(Block<Lane>& block, int hits) {
  const int capacity = block.model.slots[Kind];
  int counts[width<Lane>], most = 0;
  for (bool fits = false; !fits;) {
    most = 0;
    for (int lane = 0; lane < width<Lane>; ++lane) {
      int* list = block.hit_of_slot + lane * (capacity + 1);
      int count = 0;
      for (int hit = 0; hit < hits; ++hit) {
        list[count < capacity ? count : capacity] = hit;
        count += block.hits[hit].lanes >> lane & 1;
      }
      counts[lane] = count;
      most = count > most ? count : most;
    }
    fits = most <= capacity;
    if (!fits) drop_shallowest(block, hits, capacity);
  }

  Slot<Lane>* slots = block.slots[Kind];
  const Lane none = splat<Lane>(-1), zero{}, one = splat<Lane>(1);
  const Contact<Lane> nothing{{}, Vec3<Lane>::of(block.model.ground_normal), {}};
  for (int slot = 0; most && slot < most + 2; ++slot)
    slots[slot] = {nothing, zero, none, none, zero, zero, one, one, zero};
  for (int lane = 0; lane < width<Lane>; ++lane) {
    const auto copy = [lane](Vec3<Lane>& to, const Vec3<Lane>& from) {
      at(to.x, lane) = at(from.x, lane), at(to.y, lane) = at(from.y, lane), at(to.z, lane) = at(from.z, lane);
    };
    for (int index = 0; index < counts[lane]; ++index) {
      const int hit = block.hit_of_slot[lane * (capacity + 1) + index];
      const Contact<Lane>& contact = block.contacts[hit];
      const auto& candidate = block.model.candidates[Kind][block.hits[hit].candidate];
      Slot<Lane>& slot = slots[index];
      if (Kind != kLimit) copy(slot.contact.point, contact.point), at(slot.friction, lane) = candidate.friction;
      if (Kind != kGround) copy(slot.contact.normal, contact.normal);
      if (Kind == kSelf) at(slot.other_dof, lane) = candidate.other_dof;
      at(slot.contact.gap, lane) = at(contact.gap, lane);
      at(slot.candidate, lane) = RealOf<Lane>(block.hits[hit].candidate + 1);
      at(slot.dof, lane) = candidate.dof;
      at(slot.recovery, lane) = candidate.recovery;
      at(slot.impedance_near, lane) = candidate.impedance_near;
      at(slot.impedance_deep, lane) = candidate.impedance_deep;
      at(slot.inverse_width, lane) = candidate.inverse_width;
    }
  }
  block.slot_count[Kind] = most;
}

// How many of the last step's slots any world filled.
template <class Lane>
int warm_start_count(const Block<Lane>& block, int kind) {
  int count = 0;
  while (count < block.model.slots[kind] && any<Lane>(block.state.warm_start[kind][count].candidate != 0)) ++count;
  return count;
}

// The impulse that a slot's candidate had in the last step, or zero.
template <class Lane>
Vec3<Lane> previous_impulse(const WarmStart<Lane>* memory, int count, const Slot<Lane>& slot) {
  Vec3<Lane> impulse{};
  for (int i = 0; i < count; ++i) {
    const Mask<Lane> same = memory[i].candidate == slot.candidate;
    const Vec3<Lane>& old = memory[i].impulse;
    impulse += {masked(same, old.x), masked(same, old.y), masked(same, old.z)};
  }
  return impulse;
}

}  // namespace surefoot
