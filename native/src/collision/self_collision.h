// The rig's shapes against each other. A pair must pass its bodies' bounding boxes, its own, its bounding capsules and
// its oriented boxes before the narrow phase sees it.
#pragma once

#include "collision/bounds.h"
#include "collision/narrowphase.h"
#include "collision/slots.h"

namespace surefoot {

template <class Lane>
int find_near_groups(Block<Lane>& block) {
  const auto& model = block.model;
  Bounds<Lane>* bounds = block.body_bounds;
  for (int index = 0; index < model.geoms.size;) {  // geoms are in their bodies' order
    const int body = model.geoms[index].body;
    Bounds<Lane> whole = block.bounds[index];
    while (++index < model.geoms.size && model.geoms[index].body == body) whole = around(whole, block.bounds[index]);
    bounds[body] = whole;
  }
  int count = 0;
  for (int index = 0; index < model.pair_groups.size; ++index) {
    block.near_groups[count] = index;
    count += any<Lane>(meet(bounds[model.pair_groups[index].body], bounds[model.pair_groups[index].other_body]));
  }
  return count;
}

// Lists the pairs whose bounding boxes meet in some world, and returns how many there are.
template <class Lane>
int find_near_pairs(Block<Lane>& block) {
  const auto& model = block.model;
  for (int index = 0; index < model.geoms.size; ++index) {
    block.bounds[index] = bounds_of<Lane>(block.shape[index], splat<Lane>(model.pair_margin));
    block.bounds[index].low.x = select(block.live, block.bounds[index].low.x, splat<Lane>(1e30));
  }
  int count = 0;
  int* near = block.near_pairs;
  const Bounds<Lane>* bounds = block.bounds;
  const auto pairs = model.candidates[kSelf];
  if (model.pair_groups.size) {
    for (int i = 0, groups = find_near_groups(block); i < groups; ++i) {
      const PairGroup group = model.pair_groups[block.near_groups[i]];
      for (int index = group.first; index < group.end; ++index) {
        near[count] = index;
        count += any<Lane>(meet(bounds[pairs[index].first], bounds[pairs[index].second]));
      }
    }
    return count;
  }
  for (int index = 0; index < pairs.size;) {
    const int first = pairs[index].first;
    const Bounds<Lane> a = bounds[first];  // stays in registers for its run of pairs
    do {
      const Bounds<Lane>& b = bounds[pairs[index].second];
      near[count] = index++;
      count += any<Lane>(meet(a, b));
    } while (index < pairs.size && pairs[index].first == first);
  }
  return count;
}

// Of those, keeps the pairs whose capsules meet. Each test stands alone, so the processor overlaps several.
template <class Lane>
int keep_touching_capsules(Block<Lane>& block, int near) {
  int count = 0;
  for (int i = 0; i < near; ++i) {
    const int index = block.near_pairs[i];
    const auto& pair = block.model.candidates[kSelf][index];
    const Capsule<Lane>&a = block.shape[pair.first], &b = block.shape[pair.second];
    const Vec3<Lane> offset = ClosestPoints(a, b).offset;
    const Lane reach = a.radius + b.radius + 2 * block.model.pair_margin;
    block.near_pairs[count] = index;
    count += any<Lane>((dot(offset, offset) < reach * reach) & block.live);
  }
  return count;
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
      const Lane* from = reinterpret_cast<const Lane*>(&block_.shape[geom]);
      Lane* to = reinterpret_cast<Lane*>(&shapes_[side]);
      const int count = (kinds_[side] > kCapsule ? sizeof(Shape<Lane>) : sizeof(Capsule<Lane>)) / sizeof(Lane);
      for (int i = 0; i < count; ++i) at(to[i], size_) = at(from[i], world);
      at(hulls_[side], size_) = Real(block_.model.geoms[geom].hull);
    }
    at(margin_, size_) = pair.softness.margin, at(taken_, size_) = 1;
    pairs_[size_] = index, worlds_[size_] = world;
    if (++size_ == width<Lane>) flush();
  }

  [[gnu::noinline, gnu::flatten]] void flush() {
    if (!size_) return;
    const auto& model = block_.model;
    ContactList<Lane> contacts(margin_);
    collide_shapes<Lane>({kinds_[0], shapes_[0], {&model.hulls, hulls_[0]}},
                         {kinds_[1], shapes_[1], {&model.hulls, hulls_[1]}}, model.multiccd, taken_ > 0, contacts);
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
  Block<Lane>& block_;
  const int kinds_[2];
  Shape<Lane> shapes_[2]{};
  Lane hulls_[2]{}, margin_{}, taken_{};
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

// Two spheres or capsules take few operations, and so are solved where they are. So are boxes under the rigid model,
// where they meet those and each other at one point.
template <class Lane>
SUREFOOT_PASS void collide_with_itself(Block<Lane>& block) {
  const auto& model = block.model;
  if (!model.candidates[kSelf].size) return;
  const int near = keep_touching_capsules(block, find_near_pairs(block));
  int queued = 0;
  for (int i = 0; i < near; ++i) {
    const int index = block.near_pairs[i];
    const auto& pair = model.candidates[kSelf][index];
    const int kind_a = model.geoms[pair.first].kind, kind_b = model.geoms[pair.second].kind;
    const Shape<Lane>&a = block.shape[pair.first], &b = block.shape[pair.second];
    const Lane margin = splat<Lane>(pair.softness.margin);
    const auto add = [&](const ContactPoint<Lane>& own, Mask<Lane> found) {
      add_contact<kSelf>(block, index, own.feature, {own.point, own.normal, own.distance - margin},
                         found & (own.distance < margin));
    };
    const ContactPoint<Lane> around = between_capsules<Lane>(a, b);
    Mask<Lane> touching = (around.distance < margin) & block.live;
    if (kind_b <= kCapsule) {
      model.soft ? for_capsule_contacts<Lane>(a, b, around, touching, add) : add(around, touching);
      continue;
    }
    // The capsules' normal usually separates the boxes around the shapes too.
    const Box box(b);
    const Lane apart = dot(a.centre - b.centre, around.normal) - box.extent(around.normal);
    const Lane round = abs(dot(a.axis, around.normal)) * a.half_length + a.radius;
    touching &=
        apart - (kind_a <= kCapsule ? round : min(round, Box(a).extent(around.normal))) < margin + RealOf<Lane>(1e-6);
    if (model.soft || !has_fixed_points(kind_a) || !has_fixed_points(kind_b)) {
      touching &= kind_a <= kCapsule ? may_touch<Lane>(a, box, margin)
                                     : may_touch(Box(a), box, margin) & may_touch(box, Box(a), margin);
      block.near_pairs[queued] = index, block.near_lanes[queued] = bits<Lane>(touching);
      queued += any<Lane>(touching);
    } else if (any<Lane>(touching)) {  // along a capsule, to a thousandth of its half length
      add(kind_a == kBox ? between_boxes(Box(a), box)
                         : between_capsule_and_box<Lane>(a, deepest_along<Lane>(a, box, 10), box),
          touching);
    }
  }
  if (queued) collide_queued(block, queued);
}

}  // namespace surefoot
