// The rig's shapes against each other: their bounding boxes, then their bounding capsules, then the shapes themselves.
#pragma once

#include "collision/bounds.h"
#include "collision/narrowphase.h"
#include "collision/slots.h"

namespace surefoot {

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

template <class Lane>
PlacedGeom<Lane> placed_geom(const Block<Lane>& block, int index) {
  const Geom& geom = block.model.geoms[index];
  return {geom.kind, block.shape[index], {&block.model.hulls, geom.hull}};
}

template <class Lane>
void add_self_contact(Block<Lane>& block, int index, const ContactPoint<Lane>& own, Mask<Lane> found) {
  const Lane gap = own.distance - block.model.candidates[kSelf][index].softness.margin;
  add_contact<kSelf>(block, index, own.feature, {own.point, own.normal, gap}, found & (gap < 0));
}

template <class Lane>
[[gnu::noinline, gnu::flatten]] void collide_pair(Block<Lane>& block, int index, Mask<Lane> wanted) {
  const auto& pair = block.model.candidates[kSelf][index];
  ContactList<Lane> contacts(splat<Lane>(pair.softness.margin));
  collide_shapes(placed_geom(block, pair.first), placed_geom(block, pair.second), block.model.multiccd, wanted,
                 contacts);
  for (int i = 0; i < contacts.size(); ++i) add_self_contact(block, index, contacts[i], contacts.holds(i));
}

// Under the rigid model, spheres, capsules and boxes meet each other at one point.
template <class Lane>
SUREFOOT_PASS void collide_with_itself(Block<Lane>& block) {
  const auto& model = block.model;
  if (!model.candidates[kSelf].size) return;
  const int near = keep_touching_capsules(block, find_near_pairs(block));
  for (int i = 0; i < near; ++i) {
    const auto& pair = model.candidates[kSelf][block.near_pairs[i]];
    const int kind_a = model.geoms[pair.first].kind, kind_b = model.geoms[pair.second].kind;
    const Shape<Lane>&a = block.shape[pair.first], &b = block.shape[pair.second];
    ContactPoint<Lane> contact = between_capsules<Lane>(a, b);
    Mask<Lane> touching = (contact.distance < pair.softness.margin) & block.live;
    // The capsules' normal usually separates the boxes around the shapes too.
    const auto slack = [&](const Shape<Lane>& own) {
      return own.radius + abs(dot(own.axis, contact.normal)) * own.half_length - Box(own).extent(contact.normal);
    };
    const bool simple = !model.soft && has_fixed_points(kind_a) && has_fixed_points(kind_b);
    if (kind_b > kCapsule) {
      touching &=
          contact.distance + slack(b) + (kind_a > kCapsule && !simple ? slack(a) : Lane{}) < pair.softness.margin;
    }
    if (!any<Lane>(touching)) continue;
    if (!simple) {
      collide_pair(block, block.near_pairs[i], touching);
      continue;
    }
    if (kind_a == kBox) {
      contact = between_boxes(Box(a), Box(b));
    } else if (kind_b == kBox) {  // to a thousandth of the half length
      contact = between_capsule_and_box<Lane>(a, deepest_along<Lane>(a, Box(b), 10), Box(b));
    }
    add_self_contact(block, block.near_pairs[i], contact, touching);
  }
}

}  // namespace surefoot
