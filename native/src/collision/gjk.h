// The signed distance of any two convex shapes, by one loop that serves both apart and in overlap.
//
// Let M be the second core less the first (their Minkowski difference), and h(n) its reach along a unit vector n. The
// signed distance of the cores is the greatest -h(n). The algorithm of Gilbert, Johnson and Keerthi (1988) finds the
// point of M nearest to a probe outside it, and the direction to the probe is then a better n. The probe is the origin
// while the cores are apart. In overlap it floats just above M along the best n so far, and so it slides downhill to a
// direction of least depth. That minimum is local, so the search starts from the best of several directions.
#pragma once

#include <initializer_list>

#include "collision/convex.h"

namespace surefoot {

// A point of M, with the point of the first core that it comes from.
template <class Lane>
struct DifferencePoint {
  Vec3<Lane> difference, first;

  friend DifferencePoint select(Mask<Lane> mask, const DifferencePoint& a, const DifferencePoint& b) {
    return {select(mask, a.difference, b.difference), select(mask, a.first, b.first)};
  }
};

// A triangle, which repeats a point to be a segment. The probe is never inside M, so no tetrahedron is kept.
template <class Lane>
struct Simplex {
  using Real = RealOf<Lane>;
  DifferencePoint<Lane> points[3], nearest;

  // Keeps the edge or triangle at a new point that is nearest to the probe. Returns the direction from it to the probe.
  [[gnu::noinline, gnu::flatten]] Vec3<Lane> advance(const DifferencePoint<Lane>& tip, const Vec3<Lane>& probe) {
    const Vec3<Lane> to_probe = probe - tip.difference;
    Vec3<Lane> edges[3], outward = to_probe;
    Lane least = dot(to_probe, to_probe), u{}, v{};
    DifferencePoint<Lane> left = tip, right = tip;
    for (int i = 0; i < 3; ++i) {
      const Vec3<Lane> edge = edges[i] = points[i].difference - tip.difference;
      const Lane inverse = 1 / (dot(edge, edge) + Real(1e-30)),
                 along = min(dot(to_probe, edge) * inverse, splat<Lane>(1));
      Vec3<Lane> offset = to_probe - edge * along;
      offset -= edge * masked(along < 1, dot(offset, edge) * inverse);  // what rounding left along a long edge
      const Lane square = dot(offset, offset);
      const Mask<Lane> nearer = (along > 0) & (square < least);
      least = select(nearer, square, least), outward = select(nearer, offset, outward), u = select(nearer, along, u);
      left = right = select(nearer, points[i], left);
    }
    least *= Real(1.001);  // a face's normal is more exact than an edge's
    for (int i = 0, j = 2; i < 3; j = i++) {
      const Vec3<Lane> normal = cross(edges[i], edges[j]), turned = cross(normal, to_probe);
      const Lane area = dot(normal, normal), inverse = 1 / (area + Real(1e-36)),
                 height = dot(to_probe, normal) * inverse;
      const Lane own_u = dot(turned, edges[j]) * inverse, own_v = -dot(turned, edges[i]) * inverse;
      const Lane square = height * height * area;
      const Mask<Lane> nearer = (own_u >= 0) & (own_v >= 0) & (own_u + own_v <= 1) & (square < least) &
                                (area > Real(1e-10) * dot(edges[i], edges[i]) * dot(edges[j], edges[j]));
      least = select(nearer, square, least), outward = select(nearer, normal * height, outward);
      u = select(nearer, own_u, u), v = select(nearer, own_v, v);
      left = select(nearer, points[i], left), right = select(nearer, points[j], right);
    }
    nearest = {tip.difference + (left.difference - tip.difference) * u + (right.difference - tip.difference) * v,
               tip.first + (left.first - tip.first) * u + (right.first - tip.first) * v};
    points[0] = tip, points[1] = left, points[2] = right;
    return unit(outward);
  }
};

// Where a search starts from, and what it leaves for the next. The simplex's key is 0 where there is none.
template <class Lane>
struct SearchMemory {
  Separation<Lane> separation;
  LastSimplex<Lane> simplex;
};

template <class Lane>
class DistanceSearch {
 public:
  using Real = RealOf<Lane>;

  DistanceSearch(const Convex<Lane>& a, const Convex<Lane>& b, Lane margin, Mask<Lane> wanted)
      : near(wanted), a_(a), b_(b), apart_(b.centre - a.centre), least_reach_(-(margin + a.skin + b.skin)) {}

  // The deepest or nearest point. It means nothing in worlds that are no longer `near`.
  [[gnu::noinline, gnu::flatten]] ContactPoint<Lane> run(const Vec3<Lane>& guess,
                                                         SearchMemory<Lane>* memory = nullptr) {
    consider(guess, near);
    if (any<Lane>(near)) consider(best_axis(), near);
    const Mask<Lane> warm = memory ? near & (memory->simplex.key > 0) : Mask<Lane>{};
    if (any<Lane>(warm)) consider(b_.axes * memory->separation.normal, warm);
    if (memory) memory->simplex.key = masked(near, splat<Lane>(1)), remember_normal(*memory);
    if (!any<Lane>(near)) return ContactPoint<Lane>{};

    const Lane size = min(a_.size(), b_.size()), noise = (a_.size() + b_.size()) * Real(is_single<Lane> ? 1e-7 : 1e-15);
    const Lane tolerance = size * Real(1e-5) + 2 * noise, altitude = size * Real(0.005) + 500 * noise;
    DifferencePoint<Lane> tip = farthest_, nearest = tip;
    Simplex<Lane> simplex{{tip, tip, tip}, tip};
    DifferencePoint<Lane> last[3];
    for (int k = 0; memory && k < 3; ++k) last[k] = simplex.points[k] = select(warm, recall(memory->simplex, k), tip);
    Mask<Lane> searching = near;
    for (int i = 0; i < kMostSteps && any<Lane>(searching); ++i) {
      const Lane before = reach_, lifted = reach_ + max(reach_, Lane{}) / 4 + altitude;
      const Vec3<Lane> direction = simplex.advance(tip, normal_ * max(lifted, Lane{}));
      nearest = select(searching, simplex.nearest, nearest);
      for (int k = 0; memory && k < 3; ++k) last[k] = select(searching, simplex.points[k], last[k]);
      tip = consider(direction, searching);
      const Lane left_out = dot(tip.difference - nearest.difference, direction);
      searching &= near & ((left_out > tolerance) | (before - reach_ > tolerance / 8));
    }
    if (memory) remember_normal(*memory), remember_simplex(last, *memory);
    return contact_from(a_.centre + nearest.first - normal_ * a_.skin, normal_, -reach_ - a_.skin - b_.skin);
  }

  Mask<Lane> near;  // where no direction has put the shapes farther apart than the margin

 private:
  static constexpr int kMostSteps = 48;

  [[gnu::noinline, gnu::flatten]] DifferencePoint<Lane> consider(const Vec3<Lane>& direction, Mask<Lane> wanted) {
    const auto [first, second] = facing_points(a_, b_, direction, wanted);
    const DifferencePoint<Lane> point{apart_ + second - first, first};
    const Lane reach = dot(point.difference, direction);
    const Mask<Lane> better = wanted & (reach < reach_);
    reach_ = select(better, reach, reach_), normal_ = select(better, direction, normal_);
    farthest_ = select(better, point, farthest_);
    near &= reach_ > least_reach_;
    return point;
  }

  DifferencePoint<Lane> recall(const LastSimplex<Lane>& simplex, int k) const {
    const Vec3<Lane> first = a_.axes * simplex.first[k];
    return {apart_ + b_.axes * simplex.second[k] - first, first};
  }

  void remember_normal(SearchMemory<Lane>& memory) const {
    memory.separation.normal = b_.axes.transposed_times(unit(normal_)) + Vec3<Lane>{};  // without -0
  }

  // The points go on a grid that is just coarser than rounding, so that one which stays for many steps does not drift.
  void remember_simplex(const DifferencePoint<Lane>* points, SearchMemory<Lane>& memory) const {
    const Lane spacing = (a_.size() + b_.size()) * Real(is_single<Lane> ? 1e-6 : 1e-14), cells = 1 / spacing;
    const auto on_grid = [&](const Vec3<Lane>& v) {
      return Vec3<Lane>{round(v.x * cells), round(v.y * cells), round(v.z * cells)} * spacing;
    };
    for (int k = 0; k < 3; ++k) {
      memory.simplex.first[k] = on_grid(a_.axes.transposed_times(points[k].first));
      memory.simplex.second[k] = on_grid(b_.axes.transposed_times(points[k].difference - apart_ + points[k].first));
    }
  }

  // Of the shapes' own axes, the one along which the boxes around them overlap least.
  Vec3<Lane> best_axis() const {
    SeparatingAxis<Lane> best(a_, b_);
    for (const Convex<Lane>* shape : {&b_, &a_}) {
      for (int i = shape->kind > kCylinder || shape->kind == kEllipsoid ? 0 : 2; i < 3; ++i)
        best.consider(shape->axes[i]);
    }
    return best.normal;
  }

  const Convex<Lane>&a_, &b_;
  const Vec3<Lane> apart_;
  const Lane least_reach_;
  Lane reach_ = splat<Lane>(1e30);  // h of the best direction so far
  Vec3<Lane> normal_{};
  DifferencePoint<Lane> farthest_{};
};

}  // namespace surefoot
