// The rig's shapes against the ground plane, at MuJoCo's points. Under the soft model, as there, the corners of a box
// or a mesh count only below its origin.
#pragma once

#include "collision/bounds.h"
#include "collision/convex.h"
#include "collision/slots.h"

namespace surefoot {

// Calls `visit(number, point)` for the points of a sphere, capsule or box that can be its lowest: 1, 2 or 8.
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
[[gnu::noinline]] Vec3<Lane> lowest_point(const Block<Lane>& block, int index, const Vec3<Lane>& up) {
  const Geom& geom = block.model.geoms[index];
  const Convex<Lane> shape(geom.kind, block.shape[index], {&block.model.hulls, splat<Lane>(geom.hull)});
  return shape.centre + shape.support(-up, Lane{} == 0) - up * shape.skin;
}

template <class Lane>
Lane origin_height(const Block<Lane>& block) {
  return dot(block.origin, Vec3<Lane>::of(block.model.ground_normal)) - *block.parameters.ground;
}

template <class Lane>
class PlaneCollider {
 public:
  using Real = RealOf<Lane>;

  PlaneCollider(Block<Lane>& block, int index, const Vec3<Lane>& up, Lane height)
      : block_(block), geom_(block.model.geoms[index]), shape_(block.shape[index]), up_(up) {
    const Twist<Lane>& twist = block.twist[geom_.body];
    const Real ahead = block.model.soft ? 0 : block.model.dt;
    tilt_ = cross(up, twist.angular) * ahead, lift_ = dot(up, twist.linear) * ahead;
    margin_ = block.model.candidates[kGround][geom_.ground_candidate].softness.margin, base_ = height - margin_;
  }

  void run() {
    if (has_fixed_points(geom_.kind)) {
      const bool lower_half = geom_.kind == kBox && block_.model.soft;
      return for_lowest_points(geom_.kind, shape_, up_, [&](int number, const Vec3<Lane>& point) {
        add(point, splat<Lane>(number), lower_half ? dot(up_, point - shape_.centre) <= 0 : block_.live);
      });
    }
    const Lane centre = base_ + dot(up_, shape_.centre), rise = lift_ + dot(tilt_, shape_.centre);
    const Box<Lane> box(shape_);
    const Mask<Lane> near = block_.live & (min(centre - box.extent(up_), centre + rise - box.extent(up_ + tilt_)) < 0);
    if (any<Lane>(near)) PlaneCollider(*this).add_curved_or_hull(near);  // a copy leaves this one in registers
  }

 private:
  [[gnu::noinline]] void add_curved_or_hull(Mask<Lane> near) {
    const Convex<Lane> shape(geom_.kind, shape_, {&block_.model.hulls, splat<Lane>(geom_.hull)});
    if (geom_.kind == kEllipsoid) return add(shape.centre + shape.support(-up_, near), Lane{}, near);
    geom_.kind == kCylinder ? add_cylinder(shape, near) : add_hull(shape, near);
  }

  // The lowest point of each rim, and two more that make a regular triangle on the lower one.
  void add_cylinder(const Convex<Lane>& shape, Mask<Lane> near) {
    const Vec3<Lane> d = shape.axes.transposed_times(-up_);
    const Lane level = sqrt(d.x * d.x + d.y * d.y), side = sign(d.z);
    const Vec3<Lane> downhill = (shape.axes.x * d.x + shape.axes.y * d.y) * (1 / level);
    const Vec3<Lane> radial = select(level > Real(1e-7), downhill, shape.axes.x) * shape.half.x;
    const Vec3<Lane> length = shape.axes.z * (shape.half.z * side), back = shape.centre + length - radial * Real(0.5);
    const Vec3<Lane> across = cross(shape.axes.z, radial) * Real(0.8660254037844386);
    const Vec3<Lane> points[4] = {shape.centre + length + radial, shape.centre - length + radial, back + across,
                                  back - across};
    for (int i = 0; i < 4; ++i) add(points[i], i < 2 ? (1 + (i ? -side : side)) / 2 : splat<Lane>(i), near);
  }

  // The lowest vertex, and up to three more of the face at it that looks most nearly down.
  void add_hull(const Convex<Lane>& shape, Mask<Lane> near) {
    const HullView<Lane>& hull = shape.hull;
    const Vec3<Lane> down = shape.axes.transposed_times(-up_);
    const auto [lowest, position] = hull.farthest(down, near);
    const Vec3<Lane> point = shape.centre + shape.axes * position;
    near &= touches(point);
    if (!any<Lane>(near)) return;
    const Hull& record = hull.tables->hulls[geom_.hull];
    const Real first = Real(record.first_vertex);
    const Vec3<Lane> origin{splat<Lane>(record.origin[0]), splat<Lane>(record.origin[1]),
                            splat<Lane>(record.origin[2])};
    add(point, lowest - first, near);
    const Lane corner = hull.best_corner(lowest, &HullCorner<Real>::normal, down, near);
    for (int i = 0; i < 3; ++i) {
      const Lane vertex = gather(corner, [&](int own) { return hull.tables->corners[own].partners[i]; });
      const Vec3<Lane> own = hull.position(max(vertex, Lane{}));
      const Mask<Lane> counts = block_.model.soft ? dot(own - origin, down) >= 0 : near;
      add(shape.centre + shape.axes * own, vertex - first, near & counts & (vertex >= 0));
    }
  }

  Lane gap(const Vec3<Lane>& point) const { return base_ + dot(up_, point); }
  Mask<Lane> touches(const Vec3<Lane>& point) const {
    return min(gap(point), gap(point) + lift_ + dot(tilt_, point)) < 0;
  }

  void add(const Vec3<Lane>& point, Lane feature, Mask<Lane> wanted) {
    const Mask<Lane> found = wanted & touches(point);
    if (!any<Lane>(found)) return;
    Contact<Lane> contact{block_.model.soft ? point - up_ * ((gap(point) + margin_) / 2) : point, up_, gap(point)};
    if (geom_.kind == kCapsule) contact.tangent = shape_.axis;
    add_contact<kGround>(block_, geom_.ground_candidate, feature, contact, found);
  }

  Block<Lane>& block_;
  const Geom& geom_;
  const Shape<Lane>& shape_;
  const Vec3<Lane> up_;
  Vec3<Lane> tilt_;  // a point rises by tilt . point + lift in a step
  Lane lift_, base_;
  Real margin_;
};

template <class Lane>
SUREFOOT_PASS void collide_with_plane(Block<Lane>& block) {
  const Vec3<Lane> up = Vec3<Lane>::of(block.model.ground_normal);
  const Lane height = origin_height(block);
  const auto& model = block.model;
  const auto candidates = model.candidates[kGround];
  const auto is_near = [&](Index i) {  // most shapes' capsules are plainly clear, rounding and all
    const Capsule<Lane>& shape = block.shape[candidates[i].first];
    const auto lowest = [&](const Vec3<Lane>& d) {
      return dot(d, shape.centre) - abs(dot(d, shape.axis)) * shape.half_length;
    };
    Lane least = lowest(up);
    if (!model.soft) {
      const Twist<Lane>& twist = block.twist[candidates[i].body];
      const Vec3<Lane> tilt = cross(up, twist.angular) * model.dt;
      least = min(least, lowest(up + tilt) + dot(up, twist.linear) * model.dt -
                             (abs(tilt.x) + abs(tilt.y) + abs(tilt.z)) * shape.radius);
    }
    return height + least - shape.radius < candidates[i].softness.margin + RealOf<Lane>(1e-4);
  };
  for_passing<Lane>(model.plane_candidates, block.live, is_near, [&](int i) {
    if (model.geoms[candidates[i].first].ground_candidate == i)
      PlaneCollider<Lane>(block, candidates[i].first, up, height).run();
  });
}

}  // namespace surefoot
