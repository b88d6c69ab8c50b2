// Any convex shape, as its farthest point and its flat face in a given direction.
#pragma once

#include "collision/hull.h"
#include "collision/primitives.h"

namespace surefoot {

// A flat face. A world whose face has fewer than `size` vertices repeats its last.
template <class Lane>
struct Polygon {
  Vec3<Lane> normal;
  int size;
  Vec3<Lane> vertices[kPolygonSize];  // anticlockwise about the normal

  const Vec3<Lane>& operator[](int i) const { return vertices[i < size ? i : size - 1]; }
};

template <class Lane>
struct Segment {
  Vec3<Lane> from, to;

  Capsule<Lane> capsule() const {
    const Vec3<Lane> half = (to - from) * RealOf<Lane>(0.5);
    const Lane length = sqrt(dot(half, half));
    return {from + half, half * (1 / length), Lane{}, length};
  }
};

// A core within a box, and a skin around it. A sphere's core is a point, and a capsule's a segment.
// A height field's prism stands along z, with its top in `corners` and its depth in `half.z`.
template <class Lane>
struct Convex : Box<Lane> {
  using Real = RealOf<Lane>;
  using Box<Lane>::centre, Box<Lane>::axes, Box<Lane>::half;
  int kind;
  Lane skin;
  HullView<Lane> hull;
  Vec3<Lane> corners[3];  // anticlockwise, from the centre

  Convex(int kind, const Shape<Lane>& shape, const HullView<Lane>& hull) : kind(kind), skin{}, hull(hull) {
    if (kind > kCapsule) {
      static_cast<Box<Lane>&>(*this) = Box<Lane>(shape);
    } else {
      centre = shape.centre, axes = {Vec3<Lane>{}, Vec3<Lane>{}, shape.axis},
      half = {Lane{}, Lane{}, shape.half_length};
      skin = shape.radius;
    }
  }

  Convex(const Vec3<Lane> (&top)[3], Lane bottom) : kind(kHeightField), skin{} {
    centre = (top[0] + top[1] + top[2]) * Real(1.0 / 3);
    for (int i = 0; i < 3; ++i) corners[i] = top[i] - centre;
    half = {abs(corners[0].x) + abs(corners[1].x), abs(corners[0].y) + abs(corners[2].y), centre.z - bottom};
    axes = identity<Lane>();
  }

  Lane size() const { return sqrt(dot(half, half)) + skin; }

  // The core's farthest point, from the centre.
  [[gnu::noinline, gnu::flatten]] Vec3<Lane> support(const Vec3<Lane>& direction, Mask<Lane> wanted) const {
    if (kind == kSphere) return Vec3<Lane>{};
    if (kind == kHeightField) {
      const Vec3<Lane> d{direction.x, direction.y, max(direction.z, Lane{})};
      Vec3<Lane> best = select(dot(corners[1] - corners[0], d) > 0, corners[1], corners[0]);
      best = select(dot(corners[2] - best, d) > 0, corners[2], best);
      return {best.x, best.y, select(direction.z < 0, -half.z, best.z)};
    }
    const Vec3<Lane> d = axes.transposed_times(direction);
    if (kind == kMesh) return axes * hull.farthest(d, wanted).position;
    if (kind == kEllipsoid) return axes * scaled(unit(scaled(d, half)), half);
    if (kind != kCylinder) return axes * box_corner(d);
    const Lane scale = half.x / sqrt(d.x * d.x + d.y * d.y + Real(1e-30));
    return axes * Vec3<Lane>{d.x * scale, d.y * scale, sign(d.z) * half.z};
  }

  // The face that looks most nearly along a direction, and the edge that lies most nearly across it, at the farthest
  // point. A capsule's face has no normal. Not for spheres and ellipsoids.
  [[gnu::noinline]] void find_features(const Vec3<Lane>& direction, Mask<Lane> wanted, Polygon<Lane>& face,
                                       Segment<Lane>& edge) const {
    if (kind == kHeightField) return prism_features(direction, face, edge);
    const Vec3<Lane> d = axes.transposed_times(direction);
    if (kind == kMesh) {
      hull_features(d, wanted, face, edge);
    } else if (kind == kBox) {
      box_features(d, face, edge);
    } else {
      round_features(d, face, edge);
    }
    face.normal = axes * face.normal;
    for (int i = 0; i < face.size; ++i) face.vertices[i] = centre + axes * face.vertices[i];
    edge = {centre + axes * edge.from, centre + axes * edge.to};
  }

 private:
  Vec3<Lane> box_corner(const Vec3<Lane>& d) const { return scaled({sign(d.x), sign(d.y), sign(d.z)}, half); }

  void box_features(const Vec3<Lane>& d, Polygon<Lane>& face, Segment<Lane>& edge) const {
    const Vec3<Lane> slant{abs(d.x), abs(d.y), abs(d.z)}, out = largest_axis(slant);
    const Lane side = sign(dot(out, d));
    const Vec3<Lane> middle = scaled(out, half) * side;
    const Vec3<Lane> u = scaled({out.z, out.x, out.y}, half) * side, v = scaled({out.y, out.z, out.x}, half);
    face.normal = out * side, face.size = 4;
    face.vertices[0] = middle + u + v, face.vertices[1] = middle - u + v;
    face.vertices[2] = middle - u - v, face.vertices[3] = middle + u - v;
    const Vec3<Lane> corner = box_corner(d);
    edge = {corner, corner - scaled(largest_axis(-slant), corner + corner)};
  }

  // A cylinder's cap counts as a regular polygon.
  void round_features(const Vec3<Lane>& d, Polygon<Lane>& face, Segment<Lane>& edge) const {
    const Lane scale = half.x / sqrt(d.x * d.x + d.y * d.y + Real(1e-30)), side = sign(d.z);
    edge = {{d.x * scale, d.y * scale, -half.z}, {d.x * scale, d.y * scale, half.z}};
    face.normal = {Lane{}, Lane{}, kind == kCylinder ? side : Lane{}};
    face.size = kind == kCylinder ? kPolygonSize : 1;
    constexpr Real cosine = 0.92387953251128674, sine = 0.38268343236508977;  // of a sixteenth of a turn
    Lane x = half.x, y{};
    for (int i = 0; i < face.size; ++i) {
      face.vertices[i] = {x, y * side, half.z * side};
      const Lane next = cosine * x - sine * y;
      y = sine * x + cosine * y, x = next;
    }
  }

  void hull_features(const Vec3<Lane>& d, Mask<Lane> wanted, Polygon<Lane>& face, Segment<Lane>& edge) const {
    const auto [vertex, position] = hull.farthest(d, wanted);
    const Lane along_edge = hull.best_corner(vertex, &HullCorner<Real>::edge, d, wanted);
    edge = {position, hull.position(gather(along_edge, [&](int i) { return hull.tables->corners[i].next; }))};
    face.size = hull.outline(hull.best_corner(vertex, &HullCorner<Real>::normal, d, wanted), wanted, face.normal,
                             face.vertices);
  }

  // Only its top.
  void prism_features(const Vec3<Lane>& d, Polygon<Lane>& face, Segment<Lane>& edge) const {
    face.normal = unit(cross(corners[1] - corners[0], corners[2] - corners[0])), face.size = 3;
    for (int i = 0; i < 3; ++i) face.vertices[i] = centre + corners[i];
    const Vec3<Lane> lowest = largest_axis(-Vec3<Lane>{dot(corners[0], d), dot(corners[1], d), dot(corners[2], d)});
    edge = {select(lowest.x > 0, face[1], face[0]), select(lowest.z > 0, face[1], face[2])};
  }
};

template <class Lane>
struct FacingPoints {
  Vec3<Lane> first, second;
};

// The first core's farthest point against a direction, and the second's along it, each from its centre.
template <class Lane>
FacingPoints<Lane> facing_points(const Convex<Lane>& a, const Convex<Lane>& b, const Vec3<Lane>& direction,
                                 Mask<Lane> wanted) {
  if (a.kind != kMesh || b.kind != kMesh) return {a.support(-direction, wanted), b.support(direction, wanted)};
  typename HullView<Lane>::Vertex found[2];
  HullView<Lane>::find_farthest(
      {&a.hull, &b.hull}, {a.axes.transposed_times(-direction), b.axes.transposed_times(direction)}, wanted, found);
  return {a.axes * found[0].position, b.axes * found[1].position};
}

}  // namespace surefoot
