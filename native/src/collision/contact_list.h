// The contacts of two shapes. Each world has a list of its own, so a block costs as much as its longest.
#pragma once

#include "math/vectors.h"

namespace surefoot {

// MuJoCo takes faces and edges as parallel within about five degrees.
constexpr double kParallelCosine = 0.996, kParallelSine = 0.0888;

// The normal points from the second shape to the first.
template <class Lane>
struct ContactPoint {
  Vec3<Lane> point, normal;  // the point is midway between the surfaces
  Lane distance;
  Lane feature;

  Vec3<Lane> on_first() const { return point + normal * (distance / 2); }
  Vec3<Lane> on_second() const { return point - normal * (distance / 2); }

  friend ContactPoint select(Mask<Lane> mask, const ContactPoint& a, const ContactPoint& b) {
    return {select(mask, a.point, b.point), select(mask, a.normal, b.normal), select(mask, a.distance, b.distance),
            select(mask, a.feature, b.feature)};
  }
};

// The contact whose point on the first shape is given.
template <class Lane>
ContactPoint<Lane> contact_from(const Vec3<Lane>& on_first, const Vec3<Lane>& normal, Lane distance) {
  return {on_first - normal * (distance / 2), normal, distance, Lane{}};
}

template <class Lane>
class ContactList {
 public:
  static constexpr int kCapacity = 50;  // MuJoCo's limit for a pair

  // Contacts are wanted up to this distance.
  explicit ContactList(Lane margin) : margin(margin) {}

  // Of two that coincide, the deeper stays. A full list gives up its shallowest.
  [[gnu::noinline, gnu::flatten]] void add(const ContactPoint<Lane>& contact, Mask<Lane> found) {
    constexpr RealOf<Lane> apart = 1e-4;
    found &= contact.distance < margin;
    if (!any<Lane>(found)) return;
    for (int i = 0; i < size_; ++i) {
      const Vec3<Lane> offset = items_[i].point - contact.point;
      const Mask<Lane> twin = found & holds(i) & (dot(offset, offset) < apart * apart) &
                              (dot(items_[i].normal, contact.normal) > RealOf<Lane>(kParallelCosine));
      if (!any<Lane>(twin)) continue;
      const Lane feature = items_[i].feature;
      items_[i] = select(twin & (contact.distance < items_[i].distance), contact, items_[i]);
      items_[i].feature = feature, found &= ~twin;
    }
    Lane place = count_;
    if (size_ == kCapacity) {
      Lane shallowest = select(holds(kCapacity - 1), contact.distance, splat<Lane>(1e30));
      for (int i = 0; i < size_; ++i) {
        const Mask<Lane> shallower = items_[i].distance > shallowest;
        place = select(shallower, splat<Lane>(i), place),
        shallowest = select(shallower, items_[i].distance, shallowest);
      }
    }
    for (int i = 0; i < size_; ++i) {
      const Mask<Lane> here = found & (place == RealOf<Lane>(i));
      if (any<Lane>(here)) items_[i] = select(here, contact, items_[i]);
    }
    count_ = min(count_ + masked(found, splat<Lane>(1)), splat<Lane>(kCapacity));
    if (any<Lane>(holds(size_))) items_[size_++] = contact;
  }

  void swap_shapes() {
    for (int i = 0; i < size_; ++i) items_[i].normal = -items_[i].normal;
  }

  int size() const { return size_; }
  Mask<Lane> holds(int i) const { return count_ > RealOf<Lane>(i); }
  ContactPoint<Lane>& operator[](int i) { return items_[i]; }

  const Lane margin;

 private:
  Lane count_{};
  int size_ = 0;
  ContactPoint<Lane> items_[kCapacity];
};

}  // namespace surefoot
