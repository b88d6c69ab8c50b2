// The narrow phase of the rig's pairs that take many operations, and what it remembers from step to step.
#pragma once

#include "collision/narrowphase.h"
#include "collision/slots.h"

namespace surefoot {

// Shapes that were apart along a direction in the last step mostly still are. Returns the worlds where that is so.
template <class Lane>
[[gnu::noinline, gnu::flatten]] Mask<Lane> are_still_apart(const Block<Lane>& block, int index, Mask<Lane> wanted) {
  const auto& model = block.model;
  const Separation<Lane>& last = block.state.separations[index % model.separations];
  wanted &= last.key == RealOf<Lane>(index + 1);
  if (!any<Lane>(wanted)) return wanted;
  const auto convex = [&](int geom) {
    return Convex<Lane>(model.geoms[geom].kind, block.shape[geom], {&model.hulls, splat<Lane>(model.geoms[geom].hull)});
  };
  const auto& pair = model.candidates[kSelf][index];
  const Convex<Lane> a = convex(pair.first), b = convex(pair.second);
  const Vec3<Lane> normal = b.axes * last.normal;
  const auto [on_a, on_b] = facing_points(a, b, normal, wanted);
  const Vec3<Lane> between = a.centre - b.centre + on_a - on_b;
  return wanted & (dot(between, normal) > a.skin + b.skin + pair.softness.margin);
}

// Copies one world's numbers of a record to another world's place in another.
template <class Lane, class Record>
void copy_lane(const Record& from, int from_lane, Record& to, int to_lane, int bytes = sizeof(Record)) {
  for (int i = 0; i < int(bytes / sizeof(Lane)); ++i) {
    at(reinterpret_cast<Lane*>(&to)[i], to_lane) = at(reinterpret_cast<const Lane*>(&from)[i], from_lane);
  }
}

// Few worlds touch at any one pair. So here a lane is not a world, but one pair in one world, and the narrow phase runs
// when all are taken. Its pairs have the same two kinds, and its contacts reach each world in the order of its pairs.
template <class Lane>
class PairQueue {
 public:
  using Real = RealOf<Lane>;

  PairQueue(Block<Lane>& block, int first_kind, int second_kind) : block_(block), kinds_{first_kind, second_kind} {}

  void push(int index, int world) {
    const auto& pair = block_.model.candidates[kSelf][index];
    for (int side = 0; side < 2; ++side) {
      const int geom = side ? pair.second : pair.first;
      copy_lane<Lane>(block_.shape[geom], world, shapes_[side], size_,
                      kinds_[side] > kCapsule ? sizeof(Shape<Lane>) : sizeof(Capsule<Lane>));
      at(hulls_[side], size_) = Real(block_.model.geoms[geom].hull);
    }
    at(margin_, size_) = pair.softness.margin, at(taken_, size_) = 1;
    if (needs_search(kinds_[0], kinds_[1])) recall(index, world);
    pairs_[size_] = index, worlds_[size_] = world;
    if (++size_ == width<Lane>) flush();
  }

  [[gnu::noinline, gnu::flatten]] void flush() {
    if (!size_) return;
    const auto& model = block_.model;
    ContactList<Lane> contacts(margin_);
    collide_shapes<Lane>({kinds_[0], shapes_[0], {&model.hulls, hulls_[0]}},
                         {kinds_[1], shapes_[1], {&model.hulls, hulls_[1]}}, model.multiccd, taken_ > 0, contacts,
                         &memory_);
    if (block_.stepping && needs_search(kinds_[0], kinds_[1])) remember();
    for (int lane = 0; lane < size_; ++lane) {
      const auto spread = [lane](const Lane& value) { return splat<Lane>(at(value, lane)); };
      const auto spread_vector = [&](const Vec3<Lane>& v) { return Vec3<Lane>{spread(v.x), spread(v.y), spread(v.z)}; };
      Lane world{};
      at(world, worlds_[lane]) = 1;
      for (int i = 0; i < contacts.size() && contacts.holds(i)[lane]; ++i) {
        const ContactPoint<Lane>& own = contacts[i];
        const Contact<Lane> contact{spread_vector(own.point), spread_vector(own.normal),
                                    spread(own.distance - margin_)};
        add_contact<kSelf>(block_, pairs_[lane], spread(own.feature), contact, world != 0);
      }
    }
    size_ = 0, taken_ = Lane{};
  }

 private:
  Separation<Lane>& separation_of(int index) { return block_.state.separations[index % block_.model.separations]; }
  LastSimplex<Lane>& simplex_of(int index) { return block_.state.simplices[index % block_.model.simplices]; }

  // It takes both places at once, so that a later pair which shares one finds it taken, wherever the queue is flushed.
  void recall(int index, int world) {
    Real &separation = at(separation_of(index).key, world), &simplex = at(simplex_of(index).key, world);
    at(memory_.simplex.key, size_) = 0;
    if (separation == Real(index + 1) && simplex == separation) {
      copy_lane<Lane>(separation_of(index), world, memory_.separation, size_);
      copy_lane<Lane>(simplex_of(index), world, memory_.simplex, size_);
    }
    if (block_.stepping) separation = simplex = 0;
  }

  void remember() {
    for (int lane = 0; lane < size_; ++lane) {
      const int index = pairs_[lane];
      const bool searched = at(memory_.simplex.key, lane) > 0;
      at(memory_.separation.key, lane) = Real(index + 1);
      copy_lane<Lane>(memory_.separation, lane, separation_of(index), worlds_[lane]);
      if (searched) copy_lane<Lane>(memory_.simplex, lane, simplex_of(index), worlds_[lane]);
      at(simplex_of(index).key, worlds_[lane]) = searched ? Real(index + 1) : 0;
    }
  }

  Block<Lane>& block_;
  const int kinds_[2];
  Shape<Lane> shapes_[2]{};
  Lane hulls_[2]{}, margin_{}, taken_{};
  SearchMemory<Lane> memory_{};
  int pairs_[width<Lane>], worlds_[width<Lane>], size_ = 0;
};

template <class Lane>
int kinds_of(const Block<Lane>& block, int index) {
  const auto& pair = block.model.candidates[kSelf][index];
  return block.model.geoms[pair.first].kind * kHeightField + block.model.geoms[pair.second].kind;
}

// The first `count` of the near pairs, in their `near_lanes`, one pair of kinds after another.
template <class Lane>
[[gnu::noinline, gnu::flatten]] void collide_queued(Block<Lane>& block, int count) {
  unsigned long long present = 0;
  for (int i = 0; i < count; ++i) present |= 1ull << kinds_of(block, block.near_pairs[i]);
  for (; present; present &= present - 1) {
    const int kinds = __builtin_ctzll(present);
    PairQueue<Lane> queue(block, kinds / kHeightField, kinds % kHeightField);
    for (int i = 0; i < count; ++i) {
      if (kinds_of(block, block.near_pairs[i]) != kinds) continue;
      for_lanes(block.near_lanes[i], [&](int world) { queue.push(block.near_pairs[i], world); });
    }
    queue.flush();
  }
}

}  // namespace surefoot
