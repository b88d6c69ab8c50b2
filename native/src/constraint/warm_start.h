// Each step's impulses start from the last step's, which the state keeps by their slots' keys.
#pragma once

#include "model/workspace.h"

namespace surefoot {

// How many of the last step's slots any world filled.
template <class Lane>
int warm_start_count(const Block<Lane>& block, int kind) {
  int count = 0;
  while (count < block.model.slots[kind] && any<Lane>(block.state.warm_start[kind][count].key != 0)) ++count;
  return count;
}

template <class Lane>
struct LastStep {
  const WarmStart<Lane>* items;
  const Vec3<Lane>* torques;
  int count;

  LastStep(const Block<Lane>& block, int kind)
      : items(block.state.warm_start[kind]),
        torques(block.state.warm_torque[kind]),
        count(warm_start_count(block, kind)) {}

  // Zero for a contact that is new.
  Vec3<Lane> impulse(const Slot<Lane>& slot) const {
    return find(slot, [this](int i) { return items[i].impulse; });
  }
  Vec3<Lane> torque(const Slot<Lane>& slot) const {
    return find(slot, [this](int i) { return torques[i]; });
  }

 private:
  template <class Value>
  Vec3<Lane> find(const Slot<Lane>& slot, Value value) const {
    Vec3<Lane> sum{};
    for (int i = 0; i < count; ++i) {
      const Mask<Lane> same = items[i].key == slot.key;
      const Vec3<Lane> old = value(i);
      sum += {masked(same, old.x), masked(same, old.y), masked(same, old.z)};
    }
    return sum;
  }
};

}  // namespace surefoot
