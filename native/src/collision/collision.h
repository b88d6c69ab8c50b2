// Finding the active constraints, each of which goes to `add_contact`.
//
// Under the rigid model the ground and the limits look one step ahead, so that a fast limb stops at them and not inside
// them. That needs the free speeds and twists. Nothing looks ahead under the soft model.
#pragma once

#include "collision/narrowphase.h"
#include "collision/slots.h"

namespace surefoot {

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
SUREFOOT_PASS void collide_with_plane(Block<Lane>& block) {
  using Real = RealOf<Lane>;
  const auto& model = block.model;
  const Vec3<Lane> up = Vec3<Lane>::of(model.ground_normal);
  const Lane height = origin_height(block);
  const Real ahead = model.soft ? 0 : model.dt;
  for (int index = 0; index < model.geoms.size; ++index) {
    const Geom& geom = model.geoms[index];
    if (geom.ground_candidate < 0) continue;
    const Twist<Lane>& twist = block.twist[geom.body];
    const Vec3<Lane> tilt = cross(up, twist.angular) * ahead;  // a point rises by tilt . point + lift in a step
    const Lane lift = dot(up, twist.linear) * ahead;
    const Real margin = model.candidates[kGround][geom.ground_candidate].softness.margin;
    const Lane base = height - margin;
    const Shape<Lane>& shape = block.shape[index];
    for_lowest_points(geom.kind, shape, up, [&](int number, const Vec3<Lane>& point) {
      const Lane gap = base + dot(up, point);
      const Mask<Lane> found = min(gap, gap + lift + dot(tilt, point)) < 0;
      if (!any<Lane>(found)) return;
      Contact<Lane> contact{model.soft ? point - up * ((gap + margin) / 2) : point, up, gap};
      if (geom.kind == kCapsule) contact.tangent = shape.axis;
      add_contact<kGround>(block, geom.ground_candidate, splat<Lane>(number), contact, found);
    });
  }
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
SUREFOOT_PASS void collide_with_itself(Block<Lane>& block) {
  if (!block.model.candidates[kSelf].size) return;
  const int near = keep_touching_capsules(block, find_near_pairs(block));
  for (int i = 0; i < near; ++i) {
    const auto& pair = block.model.candidates[kSelf][block.near_pairs[i]];
    const Shape<Lane>&a = block.shape[pair.first], &b = block.shape[pair.second];
    Contact<Lane> contact = between_capsules<Lane>(a, b);
    Mask<Lane> touching = (contact.gap < pair.softness.margin) & block.live;
    if (block.model.geoms[pair.second].kind == kBox) {
      // The capsules' normal usually separates the box too.
      const Box box(b);
      const Lane slack = b.radius + abs(dot(b.axis, contact.normal)) * b.half_length - box.extent(contact.normal);
      touching &= contact.gap + slack < pair.softness.margin;
      if (!any<Lane>(touching)) continue;
      const bool boxes = block.model.geoms[pair.first].kind == kBox;
      contact = boxes ? between_boxes(Box(a), box) : between_capsule_and_box<Lane>(a, box);
      touching &= contact.gap < pair.softness.margin;
    }
    contact.gap -= pair.softness.margin;
    add_contact<kSelf>(block, block.near_pairs[i], Lane{}, contact, touching);
  }
}

// A ball's limit is on its whole angle. A hinge or slide is held at the end of its range that it is heading for.
template <class Lane>
SUREFOOT_PASS void find_limits(Block<Lane>& block) {
  const auto& model = block.model;
  const RealOf<Lane> ahead = model.soft ? 0 : model.dt;
  const Lane* speed = model.soft ? block.state.qvel : block.speed;
  for (int index = 0; index < model.candidates[kLimit].size; ++index) {
    const auto& limit = model.candidates[kLimit][index];
    const auto& joint = model.joints[limit.first];
    Vec3<Lane> normal{};
    Lane gap, opening;
    if (joint.kind == kBall) {
      const Vec3<Lane> turn = Vec3<Lane>::load(block.coordinate + joint.dof);
      const Lane angle = sqrt(dot(turn, turn));
      normal = turn * (-1 / max(angle, splat<Lane>(1e-9)));
      gap = limit.range[1] - limit.softness.margin - angle;
      opening = dot(normal, Vec3<Lane>::load(speed + joint.dof));
    } else {
      const Lane position = block.coordinate[joint.dof], from_middle = position - (limit.range[0] + limit.range[1]) / 2;
      normal.x = -sign(from_middle + ahead * speed[joint.dof]);
      gap = select(normal.x > 0, position - limit.range[0], limit.range[1] - position) - limit.softness.margin;
      opening = normal.x * speed[joint.dof];
    }
    const Mask<Lane> found = min(gap, gap + ahead * opening) < 0;
    if (any<Lane>(found)) add_contact<kLimit>(block, index, Lane{}, {Vec3<Lane>{}, normal, gap}, found);
  }
}

// Needs the bodies placed and the joints' coordinates, and fills the slots.
template <class Lane>
void collide(Block<Lane>& block) {
  clear_slots(block);
  place_shapes(block);
  find_limits(block);
  collide_with_itself(block);
  collide_with_plane(block);
}

}  // namespace surefoot
