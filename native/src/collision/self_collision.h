// The rig's shapes against each other. A pair must pass its bounding boxes, its bounding capsules and its oriented
// boxes before the narrow phase sees it.
#pragma once

#include "collision/bounds.h"
#include "collision/pair_queue.h"

namespace surefoot {

// Lists the pairs whose bounding boxes meet in some world, and then keeps those whose capsules do. Returns their count.
template <class Lane>
SUREFOOT_PASS int find_near_pairs(Block<Lane>& block) {
  const auto pairs = block.model.pair_geoms;
  const PackedBounds<Lane>* bounds = block.packed_bounds;
  const Shape<Lane>* shape = block.shape;
  const RealOf<Lane> margin = 2 * block.model.pair_margin;
  int *near = block.near_pairs, boxes = 0, capsules = 0;
  const auto boxes_meet = [=](Index i) { return meet(bounds[pairs.items[i].first], bounds[pairs.items[i].second]); };
  for_passing<Lane>(pairs.size, block.live, boxes_meet, [&](int i) { near[boxes++] = i; });
  const auto capsules_meet = [=](Index i) {
    const Capsule<Lane>&a = shape[pairs[near[i]].first], &b = shape[pairs[near[i]].second];
    const Vec3<Lane> offset = ClosestPoints(a, b).offset;
    const Lane reach = a.radius + b.radius + margin;
    return dot(offset, offset) < reach * reach;
  };
  for_passing<Lane>(boxes, block.live, capsules_meet, [&](int i) { near[capsules++] = near[i]; });
  return capsules;
}

// Two spheres or capsules take few operations, and so are solved where they are. So are boxes under the rigid model,
// where they meet those and each other at one point.
template <class Lane>
SUREFOOT_PASS void collide_with_itself(Block<Lane>& block) {
  const auto& model = block.model;
  if (!model.candidates[kSelf].size) return;
  const int near = find_near_pairs(block);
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
      if (needs_search(kind_a, kind_b) && any<Lane>(touching)) touching &= ~are_still_apart(block, index, touching);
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
