// The deepest or nearest point of two simple shapes. Every normal points from the second shape to the first.
#pragma once

#include "collision/contact_list.h"
#include "model/state.h"

namespace surefoot {

// Whether its lowest point is always one of a few.
SUREFOOT_INLINE bool has_fixed_points(int kind) { return kind <= kCapsule || kind == kBox; }

// Zero stays zero.
template <class Lane>
Vec3<Lane> unit(const Vec3<Lane>& v) {
  return v * (1 / sqrt(dot(v, v) + RealOf<Lane>(1e-36)));
}

template <class Lane>
Vec3<Lane> scaled(const Vec3<Lane>& v, const Vec3<Lane>& by) {
  return {v.x * by.x, v.y * by.y, v.z * by.z};
}

template <class Lane>
Mat3<Lane> identity() {
  const Lane zero{}, one = splat<Lane>(1);
  return {{one, zero, zero}, {zero, one, zero}, {zero, zero, one}};
}

// 1 in the place of the largest component, and 0 in the others.
template <class Lane>
Vec3<Lane> largest_axis(const Vec3<Lane>& v) {
  const Mask<Lane> x = (v.x >= v.y) & (v.x >= v.z), y = ~x & (v.y >= v.z);
  const Lane one = splat<Lane>(1);
  return {masked(x, one), masked(y, one), masked(~(x | y), one)};
}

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
ContactPoint<Lane> between_capsules(const Capsule<Lane>& a, const Capsule<Lane>& b) {
  auto [on_b, offset] = ClosestPoints(a, b);
  offset.z += RealOf<Lane>(1e-15);  // gives coincident points a direction
  const Lane length = sqrt(dot(offset, offset)), distance = length - a.radius - b.radius;
  const Vec3<Lane> normal = offset * (1 / length);
  return {on_b + normal * (b.radius + distance / 2), normal, distance, Lane{}};
}

// A box, or the box around a cylinder, an ellipsoid or a hull.
template <class Lane>
struct Box {
  Vec3<Lane> centre, half;
  Mat3<Lane> axes;

  Box() = default;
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
Lane deepest_along(const Capsule<Lane>& capsule, const Box<Lane>& box, int halvings) {
  const Vec3<Lane> start = box.local(capsule.centre), axis = box.axes.transposed_times(capsule.axis);
  Lane along{}, stride = capsule.half_length;
  for (int i = 0; i < halvings; ++i) {
    stride /= 2;
    along -= stride * sign(dot(box.outward(start + axis * along), axis));
  }
  return along;
}

// For the sphere that lies this far along the capsule's axis.
template <class Lane>
ContactPoint<Lane> between_capsule_and_box(const Capsule<Lane>& capsule, Lane along, const Box<Lane>& box) {
  const Vec3<Lane> point = box.local(capsule.centre) + box.axes.transposed_times(capsule.axis) * along;
  const Vec3<Lane> outward = box.outward(point);
  const Vec3<Lane> away = outward * (1 / sqrt(dot(outward, outward))), normal = box.axes * away;
  const Lane distance = dot(point, away) - box.extent(normal) - capsule.radius;
  return {capsule.centre + capsule.axis * along - normal * (capsule.radius + distance / 2), normal, distance, Lane{}};
}

// In the plane through the sphere's centre and the cylinder's axis, the cylinder is a rectangle.
template <class Lane>
ContactPoint<Lane> between_sphere_and_cylinder(const Shape<Lane>& sphere, const Box<Lane>& cylinder) {
  Vec3<Lane> p = cylinder.local(sphere.centre);
  p.x += RealOf<Lane>(1e-15);  // gives a point on the axis a direction
  const Lane radial = sqrt(p.x * p.x + p.y * p.y), side = radial - cylinder.half.x, cap = abs(p.z) - cylinder.half.z;
  const Mask<Lane> past_rim = (side > RealOf<Lane>(1e-9)) & (cap > RealOf<Lane>(1e-9));
  const Lane length = select(past_rim, sqrt(side * side + cap * cap), max(side, cap));
  const Lane across = select(past_rim, side / length, masked(side > cap, splat<Lane>(1))) / radial;
  const Lane along = select(past_rim, cap / length, masked(side <= cap, splat<Lane>(1))) * sign(p.z);
  const Vec3<Lane> normal = cylinder.axes * Vec3<Lane>{p.x * across, p.y * across, along};
  return contact_from(sphere.centre - normal * sphere.radius, normal, length - sphere.radius);
}

// Of the axes considered, the one along which two boxes are farthest apart.
template <class Lane>
struct SeparatingAxis {
  const Box<Lane>&a, &b;
  Vec3<Lane> normal{};
  Lane distance = splat<Lane>(-1e30);

  SeparatingAxis(const Box<Lane>& a, const Box<Lane>& b) : a(a), b(b) {}

  void consider(const Vec3<Lane>& axis) {
    const Lane square = dot(axis, axis), apart = dot(a.centre - b.centre, axis), scale = 1 / sqrt(square);
    const Lane own = (abs(apart) - a.extent(axis) - b.extent(axis)) * scale;
    const Mask<Lane> better = (own > distance) & (square > RealOf<Lane>(1e-4));  // parallel edges give no axis
    normal = select(better, axis * (scale * sign(apart)), normal);
    distance = select(better, own, distance);
  }
};

// The normal is the best of the fifteen separating axes. Alternating projections then find a point in the overlap.
template <class Lane>
ContactPoint<Lane> between_boxes(const Box<Lane>& a, const Box<Lane>& b) {
  SeparatingAxis<Lane> best(a, b);
  for (int i = 0; i < 3; ++i) {
    best.consider(a.axes[i]), best.consider(b.axes[i]);
    for (int j = 0; j < 3; ++j) best.consider(cross(a.axes[i], b.axes[j]));
  }
  // Start from the feature of b that lies farthest along the normal: a face's centre, an edge's middle or a corner.
  const Vec3<Lane> lean = b.axes.transposed_times(best.normal) * RealOf<Lane>(20);
  Vec3<Lane> point = b.centre + b.axes * clamp(scaled(lean, b.half), b.half);
  for (int i = 0; i < 4; ++i) point = b.nearest(a.nearest(point));
  return {point, best.normal, best.distance, Lane{}};
}

}  // namespace surefoot
