// Closed forms for a capsule and a box, which most feet are, against one prism of a height field.
#pragma once

#include "collision/terrain/field_view.h"

namespace surefoot {

// Against the top triangle, at an end of the axis or across an edge. That is the prism's nearest point only in the
// worlds that stay `above`: those where the axis neither passes through the triangle nor comes from below.
template <class Lane>
[[gnu::noinline, gnu::flatten]] ContactPoint<Lane> between_capsule_and_triangle(const Convex<Lane>& shape,
                                                                                const FieldView<Lane>& field,
                                                                                const Triangle<Lane>& triangle,
                                                                                Mask<Lane>& above) {
  const Capsule<Lane> axis{shape.centre, shape.axes.z, Lane{}, shape.half.z};
  Vec3<Lane> nearest{}, offset{};
  Lane least = splat<Lane>(1e30);
  const auto consider = [&](const Vec3<Lane>& point, const Vec3<Lane>& own, Mask<Lane> valid) {
    const Mask<Lane> nearer = valid & (dot(own, own) < least);
    nearest = select(nearer, point, nearest), offset = select(nearer, own, offset),
    least = select(nearer, dot(own, own), least);
  };
  for (int i = 0; i < 3; ++i) {
    const ClosestPoints<Lane> closest(axis,
                                      Segment<Lane>{triangle.corners[i], triangle.corners[(i + 1) % 3]}.capsule());
    consider(closest.on_second, closest.offset, above);
  }
  const Vec3<Lane> ends[2] = {axis.centre - axis.axis * axis.half_length, axis.centre + axis.axis * axis.half_length};
  const Lane heights[2] = {triangle.height_of(ends[0]), triangle.height_of(ends[1])};
  for (int i = 0; i < 2; ++i) {
    const Vec3<Lane> rise = triangle.normal * heights[i];
    consider(ends[i] - rise, rise, field.is_over(triangle, ends[i] - rise));
    above &= ~((heights[i] < 0) & field.is_over(triangle, ends[i]));
  }
  const Vec3<Lane> crossing = ends[0] + (ends[1] - ends[0]) * (heights[0] / (heights[0] - heights[1]));
  above &= (offset.z > RealOf<Lane>(1e-4)) & ~((heights[0] * heights[1] < 0) & field.is_over(triangle, crossing));
  const Vec3<Lane> normal = unit(offset);
  return contact_from(nearest + offset - normal * shape.skin, normal, sqrt(least) - shape.skin);
}

// By separating axes, which for these few faces and edges takes less than two steps of the general search.
template <class Lane>
[[gnu::noinline, gnu::flatten]] ContactPoint<Lane> between_box_and_prism(const Convex<Lane>& box,
                                                                         const Convex<Lane>& prism,
                                                                         const Vec3<Lane>& top) {
  using Real = RealOf<Lane>;
  const Mat3<Lane>& axes = box.axes;
  const Vec3<Lane> up{axes.x.z, axes.y.z, axes.z.z};  // all is in the box's frame
  Vec3<Lane> corners[3], normal{}, edge{};
  Lane heights[3];
  for (int i = 0; i < 3; ++i)
    corners[i] = box.local(prism.centre + prism.corners[i]), heights[i] = prism.corners[i].z + prism.half.z;
  const Lane zero{};
  Lane distance = splat<Lane>(-1e30), kind{};
  enum { kPrismFace, kBoxFace, kEdges };
  const auto consider = [&](const Vec3<Lane>& axis, int own_kind, const Vec3<Lane>& own_edge) {
    const Lane square = dot(axis, axis), scale = 1 / sqrt(square), rise = dot(axis, up);
    const Lane reach[3] = {dot(corners[0], axis), dot(corners[1], axis), dot(corners[2], axis)};
    const Lane extent = abs(axis.x) * box.half.x + abs(axis.y) * box.half.y + abs(axis.z) * box.half.z;
    const auto highest = [&](int i) { return reach[i] - heights[i] * min(rise, zero); };
    const auto lowest = [&](int i) { return reach[i] - heights[i] * max(rise, zero); };
    const Lane high = max(highest(0), max(highest(1), highest(2))), low = min(lowest(0), min(lowest(1), lowest(2)));
    const Lane own = (max(-high, low) - extent) * scale;
    const Mask<Lane> better = (own > distance + Real(1e-7)) & (square > Real(1e-6));
    normal = select(better, axis * select(low > -high, -scale, scale), normal),
    distance = select(better, own, distance);
    kind = select(better, splat<Lane>(own_kind), kind);
    if (own_kind == kEdges) edge = select(better, own_edge, edge);
  };
  const Mat3<Lane> sides = identity<Lane>();
  consider(axes.transposed_times(top), kPrismFace, up), consider(up, kPrismFace, up);
  for (int i = 0; i < 3; ++i) consider(sides[i], kBoxFace, up);
  for (int i = 0; i < 4; ++i) {
    const Vec3<Lane> along = i < 3 ? unit(corners[(i + 1) % 3] - corners[i]) : up;
    if (i < 3) consider(cross(along, up), kPrismFace, up);
#pragma GCC unroll 3
    for (int j = 0; j < 3; ++j) consider(cross(along, sides[j]), kEdges, along);
  }

  const Vec3<Lane> outward = axes * normal,
                   on_prism = box.local(prism.centre +
                                        prism.support({outward.x, outward.y, outward.z + Real(1e-6)}, zero == 0));
  const Vec3<Lane> corner = -scaled({sign(normal.x), sign(normal.y), sign(normal.z)}, box.half);
  const Vec3<Lane> side = largest_axis<Lane>({-abs(normal.x), -abs(normal.y), -abs(normal.z)}),
                   across = cross(edge, normal);
  const Vec3<Lane> crossing = corner + side * (dot(on_prism - corner, across) / dot(side, across));
  const Vec3<Lane> point =
      select(kind == Real(kPrismFace), corner, select(kind == Real(kBoxFace), on_prism + normal * distance, crossing));
  return contact_from(box.centre + axes * clamp(point, box.half), outward, distance);
}

}  // namespace surefoot
