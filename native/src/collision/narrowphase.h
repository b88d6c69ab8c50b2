// The deepest or nearest point of two shapes. Every normal points from the second shape to the first.
#pragma once

#include "model/workspace.h"

namespace surefoot {

// The nearest points of two capsules' axes. A sphere is a capsule of no length.
template <class Lane>
struct ClosestPoints {
  Vec3<Lane> on_second, offset;

  ClosestPoints(const Capsule<Lane>& a, const Capsule<Lane>& b) {
    const Vec3<Lane> apart = b.centre - a.centre;
    const Lane cosine = dot(a.axis, b.axis), along_a = dot(apart, a.axis), along_b = dot(apart, b.axis);
    Lane s = (along_a - cosine * along_b) / max(1 - cosine * cosine, splat<Lane>(1e-5));
    s = clamp(s, -a.half_length, a.half_length);
    const Lane t = clamp(cosine * s - along_b, -b.half_length, b.half_length);
    s = clamp(cosine * t + along_a, -a.half_length, a.half_length);
    on_second = b.centre + b.axis * t;
    offset = a.centre + a.axis * s - on_second;
  }
};

template <class Lane>
Contact<Lane> between_capsules(const Capsule<Lane>& a, const Capsule<Lane>& b) {
  auto [on_b, offset] = ClosestPoints(a, b);
  offset.z += RealOf<Lane>(1e-15);  // gives coincident points a direction
  const Lane distance = sqrt(dot(offset, offset)), gap = distance - a.radius - b.radius;
  const Vec3<Lane> normal = offset * (1 / distance);
  return {on_b + normal * (b.radius + gap / 2), normal, gap};
}

template <class Lane>
struct Box {
  Vec3<Lane> centre, half;
  Mat3<Lane> axes;

  explicit Box(const Shape<Lane>& shape)
      : centre(shape.centre),
        half{shape.half_x, shape.half_y, shape.half_length},
        axes{shape.side, cross(shape.axis, shape.side), shape.axis} {}

  Vec3<Lane> local(const Vec3<Lane>& point) const { return axes.transposed_times(point - centre); }
  Vec3<Lane> nearest(const Vec3<Lane>& point) const { return centre + axes * clamp(local(point), half); }

  // Half its width along a direction.
  Lane extent(const Vec3<Lane>& direction) const {
    const Vec3<Lane> d = axes.transposed_times(direction);
    return abs(d.x) * half.x + abs(d.y) * half.y + abs(d.z) * half.z;
  }

  // In its own frame: the direction, of any length, in which a point's signed distance grows fastest.
  Vec3<Lane> outward(const Vec3<Lane>& p) const {
    const Lane x = abs(p.x) - half.x, y = abs(p.y) - half.y, z = abs(p.z) - half.z;
    const Mask<Lane> face_x = (x >= y) & (x >= z), face_y = ~face_x & (y >= z);
    const Vec3<Lane> face{masked(face_x, sign(p.x)), masked(face_y, sign(p.y)), masked(~(face_x | face_y), sign(p.z))};
    return select(max(x, max(y, z)) > RealOf<Lane>(1e-9), p - clamp(p, half), face);
  }
};

// The signed distance to a box is convex along the capsule's axis, so bisection on its slope finds the minimum.
template <class Lane>
Contact<Lane> between_capsule_and_box(const Capsule<Lane>& capsule, const Box<Lane>& box) {
  const Vec3<Lane> start = box.local(capsule.centre), axis = box.axes.transposed_times(capsule.axis);
  Lane along{}, stride = capsule.half_length;
  for (int i = 0; i < 10; ++i) {  // to a thousandth of the half length
    stride /= 2;
    along -= stride * sign(dot(box.outward(start + axis * along), axis));
  }
  const Vec3<Lane> point = start + axis * along, outward = box.outward(point);
  const Vec3<Lane> unit = outward * (1 / sqrt(dot(outward, outward))), normal = box.axes * unit;
  const Lane gap = dot(point, unit) - box.extent(normal) - capsule.radius;
  return {capsule.centre + capsule.axis * along - normal * (capsule.radius + gap / 2), normal, gap};
}

// The normal is the best of the fifteen separating axes. Alternating projections then find a point in the overlap.
template <class Lane>
Contact<Lane> between_boxes(const Box<Lane>& a, const Box<Lane>& b) {
  Contact<Lane> best{{}, {}, splat<Lane>(-1e30)};
  const auto consider = [&](const Vec3<Lane>& axis) {
    const Lane square = dot(axis, axis), apart = dot(a.centre - b.centre, axis), scale = 1 / sqrt(square);
    const Lane gap = (abs(apart) - a.extent(axis) - b.extent(axis)) * scale;
    const Mask<Lane> better = (gap > best.gap) & (square > RealOf<Lane>(1e-4));  // parallel edges give no axis
    best.normal = select(better, axis * (scale * sign(apart)), best.normal);
    best.gap = select(better, gap, best.gap);
  };
  for (int i = 0; i < 3; ++i) {
    consider(a.axes[i]), consider(b.axes[i]);
    for (int j = 0; j < 3; ++j) consider(cross(a.axes[i], b.axes[j]));
  }
  // Start from the feature of b that lies farthest along the normal: a face's centre, an edge's middle or a corner.
  const Vec3<Lane> lean = b.axes.transposed_times(best.normal) * RealOf<Lane>(20);
  best.point = b.centre + b.axes * clamp(Vec3<Lane>{lean.x * b.half.x, lean.y * b.half.y, lean.z * b.half.z}, b.half);
  for (int i = 0; i < 4; ++i) best.point = b.nearest(a.nearest(best.point));
  return best;
}

}  // namespace surefoot
