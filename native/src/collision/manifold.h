// The several points on which a flat face or an edge rests on a face (the contact manifold).
#pragma once

#include "collision/convex.h"

namespace surefoot {

template <class Lane>
[[gnu::noinline]] void select_polygon(Mask<Lane> mask, const Polygon<Lane>& a, const Polygon<Lane>& b,
                                      Polygon<Lane>& result) {
  result.normal = select(mask, a.normal, b.normal);
  result.size = a.size > b.size ? a.size : b.size;
  for (int i = 0; i < result.size; ++i) result.vertices[i] = select(mask, a[i], b[i]);
}

// The corners of the part of an incident polygon that lies over a reference face, and within the margin of it.
template <class Lane>
class Overlap {
 public:
  using Real = RealOf<Lane>;

  // The incident polygon may be a segment, with no normal. It has this skin.
  [[gnu::noinline, gnu::flatten]] Overlap(const Polygon<Lane>& reference, const Polygon<Lane>& incident, Lane skin,
                                          Lane margin, Mask<Lane> wanted)
      : up_(reference.normal), base_(reference[0]), skin_(skin), margin_(margin) {
    clip_edges(reference, incident, wanted);
    cover_vertices(reference, incident, wanted & (dot(incident.normal, up_) < Real(-0.5)));
  }

  Mask<Lane> found() const { return found_; }

  void add_all(const Vec3<Lane>& normal, ContactList<Lane>& contacts) const {
    for (int i = 0; i < count_; ++i) add(corners_[i], normal, contacts);
  }

  // The deepest, the farthest from it, and two more that each add the most area.
  [[gnu::noinline, gnu::flatten]] void add_four(const Vec3<Lane>& normal, ContactList<Lane>& contacts) const {
    // With 5 mm added, depths within 0.05 mm of each other are a tie.
    const Corner deepest = best(splat<Lane>(-1e30), [&](const Corner& own) { return Real(0.005) - own.distance; });
    const Corner farthest = best(Lane{}, [&](const Corner& own) {
      const Vec3<Lane> offset = own.point - deepest.point;
      return dot(offset, offset);
    });
    const auto area = [&](const Corner& a, const Corner& b, const Corner& c) {
      return dot(cross(b.point - a.point, c.point - a.point), up_);
    };
    const Lane least = splat<Lane>(1e-8);
    const Corner third = best(least, [&](const Corner& own) { return abs(area(deepest, farthest, own)); });
    const Lane outward = -sign(area(deepest, farthest, third));
    const Corner fourth = best(select(third.found, least, splat<Lane>(1e30)), [&](const Corner& own) {
      return max(outward * area(deepest, farthest, own),
                 max(outward * area(farthest, third, own), outward * area(third, deepest, own)));
    });
    add(deepest, normal, contacts), add(farthest, normal, contacts), add(third, normal, contacts),
        add(fourth, normal, contacts);
  }

 private:
  struct Corner {
    Vec3<Lane> point;  // on the incident polygon
    Lane distance, feature;
    Mask<Lane> found;
  };

  // Each incident edge, from where it enters the reference face, and where it leaves if it does.
  void clip_edges(const Polygon<Lane>& reference, const Polygon<Lane>& incident, Mask<Lane> wanted) {
    Vec3<Lane> inward[kPolygonSize];
    for (int j = 0; j < reference.size; ++j) inward[j] = cross(up_, reference[(j + 1) % reference.size] - reference[j]);
    Lane feature{};
    for (int i = 0; i < incident.size; ++i) {
      const Vec3<Lane>&from = incident[i], &to = incident[(i + 1) % incident.size], edge = to - from;
      const Mask<Lane> real = dot(edge, edge) > 0;
      Lane enters{}, leaves = splat<Lane>(1);
      for (int j = 0; j < reference.size; ++j) {
        const Lane slack = dot(inward[j], inward[j]) * Real(1e-6);  // an edge that lies along a side is inside
        const Lane start = dot(from - reference[j], inward[j]) + slack, end = dot(to - reference[j], inward[j]) + slack;
        const Lane crossing = start / (start - end);
        enters = select(start < 0, max(enters, select(end < 0, splat<Lane>(2), crossing)), enters);
        leaves = select((end < 0) & (start >= 0), min(leaves, crossing), leaves);
      }
      const Mask<Lane> crosses = wanted & real & (enters <= leaves);
      keep(from + edge * enters, feature, crosses);
      keep(from + edge * leaves, feature + 1, crosses & (leaves < 1));
      feature += masked(real, splat<Lane>(3));
    }
  }

  // Each reference vertex that lies under the incident face.
  void cover_vertices(const Polygon<Lane>& reference, const Polygon<Lane>& incident, Mask<Lane> wanted) {
    for (int j = 0; j < reference.size && any<Lane>(wanted); ++j) {
      const Vec3<Lane> step = reference[j] - reference[j ? j - 1 : reference.size - 1];
      Mask<Lane> covered = wanted & (dot(step, step) > 0);
      for (int i = 0; i < incident.size && any<Lane>(covered); ++i) {
        covered &= dot(cross(incident[(i + 1) % incident.size] - incident[i], reference[j] - incident[i]), up_) <= 0;
      }
      const Lane height = dot(incident[0] - reference[j], incident.normal) / dot(up_, incident.normal);
      keep(reference[j] + up_ * height, splat<Lane>(3 * j + 2), covered);
    }
  }

  void keep(const Vec3<Lane>& point, Lane feature, Mask<Lane> found) {
    const Lane distance = dot(point - base_, up_) - skin_;
    found &= distance < margin_;
    corners_[count_] = {point, distance, feature, found};
    count_ += any<Lane>(found), found_ |= found;
  }

  // The corner with the highest score above a floor. A later one must lead by 1%, so that a face at rest keeps
  // its points.
  template <class Score>
  Corner best(Lane floor, Score score) const {
    Corner chosen{};
    for (int i = 0; i < count_; ++i) {
      const Corner& own = corners_[i];
      const Lane value = score(own);
      const Mask<Lane> better = own.found & (value > floor);
      floor = select(better, value + abs(value) * Real(0.01), floor);
      chosen = {select(better, own.point, chosen.point), select(better, own.distance, chosen.distance),
                select(better, own.feature, chosen.feature), better | chosen.found};
    }
    return chosen;
  }

  void add(const Corner& corner, const Vec3<Lane>& normal, ContactList<Lane>& contacts) const {
    const Vec3<Lane> middle = corner.point - up_ * (skin_ + corner.distance / 2);
    contacts.add({middle, normal, corner.distance, corner.feature}, corner.found);
  }

  const Vec3<Lane> up_, base_;
  const Lane skin_, margin_;
  Mask<Lane> found_{};
  int count_ = 0;
  Corner corners_[kPairFeatures + 1];
};

template <class Lane>
SUREFOOT_INLINE bool has_flats(const Convex<Lane>& shape) {
  return shape.kind != kSphere && shape.kind != kEllipsoid;
}

// Where a face or an edge of one shape is parallel to a face of the other, across this normal, adds up to four
// contacts. Returns the worlds in which it did. As in MuJoCo, two faces meet along the second shape's normal.
template <class Lane>
[[gnu::noinline]] Mask<Lane> add_manifold(const Convex<Lane>& a, const Convex<Lane>& b, const Vec3<Lane>& normal,
                                          Mask<Lane> wanted, ContactList<Lane>& contacts) {
  using Real = RealOf<Lane>;
  if (!has_flats(a) || !has_flats(b) || !any<Lane>(wanted)) return Mask<Lane>{};
  Polygon<Lane> face_a, face_b, reference, other, incident;
  Segment<Lane> edge_a, edge_b;
  a.find_features(-normal, wanted, face_a, edge_a), b.find_features(normal, wanted, face_b, edge_b);
  const Lane facing_a = -dot(face_a.normal, normal), facing_b = dot(face_b.normal, normal);
  wanted &= max(facing_a, facing_b) > Real(kParallelCosine);
  if (!any<Lane>(wanted)) return wanted;

  const Mask<Lane> on_a = facing_a > facing_b + Real(1e-6);
  const Mask<Lane> flat = -dot(face_a.normal, face_b.normal) > Real(kParallelCosine);
  select_polygon(on_a, face_a, face_b, reference), select_polygon(on_a, face_b, face_a, other);
  Polygon<Lane>& edge = face_a;  // which is no longer needed
  edge.normal = Vec3<Lane>{}, edge.size = 2;
  edge.vertices[0] = select(on_a, edge_b.from, edge_a.from), edge.vertices[1] = select(on_a, edge_b.to, edge_a.to);
  wanted &= flat | (abs(dot(unit(edge[1] - edge[0]), reference.normal)) < Real(kParallelSine));
  if (!any<Lane>(wanted)) return wanted;
  select_polygon(flat, other, edge, incident);
  if (!any<Lane>(wanted & flat)) incident.size = 2;

  const Overlap<Lane> overlap(reference, incident, a.skin + b.skin, contacts.margin, wanted);
  overlap.add_four(select(on_a & ~flat, -reference.normal, face_b.normal), contacts);
  return overlap.found();
}

}  // namespace surefoot
