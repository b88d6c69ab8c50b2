// Finding the active constraints. Each search lists its hits in `block.hits` and `block.contacts`, in the order of
// their candidates, and returns how many there are.
//
// The ground and the limits look one step ahead, so that a fast limb stops at them and not inside them.
#pragma once

#include "collision/narrowphase.h"

namespace surefoot {

// Keeps `block.contacts[count]` if any world needs it. No branch: whether one does is as good as random.
template <class Lane>
void record_hit(Block<Lane>& block, int& count, int candidate, Mask<Lane> active) {
  const unsigned lanes = bits<Lane>(active & block.live);
  block.hits[count] = {candidate, lanes};
  count += lanes != 0;
}

template <class Lane>
SUREFOOT_PASS void place_shapes(Block<Lane>& block) {
  for (int index = 0; index < block.model.geoms.size; ++index) {
    const Geom& geom = block.model.geoms[index];
    const Pose<Lane>& pose = block.pose[geom.body];
    const Shape<Lane>& own = block.parameters.shape[index];
    Shape<Lane>& shape = block.shape[index];
    shape.centre = pose.position + pose.rotation * own.centre;
    shape.axis = pose.rotation * own.axis;
    shape.radius = own.radius, shape.half_length = own.half_length;
    if (geom.kind == kBox) shape.side = pose.rotation * own.side, shape.half_x = own.half_x, shape.half_y = own.half_y;
  }
}

// Calls `visit(number, point)` for the points of a shape that can be its lowest: 1, 2 or 8.
template <class Lane, class Visit>
void for_lowest_points(int kind, const Shape<Lane>& shape, const Vec3<Lane>& up, Visit visit) {
  const Vec3<Lane> length = shape.axis * shape.half_length;
  if (kind == kBox) {
    const Vec3<Lane> x = shape.side * shape.half_x, y = cross(shape.axis, shape.side) * shape.half_y;
    for (int end = 0; end < 2; ++end) {
      const Vec3<Lane> face = end ? shape.centre + length : shape.centre - length;
      visit(4 * end, face - x - y), visit(4 * end + 1, face + x + y);
      visit(4 * end + 2, face + x - y), visit(4 * end + 3, face - x + y);
    }
  } else {
    const Vec3<Lane> under = shape.centre - up * shape.radius;
    visit(0, under - length);
    if (kind == kCapsule) visit(1, under + length);
  }
}

template <class Lane>
Lane origin_height(const Block<Lane>& block) {
  return dot(block.origin, Vec3<Lane>::of(block.model.ground_normal)) - *block.parameters.ground;
}

template <class Lane>
SUREFOOT_PASS int find_ground_hits(Block<Lane>& block) {
  const auto& model = block.model;
  const Vec3<Lane> up = Vec3<Lane>::of(model.ground_normal);
  const Lane height = origin_height(block);
  int count = 0;
  for (int index = 0; index < model.geoms.size; ++index) {
    const Geom& geom = model.geoms[index];
    if (geom.first_point < 0) continue;
    const Twist<Lane>& twist = block.twist[geom.body];
    const Vec3<Lane> tilt = cross(up, twist.angular) * model.dt;  // a point rises by tilt . point + lift in a step
    const Lane lift = dot(up, twist.linear) * model.dt;
    const Lane base = height - model.candidates[kGround][geom.first_point].margin;
    for_lowest_points(geom.kind, block.shape[index], up, [&](int number, const Vec3<Lane>& point) {
      const Lane gap = base + dot(up, point);
      block.contacts[count].point = point, block.contacts[count].gap = gap;
      record_hit(block, count, geom.first_point + number, min(gap, gap + lift + dot(tilt, point)) < 0);
    });
  }
  return count;
}

// Lists the pairs whose bounding boxes meet in some world, and returns how many there are.
template <class Lane>
int find_near_pairs(Block<Lane>& block) {
  const auto& model = block.model;
  for (int index = 0; index < model.geoms.size; ++index) {
    const Capsule<Lane>& shape = block.shape[index];
    const Vec3<Lane> length = shape.axis * shape.half_length;
    const Lane skin = shape.radius + model.pair_margin;
    const Vec3<Lane> reach{abs(length.x) + skin, abs(length.y) + skin, abs(length.z) + skin};
    block.bounds[index] = {shape.centre - reach, shape.centre + reach};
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
      count += any<Lane>((a.low.x < b.high.x) & (b.low.x < a.high.x) & (a.low.y < b.high.y) & (b.low.y < a.high.y) &
                         (a.low.z < b.high.z) & (b.low.z < a.high.z));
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

// In a pair that has a box, the box is second.
template <class Lane>
SUREFOOT_PASS int find_self_hits(Block<Lane>& block) {
  if (!block.model.candidates[kSelf].size) return 0;
  const int near = keep_touching_capsules(block, find_near_pairs(block));
  int count = 0;
  for (int i = 0; i < near; ++i) {
    const auto& pair = block.model.candidates[kSelf][block.near_pairs[i]];
    const Shape<Lane>&a = block.shape[pair.first], &b = block.shape[pair.second];
    Contact<Lane>& contact = block.contacts[count] = between_capsules<Lane>(a, b);
    Mask<Lane> touching = (contact.gap < pair.margin) & block.live;
    if (block.model.geoms[pair.second].kind == kBox) {
      // The capsules' normal usually separates the box too.
      const Box box(b);
      const Lane slack = b.radius + abs(dot(b.axis, contact.normal)) * b.half_length - box.extent(contact.normal);
      touching &= contact.gap + slack < pair.margin;
      if (!any<Lane>(touching)) continue;
      const bool boxes = block.model.geoms[pair.first].kind == kBox;
      contact = boxes ? between_boxes(Box(a), box) : between_capsule_and_box<Lane>(a, box);
      touching &= contact.gap < pair.margin;
    }
    contact.gap -= pair.margin;
    record_hit(block, count, block.near_pairs[i], touching);
  }
  return count;
}

// A ball's limit is on its whole angle. A hinge or slide is held at the end of its range that it is heading for.
template <class Lane>
SUREFOOT_PASS int find_limit_hits(Block<Lane>& block) {
  const auto& model = block.model;
  int count = 0;
  for (int index = 0; index < model.candidates[kLimit].size; ++index) {
    const auto& limit = model.candidates[kLimit][index];
    const auto& joint = model.joints[limit.first];
    Contact<Lane>& contact = block.contacts[count];
    Lane opening;
    if (joint.kind == kBall) {
      const Vec3<Lane> turn = Vec3<Lane>::load(block.coordinate + joint.dof);
      const Lane angle = sqrt(dot(turn, turn));
      contact.normal = turn * (-1 / max(angle, splat<Lane>(1e-9)));
      contact.gap = limit.range[1] - limit.margin - angle;
      opening = dot(contact.normal, Vec3<Lane>::load(block.speed + joint.dof));
    } else {
      const Lane position = block.coordinate[joint.dof], from_middle = position - (limit.range[0] + limit.range[1]) / 2;
      const Lane inward = -sign(from_middle + model.dt * block.speed[joint.dof]);
      contact.normal = {inward, Lane{}, Lane{}};
      contact.gap = select(inward > 0, position - limit.range[0], limit.range[1] - position) - limit.margin;
      opening = inward * block.speed[joint.dof];
    }
    record_hit(block, count, index, min(contact.gap, contact.gap + model.dt * opening) < 0);
  }
  return count;
}

}  // namespace surefoot
