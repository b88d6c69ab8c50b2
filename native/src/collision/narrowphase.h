// The contacts of any two convex shapes, in MuJoCo's number and places.
#pragma once

#include "collision/gjk.h"
#include "collision/manifold.h"

namespace surefoot {

// Calls `add(contact, worlds)` with their nearest point. Two that are exactly parallel touch at both ends of their
// common length instead.
template <class Lane, class Add>
void for_capsule_contacts(const Capsule<Lane>& a, const Capsule<Lane>& b, const ContactPoint<Lane>& nearest,
                          Mask<Lane> wanted, Add add) {
  const Vec3<Lane> skew = cross(a.axis, b.axis);
  const Mask<Lane> parallel =
      wanted & (dot(skew, skew) < RealOf<Lane>(1.5e-8)) & (min(a.half_length, b.half_length) > 0);
  add(nearest, wanted & ~parallel);
  if (!any<Lane>(parallel)) return;
  const Lane middle = dot(b.centre - a.centre, a.axis);
  for (int end = 0; end < 2; ++end) {
    const Lane along = clamp(end ? middle + b.half_length : middle - b.half_length, -a.half_length, a.half_length);
    ContactPoint<Lane> contact = between_capsules({a.centre + a.axis * along, a.axis, a.radius, Lane{}}, b);
    contact.feature = splat<Lane>(end);
    add(contact, parallel);
  }
}

// The deepest point, and the far end of the part of the axis that lies over the same face, or beside the same edge.
template <class Lane>
[[gnu::noinline]] void collide_capsule_and_box(const Capsule<Lane>& capsule, const Box<Lane>& box, Mask<Lane> wanted,
                                               ContactList<Lane>& contacts) {
  const Lane deepest = deepest_along(capsule, box, 20);
  ContactPoint<Lane> first = between_capsule_and_box(capsule, deepest, box);
  wanted &= first.distance < contacts.margin;
  if (!any<Lane>(wanted)) return;

  const Vec3<Lane> start = box.local(capsule.centre), axis = box.axes.transposed_times(capsule.axis);
  const Vec3<Lane> normal = box.axes.transposed_times(first.normal);
  const Vec3<Lane> face = largest_axis<Lane>({abs(normal.x), abs(normal.y), abs(normal.z)});
  const Vec3<Lane> edge = largest_axis<Lane>({abs(axis.x), abs(axis.y), abs(axis.z)});
  Lane low = -capsule.half_length, high = capsule.half_length, edge_low = low, edge_high = high;
  for (int i = 0; i < 3; ++i) {
    const Lane inverse = sign(axis[i]) / max(abs(axis[i]), splat<Lane>(1e-9));
    const Lane middle = -start[i] * inverse, reach = box.half[i] * abs(inverse);
    low = select(face[i] > 0, low, max(low, middle - reach)),
    high = select(face[i] > 0, high, min(high, middle + reach));
    edge_low = select(edge[i] > 0, max(edge_low, middle - reach), edge_low);
    edge_high = select(edge[i] > 0, min(edge_high, middle + reach), edge_high);
  }
  const Mask<Lane> over_face = low < high;
  low = select(over_face, low, edge_low), high = select(over_face, high, edge_high);
  const Mask<Lane> upwards = high - deepest > deepest - low;
  const Lane other = select(upwards, high, low);
  ContactPoint<Lane> second = between_capsule_and_box(capsule, other, box);
  first.feature = masked(~upwards, splat<Lane>(1)), second.feature = 1 - first.feature;
  contacts.add(first, wanted);
  contacts.add(second, wanted & (low < high) & (abs(other - deepest) > capsule.half_length * RealOf<Lane>(0.01)));
}

// On a face, up to eight points, at any tilt. Two edges cross at one, but only if that is clearly the shallower way
// out.
template <class Lane>
[[gnu::noinline]] void collide_boxes(const Convex<Lane>& a, const Convex<Lane>& b, Mask<Lane> wanted,
                                     ContactList<Lane>& contacts) {
  SeparatingAxis<Lane> face(a, b), edges(a, b);
  for (int i = 0; i < 3; ++i) face.consider(a.axes[i]);
  const Lane of_a = face.distance;
  for (int i = 0; i < 3; ++i) face.consider(b.axes[i]);
  wanted &= face.distance < contacts.margin;
  if (!any<Lane>(wanted)) return;
  for (int i = 0; i < 9; ++i) edges.consider(cross(a.axes[i / 3], b.axes[i % 3]));
  wanted &= edges.distance < contacts.margin;
  if (!any<Lane>(wanted)) return;

  Mask<Lane> crossed = edges.distance > face.distance + abs(face.distance) * RealOf<Lane>(0.05) + RealOf<Lane>(1e-6);
  Polygon<Lane> face_a, face_b, reference, incident;
  Segment<Lane> edge_a, edge_b;
  if (any<Lane>(wanted & ~crossed)) {
    const Mask<Lane> on_a = of_a > face.distance - RealOf<Lane>(1e-6);
    a.find_features(-face.normal, wanted, face_a, edge_a), b.find_features(face.normal, wanted, face_b, edge_b);
    select_polygon(on_a, face_a, face_b, reference), select_polygon(on_a, face_b, face_a, incident);
    const Overlap<Lane> overlap(reference, incident, Lane{}, contacts.margin, wanted & ~crossed);
    overlap.add_all(face.normal, contacts);
  }
  if (any<Lane>(wanted & crossed)) {
    a.find_features(-edges.normal, wanted, face_a, edge_a), b.find_features(edges.normal, wanted, face_b, edge_b);
    const ClosestPoints<Lane> closest(edge_a.capsule(), edge_b.capsule());
    contacts.add(contact_from(closest.on_second + closest.offset, edges.normal, edges.distance), wanted & crossed);
  }
}

// A shape of the rig or of the terrain.
template <class Lane>
struct PlacedGeom {
  int kind;
  const Shape<Lane>& shape;
  HullView<Lane> hull;

  Convex<Lane> convex() const { return {kind, shape, hull}; }
};

// Whether two kinds, in their order, have no closed form.
SUREFOOT_INLINE bool needs_search(int first, int second) {
  return !(has_fixed_points(first) && has_fixed_points(second)) && !(first == kSphere && second == kCylinder);
}

// The first shape's kind is not after the second's, unless both are round. Without `multiccd`, the pairs that have no
// closed form touch at one point.
template <class Lane>
[[gnu::noinline]] void collide_shapes(const PlacedGeom<Lane>& a, const PlacedGeom<Lane>& b, bool multiccd,
                                      Mask<Lane> wanted, ContactList<Lane>& contacts,
                                      SearchMemory<Lane>* memory = nullptr) {
  if (b.kind <= kCapsule) {
    return for_capsule_contacts<Lane>(
        a.shape, b.shape, between_capsules<Lane>(a.shape, b.shape), wanted,
        [&](const ContactPoint<Lane>& own, Mask<Lane> found) { contacts.add(own, found); });
  }
  const Box<Lane> box(b.shape);
  if (a.kind == kSphere && b.kind == kBox)
    return contacts.add(between_capsule_and_box<Lane>(a.shape, Lane{}, box), wanted);
  if (a.kind == kSphere && b.kind == kCylinder) return contacts.add(between_sphere_and_cylinder(a.shape, box), wanted);
  if (a.kind == kCapsule && b.kind == kBox) return collide_capsule_and_box<Lane>(a.shape, box, wanted, contacts);
  const Convex<Lane> first = a.convex(), second = b.convex();
  if (a.kind == kBox && b.kind == kBox) return collide_boxes(first, second, wanted, contacts);

  DistanceSearch<Lane> search(first, second, contacts.margin, wanted);
  const ContactPoint<Lane> deepest = search.run(between_capsules<Lane>(a.shape, b.shape).normal, memory);
  const Mask<Lane> rests = multiccd ? add_manifold(first, second, deepest.normal, search.near, contacts) : Mask<Lane>{};
  contacts.add(deepest, search.near & ~rests);
}

}  // namespace surefoot
